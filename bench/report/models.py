"""Pictures of fitted models: decision regions, and those that the worked experiments ask for by name."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.style import DASHES, GREY, INK, Style, canvas, house_style, logarithmic, neutral_styles
from bench.report.tables import reference_class
from problems import LinearModel, LogisticProblem

Stored = Mapping[str, np.ndarray]
MOST_NAMED = 12
LOSSES = ("logistic", "probit", "squared", "sigmoid_squared")  # in the order of their colours


def _model(problem: Mapping[str, Any], stored: Stored) -> LinearModel:
    """The stored model, predicting class indices."""
    settings, classes = problem["settings"], np.arange(len(problem["classes"]))
    form = settings["loss"], settings["multi_class"], reference_class(problem)
    return LinearModel(stored["coef"], stored["intercept"], classes, *form)


def _span(values: np.ndarray, count: int) -> np.ndarray:
    pad = 0.06 * (np.ptp(values) or 1)
    return np.linspace(values.min() - pad, values.max() + pad, count)


def _points(
    name: str, problem: Mapping[str, Any], stored: Stored, lines: Mapping[str, Style]
) -> tuple[Figure, Axes, list[Style]]:
    """Two features scattered by class, with test rows hollow. They are grey if `lines` need the colours."""
    X, y, is_test = stored["X"], stored["y"], stored["is_test"]
    classes = neutral_styles(map(str, problem["classes"]), linestyle="", markersize=2.6)
    for style, shade in zip(classes.values(), ["#555555", "#bbbbbb"] if lines else [], strict=False):
        style["color"] = shade
    hollow = {"test rows": {"color": GREY, "marker": "o", "linestyle": "", "markerfacecolor": "white"}}
    across, up = problem["features"]
    figure, axes = canvas(name, across, up, {**classes, **(hollow if is_test.any() else {}), **lines})
    for index, style in enumerate(classes.values()):
        axes.plot(*X[(y == index) & ~is_test].T, **style)
        axes.plot(*X[(y == index) & is_test].T, markerfacecolor="white", **style)
    axes.set(xlim=_span(X[:, 0], 2), ylim=_span(X[:, 1], 2))
    axes.grid(False)
    return figure, axes, list(classes.values())


@house_style()
def regions(name: str, problem: Mapping[str, Any], stored: Stored, model: Stored) -> Figure:
    """Where `model` predicts each class, under the points in `stored`."""
    figure, axes, classes = _points(name, problem, stored, {})
    across, up = np.meshgrid(_span(stored["X"][:, 0], 60), _span(stored["X"][:, 1], 60))
    scores = _model(problem, model).decision_function(np.c_[across.ravel(), up.ravel()])
    scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
    for index, style in enumerate(classes):
        # A class's lead is piecewise linear, so its contour is exact even on a coarse grid.
        lead = (scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)).reshape(up.shape)
        axes.contourf(across, up, lead, levels=[0, np.inf], colors=style["color"], alpha=0.14)
    return figure


@house_style()
def boundaries(
    name: str,
    problem: Mapping[str, Any],
    stored: Stored,
    models: Mapping[str, Stored],
    styles: Mapping[str, Style],
) -> Figure:
    """The line that each run found on a binary problem, beside the optimum's."""
    legend: dict[str, Style] = {label: {**styles[label], "marker": ""} for label in models}
    if problem["optimum_kind"] != "none":
        legend["optimum"], models = {"color": INK, "linestyle": ":"}, {**models, "optimum": stored}
    figure, axes, _ = _points(name, problem, stored, legend)
    for label, model in models.items():
        (a, b), c = model["coef"][0], model["intercept"][0]
        c -= 0.5 * (problem["settings"]["loss"] == "squared")  # which fits 0 and 1, so it decides at ½
        if norm := a * a + b * b:
            foot = -c * np.array([a, b]) / norm
            axes.axline(tuple(foot), (foot[0] - b, foot[1] + a), **legend[label])
    return figure


@house_style()
def landscape(
    name: str,
    problem: Mapping[str, Any],
    stored: Stored,
    models: Mapping[str, Stored],
    styles: Mapping[str, Style],
) -> Figure:
    """Contours of the mean loss over one weight and the intercept, with each run's path."""
    X, y = stored["X"][~stored["is_test"]], stored["y"][~stored["is_test"]]
    loss = LogisticProblem(X, y, penalty="none", loss=problem["settings"]["loss"])
    # The frame holds the starts and the optimum, and reaches far enough out to show where a loss flattens.
    ends = np.array(
        [np.append(stored["coef"], stored["intercept"]), *(m["path"][0] for m in models.values())]
    )
    reach = np.ptp(ends, axis=0).max() or 1
    weights, intercepts = np.linspace(ends.min(axis=0) - reach, ends.max(axis=0) + reach, 60).T
    heights = [[loss.value(loss.pack(np.array([[w]]), np.array([b]))) for w in weights] for b in intercepts]
    figure, axes = canvas(
        name, f"weight of {problem['features'][0]}", "intercept", {k: styles[k] for k in models}
    )
    levels = np.min(heights) + np.ptp(heights) * np.linspace(0, 1, 16) ** 2
    axes.contourf(
        weights, intercepts, heights, levels, colors=[str(g) for g in np.linspace(1, 0.72, len(levels))]
    )
    lines = axes.contour(weights, intercepts, heights, levels[1:-1], colors=GREY, linewidths=0.3)
    axes.clabel(lines, levels[2:-1:3], fmt="%.2g", fontsize=5)
    for label, model in models.items():
        axes.plot(
            *model["path"][:, :2].T, markevery=0.06 if len(model["path"]) > 20 else None, **styles[label]
        )
    axes.set(xlim=weights[[0, -1]], ylim=intercepts[[0, -1]])
    axes.grid(False)
    return figure


@house_style()
def responses(name: str, problems: Mapping[str, tuple[Mapping[str, Any], Stored]]) -> Figure:
    """On one feature, the fitted response under each loss, over the labels drawn at 0 and 1."""
    first, stored = next(iter(problems.values()))
    styles = neutral_styles(dict.fromkeys([*LOSSES, *problems]), marker="")
    for style, dash in zip(styles.values(), cycle(DASHES)):  # logit and probit all but coincide
        style["linestyle"] = dash
    right = {loss: fit["confusion"].trace() / fit["confusion"].sum() for loss, (_, fit) in problems.items()}
    legend = {f"{loss} ({share:.0%} right)": styles[loss] for loss, share in right.items()}
    figure, axes = canvas(name, first["features"][0], f"probability of class {first['classes'][1]}", legend)
    axes.plot(stored["X"][:, 0], stored["y"], "|", color=INK, alpha=0.45, markersize=5)
    axes.axhline(0.5, color=GREY, linewidth=0.5)
    across = _span(stored["X"][:, 0], 400)
    for label, (problem, optimum) in problems.items():
        axes.plot(across, _model(problem, optimum).predict_proba(across[:, None])[:, 1], **styles[label])
    axes.set_ylim(-0.1, 1.1)
    return figure


@house_style()
def coefficient_path(name: str, strengths: np.ndarray, coefs: np.ndarray, features: list[str]) -> Figure:
    """A line a coefficient against C. Only the largest are named; the rest are grey."""
    largest = np.argsort(-abs(coefs).max(axis=0), kind="stable")
    named = sorted(j for j in largest[:MOST_NAMED] if coefs[:, j].any())
    styles = neutral_styles(features[j] for j in named)
    figure, axes = canvas(name, "C", "coefficient", styles)
    logarithmic(axes, "x")
    if len(largest) > MOST_NAMED:
        axes.plot(strengths, coefs[:, largest[MOST_NAMED:200]], color=GREY, linewidth=0.4)
    for j in named:
        axes.plot(strengths, coefs[:, j], **styles[features[j]])
    return figure
