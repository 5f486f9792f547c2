"""Continuous columns, normal within a class. A class's parameters are its means, then its (co)variances."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_mixture import normal_kernels as kernels
from segment_mixture.cases import Cases
from segment_mixture.covariance import best_covariances, best_variances, free_parameters, has_correlations
from segment_mixture.holes import Holes, roots_of
from segment_mixture.kernels import stacked
from segment_mixture.model import Part, ScoredPart, Totals

_ROWS_TO_FIND_A_GRID = 5_000


class Scales(NamedTuple):
    mean: Floats
    variance: Floats
    floor: Floats  # a class with less variance has collapsed


def scales_of(cases: Cases, columns: Ints) -> Scales:
    """Values that are recorded in steps cannot show a spread of under a seventh of a step: that is a class of ties."""
    found = []
    for column in columns:
        values = np.ascontiguousarray(cases.values[:, column])
        known = ~np.isnan(values)
        weights = cases.weights
        if not known.all():
            values, weights = values[known], weights[known]
        if not len(values) or values.min() == values.max():
            raise sg.SegmentError("A continuous column does not vary in these rows. Leave it out.")
        mean = np.average(values, weights=weights)
        variance = np.average(np.square(values - mean), weights=weights)
        steps = np.diff(np.unique(values[:: 1 + len(values) // _ROWS_TO_FIND_A_GRID]))
        step = np.median(steps) if 0 < len(steps) < len(values) / 2 else steps.min(initial=np.inf)
        found.append((mean, variance, np.clip(step**2 / 50, variance * 1e-13, variance / 100)))
    return Scales(*np.array(found).T.copy())


@dataclass(frozen=True, eq=False)
class Normal(Part):
    columns: Ints
    model: str
    mean: Floats
    variance: Floats
    floor: Floats

    def count(self, k: int) -> int:
        return k * len(self.columns) + free_parameters(self.model, k, len(self.columns))

    def means(self, own: Floats) -> Floats:
        return own[..., : len(self.columns)]

    @abstractmethod
    def variances(self, own: Floats) -> Floats: ...

    @abstractmethod
    def covariances(self, own: Floats) -> Floats: ...

    def draw(self, own: Floats, labels: Ints, values: Floats, rng: np.random.Generator) -> None:
        for label, (mean, covariance) in enumerate(zip(self.means(own), self.covariances(own), strict=True)):
            rows = np.flatnonzero(labels == label)
            values[np.ix_(rows, self.columns)] = rng.multivariate_normal(mean, covariance, len(rows), method="cholesky")


class Independent(Normal, ScoredPart):
    """The models whose axes are the columns."""

    @property
    def neutral(self) -> Floats:
        return np.append(self.mean, self.variance)

    def variances(self, own: Floats) -> Floats:
        return own[..., len(self.columns) :]

    def covariances(self, own: Floats) -> Floats:
        return np.asarray(self.variances(own)[..., None] * np.eye(len(self.columns)))

    def prepare(self, values: Floats) -> Floats:
        return np.ascontiguousarray(values.T[self.columns])

    def expect(self, block: Floats, own: Floats, logs: Floats) -> Totals:
        means, variances = stacked(self.means(own)), stacked(self.variances(own))
        kernels.add_independent_logs(block, means, variances, stacked(logs))

        def totals(posterior: Floats) -> Floats:
            found = np.empty(own.shape)
            kernels.independent_moments(block, means, variances, stacked(posterior), stacked(found))
            return found

        return totals

    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        shift = self.means(totals) / sizes
        squares = self.variances(totals) - sizes * shift**2
        variances = best_variances(self.model, squares, sizes, self.variances(own).sum(2, keepdims=True))
        return np.concatenate([self.means(own) + shift, np.where(variances > self.floor, variances, np.nan)], 2)

    def scores(self, own: Floats, values: Floats, posterior: Floats) -> Floats:
        variances = self.variances(own)[..., None]
        slope = (self.prepare(values) - self.means(own)[..., None]) / variances
        return np.asarray(posterior[:, None] * np.nan_to_num(np.hstack([slope, (slope**2 - 1 / variances) / 2])))

    def constraints(self, own: Floats) -> Floats:
        """For the two models that latent classes use, EEI and VVI."""
        if self.model != "EEI":
            return np.empty((0, *own.shape))
        differences = np.diff(np.eye(len(own)), axis=0)
        of_variances = np.eye(own.shape[1])[len(self.columns) :]
        return np.asarray(np.kron(differences, of_variances).reshape(-1, *own.shape))


class Correlated(Normal):
    @property
    def neutral(self) -> Floats:
        return np.append(self.mean, np.diag(self.variance))

    def variances(self, own: Floats) -> Floats:
        return self.covariances(own).diagonal(0, -2, -1)

    def covariances(self, own: Floats) -> Floats:
        d = len(self.columns)
        return own[..., d:].reshape(*own.shape[:-1], d, d)

    def prepare(self, values: Floats) -> Holes:
        return Holes(values[:, self.columns])

    def expect(self, block: Holes, own: Floats, logs: Floats) -> Totals:
        d, means, flat = len(self.columns), stacked(self.means(own)), stacked(logs)
        roots, log_root = roots_of(stacked(self.covariances(own)))
        flat += (log_root - d * np.log(2 * np.pi) / 2)[:, None]
        fills, uncertainty = block.fill(means, roots, flat)
        work = np.empty((d + 1, kernels.STRIP))
        kernels.subtract_half_distances(block.x, means, block.cells, fills, roots, work, flat)

        def totals(posterior: Floats) -> Floats:
            found = np.zeros((len(means), d + 1, d))
            kernels.add_moments(block.x, means, block.cells, fills, stacked(posterior), work, found)
            block.add_uncertainty(uncertainty, stacked(posterior), found[:, 1:])
            return found.reshape(own.shape)

        return totals

    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        shift = self.means(totals) / sizes
        scatter = self.covariances(totals) - self.means(totals)[..., None] * shift[:, :, None]
        covariances = best_covariances(self.model, scatter, sizes, self.covariances(own))
        found = np.concatenate([self.means(own) + shift, covariances.reshape(*sizes.shape[:2], -1)], 2)
        given_the_others = 1 / np.square(roots_of(covariances)[0]).sum(2)
        return np.where((given_the_others > self.floor).all(2, keepdims=True), found, np.nan)


def normal_part(columns: Ints, model: str, scales: Scales) -> Normal:
    kind = Correlated if has_correlations(model) else Independent
    return kind(columns, model, *scales)
