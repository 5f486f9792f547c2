"""FasterPAM's swaps (Schubert and Rousseeuw 2021), a block of candidates at a time. Importing this imports numba."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_partition.common import SearchSettings

_WIDTH = 256  # candidates in a block
_HEIGHT = 512  # rows measured at once, so that the distances stay in the processor's cache
_MOST_KEPT = 1 << 23  # distances
_PARTS = 4  # of the rows; the number is fixed so that rounding never depends on the machine


@sg.compiled()
def _add_changes(distances: Floats, start: int, near: Floats, frequency: Floats, changes: Floats) -> None:
    """The last row of `changes` is from adding each candidate, and row m from then removing medoid m."""
    added = changes[len(changes) - 1]
    for i in range(len(distances)):
        first, second, cases, row = near[start + i, 0], near[start + i, 1], frequency[start + i], distances[i]
        removed = changes[int(near[start + i, 2])]
        for c in range(len(row)):
            both = row[c] if row[c] < first else first  # NaN compares false, and so is out of reach
            added[c] += cases * (both - first)
            removed[c] += cases * ((row[c] if row[c] < second else second) - both)


@sg.compiled()
def _two_nearest(distances: Floats, far: float, near: Floats) -> None:
    """For each row: its distances to the nearest medoid and the next, and which is the nearest."""
    for i in range(len(near)):
        first, second, nearest = far, far, 0
        for m in range(len(distances)):
            own = distances[m, i] if distances[m, i] < far else far
            loser = first if own < first else own
            second = loser if loser < second else second
            nearest = m if own < first else nearest
            first = own if own < first else first
        near[i, 0], near[i, 1], near[i, 2] = first, second, nearest


def between(points: sg.Points, first: Floats, second: Floats) -> Floats:
    assert points.metric is not None
    found = np.require(points.metric.distances(first, second), float, ["C", "W"])
    if points.table is not None:  # a table's diagonal may hold anything
        found[first == second.T] = 0
    return found


class Candidates:
    """Rows that may become medoids. Their distances to the points are kept only if they are few."""

    def __init__(self, points: sg.Points, values: Floats) -> None:
        self.points, self.values, self.frequency = points, values, points.cases
        self.blocks = [values[start : start + _WIDTH] for start in range(0, len(values), _WIDTH)]
        self._kept: list[Floats] = []
        if len(points) * len(values) <= _MOST_KEPT:
            work = len(points) * min(_WIDTH, len(values))
            self._kept = sg.in_parallel(lambda block: between(points, points.values, block), self.blocks, work)

    def distances(self, block: int, place: int) -> Floats:
        if self._kept:
            return self._kept[block][:, place].copy()
        return between(self.points, self.blocks[block][place, None], self.points.values).ravel()

    def changes(self, block: int, near: Floats, k: int) -> Floats:
        """Medoids x candidates: the change in cost from each swap."""
        values, candidates = self.points.values, self.blocks[block]

        def part(starts: range) -> Floats:
            found = np.zeros((k + 1, len(candidates)))
            for start in sg.cancellable(starts):
                tile = self._kept[block] if self._kept else between(self.points, values[start:][:_HEIGHT], candidates)
                _add_changes(tile, start, near, self.frequency, found)
            return found

        if self._kept:
            total = part(range(1))
        else:
            parts = [range(0, len(values), _HEIGHT)[i::_PARTS] for i in range(_PARTS)]
            total = np.sum(sg.in_parallel(part, parts, len(values) * len(candidates) // _PARTS), 0)
        return np.asarray(total[:-1] + total[-1])


class Medoids:
    """A set of medoids among some points. A row that can be compared with none of them is `far` from all."""

    def __init__(self, points: sg.Points, values: Floats, far: float) -> None:
        sg.require_memory(8 * len(points) * len(values), f"{len(values):,} medoids", "Use a smaller k.")
        self.values, self.far, self.frequency = values.copy(), far, points.cases
        self.distances, self.near = between(points, values, points.values), np.empty((len(points), 3))
        self.passes = 0
        self._rank()

    def _rank(self) -> None:
        _two_nearest(self.distances, self.far, self.near)
        self.cost = float((self.near[:, 0] * self.frequency).sum())

    def improve(self, candidates: Candidates, settings: SearchSettings) -> None:
        """Go round the candidates until none of them lowers the cost."""
        blocks, quiet = len(candidates.blocks), 0
        for passes in range(1, settings.max_iter + 1):
            self.passes = passes
            for block in sg.with_progress(range(blocks), "Trying swaps: block", blocks):
                least = max(settings.tolerance, 1e-12) * self.cost
                quiet = 0 if self._swap(candidates, block, least) else quiet + 1
                if quiet == blocks and settings.tolerance:
                    return

    def _swap(self, candidates: Candidates, block: int, least: float) -> bool:
        """Try each medoid's best replacement in a block. Each is weighed afresh, since an earlier swap may spoil it."""
        k, before = len(self.values), self.cost
        changes = candidates.changes(block, self.near, k)
        gains, places = -changes.min(1), changes.argmin(1)
        for medoid in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > least)]:
            distances, change = candidates.distances(block, places[medoid]), np.zeros((k + 1, 1))
            _add_changes(distances.reshape(-1, 1), 0, self.near, self.frequency, change)
            leaving = change[:-1].argmin()
            if change[leaving, 0] + change[-1, 0] < -least:
                self.values[leaving], self.distances[leaving] = candidates.blocks[block][places[medoid]], distances
                self._rank()
        return self.cost < before

    def central_first(self, rows: Ints) -> Ints:
        """The clusters take turns, each giving the row nearest to its medoid: these are the likeliest swaps."""
        rows = rows[np.lexsort((self.near[rows, 0], self.near[rows, 2]))]
        clusters = self.near[rows, 2]
        return rows[np.argsort(np.arange(len(rows)) - np.searchsorted(clusters, clusters), kind="stable")]
