"""Rows in memory. Every source has these methods; `drawing` alone decides what to ask of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints, are_counts
from segment.base.notes import Note
from segment.columns.encoding import Feature
from segment.columns.roles import Roles
from segment.columns.sample import NO_TARGET, Census, Sample
from segment.io.table import Reading, Table
from segment.io.values import is_whole
from segment.outcomes.response import Response
from segment.sources.counting import Counter
from segment.sources.memory_counting import MemoryCounter

Condition = Callable[[Mapping[str, Any]], Any]  # of encoded columns by name, in operators that any engine has


class Profile(NamedTuple):
    """A column's values among the rows in use."""

    values: pl.Series
    reading: Reading
    times: Floats | None = None  # the rows that each value stands for, where only the distinct ones are listed
    complete: bool = True  # or else there were too many to list, and these are some


class Ranks(NamedTuple):
    """What must be known exactly of a number column."""

    intervals: int | None  # where so many equal-frequency bins start; None for every value
    points: Sequence[float] = ()  # cuts by hand, and special codes
    weighted: bool = False  # whether the weights count in the ranks
    spread: bool = False  # whether the bins are spread evenly between heaps


class Source:
    in_memory = True

    def __init__(self, table: Table) -> None:
        self.table, self.frame = table, table.frame  # the frame holds only the rows in use
        self.held: dict[str, Feature] = {}
        self.left_out: dict[str, int] = {}
        self.notes: dict[tuple[str, str], Note] = {}
        self._rows: Ints | None = None

    def profile(self, names: Sequence[str], roles: Roles, ranks: Callable[[str], Ranks] | None) -> dict[str, Profile]:
        return {name: Profile(self.frame[name], self.table.reading(name)) for name in names}

    def holds_counts(self, frequency: Feature) -> bool:
        return are_counts(frequency.values())

    def distinct(self, name: str, most: int) -> Floats:
        """A held number's values, rising. Of over `most`, enough to show that, with the least above 0 and the last."""
        return np.unique(self.held[name].values())

    def least_if_whole(self, number: Feature) -> float | None:
        series = number.data
        assert isinstance(series, pl.Series)
        whole = series.dtype.is_numeric() and is_whole(series.head(100)) and is_whole(series)
        return float(cast(float, series.min())) if whole and series.count() and not series.is_nan().all() else None

    def hold(self, feature: Feature) -> None:
        """Keep a column as it was learned: from its profile if it has categories, and otherwise from `frame`."""
        self.held[feature.column.name] = feature

    def recode(self, name: str, change: Callable[[Feature], Feature]) -> None:
        self.held[name] = change(self.held[name])

    def require(self, reason: str, names: Sequence[str], condition: Condition) -> None:
        """Leave out the rows that fail a condition on some held columns."""
        kept = condition({name: self.held[name].values() for name in names})
        if not kept.all():
            rows = np.flatnonzero(kept)
            self.left_out[reason] = len(kept) - len(rows)
            self.held = {name: feature.take(rows) for name, feature in self.held.items()}
            self.frame, self._rows = self.frame[rows], rows if self._rows is None else self._rows[rows]

    def census(self, roles: Roles) -> Census:
        """Count the rows in use. Until then, `left_out` may be incomplete."""
        return self.sample(roles, []).census

    def sample(self, roles: Roles, predictors: Sequence[str]) -> Sample:
        nobody = Feature(NO_TARGET, np.zeros(self.frame.height, np.uint8))
        target = nobody if roles.target is None else self.held[roles.target]
        frequency, weight = (
            None if name is None else self.held[name].values() for name in (roles.frequency, roles.weight)
        )
        if weight is not None and roles.second_weight:
            weight = weight * self.held[roles.second_weight].values()
        others = {role: self.held[name] for role, name in roles.others.items()}
        features = [self.held[name] for name in predictors]
        return Sample(features, target.column, target.values(), frequency, weight, self._rows, others)

    def counter(self, sample: Sample, roles: Roles, response: Response | None) -> Counter:
        return MemoryCounter(sample, response)
