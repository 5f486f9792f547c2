"""From the rows to a teacher, and from its scores to a tree."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import segment as sg
from segment.plugin import Branch, Floats, GrownTree, Growth, Ints, Predictor
from segment_distilled.bins import Bins, binned
from segment_distilled.cases import Cases, cases_of
from segment_distilled.teacher import Teacher, beats_chance

if TYPE_CHECKING:
    from segment_distilled.search import Fork

_SPARE_LEVELS = 2  # beyond those of a balanced tree; more make rules longer, and rank no better
_FEWEST_CASES = 40  # below which the teacher can split nothing


def grow(growth: Growth, settings: sg.Settings) -> GrownTree:
    from segment_distilled.search import Problem, best_tree

    leaves, rows = growth.max_leaves, growth.rows()
    assert leaves is not None
    depth = math.ceil(math.log2(leaves)) + _SPARE_LEVELS if growth.max_depth is None else growth.max_depth
    if leaves == 1 or depth == 0:
        return growth.tree_of(None, "max_leaves or max_depth allows no split")
    cases = cases_of(rows, growth.columns.values())
    if why := _nothing_to_learn(cases):
        return growth.tree_of(None, why)
    scores = Teacher.of(cases, growth.task.seed).scores(cases.table)
    first = None if growth.force_first is None else list(growth.columns).index(growth.force_first)
    if not beats_chance(cases, scores):
        if first is None:
            return growth.tree_of(
                None, "on held-out rows, boosting is not clearly better than chance; CHAID needs fewer cases"
            )
        leaves = 2
    problem = Problem(
        cases.table,
        _figures(cases, scores.mean(0)),
        np.array([own.size for own in cases.bins]),
        np.array([own.column.level == "nominal" for own in cases.bins]),
        _with_margin(growth.task.min_child, cases),
        _with_margin(growth.min_parent, cases),
        depth,
    )
    found = best_tree(problem, leaves, first)
    root = _branch(found, cases.bins, rows.predictors, np.arange(len(rows.outcome)))
    reason = (
        f"no more splits fit in {leaves} segments and {depth} levels"
        if root
        else "no split gives groups that are large enough"
    )
    return growth.tree_of(root, reason)


def ceiling(growth: Growth, new: Sequence[Predictor], settings: sg.Settings) -> Floats | None:
    """The teacher's amount for each new row, or its probability of each class."""
    cases = cases_of(growth.rows(), growth.columns.values())
    if _nothing_to_learn(cases):
        return None
    scores = Teacher.of(cases, growth.task.seed).scores(binned(cases.bins, new, np.arange(len(new[0].values)))).mean(0)
    if not cases.classes:
        return np.asarray(scores[:, 0])
    logs = np.column_stack([np.zeros(len(scores)), scores])[:, -cases.classes :]
    odds = np.exp(logs - logs.max(1, keepdims=True)) * _stands_for(cases)
    return np.asarray(odds / odds.sum(1, keepdims=True) / np.bincount(cases.taught_as))[:, cases.taught_as]


def _stands_for(cases: Cases) -> Ints:
    """By class."""
    return cases.stands_for[np.unique(cases.outcome, return_index=True)[1]]


def _nothing_to_learn(cases: Cases) -> str | None:
    if not cases.bins:
        return "there is no usable predictor"
    if len(cases.outcome) < _FEWEST_CASES:
        return f"it takes {_FEWEST_CASES} cases to distil a tree; try CHAID"
    return None if np.ptp(cases.outcome) else "too few cases differ in their outcome"


def _figures(cases: Cases, scores: Floats) -> Floats:
    """Near-certain cases and rare classes count for less: their log-odds differ widely, and to little purpose."""
    weight = cases.weight * cases.stands_for
    if cases.classes == 2:
        weight = weight / np.cosh(np.clip(scores[:, 0] + np.log(_stands_for(cases)) @ [-1, 1], -20, 20) / 2)
    if cases.classes > 2:
        shares = np.bincount(cases.outcome, weight) / weight.sum()
        scores = (scores - (scores @ shares)[:, None]) * np.sqrt(shares)
    return np.column_stack([cases.stands_for, weight, weight[:, None] * (scores - np.average(scores, 0, weight))])


def _with_margin(least: float, cases: Cases) -> float:
    """A sample must show three standard errors more, for all the rows to be sure to have enough."""
    unseen = int(cases.stands_for.max()) - 1
    return least + 3 * math.sqrt((least + 9 * unseen) * unseen)


def _branch(fork: "Fork | None", bins: list[Bins], predictors: Sequence[Predictor], rows: Ints) -> Branch | None:
    """With all the rows, since a sample may lack some of a node's categories, or its missing values."""
    if fork is None:
        return None
    own, values, left = bins[fork.column], predictors[fork.column].values[rows], fork.cell.lefts[fork.column]
    test, first = own.test(left, values)
    below, goes_first = (fork.left, fork.right)[:: 1 if first is left else -1], first[own.place(values)]
    return Branch(
        test,
        [_branch(f, bins, predictors, rows[side]) for f, side in zip(below, (goes_first, ~goes_first), strict=True)],
    )
