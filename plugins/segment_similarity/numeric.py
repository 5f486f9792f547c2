"""Measures for numbers. A column that either row lacks is skipped, and a sum is scaled up to all the columns."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats
from segment_similarity.sums import Term, summed

Function = Callable[[Floats, Floats, sg.Points, Any], Floats]


class MinkowskiSettings(sg.Settings, frozen=True):
    p: Annotated[float, sg.about("The power of Minkowski's distance.", ge=1, le=50)] = 2


def _sum_of(term: Term, power: float) -> Function:
    return lambda first, second, points, _: summed(first, second, term, points.weights, points.weights.sum(), power)


def minkowski(first: Floats, second: Floats, points: sg.Points, settings: MinkowskiSettings) -> Floats:
    term = {1.0: Term.ABSOLUTE, 2.0: Term.SQUARE}.get(settings.p, Term.POWER)
    return summed(first, second, term, points.weights, points.weights.sum(), settings.p)


def covariance(points: sg.Points, settings: sg.Settings) -> dict[str, Any]:
    """From the complete rows, with n - 1."""
    if (points.weights != 1).any():
        raise sg.SegmentError("Mahalanobis distance sets its own column weights. Leave weights= out.")
    rows = points.take(np.flatnonzero(~np.isnan(points.values).any(1)))
    n = len(rows) if rows.frequency is None else rows.frequency.sum()
    if n > rows.values.shape[1] and len(rows) > 1:
        found = np.atleast_2d(np.cov(rows.values.T, aweights=rows.frequency, ddof=0)) * n / (n - 1)
        spread = np.sqrt(np.diag(found))
        if spread.all() and np.linalg.eigvalsh(found / spread / spread[:, None])[0] > 1e-10:
            return {"covariance": found, "whitening": _whitening(found)}
    raise sg.SegmentError(
        "Mahalanobis distance needs more complete rows than columns, and no column that the others determine. "
        "Leave such columns out, or use euclidean."
    )


def _whitening(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T)


def _by_shared_columns(first: Floats, second: Floats, of: Callable[[Floats, Floats, Flags], Floats]) -> Floats:
    """For measures that are no sum over columns: each pair of missing-value patterns is measured on its own."""
    if not np.isnan(first.sum() + second.sum()):
        return of(first, second, np.ones(first.shape[1], bool))
    found = np.full((len(first), len(second)), np.nan)
    (mine, my_rows), (theirs, their_rows) = (
        np.unique(~np.isnan(v), axis=0, return_inverse=True) for v in (first, second)
    )
    members = [np.flatnonzero(their_rows == j) for j in range(len(theirs))]
    for i, pattern in enumerate(mine):
        rows = np.flatnonzero(my_rows == i)
        for others, shared in zip(members, theirs & pattern, strict=True):
            if shared.any():
                found[np.ix_(rows, others)] = of(first[rows][:, shared], second[others][:, shared], shared)
    return found


def mahalanobis(first: Floats, second: Floats, points: sg.Points, settings: sg.Settings) -> Floats:
    def of(x: Floats, y: Floats, shared: Flags) -> Floats:
        turn = (
            points.learned["whitening"] if shared.all() else _whitening(points.learned["covariance"][shared][:, shared])
        )
        return summed(x @ turn, y @ turn, Term.SQUARE, np.ones(len(turn)), len(shared), 2)

    return _by_shared_columns(first, second, of)


def _angle(centred: bool, ranked: bool = False) -> Function:
    def between(first: Floats, second: Floats, points: sg.Points, settings: sg.Settings) -> Floats:
        def of(x: Floats, y: Floats, shared: Flags) -> Floats:
            x, y = (_unit(_ranks(rows) if ranked else rows, points.weights[shared], centred) for rows in (x, y))
            found = x @ y.T
            return np.clip(found, -1, 1, out=found)

        return _by_shared_columns(first, second, of)

    return between


def _unit(rows: Floats, weights: Floats, centred: bool) -> Floats:
    """Rows of length 1. One that is flat, or all zero, has no direction and gets NaN."""
    if centred:
        rows = rows - rows[:, :1]  # so that a flat row becomes exactly zero
        rows -= (rows @ weights / weights.sum())[:, None]
    rows = rows if (weights == 1).all() else rows * np.sqrt(weights)
    length = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.asarray(rows * (1 / np.where(length > 0, length, np.nan)))


def _ranks(rows: Floats) -> Floats:
    from scipy.stats import rankdata

    return np.asarray(rankdata(rows, axis=1), float)


MEASURES = [
    sg.Measure(
        "euclidean",
        _sum_of(Term.SQUARE, 2),
        "Straight-line distance",
        batch=True,
        power=2,
        embed=lambda values, points: values if (points.weights == 1).all() else values * np.sqrt(points.weights),
    ),
    sg.Measure("squared_euclidean", _sum_of(Term.SQUARE, 1), "The sum of squared differences", batch=True, power=1),
    sg.Measure("manhattan", _sum_of(Term.ABSOLUTE, 1), "The sum of absolute differences", batch=True, power=1),
    sg.Measure("chebyshev", _sum_of(Term.LARGEST, 1), "The largest difference", batch=True),
    sg.Measure(
        "minkowski",
        minkowski,
        "The p-th root of summed p-th powers",
        settings=MinkowskiSettings,
        batch=True,
        power=lambda s: s.p,
    ),
    sg.Measure(
        "mahalanobis",
        mahalanobis,
        "Euclidean distance with the correlations removed",
        batch=True,
        power=2,
        learn=covariance,
        embed=lambda values, points: values @ points.learned["whitening"],
    ),
    sg.Measure(
        "cosine", _angle(False), "Similarity: the cosine of the angle between rows", batch=True, similarity=True
    ),
    sg.Measure("correlation", _angle(True), "Similarity: Pearson's r between rows", batch=True, similarity=True),
    sg.Measure(
        "absolute_correlation",
        lambda *pair: np.abs(_angle(True)(*pair)),
        "Similarity: Pearson's r without its sign, so that reversed items go together",
        batch=True,
        similarity=True,
    ),
    sg.Measure("spearman", _angle(True, True), "Similarity: Spearman's rho between rows", batch=True, similarity=True),
]
