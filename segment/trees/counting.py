"""One pass over the rows gives a table of category by outcome for every open node and predictor."""

import math
from collections.abc import Sequence

import numpy as np

from segment.base.arrays import BLOCK, Floats, Ints, code_type, looked_up
from segment.base.work import in_parallel
from segment.columns.sample import Sample
from segment.trees.search import node_of_rows

_MOST_JOINT_CELLS = 60_000  # small enough for the processor's cache


def width_of(sample: Sample) -> int:
    """The columns of a count table; see `CountTable`."""
    return sample.classes * (1 if sample.weight is None else 2) or 4


def count(
    sample: Sample, columns: Sequence[Ints], sizes: Sequence[int], members: Sequence[Ints], means: Floats
) -> list[Floats]:
    """For each predictor, given as its codes and their number, an array of nodes x codes x columns."""
    nodes, classes = len(members), sample.classes or 1
    node = node_of_rows(members, len(sample), nodes)  # closed nodes share a spare table, which is then dropped
    keys = node.astype(code_type((nodes + 1) * classes))
    mass = sample.frequency
    if sample.weight is not None:
        mass = sample.weight if mass is None else sample.weight * mass
    amounts = [sample.frequency] if sample.weight is None else [sample.frequency, mass]
    if sample.classes:
        keys *= classes
        keys += sample.outcome.astype(keys.dtype, copy=False)
    else:
        error = sample.outcome - looked_up(np.append(means, 0), node)  # about each node's mean, to keep precision
        weighted = error if mass is None else error * mass
        amounts += [weighted, weighted * error]
    stride = (nodes + 1) * classes

    def tables(pack: list[int]) -> list[Floats]:
        """Several predictors share one joint table, whose margins are their own: it costs one pass, not one each."""
        totals = np.zeros((len(amounts), stride * math.prod(sizes[p] for p in pack)))
        for start in range(0, len(sample), BLOCK):
            part = slice(start, start + BLOCK)
            cell = keys[part].astype(code_type(totals.shape[1]))
            for p in pack:
                cell *= sizes[p]
                np.add(cell, columns[p][part], out=cell, casting="unsafe")
            cell = cell.astype(np.intp)
            for total, amount in zip(totals, amounts, strict=True):
                np.add.at(total, cell, 1.0 if amount is None else amount[part])
        joint = totals.reshape(len(amounts), nodes + 1, classes, -1)[:, :nodes]
        found = []
        for size in (sizes[p] for p in pack):
            joint = joint.reshape(*joint.shape[:3], size, -1)
            cells = joint.sum(4).transpose(1, 3, 0, 2).reshape(nodes, size, -1)
            found.append(cells[..., [0, 0, 1, 2]] if not sample.classes and sample.weight is None else cells)
            joint = joint.sum(3)
        return found

    packs = packs_of(sizes, min(_MOST_JOINT_CELLS, len(sample) // 8) // stride)
    return [cells for pack in in_parallel(tables, packs, len(sample)) for cells in pack]


def packs_of(sizes: Sequence[int], room: int) -> list[list[int]]:
    """Runs of predictors whose joint table has at most `room` cells."""
    packs: list[list[int]] = []
    for predictor, size in enumerate(sizes):
        if not packs or size * math.prod(sizes[other] for other in packs[-1]) > room:
            packs.append([])
        packs[-1].append(predictor)
    return packs
