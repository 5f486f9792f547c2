"""Correlation coefficients for every pair of columns, each on the rows that have both."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats

_WORK_PER_ROW = 5  # of a sort, beside one of numpy's passes


class Matrices(NamedTuple):
    n: Floats
    r: Floats
    covariance: Floats | None = None
    p: Floats | None = None  # if not from Student's t


def pearson(values: Floats, frequency: Floats | None = None) -> Matrices:
    """Entry [a, b] of each sum is over column a, in the rows that also have b."""
    cases = np.ones(len(values)) if frequency is None else frequency
    totals, width = cases @ values, values.shape[1]
    complete = not np.isnan(totals).any()
    with np.errstate(divide="ignore", invalid="ignore"):
        if complete:
            centred = values - totals / cases.sum()
            n, sums = np.full((width, width), cases.sum()), (cases @ centred)[:, None]
        else:
            present = ~np.isnan(values)
            weights = present * cases[:, None]
            centred = np.where(present, values - cases @ np.where(present, values, 0) / weights.sum(0), 0)
            n, sums = present.T @ weights, centred.T @ weights
        products = centred.T @ (centred if frequency is None else centred * frequency[:, None])
        squares = np.diag(products)[:, None] if complete else np.square(centred).T @ weights
        spread = squares - sums**2 / n
        spread = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.nan))  # a constant leaves only rounding
        products -= sums * sums.T / n
        return Matrices(n, np.clip(products / spread / spread.T, -1, 1), products / np.where(n > 1, n - 1, np.nan))


def spearman(values: Floats) -> Matrices:
    """Columns are ranked once, and again only for a pair whose blanks fall in different rows."""
    columns, present = np.ascontiguousarray(values.T), ~np.isnan(values.T)
    n, r, *_ = pearson(np.array(sg.in_parallel(_ranks, list(columns), _WORK_PER_ROW * len(values))).T)

    def again(pair: tuple[int, int]) -> float:
        rows = present[pair[0]] & present[pair[1]]
        return float(pearson(np.array([_ranks(columns[j][rows]) for j in pair]).T).r[0, 1])

    pairs = [(a, b) for a, b in combinations(range(len(columns)), 2) if 1 < n[a, b] < max(n[a, a], n[b, b])]
    for (a, b), found in zip(pairs, sg.in_parallel(again, pairs, _WORK_PER_ROW * len(values)), strict=True):
        r[a, b] = r[b, a] = found
    return Matrices(n, r)


def kendall(values: Floats) -> Matrices:
    """Tau-b, tested by the normal approximation with the variance corrected for ties."""
    from scipy.stats import kendalltau

    columns, present = np.ascontiguousarray(values.T), ~np.isnan(values.T)
    n, r, *_ = pearson(values)  # where that is undefined, so is tau; and with two rows they are equal

    # As small whole numbers, the ranks are sorted by their digits, which is several times as fast.
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in columns], np.min_scalar_type(len(values)))

    def tau(pair: tuple[int, int]) -> tuple[float, float]:
        rows = present[pair[0]] & present[pair[1]]
        found = kendalltau(*(codes[j][rows] for j in pair), method="asymptotic")
        return found.statistic, found.pvalue

    pairs = [pair for pair in combinations(range(len(columns)), 2) if n[pair] > 2]
    p = np.full_like(r, np.nan)
    for (a, b), found in zip(
        pairs, sg.in_parallel(tau, pairs, 3 * _WORK_PER_ROW * len(values), "Correlating pair"), strict=True
    ):
        r[a, b], p[a, b] = r[b, a], p[b, a] = found
    return Matrices(n, r, p=p)


def partialled(whole: Matrices, size: int) -> tuple[Matrices, int]:
    """The first columns with the rest held fixed, and how many independent controls there are."""
    controls = size + np.flatnonzero(~np.isnan(np.diag(whole.r)[size:]))
    among, links = whole.r[np.ix_(controls, controls)], whole.r[:size, controls]
    inverse = np.linalg.pinv(among, 1e-12, hermitian=True)
    left = whole.r[:size, :size] - links @ inverse @ links.T
    spread = np.sqrt(np.where(np.diag(left) > 1e-12, np.diag(left), np.nan))
    covariance = None
    if whole.covariance is not None:
        variances = np.diag(whole.covariance)[:size]
        covariance = left * np.sqrt(np.outer(variances, variances))
    r = np.clip(left / np.outer(spread, spread), -1, 1)
    p = None if whole.p is None else np.full_like(left, np.nan)  # a partial tau has no standard test
    return Matrices(whole.n[:size, :size], r, covariance, p), round(np.trace(inverse @ among))


def _ranks(column: Floats) -> Floats:
    """Ties share their mean rank, and NaN stays."""
    order = np.argsort(column)
    ordered = column[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    ranks = np.empty(len(column))
    ranks[order] = ((edges[1:] + edges[:-1] + 1) / 2).repeat(edges[1:] - edges[:-1])
    ranks[np.isnan(column)] = np.nan
    return ranks
