"""Masked figures in words, and a page without what would give a small count away."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.masking import ranges_of
from segment.base.page import IN_WORDS, Chart, Page, Sheet, grounds_of
from segment.base.wording import count, figure, percent


def count_range(low: float, high: float) -> str:
    if high - low < 1e-6:
        return count(high)
    low, high = math.floor(low + 1e-6), math.ceil(high - 1e-6)
    return f"{low:,} to {high:,}" if low > 0 else f"under {high + 1:,}"


def share_range(low: float, high: float) -> str:
    """Rounded outwards to whole percents. "over" and "under" are strict."""
    if high - low < 1e-9:
        return percent(high)
    start, end = math.floor(100 * low + 1e-7), math.ceil(100 * high - 1e-7)
    if start == 0 and end < 99:
        return f"under {math.floor(100 * high + 1e-7) + 1}%"
    return f"over {math.ceil(100 * low - 1e-7) - 1}%" if end == 100 and start > 1 else f"{start}% to {end}%"


def blur_for(error: Floats) -> Floats:
    """A round step for a mean whose size is masked: the mean of whole numbers, in full, would tell its denominator."""
    power = 10.0 ** np.floor(np.log10(np.where(error > 0, error, 1)))
    return np.where(error > 0, power * np.select([error <= 2 * power, error <= 5 * power], [2, 5], 10), 0)


def figure_range(low: float, high: float, blur: float = 0) -> str:
    """Rounded outwards, to the first digit of its width, or to steps of `blur`."""
    if blur:
        low, high = math.floor(low / blur) * blur, (math.floor(high / blur) + 1) * blur
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return figure(high)
    step = 10.0 ** math.floor(math.log10(max(high - low, 1e-3 * max(abs(low), abs(high)))))
    return f"{figure(math.floor(low / step + 1e-9) * step)} to {figure(math.ceil(high / step - 1e-9) * step)}"


def in_words(name: str, texts: list[str]) -> pl.Series:
    return pl.Series(name, texts, IN_WORDS)


def counts_in_words(name: str, low: Floats, high: Floats) -> pl.Series:
    return in_words(name, list(map(count_range, low, high)))


def roughly(value: float | None, min_cell: float, is_share: bool, is_count: bool) -> str:
    """A figure that was made from stand-ins for the masked counts."""
    if value is None or math.isnan(value):
        return ""
    if is_count:
        return "few" if value < 1.5 * min_cell else f"about {count(min_cell * round(value / min_cell))}"
    return f"about {value:z.0%}" if is_share else f"about {figure(float(f'{value:.2g}'))}"


def approximate(sheet: Sheet, min_cell: float) -> Sheet:
    figures = [series for series in sheet.frame.get_columns()[1:] if series.dtype.is_numeric()]
    words = (
        in_words(s.name, [roughly(v, min_cell, s.name in sheet.percent, s.name in sheet.counts) for v in s])
        for s in figures
    )
    return replace(sheet, frame=sheet.frame.with_columns(words), counts=())


def masked(page: Page, min_cell: float) -> Page:
    """Without whatever shows single rows or gives a small count away, and with the sheets' small counts as ranges."""
    parts: list[Sheet | Chart] = []
    withheld: list[str] = []
    small: list[Sheet | Chart] = []
    for part in page.parts:
        if part.least is not None and part.least < min_cell:
            withheld.append(part.title)
            small.append(part)
        elif not part.rows:
            parts.append(shown := _masked_sheet(part, min_cell) if isinstance(part, Sheet) else part)
            small += [part] if shown is not part else []
    names, quotes = {part.name for part in small}, {text for part in small for text in part.quoted_in}

    def safe(text: str) -> bool:
        return names.isdisjoint(grounds_of(text)) and text not in quotes

    notes = [
        *filter(safe, page.notes),
        f"Counts below {figure(min_cell)} are masked: they, and those that would give them away, are shown as ranges. "
        'Figures marked "about", and charts, use the middle of each range. Whatever shows single rows is left out.',
    ]
    if withheld:
        notes.append(f"Withheld, since a small count could be worked out: {'; '.join(dict.fromkeys(withheld))}.")
    if quotes or not all(map(safe, [*page.opening, *page.notes, *page.figures.values()])):
        notes.append("Findings, figures and notes that rest on a small count are left out.")
    return replace(
        page,
        findings=list(filter(safe, page.findings)),
        cautions=list(filter(safe, page.cautions)),
        figures={label: value for label, value in page.figures.items() if safe(label) and safe(value)},
        parts=parts,
        notes=notes,
        reading=["The notes on reading the file quote its cells, so they are left out."] if page.reading else [],
    )


def _masked_sheet(sheet: Sheet, min_cell: float) -> Sheet:
    if not sheet.counts or not sheet.frame.height:
        return sheet
    counts = np.nan_to_num(np.column_stack([sheet.frame[name].cast(pl.Float64).to_numpy() for name in sheet.counts]))
    ranges = ranges_of(counts, min_cell)
    if not len(hidden := np.flatnonzero(~ranges.exact[:-1])):
        return sheet
    figures = [series for series in sheet.frame.get_columns()[1:] if series.dtype.is_numeric()]
    frame = sheet.frame.with_columns(series.clone().scatter(hidden, None) for series in figures)
    frame = frame.with_columns(map(counts_in_words, sheet.counts, ranges.low[:-1].T, ranges.high[:-1].T))
    return replace(sheet, frame=frame, hidden=[*sheet.hidden, *hidden.tolist()], counts=())
