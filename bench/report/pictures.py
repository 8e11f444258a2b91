"""Which figures a set of results has, and what each is called."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from bench import analysis
from bench.analysis.scaling import SIZES, families
from bench.report import comparison, models
from bench.report.gallery import MOST_CURVES, Gallery
from bench.report.markup import FileNames
from bench.report.tables import MEASURE_NAMES, output_names
from bench.results import Results

MOST_FAMILIES = 6  # figures against one swept setting
MOST_CLASSES = 30  # in a confusion matrix or a picture of regions
VIEWS = {
    "time": ("seconds", "suboptimality"),
    "passes": ("passes", "suboptimality"),
    "iterations": ("iteration", "suboptimality"),
    "loss": ("iteration", "objective"),
}


class Picture(NamedTuple):
    kind: str
    problem: str  # or a family of problems; empty when it spans them all
    figure: Figure
    caption: str = ""


def requested(results: Results) -> list[str]:
    """The extra figures that the configuration names."""
    return results.manifest.get("config", {}).get("figures") or []


def pictures(gallery: Gallery) -> Iterator[tuple[str, Picture]]:
    """Every figure under its own file name, built one at a time, the most wanted first."""
    worked = [WORKED[name](gallery) for name in requested(gallery.results) if name in WORKED]
    problems = [_of_problem(gallery, name) for name in gallery.shown]
    searches = [_sensitivities(gallery, name) for name in gallery.shown if len(gallery.results.trials)]
    names = FileNames()
    for picture in chain(*worked, _profiles(gallery), _scalings(gallery), *problems, *searches):
        yield names.claim(picture.kind, picture.problem), picture


def _of_problem(gallery: Gallery, name: str) -> Iterator[Picture]:
    problem, stored = gallery.problems[name], gallery.optimum(name)
    curves = gallery.curves(name).values()
    for view, (x, y) in VIEWS.items():
        repeats_loss = view == "iterations" and problem["optimum_kind"] == "none"
        if any(points[x].notna().any() for points in curves) and not repeats_loss:
            yield Picture(view, name, gallery.convergence(name, x, y))
    whose, model = gallery.best_model(name)
    if "X" in stored and model and problem["columns"] == 2 and len(problem["classes"]) <= MOST_CLASSES:
        figure = models.regions(name, problem, stored, model)
        yield Picture("regions", name, figure, f"Decision regions of {whose}.")


def _sensitivities(gallery: Gallery, name: str) -> Iterator[Picture]:
    trials = gallery.results.trials
    for label in gallery.rows(name).label[:MOST_CURVES]:
        search = trials[(trials.problem == name) & (trials.label == label)]
        for setting in comparison.searched(search):
            figure = comparison.sensitivity(search, setting, gallery.styles[label])
            yield Picture(f"tuning-{label}-{setting}", name, figure)


def _profiles(gallery: Gallery) -> Iterator[Picture]:
    ranking = gallery.ranking
    if len(gallery.problems) < 2 or ranking.label.nunique() < 2 or ranking["rank"].isna().all():
        return
    best = analysis.standings(ranking).label[:MOST_CURVES]
    xlabel = f"{MEASURE_NAMES[ranking.measure.iloc[0]]}, as a multiple of the best"
    shares = analysis.performance_profile(ranking).filter(best)
    figure = comparison.profile(shares, gallery.styles, "Performance profile", xlabel)
    yield Picture("performance-profile", "", figure, "Problems solved within a factor of the best.")
    shares = analysis.data_profile(ranking).filter(best)
    if shares.index.max() > 0:
        figure = comparison.profile(shares, gallery.styles, "Data profile", "budget, in passes over the data")
        yield Picture("data-profile", "", figure, "Problems solved within a budget of work.")


def _scalings(gallery: Gallery) -> Iterator[Picture]:
    runs, ranking = gallery.results.runs, gallery.ranking
    for key in (key for key in SIZES if key in runs):
        measure = "seconds" if analysis.times_comparable(runs, within=None) else "passes"
        best = ranking[ranking.label.isin(analysis.standings(ranking).label[:MOST_CURVES])]
        costs = analysis.scaling(runs, best, key, measure)
        for family, part in islice(costs.groupby("family", sort=False), MOST_FAMILIES):
            if part.cost.between(0, np.inf, inclusive="neither").any():
                figure = comparison.scaling(part, gallery.styles, key, measure)
                caption = f"Cost against {key}. At slope p it grows as the p-th power; a gap is a miss."
                yield Picture(f"cost-{key}", str(family), figure, caption)


def _binary(gallery: Gallery, columns: int) -> Iterator[str]:
    for name in gallery.shown:
        problem = gallery.problems[name]
        if problem["columns"] == columns and len(problem["classes"]) == 2 and "X" in gallery.optimum(name):
            yield name


def _boundaries(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=2):
        problem, stored = gallery.problems[name], gallery.optimum(name)
        figure = models.boundaries(name, problem, stored, gallery.fitted(name), gallery.styles)
        yield Picture("boundaries", name, figure, "The boundary that each run ended with.")


def _landscapes(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=1):
        paths = {label: model for label, model in gallery.fitted(name).items() if "path" in model}
        if len(paths) > 1:  # a landscape is for comparing paths
            figure = models.landscape(
                name, gallery.problems[name], gallery.optimum(name), paths, gallery.styles
            )
            yield Picture("landscape", name, figure, "The mean loss (lighter is lower), and each run's path.")


def _responses(gallery: Gallery) -> Iterator[Picture]:
    by_data: dict[str, dict[str, str]] = {}
    for name in _binary(gallery, columns=1):
        problem = gallery.problems[name]
        if problem["optimum_kind"] != "none":
            by_data.setdefault(problem["checksum"], {}).setdefault(problem["settings"]["loss"], name)
    for names in by_data.values():
        fits = {loss: (gallery.problems[name], gallery.optimum(name)) for loss, name in names.items()}
        loss, name = next(iter(names.items()))
        dataset = name.replace(f" loss={loss}", "")
        caption = "The optimum under each loss. Ticks are rows; a boundary is where its curve crosses ½."
        yield Picture("responses", dataset, models.responses(dataset, fits), caption)


def _coefficient_paths(gallery: Gallery) -> Iterator[Picture]:
    table = families(gallery.results.runs, "problem.C")
    for family, part in islice(table.groupby("family", sort=False), MOST_FAMILIES):
        problem = gallery.problems[part.problem.iloc[0]]
        coefs = np.array([gallery.optimum(name)["coef"] for name in part.problem])
        outputs = output_names(problem["classes"], coefs.shape[1])
        names = [f + f" ({output})" * (len(outputs) > 1) for output in outputs for f in problem["features"]]
        figure = models.coefficient_path(
            str(family), part.value.to_numpy(), coefs.reshape(len(part), -1), names
        )
        yield Picture(
            "coefficient_path", str(family), figure, "The optimum's coefficients, in the data's units."
        )


WORKED = {
    "boundaries": _boundaries,
    "landscape": _landscapes,
    "responses": _responses,
    "coefficient_path": _coefficient_paths,
}
