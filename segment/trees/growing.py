"""Growing a tree a level at a time, with any splitter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from segment.base.errors import SegmentError
from segment.base.wording import count
from segment.base.work import with_progress
from segment.columns.divisions import Test
from segment.outcomes.choosing import rooted
from segment.outcomes.totals import Totals
from segment.registry.association import Significance
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.registry.inputs import Task
from segment.registry.proposals import Stop
from segment.sources.counting import Counter, Division
from segment.sources.memory_counting import MemoryCounter
from segment.trees.bin_search import FineBinSearch
from segment.trees.count_search import TableSearch
from segment.trees.nodes import Evidence, GrownTree, Node
from segment.trees.options import TreeOptions, in_cases
from segment.trees.row_search import RowSearch
from segment.trees.search import Offers, Search

MOST_NODES = 200_000


class Choice(NamedTuple):
    node: int
    members: Any
    test: Test
    evidence: Evidence | None


class Greedy:
    """It starts with the root counted, and grows one tree."""

    def __init__(self, counter: Counter, splitter: Configured[Splitter], options: TreeOptions, task: Task) -> None:
        assert counter.response is not None
        self.counter, self.splitter, self.options, self.task = counter, splitter, options, task
        self.members, self.root = counter.root()
        self.response, self.columns = rooted(counter.response, Totals.of([self.root])), counter.sample.columns
        self.min_parent = in_cases(options.min_parent, counter.sample)

    def search(self) -> Search:
        if self.splitter.method.input == "counts":
            return TableSearch(self.counter, self.splitter, self.task, self.options.intervals)
        if isinstance(self.counter, MemoryCounter):
            return RowSearch(self.counter, self.splitter, self.task)
        return FineBinSearch(self.counter, self.splitter, self.task, self.response)

    def restated(self, evidence: Evidence | None, division: Division) -> Evidence | None:
        """A split that was found from scores is shown with the outcome's exact figures."""
        if not (self.response.scored and evidence and evidence.name == self.response.association("").name):
            return evidence
        names = Significance._fields
        found = Significance(*np.array([[getattr(evidence, name)] for name in names], float))
        exact = self.response.restated(found, Totals.of(summary for _, summary in division.children))
        figures = {name: None if np.isnan(x[0]) else float(x[0]) for name, x in zip(names, exact, strict=True)}
        return msgspec.structs.replace(evidence, **figures)

    def split(self, search: Search, nodes: list[Node], choices: Sequence[Choice]) -> dict[int, Any]:
        """As `with_children`."""
        divisions = search.divide([choice.members for choice in choices], [choice.test for choice in choices])
        choices = [c._replace(evidence=self.restated(c.evidence, d)) for c, d in zip(choices, divisions, strict=True)]
        return with_children(nodes, choices, divisions, self.splitter)

    def grow(self, max_depth: int) -> GrownTree:
        nodes, level, search = [Node(None, 0, self.root)], {0: self.members}, self.search()

        def stop(number: int, why: Stop) -> None:
            nodes[number] = msgspec.structs.replace(nodes[number], stop=why)

        for _ in with_progress(range(max_depth + 1), "Growing level", max_depth + 1):
            totals, numbers = Totals.of(nodes[number].outcome for number in level), list(level)
            for number, pure in zip(numbers, self.response.is_pure(totals), strict=True):
                if why := self._too_soon(nodes[number], pure, max_depth):
                    stop(number, why)
                    del level[number]
            if not level:
                break
            forced, choices = self.options.force_first if 0 in level else None, []
            offers = search.offers(list(level.values()), totals[np.isin(numbers, list(level))], not forced)
            for place, (number, rows) in enumerate(level.items()):
                if isinstance(verdict := self._choose(offers, place, forced), Stop):
                    stop(number, verdict)
                else:
                    choices.append(
                        Choice(number, rows, offers.test(place, verdict), Evidence.of(offers.proposal(place, verdict)))
                    )
            if not (level := self.split(search, nodes, choices)):
                break
        return GrownTree(nodes, self.columns, self.response)

    def _too_soon(self, node: Node, pure: bool, max_depth: int) -> Stop | None:
        if pure:
            return Stop("pure: every row has the same outcome")
        if node.depth >= max_depth:
            return Stop(f"at the depth limit (max_depth {max_depth})")
        if node.outcome.n < self.min_parent:
            return Stop(f"too small to split (min_parent {count(self.min_parent)})")
        return None

    def _choose(self, offers: Offers, node: int, forced: str | None) -> int | Stop:
        """The predictor to split by, or why there is none."""
        wanted = f"groups of at least {count(self.task.min_child)} (min_child)" + " with enough of each arm" * bool(
            self.task.quotas
        )
        if forced is not None:
            predictor = list(self.columns).index(forced)
            if np.isnan(offers.merit[node, predictor]):
                return Stop(f"{forced} gives no {wanted}")
            return offers.proposal(node, predictor).stop or predictor
        best = offers.best(node)
        if best is None:
            if self.columns and offers.varying[node] and not self.splitter.method.batch:
                return Stop(f"{self.splitter.method.name} proposes no split into {wanted}")
            return Stop(f"no predictor gives {wanted}" if self.columns else "there is no usable predictor")
        proposal, judge = offers.proposal(node, best), self.splitter.method.judge
        verdict = judge and self.splitter.guarded(judge, proposal, int(offers.varying[node]))
        return verdict or proposal.stop or best


def with_children(
    nodes: list[Node], choices: Sequence[Choice], divisions: Sequence[Division], by: Configured[Any]
) -> dict[int, Any]:
    """Split the nodes, append their children, and return each child's members."""
    level: dict[int, Any] = {}
    for choice, (split, children) in zip(choices, divisions, strict=True):
        if len(children) < 2 or not all(outcome.n for _, outcome in children):
            raise by.fault(f"proposed a split by {split.test.column!r} that leaves a child empty")
        parent, numbers = nodes[choice.node], tuple(range(len(nodes), len(nodes) + len(children)))
        nodes[choice.node] = Node(parent.parent, parent.depth, parent.outcome, split, choice.evidence, numbers)
        nodes += [Node(choice.node, parent.depth + 1, summary) for _, summary in children]
        level |= {number: rows for number, (rows, _) in zip(numbers, children, strict=True)}
    if len(nodes) > MOST_NODES:
        raise SegmentError(f"The tree has passed {MOST_NODES:,} nodes. Raise min_child, or lower max_depth.")
    return level
