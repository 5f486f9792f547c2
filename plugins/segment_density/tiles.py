"""Neighbours by measuring every pair, a tile at a time, for any measure. Importing this module imports numba."""

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Flags, Floats, Ints, Metric
from segment_density import forest
from segment_density.rounding import ROUNDING

_HEIGHT, _WIDTH = 256, 512
_TEAMS = 2
_FAR = 1e12  # in units of the reach; its square still fits in single precision
_STRIPES_A_ROUND = 8


class Tiles:
    def __init__(self, values: Floats, metric: Metric, reach: float) -> None:
        self.values, self.metric, self.reach = values, metric, reach

    def close(self, rows: Ints, left: int) -> Flags:
        """Which of the rows from `left` on are within reach of each of these."""
        return self.metric.distances(self.values[rows], self.values[left : left + _WIDTH]) <= self.reach

    def hopeful(self, queries: Floats, among: Ints) -> Ints:
        """The queries that may be within reach of one of these rows."""
        return np.arange(len(queries))

    def dense(self, frequency: Floats, enough: float) -> Flags:
        """Whether each row has enough cases within reach."""
        size, alike = len(self.values), bool((frequency == 1).all())

        def search(top: int) -> Flags:
            rows = np.arange(top, min(top + _HEIGHT, size))
            cases = np.zeros(len(rows))
            # A row's own tile comes first: in sorted data, that is where its neighbours are.
            lefts = np.roll(np.arange(0, size, _WIDTH), -(top // _WIDTH)).tolist()
            for step, left in enumerate(sg.cancellable(lefts)):
                if not len(short := np.flatnonzero(cases < enough)):
                    break
                close = self.close(rows[short], left)
                if step == 0:  # a row is its own neighbour, whatever the measure says
                    close[short, rows[short] - left] = True
                cases[short] += close.sum(1, np.uint16) if alike else close @ frequency[left : left + _WIDTH]
            return cases >= enough

        parts = sg.in_parallel(search, range(0, size, _HEIGHT), size * _HEIGHT, "Counting neighbours: part")
        return np.concatenate(parts)

    def components(self) -> Ints:
        """For each row, one row of all that it is linked to by steps within reach."""
        size = len(self.values)
        known: Ints = np.arange(size, dtype=np.int64)

        def work(tops: range) -> Ints:
            parents = known.copy()
            for top in tops:
                rows = np.arange(top, min(top + _HEIGHT, size))
                for left in sg.cancellable(range(0, top + 1, _WIDTH)):
                    root = parents[left]
                    if (parents[rows] != root).any() or (parents[left : left + _WIDTH] != root).any():
                        forest.join_tile(parents, np.ascontiguousarray(self.close(rows, left)), top, left)
            return parents

        tops = range(0, size, _HEIGHT)
        rounds = [tops[at : at + _STRIPES_A_ROUND] for at in range(0, len(tops), _STRIPES_A_ROUND)]
        for stripes in sg.with_progress(rounds, "Linking neighbours: part", len(rounds)):
            for found in sg.in_parallel(work, [stripes[team::_TEAMS] for team in range(_TEAMS)], size * _HEIGHT):
                forest.merge(known, found)
            known = forest.roots(known)
        return known

    def nearest(self, queries: Floats, labels: Ints) -> Ints:
        """The label of the nearest row within reach, or -1. Of tied labels the lowest wins."""
        order = np.argsort(labels, kind="stable")
        values, labels = self.values[order], labels[order]

        def search(top: int) -> Ints:
            rows = queries[top : top + _HEIGHT]
            best, found = np.full(len(rows), np.nextafter(self.reach, np.inf)), np.full(len(rows), -1)
            for left in sg.cancellable(range(0, len(values), _WIDTH)):
                some = self.hopeful(rows, order[left : left + _WIDTH])
                distances = self.metric.distances(rows[some], values[left : left + _WIDTH])
                least = np.fmin.reduce(distances, 1)
                better = least < best[some]
                places = (distances[better] <= least[better, None] * (1 + ROUNDING)).argmax(1)
                best[some[better]], found[some[better]] = least[better] * (1 - ROUNDING), labels[left + places]
            return found

        tops = range(0, len(queries), _HEIGHT)
        return np.concatenate(sg.in_parallel(search, tops, len(values) * _HEIGHT, "Assigning: part"))


class Products(Tiles):
    """For many Euclidean dimensions, where a tree prunes nothing: |x - y| <= 1 if x.y - (x.x + y.y - 1) / 2 >= 0.

    The products are taken in single precision, and a pair that rounding could decide is measured again.
    """

    def __init__(self, values: Floats, metric: Metric, reach: float) -> None:
        super().__init__(values, metric, reach)
        self.coordinates = metric.embed(values)
        self.origin = self.coordinates.mean(0)
        self.radius = float(np.sqrt(np.square(self.coordinates - self.origin).sum(1).max())) / reach + 1
        self.doubt = np.float32(min(2.0**-22 * (values.shape[1] + 4) * self.radius * self.radius, 1))
        self.is_sharp = bool(self.doubt < 0.02)
        self.first = self._extended(self.coordinates)
        self.second = self.first[:, [*range(self.first.shape[1] - 2), -1, -2]].copy()

    def _extended(self, coordinates: Floats) -> NDArray[np.float32]:
        scaled = np.clip((coordinates - self.origin) / self.reach, -_FAR, _FAR)
        return np.column_stack([scaled, 0.25 - np.square(scaled).sum(1) / 2, np.ones(len(scaled))]).astype(np.float32)

    def close(self, rows: Ints, left: int) -> Flags:
        margins = self.first[rows] @ self.second[left : left + _WIDTH].T
        close = margins > self.doubt
        if len(unsure := np.flatnonzero(close != (margins >= -self.doubt))):
            i, j = np.divmod(unsure, close.shape[1])
            gaps = self.coordinates[rows[i]] - self.coordinates[left + j]
            close[i, j] = np.square(gaps).sum(1) <= self.reach * self.reach
        return np.asarray(close)

    def hopeful(self, queries: Floats, among: Ints) -> Ints:
        margins = self._extended(self.metric.embed(queries)) @ self.second[among].T
        return np.flatnonzero(~(margins.max(1) < -self.doubt))  # a row with blanks gives NaN, and is kept
