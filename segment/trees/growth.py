"""What a grower is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from segment.base.wording import quoted
from segment.columns.divisions import Test
from segment.io.lazy import needs_rows
from segment.registry.configured import Configured, configure
from segment.registry.contracts import Grower, Splitter
from segment.registry.proposals import Stop
from segment.registry.rows import LevelRows
from segment.sources.counting import Counter, Division
from segment.sources.memory_counting import MemoryCounter
from segment.trees.growing import Choice, Greedy, with_children
from segment.trees.nodes import GrownTree, Node
from segment.trees.options import TreeOptions, in_cases
from segment.trees.row_search import RowSearch


class Branch(NamedTuple):
    """A tree as a grower has found it, for `Growth.tree_of` to fill with rows.

    Parameters
    ----------
    test : Test
        The question at this node.
    children : sequence of Branch or None
        One for each of the test's children, with None for a leaf. By default all are leaves.

    Examples
    --------
    >>> by_load = plugin.Branch(plugin.Test("load", groups=(("full-time",), ("part-time",))))
    >>> whole = plugin.Branch(plugin.Test("first_term_gpa", cuts=(2.0,)), [None, by_load])
    >>> sg.register(sg.Grower("mine", lambda growth, settings: growth.tree_of(whole)))
    >>> sg.tree(students, "retained", method="mine").stats["leaves"]
    3
    """

    test: Test
    children: Sequence["Branch | None"] = ()


def default_grower(options: TreeOptions) -> str:
    return "greedy" if options.max_leaves is None else "best_subtree"


class Growth:
    """The training rows and the settings of one fit: of the whole sample, or of a fold.

    Attributes
    ----------
    columns : dict of str to Column
        The predictors, in order.
    task : Task
        With `min_child` in cases, and the `seed`.
    max_depth, max_leaves, force_first : optional
        As the user gave them.
    min_parent : float
        In cases.

    Examples
    --------
    >>> sg.register(sg.Grower("two_way", lambda growth, settings: growth.greedy(max_depth=1, max_groups=2)))
    >>> sg.tree(students, "retained", grower="two_way").stats["leaves"]
    2
    """

    def __init__(
        self, counter: Counter, splitter: Configured[Splitter], grower: Configured[Grower], options: TreeOptions
    ) -> None:
        assert counter.response is not None
        self._counter, self._splitter, self._grower, self._options = counter, splitter, grower, options
        task, least = counter.response.task(), in_cases(options.min_child, counter.sample)
        quotas = tuple((columns, in_cases(size, counter.sample)) for columns, size in task.quotas)
        self.task = replace(task, min_child=least, quotas=quotas, seed=options.seed)
        self.columns, self.max_depth, self.max_leaves = counter.sample.columns, options.max_depth, options.max_leaves
        self.min_parent, self.force_first = in_cases(options.min_parent, counter.sample), options.force_first

    def default(self) -> GrownTree:
        """The tree that the same call would have given without `grower=`."""
        tree: GrownTree = configure(Grower, default_grower(self._options), {})(self)
        return tree

    def greedy(self, max_depth: int | None = None, max_groups: int | None = None) -> GrownTree:
        """Split each node as the user's splitter sees best, into at most `max_groups` if the splitter can."""
        depth = next(
            depth for depth in (max_depth, self.max_depth, self._splitter.method.max_depth) if depth is not None
        )
        return self._start(max_groups).grow(depth)

    def rows(self) -> LevelRows:
        """Every predictor and the outcome, for a search of the grower's own. Lazy data is refused."""
        search = RowSearch(self._in_memory(), self._splitter, self.task)
        return search.level([np.arange(len(self._counter.sample))])

    def tree_of(self, root: Branch | None, reason: str = "a leaf") -> GrownTree:
        """The tree that asks these questions, with a `reason` for its leaves.

        Rows that a test cannot place go to its largest child. A branch that would break the user's `max_depth`,
        `min_parent` or `min_child` becomes a leaf, and says so.
        """
        counter, start = self._in_memory(), self._start()
        nodes, level = [Node(None, 0, start.root)], {0: (start.members, root)}
        while branches := {number: (rows, branch) for number, (rows, branch) in level.items() if branch is not None}:
            choices = [Choice(number, rows, self._checked(branch), None) for number, (rows, branch) in branches.items()]
            divisions = counter.divide([choice.members for choice in choices], [c.test for c in choices], exactly=True)
            kept = []
            for choice, division in zip(choices, divisions, strict=True):
                if limit := self._limit_broken(node := nodes[choice.node], division):
                    nodes[choice.node] = Node(node.parent, node.depth, node.outcome, stop=Stop(f"held back by {limit}"))
                    del branches[choice.node]
                else:
                    kept.append((choice, division))
            choices, divisions = [choice for choice, _ in kept], [division for _, division in kept]
            below = [
                child for _, branch in branches.values() for child in branch.children or [None] * branch.test.children
            ]
            children = with_children(nodes, choices, divisions, self._grower)
            level = {number: (rows, child) for (number, rows), child in zip(children.items(), below, strict=True)}
        ended = [
            node
            if node.split or node.stop
            else Node(node.parent, node.depth, node.outcome, stop=self._stop(node, reason))
            for node in nodes
        ]
        return GrownTree(ended, self.columns, start.response)

    def _stop(self, leaf: Node, reason: str) -> Stop:
        return Stop("too small to split (min_parent)" if leaf.depth and leaf.outcome.n < self.min_parent else reason)

    def _limit_broken(self, node: Node, division: Division) -> str | None:
        if self.max_depth is not None and node.depth >= self.max_depth:
            return "max_depth"
        if node.outcome.n < self.min_parent:
            return "min_parent"
        return "min_child" if min(summary.n for _, summary in division.children) < self.task.min_child else None

    def _checked(self, branch: Branch) -> Test:
        test, column = branch.test, self.columns.get(branch.test.column)
        names, cuts = [name for group in test.groups for name in group], tuple(map(float, test.cuts))
        if column is None:
            problem = "which is not a predictor"
        elif not test.fits(column) or len(set(names)) < len(names):
            problem = f"which needs groups that do not overlap, of {quoted(column.categories)}"
            problem = problem if column.is_categorical else "which needs cuts"
        elif len(branch.children) not in (0, test.children):
            problem = f"which needs {test.children} children, or none"
        else:
            return msgspec.structs.replace(test, cuts=cuts)
        raise self._grower.fault(f"made a branch by {test.column!r}, {problem}")

    def _start(self, max_groups: int | None = None) -> Greedy:
        return Greedy(self._counter, self._splitter, self._options, replace(self.task, max_groups=max_groups))

    def _in_memory(self) -> MemoryCounter:
        if not isinstance(self._counter, MemoryCounter):
            raise needs_rows(f"The grower {self._grower.method.name!r}")
        return self._counter
