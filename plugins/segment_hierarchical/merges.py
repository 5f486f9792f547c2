"""What the algorithms return, and how it becomes scipy's linkage matrix."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, counted

_WORK_AT_ONCE = 1 << 25  # numbers read between two chances for Ctrl-C


class Merges(NamedTuple):
    """In order. A cluster is known by any one of its rows. A height is infinite if the two have no distance."""

    first: Ints
    second: Ints
    heights: Floats

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(np.zeros(rows - 1, np.intp), np.zeros(rows - 1, np.intp), np.zeros(rows - 1))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rising(self) -> Self:
        order = np.argsort(self.heights, kind="stable")
        return type(self)(self.first[order], self.second[order], self.heights[order])

    def linkage(self) -> Floats:
        from segment_hierarchical.kernels import number_clusters

        found = np.empty((len(self.heights), 4))
        known = np.isfinite(self.heights)
        found[:, 2] = np.where(known, self.heights, self.heights.max(where=known, initial=0))
        number_clusters(self.first, self.second, np.arange(2 * len(found) + 1), found)
        return found


def spans(total: int, work_each: int) -> list[tuple[int, int]]:
    """Runs of steps, each short enough for compiled code to be interrupted between them."""
    step = max(1, _WORK_AT_ONCE // max(work_each, 1))
    return [(start, min(start + step, total)) for start in range(0, total, step)]


def merging(total: int, work_each: int, doing: str = "Merging clusters, part") -> Iterator[tuple[int, int]]:
    parts = spans(total, work_each)
    return sg.with_progress(parts, doing, len(parts))


def unmeasured_note(pairs: int) -> list[str]:
    note = (
        f"No distance could be measured for {counted(pairs, 'pair')} of distinct rows, as when two share no column. "
        "Distances between clusters skip such pairs, and clusters with no other pair join last."
    )
    return [note] if pairs else []
