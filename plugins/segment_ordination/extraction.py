"""Unrotated common factors of a correlation matrix."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats

LEAST_UNIQUENESS = 0.005  # the likelihood often has no maximum short of 0
_SETTLED = 1e-6  # the change in any communality
_FLAT = 1e-4  # the slope of the discrepancy in any log uniqueness


class Extraction(NamedTuple):
    loadings: Floats
    heywood: Flags  # the columns that are left no variance of their own
    iterations: int
    converged: bool
    discrepancy: float | None = None  # only a likelihood has one


def degrees_of_freedom(columns: int, factors: int) -> int:
    """The correlations, less the free loadings."""
    return ((columns - factors) ** 2 - columns - factors) // 2


def most_factors(columns: int) -> int:
    """Ledermann's bound."""
    return max(factors for factors in range(columns) if degrees_of_freedom(columns, factors) >= 0)


def squared_multiple_correlations(correlations: Floats) -> Floats:
    return 1 - 1 / np.diag(np.linalg.inv(correlations))


def principal_axis_factors(correlations: Floats, factors: int, max_iter: int) -> Extraction:
    """Put communalities on the diagonal, take the leading axes, and repeat with the communalities that they give."""
    reduced, communalities = correlations.copy(), squared_multiple_correlations(correlations)
    for iteration in sg.with_progress(range(1, max_iter + 1), "Factoring: iteration", max_iter):  # noqa: B007
        np.fill_diagonal(reduced, communalities)
        loadings = _leading(*np.linalg.eigh(reduced), factors)
        communalities = np.minimum(np.square(loadings).sum(1), 1)
        if converged := bool(np.abs(communalities - np.diag(reduced)).max() < _SETTLED):
            break
    return Extraction(loadings, communalities == 1, iteration, converged)


def maximum_likelihood_factors(correlations: Floats, factors: int, max_iter: int) -> Extraction:
    """Jöreskog (1967): search the uniquenesses U alone, since the best loadings follow from them.

    With e the eigenvalues of U^-½ R U^-½ that no factor takes, the discrepancy is the sum of e - ln e - 1.
    """
    from scipy.optimize import minimize

    def given(logs: Floats) -> tuple[Floats, float]:
        roots = np.exp(logs / 2)
        eigenvalues, axes = np.linalg.eigh(correlations / np.outer(roots, roots))
        left = np.append(eigenvalues[:-factors], np.minimum(eigenvalues[-factors:], 1))
        return roots[:, None] * _leading(eigenvalues - 1, axes, factors), float((left - np.log(left) - 1).sum())

    def with_slope(logs: Floats) -> tuple[float, Floats]:
        loadings, discrepancy = given(logs)
        return discrepancy, 1 + (np.square(loadings).sum(1) - 1) / np.exp(logs)

    size, lowest = len(correlations), np.log(LEAST_UNIQUENESS)
    start = np.log((1 - factors / size / 2) * (1 - squared_multiple_correlations(correlations)))
    options = {"maxiter": max_iter, "ftol": 0, "gtol": 1e-8}
    found = minimize(with_slope, start, method="L-BFGS-B", jac=True, bounds=[(lowest, 0)] * size, options=options)
    loadings, discrepancy = given(found.x)
    step = np.clip(found.x - found.jac, lowest, 0) - found.x  # a slope into a bound leads nowhere
    return Extraction(loadings, found.x < lowest + _FLAT, found.nit, bool(np.abs(step).max() < _FLAT), discrepancy)


def _leading(rising: Floats, axes: Floats, factors: int) -> Floats:
    return np.asarray(axes[:, ::-1][:, :factors] * np.sqrt(np.maximum(rising[::-1][:factors], 0)))
