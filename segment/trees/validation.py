"""How a tree does on rows that it was not grown on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from segment.base.arrays import Floats, Ints, tally
from segment.base.work import in_parallel
from segment.columns.sample import Sample
from segment.columns.splits import values_of
from segment.outcomes.accounts import HeldOut
from segment.outcomes.totals import Totals
from segment.sources.folds import Fold, deal
from segment.trees.nodes import GrownTree, Structure
from segment.trees.sizes import Sizes, Tried

_BARE = "In some folds no segments were found, which lowers the held-out figures. The evidence for this tree is thin."
_SAME_PLACE = 0.5  # the share of their rows that two nodes must have in common
_SAME_SEGMENT = 0.75  # Hennig's (2007) overlap for a stable cluster


def on_test_sample(tree: GrownTree, sample: Sample, notes: list[str]) -> HeldOut:
    actual = tree.totals_on(sample, tree.totals.centre[0])
    return _pooled(tree, [(tree, actual)], actual, 0, notes=notes)


def cross_validate(
    tree: GrownTree,
    sample: Sample,
    refit: Callable[[Sample], GrownTree],
    folds: int,
    seed: int,
    watch: Callable[[GrownTree, Sample], None],
    sizes: Sizes,
) -> HeldOut:
    """Regrow the tree without each fold, and score the fold.

    A regrown tree has segments of its own. Each lends its held-out rows to this tree's nodes, in the proportions in
    which they share its training rows. A segment that is found again therefore gets its own held-out rate, and one
    that was luck gets the rate of whatever took its place.
    """
    trials, centre = [], tree.totals.centre[0]
    cells, (cases, splits, segments) = np.zeros_like(tree.totals.cells), np.zeros((3, len(tree.nodes)))
    ours = _leaves(tree, sample)

    def trial(fold: Fold) -> tuple[GrownTree, Totals, Floats, Sample, Tried]:
        training, held_out = fold.of(sample)
        regrown = refit(training)
        actual, shared = (
            regrown.totals_on(held_out, centre),
            _shared_cases(tree, ours[fold.training_rows], regrown, training),
        )
        return regrown, actual, shared, held_out, sizes.tried(regrown, actual, training, held_out)

    for regrown, actual, shared, held_out, tried in in_parallel(
        trial, deal(sample, folds, seed), len(sample), "Validating: fold"
    ):
        watch(regrown, held_out)
        trials.append((regrown, actual))
        sizes.add(tried)
        lent = shared[:, regrown.leaves] / shared[0, regrown.leaves]
        cases, cells = cases + lent @ actual.n[regrown.leaves], cells + lent @ actual.cells[regrown.leaves]
        splits, segments = splits + _recurs(tree, regrown, shared), segments + _set_apart(shared[:, regrown.leaves])
    recurrence = [n / len(trials) if node.split else None for n, node in zip(splits.tolist(), tree.nodes, strict=True)]
    own, again = Totals(cases, cells, np.full(len(cases), centre)), (segments / len(trials)).tolist()
    bare = sum(len(grown.nodes) == 1 for grown, _ in trials) * (len(tree.nodes) > 1)
    notes = [_BARE] * bool(bare)
    return _pooled(
        tree, trials, own, folds, notes=notes, recurrence=recurrence, found_again=again, sizes=sizes.result()
    )


def _set_apart(shared: Floats) -> Floats:
    """For each node, whether the other tree's leaves that lie mostly within it make up much the same cases."""
    inside = shared > shared[0] / 2
    both, theirs = (shared * inside).sum(1), inside @ shared[0]
    return np.asarray((both > 0) & (both >= _SAME_SEGMENT * (shared.sum(1) + theirs - both)), float)


def _leaves(tree: Structure, sample: Sample) -> Ints:
    return tree.assign(values_of(sample.features), len(sample))[0].astype(np.intp)


def _shared_cases(tree: Structure, first: Ints, other: Structure, sample: Sample) -> Floats:
    """The cases that each node of one tree shares with each node of another. `first` are their leaves in the one."""
    second = _leaves(other, sample)
    size = len(tree.nodes) * len(other.nodes)
    shared = tally(first * len(other.nodes) + second, size, sample.frequency).reshape(len(tree.nodes), -1)
    return other.summed_upwards(tree.summed_upwards(shared).T).T


def found_again(old: Structure, new: Structure, as_old_reads_it: Sample, sample: Sample) -> int:
    """How many of the old tree's segments the new one also sets apart."""
    return int(
        _set_apart(_shared_cases(old, _leaves(old, as_old_reads_it), new, sample)[:, new.leaves])[old.leaves].sum()
    )


def _recurs(tree: GrownTree, other: GrownTree, shared: Floats) -> Floats:
    """For each node, whether the other tree splits much the same rows by the same column."""
    ours, theirs = (np.array([n.split.test.column if n.split else "" for n in g.nodes]) for g in (tree, other))
    overlap = shared / (shared[:, :1] + shared[:1] - shared)
    return np.asarray(((overlap >= _SAME_PLACE) & (ours[:, None] == theirs)).any(1), float)


def _pooled(tree: GrownTree, trials: list[tuple[GrownTree, Totals]], own: Totals, folds: int, **more: Any) -> HeldOut:
    """`trials` are trees with their sums on rows held out from them, and `own` is those rows' sums in this tree."""
    response, n = tree.response, float(own.n[0])
    leaves = [(grown.totals[grown.leaves], actual[grown.leaves]) for grown, actual in trials]
    risk, error = response.risk(np.sum([response.loss(*pair).sum(0) for pair in leaves], axis=0), own[:1])
    baseline, _ = response.risk(np.sum([response.loss(g.totals[:1], a[:1])[0] for g, a in trials], axis=0), own[:1])
    estimates = [None if np.isnan(value) else value for value in response.estimate(own).tolist()]
    more |= {"figures": response.assess(leaves), "cells": [] if folds else own.cells.tolist()}
    return HeldOut(folds, n, risk, error, baseline, own.n.tolist(), estimates, **more)
