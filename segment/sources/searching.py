"""Growing a tree where the data is: one scan for each level, whatever the number of nodes or predictors."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from segment.base.arrays import Flags, Floats, Ints
from segment.columns.divisions import Test
from segment.columns.ranks import Bins, bin_starts, rank_holders
from segment.columns.sample import Sample
from segment.columns.splits import Split
from segment.outcomes.summary import Summary
from segment.registry.configured import Configured
from segment.registry.contracts import LevelProposals, Proposal, Splitter
from segment.registry.inputs import Task
from segment.registry.rows import LevelRows, Predictor, stacks_of
from segment.sources.histograms import Buckets
from segment.sources.moments import stand_in_rows
from segment.sources.steps import Intervals, Route, Step
from segment.sources.survey import Survey
from segment.trees.count_search import TableSearch
from segment.trees.counting import packs_of
from segment.trees.nodes import Node
from segment.trees.search import Choice, Division, Offers

FINE_BINS = 255
_MOST_JOINT_CELLS = 30_000


def holding_ranks(buckets: Buckets, intervals: int) -> Flags:
    """The buckets that decide where equal-frequency bins start."""
    flags = np.full(len(buckets.low), len(buckets.low) <= intervals)
    if len(flags):
        flags[rank_holders(len(flags), buckets.below, intervals)] = True
    return flags


def bins_of(buckets: Buckets, intervals: int, keep_few_apart: bool) -> Bins:
    starts = bin_starts(buckets.low, buckets.below, intervals, keep_few_apart)
    return Bins(np.empty(0, np.uint8), np.append(buckets.high[starts - 1], buckets.high[-1:]), buckets.low[starts])


class EngineSearch(TableSearch):
    """A node's members are just its number."""

    def __init__(
        self, survey: Survey, totals: Floats, sample: Sample, splitter: Configured[Splitter], task: Task, intervals: int
    ) -> None:
        self.survey, self.moments, self.totals = survey, survey.moments, totals
        bins = [
            None
            if known.step
            else bins_of(survey.histograms.columns[known.alias], intervals, not known.feature.declared)
            for known in survey.known
        ]
        super().__init__(sample, splitter, task, bins)
        self.steps: dict[str, Step] = {
            f"c{p}": known.step or Intervals(known.alias, own.tops[:-1], np.arange(size))  # type: ignore[union-attr]
            for p, (known, own, size) in enumerate(zip(survey.known, bins, self.sizes, strict=True))
        }
        self.routes: dict[int, tuple[str, Ints]] = {}
        self.sums: dict[int, list[Floats]] = {}  # for each open node and predictor: codes x classes x sums
        self.height = 1

    def root(self) -> tuple[int, Summary]:
        return 0, self.moments.summary(self.totals, self.survey.centre)

    def tables(self, members: Sequence[int], nodes: Sequence[Node]) -> list[Floats]:
        moments, classes = self.moments, self.moments.classes or 1
        slots, centres = np.full(self.height, -1.0), np.zeros(self.height)
        slots[list(members)], centres[list(members)] = (
            np.arange(len(members)),
            [n.outcome.mean - self.survey.centre for n in nodes],
        )
        routed: dict[str, Step] = {"slot": Route(self.routes, slots.tolist())}
        routed |= {} if moments.classes else {"centre": Route(self.routes, centres.tolist())}
        frame = self.survey.frame(self.survey.columns, [self.steps, routed], [*self.steps, *routed]).filter(
            nw.col("slot") >= 0
        )
        cell = nw.col("slot").cast(nw.Int64)
        if moments.classes:
            cell = cell * classes + nw.col("y").cast(nw.Int64)
        else:
            frame = frame.with_columns(y=nw.col("y") - nw.col("centre"))

        # Several predictors share a joint table, and all the tables share one key, so one grouping does it all.
        stride, keys = len(members) * classes, {}
        packs = packs_of(self.sizes, _MOST_JOINT_CELLS // stride)
        for i, pack in enumerate(packs):
            key = cell
            for p in pack:
                key = key * self.sizes[p] + nw.col(f"c{p}").cast(nw.Int64)
            keys[f"k{i}"] = key * len(packs) + i
        if not packs:
            return []

        def query(rows: Any) -> Any:
            long = rows.select(*moments.carried, **keys).unpivot(list(keys), index=moments.carried)
            return long.group_by("value").agg(**moments.sums())

        result = self.survey.backend.summed(frame, query).sort("value")
        places, pack_of = np.divmod(result["value"].to_numpy(), len(packs))
        sums, found = moments.of(result), []
        for i, pack in enumerate(packs):
            shape = (len(members), classes, *(self.sizes[p] for p in pack))
            node, outcome, *codes = np.unravel_index(places[pack_of == i], shape)
            for p, code in zip(pack, codes, strict=True):
                found.append(np.zeros((len(members), self.sizes[p], classes, moments.width)))
                np.add.at(found[-1], (node, code, outcome), sums[pack_of == i])
        self.sums |= {number: [table[slot] for table in found] for slot, number in enumerate(members)}
        return [moments.cells(table) for table in found]

    def divide(self, nodes: Sequence[Node], choices: Sequence[Choice]) -> list[Division]:
        """The children's figures are sums of their parent's table, so splitting costs no scan."""
        found, self.height = [], len(nodes)
        for choice in choices:
            test, predictor = choice.test, self.position[choice.test.column]
            bins, column, sums = (
                self.bins[predictor],
                self.sample.features[predictor].column,
                self.sums[choice.node][predictor],
            )
            child = test.place(bins.examples if bins else np.arange(self.sizes[predictor]), column).astype(np.intp)
            fallback = int(np.bincount(child, sums[:, :, 0].sum(1), test.children + 1)[:-1].argmax())
            child[child == test.children] = fallback
            self.routes[choice.node] = (f"c{predictor}", child + self.height)
            centre = nodes[choice.node].outcome.mean
            children = [
                (self.height + i, self.moments.summary(sums[child == i].sum(0), centre)) for i in range(test.children)
            ]
            found.append(Division(Split(test, fallback), children))
            self.height += test.children
        self.sums.clear()
        return found


class FineBinSearch(EngineSearch):
    """A splitter that takes rows gets weighted stand-ins for each predictor's table, with a value for each bin."""

    def offers(self, members: Sequence[Any], nodes: Sequence[Node], only_best: bool = False) -> Offers:
        means = np.array([node.outcome.mean for node in nodes])
        found = [self._proposals(p, table, means) for p, table in enumerate(self.tables(members, nodes))]
        merit = np.array([offers.merit[:, 0] for offers, _ in found]).T.reshape(len(nodes), len(found))

        def proposal(node: int, predictor: int) -> Proposal:
            return found[predictor][0].proposal(node, 0)

        def test(node: int, predictor: int) -> Test:
            offer, codes = proposal(node, predictor), np.flatnonzero(found[predictor][1][node, :-1])
            child = np.asarray(offer.groups)[codes] if len(offer.groups) else np.searchsorted(offer.cuts, codes)
            return self.test_of(predictor, Proposal(offer.merit, child), codes)

        return Offers(merit, (~np.isnan(merit)).sum(1), proposal, test)

    def _proposals(self, predictor: int, cells: Floats, means: Floats) -> tuple[LevelProposals, Flags]:
        task, (nodes, size, _) = self.task, cells.shape
        # The closed nodes' cases come too, since priors and improvements are shares of all the cases.
        closed = np.maximum(self.moments.cells(self.totals) - cells.sum((0, 1)), 0)
        closed *= task.cases(closed) > 1e-9 * self.totals[:, 0].sum()
        if not task.classes:
            closed[2:] = 0
        row, outcome, frequency, weight = stand_in_rows(
            np.vstack([cells.reshape(nodes * size, -1), closed]), task.classes, task.weighted
        )
        node, code = np.divmod(row, size)
        outcome = outcome if task.classes else outcome + np.append(means, self.survey.centre)[node]
        column = self.sample.features[predictor].column
        level = "nominal" if column.level == "nominal" else "ordinal"
        values = Predictor(np.where(code == size - 1, np.nan, code), level, size - 1)  # type: ignore[arg-type]
        members = [np.flatnonzero(node == i) for i in range(nodes)]
        place = np.where(node < nodes, node, -1).astype(np.int32)
        rows = LevelRows([values], stacks_of([values]), members, place, outcome, frequency, weight, task)
        return self.splitter(rows), task.cases(cells) > 0
