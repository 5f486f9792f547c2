"""Groups below the size limit: keeping those that differ overwhelmingly, and saying when the limit is to blame."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints

USUAL_SIZE = 0.05
_FEWEST = 30  # cases in any bin that is made here
_OVERWHELMING = math.log(1e-5)  # after a correction for the groups tried


def _log_p(column: sg.Distribution, first: Floats, second: Floats) -> Floats:
    """By the likelihood ratio, since Pearson's test is far too eager where few events are expected."""
    association = column.table.task.association
    assert association is not None
    return np.nan_to_num(association("likelihood_ratio").log_p(np.stack([first, second], axis=1)))


def _runs(column: sg.Distribution, rows: Ints, least: float) -> tuple[Ints, Ints, Floats, Floats]:
    """Each small run of a bin's rows, or each small category: its start and end, its cells, and the others'."""
    cells, task = column.table.cells[rows], replace(column.table.task, min_child=_FEWEST)
    running = np.vstack([np.zeros(cells.shape[1]), cells.cumsum(0)])
    n = task.cases(running)
    longest = np.searchsorted(n, n[:-1] + least) - np.arange(len(rows)) - 1
    longest = longest if column.table.ordered else np.minimum(longest, 1)
    start, length = np.nonzero(np.arange(longest.max(initial=0)) < longest[:, None])
    end = start + length + 1
    own, rest = running[end] - running[start], running[-1] - running[end] + running[start]
    fits = ~task.too_small(own.T) & ~task.too_small(rest.T)
    if column.table.ordered:
        fits &= ((start == 0) | ~task.too_small(running[start].T)) & (
            (end == len(rows)) | ~task.too_small((running[-1] - running[end]).T)
        )
    return start[fits], end[fits], own[fits], rest[fits]


def with_small_groups(column: sg.Distribution, bins: Ints, allowed: Callable[[Ints], bool] = lambda bins: True) -> Ints:
    """A small group leaves its bin if it differs overwhelmingly from the rest. Past `max_bins`, the weakest cut "
    "goes."""
    least, bins = column.cases(USUAL_SIZE), np.unique(bins, return_inverse=True)[1]
    for _ in range(column.max_bins):
        members = [np.flatnonzero(bins == number) for number in range(bins.max() + 1)]
        members = [rows for rows in members if len(rows) > 1 and column.table.n[rows].min() < least]
        if not members:
            break
        runs = [_runs(column, rows, least) for rows in members]
        start, end, own, rest = (np.concatenate(each) for each in zip(*runs, strict=True))
        if not len(start):
            break
        log_p, owner = _log_p(column, own, rest), np.repeat(np.arange(len(runs)), [len(each[0]) for each in runs])
        hopeful = [
            at for at in np.argsort(log_p, kind="stable")[:20] if log_p[at] < _OVERWHELMING - math.log(len(start))
        ]
        rivals = (
            _within_limit(column, _parted(column, bins, members[owner[at]][start[at] : end[at]])) for at in hopeful
        )
        found = next(filter(allowed, rivals), bins)
        if (found == bins).all():
            break
        bins = found
    return bins


def _parted(column: sg.Distribution, bins: Ints, rows: Ints) -> Ints:
    apart = np.where(np.isin(np.arange(len(bins)), rows), bins.max() + 1, bins)
    return np.append(0, (np.diff(apart) != 0).cumsum()) if column.table.ordered else apart


def _within_limit(column: sg.Distribution, bins: Ints) -> Ints:
    while (size := int(bins.max()) + 1) > column.max_bins:
        cells = np.eye(size)[bins].T @ column.table.cells
        first, second = (np.arange(size - 1), np.arange(1, size)) if column.table.ordered else np.triu_indices(size, 1)
        at = _log_p(column, cells[first], cells[second]).argmax()
        bins = np.where(bins == second[at], first[at], bins - (bins > second[at]))
    return bins


def why_whole(column: sg.Distribution, least: float, alpha: float, trend: bool = False, otherwise: str = "") -> sg.Stop:
    """By the best division in two, of any size: each cut, or each category against the rest."""
    cells, task = column.table.cells, column.table.task
    first = cells.cumsum(0)[:-1] if column.table.ordered else cells
    second = cells.sum(0) - first
    clear: Flags = _log_p(column, first, second) + math.log(len(first)) < math.log(min(alpha, 0.05))
    small = replace(task, min_child=least).too_small
    large = ~small(first.T) & ~small(second.T)
    if (clear.any() and not (clear & large).any()) or (column.table.ordered and not large.any()):
        return sg.Stop("a bin would be too small (min_size)")
    if trend and clear.any():
        return sg.Stop("no clear cut follows the trend")
    return sg.Stop(otherwise or "no cut is more than chance")
