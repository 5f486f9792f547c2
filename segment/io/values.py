"""The kinds of value that a column can hold, as labels and as numbers."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.wording import exact

Kind = Literal["text", "integer", "number", "boolean", "date", "datetime", "time", "duration"]
_KINDS: dict[object, Kind] = {
    **dict.fromkeys((pl.String, pl.Categorical, pl.Enum, pl.Null), "text"),
    **{pl.Boolean: "boolean", pl.Date: "date", pl.Datetime: "datetime", pl.Time: "time", pl.Duration: "duration"},
}


def label_of(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return exact(float(str(value))) if isinstance(value, float | np.floating) else str(value)


def as_list(values: object) -> list[Any]:
    """One value or several, as the user may give either."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def kind_of(dtype: pl.DataType) -> Kind | None:
    """None for types that no method can use, such as lists."""
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return _KINDS.get(dtype.base_type())


def widened(series: pl.Series) -> pl.Series:
    """Single-precision and decimal numbers as the doubles that they print as: 2.7, and not 2.700000047."""
    narrow = series.dtype.is_decimal() or (series.dtype.is_float() and series.dtype != pl.Float64)
    return series.cast(pl.String).cast(pl.Float64) if narrow else series


def numbers_of(series: pl.Series) -> Floats:
    """Floats, with NaN for missing. Dates count days, and times seconds, from 1970 in UTC."""
    if isinstance(dtype := series.dtype, pl.Float64):
        return series.to_numpy()
    kind = kind_of(dtype)
    if kind == "datetime":
        return np.asarray(series.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6)
    if kind in ("time", "duration"):
        return np.asarray(series.cast(pl.Duration("us")).to_physical().cast(pl.Float64).to_numpy() / 1e6)
    return (series.to_physical() if kind == "date" else widened(series)).cast(pl.Float64).to_numpy()


def present(series: pl.Series) -> pl.Series:
    """polars' expressions are avoided, since wide tables would feel their fixed cost."""
    series = series.drop_nulls() if series.has_nulls() else series
    return series.drop_nans() if series.dtype.is_float() and np.isnan(series.to_numpy()).any() else series


def spaced(series: pl.Series, size: int) -> pl.Series:
    """From `size` to twice as many evenly spaced values, so that sorted data is covered too."""
    return series.gather_every(len(series) // size) if len(series) >= 2 * size else series


def is_whole(series: pl.Series) -> bool:
    if not series.dtype.is_float() and not series.dtype.is_decimal():
        return series.dtype.is_integer()
    values = present(series).cast(pl.Float64).to_numpy()
    return bool((np.isfinite(values) & (values == np.floor(values))).all())


def share_of(value: Any) -> Any:
    """Text such as "5%" as a share, and anything else as it is."""
    typed = isinstance(value, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+) *%", value.strip())
    return float(typed[1]) / 100 if typed else value


def with_labels(value: Any) -> Any:
    """A mapping by classes, or by pairs of them, with the classes as text."""
    return {label_of(key): with_labels(item) for key, item in value.items()} if isinstance(value, Mapping) else value
