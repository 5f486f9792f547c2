"""An analyst's own changes to a tree."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Ints
from segment.base.errors import SegmentError
from segment.base.wording import count, quoted
from segment.columns.column import Column
from segment.columns.divisions import Test, branch, branches, named_groups, refuse_scattered, stated_children
from segment.columns.encoding import points_on
from segment.columns.splits import values_of
from segment.registry.proposals import Stop
from segment.sources.memory_counting import MemoryCounter
from segment.trees.growing import Choice, Greedy
from segment.trees.nodes import Evidence, GrownTree, Structure
from segment.trees.row_search import RowSearch
from segment.trees.tables import FIGURES


def node_number(tree: Structure, node: object) -> int:
    if isinstance(node, bool) or not isinstance(node, int | np.integer) or not 0 <= node < len(tree.nodes):
        raise SegmentError(f"There is no node {node!r}. This tree's nodes run from 0 to {len(tree.nodes) - 1}.")
    return int(node)


def _rows_of(tree: GrownTree, grower: Greedy, node: int) -> Ints:
    walk = tree.walk(values_of(grower.counter.sample.features), len(grower.counter.sample))
    return next(rows for number, rows, _ in walk if number == node)


def competitors(tree: GrownTree, grower: Greedy, node: int) -> pl.DataFrame:
    members = [_rows_of(tree, grower, node)]
    offers = grower.search().offers(members, tree.totals[[node]])
    split, columns = tree.nodes[node].split, list(grower.columns.values())
    rows = []
    while (best := offers.best(0)) is not None:
        column, test, evidence = columns[best], offers.test(0, best), Evidence.of(offers.proposal(0, best))
        if tree.response.scored:
            evidence = grower.restated(evidence, grower.counter.divide(members, [test])[0]) or evidence
        row = {"column": column.name, "branches": branches(test, column), **evidence.figures()}
        rows.append(row | {"chosen": split is not None and split.test.column == column.name})
        offers.merit[0, best] = np.nan
    return pl.DataFrame(rows, {"column": pl.String, "branches": pl.String, **FIGURES, "chosen": pl.Boolean})


def split_by_hand(
    tree: GrownTree, grower: Greedy, node: int, name: str, cuts: Iterable[Any] | None, groups: Iterable[Any] | None
) -> GrownTree:
    """The node, with whatever lay below it, replaced by one split."""
    rows, column, search = _rows_of(tree, grower, node), grower.columns[name], grower.search()
    if cuts is None and groups is None:
        offers, predictor = search.offers([rows], tree.totals[[node]]), list(grower.columns).index(name)
        if np.isnan(offers.merit[0, predictor]):
            raise SegmentError(
                f"{name!r} gives no split of node {node} into groups of at least {count(grower.task.min_child)}. "
                "Give cuts= or groups= of your own, or choose another column."
            )
        if stop := offers.proposal(0, predictor).stop:
            raise SegmentError(f"Node {node} cannot be split by {name!r}: {stop.reason}. Give cuts= or groups=.")
        choice = Choice(node, rows, offers.test(0, predictor), Evidence.of(offers.proposal(0, predictor)))
    else:
        assert isinstance(grower.counter, MemoryCounter)
        search = RowSearch(grower.counter, grower.splitter, grower.task)  # the cuts need not fall between bins
        choice = Choice(node, rows, _stated_test(column, grower.counter.values(name, rows), cuts, groups, node), None)
    nodes = list(tree.nodes)
    for child in grower.split(search, nodes, [choice]):
        nodes[child] = msgspec.structs.replace(
            nodes[child], stop=Stop("made by hand, and not grown further"), fixed=True
        )
    return GrownTree(nodes, grower.columns, tree.response).with_nodes(nodes)


def pruned_by_hand(tree: GrownTree, at: list[int]) -> GrownTree:
    marked = [msgspec.structs.replace(node, fixed=True) if i in at else node for i, node in enumerate(tree.nodes)]
    return replace(tree, nodes=marked).cut_back(at, "pruned by hand")


def _stated_test(
    column: Column, values: Array, cuts: Iterable[Any] | None, groups: Iterable[Any] | None, node: int
) -> Test:
    """Missing values get a child of their own, unless a group lists None. So do the categories left unlisted."""
    child = stated_children(column, cuts, groups)
    if column.level == "continuous":
        assert cuts is not None
        points = points_on(column, cuts)
        test = Test(column.name, cuts=points, missing=len(points) + 1 if np.isnan(values).any() else None)
    else:
        size = len(column.categories)
        held = np.bincount(values, minlength=size + 1) > 0
        for part in (slice(size), slice(size, None)):
            child[part][held[part] & (child[part] < 0)] = child.max() + 1
        refuse_scattered(column, child[:size][child[:size] >= 0])
        missing = int(child[size]) if child[size] >= 0 else None
        test = Test(column.name, groups=named_groups(column, child[:size], child.max() + 1), missing=missing)
    sizes = np.bincount(test.place(values, column), minlength=test.children + 1)[:-1]
    if len(sizes) < 2 or not sizes.all():
        empty = [branch(test, int(child), column).text() for child in np.flatnonzero(sizes == 0)]
        problem = f"has no rows with {quoted(empty, 'or')}" if empty else "would have a single child"
        raise SegmentError(f"Node {node} {problem}. Choose other cuts or groups.")
    return test
