"""The tables and arrays of a sweep, whether just run or read from a folder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bench import analysis
from problems import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Arrays = Mapping[str, Mapping[str, np.ndarray]]


@dataclass(repr=False, eq=False)
class Results:
    """A row a run, a row a recorded point, a row a tuning trial, and what describes them."""

    runs: pd.DataFrame
    curves: pd.DataFrame
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    manifest: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
    """Keyed by "models/<run_id>" and "problems/<key>"."""

    @property
    def problems(self) -> dict[str, dict[str, Any]]:
        """What the manifest says of each problem that has runs, by label."""
        return {name: self.manifest["problems"][name] for name in self.runs.problem.unique()}

    def ranking(self) -> pd.DataFrame:
        """A row for each optimizer on each problem, best first; see `bench.analysis.rank`."""
        return analysis.rank(self.runs, self.curves)

    def select(
        self, optimizers: Iterable[str] | None = None, datasets: Iterable[str] | None = None
    ) -> Results:
        """Keep some optimizers (by name or label) and data sets (by name or problem label)."""
        keep = self._matching(optimizers, "optimizer", "label") & self._matching(
            datasets, "dataset", "problem"
        )
        runs, trials = self.runs[keep].reset_index(drop=True), self.trials
        if runs.empty:
            raise InputError("None of those optimizers ran on those data sets.")
        if len(trials):
            trials = trials.merge(runs[["problem", "label"]].drop_duplicates())
        return replace(
            self, runs=runs, curves=self.curves[self.curves.run_id.isin(runs.run_id)], trials=trials
        )

    def _matching(self, names: Iterable[str] | None, kind: str, label: str) -> pd.Series:
        if names is None:
            return pd.Series(True, self.runs.index)
        names = [names] if isinstance(names, str) else list(names)
        for name in set(names) - {*self.runs[kind], *self.runs[label]}:
            raise InputError(
                f"No {kind} {name!r} in these results; they have {', '.join(self.runs[kind].unique())}."
            )
        return self.runs[kind].isin(names) | self.runs[label].isin(names)

    def plot(self, x: str = "seconds", y: str = "suboptimality", problem: str | None = None) -> Figure:
        """Convergence on one problem (else the first, of a data set or of all), as a figure to restyle."""
        from bench.report.gallery import Gallery

        chosen = problem if problem in self.problems else next(iter(self.select(datasets=problem).problems))
        return Gallery(self).convergence(chosen, x, y)

    def figures(self) -> dict[str, Figure]:
        """Every figure of the report, by file name."""
        from bench.report.gallery import Gallery
        from bench.report.pictures import pictures

        return {name: picture.figure for name, picture in pictures(Gallery(self))}

    def _repr_html_(self) -> str:
        from bench.report.page import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        optimizers, problems = self.runs[["label", "problem"]].nunique()
        return f"<Results: {len(self.runs)} runs, {optimizers} optimizers, {problems} problems>"


def merge(parts: Sequence[Results]) -> Results:
    """One set of results from several. Runs of one optimizer on one problem pool as repeats."""
    from bench.report.merging import merged

    return parts[0] if len(parts) == 1 else merged(parts)
