"""Where the table lies among titles, notes, totals and empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from segment.data.spelling import MISSING_IN_NUMBERS, folded, trimmed
from segment.data.table import refuse_patterns
from segment.errors import SegmentError
from segment.wording import counted, quoted, shortened

HEAD_ROWS = 200
_NUMERIC = re.compile(r"[-+($€£]*\d[\d.,/: -]*[%)]?")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_TOTAL = r"(?i)^\s*((grand |overall |sub ?-?)?totals?|sum|average|mean)\b.{0,20}$"
_FOOTNOTE = re.compile(
    r"(sources?|notes?|generated|exported|printed|page \d+)\b|[*#]+ |[`©]|\(?\d+ rows?\b", re.IGNORECASE
)
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]|usd|eur|gbp|kg|km|cm|years|days|hours|points", re.IGNORECASE)
_MOST_ROWS_TO_SEARCH = 500_000  # for subtotals, which belong to tables made by hand
_MOST_FOOTER_ROWS = 20


class Header(NamedTuple):
    row: int
    names: list[str]  # "" where a column has none
    notes: list[str]


def find_header(rows: Sequence[Sequence[str]], source: str, stated: int | None) -> Header:
    """The header is the first row that is about as full as the table beneath it."""
    cells = [[trimmed(cell) for cell in row] for row in rows]
    filled = [i for i, row in enumerate(cells) if any(row)]
    if not filled:
        raise SegmentError(f"{source} is empty. Export it again, with a row of column names and then the data.")
    if stated is not None and stated - 1 not in filled:
        raise SegmentError(f"Row {stated} of {source} holds no column names. Give another header_row (--header-row).")
    at = _likely_header(cells, filled) if stated is None else stated - 1
    names = [re.sub(r"\s*[\r\n]\s*", " ", name) for name in cells[at]]
    if stated is None and 2 * sum(bool(_DECIMAL.fullmatch(name)) for name in names) >= sum(map(bool, names)):
        raise SegmentError(
            f"Row {at + 1} of {source} holds values such as {quoted(filter(None, names), most=2)}, not column names. "
            f"Add a row of names, or pass header_row={at + 1} (--header-row) if these are the names."
        )
    if repeated := [name for name, n in Counter(names).items() if name and n > 1]:
        raise SegmentError(
            f"Row {at + 1} of {source} has more than one column named {quoted(repeated)}. Give each its own name."
        )
    refuse_patterns(names, source)
    above = [i for i in filled if i < at]
    notes = (
        [f"Skipped {counted(len(above), 'row')} above the column names: {_shown(cells[above[0]])}."] if above else []
    )
    return Header(at, names, notes)


def _likely_header(cells: list[list[str]], filled: list[int]) -> int:
    width = len({j for i in filled[len(filled) // 2 :] for j, cell in enumerate(cells[i]) if cell})
    usual = sorted(len(cells[i]) for i in filled)[len(filled) // 2]
    width = min(width, usual)  # one ragged line must not move the header
    enough = max(min(2, width), min(width - 1, 0.8 * width))
    several = [i for i in filled if sum(map(bool, cells[i])) >= min(2, width)] or filled
    for place, i in enumerate(filled[:30]):
        names, below = [cell for cell in cells[i] if cell], filled[place + 1 : place + 2]
        if _is_data(cells, i) and i != several[0]:
            return max(above for above in several if above < i) if i > several[0] else i
        if len(names) < enough or (names[0].endswith(":") and len(names) == 2):
            unnamed_index = len(cells[i]) == usual == len(names) + 1 == width and not cells[i][0]
            if not unnamed_index:
                continue
        if below and _heads_numbers(cells, below[0]):
            fuller = sum(map(bool, cells[below[0]])) > len(names)
            apart = below[0] > i + 1 and len(names) <= 2  # export details above a narrow table
            if fuller or len(set(names)) < len(names) or apart:
                continue
        return i
    return several[0]


def _is_data(cells: list[list[str]], at: int) -> bool:
    """Whether a row is mostly numbers other than years, or has a value that comes again beneath it."""
    row, names = cells[at], [cell for cell in cells[at] if cell]
    if _mostly_numbers(names) and len(names) > 1 and not all(re.fullmatch(r"\d{4}", name) for name in names[1:]):
        return True
    others = [other for other in cells[at + 1 :] if other != row]
    return len(names) > 1 and any(
        cell and cell == again for other in others for cell, again in zip(row, other, strict=False)
    )


def _heads_numbers(cells: list[list[str]], at: int) -> bool:
    """Whether a row is all distinct words, one of them on top of a column of numbers."""
    names = [cell for cell in cells[at] if cell]
    if (
        len(set(names)) < len(names)
        or _is_data(cells, at)
        or any(_NUMERIC.fullmatch(n) or folded(n) in MISSING_IN_NUMBERS for n in names)
    ):
        return False
    columns = ([row[j] for row in cells[at + 1 : at + 20] if j < len(row) and row[j]] for j in range(len(cells[at])))
    return any(name and _mostly_numbers(column) for name, column in zip(cells[at], columns, strict=True))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells) > len(cells)


def _shown(row: Sequence[object]) -> str:
    return repr(shortened(" | ".join(str(cell).strip() for cell in row if cell not in (None, "")), 60))


def is_footnote(row: Sequence[object], after_gap: bool) -> bool:
    texts = [str(cell).strip() for cell in row if cell is not None and str(cell).strip()]
    return len(texts) == 1 and bool(_FOOTNOTE.match(texts[0]) or (after_gap and " " in texts[0]))


def trim_body(frame: pl.DataFrame, names: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """Name the columns, and take out what is not data. Everything taken out is reported."""
    notes = []
    kept: dict[str, pl.Series] = {}
    for position, (name, series) in enumerate(zip(names, frame, strict=True), 1):
        if not name and not _blank(series).all():
            name = f"column_{position}" + "_" * (f"column_{position}" in names)
            notes.append(f"Column {position} has no name, so it is called {name!r}.")
        if name:
            kept[name] = series
    if len(kept) < len(names):
        notes.append(f"Skipped {counted(len(names) - len(kept), 'column')} with no name and no values.")
    frame = pl.DataFrame(kept)

    end = _end_of_data(frame)
    footer = [row for row in frame.slice(end).rows() if any(str(cell or "").strip() for cell in row)]
    if footer:
        notes.append(f"Skipped {counted(len(footer), 'row')} of notes below the data: {_shown(footer[0])}.")
    frame = frame.head(end)
    unwanted = {
        "empty row": _empty_rows(frame) if frame.width > 1 else [],  # in a single column, that is a missing value
        "repeated header row": _header_rows(frame),
        "total or subtotal row": _total_rows(frame),
    }
    notes += [f"Skipped {counted(len(rows), what)}." for what, rows in unwanted.items() if len(rows)]
    if rows := [row for found in unwanted.values() for row in found]:
        frame = frame.filter(pl.repeat(True, frame.height, eager=True).scatter(sorted(set(rows)), False))
    if _starts_with_units(frame):
        notes.append(f"Skipped a row of units below the column names: {_shown(frame.row(0))}.")
        frame = frame.slice(1)
    return frame, notes


def _blank(series: pl.Series) -> pl.Series:
    return (series.str.strip_chars() == "").fill_null(True) if series.dtype == pl.String else series.is_null()


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    rows = None
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):
        rows = _blank(series).arg_true() if rows is None else rows.filter(_blank(series.gather(rows)))
        if rows.is_empty():
            break
    return pl.Series(dtype=pl.UInt32) if rows is None else rows


def _end_of_data(frame: pl.DataFrame) -> int:
    tail = [[str(cell).strip() for cell in row if cell is not None] for row in frame.tail(_MOST_FOOTER_ROWS).rows()]
    tail = [[cell for cell in row if cell] for row in tail]
    start = frame.height - len(tail)
    while tail:
        last_full = max((i for i, row in enumerate(tail) if len(row) > 1), default=len(tail))
        after_gap = not all(tail[last_full:])
        footnote = frame.width > 1 and is_footnote(tail[-1], after_gap)
        if tail[-1] and not footnote:
            break
        tail.pop()
    return start + len(tail)


def _header_rows(frame: pl.DataFrame) -> list[int]:
    """The header again, where exports were joined; and the two rows of questions and ids that Qualtrics adds."""
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes) or not frame.height:
        return []
    last = frame[:, -1]
    found = [
        at
        for at in (last == last.name).arg_true().head(10_000)
        if [trimmed(c or "") for c in frame.row(at)] == frame.columns
    ]
    return [0, 1, *found] if frame.height > 1 and (last[1] or "").startswith('{"ImportId"') else found


def _total_rows(frame: pl.DataFrame) -> list[int]:
    """Rows labelled Total or the like that leave a full column blank, or hold the sum of the rows above."""
    start = 0 if frame.height <= _MOST_ROWS_TO_SEARCH else frame.height - _MOST_FOOTER_ROWS
    labels = [series.slice(start) for series in frame.get_columns()[:3] if series.dtype == pl.String]
    labelled = sorted({start + at for series in labels for at in series.str.contains(_TOTAL).arg_true().head(2_000)})
    if not labelled or len(labelled) > max(2, frame.height / 3):
        return []
    others = frame.filter(pl.repeat(True, frame.height, eager=True).scatter(labelled, False))
    full = [series.name for series in others if not _blank(series).any()]
    sums: dict[str, Any] = {
        series.name: series.cast(pl.Float64, strict=False).sum()
        for series in others
        if series.dtype == pl.String or series.dtype.is_numeric()
    }

    def is_total(at: int) -> bool:
        row = frame.slice(at, 1)
        cells = {name: row[name].cast(pl.Float64, strict=False).item() for name in sums}
        adds_up = any(
            total and cells[name] and abs(cells[name] - total) <= 1e-6 * abs(total) for name, total in sums.items()
        )
        return adds_up or any(_blank(row[name]).item() for name in full)

    return [at for at in labelled if is_total(at)]


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """A first row with a word over each column of numbers that it fills, and nothing over the others."""
    if frame.height < 3:
        return False
    first, *below = ([str("" if cell is None else cell).strip() for cell in row] for row in frame.head(20).rows())
    over_numbers = []
    for j, cell in enumerate(first):
        if _mostly_numbers([row[j] for row in below if row[j]]):
            over_numbers.append(cell)
        elif cell and cell[0] not in "([" and folded(cell) not in ("-", "text", "unit", "units"):
            return False
    words = [cell for cell in over_numbers if cell and folded(cell) not in MISSING_IN_NUMBERS]
    plausible = any(map(_UNIT.fullmatch, words)) or len(set(words)) > 1
    return plausible and not any(char.isdigit() for word in words for char in word)
