"""Merging the most alike pair of groups, in many tables at once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Flags, Floats, Ints

_PAIRS_AT_ONCE = 1 << 14  # keeps temporaries in the processor's cache


class Merging:
    """A group is known by its first category. Of equally alike pairs, the first is merged.

    Each group remembers its best partner among the later groups, so that a merge renews only a few rows of pairs,
    and no matrix of all pairs is kept.
    """

    def __init__(
        self, tables: sg.CountTables, test: sg.Association, leaders: NDArray[np.integer] | None = None
    ) -> None:
        self.tables, self.test = tables, test
        count, height, _ = tables.cells.shape
        self.positions = np.arange(height)
        self.leaders: Ints = np.tile(self.positions, (count, 1))
        self.cells = tables.cells.transpose(2, 0, 1).copy()
        self.alive = self.positions < tables.size[:, None]
        self.floater = np.where(tables.floating, tables.size - 1, -1)
        self.best = np.full((count, height), -np.inf)
        self.partner = np.zeros((count, height), np.intp)
        self.small_only = False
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
        active = np.flatnonzero(wanted)
        self.rescore(active)
        while len(active):
            first = self.best[active].argmax(1)
            going = self.best[active, first] > above
            active, first = active[going], first[going]
            if not len(active):
                break
            second = self.partner[active, first]
            self.join(active, first, second)
            merged, going = (active, first), self.alive[active].sum(1) > fewest
            active = active[going]
            self._renew(active, first[going], second[going])
            yield merged
            if len(active) < len(merged[0]):  # whoever is listening may have split a group again
                active = merged[0][self.alive[merged[0]].sum(1) > fewest]

    def run(self, fewest: int, above: float = -np.inf, small_only: bool = False) -> None:
        for _ in self.steps(fewest, above, small_only):
            pass

    def join(self, tables: Ints, first: Ints, second: Ints) -> None:
        self.cells[:, tables, first] += self.cells[:, tables, second]
        self.cells[:, tables, second] = 0
        self.alive[tables, second] = False
        self.best[tables, second] = -np.inf
        leaders = self.leaders[tables]
        self.leaders[tables] = np.where(leaders == second[:, None], first[:, None], leaders)

    def rescore(self, tables: Ints) -> None:
        self.best[tables] = -np.inf
        ordered = self.tables.ordered[tables]
        for part in (tables[ordered], tables[~ordered]):
            group, which = self.alive[part].T.nonzero()  # by group, so that each block can skip the earlier ones
            self._score(part[which], group)

    def _renew(self, tables: Ints, first: Ints, second: Ints) -> None:
        """After a merge, renew the groups whose best partner has changed, and offer the new group to earlier ones."""
        partner, alive = self.partner[tables], self.alive[tables]
        stale = alive & ((partner == first[:, None]) | (partner == second[:, None]))
        stale[np.arange(len(tables)), first] = True
        ordered = self.tables.ordered[tables]
        if ordered.any():
            # Where pairs are restricted, a neighbour may have had no permitted partner, or only the floating one.
            before = np.where(alive & (self.positions < first[:, None]), self.positions, -1).max(1)
            stale[np.flatnonzero(ordered & (before >= 0)), before[ordered & (before >= 0)]] = True
            which, group = (stale & ordered[:, None]).nonzero()
            self._score(tables[which], group)
        if not ordered.all():
            free, grown = tables[~ordered], first[~ordered, None]
            similarity = np.where(alive[~ordered], self._similarity(free, grown[:, 0], 0), -np.inf)
            # One row of pairs serves the new group itself, and the earlier groups that it is offered to.
            later, each = np.where(self.positions > grown, similarity, -np.inf), np.arange(len(free))
            similarity[self.positions >= grown] = -np.inf
            best, partner, stale = self.best[free], partner[~ordered], stale[~ordered]
            # No other pair was better than a group's best, so the new group takes its place if it is as good.
            better = (similarity > best) | ((similarity == best) & (grown <= partner) & (best > -np.inf))
            best, partner = np.maximum(best, similarity), np.where(better, grown, partner)
            best[each, grown[:, 0]], partner[each, grown[:, 0]] = later.max(1), later.argmax(1)
            self.best[free], self.partner[free] = best, partner
            which, group = (stale & ~better & (self.positions != grown)).nonzero()
            self._score(free[which], group)

    def _score(self, tables: Ints, groups: Ints) -> None:
        """Find the best later partner of these groups, whose tables are all ordered or all not."""
        if not len(tables):
            return
        ordered = self.tables.ordered[tables[0]]
        step = _PAIRS_AT_ONCE if ordered else max(1, _PAIRS_AT_ONCE // len(self.positions))
        for start in range(0, len(tables), step):
            table, group = tables[start : start + step], groups[start : start + step]
            skipped = 0 if ordered else int(group.min())
            later = self.alive[table, skipped:] & (self.positions[skipped:] > group[:, None])
            if ordered:
                similarity, partner = self._among_neighbours(table, group, later)
            else:
                similarity = np.where(later, self._similarity(table, group, skipped), -np.inf)
                partner = similarity.argmax(1)
                similarity, partner = similarity[np.arange(len(table)), partner], partner + skipped
            self.best[table, group], self.partner[table, group] = similarity, partner

    def _among_neighbours(self, table: Ints, group: Ints, later: Flags) -> tuple[Floats, Ints]:
        """An ordered group may join the next one, or the missing values while those stand alone."""
        partner = later.argmax(1)
        similarity = np.where(
            later.any(1), self._pairs(self.cells[:, table, group], self.cells[:, table, partner]), -np.inf
        )
        floater = self.floater[table]
        free = (floater > group) & self.alive[table, floater]
        if free.any():
            other = np.where(free, self._pairs(self.cells[:, table, group], self.cells[:, table, floater]), -np.inf)
            similarity, partner = np.maximum(similarity, other), np.where(other > similarity, floater, partner)
        return similarity, partner

    def _similarity(self, tables: Ints, groups: Ints, skipped: int) -> Floats:
        return self._pairs(self.cells[:, tables, groups][:, :, None], self.cells[:, tables, skipped:])

    def _pairs(self, first: Floats, second: Floats) -> Floats:
        similarity = self.test.similarity(first, second)
        if self.small_only:
            too_small = self.tables.task.too_small
            similarity[~(too_small(first) | too_small(second))] = -np.inf
        return similarity
