"""The ranking, printed."""

from __future__ import annotations

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from bench import analysis
from bench.analysis.profiles import scored
from bench.report import answer, tables
from bench.report.markup import Cell, Table
from bench.report.misses import misses
from bench.report.model_tables import quality_table
from bench.storage.data import SweepData
from bench.storage.labels import printable
from bench.storage.tables import REACHED, UNCERTIFIED

MOST_ROWS, MOST_LESSON_ROWS = 60, 25
PART_OF_A_LESSON = (*REACHED, UNCERTIFIED, "max_iter")  # statuses that need no remark


def print_ranking(results: SweepData) -> None:
    """Print each problem's table, the answer, and what to distrust."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width, console.soft_wrap = 500, True  # a log has no edge to wrap at
    ranking, problems = analysis.rank_sweep(results), results.problems
    if lesson := answer.lesson(results):
        console.print(Text("\n") + _sentence(lesson), soft_wrap=False, width=min(console.width, 100))
        if answer.budget_winners(ranking).empty:
            _print_models(console, results)
            return
    marks = tables.marks(ranking)
    if 1 < len(problems) == len(ranking) <= MOST_ROWS:
        _print(console, f"{len(problems)} problems", tables.ranking_table(ranking, brief=True))
    elif len(problems) <= answer.MOST_PROBLEMS:
        for name, problem in problems.items():
            table = tables.ranking_table(ranking[ranking.problem == name], brief=True)
            _print(console, f"{name}: {answer.optimum_text(problem)}", table)
    else:
        marks = []
    if (count := scored(ranking).problem.nunique()) > 1 < ranking.label.nunique() and ranking.reached.any():
        _print(console, f"Across {count} problems", tables.standings_table(ranking))
    console.print(Text("\n") + _sentence(answer.overall_answer(ranking, problems)))
    if ranking.label.nunique() > 1 or ranking.repeats.max() > 1:
        console.print(printable(answer.certainty(results, ranking)), style="dim")
    for warning in answer.warnings(results, ranking):
        console.print(printable(warning), style="yellow")
    for miss in misses(results.runs):
        console.print(_sentence(miss))
    console.print("", *answer.glossary(ranking, problems.values(), brief=True), *marks, sep="\n", style="dim")


def _print_models(console: Console, results: SweepData) -> None:
    """What a worked experiment shows. The timings, and long tables, are left to the page."""
    from bench.report.gallery import Gallery
    from bench.report.sections import fit_tables
    from bench.report.worked import requested, undrawn

    gallery = Gallery(results)
    shown = {"models": quality_table(gallery.ranking[:MOST_ROWS], gallery.problems)}
    if len(gallery.problems) == 1:
        fits = fit_tables(gallery, *gallery.problems)
        shown |= {kind: table for kind, table in fits.items() if len(table.rows) <= MOST_LESSON_ROWS}
    for table in shown.values():
        _print(console, table.caption, table)
    console.print()
    runs = results.runs
    for miss in misses(runs[runs.label.isin(runs.label[~runs.status.isin(PART_OF_A_LESSON)])]):
        console.print(_sentence(miss))
    if results.manifest["config"]["report"]:
        for sentence in (missing := undrawn(gallery)):
            console.print(sentence, style="yellow")
        if len(missing) < len(requested(results)):
            console.print("The pictures are at the top of the report.", style="dim")


def _sentence(sentence: answer.Answer) -> Text:
    return Text.assemble((printable(sentence.headline), "bold"), printable(f" {sentence.detail}".rstrip()))


def _print(console: Console, title: str, table: Table) -> None:
    width = sum(
        2 + max(len(str(cell)) for cell in column) for column in zip(table.header, *table.rows, strict=True)
    )
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name, numeric in zip(table.header, table.numeric, strict=True):
        drawn.add_column(printable(name), justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(_styled(cell, remark=width - 2 <= console.width) for cell in row))
    console.print(f"\n{printable(title)}", style="bold")
    console.print(drawn, soft_wrap=False)


def _styled(cell: Cell | str, remark: bool) -> Text:
    if isinstance(cell, str):
        return Text(printable(cell))
    return Text.assemble(cell.text, (f" {cell.remark}".rstrip() * remark, "dim"))
