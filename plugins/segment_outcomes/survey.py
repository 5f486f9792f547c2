"""Tests with survey weights: each group counts for its effective size (Kish 1965; Rao and Scott 1984).

A group's is (sum of w)² / (sum of w²), which follows weights that differ between groups. Where weights also go with the
outcome, all are divided by one more factor: the table's linearized variance over the variance that Kish's size implies.
"""

from collections.abc import Callable

import numpy as np

import segment as sg
from segment.plugin import Floats, Significance
from segment_outcomes.expected import ratio


class WithDesignEffect(sg.Association):
    def __init__(self, plain: sg.Association, effective: Callable[[Floats], Floats]) -> None:
        self.plain, self._effective, self.name = plain, effective, f"design-adjusted {plain.name}"

    def effective(self, cells: Floats) -> Floats:
        return self._effective(cells)

    def test(self, cells: Floats) -> Significance:
        return self.plain.test(self._effective(cells))


def effective_classes(cells: Floats) -> Floats:
    """The first-order correction: the mean of the classes' design effects, each weighed by 1 - its share."""
    _, weight, squares = np.split(cells, 3)
    share, of_squares = (ratio(part.sum(1), part.sum((0, 1))) for part in (weight, squares))
    variance = of_squares * (1 - share) ** 2 + (1 - of_squares) * share**2
    classes = np.count_nonzero(share > 0, axis=0)
    factor = np.where(share > 0, ratio(variance, share), 0).sum(0) / np.maximum(classes - 1, 1)
    return weight * ratio(weight.sum(0), squares.sum(0)) / np.where(factor > 1e-12, factor, 1)


def effective_amounts(cells: Floats) -> Floats:
    _, weight, total, squares, *by_squared_weight = cells
    mean, kish = ratio(total, weight), ratio(weight**2, by_squared_weight[0])
    plain = ratio(squares - total * mean, weight) * by_squared_weight[0]
    linearized = squared_residuals(by_squared_weight, mean).sum(0)
    usable = (plain.sum(0) > 0) & (linearized > 0)
    n = kish / np.where(usable, ratio(linearized * usable, plain.sum(0)), 1)
    return np.array([n, n, n * mean, n * ratio(squares, weight)])


def squared_residuals(sums: Floats | list[Floats], mean: Floats) -> Floats:
    """The sum of w² (y - mean)², from those of w², w² y and w² y²."""
    return np.maximum(sums[2] - 2 * mean * sums[1] + mean**2 * sums[0], 0)
