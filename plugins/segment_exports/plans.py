"""A model as tables over its columns' slots, which is all that a format needs to know of it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from segment import Binning, Model, Scorecard, SegmentError, SegmentWarning, Tree
from segment.plugin import ColumnBins, Structure, Test
from segment_exports.slots import Slots, slots_of

UNPLACED = 0  # the root is no node's child


@dataclass(frozen=True)
class Route:
    """One test: the node that each slot leads to, or UNPLACED."""

    slots: Slots
    nodes: list[int]

    def leading_to(self, node: int) -> list[int]:
        return [slot for slot, own in enumerate(self.nodes, 1) if own == node]


@dataclass(frozen=True)
class Fork:
    """A split. The first route that places a row decides; a row that none places is flagged."""

    routes: list[Route]
    fallback: int


@dataclass(frozen=True)
class Plan:
    inputs: list[Slots]
    taken: list[str]  # names that the results must avoid


@dataclass(frozen=True)
class TreePlan(Plan):
    tree: Structure
    forks: dict[int, Fork]  # by node, parents first
    results: list[pl.Series]  # by node

    @property
    def names(self) -> list[str]:
        return ["node", *(values.name for values in self.results), "fallback"]

    @property
    def doubts(self) -> list[tuple[Slots, list[int]]]:
        """A row in a doubtful slot is flagged if it ends in one of these leaves."""
        return [(slots, self.tree.leaves_after(slots.column.name)) for slots in self.inputs if slots.doubtful]


@dataclass(frozen=True)
class Chance:
    """1 / (1 + exp(level + slope * score))."""

    name: str
    level: float
    slope: float


@dataclass(frozen=True)
class BinsPlan(Plan):
    results: list[pl.Series]  # for each input, by slot
    chance: Chance | None = None  # of a scorecard, whose results are points

    @property
    def names(self) -> list[str]:
        return [*(values.name for values in self.results), *(("score", self.chance.name) if self.chance else ())]


def plan_of(model: Model, into: Any) -> TreePlan | BinsPlan:
    plan: TreePlan | BinsPlan
    if isinstance(model, Binning):
        if into not in (None, "labels", "numbers", "woe"):
            raise SegmentError(f"Bins cannot be turned into {into!r}. Choose labels, numbers or woe.")
        plan = _of_bins(model.lookups(into), model.training_columns)
    elif into is not None:
        raise SegmentError(f"into= applies to bins, and this is a {model.kind}. Leave it out.")
    elif isinstance(model, Scorecard):
        plan = _of_bins(model.lookups(), model.training_columns, Chance(model.chance_name, *model.log_odds))
    else:
        assert isinstance(model, Tree)
        plan = _of_tree(model)
    for column in (slots.column for slots in plan.inputs if slots.column.formatted):
        warnings.warn(
            f"{column.name} was read from formatted text, such as $1,200, 50% or 1/15/2024, which the export cannot "
            "read. Store it as plain numbers or dates, as `segment.read` gives it.",
            SegmentWarning,
            stacklevel=2,
        )
    return plan


def _of_tree(model: Tree) -> TreePlan:
    tree = Structure(model.nodes, model.columns)
    cuts: dict[str, set[float]] = {name: set() for name in tree.used()}
    for test in (test for node in tree.nodes if node.split for test in node.split.tests):
        cuts[test.column].update(test.cuts)
    inputs = {name: slots_of(tree.columns[name], own) for name, own in cuts.items()}
    forks = {}
    for number, node in enumerate(tree.nodes):
        if node.split:
            routes = [_route(test, inputs[test.column], node.children) for test in node.split.tests]
            forks[number] = Fork(routes, node.children[node.split.fallback])
    return TreePlan(list(inputs.values()), model.training_columns, tree, forks, list(map(_plain, model.predictions)))


def _route(test: Test, slots: Slots, children: Iterable[int]) -> Route:
    nodes = [*list(children)[: test.children], UNPLACED]
    return Route(slots, [nodes[child] for child in test.place(slots.examples, slots.column).tolist()])


def _of_bins(lookups: list[tuple[ColumnBins, pl.Series]], taken: list[str], chance: Chance | None = None) -> BinsPlan:
    inputs, results = [], []
    for bins, values in lookups:
        slots = slots_of(bins.column, bins.test.cuts, (code for group in bins.special for code in group.codes))
        inputs.append(slots)
        results.append(_plain(values).gather(bins.place(slots.examples)))
    return BinsPlan(inputs, taken, results, chance)


def _plain(values: pl.Series) -> pl.Series:
    """As whole numbers, finite numbers, booleans or text."""
    if values.dtype.is_float():
        return values.set(~values.is_finite().fill_null(True), None)
    return values if values.dtype.is_integer() or values.dtype == pl.Boolean else values.cast(pl.String)
