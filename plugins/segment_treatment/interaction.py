"""Each arm's mean and spread, and the test of whether groups differ in the gap between the arms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Significance, log_chi_square

_PRIOR = 5  # for a rare event, as many events


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, for a top that is 0 wherever the bottom is."""
    return top / np.maximum(bottom, 1e-300)


class Moments(NamedTuple):
    """The first axis of each array is the arm: control, then treated."""

    n: Floats
    weight: Floats
    total: Floats  # of weight x y
    powers: list[Floats]  # the sums of weight² x y^k, for k from 0 to 4

    @property
    def mean(self) -> Floats:
        return ratio(self.total, self.weight)

    @property
    def effect(self) -> Floats:
        return np.where((self.n > 0).all(0), self.mean[1] - self.mean[0], np.nan)

    @property
    def effective_n(self) -> Floats:
        return ratio(self.weight**2, self.powers[0])

    @property
    def squares(self) -> Floats:
        mean, (zeroth, first, second, *_) = self.mean, self.powers
        found = second - 2 * mean * first + mean**2 * zeroth
        return np.where(found > 1e-12 * second, found, 0)

    @property
    def fourths(self) -> Floats:
        mean = -self.mean
        return np.asarray(sum(c * mean ** (4 - k) * self.powers[k] for k, c in enumerate((1, 4, 6, 4, 1))))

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

    def test(self, cells: Floats) -> Significance:
        arms = self._moments(cells)
        own, n = arms.spread, arms.effective_n
        size, squares, fourths = (each.sum(1, keepdims=True) for each in (arms.powers[0], arms.squares, arms.fourths))
        pooled = ratio(squares, size)
        kurtosis = np.where(pooled > 0, ratio(np.maximum(fourths, 0) * (pooled > 0), squares * pooled), 0)
        prior = _PRIOR * np.maximum(kurtosis - 1, 1)
        spread = np.maximum(own, (n * own + prior * pooled) / (n + prior))
        usable, effect = (arms.n > 1).all(0), np.nan_to_num(arms.effect)
        floor = 1e-18 * (arms.mean**2).max((0, 1)) + 1e-200  # arms without any spread can still differ
        weight = usable / np.maximum((spread / np.where(usable, n, 1)).sum(0), floor)
        statistic = (weight * (effect - ratio((weight * effect).sum(0), weight.sum(0))) ** 2).sum(0)
        df = np.maximum(usable.sum(0) - 1.0, 0)
        return Significance(statistic, df, df * np.nan, log_chi_square(statistic, df))
