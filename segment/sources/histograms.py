"""Exact ranks of many columns in a few scans, with no sort.

A scan groups all the columns' values by their leading bits, with each bucket's least and greatest value. Later scans
take more bits, but only within the buckets that hold a wanted rank. Four scans reach all 53 bits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.base.errors import SegmentError
from segment.sources.backends import Backend
from segment.sources.moments import Moments

_BITS = (9, 21, 37, 53)
_ROWS_TO_LIST = 200_000  # buckets this small are resolved at once
_MOST_RESULT_ROWS = 8_000_000
_HUGE = 1e290


@dataclass
class Buckets:
    """One column's values, as rising runs."""

    low: Floats
    high: Floats
    rows: Floats
    sums: Floats  # buckets x classes x sums; without an outcome, just the cases
    key: Floats  # of the latest scan; NaN for a bucket from an earlier one
    within: list[tuple[int, list[float]]] = field(default_factory=list)  # the bits and keys that each scan kept to

    @property
    def open(self) -> Flags:
        return self.low < self.high

    @property
    def below(self) -> Floats:
        return np.append(0, self.sums[:, :, 0].sum(1).cumsum())


def _leading(value: Any, bits: int) -> Any:
    """Veltkamp's splitting rounds to so many bits with plain arithmetic, which every engine does alike."""
    if bits == _BITS[-1]:
        return value
    value = nw.when(value > _HUGE).then(_HUGE).otherwise(nw.when(value < -_HUGE).then(-_HUGE).otherwise(value))
    scaled = value * (2.0 ** (_BITS[-1] - bits) + 1)
    return scaled - (scaled - value)


class Histograms:
    def __init__(self, backend: Backend, frame: Any, names: list[str], moments: Moments, by_outcome: bool) -> None:
        """`frame` holds the columns `names` as floats, and those of `moments`."""
        self.backend, self.frame, self.by_outcome = backend, frame, by_outcome
        self.moments = moments if by_outcome else Moments(1, moments.frequency, False)
        self.columns = self._scan({name: [] for name in names}, _BITS[0]) if names else {}
        self.bits = _BITS[0]

    def refine(self, wanted: Mapping[str, Callable[[Buckets], Flags]]) -> None:
        """Narrow the wanted buckets of each column until each holds one value."""
        while self.bits < _BITS[-1]:
            chosen = {
                name: want(self.columns[name]) & self.columns[name].open & ~np.isnan(self.columns[name].key)
                for name, want in wanted.items()
            }
            chosen = {name: flags for name, flags in chosen.items() if flags.any()}
            if not chosen:
                return
            few = sum(self.columns[name].rows[flags].sum() for name, flags in chosen.items()) <= _ROWS_TO_LIST
            within = {
                name: [*self.columns[name].within, (self.bits, self.columns[name].key[flags].tolist())]
                for name, flags in chosen.items()
            }
            self.bits = _BITS[-1] if few else _BITS[_BITS.index(self.bits) + 1]
            for name, finer in self._scan(within, self.bits).items():
                old, kept = self.columns[name], ~chosen[name]
                old.key[:] = np.nan
                parts = [
                    np.concatenate([getattr(old, part)[kept], getattr(finer, part)])
                    for part in ("low", "high", "rows", "sums", "key")
                ]
                order = np.argsort(parts[0])
                self.columns[name] = Buckets(*(part[order] for part in parts), within[name])  # type: ignore[call-arg, arg-type]

    def _scan(self, within: Mapping[str, list[tuple[int, list[float]]]], bits: int) -> dict[str, Buckets]:
        def masked(name: str) -> Any:
            tests = [_leading(nw.col(name), coarse).is_in(keys) for coarse, keys in within[name]]
            return (
                nw.when(nw.all_horizontal(*tests, ignore_nulls=False)).then(nw.col(name)).alias(name)
                if tests
                else nw.col(name)
            )

        moments, value = self.moments, nw.col("value")
        carried, by_class = moments.carried, ["y"] if self.by_outcome and moments.classes else []
        long = (
            self.frame.select(*map(masked, within), *carried)
            .unpivot(list(within), index=carried)
            .filter(~value.is_null())
        )
        grouped = long.with_columns(key=_leading(value, bits)).group_by("variable", "key", *by_class)
        result = self.backend.collect(
            grouped.agg(low=value.min(), high=value.max(), rows=nw.len(), **moments.sums()).head(_MOST_RESULT_ROWS)
        )
        if result.height == _MOST_RESULT_ROWS:
            raise SegmentError("These columns have too many values to count at once. Use fewer columns or intervals.")
        return {name: self._buckets(result.filter(pl.col("variable") == name), bool(by_class)) for name in within}

    def _buckets(self, part: pl.DataFrame, by_class: bool) -> Buckets:
        key, bucket = np.unique(part["key"].to_numpy(), return_inverse=True)
        low, high, sums = (
            np.full(len(key), np.inf),
            np.full(len(key), -np.inf),
            np.zeros((len(key), self.moments.classes or 1, self.moments.width)),
        )
        np.minimum.at(low, bucket, part["low"].to_numpy())
        np.maximum.at(high, bucket, part["high"].to_numpy())
        outcome = part["y"].to_numpy().astype(int) if by_class else np.zeros_like(bucket)
        np.add.at(sums, (bucket, outcome), self.moments.of(part))
        return Buckets(low, high, np.bincount(bucket, part["rows"].to_numpy(), len(key)).astype(float), sums, key)
