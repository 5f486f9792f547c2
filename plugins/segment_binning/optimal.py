"""The bins of greatest information value, by dynamic programming over fine pre-bins."""

import math
from itertools import groupby, pairwise
from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Configured, Floats, Ints
from segment_binning.many_categories import steadied
from segment_binning.partitions import best_partitions, best_trending
from segment_binning.significance import Alpha, MinSize, log_p, unmerged_chaid
from segment_binning.small_groups import USUAL_SIZE, why_whole, with_small_groups

# The directions in which the rate or mean may move, one after the other.
_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "ascending": [(1,)],
    "descending": [(-1,)],
    "monotonic": [(1,), (-1,)],
    "peak": [(1, -1)],
    "valley": [(-1, 1)],
    "auto": [(1,), (-1,), (1, -1), (-1, 1)],
}
_PRICE_OF_A_TURN = 1.1  # with "auto", a peak or a valley must be worth this much more than a steady trend


class OptimalSettings(sg.Settings, frozen=True):
    alpha: Alpha = 0.05
    min_size: MinSize = None
    trend: Annotated[
        Literal["any", "auto", "ascending", "descending", "monotonic", "peak", "valley"],
        sg.about("The shape that the event rate, or the mean, must have across the bins."),
    ] = "any"
    prebins: Annotated[int, sg.about("Columns with more values are first cut into this many.", ge=2, le=1000)] = 200


def cut(column: sg.Distribution, settings: OptimalSettings) -> Ints | sg.Stop:
    least, steady = column.cases(settings.min_size or USUAL_SIZE), steadied(column, settings.alpha)
    shapes = _SHAPES.get(settings.trend, []) if column.table.ordered else []
    bins = _best(steady or column, settings, least, shapes, judged=steady is not None)
    if settings.min_size is None:
        bins = with_small_groups(column, bins, lambda rival: not shapes or _follows(column, rival, shapes))
    return bins if np.ptp(bins) else why_whole(column, least, settings.alpha, trend=bool(shapes))


def _follows(column: sg.Distribution, bins: Ints, shapes: list[tuple[int, ...]]) -> bool:
    moves = np.sign(np.diff(_level(np.diff(_running(column.table.weighted, bins), axis=0), column)))
    turns = tuple(move for move, _ in groupby(moves.tolist()))
    return any(turns in ((), shape, shape[:1], shape[1:]) for shape in shapes)


def _best(
    column: sg.Distribution, settings: OptimalSettings, least: float, shapes: list[tuple[int, ...]], judged: bool
) -> Ints:
    """The best partition of the most bins whose every cut is significant. A `judged` column is known to matter."""
    table = column.table
    rank = np.arange(len(column.n))
    if not table.ordered:  # for two classes or a mean, the best groups are runs in this order
        rank = (
            np.argsort(_level(table.weighted, column), kind="stable").argsort()
            * min(settings.prebins, len(rank))
            // len(rank)
        )
    running = _running(table.cells, rank)
    weighted = _running(table.weighted, rank) if table.task.weighted else running
    worth, level = _runs(weighted, table.task.cases(running), column, least)
    most = min(column.max_bins, len(running) - 1, int(column.n.sum() / least))
    found = [] if shapes else best_partitions(worth, most)
    for shape in shapes:
        price = _PRICE_OF_A_TURN if settings.trend == "auto" and len(shape) > 1 else 1
        found += [(total / price, edges) for total, edges in best_trending(worth, level, most, shape)]
    chaid = unmerged_chaid()
    for _, edges in sorted(found, key=lambda partition: (-round(partition[0], 12), len(partition[1]))):
        if len(edges) > 2 and (settings.alpha == 1 or _survives(edges, running, column, settings.alpha, chaid, judged)):
            return np.searchsorted(edges[1:-1], rank, "right")
    return np.zeros(len(rank), int)


def _running(cells: Floats, rank: Ints) -> Floats:
    return np.array([np.append(0, np.bincount(rank, amounts).cumsum()) for amounts in cells.T]).T.copy()


def _level(cells: Floats, column: sg.Distribution) -> Floats:
    amount = cells[..., 2 if column.event is None else column.event]
    return amount / np.maximum(column.table.task.cases(cells), 1e-300)


def _runs(running: Floats, before: Floats, column: sg.Distribution, least: float) -> tuple[Floats, Floats]:
    """[i, j]: what a bin from pre-bin i up to j is worth, or minus infinity if it is too small; and its level."""
    size, total, task = len(running), running[-1], column.table.task
    worth, level = np.full((size, size), -np.inf), np.zeros((size, size))
    starts, ends = np.nonzero(np.triu(before - before[:, None] >= least, 1))
    step = 2_000_000 // running.shape[1]
    for at in range(0, len(starts), step):
        start, end = starts[at : at + step], ends[at : at + step]
        cells = running[end] - running[start]
        worth[start, end], level[start, end] = _worth(cells, total, task), _level(cells, column)
    return worth, level


def _worth(cells: Floats, total: Floats, task: sg.Task) -> Floats:
    """A bin's part in the information value; for more classes, in the mutual information; else in the variance."""
    n = task.cases(cells)
    if not task.classes:
        return np.asarray(n * (cells[:, 2] / n - total[2] / total[0]) ** 2 / max(total[3], 1e-300))
    present = total > 0
    if task.classes == 2 and present.all():
        first, second = (np.where(cells > 1e-9, cells, 0.5) / total).T
        return np.asarray((first - second) * np.log(first / second))
    cells, shares = cells[:, present], total[present] / total.sum()
    return np.asarray((cells * np.log(np.where(cells > 1e-9, cells / n[:, None] / shares, 1))).sum(1) / total.sum())


def _survives(
    edges: list[int],
    running: Floats,
    column: sg.Distribution,
    alpha: float,
    chaid: Configured[sg.Splitter],
    judged: bool,
) -> bool:
    """Each cut is corrected for the places where it could have stood, and nominal groups for all possible groupings."""
    bins, task = np.diff(running[edges], axis=0), column.table.task
    places = np.array([after - before - 1 for before, after in zip(edges, edges[2:], strict=False)])
    places = np.ones(len(places)) if judged else places  # shrinking has paid for the search
    if (log_p(chaid, np.array(list(pairwise(bins))), task) + np.log(places) > math.log(alpha)).any():
        return False
    groupings = len(column.n) * math.log(len(bins)) - math.lgamma(len(bins) + 1)  # just above Stirling's number
    return column.table.ordered or judged or bool(log_p(chaid, bins[None], task)[0] + groupings <= math.log(alpha))
