"""Missing values under a correlated normal.

With precision P, the missing part m of a row has covariance inv(P_mm) given the rest. The density of the rest is that
of the row filled with its expectation, times sqrt(det(2 pi inv(P_mm))).
"""

from typing import NamedTuple

import numpy as np

from segment.plugin import Floats, Ints
from segment_mixture.kernels import tallies
from segment_mixture.normal_kernels import fill_holes, whiten


class _Group(NamedTuple):
    """The rows that lack the same number of values."""

    rows: Ints
    patterns: Ints  # of each row
    columns: Ints  # patterns x holes
    places: Ints  # rows x holes, in `Holes.cells`


def roots_of(matrices: Floats) -> tuple[Floats, Floats]:
    """R with R.T @ R = inv(matrix), and log det(R), for each."""
    roots = np.array(matrices, order="C")
    whiten(roots.reshape(-1, *roots.shape[-2:]))
    return roots, np.log(roots.diagonal(0, -2, -1)).sum(-1)


class Holes:
    """A block of rows, and where its values are missing."""

    def __init__(self, values: Floats) -> None:
        missing = np.isnan(values)
        self.x, self.cells = np.ascontiguousarray(values.T), np.ascontiguousarray(np.argwhere(missing))
        counts, self._groups = missing.sum(1), []
        for count in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == count)
            places = (counts.cumsum() - counts)[rows, None] + np.arange(count)
            columns, patterns = np.unique(self.cells[places, 1], axis=0, return_inverse=True)
            self._groups.append(_Group(rows, patterns.ravel(), np.ascontiguousarray(columns), places))

    def fill(self, means: Floats, roots: Floats, logs: Floats) -> tuple[Floats, list[Floats]]:
        """Each class's expected residuals at the holes, and their covariances. Adds the determinants to `logs`."""
        fills = np.empty((len(means), len(self.cells)))
        if not self._groups:
            return fills, []
        precisions, covariances = roots.mT @ roots, []
        for rows, patterns, columns, places in self._groups:
            inner, log_root = roots_of(precisions[:, columns[:, :, None], columns[:, None]])
            covariances.append(np.einsum("cpma,cpmb->cpab", inner, inner, order="C"))
            expected = np.zeros((len(means), *places.shape))
            fill_holes(self.x, means, precisions, rows, patterns, columns, covariances[-1], expected)
            fills[:, places] = expected
            logs[:, rows] += (log_root + columns.shape[1] * np.log(2 * np.pi) / 2)[:, patterns]
        return fills, covariances

    def add_uncertainty(self, covariances: list[Floats], weights: Floats, products: Floats) -> None:
        """What the sums of `products` of the filled rows lack."""
        d = len(self.x)
        for (rows, patterns, columns, _), covariance in zip(self._groups, covariances, strict=True):
            by_pattern = tallies(patterns.astype(np.uint32)[None], weights.take(rows, 1), len(columns))
            pairs = (columns[:, :, None] * d + columns[:, None]).astype(np.uint32).reshape(1, -1)
            weighted = (covariance * by_pattern[..., None, None]).reshape(len(weights), -1)
            products += tallies(pairs, weighted, d * d).reshape(-1, d, d)
