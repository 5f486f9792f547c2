"""Merging the most alike pair of groups, in many tables at once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Flags, Floats, Ints

_CELLS_AT_ONCE = 1 << 18  # fewer would leave two threads waiting for the interpreter lock
_FEW_COLUMNS = 50
_PAIRS_HELD = 1 << 23


class Merging:
    """A group is known by its first category. Of equally alike pairs, the first is merged.

    A matrix holds the similarity of each permitted pair, and each group its best partner among the later groups. So a
    merge computes one row of pairs, and searches only the rows whose best partner has changed.
    """

    def __init__(
        self, tables: sg.CountTables, test: sg.Association, leaders: NDArray[np.integer] | None = None
    ) -> None:
        self.tables, self.test = tables, test
        count, height, width = tables.cells.shape
        self.positions = np.arange(height)
        self.leaders: Ints = np.tile(self.positions, (count, 1))
        # numpy is quickest along the longer axis: many pairs of a few columns, or each pair's many columns.
        self.cells = tables.cells.transpose(2, 0, 1).copy("K" if width > _FEW_COLUMNS else "C")
        self.alive = self.positions < tables.size[:, None]
        self.floater = np.where(tables.floating, tables.size - 1, -1)
        self.slot, self.small_only = np.zeros(count, np.intp), False  # of each table, in the matrices
        if leaders is not None:
            self.regroup(np.arange(count), leaders)

    def regroup(self, tables: Ints, leaders: NDArray[np.integer]) -> None:
        self.leaders[tables] = leaders
        self.alive[tables] = (leaders == self.positions) & (self.positions < self.tables.size[tables, None])
        keys = (np.arange(len(tables))[:, None] * len(self.positions) + leaders).ravel()
        for grouped, original in zip(self.cells, self.tables.cells[tables].transpose(2, 0, 1), strict=True):
            grouped[tables] = np.bincount(keys, original.ravel(), keys.size).reshape(original.shape)

    def grouped(self, tables: Ints | slice = slice(None)) -> Floats:
        """Tables x groups x columns, with zeros where a category has joined an earlier one."""
        return self.cells[:, tables].transpose(1, 2, 0)

    def steps(self, fewest: int, above: float = -np.inf, small_only: bool = False) -> Iterator[tuple[Ints, Ints]]:
        """Merge while a table has more than `fewest` groups and a permitted pair whose similarity is `above`.

        With `small_only`, a pair must hold a group below the least child size. After each round, this yields the
        tables that merged and the group that grew in each.
        """
        self.small_only = small_only
        wanted = self.alive.sum(1) > fewest
        if small_only:
            wanted &= (self.alive & self.tables.task.too_small(self.cells)).any(1)
        waiting, height = np.flatnonzero(wanted), len(self.positions)
        for start in range(0, len(waiting), most := max(1, _PAIRS_HELD // height**2)):
            active = waiting[start : start + most]
            self.slot[active], self.pairs = np.arange(len(active)), np.empty((len(active), height, height))
            self.best, self.partner = np.empty((len(active), height)), np.empty((len(active), height), np.intp)
            self.rescore(active)
            while len(active):
                first = self.best[slots := self.slot[active]].argmax(1)
                going = self.best[slots, first] > above
                if not len(active := active[going]):
                    break
                first, second = first[going], self.partner[slots, first][going]
                self.join(active, first, second)
                self._renew(active, first, second)
                yield active, first
                active = active[self.alive[active].sum(1) > fewest]  # whoever is listening may have split a group again

    def run(self, fewest: int, above: float = -np.inf, small_only: bool = False) -> None:
        for _ in self.steps(fewest, above, small_only):
            pass

    def join(self, tables: Ints, first: Ints, second: Ints) -> None:
        self.cells[:, tables, first] += self.cells[:, tables, second]
        self.cells[:, tables, second] = 0
        self.alive[tables, second] = False
        leaders = self.leaders[tables]
        self.leaders[tables] = np.where(leaders == second[:, None], first[:, None], leaders)

    def rescore(self, tables: Ints) -> None:
        slots = self.slot[tables]
        self.pairs[slots] = -np.inf
        for table, first, second in self._all_permitted(tables):
            self.pairs[self.slot[table], first, second] = self._similarity(table, first, second)
        for slot in slots.tolist():
            self.partner[slot] = self.pairs[slot].argmax(1)
        self.best[slots] = self.pairs[slots[:, None], self.positions, self.partner[slots]]

    def _all_permitted(self, tables: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """In blocks: each pair's table, its earlier group and its later one."""
        which, group = self.alive[tables].nonzero()
        table = tables[which]
        ordered, floater = self.tables.ordered[table], self.floater[table]
        at = np.flatnonzero(ordered[:-1] & (table[:-1] == table[1:]))
        yield table[at], group[at], group[at + 1]
        at = np.flatnonzero((floater > group) & self.alive[table, floater])
        yield table[at], group[at], floater[at]
        table, group, step = table[~ordered], group[~ordered], max(1, _PAIRS_HELD // 32 // len(self.positions))
        for part in (slice(start, start + step) for start in range(0, len(table), step)):
            at, other = (self.alive[table[part]] & (self.positions > group[part, None])).nonzero()
            yield table[part][at], group[part][at], other

    def _renew(self, tables: Ints, first: Ints, second: Ints) -> None:
        slots, pairs = self.slot[tables], self.pairs
        pairs[slots, :, second] = pairs[slots, second] = -np.inf
        at, other = self._permitted(tables, first).nonzero()
        similarity, grown = self._similarity(tables[at], first[at], other), first[at]
        earlier = np.minimum(grown, other)
        pairs[slots[at], earlier, np.maximum(grown, other)] = similarity
        stale = (self.partner[slots] == first[:, None]) | (self.partner[slots] == second[:, None])
        stale &= self.alive[tables]
        stale[at, other] |= (other < grown) & (similarity >= self.best[slots[at], other])
        each = np.arange(len(tables))
        stale[each, first] = stale[each, second] = True
        at, group = stale.nonzero()
        rows = pairs[slots[at], group]
        self.best[slots[at], group], self.partner[slots[at], group] = rows.max(1), rows.argmax(1)

    def _permitted(self, tables: Ints, groups: Ints) -> Flags:
        """Each group's partners. In an order: its neighbours, and the missing values while those stand alone."""
        positions, group = self.positions, groups[:, None]
        others: Flags = self.alive[tables] & (positions != group)
        if not (ordered := self.tables.ordered[tables, None]).any():
            return others
        rank, floater = self.alive[tables].cumsum(1), self.floater[tables, None]
        near = np.abs(rank - rank[np.arange(len(tables)), groups, None]) == 1
        return np.asarray(others & (near | (positions == floater) | (group == floater) | ~ordered))

    def _similarity(self, tables: Ints, first: Ints, second: Ints) -> Floats:
        cells, starts = self.cells.reshape(len(self.cells), -1), tables * len(self.positions)
        too_small, step = self.tables.task.too_small, max(1, _CELLS_AT_ONCE // len(cells))

        def gather(at: Ints) -> Floats:
            return cells.take(at, axis=1) if cells.flags.c_contiguous else cells.T.take(at, axis=0).T

        def of_block(start: int) -> Floats:
            part = slice(start, start + step)
            one, other = (gather(starts[part] + groups[part]) for groups in (first, second))
            found = self.test.similarity(one, other)
            return np.where(too_small(one) | too_small(other), found, -np.inf) if self.small_only else found

        return np.concatenate(
            [np.empty(0), *sg.in_parallel(of_block, range(0, len(tables), step), len(tables) * len(cells))]
        )
