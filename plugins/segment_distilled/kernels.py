"""The compiled loops. Importing this module imports numba.

A histogram is (columns, bins, figures): each bin's cases, its weight, and then its weighted sum of each score. The
last bin of a column holds its missing values.
"""

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints


@sg.compiled()
def add_up(bins: Ints, figures: Floats, rows: Ints, histogram: Floats) -> None:
    for row in rows:
        cases, weight, score = figures[row, 0], figures[row, 1], figures[row, 2]
        for column in range(bins.shape[1]):
            at = bins[row, column]
            histogram[column, at, 0] += cases
            histogram[column, at, 1] += weight
            histogram[column, at, 2] += score
        for more in range(3, figures.shape[1]):
            for column in range(bins.shape[1]):
                histogram[column, bins[row, column], more] += figures[row, more]


@sg.compiled(inline=True)
def _gain(left: Floats, whole: Floats, fewest: float) -> float:
    if min(left[0], whole[0] - left[0]) < fewest or not 0 < left[1] < whole[1]:
        return 0.0
    squares = 0.0
    for score in range(2, len(whole)):
        squares += (left[score] * whole[1] - whole[score] * left[1]) ** 2
    return float(squares / (left[1] * (whole[1] - left[1]) * whole[1]))


@sg.compiled(allocates=True)
def divide(
    histogram: Floats, sizes: Ints, nominal: Flags, whole: Floats, fewest: float, gains: Floats, lefts: Flags
) -> None:
    """Fill in each column's best gain, and the bins that then go left.

    Categories are tried in the order of each score's mean, which for one score is sure to hold the best grouping.
    """
    left = np.zeros(len(whole))
    order, means = np.zeros(lefts.shape[1], np.int64), np.zeros(lefts.shape[1])
    for column in range(len(sizes)):
        own, size = histogram[column], sizes[column]
        ways = len(whole) - 2 if nominal[column] else 1 + int(own[size - 1, 0] > 0)
        for way in range(ways):
            held = 0
            for step in range(size):
                at = (step + size - way) % size if not nominal[column] else step  # missing values last, and then first
                if own[at, 0]:
                    place, mean = held, own[at, 2 + way] / own[at, 1] if nominal[column] else 0.0
                    while place and means[place - 1] > mean:
                        order[place], means[place] = order[place - 1], means[place - 1]
                        place -= 1
                    order[place], means[place] = at, mean
                    held += 1
            best = 0
            for figure in range(len(whole)):
                left[figure] = 0
            for place in range(held - 1):
                for figure in range(len(whole)):
                    left[figure] += own[order[place], figure]
                gain = _gain(left, whole, fewest)
                if gain > gains[column] * (1 + 1e-9):
                    gains[column], best = gain, place + 1
            if best:
                for at in range(size):
                    lefts[column, at] = not nominal[column] and at < order[best - 1] < size - 1
                for place in range(best):
                    lefts[column, order[place]] = True
