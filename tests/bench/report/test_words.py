"""The answer, the terminal and the exported tables."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from bench.report import answer, tables
from bench.report.command import write_tables
from bench.report.markup import FileNames, Table, to_csv, to_markdown
from bench.report.misses import misses
from bench.report.model_tables import coefficient_table
from bench.report.terminal import print_ranking

AWKWARD = ["a_b 5% R&D", "=1+1", "<script>", "$x_1$", "_x", "../x", "[bold]*a|b*", "\\input{x}#^~", "数据"]


def said(results):
    return " ".join(answer.overall_answer(results.ranking(), results.problems))


@pytest.mark.parametrize(
    ("optimizers", "expected"),
    [
        ({"a": [3.0, 3.1], "b": [1.0, 1.0]}, "b wins on p: 3.05× faster than a."),
        ({"a": [1.0, 1.4], "b": [1.3, 1.5]}, "a and b tie for first on p."),
        ({"a": ["timeout"], "b": [0.002]}, "Only b reached suboptimality 1e-08, in 2 ms."),
        ({"a": ["max_iter"]}, "a did not reach suboptimality 1e-08. It ended at 1.0e-03."),
        ({"a": ["diverged"], "b": ["max_iter"]}, "No optimizer reached suboptimality 1e-08. b came nearest"),
    ],
)
def test_the_answer_on_one_problem(made, optimizers, expected):
    assert said(made({"p": optimizers})).startswith(expected)


def test_the_answer_across_problems(made):
    results = made(
        {"p": {"a": [1.0], "b": [2.0]}, "q": {"a": [1.0], "b": [8.0]}, "r": {"a": ["failed"], "b": [1.0]}}
    )
    assert said(results) == (
        "a is first on 2 of 3 problems. "
        "a is 4.00× faster than b (geometric mean of time over 2 problems that both solved). "
        "b reached suboptimality 1e-08 on all 3."
    )


def test_the_terminal_ranks_and_says_what_to_distrust(made, capsys):
    results = made(
        {"p": {"slow": [2.0], "[red]fast": [1.0], "broken": ["failed"]}}, restarts=[True, False, False]
    )
    results.problems["p"]["optimum_kind"] = "estimate"
    print_ranking(results)
    out = capsys.readouterr().out
    assert out.index("[red]fast") < out.index("slow (restarts)") < out.index("broken")
    for text in (
        "an estimate, not certified",
        "noise is unknown",
        "broken failed (why it was failed)",
        "A pass is",
    ):
        assert text in out


@pytest.mark.slow
def test_the_terminal_does_not_import_matplotlib():
    code = "import sys, bench.report.terminal; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_markdown_renders_labels_as_text():
    source = to_markdown(Table("A caption", ["name"], [[label] for label in AWKWARD]))
    cells = [token.children for token in MarkdownIt().enable("table").parse(source) if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells[2:]] == [
        [("text", x)] for x in AWKWARD
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_latex_tables_compile(made, tmp_path, preamble):
    optimizers = {label: [1e-4, 2e-4, "max_iter"] for label in AWKWARD} | {"never": ["max_iter"]}
    write_tables(made({"x_1 & 5%": optimizers, "数据": optimizers}), tmp_path)
    tmp_path /= "tables"
    assert r"a\_b 5\% R\&D" in (tmp_path / "ranking.tex").read_text(encoding="utf-8")
    body = "\n\n".join(rf"\input{{{path.name}}}" for path in tmp_path.glob("*.tex"))
    paper = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"],
        cwd=tmp_path,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_file_names_are_safe_and_distinct():
    names = FileNames()
    claimed = [
        names.claim("time", text) for text in ["a b", "a/b", "A_B", "../x", "数据", "数" * 500, "数" * 501]
    ]
    assert claimed[:5] == ["time-a_b", "time-a_b-2", "time-A_B-3", "time-_x", "time-数据"]
    assert len(set(claimed)) == 7
    assert max(len(name.encode()) for name in claimed) < 200


def test_too_noisy_to_tell_is_nobodys_win(made):
    noisy = {"quick": [1.0, 1.0, 6.0], "slow": [5.0, 5.0, 5.0]}
    assert said(made({"p": noisy})).startswith("It is too noisy to tell who is first on p.")
    results = made({"p": noisy, "q": {"quick": [1.0] * 3, "slow": [5.0] * 3}})
    assert results.ranking()["rank"].tolist() == [1, 2, 1, 2]
    assert said(results).startswith("quick is first on 1 of 2 problems.")
    assert "first on p, so that is no one's win" in answer.warnings(results, results.ranking())[0]


@pytest.mark.parametrize(
    ("flags", "winner"), [([True, False, False], "quick"), ([True, True, False], "frugal")]
)
def test_times_from_a_busy_machine_give_way_to_passes(made, flags, winner):
    times = {"p": {"quick": [1.0] * 3, "frugal": [2.0] * 3}}
    results = made(times, {"frugal": 5}, disturbed=[False] * 3 + flags)
    assert said(results).startswith(f"{winner} wins")
    warned = "too busy to time frugal on p" in " ".join(answer.warnings(results, results.ranking()))
    assert warned == (winner == "frugal")


def test_a_problem_with_an_uncertified_optimum_has_no_winner_and_is_not_counted(made):
    times = {"a": [1.0], "b": [2.0]}
    results = made({"p": times, "q": times, "r": {"a": ["timeout"], "b": ["timeout"]}})
    results.problems["r"]["optimum_kind"] = "estimate"
    results.runs["optimum_kind"] = ["certified"] * 4 + ["estimate"] * 2
    assert said(results.select(datasets="r")).strip() == "r has no certified optimum, so it has no winner."
    assert said(results).startswith(
        "a is first on 2 of 2 problems. Of the 3 problems, 1 has no certified optimum, and so no winner."
    )
    assert said(results).endswith("a and b reached suboptimality 1e-08 on both with a target.")


def test_the_only_contest_among_several_problems_is_named(made):
    assert said(made({"p": {"a": [1.0]}, "q": {"a": [1.0], "b": [2.0]}})) == (
        "a wins on q: 2.00× faster than b. It reached suboptimality 1e-08 in 1 s, against 2 s. "
        "Of the 2 problems, 1 has only one optimizer, and so no winner."
    )


@pytest.mark.parametrize(("optimum", "cost"), [(0.2, "> 1 ms"), (np.nan, "1 ms")])
def test_only_a_run_with_a_target_can_miss_it_and_only_signs_in_use_are_explained(made, optimum, cost):
    results = made({"p": {"a": ["max_iter"]}}, optimum=optimum)
    table = tables.ranking_table(results.ranking())
    assert ("missed" in misses(results.runs)[0].detail) == (">" in cost)
    assert str(table.rows[0][table.header.index("time")]) == cost
    assert [sign for sign in "=?>" if sign in table.caption] == [">"] * (">" in cost)


def test_a_lesson_says_what_a_picture_needs_if_it_cannot_be_drawn(made, capsys):
    results = made({"p": {"a": [1.0]}})
    results.manifest["config"] = {"lesson": "Look.", "report": True, "figures": ["landscape"]}
    print_ranking(results)
    assert "it needs one feature" in capsys.readouterr().out.splitlines()[-1]


def test_the_answer_under_a_budget(made):
    plan, steps = {"slow": ["max_iter"], "quick": ["max_iter"]}, {"slow": 30, "quick": 15}
    assert said(made({"p": plan}, steps, budget_passes=30)) == (
        "quick is nearest the optimum of p after 30 passes. It is at suboptimality 1.0e-03. "
        "Next is slow, at 3.2e-02."
    )
    assert said(made({"p": plan, "q": plan}, steps, budget_passes=30)) == (
        "quick is first on 2 of 2 problems. Optimizers are ranked by their suboptimality after 30 passes."
    )


@pytest.mark.parametrize(
    ("budget", "shown"), [(np.nan, "Confusion matrix"), (30, "a is nearest the optimum")]
)
def test_a_lesson_opens_the_output_and_only_a_race_keeps_its_ranking(made, capsys, budget, shown):
    results = made({"p": {"a": ["max_iter"], "b": ["max_iter"]}}, {"b": 40}, budget_passes=budget)
    results.manifest["config"] = {"lesson": "Mind the gap. It is wide.", "report": False}
    print_ranking(results)
    out = capsys.readouterr().out
    assert out.split("\n")[1] == "Mind the gap. It is wide."
    assert (shown in out, "No optimizer reached" in out) == (True, False)


def test_a_peer_that_a_budget_of_passes_cannot_rank_is_named(made):
    results = made({"p": {"a": ["max_iter"], "peer": ["max_iter"]}}, budget_passes=40, passes=[34, np.nan])
    results.curves.loc[results.curves.optimizer == "peer", "passes"] = np.nan
    (warning,) = answer.warnings(results, results.ranking())
    assert warning.startswith("The passes of peer are not counted")


def test_at_the_precision_floor_suboptimality_is_a_bound(made):
    results = made({"p": {"a": ["max_iter"]}}, budget_passes=40, tol=0.0)
    results.curves["suboptimality"] = 0.0
    assert said(results).strip() == "a is at suboptimality ≤ 1.0e-10 after 40 passes."
    assert misses(results.runs) == []


def test_an_optimizers_misses_share_a_sentence_and_each_reason_keeps_its_count(made):
    results = made({"p": {"a": ["max_iter", "failed", "failed", "failed"]}}, reason=["", "x", "y", "y"])
    assert misses(results.runs) == [
        ("a", "failed in 3 of 4 runs (in 2, y; in 1, x); and missed the target in 1 of 4 runs.")
    ]


@pytest.mark.parametrize(
    ("kind", "place"), [("certified", "at the optimum"), ("estimate", "at the best point"), ("none", "")]
)
def test_the_condition_number_says_where_it_was_taken(made, kind, place):
    ranking = made({"p": {"a": [1.0]}}).ranking().assign(rate=0.5, passes_per_digit=1.0)
    caption = tables.rates_table(ranking, {"optimum_kind": kind, "condition": 50.0}).caption
    assert f"condition number {place}" in caption if place else "condition" not in caption


def test_the_tuning_table_lists_every_searched_setting_and_says_when_the_defaults_won():
    tried = [{"step": 1.0, "decay": None}, {"step": 2.0, "decay": 0.5}] * 2
    trials = pd.DataFrame({"settings": map(json.dumps, tried), "label": list("aabb"), "status": "converged"})
    trials = trials.assign(winner=[True, False, False, True], at_edge=False)
    table = tables.tuning_table(trials, {name: {"optimizer.step": 1.0} for name in "ab"})
    assert [list(map(str, row)) for row in table.rows] == [
        ["a", "step=1.0 decay=automatic", "2", "the defaults won"],
        ["b", "step=2.0 decay=0.5", "2", ""],
    ]


@pytest.mark.parametrize(
    ("classes", "form", "reference", "named"),
    [
        ("abc", "reference", "c", "ab"),
        ("abc", "reference", None, "bc"),
        ("abc", "multinomial", "c", "abc"),
        ("ab", "reference", "b", "a"),
        ("ab", "multinomial", "b", "b"),
    ],
)
def test_coefficients_stand_by_their_own_class_and_beside_the_optimums(classes, form, reference, named):
    settings = {"multi_class": form, "reference_class": reference}
    problem = {"classes": list(classes), "features": ["x"], "settings": settings}
    optimum = {"coef": np.arange(len(named))[:, None] + 1.0, "intercept": np.zeros(len(named))}
    table = coefficient_table([("optimum", optimum), ("run", optimum | {"coef": -optimum["coef"]})], problem)
    rows = [list(map(str, row[1:])) for row in table.rows if row[0] == "x"]
    if len(named) == 1:
        assert (rows, f"for class {named}" in table.caption) == ([["1", "-1"]], True)
    else:
        assert rows == [[name, str(k), str(-k)] for k, name in enumerate(named, start=1)]


def test_csv_holds_whole_numbers_and_no_formula(made):
    ranking = made({"p": {"=1+1": [0.00123456, 0.001, 0.002], '@a,"b"': ["max_iter"]}}).ranking()
    first, missed = csv.DictReader(io.StringIO(to_csv(tables.ranking_table(ranking))))
    assert [first[name] for name in ("optimizer", "time (s)", "time low (s)")] == [
        "'=1+1",
        "0.00123456",
        "0.001",
    ]
    assert (missed["optimizer"], missed["time (s)"]) == ('\'@a,"b"', "> 1 ms")
    assert to_csv(Table("", ["=A1"], [])) == "'=A1\n"
