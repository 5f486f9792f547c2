"""What the core hands to a splitter that works from the rows themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from segment.base.arrays import Array, Floats, Ints, code_type
from segment.registry.inputs import Level, Task

_MOST_STACKED_VALUES = 1 << 16
_MOST_STACKED_CATEGORIES = 64


@dataclass(frozen=True)
class Rows:
    """One predictor in one node. Rows that lack the predictor are left out.

    Attributes
    ----------
    values : array of shape (rows,)
        A nominal or ordinal predictor's values are the numbers of its categories, from 0.
    level : {"nominal", "ordinal", "continuous"}
        The predictor's level.
    categories : int
        How many it has; 0 for a continuous predictor.
    outcome : array of shape (rows,)
        Class numbers from 0, or the target's values.
    frequency, weight : array of shape (rows,)
        Ones where none were given.
    task : Task
        What all nodes share.
    others : mapping of str to array of shape (rows,)
        The columns of the outcome's roles, by role.

    Examples
    --------
    >>> ones = np.ones(3)
    >>> rows = sg.Rows(np.array([1.5, 2, 4]), "continuous", 0, np.array([0, 0, 1]), ones, ones, sg.Task("nominal", 2))
    >>> np.bincount(rows.outcome, rows.frequency)
    array([2., 1.])
    """

    values: Floats
    level: Level
    categories: int
    outcome: Array
    frequency: Floats
    weight: Floats
    task: Task
    others: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Predictor:
    """A whole column, as in `Rows` but with NaN where it is missing. It lives as long as the tree grows.

    Attributes
    ----------
    values : array of shape (rows,)
        Numbers, or the numbers of categories from 0.
    level, categories
        As in `Rows`.

    Examples
    --------
    >>> plugin.Predictor(np.array([3.0, np.nan, 1.0]), "continuous", 0).order.tolist()
    [2, 0]
    """

    values: Floats
    level: Level
    categories: int

    @cached_property
    def order(self) -> Ints:
        """The rows that have a value, by rising value."""
        missing = np.isnan(self.values)
        present = np.flatnonzero(~missing) if missing.any() else None  # NaN would take argsort off its fast path
        values = self.values if present is None else self.values[present]
        order = (
            values.astype(code_type(self.categories)).argsort(kind="stable") if self.categories else values.argsort()
        )
        return (order if present is None else present[order]).astype(np.int32)

    @cached_property
    def sorted_values(self) -> Floats:
        """Its values in `order`."""
        return self.values.take(self.order)


@dataclass(frozen=True)
class Stack:
    """Predictors of one level laid end to end, so that on few rows one call serves them all.

    Row r of its i-th predictor is its row i x rows + r, and likewise for nodes. On many rows it holds one predictor.

    Attributes
    ----------
    places : list of int
        Their places among all the predictors.
    predictors : list of Predictor
        In that order.

    Examples
    --------
    >>> column = plugin.Predictor(np.array([3.0, 1.0]), "continuous", 0)
    >>> plugin.Stack([0, 1], [column, column]).order.tolist()
    [1, 0, 3, 2]
    """

    places: list[int]
    predictors: list[Predictor]

    def __len__(self) -> int:
        return len(self.places)

    @property
    def level(self) -> Level:
        return self.predictors[0].level

    @cached_property
    def categories(self) -> int:
        """The most that any of its predictors has."""
        return max(predictor.categories for predictor in self.predictors)

    @cached_property
    def values(self) -> Floats:
        """The predictors' values, end to end."""
        return _joined([predictor.values for predictor in self.predictors])

    @cached_property
    def order(self) -> Ints:
        """Each predictor's rows that have a value, by rising value."""
        return _joined(
            [each.order + i * len(each.values) if i else each.order for i, each in enumerate(self.predictors)]
        )

    @cached_property
    def sorted_values(self) -> Floats:
        """Their sorted values, end to end."""
        return _joined([predictor.sorted_values for predictor in self.predictors])

    @cached_property
    def codes(self) -> Ints:
        """The numbers of the rows' categories, with -1 for missing."""
        return np.fmax(self.values, -1).astype(np.int16)

    def repeated(self, figures: Array) -> Array:
        """A figure for each of the stack's rows or nodes, given one for each of a predictor's."""
        return _joined([figures] * len(self))


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def stacks_of(predictors: Sequence[Predictor]) -> list[Stack]:
    stacks: list[Stack] = []
    latest: dict[Level, Stack] = {}
    for place, predictor in enumerate(predictors):
        stack, alone = latest.get(predictor.level), predictor.categories > _MOST_STACKED_CATEGORIES
        if stack is None or alone or (len(stack) + 1) * len(predictor.values) > _MOST_STACKED_VALUES:
            stacks.append(stack := Stack([], []))
        if not alone:
            latest[predictor.level] = stack
        stack.places.append(place)
        stack.predictors.append(predictor)
    return stacks


@dataclass(frozen=True)
class LevelRows:
    """Every predictor in every open node of one level of the tree.

    Attributes
    ----------
    predictors : sequence of Predictor
        Whole columns, with the rows of closed nodes too.
    stacks : sequence of Stack
        The same predictors.
    members : sequence of integer arrays
        Each open node's rows, rising.
    node : integer array of shape (rows,)
        Each row's place in `members`, or -1 if its node is closed.
    outcome : array of shape (rows,)
        Class numbers from 0, or the target's values.
    frequency, weight : array of shape (rows,) or None
        None means 1 for every row.
    task, others
        As in `Rows`.

    Examples
    --------
    >>> column = plugin.Predictor(np.array([3.0, np.nan, 1.0]), "continuous", 0)
    >>> stacks, members, node = [plugin.Stack([0], [column])], [np.arange(3)], np.zeros(3, int)
    >>> level = sg.LevelRows([column], stacks, members, node, np.array([0, 1, 1]), None, None, sg.Task("nominal", 2))
    >>> level.of(node=0, predictor=0).values
    array([3., 1.])
    """

    predictors: Sequence[Predictor]
    stacks: Sequence[Stack]
    members: Sequence[Ints]
    node: Ints
    outcome: Array
    frequency: Floats | None
    weight: Floats | None
    task: Task
    others: Mapping[str, Array] = field(default_factory=dict)

    def of(self, node: int, predictor: int) -> Rows:
        column, rows = self.predictors[predictor], self.members[node]
        rows = rows[~np.isnan(column.values[rows])]
        frequency, weight = (np.ones(len(rows)) if w is None else w[rows] for w in (self.frequency, self.weight))
        values, outcome = column.values[rows], self.outcome[rows]
        others = {role: own[rows] for role, own in self.others.items()}
        return Rows(values, column.level, column.categories, outcome, frequency, weight, self.task, others)

    def unstacked(self, figures: Sequence[Array]) -> Floats:
        """Nodes by predictors, from an array for each stack with a figure for each of its nodes."""
        found = np.empty((len(self.members), len(self.predictors)))
        for stack, own in zip(self.stacks, figures, strict=True):
            found[:, stack.places] = own.reshape(len(stack), -1).T
        return found

    def locate(self, node: int, predictor: int) -> tuple[int, int]:
        """The predictor's stack, and the node's number in it."""
        stack, slot = self._slots[predictor]
        return stack, slot * len(self.members) + node

    @cached_property
    def _slots(self) -> dict[int, tuple[int, int]]:
        return {place: (i, slot) for i, stack in enumerate(self.stacks) for slot, place in enumerate(stack.places)}
