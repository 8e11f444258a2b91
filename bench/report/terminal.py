"""The ranking, printed."""

from __future__ import annotations

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from bench.report import answer, tables
from bench.report.markup import Cell, Table
from bench.results import Results


def print_ranking(results: Results) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 500  # a log has no edge to wrap at
    ranking = results.ranking()
    count = ranking.problem.nunique()
    if count <= answer.MOST_PROBLEMS:
        for name, rows in ranking.groupby("problem", sort=False):
            console.print(
                Text.assemble("\n", (name, "bold"), f": {answer.optimum_text(results.problems[name])}")
            )
            console.print(_drawn(tables.ranking_table(rows, brief=True)), soft_wrap=False)
    if count > 1 and ranking.label.nunique() > 1:
        console.print(f"\nAcross {count} problems", style="bold")
        console.print(_drawn(tables.standings_table(ranking)), soft_wrap=False)
    headline, detail = answer.overall_answer(ranking, results.problems)
    console.print(Text.assemble("\n", (headline, "bold"), " ", detail))
    if ranking.label.nunique() > 1:
        console.print(answer.certainty(results, ranking), style="dim")
    for warning in answer.warnings(results, ranking):
        console.print(warning, style="yellow")
    for label, status, runs, problems, reason in answer.failure_table(results.runs).rows:
        if reason != detail:
            console.print(f"{label}: {status} in {runs} runs, on {problems}" + f": {reason}" * bool(reason))


def _drawn(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name, numeric in zip(table.header, table.numeric, strict=True):
        drawn.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_styled, row))
    return drawn


def _styled(cell: Cell | str) -> Text:
    if isinstance(cell, Cell) and cell.remark:
        return Text.assemble(cell.text, " ", (cell.remark, "dim"))
    return Text(str(cell))
