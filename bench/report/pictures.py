"""Which figures a set of results has, and what each is called."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from matplotlib.figure import Figure

from bench import analysis
from bench.analysis.profiles import scored
from bench.analysis.scaling import SIZES
from bench.report.figures import comparison, sensitivity
from bench.report.figures.drawing import draw
from bench.report.gallery import MOST_CURVES, MOST_FAMILIES, X_WORDS, Gallery, Picture
from bench.report.markup import FileNames
from bench.report.tables import MEASURE_NAMES, searched, untuned
from bench.report.worked import leading, regions
from bench.storage.data import SweepData
from bench.storage.tables import recorded_columns

MOST_PANELS = 12
MOST_RECORDED = 8


@dataclass(frozen=True)
class Wishes:
    """What `bench report` was asked to draw beyond the usual figures, and how."""

    x: str | None = None
    ys: Sequence[str] = ()
    highlight: Sequence[str] | None = None
    width: str = "page"
    math: bool = False


def recorded(results: SweepData) -> list[str]:
    """The quantities that optimizers recorded, or as many as a report draws unasked."""
    return recorded_columns(results.curves)[:MOST_RECORDED]


def pictures(gallery: Gallery, wishes: Wishes) -> Iterator[tuple[str, Picture]]:
    """Every figure under its own file name, the most wanted first."""
    problems = [_of_problem(gallery, name) for name in gallery.shown]
    searches = [_searches(gallery, name) for name in gallery.shown if len(gallery.results.trials)]
    across = [_panels(gallery), _profiles(gallery), _scalings(gallery)]
    names, seen = FileNames(), set()
    for picture in chain(_wished(gallery, wishes), leading(gallery), *across, *problems, *searches):
        if picture[:2] not in seen:
            seen.add(picture[:2])
            yield names.claim(picture.kind, picture.problem), picture


def on_paper(picture: Picture, wishes: Wishes) -> Figure:
    """The picture's figure. A single panel is a column wide."""
    return draw(
        picture.charts, wishes.width if len(picture.charts) > 1 else "column", picture.across, wishes.math
    )


def _kind(x: str, ys: Sequence[str]) -> str:
    """Suboptimality goes without saying."""
    return "-".join([*(ys if list(ys) != ["suboptimality"] else []), X_WORDS[x]])


def _wished(gallery: Gallery, wishes: Wishes) -> Iterator[Picture]:
    if wishes.x or wishes.ys:
        x, ys = wishes.x or gallery.usual_x, wishes.ys or ["suboptimality"]
        panels = gallery.panels(gallery.shown[:MOST_PANELS], x, ys, thin=True)
        if len(panels.charts) > 1:
            yield panels._replace(kind=f"panels-{_kind(x, ys)}")
        for name in gallery.shown:
            for y in ys:
                yield from _curves(gallery, name, x, y)


def _curves(gallery: Gallery, name: str, x: str, y: str, kind: str = "") -> Iterator[Picture]:
    if chart := gallery.convergence(name, x, gallery.usual_y(name, y), thin=True):
        yield Picture(kind or _kind(x, [y]), name, [chart])


def _panels(gallery: Gallery) -> Iterator[Picture]:
    """Every problem side by side. Under a budget, the gap and the test error too, as papers show them."""
    x, names = gallery.usual_x, gallery.shown[:MOST_PANELS]
    names = [name for name in names if gallery.convergence(name, x, "objective", thin=True)]
    if len(names) > 1 and gallery.ranking.label.nunique() > 1:
        yield gallery.panels(names, x, ["suboptimality"], thin=True)._replace(kind=f"panels-{X_WORDS[x]}")
    tested = [name for name in names if gallery.convergence(name, "passes", "test_error", thin=True)]
    if tested and gallery.ranking.budget_passes.notna().any():
        x, ys = "passes", ["gap", "test_error"]
        panels = gallery.panels(tested[: MOST_PANELS // 2], x, ys, thin=True)
        yield panels._replace(kind=f"panels-{_kind(x, ys)}")


def _of_problem(gallery: Gallery, name: str) -> Iterator[Picture]:
    for setting, chart in gallery.sweeps(name).items():
        crosses = " The crosses along the top missed the target or diverged."
        caption = f"The outcome against {setting}." + crosses * any(series.hover for series in chart.series)
        yield Picture(f"sensitivity-{setting}", name, [chart], caption)
    for x in X_WORDS:
        if x != "iteration" or gallery.has_gap(name):  # or it would repeat the next
            yield from _curves(gallery, name, x, "suboptimality")
    yield from _curves(gallery, name, "iteration", "objective", "loss")
    for y in recorded(gallery.results):
        yield from _curves(gallery, name, "iteration", y)
    yield from regions(gallery, [name])


def _searches(gallery: Gallery, name: str) -> Iterator[Picture]:
    trials = gallery.results.trials
    trials = trials[trials.problem == name]
    trials = trials.assign(untuned=untuned(trials, gallery.results.manifest["optimizers"]))
    for label in gallery.rows(name).label[:MOST_CURVES]:
        search = trials[trials.label == label]
        for setting in searched(search):
            chart = sensitivity.tuned(search, setting, gallery.styles[label])
            yield Picture(f"tuning-{label}-{setting}", name, [chart])


def _profiles(gallery: Gallery) -> Iterator[Picture]:
    ranking = gallery.ranking
    if (
        scored(ranking).problem.nunique() < 2
        or ranking.label.nunique() < 2
        or not np.isfinite(ranking.cost).any()
    ):
        return
    best = analysis.standings(ranking).label[:MOST_CURVES]
    xlabel = f"{MEASURE_NAMES[ranking.measure.iloc[0]]}, as a multiple of the best"
    shares = analysis.performance_profile(ranking).filter(best)
    chart = comparison.profile(shares, gallery.styles, "Performance profile", xlabel)
    yield Picture("performance-profile", "", [chart], "Problems solved within a factor of the best.")
    shares = analysis.data_profile(ranking).filter(best)
    if shares.index.max() > 0:
        chart = comparison.profile(shares, gallery.styles, "Data profile", "budget, in passes over the data")
        yield Picture("data-profile", "", [chart], "Problems solved within a budget of work.")


def _scalings(gallery: Gallery) -> Iterator[Picture]:
    runs, ranking = gallery.results.runs, gallery.ranking
    for key in (key for key in SIZES if key in runs):
        measure = "seconds" if analysis.times_comparable(runs, within=None) else "passes"
        best = ranking[ranking.label.isin(analysis.standings(ranking).label[:MOST_CURVES])]
        costs = analysis.scaling(runs, best, key, measure)
        for family, part in islice(costs.groupby("family", sort=False), MOST_FAMILIES):
            if part.cost.between(0, np.inf, inclusive="neither").any():
                chart = comparison.scaling(part, gallery.styles, key, measure)
                caption = f"Cost against {key}. At slope p it grows as the p-th power. Misses are left out."
                yield Picture(f"cost-{key}", str(family), [chart], caption)
