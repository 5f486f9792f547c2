"""Compiled loops over classes x rows: Bayes' rule, and lookups by category."""

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Floats

Codes = NDArray[np.uint32]  # unsigned, so that indexing needs no test for negative numbers
_LEAST_LOG = -200.0  # far below, the exponentials are subnormal and many times slower


@sg.compiled()
def subtract_largest(logs: Floats, largest: Floats) -> None:
    """`logs` is runs x classes x rows. `largest` starts at minus infinity. NaN stays NaN."""
    runs, classes, rows = logs.shape
    for run in range(runs):
        top = largest[run]
        for c in range(classes):
            own = logs[run, c]
            for r in range(rows):
                top[r] = own[r] if own[r] > top[r] else top[r]
        for c in range(classes):
            own = logs[run, c]
            for r in range(rows):
                gap = own[r] - top[r]
                own[r] = _LEAST_LOG if gap < _LEAST_LOG else gap


@sg.compiled()
def add_lookups(codes: Codes, table: Floats, out: Floats) -> None:
    """out[c, r] += table[c, codes[g, r]], for every g."""
    for c in range(len(table)):
        source, target = table[c], out[c]
        for g in range(len(codes)):
            own = codes[g]
            for r in range(len(own)):
                target[r] += source[own[r]]


@sg.compiled()
def add_tallies(codes: Codes, weights: Floats, out: Floats) -> None:
    """out[c, codes[g, r]] += weights[c, r], for every g."""
    for c in range(len(weights)):
        source, target = weights[c], out[c]
        for g in range(len(codes)):
            own = codes[g]
            for r in range(len(own)):
                target[own[r]] += source[r]


def tallies(codes: Codes, weights: Floats, size: int) -> Floats:
    out = np.zeros((len(weights), size))
    add_tallies(codes, weights, out)
    return out


def stacked(array: Floats) -> Floats:
    """The classes of all runs on one axis, as the kernels take them. Of a contiguous array this is a view."""
    return np.ascontiguousarray(array).reshape(array.shape[0] * array.shape[1], *array.shape[2:])
