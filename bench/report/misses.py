"""Who missed the target, and why."""

from __future__ import annotations

import pandas as pd

from bench.report.answer import Answer, in_words
from bench.storage.tables import BROKEN, REACHED

MOST_REASONS = 2
STORIES = {
    "failed": "failed",
    "diverged": "diverged",
    "max_iter": "missed the target",
    "timeout": "ran out of time",
    "stalled": "stopped moving",
    "no_optimum": "had no finite optimum to find",
    "uncertified": "matched an optimum that is not certified",
    "unsupported": "could not be used",
}


def misses(runs: pd.DataFrame) -> list[Answer]:
    """One sentence an optimizer, the gravest first. Those with the same story share it."""
    as_planned = runs.status.isin(REACHED) | ((runs.status == "max_iter") & (runs.tol == 0))
    missed, totals = runs[~as_planned], runs.label.value_counts()
    had_no_target = (missed.status == "max_iter") & missed.optimum.isna()  # as on standard input
    missed = missed.assign(status=missed.status.mask(had_no_target, "stopped"))
    missed = missed.sort_values("status", key=lambda status: ~status.isin(BROKEN), kind="stable")
    clauses: dict[str, list[str]] = {}
    for (label, status), part in missed.groupby(["label", "status"], sort=False):
        count = f" in {len(part)} of {totals[label]} runs" * int(totals[label] > 1)
        where = f" on {in_words(part.problem.unique(), 3)}" * (runs.problem.nunique() > 1)
        clauses.setdefault(label, []).append(f"{STORIES.get(status, status)}{count}{where}{_reasons(part)}")
    stories: dict[str, list[str]] = {}
    for label, parts in clauses.items():
        stories.setdefault(f"{'; and '.join(parts)}.", []).append(label)
    return [
        Answer(in_words(labels, 8), "each " * (len(labels) > 1) + story) for story, labels in stories.items()
    ]


def _reasons(runs: pd.DataFrame) -> str:
    """Each reason with the number of runs that gave it, unless all gave the same."""
    counts = runs.reason.str.rstrip(".").value_counts()
    if counts.iloc[0] == len(runs):
        return f" ({counts.index[0]})" * bool(counts.index[0])
    quoted = [f"in {count}, {reason or 'no reason'}" for reason, count in counts[:MOST_REASONS].items()]
    rest = counts[MOST_REASONS:].sum()
    return f" ({'; '.join(quoted)}{f'; runs.csv has the other {rest}' * bool(rest)})"
