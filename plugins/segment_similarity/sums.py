"""Weighted sums over the columns that two rows share."""

from enum import IntEnum

import numpy as np

from segment.plugin import Floats, Ints

PADDING = 8  # rows whose length is a power of two would compete for the same lines of the cache


class Term(IntEnum):
    SQUARE = 0
    ABSOLUTE = 1
    POWER = 2
    LARGEST = 3  # not summed: the greatest absolute difference
    MISMATCH = 4
    ASYMMETRIC = 5  # a mismatch, where two absences (zeros) do not count as compared


def summed(
    first: Floats, second: Floats, terms: Term | Ints, weights: Floats, total: float, power: float = 1.0
) -> Floats:
    """(the weighted mean of the terms, times `total`) ** (1 / power). Pairs that share no column get NaN."""
    from segment_similarity.kernels import fill

    kinds = np.broadcast_to(np.asarray(terms, np.int64), weights.shape).copy()
    found = np.empty((len(first), len(second)))
    scratch = np.empty((first.shape[1] + 2, min(256 if first.shape[1] < 100 else 64, len(second)) + PADDING))
    rows, others = (np.require(values, float, ["C", "W"]) for values in (first, second))
    fill(rows, others, kinds, np.array(weights, float), float(total), float(power), found, scratch)
    return found
