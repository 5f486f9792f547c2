"""Making a tree smaller by cost and complexity (Breiman et al. 1984)."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Flags, Floats
from segment.base.work import with_progress
from segment.columns.sample import Sample
from segment.outcomes.totals import Totals
from segment.sources.folds import folds_of
from segment.trees.nodes import GrownTree

_TIE = 1e-9
Loss = Callable[[Totals, Totals], Any]


class Step(msgspec.Struct, frozen=True):
    """One tree of the pruning sequence. It is the best for every complexity from `cp` up to the step before."""

    cp: float
    leaves: int
    risk: float
    held_out_risk: float | None = None
    held_out_se: float | None = None
    chosen: bool = False
    by_deviance: bool = False


def complexities(tree: GrownTree, loss: Loss) -> Floats:
    """For each node, the complexity from which it is a leaf, as a share of the root's risk for each leaf saved."""
    risk = loss(tree.totals, tree.totals)[:, 0]
    own = np.zeros(len(risk))
    # Bottom up, each subtree is a list of (complexity, risk removed, leaves added), rising in complexity.
    steps: dict[int, list[tuple[float, float, int]]] = {}
    for number in reversed(range(len(risk))):
        children = tree.nodes[number].children
        if children:
            below = sorted(step for child in children for step in steps.pop(child, ()))
            gain, added = risk[number] - risk[list(children)].sum(), len(children) - 1
            while below and below[-1][0] >= gain / added:  # a stronger split below lives as long as this one
                _, more, extra = below.pop()
                gain, added = gain + more, added + extra
            own[number] = gain / added
            steps[number] = [*below, (gain / added, gain, added)]
    own = np.where(own > _TIE * risk[0], own / (risk[0] or 1), 0)
    for number, node in enumerate(tree.nodes):
        if node.parent is not None:
            own[number] = min(own[number], own[node.parent])
    return own


def _leaves_at(tree: GrownTree, limits: Floats, cp: Floats) -> Flags:
    """Complexities x nodes: whether the node is a leaf of the tree pruned at that complexity."""
    above = np.array([np.inf if node.parent is None else limits[node.parent] for node in tree.nodes])
    reach = cp[:, None] * (1 + _TIE)
    return (limits <= reach) & (reach < above)


def prune_at(tree: GrownTree, cp: float, loss: Loss) -> GrownTree:
    weak = np.flatnonzero(complexities(tree, loss) <= cp * (1 + _TIE))
    return tree.cut_back(weak.tolist(), "pruned: its split lowers the risk too little")


def sequence(tree: GrownTree, loss: Loss) -> list[Step]:
    """The nested best subtrees, from the root alone upwards."""
    limits, losses = complexities(tree, loss), loss(tree.totals, tree.totals)
    cps = np.unique(limits)[::-1]
    cps = cps[np.append(True, cps[1:] < cps[:-1] * (1 - _TIE))]
    return [
        Step(float(cp), int(at.sum()), tree.response.risk(losses[at].sum(0), tree.totals[:1])[0])
        for cp, at in zip(cps, _leaves_at(tree, limits, cps), strict=True)
    ]


def prune_by_risk(
    tree: GrownTree, sample: Sample, regrow: Callable[[Sample], GrownTree], errors: float, folds: int, seed: int
) -> tuple[GrownTree, list[Step]]:
    """The smallest subtree whose cross-validated risk is within so many standard errors of the least.

    Segments of a rare event may all predict the same class. So where the risk keeps no split, the deviance decides.
    """
    response = tree.response
    if len(tree.nodes) == 1:
        return tree, sequence(tree, response.loss)
    trials = [
        (grown := regrow(training), grown.totals_on(held_out, tree.totals.centre[0]))
        for training, held_out in with_progress(folds_of(sample, folds, seed), "Pruning: fold", folds)
    ]
    pruned, steps = _pruned(tree, trials, errors, lambda each: each.response.loss)
    if len(pruned.nodes) == 1 and response.log_loss(tree.totals, tree.totals) is not None:
        finer, others = _pruned(tree, trials, errors, lambda each: each.response.log_loss)
        if len(finer.nodes) > 1:
            return finer, [msgspec.structs.replace(step, by_deviance=True) for step in others]
    return pruned, steps


def _pruned(
    tree: GrownTree, trials: list[tuple[GrownTree, Totals]], errors: float, loss_of: Callable[[GrownTree], Loss]
) -> tuple[GrownTree, list[Step]]:
    steps = sequence(tree, loss := loss_of(tree))
    cps = np.array([step.cp for step in steps])
    typical = np.append(1e6, np.sqrt(cps[1:] * cps[:-1]))  # the middle of each subtree's range
    losses = np.zeros((len(steps), 2))
    for grown, actual in trials:
        losses += _leaves_at(grown, complexities(grown, loss_of(grown)), typical) @ loss(grown.totals, actual)
    risks = [tree.response.risk(each, tree.totals[:1]) for each in losses]
    least, error = min(risks)
    chosen = next(i for i, (risk, _) in enumerate(risks) if risk <= (least + errors * error) * (1 + _TIE))
    steps = [Step(s.cp, s.leaves, s.risk, *risks[i], chosen=i == chosen) for i, s in enumerate(steps)]
    return prune_at(tree, steps[chosen].cp, loss), steps
