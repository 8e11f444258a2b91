"""Pictures of fitted models: decision regions, and those that the worked experiments ask for by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from contourpy import contour_generator

from bench.report.figures.chart import Axis, Chart, Series, Style, Surface
from bench.report.figures.style import DASHES, DOTTED, GREY, INK, neutral_styles
from bench.report.model_tables import reference_class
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


def _framed(label: str, span: np.ndarray) -> Axis:
    return Axis(label, limits=(float(span[0]), float(span[-1])))


def _points(name: str, problem: Mapping[str, Any], stored: Stored, classes: Mapping[str, Style]) -> Chart:
    """Two features scattered by class, with test rows hollow."""
    X, y, is_test = stored["X"], stored["y"], stored["is_test"]
    across, up = (_framed(feature, _span(X[:, j], 2)) for j, feature in enumerate(problem["features"]))
    chart = Chart(name, across, up, grid=False)
    for index, (label, style) in enumerate(classes.items()):
        for tested in (False, True):
            if len(rows := X[(y == index) & (is_test == tested)]):
                look = replace(style, width=0, size=2.6, hollow=tested)
                chart.series.append(Series(label + " (test)" * tested, rows[:, 0], rows[:, 1], look))
    return chart


def regions(name: str, problem: Mapping[str, Any], stored: Stored, model: Stored) -> Chart:
    """Where `model` predicts each class, under the points in `stored`."""
    classes = neutral_styles(map(str, problem["classes"]))
    chart = _points(name, problem, stored, classes)
    across, up = np.meshgrid(_span(stored["X"][:, 0], 60), _span(stored["X"][:, 1], 60))
    scores = _model(problem, model).decision_function(np.c_[across.ravel(), up.ravel()])
    scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
    for index, (label, style) in enumerate(classes.items()):
        # A class's lead is piecewise linear, so its contour is exact even on a coarse grid.
        lead = (scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)).reshape(up.shape)
        outlines: Any = contour_generator(across, up, lead).filled(0, np.inf)[0]
        chart.series[:0] = [Series(label, each[:, 0], each[:, 1], style, shape="area") for each in outlines]
    return chart


def boundaries(
    name: str,
    problem: Mapping[str, Any],
    stored: Stored,
    models: Mapping[str, Stored],
    styles: Mapping[str, Style],
) -> Chart:
    """The line that each run found on a binary problem, beside the optimum's."""
    greys = Style(INK, "o"), Style("#999999", "s")  # the lines need the colours
    classes = {f"class {label}": grey for label, grey in zip(problem["classes"], greys, strict=True)}
    chart = _points(name, problem, stored, classes)
    lines = [(label, model, replace(styles[label], marker="")) for label, model in models.items()]
    if problem["optimum_kind"] != "none":
        lines.append(("optimum", stored, Style(INK, dash=DOTTED)))
    across, up = _span(stored["X"][:, 0], 40), _span(stored["X"][:, 1], 40)
    for label, model, style in lines:
        (a, b), c = model["coef"][0], model["intercept"][0]
        c -= 0.5 * (problem["settings"]["loss"] == "squared")  # which fits 0 and 1, so it decides at ½
        if abs(b) * np.ptp(up) > abs(a) * np.ptp(across):
            chart.series.append(Series(label, across, -(a * across + c) / b, style))
        elif a:
            chart.series.append(Series(label, -(b * up + c) / a, up, style))
    return chart


def landscape(
    name: str,
    problem: Mapping[str, Any],
    stored: Stored,
    models: Mapping[str, Stored],
    styles: Mapping[str, Style],
) -> Chart:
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
    across, up = _framed(f"weight of {problem['features'][0]}", weights), _framed("intercept", intercepts)
    paths = [
        Series(label, m["path"][:, 0], m["path"][:, 1], styles[label], few_markers=len(m["path"]) > 20)
        for label, m in models.items()
    ]
    return Chart(name, across, up, paths, Surface(weights, intercepts, np.array(heights)), grid=False)


def responses(name: str, problems: Mapping[str, tuple[Mapping[str, Any], Stored]]) -> Chart:
    """On one feature, the fitted response under each loss, over the labels drawn at 0 and 1."""
    first, stored = next(iter(problems.values()))
    styles = neutral_styles(dict.fromkeys([*LOSSES, *problems]), marker="")
    dashes = dict(zip(styles, cycle(DASHES)))  # logit and probit all but coincide
    across = _span(stored["X"][:, 0], 400)
    chart = Chart(name, Axis(first["features"][0]), Axis(f"prediction for class {first['classes'][1]}"))
    chart.series = [
        Series("", stored["X"][:, 0], stored["y"], Style(INK, "|", width=0, size=5, opacity=0.45)),
        Series("", across[[0, -1]], [0.5, 0.5], Style(GREY, width=0.5)),
    ]
    for loss, (problem, fit) in problems.items():
        model = _model(problem, fit)
        if loss == "squared":  # its probabilities are clipped, and the line itself is the lesson
            response = model.decision_function(across[:, None]) + 0.5
        else:
            response = model.predict_proba(across[:, None])[:, 1]
        remark = f"({fit['confusion'].trace() / fit['confusion'].sum():.0%} right)"
        style = replace(styles[loss], dash=dashes[loss])
        chart.series.append(Series(loss, across, response, style, remark=remark))
    return chart


def coefficient_path(
    name: str, strength: str, values: np.ndarray, coefs: np.ndarray, features: list[str]
) -> Chart:
    """A line a coefficient against the `values` of C or lam. The largest are named, and the rest grey."""
    largest = np.argsort(-abs(coefs).max(axis=0), kind="stable")
    named = sorted(j for j in largest[:MOST_NAMED] if coefs[:, j].any())
    styles = neutral_styles(features[j] for j in named)
    series = [Series("", values, coefs[:, j], Style(GREY, width=0.4)) for j in largest[MOST_NAMED:200]]
    series += [
        Series(features[j], values, coefs[:, j], styles[features[j]], few_markers=len(values) > 40)
        for j in named
    ]
    return Chart(name, Axis(strength, log=True), Axis("coefficient"), series)
