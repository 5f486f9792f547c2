"""Finding core rows and their clusters, by the fastest search that suits the rows. Importing this imports numba."""

from functools import cached_property

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints, Metric
from segment_density.rounding import ROUNDING
from segment_density.tiles import Products, Tiles
from segment_density.tree import OTHER_NORMS, Tree

_MOST_TREE_DIMENSIONS = 12
_QUERIES_WORTH_A_TREE = 100


class Neighbours:
    def __init__(self, values: Floats, metric: Metric, eps: float) -> None:
        self.values, self.metric, self.eps, self.reach = values, metric, eps, eps * (1 + ROUNDING)

    @cached_property
    def _search(self) -> Tree | Tiles:
        given, narrow = (self.values, self.metric, self.reach), self.values.shape[1] <= _MOST_TREE_DIMENSIONS
        if np.isnan(self.values).any():
            return Tiles(*given)
        if not self.metric.is_euclidean:
            return Tree(*given) if narrow and self.metric.name in OTHER_NORMS else Tiles(*given)
        if not narrow and (products := Products(*given)).is_sharp:
            return products
        return Tree(*given)  # in many dimensions too, it prunes well if the reach is small beside the spread

    @sg.one_blas_thread()
    def dense(self, frequency: Floats, min_points: int) -> Flags:
        return self._search.dense(frequency, min_points * (1 - ROUNDING))

    def only(self, kept: Flags) -> "Neighbours":
        fewer = Neighbours(self.values[kept], self.metric, self.eps)
        if isinstance(self._search, Tree):
            fewer._search = self._search.only(kept)
        return fewer

    @sg.one_blas_thread()
    def clusters(self) -> Ints:
        """Rows linked by steps within eps. Clusters are numbered by where they lie, and not by the order of rows."""
        size, width = self.values.shape
        if not size:
            return np.empty(0, np.int64)
        roots, place, numbers = self._search.components(), np.full(size, np.inf), np.empty(size, np.int64)
        np.minimum.at(place, roots, np.nan_to_num(self.values) @ np.sqrt(np.arange(width) + np.pi))
        used = np.flatnonzero(np.bincount(roots))
        numbers[used[np.argsort(place[used])]] = np.arange(len(used))
        return numbers[roots]

    @sg.one_blas_thread()
    def nearest(self, queries: Floats, labels: Ints) -> Ints:
        """The label of the nearest row within eps, or -1."""
        if not len(self.values) or not len(queries):
            return np.full(len(queries), -1)
        plain = Tiles(self.values, self.metric, self.reach)
        search = self._search if len(queries) >= _QUERIES_WORTH_A_TREE else plain
        if not isinstance(search, Tree):
            return search.nearest(queries, labels)
        found, blanks = np.empty(len(queries), np.int64), np.isnan(queries.sum(1))
        found[~blanks] = search.nearest(queries[~blanks], labels)
        if blanks.any():
            found[blanks] = plain.nearest(queries[blanks], labels)
        return found
