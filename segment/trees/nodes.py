"""Nodes, and a tree as a list of them."""

import math
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from segment.base.arrays import Array, Floats, Ints
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.encoding import Feature
from segment.columns.sample import Sample
from segment.columns.splits import Split, Values
from segment.outcomes.summary import Summary, summarize
from segment.registry.contracts import Proposal, Stop

_LARGEST = sys.float_info.max  # JSON has no infinity, so this stands for it


class Evidence(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The figures that a splitter gave for a split."""

    name: str
    merit: float
    statistic: float | None = None
    df: float | None = None
    df2: float | None = None
    log_p: float | None = None

    @classmethod
    def of(cls, proposal: Proposal) -> Self:
        figures = (proposal.statistic, proposal.df, proposal.df2, proposal.log_p)
        stored = (None if math.isnan(x) else float(min(max(x, -_LARGEST), _LARGEST)) for x in figures)
        return cls(proposal.statistic_name, float(min(max(proposal.merit, -_LARGEST), _LARGEST)), *stored)

    def figures(self) -> dict[str, float | None]:
        statistic, log_p = (x if x is None or abs(x) < _LARGEST else x * math.inf for x in (self.statistic, self.log_p))
        p = None if log_p is None else math.exp(min(log_p, 0))
        log10_p = None if log_p is None else min(log_p, 0) / math.log(10)
        return {"statistic": statistic, "df": self.df, "df2": self.df2, "p_adjusted": p, "log10_p": log10_p}


class Node(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A node's id is its place in the tree's list, which runs breadth first."""

    parent: int | None
    depth: int
    outcome: Summary
    split: Split | None = None
    evidence: Evidence | None = None
    children: tuple[int, ...] = ()
    stop: Stop | None = None


@dataclass(frozen=True)
class Grown:
    """Nodes, with what turns them into predictions."""

    nodes: list[Node]
    columns: Mapping[str, Column]
    loss: Floats | None  # [actual, predicted], with costs and priors in it; None for a continuous target

    @cached_property
    def leaves(self) -> Ints:
        return np.array([i for i, node in enumerate(self.nodes) if not node.children])

    @cached_property
    def n(self) -> Floats:
        return np.array([node.outcome.n for node in self.nodes])

    @cached_property
    def mass(self) -> Floats:
        """Nodes by classes, with case weights."""
        return np.array([node.outcome.weighted or node.outcome.counts for node in self.nodes])

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = self.mass / self.mass.sum(1, keepdims=True)
        return shares

    @cached_property
    def predicted(self) -> Array:
        """Each node's mean, or its class of least expected loss; of equals, the first."""
        if self.loss is None:
            return np.array([node.outcome.mean for node in self.nodes])
        expected = self.mass @ self.loss
        return np.asarray((expected <= expected.min(1, keepdims=True) * (1 + 1e-12)).argmax(1))

    def level(self, event: int | None) -> Floats:
        """What segments are ranked by: each node's event rate, or its mean."""
        return self.predicted if event is None else self.shares[:, event]

    def losses(self, summaries: list[Summary] | None = None, loss: Floats | None = None) -> Floats:
        """For each node as a leaf, the summed loss and summed squared loss, on the training rows or on others."""
        summaries = summaries or [node.outcome for node in self.nodes]
        if self.loss is None:
            return np.array([(summary.squares, summary.fourths) for summary in summaries])
        counts = np.array([summary.counts for summary in summaries])
        each = (self.loss if loss is None else loss)[:, self.predicted].T
        return np.stack([(counts * each).sum(1), (counts * each**2).sum(1)], axis=1)

    def used(self) -> list[str]:
        """The columns that some split or surrogate asks about."""
        return list(dict.fromkeys(test.column for node in self.nodes if node.split for test in node.split.tests))

    def walk(self, values: Values, height: int) -> Iterator[tuple[int, Ints, Ints]]:
        """Every node, parents first, with its rows and those of them that its split sent to the fallback."""
        level: list[tuple[int, Ints]] = [(0, all_rows(height))]

        def route(entry: tuple[int, Ints]) -> tuple[list[Ints], Ints]:
            split, rows = self.nodes[entry[0]].split, entry[1]
            return split.route(rows, values, self.columns) if split else ([], rows[:0])

        while level:
            routed = list(zip(level, in_parallel(route, level, height // len(level)), strict=True))
            level = []
            for (number, rows), (parts, fell_back) in routed:
                yield number, rows, fell_back
                level += zip(self.nodes[number].children, parts, strict=True)

    def assign(self, values: Values, height: int) -> tuple[Ints, Array]:
        """Each row's leaf, and whether it took a fallback on the way."""
        leaf, flagged = np.zeros(height, np.int32), np.zeros(height, bool)
        for number, rows, fell_back in self.walk(values, height):
            flagged[fell_back] = True
            if not self.nodes[number].children:
                leaf[rows] = number
        return leaf, flagged

    def leaves_under(self, number: int) -> list[int]:
        found = [number]
        for each in found:
            found += self.nodes[each].children
        return [each for each in found if not self.nodes[each].children]

    def leaves_after(self, column: str) -> list[int]:
        """The leaves whose path has a test of this column."""
        tests = [
            i for i, node in enumerate(self.nodes) if node.split and column in (t.column for t in node.split.tests)
        ]
        return sorted({leaf for number in tests for leaf in self.leaves_under(number)})

    def summaries(self, sample: Sample) -> list[Summary]:
        """The outcome in each node among other rows than it was grown on."""
        walk = self.walk(values_of(sample.features), len(sample))
        return [summarize(sample, rows, self.nodes[number].outcome.mean) for number, rows, _ in walk]

    def cut_back(self, at: Collection[int], stop: Stop) -> Self:
        """A new tree in which these nodes are leaves."""
        ends = {
            i: Node(node.parent, node.depth, node.outcome, stop=stop) for i in at if (node := self.nodes[i]).children
        }
        return self.with_nodes([ends.get(i, node) for i, node in enumerate(self.nodes)])

    def with_nodes(self, nodes: list[Node]) -> Self:
        """A new tree of those nodes that the root still reaches, numbered afresh."""
        order = [0]
        for old in order:
            order += nodes[old].children
        number: dict[int | None, int] = {old: new for new, old in enumerate(order)}
        kept = [
            msgspec.structs.replace(
                node := nodes[old], parent=number.get(node.parent), children=tuple(number[c] for c in node.children)
            )
            for old in order
        ]
        return type(self)(kept, self.columns, self.loss)


def all_rows(height: int) -> Ints:
    return np.arange(height, dtype=np.int32 if height < 2**31 else np.int64)


def values_of(features: list[Feature]) -> Values:
    """Reads the features' values, converting each column when it is first needed."""
    by_name = {feature.column.name: feature for feature in features}
    converted: dict[str, Array] = {}

    def values(name: str, rows: Ints) -> Array:
        if name not in converted:
            converted[name] = by_name[name].values()
        return pick(converted[name], rows)

    return values


def pick(values: Array, rows: Ints) -> Array:
    return values if len(rows) == len(values) else values.take(rows)


def risk_and_error(losses: Floats, n: float) -> tuple[float, float]:
    """The mean loss and its standard error, from the summed loss and summed squared loss."""
    risk = float(losses[0] / n)
    return risk, math.sqrt(max(losses[1] / n - risk**2, 0) / n)
