"""A tree's subtrees of least deviance, for each number of leaves, by dynamic programming."""

import numpy as np

from segment.base.arrays import Floats
from segment.trees.nodes import GrownTree


class Subtrees:
    """The best subtree of each size.

    Parameters
    ----------
    tree : GrownTree
        The tree to cut back.
    most : int
        The most leaves that will be asked for.

    Examples
    --------
    >>> def halve(growth, settings):
    ...     tree = growth.greedy(max_groups=2)
    ...     return tree.cut_back(plugin.Subtrees(tree, 4).leaves(4), "four will do")
    >>> sg.register(sg.Grower("halve", halve))
    >>> sg.tree(students, "retained", grower="halve").stats["leaves"]
    4
    """

    def __init__(self, tree: GrownTree, most: int) -> None:
        own, self._nodes = tree.deviance, tree.nodes
        least: dict[int, Floats] = {}  # [k] is the least deviance of the node's subtree with exactly k leaves
        self._given: dict[int, list[Floats]] = {}  # for each child in turn, the leaves that it gets out of each total
        for number in reversed(range(len(own))):
            best, self._given[number] = np.zeros(1), []
            for child in tree.nodes[number].children:
                best, share = _combine(best, least.pop(child), most)
                self._given[number].append(share)
            least[number] = np.concatenate([[np.inf, own[number]], best[2:]])
        self._least = least[0]

    def leaves(self, most: int) -> list[int]:
        """The nodes at which the best subtree of at most so many leaves ends."""
        ends, waiting = [], [(0, int(self._least[: most + 1].argmin()))]
        for number, leaves in waiting:
            if leaves == 1:
                ends.append(number)
                continue
            for child, share in reversed(list(zip(self._nodes[number].children, self._given[number], strict=True))):
                waiting.append((child, int(share[leaves])))
                leaves -= int(share[leaves])
        return ends


def _combine(first: Floats, second: Floats, most: int) -> tuple[Floats, Floats]:
    size = min(len(first) + len(second) - 1, most + 1)
    best, share = np.full(size, np.inf), np.zeros(size)
    for leaves in range(1, min(len(second), size)):
        total = first[: size - leaves] + second[leaves]
        better = np.flatnonzero(total < best[leaves : leaves + len(total)])
        best[better + leaves], share[better + leaves] = total[better], leaves
    return best, share
