"""Each arm's mean and spread, and the test of whether groups differ in the gap between the arms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import segment as sg
from segment.plugin import Floats, Significance, log_chi_square

_PRIOR = 5  # for a rare event, as many events


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, for a top that is 0 wherever the bottom is."""
    return top / np.maximum(bottom, 1e-300)


@dataclass(frozen=True)
class Moments:
    """The first axis of each array is the arm: control, then treated."""

    n: Floats
    weight: Floats
    total: Floats  # of weight x y
    powers: list[Floats]  # the sums of weight² x y^k, for k from 0 to 4

    @cached_property
    def mean(self) -> Floats:
        return ratio(self.total, self.weight)

    @property
    def effect(self) -> Floats:
        return np.where((self.n > 0).all(0), self.mean[1] - self.mean[0], np.nan)

    @property
    def effective_n(self) -> Floats:
        return ratio(self.weight**2, self.powers[0])

    @cached_property
    def squares(self) -> Floats:
        mean, (zeroth, first, second, *_) = self.mean, self.powers
        found = second - 2 * mean * first + mean**2 * zeroth
        return np.where(found > 1e-12 * second, found, 0)

    @property
    def fourths(self) -> Floats:
        mean, (zeroth, first, second, third, fourth) = self.mean, self.powers
        return np.maximum(fourth - mean * (4 * third - mean * (6 * second - mean * (4 * first - mean * zeroth))), 0)

    @property
    def spread(self) -> Floats:
        """One case's variance."""
        return ratio(self.squares, self.powers[0]) * self.n / np.maximum(self.n - 1, 1)


class Interaction(sg.Association):
    """Cochran's Q, with each arm of each group given its own variance.

    A group that has met few of the rare events or large amounts looks steadier than it is. So its variance is raised
    towards that of its arm as a whole: the further, the heavier that arm's tails.
    """

    name = "interaction Q"

    def __init__(self, moments: Callable[[Floats], Moments]) -> None:
        self._moments = moments

    def _figures(self, cells: Floats) -> tuple[Floats, Floats, Floats, list[Floats]]:
        """What each group brings, whichever others it is tested with: its effect, its arms' variances and sizes, and
        the sums to pool. A group that lacks an arm has no size.
        """
        arms = self._moments(cells)
        n, spread = arms.effective_n * (arms.n > 1).all(0), np.maximum(arms.spread, 1e-18 * arms.mean**2 + 1e-200)
        return arms.mean[1] - arms.mean[0], spread, n, [arms.powers[0], arms.squares, arms.fourths]

    def test(self, cells: Floats) -> Significance:
        effect, own, n, sums = self._figures(cells)
        weight = _weight(own, n, *_prior(*(each.sum(1, keepdims=True) for each in sums)))
        statistic = (weight * (effect - ratio((weight * effect).sum(0), weight.sum(0))) ** 2).sum(0)
        df = np.maximum((n[0] > 0).sum(0) - 1.0, 0)
        statistic = np.where(df > 0, statistic, 0)
        return Significance(statistic, df, df * np.nan, log_chi_square(statistic, df))

    def similarity(self, first: Floats, second: Floats) -> Floats:
        """Every pair has one degree of freedom, so the statistic itself ranks them."""
        (effect, own, n, sums), (other, theirs, m, more) = self._figures(first), self._figures(second)
        prior = _prior(*map(np.add, sums, more))
        a, b = _weight(own, n, *prior), _weight(theirs, m, *prior)
        return -((effect - other) ** 2) * a * ratio(b, a + b)

    def similarity_at(self, p: float) -> float:
        from scipy.special import chdtri

        return -float(chdtri(1, p))


def _prior(size: Floats, squares: Floats, fourths: Floats) -> tuple[Floats, Floats]:
    """Each arm's pooled variance, and the cases that it counts for."""
    pooled = ratio(squares, size)
    kurtosis = ratio(fourths * (pooled > 0), squares * pooled)
    return pooled, _PRIOR * np.maximum(kurtosis - 1, 1)


def _weight(own: Floats, n: Floats, pooled: Floats, prior: Floats) -> Floats:
    """One over the variance of a group's effect."""
    control, treated = np.maximum(own, (n * own + prior * pooled) / (n + prior))
    return ratio(n[0] * n[1], control * n[1] + treated * n[0])
