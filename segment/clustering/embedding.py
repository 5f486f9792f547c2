"""Numbers and categories as coordinates in which to look for valleys.

A category is an indicator. Any value that is recorded in steps is taken as blurred by half a step, at which the steps
themselves make no valley: one column's categories are not clusters, though several columns that agree can be.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.clustering.ordering import by_name
from segment.registry.points import Points

_MOST_CATEGORIES = 15  # of a column; the rarer ones are alike
_MOST_DIMENSIONS = 25
_CASES_A_DIMENSION = 10
_MOST_FOR_EXACT_AXES = 300
_BLUR = 0.5  # steps
_LEAST_BLUR = 1e-4  # of the variance, so that a column which others determine leaves some spread
_A_NUMBER = -1


@dataclass(frozen=True)
class Coding:
    """Each feature is a term as a number, or an indicator of one of its codes; centred and scaled."""

    terms: Ints
    codes: Ints
    centre: Floats
    spread: Floats

    def features(self, values: Floats) -> Floats:
        own = values[:, self.terms]
        indicated = np.flatnonzero(self.codes != _A_NUMBER)
        own[:, indicated] = np.where(np.isnan(own[:, indicated]), np.nan, own[:, indicated] == self.codes[indicated])
        return (own - self.centre) / self.spread


@dataclass(frozen=True)
class Embedding:
    coding: Coding
    features: Floats  # cases x features, with blanks filled
    scores: Floats  # cases x dimensions: the leading principal components
    whitening: Floats  # features x dimensions, after which the covariance of the blurred cases is the identity
    blur: Floats  # its covariance, after whitening

    @classmethod
    def of(cls, cases: Points, groups: Ints | None = None) -> Self:
        """A blank borrows the value of another case of its group."""
        coding, blurs = _coding(cases)
        features = coding.features(cases.values)
        if np.isnan(features.sum()):
            features = _filled(features, np.zeros(len(cases), int) if groups is None else groups)
        features -= (shift := features.mean(0))
        coding = Coding(coding.terms, coding.codes, coding.centre + shift * coding.spread, coding.spread)
        axes = _principal_axes(features, min(_MOST_DIMENSIONS, max(2, len(cases) // _CASES_A_DIMENSION)))
        scores, blurred = features @ axes, axes.T * blurs @ axes
        root = np.linalg.inv(np.linalg.cholesky(scores.T @ scores / len(cases) + blurred))
        return cls(coding, features, scores, axes @ root.T, root @ blurred @ root.T)

    def whitened(self) -> Floats:
        """Dimensions x cases."""
        return self.whitening.T @ self.features.T


def _coding(cases: Points) -> tuple[Coding, Floats]:
    """Also each feature's share of variance that is blur. A column of less weight than another has more."""
    found = []
    for term in by_name(cases).tolist():
        column = cases.values[:, term]
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) < 2:
            continue
        shares = counts / counts.sum()
        if cases.levels[term] == "nominal" and len(values) > 2:
            common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
            centres, codes = shares[common], values[common]
            variance, own = 1 - shares @ shares, 2 * _BLUR**2  # two categories are the root of 2 apart
        else:
            centres, codes = np.array([shares @ values]), np.array([_A_NUMBER])
            variance, own = shares @ (values - centres) ** 2, (_BLUR * np.median(np.diff(values))) ** 2
        own += variance * (_LEAST_BLUR + cases.weights.max() / cases.weights[term] - 1)
        found += [
            (term, *each, np.sqrt(variance + own), own / (variance + own)) for each in zip(codes, centres, strict=True)
        ]
    terms, codes, centre, spread, blurs = np.array(found, float).reshape(-1, 5).T
    return Coding(terms.astype(np.intp), codes.astype(np.intp), centre, spread), blurs


def _filled(features: Floats, groups: Ints) -> Floats:
    """The cases are in a random order, so the one before is a random donor."""
    frame = pl.DataFrame(features, orient="row", nan_to_null=True)
    within = frame.select(pl.all().forward_fill().backward_fill().over(pl.lit(pl.Series(groups))))
    return within.select(pl.all().forward_fill().backward_fill()).to_numpy(writable=True)


def _principal_axes(centred: Floats, most: int) -> Floats:
    if min(centred.shape) > _MOST_FOR_EXACT_AXES:
        from sklearn.utils.extmath import randomized_svd

        _, sizes, rows = randomized_svd(centred, most, n_iter=2, random_state=0)
        squares, axes = sizes**2, rows.T
    elif len(centred) < centred.shape[1]:
        _, sizes, rows = np.linalg.svd(centred, full_matrices=False)
        squares, axes = sizes**2, rows.T
    else:
        squares, axes = (each[..., ::-1] for each in np.linalg.eigh(centred.T @ centred))
    return np.asarray(axes[:, squares > 1e-9 * len(centred)][:, :most])
