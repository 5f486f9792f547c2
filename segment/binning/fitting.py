"""Binning one column: the core counts and rounds, and the method only groups the rows of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from segment.base.arrays import Floats, Ints
from segment.base.work import in_parallel
from segment.binning.record import BY_HAND, ColumnBins, Special, sizes_of
from segment.columns.divisions import Test, in_order_of_appearance, named_groups
from segment.columns.encoding import Feature
from segment.columns.ranks import bin_starts, even_starts
from segment.columns.rounding import roundest, tidy
from segment.registry.configured import Configured
from segment.registry.contracts import Discretizer
from segment.registry.inputs import CountTable, Distribution, Task
from segment.registry.proposals import Cuts, Stop
from segment.sources.counting import Binned, Counter, Ladder, Runs


class Binner(NamedTuple):
    feature: Feature
    method: Configured[Discretizer] | Test  # a test is by hand
    max_bins: int = 0
    prebins: int | None = None  # None for every distinct value
    special: Sequence[Special] = ()

    @property
    def codes(self) -> list[float]:
        return sorted(code for group in self.special for code in group.codes)

    def starts_of(self, ladder: Ladder) -> Ints:
        if self.feature.column.is_categorical:
            return np.append(0, bin_starts(ladder.low, None, None))
        if isinstance(self.method, Test):
            return np.append(0, np.searchsorted(ladder.low, self.method.cuts, "right"))
        starts = bin_starts if self.method.method.targets else even_starts
        return np.append(0, starts(ladder.low, ladder.below, self.prebins))

    def bins(self, runs: Runs, counter: Counter) -> ColumnBins:
        column, (runs, special, missing) = self.feature.column, self._apart(runs)
        whole_because, cells = "", runs.cells
        if isinstance(test := self.method, Test):
            if column.is_categorical:
                cells = _summed(cells, test.place(runs.ladder.low[runs.starts], column), test.children)
        elif len(runs.ladder.low):
            test, cells, whole_because = self._learned(test, runs, counter)
        else:
            test, whole_because = Test(column.name, (), ((),) * column.is_categorical), "there is no ordinary value"
        outcomes = [counter.summary(row, counter.centre) for row in (*cells, *special, *[missing] * int(missing.any()))]
        if isinstance(self.method, Test):
            return ColumnBins(column, test, outcomes, tuple(self.special), BY_HAND)
        how = (self.method.method.name, self.method.values(), self.max_bins, whole_because)
        return ColumnBins(column, test, outcomes, tuple(self.special), *how)

    def _apart(self, runs: Runs) -> tuple[Runs, list[Floats], Floats]:
        """The ordinary runs, the cells of each special group, and those of missing values."""
        ordinary, codes, by_code = (
            runs._replace(cells=runs.cells[: len(runs.starts)]),
            np.array(self.codes),
            runs.cells[len(runs.starts) : -1],
        )
        if self.feature.column.is_categorical and self.special and len(runs.ladder.low):
            codes, by_code = runs.ladder.low[runs.starts], ordinary.cells
            kept = codes[ordinary_rows := ~np.isin(codes, self.codes)]
            cells = by_code[ordinary_rows] if len(kept) else 0 * by_code[:1]
            ordinary = Runs(Ladder(kept, kept, None), np.arange(max(len(kept), 1)), cells)
        return ordinary, [by_code[np.isin(codes, group.codes)].sum(0) for group in self.special], runs.cells[-1]

    def _learned(self, method: Configured[Discretizer], runs: Runs, counter: Counter) -> tuple[Test, Floats, str]:
        column, most, starts, (values, highs, _) = self.feature.column, self.max_bins, runs.starts, runs.ladder
        tops = highs if len(starts) == len(values) else highs[np.append(starts[1:], len(values)) - 1]
        found: Any = Stop("max_bins is 1" if most == 1 else "nearly all values are the same")
        if len(tops) > 1 and most > 1:
            found = method(self._distribution(np.asarray(tops, float), runs.cells, counter))
        if isinstance(found, Cuts) and not column.is_categorical:
            cuts = sorted(
                {
                    cut if column.kind in ("integer", "number") else tidy(cut, cut - 1, cut + 1, column.kind)
                    for cut in map(float, found.points)
                }
            )
            _check_bins(method, len(cuts) + 1, most, None)
            found = np.searchsorted(cuts, tops)
            if np.array_equal(found, np.searchsorted(cuts, values[starts])):  # no fine bin lies across a cut
                return Test(column.name, cuts=tuple(cuts)), _summed(runs.cells, found, len(cuts) + 1), ""
        why = found.reason if isinstance(found, Stop) else ""
        found = np.zeros(len(tops), int) if isinstance(found, Stop) else np.asarray(found)
        if found.shape != tops.shape or np.isnan(found).any():
            raise method.fault(f"must return a bin for each of {len(tops):,} rows")
        if column.is_categorical:
            child = np.full(len(column.categories), -1)
            child[tops] = group = in_order_of_appearance(found)
            _check_bins(
                method, size := int(group.max()) + 1, most, _firsts(found) if column.level == "ordinal" else None
            )
            test = without(Test(column.name, groups=named_groups(column, child, size)), self.feature, self.codes)
            return test, _summed(runs.cells, group, size), why
        firsts = _firsts(found)
        _check_bins(method, len(np.unique(found[firsts])), most, firsts)
        gaps = ((float(highs[at - 1]), float(values[at])) for at in starts[firsts[1:]])
        points = tuple(roundest(a, b, a / 2 + b / 2, column.kind) for a, b in gaps)
        return Test(column.name, cuts=points), np.add.reduceat(runs.cells, firsts), why

    def _distribution(self, tops: Floats, cells: Floats, counter: Counter) -> Distribution:
        response = counter.response
        task = response.task() if response else Task("nominal", 1)
        table = CountTable(counter.table_of(cells), self.feature.column.level != "nominal", False, task)
        sizes = sizes_of(counter.totals(cells, counter.centre), response)
        n = table.n if counter.sample.weight is None else sizes * table.n.sum() / sizes.sum()
        return Distribution(tops, n, table, response.setup.event if response else None, self.max_bins)


def without(test: Test, feature: Feature, codes: Sequence[float]) -> Test:
    """Special categories belong to no ordinary group."""
    names = {feature.column.categories[int(code)] for code in codes}
    return msgspec.structs.replace(
        test, groups=tuple(tuple(n for n in group if n not in names) for group in test.groups)
    )


def counted_for(binners: Sequence[Binner]) -> list[Binned]:
    return [Binned(b.feature, () if b.feature.column.is_categorical else b.codes, b.starts_of) for b in binners]


def fitted(binners: Sequence[Binner], counter: Counter) -> list[ColumnBins]:
    runs_of = counter.runs(counted_for(binners))
    return in_parallel(lambda i: binners[i].bins(runs_of(i), counter), range(len(binners)), len(counter.sample))


def _summed(cells: Floats, bins: Ints, size: int) -> Floats:
    return np.array([np.bincount(bins, amounts, size)[:size] for amounts in cells.T], float).T


def _firsts(bins: Ints) -> Ints:
    """Where each run of rows in one bin starts."""
    return np.append(0, np.flatnonzero(bins[1:] != bins[:-1]) + 1)


def _check_bins(method: Configured[Discretizer], bins: int, most: int, runs: Ints | None) -> None:
    if bins > most:
        raise method.fault(f"made {bins:,} bins, where max_bins is {most}")
    if runs is not None and len(runs) > bins:
        raise method.fault("put values that are not neighbours into one bin")
