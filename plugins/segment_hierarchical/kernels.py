"""Compiled pieces that the algorithms share. Importing this module imports numba."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints

RUN = 128  # distances tested at once, before any is looked at singly
RULES = ("single", "complete", "average", "weighted")
_SINGLE, _COMPLETE, _AVERAGE, _WEIGHTED = range(4)


@sg.compiled()
def number_clusters(first: Ints, second: Ints, parent: Ints, linkage: Floats) -> None:
    """Fill in the sides and size of each merge, by union-find."""
    rows = len(first) + 1
    for step in range(rows - 1):
        a, b = _root(parent, first[step]), _root(parent, second[step])
        parent[a] = parent[b] = rows + step
        linkage[step, 0], linkage[step, 1] = (a, b) if a < b else (b, a)
        linkage[step, 3] = (1.0 if a < rows else linkage[a - rows, 3]) + (1.0 if b < rows else linkage[b - rows, 3])


@sg.compiled(inline=True)
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@sg.compiled(inline=True)
def row_start(row: int, rows: int) -> int:
    """In a condensed matrix, the distance from `row` to a later row is at this place plus that row's number."""
    return (row * (2 * rows - row - 3) >> 1) - 1


@sg.compiled(inline=True)
def combined(x: float, y: float, rule: int, share: float) -> float:
    """Lance and Williams' update, from the distances to the two parts. If one is unknown, the other stands."""
    found = x + share * (y - x)
    if rule <= _COMPLETE:
        found = x if (x < y) == (rule == _SINGLE) else y
    found = found if x < np.inf else y
    return found if y < np.inf else x


@sg.compiled(inline=True)
def share_of(first_size: float, second_size: float, rule: int) -> float:
    """The weight of the second part in a merged cluster's distances."""
    return second_size / (first_size + second_size) if rule == _AVERAGE else 0.5


def tournament(bounds: Floats) -> Ints:
    """A binary tree in an array. Each node holds the entry with the least bound below it, so node 1 holds the least."""
    size = len(bounds)
    winners = np.tile(np.arange(size), 2)
    while size > 1:
        level = (size + 1) // 2
        left, right = winners[2 * level : 2 * size : 2], winners[2 * level + 1 : 2 * size : 2]
        winners[level:size] = np.where(bounds[right] < bounds[left], right, left)
        size = level
    return winners


@sg.compiled(inline=True)
def replay(winners: Ints, bounds: Floats, entry: int) -> None:
    """Mend a tournament after one bound has changed. NaN withdraws an entry."""
    node = (len(bounds) + entry) >> 1
    while node:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = right if bounds[right] < bounds[left] or bounds[left] != bounds[left] else left
        node >>= 1
