"""Binning one column: the core counts and rounds, and the method only groups the rows of a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np

from segment.base.arrays import Array, Floats, Ints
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

    def prepared(self, runs: Runs, counter: Counter) -> "Prepared":
        runs, special, missing = self._apart(runs)
        starts, (values, highs, _) = runs.starts[: len(runs.ladder.low)], runs.ladder
        lows, tops = values, highs
        if isinstance(self.method, Test) and not self.feature.column.is_categorical:
            lows = tops = values[:0]  # its runs are its bins, and may be empty
        elif len(starts) < len(values):
            lows, tops = values[starts], highs[np.append(starts[1:], len(values)) - 1]
        asked = not isinstance(self.method, Test) and len(tops) > 1 and self.max_bins > 1
        question = self._distribution(np.asarray(tops, float), runs.cells, counter) if asked else None
        return Prepared(self, lows, tops, runs.cells, [*special, *[missing] * int(missing.any())], question)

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

    def _distribution(self, tops: Floats, cells: Floats, counter: Counter) -> Distribution:
        response = counter.response
        task = response.task() if response else Task("nominal", 1)
        table = CountTable(counter.table_of(cells), self.feature.column.level != "nominal", False, task)
        sizes = sizes_of(counter.totals(cells, counter.centre), response)
        n = table.n if counter.sample.weight is None else sizes * table.n.sum() / sizes.sum()
        return Distribution(tops, n, table, response.setup.event if response else None, self.max_bins)


class Prepared(NamedTuple):
    """A column that has been counted, and waits for its method's answer to the `question`."""

    binner: Binner
    lows: Array  # of each run
    tops: Array
    cells: Floats
    apart: list[Floats]  # the cells of the special groups, and of any missing values
    question: Distribution | None

    def bins(self, answer: Any, counter: Counter) -> ColumnBins:
        binner, column, method, cells = self.binner, self.binner.feature.column, self.binner.method, self.cells
        if isinstance(method, Test):
            test, how = method, dict[str, Any](method=BY_HAND)
            if column.is_categorical:
                cells = _summed(cells[: len(self.tops)], test.place(self.tops, column), test.children)
        else:
            if self.question is None:
                answer = Stop("max_bins is 1" if binner.max_bins == 1 else "nearly all values are the same")
            test, cells = self._learned(method, answer)
            why = answer.reason if isinstance(answer, Stop) else ""
            how = {
                "method": method.method.name,
                "settings": method.values(),
                "max_bins": binner.max_bins,
                "whole_because": why,
            }
        outcomes = [counter.summary(row, counter.centre) for row in (*cells, *self.apart)]
        return ColumnBins(column, test, outcomes, tuple(binner.special), **how)

    def _learned(self, method: Configured[Discretizer], answer: Any) -> tuple[Test, Floats]:
        feature, most, lows, tops, cells = self.binner.feature, self.binner.max_bins, self.lows, self.tops, self.cells
        column = feature.column
        if not len(tops):
            return Test(column.name, (), ((),) * column.is_categorical), cells
        if isinstance(answer, Cuts) and not column.is_categorical:
            plain = column.kind in ("integer", "number")
            cuts = sorted(
                {cut if plain else tidy(cut, cut - 1, cut + 1, column.kind) for cut in map(float, answer.points)}
            )
            _check_bins(method, len(cuts) + 1, most, None)
            answer = np.searchsorted(cuts, tops)
            if np.array_equal(answer, np.searchsorted(cuts, lows)):  # no fine bin lies across a cut
                return Test(column.name, cuts=tuple(cuts)), _summed(cells, answer, len(cuts) + 1)
        found = np.zeros(len(tops), int) if isinstance(answer, Stop) else np.asarray(answer)
        if found.shape != tops.shape or np.isnan(found).any():
            raise method.fault(f"must return a bin for each of {len(tops):,} rows")
        firsts = _firsts(found)
        if column.is_categorical:
            child = np.full(len(column.categories), -1)
            child[tops] = group = in_order_of_appearance(found)
            _check_bins(method, size := int(group.max()) + 1, most, firsts if column.level == "ordinal" else None)
            test = without(Test(column.name, groups=named_groups(column, child, size)), feature, self.binner.codes)
            return test, _summed(cells, group, size)
        _check_bins(method, len(np.unique(found[firsts])), most, firsts)
        gaps = ((float(tops[at - 1]), float(lows[at])) for at in firsts[1:])
        points = tuple(roundest(a, b, a / 2 + b / 2, column.kind) for a, b in gaps)
        return Test(column.name, cuts=points), np.add.reduceat(cells, firsts)


def without(test: Test, feature: Feature, codes: Sequence[float]) -> Test:
    """Special categories belong to no ordinary group."""
    names = {feature.column.categories[int(code)] for code in codes}
    return msgspec.structs.replace(
        test, groups=tuple(tuple(n for n in group if n not in names) for group in test.groups)
    )


def counted_for(binners: Sequence[Binner]) -> list[Binned]:
    return [Binned(b.feature, () if b.feature.column.is_categorical else b.codes, b.starts_of) for b in binners]


def fitted(
    binners: Sequence[Binner], counter: Counter, runs_of: Callable[[int], Runs] | None = None
) -> list[ColumnBins]:
    """A batch method is asked about all its columns at once. Others are finished in turn, which spares memory."""
    counted, waiting = runs_of or counter.runs(counted_for(binners)), dict[bytes, list[tuple[int, Prepared]]]()

    def begin(at: int) -> ColumnBins | Prepared:
        own, method = binners[at].prepared(counted(at), counter), binners[at].method
        if own.question is None or isinstance(method, Test):
            return own.bins(None, counter)
        return own if method.method.batch else own.bins(method(own.question), counter)

    found = in_parallel(begin, range(len(binners)), len(counter.sample), "Binning column")
    done = {at: each for at, each in enumerate(found) if isinstance(each, ColumnBins)}
    for at, each in enumerate(found):
        if isinstance(each, Prepared) and not isinstance(method := each.binner.method, Test):
            waiting.setdefault(msgspec.json.encode([method.method.name, method.values()]), []).append((at, each))
    for batch in waiting.values():
        method = cast(Configured[Discretizer], batch[0][1].binner.method)
        if len(answers := method([each.question for _, each in batch])) != len(batch):
            raise method.fault("must return an answer for each column")
        done |= {at: each.bins(answer, counter) for (at, each), answer in zip(batch, answers, strict=True)}
    return [done[at] for at in range(len(binners))]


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
