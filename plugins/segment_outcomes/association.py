"""Tests of whether groups differ in the outcome, for whole stacks of tables at once."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Significance, log_chi_square, log_f
from segment_outcomes.expected import independent, ratio, row_effects

_ROUNDING = 1e-12  # of a sum of squares; less than this is nothing


class ChiSquare(sg.Association):
    """Pearson's, the likelihood ratio or, for an ordinal target, row effects against independence."""

    def __init__(self, task: sg.Task, likelihood_ratio: bool) -> None:
        self.task = task
        self.pearson = not likelihood_ratio and task.target == "nominal"
        self.name = "chi-square" if self.pearson else "likelihood-ratio chi-square"

    def test(self, cells: Floats) -> Significance:
        task = self.task
        counts = cells[: task.classes]
        expected = independent(counts, cells[task.classes :] if task.weighted else None)
        groups, classes = (counts.sum(0) > 0).sum(0), (counts.sum(1) > 0).sum(0)
        df = np.maximum(groups - 1.0, 0) * np.maximum(classes - 1, 0)
        if self.pearson:
            statistic = ratio((counts - expected) ** 2, expected).sum((0, 1))
        else:
            fitted = counts
            if task.scores is not None:
                fitted, df = row_effects(counts, expected, task.scores), np.minimum(df, groups - 1.0)
            statistic = 2 * (counts * np.log(np.where(counts > 0, ratio(fitted, expected), 1))).sum((0, 1))
        statistic = np.where(statistic > 1e-12, statistic, 0)
        return Significance(statistic, df, np.full(df.shape, np.nan), log_chi_square(statistic, df))

    def least_log_p(self, cells: Floats, groups: Floats) -> Floats:
        if self.task.weighted or self.task.scores is not None:  # a fitted model's statistic may rise with merging
            return super().least_log_p(cells, groups)
        statistic, classes = self.run(cells).statistic, np.count_nonzero(cells.sum(1), axis=1)
        return log_chi_square(np.broadcast_to(statistic[:, None], groups.shape), (groups - 1) * (classes[:, None] - 1))


class Pearson(ChiSquare):
    """Pairs have a closed form when there are no case weights, and it is exactly 0 for equal shares."""

    def similarity(self, first: Floats, second: Floats) -> Floats:
        n, m, totals = first.sum(0), second.sum(0), first + second
        gaps, df = first * m, (totals > 0).view(np.uint8).sum(0, np.uint8) - 1.0  # of at most 200 classes
        gaps -= second * n
        shares = np.divide(gaps, np.maximum(totals, 1e-300, out=totals), out=totals)
        return log_chi_square(ratio(np.einsum("c...,c...->...", gaps, shares), n * m), df)


class TwoClassPearson(ChiSquare):
    """Every pair has one degree of freedom, so the statistic itself ranks them."""

    def similarity(self, first: Floats, second: Floats) -> Floats:
        (a, b), (c, d) = first, second
        n, m = a + b, c + d
        return ratio(np.square(a * d - b * c) * (n + m), (a + c) * (b + d) * (n * m)) * -1.0

    def similarity_at(self, p: float) -> float:
        from scipy.special import chdtri

        return -float(chdtri(1, p))


class Anova(sg.Association):
    name = "F"

    def test(self, cells: Floats) -> Significance:
        n, weight, total, squares = cells
        means = ratio(total, weight)
        between = (weight * (means - ratio(total.sum(0), weight.sum(0))) ** 2).sum(0)
        within = np.where(n > 1, squares - total * means, np.maximum(squares - total * means, 0)).sum(0)
        floor = _ROUNDING * squares.sum(0)
        df = np.maximum((n > 0).sum(0) - 1.0, 0)
        df2 = n.sum(0) - df - 1
        statistic = np.where(
            within > floor, ratio(between * np.maximum(df2, 0), np.maximum(within, floor) * df), np.inf
        )
        statistic = np.where((between > floor * _ROUNDING) & (df > 0), statistic, 0)
        return Significance(statistic, df, df2, log_f(statistic, df, df2))

    def least_log_p(self, cells: Floats, groups: Floats) -> Floats:
        statistic, df, df2, _ = (figures[:, None] for figures in self.run(cells))
        merged_df, merged_df2 = np.maximum(groups - 1, 1), np.maximum(df + df2 + 1 - groups, 1e-9)
        with np.errstate(all="ignore"):
            most = np.where(df2 > 0, statistic * (df / df2) * (merged_df2 / merged_df), np.inf)
        return log_f(most, merged_df, merged_df2)


def chi_square_for(task: sg.Task, likelihood_ratio: bool) -> sg.Association:
    if likelihood_ratio or task.weighted or task.target == "ordinal":
        return ChiSquare(task, likelihood_ratio)
    return (TwoClassPearson if task.classes == 2 else Pearson)(task, False)
