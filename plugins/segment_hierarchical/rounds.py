"""Shrinking a large condensed matrix by merging every pair of mutual nearest neighbours at once.

Under the linkages that use a matrix, a merged cluster is never nearer to another than the nearer of its parts was, so
such pairs would merge sooner or later. A round sweeps along the rows, whereas a single merge must walk down two
columns and misses the cache at each step.
"""

from functools import partial

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_hierarchical.kernels import RUN, combined, row_start, share_of
from segment_hierarchical.merges import Merges, merging, spans

_FEWEST_CLUSTERS = 1_000  # a smaller matrix fits in the cache
_LEAST_YIELD = 0.02  # merges for each cluster, below which single merges are cheaper


def shrink(distances: Floats, sizes: Floats, rule: int) -> tuple[list[Merges], Ints, Floats]:
    """The merges, and a row and the size of each cluster left. The matrix then begins with those clusters'."""
    found: list[Merges] = []
    names = kept = np.arange(len(sizes))
    if len(sizes) <= _FEWEST_CLUSTERS or not np.isfinite(distances.max()):  # with gaps, the order of merges matters
        return found, names, sizes
    while True:
        rows = len(kept)
        nearest, least = np.zeros(rows, np.intp), np.full(rows, np.inf)
        for span in merging(rows, rows, f"Merging {rows:,} clusters, part"):
            _compact(distances, len(sizes), kept, nearest, least, np.empty(RUN), *span)
        names, sizes, own = names[kept], sizes[kept], np.arange(rows)
        later = np.flatnonzero((nearest[nearest] == own) & (nearest < own))
        if rows <= _FEWEST_CLUSTERS or len(later) < _LEAST_YIELD * rows:
            break
        earlier = nearest[later]
        found.append(Merges(names[earlier], names[later], least[later]))
        kept = np.delete(own, earlier)
        absorb = partial(_absorb, distances, sizes, kept, earlier, later, rule)
        sg.in_parallel(absorb, spans(len(kept), 8 * rows), rows * rows // 16)
        sizes[later] += sizes[earlier]
    return found, names, sizes


@sg.compiled()
def _compact(
    distances: Floats,
    rows: int,
    kept: Ints,
    nearest: Ints,
    least: Floats,
    row: Floats,
    start: int,
    stop: int,
) -> None:
    """Close up the matrix around the clusters that are kept, and find each one's nearest; of equals, the first."""
    for a in range(start, stop):
        source, target = row_start(kept[a], rows), row_start(a, len(kept))
        for run in range(a + 1, len(kept), RUN):
            size, own, closer = RUN if run + RUN < len(kept) else len(kept) - run, least[a], 0
            for m in range(size):
                row[m] = distances[np.uint64(source + kept[np.uint64(run + m)])]
            for m in range(size):
                distances[np.uint64(target + run + m)] = row[m]
                closer += (row[m] < own) | (row[m] < least[np.uint64(run + m)])
            for m in range(size if closer else 0):
                b = np.uint64(run + m)
                if row[m] < least[b]:
                    least[b], nearest[b] = row[m], a
                if row[m] < own:
                    own, nearest[a] = row[m], run + m
            least[a] = own


@sg.compiled()
def _absorb(
    distances: Floats,
    sizes: Floats,
    kept: Ints,
    earlier: Ints,
    later: Ints,
    rule: int,
    span: tuple[int, int],
) -> None:
    """Bring these rows up to date with every pair, whose later cluster takes in the earlier one.

    No row reads what another writes, so any rows can be done at the same time.
    """
    rows, pair = len(sizes), 0
    for b in kept[span[0] : span[1]]:
        while pair < len(later) and later[pair] < b:
            pair += 1
        paired = pair < len(later) and later[pair] == b
        a = earlier[pair] if paired else b
        for side in range(1 + paired):
            own = a if side else b
            at = row_start(own, rows)
            for other in range(pair + paired, len(later)):
                c, d = earlier[np.uint64(other)], later[np.uint64(other)]
                to_c, to_d = np.uint64(at + c if own < c else row_start(c, rows) + own), np.uint64(at + d)
                share = share_of(sizes[np.uint64(c)], sizes[np.uint64(d)], rule)
                distances[to_d] = combined(distances[to_c], distances[to_d], rule, share)
        if paired:
            from_a, from_b = distances[row_start(a, rows) + b + 1 :], distances[row_start(b, rows) + b + 1 :]
            share = share_of(sizes[a], sizes[b], rule)
            for m in range(rows - b - 1):
                from_b[m] = combined(from_a[m], from_b[m], rule, share)
