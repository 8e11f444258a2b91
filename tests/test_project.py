"""The layout, the manual and the kernel cache."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from optimizers import named_optimizers
from problems import LogisticProblem

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("package", "above"), [("problems", {"optimizers", "bench"}), ("optimizers", {"bench"})]
)
def test_imports_run_one_way(package, above):
    for path in (ROOT / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert not {name.split(".")[0] for name in names} & (above | {"hydra", "omegaconf", "matplotlib"}), (
            path
        )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_support_table_matches_the_code(make_data):
    (X, y), expected = make_data(), {}
    models = [
        {},
        {"fit_intercept": False},
        {"penalty": "none"},
        {"penalty": "l1"},
        {"loss": "sigmoid_squared"},
    ]
    for name, method in named_optimizers().items():
        fits = [method().unsupported(LogisticProblem(X, y, **model)) is None for model in models]
        expected[name] = ["yes" if fit else "no" for fit in (*fits, not method.needs_rows)]
    text = (ROOT / "docs/optimizers.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*`) \|((?: (?:yes|no) \|)+)$", text, re.MULTILINE)
    listed = {
        name.strip("`"): cells.replace("|", "").split() for names, cells in rows for name in names.split()
    }
    assert listed == expected


@pytest.mark.slow
def test_an_edit_to_a_loss_reaches_the_cached_kernel_that_calls_it(tmp_path):
    shutil.copytree(ROOT / "problems", tmp_path / "problems")
    script = (
        "import problems; print(problems.LogisticProblem([[0], [0]], [0, 1], loss='squared').value([0, 0]))"
    )

    def run():
        cache = {"LOGITBENCH_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return float(
            subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | cache)
        )

    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}

    assert run() == 0.25
    before = written()
    assert (run(), written(), len(before) > 0) == (0.25, before, True)
    loss = tmp_path / "problems/losses/squared.py"
    loss.write_bytes(loss.read_bytes().replace(b"return 0.5 *", b"return 2.00 *"))
    assert run() == 1.0
