import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bench.report.figures import models, sensitivity
from bench.report.figures.chart import Style
from bench.report.figures.style import BUILT_IN, styles
from bench.report.page import write_report
from problems import InputError

AWKWARD = ["=1+1", "<script>", "$x_1$", "_x", "../x", "数据", r"$\nonsense$"]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_labels_stay_text_in_figures_and_the_page(made, tmp_path):
    page = write_report(made({"../<b>$p_1$": {label: [1.0] for label in AWKWARD}}), tmp_path / "out")
    assert {path.parent for path in tmp_path.rglob("*.svg")} == {tmp_path / "out" / "figures"}
    svg = ElementTree.parse(next(tmp_path.rglob("time-*.svg")))
    assert {*AWKWARD, "../<b>$p_1$"} <= {text.text for text in svg.iterfind(".//{*}text")}
    html = page.read_text(encoding="utf-8")
    assert "<script>" not in html
    assert "<b>$p_1$" not in html
    assert all(text in html for text in ("Dropped 3 rows with no label.", ">width<", "abacus"))


def test_an_optimizer_looks_the_same_in_any_company_and_unlike_the_others(made):
    crowd = styles(made({"p": {name: [1.0] for name in [*BUILT_IN, "Mine", "Yours"]}}).runs)
    assert styles(made({"p": {"sag": [1.0]}}).runs)["sag"] == crowd["sag"]
    assert len({(style.color, style.marker) for style in crowd.values()}) == len(crowd)
    assert len({crowd[name].color for name in BUILT_IN}) == len(BUILT_IN)
    in_grey = {(crowd[name].marker, crowd[name].dash) for name in BUILT_IN}
    assert len(in_grey) == len(BUILT_IN)


def test_restarts_are_marked_and_uncounted_work_has_no_passes_curve(made):
    results = made({"p": {"ours": [1.0], "peer": [2.0]}}, restarts=[False, True], passes=[34, np.nan])
    results.curves.loc[results.curves.optimizer == "peer", "passes"] = np.nan
    assert legend(results.plot()) == ["ours", "peer (restarts)"]
    assert legend(results.plot("passes")) == ["ours"]


def test_the_floor_and_an_uncertified_optimum_are_marked(made):
    results = made({"p": {"a": [1.0]}})
    results.problems["p"]["optimum_kind"] = "best known"
    axes = results.plot().axes[0]
    assert "best known" in axes.get_ylabel()
    assert [text.get_text() for text in axes.texts] == ["precision floor 10⁻¹⁰"]


def test_a_diverging_run_does_not_flatten_the_others(made):
    low, high = made({"p": {"a": [1.0], "b": ["diverged"]}}).plot().axes[0].get_ylim()
    assert low < 1e-8
    assert 1 < high < 100


def test_the_legend_accounts_for_a_run_that_is_wholly_above_the_frame(made):
    results = made({"p": {"a": [1.0], "b": ["diverged"]}}, {"b": 1})
    assert legend(results.plot()) == ["a", "b (off the scale)"]


@pytest.mark.parametrize("length", [5, 40])
def test_a_long_legend_stays_below_the_axis_label(made, length):
    figure = made({"p": {f"{i}g".ljust(length, "l"): [1.0] for i in range(24)}}).plot()
    figure.draw_without_rendering()
    top = max(text.get_window_extent().y1 for text in figure.legends[0].get_texts())
    assert top < figure.axes[0].xaxis.label.get_window_extent().y0


def test_a_notebook_gets_a_table_and_figures_and_keeps_its_settings(made):
    results, before = made({"p": {"a": [1.0], "<b>": [2.0]}}), dict(matplotlib.rcParams)
    assert "a wins on p" in results._repr_html_()
    assert ">&lt;b&gt;<" in results._repr_html_()
    assert results.plot()._repr_png_().startswith(b"\x89PNG")
    assert list(results.figures()) == ["time-p", "passes-p", "iterations-p", "loss-p", "regions-p"]
    assert {k: v for k, v in matplotlib.rcParams.items() if k != "backend"}.items() <= before.items()
    with pytest.raises(InputError, match="seconds, passes, iteration"):
        results.plot("epochs")


def test_the_gap_is_absolute(made):
    axes = made({"p": {"a": [1.0]}}).plot("passes", "gap").axes[0]
    assert axes.lines[0].get_ydata()[[0, -1]] == pytest.approx([0.5, 0.5 * 10**-8.5], rel=1e-6)
    assert (axes.get_yscale(), axes.texts[0].get_text()) == ("log", "precision floor 5×10⁻¹¹")


def test_a_recorded_quantity_may_be_negative_and_only_one_optimizer_need_have_it(made):
    results = made({"p": {"mine": [1.0, 1.0], "other": [1.0]}})
    results.curves["tilt"] = (results.curves.seed - results.curves.iteration).where(
        lambda _: results.curves.optimizer == "mine"
    )
    figure = results.figures()["tilt-iterations-p"]
    assert legend(figure) == ["mine"]
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(0.5 - np.arange(18))


def test_test_error_needs_test_rows(made):
    results = made({"p": {"a": [1.0]}, "q": {"a": [1.0]}})
    with pytest.raises(InputError, match=r"no test_error against passes.*dataset\.test_size"):
        results.panels("passes", "test_error")
    results.curves["test_error"] = np.where(results.curves.dataset == "q", 0.0, np.nan)
    (axes,) = results.panels("passes", "test_error").axes
    assert (axes.get_title("left"), set(axes.lines[0].get_ydata())) == ("q", {0})


def test_the_error_at_the_start_does_not_flatten_the_test_errors(made):
    results = made({"p": {"a": [1.0]}})
    results.curves["test_error"] = np.where(
        results.curves.iteration, 0.1 + 0.01 / (1 + results.curves.iteration), 0.5
    )
    low, high = results.plot("passes", "test_error").axes[0].get_ylim()
    assert 0.09 < low < 0.1 < 0.105 < high < 0.2


def test_plot_on_the_users_axes_with_one_optimizer_highlighted(made):
    results, figure = made({"p": {"a": [1.0], r"$\nonsense$": [2.0]}}), Figure()
    left, right = figure.subplots(1, 2)
    assert results.plot("passes", ax=right, highlight="a") is figure
    figure.draw_without_rendering()
    bold, faint = right.lines
    assert (bold.get_label(), len(left.lines)) == ("a", 0)
    assert (bold.get_lw() > faint.get_lw(), bold.get_alpha() > faint.get_alpha()) == (True, True)
    with pytest.raises(InputError, match="No optimizer 'b'"):
        results.plot(highlight="b")


def test_mathematics_is_rendered_only_on_request(made):
    def width(math):
        figure = made({"p": {r"SAG $\alpha\beta\gamma$": [1.0]}}).plot(math=math)
        return figure.legends[0].get_texts()[0].get_window_extent().width

    assert width(math=True) < width(math=False) / 2
    with pytest.raises(InputError, match="nonsense"):
        made({"p": {r"$\nonsense$": [1.0]}}).plot(math=True)


@pytest.mark.parametrize(("width", "inches"), [("column", 3.5), ("page", 7)])
def test_panels_share_a_legend_and_stay_inside_the_figure(made, width, inches):
    results = made({"p": {"a": [1.0], "b": [90.0]}, "q": {"a": [1.0], "c": [2.0]}, "r": {"a": [1.0]}})
    figure = results.panels(width=width)
    assert [(axes.get_title("left"), axes.get_xscale()) for axes in figure.axes] == [
        (p, "log") for p in "pqr"
    ]
    assert (figure.get_figwidth(), legend(figure)) == (inches, ["a", "b", "c"])
    drawn = figure.get_tightbbox()
    assert all(figure.bbox_inches.contains(*corner) for corner in drawn.corners())


def test_a_swept_setting_gets_a_sensitivity_figure_and_few_curves(made):
    times = {f"sgd step_size={step}": [1 + abs(step - 4.0)] for step in range(1, 10)}
    results = made({"p": times | {"sgd step_size=10": ["diverged"], "gd": [3.0]}})
    figures = results.figures()
    line, crosses = figures["sensitivity-step_size-p"].axes[0].lines
    assert line.get_xydata()[:9].tolist() == [[step, 1 + abs(step - 4)] for step in range(1, 10)]
    assert crosses.get_xdata().tolist() == [10]
    assert {"sgd step_size=4", "sgd step_size=10 (off the scale)", "gd"} < set(legend(figures["time-p"]))
    assert (len(legend(figures["time-p"])), len(legend(results.plot()))) == (4, 11)


def searched(steps, winner, **columns):
    """The series of a tuning figure, by their entries in its legend."""
    trials = pd.DataFrame({"settings": [json.dumps({"step": step}) for step in steps], **columns})
    trials = trials.assign(label="sgd", problem="p", winner=trials.index == winner, untuned=trials.index == 0)
    chart = sensitivity.tuned(trials, "step", Style("#000000", "o"))
    return {series.legend: np.c_[series.x, series.y].tolist() for series in chart.series}


def test_the_tuning_figure_shows_trials_the_winner_and_the_misses():
    status = ["converged"] * 3 + ["diverged"]
    drawn = searched([1, 0.1, 10, 100], 2, status=status, passes=[50.0, 500, 20, 3], suboptimality=1e-9)
    assert drawn["trial"] == [[1, 50], [0.1, 500], [10, 20]]
    assert (drawn["winner"], drawn["untuned"]) == ([[10, 20]], [[0.1, 50], [100, 50]])
    ((step, height),) = drawn["missed"]
    assert (step, height > 500) == (100, True)


def test_a_trial_at_suboptimality_zero_is_no_failure():
    drawn = searched([1, 10], 1, status="max_iter", passes=30, suboptimality=[1e-3, 0])
    assert (drawn["winner"], "missed" in drawn) == ([[10, 1e-16]], False)


def test_a_winner_that_picks_its_own_step_is_marked():
    drawn = searched([None, 1, 10], 0, status="converged", passes=[5.0, 9, 7], suboptimality=1e-9)
    assert drawn["untuned (winner)"] == [[1, 5], [10, 5]]


def test_the_boundary_of_least_squares_is_where_it_predicts_a_half(made):
    results = made({"p": {"gd": [1.0]}})
    problem = results.problems["p"] | {"settings": {"loss": "squared"}}
    stored = results.arrays["problems/key-p"]
    line = models.boundaries("p", problem, stored, {}, {}).series[-1]
    assert stored["coef"] @ [line.x, line.y] + stored["intercept"] == pytest.approx(0.5)


def test_the_least_squares_line_leaves_zero_to_one(made):
    problem = made({"p": {"gd": [1.0]}}).problems["p"]
    problem["settings"]["loss"] = "squared"
    stored = {"coef": np.array([[0.2]]), "intercept": np.array([0.4]), "confusion": np.eye(2)}
    stored |= {"X": np.array([[-9.0], [9]]), "y": np.array([0, 1])}
    chart = models.responses("p", {"squared": (problem, stored)})
    assert chart.series[-1].y == pytest.approx(0.2 * chart.series[-1].x + 0.4)
    assert chart.y.limits is None
