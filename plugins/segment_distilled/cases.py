"""The cases that teacher and tree learn from: all of them, or a sample in which rare classes are kept whole."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Column, Floats, Ints
from segment_distilled.bins import Bins, binned

_MOST_CASES = 40_000
_MOST_CLASSES = 10
_FEWEST_OF_A_CLASS = 8


class Cases(NamedTuple):
    """They come in a random order within each class."""

    bins: list[Bins]
    table: Ints  # cases by columns
    outcome: Floats | Ints  # amounts, or classes as in `taught_as`
    stands_for: Ints  # how many cases of the data
    weight: Floats
    taught_as: Ints  # for each class; empty for amounts

    @property
    def classes(self) -> int:
        return int(self.taught_as.max(initial=-1)) + 1


def cases_of(rows: sg.LevelRows, columns: Iterable[Column]) -> Cases:
    """A row with a frequency is that many cases, so that some of them can be held out."""
    ones, rng = np.ones(len(rows.outcome)), np.random.default_rng(rows.task.seed)
    frequency, weight = (ones if each is None else each for each in (rows.frequency, rows.weight))
    counts = np.maximum(frequency.round(), 1).astype(np.int64)
    taught_as = _pooled(np.bincount(rows.outcome, counts, rows.task.classes)) if rows.task.classes else np.zeros(0, int)
    outcome = taught_as[rows.outcome] if rows.task.classes else rows.outcome
    order = _by_content(rows, weight)
    strata = [order[outcome[order] == each] for each in np.unique(taught_as)] or [order]
    drawn, stands_for, room = [], [], _MOST_CASES
    for done, members in enumerate(sorted(strata, key=lambda members: counts[members].sum())):
        ends = counts[members].cumsum()
        step = -(-int(ends[-1]) // (room // (len(strata) - done)))
        drawn.append(members[np.searchsorted(ends, rng.choice(ends[-1], ends[-1] // step, replace=False), "right")])
        stands_for.append(np.full(len(drawn[-1]), step))
        room -= len(drawn[-1])
    taken = np.concatenate(drawn)
    bins = [Bins.of(column, own.values[taken]) for column, own in zip(columns, rows.predictors, strict=True)]
    table, weight = binned(bins, rows.predictors, taken), weight[taken] * frequency[taken] / counts[taken]
    return Cases(bins, table, outcome[taken], np.concatenate(stands_for), weight / weight.mean(), taught_as)


def _by_content(rows: sg.LevelRows, weight: Floats) -> Ints:
    """An order that owes nothing to the file's, so that sorting the file cannot change the tree."""
    key = np.zeros(len(weight), np.uint64)
    for values in (*(own.values for own in rows.predictors), rows.outcome):
        key = (key ^ np.fmin(values + 0.0, np.inf).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    return key.argsort() if rows.weight is None else np.lexsort([weight, key])


def _pooled(sizes: Floats | Ints) -> Ints:
    """Classes too rare or too many to learn apart are taught as one."""
    kept = min(max(int((sizes >= _FEWEST_OF_A_CLASS).sum()), 1), _MOST_CLASSES)
    return np.minimum(np.argsort(-sizes, kind="stable").argsort(), kept - 1)
