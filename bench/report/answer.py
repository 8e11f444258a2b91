"""The result in sentences: who won, by how much, how sure, and what to distrust."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench import analysis
from bench.analysis.costs import interval_rule
from bench.analysis.profiles import scored
from bench.analysis.ranking import CONDITIONS, TIE, disturbed
from bench.report.tables import MEASURE_NAMES, amount, budget_text, counted, factor, nearness
from bench.storage.data import SweepData
from bench.storage.tables import UNCERTIFIED, UNPROVED

MOST_PROBLEMS = 20  # shown one by one; past this a page is too heavy and a terminal too long
THRESHOLD = "the loss threshold"


class Answer(NamedTuple):
    """A sentence to stress, and what supports it."""

    headline: str
    detail: str = ""


def in_words(names: Iterable[str], most: int = 4) -> str:
    """A list such as "a, b and c", or "a, b, c and 7 others"."""
    *first, last = names = list(names)
    if len(names) > most:
        first, last = names[: most - 1], f"{len(names) - most + 1} others"
    return f"{', '.join(first)} and {last}" if first else last


def optimum_text(problem: Mapping[str, Any]) -> str:
    """The optimum's value, and how far it can be trusted."""
    kind = problem["optimum_kind"]
    if kind == "none":
        return "no certified optimum" if problem.get("read_once") else "no finite optimum"
    if kind == "certified":
        return f"F* = {problem['optimum']:.12g} (certified)"
    return f"F* ≤ {problem['optimum']:.12g} ({'an estimate' if kind == 'estimate' else kind}, not certified)"


def _spent(row: Any) -> str:
    return amount(row[row.measure], row.measure) + " passes" * (row.measure == "passes")


def _goal(ranking: pd.DataFrame) -> str:
    if ranking.status.str.contains("threshold").any():
        return THRESHOLD
    return f"suboptimality {ranking.target.iloc[0]:g}" if ranking.target.nunique() == 1 else "the target"


def problem_answer(ranking: pd.DataFrame, problem: Mapping[str, Any]) -> Answer:
    """`ranking` holds one problem's rows."""
    best, ranked = ranking.iloc[0], ranking[ranking["rank"].notna()]
    goal = _goal(ranking)
    if ranked.empty:
        arrived = ranking.label[2 * ranking.reached > ranking.repeats]
        if len(arrived):
            return Answer(f"{in_words(arrived)} reached {goal}.", "Neither times nor passes can be compared.")
        if problem["optimum_kind"] == "none":
            reason = problem["optimum_reason"].rstrip(".")
            detail = f"{reason[:1].upper()}{reason[1:]}." * bool(reason)
            return Answer(f"{best.problem} has {optimum_text(problem)}.", detail)
        if problem["optimum_kind"] in UNPROVED and goal != THRESHOLD:
            lowest = ranking.label[ranking.status.str.contains(UNCERTIFIED)]
            detail = f"{in_words(lowest)} ended at the lowest value known." if len(lowest) else ""
            return Answer(f"{best.problem} has no certified optimum, so it has no winner.", detail)
        nobody, nearest = "No optimizer reached", f"{best.label} came nearest, at"
        if len(ranking) == 1:
            nobody, nearest = f"{best.label} did not reach", "It ended at"
        mostly = " in most of its runs" if ranking.reached.any() else ""
        detail = f"{nearest} {best.suboptimality:.1e}." * bool(best.suboptimality < 1)
        return Answer(f"{nobody} {goal}{mostly}.", detail)
    if best.by_budget:
        return _budget_answer(ranked, goal)
    budgeted, ranked = ranked[ranked.by_budget], ranked[~ranked.by_budget]
    if len(ranked) == 1:
        who = f"Only {best.label}" if (ranking.cost == np.inf).sum() == len(ranking) - 1 > 0 else best.label
        runner_up = [
            f"Next is {row.label}, at {nearness(row)} after {budget_text(row)}."
            for row in budgeted[:1].itertuples()
        ]
        return Answer(f"{who} reached {goal}, in {_spent(best)}.", *runner_up)
    winners, others = ranked[ranked["rank"] == 1], ranked[ranked["rank"] > 1]
    if best.unclear:
        rival = others.loc[others.low.idxmin()]
        medians = (best.label, _spent(best)), (rival.label, _spent(rival))
        return _too_noisy(f"first on {best.problem}", *medians)
    lead = f" Next is {others.label.iloc[0]}, at {factor(others.ratio.iloc[0])} that." if len(others) else ""
    if len(winners) > 1:
        detail = f"{best.label} reached {goal} in {_spent(best)}; the difference is within noise.{lead}"
        return Answer(f"{in_words(winners.label)} tie for first on {best.problem}.", detail)
    second = others.iloc[0]
    margin = "faster" if best.measure == "seconds" else "fewer passes"
    sure = "Their intervals do not overlap." if min(best.repeats, second.repeats) > 1 else ""
    ratio = factor(second.cost / best.cost)
    return Answer(
        f"{best.label} wins on {best.problem}: {ratio} {margin} than {second.label}.",
        f"It reached {goal} in {_spent(best)}, against {_spent(second)}. {sure}".strip(),
    )


def _too_noisy(place: str, best: tuple[str, str], rival: tuple[str, str]) -> Answer:
    """`best` and `rival` are each a label and its median."""
    medians = f"{best[0]} has the best median, {best[1]}, and {rival[0]} has {rival[1]}"
    return Answer(
        f"It is too noisy to tell who is {place}.", f"{medians}, but their intervals overlap. Raise repeats."
    )


def _budget_answer(ranked: pd.DataFrame, goal: str) -> Answer:
    """Who came nearest, when nobody reached the target within the budget."""
    best, winners, others = ranked.iloc[0], ranked[ranked["rank"] == 1], ranked[ranked["rank"] > 1]
    after, reached = f"after {budget_text(best)}", f"suboptimality {nearness(best)}"
    if len(ranked) == 1:
        return Answer(
            f"{best.label} is at {reached} {after}.", f"It did not reach {goal}." * int(best.target > 0)
        )
    if best.unclear:
        rival = others.loc[others.at_budget_low.idxmin()]
        medians = (best.label, reached), (rival.label, nearness(rival))
        return _too_noisy(f"nearest the optimum of {best.problem} {after}", *medians)
    lead = "".join(f" Next is {row.label}, at {nearness(row)}." for row in others[:1].itertuples())
    if len(winners) > 1:
        headline = f"{in_words(winners.label)} tie for first on {best.problem} {after}."
        return Answer(headline, f"{best.label} is at {reached}; the difference is too small to tell.{lead}")
    return Answer(
        f"{best.label} is nearest the optimum of {best.problem} {after}.", f"It is at {reached}.{lead}"
    )


def overall_answer(ranking: pd.DataFrame, problems: Mapping[str, Any]) -> Answer:
    """Who leads across all the problems, or the answer on the only one."""
    if len(problems) > 1:
        ranking = scored(ranking)
    if ranking.empty:
        kind = "finite" if all(each["optimum_kind"] == "none" for each in problems.values()) else "certified"
        return Answer(f"None of the {len(problems)} problems has a {kind} optimum.")
    count = ranking.problem.nunique()
    contested = ranking.problem[ranking.problem.duplicated()].nunique()
    alone = (count - contested) * (ranking.label.nunique() > 1)
    uncounted = _left_out(len(problems), len(problems) - count, alone)
    if 1 in (count, contested):
        name = ranking.problem[ranking.problem.duplicated(keep=False) | (count == 1)].iloc[0]
        headline, detail = problem_answer(ranking[ranking.problem == name], problems[name])
        return Answer(headline, f"{detail}{uncounted}".strip())
    table = analysis.standings(ranking)
    best = table.iloc[0]
    if len(table) == 1:
        headline = f"{best.label} reached {_goal(ranking)} on {best.solved} of {count} problems."
        return Answer(headline, uncounted.strip())
    if not best.wins:
        return Answer(f"None of the {count} problems has a winner.", uncounted.strip())
    leaders = table.label[table.wins == best.wins]
    verb = "is" if len(leaders) == 1 else "are each"
    ties = f" ({best.ties} of them tied)" if best.ties and len(leaders) == 1 else ""
    complete, budgeted = table.label[table.solved == count], ranking[ranking.by_budget]
    which = ("both" if count == 2 else f"all {count}") + " with a target" * (count < len(problems))
    who = in_words(complete) if len(complete) else "No optimizer"
    robust = f"{who} reached {_goal(ranking)} on {which}."
    if len(budgeted):
        budgets = " or ".join(dict.fromkeys(map(budget_text, budgeted.itertuples())))
        ranked = f"{robust} Misses" if table.solved.any() else "Optimizers"
        robust = f"{ranked} are ranked by their suboptimality after {budgets}."
    headline = f"{in_words(leaders)} {verb} first on {best.wins} of {contested} problems{ties}."
    margin = _margin(ranking, best.label, table.label.iloc[1])
    return Answer(headline, f"{uncounted} {margin}{robust}".strip())


def _left_out(total: int, unproved: int, alone: int) -> str:
    """Why some of the problems count for nobody."""
    lacks = (unproved, "no certified optimum"), (alone, "only one optimizer")
    clauses = [f"{count} {'has' if count == 1 else 'have'} {lack}" for count, lack in lacks if count]
    return f" Of the {total} problems, {' and '.join(clauses)}, and so no winner." * bool(clauses)


def _margin(ranking: pd.DataFrame, first: str, second: str) -> str:
    pairs = analysis.speed_ratios(ranking[ranking.label.isin([first, second])])
    pair = pairs[(pairs.label == first) & (pairs.rival == second)].iloc[0]
    if not pair.problems:
        return ""
    ratio = max(pair.speedup, 1 / pair.speedup)
    how = (
        f"{factor(ratio)} {'faster' if pair.speedup > 1 else 'slower'} than" if ratio > TIE else "level with"
    )
    both = counted(pair.problems, "problem")
    mean = f"geometric mean of {MEASURE_NAMES[ranking.measure.iloc[0]]} over {both} that both solved"
    return f"{first} is {how} {second} ({mean}). "


def certainty(results: SweepData, ranking: pd.DataFrame) -> str:
    """How many repeats the ranking rests on, and whether the settings were tuned."""
    counts = ranking.repeats[ranking.reached > 0] if ranking.reached.any() else ranking.repeats
    repeats = int(counts.min())
    tuned = "Settings were not tuned."
    if len(results.trials):
        untuned = ranking.label[~ranking.label.isin(results.trials.label)].unique()
        exceptions = f", except for {in_words(untuned)} (no search ranges)" if len(untuned) else ""
        tuned = f"Settings were tuned{exceptions}."
    if repeats == 1:
        return f"With one repeat the noise is unknown, so small differences may be chance. {tuned}"
    count = f"at least {repeats}" if counts.max() > repeats else repeats
    confidence = int(100 * interval_rule(repeats)[1])
    return f"Medians of {count} repeats; an interval (a to b) has {confidence}% confidence. {tuned}"


def warnings(results: SweepData, ranking: pd.DataFrame) -> list[str]:
    """What a reader must know before trusting the ranking."""
    runs, trials, found = results.runs, results.trials, []
    if len(busy := disturbed(runs)):
        found.append(
            f"The machine was too busy to time {in_words(busy.label.unique())} on "
            f"{in_words(busy.problem.unique())}. Optimizers are ranked by passes."
        )
    elif not analysis.times_comparable(runs, within=None):
        seen = {key: runs[key].dropna().astype(str).unique() for key in CONDITIONS}
        causes = "; ".join(f"{key}: {in_words(values)}" for key, values in seen.items() if len(values) > 1)
        by_passes = (ranking.measure == "passes").any()
        effect = "Optimizers are ranked by passes" if by_passes else "Compare times within a problem only"
        found.append(f"Times come from different machines or conditions ({causes}). {effect}.")
    if len(results.problems) > 1 and len(unclear := ranking.problem[ranking.unclear].unique()):
        found.append(f"It is too noisy to tell who is first on {in_words(unclear)}, so that is no one's win.")
    budgeted = ranking[
        ranking.budget_passes.notna() & ranking.by_budget.groupby(ranking.problem).transform("any")
    ]
    if len(uncounted := budgeted.label[budgeted.spent_passes.isna() & budgeted["rank"].isna()].unique()):
        found.append(
            f"The passes of {in_words(uncounted)} are not counted, so the budget gives no rank there."
        )
    identities = [source.get("identity", {}) for source in results.manifest.get("merged", [])]
    if len({(each.get("code"), each.get("library versions")) for each in identities}) > 1:
        found.append("The merged folders were made with different code or library versions.")
    unproved: dict[tuple[str, str], list[str]] = {}
    for name, problem in results.problems.items():
        if problem["optimum_kind"] in UNPROVED:
            unproved.setdefault((problem["optimum_kind"], problem["optimum_reason"]), []).append(name)
    for (kind, reason), names in unproved.items():
        text = "an estimate" if kind == "estimate" else "only the best known"
        found.append(
            f"The optimum of {in_words(names)} is {text}, not certified{f': {reason}' * bool(reason)}."
        )
    if len(trials) and len(edge := trials.label[trials.winner & trials.at_edge].unique()):
        found.append(f"The best settings of {in_words(edge)} lie at the edge of the range searched.")
    if len(restarted := ranking.label[ranking.restarts.astype(bool)].unique()):
        found.append(
            f"The curves of {in_words(restarted)} are made by restarts: each point is a separate fit."
        )
    if (
        len(ranking) < ranking.problem.nunique() * ranking.label.nunique()
        and ranking.label.duplicated().any()
    ):
        found.append("Not every optimizer ran on every problem; profiles count a missing run as unsolved.")
    return found


def lesson(results: SweepData) -> Answer | None:
    """What a worked experiment is there to show: its first sentence, and the rest."""
    text = str(results.manifest.get("config", {}).get("lesson") or "").strip()
    headline, stop, detail = text.partition(". ")
    return Answer(headline + stop.strip(), detail) if text else None


def budget_winners(ranking: pd.DataFrame) -> pd.DataFrame:
    """The first places that a budget decided. With any, even a worked experiment is a race."""
    return ranking[ranking.by_budget & (ranking["rank"] == 1)]


def glossary(ranking: pd.DataFrame, problems: Iterable[Mapping[str, Any]], brief: bool = False) -> list[str]:
    """The words of a ranking that a newcomer will not know. `brief` is as for `ranking_table`."""
    lines = ["The objective, F, is the mean loss plus any penalty."]
    if any(problem["optimum_kind"] != "none" for problem in problems):
        lines += [
            "F* is its least value; certified means proved.",
            f"Suboptimality{' (subopt.)' * brief} is (F − F*) / (F(0) − F*): 1 at zero weights, 0 at F*.",
        ]
    if ranking.spent_passes.notna().any():
        lines.append("A pass is the work of reading every row of the data once.")
    return lines
