"""A hierarchy, given as scipy's linkage matrix: a row of (left, right, height, size) for each merge."""

import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats, Ints
from segment.base.tabulating import frame_of
from segment.base.work import in_parallel
from segment.proximity.metric import row_blocks, stripes
from segment.registry.points import Points


def _labels(linkage: Floats, kept: Flags) -> Ints:
    size = len(linkage) + 1
    top = np.arange(2 * size - 1)
    merges = np.flatnonzero(kept)
    top[linkage[merges, :2].astype(np.intp)] = size + merges[:, None]
    while ((higher := top[top]) != top).any():
        top = higher
    return np.unique(top[:size], return_inverse=True)[1]


def cut_into(linkage: Floats, k: int) -> Ints:
    """Undo the last k - 1 merges, which is right even where heights fall."""
    return _labels(linkage, np.arange(len(linkage)) <= len(linkage) - k)


def cut_at(linkage: Floats, height: float) -> Ints:
    """Keep each merge in which nothing, at any depth, is above the height."""
    size, kept = len(linkage) + 1, [True] * (len(linkage) + 1)
    for left, right, own, _ in linkage.tolist():
        kept.append(own <= height and kept[int(left)] and kept[int(right)])
    return _labels(linkage, np.array(kept[size:], bool))


def leaf_order(linkage: Floats) -> tuple[Ints, Ints]:
    """The rows from left to right, and the merge that joins each to the next."""
    size = len(linkage) + 1
    first, sizes = [0] * (2 * size - 1), [1] * size + linkage[:, 3].astype(int).tolist()
    joins = np.zeros(size - 1, np.intp)
    for merge, (left, right) in reversed(list(enumerate(linkage[:, :2].astype(int).tolist()))):
        first[left], first[right] = first[size + merge], first[size + merge] + sizes[left]
        joins[first[right] - 1] = merge
    return np.argsort(first[:size]), joins


def schedule(linkage: Floats) -> pl.DataFrame:
    """As SPSS lists it: a cluster is known by its first row, and rows and stages count from 1."""
    size = len(linkage) + 1
    name, sides = list(range(1, size + 1)), linkage[:, :2].astype(int)
    for left, right in sides.tolist():
        name.append(min(name[left], name[right]))
    names, stages = np.array(name)[sides], np.maximum(sides - size + 1, 0)
    swap = names[:, 0] > names[:, 1]
    names[swap], stages[swap] = names[swap, ::-1], stages[swap, ::-1]
    columns = {"first": names[:, 0], "second": names[:, 1], "height": linkage[:, 2], "size": linkage[:, 3].astype(int)}
    return frame_of(stage=np.arange(1, size), **columns, first_formed_at=stages[:, 0], second_formed_at=stages[:, 1])


def cophenetic_correlation(linkage: Floats, points: Points) -> float:
    """Between the distances and the heights at which pairs join, without a matrix of either."""
    order, joins = leaf_order(linkage)
    values, metric, centre = points.values[order], points.metric, float(linkage[-1, 2]) / 2
    assert metric is not None

    def moments(rows: range) -> Floats:
        totals = np.zeros((3, 3))
        for start, stop in row_blocks(rows, len(values)):
            block = metric.distances(values[start:stop], values[start:])
            for i in range(start, stop):
                distance, height = block[i - start, i - start + 1 :], linkage[np.maximum.accumulate(joins[i:]), 2]
                terms = np.array([np.ones(len(height)), distance - centre, height - centre])[:, ~np.isnan(distance)]
                totals += terms @ terms.T
        return totals

    totals = sum(in_parallel(moments, stripes(len(values), 64), len(values) ** 2, "Comparing, part"), np.zeros((3, 3)))
    spread = totals[1:, 1:] - np.outer(totals[0, 1:], totals[0, 1:]) / totals[0, 0]
    return float(spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])) if np.diag(spread).min() > 0 else float("nan")
