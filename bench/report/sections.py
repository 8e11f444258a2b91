"""Which tables a set of results has, and what each is called: for the page and for the exported files."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from bench import analysis
from bench.analysis.profiles import scored
from bench.report import model_tables, tables
from bench.report.gallery import Gallery
from bench.report.markup import Table

MOST_CLASSES = 30  # in a confusion matrix or a picture of regions


def _of_runs(gallery: Gallery, rows: pd.DataFrame) -> dict[str, Table]:
    return {
        "ranking": tables.ranking_table(rows),
        "models": model_tables.quality_table(rows, gallery.problems),
    }


def overall_tables(gallery: Gallery) -> dict[str, Table]:
    """The tables that span all the problems."""
    ranking = gallery.ranking
    found = _of_runs(gallery, ranking)
    if scored(ranking).problem.nunique() > 1 and ranking.label.nunique() > 1:
        found |= {"standings": tables.standings_table(ranking), "speed-ratios": tables.ratios_table(ranking)}
    return {name: table for name, table in found.items() if table.rows}


def problem_tables(gallery: Gallery, names: list[str]) -> Iterator[tuple[str, dict[str, Table]]]:
    """Each of these problems, with its own tables."""
    results = gallery.results.select(datasets=names)
    costs = analysis.cost_to_accuracy(results.runs, results.curves)
    rates = analysis.convergence_rates(results.runs, results.curves)
    for name in names:
        rows = gallery.rows(name)
        found = _of_runs(gallery, rows)
        if len(part := costs[costs.problem == name]):
            for measure, word in tables.MEASURE_NAMES.items():
                found[word] = tables.targets_table(part, rows.label, measure)
        found["rates"] = tables.rates_table(rows.merge(rates, how="left"), gallery.problems[name])
        if len(results.trials):
            trials = results.trials[results.trials.problem == name]
            found["tuning"] = tables.tuning_table(trials, results.manifest["optimizers"])
        found |= fit_tables(gallery, name)
        yield name, {kind: table for kind, table in found.items() if table.rows and len(table.header) > 1}


def fit_tables(gallery: Gallery, name: str) -> dict[str, Table]:
    """A problem's confusion matrix and its coefficients, where it has a model."""
    problem, (whose, model), found = gallery.problems[name], gallery.best_model(name), {}
    if "confusion" in model and len(problem["classes"]) <= MOST_CLASSES:
        rows = "test" if gallery.rows(name).test_accuracy.notna().any() else "training"
        found["confusion"] = model_tables.confusion_table(model["confusion"], problem["classes"], whose, rows)
    if "coef" in model:
        optimum = [(whose.removeprefix("the "), model)] * (problem["optimum_kind"] != "none")
        found["coefficients"] = model_tables.coefficient_table(
            [*optimum, *gallery.fitted(name).items()], problem
        )
    return found
