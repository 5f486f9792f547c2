"""The multinomial logit model by maximum likelihood. Two classes are its smallest case."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_linear.scatter import Scatter, projected

_MOST_ITERATIONS = 200
_SETTLED = 1e-9  # the gain in -2LL that a further step promises
_ROWS_AT_ONCE = 8192
_TEAMS = 4


def softmax(scores: Floats) -> Floats:
    """Classes x rows of probabilities, in place of the scores."""
    scores -= scores.max(0)
    np.exp(scores, out=scores)
    scores /= scores.sum(0)
    return scores


@dataclass(frozen=True)
class Estimate:
    kept: list[int]
    log_likelihood: float
    chances: Floats  # classes x rows
    coefficients: Floats  # a row for each class but the first: the logit at the mean, then the kept terms
    covariance: Floats  # of the flattened coefficients
    drift: Floats  # the step that Newton's method would still take: 0 unless the classes separate
    iterations: int

    def wald(self, tested: Flags) -> float:
        """The chi-square for the flagged coefficients all being 0."""
        at = np.flatnonzero(tested)
        errors = np.sqrt(np.diag(self.covariance)[at])
        z = self.coefficients.ravel()[at] / errors
        if len(z) == 1:
            return float(z @ z)
        correlation = self.covariance[np.ix_(at, at)] / errors / errors[:, None]
        return float(z @ np.linalg.pinv(correlation, hermitian=True) @ z)


class Logit:
    """log P(class) / P(class 0) = a + x b, for any subset of the terms.

    Newton's method runs on uncorrelated terms of unit variance, so neither units nor collinearity upset it.
    """

    def __init__(self, points: sg.Points, outcome: Ints, classes: int) -> None:
        self.points, self.outcome = points, outcome
        self.cases = points.cases
        self.scatter = Scatter.of(points.values, points.frequency)
        self.totals = np.bincount(outcome, self.cases, classes)
        self.observed = outcome == np.arange(classes)[:, None]
        self.null_log_likelihood = float(self.totals @ np.log(self.totals / self.scatter.n))

    def terms_of(self, columns: Iterable[str]) -> list[int]:
        wanted = set(columns)
        return [j for j, column in enumerate(self.points.columns) if column in wanted]

    def fit(self, columns: Iterable[str]) -> Estimate:
        kept = self.scatter.independent(self.terms_of(columns))
        terms, to_own_units = self._whitened(kept)
        weights = np.zeros((len(self.totals) - 1, len(terms)))
        weights[:, 0] = np.log(self.totals[1:] / self.totals[0])
        chances, height = self._evaluate(weights, terms)
        settled = False
        for iteration in range(_MOST_ITERATIONS):  # noqa: B007
            gradient, covariance = self._derivatives(terms, chances)
            step = (covariance @ gradient).reshape(weights.shape)
            if settled:
                break
            settled = gradient @ step.ravel() < _SETTLED * self.cases.mean()
            for length in 0.5 ** np.arange(50):
                trial, reached = self._evaluate(weights + length * step, terms)
                if reached >= height - 1e-12 * abs(height):
                    weights, chances, height = weights + length * step, trial, reached
                    break
        else:
            raise sg.SegmentError("The logistic model did not settle. Use fewer predictors, or merge rare categories.")
        separates = np.abs(step @ terms).max() > 0.1  # the logits still move, though the likelihood does not
        whole = np.kron(np.eye(len(weights)), to_own_units)
        coefficients = weights @ to_own_units.T
        drift = step @ to_own_units.T if separates else np.zeros_like(coefficients)
        return Estimate(kept, height, chances, coefficients, whole @ covariance @ whole.T, drift, iteration)

    def score_test(self, current: Estimate, column: str) -> tuple[float, int]:
        """Rao's chi-square, and its degrees of freedom, for adding a column."""
        kept = self.scatter.independent([*current.kept, *self.terms_of([column])])
        gradient, covariance = self._derivatives(self._whitened(kept)[0], current.chances)
        return float(gradient @ covariance @ gradient), len(gradient) - current.coefficients.size

    def _whitened(self, kept: Sequence[int]) -> tuple[Floats, Floats]:
        """A row of ones and a row for each term; and the matrix that takes their coefficients to the terms' own."""
        whitener = np.pad(self.scatter.whitener(kept) * np.sqrt(self.scatter.n), ((0, 0), (1, 0)))
        terms = projected(self.points.values, self.scatter.mean, whitener)
        terms[0] = 1
        return terms, np.vstack([np.eye(1, len(terms)), whitener[kept]])

    def _evaluate(self, weights: Floats, terms: Floats) -> tuple[Floats, float]:
        chances, padded = np.empty(self.observed.shape), np.vstack([np.zeros(weights.shape[1]), weights])

        def part(rows: slice) -> float:
            chances[:, rows] = softmax(padded @ terms[:, rows])
            own = (chances[:, rows] * self.observed[:, rows]).sum(0)
            return float(self.cases[rows] @ np.log(np.maximum(own, np.finfo(float).tiny)))

        return chances, float(self._summed(part))

    def _summed(self, part: Callable[[slice], Any]) -> Any:
        """Over blocks of rows that fit the cache, in a fixed order whatever the number of cores."""
        size = len(self.cases)
        blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, size, _ROWS_AT_ONCE)]
        return sum(sg.in_parallel(lambda team: sum(map(part, blocks[team::_TEAMS])), range(_TEAMS), size))

    def _derivatives(self, terms: Floats, chances: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the inverse of the information."""
        chances, size = chances[1:], len(terms)
        gradient = self._summed(
            lambda rows: ((self.observed[1:, rows] - chances[:, rows]) * self.cases[rows]) @ terms[:, rows].T
        )

        def part(rows: slice) -> Floats:
            found = np.zeros((len(chances), size, len(chances), size))
            for a, b in combinations_with_replacement(range(len(chances)), 2):
                spread = self.cases[rows] * chances[a, rows] * ((a == b) - chances[b, rows])
                found[b, :, a] = (terms[:, rows] * spread) @ terms[:, rows].T
            return found

        information = self._summed(part)
        values, vectors = np.linalg.eigh(information.reshape(gradient.size, -1))  # it reads the lower half only
        return gradient.ravel(), vectors / np.maximum(values, 1e-15 * values[-1]) @ vectors.T
