"""Fayyad and Irani's (1993) cuts, by the minimum description length principle."""

import heapq
import math
from dataclasses import replace
from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_binning.significance import Size
from segment_binning.small_groups import why_whole


class MdlpSettings(sg.Settings, frozen=True):
    min_size: Annotated[Size, sg.about("The fewest cases in a bin: a count, or a share below 1.")] = 1
    prebins: Annotated[int, sg.about("Columns with more values are first cut into this many.", ge=2, le=100_000)] = 1000


def _bits(counts: Floats) -> Floats:
    """The entropy of the class, summed over the cases."""
    return np.asarray(-(counts * np.log2(np.where(counts > 0, counts / counts.sum(-1, keepdims=True), 1))).sum(-1))


def cut(column: sg.Distribution, settings: MdlpSettings) -> Ints | sg.Stop:
    """Cuts are made strongest first, so that `max_bins` keeps the best."""
    table, least = column.table, column.cases(settings.min_size)
    waiting: list[tuple[float, int, int, int]] = []

    def consider(start: int, end: int) -> None:
        if end - start > 1 and (found := _best_cut(replace(table, cells=table.cells[start:end]), least)):
            heapq.heappush(waiting, (-found[0], start, start + found[1], end))

    consider(0, len(column.n))
    starts: list[int] = []
    while waiting and len(starts) < column.max_bins - 1:
        _, start, middle, end = heapq.heappop(waiting)
        starts.append(middle)
        consider(start, middle)
        consider(middle, end)
    if not starts:
        return why_whole(column, least, 0.05, otherwise="no cut pays for its own description")
    return np.searchsorted(sorted(starts), np.arange(len(column.n)), "right")


def _best_cut(table: sg.CountTable, least: float) -> tuple[float, int] | None:
    """The bits gained and the rows below the best cut, if it pays for itself in effective cases."""
    counts, below = table.weighted, table.n.cumsum()[:-1]
    left, right = counts.cumsum(0)[:-1], counts[::-1].cumsum(0)[::-1][1:]
    whole = counts.sum(0)
    gains = np.where(
        np.minimum(below, whole.sum() - below) >= least, _bits(whole) - _bits(left) - _bits(right), -np.inf
    )
    best = int((gains >= gains.max() - 1e-9 * whole.sum()).argmax())
    sides = np.add.reduceat(table.cells, [0, best + 1])
    if table.task.survey and table.task.association:
        sides = table.task.association("pearson").effective(sides.T[:, :, None])[:, :, 0].T
    whole = sides.sum(0)
    gain = float(_bits(whole) - _bits(sides).sum())
    k, k1, k2 = (int(np.count_nonzero(part)) for part in (whole, *sides))
    h, h1, h2 = (float(_bits(part) / part.sum()) for part in (whole, *sides))
    price = math.log2(max(whole.sum() - 1, 1)) + math.log2(3**k - 2) - k * h + k1 * h1 + k2 * h2
    return (gain, best + 1) if gains[best] > 0 and gain > max(price, 0) else None
