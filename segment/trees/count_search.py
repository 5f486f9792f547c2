"""Searching for splits from count tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.columns.divisions import Test, in_order_of_appearance, named_groups
from segment.outcomes.totals import Totals
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.registry.inputs import CountTable, CountTables, Task
from segment.registry.proposals import Proposal, Proposals
from segment.sources.counting import Counter, Division
from segment.trees.search import Offers, checked_merit

_MOST_CELLS = 10_000_000  # counted in one pass
_PADDING_WORTH_A_BATCH = 100_000
_SHORT = 10  # rows of a table that is quickly merged


class _Batch(NamedTuple):
    proposals: Proposals | list[Proposal | None]
    codes: Ints  # of each table's rows
    size: Ints


class TableSearch:
    """The same for any engine: only who fills the tables differs."""

    def __init__(self, counter: Counter, splitter: Configured[Splitter], task: Task, intervals: int) -> None:
        counter.cut(intervals)
        self.counter, self.splitter, self.task, self.sizes = counter, splitter, task, counter.sizes
        self.columns = list(counter.sample.columns.values())
        self.ordered = np.array([column.level != "nominal" for column in self.columns], bool)

    def divide(self, members: Sequence[Any], tests: Sequence[Test]) -> list[Division]:
        return self.counter.divide(members, tests)

    def offers(self, members: Sequence[Any], totals: Totals, only_best: bool = False) -> Offers:
        nodes = len(members)
        merit = np.full((nodes, len(self.sizes)), np.nan)
        varying = np.zeros(nodes, int)
        batches: list[_Batch] = []
        batch, place = np.zeros((2, *merit.shape), np.intp)  # where each proposal is
        step = max(1, _MOST_CELLS // max(1, self.counter.width * sum(self.sizes), totals.cells.shape[1] * 20))
        for start in range(0, nodes, step):
            part = slice(start, start + step)
            for tables, node, predictor, codes in self._batches(self.counter.tables(members[part], totals[part])):
                if only_best and varying[part].any():
                    tables = replace(tables, to_beat=np.fmax.reduce(merit[node + start], 1, initial=-np.inf))
                proposals, merits = self._propose(tables, predictor)
                merit[node + start, predictor] = merits
                varying += np.bincount(node + start, minlength=nodes)
                batch[node + start, predictor], place[node + start, predictor] = len(batches), np.arange(len(node))
                batches.append(_Batch(proposals, codes, tables.size))

        def proposal(node: int, predictor: int) -> Proposal:
            found = batches[int(batch[node, predictor])].proposals[int(place[node, predictor])]
            assert found is not None
            return found

        def test(node: int, predictor: int) -> Test:
            source, at = batches[batch[node, predictor]], place[node, predictor]
            return self.test_of(predictor, proposal(node, predictor), source.codes[at, : source.size[at]])

        return Offers(merit, varying, proposal, test)

    def _batches(self, counted: list[Floats]) -> Iterator[tuple[CountTables, Ints, Ints, Ints]]:
        """Tables of like height, without their empty rows, and each one's node, predictor and codes."""
        if not counted:
            return
        cells, sizes = np.concatenate(counted, axis=1), np.array(self.sizes)
        starts, present = sizes.cumsum() - sizes, self.task.cases(cells) > 0
        heights = np.add.reduceat(present, starts, axis=1, dtype=np.intp)  # nodes x predictors
        for alike in _of_like_height(heights.max(0).tolist(), len(cells)):
            chosen = np.zeros(len(sizes), bool)
            chosen[alike] = True
            wanted = chosen & (heights > 1)
            node, predictor = wanted.nonzero()
            size = heights[wanted]
            filled = np.arange(size.max()) < size[:, None]
            found, codes = np.zeros((*filled.shape, cells.shape[2])), np.full(filled.shape, -1)
            rows = present & np.repeat(wanted, sizes, axis=1)
            found[filled], codes[filled] = cells[rows], rows.nonzero()[1] - np.repeat(starts[predictor], size)
            ordered, missing = self.ordered[predictor], codes.max(1) == sizes[predictor] - 1
            yield CountTables(found, size, ordered, ordered & missing, self.task), node, predictor, codes

    def _propose(self, tables: CountTables, predictors: Ints) -> tuple[Proposals | list[Proposal | None], Floats]:
        if self.splitter.method.batch:
            proposals: Proposals = self.splitter(tables)
            return proposals, proposals.merit
        found = [self._proposal(table, self.columns[p].name) for table, p in zip(tables, predictors, strict=True)]
        return found, np.array([np.nan if proposal is None else proposal.merit for proposal in found])

    def _proposal(self, table: CountTable, column: str) -> Proposal | None:
        proposal: Proposal | None = self.splitter(table)
        if proposal is None:
            return None
        checked_merit(self.splitter, proposal, column)
        if len(proposal.groups) != len(table.cells):
            raise self.splitter.fault("must return None, or a Proposal with a group for each row of the table")
        if table.ordered:
            self._refuse_gaps(in_order_of_appearance(proposal.groups[: len(table.cells) - table.floating]), column)
        groups = table.grouped(proposal.groups)
        return proposal if len(groups) > 1 and not self.task.too_small(groups.T).any() else None

    def _refuse_gaps(self, child: Ints, column: str) -> None:
        if (np.diff(child) < 0).any():
            raise self.splitter.fault(f"grouped values of {column!r} that are not neighbours")

    def test_of(self, predictor: int, proposal: Proposal, codes: Ints) -> Test:
        column, bins = self.columns[predictor], self.counter.bins[predictor]
        child = in_order_of_appearance(proposal.groups[: len(codes)])
        children, missing = int(child.max()) + 1, None
        if codes[-1] == self.sizes[predictor] - 1:
            codes, child, missing = codes[:-1], child[:-1], int(child[-1])
        if column.level != "nominal":
            self._refuse_gaps(child, column.name)
        if bins:
            cuts = tuple(bins.cut_after(int(code), column.kind) for code in codes[:-1][np.diff(child) > 0])
            return Test(column.name, cuts=cuts, missing=missing)
        by_category = np.full(len(column.categories), -1)
        by_category[codes] = child
        return Test(column.name, groups=named_groups(column, by_category, children), missing=missing)


def _of_like_height(heights: list[int], nodes: int) -> list[list[int]]:
    """Groups of the predictors that vary. The shortest come first, since their merits may rule the tall ones out."""
    waiting = sorted((p for p, height in enumerate(heights) if height > 1), key=heights.__getitem__, reverse=True)
    groups = []
    while waiting:
        height = heights[waiting[0]]
        alike = [p for p in waiting if heights[p] > 0.6 * height]
        rest = waiting[len(alike) :]
        far_taller = bool(rest) and height > 2 * max(heights[rest[0]], _SHORT)
        if not far_taller and nodes * sum(height**2 - heights[p] ** 2 for p in rest) < _PADDING_WORTH_A_BATCH:
            alike, rest = waiting, []
        groups.append(alike)
        waiting = rest
    return groups[::-1]
