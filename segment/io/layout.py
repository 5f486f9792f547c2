"""Which rows and columns under the header are data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Ints
from segment.base.wording import counted, quoted
from segment.io.header import shown
from segment.io.spelling import trimmed
from segment.io.totals import find_totals

_FOOTNOTE = re.compile(
    r"(sources?|notes?|generated|exported|printed|page \d+)\b|[*#]+ |[`©]|\(?\d+ rows?\b", re.IGNORECASE
)
_MOST_FOOTER_ROWS = 20


class Body(NamedTuple):
    frame: pl.DataFrame
    rows: Ints | None  # of the frame that was given, if not all
    columns: list[int]
    notes: list[str]


def is_footnote(row: Sequence[object], after_gap: bool) -> bool:
    texts = [str(cell).strip() for cell in row if cell is not None and str(cell).strip()]
    return len(texts) == 1 and bool(_FOOTNOTE.match(texts[0]) or (after_gap and " " in texts[0]))


def body_of(frame: pl.DataFrame, names: Sequence[str]) -> Body:
    """Name the columns, and take out what is not data. Everything taken out is reported."""
    notes, kept, height = [], dict[int, pl.Series](), frame.height
    for j, (name, series) in enumerate(zip(names, frame, strict=True)):
        if not name and not _blank(series).all():
            name = f"column_{j + 1}" + "_" * (f"column_{j + 1}" in names)
            notes.append(f"Column {j + 1} has no name, so it is called {name!r}.")
        if name:
            kept[j] = series.alias(name)
    if len(kept) < len(names):
        notes.append(f"Skipped {counted(len(names) - len(kept), 'column')} with no name and no values.")
    frame = pl.DataFrame(list(kept.values()))

    end = _end_of_data(frame)
    if footer := [row for row in frame.slice(end).rows() if any(str(cell or "").strip() for cell in row)]:
        notes.append(f"Skipped {counted(len(footer), 'row')} of notes below the data: {shown(footer[0])}.")
    frame, rows = frame.head(end), None if end == height else np.arange(end)

    def skip(unwanted: list[int], what: str, quote: bool = False) -> None:
        nonlocal frame, rows
        if unwanted:
            example = f": {shown(frame.row(unwanted[0]))}" if quote else ""
            notes.append(f"Skipped {counted(len(unwanted), what)}{example}.")
            others = np.delete(np.arange(frame.height), unwanted)
            frame, rows = frame[others], others if rows is None else rows[others]

    if frame.width > 1:  # in a single column, an empty row is a missing value
        skip(_empty_rows(frame), "empty row")
        skip(_header_rows(frame), "repeated header row")
        totals = find_totals(frame)
        if totals.unproved:
            notes.append(
                f"Kept {counted(len(totals.unproved), 'row')} as data, since their numbers were not shown to be "
                f"the sum, mean or count of others: {quoted(totals.unproved, most=10)}. Delete any that are totals."
            )
        skip(totals.rows, "total or subtotal row", quote=True)
    return Body(frame, rows, list(kept), notes)


def _blank(series: pl.Series) -> pl.Series:
    return (series.str.strip_chars() == "").fill_null(True) if series.dtype == pl.String else series.is_null()


def _empty_rows(frame: pl.DataFrame) -> list[int]:
    first, *others = sorted(frame, key=lambda series: series.dtype == pl.String)
    rows = _blank(first).arg_true()
    for series in others:
        if rows.is_empty():
            break
        rows = rows.filter(_blank(series.gather(rows)))
    return rows.to_list()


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
    """The header again, where exports were joined."""
    if any(dtype != pl.String for dtype in frame.dtypes):
        return []
    last = frame[:, -1]
    rows = (last == last.name).arg_true().head(10_000)
    return [at for at in rows if [trimmed(cell or "") for cell in frame.row(at)] == frame.columns]
