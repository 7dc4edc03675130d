"""Charts as SVG.

Only numbers reach matplotlib. Names, titles and legends are set around each drawing as HTML, so none is ever read
as mathtext, and the browser finds the fonts for them.
"""

import io
import re
import threading
from collections.abc import Sequence
from datetime import UTC
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator
from numpy.typing import NDArray

from recgauge._replies.estimates import Estimate
from recgauge._report.charts import GREY, Chart, Plot, Rows, Series, Style, TimeLine

# In CSS pixels, at which a chart just fits a phone. style.css leaves the same room for the axis.
_WIDTH, _PLOT_HEIGHT, _AXIS_HEIGHT, _ROW_HEIGHT, _LINE_HEIGHT = 330, 230, 24, 46, 20
_INK, _GRID = "#1c2530", "#e4e8ec"
# Past this, matplotlib's sums of limits overflow.
_LARGEST = 1e300
_MOST_TAGS = 30
_DAY = 86400
# Systems' points often nearly coincide, so each system's tags take another side.
_TAG_CORNERS = ((13, 6), (-13, -15), (13, -15), (-13, 6))
_STYLE = {
    "svg.fonttype": "none",
    "text.color": _INK,
    "font.size": 12,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "xtick.color": GREY,
    "xtick.labelcolor": "#566270",
    "ytick.labelcolor": "#566270",
    "ytick.major.size": 0,
}
# matplotlib's settings are global, and the SVG options can be given in no other way.
_SETTINGS = threading.Lock()


def svg(chart: Chart, name: str) -> str:
    """A chart as SVG markup. `name` keeps its ids apart from those of the page's other charts."""
    text = io.StringIO()
    with _SETTINGS, matplotlib.style.context(["default", {**_STYLE, "svg.hashsalt": name}]):
        axes = _rows(chart) if isinstance(chart, Rows) else _plot(chart)
        figure: Any = axes.figure
        figure.savefig(
            text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    markup = text.getvalue()
    markup = re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", markup[markup.index("<svg") :])
    return re.sub(r"\s+", " ", markup)


def _axes(height: float, left: float, right: float, top: float) -> Axes:
    figure = Figure(figsize=(_WIDTH / 72, height / 72))
    box = (left / _WIDTH, _AXIS_HEIGHT / height, 1 - (left + right) / _WIDTH, 1 - (_AXIS_HEIGHT + top) / height)
    return figure.add_axes(box)


def _numbers(values: Sequence[float | Estimate]) -> NDArray[np.float64]:
    """The values, lows and highs as an array of shape (3, n), with NaN for what cannot be drawn."""
    triples = [
        (each.value, each.low, each.high) if isinstance(each, Estimate) else (each, None, None) for each in values
    ]
    numbers = np.array(triples, float).reshape(-1, 3).T
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)


def _ticks(axis: Any, bins: int, whole: bool = False) -> int:
    """Give an axis round ticks, each written in full, and return the length of the longest label."""

    def label(tick: float, _: object = None) -> str:
        rounded = 0.0 if abs(tick) < 1e-9 * np.ptp(axis.get_view_interval()) else tick
        return (f"{rounded:,.10g}" if 1e-4 <= abs(rounded) < 1e7 else f"{rounded:.6g}").replace("-", "\N{MINUS SIGN}")

    axis.set_major_formatter(FuncFormatter(label))
    axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole))
    return max(map(len, map(label, axis.get_majorticklocs())))


def _x_ticks(axes: Axes, whole: bool = False) -> None:
    if _ticks(axes.xaxis, 6, whole) > 5:
        _ticks(axes.xaxis, 3, whole)


def _rows(chart: Rows) -> Axes:
    pitch = _ROW_HEIGHT + _LINE_HEIGHT * chart.name_lines
    height = pitch * len(chart.rows)
    axes = _axes(height + _AXIS_HEIGHT, 4, 4, 0)
    value, low, high = _numbers([row.estimate for row in chart.rows])
    colours = [row.colour for row in chart.rows]
    # Each mark lies at the foot of its row, below the row's words.
    y = pitch * np.arange(1, len(value) + 1) - 18
    if isinstance(chart, TimeLine):
        axes.set(ylim=(height, 0), yticks=[])
        _spans(axes, chart, y)
        return axes
    threshold = min(chart.threshold or 0, _LARGEST)
    reach = np.concatenate([value, low, high, [-threshold, threshold], _numbers([chart.limit or 0])[0]])
    least, most = np.nanmin(reach), np.nanmax(reach)
    margin = 0.07 * (most - least) or 1
    left = least - margin if chart.is_forest or least < 0 else least
    axes.set(xlim=(left, most + margin), ylim=(height, 0), yticks=[])
    _x_ticks(axes)
    if chart.is_forest:
        if threshold:
            axes.axvspan(-threshold, threshold, color="#e9f1f8", linewidth=0)
        axes.hlines(y, *axes.get_xlim(), color=_GRID, linewidth=1)
        axes.vlines(np.zeros(len(y)), y - 9, y + 9, color=_INK, linewidth=1)
        if chart.limit is not None:
            axes.vlines([chart.limit] * len(y), y - 10, y + 14, color=_INK, linewidth=1.2, linestyles="dashed")
        axes.hlines(y, low, high, colors=colours, linewidth=2.5)
        axes.scatter(value, y, s=60, c=colours, zorder=3, edgecolors="white")
    else:
        axes.hlines(y, 0, value, colors=colours, linewidth=14, alpha=0.7)
        axes.hlines(y, low, high, color=_INK, linewidth=1.3)
        axes.vlines([*low, *high], np.tile(y - 4, 2), np.tile(y + 4, 2), color=_INK, linewidth=1.3)
        axes.vlines(np.zeros(len(y)), y - 9, y + 9, color=GREY, linewidth=1)
    return axes


def _spans(axes: Axes, chart: TimeLine, y: NDArray[Any]) -> None:
    _, start, end = _numbers([row.estimate for row in chart.rows]) / (_DAY if chart.is_dated else 1)
    least, most = start.min(), end.max()
    length = (most - least) or 1
    axes.set_xlim(least - 0.04 * length, least + 1.04 * length)
    if chart.is_dated:  # matplotlib counts days from 1970.
        locator = AutoDateLocator(UTC, minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, UTC, show_offset=False))  # type: ignore[no-untyped-call]
    else:
        _x_ticks(axes)
    axes.hlines(y, *axes.get_xlim(), color=_GRID, linewidth=1)
    # A part that lasts only a moment still gets a mark that can be seen.
    axes.hlines(
        y, start, np.maximum(end, start + length / 200), colors=[row.colour for row in chart.rows], linewidth=14
    )


def _plot(chart: Plot) -> Axes:
    axes = _axes(_PLOT_HEIGHT, 40, 14, 8)
    axes.grid(axis="y")
    for position, series in enumerate(chart.series):
        if chart.style == "histogram":
            _histogram(axes, series, position, len(chart.series))
        elif chart.style == "band":
            _band(axes, series)
        else:
            _line(axes, series, chart.style, position, len(chart.series))
    x = np.concatenate([_numbers(series.x)[0] for series in chart.series])
    if chart.has_diagonal:
        diagonal = np.geomspace(x[x > 0].min(initial=1), 1, 50) if chart.is_log else [0, 1]
        axes.plot(diagonal, diagonal, color=GREY, linewidth=1, linestyle=(0, (4, 3)), zorder=1)
        axes.margins(0.02)
    if chart.has_zero:
        axes.axhline(0, color=_INK, linewidth=1, zorder=1)
    if chart.has_zero and chart.style == "scatter":
        axes.axvline(0, color=_INK, linewidth=1, zorder=1)
    if chart.from_zero and axes.dataLim.y0 >= 0:
        axes.set_ylim(0, 1.06 * axes.dataLim.y1 if 0 < axes.dataLim.y1 < np.inf else 1)
    if chart.is_log:
        axes.set_xscale("log", nonpositive="mask")
        axes.minorticks_off()
        axes.xaxis.set_major_locator(LogLocator(numticks=6))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: np.format_float_positional(tick, 12, trim="-")))
    else:
        _x_ticks(axes, whole=not chart.has_diagonal and bool((x == np.rint(x)).all()))
    left = (7.5 * _ticks(axes.yaxis, 6) + 6) / _WIDTH
    box = axes.get_position()
    axes.set_position((left, box.y0, box.x1 - left, box.height))
    return axes


def _line(axes: Axes, series: Series, style: Style, position: int, count: int) -> None:
    (x, x_low, x_high), (y, y_low, y_high) = _numbers(series.x), _numbers(series.y)
    marker = "o" if style != "line" or len(x) == 1 else ""
    width = 0 if style == "scatter" else 1.8
    axes.plot(x, y, color=series.colour, linewidth=width, marker=marker, markersize=5, clip_on=False)
    # As lines broken by NaN: one path for all the error bars.
    gaps = np.full(len(x), np.nan)
    for across, up in (([x, x, gaps], [y_low, y_high, gaps]), ([x_low, x_high, gaps], [y, y, gaps])):
        if np.isfinite(np.add(across, up)).any():
            axes.plot(np.ravel(across, "F"), np.ravel(up, "F"), color=series.colour, linewidth=1.2, alpha=0.7)
    if any(series.ringed):
        ringed = np.array(series.ringed)
        axes.plot(x[ringed], y[ringed], "o", markersize=12, fillstyle="none", color=_INK, clip_on=False)
    if count * len(series.tags) <= _MOST_TAGS:
        for tag, *point in zip(series.tags, x, y, strict=False):
            if tag is not None and np.isfinite(point).all():
                corner = _TAG_CORNERS[position % len(_TAG_CORNERS)]
                axes.annotate(f"{tag:d}", (point[0], point[1]), corner, textcoords="offset points", ha="center")
                axes.margins(0.12)


def _band(axes: Axes, series: Series) -> None:
    """Draw a line in a band. The first intervals may be vast, so the y axis fits only the line and the later half."""
    x, (y, low, high) = _numbers(series.x)[0], _numbers(series.y)
    axes.fill_between(x, low, high, color=series.colour, alpha=0.2, linewidth=0)
    axes.plot(x, y, color=series.colour, linewidth=1.8, marker="o" if len(x) == 1 else "")
    reach = np.concatenate([[0], y, low[len(x) // 2 :], high[len(x) // 2 :]])
    least, most = np.nanmin(reach), np.nanmax(reach)
    margin = 0.15 * (most - least) or 1
    axes.set_ylim(least - margin, most + margin)


def _histogram(axes: Axes, series: Series, position: int, count: int) -> None:
    """Draw one system's histogram: as bars beside the others' if there is room, and else as an outline."""
    x, y = _numbers(series.x)[0], _numbers(series.y)[0]
    step = np.diff(x).min() if len(x) > 1 else 1
    if step > 0 and np.ptp(x) / step * count <= 40:
        width = 0.8 * step / count
        axes.bar(x + (position - (count - 1) / 2) * width, y, width, color=series.colour)
    else:
        axes.plot(x, y, drawstyle="steps-mid", color=series.colour, linewidth=1.6)
