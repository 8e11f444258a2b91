"""The worked experiments and the report command, on real result folders."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.cli import main

pytestmark = pytest.mark.slow


def experiment(name, folder, *figures):
    assert main([f"experiment={name}", "repeats=1", f"out={folder}"]) == 0
    assert set(figures) <= {path.stem for path in folder.glob("figures/*.svg")}
    return bench.load(folder)


def optimum(results, problem):
    return results.arrays[f"problems/{results.problems[problem]['key']}"]


def test_iris_regions(tmp_path):
    results = experiment("iris_regions", tmp_path, "regions-iris")
    assert optimum(results, "iris")["coef"].shape == (3, 2)


def test_iris_binary(tmp_path, capsys):
    results = experiment("iris_binary", tmp_path, "regions-iris")
    assert optimum(results, "iris")["confusion"].tolist() == [[15, 0], [0, 15]]
    assert "Confusion matrix on the test rows: 100.0%" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    out = capsys.readouterr().out
    assert out.index("A model is judged on rows") < out.index("test accuracy") < out.index("Confusion matrix")


def test_iris_batch(tmp_path):
    results = experiment("iris_batch", tmp_path, "loss-iris", "regions-iris")
    assert "condition number" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert results.problems["iris"]["rows"] == 80
    assert results.runs[["status", "test_accuracy"]].to_numpy().tolist() == [["threshold", 1]]


def test_stochastic(tmp_path):
    ranking = experiment("stochastic", tmp_path, "boundaries-synthetic").ranking()
    assert ranking[["label", "spent_passes"]].to_numpy().tolist() == [
        ["decaying SGD", 150],
        ["batch descent", 500],
        ["one SGD pass", 1],
    ]


def test_losses(tmp_path):
    accuracy = experiment("losses", tmp_path).runs.groupby("problem").accuracy.first()
    assert [len(list(tmp_path.glob(f"figures/{kind}-*"))) for kind in ("landscape", "responses")] == [2, 2]
    with_outliers = "synthetic outliers=0.15 loss="
    assert accuracy[with_outliers + "squared"] < accuracy[with_outliers + "logistic"] - 0.1


def test_l1_path(tmp_path):
    results = experiment("l1_path", tmp_path, "coefficient_path-iris", "cost-problem_C-iris")
    active = [np.count_nonzero(optimum(results, name)["coef"]) for name in results.problems]
    assert active == sorted(active)
    assert set(results.runs.status) == {"converged"}
    assert (active[0], active[-1]) == (0, 4)


def test_report_merges_filters_and_exports(tmp_path, capsys):
    first, second, out = tmp_path / "first", tmp_path / "second", tmp_path / "out"
    main(["optimizer=gd,lbfgs", "report=false", f"out={first}"])
    main(["optimizer=lbfgs", "optimizer.memory=3", "report=false", f"out={second}"])
    manifest = json.loads((second / "manifest.json").read_text())
    manifest["machine"]["cpu"] = "another"
    (second / "manifest.json").write_text(json.dumps(manifest))
    capsys.readouterr()

    assert main(["report", str(first), str(second), "--optimizers", "lbfgs", "--out", str(out)]) == 0
    assert "different machines" in capsys.readouterr().out
    table = (out / "tables" / "ranking.md").read_text(encoding="utf-8")
    assert [name in table for name in ("lbfgs memory=3", "lbfgs memory=10", "gd")] == [True, True, False]
    assert {path.suffix for path in out.glob("figures/time-iris.*")} == {".svg", ".pdf", ".png"}
    commands = (out / "report.html").read_text(encoding="utf-8").partition("<pre>")[2].partition("</pre>")[0]
    assert [line for line in commands.splitlines() if not line.startswith("#")] == [
        "python -m bench optimizer=gd,lbfgs",
        "python -m bench optimizer=lbfgs optimizer.memory=3",
        "python -m bench report DIR1 DIR2 --optimizers=lbfgs",
    ]
    assert main(["report", str(first), "--datasets", "wine"]) == 2
    assert main(["report", str(tmp_path)]) == 2


@pytest.mark.skipif("LOGITBENCH_DATA" not in os.environ, reason="LOGITBENCH_DATA is not set")
def test_stochastic_prints_the_books_weights(tmp_path, capsys):
    data = f"dataset.path={Path(os.environ['LOGITBENCH_DATA'], 'tables', 'testSet.txt')}"
    assert main(["experiment=stochastic", "dataset=file", data, "dataset.scale=none", f"out={tmp_path}"]) == 0
    assert {"4.12414", "0.480073", "-0.616848", "1.01702", "0.859143", "-0.365799"} <= set(
        capsys.readouterr().out.split()
    )


def test_a_budget_gives_the_gap_and_the_test_error_against_passes(tmp_path):
    sweep = "optimizer=gd,sag dataset=iris,wine dataset.test_size=0.3 stop.max_passes=9 repeats=1"
    assert main([*sweep.split(), "figures=[gap]", f"out={tmp_path}"]) == 0
    assert {"gap-passes-wine", "panels-gap-test_error-passes"} <= {p.stem for p in tmp_path.glob("figures/*")}
    wishes = "--x iterations --y test_error --width column --highlight sag --math --formats svg"
    assert main(["report", str(tmp_path), *wishes.split()]) == 0
    assert 'width="252pt"' in (tmp_path / "figures/panels-test_error-iterations.svg").read_text("utf-8")
    assert {"models.tex", "coefficients-iris.tex", "confusion-wine.md"} <= set(
        os.listdir(tmp_path / "tables")
    )
    assert main(["report", str(tmp_path), "--y", "nonsense"]) == 2


@pytest.mark.parametrize(
    ("overrides", "headline"),
    [
        ("optimizer=dual_cd", "dual_cd did not reach"),  # unsupported, so there is no curve at all
        ("optimizer=gd,lbfgs stop.max_iter=0 dataset=iris,wine", "None of the 2 problems has a winner"),
        ("optimizer=gd,lbfgs problem.penalty=none stop.max_iter=9 dataset=iris,wine", "has a finite optimum"),
        ("optimizer=gd,lbfgs tune=true tuning.trials=4 stop.max_iter=50", "The settings that tuning chose"),
    ],
)
def test_unusual_sweeps_have_a_report(tmp_path, overrides, headline):
    assert main([*overrides.split(), "repeats=1", "report=false", f"out={tmp_path}"]) == 0
    assert main(["report", str(tmp_path), "--formats", "svg"]) == 0
    assert headline in (tmp_path / "report.html").read_text(encoding="utf-8")
