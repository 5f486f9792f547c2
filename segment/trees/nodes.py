"""Nodes, and a tree as a list of them."""

import math
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Floats, Ints
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.sample import Sample
from segment.columns.splits import Split, Values, all_rows, values_of
from segment.outcomes.choosing import rooted
from segment.outcomes.response import Response
from segment.outcomes.totals import Summary, Totals
from segment.registry.proposals import Proposal, Stop
from segment.sources.memory_counting import MemoryCounter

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


class Node(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A node's id is its place in the tree's list, which runs breadth first.

    Attributes
    ----------
    parent, depth, children
        Its parent's id (None for the root), its levels below the root, and its children's ids.
    outcome
        Its saved sums, which `Totals.of` takes.
    split, evidence
        Its `Split` and the figures behind it; a leaf has no split.
    stop : Stop or None
        Why it is a leaf.
    fixed, levels
        Whether its split, or its being a leaf, was settled by hand; and how far it was then grown, if by `Tree.grow`.

    Examples
    --------
    >>> sg.tree(students, "retained", "load").nodes[0].children
    (1, 2)
    """

    parent: int | None
    depth: int
    outcome: Summary
    split: Split | None = None
    evidence: Evidence | None = None
    children: tuple[int, ...] = ()
    stop: Stop | None = None
    fixed: bool = False
    levels: int | None = None


@dataclass(frozen=True)
class Structure:
    """A tree's nodes and the columns that they ask about, which is all that it takes to route rows.

    Attributes
    ----------
    nodes : sequence of Node
        Breadth first.
    columns : mapping of str to Column
        By name.

    Examples
    --------
    >>> tree = sg.tree(students, "retained", "load")
    >>> len(plugin.Structure(tree.nodes, tree.columns).nodes)
    3
    """

    nodes: Sequence[Node]
    columns: Mapping[str, Column]

    @cached_property
    def leaves(self) -> Ints:
        """The ids of the nodes that have no children."""
        return np.array([i for i, node in enumerate(self.nodes) if not node.children])

    @cached_property
    def n(self) -> Floats:
        """Each node's cases."""
        return np.array([node.outcome.n for node in self.nodes])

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
        """The ids of the leaves below a node, or its own if it is one."""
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

    def summed_upwards(self, by_node: Floats) -> Floats:
        """Figures that only the leaves have, with each other node given its leaves' total."""
        found = by_node.copy()
        for number in range(len(self.nodes) - 1, 0, -1):
            found[self.nodes[number].parent] += found[number]
        return found

    def cut_back(self, at: Collection[int], reason: str) -> Self:
        """A new tree in which these nodes are leaves, for a reason that is shown with each."""
        cut = {i: node for i in at if (node := self.nodes[i]).children}
        ends = {i: Node(n.parent, n.depth, n.outcome, stop=Stop(reason), fixed=n.fixed) for i, n in cut.items()}
        return self.with_nodes([ends.get(i, node) for i, node in enumerate(self.nodes)])

    def with_nodes(self, nodes: Sequence[Node]) -> Self:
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
        return replace(self, nodes=kept)


@dataclass(frozen=True)
class GrownTree(Structure):
    """A tree while it is being fitted: its nodes, with the outcome that gives their sums a meaning.

    A grower gets one from `Growth`, and returns one. Arrays have an entry for each node.

    Parameters
    ----------
    nodes : sequence of Node
        Breadth first; a node's id is its place.
    columns : mapping of str to Column
        The predictors.
    response : Response
        The outcome.

    Examples
    --------
    >>> def stump(growth, settings):
    ...     tree = growth.default()
    ...     return tree.cut_back(tree.nodes[0].children, "a stump")
    >>> sg.register(sg.Grower("stump", stump))
    >>> sg.tree(students, "retained", grower="stump").stats["depth"]
    1
    """

    response: Response

    @cached_property
    def totals(self) -> Totals:
        """The outcome's sums."""
        return Totals.of(node.outcome for node in self.nodes)

    @cached_property
    def estimate(self) -> Floats:
        """The rate, the mean, or whatever else segments are ranked by."""
        return self.response.estimate(self.totals)

    @cached_property
    def deviance(self) -> Floats:
        """The lack of fit of each node as a leaf."""
        return self.response.deviance(self.totals)

    @cached_property
    def losses(self) -> Floats:
        """The summed loss and summed squared loss of each node as a leaf: an array (nodes, 2)."""
        return self.response.loss(self.totals, self.totals)

    def under(self, response: Response) -> Self:
        """The same tree, read by a response that has other settings."""
        tree = replace(self, response=rooted(response, self.totals[:1]))
        vars(tree)["totals"] = self.totals
        return tree

    def predictions(self) -> pl.DataFrame:
        """What `predict` gives a row that ends in each node."""
        return self.response.predictions(self.totals)

    def totals_on(self, sample: Sample, centre: float) -> Totals:
        """The outcome's sums among other rows, all about one centre."""
        counter, (leaf, _) = MemoryCounter(sample, self.response), self.assign(values_of(sample.features), len(sample))
        return counter.totals(self.summed_upwards(counter.sums(None, centre, leaf, len(self.nodes))), centre)
