"""Units, currencies and the percent sign: which are the same, and which convert exactly."""

import math
from typing import NamedTuple

import polars as pl

PERCENT = "%"
FRACTION = "fraction"  # bare numbers, all of which could be shares
ANY = "any"  # of a column in a version-1 model, which did not keep its unit
LARGEST_SHARE = 1.5

CURRENCY = r"(?:US|R|C|A)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD"
SUFFIX = rf"%|{CURRENCY}|kr|zł|kg|km|cm|mm|ml|lbs?|min|hrs?"
SYNONYMS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "CAD": "C$", "AUD": "A$"}
SYNONYMS |= {"lbs": "lb", "hrs": "hr"}
_SCALES = ({"s": 1, "min": 60, "hr": 3600}, {"mm": 1, "cm": 10, "km": 1e6}, {"kg": 1, "lb": 0.45359237}, {"ml": 1})


class Conversion(NamedTuple):
    factor: float
    doubtful: float = 0  # a value up to this size, other than 0, could have been meant otherwise


class Converted(NamedTuple):
    values: pl.Series
    doubtful: pl.Series
    foreign: pl.Series  # in a unit that does not convert


def is_currency(unit: str) -> bool:
    return unit not in ("", PERCENT, FRACTION, ANY) and not any(unit in scale for scale in _SCALES)


def conversion(found: str, expected: str, largest: float) -> Conversion | None:
    """From a value's unit to its column's. `largest` bounds a column of percentages."""
    if found == expected or expected == ANY:
        return Conversion(1)
    if (found, expected) == ("", "s"):  # a duration shows no unit, so none can be taken for granted
        return Conversion(1, math.inf)
    if not found:  # a bare number is in the column's unit, though 0.5 among percentages could be a half
        return Conversion(1, LARGEST_SHARE * largest / 100 if expected == PERCENT else 0)
    if (found, expected) == (PERCENT, FRACTION):  # the column may have been small percentages, without their sign
        return Conversion(0.01, LARGEST_SHARE)
    scale = next((scale for scale in _SCALES if found in scale), {})
    if expected in ("", FRACTION):
        return Conversion(1, math.inf if scale else 0)
    return Conversion(scale[found] / scale[expected]) if expected in scale else None


def converted(values: pl.Series, units: pl.Series | str, expected: str, largest: float) -> Converted:
    """Each value in the expected unit, whatever the others are."""
    doubtful = foreign = pl.repeat(False, len(values), eager=True)
    for unit in [units] if isinstance(units, str) else units.drop_nulls().unique():
        way = conversion(unit, expected, largest)
        if way == Conversion(1):
            continue
        rows = (values.is_not_null() & (units == unit)).fill_null(False)
        if way is None:
            foreign |= rows
            continue
        size = values.cast(pl.Float64).abs()
        doubtful |= rows & (size > 0) & (size <= way.doubtful)
        if way.factor != 1:  # rounded, or 1.1 hr would be a little over 66 min
            values = (values.cast(pl.Float64) * way.factor).round_sig_figs(14).zip_with(rows, values.cast(pl.Float64))
        if math.log10(way.factor) % 1:  # 2.8667 hr is a rounded 172 min, and could fall on either side of a cut
            doubtful |= rows & (values != values.round())
    return Converted(values, doubtful, foreign)


def unit_of(values: pl.Series, units: pl.Series) -> str:
    """The unit of a column whose values have these: the commonest, where a bare number counts only against "%"."""
    counts = dict(units.alias("unit").filter(values.is_not_null()).value_counts().rows())
    bare = counts.pop("", 0)
    unit: str = max(sorted(counts), key=counts.__getitem__, default="")
    if unit == PERCENT and bare > counts[PERCENT]:
        return FRACTION if are_shares(values.filter(units == "")) else ""
    return unit


def are_shares(values: pl.Series) -> bool:
    return values.dtype.is_float() and not any(
        (abs(part.to_numpy()) > LARGEST_SHARE).any() for part in (values.slice(0, 100), values)
    )


def upper_bound(values: pl.Series) -> float:
    """Above every value's size, and too round to be anyone's own."""
    size = values.cast(pl.Float64).abs().filter(values.is_finite()).max()
    if not isinstance(size, float) or not size:
        return 100
    step = 10.0 ** math.floor(math.log10(size))
    return float(f"{math.ceil(size / step) * step:.2g}")
