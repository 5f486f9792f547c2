"""Data with one cluster, but the skew, ties, blanks and associations of the real data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from segment.base.arrays import Floats
from segment.clustering.embedding import Embedding
from segment.clustering.ordering import by_name
from segment.registry.points import Points

_SEGMENTS = 40
_CORRECTIONS = 6
_CASES_TO_CORRECT = 6_000
_FEW_VALUES = 12  # a column with no more than these is a scale or a count, and keeps its own shares


class Reference:
    """A normal copula joins the columns. Each continuous one gets the nearest distribution with a single peak.

    Every pair of columns keeps its association, as the answers of one population would. If `as_scales`, a nominal
    column is taken for a scale whose order was never stated. Otherwise each of its categories has a latent variable.
    """

    def __init__(self, cases: Points, rng: np.random.Generator, as_scales: bool = False) -> None:
        self.cases, self.rng = cases, rng
        embedding = Embedding.of(cases) if unordered(cases) else None
        self.margins = {term: _margin(cases, term, embedding, as_scales) for term in by_name(cases).tolist()}
        wanted = latent = self._correlation(cases.values)
        self.root = _root(wanted)
        if not all(isinstance(margin, _Amounts) for margin in self.margins.values()):
            for _ in range(_CORRECTIONS):  # ties weaken correlations, so the copula's must be stronger
                latent = np.clip(latent + wanted - self._correlation(self._values(_CASES_TO_CORRECT)), -1, 1)
                self.root = _root(latent)

    def draw(self) -> Points:
        values = self._values(len(self.cases))
        values[np.isnan(self.cases.values)] = np.nan
        return replace(self.cases, values=values)

    def _correlation(self, values: Floats) -> Floats:
        scores = np.hstack([margin.scores(values[:, term]) for term, margin in self.margins.items()])
        known = (~np.isnan(scores)).astype(float)
        scores = np.nan_to_num(scores - np.nansum(scores, 0) / np.maximum(known.sum(0), 1))
        scores /= np.sqrt(np.maximum(np.square(scores).sum(0), 1e-12) / np.maximum(known.sum(0), 1))
        found = np.clip(scores.T @ scores / np.maximum(known.T @ known, 1), -1, 1)
        np.fill_diagonal(found, 1)
        return np.asarray(found)

    def _values(self, size: int) -> Floats:
        latent = self.rng.normal(size=(size, len(self.root))) @ self.root.T
        values, start = np.empty((size, len(self.margins))), 0
        for term, margin in self.margins.items():
            values[:, term] = margin.values(latent[:, start : start + margin.width], self.rng)
            start += margin.width
        return values


@dataclass
class _Steps:
    """A scale, a count or a yes and no, which keeps its own shares."""

    ordered: Floats
    width = 1

    def scores(self, column: Floats) -> Floats:
        from scipy.special import ndtri

        known = np.sort(column[~np.isnan(column)])
        middle = (np.searchsorted(known, column) + np.searchsorted(known, column, "right")) / 2
        return np.where(np.isnan(column), np.nan, ndtri(middle / max(len(known), 1)))[:, None]

    def values(self, latent: Floats, rng: np.random.Generator) -> Floats:
        from scipy.special import ndtr

        return self._quantiles(ndtr(latent[:, 0]))

    def _quantiles(self, shares: Floats) -> Floats:
        size = len(self.ordered)
        return self.ordered[np.minimum((shares * size).astype(int), size - 1)] if size else shares * np.nan


class _Amounts(_Steps):
    @cached_property
    def _knots(self) -> tuple[Floats, Floats, float]:
        return *_single_peak(self.ordered), float(np.median(np.diff(np.unique(self.ordered))))

    def _quantiles(self, shares: Floats) -> Floats:
        at, quantiles, step = self._knots
        return np.asarray(np.rint((np.interp(shares, at, quantiles) - quantiles[0]) / step) * step + quantiles[0])


@dataclass
class _Scale(_Steps):
    """Categories, with their ranks in `ordered`."""

    codes: Floats

    def scores(self, column: Floats) -> Floats:
        places = np.argsort(self.codes)
        ranks = places.take(np.searchsorted(self.codes[places], column), mode="clip")
        return super().scores(np.where(np.isnan(column), np.nan, ranks))

    def _quantiles(self, shares: Floats) -> Floats:
        return self.codes[super()._quantiles(shares).astype(np.intp)]


@dataclass
class _Categories:
    """A case takes the first category for which its latent variable is high enough."""

    codes: Floats  # the commonest
    shares: Floats
    rest: Floats  # the cases of the other categories

    @property
    def width(self) -> int:
        return len(self.codes) - (not len(self.rest))

    def scores(self, column: Floats) -> Floats:
        """Whether a case has each category, of those that no earlier one took."""
        has = column[:, None] == self.codes[: self.width]
        return np.where(np.isnan(column)[:, None] | (has.cumsum(1) > has), np.nan, has)

    def values(self, latent: Floats, rng: np.random.Generator) -> Floats:
        size = len(latent)
        values = rng.choice(self.rest, size) if len(self.rest) else np.full(size, self.codes[-1])
        left, counts = np.arange(size), rng.multinomial(size, [*self.shares, 0])
        for code, count, own in zip(self.codes, counts, latent.T, strict=False):
            left = left[np.argsort(-own[left])]
            values[left[:count]], left = code, left[count:]
        return values


def unordered(cases: Points) -> list[int]:
    """The terms with three or more categories in no stated order."""
    return [j for j, level in enumerate(cases.levels) if level == "nominal" and _distinct(cases, j) > 2]


def discrete(cases: Points) -> list[int]:
    """The terms that hold categories, or numbers with few values."""
    return [j for j, number in enumerate(cases.continuous) if not number or _distinct(cases, j) <= _FEW_VALUES]


def _distinct(cases: Points, term: int) -> int:
    return int((~np.isnan(np.unique(cases.values[:, term]))).sum())


def _margin(cases: Points, term: int, embedding: Embedding | None, as_scale: bool) -> _Steps | _Categories:
    column = cases.values[:, term]
    known = np.sort(column[~np.isnan(column)])
    codes, counts = np.unique(known, return_counts=True)
    if embedding is None or cases.levels[term] != "nominal" or len(codes) <= 2:
        return _Amounts(known) if cases.continuous[term] and len(codes) > _FEW_VALUES else _Steps(known)
    # The categories go in order along the line on which their cases differ most in the other columns.
    means = (column == codes[:, None]) @ (embedding.features * (embedding.coding.terms != term)) / counts[:, None]
    order = np.argsort(
        means @ np.linalg.svd(means * np.sqrt(counts)[:, None], full_matrices=False)[2][0], kind="stable"
    )
    if as_scale:
        return _Scale(np.repeat(np.arange(len(codes), dtype=float), counts[order]), codes[order])
    common = order[np.isin(order, np.argsort(-counts, kind="stable")[:_FEW_VALUES])]
    return _Categories(codes[common], counts[common] / len(known), known[~np.isin(known, codes[common])])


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
