"""Exact ranks of many columns in a few scans, with no sort.

A scan groups all the columns' values by their leading bits, with each bucket's least and greatest value. Later scans
take more bits, but only within the buckets that hold a wanted rank. Four scans reach all 53 bits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import mul
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats, interval_of
from segment.base.errors import SegmentError
from segment.base.work import in_parallel
from segment.columns.ranks import rank_holders, running_cases, stretches
from segment.sources.backends import Backend, PolarsBackend

_BITS = (9, 21, 37, 53)
_ROWS_TO_LIST = 2_000_000  # buckets this small are resolved at once
_MOST_RESULT_ROWS = 8_000_000
_HUGE = 1e290


class Chosen(NamedTuple):
    """The buckets of one scan that the next keeps to."""

    bits: int
    keys: Floats
    low: Floats
    high: Floats


Within = Mapping[str, list[Chosen]]


@dataclass
class Buckets:
    """One column's values, as rising runs."""

    low: Floats
    high: Floats
    rows: Floats
    cases: Floats
    key: Floats  # of the latest scan; NaN for a bucket from an earlier one
    weighted: bool  # its cases are weights, on no particular scale
    within: list[Chosen] = field(default_factory=list)

    @property
    def open(self) -> Flags:
        return self.low < self.high

    @property
    def below(self) -> Floats:
        return running_cases(self.cases, self.rows.sum() if self.weighted else None)


def holding_ranks(buckets: Buckets, intervals: int, spread: bool = False) -> Flags:
    """The buckets that decide where equal-frequency bins start."""
    flags = np.full(len(buckets.low), len(buckets.low) <= intervals)
    if len(flags):
        flags[rank_holders(len(flags), buckets.below, intervals)] = True
        for start, end, below, bins in stretches(buckets.low, buckets.below, intervals) if spread else ():
            flags[start + rank_holders(end - start, below, bins)] = True
    return flags


def _leading(value: Any, bits: int) -> Any:
    """Veltkamp's splitting rounds to so many bits with plain arithmetic, which every engine does alike."""
    if bits == _BITS[-1]:
        return value
    value = nw.when(value > _HUGE).then(_HUGE).otherwise(nw.when(value < -_HUGE).then(-_HUGE).otherwise(value))
    scaled = value * (2.0 ** (_BITS[-1] - bits) + 1)
    return scaled - (scaled - value)


class Histograms:
    def __init__(self, backend: Backend, frame: Any, names: list[str], frequency: list[str], weighted: bool) -> None:
        """`frame` holds the columns `names` as floats, and any that say how much a row counts for."""
        self.weighted = weighted
        self.backend, self.frame, self.frequency, self.bits = backend, frame, frequency, _BITS[0]
        self.columns = self._scan({name: [] for name in names}, self.bits)

    def refined(self, wanted: Callable[[str, Buckets], Flags]) -> dict[str, Buckets]:
        """With the wanted buckets of each column narrowed until each holds one value."""
        while self.bits < _BITS[-1]:
            chosen = {name: wanted(name, own) & own.open & ~np.isnan(own.key) for name, own in self.columns.items()}
            chosen = {name: flags for name, flags in chosen.items() if flags.any()}
            if not chosen:
                break
            few = sum(self.columns[name].rows[flags].sum() for name, flags in chosen.items()) <= _ROWS_TO_LIST
            within = {
                name: [
                    *(own := self.columns[name]).within,
                    Chosen(self.bits, own.key[flags], own.low[flags], own.high[flags]),
                ]
                for name, flags in chosen.items()
            }
            self.bits = _BITS[-1] if few else _BITS[_BITS.index(self.bits) + 1]
            for name, finer in self._scan(within, self.bits).items():
                old, kept = self.columns[name], ~chosen[name]
                old.key[:] = np.nan
                parts = [
                    np.concatenate([getattr(old, part)[kept], getattr(finer, part)])
                    for part in ("low", "high", "rows", "cases", "key")
                ]
                order = np.argsort(parts[0])
                self.columns[name] = Buckets(*(part[order] for part in parts), self.weighted, within[name])  # type: ignore[call-arg, arg-type]
        return self.columns

    def _scan(self, within: Within, bits: int) -> dict[str, Buckets]:
        scan = self._by_batches if isinstance(self.backend, PolarsBackend) else self._by_query
        result = scan(within, bits)
        if result.height >= _MOST_RESULT_ROWS:
            raise SegmentError("These columns have too many values to count at once. Use fewer columns or intervals.")
        parts = (result.filter(pl.col("variable") == name).sort("low") for name in within)
        figures = (part.select(pl.col("low", "high", "rows", "cases", "key").cast(pl.Float64)) for part in parts)
        return {
            name: Buckets(*own.to_numpy(writable=True).T, self.weighted)  # type: ignore[call-arg]
            for name, own in zip(within, figures, strict=True)
        }

    def _by_query(self, within: Within, bits: int) -> pl.DataFrame:
        def masked(name: str) -> Any:
            tests = [_leading(nw.col(name), coarse).is_in(keys.tolist()) for coarse, keys, *_ in within[name]]
            return (
                nw.when(nw.all_horizontal(*tests, ignore_nulls=False)).then(nw.col(name)).alias(name)
                if tests
                else nw.col(name)
            )

        value, cases = nw.col("value"), reduce(mul, map(nw.col, self.frequency)).sum() if self.frequency else nw.len()
        long = self.frame.select(*map(masked, within), *self.frequency).unpivot(list(within), index=self.frequency)
        grouped = long.filter(~value.is_null()).with_columns(key=_leading(value, bits)).group_by("variable", "key")
        return self.backend.collect(
            grouped.agg(low=value.min(), high=value.max(), rows=nw.len(), cases=cases).head(_MOST_RESULT_ROWS)
        )

    def _by_batches(self, within: Within, bits: int) -> pl.DataFrame:
        """Sorting a batch is several times as fast as grouping it."""
        assert isinstance(self.backend, PolarsBackend)
        found, held = list[pl.DataFrame](), _ROWS_TO_LIST
        for rows in self.backend.batches(self.frame.select(*within, *self.frequency)):
            cases = reduce(mul, (rows[name].to_numpy() for name in self.frequency)) if self.frequency else None
            columns = [(name, rows[name], cases, within[name], bits) for name in within]
            found += in_parallel(lambda column: _buckets_of(*column), columns, rows.height)
            if sum(map(len, found)) > held:
                found = [_merged(found)]
                if (held := max(held, 2 * found[0].height)) >= 2 * _MOST_RESULT_ROWS:
                    break
        return _merged([_buckets_of("", pl.Series(dtype=pl.Float64), None, [], bits), *found])


def _buckets_of(name: str, column: pl.Series, cases: Floats | None, within: list[Chosen], bits: int) -> pl.DataFrame:
    values = column.to_numpy()
    if within:
        edges = np.column_stack([np.nextafter(within[-1].low, -np.inf), within[-1].high]).ravel()
        kept = np.flatnonzero((interval_of(values, edges, 0) & 1).astype(bool))
        values, cases = values[kept], None if cases is None else cases[kept]
    values, cases = (np.sort(values), None) if cases is None else (values[order := values.argsort()], cases[order])
    values = values[: np.searchsorted(values, np.nan)]
    values += 0.0  # so that none is -0
    keys = values.view(np.int64) >> (_BITS[-1] - bits)
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    keys, sizes = (keys[starts] << (_BITS[-1] - bits)).view(float), np.diff(starts, append=len(keys))
    weight = sizes if cases is None or not len(starts) else np.add.reduceat(cases[: len(values)], starts)
    figures = {"key": keys, "low": values[starts], "high": values[starts + sizes - 1], "rows": sizes, "cases": weight}
    return pl.DataFrame(figures).cast(pl.Float64).with_columns(variable=pl.lit(name))


def _merged(buckets: list[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(buckets)
        .group_by("variable", "key")
        .agg(pl.min("low"), pl.max("high"), pl.sum("rows", "cases"))
        .select(buckets[0].columns)
    )
