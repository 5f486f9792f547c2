"""Nominal items, independent within a class."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from segment.plugin import Flags, Floats, Ints
from segment_mixture.cases import Cases
from segment_mixture.kernels import Codes, add_lookups, stacked, tallies
from segment_mixture.model import ScoredPart, Totals, choose

_LEAST_CHANCE = 1e-15  # so that no new row is impossible in every class
_BOUNDARY = 1e-5
_MOST_COMBINATIONS = 256
_MOST_IN_A_GROUP = 9  # items with a single value add no combinations, but still add lookups
_ROWS_FOR_A_COMBINATION = 16


class Packed(NamedTuple):
    """A few items at a time are read as one, whose values are their combinations. That divides the lookups."""

    combinations: Codes  # groups x rows
    cells: Codes  # items in a group x combinations


@dataclass(frozen=True, eq=False)
class Items(ScoredPart):
    """A cell is one category of one item. Its parameter is the square root of its probability."""

    columns: Ints
    sizes: Ints  # each item's categories
    seen: Flags  # the cells that any case chose; the others are not parameters

    @classmethod
    def of(cls, cases: Cases, columns: Ints, sizes: Ints) -> Self:
        seen = np.zeros(sizes.sum(), bool)
        items = cls(columns, sizes, seen)
        for block in cases.blocks(cls, items.prepare):
            seen |= items.totals(block, np.ones((1, block.combinations.shape[1])))[0] > 0
        return items

    @cached_property
    def firsts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def item_of(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def used(self) -> Ints:
        """Each item's categories that were seen."""
        return np.maximum(np.add.reduceat(self.seen.astype(np.intp), self.firsts), 1)

    def span(self, item: int) -> slice:
        return slice(self.firsts[item], self.firsts[item] + self.sizes[item])

    @property
    def neutral(self) -> Floats:
        return np.ones(len(self.seen))

    def count(self, k: int) -> int:
        return k * int((self.used - 1).sum())

    def codes(self, values: Floats) -> Codes:
        """Items x rows. A missing or unknown answer has the code after the item's last."""
        answers, sizes = values.T[self.columns], self.sizes[:, None]
        return np.where((answers >= 0) & (answers < sizes), answers, sizes).astype(np.uint32, order="C")

    def indicators(self, values: Floats) -> Flags:
        """Cells x rows."""
        within = np.arange(len(self.seen)) - self.firsts[self.item_of]
        return np.asarray(self.codes(values)[self.item_of] == within[:, None])

    def prepare(self, values: Floats) -> Packed:
        codes, nowhere = self.codes(values), len(self.seen)
        radix = codes.max(1).astype(int) + 1
        most = min(_MOST_COMBINATIONS, len(values) // _ROWS_FOR_A_COMBINATION)
        groups = [[0]]
        for item in range(1, len(codes)):
            if radix[groups[-1]].prod() * radix[item] > most or len(groups[-1]) == _MOST_IN_A_GROUP:
                groups.append([])
            groups[-1].append(item)
        ends = np.cumsum([0, *(radix[group].prod() for group in groups)])
        combinations = np.zeros((len(groups), len(values)), np.uint32)
        cells = np.full((max(map(len, groups)), ends[-1]), nowhere, np.uint32)
        for combined, group, start, end in zip(combinations, groups, ends, ends[1:], strict=False):
            for item in group:
                combined *= int(radix[item])
                combined += codes[item]
            combined += int(start)
            digits = np.indices(radix[group]).reshape(len(group), -1)
            known = digits < self.sizes[group, None]
            cells[: len(group), start:end] = np.where(known, digits + self.firsts[group, None], nowhere)
        return Packed(combinations, cells)

    def chances(self, own: Floats) -> Floats:
        return self._shares(own**2)

    def _shares(self, counts: Floats) -> Floats:
        totals = np.add.reduceat(counts, self.firsts, -1)[..., self.item_of]
        return np.asarray(np.maximum(counts / np.maximum(totals, 1e-300), _LEAST_CHANCE))

    def expect(self, block: Packed, own: Floats, logs: Floats) -> Totals:
        classes = len(own) * own.shape[1]
        by_cell, by_combination = np.zeros((classes, len(self.seen) + 1)), np.zeros((classes, block.cells.shape[1]))
        by_cell[:, :-1] = stacked(np.log(self.chances(own)))
        add_lookups(block.cells, by_cell, by_combination)
        add_lookups(block.combinations, by_combination, stacked(logs))
        return lambda posterior: self.totals(block, stacked(posterior)).reshape(own.shape)

    def totals(self, block: Packed, weights: Floats) -> Floats:
        by_combination = tallies(block.combinations, weights, block.cells.shape[1])
        return tallies(block.cells, by_combination, len(self.seen) + 1)[:, :-1]

    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        return np.sqrt(self._shares(totals))

    def draw(self, own: Floats, labels: Ints, values: Floats, rng: np.random.Generator) -> None:
        chances = self.chances(own)
        for item, column in enumerate(self.columns):
            values[:, column] = choose(chances[labels, self.span(item)], rng)

    def scores(self, own: Floats, values: Floats, posterior: Floats) -> Floats:
        chances = self.chances(own)
        inverse = np.where(chances < _BOUNDARY, 0, 1 / chances)
        return np.asarray(posterior[:, None] * self.indicators(values) * inverse[..., None])

    def constraints(self, own: Floats) -> Floats:
        """An item's probabilities sum to 1, and those estimated at 0 stay there."""
        sums = np.kron(np.eye(len(own)), self.item_of == np.arange(len(self.sizes))[:, None])
        zeros = np.eye(own.size)[self.chances(own).ravel() < _BOUNDARY]
        return np.vstack([sums, zeros]).reshape(-1, *own.shape)
