"""A measure of any form, fitted to some points."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from segment.base.arrays import Floats
from segment.base.errors import SegmentError
from segment.base.work import in_parallel, require_memory
from segment.registry.configured import Configured
from segment.registry.point_contracts import Measure, State
from segment.registry.points import Points

_PAIRS_AT_ONCE = 1 << 17  # a block of results stays in the processor's cache
_STRIPES = 64
_MOST_TABULATED = 63


class FittedMetric:
    """Implements `segment.Metric`."""

    def __init__(self, measure: Configured[Measure], points: Points, learned: State | None = None) -> None:
        self.measure, method = measure, measure.method
        if learned is None:
            learned = measure.guarded(method.learn, points) if method.learn else {}
        self.space = replace(points, values=points.values[:0], frequency=None, metric=None, learned=learned)
        self.power = method.power(measure.settings) if callable(method.power) else method.power

    @property
    def name(self) -> str:
        return self.measure.method.name

    @property
    def is_euclidean(self) -> bool:
        return self.measure.method.embed is not None

    def embed(self, values: Floats) -> Floats:
        if self.measure.method.embed is None:
            raise SegmentError(f"The measure {self.name!r} is not Euclidean. Use measure='euclidean'.")
        return np.ascontiguousarray(self.measure.method.embed(values, self.space))

    def values(self, first: Floats, second: Floats) -> Floats:
        """The measure's own values: a similarity stays a similarity."""
        method = self.measure.method
        if method.batch:
            return np.asarray(self.measure(first, second, self.space))
        with np.errstate(divide="ignore", invalid="ignore"):
            if method.takes == "indicators":
                return self._from_counts(first, second)
            step = max(1, _PAIRS_AT_ONCE * 4 // max(1, second.size))
            rows = [self._from_pairs(first[at : at + step], second) for at in range(0, len(first), step)]
        return np.concatenate(rows) if rows else np.empty((0, len(second)))

    def distances(self, first: Floats, second: Floats) -> Floats:
        values, method = self.values(first, second), self.measure.method
        if method.to_distance:
            return method.to_distance(values, self.space)
        return np.maximum(1 - values, 0) if method.similarity else values

    def _from_pairs(self, first: Floats, second: Floats) -> Floats:
        weights = self.space.weights
        scale = weights ** (1 / (self.power or 1))
        x, y = np.repeat(first * scale, len(second), axis=0), np.tile(second * scale, (len(first), 1))
        lacking = np.isnan(x) | np.isnan(y)
        x[lacking] = y[lacking] = 0
        found = np.asarray(self.measure(x, y), float)
        if found.shape != (len(x),):
            raise self.measure.fault("must return one value for each pair of rows")
        share = ~lacking @ weights / weights.sum()
        found = np.where(share > 0, found / share ** (1 / self.power) if self.power else found, np.nan)
        return found.reshape(len(first), len(second))

    def _from_counts(self, first: Floats, second: Floats) -> Floats:
        weights = self.space.weights
        if np.isnan(first.sum() + second.sum()):
            has_first, has_second = ~np.isnan(first) * weights, (~np.isnan(second)).T.astype(float)
            first, other = np.nan_to_num(first) * weights, np.nan_to_num(second).T
            return self._formula(first @ other, first @ has_second, has_first @ other, has_first @ has_second)
        if len(weights) <= _MOST_TABULATED and (weights == 1).all():
            # A pair's place in the table is linear in each row's indicators, so one product finds it.
            side = len(weights) + 1
            ours = np.column_stack([first * side**2 + 1, first.sum(1) * side]).astype(np.float32)
            theirs = np.ones((side, len(second)), np.float32)
            theirs[:-1] = second.T
            return self._tabulated.take((ours @ theirs).astype(np.intp), mode="clip")
        return self._formula((first * weights) @ second.T, (first @ weights)[:, None], second @ weights, weights.sum())

    @cached_property
    def _tabulated(self) -> Floats:
        """The formula for every count of indicators present in both rows, in the first and in the second."""
        size = len(self.space.weights)
        both, in_first, in_second = np.indices((size + 1,) * 3, float)
        return self._formula(both, in_first, in_second, size).ravel()

    def _formula(self, a: Floats, in_first: Floats, in_second: Floats, total: Floats | float) -> Floats:
        b, c, method = in_first - a, in_second - a, self.measure.method
        found = np.asarray(self.measure.guarded(lambda _: method.function(a, b, c, total - a - b - c)), float)
        if np.isnan(found.sum()):  # 0 / 0: rows that agree are wholly alike, and others show no similarity
            found = np.where(np.isnan(found), (b + c == 0) == method.similarity, found)
        return found if np.ndim(total) == 0 else np.where(total > 0, found, np.nan)

    def condensed(self, values: Floats, own: bool = False) -> Floats:
        size = len(values)
        remedy = "Use a sample; or peers, kmedoids, or ward or single linkage on numbers, which need no such matrix."
        require_memory(4 * size * size, f"The distances between {size:,} rows", remedy)
        found = np.empty(size * (size - 1) // 2)

        def fill(rows: range) -> None:
            for start, stop in row_blocks(rows, size):
                block = (self.values if own else self.distances)(values[start:stop], values[start:])
                for i in range(start, stop):
                    at = i * (2 * size - i - 1) // 2
                    found[at : at + size - i - 1] = block[i - start, i - start + 1 :]

        in_parallel(fill, stripes(size, _STRIPES), size * size // _STRIPES, doing="Measuring distances, part")
        return found

    def nearest(self, values: Floats, among: Floats) -> np.ndarray:
        """For each row, the nearest of `among`, or -1 if it shares a column with none."""

        gaps = np.isnan(among).astype(np.float32) if np.isnan(among.sum()) else None

        def search(rows: range) -> np.ndarray:
            found = np.empty(len(rows), np.intp)
            for start, stop in row_blocks(rows, len(among)):
                block = np.asarray(self.distances(values[start:stop], among))
                if np.isnan(block.sum()):
                    block[np.isnan(block)] = np.inf
                if gaps is not None:
                    # A row of mostly blanks is near to everything, so the nearest must have the columns that ours has.
                    own = np.isnan(values[start:stop])
                    lacks = np.where(np.isinf(block), np.inf, (~own).astype(np.float32) @ gaps.T)
                    block[lacks > lacks.min(1, keepdims=True)] = np.inf
                    block += 1e-12 * (own.astype(np.float32) @ (1 - gaps.T))  # of equals, the one with our own blanks
                nearest = block.argmin(1)
                nearest[np.isinf(block[np.arange(len(block)), nearest])] = -1
                found[start - rows.start : stop - rows.start] = nearest
            return found

        parts = in_parallel(
            search, stripes(len(values), _STRIPES), len(values) * len(among) // _STRIPES, "Assigning, part"
        )
        return np.concatenate(parts) if parts else np.empty(0, np.intp)


def stripes(size: int, most: int) -> list[range]:
    step = max(160, -(-size // most))
    return [range(start, min(start + step, size)) for start in range(0, size, step)]


def row_blocks(rows: range, width: int) -> Iterator[tuple[int, int]]:
    step = max(160 if width < 20_000 else 32, _PAIRS_AT_ONCE // max(width, 1))
    return ((start, min(start + step, rows.stop)) for start in range(rows.start, rows.stop, step))
