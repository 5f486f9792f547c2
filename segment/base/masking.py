"""Masking small counts: the range that may be published for each count of a table whose totals are known.

A small count is published only as small. So that subtraction cannot undo that, each gets a rectangle: a partner in its
row, one in its column, and the fourth corner. Cases can move round a rectangle without changing any total. The
partners' ranges follow from the rest, and no figure that is made from the ranges alone can tell more than they do.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Flags, Floats

_ROUNDS = 40


class Ranges(NamedTuple):
    """The ends of each count's range. The last row and the last column are the totals."""

    low: Floats
    high: Floats

    @property
    def exact(self) -> Flags:
        """For each row, whether all its counts are known."""
        return np.asarray((self.high - self.low < 1e-6).all(1))

    def tightened(self, across_only: bool = False) -> "Ranges":
        """A total lies within the sums of its parts' ends, and a part within what the others leave of it."""
        low, high = self.low.copy(), self.high.copy()
        for lows, highs in [(low.T, high.T)] if across_only else [(low.T, high.T), (low, high)] * 3:
            least, most = lows[:-1].sum(0), highs[:-1].sum(0)
            lows[-1], highs[-1] = np.maximum(lows[-1], least), np.minimum(highs[-1], most)
            above, below = lows[-1] - (most - highs[:-1]), highs[-1] - (least - lows[:-1])
            lows[:-1], highs[:-1] = np.maximum(lows[:-1], above), np.minimum(highs[:-1], below)
        return Ranges(low, high)

    def summed(self, add_up: Callable[[Floats], Floats]) -> "Ranges":
        """For the sums of rows that `add_up` makes, such as a tree's nodes from its leaves, and then the totals."""
        low, high = add_up(self.low[:-1]), add_up(self.high[:-1])
        above, below = self.low[-1] - (self.high[:-1].sum(0) - high), self.high[-1] - (self.low[:-1].sum(0) - low)
        low, high = (
            np.vstack([np.maximum(low, above), self.low[-1]]),
            np.vstack([np.minimum(high, below), self.high[-1]]),
        )
        return Ranges(low, high).tightened(across_only=True)

    def middle(self) -> Floats:
        """Counts near the middle of the ranges that add up. They stand in for the true ones in charts and rankings."""
        found, room = (self.low + self.high) / 2, self.high - self.low
        for values, play in [(found, room), (found.T, room.T)] * _ROUNDS:
            step = (values[-1] - values[:-1].sum(0)) * play / np.maximum(play.sum(0), 1e-12)
            values[:-1] += step[:-1]
            values[-1] -= step[-1]
            np.clip(found, self.low, self.high, out=found)
        return found


def ranges_of(counts: Floats, min_cell: float, loose: Iterable[int] = (), least: float = 1, spare: int = -1) -> Ranges:
    """The sizes of the `loose` rows must stay unknown, as another table masks them. Readers know that every row has
    `least` cases. The column `spare` is a partner only if no other will do.
    """
    table = np.pad(counts.astype(float), (0, 1))
    table[:-1, -1] = counts.sum(1)
    table[-1] = table.sum(0)
    small, sizes, loose = table < min_cell - 1e-9, table[:-1, -1], list(loose)
    secret = small & (table > 1e-9)
    if not secret.any() and not loose:
        return Ranges(table, table)
    cap = math.ceil(min_cell) - 1
    roomy = max(cap, math.ceil(least) + max(1, cap // 2))  # a size that is known to be `least` or more needs room above
    hidden, most = small.copy(), np.where(small, np.maximum(cap, np.ceil(table)), np.inf)
    for row in np.flatnonzero(secret[:-1, -1]).tolist():
        loose += [row, *(_partners(sizes, row, min_cell, [sizes]) or [-1])]
    for row in loose:
        hidden[row], most[row] = True, max(roomy, table[row, -1]) if secret[row, -1] else np.inf
    for row, column in np.argwhere(secret[:-1, :-1]) if counts.shape[1] > 1 else ():
        cells, totals = table[row, :-1], table[-1, :-1]
        across = _partners(cells, column, min_cell, [cells, np.arange(len(cells)) != spare])
        if secret[-1, column] or not across:  # the same partner in every table that shares these totals
            across.append(int(np.where(np.arange(len(totals)) == column, -1, totals).argmax()))
        for other in across:
            _hide_rectangles(table, hidden, most, row, [column, other], min_cell)
    for more in (0, math.ceil(min_cell)):  # counts that are all at their ceiling would be pinned by their total
        found = _banded(table, hidden, most + more, min_cell)
        if (found.high - found.low >= 1)[secret].all():
            break
    return found


def _banded(table: Floats, hidden: Flags, most: Floats, min_cell: float) -> Ranges:
    limit = table[-1, -1] if np.isinf(most[-1, -1]) else most[-1, -1]
    low, high = Ranges(np.where(hidden, 0, table), np.where(hidden, np.minimum(most, limit), table)).tightened()
    # A partner of many could be almost anything. It gets a band, with half of `min_cell` to spare on either side.
    vague, step = high - low > 2 * min_cell, math.ceil(min_cell)
    start = np.floor(table / step - 0.5) * step
    low, high = np.where(vague, np.maximum(low, start), low), np.where(vague, np.minimum(high, start + 2 * step), high)
    return Ranges(low, high).tightened()


def _partners(counts: Floats, own: int, min_cell: float, merits: list[Floats | Flags]) -> list[int]:
    """The best others that bring the sum to `min_cell`, so that no small sum holds them all; or else none."""
    order = np.lexsort([*merits, counts >= min_cell])[::-1]
    order = order[(order != own) & (counts[order] > 0)]
    enough = np.flatnonzero(counts[own] + counts[order].cumsum() >= min_cell)
    return order[: enough[0] + 1].tolist() if len(enough) else []


def _hide_rectangles(table: Floats, hidden: Flags, most: Floats, row: int, pair: list[int], min_cell: float) -> None:
    counts, room = table[:, pair], most[:, pair] - table[:, pair]
    gives, takes = np.minimum(counts[:, 0], room[:, 1]), np.minimum(room[:, 0], counts[:, 1])
    play = np.minimum(gives[row], takes) + np.minimum(takes[row], gives)  # the cases that can move, either way round
    wide = play[:-1] >= min_cell / 2
    merits = [counts[:-1].min(1), wide & hidden[:-1, pair].all(1), wide]  # rows that are masked anyway cost nothing
    for partner in _partners(counts[:-1, 0], row, min_cell, merits) or [-1]:
        corners = np.ix_([row, partner], pair)
        hidden[corners] = True
        if partner >= 0 and play[partner] < 1:
            most[corners] += math.ceil(min_cell)
