"""The compiled loops of the k-d tree. Importing this module imports numba. Euclidean distances are squared here."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_density.forest import join, root_of
from segment_density.rounding import ROUNDING

SQUARES, SUM, LARGEST = range(3)  # how the gaps along the axes make a distance


class Nodes(NamedTuple):
    """A balanced tree. The root is node 1, the children of i are 2i and 2i + 1, and the second half are the leaves."""

    start: Ints
    stop: Ints
    axis: Ints
    low: Floats
    high: Floats
    columns: Floats  # terms x rows, in the tree's order
    norm: int


@sg.compiled(inline=True)
def _select(keys: Floats, order: Ints, left: int, right: int, middle: int) -> None:
    """Hoare's selection, which is not slowed by ties."""
    while left < right:
        pivot, i, j = keys[middle], left, right
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j] = keys[j], keys[i]
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        left, right = i if j < middle else left, j if middle < i else right


@sg.compiled()
def build(values: Floats, nodes: Nodes, order: Ints, keys: Floats) -> None:
    for node in range(1, len(nodes.start)):
        start, stop, low, high, axis = nodes.start[node], nodes.stop[node], nodes.low[node], nodes.high[node], 0
        for i in range(start, stop):
            row = values[order[i]]
            for j in range(len(row)):
                low[j] = row[j] if row[j] < low[j] else low[j]
                high[j] = row[j] if row[j] > high[j] else high[j]
        if 2 * node >= len(nodes.start):
            continue
        for j in range(len(low)):
            axis = j if high[j] - low[j] > high[axis] - low[axis] else axis
        for i in range(start, stop):
            keys[i] = values[order[i], axis]
        middle = (start + stop) // 2
        _select(keys, order, start, stop - 1, middle)
        nodes.axis[node] = axis
        nodes.start[2 * node], nodes.stop[2 * node] = start, middle
        nodes.start[2 * node + 1], nodes.stop[2 * node + 1] = middle, stop


@sg.compiled(inline=True)
def _gap(nodes: Nodes, node: int, x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        below, above = nodes.low[node, j] - x[j], x[j] - nodes.high[node, j]
        gap = below if below > above else above
        gap = gap if gap > 0 else 0.0
        if nodes.norm == LARGEST:
            total = gap if gap > total else total
        else:
            total += gap * gap if nodes.norm == SQUARES else gap
    return total


@sg.compiled(inline=True)
def _push_children(nodes: Nodes, node: int, x: Floats, stack: Ints, depth: int) -> int:
    """The nearer goes on top."""
    nearer = 2 * node + (x[nodes.axis[node]] > nodes.high[2 * node, nodes.axis[node]])
    stack[depth], stack[depth + 1] = nearer ^ 1, nearer
    return depth + 2


@sg.compiled()
def _measure(nodes: Nodes, start: int, size: int, x: Floats, found: Floats) -> None:
    for m in range(size):
        found[m] = 0.0
    for j in range(len(x)):
        value, column = x[j], nodes.columns[j]
        if nodes.norm == LARGEST:
            for m in range(size):
                gap = abs(column[np.uint64(start + m)] - value)
                found[m] = gap if gap > found[m] else found[m]
        else:
            for m in range(size):
                gap = abs(column[np.uint64(start + m)] - value)
                found[m] += gap * gap if nodes.norm == SQUARES else gap


@sg.compiled()
def find_dense(
    nodes: Nodes,
    queries: Floats,
    frequency: Floats,
    reach: float,
    enough: float,
    dense: Flags,
    stack: Ints,
    found: Floats,
) -> None:
    for i in range(len(queries)):
        x, cases, depth, stack[0] = queries[i], 0.0, 1, 1
        while depth and cases < enough:
            depth -= 1
            node = stack[depth]
            if _gap(nodes, node, x) > reach:
                continue
            if 2 * node < len(nodes.start):
                depth = _push_children(nodes, node, x, stack, depth)
                continue
            start, size = nodes.start[node], nodes.stop[node] - nodes.start[node]
            _measure(nodes, start, size, x, found)
            for m in range(size):
                cases += frequency[np.uint64(start + m)] * (found[m] <= reach)
        dense[i] = cases >= enough


@sg.compiled()
def link(
    nodes: Nodes,
    queries: Floats,
    first: int,
    reach: float,
    parents: Ints,
    united: Flags,
    stack: Ints,
    found: Floats,
) -> None:
    """Join the rows from `first` on to their earlier neighbours.

    A node is `united` once all its rows are in one set. Rows of that set then skip it, so dense regions cost little.
    """
    for i in range(first, first + len(queries)):
        x, root, depth, stack[0] = queries[i - first], root_of(parents, i), 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            start, size = nodes.start[node], nodes.stop[node] - nodes.start[node]
            if not size or start >= i or (united[node] and root_of(parents, start) == root):
                continue
            if _gap(nodes, node, x) > reach:
                continue
            if 2 * node < len(nodes.start):
                if united[2 * node] and united[2 * node + 1]:
                    united[node] = root_of(parents, start) == root_of(parents, start + size - 1)
                depth = _push_children(nodes, node, x, stack, depth)
                continue
            _measure(nodes, start, size, x, found)
            for m in range(size):
                if found[m] <= reach and parents[start + m] != root:
                    root = join(parents, root, start + m)
            same, own = 1, root_of(parents, start)
            while same < size and root_of(parents, start + same) == own:
                same += 1
            united[node] = same == size


@sg.compiled()
def find_nearest(
    nodes: Nodes,
    queries: Floats,
    labels: Ints,
    reach: float,
    nearest: Ints,
    stack: Ints,
    found: Floats,
) -> None:
    for i in range(len(queries)):
        x, best, label, depth, stack[0] = queries[i], reach, -1, 1, 1
        while depth and (best > 0 or label < 0):
            depth -= 1
            node = stack[depth]
            if _gap(nodes, node, x) > best:
                continue
            if 2 * node < len(nodes.start):
                depth = _push_children(nodes, node, x, stack, depth)
                continue
            start, size = nodes.start[node], nodes.stop[node] - nodes.start[node]
            _measure(nodes, start, size, x, found)
            for m in range(size):
                if found[m] <= best and (
                    label < 0 or labels[start + m] < label or found[m] < best * (1 - 2 * ROUNDING)
                ):
                    best, label = found[m] * (1 + ROUNDING), labels[start + m]
        nearest[i] = label
