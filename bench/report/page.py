"""report.html: one file, with its charts, style and scripts inside."""

from __future__ import annotations

import io
import math
import re
import shlex
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd

from bench import analysis
from bench.analysis.scaling import SIZES
from bench.report import answer, tables
from bench.report.figures.convergence import Y_LABELS
from bench.report.figures.drawing import house_style
from bench.report.figures.interactive import PageCharts, plotly_js
from bench.report.gallery import MOST_CURVES, MOST_POINTS, X_WORDS, Gallery, Picture
from bench.report.markup import Table, to_csv, to_latex
from bench.report.misses import misses
from bench.report.pictures import Wishes, on_paper, pictures, recorded
from bench.report.sections import overall_tables, problem_tables
from bench.report.worked import leading, undrawn
from bench.storage.data import SweepData
from bench.storage.files import write_file
from bench.storage.labels import printable

QUANTITIES = ("suboptimality", "gap", "objective", "grad_norm", "test_error", "test_log_loss")
MOST_POINTS_IN_ALL = 130_000  # on the page's convergence curves: about 2.5 MB, if every one has a band
LIBRARY = "<script id=plotly>"  # no text can imitate it, since the template escapes every <


def write_report(
    results: SweepData,
    folder: Path,
    formats: Sequence[str] = (),
    most_exports: float = math.inf,
    wishes: Wishes | None = None,
    options: Sequence[str] = (),
) -> Path:
    """Write report.html (returned) and figures/*.svg, the first `most_exports` of them in `formats` too.

    `options` are those of the `bench report` command that asked for this, for the page to quote.
    """
    wishes = wishes or Wishes()
    gallery, charts = Gallery(results, wishes.highlight), PageCharts()
    drawn = dict(pictures(gallery, wishes))
    for index, (name, picture) in enumerate(drawn.items()):
        _save(name, picture, folder, formats if index < most_exports else (), wishes)

    first = {picture[:2]: picture for picture in leading(gallery)}
    rest = [picture for picture in drawn.values() if picture[:2] not in first]
    ys = list(dict.fromkeys([*QUANTITIES, *recorded(results), *wishes.ys]))
    views = _views(gallery, ys, charts.add)
    html = _template("page.html").render(
        **_summary(results, gallery.ranking),
        lesson=answer.lesson(results),
        is_race=len(answer.budget_winners(gallery.ranking)) > 0,
        results=results,
        charts=charts,
        leading=list(first.values()),
        undrawn=undrawn(gallery),
        tables=overall_tables(gallery),
        problems=[_section(gallery, name, own, rest) for name, own in problem_tables(gallery, gallery.shown)],
        across=[
            p for p in rest if p.kind.removeprefix("cost-") in SIZES or (not p.problem and len(p.charts) == 1)
        ],
        views=views,
        axes={"x": list(X_WORDS.values()), "y": [(y, Y_LABELS.get(y, y)) for y in ys]},
        opening={"x": X_WORDS[wishes.x or gallery.usual_x], "y": (wishes.ys or ys)[0]},
        sources=results.manifest.get("merged", [results.manifest]),
        commands=_commands(results, options),
    )
    html = printable(html, keep="\n\t").replace(LIBRARY, LIBRARY + plotly_js(), 1)
    return write_file(folder, "report.html", html.encode())


def summary_html(results: SweepData) -> str:
    """What a notebook shows."""
    ranking = analysis.rank_sweep(results)
    brief = len(ranking) > 60 and ranking.problem.nunique() > 1
    table = tables.standings_table(ranking) if brief else tables.ranking_table(ranking)
    return _template("summary.html").render(**_summary(results, ranking), ranking=table)


def _summary(results: SweepData, ranking: pd.DataFrame) -> dict[str, Any]:
    return {
        "answer": answer.overall_answer(ranking, results.problems),
        "certainty": answer.certainty(results, ranking),
        "warnings": answer.warnings(results, ranking),
        "misses": misses(results.runs),
    }


def _views(gallery: Gallery, ys: list[str], add: Callable[..., int]) -> dict[str, list[tuple[str, str, int]]]:
    """For each problem, the x, the y and the number of each convergence chart that it has."""
    ys = [y for y in ys if y in gallery.results.curves and gallery.results.curves[y].notna().any()]
    curves = sum(len(gallery.repeats(name, thin=True)[0]) for name in gallery.shown) * len(X_WORDS) * len(ys)
    points = min(MOST_POINTS, MOST_POINTS_IN_ALL // max(curves, 1))
    return {
        name: [
            (word, y, add(chart))
            for y in ys
            for x, word in X_WORDS.items()
            if (chart := gallery.convergence(name, x, y, thin=True, points=points))
        ]
        for name in gallery.shown
    }


def _section(gallery: Gallery, name: str, own: dict[str, Table], drawn: list[Picture]) -> dict[str, Any]:
    problem, rows = gallery.problems[name], gallery.rows(name)
    repeats, hidden = gallery.repeats(name, thin=True)
    by_kind: dict[str, list[Picture]] = {}
    for picture in drawn:
        if picture.problem == name:
            by_kind.setdefault(picture.kind.partition("-")[0], []).append(picture)
    return {
        **problem,
        "name": name,
        "answer": answer.problem_answer(rows, problem),
        "optimum": answer.optimum_text(problem),
        "glossary": answer.glossary(rows, [problem]),
        "has_gap": gallery.has_gap(name),
        "tables": own,
        "pictures": by_kind,
        "crowded": MOST_CURVES * (len(repeats) == MOST_CURVES < len(rows)),
        "thinned": bool(hidden),
    }


def _commands(results: SweepData, options: Sequence[str]) -> list[str]:
    """What measures the runs afresh, so without their `out`, and what then makes this report of them."""
    sources = results.manifest.get("merged", [results.manifest])
    commands = [command for source in sources for command in source.get("commands", [source.get("command")])]
    commands = [
        shlex.join(word for word in shlex.split(command) if not re.match(r"\+*(out|report)=", word))
        if command.startswith("python -m bench")
        else command
        for command in filter(None, commands)
    ]
    if options or len(commands) > 1:
        folders = [f"DIR{index + 1}" for index in range(len(commands))] if len(commands) > 1 else ["DIR"]
        report = shlex.join(["python", "-m", "bench", "report", *folders, *options])
        commands += [f"# then, with the folder{'s' * (len(folders) > 1)} just written:", report]
    return commands


@house_style()
def _save(name: str, picture: Picture, folder: Path, formats: Sequence[str], wishes: Wishes) -> None:
    figure = on_paper(picture, wishes)
    matplotlib.rcParams["svg.hashsalt"] = name  # ids that are the same each time
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG is shown in the reader's fonts
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    write_file(folder, f"figures/{name}.svg", image.getvalue())
    for extension in set(formats) - {"svg"}:
        figure.savefig(image := io.BytesIO(), format=extension, dpi=300)
        write_file(folder, f"figures/{name}.{extension}", image.getvalue())


@cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"csv": to_csv, "latex": to_latex, "counted": tables.counted}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(name)
