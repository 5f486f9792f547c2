"""Rows in a random order that depends only on their values: not on the order of the rows or columns, nor on a seed."""

from dataclasses import replace
from hashlib import sha256

import numpy as np

from segment.base.arrays import Ints
from segment.base.work import in_parallel
from segment.registry.points import Points

_BLOCK = 8_192
_STEPS = 2.0**30  # in a term's range. The last bits of a z-score depend on the order in which the rows were summed.
_MIXERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))  # those of SplitMix64


def distinct_rows(points: Points, most: int) -> tuple[Points, int]:
    """The distinct rows with their frequencies, in a random order that only their values decide; and their number.

    Common rows tend to come first. Beyond `most` they are a priority sample: a row's priority is its frequency over a
    uniform number, and each row that is kept stands for at least the highest priority that was not.

    Parameters
    ----------
    points : Points
        In any order.
    most : int
        The most rows to return.

    Examples
    --------
    >>> def commonest(points):
    ...     rows, _ = plugin.distinct_rows(points, 50_000)
    ...     return rows.values[rows.frequency.argmax()]
    """
    hashes = _hashes(points)
    order = hashes.argsort()
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    frequency = np.add.reduceat(points.cases[order], starts)
    priority = frequency / ((hashes[starts] + 1.0) / 2.0**64)
    ranked = np.argsort(-priority, kind="stable")
    kept = ranked[:most]
    stands_for = frequency[kept]
    if len(ranked) > most:
        stands_for = np.maximum(stands_for, priority[ranked[most]])
        stands_for *= frequency.sum() / stands_for.sum()
    return replace(points, values=points.values[order[starts[kept]]], frequency=stands_for), len(starts)


def single_cases(points: Points, most: int) -> Points:
    """At most so many cases, one to a row, in such an order."""
    rows, _ = distinct_rows(points, most)
    ends, rng = rows.cases.cumsum(), np.random.default_rng(0)
    size = min(most, max(len(rows), round(ends[-1])))
    taken = np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])
    return replace(rows.take(rng.permutation(taken)), frequency=None)


def by_name(points: Points) -> Ints:
    """The terms in the order of their names."""
    return np.argsort(points.names, kind="stable")


def _hashes(points: Points) -> Ints:
    odd = np.array([int.from_bytes(sha256(name.encode()).digest()[:8]) | 1 for name in points.names], np.uint64)
    low, high = np.fmin.reduce(points.values), np.fmax.reduce(points.values)
    scale = _STEPS / np.where(high > low, high - low, 1)

    def of_block(start: int) -> Ints:
        steps = np.rint((points.values[start : start + _BLOCK] - low) * scale)
        steps[np.isnan(steps)] = _STEPS + 1
        hashes: Ints = (steps.astype(np.uint64) + np.uint64(1)) @ odd
        for multiplier in _MIXERS:  # so that rows on a lattice do not get hashes on one
            hashes = (hashes ^ (hashes >> np.uint64(32))) * multiplier
        return hashes

    return np.concatenate(in_parallel(of_block, range(0, len(points), _BLOCK), len(points), "Ordering rows: block"))
