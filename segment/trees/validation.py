"""How a tree does on rows that it was not grown on."""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from segment.base.arrays import Floats, tally
from segment.base.work import with_progress
from segment.columns.sample import Sample
from segment.outcomes.ranking import Ranking, rank
from segment.outcomes.summary import Summary
from segment.trees.folds import folds_of
from segment.trees.nodes import Grown, risk_and_error, values_of

_SAME_PLACE = 0.5  # the share of their rows that two nodes must have in common


class HeldOut(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Held-out figures. Lists follow the tree's nodes."""

    folds: int  # 0 for a test sample
    n: float
    risk: float
    risk_se: float
    baseline_risk: float  # of predicting the same for everyone
    cases: list[float]
    levels: list[float | None]  # event rates, or means
    recurrence: list[float | None] = []
    table: list[list[float]] = []  # actual by predicted class
    auc: float | None = None
    gains: list[float] = []
    roc: list[float] = []
    notes: list[str] = []

    @property
    def method(self) -> str:
        return f"{self.folds}-fold cross-validation" if self.folds else "a test sample"


class _Trial:
    """One tree on the rows held out from it."""

    def __init__(self, tree: Grown, sample: Sample, event: int | None, loss: Floats | None) -> None:
        summaries: list[Summary] = tree.summaries(sample)
        leaves, losses = tree.leaves, tree.losses(summaries, loss)
        self.losses, self.baseline = losses[leaves].sum(0), losses[0]
        self.cases = np.array([summary.n for summary in summaries])
        self.table = np.zeros((sample.classes, sample.classes))
        self.ranking: Ranking | None = None
        if event is None:
            self.mass, self.amount = self.cases, self.cases * [summary.mean for summary in summaries]
            return
        mass = np.array([summary.weighted or summary.counts for summary in summaries])
        self.mass, self.amount = mass.sum(1), mass[:, event]
        np.add.at(self.table.T, tree.predicted[leaves], np.array([summary.counts for summary in summaries])[leaves])
        self.ranking = rank(tree.level(event)[leaves], self.amount[leaves], self.mass[leaves])


def on_test_sample(tree: Grown, sample: Sample, event: int | None, notes: list[str]) -> HeldOut:
    trial = _Trial(tree, sample, event, tree.loss)
    return _pooled([trial], np.array([trial.cases, trial.mass, trial.amount]), 0, [], notes)


def cross_validate(
    tree: Grown, sample: Sample, event: int | None, refit: Callable[[Sample], Grown], folds: int, seed: int
) -> HeldOut:
    """Regrow the tree without each fold, and score the fold.

    A regrown tree has segments of its own. Each lends its held-out rows to this tree's nodes, in the proportions in
    which they share its training rows. A segment that is found again therefore gets its own held-out rate, and one
    that was luck gets the rate of whatever took its place.
    """
    trials, totals, found_again = [], np.zeros((3, len(tree.nodes))), np.zeros(len(tree.nodes))
    for training, held_out in with_progress(folds_of(sample, folds, seed), "Validating: fold", folds):
        regrown = refit(training)
        trials.append(trial := _Trial(regrown, held_out, event, tree.loss))
        shared = _shared_cases(tree, regrown, training)
        lent = shared[:, regrown.leaves] / shared[0, regrown.leaves]
        totals += np.array([trial.cases, trial.mass, trial.amount])[:, regrown.leaves] @ lent.T
        found_again += _recurs(tree, regrown, shared)
    recurrence = [
        n / len(trials) if node.split else None for n, node in zip(found_again.tolist(), tree.nodes, strict=True)
    ]
    return _pooled(trials, totals, folds, recurrence, [])


def _shared_cases(tree: Grown, other: Grown, sample: Sample) -> Floats:
    """The cases that each node of one tree shares with each node of another."""
    values = values_of(sample.features)
    first, second = (grown.assign(values, len(sample))[0].astype(np.intp) for grown in (tree, other))
    size = len(tree.nodes) * len(other.nodes)
    shared = tally(first * len(other.nodes) + second, size, sample.frequency).reshape(len(tree.nodes), -1)
    for grown, rows in ((tree, shared), (other, shared.T)):
        for number in range(len(grown.nodes) - 1, 0, -1):
            rows[grown.nodes[number].parent] += rows[number]
    return shared


def _recurs(tree: Grown, other: Grown, shared: Floats) -> Floats:
    """For each node, whether the other tree splits much the same rows by the same column."""
    ours, theirs = (np.array([n.split.test.column if n.split else "" for n in g.nodes]) for g in (tree, other))
    overlap = shared / (shared[:, :1] + shared[:1] - shared)
    return np.asarray(((overlap >= _SAME_PLACE) & (ours[:, None] == theirs)).any(1), float)


def _pooled(
    trials: list[_Trial], totals: Floats, folds: int, recurrence: list[float | None], notes: list[str]
) -> HeldOut:
    cases, mass, amount = totals
    n = float(sum(trial.cases[0] for trial in trials))
    risk, error = risk_and_error(_total(trial.losses for trial in trials), n)
    baseline = float(_total(trial.baseline for trial in trials)[0] / n)
    levels = [a / m if m > 0 else None for a, m in zip(amount.tolist(), mass.tolist(), strict=True)]
    table = _total(trial.table for trial in trials).tolist()
    held_out = HeldOut(folds, n, risk, error, baseline, cases.tolist(), levels, recurrence, table, notes=notes)
    rankings = [trial.ranking for trial in trials if trial.ranking]
    if not rankings:
        return held_out
    gains, roc, auc = Ranking.mean(rankings)
    return msgspec.structs.replace(held_out, auc=auc, gains=gains.tolist(), roc=roc.tolist())


def _total(arrays: Iterable[Floats]) -> Floats:
    return np.asarray(np.sum(list(arrays), axis=0))
