"""What the figures and the page draw on: a ranking, styles, and each problem's curves and models."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.report.answer import MOST_PROBLEMS
from bench.report.convergence import X_LABELS, convergence
from bench.report.style import styles
from bench.results import Results
from problems.errors import require_choice

MOST_CURVES = 24  # in one figure, best first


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
        require_choice("problem", problem, self.problems)
        require_choice("x", x, X_LABELS)
        require_choice("y", y, self.results.curves.select_dtypes("number").columns)
        if y == "suboptimality" and self.problems[problem]["optimum_kind"] == "none":
            y = "objective"
        return convergence(problem, self.problems[problem], self.curves(problem), self.styles, x, y)
