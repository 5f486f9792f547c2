"""Neighbours by a k-d tree, for complete rows of numbers. Importing this module imports numba."""

from copy import copy

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints, Metric
from segment_density import forest, tree_kernels

_CHUNK = 4_096
_DEEPEST = 128
OTHER_NORMS = {"manhattan": tree_kernels.SUM, "chebyshev": tree_kernels.LARGEST}


class Tree:
    def __init__(self, rows: Floats, metric: Metric, reach: float) -> None:
        self.metric, norm = metric, OTHER_NORMS.get(metric.name, tree_kernels.SQUARES)
        self.reach, values = reach * reach if norm == tree_kernels.SQUARES else reach, self._coordinates(rows)
        n, width = values.shape
        self.leaf = int(np.clip(16 * width, 32, 256))
        size = 2 << ((n - 1) // self.leaf).bit_length()
        start, stop, axis = np.zeros(size, np.int64), np.full(size, n, np.int64), np.zeros(size, np.int64)
        low, high = np.full((size, width), np.inf), np.full((size, width), -np.inf)
        self.nodes = tree_kernels.Nodes(start, stop, axis, low, high, np.empty((width, n)), norm)
        self.order = np.arange(n, dtype=np.int64)
        tree_kernels.build(values, self.nodes, self.order, np.empty(n))
        self.values = values.take(self.order, 0)
        self.nodes.columns[:] = self.values.T

    def only(self, kept: Flags) -> "Tree":
        """The tree of some of the rows. The old boxes still hold them, so nothing need be built again."""
        fewer, inside = copy(self), kept[self.order]
        before = np.append(0, inside.cumsum())
        fewer.order, fewer.values = (kept.cumsum() - 1)[self.order[inside]], self.values.compress(inside, 0)
        fewer.nodes = self.nodes._replace(
            start=before[self.nodes.start], stop=before[self.nodes.stop], columns=fewer.values.T.copy()
        )
        return fewer

    def dense(self, frequency: Floats, enough: float) -> Flags:
        """Whether each row has enough cases within reach."""
        found, frequency = np.empty(len(self.order), bool), frequency[self.order]

        def search(rows: slice) -> None:
            queries = self.values[rows]
            tree_kernels.find_dense(self.nodes, queries, frequency, self.reach, enough, found[rows], *self._scratch())

        sg.in_parallel(search, _chunks(len(found)), 20 * len(found), "Counting neighbours: part")
        dense = np.empty_like(found)
        dense[self.order] = found
        return dense

    def components(self) -> Ints:
        """For each row, one row of all that it is linked to by steps within reach."""
        parents, united = np.arange(len(self.order), dtype=np.int64), self.nodes.stop - self.nodes.start <= 1
        chunks = _chunks(len(parents))
        for rows in sg.with_progress(chunks, "Linking neighbours: part", len(chunks)):
            tree_kernels.link(self.nodes, self.values[rows], rows.start, self.reach, parents, united, *self._scratch())
        found = np.empty_like(parents)
        found[self.order] = forest.roots(parents)
        return found

    def nearest(self, rows: Floats, labels: Ints) -> Ints:
        """The label of the nearest row within reach, or -1. Of tied labels the lowest wins."""
        queries, labels = self._coordinates(rows), labels[self.order].astype(np.int64)
        found = np.empty(len(queries), np.int64)

        def search(rows: slice) -> None:
            tree_kernels.find_nearest(self.nodes, queries[rows], labels, self.reach, found[rows], *self._scratch())

        sg.in_parallel(search, _chunks(len(found)), 20 * len(found), "Assigning: part")
        return found

    def _coordinates(self, rows: Floats) -> Floats:
        if self.metric.is_euclidean:
            return np.require(self.metric.embed(rows), float, ["C", "W"])
        steps = np.eye(rows.shape[1])  # the length of a unit step along an axis is that column's weight
        return np.ascontiguousarray(rows * self.metric.distances(0 * steps[:1], steps))

    def _scratch(self) -> tuple[Ints, Floats]:
        return np.empty(_DEEPEST, np.int64), np.empty(self.leaf)


def _chunks(size: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, size, _CHUNK)]
