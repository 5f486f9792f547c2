"""Charts as plain columns of numbers, from which Excel and PowerPoint draw charts that can be edited."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from segment.base.page import Chart, Page, Series
from segment.render.colours import LINE, SERIES, series_colour
from segment.render.text import printable

_MOST_SERIES = 12
_MOST_POINTS = 2_000


class Line(NamedTuple):
    name: str
    x: list[float]
    y: list[float | None]
    colour: str
    joined: bool
    dashed: bool


def is_native(chart: Chart) -> bool:
    """Heat maps, drawings, waterfalls and axes of names have no plain counterpart."""
    plain = chart.form != "heat" and not (chart.bare or chart.rows or chart.x_ticks or chart.y_ticks)
    fits = all(0 < len(series.x) <= _MOST_POINTS and not series.start and not series.labels for series in chart.series)
    return plain and fits and 0 < len(chart.series) <= _MOST_SERIES


def charts_of(page: Page) -> list[Chart]:
    return [part for part in page.parts if isinstance(part, Chart) and is_native(part)]


def bottom_of(chart: Chart) -> float | None:
    """Bars start at 0, or their lengths mislead."""
    return 0.0 if chart.form == "bars" and not any(y < 0 for series in chart.series for y in series.y) else None


def categories_of(chart: Chart) -> list[str]:
    return [printable(str(text)) for text in chart.series[0].x]


def lines_of(chart: Chart) -> list[Line]:
    """Bars have no `x`."""
    found = []
    for place, series in enumerate(chart.series):
        colour = (
            LINE
            if series.reference
            else SERIES[place % len(SERIES)]
            if series.colour is None
            else series_colour(series.colour)
        )
        x, y = ([], _known(series.y)) if chart.form == "bars" else _points(series)
        name = printable(series.name or chart.y_label or chart.title)
        found.append(Line(name, x, y, colour, (series.form or chart.form) != "points", series.reference))
    return found


def _known(values: Iterable[float | None]) -> list[float | None]:
    return [float(value) if value is not None and math.isfinite(value) else None for value in values]


def _points(series: Series) -> tuple[list[float], list[float | None]]:
    pairs = [(x, y) for x, y in zip(_known(map(float, series.x)), _known(series.y), strict=True) if x is not None]
    if series.form == "steps":
        pairs = [
            point
            for (x, y), (_, before) in zip(pairs, pairs[:1] + pairs, strict=False)
            for point in ((x, before), (x, y))
        ]
    return [x for x, _ in pairs], [y for _, y in pairs]


def number_format(chart: Chart, axis: str) -> str:
    return "0%" if axis in chart.percent else "General"


def top_of(chart: Chart, lines: list[Line], axis: str) -> float | None:
    """Left to themselves, the programs run an axis of shares to 120%."""
    most = max((value or 0 for line in lines for value in getattr(line, axis)), default=0)
    return 1 if axis in chart.percent and 0.9 < most <= 1 + 1e-9 else None
