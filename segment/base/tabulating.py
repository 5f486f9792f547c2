"""Building a model's tables from arrays."""

from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints


def frame_of(**columns: Any) -> pl.DataFrame:
    """A polars frame in which NaN becomes null.

    Parameters
    ----------
    **columns : array or list
        The values of each column, by name.

    Examples
    --------
    >>> sg.frame_of(rate=np.array([0.5, np.nan]))["rate"].to_list()
    [0.5, None]
    """
    return pl.DataFrame([_column(name, values) for name, values in columns.items()])


def _column(name: str, values: Any) -> pl.Series:
    series = pl.Series(name, values, nan_to_null=True)  # which acts only on an array
    if isinstance(values, np.ndarray) or not series.dtype.is_float():
        return series
    return pl.Series(name, series.to_numpy(), nan_to_null=True)


def spread_out(frame: pl.DataFrame, rows: Ints | None, height: int) -> pl.DataFrame:
    """Results for some rows, with nulls in the places of the others."""
    if rows is None:
        return frame
    places = pl.repeat(None, height, dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
    return pl.DataFrame([series.gather(places) for series in frame])


def whole_counts(name: str, values: Floats) -> pl.Series:
    """Counts as integers, unless frequency weights have made them fractional.

    Parameters
    ----------
    name : str
        The series' name.
    values : array
        The counts. NaN becomes null.

    Examples
    --------
    >>> sg.whole_counts("n", np.array([3.0, 4.0])).to_list()
    [3, 4]
    """
    rounded = np.round(values)
    whole = np.all((np.abs(values - rounded) < 1e-9) & (rounded < 2**53) | np.isnan(values))
    series = pl.Series(name, rounded if whole else values, nan_to_null=True)
    return series.cast(pl.Int64) if whole else series
