"""What the grower asks of a search: the splitter's offers for some nodes, and the nodes divided."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from segment.base.arrays import Array, Floats, Ints, tally
from segment.base.work import in_parallel
from segment.columns.divisions import Test
from segment.columns.sample import Sample
from segment.columns.splits import Split, Surrogate
from segment.outcomes.summary import Summary, summarize
from segment.registry.contracts import Proposal
from segment.trees.nodes import Evidence, Node, all_rows

_TIE = 1e-9


@dataclass(frozen=True)
class Offers:
    merit: Floats  # nodes x predictors; NaN where there is no proposal
    varying: Ints  # for each node, the predictors that have more than one value in it
    proposal: Callable[[int, int], Proposal]
    test: Callable[[int, int], Test]

    def best(self, node: int) -> int | None:
        """The predictor of greatest merit. Of those that differ only by rounding, the first listed wins."""
        merit = self.merit[node]
        top = float(np.fmax.reduce(merit, initial=np.nan))
        if math.isnan(top):
            return None
        return int((merit >= (top if math.isinf(top) else top - _TIE * abs(top))).argmax())


class Choice(NamedTuple):
    node: int
    members: Any
    test: Test
    evidence: Evidence | None


class Division(NamedTuple):
    split: Split
    children: list[tuple[Any, Summary]]  # each child's members and outcome


class Search(Protocol):
    """Who holds the rows. A node's members are whatever the search needs to find them again."""

    def root(self) -> tuple[Any, Summary]: ...

    def offers(self, members: Sequence[Any], nodes: Sequence[Node], only_best: bool = False) -> Offers:
        """With `only_best`, an offer that cannot be its node's best may be left out."""

    def divide(self, nodes: Sequence[Node], choices: Sequence[Choice]) -> list[Division]: ...


class InMemory(ABC):
    """A search whose members are row numbers."""

    sample: Sample

    @abstractmethod
    def values(self, column: str, rows: Ints) -> Array:
        """Values that any offered test places as it would the rows' own."""

    def surrogates(
        self, members: Sequence[Ints], tests: Sequence[Test], placed: Sequence[Ints]
    ) -> Sequence[tuple[Surrogate, ...]]:
        return [()] * len(members)

    def root(self) -> tuple[Ints, Summary]:
        rows = all_rows(len(self.sample))
        return rows, summarize(self.sample, rows)

    def divide(self, nodes: Sequence[Node], choices: Sequence[Choice]) -> list[Division]:
        sample, each = self.sample, len(self.sample) // max(1, len(choices))
        columns = {feature.column.name: feature.column for feature in sample.features}

        def place(choice: Choice) -> Ints:
            return choice.test.place(self.values(choice.test.column, choice.members), columns[choice.test.column])

        def divide(job: tuple[Choice, Ints, tuple[Surrogate, ...]]) -> Division:
            (_, rows, test, _), placed, surrogates = job
            frequency = None if sample.frequency is None else sample.frequency.take(rows)
            split = Split(test, int(tally(placed, test.children + 1, frequency)[:-1].argmax()), surrogates)
            parts, _ = split.route(rows, self.values, columns, placed)
            return Division(split, [(part, summarize(sample, part)) for part in parts])

        placed = in_parallel(place, choices, each)
        surrogates = self.surrogates([c.members for c in choices], [c.test for c in choices], placed)
        return in_parallel(divide, list(zip(choices, placed, surrogates, strict=True)), each)


def node_of_rows(members: Sequence[Ints], height: int, elsewhere: int) -> Ints:
    found = np.full(height, elsewhere, np.min_scalar_type(-len(members) - 1))
    for number, rows in enumerate(members):
        found[rows if len(rows) < height else slice(None)] = number
    return found
