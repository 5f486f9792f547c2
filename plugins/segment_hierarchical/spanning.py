"""Single linkage in linear memory, by Prim's minimum spanning tree.

Every single-linkage cluster is a run in the order in which Prim's method reaches the rows. So each row can be joined
to the one before it, at the distance at which it was reached.
"""

import numpy as np

import segment as sg
from segment.plugin import Floats, Metric
from segment_hierarchical.merges import Merges
from segment_hierarchical.tiles import padded, squares


def link(values: Floats, metric: Metric) -> tuple[Merges, int]:
    """The merges, and the number of pairs that have no distance."""
    rows, unmeasured = len(values), 0
    plain = metric.is_euclidean and not np.isnan(values).any()
    if plain:
        waiting, unit = padded(metric.embed(values))
        waiting = waiting.T.copy().T  # as one wide tile
    else:
        waiting, unit = values.copy(), 1.0
    # The rows not yet reached stay at the front, each with its least distance to one that has been.
    order, reach = np.arange(rows), np.full(rows, np.inf)
    found, newest = np.empty(rows), 0
    for left in sg.with_progress(range(rows - 1, 0, -1), "Linking row", rows - 1):
        point = waiting[newest].copy()
        waiting[newest] = waiting[left]
        order[newest], order[left] = order[left], order[newest]
        reach[newest], reach[left] = reach[left], reach[newest]
        if plain:
            squares(point, waiting.T, found[:left])
        else:
            found = metric.distances(point[None], waiting[:left])[0]
            unmeasured += int(np.count_nonzero(np.isnan(found)))
        newest = int(np.fmin(reach[:left], found[:left], out=reach[:left]).argmin())
    order, heights = order[::-1], reach[-2::-1]
    return Merges(order[:-1], order[1:], np.sqrt(heights) * unit if plain else heights).rising(), unmeasured
