"""Estimating blanks, for the linkages that need every row to have a position."""

import math

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, Metric

_MOST_DONORS = 4_000
_MOST_NEIGHBOURS = 10
_ROWS_AT_ONCE = 128


def filled(values: Floats, metric: Metric) -> Floats:
    """Each blank as the mean among the nearest rows, or failing that the column's mean."""
    blank = np.isnan(values)
    means = _known_mean(values, 0, np.zeros(values.shape[1]))
    # Sorted first, so that neither the sample nor its ties depend on the order of the rows.
    donors = values[np.lexsort(values.T)[:: math.ceil(len(values) / _MOST_DONORS)]]
    # A donor's own blanks count as average. Were they skipped, one with few values would be near to many by chance.
    positions = np.where(np.isnan(donors), means, donors)
    neighbours, found = min(_MOST_NEIGHBOURS, math.isqrt(len(donors)) + 1, len(donors)), values.copy()

    def fill(rows: Ints) -> None:
        nearest = metric.distances(values[rows], positions).argpartition(neighbours - 1)[:, :neighbours]
        found[rows] = np.where(blank[rows], _known_mean(donors[nearest], 1, means), values[rows])

    rows = np.flatnonzero(blank.any(1))
    parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    sg.in_parallel(fill, parts, _ROWS_AT_ONCE * len(donors), "Estimating blanks, part")
    return found


def _known_mean(values: Floats, axis: int, otherwise: Floats) -> Floats:
    known = (~np.isnan(values)).sum(axis)
    return np.where(known, np.nansum(values, axis) / np.maximum(known, 1), otherwise)
