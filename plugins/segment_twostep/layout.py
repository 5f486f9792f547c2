"""Summaries of sets of rows (cluster features), laid out so that merging two is adding them.

A summary is a column of totals. From the top: the size; the count, the sum and the sum of squares of each number; the
count of each categorical column; the count of each category. Counts leave out blanks. Sums are of z-scores and every
variance has 1 added to it, so raw squares lose no precision that matters.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, listed

# Z-scores are rounded to this grid, since their last bits depend on the order in which the rows were summed.
GRID = 2.0**20
_MANY_CATEGORIES = 50
_RARE_CASES = 10


class Parts(NamedTuple):
    size: Floats
    counts: Floats
    sums: Floats
    squares: Floats
    answers: Floats
    cells: Floats

    def means_and_variances(self) -> tuple[Floats, Floats]:
        counts = np.where(self.counts > 0, self.counts, 1)
        means = self.sums / counts
        return means, np.maximum(self.squares / counts - means**2, 0)


@dataclass(frozen=True)
class Layout:
    """The columns, with the numbers first."""

    order: Ints  # each column's place among the points' terms
    weights: Floats  # 0 for a number that does not vary
    centre: Floats  # of each number
    spread: Floats
    ranges: Floats  # in z-scores
    widths: Ints  # each categorical column's number of categories
    pooled: list[Ints]  # each one's new codes, if its rare categories are pooled, or else empty
    euclidean: bool

    @classmethod
    def of(cls, points: sg.Points, euclidean: bool) -> Self:
        by_name = np.argsort(points.names, kind="stable")  # so that the order of the columns cannot break a tie
        numbers, others = by_name[points.continuous[by_name]], by_name[~points.continuous[by_name]]
        if euclidean and len(others):
            raise sg.SegmentError(
                f"Euclidean distance needs numbers, but {listed((repr(points.names[j]) for j in others), most=6)} "
                f"{'hold' if len(others) > 1 else 'holds'} categories. Leave them out with exclude=, or use "
                "distance='log_likelihood'."
            )
        scales = sg.in_parallel(lambda j: _scale(points.values[:, j], points.frequency), list(numbers), len(points))
        centre, spread, ranges = np.array(scales, float).reshape(-1, 3).T.copy()
        weights = np.append(points.weights[numbers] * (ranges > 0), points.weights[others])
        pooled = [_pooled_codes(points, j) for j in others.tolist()]
        widths = np.array(
            [new.max() + 1 if len(new) else len(points.categories[j]) for j, new in zip(others, pooled, strict=True)],
            np.intp,
        )
        return cls(np.append(numbers, others), weights, centre, spread, ranges, widths, pooled, euclidean)

    @property
    def numbers(self) -> int:
        return len(self.centre)

    @property
    def height(self) -> int:
        return 1 + 3 * self.numbers + len(self.widths) + int(self.widths.sum())

    @property
    def first_cells(self) -> Ints:
        return np.append(0, self.widths.cumsum())[:-1]

    @property
    def number_weights(self) -> Floats:
        return self.weights[: self.numbers]

    @property
    def category_weights(self) -> Floats:
        return self.weights[self.numbers :]

    @property
    def euclidean_weights(self) -> Floats:
        """These undo the z-scores, so that distances are on the scale that the user asked for."""
        return self.number_weights * self.spread**2

    def rows(self, values: Floats) -> Floats:
        """Points' values in this order, with the numbers as z-scores."""
        rows = values.take(self.order, axis=1)
        rows[:, : self.numbers] = np.rint((rows[:, : self.numbers] - self.centre) * (GRID / self.spread)) / GRID
        codes = rows[:, self.numbers :]
        for column, new in zip(codes.T, self.pooled, strict=True):
            if len(new):
                known = ~np.isnan(column)
                column[known] = new.take(column[known].astype(np.intp), mode="clip")
        codes[(codes < 0) | (codes >= self.widths)] = np.nan  # compiled loops do not check their indices
        return rows

    def parts(self, totals: Floats) -> Parts:
        size, *rest = np.split(totals, np.cumsum([1, self.numbers, self.numbers, self.numbers, len(self.widths)]))
        return Parts(size[0], *rest)

    def summarize(self, rows: Floats, frequency: Floats, groups: Ints, size: int) -> Floats:
        """The summary of each of `size` groups of rows."""
        totals = np.zeros((self.height, size))
        parts = self.parts(totals)
        parts.size[:] = np.bincount(groups, frequency, size)
        for j, column in enumerate(rows.T):
            known = ~np.isnan(column)
            value, group, times = column[known], groups[known], frequency[known]
            if j < self.numbers:
                for power, part in enumerate((parts.counts, parts.sums, parts.squares)):
                    part[j] = np.bincount(group, times * value**power, size)
            else:
                first, width = self.first_cells[j - self.numbers], self.widths[j - self.numbers]
                cells = np.bincount(value.astype(np.intp) * size + group, times, width * size).reshape(width, size)
                parts.cells[first : first + width], parts.answers[j - self.numbers] = cells, cells.sum(0)
        return totals

    def categories_seen(self, totals: Floats) -> Floats:
        """For each categorical column; at least 1."""
        columns = np.repeat(np.arange(len(self.widths)), self.widths)
        return np.maximum(np.bincount(columns, self.parts(totals).cells.any(1), len(self.widths)), 1.0)


def _pooled_codes(points: sg.Points, term: int) -> Ints:
    """In a column such as a town, any split would seem to explain the rare categories, and BIC would pay for each."""
    if (width := len(points.categories[term])) > _MANY_CATEGORIES:
        codes = np.nan_to_num(points.values[:, term], nan=width).astype(np.intp)
        common = np.bincount(codes, points.frequency, width)[:width] >= _RARE_CASES
        if not common.all():
            return np.where(common, common.cumsum(), 0)
    return np.empty(0, np.intp)


def _scale(values: Floats, frequency: Floats | None) -> tuple[float, float, float]:
    """The mean, the standard deviation (n - 1) and the range in standard deviations."""
    values = np.ascontiguousarray(values)
    if not (known := ~np.isnan(values)).all():
        values, frequency = values[known], None if frequency is None else frequency[known]
    if not len(values) or not (extent := float(np.ptp(values))):
        return 0.0, 1.0, 0.0
    n = len(values) if frequency is None else frequency.sum()
    mean = float(np.average(values, weights=frequency))
    variance = np.average(((values - mean) / extent) ** 2, weights=frequency)  # in ranges, so it cannot overflow
    share = float(np.sqrt(variance * (n / (n - 1) if n > 1 else 1)))
    return mean, share * extent, 1 / share
