"""First guesses at the classes: by k-means, by Ward's hierarchy, and at random."""

from functools import cached_property

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_mixture.cases import Cases
from segment_mixture.categorical import Items
from segment_mixture.model import Mixture
from segment_mixture.normal import Normal

_SAMPLED_ROWS = 4_000
_ROWS_FOR_A_COLUMN = 100
_HIERARCHY_ROWS = 600
_MOST_TO_SPHERE = 200
_LLOYD_ROUNDS = 6
# Starts come in turns of six, the most careful first. The last turn repeats for as many as are wanted.
_TURNS = (
    ("k_means", "ward", "ward", "random_centres", "random_centres", "shuffled"),
    ("k_means", "k_means", "k_means", "random_centres", "random_centres", "shuffled"),
    ("k_means", "random_centres", "k_means", "random_centres", "random_centres", "shuffled"),
)
_SPHERED = (False, False, True, False, True, False)  # at each place in a turn


class Starts:
    """Starts are tried on `cases`, which is a sample if the data are large. Every model gets the same ones."""

    def __init__(self, mixture: Mixture, cases: Cases, seed: int) -> None:
        self._seed, self._parts = seed, mixture.parts
        most = max(_SAMPLED_ROWS, _ROWS_FOR_A_COLUMN * cases.values.shape[1])
        self.cases = cases.sample(most, np.random.default_rng(seed))
        self._weights = self.cases.weights / self.cases.n
        self._made: dict[tuple[int, int], Ints] = {}
        # EM never moves a probability away from 0, so every row starts with some weight in every class.
        self._blur = 0.2 if any(isinstance(part, Items) for part in mixture.parts) else 1e-4

    def posteriors(self, k: int, numbers: range) -> Floats:
        """Starts x classes x rows."""
        for number in sg.cancellable(numbers):
            if (k, number) not in self._made:
                self._made[k, number] = self._labels(k, number).astype(np.min_scalar_type(k))
        labels = np.array([self._made[k, number] for number in numbers])
        return self._blurred(labels, k)

    def rearranged(self, posterior: Floats, count: int, attempt: int) -> Floats:
        """Starts near a fit: one class is dissolved and another split, which EM cannot do (Ueda et al. 2000)."""
        k = len(posterior)
        rng = np.random.default_rng([self._seed, k, attempt, 1])
        labels = np.empty((count, len(self.cases)), np.intp)
        for own in labels:
            dissolved, split = rng.choice(k, 2, replace=False)
            own[:] = np.where(np.arange(k)[:, None] == dissolved, -1, posterior).argmax(0)
            if len(rows := np.flatnonzero(own == split)) > 1:
                x = (self._standard if rng.random() < 0.5 else self._sphered)[rows]
                halves = _nearest(x, x[rng.choice(len(x), 2, replace=False)])
                own[rows[halves == 1]] = dissolved
        return self._blurred(labels, k)

    def _blurred(self, labels: Ints, k: int) -> Floats:
        return np.asarray((labels[:, None] == np.arange(k)[:, None]) * (1 - self._blur) + self._blur / k)

    def _labels(self, k: int, number: int) -> Ints:
        rng = np.random.default_rng([self._seed, k, number])
        turn, place = divmod(number, len(_SPHERED))
        method = _TURNS[min(turn, len(_TURNS) - 1)][place]
        if k == 1 or method == "shuffled":
            return rng.permutation(len(self.cases)) % k
        x = self._sphered if _SPHERED[place] else self._standard
        if method == "ward":
            return self._ward(x, k, rng)
        if method == "k_means":
            return self._k_means(x, k, rng, tries=4 if turn == 0 else 1)
        return _nearest(x, x[rng.choice(len(x), k, replace=False, p=self._weights)])

    @cached_property
    def _standard(self) -> Floats:
        """Rows x coordinates, centred, with 0 for what is missing."""
        values, blocks = self.cases.values, []
        for part in self._parts:
            if isinstance(part, Normal):
                blocks.append(np.nan_to_num((values[:, part.columns] - part.mean) / np.sqrt(part.variance)))
            elif isinstance(part, Items):
                sg.require_memory(24.0 * len(values) * len(part.seen), "These categories", "Merge the rare ones.")
                chosen = part.indicators(values).T
                blocks.append(chosen - self._weights @ chosen)
        return np.hstack(blocks)

    @cached_property
    def _sphered(self) -> Floats:
        """Halfway to uncorrelated, as mclust starts, so that classes apart along a minor axis are found too."""
        x = self._standard
        if x.shape[1] > _MOST_TO_SPHERE:
            return x
        sizes, axes = np.linalg.eigh(x.T * self._weights @ x)
        return np.asarray(x @ axes / np.maximum(sizes, 1e-6) ** 0.25)

    def _k_means(self, x: Floats, k: int, rng: np.random.Generator, tries: int) -> Ints:
        """Seeded by k-means++, with the best of some `tries` at each centre."""
        lengths, gaps, centres = np.square(x).sum(1), np.full(len(x), 1e300), np.empty((k, x.shape[1]))
        for centre in centres:
            odds = self._weights * gaps
            rows = rng.choice(len(x), tries, p=odds / odds.sum())
            after = np.clip(lengths + lengths[rows, None] - 2 * x[rows] @ x.T, 1e-12, gaps)
            best = (after @ self._weights).argmin()
            centre[:], gaps = x[rows[best]], after[best]
        for _ in range(_LLOYD_ROUNDS):
            centres = _means(x, _nearest(x, centres), self._weights, k)
        return _nearest(x, centres)

    def _ward(self, x: Floats, k: int, rng: np.random.Generator) -> Ints:
        from scipy.cluster.hierarchy import fcluster, ward

        rows = np.sort(rng.choice(len(x), min(len(x), _HIERARCHY_ROWS), replace=False, p=self._weights))
        labels: Ints = fcluster(ward(x[rows]), k, "maxclust") - 1
        return labels if len(rows) == len(x) else _nearest(x, _means(x[rows], labels, self._weights[rows], k))


def _nearest(x: Floats, centres: Floats) -> Ints:
    return np.asarray((x @ centres.T - np.square(centres).sum(1) / 2).argmax(1))


def _means(x: Floats, labels: Ints, weights: Floats, k: int) -> Floats:
    members = (labels == np.arange(k)[:, None]) * weights
    return np.asarray(members @ x / np.maximum(members.sum(1, keepdims=True), 1e-300))
