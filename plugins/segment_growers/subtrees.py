"""The best tree of at most so many leaves."""

import math

import numpy as np

import segment as sg
from segment.plugin import Floats, GrownTree, Growth

_SPARE_LEVELS = 4  # beyond those of a balanced two-way tree


def grow(growth: Growth, settings: sg.Settings) -> GrownTree:
    """Grow a deep tree, and another of two-way splits; cut each back to its best subtree, and keep the better."""
    most, depth = growth.max_leaves, growth.max_depth
    if most is None:
        raise sg.SegmentError("The grower best_subtree needs max_leaves. Give it, or leave grower= out.")
    if depth is None:
        depth = max(1, min(most - 1, math.ceil(math.log2(most)) + _SPARE_LEVELS))
    rivals = [growth.greedy(depth)]
    if any(len(node.children) > 2 for node in rivals[0].nodes):  # wide splits spend leaves fast
        rivals.append(growth.greedy(depth, max_groups=2))
    return min((best_subtree(rival, most) for rival in rivals), key=lambda tree: tree.deviance[tree.leaves].sum())


def best_subtree(tree: GrownTree, most_leaves: int) -> GrownTree:
    """The subtree of least deviance among those with at most so many leaves, by dynamic programming."""
    if len(tree.leaves) <= most_leaves:
        return tree
    own = tree.deviance
    least: dict[int, Floats] = {}  # [k] is the least deviance of the node's subtree with exactly k leaves
    given: dict[int, list[Floats]] = {}  # for each child in turn, the leaves that it gets out of each total
    for number in reversed(range(len(own))):
        best, given[number] = np.zeros(1), []
        for child in tree.nodes[number].children:
            best, share = _combine(best, least.pop(child), most_leaves)
            given[number].append(share)
        least[number] = np.concatenate([[np.inf, own[number]], best[2:]])
    ends, waiting = [], [(0, int(least[0].argmin()))]
    for number, leaves in waiting:
        if leaves == 1:
            ends.append(number)
            continue
        for child, share in reversed(list(zip(tree.nodes[number].children, given[number], strict=True))):
            waiting.append((child, int(share[leaves])))
            leaves -= int(share[leaves])
    return tree.cut_back(ends, f"other splits are worth more (max_leaves {most_leaves})")


def _combine(first: Floats, second: Floats, most: int) -> tuple[Floats, Floats]:
    size = min(len(first) + len(second) - 1, most + 1)
    best, share = np.full(size, np.inf), np.zeros(size)
    for leaves in range(1, min(len(second), size)):
        total = first[: size - leaves] + second[leaves]
        better = np.flatnonzero(total < best[leaves : leaves + len(total)])
        best[better + leaves], share[better + leaves] = total[better], leaves
    return best, share
