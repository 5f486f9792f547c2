"""Disjoint sets of rows, as an array of parents. Importing this module imports numba."""

import segment as sg
from segment.plugin import Flags, Ints


@sg.compiled()
def root_of(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@sg.compiled()
def join(parents: Ints, first: int, second: int) -> int:
    """Returns the root of both, which is the lowest row of the set."""
    first, second = root_of(parents, first), root_of(parents, second)
    root = first if first < second else second
    parents[first] = parents[second] = root
    return root


@sg.compiled()
def join_tile(parents: Ints, close: Flags, top: int, left: int) -> None:
    for i in range(len(close)):
        root, row, others, news = root_of(parents, top + i), close[i], parents[left:], False
        for j in range(len(row)):  # this loop vectorises, and usually shows that the next is not needed
            news |= row[j] & (others[j] != root)
        if news:
            for j in range(len(row)):
                if row[j] and others[j] != root:
                    root = others[j] = join(parents, root, left + j)


@sg.compiled()
def merge(parents: Ints, other: Ints) -> None:
    for row in range(len(parents)):
        join(parents, row, other[row])


def roots(parents: Ints) -> Ints:
    while ((above := parents[parents]) != parents).any():
        parents = above
    return parents
