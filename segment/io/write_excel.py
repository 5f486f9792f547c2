"""Workbooks. Text is always written as text, so it can never become a formula or a link."""

import datetime as dt
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from python_calamine import CellError

from segment.base.errors import SegmentError
from segment.base.page import MASKED
from segment.base.wording import clock
from segment.io.table import Saved

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_DATE_FORMATS: dict[type, str] = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.time: "hh:mm:ss"}
_DATE_FORMATS[dt.timedelta] = "[h]:mm:ss"
_EXACT_DIGITS = 10**15
_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")  # those that a formula can spell


class _InFull(float):
    """xlsxwriter prints 16 digits of a number, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


@contextmanager
def new_workbook(path: Path) -> Iterator[Any]:
    with (
        path.open("wb") as stream,
        xlsxwriter.Workbook(stream, {"constant_memory": True, "remove_timezone": True}) as book,
    ):
        yield book


def write_frame(frame: pl.DataFrame, path: Path, saved: Saved) -> None:
    """The cells that came from a workbook go back as they were, with their number formats."""
    cells = saved.stored if saved.package == "excel" else {}
    frame = pl.DataFrame(
        [cells[series.name].alias(series.name) if series.name in cells else writable(series) for series in frame]
    )
    longest = max((series.str.len_chars().max() or 0 for series in frame if series.dtype == pl.String), default=0)
    if frame.height > MOST_ROWS or frame.width > MOST_COLUMNS or longest > MOST_CHARACTERS:  # type: ignore[operator]
        raise SegmentError(
            f"A workbook holds at most {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CHARACTERS:,} characters "
            "in a cell. Write .csv or .parquet instead."
        )
    with new_workbook(path) as book:
        add_table(book, "data", frame, {name: formats.to_list() for name, formats in saved.formats.items()})


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    # xlsxwriter copies text of the form <r>...</r> into the file as markup; written in runs, it is escaped.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text, style)


def add_table(
    book: Any, name: str, frame: pl.DataFrame, formats: Mapping[str, Sequence[Any]], hidden: Collection[int] = ()
) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": 1, "bottom": 1})
    style_of = cache(lambda pattern: pattern and book.add_format({"num_format": pattern}))
    for column, series in enumerate(frame):
        sample = ["0" * 9 if isinstance(cell, float) else str(cell) for cell in series.head(200).to_list()]
        sheet.set_column(column, column, min(80, max(map(len, [series.name, *sample])) + 2))
        write_text(sheet, 0, column, series.name, bold)
    sheet.freeze_panes(1, 0)
    numeric, patterns = [dtype.is_numeric() for dtype in frame.dtypes], [formats.get(name) for name in frame.columns]
    for row, values in enumerate(frame.iter_rows(), 1):
        for column, (value, own) in enumerate(zip(values, patterns, strict=True)):
            style = style_of((own and own[row - 1]) or _DATE_FORMATS.get(type(value)))
            if value is None:
                if numeric[column] and row - 1 in hidden:
                    sheet.write_string(row, column, MASKED)
            elif isinstance(value, str) or (isinstance(value, float) and math.isinf(value)):
                write_text(sheet, row, column, str(value), style)
            elif isinstance(value, float):
                sheet.write_number(
                    row, column, int(value) if abs(value) < 1e15 and not value % 1 else _InFull(value), style
                )
            elif isinstance(value, CellError):
                error = value.value if value.value in _ERRORS else "#N/A"
                sheet.write_formula(row, column, f"={error}", style, error)
            else:
                sheet.write(row, column, value, style)


def writable(series: pl.Series) -> pl.Series:
    """As text, whatever Excel would change: long identifiers, extreme dates, and types that it lacks."""
    if series.dtype.is_float():
        return series.fill_nan(None)
    too_long = series.dtype.is_integer() and (series.cast(pl.Float64).abs() >= _EXACT_DIGITS).any()
    out_of_range = series.dtype in (pl.Date, pl.Datetime) and not series.dt.year().is_between(1901, 9998).all()
    if series.dtype == pl.Duration and (series.dt.total_microseconds() < 0).any():
        return pl.Series(series.name, [None if v is None else clock(v.total_seconds()) for v in series], pl.String)
    native = series.dtype.is_numeric() or series.dtype.is_temporal() or series.dtype in (pl.String, pl.Boolean)
    if native and not (too_long or out_of_range):
        return series
    return pl.Series(series.name, [None if value is None else str(value) for value in series.to_list()], pl.String)
