"""Step one: from the rows to a few hundred summaries, in a way that their order cannot change."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_twostep.layout import GRID, Layout
from segment_twostep.merging import reduced
from segment_twostep.placing import Placer, in_blocks

_GROWTH = 4  # each batch multiplies the rows seen by this


class Distinct(NamedTuple):
    values: Floats
    frequency: Floats
    out_of: int


def distinct_rows(layout: Layout, points: sg.Points, most: int, seed: int) -> Distinct:
    """The distinct rows, in a random order that depends only on their values, with common ones tending to come first.

    Beyond `most` they are a priority sample: a row's priority is its frequency over a uniform number, and each row
    that is kept stands for at least the highest priority that was not.
    """
    hashes = _hashes(layout, points.values, seed)
    order = hashes.argsort()
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    frequency = np.add.reduceat(points.cases[order], starts)
    priority = frequency / ((hashes[starts] + 1.0) / 2.0**64)
    ranked = np.argsort(-priority, kind="stable")
    kept = ranked[:most]
    stands_for = frequency[kept]
    if len(ranked) > most:
        stands_for = np.maximum(stands_for, priority[ranked[most]])
        stands_for *= frequency.sum() / stands_for.sum()
    return Distinct(points.values[order[starts[kept]]], stands_for, len(starts))


def _hashes(layout: Layout, values: Floats, seed: int) -> Ints:
    odd = np.random.default_rng(seed).integers(0, 2**64, len(layout.order) + 3, np.uint64) | np.uint64(1)

    def of_block(block: slice) -> Ints:
        steps = layout.rows(values[block])
        steps[:, : layout.numbers] *= GRID
        steps[np.isnan(steps)] = 2.0**52 + 1  # beyond any z-score
        hashes: Ints = steps.astype(np.int64).view(np.uint64) @ odd[3:] + odd[0]
        for multiplier in odd[1:3]:  # so that rows on a lattice do not get hashes on one
            hashes = (hashes ^ (hashes >> np.uint64(32))) * multiplier
        return hashes

    return np.concatenate(sg.in_parallel(of_block, in_blocks(len(values)), len(values), "Ordering rows: block"))


def subclusters(layout: Layout, distinct: Distinct, most: int) -> Floats:
    """The first rows are a subcluster each. Before each further batch the closest subclusters merge until half are
    left. The rows of the batch that fit worst then fill the free places, and the others join their closest.
    """
    sg.require_memory(
        8 * most * (8 * layout.height + most),
        "TwoStep's subclusters",
        "Use fewer subclusters or clusters, or leave out the columns with most categories.",
    )
    values, frequency, _ = distinct
    start, half = min(most, len(values)), most // 2
    totals = layout.summarize(layout.rows(values[:start]), frequency[:start], np.arange(start), start)
    while start < len(values):
        batch, totals = slice(start, _GROWTH * start), reduced(layout, totals, half)
        groups, distances = Placer(layout, totals).closest(values[batch])
        worst = np.argsort(-distances * frequency[batch], kind="stable")[: most - half]
        groups[worst] = half + np.arange(len(worst))
        added = layout.summarize(layout.rows(values[batch]), frequency[batch], groups, half + len(worst))
        added[:, :half] += totals
        totals, start = added, batch.stop
    return totals
