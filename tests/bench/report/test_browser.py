import csv
import shutil
from xml.etree import ElementTree

import pytest

from bench.report.page import write_report

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]

QUIET = "gpu quic background-networking component-update sync"
TRAP = "<script>console.error(1)</script>"
MARKUP = "=<b>$x_1$</b>&amp;%{y}"
SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="module")
def report(made, tmp_path_factory):
    optimizers = {f"method{i}": [0.1 * i, 0.11 * i] for i in range(1, 18)}
    optimizers |= {TRAP: [0.0005], MARKUP: [3.0], "blown": ["diverged"], "long" * 30: ["failed"]}
    return write_report(made({"first": optimizers, "second": optimizers}), tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="module", params=SCREENS)
def window(browser, report, request):
    """The report, open and offline, with a list of its console messages, errors and requests."""
    permissions = ["clipboard-read", "clipboard-write"]
    page, events = browser.new_page(offline=True, permissions=permissions, **SCREENS[request.param]), []
    for event in ("console", "pageerror", "request"):
        page.on(event, lambda each: events.append(str(getattr(each, "url", each))))
    page.goto(report.as_uri())
    yield page, events
    page.close()


@pytest.fixture
def page(window, report):
    """The report in its first view. Any console message, error or request for another file fails the test."""
    page, events = window
    page.evaluate("location.hash = ''; dispatchEvent(new Event('hashchange'))")
    yield page
    drawn(page)
    assert [event for event in events if not event.startswith((report.as_uri(), "blob:"))] == []


def figure(page):
    return page.locator(".convergence:visible figure")


def drawn(page):
    """The convergence chart's names and axis ranges, once the page has drawn everything."""
    page.wait_for_selector("body[aria-busy=false]")
    script = """plot => ({
        names: plot.data.filter(trace => trace.name).map(trace => trace.name),
        x: plot.layout.xaxis.range, y: plot.layout.yaxis.range})"""
    return figure(page).locator(".plot").evaluate(script)


def plot_area(page):
    drawn(page)
    area = figure(page).locator(".nsewdrag")
    area.evaluate("area => area.scrollIntoView({block: 'center'})")
    return area.bounding_box()


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def test_it_opens_with_the_answer_and_fits_the_screen(page):
    assert page.inner_text("h1") == f"{TRAP} is first on 2 of 2 problems."
    assert "why it was diverged" in page.inner_text("header")
    assert len(drawn(page)["names"]) == 21
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_hiding_a_series_rescales_the_axes(page):
    before = drawn(page)
    figure(page).get_by_role("checkbox", name=MARKUP).uncheck()
    after = drawn(page)
    assert len(after["names"]) == 20
    assert after["x"][1] < before["x"][1]
    figure(page).get_by_role("button", name="Only method3").click()
    assert drawn(page)["names"] == ["method3"]
    assert figure(page).locator("input:checked").count() == 1
    figure(page).get_by_role("button", name="Show all").click()
    assert drawn(page) == before


def test_hovering_names_the_optimizer_as_text_and_gives_its_values(page):
    figure(page).get_by_role("button", name=f"Only {MARKUP}").click()
    plot_area(page)
    point = figure(page).locator(".point").first.bounding_box()
    touch = page.touchscreen.tap if page.viewport_size["width"] < 500 else page.mouse.move
    touch(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    label = figure(page).locator(".hovertext")
    sync_api.expect(label).to_contain_text(f"{MARKUP}time: ")
    assert 0 < float(label.text_content().rpartition("suboptimality: ")[2].replace("−", "-")) <= 1


def test_the_address_keeps_the_problem_axes_series_zoom_and_theme(page):
    page.select_option("#problem", "second")
    page.get_by_role("combobox", name="Quantity").select_option("gap")
    page.get_by_role("button", name="passes", exact=True).click()
    figure(page).get_by_role("checkbox", name="blown").uncheck()
    page.get_by_role("button", name="Dark theme").click()
    whole = drawn(page)
    if page.viewport_size["width"] < 500:
        figure(page).get_by_role("button", name="Zoom", exact=True).click()
    area = plot_area(page)
    page.mouse.move(area["x"] + 30, area["y"] + 30)
    page.mouse.down()
    page.mouse.move(area["x"] + 130, area["y"] + 130, steps=3)
    page.mouse.up()
    page.wait_for_url("**zoom-*")
    zoomed = drawn(page)
    assert whole["x"][0] < zoomed["x"][0] < zoomed["x"][1] < whole["x"][1]

    page.reload()
    assert drawn(page) == zoomed
    assert "blown" not in zoomed["names"]
    assert all(
        text in figure(page).text_content() for text in ("second", "passes over the data", "gap F − F*")
    )
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
    figure(page).get_by_role("button", name="Reset zoom").click()
    assert drawn(page) == whole


def test_a_double_click_undoes_a_zoom(page):
    whole = drawn(page)
    page.evaluate(f"location.hash = 'zoom-{figure(page).get_attribute('data-chart')}=-1_0_-4_-2'")
    figure(page).get_by_role("button", name="Reset zoom").wait_for()
    assert drawn(page)["y"] == [-4, -2]
    figure(page).locator(".nsewdrag").dblclick(force=True)
    figure(page).get_by_role("button", name="Reset zoom").wait_for(state="hidden")
    assert drawn(page) == whole


@pytest.mark.parametrize("span", ["-3.1_-2.2", "-3_-1.2", "-4_1"])
def test_every_tick_of_a_time_axis_has_its_unit(page, span):
    drawn(page)
    page.evaluate(f"location.hash = 'zoom-{figure(page).get_attribute('data-chart')}={span}_-4_0'")
    figure(page).get_by_role("button", name="Reset zoom").wait_for()
    drawn(page)
    assert {text[-1] for text in figure(page).locator(".xtick text").all_text_contents()} == {"s"}


def test_a_saved_figure_has_a_legend_of_what_is_shown(page):
    figure(page).get_by_role("checkbox", name="blown").uncheck()
    svg = ElementTree.parse(saved(page, figure(page).get_by_role("button", name="Save SVG")))
    texts = {"".join(text.itertext()) for text in svg.iterfind(".//{*}text")}
    assert ({MARKUP, TRAP, "method17", "first"} <= texts, "blown" in texts) == (True, False)
    assert saved(page, figure(page).get_by_role("button", name="Save PNG")).read_bytes()[1:4] == b"PNG"


def test_a_table_is_saved_and_copied(page):
    table = page.locator("article:visible .table").first
    text = saved(page, table.get_by_role("button", name="Save CSV")).read_text(encoding="utf-8-sig")
    times = {row["optimizer"]: row["time (s)"] for row in csv.DictReader(text.splitlines())}
    assert (times[TRAP], times[f"'{MARKUP}"]) == ("0.0005", "3")
    latex = saved(page, table.get_by_role("button", name="Save LaTeX")).read_text(encoding="utf-8")
    assert r"\$x\_1\$" in latex
    table.get_by_role("button", name="Copy LaTeX").click()
    table.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == latex.splitlines()


def test_tables_sort_by_value_with_misses_last(page):
    table = page.locator("article:visible table").first
    names = table.locator("td:first-child")
    table.locator("th:text-is('time')").click()
    assert names.all_inner_texts()[:3] == [TRAP, "method1", "method2"]  # 500 µs, 105 ms, 210 ms
    table.locator("th:text-is('time')").click()
    assert names.all_inner_texts()[:2] == [MARKUP, "method17"]
    assert "blown" in names.all_inner_texts()[-2:]


def test_a_table_says_so_if_it_scrolls_and_keeps_its_first_column(page):
    table = page.locator("article:visible .table").first
    scroller, name = table.locator(".scroll"), table.locator("td").first
    scroller.evaluate("box => { box.scrollLeft = 0; }")
    sync_api.expect(table.get_by_text("Scroll →")).to_be_visible()
    assert (
        not page.locator("article:visible .table", has_text="Confusion").get_by_text("Scroll →").is_visible()
    )
    left = name.bounding_box()["x"]
    assert scroller.evaluate("box => { box.scrollLeft = 10; return box.scrollLeft; }") == 10
    assert name.bounding_box()["x"] == left
