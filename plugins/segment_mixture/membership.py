"""The chance of each class before a row's answers are seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import segment as sg
from segment.plugin import Floats, listed
from segment_mixture.cases import Cases
from segment_mixture.model import Part, ScoredPart, Totals, normalise

_COLLINEAR = 1e-10


@dataclass(frozen=True, eq=False)
class Shares(ScoredPart):
    """The same for every row. The parameter is a share's square root, which no extrapolation can make invalid."""

    @property
    def neutral(self) -> Floats:
        return np.ones(1)

    def count(self, k: int) -> int:
        return k - 1

    def prepare(self, values: Floats) -> None:
        return None

    def chances(self, own: Floats) -> Floats:
        return np.asarray(own**2 / (own**2).sum(-2, keepdims=True))

    def expect(self, block: None, own: Floats, logs: Floats) -> Totals:
        logs += np.log(self.chances(own))
        return lambda posterior: np.zeros(own.shape)

    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        return np.asarray(np.sqrt(sizes / sizes.sum(1, keepdims=True)))

    def scores(self, own: Floats, values: Floats, posterior: Floats) -> Floats:
        return (posterior / self.chances(own))[:, None]

    def constraints(self, own: Floats) -> Floats:
        return np.ones((1, *own.shape))


@dataclass(frozen=True, eq=False)
class Logit(ScoredPart):
    """A multinomial logit on the covariates, which are the last columns.

    They are made orthonormal, so Böhning's (1992) bound on the curvature gives a step of twice the mean gradient that
    cannot lower the likelihood.
    """

    centre: Floats
    basis: Floats  # (1, covariates - centre) @ basis is orthonormal

    @classmethod
    def of(cls, cases: Cases, names: tuple[str, ...]) -> Self:
        values = cases.values[:, -len(names) :]
        centre = np.average(values, 0, cases.weights)
        covariance = np.atleast_2d(np.cov(values.T, aweights=cases.weights, ddof=0))
        spread = np.where(np.ptp(values, 0) > 0, np.sqrt(covariance.diagonal()), np.inf)
        sizes, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
        if sizes[0] < _COLLINEAR:
            involved = listed(name for name, part in zip(names, axes[:, 0], strict=True) if abs(part) > 1e-4)
            raise sg.SegmentError(f"Covariates are constant or determine each other: {involved}. Leave one out.")
        basis = np.eye(len(names) + 1)
        basis[1:, 1:] = axes / np.sqrt(sizes) / spread[:, None]
        return cls(centre, basis)

    @property
    def to_original(self) -> Floats:
        """Takes a class's parameters to its intercept and slopes in the covariates' own units."""
        return np.vstack([self.basis[0] - self.centre @ self.basis[1:], self.basis[1:]])

    @property
    def neutral(self) -> Floats:
        return np.zeros(len(self.basis))

    def count(self, k: int) -> int:
        return (k - 1) * len(self.basis)

    def prepare(self, values: Floats) -> Floats:
        """Terms x rows. In a new row, a missing covariate takes its mean."""
        centred = np.nan_to_num(values[:, -len(self.centre) :] - self.centre)
        return np.asarray(self.basis.T @ np.vstack([np.ones(len(values)), centred.T]))

    def expect(self, block: Floats, own: Floats, logs: Floats) -> Totals:
        prior = own @ block
        logs += prior
        logs -= normalise(prior)[:, None]
        return lambda posterior: (posterior - prior * posterior.sum(1, keepdims=True)) @ block.T

    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        return np.asarray(own + 2 * totals / sizes.sum(1, keepdims=True))

    def scores(self, own: Floats, values: Floats, posterior: Floats) -> Floats:
        return (posterior - priors(self, own, values))[:, None] * self.prepare(values)

    def constraints(self, own: Floats) -> Floats:
        return np.eye(own.shape[1], own.size).reshape(-1, *own.shape)  # only differences between classes matter


def priors(membership: Part, own: Floats, values: Floats) -> Floats:
    """Classes x rows."""
    logs = np.zeros((1, len(own), len(values)))
    membership.expect(membership.prepare(values), own[None], logs)
    return np.asarray(np.exp(logs[0]))
