"""The tests that choose a predictor. Each gives a result for every node."""

from typing import NamedTuple

import numpy as np

from segment.plugin import Floats, log_chi_square, log_f
from segment_quest.cells import Cells, Moments, ratio

NO_VARIANCE = 1e-26  # values are scaled to run from 0 to 1, so less than this is rounding error


class Tested(NamedTuple):
    name: str
    statistic: Floats
    df: Floats
    df2: Floats
    log_p: Floats


def anova(moments: Moments, name: str = "F") -> Tested:
    whole = moments.pooled(moments.n > 0)
    between, within = (moments.n * (moments.mean - whole.mean[:, None]) ** 2).sum(1), moments.squares.sum(1)
    df = (moments.n > 0).sum(1) - 1.0
    df2, floor = whole.n - df - 1, NO_VARIANCE * whole.n
    statistic = np.where(within > floor, ratio(between * df2, within * df), np.inf)
    statistic[(between <= floor) | (df2 <= 0)] = 0
    return Tested(name, statistic, df, df2, log_f(statistic, df, df2))


def levene(cells: Cells, values: Floats, moments: Moments) -> Tested:
    """The analysis of variance of the absolute deviations from the class means."""
    gaps = cells.from_cells(moments.mean)
    gaps -= values
    return anova(cells.moments(np.abs(gaps, out=gaps)), "Levene's F")


def residuals(counts: Floats) -> Floats:
    """(observed - expected) / sqrt(expected), for a stack of tables."""
    expected = ratio(counts.sum(2, keepdims=True) * counts.sum(1, keepdims=True), counts.sum((1, 2), keepdims=True))
    return ratio(counts - expected, np.sqrt(expected))


def pearson(counts: Floats) -> Tested:
    statistic = np.square(residuals(counts)).sum((1, 2))
    classes, categories = (np.maximum((counts.sum(axis) > 0).sum(1) - 1.0, 0) for axis in (2, 1))
    df = classes * categories
    return Tested("chi-square", statistic, df, np.full(len(df), np.nan), log_chi_square(statistic, df))
