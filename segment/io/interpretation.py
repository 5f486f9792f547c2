"""Deciding what a column of text holds: numbers, dates, true and false, or categories."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from segment.base.wording import counted, quoted, shortened
from segment.base.work import in_parallel
from segment.io.codebook import with_codebook
from segment.io.dates import (
    LOOKS_LIKE_A_CLOCK,
    LOOKS_LIKE_A_DATE,
    are_sections,
    may_start_with_a_year,
    parse_clocks,
    parse_dates,
    times_if_possible,
)
from segment.io.factorizing import counts_of, factorize
from segment.io.numbers import is_code, look_like_numbers, parse_numbers, plain_numbers, with_bounds
from segment.io.spelling import as_code, folded, means_missing, means_no_number, unify
from segment.io.table import DateOrder, DecimalMark, Reading, ReadOptions, Table
from segment.io.values import is_whole, spaced, widened

_SAMPLE = 2_000
_MOST_SPELLINGS = 50_000  # beyond this a column is names or identifiers, which are only trimmed
_WORK_PER_VALUE = 8  # of parsing, beside one of numpy's passes
_MOST_WORDS = 10
_LONGEST_WORD = 20  # anything longer may be a remark about someone, and is neither quoted nor saved in full
_FEW_CATEGORIES = 20
_FEW_LABELS = 200
_DIGIT = re.compile(r"\d")
_LABEL = re.compile(r"[A-Za-z]{4,}[ _-]?\d{1,3}")  # a currency has at most three letters, and a date two numbers
_CODE_NAME = re.compile(r"zip|postal|postcode|phone", re.IGNORECASE)

Choice = TypeVar("Choice")


def interpret(table: Table) -> Table:
    """Give each column its type. What a column leaves open, such as 1,234, the file's other columns may settle."""
    options = table.options

    def column(series: pl.Series, decimal: DecimalMark | None, order: DateOrder | None) -> tuple[pl.Series, Reading]:
        reading = table.reading(series.name)
        reading = replace(reading, notes=[*reading.notes], missing=[*reading.missing, *options.missing])
        if series.dtype == pl.String:
            values = _from_text(series, reading, options, decimal, order, table.typed)
            reading.separator = table.separator if reading.decimal or reading.date_order else None
            return values, reading
        return _without_declared(series, reading, options), reading

    rows = 0 if table.typed else _WORK_PER_VALUE * table.frame.height  # only text takes time
    done = in_parallel(
        lambda series: column(series, options.decimal, options.date_order), table.frame.get_columns(), rows
    )
    decimal, order = conventions(table, {series.name: reading for series, reading in done})
    for i, (series, reading) in enumerate(done):
        if reading.doubt:
            usual = None if table.separator == ";" else reading.likely
            done[i] = column(table.frame[series.name], options.decimal or decimal or usual, options.date_order or order)
    frame = pl.DataFrame([series for series, _ in done])
    readings = {series.name: reading for series, reading in done}
    return with_codebook(replace(table, frame=frame, readings=readings, as_saved=table.saved))


def with_codes(table: Table, nominal: Iterable[str]) -> Table:
    """Columns that the user calls nominal, as the text that they were saved as if that is like 1.10 or 10.2.11."""
    frame, readings = table.frame, dict(table.readings)
    names = [name for name in nominal if frame[name].dtype.is_temporal() or frame[name].dtype.is_float()]
    saved = table.saved().frame if names else frame
    for name in names:
        if name not in saved or saved[name].dtype != pl.String or is_whole(frame[name]):
            continue
        text = saved[name].str.strip_chars().set(frame[name].is_null(), None)
        if text.str.contains(r"^\d+([.:]\d+)*$").all():
            old = table.reading(name)
            frame, readings[name] = (
                frame.with_columns(text),
                Reading(missing=old.missing, label=old.label, labels=old.labels),
            )
    return replace(table, frame=frame, readings=readings)


def conventions(table: Table, readings: dict[str, Reading]) -> tuple[DecimalMark | None, DateOrder | None]:
    """The decimal mark and date order on which the columns agree that were written out as text."""
    written = [readings[series.name] for series in table.frame if table.separator or series.dtype == pl.String]
    return _agreed({reading.decimal for reading in written}), _agreed({reading.date_order for reading in written})


def _agreed(choices: set[Choice | None]) -> Choice | None:
    return (choices - {None}).pop() if len(choices - {None}) == 1 else None


def without(series: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Numbers or dates, with the values that were declared missing set to null."""
    codes = [float(word) for word in missing if as_code(word.strip())]
    if codes and series.dtype.is_numeric():
        return series.set(widened(series).cast(pl.Float64).is_in(codes).fill_null(False), None)
    days = [word for word in missing if word[:4].isdigit() and "-" in word]
    if days and series.dtype in (pl.Date, pl.Datetime):
        return series.clone().scatter(series.dt.strftime("%Y-%m-%d").is_in(days).arg_true(), None)
    return series


def _without_declared(series: pl.Series, reading: Reading, options: ReadOptions) -> pl.Series:
    if series.dtype.is_float() and reading.decimal is None:
        head = series.slice(0, _SAMPLE).to_numpy()
        reading.decimal = "." if (head > np.floor(head)).any() else None
    if not options.missing:
        return series
    if series.dtype in (pl.Categorical, pl.Enum, pl.String):
        declared = [*options.missing, *(reading.spellings.get(word, word) for word in options.missing)]
        gone = [label for label in factorize(series)[1] if means_missing(label, declared) and not means_missing(label)]
        kept = series.clone().scatter(series.cast(pl.String).is_in(gone).arg_true(), None)
    else:
        kept = without(series, options.missing)
    if lost := kept.null_count() - series.null_count():
        reading.notes.append(f"read {counted(lost, 'value')} as missing, as you asked.")
    return kept


def _from_text(
    text: pl.Series,
    reading: Reading,
    options: ReadOptions,
    decimal: DecimalMark | None,
    order: DateOrder | None,
    typed: bool,
) -> pl.Series:
    if not typed and (plain := plain_numbers(text)):
        reading.decimal = plain.decimal
        return _without_declared(plain.values, reading, options)
    sample = spaced(text.drop_nulls() if text.has_nulls() else text, _SAMPLE)
    if typed and sample.n_unique() <= _FEW_CATEGORIES:
        return _without_declared(text, reading, options)
    distinct = sample.unique()
    if _may_be_quantities(distinct):
        values = _as_quantities(text, distinct, reading, options, decimal, order, typed)
        if values is not None:
            return _without_declared(values, reading, options)
    if typed:  # the categories of a frame or a typed file are unified when they are encoded
        return _without_declared(text, reading, options)
    if len(text) > _MOST_SPELLINGS and len(distinct) > 0.98 * len(sample):
        return text.str.strip_chars().replace("", None)
    return _as_categories(text, reading, options)


def _may_be_quantities(distinct: pl.Series) -> bool:
    """Labels such as "Level 2" are passed over here, at a tenth of the cost of finding that they do not parse."""
    if len(distinct) > _FEW_LABELS:
        return bool(distinct.str.contains(r"\d").any())
    return any(_DIGIT.search(text) and not _LABEL.fullmatch(text) for text in distinct.to_list())


def _as_quantities(
    text: pl.Series,
    sample: pl.Series,
    reading: Reading,
    options: ReadOptions,
    decimal: DecimalMark | None,
    order: DateOrder | None,
    typed: bool,
) -> pl.Series | None:
    """Numbers or dates, if all the text is that but for a few words."""
    with_digits = sample.filter(sample.str.contains(r"\d") & ~sample.str.starts_with("#DIV/0"))
    found = Reading()
    if with_digits.str.contains(LOOKS_LIKE_A_DATE).sum() > len(with_digits) / 2:
        if are_sections(with_digits) and options.date_order is None:
            return None
        dates = parse_dates(text, order)
        values, found.date_order, found.doubt, found.zoned = dates.values, dates.order, dates.doubt, dates.zoned
        reading.short_dates = may_start_with_a_year(text)
        found.formatted = not with_digits.str.contains(r"^\d{4}-\d\d-").all()
    elif with_digits.str.strip_chars().str.contains(LOOKS_LIKE_A_CLOCK).sum() > len(with_digits) / 2:
        short = with_digits.filter(with_digits.str.contains(r"^\s*-?\d+:\d\d\s*$"))
        if len(short) and with_digits.str.contains(r":\d\d:").any():
            return None  # beside 1:02:10, 45:30 could be hours or minutes
        values = times_if_possible(parse_clocks(text))
        found.notes = [f"read values such as {short.min()!r} as hours and minutes."] if len(short) else []
    elif look_like_numbers(with_digits).sum() > len(with_digits) / 2:
        declared = text.replace(list(options.missing), None) if options.missing else text
        # A workbook's number cells are written with a point, whatever was typed beside them.
        numbers = parse_numbers(declared, reading.decimal or decimal, certain=reading.decimal is not None)
        values, found.decimal, found.doubt, found.notes = numbers.values, numbers.decimal, numbers.doubt, numbers.notes
        whole = not values.dtype.is_float() or not (values != values.round()).any()
        if (whole and typed and not found.notes) or is_code(text):  # plain digits that were stored as text are codes
            return None
        reading.likely, found.formatted, found.unit = numbers.likely, bool(numbers.notes), numbers.unit or reading.unit
        if values.null_count() > text.null_count() and len(sample) > _FEW_CATEGORIES:
            values, notes = with_bounds(declared, values)
            found.notes += notes
    else:
        return None

    unread = dict(text.filter(values.is_null() & text.is_not_null()).value_counts(name="\0").head(1000).rows())
    words = [w for w in unread if not means_no_number(w, options.missing)]
    if found.doubt and values.count() > len(words):
        reading.doubt = found.doubt
        return None
    if not _few(words, sum(unread[word] for word in words), values):
        return None
    reading.decimal, reading.date_order = found.decimal, found.date_order
    reading.unit, reading.formatted, reading.zoned = found.unit, found.formatted, found.zoned
    reading.missing += sorted(word for word in unread if len(word) <= _LONGEST_WORD)
    reading.notes += found.notes
    if typed:
        reading.retyped = "dates" if values.dtype.is_temporal() else "numbers"
    if shown := sorted(word for word in unread if word.strip()):
        named = quoted(word if len(word) <= _LONGEST_WORD else shortened(word, 12) for word in shown)
        reading.notes.append(f"read {named} as missing ({counted(sum(unread[word] for word in shown), 'value')}).")
    return values


def _few(words: list[str], rows: int, values: pl.Series) -> bool:
    """Whether words are stray cells among measurements, and not categories like the K of grades K to 12."""
    if not words:
        return values.count() > 0
    distinct = values.drop_nulls().n_unique()
    stray = rows <= max(1, 0.01 * values.count()) and distinct > 1 and values.count() >= 10 * rows
    if distinct <= _FEW_CATEGORIES:
        return stray and not any(re.search(r"\d", word) for word in words)
    recurring = len(words) <= min(_MOST_WORDS, distinct / 5) and rows <= values.count()
    return (stray or recurring) and not _CODE_NAME.search(values.name)


def _as_categories(text: pl.Series, reading: Reading, options: ReadOptions) -> pl.Series:
    codes, labels = factorize(text)
    unified = unify(labels, lambda: counts_of(codes, labels), options.missing)
    if unified.variants or unified.missing:
        text = text.replace({**unified.variants, **dict.fromkeys(unified.missing)})
    reading.notes += unified.notes
    reading.spellings, reading.missing = unified.variants, [*reading.missing, *unified.missing]
    categories = {folded(name) for name in unified.category.values() if name is not None}
    if categories and categories <= {"true", "false"}:
        reading.spellings = {}
        return text.str.to_lowercase().str.starts_with("t")
    return text
