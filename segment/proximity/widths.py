"""Rousseeuw's silhouette, exactly, without a matrix of distances."""

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.base.work import cancellable, in_parallel, require_memory
from segment.registry.points import Points

_TILE = (128, 1024)
_TEAMS = 2  # each has sums of its own; the number is fixed so that rounding never depends on the machine


def silhouette_widths(points: Points, labels: Ints) -> Floats:
    """Each row's silhouette width. A row alone in its cluster gets 0. Pairs with no distance are skipped.

    Parameters
    ----------
    points : Points
        They must have a `metric`.
    labels : array of shape (rows,)
        Whole numbers. Those below 0 are noise, and get NaN; so does every row if there is only one cluster.

    Examples
    --------
    >>> def score(points, labels):
    ...     return np.nanmean(plugin.silhouette_widths(points, labels))
    """
    rows = np.flatnonzero(labels >= 0)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    _, cluster = np.unique(labels[rows], return_inverse=True)
    widths = np.full(len(labels), np.nan)
    if not len(rows) or not cluster.max():
        return widths
    sums, counts = _sums_by_cluster(points.take(rows), cluster)
    each = np.arange(len(rows))
    counts[each, cluster] -= 1 if points.frequency is None else np.minimum(points.frequency[rows], 1)
    means = np.divide(sums, counts, out=np.full(sums.shape, np.inf), where=counts > 1e-9)
    inside = means[each, cluster].copy()
    means[each, cluster] = np.inf
    outside = means.min(1)
    usable = np.isfinite(inside + outside) & (inside + outside > 0)
    widths[rows] = 0
    widths[rows[usable]] = (outside[usable] - inside[usable]) / np.maximum(inside, outside)[usable]
    return widths


def _sums_by_cluster(points: Points, cluster: Ints) -> tuple[Floats, Floats]:
    """Each row's summed distance to each cluster, and the cases that it covers. A tile serves its rows and columns."""
    size, k, values, metric = len(points), int(cluster.max()) + 1, points.values, points.metric
    assert metric is not None
    require_memory(48 * size * k, f"A silhouette of {size:,} rows in {k:,} clusters", "Use fewer clusters.")
    weight = points.cases
    height, width = _TILE

    def members(start: int, stop: int) -> tuple[slice, Floats]:
        found = cluster[start:stop]
        return slice(found[0], found[-1] + 1), (found[:, None] == np.arange(found[0], found[-1] + 1)) * weight[
            start:stop, None
        ]

    def work(team: int) -> Floats:
        totals = np.zeros((2, size, k))  # distances, and cases that had none
        tiles = {start: members(start, start + width) for start in range(0, size, width)}
        for top in cancellable(range(0, size, height)[team::_TEAMS]):
            mine, own_weights = members(top, top + height)
            for left in range(top // width * width, size, width):
                theirs, their_weights = tiles[left]
                block = metric.distances(values[top : top + height], values[left : left + width])
                if left <= top:  # a tile on the diagonal holds both halves, and a row is at no distance from itself
                    np.fill_diagonal(block[:, top - left :], 0)
                parts = [block]
                if not points.complete or points.table is not None or not metric.is_euclidean:
                    parts = [np.nan_to_num(block), np.isnan(block).astype(float)] if np.isnan(block.sum()) else parts
                for total, part in zip(totals, parts, strict=False):
                    total[top : top + height, theirs] += part @ their_weights
                    if left > top:
                        total[left : left + width, mine] += (own_weights.T @ part).T
        return totals

    sums, lacking = sum(in_parallel(work, range(_TEAMS), size * size), np.zeros((2, size, k)))
    return sums, np.bincount(cluster, weight) - lacking
