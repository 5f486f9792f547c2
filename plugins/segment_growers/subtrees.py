"""The best tree of at most so many leaves."""

import math
from dataclasses import replace

import msgspec

import segment as sg
from segment.plugin import GrownTree, Growth, Subtrees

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
    best = min((best_subtree(rival, most) for rival in rivals), key=lambda tree: tree.deviance[tree.leaves].sum())
    if growth.max_depth is not None:
        return best
    limit = sg.Stop(f"deep enough for max_leaves {most}")  # the user set no depth
    return replace(best, nodes=[msgspec.structs.replace(n, stop=limit) if n.depth == depth else n for n in best.nodes])


def best_subtree(tree: GrownTree, most_leaves: int) -> GrownTree:
    """The subtree of least deviance among those with at most so many leaves."""
    if len(tree.leaves) <= most_leaves:
        return tree
    ends = Subtrees(tree, most_leaves).leaves(most_leaves)
    return tree.cut_back(ends, f"other splits are worth more (max_leaves {most_leaves})")
