"""What trees and bins ask of the chosen rows: sums of the outcome by node, by code and by run of values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from segment.base.arrays import Array, Floats, Ints, tally
from segment.base.errors import SegmentError
from segment.base.work import require_memory
from segment.columns.divisions import Test
from segment.columns.encoding import Feature
from segment.columns.grids import places_on
from segment.columns.ranks import Bins
from segment.columns.sample import Sample
from segment.columns.splits import Split
from segment.outcomes.response import Response
from segment.outcomes.totals import Summary, Terms, Totals

_ROWS_FOR_A_CENTRE = 64
Scores = Sequence[tuple[int, Floats]]  # as `Response.search_scores` gives them


class Division(NamedTuple):
    split: Split
    children: list[tuple[Any, Summary]]  # each child's members and outcome


class Ladder(NamedTuple):
    """A column's ordinary values, rising. On an engine, each rung is a narrow bucket of them."""

    low: Array
    high: Array
    below: Floats | None  # the running cases, from 0; None if each rung is one


class Binned(NamedTuple):
    """What to count for one column of a binning."""

    feature: Feature
    special: Sequence[float]
    starts_of: Callable[[Ladder], Ints]  # where each run of rungs starts, from 0


class Runs(NamedTuple):
    ladder: Ladder
    starts: Ints
    cells: Floats  # in full: a row for each run, then for each special code, then for missing values

    @property
    def is_exact(self) -> bool:
        """Whether each run is one value."""
        return bool(np.array_equal(self.ladder.low[self.starts[: len(self.ladder.low)]], np.unique(self.ladder.high)))


class Counter(ABC):
    """A node's members are whatever the counter needs to find its rows again."""

    def __init__(self, sample: Sample, response: Response | None) -> None:
        self.sample, self.response, self.strata = sample, response, response.strata if response else 1
        self.position = {feature.column.name: i for i, feature in enumerate(sample.features)}
        self.bins: list[Bins | None] = [None] * len(sample.features)
        self._intervals: int | None = None
        self._roles = {"target": sample.outcome} | {role: feature.values() for role, feature in sample.others.items()}
        if sample.others:  # codes are kept in the smallest type, in which a stratum made of several would overflow
            self._roles = {role: v.astype(np.int32) if v.dtype.kind == "u" else v for role, v in self._roles.items()}
        self.grids = {role: np.array(grid) for role, grid in response.setup.grids.items()} if response else {}
        self._roles |= {role: places_on(grid, self._roles[role]) for role, grid in self.grids.items()}
        self.scored, blocks = response.scored if response else 0, self.addends_at(np.arange(0), 0, False)[2]
        self.width = 1 + self.scored if self.scored else self.strata * len(blocks)  # of a `CountTable`
        self._at_the_root: list[Floats] | None = None
        self.centre = self.centre_of(np.arange(min(len(sample), _ROWS_FOR_A_CENTRE)))

    def cut(self, intervals: int) -> None:
        """Bin the continuous predictors, which `tables` needs."""
        if intervals != self._intervals:
            self.bins, self._intervals = self._binned(intervals), intervals

    @property
    def sizes(self) -> list[int]:
        """The codes of each predictor, of which the last means missing."""
        pairs = zip(self.sample.features, self.bins, strict=True)
        return [len(bins.tops if bins else feature.column.categories) + 1 for feature, bins in pairs]

    @abstractmethod
    def _binned(self, intervals: int) -> list[Bins | None]: ...

    @abstractmethod
    def root(self) -> tuple[Any, Summary]: ...

    def tables(self, members: Sequence[Any], nodes: Totals) -> list[Floats]:
        """For each predictor, nodes x codes x the columns of a `CountTable`."""
        assert self.response is not None
        found = self._tables(members, self.centres(nodes), self.response.search_scores(nodes))
        self._at_the_root = self._at_the_root or found  # a search starts there
        return found

    def root_tables(self, intervals: int) -> dict[str, Floats]:
        if self._at_the_root is None:
            self.cut(intervals)
            members, root = self.root()
            self.tables([members], Totals.of([root]))
        return {name: cells[0] for name, cells in zip(self.position, self._at_the_root or (), strict=True)}

    @abstractmethod
    def _tables(self, members: Sequence[Any], centres: Floats, scores: Scores) -> list[Floats]: ...

    def table_of(self, cells: Floats) -> Floats:
        """The cells of a `CountTable`, from the full cells of some groups that make up one node."""
        if not (self.response and self.scored):
            return cells[:, : self.width if self.response else 1]
        totals, blocks = self.totals(cells, self.centre), cells.reshape(len(cells), -1, self.strata)
        scores = self.response.search_scores(totals.pooled())
        return np.column_stack([totals.n, *(blocks[:, block] @ score[0] for block, score in scores)])

    def centres(self, nodes: Totals) -> Floats:
        centred = self.response and self.response.centred
        return self.response.location(nodes) if self.response and centred else np.zeros(len(nodes))

    @abstractmethod
    def divide(self, members: Sequence[Any], tests: Sequence[Test]) -> list[Division]: ...

    @abstractmethod
    def runs(self, columns: Sequence[Binned]) -> Callable[[int], Runs]:
        """A way to get each column's, with its sums about `centre`."""

    def terms(self, roles: Mapping[str, Any], weight: Any, centre: Any) -> Terms:
        given = {**roles, "weight": 1 if weight is None else weight, "centre": centre}
        return self.response.terms(given) if self.response else Terms([] if weight is None else [weight])

    def addends_at(self, rows: Ints | None, centre: Any, in_full: bool) -> tuple[Any, list[Any], list[int]]:
        """For some rows of the sample, or all: their strata, and what `Terms.addends` gives."""
        frequency, weight = (
            None if w is None else _taken(w, rows) for w in (self.sample.frequency, self.sample.weight)
        )
        terms = self.terms({role: _taken(values, rows) for role, values in self._roles.items()}, weight, centre)
        return terms.stratum, *terms.addends(frequency, in_full)

    def sums(self, rows: Ints | None, centre: float, keys: Ints | None = None, size: int = 1) -> Floats:
        """Full cells for some rows of the sample, in `size` groups by their keys."""
        stratum, addends, blocks = self.addends_at(rows, centre, True)
        if (need := 16 * size * self.strata * len(blocks)) > 1e8:
            require_memory(
                need, "Counting so many groups in so many strata", "Group the categories, or round the times."
            )
        if keys is not None and stratum is not None:
            keys = keys.astype(np.intp) * self.strata + stratum
        keys = stratum if keys is None else keys
        if keys is None:
            height = len(self.sample if rows is None else rows)
            found = [np.array([height if addend is None else addend.sum()], float) for addend in addends]
        else:
            found = [tally(keys, size * self.strata, addend) for addend in addends]
        return np.hstack([found[block].reshape(size, self.strata) for block in blocks])

    def totals(self, cells: Floats, centre: float | Floats) -> Totals:
        return Totals(cells[:, : self.strata].sum(1), cells, np.full(len(cells), centre))

    def summary(self, cells: Floats, centre: float) -> Summary:
        if not np.isfinite(cells).all():
            raise SegmentError("The outcome or a weight holds infinite or huge values. Blank or rescale them.")
        return Summary(float(cells[: self.strata].sum()), tuple(cells.tolist()), centre)

    def centre_of(self, rows: Ints) -> float:
        """Sums keep their precision about any value near the estimate, so a few rows will do to find one."""
        if not (self.response and self.response.centred and len(rows)):
            return 0.0
        return float(np.nan_to_num(self.response.location(self.totals(self.sums(rows[:_ROWS_FOR_A_CENTRE], 0), 0))[0]))


def scored_addends(addends: Sequence[Any], blocks: Sequence[int], scores: Iterable[tuple[int, Any]]) -> list[Any]:
    """The cases, and then each row's scores times the addends of their blocks."""
    weighed = (score if (addend := addends[blocks[block]]) is None else score * addend for block, score in scores)
    return [addends[blocks[0]], *weighed]


def _taken(values: Array, rows: Ints | None) -> Array:
    return values if rows is None else values.take(rows)


def packs_of(sizes: Sequence[int], room: int) -> list[list[int]]:
    """Runs of predictors whose joint table has at most `room` cells. One pass fills it, and its margins are theirs."""
    packs: list[list[int]] = []
    for predictor, size in enumerate(sizes):
        if not packs or size * math.prod(sizes[other] for other in packs[-1]) > room:
            packs.append([])
        packs[-1].append(predictor)
    return packs
