"""Which figures a set of results has, and what each is called."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench import analysis
from bench.analysis.scaling import SIZES, families
from bench.report import comparison, convergence, models
from bench.report.answer import MOST_PROBLEMS
from bench.report.markup import FileNames
from bench.report.style import house_style, styles
from bench.report.tables import output_names
from bench.results import Results
from problems import InputError

MOST_CURVES = 24  # in one figure, best first
MOST_SCALING_FIGURES = 6  # for each setting
MOST_CLASSES = 30  # in a confusion matrix or a picture of regions
VIEWS = {
    "time": ("seconds", "suboptimality"),
    "passes": ("passes", "suboptimality"),
    "iterations": ("iteration", "suboptimality"),
    "loss": ("iteration", "objective"),
}


class Picture(NamedTuple):
    kind: str
    problem: str  # or the family of problems; empty when it spans them all
    figure: Figure
    caption: str = ""
    name: str = ""  # of its file


class Gallery:
    def __init__(self, results: Results) -> None:
        self.results, self.problems, self.ranking = results, results.problems, results.ranking()
        self.shown = list(self.problems)[:MOST_PROBLEMS]
        self.styles = styles(results.runs)
        self._points = results.curves.groupby("run_id").indices

    def rows(self, problem: str) -> pd.DataFrame:
        return self.ranking[self.ranking.problem == problem]

    def curves(self, problem: str) -> dict[str, pd.DataFrame]:
        """The recorded points by label, best first, of those that a figure has room for."""
        runs = self.results.runs
        runs = runs[(runs.problem == problem) & runs.run_id.isin(self._points)]
        ids = {label: runs.run_id[runs.label == label] for label in self.rows(problem).label}
        drawn = islice(((label, some) for label, some in ids.items() if len(some)), MOST_CURVES)
        return {
            k: self.results.curves.iloc[np.concatenate([self._points[i] for i in some])] for k, some in drawn
        }

    def optimum(self, problem: str) -> Mapping[str, np.ndarray]:
        return self.results.arrays.get(f"problems/{self.problems[problem]['key']}", {})

    def fitted(self, problem: str) -> dict[str, Mapping[str, np.ndarray]]:
        """The first repeat's model by label, best first."""
        runs = (
            self.results.runs[self.results.runs.problem == problem]
            .drop_duplicates("label")
            .set_index("label")
        )
        keys = {label: f"models/{runs.run_id[label]}" for label in self.rows(problem).label[:MOST_CURVES]}
        return {label: self.results.arrays[key] for label, key in keys.items() if key in self.results.arrays}

    def best_model(self, problem: str) -> tuple[str, Mapping[str, np.ndarray]]:
        """Whose model stands for the problem, and its arrays: the optimum's if there is one."""
        if self.problems[problem]["optimum_kind"] != "none":
            return "the optimum", self.optimum(problem)
        return next(
            ((f"{label}'s last point", model) for label, model in self.fitted(problem).items()), ("", {})
        )

    def convergence(self, problem: str, x: str, y: str) -> Figure:
        x = {"time": "seconds", "iterations": "iteration"}.get(x, x)
        numeric = self.results.curves.select_dtypes("number").columns
        for name, value, valid in [
            ("problem", problem, self.problems),
            ("x", x, convergence.X_LABELS),
            ("y", y, numeric),
        ]:
            if value not in valid:
                raise InputError(f"{name}={value!r} is not one of {', '.join(valid)}.")
        if y == "suboptimality" and self.problems[problem]["optimum_kind"] == "none":
            y = "objective"
        rows, curves = self.rows(problem), self.curves(problem)
        restarted = set(rows.label[rows.restarts.astype(bool)])
        names = {label: label + " (restarts)" * (label in restarted) for label in self.styles}
        marked = {names[label]: style for label, style in self.styles.items()}
        with house_style():
            named = {names[label]: points for label, points in curves.items()}
            return convergence.convergence(problem, self.problems[problem], named, marked, x, y)

    def pictures(self) -> Iterator[Picture]:
        """Every figure, built one at a time, each under its own file name."""
        asked = self.results.manifest.get("config", {}).get("figures") or []
        if unknown := [name for name in asked if name not in WORKED]:
            raise InputError(f"There is no figure {unknown[0]!r}; `figures` takes {', '.join(WORKED)}.")
        sources = [
            *(WORKED[name](self) for name in asked),
            *map(self._of_problem, self.shown),
            self._across(),
        ]
        names = FileNames()
        for source in sources:
            while True:
                with house_style():  # left before yielding, so that it never leaks into the caller
                    picture = next(source, None)
                if picture is None:
                    break
                yield picture._replace(name=names.claim(picture.kind, picture.problem))

    def _of_problem(self, name: str) -> Iterator[Picture]:
        problem, stored, trials = self.problems[name], self.optimum(name), self.results.trials
        for view, (x, y) in VIEWS.items():
            if self.rows(name)[f"spent_{x.replace('iteration', 'iterations')}"].notna().any() and self.curves(
                name
            ):
                yield Picture(view, name, self.convergence(name, x, y))
        whose, model = self.best_model(name)
        if "X" in stored and model and problem["columns"] == 2 and len(problem["classes"]) <= MOST_CLASSES:
            yield Picture(
                "regions", name, models.regions(name, problem, stored, model), f"Decision regions of {whose}."
            )
        for label, part in trials[trials.problem == name].groupby("label", sort=False) if len(trials) else ():
            for setting in comparison.searched(part):
                yield Picture(
                    f"tuning-{label}-{setting}",
                    name,
                    comparison.sensitivity(part, setting, self.styles[label]),
                )

    def _across(self) -> Iterator[Picture]:
        runs, ranking = self.results.runs, self.ranking
        if len(self.problems) < 2 or ranking["rank"].isna().all():
            return
        best = list(analysis.standings(ranking).label[:MOST_CURVES])
        ranking, measure = ranking[ranking.label.isin(best)], ranking.measure.iloc[0]
        if len(best) > 1:
            shares = analysis.performance_profile(ranking)[best]
            xlabel = f"{'time' if measure == 'seconds' else measure}, as a multiple of the best"
            figure = comparison.profile(shares, self.styles, "Performance profile", xlabel)
            yield Picture(
                "performance-profile", "", figure, "The share of problems solved within a factor of the best."
            )
            shares = analysis.data_profile(ranking).filter(best)
            if shares.index.max() > 0:
                figure = comparison.profile(
                    shares, self.styles, "Data profile", "budget, in passes over the data"
                )
                yield Picture(
                    "data-profile", "", figure, "The share of problems solved within a budget of passes."
                )
        measure = "seconds" if analysis.times_comparable(runs, within=None) else "passes"
        for key in SIZES:
            costs = analysis.scaling(runs, ranking, key, measure)
            for family, part in islice(costs.groupby("family", sort=False), MOST_SCALING_FIGURES):
                if part.cost.between(0, np.inf, inclusive="neither").any():
                    caption = f"Cost against {key}. A slope p means that it grows as the p-th power; a gap is a miss."
                    yield Picture(
                        f"cost-{key}", family, comparison.scaling(part, self.styles, key, measure), caption
                    )

    def _binary(self, columns: int) -> list[str]:
        shapes = {
            name: (self.problems[name]["columns"], len(self.problems[name]["classes"])) for name in self.shown
        }
        return [name for name in self.shown if shapes[name] == (columns, 2) and "X" in self.optimum(name)]

    def _boundaries(self) -> Iterator[Picture]:
        for name in self._binary(columns=2):
            figure = models.boundaries(
                name, self.problems[name], self.optimum(name), self.fitted(name), self.styles
            )
            yield Picture("boundaries", name, figure, "The boundary that each run ended with.")

    def _landscapes(self) -> Iterator[Picture]:
        for name in self._binary(columns=1):
            paths = {
                label: model for label, model in self.fitted(name).items() if len(model.get("path", ())) > 1
            }
            if len(paths) > 1 or (paths and self.ranking.label.nunique() == 1):
                figure = models.landscape(name, self.problems[name], self.optimum(name), paths, self.styles)
                yield Picture(
                    "landscape", name, figure, "The mean loss (lighter is lower), and each optimizer's path."
                )

    def _responses(self) -> Iterator[Picture]:
        by_data: dict[str, dict] = {}
        for name in self._binary(columns=1):
            problem = self.problems[name]
            if problem["optimum_kind"] != "none":
                by_data.setdefault(problem["checksum"], {})[problem["settings"]["loss"]] = (
                    problem,
                    self.optimum(name),
                )
        for fits in by_data.values():
            dataset = next(iter(fits.values()))[0]["dataset"]
            caption = (
                "The optimum under each loss. Ticks are rows; the boundary is where a curve crosses one half."
            )
            yield Picture("responses", dataset, models.responses(dataset, fits), caption)

    def _coefficient_paths(self) -> Iterator[Picture]:
        table = families(self.results.runs, "problem.C")
        for family, part in islice(table.groupby("family", sort=False), MOST_SCALING_FIGURES):
            problem, coefs = (
                self.problems[part.problem.iloc[0]],
                np.array([self.optimum(p)["coef"] for p in part.problem]),
            )
            outputs = output_names(problem["classes"], coefs.shape[1])
            names = [
                f"{f} ({output})" if len(outputs) > 1 else f
                for output in outputs
                for f in problem["features"]
            ]
            figure = models.coefficient_path(
                family, part.value.to_numpy(), coefs.reshape(len(part), -1), names
            )
            yield Picture(
                "coefficient_path", family, figure, "The optimum's coefficients, in the data's own units."
            )


WORKED: dict[str, Callable[[Gallery], Iterator[Picture]]] = {
    "boundaries": Gallery._boundaries,
    "landscape": Gallery._landscapes,
    "responses": Gallery._responses,
    "coefficient_path": Gallery._coefficient_paths,
}
