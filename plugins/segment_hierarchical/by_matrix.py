"""Single, complete, average and weighted linkage on a condensed matrix, which is overwritten.

Each cluster remembers its nearest later cluster, and a lower bound on the distance to it. Only when that bound is the
least of all is it checked. Searches therefore run along rows of the matrix, and never down its columns.
"""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_hierarchical.kernels import RULES, RUN, combined, replay, row_start, share_of, tournament
from segment_hierarchical.merges import Merges, merging, spans
from segment_hierarchical.rounds import shrink


class _Forest(NamedTuple):
    """A cluster keeps the place of its first row."""

    distances: Floats
    sizes: Floats
    gone: Floats  # 0, or NaN once merged away; added to a distance, it hides the cluster without a branch
    alive: Ints  # rising; each merge shortens it by one
    nearest: Ints  # -1 if there is no distance to any later cluster
    bounds: Floats


def link(distances: Floats, sizes: Floats, linkage: str) -> tuple[Merges, int]:
    """The merges, and the number of pairs that have no distance."""
    rule = RULES.index(linkage)
    early, names, sizes = shrink(distances, sizes.copy(), rule)
    rows = len(sizes)
    forest = _Forest(distances, sizes, np.zeros(rows), np.arange(rows), np.empty(rows, np.intp), np.empty(rows))
    unmeasured = sum(sg.in_parallel(lambda span: _search(forest, *span), spans(rows, 4 * rows), rows * rows))
    winners, merges = tournament(forest.bounds), Merges.blank(rows)
    for start, stop in merging(rows - 1, 4 * rows):
        _merge(forest, winners, rule, merges, start, stop)
    late = Merges(names[merges.first], names[merges.second], merges.heights)
    return Merges.joined([*early, late]).rising(), unmeasured


@sg.compiled()
def _search(forest: _Forest, start: int, stop: int) -> int:
    """Find these clusters' nearest, and count the pairs passed over as NaN."""
    rows, skipped = len(forest.sizes), 0
    for a in range(start, stop):
        at, least, nearest = row_start(a, rows), np.inf, -1
        for run in range(a + 1, rows, RUN):
            size, closer = RUN if run + RUN < rows else rows - run, 0
            for m in range(size):  # unsigned places need no test for a negative index, so this vectorises
                distance = forest.distances[np.uint64(at + run + m)] + forest.gone[np.uint64(run + m)]
                closer += distance < least
                skipped += distance != distance
            if closer:
                for b in range(run, run + size):
                    distance = forest.distances[np.uint64(at + b)] + forest.gone[np.uint64(b)]
                    if distance < least:
                        least, nearest = distance, b
        forest.bounds[a], forest.nearest[a] = least, nearest
    return skipped


@sg.compiled()
def _merge(forest: _Forest, winners: Ints, rule: int, merges: Merges, step: int, stop: int) -> None:
    distances, sizes, gone, alive, nearest, bounds = forest
    rows = len(sizes)
    while step < stop:
        a = winners[1]
        b, height, left = nearest[a], bounds[a], rows - step
        if height == np.inf:
            a, b = alive[0], alive[1]
        row_a, row_b = row_start(a, rows), row_start(b, rows)
        if height == np.inf or distances[row_a + b] + gone[b] <= height:
            share, place = share_of(sizes[a], sizes[b], rule), 0
            while alive[place] < b:
                other = alive[place]
                row = row_start(other, rows)
                at = np.uint64(row + a if other < a else row_a + other)
                if other != a:
                    distances[at] = combined(distances[at], distances[np.uint64(row + b)], rule, share)
                place += 1
            for m in range(place, left - 1):
                alive[np.uint64(m)] = alive[np.uint64(m + 1)]
            later_a, later_b = distances[row_a + b + 1 : row_a + rows], distances[row_b + b + 1 : row_b + rows]
            for m in range(len(later_a)):
                later_a[m] = combined(later_a[m], later_b[m], rule, share)
            merges.first[step], merges.second[step], merges.heights[step] = a, b, height
            sizes[a] += sizes[b]
            gone[b] = bounds[b] = np.nan
            replay(winners, bounds, b)
            step += 1
        _search(forest, a, a + 1)
        replay(winners, bounds, a)
