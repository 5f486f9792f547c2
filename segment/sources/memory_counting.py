"""Counting rows in memory. A node's members are its rows' numbers, rising."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from segment.base.arrays import BLOCK, Array, Floats, Ints, code_type, looked_up, tally
from segment.base.work import in_parallel
from segment.columns.divisions import Test
from segment.columns.encoding import Feature
from segment.columns.ranks import Bins, bin_by_rank, running_cases
from segment.columns.sample import Sample
from segment.columns.splits import Split, Surrogate, Values, all_rows, pick, values_of
from segment.outcomes.totals import Summary
from segment.sources.counting import Binned, Counter, Division, Ladder, Runs, Scores, packs_of, scored_addends

_MOST_JOINT_CELLS = 60_000  # small enough for the processor's cache

# (members, tests, where each test placed its members) -> each node's surrogates
SurrogateFinder = Callable[[Sequence[Ints], Sequence[Test], Sequence[Ints]], Sequence[tuple[Surrogate, ...]]]


class MemoryCounter(Counter):
    def _binned(self, intervals: int) -> list[Bins | None]:
        def binned(feature: Feature) -> Bins | None:
            if feature.column.is_categorical or feature.bins:
                return feature.bins
            return bin_by_rank(feature.values(), self.sample.frequency, intervals, keep_few_apart=not feature.declared)

        return in_parallel(binned, self.sample.features, len(self.sample))

    def with_bins(self, intervals: int) -> Sample:
        """The sample, with bins that any part of it will keep."""
        self.cut(intervals)
        features = [replace(f, bins=bins) for f, bins in zip(self.sample.features, self.bins, strict=True)]
        return replace(self.sample, features=features)

    @cached_property
    def values(self) -> Values:
        return values_of(self.sample.features)

    def _by_bin(self, column: str, rows: Ints) -> Array:
        """Values that a cut between bins places as it would the rows' own. A byte is quicker to fetch than a double."""
        bins = self.bins[self.position[column]]
        return looked_up(bins.examples, pick(bins.codes, rows)) if bins else self.values(column, rows)

    def summary_of(self, rows: Ints) -> Summary:
        centre = self.centre_of(rows)
        return self.summary(self.sums(None if len(rows) == len(self.sample) else rows, centre)[0], centre)

    def root(self) -> tuple[Ints, Summary]:
        return (rows := all_rows(len(self.sample))), self.summary_of(rows)

    def _tables(self, members: Sequence[Ints], centres: Floats, scores: Scores) -> list[Floats]:
        sample, nodes, strata, sizes = self.sample, len(members), self.strata, self.sizes
        codes = [bins.codes if bins else f.values() for f, bins in zip(sample.features, self.bins, strict=True)]
        node = node_of_rows(members, len(sample), nodes)  # closed nodes share a spare table, which is then dropped
        stratum, addends, blocks = self.addends_at(
            None, looked_up(np.append(centres, 0), node) if centres.any() else 0, False
        )
        if scores:
            at = node.astype(np.intp) * strata + stratum
            addends = scored_addends(addends, blocks, ((block, s.take(at, mode="clip")) for block, s in scores))
            stratum, strata, blocks = None, 1, list(range(len(addends)))
        keys, stride = node.astype(code_type((nodes + 1) * strata)), (nodes + 1) * strata
        if stratum is not None:
            keys *= strata
            keys += stratum.astype(keys.dtype, copy=False)

        def tables(pack: list[int]) -> list[Floats]:
            totals = np.zeros((len(addends), stride * math.prod(sizes[p] for p in pack)))
            for start in range(0, len(sample), BLOCK):
                part = slice(start, start + BLOCK)
                cell = keys[part].astype(code_type(totals.shape[1]))
                for p in pack:
                    cell *= sizes[p]
                    np.add(cell, codes[p][part], out=cell, casting="unsafe")
                cell = cell.astype(np.intp)
                for total, addend in zip(totals, addends, strict=True):
                    np.add.at(total, cell, 1.0 if addend is None else addend[part])
            joint, found = totals.reshape(len(addends), nodes + 1, strata, -1)[:, :nodes], []
            for size in (sizes[p] for p in pack):
                joint = joint.reshape(*joint.shape[:3], size, -1)
                found.append(joint.sum(4)[blocks].transpose(1, 3, 0, 2).reshape(nodes, size, -1))
                joint = joint.sum(3)
            return found

        packs = packs_of(sizes, min(_MOST_JOINT_CELLS, len(sample) // 8) // stride)
        return [cells for pack in in_parallel(tables, packs, len(sample)) for cells in pack]

    def divide(
        self, members: Sequence[Ints], tests: Sequence[Test], exactly: bool = False, find: SurrogateFinder | None = None
    ) -> list[Division]:
        """Unless it is done `exactly`, every cut must lie between bins."""
        sample, columns, each = self.sample, self.sample.columns, len(self.sample) // max(1, len(tests))
        values = self.values if exactly else self._by_bin

        def place(i: int) -> Ints:
            return tests[i].place(values(tests[i].column, members[i]), columns[tests[i].column])

        def divide(i: int) -> Division:
            frequency = None if sample.frequency is None else sample.frequency.take(members[i])
            split = Split(
                tests[i], int(tally(placed[i], tests[i].children + 1, frequency)[:-1].argmax()), surrogates[i]
            )
            return Division(
                split,
                [(part, self.summary_of(part)) for part in split.route(members[i], values, columns, placed[i])[0]],
            )

        placed = in_parallel(place, range(len(tests)), each)
        surrogates = find(members, tests, placed) if find and tests else [()] * len(tests)
        return in_parallel(divide, range(len(tests)), each)

    def runs(self, columns: Sequence[Binned]) -> Callable[[int], Runs]:
        return lambda i: self._runs(*columns[i])

    def _runs(self, feature: Feature, special: Sequence[float], starts_of: Callable[[Ladder], Ints]) -> Runs:
        values, column, frequency, weight = feature.values(), feature.column, self.sample.frequency, self.sample.weight
        frequency = frequency if weight is None else self.sample.weights
        flags = [values == code for code in special]
        flags.append(values == len(column.categories) if column.is_categorical else np.isnan(values))
        apart = [self.sums(np.flatnonzero(chosen), self.centre) for chosen in flags]
        ordinary = np.flatnonzero(~np.any(flags, axis=0)) if any(cells.any() for cells in apart) else None
        values = values if ordinary is None else values.take(ordinary)
        if self.response is None and frequency is None:  # nothing needs to move with the values
            ladder = Ladder(ordered := np.sort(values), ordered, None)
            sizes = np.diff(starts := starts_of(ladder), append=len(values))
            return Runs(ladder, starts, np.vstack([sizes[:, None], *apart]))
        order = np.argsort(values, kind="stable" if column.is_categorical else None)
        rows = order if ordinary is None else ordinary.take(order)
        below = None if frequency is None else running_cases(frequency[rows], None if weight is None else len(rows))
        ladder = Ladder(ordered := values.take(order), ordered, below)
        starts = starts_of(ladder)
        run = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
        return Runs(ladder, starts, np.vstack([self.sums(rows, self.centre, run, len(starts)), *apart]))


def node_of_rows(members: Sequence[Ints], height: int, elsewhere: int) -> Ints:
    found = np.full(height, elsewhere, np.min_scalar_type(-len(members) - 1))
    for number, rows in enumerate(members):
        found[rows if len(rows) < height else slice(None)] = number
    return found
