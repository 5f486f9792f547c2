"""Turning a column into compact codes or floats: once for training, and by the saved `Column` for scoring."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from segment.arrays import Array, Floats, Ints, code_type, looked_up, tally
from segment.data.coercion import as_numbers, parsed
from segment.data.columns import Column, as_list, kind_of, label_of, numbers_of
from segment.data.factorizing import counts_of, factorize
from segment.data.spelling import MISSING_IN_NUMBERS, as_code, folded, known_order, natural_key, unify
from segment.data.table import Reading, Table, Unit
from segment.errors import SegmentError
from segment.registry.inputs import Level
from segment.wording import listed, quoted

_RARE = 100
_ROWS_TO_FIND_RARE = 50_000


@dataclass(frozen=True)
class Feature:
    """A column with its data: codes if it has categories, or else the series itself, which costs no copy."""

    column: Column
    data: Ints | pl.Series
    declared: bool = False  # the user stated its level
    notes: list[str] = field(default_factory=list)

    def values(self) -> Array:
        return numbers_of(self.data) if isinstance(self.data, pl.Series) else self.data

    def take(self, rows: Ints) -> Self:
        return replace(self, data=self.data[rows])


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
    kind = kind_of(series.dtype)
    assert kind is not None
    seen: dict[str, Any] = {
        "decimal": reading.decimal,
        "date_order": reading.date_order,
        "formatted": reading.formatted,
    }
    column = Column(
        series.name, level, kind, missing=tuple(reading.missing), unit=reading.unit or _unit(series), **seen
    )
    if level == "continuous":
        if kind != "text":
            return Feature(column, series)
        column = msgspec.structs.replace(column, kind="number")
        numbers, notes = as_numbers(
            column, series, Table(series.to_frame(), readings={series.name: reading}), strict=True
        )
        return Feature(column, numbers, notes=notes)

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
    position = {name: code for code, name in enumerate(column.categories)}
    recode = [position.get(category[label], len(position)) for label in labels]  # type: ignore[arg-type]
    codes = _recoded(codes, [*recode, len(position)])
    if times is not None or (tally(codes[:_ROWS_TO_FIND_RARE], len(position) + 1)[:-1] < _RARE).any():
        sizes = tally(codes, len(position) + 1, times)
        rare = {name: int(size) for name, size in zip(column.categories, sizes, strict=False) if 0 < size < _RARE}
        column = msgspec.structs.replace(column, rare=rare)
    return Feature(column, codes, notes=notes)


def _unit(series: pl.Series) -> Unit:
    small = series.dtype.is_float() and not any(
        (np.abs(part.to_numpy()) > 1.5).any() for part in (series.slice(0, 100), series)
    )
    return "fraction" if small else ""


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


def conform(column: Column, table: Table) -> Feature:
    """Encode a new table's column as it was encoded in training."""
    series = table.frame[table.resolve(column.name)]
    reading, options = table.reading(series.name), table.options
    if kind_of(series.dtype) is None:
        raise SegmentError(f"{series.name!r} in {table.name} is of type {series.dtype}; it should be {column.kind}.")
    column = msgspec.structs.replace(column, missing=(*column.missing, *options.missing))
    if not column.is_categorical or (column.is_temporal and series.dtype == pl.String):
        series, notes = as_numbers(column, series, table)
        if not column.is_categorical:
            return Feature(column, series, notes=notes)

    codes, labels = factorize(series)
    code_of, missing = column.matcher(), len(column.categories)
    recode = [code_of(label) for label in labels]
    saved_as = {name: text for text, name in reading.spellings.items()}
    numbers: list[object] = [None] * len(labels)
    if (
        column.kind in ("integer", "number")
        and series.dtype == pl.String
        and labels
        and (column.formatted or not all(map(as_code, labels)))
    ):
        numbers = parsed(column, pl.Series(series.name, labels), table).to_list()  # such as 50% or $500
    for i, (label, number) in enumerate(zip(labels, numbers, strict=True)):
        if number is not None:
            recode[i] = code_of(label_of(number))
        elif recode[i] > missing and label in saved_as and saved_as[label] not in column.spellings:
            recode[i] = code_of(saved_as[label])  # an SPSS label, where training saw the bare code
        elif recode[i] > missing and column.kind != "text" and folded(label) in MISSING_IN_NUMBERS:
            recode[i] = missing
    unseen = sorted(label for label, code in zip(labels, recode, strict=True) if code > missing)
    notes = [f"training never saw {quoted(unseen)}."] if unseen else []
    return Feature(column, _recoded(codes, [*recode, missing]), notes=notes)


def points_on(column: Column, values: object) -> tuple[float, ...]:
    """Values that the user has typed for a continuous column, as rising numbers on its scale."""
    text = [label_of(value) for value in as_list(values)]
    plain = Column(column.name, "continuous", column.kind, date_order=column.date_order)
    typed = Table(pl.DataFrame([pl.Series(column.name, text, pl.String)]))
    numbers = numbers_of(as_numbers(plain, typed.frame.to_series(), typed, strict=None)[0])
    if not np.isfinite(numbers).all():
        raise SegmentError(f"{quoted(text)} are not all values that {column.name!r} could hold. Correct them.")
    return tuple(np.unique(numbers).tolist())


def floats_of(feature: Feature) -> Floats:
    """Values or category numbers as floats, with NaN for missing."""
    if not feature.column.is_categorical:
        return feature.values()
    return looked_up(np.append(np.arange(len(feature.column.categories)), [np.nan, np.nan]), feature.values())
