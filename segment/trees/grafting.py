"""Growing below a node of a finished tree, and regrowing a steered tree around what was settled by hand."""

from dataclasses import replace

import msgspec

from segment.base.wording import counted
from segment.columns.sample import Sample
from segment.columns.splits import values_of
from segment.outcomes.choosing import rooted
from segment.outcomes.totals import Totals
from segment.registry.configured import configure
from segment.registry.contracts import Grower
from segment.registry.proposals import Stop
from segment.sources.memory_counting import MemoryCounter
from segment.trees.nodes import GrownTree, Node
from segment.trees.record import TreeRecord


def depth_limit(record: TreeRecord) -> int:
    limit = record.recipe.options.max_depth
    return record.recipe.plan().splitter.method.max_depth if limit is None else limit


def grown_below(record: TreeRecord, sample: Sample, number: int, levels: int) -> GrownTree:
    tree = replace(record.grown(), columns=sample.columns)
    nodes, rows = (
        list(tree.nodes),
        next(r for n, r, _ in tree.walk(values_of(sample.features), len(sample)) if n == number),
    )
    below = _subtree(record, sample.take(rows), levels, None)
    reached = Stop(f"{counted(levels, 'level')} below the node that was grown")
    ends = [msgspec.structs.replace(n, stop=reached) if n.depth == levels else n for n in below.nodes]
    _graft(nodes, number, below.with_nodes(ends))
    nodes[number] = msgspec.structs.replace(nodes[number], levels=levels)
    return tree.with_nodes(nodes)


def kept_nodes(record: TreeRecord) -> set[int]:
    """Those that were settled by hand, and those above a change, without which it would have no place."""
    kept: set[int] = set()
    for number in reversed(range(len(record.nodes))):
        node = record.nodes[number]
        if node.fixed or any(child in kept or record.nodes[child].levels for child in node.children):
            kept.add(number)
    return kept


def replayed(record: TreeRecord, sample: Sample) -> GrownTree:
    """On a part of the rows: the kept nodes as they are, and all below them grown again."""
    tree, kept = replace(record.grown(), columns=sample.columns), kept_nodes(record)
    counter, nodes = MemoryCounter(sample, tree.response), list(tree.nodes)
    rows = {number: own for number, own, _ in tree.walk(values_of(sample.features), len(sample))}
    options = record.recipe.options
    waiting = [(0, options.max_depth if options.max_leaves else depth_limit(record), bool(options.max_leaves))]
    for number, deepest, by_leaves in waiting:
        node = nodes[number]
        if node.levels:
            deepest, by_leaves = node.depth + node.levels, False
        if number not in kept:
            levels = None if deepest is None else max(deepest - node.depth, 0)
            leaves = len(tree.leaves_under(number)) if by_leaves else None
            _graft(nodes, number, _subtree(record, sample.take(rows[number]), levels, leaves))
        elif all(len(rows[child]) for child in node.children):
            nodes[number] = msgspec.structs.replace(node, outcome=counter.summary_of(rows[number]))
            waiting += [(child, deepest, by_leaves) for child in node.children]
        else:
            nodes[number] = Node(
                node.parent, node.depth, counter.summary_of(rows[number]), stop=Stop("a child is empty")
            )
    return replace(tree, response=rooted(tree.response, Totals.of([nodes[0].outcome]))).with_nodes(nodes)


def _subtree(record: TreeRecord, sample: Sample, levels: int | None, leaves: int | None) -> GrownTree:
    plan, whole = record.recipe.plan(), record.nodes[0].outcome.n
    shares = {name: getattr(plan.options, name) for name in ("min_parent", "min_child")}
    sizes = {name: max(size * whole, 1) for name, size in shares.items() if size < 1}
    options = msgspec.structs.replace(plan.options, max_depth=levels, max_leaves=leaves, force_first=None, **sizes)
    grower = configure(Grower, "greedy", {}) if plan.options.max_leaves and leaves is None else plan.grower
    sample = replace(sample, features=[f for f in sample.features if f.column.name not in record.added])
    return replace(plan, grower=grower, options=options).fit(MemoryCounter(sample, record.outcome.response()))[0]


def _graft(nodes: list[Node], at: int, subtree: GrownTree) -> None:
    places, above = [at, *range(len(nodes), len(nodes) + len(subtree.nodes) - 1)], nodes[at]
    moved = [
        msgspec.structs.replace(
            node,
            parent=above.parent if node.parent is None else places[node.parent],
            depth=above.depth + node.depth,
            children=tuple(places[child] for child in node.children),
        )
        for node in subtree.nodes
    ]
    nodes[at] = moved[0]
    nodes += moved[1:]
