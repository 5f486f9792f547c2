"""Binning one column: the core counts and rounds, and the method only groups the rows of a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.binning.record import ColumnBins, sizes_of
from segment.columns.divisions import Test, in_order_of_appearance, named_groups
from segment.columns.encoding import Feature
from segment.columns.ranks import bin_starts
from segment.columns.rounding import roundest
from segment.registry.configured import Configured
from segment.registry.contracts import Discretizer
from segment.registry.inputs import CountTable, Distribution, Task
from segment.sources.counting import Counter, Ladder, Runs


class Binner(NamedTuple):
    feature: Feature
    method: Configured[Discretizer]
    max_bins: int
    prebins: int | None  # None for every distinct value
    special: Sequence[float] = ()
    cuts: Sequence[float] | None = None  # by hand

    def starts_of(self, ladder: Ladder) -> Ints:
        if self.cuts is not None:
            return np.append(0, np.searchsorted(ladder.low, self.cuts, "right"))
        return np.append(0, bin_starts(ladder.low, ladder.below, self.prebins))

    def bins(self, runs: Runs, counter: Counter, event: int | None) -> ColumnBins:
        column = self.feature.column
        cells = runs.cells[: len(runs.starts)]
        (*special, missing) = runs.cells[len(runs.starts) :]
        if self.cuts is not None or not len(runs.ladder.low):
            test = Test(column.name, tuple(self.cuts or ()), ((),) * column.is_categorical)
        else:
            task = counter.response.task() if counter.response else Task("nominal", 1)
            table = CountTable(counter.table_of(cells), column.level != "nominal", False, task)
            sizes = sizes_of(counter.totals(cells, counter.centre), counter.response)
            n = table.n if counter.sample.weight is None else sizes * table.n.sum() / sizes.sum()
            test, cells = self._learned(runs, cells, table, n, event)
        outcomes = [
            counter.summary(row, counter.centre) for row in (*cells, *special, *([missing] if missing.any() else []))
        ]
        return ColumnBins(
            column, test, outcomes, tuple(self.special), "by hand" if self.cuts is not None else self.method.method.name
        )

    def _learned(
        self, runs: Runs, cells: Floats, table: CountTable, n: Floats, event: int | None
    ) -> tuple[Test, Floats]:
        column, method = self.feature.column, self.method
        most, starts, (values, highs, _) = self.max_bins, runs.starts, runs.ladder
        tops = highs if len(starts) == len(values) else highs[np.append(starts[1:], len(values)) - 1]
        found = np.zeros(len(tops), int)
        if len(tops) > 1 and most > 1:
            found = np.asarray(method(Distribution(np.asarray(tops, float), n, table, event, most)))
        if found.shape != tops.shape or np.isnan(found).any():
            raise method.fault(f"must return a bin for each of {len(tops):,} rows")
        if column.is_categorical:
            child = np.full(len(column.categories), -1)
            child[tops] = group = in_order_of_appearance(found)
            cells = np.array([np.bincount(group, amounts) for amounts in cells.T], float).T
            _check_bins(method, len(cells), most, _firsts(found) if table.ordered else None)
            return Test(column.name, groups=named_groups(column, child, len(cells))), cells
        firsts = _firsts(found)
        _check_bins(method, len(np.unique(found[firsts])), most, firsts)
        gaps = ((float(highs[at - 1]), float(values[at])) for at in starts[firsts[1:]])
        cuts = tuple(roundest(a, b, a / 2 + b / 2, column.kind) for a, b in gaps)
        return Test(column.name, cuts=cuts), np.add.reduceat(cells, firsts)


def _firsts(bins: Ints) -> Ints:
    """Where each run of rows in one bin starts."""
    return np.append(0, np.flatnonzero(bins[1:] != bins[:-1]) + 1)


def _check_bins(method: Configured[Discretizer], bins: int, most: int, runs: Ints | None) -> None:
    if bins > most:
        raise method.fault(f"made {bins:,} bins, where max_bins is {most}")
    if runs is not None and len(runs) > bins:
        raise method.fault("put values that are not neighbours into one bin")
