from datetime import date

import numpy as np
import pytest

from bench.config.catalogue import Catalogue
from bench.config.compose import configure
from bench.running.plan import plan
from problems import InputError

pytestmark = pytest.mark.usefixtures("user_folder")


def planned(arguments):
    return plan(configure(arguments.split())).runs


@pytest.mark.parametrize(
    "text",
    [
        "~/a.csv",
        "数据.csv",
        "a(1).csv",
        "2024.10",
        "my file.csv",
        "${HOME}.csv",
        r"a\${b}",
        "it's",
        "a=b",
        "[a]",
    ],
)
def test_paths_and_columns_are_taken_as_typed(text):
    out = text.replace("$", "")
    (config,) = configure(["dataset=file", f"dataset.path={text}", f"dataset.target={text}", f"out={out}"])
    assert config["dataset"]["path"] == config["dataset"]["target"] == text
    assert config["out"] == out


def test_out_interpolates_and_is_one_folder(monkeypatch):
    monkeypatch.setenv("STUDY", "my study")
    out = r"out=${oc.env:STUDY}/${optimizer}-${dataset}(${problem.C})/${now:%Y}\${x}"
    assert configure(["optimizer=sag", out])[0]["out"] == f"my study/sag-iris(1.0)/{date.today().year}${{x}}"
    assert len({config["out"] for config in configure(["seed=range(3)", "out=${now:%S.%f}"])}) == 1
    with pytest.raises(InputError, match="one folder, but out gives iris and wine"):
        configure(["dataset=iris,wine", "out=${dataset.name}"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("logspace(-3,1,5)", [0.001, 0.01, 0.1, 1, 10]),
        ("7,logspace(-5, -4, 2)", [7, 1e-5, 1e-4]),
        ("logspace(0,3,num=3,base=2,endpoint=False)", [1, 2, 4]),
        ("logspace(-1.5,1)", pytest.approx(np.logspace(-1.5, 1), rel=1e-14)),
    ],
)
def test_logspace_sweeps(text, expected):
    assert [config["problem"]["C"] for config in configure([f"problem.C={text}"])] == expected


def test_lam_replaces_c_and_the_command_line_replaces_a_presets():
    (run,) = planned("problem.lam=0.01 repeats=1")
    assert run.case.problem.penalty.l2 == pytest.approx(0.01)
    runs = planned("experiment=iris_binary problem.lam=0.5,0 repeats=1")
    assert [run.case.problem.penalty.l2 for run in runs] == pytest.approx([0.5, 0])


def test_a_comma_sweeps_a_path_unless_it_exists_as_typed(user_folder):
    def paths():
        return [config["dataset"]["path"] for config in configure(["dataset=file", "dataset.path=a,b.csv"])]

    assert paths() == ["a", "b.csv"]
    (user_folder / "a,b.csv").touch()
    assert paths() == ["a,b.csv"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b (cm),2024.10", [["a b (cm)", "2024.10"]]),
        ("[a, 'b,c']", [["a", "b,c"]]),
        ("[a,b],[c]", [["a", "b"], ["c"]]),
        ("null", [None]),
    ],
)
@pytest.mark.parametrize("key", ["features", "drop"])
def test_list_keys(key, text, expected):
    assert [config["dataset"][key] for config in configure([f"dataset.{key}={text}"])] == expected


def test_each_data_set_gets_its_own_test_file():
    configs = configure(["dataset=a9a,iris,w8a", "dataset.test_path=a.t,w.t", "seed=0,1"])
    pairs = [(config["dataset"]["name"], config["dataset"].get("test_path")) for config in configs]
    assert set(pairs) == {("a9a", "a.t"), ("iris", None), ("w8a", "w.t")}
    configs = configure(["dataset=file", "dataset.path=a,b,c", "dataset.test_path=t,null,t"])
    pairs = {(config["dataset"]["path"], config["dataset"]["test_path"]) for config in configs}
    assert pairs == {("a", "t"), ("b", None), ("c", "t")}
    with pytest.raises(InputError, match="test file of both a9a and w8a"):
        configure(["dataset=a9a,w8a", "dataset.test_path=a9a.t"])


def test_synthetic_classes_are_a_count():
    configs = configure(["dataset=synthetic", "dataset.classes=2,5"])
    assert [config["dataset"]["classes"] for config in configs] == [2, 5]


def test_hydras_sweep_functions_and_interpolation():
    configs = configure(["optimizer=glob(sag*)", "seed=range(2)", "dataset.split_seed=${seed}"])
    points = [(config["optimizer"]["_name_"], config["dataset"]["split_seed"]) for config in configs]
    assert points == [("sag", 0), ("sag", 1), ("saga", 0), ("saga", 1)]


def test_a_setting_goes_to_the_optimizers_that_have_it():
    runs = planned("optimizer=sag,lbfgs optimizer.memory=3,5 problem.C=0.1,1 repeats=1")
    assert [run.label for run in runs] == ["sag", "lbfgs memory=3", "lbfgs memory=5"] * 2
    assert [run.case.label for run in runs] == ["iris C=0.1"] * 3 + ["iris C=1"] * 3
    assert runs[1].solver.optimizer.memory == 3
    assert runs[1].columns == {"problem.C": 0.1, "optimizer.memory": 3}
    assert runs[0].case.dataset is runs[-1].case.dataset


def test_repeats_are_interleaved_and_never_share_a_seed():
    order = [(run.label, run.seed) for run in planned("optimizer=gd,sag seed=7 repeats=2")]
    assert order == [("gd", 7), ("sag", 7), ("gd", 8), ("sag", 8)]
    assert sorted(run.seed for run in planned("seed=0,1,2 repeats=3")) == list(range(9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimizer=lbgfs", "Did you mean lbfgs"),
        ("optimiser=sag", "Did you mean optimizer"),
        ("dataset=irs", "Did you mean iris"),
        ("experiment=clasic", "Did you mean classic"),
        ("problem.c=1", r"Did you mean problem\.C"),
        ("optimizer=sag,lbfgs optimizer.memry=3", r"Did you mean optimizer\.memory"),
        ("dataset.path=a.csv", "add dataset=file"),
        ("optimizer=sgd learning_rate=0.1", r"Did you mean optimizer\.step_size\?$"),
        ("optimizer=gd optimizer.lr=0.1", r"Did you mean optimizer\.step_size\?$"),
        ("learning_rate=0.1", r"optimizer\.step_size is a setting of .*gd"),
        ("optimizer=sag batch_size=8", r"optimizer\.batch_size is a setting of minibatch;"),
        ("lambda=0.1", r"Did you mean problem\.lam\?$"),
        ("problem.lambda=0.1", r"Did you mean problem\.lam\?$"),
        ("optimizer=sgd optimizer.epochs=5", r"Did you mean stop\.max_iter\?$"),
        ("tol=1e-3", r"Did you mean stop\.tol\?$"),
        ("dataset=cancer", r"Did you mean breast_cancer\?$"),
        ("solver=sag", r"Did you mean optimizer\?$"),
        ("zzz=1", r"no key zzz\. --cfg job shows every key\.$"),
        ("optimizer=Adam", r"Say optimizer=minibatch optimizer\.rule=adam\.$"),
        ("optimizer=L-BFGS", r"Did you mean lbfgs\?$"),
        ("optimizer=Sarah", r"optimizer=FILE\.py:Sarah"),
        ("optimizer=mine.py", "Name the class or function too"),
        ("optimizer=yours.py:Plain", "no file yours.py"),
        ("optimizer=mine.py:Plan", "Did you mean Plain"),
        ("hydra/launcher=joblib", "workers=4"),
        ("hydra.launcher.n_jobs=4", "workers=4"),
        ("hydra/sweeper=optuna", "tune=true"),
        ("hydra.run.dir=${now:%Y}", "out=DIR"),
        ("problem.C=1 problem.lam=0.1", "not both"),
        ("problem.C=logspace(1)", "must read like"),
        ("problem.C=logspace(0,1,1000000000000)", "must read like"),
        ("optimizer=mine.Plan", "Did you mean Plain"),
        ("optimizer=yours.Plain", "no module yours"),
        ("optimizer=mine.Path", "neither a subclass"),
        ("optimizer.tune=true", "say tune=true"),
        ("lst", "Did you mean list"),
        ("problem.C=[1", "Cannot read"),
        ("report=no", "true or false"),
        ("repeats=0", "at least 1"),
        ("stop.max_iter=2.5", "whole number"),
        ("stop.tol=nan", "must be a number"),
        ("workers=1,2", "one value"),
        ("seed=range(1000000000000)", "the limit is 100,000"),
        ("seed=range(1000) problem.C=range(1,1000)", "the limit is 100,000"),
        ("repeats=1000000", "the limit is 100,000"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        planned(arguments)


def test_a_users_yaml_wins_over_the_built_in_one(user_folder):
    (user_folder / "conf/optimizer").mkdir(parents=True)
    (user_folder / "conf/optimizer/sag.yaml").write_text("_target_: mine.Plain\nscale: 0.5\n")
    (user_folder / "conf/study.yaml").write_text("defaults: [config, _self_]\nproblem: {C: 3}\n")
    for catalogue, C in [(Catalogue("conf"), 1), (Catalogue("conf", "study"), 3)]:
        ours, theirs = configure(["optimizer=gd,sag"], catalogue)
        assert ours["optimizer"]["_target_"].endswith("GD")
        assert (theirs["optimizer"]["scale"], theirs["problem"]["C"]) == (0.5, C)


def test_a_mistake_in_a_preset_is_not_ignored(user_folder):
    (user_folder / "experiment").mkdir()
    (user_folder / "experiment/typo.yaml").write_text("# @package _global_\nrepeat: 5\n")
    with pytest.raises(InputError, match="Did you mean repeats"):
        configure(["experiment=typo"], Catalogue("."))


@pytest.mark.slow
@pytest.mark.parametrize("experiment", Catalogue().names["experiment"])
def test_any_preset_takes_other_data_and_optimizers(experiment):
    np.savez("own.npz", X=np.random.default_rng(0).normal(size=(40, 3)), y=np.arange(40) % 2)
    for other in ("dataset=file dataset.path=own.npz", "dataset=breast_cancer optimizer=newton"):
        assert {run.case.dataset.name for run in planned(f"experiment={experiment} {other}")} in (
            {"own"},
            {"breast_cancer"},
        )


def test_a_presets_columns_are_for_its_own_data_and_its_split_is_for_any():
    iris, wine = (config["dataset"] for config in configure(["experiment=iris_binary", "dataset=iris,wine"]))
    assert (len(iris["features"]), wine["features"], wine["classes"]) == (2, None, None)
    assert iris["test_size"] == wine["test_size"] > 0


def test_the_stochastic_preset_finds_the_books_weights(run_overrides, shared_data):
    data = ["dataset=file", f"dataset.path={shared_data / 'tables/testSet.txt'}", "dataset.scale=none"]
    results = run_overrides(["experiment=stochastic", *data, "repeats=1"])
    batch, one_pass, _ = (results.arrays[f"models/{run_id}"] for run_id in results.runs.run_id)
    assert np.append(batch["intercept"], batch["coef"]) == pytest.approx([4.12414349, 0.48007329, -0.6168482])
    assert np.append(one_pass["intercept"], one_pass["coef"]) == pytest.approx(
        [1.01702007, 0.85914348, -0.36579921]
    )


def test_the_command_line_narrows_a_preset():
    runs = planned("experiment=classic optimizer=sag,gd dataset=wine repeats=1")
    assert [(run.case.label, run.label, run.trials) for run in runs] == [
        ("wine", "sag", 16),
        ("wine", "gd", 16),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{0:1,1:5}", [{0: 1, 1: 5}]),
        ("{-1: 1, +1: 2.5},balanced,None", [{-1: 1, 1: 2.5}, "balanced", None]),
        ("{>50K:3,not paid:2,größer:4}", [{">50K": 3, "not paid": 2, "größer": 4}]),
        ("""{"a, b": 2, 'yes': 3}""", [{"a, b": 2, "yes": 3}]),
    ],
)
def test_class_weights_can_name_any_class(text, expected):
    configs = configure([f"problem.class_weight={text}"])
    assert [config["problem"]["class_weight"] for config in configs] == expected


def test_text_labels_go_by_position_unless_classes_are_chosen():
    run, *_ = planned("problem.class_weight={1:5} problem.multi_class=reference problem.reference_class=2")
    assert run.case.problem.class_shares == pytest.approx([1 / 7, 5 / 7, 1 / 7])
    assert run.case.problem.settings["reference_class"] == "virginica"
    with pytest.raises(InputError, match="not one of the classes"):
        planned("dataset.classes=1,2 problem.class_weight={1:5}")


def test_a_setting_that_no_problem_uses_gets_a_warning(capsys):
    configure(["problem.l1_ratio=0.5", "problem.penalty=l2,elasticnet"])
    assert not capsys.readouterr().err
    configure(["problem.l1_ratio=0.5"])
    assert "no effect without problem.penalty=elasticnet" in capsys.readouterr().err


def test_a_file_in_place_of_a_data_set_gets_the_right_keys():
    with pytest.raises(InputError, match=r"dataset=file dataset\.path=mine\.py"):
        configure(["dataset=mine.py"])
