"""pandas frames as polars frames. pandas is never imported here, and pyarrow is not needed."""

import datetime as dt
from collections import Counter
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.forks import refuse_if_forked
from segment.base.wording import quoted
from segment.io.values import kind_of, label_of


def from_pandas(table: Any) -> pl.DataFrame:
    """Ordered categoricals become Enums, and a named index becomes a column."""
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    table = table.reset_index(named) if named else table
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in table.columns]
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise SegmentError(f"The data has more than one column named {quoted(repeated)}. Give each its own name.")
    return pl.DataFrame(
        [series_from_pandas(values).alias(name) for name, (_, values) in zip(names, table.items(), strict=True)]
    )


def series_from_pandas(values: Any) -> pl.Series:
    dtype = values.dtype
    if dtype.name == "category":
        codes = pl.Series(values.cat.codes.to_numpy())
        labels = pl.Series([label_of(category) for category in dtype.categories], dtype=pl.String)
        return labels.cast(pl.Enum(labels) if dtype.ordered else pl.Categorical).gather(codes.set(codes < 0, None))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(pl.from_arrow(values.array.__arrow_array__()))
    if getattr(dtype, "tz", None) is not None:
        return pl.Series(values.dt.tz_convert(None).to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if type(dtype).__module__.startswith("numpy") and dtype.kind in "biufmM":
        array = values.to_numpy()
        return pl.Series(array.astype(f"{dtype.kind}8[us]") if dtype.kind in "mM" else array, nan_to_null=True)
    return series_from_objects(values.to_numpy(dtype=object, na_value=None).tolist())


def series_from_objects(objects: list[Any]) -> pl.Series:
    """Values of one plain type keep it, and any mixture becomes text."""
    objects = [
        None if type(v).__name__ in ("NAType", "NaTType") or (isinstance(v, float) and v != v) else v for v in objects
    ]
    present = [value for value in objects if value is not None]
    for plain in (bool | np.bool_, str, dt.datetime, dt.date, dt.time, dt.timedelta):
        if present and all(isinstance(value, plain) for value in present):
            return pl.Series(
                [value.item() if isinstance(value, np.generic) else value for value in objects], strict=False
            )
    if all(isinstance(value, Real | Decimal) for value in present):
        if all(isinstance(value, Decimal) and value.is_finite() for value in present) and present:
            return pl.Series(objects)
        if not all(isinstance(value, Integral) for value in present):
            return pl.Series([None if value is None else float(label_of(value)) for value in objects], dtype=pl.Float64)
        if all(abs(value) < 2**63 for value in present):
            return pl.Series([None if value is None else int(value) for value in objects], dtype=pl.Int64)
    return pl.Series([None if value is None else label_of(value) for value in objects], dtype=pl.String)


def as_series(values: Any, name: str) -> pl.Series:
    refuse_if_forked()
    series = series_from_pandas(values) if hasattr(values, "iloc") else pl.Series(name, values, strict=False)
    if kind_of(series.dtype) is None:
        raise SegmentError(f"{name} must be one column of values, such as frame['retained'].")
    return series.alias(name)
