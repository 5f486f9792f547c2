"""Searching for splits from the rows themselves."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.columns.divisions import Test, in_order_of_appearance, named_groups
from segment.columns.encoding import floats_of
from segment.columns.rounding import tidy
from segment.columns.sample import Sample
from segment.columns.splits import Surrogate, pick
from segment.outcomes.totals import Totals
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.registry.inputs import Task
from segment.registry.proposals import LevelProposals, Proposal, SurrogateProposal
from segment.registry.rows import LevelRows, Predictor, stacks_of
from segment.sources.counting import Division
from segment.sources.memory_counting import MemoryCounter, node_of_rows
from segment.trees.search import Offers, checked_merit


class RowSearch:
    def __init__(self, counter: MemoryCounter, splitter: Configured[Splitter], task: Task) -> None:
        self.counter, self.sample, self.splitter, self.task = counter, counter.sample, splitter, task
        self.predictors = predictors_of(self.sample)
        self.stacks = stacks_of(self.predictors)

    def divide(self, members: Sequence[Ints], tests: Sequence[Test]) -> list[Division]:
        return self.counter.divide(members, tests, True, self._surrogates if self.splitter.method.surrogates else None)

    def level(self, members: Sequence[Ints]) -> LevelRows:
        sample, node = self.sample, node_of_rows(members, len(self.sample), -1).astype(np.int32)
        others = {role: feature.values() for role, feature in sample.others.items()}
        return LevelRows(
            self.predictors,
            self.stacks,
            members,
            node,
            sample.outcome,
            sample.frequency,
            sample.weight,
            self.task,
            others,
        )

    def offers(self, members: Sequence[Ints], totals: Totals, only_best: bool = False) -> Offers:
        level = self.level(members)
        merit, build = self.splitter(level) if self.splitter.method.batch else self._one_by_one(level)
        proposal = cache(build)
        return Offers(
            merit,
            (~np.isnan(merit)).sum(1),
            proposal,
            lambda node, predictor: self._test(predictor, proposal(node, predictor), members[node]),
        )

    def _one_by_one(self, level: LevelRows) -> LevelProposals:
        merit, found = np.full((len(level.members), len(self.predictors)), np.nan), {}
        for node, predictor in np.ndindex(merit.shape):
            if (proposal := self._propose(level, node, predictor)) is not None:
                merit[node, predictor], found[node, predictor] = proposal.merit, proposal
        return LevelProposals(merit, lambda node, predictor: found[node, predictor])

    def _propose(self, level: LevelRows, node: int, predictor: int) -> Proposal | None:
        rows = level.of(node, predictor)
        if not len(rows.values) or rows.values.min() == rows.values.max():
            return None
        proposal: Proposal | None = self.splitter(rows)
        if proposal is None:
            return None
        checked_merit(self.splitter, proposal, self.sample.features[predictor].column.name)
        if rows.level == "nominal" and len(proposal.groups) == rows.categories:
            child = np.asarray(proposal.groups)[rows.values.astype(int)]
        elif rows.level != "nominal" and len(proposal.cuts):
            child = np.searchsorted(np.sort(proposal.cuts), rows.values)
        else:
            raise self.splitter.fault("must give a nominal predictor a group for every category, and others cuts")
        sizes = np.bincount(np.unique(child, return_inverse=True)[1], rows.frequency)
        return proposal if len(sizes) > 1 and sizes.min() >= self.task.min_child else None

    def _test(self, predictor: int, offer: Proposal | SurrogateProposal, rows: Ints) -> Test:
        column, source = self.sample.features[predictor].column, self.predictors[predictor]
        primary, reverse = isinstance(offer, Proposal), getattr(offer, "reverse", False)
        if np.isnan(np.asarray(offer.cuts, float)).any():
            raise self.splitter.fault(f"gave NaN as a cut for {column.name!r}")
        if column.level == "continuous":
            cuts = (self._tidy(float(cut), source, rows, column.kind, primary) for cut in offer.cuts)
            return Test(column.name, cuts=tuple(sorted({cut for cut in cuts if cut is not None})), reverse=reverse)
        if column.level == "ordinal":
            child = np.searchsorted(np.sort(offer.cuts), np.arange(source.categories))
            child = len(offer.cuts) - child if reverse else child
        else:
            child = np.array(offer.groups)
        if primary:  # number the children from 0, by the categories that the node holds
            held = (
                np.bincount(self.counter.values(column.name, rows), minlength=source.categories + 1)[: len(child)] > 0
            )
            child[~held] = -1
            child[child >= 0] = in_order_of_appearance(child[child >= 0])
        return Test(column.name, groups=named_groups(column, child, max(2, int(child.max()) + 1)))

    def _tidy(self, cut: float, source: Predictor, rows: Ints, kind: str, primary: bool) -> float | None:
        """The cut in few digits, or None if no row of the node lies beyond it."""
        if self.splitter.method.batch and kind in ("integer", "number") and float(f"{cut:.6g}") == cut:
            return cut if math.isfinite(cut) else None
        # A surrogate's gap is sought in the whole column, which costs no pass over the node's rows.
        low, high = _gap(pick(source.values, rows), cut) if primary else _sorted_gap(source.sorted_values, cut)
        return None if low is None or high is None else tidy(cut, low, high, kind)

    def _surrogates(
        self, members: Sequence[Ints], tests: Sequence[Test], placed: Sequence[Ints]
    ) -> Sequence[tuple[Surrogate, ...]]:
        find = self.splitter.method.surrogates
        assert find is not None
        child = np.full(len(self.sample), -1, np.int8)
        chosen = np.array([self.counter.position[test.column] if test.children == 2 else -1 for test in tests])
        for rows, sides, predictor in zip(members, placed, chosen, strict=True):
            if predictor >= 0:
                child[rows] = np.array([0, 1, -1], np.int8).take(sides)
        found = self.splitter.guarded(find, self.level(members), child, chosen)
        return [
            tuple(Surrogate(self._test(s.predictor, s, rows), s.agreement, s.association, s.improvement) for s in each)
            for rows, each in zip(members, found, strict=True)
        ]


def predictors_of(sample: Sample) -> list[Predictor]:
    return [Predictor(floats_of(f), f.column.level, len(f.column.categories)) for f in sample.features]


def _gap(values: Floats, cut: float) -> tuple[float | None, float | None]:
    below, above = values.take(np.flatnonzero(values <= cut)), values.take(np.flatnonzero(values > cut))
    return (float(below.max()), float(above.min())) if len(below) and len(above) else (None, None)


def _sorted_gap(values: Floats, cut: float) -> tuple[float | None, float | None]:
    at = int(np.searchsorted(values, cut, "right"))
    return (float(values[at - 1]), float(values[at])) if 0 < at < len(values) else (None, None)
