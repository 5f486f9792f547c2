"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
from collections.abc import Sequence
from pathlib import Path
from types import NoneType
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from segment.base.errors import unknown
from segment.base.wording import clock, counted, quoted
from segment.io.cell_formats import CellFormats, Span, unit_shown_by
from segment.io.dates import times_if_possible
from segment.io.header import HEAD_ROWS, find_header
from segment.io.layout import body_of
from segment.io.numbers import whole_if_possible
from segment.io.table import Reading, ReadOptions, Saved, Table
from segment.io.values import label_of

Cells = Sequence[Any]
_ROWS_OF_A_SURE_TABLE = 30
_NUMBERS = {int, float}


def read_workbook(source: Path | bytes, name: str, options: ReadOptions) -> Table:
    content = source.read_bytes() if isinstance(source, Path) else source
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    title, rows, styles = _chosen_sheet(book, content, name, options)
    where = name if len(book.sheet_names) == 1 else f"the sheet {title!r} of {name}"
    head = [[_text(cell) or "" for cell in row] for row in rows[: HEAD_ROWS + (options.header_row or 0)]]
    header = find_header(head, where, options.header_row)
    places: Sequence[int] = range(header.row + 1, len(rows))
    columns: list[Cells] = list(zip(*rows[header.row + 1 :], strict=True)) or [()] * len(header.names)

    def formats_of(j: int) -> list[Any]:
        return list(map(styles.formats.get(j, {}).get, places))

    def typed(j: int, cells: Cells) -> tuple[pl.Series, Reading]:
        return _typed(cells, formats_of(j) if styles.may_show_units and j in styles.formats else None)

    found = [typed(j, cells) for j, cells in enumerate(columns)]
    body = body_of(pl.DataFrame([series.alias(str(j)) for j, (series, _) in enumerate(found)]), header.names)
    if body.rows is not None:  # without its totals and notes, a column may be of one type
        kept = body.rows.tolist()
        places, columns = [places[i] for i in kept], [[cells[i] for i in kept] for cells in columns]
        found = [typed(j, cells) for j, cells in enumerate(columns)]
    position = dict(zip(body.frame.columns, body.columns, strict=True))
    frame = pl.DataFrame([found[j][0].alias(column) for column, j in position.items()])

    def as_saved() -> Saved:
        stored = {column: pl.Series(columns[j], dtype=pl.Object) for column, j in position.items()}
        formats = {column: pl.Series(formats_of(j), dtype=pl.Object) for column, j in position.items()}
        return Saved(frame, "excel", stored, formats)

    notes = header.notes + body.notes
    if options.sheet is None and len(book.sheet_names) > 1:
        others = quoted(other for other in book.sheet_names if other != title)
        notes.append(f"Read the sheet {title!r}, not {others}. Choose another with sheet= (--sheet).")
    readings = {column: found[j][1] for column, j in position.items()}
    return Table(frame, name, notes=notes, readings=readings, typed=False, as_saved=as_saved)


def _chosen_sheet(
    book: CalamineWorkbook, content: bytes, name: str, options: ReadOptions
) -> tuple[str, list[list[Any]], CellFormats]:
    """The sheet asked for, or else the first that holds a table rather than a few notes."""
    titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = {sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
    if options.sheet is not None:
        by_key = {str(i): title for i, title in enumerate(book.sheet_names, 1)} | {t.casefold(): t for t in titles}
        if str(options.sheet).casefold() not in by_key:
            raise unknown("sheet", options.sheet, titles, f" in {name}")
        titles = [by_key[str(options.sheet).casefold()]]
    seen = []
    for title in titles:
        styles = CellFormats(content, title)
        sheet = book.get_sheet_by_name(title, load_merged_cells=not styles.is_open_document)
        head = sheet.to_python(nrows=HEAD_ROWS, empty_as_none=True)
        full_rows = sum(len(row) - row.count(None) > 1 for row in head)
        seen.append(((title in visible, full_rows, len(head)), title, sheet, styles))
        if title in visible and full_rows >= _ROWS_OF_A_SURE_TABLE:
            break
    _, title, sheet, styles = max(seen, key=lambda entry: entry[0])
    rows = sheet.to_python(skip_empty_area=False, empty_as_none=True, preserve_errors=True)
    _fill_down(rows, styles.merged if styles.is_open_document else sheet.merged_cell_ranges)
    return title, rows, styles


def _fill_down(rows: list[list[Any]], merged: list[Span]) -> None:
    """A merged cell holds for all its rows."""
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1] if rows and column < len(rows[0]) else ():
            row[column] = rows[top][column]


def _typed(cells: Cells, formats: Cells | None) -> tuple[pl.Series, Reading]:
    """Cells of one type keep it. Percentages, and any mixture, become the text that a person would have typed."""
    kinds, reading = set(map(type, cells)) - {NoneType}, Reading()
    if CellError in kinds:
        errors = [cell.value for cell in cells if isinstance(cell, CellError)]
        reading.notes.append(f"read {quoted(sorted(set(errors)))} as missing ({counted(len(errors), 'value')}).")
        cells, kinds = [None if isinstance(cell, CellError) else cell for cell in cells], kinds - {CellError}
    if formats is not None:
        units = [unit_shown_by(f) if type(cell) in _NUMBERS else "" for cell, f in zip(cells, formats, strict=True)]
        if len(shown := set(units) - {""}) > 1 or "%" in shown:
            return _as_text(cells, units, reading), reading
        reading.unit = "".join(shown)
    if kinds and kinds <= _NUMBERS:
        return whole_if_possible(pl.Series(cells, dtype=pl.Float64, strict=False)), reading
    if kinds in ({str}, {bool}):
        return pl.Series(cells), reading
    if kinds & {dt.time, dt.timedelta} and all(cell is None or _elapsed(cell) is not None for cell in cells):
        durations = pl.Series(list(map(_elapsed, cells)), dtype=pl.Duration("us"))
        return durations if dt.timedelta in kinds else times_if_possible(durations), reading
    if kinds and kinds <= {dt.date, dt.datetime}:
        return pl.Series(cells, dtype=pl.Datetime("us") if dt.datetime in kinds else pl.Date, strict=False), reading
    return _as_text(cells, [""] * len(cells), reading), reading


def _as_text(cells: Cells, units: list[str], reading: Reading) -> pl.Series:
    text = pl.Series(list(map(_text, cells, units)), dtype=pl.String)
    if any(type(cells[i]) is float for i in text.str.contains(r"\.\d{3}(\D|$)").arg_true()):
        reading.decimal = "."  # or the number cell 1.125 could pass for thousands
    return text


def _elapsed(cell: object) -> dt.timedelta | None:
    """Past 24 hours, a cell that is formatted as a time of day comes as a date in 1900."""
    if isinstance(cell, dt.time):
        return dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.date) and cell.year == 1900:
        moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
        return moment - dt.datetime(1899, 12, 31 if moment.month < 3 else 30)  # Excel counts a 29 February
    return cell if isinstance(cell, dt.timedelta) else None


def _text(cell: Any, unit: str = "") -> str | None:
    if cell is None or isinstance(cell, CellError):
        return None
    if unit:
        return f"{100 * cell:.15g}%" if unit == "%" else f"{label_of(cell)} {unit}"
    return clock(cell.total_seconds()) if isinstance(cell, dt.timedelta) else label_of(cell)
