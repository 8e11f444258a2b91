"""The analysis as tables to read: one definition for the terminal, the page, LaTeX and Markdown."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
from rich import filesize

from bench import analysis
from bench.report.markup import Cell, Table
from bench.storage.tables import BROKEN

MEASURE_NAMES = {"seconds": "time", "passes": "passes", "iterations": "iterations"}
MOST_RIVALS = 20
OUTCOMES = {"max_iter": "budget spent", "timeout": "out of time", "no_optimum": "no optimum"}


def number(value: float) -> str:
    """Three significant digits, or whole numbers up to a million."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def amount(value: float, measure: str) -> str:
    """A cost as text. Seconds get a unit."""
    if measure != "seconds":
        return number(value)
    scale, unit = (1e6, "µs") if 0 < value < 1e-3 else (1e3, "ms") if 0 < value < 1 else (1, "s")
    return f"{number(value * scale)} {unit}"


def factor(ratio: float) -> str:
    """A ratio as text, such as 1.25×."""
    return f"{ratio:.2f}×" if 1 <= ratio < 10 else f"{number(ratio)}×"


def counted(count: int, noun: str) -> str:
    """As in "1 problem" or "1,000 problems"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cells(values: Iterable[float], show: Callable[[float], str] | str = number) -> list[Cell]:
    """`show` is a function or a format specification. What is not finite is left blank."""
    text = show if callable(show) else f"{{:{show}}}".format
    return [Cell(text(value) if math.isfinite(value) else "", value) for value in values]


def _cost(row: Mapping[str, float], measure: str, interval: bool = True) -> Cell:
    """A median with its interval. A miss shows what was spent, as a lower bound."""
    median, low, high = (row[measure + end] for end in ("", "_low", "_high"))
    if median == math.inf:
        spent = row.get(f"spent_{measure}", math.nan)
        if spent > 0 and not row["has_target"]:
            return Cell(amount(spent, measure), spent, is_time=measure == "seconds")
        return Cell(f"> {amount(spent, measure)}" if spent > 0 else "–", median)
    if math.isnan(median):
        return Cell("", median)
    unit = amount(median, measure).partition(" ")[2]
    scale = {"µs": 1e6, "ms": 1e3}.get(unit, 1)
    ends = [number(end * scale) if end < math.inf else "∞" for end in (low, high)]
    remark = f"({ends[0]} to {ends[1]})" * (interval and ends[0] != ends[1])
    return Cell(
        amount(median, measure), median, remark, (low, high) if remark else None, measure == "seconds"
    )


def outcome_text(statuses: str) -> str:
    """The ranking's `status` in words."""
    return re.sub("|".join(OUTCOMES), lambda code: OUTCOMES[code[0]], statuses)


def budget_text(row: Any) -> str:
    """The budget of a row of the ranking, such as "30 passes"."""
    units = (row.budget_passes, "pass", "passes"), (row.budget_steps, "step", "steps")
    return " or ".join(f"{size:,.10g} {one if size == 1 else many}" for size, one, many in units if size > 0)


def nearness(row: Any) -> str:
    """A row's suboptimality at the budget. At the precision floor that is only a bound."""
    return "≤ " * bool(row.at_budget <= row.floor) + f"{row.at_budget:.1e}"


def problem_column(ranking: pd.DataFrame) -> list[str]:
    """Each row's problem, or blanks if there is only one."""
    return list(ranking.problem) if ranking.problem.nunique() > 1 else [""] * len(ranking)


def _name(row: Mapping[str, Any]) -> str:
    """The label, with the method that `auto` chose and whether the curve comes from restarts."""
    return row["label"] + f" ({row['method']})" * bool(row["method"]) + " (restarts)" * bool(row["restarts"])


def _place(row: Mapping[str, Any]) -> str:
    return "=" * row["tied"] + f"{row['rank']:.0f}" * (row["rank"] > 0) + "?" * row["unclear"]


def has_target(ranking: pd.DataFrame) -> pd.Series:
    """Which rows had something to reach. Without a tolerance or a certified optimum, nothing is a miss."""
    arrivals = ranking.reached.groupby(ranking.problem).transform("any")
    return (ranking.target > 0) & (ranking.optimum.notna() | arrivals)


def marks(ranking: pd.DataFrame) -> list[str]:
    """What the signs in these rows' table mean."""
    meanings = {
        "A rank with = is a tie.": ranking.tied,
        "A rank with ? is too noisy to be sure of.": ranking.unclear,
        "A cost with > is what a miss had spent.": (ranking.cost == math.inf) & has_target(ranking),
    }
    return [meaning for meaning, shown in meanings.items() if shown.any()]


def ranking_table(ranking: pd.DataFrame, brief: bool = False) -> Table:
    """`brief` fits a terminal: only time has its interval."""
    targeted, subopt = has_target(ranking), "subopt." if brief else "suboptimality"
    rows = ranking.assign(has_target=targeted).to_dict("records")
    budgeted = ranking.at_budget.notna() & ranking.by_budget.groupby(ranking.problem).transform("any")
    caption = ["Cost to reach the target: median (interval) over repeats.", *marks(ranking)]
    if not targeted.any():
        caption[0] = "What was spent, and how near it came: medians over repeats."
    elif budgeted.any():
        caption.append("Misses are ranked by their suboptimality at the budget.")
    return Table.from_columns(
        " ".join(caption),
        {
            "problem": problem_column(ranking),
            "optimizer": [_name(row) for row in rows],
            "rank": [Cell(_place(r), r["rank"]) for r in rows],
            "time": [_cost(row, "seconds") for row in rows],
            "ratio": cells(ranking.ratio if len(rows) > 1 else [math.nan], factor),
            "passes": [_cost(row, "passes", not brief) for row in rows],
            "iter." if brief else "iterations": [_cost(row, "iterations", not brief) for row in rows],
            f"{subopt} at budget": [
                Cell(nearness(row), row.at_budget)
                if shown and row.at_budget < math.inf
                else Cell("", math.nan)
                for row, shown in zip(ranking.itertuples(), budgeted, strict=True)
            ],
            subopt: cells(
                ranking.suboptimality.mask(budgeted), lambda value: f"{value:.1e}" if value else "0"
            ),
            "objective": cells(ranking.objective.where(ranking.suboptimality.isna()), ".6g"),
            "outcome": list(map(outcome_text, ranking.status)),
        },
    )


def targets_table(costs: pd.DataFrame, labels: Iterable[str], measure: str) -> Table:
    """One problem's rows of `cost_to_accuracy`, with a column a target."""
    labels, columns = list(labels), {}
    for target, part in costs.groupby("target", sort=False):
        found = {row["label"]: _cost(row, measure) for row in part.to_dict("records")}
        columns[f"to {target:.0e}"] = [found.get(label, Cell("", math.nan)) for label in labels]
    caption = f"{MEASURE_NAMES[measure].capitalize()} to each suboptimality: median (interval) over repeats."
    caption += " A dash is a miss by the median run." * bool((costs[measure] == math.inf).any())
    return Table.from_columns(caption, {"optimizer": labels, **columns})


def rates_table(ranking: pd.DataFrame, problem: Mapping[str, Any]) -> Table:
    """One problem's ranking, joined with its `convergence_rates`."""
    caption = "Over a run's second half: the factor that each iteration multiplies suboptimality by, and "
    caption += "the passes that make it ten times smaller."
    caption, condition = caption * bool(ranking.rate.notna().any()), problem["condition"]
    if problem["optimum_kind"] != "none" and pd.notna(condition):
        where = "the optimum" if problem["optimum_kind"] == "certified" else "the best point found"
        caption += f" The Hessian's condition number at {where} is {condition:.3g}."
    return Table.from_columns(
        caption.strip(),
        {
            "optimizer": list(ranking.label),
            "rate per iteration": cells(ranking.rate, lambda rate: f"{rate:.{5 if rate > 0.99 else 3}g}"),
            "passes per digit": cells(ranking.passes_per_digit),
            "peak memory": cells(ranking.peak_bytes, lambda size: filesize.decimal(int(size))),
        },
    )


def standings_table(ranking: pd.DataFrame) -> Table:
    """Each optimizer's first places, problems solved and slowdown."""
    table = analysis.standings(ranking)
    slowdown = " Slowdown is the geometric mean ratio to the best, on the problems it solved."
    solved = [Cell(f"{r.solved} of {r.problems}", r.solved) for r in table.itertuples()]
    return Table.from_columns(
        "Across problems." + slowdown * bool(table.slowdown.notna().any()),
        {
            "optimizer": list(table.label),
            "first on": [
                Cell(str(r.wins), r.wins, f"({r.ties} tied)" * bool(r.ties)) for r in table.itertuples()
            ],
            "solved": solved if has_target(ranking).any() else [],
            "slowdown": cells(table.slowdown, factor),
            "mean rank": cells(table.mean_rank, ".1f") if ranking.by_budget.any() else [],
        },
    )


def ratios_table(ranking: pd.DataFrame) -> Table:
    """The speed-up of each optimizer over each other."""
    labels = list(analysis.standings(ranking).dropna().label[:MOST_RIVALS])
    pairs = analysis.speed_ratios(ranking[ranking.label.isin(labels)])
    found = {
        (pair.label, pair.rival): Cell(factor(pair.speedup), pair.speedup, f"({pair.problems})")
        for pair in pairs[(pairs.problems > 0) & (pairs.label != pairs.rival)].itertuples()
    }
    return Table(
        "How many times faster the row is than the column: "
        "the geometric mean over the problems that both solved, whose number is in brackets.",
        ["optimizer", *labels],
        [[label, *(found.get((label, rival), Cell("", math.nan)) for rival in labels)] for label in labels],
    )


def searched(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials' settings as columns, without those that never changed."""
    settings = pd.DataFrame([json.loads(text) for text in trials.settings], trials.index)
    return settings.loc[:, settings.astype(str).nunique(dropna=False) > 1]


def untuned(trials: pd.DataFrame, optimizers: Mapping[str, Mapping[str, Any]]) -> list[bool]:
    """Which trials kept the settings that the optimizer came with."""
    return [
        all(optimizers[label].get(f"optimizer.{key}") == value for key, value in json.loads(text).items())
        for label, text in zip(trials.label, trials.settings, strict=True)
    ]


def settings_text(settings: str, keys: Iterable[str] = ()) -> str:
    """A trial's settings, and any other `keys`. A value that the optimizer picks itself is "automatic"."""
    chosen = dict.fromkeys(keys) | json.loads(settings)
    return " ".join(f"{key}={'automatic' if value is None else value}" for key, value in chosen.items())


def tuning_table(trials: pd.DataFrame, optimizers: Mapping[str, Mapping[str, Any]]) -> Table:
    """One problem's winning settings."""
    winners, searches = trials[trials.winner], trials.groupby("label")
    remarks = [
        ["every trial failed or diverged"]
        if row.status in (*BROKEN, "unsupported")
        else ["the defaults won"] * kept + ["at the edge of its range"] * row.at_edge
        for row, kept in zip(winners.itertuples(), untuned(winners, optimizers), strict=True)
    ]
    return Table.from_columns(
        "The settings that tuning chose.",
        {
            "optimizer": list(winners.label),
            "settings": [
                settings_text(row.settings, searched(searches.get_group(row.label)))
                for row in winners.itertuples()
            ],
            "trials": cells(searches.size()[winners.label]),
            "remark": [", ".join(words) for words in remarks],
        },
    )
