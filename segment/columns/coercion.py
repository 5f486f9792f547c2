"""Reading new values as the numbers or dates that a model expects.

A value's meaning comes from its own text, the options, the file's separator and what the model remembers. The other
rows can only settle what all of those leave open, or show that they mislead; the file is then refused.
"""

from dataclasses import dataclass, field, replace

import msgspec
import polars as pl

from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import quoted
from segment.columns.column import Column
from segment.io.dates import may_start_with_a_year, parse_clocks, parse_dates
from segment.io.interpretation import conventions, interpret, without
from segment.io.numbers import Spelt, as_number, cast_numbers, open_mark, with_bounds, with_dashes, without_words
from segment.io.spelling import as_code, means_missing, means_no_number
from segment.io.table import DateOrder, DecimalMark, Table
from segment.io.units import FRACTION, PERCENT, Conversion, conversion, converted
from segment.io.values import Kind, kind_of, widened

_ROWS_OF_EVIDENCE = 5_000
_MOST_WORDS = 1_000


@dataclass
class Coerced:
    values: pl.Series  # of a type that `numbers_of` puts on the column's scale
    notes: list[Note] = field(default_factory=list)
    doubtful: pl.Series | None = None  # values that could not be read, or could have been meant otherwise
    unread: list[str] = field(default_factory=list)
    unsettled: str | None = None  # the error to give, where no value shows the scale and no row can be flagged

    def doubt(self, flags: pl.Series) -> None:
        self.doubtful = flags if self.doubtful is None else self.doubtful | flags


def coerce(column: Column, series: pl.Series, table: Table) -> Coerced:
    if kind_of(series.dtype) == "text":
        found = _from_text(column, series.cast(pl.String), table)
    else:
        found = Coerced(widened(series))
        if series.dtype.is_numeric():
            _convert(column, found, table.reading(series.name).unit, series)
    values, kind = found.values, kind_of(found.values.dtype)
    in_seconds = column.kind == "duration" and values.dtype.is_numeric()
    if kind and values.count() and _noun(kind) != _noun(column.kind) and not in_seconds:
        raise SegmentError(
            f"The column {series.name!r} should hold {_noun(column.kind)}, as in training, but it holds "
            f"{_noun(kind)} such as {values.drop_nulls()[0]}. Save it as {_noun(column.kind)}."
        )
    if getattr(values.dtype, "time_zone", "UTC") not in (None, "UTC") and not column.zoned:
        found.notes.append(
            Note("these times have a zone and training's had none, so they were compared as UTC.", "zone")
        )
    if column.kind in ("date", "datetime") and kind != column.kind:
        values = values.dt.convert_time_zone("UTC") if getattr(values.dtype, "time_zone", None) else values
        values = values.cast(pl.Date if column.kind == "date" else pl.Datetime("us"))
    found.values = without(values, column.missing)
    found.notes = [msgspec.structs.replace(note, column=column.name) for note in found.notes]
    return found


def wrong_kind(column: Column, words: list[str]) -> SegmentError:
    return SegmentError(
        f"The column {column.name!r} should hold {_noun(column.kind)}, but it holds {quoted(words)}. "
        "Write its values as they were in training; name any that mean missing with missing= (--missing)."
    )


def _from_text(column: Column, text: pl.Series, table: Table) -> Coerced:
    if codes := {name: code for code, name in table.reading(text.name).spellings.items() if as_code(code)}:
        text = text.replace(codes)
    if words := [word for word in column.missing if not as_code(word.strip())]:
        text = text.replace(words, None)
    if column.kind == "boolean":
        text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    if column.kind in ("date", "datetime"):
        found = Coerced(_dates(column, text, table))
    elif column.kind in ("time", "duration"):
        found = Coerced(parse_clocks(text))
        if column.kind == "duration" and found.values.null_count() > text.null_count():
            clocks, found = found.values, _numbers(column, text.set(found.values.is_not_null(), None), table)
            found.values = (clocks.dt.total_microseconds() / 1e6).fill_null(found.values)
    else:
        found = _numbers(column, text, table)
    unread = text.filter(found.values.is_null() & text.is_not_null()).unique().sort()
    blank = [word for word in unread.head(_MOST_WORDS) if means_no_number(word, column.missing)]
    found.unread = unread.filter(~unread.is_in(blank)).to_list()
    if found.unread:
        found.doubt(flags := text.is_in(found.unread).fill_null(False))
        found.notes.append(Note(f"read {quoted(found.unread)} as missing.", "unread", values=int(flags.sum())))
    return found


def _numbers(column: Column, text: pl.Series, table: Table) -> Coerced:
    stated, unit = _stated_mark(text.name, table), table.reading(text.name).unit
    units: pl.Series | str = unit
    plain = cast_numbers(text) if (stated or column.decimal) != "," else None
    if plain is not None:
        values = plain.values
    elif (stated or (column.kind == "number" and column.decimal)) == "." and (bare := without_words(text)) is not None:
        values = bare.cast(pl.Float64).fill_nan(None)
    else:
        spelt = Spelt(text)
        comma = stated == "," if stated or not spelt.open.any() else _reads_by_comma(column, spelt, table)
        values, units = spelt.for_rows(as_number(spelt.digits(comma))), spelt.for_rows(spelt.unit.replace("", unit))
    found = Coerced(values)
    _convert(column, found, units, text)
    if found.values.null_count() > text.null_count():
        if not means_missing("-", column.missing):
            found.values = with_dashes(text, found.values, column.unit)
        found.values, notes = with_bounds(text, found.values)
        found.notes += [Note(note, "bounds") for note in notes]
    return found


def _stated_mark(name: str, table: Table) -> DecimalMark | None:
    return table.reading(name).decimal or table.options.decimal


def _reads_by_comma(column: Column, spelt: Spelt, table: Table) -> pl.Series:
    """For each number such as 1,234, whether the comma is its decimal mark."""
    shown = spelt.marks or [mark for mark in _conventions(column, table)[:1] if mark]
    has_comma, dollars = spelt.text.str.contains(",", literal=True), spelt.unit.is_in(["$", "£"])
    found = pl.repeat(False, len(spelt.text), eager=True)
    for with_comma in (True, False):
        for in_dollars in (True, False):
            rows = spelt.open & (has_comma == with_comma) & (dollars == in_dollars)
            if rows.any():
                marks = {_expected_mark(column, table.separator, with_comma, in_dollars), *shown} - {None}
                if len(marks) != 1:
                    raise SegmentError(f"The column {spelt.text.name!r} {open_mark(spelt.text.filter(rows).min())}")
                found |= rows & (marks == {","})
    return found


def _expected_mark(column: Column, separator: str | None, has_comma: bool, in_dollars: bool) -> DecimalMark | None:
    """Training's, or what the file's separator suggests; None where both are silent, or they disagree."""
    suggested: DecimalMark | None = None
    if in_dollars or (separator == "," and (column.kind == "integer" or not has_comma)):
        suggested = "."
    elif separator == ";" and has_comma:
        suggested = ","
    if column.formatted and column.decimal:
        agreed = suggested in (None, column.decimal) and (separator != ";" or column.decimal == ",")
        return column.decimal if column.separator == separator or agreed else None
    return suggested or (None if has_comma else column.decimal or (None if separator == ";" else "."))


def _dates(column: Column, text: pl.Series, table: Table) -> pl.Series:
    dotted = text.head(50).str.contains(r"^\s*\d\d?\. ?\d").any()  # dots are written day first
    usual = column.date_order or ("dmy" if dotted else None)
    expected = table.options.date_order or (usual if column.short_dates or not may_start_with_a_year(text) else None)
    found = parse_dates(text, expected)
    if found.open and not table.options.date_order:
        elsewhere = _conventions(column, table)[1] if parse_dates(text).doubt else None
        found = parse_dates(text, elsewhere) if elsewhere else found
    if found.open and expected and found.order and found.order != expected and not table.options.date_order:
        raise SegmentError(
            f"The column {text.name!r} holds dates such as {found.open!r}. The model expects the order {expected}, but "
            f"other dates in {table.name} are {found.order}. Say which with date_order= (--date-order)."
        )
    if found.doubt:
        raise SegmentError(f"The column {text.name!r} {found.doubt}")
    return found.values


def _conventions(column: Column, table: Table) -> tuple[DecimalMark | None, DateOrder | None]:
    """Those of the file's other columns, unless it is saved as training's was."""
    if (column.decimal or column.date_order) and column.separator == table.separator:
        return None, None
    others = replace(table, frame=table.frame.head(_ROWS_OF_EVIDENCE).drop(table.resolve(column.name)))
    return conventions(others, interpret(others).readings)


def _convert(column: Column, found: Coerced, units: pl.Series | str, as_given: pl.Series) -> None:
    """Put the values in the column's unit."""
    expected = "s" if column.kind == "duration" else column.unit
    present = [units] if isinstance(units, str) else units.filter(found.values.is_not_null()).unique().sort()
    ways = {unit: conversion(unit, expected, column.largest) for unit in present}
    if all(way == Conversion(1) for way in ways.values()):
        return
    values, (found.values, doubtful, foreign) = found.values, converted(found.values, units, expected, column.largest)
    then = {"": "had no unit", FRACTION: "was fractions", PERCENT: "was percentages", "s": "was h:mm:ss"}.get(
        expected, f"was in {expected}"
    )
    if foreign.any():
        now = units if isinstance(units, str) else units.filter(foreign)[0]
        raise SegmentError(
            f"The column {column.name!r} holds values in {now}, such as {as_given.filter(foreign)[0]!r}, but in "
            f"training it {then}. Convert it."
        )
    if changed := [unit for unit, way in ways.items() if way and way.factor != 1]:
        found.notes.append(Note(f"converted values in {quoted(changed)}, since in training it {then}.", "converted"))
    if doubtful.any():
        found.doubt(doubtful)
        problem = f"cannot be converted for certain, such as {as_given.filter(doubtful)[0]!r}; in training it {then}"
        found.notes.append(Note(f"some values {problem}.", "doubtful", values=int(doubtful.sum())))
        # Shares are on one scale, so one that is too large to be in doubt speaks for the others of its form.
        form = "" if expected == PERCENT else PERCENT
        if not ((values != 0) & (units == form) & ~doubtful).any() or (doubtful & (units != form)).any():
            found.unsettled = f"The column {column.name!r} has values that {problem}. Write them as in training."


def _noun(kind: Kind) -> str:
    return {"date": "dates", "datetime": "dates", "time": "times", "duration": "times"}.get(kind, "numbers")
