"""Binning one column: the core counts and rounds, and the method only groups the rows of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Array, Floats, Ints
from segment.binning.record import ColumnBins
from segment.columns.divisions import Test, in_order_of_appearance, named_groups
from segment.columns.encoding import Feature
from segment.columns.ranks import bin_starts
from segment.columns.rounding import roundest
from segment.columns.sample import Sample
from segment.outcomes.summary import Summary
from segment.registry.configured import Configured
from segment.registry.contracts import Discretizer
from segment.registry.inputs import CountTable, Distribution, Task


@dataclass(frozen=True)
class SortedRows:
    """A column's rows by rising value, with missing values last."""

    values: Array
    outcome: Array  # classes, or amounts about their mean
    frequency: Floats | None
    classes: int
    highs: Array | None = None  # where a row stands for a run of values, the greatest of them

    def __getitem__(self, rows: Ints | slice) -> "SortedRows":
        frequency = None if self.frequency is None else self.frequency[rows]
        return SortedRows(
            self.values[rows],
            self.outcome[rows],
            frequency,
            self.classes,
            None if self.highs is None else self.highs[rows],
        )

    def cells(self, starts: Ints) -> Floats:
        """A row of a `CountTable` for the run from each start to the next."""
        sizes = np.diff(starts, append=len(self.values))
        if self.classes == 1 and self.frequency is None:
            return sizes[:, None].astype(float)
        run = np.repeat(np.arange(len(starts)), sizes)
        if self.classes:
            run *= self.classes
            run += self.outcome
            return np.bincount(run, self.frequency, len(starts) * self.classes).reshape(len(starts), -1).astype(float)
        weighted = self.outcome if self.frequency is None else self.outcome * self.frequency
        sums = (np.bincount(run, amount, len(starts)) for amount in (self.frequency, weighted, weighted * self.outcome))
        return np.array(list(sums), float)[[0, 0, 1, 2]].T

    def total(self) -> Floats:
        return self.cells(np.zeros(1, int))[0]  # type: ignore[no-any-return]


class Wanted(NamedTuple):
    """What a column's binning must know exactly."""

    prebins: int | None  # None for every distinct value
    points: Sequence[float]  # cuts by hand, and special codes


class Binner:
    def __init__(
        self, sample: Sample, event: int | None, max_bins: int | None, rows_of: Callable[[Feature], SortedRows] | None
    ) -> None:
        """`rows_of` gives weighted stand-ins, where the rows are not in memory."""
        self.sample, self.event, self.max_bins, self.rows_of = sample, event, max_bins, rows_of
        self.centre = 0.0 if sample.classes else float(np.average(sample.outcome, weights=sample.frequency))
        self.outcome = sample.outcome if sample.classes else sample.outcome - self.centre
        scores = np.arange(1.0, sample.classes + 1) if sample.target.level == "ordinal" else None
        self.task = Task(sample.target.level, sample.classes, scores=scores)

    def bins(
        self, feature: Feature, method: Configured[Discretizer], special: Sequence[float], cuts: Sequence[float] | None
    ) -> ColumnBins:
        column = feature.column
        rows, apart = self._sorted(feature, special)
        if cuts is not None:
            test = Test(column.name, cuts=tuple(cuts))
            cells = rows.cells(np.append(0, np.searchsorted(rows.values, cuts, "right")))
        elif not len(rows.values):
            test, cells = Test(column.name, groups=((),) * column.is_categorical), rows.total()[None]
        else:
            test, cells = self._learned(feature, rows, method)
        *special_cells, missing = apart
        outcomes = [self._summary(row) for row in (*cells, *special_cells, *([missing] if missing.any() else []))]
        return ColumnBins(column, test, outcomes, tuple(special), "by hand" if cuts is not None else method.method.name)

    def _sorted(self, feature: Feature, special: Sequence[float]) -> tuple[SortedRows, list[Floats]]:
        """The ordinary rows, and the cells of each special code and of the missing values."""
        rows = (
            self.rows_of(feature)
            if self.rows_of
            else SortedRows(feature.values(), self.outcome, self.sample.frequency, self.sample.classes)
        )
        values, column = rows.values, feature.column
        flags = [values == code for code in special]
        flags.append(values == len(column.categories) if column.is_categorical else np.isnan(values))
        apart = [rows[np.flatnonzero(chosen)].total() for chosen in flags]
        if any(cells.any() for cells in apart):
            rows = rows[np.flatnonzero(~np.any(flags, axis=0))]
        if rows.classes == 1 and rows.frequency is None:  # nothing needs to move with the values
            return SortedRows(np.sort(rows.values), rows.outcome, None, 1), apart
        return rows[np.argsort(rows.values, kind="stable" if column.is_categorical else None)], apart

    def _learned(self, feature: Feature, rows: SortedRows, method: Configured[Discretizer]) -> tuple[Test, Floats]:
        column, values, highs = feature.column, rows.values, rows.values if rows.highs is None else rows.highs
        most, wanted = self.max_bins or method.method.max_bins, method.method.prebins
        below = None if rows.frequency is None else np.append(0, rows.frequency.cumsum())
        prebins = None if wanted is None or column.is_categorical else wanted(method.settings, most)
        starts = np.append(0, bin_starts(values, below, prebins))
        table = CountTable(rows.cells(starts), column.level != "nominal", False, self.task)
        tops = highs if len(starts) == len(values) else highs[np.append(starts[1:], len(values)) - 1]
        found = np.zeros(len(tops), int)
        if len(tops) > 1 and most > 1:
            found = np.asarray(method(Distribution(np.asarray(tops, float), table.n, table, self.event, most)))
        if found.shape != tops.shape:
            raise method.fault(f"must return a bin for each of {len(tops):,} rows")
        if column.is_categorical:
            child = np.full(len(column.categories), -1)
            child[tops] = group = in_order_of_appearance(found)
            cells = np.array([np.bincount(group, amounts) for amounts in table.cells.T], float).T
            _check_bins(method, len(cells), most, _firsts(found) if table.ordered else None)
            return Test(column.name, groups=named_groups(column, child, len(cells))), cells
        firsts = _firsts(found)
        _check_bins(method, len(np.unique(found[firsts])), most, firsts)
        cells = np.add.reduceat(table.cells, firsts)
        gaps = ((float(highs[at - 1]), float(values[at])) for at in starts[firsts[1:]])
        return Test(column.name, cuts=tuple(roundest(a, b, a / 2 + b / 2, column.kind) for a, b in gaps)), cells

    def _summary(self, cells: Floats) -> Summary:
        if self.sample.classes:
            return Summary(float(cells.sum()), tuple(cells.tolist()))
        n, _, total, squares = cells.tolist()
        return Summary(n, mean=self.centre + total / n, squares=max(squares - total**2 / n, 0)) if n else Summary(0)


def _firsts(bins: Ints) -> Ints:
    """Where each run of rows in one bin starts."""
    return np.append(0, np.flatnonzero(bins[1:] != bins[:-1]) + 1)


def _check_bins(method: Configured[Discretizer], bins: int, most: int, runs: Ints | None) -> None:
    if bins > most:
        raise method.fault(f"made {bins:,} bins, where max_bins is {most}")
    if runs is not None and len(runs) > bins:
        raise method.fault("put values that are not neighbours into one bin")
