"""The few things that are computed for each row. Each is written for numpy and for SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl
from sqlglot import exp

from segment.base.arrays import Array, Floats, Ints, code_type, interval_of, looked_up
from segment.io.factorizing import factorize


class Step(Protocol):
    def compute(self, columns: Mapping[str, pl.Series]) -> Array: ...

    def sql(self, dialect: str) -> str: ...


def _double(value: float) -> str:
    return f"CAST('{float(value)!r}' AS DOUBLE)".replace("inf", "Infinity")


@dataclass(frozen=True)
class Intervals:
    """The code of a value's interval (lower, upper]. The last code is for missing values."""

    source: str
    cuts: Floats
    codes: Ints

    def compute(self, columns: Mapping[str, pl.Series]) -> Array:
        found = interval_of(columns[self.source].to_numpy(), self.cuts, len(self.codes) - 1)
        if np.array_equal(self.codes, np.arange(len(self.codes))):
            return found
        return looked_up(self.codes.astype(code_type(int(self.codes.max()))), found)

    def sql(self, dialect: str) -> str:
        def search(low: int, high: int) -> str:
            if low == high:
                return str(self.codes[low])
            middle = (low + high) // 2
            below = f"{self.source} <= {_double(self.cuts[middle])}"
            return f"CASE WHEN {below} THEN {search(low, middle)} ELSE {search(middle + 1, high)} END"

        return f"CASE WHEN {self.source} IS NULL THEN {self.codes[-1]} ELSE {search(0, len(self.cuts))} END"


@dataclass(frozen=True)
class Lookup:
    """The code of a text, given every spelling that the column holds."""

    source: str
    codes: Mapping[str, int]
    missing: int

    def compute(self, columns: Mapping[str, pl.Series]) -> Array:
        found, labels = factorize(columns[self.source])
        return looked_up(
            np.array(
                [*(self.codes.get(label, self.missing) for label in labels), self.missing], code_type(self.missing)
            ),
            found,
        )

    def sql(self, dialect: str) -> str:
        whens = " ".join(
            f"WHEN {exp.Literal.string(text).sql(dialect)} THEN {code}" for text, code in self.codes.items()
        )
        return f"CASE {self.source} {whens} ELSE {self.missing} END" if whens else str(self.missing)


@dataclass(frozen=True)
class Listed:
    """The number at a row's place in a long list."""

    source: str
    values: Floats

    def compute(self, columns: Mapping[str, pl.Series]) -> Array:
        return self.values.take(columns[self.source].to_numpy())

    def sql(self, dialect: str) -> str:
        """The list is one text, which an engine splits once. So many literals would be slow to parse."""
        text = f"split('{','.join(map(repr, self.values.tolist()))}', ',')"
        if dialect == "duckdb":
            return f"CAST({text} AS DOUBLE[])[{self.source} + 1]"
        return f"CAST({text} AS ARRAY<DOUBLE>)[{self.source}]"


@dataclass(frozen=True)
class Route:
    """A figure of the node that a row reaches. `splits` gives a node's column of codes, and each code's next node."""

    splits: Mapping[int, tuple[str, Ints]]
    figures: Sequence[float]

    def compute(self, columns: Mapping[str, pl.Series]) -> Array:
        height = len(next(iter(columns.values())))
        found, waiting = np.empty(height), [(0, np.arange(height))]
        for node, rows in waiting:
            if node not in self.splits:
                found[rows] = self.figures[node]
                continue
            source, following = self.splits[node]
            reached = following.take(columns[source].to_numpy().take(rows))
            waiting += [(child, rows.take(np.flatnonzero(reached == child))) for child in np.unique(following).tolist()]
        return found

    def sql(self, dialect: str, node: int = 0) -> str:
        if node not in self.splits:
            return _double(self.figures[node])
        source, following = self.splits[node]
        *others, last = np.unique(following).tolist()
        whens = (
            f"WHEN {source} IN ({', '.join(map(str, np.flatnonzero(following == c)))}) THEN {self.sql(dialect, c)}"
            for c in others
        )
        return f"CASE {' '.join(whens)} ELSE {self.sql(dialect, last)} END"
