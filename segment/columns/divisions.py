"""A column divided into intervals or groups: where each value goes, and how to say so. Cuts are printed in full."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Array, Ints, code_type, interval_of, looked_up
from segment.base.errors import SegmentError
from segment.base.wording import counted, exact, listed
from segment.columns.column import Column
from segment.io.values import as_list


class Test(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A question put to one column: which interval (lower, upper], or which group of categories?

    Attributes
    ----------
    column : str
        The column's name.
    cuts, groups : tuple
        The cuts, rising; or the categories of each child.
    missing : int or None
        The child that took missing values in training, if there were any.
    reverse : bool
        The lowest interval leads to the last child.

    Examples
    --------
    >>> plugin.Test("age", cuts=(21.0, 30.0)).children
    3
    """

    column: str
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
    missing: int | None = None
    reverse: bool = False

    def __post_init__(self) -> None:
        if any(low >= high for low, high in pairwise(self.cuts)) or not all(map(math.isfinite, self.cuts)):
            raise ValueError("cuts must be finite and rising")
        if self.missing is not None and not 0 <= self.missing <= (len(self.groups) or len(self.cuts) + 1):
            raise ValueError("missing values must go to a child")

    @property
    def children(self) -> int:
        return max(len(self.groups) or len(self.cuts) + 1, (self.missing or 0) + 1)

    def fits(self, column: Column) -> bool:
        """Whether it has groups of the column's own categories if there are any, and otherwise none."""
        named = {name for group in self.groups for name in group}
        return column.is_categorical == bool(self.groups) and named <= set(column.categories)

    def place(self, values: Array, column: Column) -> Ints:
        """Each value's child, or the number of children where it has none."""
        nowhere = self.children
        missing = nowhere if self.missing is None else self.missing
        if not column.is_categorical:
            found = interval_of(values, np.array(self.cuts), missing)
            return np.where(found == nowhere, found, len(self.cuts) - found) if self.reverse else found
        child = {name: number for number, group in enumerate(self.groups) for name in group}
        table = [*(child.get(name, nowhere) for name in column.categories), missing, nowhere]
        return looked_up(np.array(table, code_type(nowhere)), values)


@dataclass(frozen=True)
class Condition:
    """The values of one column that lead to a node. An interval with nothing in it leaves only missing values."""

    column: Column
    missing: bool
    low: float = -math.inf
    high: float = math.inf
    categories: tuple[str, ...] = ()
    min_cell: float = 0  # smaller categories are counted, but not named
    brief: bool = False  # whole numbers are given as such, and a long list by what it lacks
    parted_from_missing: bool = False  # training's missing values went another way

    def __and__(self, other: "Condition") -> "Condition":
        low, high, allowed = max(self.low, other.low), min(self.high, other.high), set(self.categories)
        categories = tuple(name for name in other.categories if name in allowed)
        missing, parted = self.missing and other.missing, self.parted_from_missing or other.parted_from_missing
        return replace(self, missing=missing, low=low, high=high, categories=categories, parted_from_missing=parted)

    def values(self, most: int | None = None, between: str = " ") -> str:
        """The condition without the column's name. `most` limits a list; `between` parts an interval's ends."""
        if lacking := self._lacking():
            if self.missing:
                return f"not {listed(lacking, 'or')} (or is missing)"
            return f"not {listed(lacking + ['missing'] * self.parted_from_missing, 'or')}"
        words = self._categories(most) if self.column.is_categorical else self._interval(between)
        if words == ["not missing"] and self.missing:
            return "anything"
        return listed([*words, "missing"] if self.missing else words, "or") or "nothing seen in training"

    def text(self, most: int | None = None) -> str:
        return f"{self.column.title} is {self.values(most)}"

    @property
    def has_alternatives(self) -> bool:
        """Whether it lists several things with "or"."""
        if lacking := self._lacking():
            return not self.missing and len(lacking) + self.parted_from_missing > 1
        return len(self._categories(None) if self.column.is_categorical else self._interval(" ")) + self.missing > 1

    def _named(self, categories: Sequence[str]) -> list[str]:
        column = self.column
        words = (
            column.labels.get(name, name) for name in categories if column.rare.get(name, math.inf) >= self.min_cell
        )
        return [repr(word) if word == "missing" or "," in word else word for word in words]

    def _lacking(self) -> list[str]:
        """The other categories, if it is shorter to name those and none is secret."""
        if not self.brief or self.column.level != "nominal" or len(self.categories) < 3:
            return []
        own = set(self.categories)
        others = [name for name in self.column.categories if name not in own]
        shorter = len(others) + 1 < len(own) and len(self._named(others)) == len(others)
        return self._named(others) if shorter else []

    def _categories(self, most: int | None) -> list[str]:
        names = self._named(self.categories)
        if len(names) < len(self.categories):
            return [*names[:most], counted(len(self.categories) - len(names[:most]), "other value")]
        if self.column.level == "ordinal" and len(names) > 3:
            return [f"{names[0]} to {names[-1]}"]
        if most is not None and len(names) > most + 1:
            return [*names[:most], f"{len(names) - most:,} others"]
        return names

    def _interval(self, between: str) -> list[str]:
        if self.low >= self.high:
            return []
        if self.brief and self.column.least is not None and (counts := self._counts(self.column.least)):
            return [counts]
        low, high = (self.column.spell(end) if math.isfinite(end) else None for end in (self.low, self.high))
        over, up_to = ("after", "until") if self.column.is_temporal else ("over", "up to")
        if low and high:
            return [f"{over} {low}{between}{up_to} {high}"]
        if high:
            return [f"{high} or earlier" if self.column.is_temporal else f"up to {high}"]
        return [f"{over} {low}" if low else "not missing"]

    def _counts(self, least: float) -> str:
        first, last = (np.floor(self.low) + 1).item(), np.floor(self.high).item()
        if first > last or (math.isinf(first) and math.isinf(last)):
            return ""
        if first > 100 and first % 100 == 1 and last > first:  # "over 5000" reads better than "5001 or more"
            return ""
        if math.isinf(last):
            return f"{exact(first)} or more"
        if last == (least if math.isinf(first) else first):
            return exact(last)
        return f"up to {exact(last)}" if math.isinf(first) else f"{exact(first)} to {exact(last)}"


def branch(test: Test, child: int, column: Column, min_cell: float = 0, brief: bool = False) -> Condition:
    """A bin's label is not `brief`, since it is a value that others compute with, and must give the real cuts."""
    missing = test.missing == child
    own = Condition(
        column, missing, min_cell=min_cell, brief=brief, parted_from_missing=test.missing not in (None, child)
    )
    if column.is_categorical:
        return replace(own, categories=test.groups[child] if child < len(test.groups) else ())
    ends = [-math.inf, *test.cuts, math.inf, math.inf]
    place = len(test.cuts) - child if test.reverse else child
    return replace(own, low=ends[place], high=ends[place + 1])


def branches(test: Test, column: Column, min_cell: float = 0) -> str:
    return " | ".join(branch(test, child, column, min_cell, True).values() for child in range(test.children))


def named_groups(column: Column, child: Ints, children: int) -> tuple[tuple[str, ...], ...]:
    """Each child's categories, given each category's child or -1.

    An ordinal category that is absent from the node joins the next one up, as in SPSS.

    Parameters
    ----------
    column : Column
        One with categories.
    child, children : array, int
        An entry for each category; and how many groups to make.

    Examples
    --------
    >>> plugin.named_groups(plugin.Column("x", "nominal", "text", ("a", "b", "c")), np.array([1, -1, 0]), 2)
    (('c',), ('a',))
    """
    if column.level == "ordinal" and (present := np.flatnonzero(child >= 0)).size:
        child = child[present[np.minimum(np.searchsorted(present, np.arange(len(child))), len(present) - 1)]]
    groups: list[list[str]] = [[] for _ in range(children)]
    for name, number in zip(column.categories, child.tolist(), strict=True):
        if number >= 0:
            groups[number].append(name)
    return tuple(map(tuple, groups))


def in_order_of_appearance(groups: Sequence[int] | Ints) -> Ints:
    """The same grouping, numbered from 0 by first appearance."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in np.asarray(groups).tolist()])


def stated_children(column: Column, cuts: Any, groups: Any) -> Ints:
    """From a user's cuts or groups: the child of each category and then of missing, or -1 if it is not listed."""
    if (groups is None) == (cuts is None) or (column.level, cuts is None) in (("nominal", False), ("continuous", True)):
        way = {"nominal": "groups=", "ordinal": "cuts= or groups=", "continuous": "cuts="}[column.level]
        raise SegmentError(f"{column.name!r} is {column.level}, so divide it with {way}, and with just one.")
    size = len(column.categories)
    child = np.full(size + 1, -1)
    if cuts is not None and column.is_categorical:
        child[:size] = np.searchsorted(sorted({column.code_of(cut) for cut in as_list(cuts)}), np.arange(size))
    for number, group in enumerate(() if groups is None else as_list(groups)):
        for code in (size if value is None else column.code_of(value) for value in as_list(group)):
            if child[code] >= 0:
                raise SegmentError(
                    f"The groups of {column.name!r} name {[*column.categories, None][code]!r} twice. Name it once."
                )
            child[code] = number
    return child


def refuse_scattered(column: Column, child: Ints) -> None:
    if column.level == "ordinal" and np.count_nonzero(np.diff(child)) >= max(1, len(set(child))):
        raise SegmentError(f"{column.name!r} is ordinal, so each group must hold neighbours. Or use cuts=.")
