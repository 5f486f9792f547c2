"""Charts as matplotlib figures. pyplot's global state is never touched."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from segment.base.page import Chart
from segment.base.wording import both_ends
from segment.render.colours import FAINT, INK, LINE, MUTED, SERIES, series_colour, tone_colour
from segment.render.labels import FONT_SIZE, is_remote, label_offsets
from segment.render.text import printable

_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), LINE),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    **dict.fromkeys(("text.parse_math", "text.usetex"), False),  # a $ in a user's label is a dollar
    "font.size": 8,
    "axes.axisbelow": True,
    "grid.color": FAINT,
}
_WIDTH, _HEIGHT = 3.5, 2.9  # two fit across a page, so they print at their own size
_MOST_TICKS = 52
_LETTERS = 50
_DASHES: list[Any] = ["-", (0, (4, 1.5)), "-."]
_MARKERS = "os^DvP"
_turn = RLock()


class _Figure(Figure):
    def _repr_svg_(self) -> str:
        """A notebook shows it even where pyplot was never imported."""
        return _svg(self, "figure")


@contextmanager
def _styled(style: dict[Any, Any]) -> Iterator[None]:
    """matplotlib's settings belong to the whole process, so charts take turns, and each puts back what it changed."""
    with _turn, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text stays text, so the browser finds the glyph
        before = {key: matplotlib.rcParams[key] for key in style}
        matplotlib.rcParams.update(style)
        try:
            yield
        finally:
            matplotlib.rcParams.update(before)


def figure_of(chart: Chart, titled: bool = True) -> Figure:
    with _styled(_STYLE):
        figure = _Figure((_WIDTH * (2 if chart.is_wide else 1), _height(chart)), 140, layout="constrained")
        axes = figure.add_subplot()
        if chart.series:
            _FORMS[chart.form](axes, chart)
        if len(entries := axes.get_legend_handles_labels()[1]) > (chart.baseline is None):
            across = min(len(entries), 4, max(1, (90 if chart.is_wide else 42) // max(map(len, entries))))
            figure.set_figheight(
                figure.get_figheight() + 0.15 * (sum(text.count("\n") + 1 for text in entries) // across - 1)
            )
            legend = figure.legend(loc="outside lower center", ncols=across, fontsize=7.5, columnspacing=1)
            for handle in legend.legend_handles:
                handle.set_alpha(1)  # type: ignore[union-attr]
        if titled:
            figure.suptitle(textwrap.fill(printable(chart.title), 40), x=0.02, ha="left", size=10, weight="bold")
    return figure


def _height(chart: Chart) -> float:
    if chart.form == "bars" and chart.series:
        lines = max((_wrapped(text).count("\n") + 1 for text in chart.series[0].x), default=1)
        return max(1.4, 0.8 + max(0.18 * len(chart.series), 0.05 + 0.125 * lines) * len(chart.series[0].x))
    rows = len(chart.series) if chart.form == "heat" else len(chart.y_ticks)
    slanted = max(
        map(
            len,
            [
                *(text for _, text in chart.x_ticks),
                *map(str, chart.series[0].x if chart.form == "heat" and chart.series else ()),
            ],
        ),
        default=0,
    )
    return max(_HEIGHT * (1.3 if chart.is_wide else 1), 1.0 + 0.125 * min(rows, _MOST_TICKS)) + 0.036 * min(
        slanted, _LETTERS
    )


def as_svg(chart: Chart) -> str:
    """For a page that gives the title itself."""
    return _svg(figure_of(chart, titled=False), chart.name)


def _svg(figure: Figure, name: str) -> str:
    out = io.StringIO()
    with _styled(_STYLE | {"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = out.getvalue()
    return re.sub(r'<g id="[\w.]+"', "<g", svg[svg.index("<svg") :])  # these ids would repeat from chart to chart


def _label(text: object) -> str:
    return both_ends(printable(str(text)), _LETTERS)


def _wrapped(text: object, width: int = 68) -> str:
    return "\n".join(textwrap.wrap(both_ends(printable(str(text)), 200), width))


def _lines(axes: Axes, chart: Chart) -> None:
    plain = [series for series in chart.series if not series.reference and series.colour is None]
    for series in chart.series:
        place = (
            next((i for i, other in enumerate(plain) if other is series), 0) if series.colour is None else series.colour
        )
        colour = LINE if series.reference else series_colour(place)
        x = np.array(series.x, float)
        y = np.array(series.y, float)
        style: dict[str, Any] = {"color": colour, "label": _wrapped(series.name, 110) or None}
        if series.reference:
            axes.plot(x, y, linestyle=":", linewidth=1.5, **style)
        elif (series.form or chart.form) == "points":
            axes.scatter(
                x,
                y,
                s=10 if len(x) > 200 else 22 if chart.form == "points" or len(x) > 1 else 90,
                marker=_MARKERS[place % len(_MARKERS)],
                alpha=0.25 if series.faint else 0.7,
                linewidths=0,
                clip_on=len(x) > 1,
                **style,
            )
        elif series.form == "steps":
            axes.step(x, y, where="post", linewidth=1.6, **style)
        else:
            dashes = _DASHES[place % len(_DASHES)] if series.colour is None else "-"
            dots = "o" if 1 < len(x) < 30 and not np.isnan(x).any() and not chart.bare else ""
            width, alpha = (0.7, 0.35) if series.faint else (1.6, 1)
            axes.plot(x, y, linestyle=dashes, linewidth=width, alpha=alpha, marker=dots, markersize=4, **style)
        if len(series.low):
            step: Any = "post" if series.form == "steps" else None
            axes.fill_between(x, series.low, series.high, step=step, color=colour, alpha=0.15, linewidth=0)
    if chart.baseline:
        axes.axhline(chart.baseline[1], color=MUTED, linestyle=":", label=_label(chart.baseline[0]))
    for name, axis, ticks in (("x", axes.xaxis, chart.x_ticks), ("y", axes.yaxis, chart.y_ticks)):
        if ticks:
            _name_ticks(axis, ticks, slanted=name == "x")
        elif name in chart.percent:
            _as_percent(axis)
        elif all(float(value).is_integer() for series in chart.series for value in getattr(series, name)[:50]):
            axis.set_major_locator(MaxNLocator(8, integer=True))
    axes.set(xlabel=textwrap.fill(printable(chart.x_label), 54), ylabel=textwrap.fill(printable(chart.y_label), 40))
    if chart.footer:
        (name, figures), below = chart.footer, axes.secondary_xaxis(-0.24)
        axes.set_xticks(places := [at for at, _ in figures])
        below.set_ticks(places, [_label(text) for _, text in figures], fontsize=7.5)
        below.set_xlabel(printable(name), fontsize=7.5)
    axes.margins(0.08 if chart.equal else 0.02)
    if chart.equal or chart.bare:
        axes.set_aspect("equal", "datalim")
    if chart.bare:
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.xaxis.label.set_fontsize(8)
    axes.grid(axis="x" if chart.y_ticks else "both")
    _name_points(axes, chart)


def _name_points(axes: Axes, chart: Chart) -> None:
    named = [(_label(text), (x, y)) for s in chart.series for text, x, y in zip(s.labels, s.x, s.y, strict=False)]
    named = [(text, at) for text, at in named if text and np.isfinite(np.array(at, float)).all()]
    if not named:
        return
    cast(Figure, axes.figure).draw_without_rendering()  # which settles the scales
    to_points, box = 72 / axes.figure.dpi, axes.get_window_extent()
    places = (axes.transData.transform(np.array([at for _, at in named], float)) - box.min) * to_points
    offsets = label_offsets(places, [text for text, _ in named], np.multiply(box.size, to_points))
    for (text, at), offset in zip(named, offsets, strict=True):
        line = {"arrowstyle": "-", "color": LINE, "linewidth": 0.5, "shrinkA": 0} if is_remote(offset, text) else None
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": FONT_SIZE, "arrowprops": line}
        axes.annotate(text, at, offset, textcoords="offset points", in_layout=False, **style)


def _as_percent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")


def _name_ticks(axis: Axis, ticks: Sequence[tuple[float, str]], slanted: bool) -> None:
    if len(ticks) > _MOST_TICKS:  # name each run of equal labels once
        ticks = [tick for i, tick in enumerate(ticks) if not i or tick[1] != ticks[i - 1][1]]
        ticks = ticks[:: len(ticks) // _MOST_TICKS + 1]
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right"} if slanted and sum(len(text) for _, text in ticks) > 24 else {}
    )
    axis.set_ticks([at for at, _ in ticks], [_label(text) for _, text in ticks], fontsize=7.5, **slant)


def _heat(axes: Axes, chart: Chart) -> None:
    values = np.array([series.y for series in chart.series], float)
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    top, signed = float(np.quantile(np.abs(known), 0.98 if known.size > 200 else 1)) or 1, known.min() < 0
    colours = LinearSegmentedColormap.from_list("tones", [tone_colour(tone) for tone in (-1, 0, 1)[not signed :]])
    image = axes.imshow(values, colours, vmin=-top * signed, vmax=top, aspect="auto", interpolation="nearest")
    _name_ticks(axes.xaxis, list(enumerate(map(str, chart.series[0].x))), slanted=True)
    _name_ticks(axes.yaxis, list(enumerate(series.name for series in chart.series)), slanted=False)
    axes.set(xlabel=printable(chart.x_label), frame_on=False)
    if values.shape[1] > 10 or len(values) > 30:
        axes.figure.colorbar(image, shrink=0.6).outline.set_visible(False)
        return
    for (i, j), value in np.ndenumerate(values):
        text = f"{value:.0%}" if chart.percent else f"{value:z.2f}" if top < 10 else f"{value:,.0f}"
        axes.text(j, i, text if np.isfinite(value) else "", ha="center", va="center", fontsize=7.5)


def _bars(axes: Axes, chart: Chart) -> None:
    """Bars lie on their side, so that labels can be read."""
    places, thickness = np.arange(len(chart.series[0].x)), 0.72 / len(chart.series)
    for i, series in enumerate(chart.series):
        colour = series_colour(i if series.colour is None else series.colour)
        at = places + (i - (len(chart.series) - 1) / 2) * thickness
        colours = [SERIES[int(step < 0)] for step in series.y] if series.start else colour  # a waterfall's falls
        bars = axes.barh(
            at, series.y, thickness, series.start or 0, color=colours, alpha=0.85, label=_label(series.name) or None
        )
        if series.start:
            axes.bar_label(bars, [f"{step:+z,.{0 if abs(step) >= 100 else 2}f}" for step in series.y], padding=3)
            axes.use_sticky_edges = False
            axes.margins(x=0.14)
            axes.axvline(0, color=INK, linewidth=0.8)
        if len(series.low):
            axes.hlines(at, series.low, series.high, color=INK, linewidth=1.2)
    if chart.baseline:
        axes.axvline(chart.baseline[1], color=SERIES[1], linestyle="--", linewidth=1.2, label=_label(chart.baseline[0]))
    axes.set_yticks(places, [_wrapped(name) for name in chart.series[0].x])
    axes.set(
        ylim=(len(places) - 0.4, -0.6),
        xlabel=textwrap.fill(printable(chart.y_label), 36),
        ylabel=printable(chart.x_label),
    )
    if "y" in chart.percent:
        _as_percent(axes.xaxis)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


_FORMS: dict[str, Callable[[Axes, Chart], None]] = {"lines": _lines, "points": _lines, "bars": _bars, "heat": _heat}
