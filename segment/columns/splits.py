"""A split is data. Scoring, rule text, SQL and pictures all derive from it."""

from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from segment.base.arrays import Array, Flags, Ints
from segment.columns.column import Column
from segment.columns.divisions import Test
from segment.columns.encoding import Feature

# (column, rows) -> those rows' category codes, or their numbers
Values = Callable[[str, Ints], Array]


class Surrogate(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    test: Test
    agreement: float
    association: float
    improvement: float | None = None


class Split(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a node sends its rows to its children.

    Attributes
    ----------
    test : Test
        The question asked first.
    fallback : int
        The largest child, for rows that neither the test nor a surrogate can place.
    surrogates : tuple
        Tests of other columns, best first.

    Examples
    --------
    >>> sg.tree(students, "retained", "load").nodes[0].split.test.column
    'load'
    """

    test: Test
    fallback: int
    surrogates: tuple[Surrogate, ...] = ()

    @property
    def tests(self) -> list[Test]:
        """The test, and then the surrogates' tests."""
        return [self.test, *(surrogate.test for surrogate in self.surrogates)]

    def route(
        self, rows: Ints, values: Values, columns: Mapping[str, Column], placed: Ints | None = None
    ) -> tuple[list[Ints], Ints]:
        """The rows of each child, and those that took the fallback. `placed` is the test's result, if at hand."""
        test, nowhere = self.test, self.test.children
        child = test.place(values(test.column, rows), columns[test.column]) if placed is None else placed
        waiting = np.flatnonzero(child == nowhere)
        for surrogate in self.tests[1:]:
            if len(waiting):
                child[waiting] = surrogate.place(values(surrogate.column, rows[waiting]), columns[surrogate.column])
                waiting = waiting[child[waiting] == nowhere]
        child[waiting] = self.fallback
        return _partition(rows, child, nowhere), rows[waiting]


def _partition(rows: Ints, child: Ints, children: int) -> list[Ints]:
    if children <= 16:
        return [_where(rows, child == number) for number in range(children)]
    order = np.argsort(child, kind="stable")
    return np.split(rows.take(order), np.bincount(child, minlength=children).cumsum()[:-1])


def _where(rows: Ints, flags: Flags) -> Ints:
    return rows.take(np.flatnonzero(flags))  # several times faster than rows[flags] when the flags look random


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
