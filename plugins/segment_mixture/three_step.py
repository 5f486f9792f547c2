"""Comparing an outcome across classes, allowing for cases put in the wrong one.

This is the BCH method (Bolck, Croon and Hagenaars 2004; Vermunt 2010). With D[t, s] the chance that a case of class t
is assigned to s, a case assigned to s counts towards class t with the weight inv(D)[s, t]. Errors are by the sandwich.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints, log_chi_square

_MOST_CATEGORIES = 50
_WORST_CONDITION = 1e8


class _Groups(NamedTuple):
    """By assigned class, for an outcome's values or the indicators of its categories."""

    sizes: Floats
    means: Floats
    products: Floats  # summed, about the means


def compare(chances: Floats, outside: sg.Points, settings: sg.Settings) -> list[sg.Sheet]:
    k, assigned = chances.shape[1], chances.argmax(1)
    if k == 1:
        return []
    frequency = outside.cases
    joint = np.array([np.bincount(assigned, column * frequency, k) for column in chances.T])
    confusion = joint / joint.sum(1, keepdims=True)
    if np.linalg.cond(confusion) > _WORST_CONDITION:
        raise sg.SegmentError("Some class is no case's likeliest, so the classes cannot be compared. Use a smaller k.")
    weights, rows = np.linalg.inv(confusion), []
    tests: list[tuple[str, float | None, int | None, float | None]] = []
    for name, categories, values in zip(outside.names, outside.categories, outside.values.T, strict=True):
        known = ~np.isnan(values)
        groups = _groups(values[known], len(categories), assigned[known], frequency[known], k)
        if groups is None or (groups.sizes @ weights <= 0).any():
            tests.append((name, None, None, None))
            continue
        estimates, covariance = _corrected(groups, weights)
        tests.append((name, *_wald(estimates, covariance)))
        errors = np.sqrt(np.maximum(np.einsum("tata->ta", covariance), 0))
        rows += [
            (name, category, c + 1, estimates[c, j], errors[c, j])
            for j, category in enumerate(categories or [None])
            for c in range(k)
        ]
    tested = pl.DataFrame(tests, {"column": str, "wald": float, "df": int, "p": float}, orient="row")
    schema = {"column": str, "category": str, "cluster": int, "estimate": float, "se": float}
    estimated = pl.DataFrame(rows, schema, orient="row")
    on_tests = "These allow for cases put in the wrong class (the three-step BCH method); the plain tests do not."
    if tested["p"].has_nulls():
        on_tests += f" A blank marks a column with over {_MOST_CATEGORIES} categories, or too few values in a class."
    on_estimates = "Means, or shares of a category. A share near 0 or 1 can be corrected to just beyond it."
    return [
        sg.Sheet("adjusted_tests", "Bias-adjusted tests", tested, on_tests, printed=True),
        sg.Sheet("adjusted", "Bias-adjusted estimates", estimated, on_estimates, printed=True),
    ]


def _groups(values: Floats, categories: int, assigned: Ints, frequency: Floats, k: int) -> _Groups | None:
    sizes = np.bincount(assigned, frequency, k).astype(float)
    if categories > _MOST_CATEGORIES or not sizes.all():
        return None
    if not categories:
        means = np.bincount(assigned, frequency * values, k) / sizes
        squares = np.bincount(assigned, frequency * np.square(values - means[assigned]), k).astype(float)
        return _Groups(sizes, means[:, None], squares[:, None, None])
    counts = np.bincount(assigned * categories + values.astype(np.intp), frequency, k * categories).reshape(k, -1)
    shares = counts / sizes[:, None]
    return _Groups(sizes, shares, counts[:, :, None] * (np.eye(categories) - shares[:, None]))


def _corrected(groups: _Groups, weights: Floats) -> tuple[Floats, Floats]:
    """Each true class's means, and their covariance."""
    sizes, means, products = groups
    influence = weights / (sizes @ weights)
    estimates = (influence.T * sizes) @ means
    gaps = influence[:, :, None] * (means[:, None] - estimates)
    within = np.einsum("st,su,sab->taub", influence, influence, products)
    return estimates, within + np.einsum("s,sta,sub->taub", sizes, gaps, gaps)


def _wald(estimates: Floats, covariance: Floats) -> tuple[float, int, float]:
    contrasts = np.kron(np.diff(np.eye(len(estimates)), axis=0), np.eye(estimates.shape[1]))
    sizes, axes = np.linalg.eigh(contrasts @ covariance.reshape(estimates.size, -1) @ contrasts.T)
    kept = sizes > 1e-10 * sizes[-1]  # shares sum to 1, so one category adds nothing
    statistic = float((np.square(contrasts @ estimates.ravel() @ axes[:, kept]) / sizes[kept]).sum())
    df = int(kept.sum())
    return statistic, df, float(np.exp(log_chi_square(np.array([statistic]), np.array([float(df)]))[0]))
