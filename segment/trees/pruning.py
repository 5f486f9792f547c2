"""Making a tree smaller: by cost and complexity (Breiman et al. 1984), or to a number of leaves."""

from collections.abc import Callable

import msgspec
import numpy as np

from segment.base.arrays import Flags, Floats
from segment.base.work import with_progress
from segment.columns.sample import Sample
from segment.registry.contracts import Stop
from segment.trees.folds import folds_of
from segment.trees.nodes import Grown, risk_and_error

_TIE = 1e-9
FOLDS = 10


class Step(msgspec.Struct, frozen=True):
    """One tree of the pruning sequence. It is the best for every complexity from `cp` up to the step before."""

    cp: float
    leaves: int
    risk: float
    held_out_risk: float | None = None
    held_out_se: float | None = None
    chosen: bool = False


def complexities(tree: Grown) -> Floats:
    """For each node, the complexity from which it is a leaf, as a share of the root's risk for each leaf saved."""
    risk = tree.losses()[:, 0]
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


def _leaves_at(tree: Grown, limits: Floats, cp: Floats) -> Flags:
    """Complexities x nodes: whether the node is a leaf of the tree pruned at that complexity."""
    above = np.array([np.inf if node.parent is None else limits[node.parent] for node in tree.nodes])
    reach = cp[:, None] * (1 + _TIE)
    return (limits <= reach) & (reach < above)


def prune_at(tree: Grown, cp: float) -> Grown:
    weak = np.flatnonzero(complexities(tree) <= cp * (1 + _TIE))
    return tree.cut_back(weak.tolist(), Stop("pruned: its split lowers the risk too little"))


def sequence(tree: Grown) -> list[Step]:
    """The nested best subtrees, from the root alone upwards."""
    limits = complexities(tree)
    cps = np.unique(limits)[::-1]
    cps = cps[np.append(True, cps[1:] < cps[:-1] * (1 - _TIE))]
    risks, leaves = tree.losses()[:, 0] / tree.n[0], _leaves_at(tree, limits, cps)
    return [Step(float(cp), int(at.sum()), float(risks[at].sum())) for cp, at in zip(cps, leaves, strict=True)]


def prune_by_risk(
    tree: Grown, sample: Sample, regrow: Callable[[Sample], Grown], errors: float, folds: int, seed: int
) -> tuple[Grown, list[Step]]:
    """The smallest subtree whose cross-validated risk is within so many standard errors of the least."""
    steps = sequence(tree)
    if len(tree.nodes) == 1:
        return tree, steps
    cps = np.array([step.cp for step in steps])
    typical = np.append(1e6, np.sqrt(cps[1:] * cps[:-1]))  # the middle of each subtree's range
    losses = np.zeros((len(steps), 2))
    for training, held_out in with_progress(folds_of(sample, folds, seed), "Pruning: fold", folds):
        grown = regrow(training)
        losses += _leaves_at(grown, complexities(grown), typical) @ grown.losses(grown.summaries(held_out), tree.loss)
    risks = [risk_and_error(loss, sample.cases) for loss in losses]
    least, error = min(risks)
    chosen = next(i for i, (risk, _) in enumerate(risks) if risk <= (least + errors * error) * (1 + _TIE))
    steps = [Step(s.cp, s.leaves, s.risk, *risks[i], chosen=i == chosen) for i, s in enumerate(steps)]
    return prune_at(tree, steps[chosen].cp), steps


def misfit(tree: Grown) -> Floats:
    """Each node's deviance, or squared error. Unlike risk, it rewards segments that differ only in their rates."""
    if tree.loss is None:
        return tree.losses()[:, 0]
    # Costs and priors enter as class weights.
    mass = tree.mass * tree.loss.sum(1)
    shares = np.divide(mass, mass.sum(1, keepdims=True), out=np.ones_like(mass), where=mass > 0)
    return np.asarray(-(mass * np.log(shares)).sum(1))


def best_subtree(tree: Grown, most_leaves: int) -> Grown:
    """The subtree of least misfit among those with at most so many leaves, by dynamic programming."""
    if len(tree.leaves) <= most_leaves:
        return tree
    own = misfit(tree)
    least: dict[int, Floats] = {}  # [k] is the least misfit of the node's subtree with exactly k leaves
    given: dict[int, list[Floats]] = {}  # for each child in turn, the leaves that it gets out of each total
    for number in reversed(range(len(own))):
        best, given[number] = np.zeros(1), []
        for child in tree.nodes[number].children:
            best, share = _combine(best, least.pop(child), most_leaves)
            given[number].append(share)
        least[number] = np.concatenate([[np.inf, own[number]], best[2:]])
    ends, waiting = [], [(0, int(least[0].argmin()))]
    for number, leaves in waiting:
        if leaves == 1:
            ends.append(number)
            continue
        for child, share in reversed(list(zip(tree.nodes[number].children, given[number], strict=True))):
            waiting.append((child, int(share[leaves])))
            leaves -= int(share[leaves])
    return tree.cut_back(ends, Stop(f"other splits are worth more (max_leaves {most_leaves})"))


def _combine(first: Floats, second: Floats, most: int) -> tuple[Floats, Floats]:
    size = min(len(first) + len(second) - 1, most + 1)
    best, share = np.full(size, np.inf), np.zeros(size)
    for leaves in range(1, min(len(second), size)):
        total = first[: size - leaves] + second[leaves]
        better = np.flatnonzero(total < best[leaves : leaves + len(total)])
        best[better + leaves], share[better + leaves] = total[better], leaves
    return best, share
