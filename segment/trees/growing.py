"""Growing a tree a level at a time, with any splitter."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from segment.base.errors import SegmentError
from segment.base.wording import count
from segment.base.work import with_progress
from segment.columns.sample import Sample
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter, Stop
from segment.registry.inputs import Task
from segment.trees.count_search import CountSearch
from segment.trees.nodes import Evidence, Grown, Node
from segment.trees.options import TreeOptions, in_cases, loss_of, task_of
from segment.trees.row_search import RowSearch
from segment.trees.search import Choice, Offers, Search

MOST_NODES = 200_000


# (sample, splitter, task, intervals) -> who holds the rows
SearchMaker = Callable[[Sample, Configured[Splitter], Task, int], Search]


def in_memory(sample: Sample, splitter: Configured[Splitter], task: Task, intervals: int) -> Search:
    if splitter.method.input == "counts":
        return CountSearch(sample, splitter, task, intervals)
    return RowSearch(sample, splitter, task)


class Grower:
    def __init__(
        self,
        sample: Sample,
        splitter: Configured[Splitter],
        options: TreeOptions,
        max_groups: int | None = None,
        search_for: SearchMaker = in_memory,
    ) -> None:
        self.sample, self.splitter, self.options = sample, splitter, options
        self.task = task_of(sample, options, max_groups)
        self.columns = {feature.column.name: feature.column for feature in sample.features}
        self.min_parent = in_cases(options.min_parent, sample)
        self.search = search_for(sample, splitter, self.task, options.intervals)

    def grow(self, max_depth: int) -> Grown:
        rows, outcome = self.search.root()
        nodes = [Node(None, 0, outcome)]
        level = {0: rows}
        for _ in with_progress(range(max_depth + 1), "Growing level", max_depth + 1):
            for number in level:
                nodes[number].stop = self._too_soon(nodes[number], max_depth)
            level = {number: rows for number, rows in level.items() if nodes[number].stop is None}
            if not level:
                break
            forced = self.options.force_first if 0 in level else None
            offers = self.search.offers(list(level.values()), [nodes[number] for number in level], forced is None)
            choices = []
            for place, (number, rows) in enumerate(level.items()):
                verdict = self._choose(offers, place, forced)
                if isinstance(verdict, Stop):
                    nodes[number].stop = verdict
                else:
                    evidence = Evidence.of(offers.proposal(place, verdict))
                    choices.append(Choice(number, rows, offers.test(place, verdict), evidence))
            level = self.apply(nodes, choices, self.search)
            if len(nodes) > MOST_NODES:
                raise SegmentError(f"The tree has passed {MOST_NODES:,} nodes. Raise min_child, or lower max_depth.")
        return Grown(nodes, self.columns, loss_of(self.sample, self.task))

    def _too_soon(self, node: Node, max_depth: int) -> Stop | None:
        outcome = node.outcome
        if np.count_nonzero(outcome.counts) == 1 or (not outcome.counts and outcome.squares == 0):
            return Stop("pure: every row has the same outcome")
        if node.depth >= max_depth:
            return Stop(f"at the depth limit (max_depth {max_depth})")
        if outcome.n < self.min_parent:
            return Stop(f"too small to split (min_parent {count(self.min_parent)})")
        return None

    def _choose(self, offers: Offers, node: int, forced: str | None) -> int | Stop:
        """The predictor to split by, or why there is none."""
        wanted = f"groups of at least {count(self.task.min_child)} (min_child)"
        if forced is not None:
            predictor = list(self.columns).index(forced)
            if np.isnan(offers.merit[node, predictor]):
                return Stop(f"{forced} gives no {wanted}")
            return offers.proposal(node, predictor).stop or predictor
        best = offers.best(node)
        if best is None:
            return Stop(f"no predictor gives {wanted}" if self.columns else "there is no usable predictor")
        proposal, judge = offers.proposal(node, best), self.splitter.method.judge
        verdict = judge and self.splitter.guarded(judge, proposal, int(offers.varying[node]))
        return verdict or proposal.stop or best

    def apply(self, nodes: list[Node], choices: Sequence[Choice], search: Search) -> dict[int, Any]:
        """Split the nodes, append their children, and return each child's members."""
        level: dict[int, Any] = {}
        for choice, (split, children) in zip(choices, search.divide(nodes, choices), strict=True):
            if len(children) < 2 or not all(outcome.n for _, outcome in children):
                raise self.splitter.fault(f"proposed a split by {split.test.column!r} that leaves a child empty")
            parent = nodes[choice.node]
            numbers = tuple(range(len(nodes), len(nodes) + len(children)))
            nodes[choice.node] = Node(parent.parent, parent.depth, parent.outcome, split, choice.evidence, numbers)
            nodes += [Node(choice.node, parent.depth + 1, summary) for _, summary in children]
            level |= {number: rows for number, (rows, _) in zip(numbers, children, strict=True)}
        return level
