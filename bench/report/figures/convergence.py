"""Convergence curves: the median over repeats, in a band from the best repeat to the worst."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bench.analysis.curves import LEAST_SUBOPTIMALITY, Band
from bench.report.figures.chart import Axis, Chart, Series, Style
from bench.report.figures.style import DOTTED

X_LABELS = {"seconds": "time", "passes": "passes over the data", "iteration": "iterations"}
Y_LABELS = {
    "suboptimality": "suboptimality",
    "gap": "gap F − F*",
    "objective": "objective",
    "test_error": "test error",
    "test_log_loss": "test log-loss",
    "grad_norm": "gradient norm",
    "accuracy": "training accuracy",
    "test_accuracy": "test accuracy",
    "log_loss": "training log-loss",
}
GAPS = ("suboptimality", "gap")
SHARES = ("test_error", "accuracy", "test_accuracy")
HIGHEST = 1e15  # browsers refuse the coordinates of a curve that has blown up further


def convergence(
    name: str,
    problem: Mapping[str, Any],
    bands: Mapping[str, Band],
    styles: Mapping[str, Style],
    x: str,
    y: str,
    hidden: Collection[str] = (),
    log: bool = False,
) -> Chart:
    """Column `y` of the curves against column `x`. `bands` and `styles` are keyed by label.

    `log` insists on a logarithmic x, which is otherwise chosen by the curves' lengths.
    """
    shown = [band for label, band in bands.items() if label not in hidden] or list(bands.values())
    ends = [band.x[-1] for band in shown if band.x[-1] > 0]
    # Linear convergence is a straight line on a linear axis, so keep one unless it would crush the fast runs.
    wide = bool(ends and (log or max(ends) > 15 * min(ends) or (y == "objective" and max(ends) > 100)))
    across = Axis(X_LABELS[x], wide, "seconds" if x == "seconds" else "count")
    chart = Chart(name, across, _vertical(problem, y, shown))
    lowest = chart.y.floor or (LEAST_SUBOPTIMALITY if y == "grad_norm" else -HIGHEST)
    for label, band in bands.items():
        kept = band.x > 0 if wide else np.ones(len(band.x), bool)
        kept[0] &= not wide or len(kept) == 1  # on a logarithmic axis the start is far to the left
        median, low, high = (values[kept].clip(lowest, HIGHEST) for values in band[1:])
        restarted = styles[label].dash == DOTTED
        series = Series(label, band.x[kept], median, styles[label], hidden=label in hidden)
        series.band = (low, high) if (high - low > 1e-3 * abs(low)).any() else None
        is_above = len(median) > 0 and median.min() > (chart.y.ceiling or np.inf)
        series.remark = "(off the scale)" if is_above else "(restarts)" * restarted
        series.few_markers = len(median) > 12 and not restarted
        chart.series.append(series)
    return chart


def _vertical(problem: Mapping[str, Any], y: str, bands: list[Band]) -> Axis:
    """A run that blows up leaves by the `ceiling`, and does not flatten the others."""
    axis = Axis(Y_LABELS.get(y, y), y in (*GAPS, "grad_norm"), "share" if y in SHARES else "number")
    start = min(max((float(band.high[0]) for band in bands), default=0), HIGHEST)
    if y in GAPS:
        scale = problem["initial"] - problem["optimum"] if y == "gap" else 1
        axis.floor = float(scale * max(problem["floor"], LEAST_SUBOPTIMALITY))
        if (kind := problem["optimum_kind"]) != "certified":
            axis.label = f"{'gap to' if y == 'gap' else 'excess over'} the {kind}"
    if y in (*GAPS, "grad_norm"):
        axis.ceiling = 30 * max(start, axis.floor or 0)
    elif y in ("objective", "log_loss", "test_log_loss"):
        axis.ceiling = 1.25 * start
    elif y == "test_error" and bands:  # the first steps' errors, near chance, would flatten the rest
        worst = max(float(band.median[len(band.x) // 10 + (len(band.x) > 1) :].max()) for band in bands)
        axis.ceiling = worst + max(worst - min(float(band.low.min()) for band in bands), 0.05) / 2
    elif y not in Y_LABELS and bands:  # what an optimizer recorded
        least = min(band.low.min() for band in bands)
        axis.log = bool(0 < 100 * least < max(band.high.max() for band in bands))
    if y == "objective" and problem.get("read_once"):
        axis.label = "progressive loss"
    return axis
