"""The search for clusters that valleys divide, and the rule that places a row in one of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.work import in_parallel, one_blas_thread
from segment.clustering.embedding import Coding, Embedding
from segment.clustering.ordering import single_cases
from segment.clustering.valleys import Candidate, candidates
from segment.registry.points import Points, Request

_CASES = 3_000
_DEEP = 2 / 3  # of the density on the lower side
_PATIENCE = 3  # further components that may be tried in vain, or be spent on outliers
_DONOR_GROUPS = 15
_MOST_TO_CORRELATE = 300
_BLOCK = 8_192


@dataclass(frozen=True)
class Discriminant:
    """Normal clusters with one covariance matrix, as `ValleySearch` finds them. Its fields can be saved as a state.

    Parameters
    ----------
    terms, codes, centre, spread : array of shape (features,)
        A feature is a term, or an indicator of one of its codes, less `centre` and over `spread`.
    whitening : array of shape (features, dimensions)
        After it, the covariance within the clusters is the identity.
    means, sizes : arrays of shape (clusters, features) and (clusters,)
        Each cluster's mean and size.

    Examples
    --------
    >>> def assign(points, covariates, state, settings):
    ...     return plugin.Discriminant(**state).place(points.values)
    """

    terms: Ints
    codes: Ints
    centre: Floats
    spread: Floats
    whitening: Floats
    means: Floats
    sizes: Floats

    def place(self, values: Floats) -> Ints:
        """Each row's likeliest cluster, from 0, by the columns that it has."""
        coding, centres = Coding(self.terms, self.codes, self.centre, self.spread), self.means @ self.whitening
        pulls, handicaps = self.whitening @ centres.T, np.square(centres).sum(1) / 2 - np.log(self.sizes)

        def of_block(start: int) -> Ints:
            features = coding.features(values[start : start + _BLOCK])
            costs = handicaps - features @ pulls
            if len(holed := np.flatnonzero(np.isnan(costs[:, 0]))):
                costs[holed] = self._costs_with_blanks(features[holed])
            return np.asarray(costs.argmin(1))

        with one_blas_thread():
            return np.concatenate(in_parallel(of_block, range(0, len(values), _BLOCK), len(values)))

    def _costs_with_blanks(self, features: Floats) -> Floats:
        """A blank may be anything about its cluster's mean, so the directions that rest on it count for less."""
        blank, size = np.isnan(features), self.whitening.shape[1]
        gaps = np.stack([np.where(blank, 0, features - mean) @ self.whitening for mean in self.means], 2)
        products = np.einsum("fi,fj->fij", self.whitening, self.whitening).reshape(-1, size * size)
        covariances = np.eye(size) + (blank @ products).reshape(-1, size, size)
        return np.asarray((gaps * np.linalg.solve(covariances, gaps)).sum(1) / 2 - np.log(self.sizes))


class ValleySearch:
    """Refines clusterings by EM, and finds the best in which a valley divides every two clusters.

    In such a valley the density of cases falls significantly, and by at least a third.

    It works on up to 3,000 cases, which no order of the rows or columns, and no seed, can change.

    Parameters
    ----------
    points : Points
        In the "mixed" or "numbers" encoding.
    request : Request
        Its `k`, or else its `max_k`.
    start : callable
        (values, k) -> a label from 0 for each row: your method's clusters, to be refined beside Ward's.

    Attributes
    ----------
    values : array of shape (cases, terms)
        The cases that it works on.

    Examples
    --------
    >>> def by_valleys(points, request, settings):
    ...     found = plugin.ValleySearch(points, request, lambda values, k: (values[:, 0] > 0).astype(int)).best()
    ...     return found.place(points.values) if found else np.zeros(len(points), int)
    """

    def __init__(self, points: Points, request: Request, start: Callable[[Floats, int], Ints]) -> None:
        cases = single_cases(points, _CASES)
        self.values, self._k, self._tried = cases.values, request.k, list[Candidate]()
        ks = range(request.k, request.k + _PATIENCE + 1) if request.k else range(2, request.max_k + _PATIENCE)
        with one_blas_thread():
            self._embedding = Embedding.of(cases, None if cases.complete else start(cases.values, _DONOR_GROUPS))
            bics, self._stopped_at = [0.0], None
            for fits in candidates(self._embedding, ks, lambda k: start(cases.values, k)):
                self._tried += [fit for fit in fits if 2 <= len(fit.clusters) <= (request.k or request.max_k)]
                bics.append(min(fit.bic for fit in fits))
                if len(bics) - np.argmin(bics) > _PATIENCE:
                    self._stopped_at = min(bics)
                    break
            self._tried.sort(key=lambda fit: fit.bic)

    def best(self, divided: bool = True) -> Discriminant | None:
        """The least BIC among those that are divided.

        If none is, a mixture at which BIC stops falling will do, if every two clusters make two peaks.
        Failing that, and only without `divided`, any will.
        """
        fits = [fit for fit in self._tried if self._k in (None, len(fit.clusters))]
        found = [fit for fit in fits if _is_divided(fit)]
        found += [
            fit
            for fit in fits
            if fit.bic == self._stopped_at
            and all(valley.dips and fit.beats_plateau(*pair) for pair, valley in fit.valleys.items())
        ]
        found += [] if divided else fits
        return self._discriminant(found[0]) if found else None

    def table(self) -> pl.DataFrame:
        """For each k's best mixture: `mixture_bic` less that of one cluster, and the depth of its least `valley`."""
        fits = {len(fit.clusters): fit for fit in sorted(self._tried, key=lambda fit: (_is_divided(fit), -fit.bic))}
        rows = [
            (k, fit.bic, 1 - max(floor for _, floor in fit.valleys.values()), _is_divided(fit))
            for k, fit in fits.items()
        ]
        schema = {"k": pl.Int64, "mixture_bic": pl.Float64, "valley": pl.Float64, "divided": pl.Boolean}
        return pl.DataFrame(rows, schema, orient="row")

    def explained(self, labels: Ints) -> float:
        """The share of the variation in `values` that lies between these clusters."""
        features, members = self._embedding.features, labels == np.unique(labels)[:, None]
        return float(np.square(members @ features).sum(1) @ (1 / members.sum(1)) / np.square(features).sum())

    def has_related_columns(self) -> bool:
        """Whether any two columns' rank correlation pays BIC's price, with that of picking them out."""
        if len(set(self._embedding.coding.terms)) < 2:
            return False
        features, terms = self._embedding.features[:, :_MOST_TO_CORRELATE], self._embedding.coding.terms
        pairs = np.triu(terms[:_MOST_TO_CORRELATE, None] != terms[:_MOST_TO_CORRELATE])
        n = len(features)
        ranks = pl.DataFrame(features, orient="row").select(pl.all().rank()).to_numpy() - (n + 1) / 2
        standard = ranks / np.linalg.norm(ranks, axis=0)
        strongest = np.square(standard.T @ standard)[pairs].max(initial=0)
        return bool(1 - strongest < (n * max(pairs.sum(), 1) ** 2) ** (-1 / n))

    def _discriminant(self, fit: Candidate) -> Discriminant:
        coding, whitening = self._embedding.coding, self._embedding.whitening
        members = fit.labels == fit.clusters[:, None]
        sizes = members.sum(1).astype(float)
        means = members @ self._embedding.features / sizes[:, None]
        whitening = whitening @ np.linalg.cholesky(fit.precision)
        return Discriminant(coding.terms, coding.codes, coding.centre, coding.spread, whitening, means, sizes)


def _is_divided(fit: Candidate) -> bool:
    """The bar is two standard errors in four dimensions. It rises with them, since the line is picked among more."""
    bar = np.sqrt(3 + len(fit.x) / 4)
    return fit.bic < 0 and all(z > bar and floor < _DEEP for z, floor in fit.valleys.values())
