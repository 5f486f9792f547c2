"""Numbering the distinct values of a column."""

from typing import cast

import numpy as np
import polars as pl

from segment.base.arrays import BLOCK, Floats, Ints, code_type, interval_of, looked_up, tally
from segment.io.values import label_of, widened

_FEWEST_ROWS_TO_HASH = 12_000
_SAMPLE = 2_000
_WIDEST_RANGE = 1_000
_MOST_LABELS_TO_HASH = 254


def factorize(series: pl.Series) -> tuple[Ints, list[str]]:
    """Codes, and the label of each. The code after the last label means missing."""
    if series.dtype in (pl.String, pl.Null):
        return _by_hash(series) or _by_dictionary(series)
    if series.dtype == pl.Boolean and not series.has_nulls() and series.any() and not series.all():
        return series.to_numpy().astype(np.uint8), [label_of(False), label_of(True)]
    if series.dtype.is_integer() and (found := _by_range(series)):
        return found
    series = series.fill_nan(None) if series.dtype.is_float() else series
    distinct = series.unique().drop_nulls()
    physical, keys = (_sortable(values) for values in (series, distinct))
    order = keys.arg_sort()
    cuts = keys.gather(order).to_numpy()
    codes = interval_of(physical.fill_null(0).to_numpy(), cuts[:-1], len(cuts))
    if series.has_nulls():
        codes[series.is_null().to_numpy()] = len(cuts)
    return codes, [label_of(value) for value in widened(distinct.gather(order))]


def counts_of(codes: Ints, labels: list[str], times: Floats | None = None) -> dict[str, float]:
    return dict(zip(labels, tally(codes, len(labels) + 1, times).tolist(), strict=False))


def _sortable(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Boolean:
        return series.cast(pl.UInt8)
    return series.cast(pl.Float64) if series.dtype.is_decimal() else series.to_physical()


def _by_range(whole: pl.Series) -> tuple[Ints, list[str]] | None:
    """Whole numbers that lie close together index a table."""
    low, high = cast(tuple[int, int], (whole.min(), whole.max()))
    if low is None or high - low > _WIDEST_RANGE or max(-low, high) > 2**31:
        return None
    places = whole.cast(pl.Int64).fill_null(high + 1) if whole.has_nulls() else whole
    places = np.subtract(places.to_numpy(), np.int64(low), dtype=code_type(high + 1 - low), casting="unsafe")
    seen = tally(places, high + 2 - low)[:-1] > 0
    table = np.append(0, seen.cumsum()).astype(code_type(int(seen.sum())))
    return looked_up(table, places), [str(low + place) for place in np.flatnonzero(seen).tolist()]


def _by_dictionary(text: pl.Series) -> tuple[Ints, list[str]]:
    private = pl.Categories.random()  # the global categories would number other columns' values too
    coded = text.cast(pl.Categorical(private))
    labels = private.to_series().to_list()
    codes = coded.to_physical()
    return (codes.fill_null(len(labels)) if codes.has_nulls() else codes).to_numpy(), labels


def _by_hash(text: pl.Series) -> tuple[Ints, list[str]] | None:
    """A sample's few labels get a collision-free table of their 64-bit hashes. It saves a sixth of CHAID's time."""
    if len(text) < _FEWEST_ROWS_TO_HASH or text.dtype == pl.Null:
        return None
    distinct = text.gather_every(len(text) // _SAMPLE).unique(maintain_order=True)
    if len(distinct) > _MOST_LABELS_TO_HASH:
        return None
    known = [label for label in distinct.to_list() if label is not None]
    hashes = pl.Series([*known, None], dtype=pl.String).hash().to_numpy().view(np.int64)
    mask = (1 << min(16, 2 * len(hashes).bit_length() + 1)) - 1
    shift = next((shift for shift in range(48) if len(set(((hashes >> shift) & mask).tolist())) == len(hashes)), None)
    if shift is None:
        return None
    stored, code_in = np.zeros(mask + 1, np.int64), np.zeros(mask + 1, np.uint8)
    stored[(hashes >> shift) & mask], code_in[(hashes >> shift) & mask] = hashes, np.arange(len(hashes))
    codes, strangers = np.empty(len(text), np.uint8), []
    for start in range(0, len(text), BLOCK):
        block = text.slice(start, BLOCK).hash().to_numpy().view(np.int64)
        slots = (block >> shift) & mask
        code_in.take(slots, out=codes[start : start + BLOCK], mode="clip")
        strangers.append(start + np.flatnonzero(stored.take(slots, mode="clip") != block))
    rows = np.concatenate(strangers)
    if not len(rows):
        return codes, known
    more, labels = _by_dictionary(text.gather(rows))
    wider = codes.astype(code_type(len(known) + len(labels)))
    wider[codes == len(known)] = len(known) + len(labels)
    wider[rows] = more + len(known)
    return wider, [*known, *labels]
