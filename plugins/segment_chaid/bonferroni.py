"""Logarithms of Bonferroni multipliers: the number of ways in which a predictor could have been grouped."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Floats


def log_groupings(tables: sg.CountTables, groups: NDArray[np.intp]) -> Floats:
    """Kass's multipliers, for I categories in r groups."""
    size = tables.size
    ordinal = _log_choose(size - 1, groups - 1)
    floating = np.logaddexp(_log_choose(size - 2, groups - 2), np.log(groups) + _log_choose(size - 2, groups - 1))
    found = np.where(tables.floating, floating, ordinal)
    if (nominal := ~tables.ordered).any():
        limits = (1 << int(values[nominal].max()).bit_length() for values in (size, groups))
        found[nominal] = _log_stirling(*limits)[size[nominal], groups[nominal]]
    return found


def log_exhaustive(tables: sg.CountTables) -> Floats:
    """The pairs that are tested on the way down to two groups."""
    size = tables.size.astype(float)
    return np.asarray(np.log(np.where(tables.ordered, size * (size - 1) / 2, size * (size**2 - 1) / 6)))


def _log_choose(n: NDArray[np.integer], k: NDArray[np.integer]) -> Floats:
    from scipy.special import gammaln

    return np.where((k >= 0) & (k <= n), gammaln(n + 1) - gammaln(np.abs(k) + 1) - gammaln(np.abs(n - k) + 1), -np.inf)


@lru_cache(maxsize=16)
def _log_stirling(most_items: int, most_groups: int) -> Floats:
    """Stirling numbers of the second kind, by their recurrence; the alternating sum would lose all precision."""
    table = np.full((most_items, most_groups), -np.inf)
    table[0, 0] = 0
    log_groups = np.log(np.arange(1, most_groups))
    for items in range(1, most_items):
        table[items, 1:] = np.logaddexp(table[items - 1, 1:] + log_groups, table[items - 1, :-1])
    return table
