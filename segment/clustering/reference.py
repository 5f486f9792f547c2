"""Data with one cluster, but the skew, ties, blanks and correlations of the real data."""

from dataclasses import replace

import numpy as np

from segment.base.arrays import Floats
from segment.registry.points import Points

_SEGMENTS = 40
_FEW_VALUES = 12  # a column with no more than these is a scale or a count, and keeps its own shares


class Reference:
    """A normal copula joins the columns. Each continuous one gets the nearest distribution with a single peak.

    Nominal columns are drawn independently, since for categories dependence is what clusters are made of.
    """

    def __init__(self, points: Points, rng: np.random.Generator) -> None:
        self.points, self.rng = points, rng
        self.observed = [np.sort(column[~np.isnan(column)]) for column in points.values.T]
        self.knots = [
            _single_peak(values) if len(np.unique(values)) > _FEW_VALUES else None for values in self.observed
        ]
        self.linked = np.array([level != "nominal" for level in points.levels])
        wanted = self._correlation(points.values)
        self.root = _root(wanted)
        if any(knots is None for knots, linked in zip(self.knots, self.linked, strict=True) if linked):
            latent = wanted
            for _ in range(3):  # ties weaken correlations, so the copula's must be stronger
                latent = np.clip(latent + wanted - self._correlation(self._values(4_000)), -1, 1)
                self.root = _root(latent)

    def _correlation(self, values: Floats) -> Floats:
        from scipy.special import ndtri

        scores = np.zeros(values.shape)
        for j in np.flatnonzero(self.linked):
            known = ~np.isnan(values[:, j])
            ordered = np.sort(values[known, j])
            middle = (
                np.searchsorted(ordered, values[known, j]) + np.searchsorted(ordered, values[known, j], "right")
            ) / 2
            normal = ndtri(middle / max(len(ordered), 1))
            scores[known, j] = (normal - normal.mean()) / (normal.std() or 1) if len(ordered) else 0
        known_pairs = (~np.isnan(values)).T.astype(float) @ ~np.isnan(values)
        found = np.clip(scores.T @ scores / np.maximum(known_pairs, 1), -1, 1)
        np.fill_diagonal(found, 1)
        return np.asarray(found)

    def _values(self, size: int) -> Floats:
        from scipy.special import ndtr

        shares = ndtr(self.rng.normal(size=(size, len(self.root))) @ self.root.T)
        values = np.full(shares.shape, np.nan)
        for j, (observed, knots) in enumerate(zip(self.observed, self.knots, strict=True)):
            if knots is not None and self.points.continuous[j]:
                values[:, j] = np.interp(shares[:, j], *knots)
            elif len(observed):
                values[:, j] = observed[np.minimum((shares[:, j] * len(observed)).astype(int), len(observed) - 1)]
        return values

    def draw(self) -> Points:
        values = self._values(len(self.points))
        values[np.isnan(self.points.values)] = np.nan
        return replace(self.points, values=values)


def _root(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    root = vectors * np.sqrt(np.maximum(values, 0))
    return np.asarray(root / np.maximum(np.linalg.norm(root, axis=1, keepdims=True), 1e-12))


def _single_peak(ordered: Floats) -> tuple[Floats, Floats]:
    """A quantile function whose slope falls and then rises, so that any valley of the density is filled in."""
    from scipy.optimize import isotonic_regression

    size = len(ordered)
    tails = np.unique(np.geomspace(1, max(1, size / _SEGMENTS), 10).astype(int))  # fine steps keep the outliers
    at = np.unique([*np.linspace(0, size - 1, _SEGMENTS + 1).astype(int), *tails, *(size - 1 - tails)])
    widths, slopes = np.diff(at).astype(float), np.diff(ordered[at]) / np.diff(at)
    fits = []
    for peak in range(len(slopes) + 1):
        sides = ((slice(peak), False), (slice(peak, None), True))
        parts = [
            isotonic_regression(slopes[s], weights=widths[s], increasing=up).x for s, up in sides if len(slopes[s])
        ]
        fits.append(np.concatenate(parts))
    best = min(fits, key=lambda fit: widths @ np.log(fit + 1e-12 * slopes.max()))  # the most likely
    return at / (size - 1), ordered[0] + np.append(0, (best * widths).cumsum())
