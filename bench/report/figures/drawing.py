"""Charts on paper, by matplotlib: alone or in panels at a journal's widths, or on the user's own axes."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from functools import cache
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib import cbook, font_manager, mathtext, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from rich.cells import cell_len

from bench.report.figures.chart import Axis, Chart, Series, Style, Surface
from bench.report.figures.style import FAINT, GREY, INK
from bench.report.figures.ticks import Decades, Powers, power_text
from bench.report.tables import amount
from bench.storage.labels import printable
from problems import InputError

WIDTHS = {"column": 3.5, "page": 7.0}  # inches, like the margins below
LEFT, RIGHT, TOP, BOTTOM, LEGEND_ROW = 0.56, 0.17, 0.24, 0.38, 0.13
CJK_FONTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
    "Microsoft YaHei",
    "Arial Unicode MS",
]


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["sans-serif", *(name for name in CJK_FONTS if name in installed)],
        "font.sans-serif": ["DejaVu Sans"],
        "font.size": 7,
        "axes.titlesize": 7.5,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "axes.edgecolor": GREY,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    }


def house_style() -> Any:
    """A context or decorator for building or saving a figure, which leaves the user's settings alone."""
    return matplotlib.rc_context(_settings())


class PaperFigure(Figure):
    """A figure that a notebook displays although pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


@house_style()
def draw(charts: Sequence[Chart], width: str = "column", across: int = 0, math: bool = False) -> Figure:
    """A panel for each chart, over one legend. The layout is arithmetic: measuring text is slow."""
    count, inches = len(charts), WIDTHS[width]
    most = 2 if width == "column" else 3 if count in (5, 6, 9) else 4
    across = across if 0 < across <= most else min(count, most)
    rows, cell = ceil(count / across), (inches - RIGHT) / across
    wide = cell - LEFT
    high = 1.1 if charts[0].short else float(np.clip(0.74 * wide, 1.1, 2.6))

    letters = int(17.5 * wide)
    titles = [_wrapped(_fitted(chart.title, 2 * letters - 8, math), letters, math) for chart in charts]
    tall = TOP + LEGEND_ROW * max(title.count("\n") for title in titles) + high + BOTTOM

    entries = _entries(charts)
    labels = [_wrapped(_fitted(label, 110, math), 56, math) for label in entries]
    room = int(19.2 * inches) // (max(map(cell_len, labels), default=0) + 7)
    lines = ceil(len(labels) / max(1, room))
    has_math = any(_is_math(text, math) for text in labels)
    below = LEGEND_ROW * (1 + 0.4 * has_math) * (lines + "".join(labels).count("\n")) + 0.06 * bool(labels)
    total = rows * tall + below

    figure = PaperFigure(figsize=(inches, total), dpi=200)
    for index, chart in enumerate(charts):
        row, column = divmod(index, across)
        left, bottom = column * cell + LEFT, total - (row + 1) * tall + BOTTOM
        axes = figure.add_axes((left / inches, bottom / total, wide / inches, high / total))
        _plot(chart, axes, math, letters)
        axes.set_title(titles[index], loc="left", y=1, **_text_properties(math))  # a fixed y is not measured
        _dress(chart, axes, wide, high)
        if column and chart.y.label == charts[index - 1].y.label:
            axes.set_ylabel("")
    if labels:
        handles = [Line2D([], [], **_line(style)) for style in entries.values()]
        spacing = {"handlelength": 2.4, "columnspacing": 1.0, "handletextpad": 0.5, "labelspacing": 0.35}
        look = {"ncols": ceil(len(labels) / lines), "frameon": False, "fontsize": 6.5}
        _as_text(figure.legend(handles, labels, loc="lower center", **look, **spacing), math)
    return figure


def draw_on(chart: Chart, axes: Axes, math: bool = False) -> Figure:
    """Draw on the user's axes, in the user's fonts, with a legend inside."""
    _plot(chart, axes, math, letters=80)
    axes.set_title(_fitted(chart.title, 80, math), loc="left", **_text_properties(math))
    entries = _entries([chart])
    handles = [Line2D([], [], **_line(style)) for style in entries.values()]
    _as_text(axes.legend(handles, [_fitted(label, 110, math) for label in entries], fontsize="small"), math)
    return axes.get_figure(root=True)  # type: ignore[return-value]


def _entries(charts: Sequence[Chart]) -> dict[str, Style]:
    return {s.legend: s.style for chart in charts for s in chart.series if s.legend and not s.hidden}


def _is_math(text: str, math: bool) -> bool:
    return math and cbook.is_math_text(text)


def _fitted(text: str, most: int, math: bool) -> str:
    """Any text as a figure can show it, in at most so many characters. Mathematics is left whole."""
    text = printable(text)
    if not _is_math(text, math):
        return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) + 1 :]}"
    try:
        if not matplotlib.rcParams["text.usetex"]:
            mathtext.MathTextParser("path").parse(text)
    except ValueError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"The mathematics in the label {text} cannot be rendered. {reason}") from None
    return text


def _wrapped(text: str, width: int, math: bool) -> str:
    return text if _is_math(text, math) else textwrap.fill(text, width, break_on_hyphens=False)


def _text_properties(math: bool) -> dict[str, Any]:
    return {"parse_math": True} if math else {"parse_math": False, "usetex": False}


def _as_text(legend: Legend, math: bool) -> None:
    for text in legend.get_texts():
        text.set(**_text_properties(math))


def _line(style: Style) -> dict[str, Any]:
    return {
        "color": style.color,
        "alpha": style.opacity,
        "linewidth": style.width,
        "linestyle": "" if not style.width else (0, style.dash) if style.dash else "-",
        "marker": style.marker,
        "markersize": style.size,
        "markeredgewidth": 0.6,
        "markerfacecolor": ("white" if style.width else "none") if style.hollow else None,
        "zorder": 2 + (style.width > 1),
    }


def _plot(chart: Chart, axes: Axes, math: bool, letters: int) -> None:
    """What a chart shows, on any axes. `letters` fit along them."""
    text = _text_properties(math)
    axes.set_xlabel(_fitted(chart.x.label, max(letters + 4, 24), math), **text)
    axes.set_ylabel(_fitted(chart.y.label, 38, math), **text)
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    if chart.surface:
        _contours(chart.surface, axes)
    shown = [series for series in chart.series if not series.hidden]
    for order, series in enumerate(shown):
        _series(series, order, axes)
    if names := chart.x.categories:
        axes.set_xticks(range(len(names)), [_fitted(name, 24, math) for name in names], **text)
    if chart.x.limits:
        axes.set_xlim(chart.x.limits)
    if chart.y.limits:
        axes.set_ylim(chart.y.limits)
    if shown and chart.y.ceiling and axes.dataLim.y1 > chart.y.ceiling:
        low, top = axes.dataLim.y0, chart.y.ceiling
        axes.set_ylim(low / 3 if chart.y.log else low - 0.05 * (top - low), top)
    if shown and chart.y.floor:
        _mark_floor(axes, chart.y.floor)
    _units(chart.x, axes.xaxis)
    _units(chart.y, axes.yaxis)


def _series(series: Series, order: int, axes: Axes) -> None:
    style = series.style
    if series.shape == "area":
        axes.fill(series.x, series.y, color=style.color, alpha=0.14, linewidth=0)
        return
    axes.plot(
        series.x,
        series.y,
        label=series.legend,
        drawstyle="steps-post" if series.shape == "steps" else "default",
        # Staggered, so that curves which coincide still each show their marker.
        markevery=(0.02 * (order % 7), 0.14) if series.few_markers else None,
        **_line(style),
    )
    if series.band:
        axes.fill_between(series.x, *series.band, color=style.color, alpha=0.16 * style.opacity, linewidth=0)


def _contours(surface: Surface, axes: Axes) -> None:
    levels = surface.heights.min() + np.ptp(surface.heights) * np.linspace(0, 1, 16) ** 2
    axes.contourf(*surface, levels, colors=[str(grey) for grey in np.linspace(1, 0.72, len(levels))])
    lines = axes.contour(*surface, levels[1:-1], colors=GREY, linewidths=0.3)
    axes.clabel(lines, levels[2:-1:3], fmt="%.2g", fontsize=5)


def _mark_floor(axes: Axes, floor: float) -> None:
    """A grey band if the curves come near it; otherwise its value, under them."""
    bottom, top = axes.get_ylim()
    near, top = floor > bottom / 100, max(top, 10 * floor)
    edge = floor if near else bottom
    inches = axes.bbox.height / axes.figure.dpi
    axes.set_ylim(edge / (top / edge) ** max(0.14 / inches, 0.06), top)  # room for a line of text
    if near:
        axes.axhspan(axes.get_ylim()[0], floor, color=FAINT, linewidth=0, zorder=0)
    text = f"precision floor {power_text(float(f'{floor:.0e}'))}{'' if near else ' ↓'}"
    font = {"family": "DejaVu Sans", "size": 5.5, "usetex": False}  # few fonts have the superscripts
    axes.text(0.012, 0.004, text, font, transform=axes.transAxes, color=GREY, va="bottom")


def _units(axis: Axis, drawn: Any) -> None:
    if axis.kind == "seconds":
        drawn.set_major_formatter(lambda seconds, _: amount(seconds, "seconds") if seconds > 0 else "0")
        drawn.set_minor_formatter(ticker.NullFormatter())
        if not axis.log:  # these labels are wider than matplotlib expects
            drawn.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    if axis.kind == "share":
        drawn.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def _dress(chart: Chart, axes: Axes, wide: float, high: float) -> None:
    """Our own grid and ticks, for axes of this size in inches."""
    axes.xaxis.set_label_coords(0.5, -0.21 / high)
    axes.yaxis.set_label_coords(-0.41 / wide, 0.5)
    axes.tick_params(labelsize=6.5, length=2, width=0.6, pad=2, color=GREY)
    axes.grid(False)
    if chart.grid:
        axes.grid(color=FAINT, linewidth=0.5)
    sides = (chart.x, axes.xaxis, max(3, round(2.2 * wide))), (chart.y, axes.yaxis, 7 if high > 1.5 else 5)
    for axis, drawn, most in sides:
        if axis.log:
            drawn.set_major_locator(Decades(most))
            drawn.set_minor_locator(ticker.NullLocator())
            if axis.kind != "seconds":
                drawn.set_major_formatter(Powers())
        elif not axis.categories:
            locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.kind == "count")
            drawn.set_major_locator(locator)
