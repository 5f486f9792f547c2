"""Clusters that valleys divide: on the line between any two, the rows thin out and thicken again.

Candidates are mixtures of normal clusters with one covariance matrix, so that correlated columns are not sliced.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.clustering.embedding import Embedding
from segment.clustering.hierarchy import cut_into

LEAST_SHARE = 0.02  # fewer cases than this are outliers, and no cluster
_LEAST_CASES = 10
_CASES_FOR_WARD = 400
_MOST_STEPS = 30
_TOLERANCE = 1e-4  # in the log-likelihood of a case
_ALONG = np.linspace(0, 1, 11)  # from one centre to the other
_BANDWIDTH = 0.13  # of that distance
_SHOULDERS = np.linspace(0.05, 0.95, 10)[:, None]  # in standard deviations of the whole


class Valley(NamedTuple):
    z: float  # standard errors by which the density midway falls short of one peak's
    floor: float  # the least density, over that on its lower side

    @property
    def dips(self) -> bool:
        """Whether it is there at all. That counts only where a normal mixture fits."""
        return self.z > 1 and self.floor < 0.95


@dataclass(frozen=True)
class Candidate:
    """A mixture, in the coordinates `x`, whose blurred covariance is the identity."""

    x: Floats
    blur: Floats
    labels: Ints
    means: Floats
    precision: Floats
    gain: float  # in log-likelihood, over one cluster

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.means))

    @cached_property
    def clusters(self) -> Ints:
        """The components that are large enough."""
        n = len(self.labels)
        return np.flatnonzero(self.sizes >= max(LEAST_SHARE * n, min(_LEAST_CASES, n / 10), 2))

    @property
    def bic(self) -> float:
        """Less that of one cluster."""
        return float((len(self.means) - 1) * (len(self.x) + 1) * np.log(len(self.labels)) - 2 * self.gain)

    @cached_property
    def valleys(self) -> dict[tuple[int, int], Valley]:
        return {pair: self._valley(*pair) for pair in combinations(self.clusters.tolist(), 2)}

    def dividing(self) -> tuple[int, int] | None:
        """The pair whose valley parts all the clusters into two sides: the last to close, as each is filled."""
        side, last = {cluster: cluster for cluster in self.clusters.tolist()}, None
        for a, b in sorted(self.valleys, key=self.valleys.__getitem__):
            if side[a] != side[b]:
                side, last = {each: side[a] if own == side[b] else own for each, own in side.items()}, (a, b)
        return last

    def beats_plateau(self, a: int, b: int) -> bool:
        """Whether two normal peaks are likelier than one flat top: a uniform spread with normal shoulders."""
        from scipy.special import ndtr

        line, places = self._places(a, b)
        spread, share = np.sqrt(line @ np.linalg.solve(self.precision, line)), self.sizes[b] / len(places)
        logs = np.log([[1 - share], [share]]) - np.square((places - [[0], [1]]) / spread) / 2
        peaks = np.logaddexp(*logs).mean() - np.log(np.sqrt(2 * np.pi) * spread)
        far, half = np.abs(places - places.mean()) / places.std(), np.sqrt(3 * (1 - _SHOULDERS**2))
        flat = (ndtr((half - far) / _SHOULDERS) - ndtr((-half - far) / _SHOULDERS)) / (2 * half * places.std())
        return bool(peaks > np.log(flat + 1e-300).mean(1).max())

    def _places(self, a: int, b: int) -> tuple[Floats, Floats]:
        """Fisher's discriminant, from 0 at one centre to 1 at the other, and the two clusters' cases along it."""
        line = self.precision @ (self.means[b] - self.means[a])
        line /= max(line @ (self.means[b] - self.means[a]), 1e-12)
        return line, (line @ self.x)[(self.labels == a) | (self.labels == b)] - line @ self.means[a]

    def _valley(self, a: int, b: int) -> Valley:
        """From a kernel estimate of the density."""
        line, places = self._places(a, b)
        variance = _BANDWIDTH**2 + line @ self.blur @ line
        kernels = np.exp(np.maximum(np.square(places - _ALONG[:, None]) / (-2 * variance), -50))
        density = kernels.sum(1) + 1e-9
        # Without a valley, the density midway is at least the geometric mean of that at the centres.
        left, middle, right = density[:: len(_ALONG) // 2]
        ratio = np.sqrt(right / left)
        terms = np.array([ratio / 2, -1, 0.5 / ratio]) @ kernels[:: len(_ALONG) // 2]
        sides = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
        return Valley(
            float((np.sqrt(left * right) - middle) / (np.linalg.norm(terms) + 1e-9)), float((density / sides).min())
        )


def candidates(
    embedding: Embedding, ks: range, starts: Callable[[int], Ints] | None = None
) -> Iterator[list[Candidate]]:
    """For each k, EM from Ward's clusters, from any other `starts`, and from the last best fit with a cluster split."""
    x, best = embedding.whitened(), np.zeros(len(embedding.scores), int)
    for k, ward in zip(ks, ward_starts(embedding.scores, ks), strict=False):
        labellings = [
            ward,
            *([starts(k)] if starts else []),
            *([_split(x, embedding.blur, best)] if best.max() == k - 2 else []),
        ]
        fits = [_refined(x, embedding.blur, labels) for labels in labellings]
        best = max(fits, key=lambda fit: fit.gain).labels
        yield fits


def _split(x: Floats, blur: Floats, labels: Ints) -> Ints:
    """Halve the cluster that is most two-peaked, by the least kurtosis along any of its invariant coordinates.

    Ward's method cuts along the widest spread, and so misses a gap that lies across correlated columns.
    """
    halves = []
    for label in np.flatnonzero(np.bincount(labels) > 2 * len(x)):
        own = x[:, rows := np.flatnonzero(labels == label)]
        own = own - own.mean(1, keepdims=True)
        own = np.linalg.solve(np.linalg.cholesky(own @ own.T / len(rows) + blur), own)
        along = np.linalg.eigh(own * np.square(own).sum(0) @ own.T)[1].T @ own
        squares = np.square(along)
        # Blur has a normal's kurtosis, so only the excess of the rest counts.
        excess = np.square(squares).mean(1) - 3 * np.square(squares.mean(1))
        halves.append((excess.min() * np.sqrt(len(rows)), rows[along[excess.argmin()] > 0]))
    found = labels.copy()
    if halves:
        found[min(halves, key=lambda half: half[0])[1]] = labels.max() + 1
    return found


def ward_starts(scores: Floats, ks: range) -> Iterator[Ints]:
    """Ward's clusters of the first cases, spread to all; for each k that they can bear."""
    from scipy.cluster.hierarchy import ward

    some = scores[:_CASES_FOR_WARD]
    if some.size and (ks := range(ks.start, min(ks.stop, len(some) // 2 + 1))):
        tree = ward(some)
        yield from (nearest_mean(scores, cut_into(tree, k)) for k in ks)


def nearest_mean(scores: Floats, labels: Ints) -> Ints:
    """The `labels` are those of the first cases."""
    members = labels == np.flatnonzero(np.bincount(labels))[:, None]
    means = members @ scores[: len(labels)] / members.sum(1, keepdims=True)
    return np.asarray((means @ scores.T - np.square(means).sum(1, keepdims=True) / 2).argmax(0))


def _refined(x: Floats, blur: Floats, labels: Ints) -> Candidate:
    (dimensions, n), gain = x.shape, -np.inf
    shares = (labels == np.unique(labels)[:, None]).astype(float)
    for _ in range(_MOST_STEPS):
        sizes = shares.sum(1) + 1e-9
        means = shares @ x.T / sizes[:, None]
        within = np.eye(dimensions) - means.T * sizes @ means / n
        precision = np.linalg.inv(within)
        pulls = means @ precision
        logs = pulls @ x + (np.log(sizes / n) - (pulls * means).sum(1) / 2)[:, None]
        top = logs.max(0)
        shares = np.exp(np.maximum(logs - top, -50))
        shares /= (total := shares.sum(0))
        common = precision.trace() - dimensions + np.linalg.slogdet(within)[1]
        before, gain = gain, float((top + np.log(total)).sum() - n * common / 2)
        if gain - before < _TOLERANCE * n:
            break
    return Candidate(x, blur, logs.argmax(0), means, precision, gain)
