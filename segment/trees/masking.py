"""Which nodes to mask, so that no small count is shown or can be found by subtraction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Flags, Floats
from segment.base.tabulating import has_small_cell
from segment.trees.nodes import GrownTree


class Mask(NamedTuple):
    size: Flags  # nodes whose n is masked
    outcome: Flags  # nodes whose class counts, rates and means are masked


def mask_of(tree: GrownTree, min_cell: float) -> Mask:
    if not min_cell:
        return Mask(*np.zeros((2, len(tree.nodes)), bool))

    def small(cells: Floats) -> Flags:
        return has_small_cell(cells, min_cell)

    size = _with_complements(tree, tree.n[:, None], small, np.zeros(len(tree.nodes), bool))
    cells = tree.response.counts_to_mask(tree.totals)
    return Mask(size, _with_complements(tree, cells, small, size))


def _with_complements(tree: GrownTree, cells: Floats, small: Callable[[Floats], Flags], start: Flags) -> Flags:
    """A parent is the sum of its children, so no family may have just one member masked, or a small masked total."""
    masked = start | small(cells)
    families = [(number, list(node.children)) for number, node in enumerate(tree.nodes) if node.children]
    settled = False
    while not settled:
        settled = True
        for parent, children in families:
            hidden = [child for child in children if masked[child]]
            shown = [child for child in children if not masked[child]]
            alone = len(hidden) + masked[parent] == 1
            if shown and (alone or (hidden and not masked[parent] and small(cells[hidden].sum(0)))):
                masked[min(shown, key=lambda child: (bool(tree.nodes[child].children), tree.n[child]))] = True
                settled = False
    return masked
