"""Turning a column into compact codes or floats: once for training, and by the saved `Column` for scoring."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Flags, Floats, Ints, code_type, looked_up, tally
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import listed, quoted
from segment.columns.coercion import coerce, wrong_kind
from segment.columns.column import Column
from segment.columns.ranks import Bins
from segment.io.factorizing import counts_of, factorize
from segment.io.numbers import parse_numbers
from segment.io.spelling import as_code, known_order, means_no_number, natural_key, unify
from segment.io.table import Reading, Table
from segment.io.units import FRACTION, PERCENT, are_shares, upper_bound
from segment.io.values import as_list, kind_of, label_of, numbers_of, widened
from segment.registry.inputs import Level

_RARE = 100
_ROWS_TO_FIND_RARE = 50_000


@dataclass(frozen=True)
class Feature:
    """A column with its data: codes if it has categories, or else the series itself, which costs no copy."""

    column: Column
    data: Ints | pl.Series
    declared: bool = False  # the user stated its level
    notes: list[Note] = field(default_factory=list)
    doubtful: Flags | None = None  # new values that could not be read for certain
    bins: Bins | None = None  # made once, for all the folds of a validation

    def values(self) -> Array:
        return numbers_of(self.data) if isinstance(self.data, pl.Series) else self.data

    def take(self, rows: Ints, places: pl.Series | None = None) -> Self:
        """`places` are the same rows, converted once for many columns."""
        bins = self.bins and replace(self.bins, codes=self.bins.codes.take(rows))
        data = (
            self.data.gather(rows if places is None else places)
            if isinstance(self.data, pl.Series)
            else self.data[rows]
        )
        return replace(self, data=data, doubtful=None, bins=bins)


def learn(
    series: pl.Series,
    level: Level,
    reading: Reading,
    order: Sequence[object] | None = None,
    times: Floats | None = None,
) -> Feature:
    """Encode a training column at this level. `order` lists an ordinal column's categories from low to high.

    With `times`, each value stands for that many rows.
    """
    if level == "continuous":
        return _learn_quantity(series, reading)
    if reading.spellings and series.dtype.is_numeric():  # a scale variable of an SPSS file, taken as categories
        codes, labels = factorize(series)
        series = pl.Series(series.name, [*(reading.spellings.get(code, code) for code in labels), None]).gather(codes)
    column = remembered(series, level, reading)
    kind = column.kind
    codes, labels = factorize(series)
    category: dict[str, str | None] = dict(zip(labels, labels, strict=True))
    names, notes = labels, []
    if kind == "text":
        if series.dtype != pl.Enum:  # whose categories were chosen, and so are taken as they are
            unified = unify(labels, lambda: counts_of(codes, labels, times), reading.missing)
            category, notes = unified.category, unified.notes
            names = sorted({name for name in category.values() if name is not None}, key=natural_key)
            missing = (*reading.missing, *unified.missing)
            column = msgspec.structs.replace(column, missing=missing, case_sensitive=unified.case_sensitive)
        if level == "ordinal" and order is None and series.dtype != pl.Enum:
            by_code = _in_code_order(names, reading)
            names = by_code or known_order(names) or names
            notes = [*notes, f"ordered as {listed(names, 'then', most=12)}. List the levels to set another order."]
    spellings = {text: category.get(name) for text, name in reading.spellings.items()} | category
    if series.dtype == pl.Float32:  # other programs widen it, and 0.1 becomes 0.10000000149
        spellings |= {label_of(float(np.float32(label))): label for label in labels}
    variants = {text: name for text, name in spellings.items() if name is not None and name != text}
    column = msgspec.structs.replace(column, categories=tuple(names), spellings=variants)
    if order is not None or series.dtype == pl.Enum:
        stated = series.dtype.categories.to_list() if order is None else order  # type: ignore[attr-defined]
        column = _in_stated_order(column, stated)
    column = _with_value_labels(column, reading.labels) if reading.labels else column
    position = {name: code for code, name in enumerate(column.categories)}
    recode = [position.get(category[label], len(position)) for label in labels]  # type: ignore[arg-type]
    codes = _recoded(codes, [*recode, len(position)])
    if times is not None or (tally(codes[:_ROWS_TO_FIND_RARE], len(position) + 1)[:-1] < _RARE).any():
        sizes = tally(codes, len(position) + 1, times)
        rare = {name: int(size) for name, size in zip(column.categories, sizes, strict=False) if 0 < size < _RARE}
        column = msgspec.structs.replace(column, rare=rare)
    return Feature(column, codes, notes=[Note(note, column=column.name) for note in notes])


def _with_value_labels(column: Column, labels: dict[str, str]) -> Column:
    """Two categories with one label each get their code too."""
    code_of, names = column.matcher(), column.categories
    found = {names[code]: label for value, label in labels.items() if (code := code_of(value)) < len(names)}
    uses = Counter(found.get(name, name) for name in names)
    found = {name: label if uses[label] == 1 else f"{label} ({name})" for name, label in found.items()}
    return msgspec.structs.replace(column, labels=found)


def remembered(series: pl.Series, level: Level, reading: Reading) -> Column:
    """The column, with how its values were written."""
    kind = kind_of(series.dtype)
    assert kind is not None
    return Column(
        series.name,
        level,
        kind,
        missing=tuple(reading.missing),
        decimal=reading.decimal,
        date_order=reading.date_order,
        unit=reading.unit or (FRACTION if are_shares(series) else ""),
        largest=upper_bound(series) if reading.unit == PERCENT and series.dtype.is_numeric() else 100,
        zoned=reading.zoned or bool(getattr(series.dtype, "time_zone", None)),
        short_dates=reading.short_dates,
        separator=reading.separator,
        formatted=reading.formatted,
        label=reading.label,
    )


def _learn_quantity(series: pl.Series, reading: Reading) -> Feature:
    if kind_of(series.dtype) != "text":
        series = widened(series)
        return Feature(remembered(series, "continuous", reading), series)
    numbers = parse_numbers(series.cast(pl.String), reading.decimal)
    written = replace(reading, decimal=numbers.decimal, unit=numbers.unit, formatted=bool(numbers.notes))
    column = remembered(numbers.values.cast(pl.Float64), "continuous", written)
    found = coerce(column, series, Table(series.to_frame(), readings={series.name: reading}))
    if found.unread and found.doubtful is not None and found.values.count() < found.doubtful.sum():
        raise wrong_kind(column, found.unread)
    return Feature(column, found.values, notes=found.notes)


def _in_code_order(names: list[str], reading: Reading) -> list[str] | None:
    codes = {name: float(text) for text, name in reading.spellings.items() if as_code(text)}
    return sorted(names, key=codes.__getitem__) if codes.keys() >= set(names) else None


def _in_stated_order(column: Column, order: Sequence[object]) -> Column:
    """Levels that the data lacks keep their place, so that a later row with one of them can be scored."""
    code_of, known = column.matcher(), len(column.categories)
    codes = [code_of(label_of(level)) for level in order]
    names = [column.categories[code] if code < known else label_of(v) for v, code in zip(order, codes, strict=True)]
    if absent := [name for name in column.categories if name not in set(names)]:
        raise SegmentError(f"The levels given for {column.name!r} lack {quoted(absent)}. List every level, in order.")
    return msgspec.structs.replace(column, categories=tuple(dict.fromkeys(names)))


def _recoded(codes: Ints, table: list[int]) -> Ints:
    return looked_up(np.array(table, code_type(max(table))), codes)


def conform(column: Column, table: Table, flagging: bool = False) -> Feature:
    """Encode a new table's column as it was encoded in training.

    A caller that is `flagging` marks the doubtful rows. For any other, a column on a doubtful scale is refused.
    """
    series = table.frame[table.resolve(column.name)]
    if kind_of(series.dtype) is None:
        raise SegmentError(f"{series.name!r} in {table.name} is of type {series.dtype}; it should be {column.kind}.")
    column = msgspec.structs.replace(column, missing=(*column.missing, *table.options.missing))
    if column.is_categorical:
        return _conform_categories(column, series, table)
    found = coerce(column, series, table)
    if found.unsettled and not flagging:
        raise SegmentError(found.unsettled)
    if len(found.unread) > flagging and not found.values.count():  # one stray word is flagged, even in a lone row
        raise wrong_kind(column, found.unread)
    doubtful = None if found.doubtful is None else found.doubtful.to_numpy()
    return Feature(column, found.values, notes=found.notes, doubtful=doubtful)


def _conform_categories(column: Column, series: pl.Series, table: Table) -> Feature:
    reading = table.reading(series.name)
    if column.kind not in ("text", "boolean", "integer", "number") and kind_of(series.dtype) != column.kind:
        series = coerce(column, series, table).values
    codes, labels = factorize(series)
    code_of, missing = column.matcher(), len(column.categories)
    recode = [code_of(label) for label in labels]
    plain = not column.formatted and all(map(as_code, labels))  # unlike 50% or $500
    if column.kind == "text" and series.dtype.is_float():  # a number cannot tell 1.1 from 1.10
        numbers = [as_code(name) for name in column.categories]
        uses = Counter(numbers)
        by_number = {number: code if uses[number] == 1 else missing + 1 for code, number in enumerate(numbers)}
        recode = [by_number.get(label, code) for label, code in zip(labels, recode, strict=True)]
    elif column.kind in ("integer", "number") and series.dtype == pl.String and not plain:
        values = coerce(column, pl.Series(series.name, labels, pl.String), table).values
        recode = [code if v is None else code_of(label_of(v)) for v, code in zip(values, recode, strict=True)]
    saved_as = {name: text for text, name in reading.spellings.items()}
    for i, label in enumerate(labels):
        if label in reading.spellings and series.dtype.is_numeric() and column.kind == "text":
            by_label = code_of(reading.spellings[label])  # the file's own label says what its code means
            recode[i] = by_label if by_label <= missing or label in column.spellings else recode[i]
        elif recode[i] > missing and label in saved_as and saved_as[label] not in column.spellings:
            recode[i] = code_of(saved_as[label])  # an SPSS label, where training saw the bare code
        elif recode[i] > missing and column.kind != "text" and means_no_number(label):
            recode[i] = missing
    unseen = sorted(label for label, code in zip(labels, recode, strict=True) if code > missing)
    notes = [Note(f"training never saw {quoted(unseen)}.", "unseen", column.name)] if unseen else []
    return Feature(column, _recoded(codes, [*recode, missing]), notes=notes)


def points_on(column: Column, values: object) -> tuple[float, ...]:
    """Values that the user has typed for a continuous column, as rising numbers on its scale."""
    text = [label_of(value) for value in as_list(values)]
    plain = Column(column.name, "continuous", column.kind, date_order=column.date_order, unit=column.unit)
    typed = Table(pl.DataFrame([pl.Series(column.name, text, pl.String)]))
    numbers = numbers_of(coerce(plain, typed.frame.to_series(), typed).values)
    if not np.isfinite(numbers).all():
        raise SegmentError(f"{quoted(text)} are not all values that {column.name!r} could hold. Correct them.")
    return tuple(np.unique(numbers).tolist())


def floats_of(feature: Feature) -> Floats:
    """Values or category numbers as floats, with NaN for missing."""
    if not feature.column.is_categorical:
        return feature.values()
    return looked_up(np.append(np.arange(len(feature.column.categories)), [np.nan, np.nan]), feature.values())
