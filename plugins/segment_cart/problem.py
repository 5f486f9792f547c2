"""Every criterion in one form, so that one search serves them all.

Each row has a mass and a vector of scores. If a split parts the masses into L and R, and d is the difference between
the two sides' mean vectors, its gain is L R / (L + R) times a squared length of d.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Floats, Stack

Indexes = NDArray[np.int32]
Sides = NDArray[np.int8]  # 0 or 1 for a child, -1 for neither
Found = TypeVar("Found")

_WORK_PER_ROW = 2  # a scan costs several of numpy's passes, so threads pay at fewer rows
CASES, MASS, SCORES = 0, 1, 2  # the columns of a table of sums; the scores take all from the third on
TIE = 1e-10  # gains this close, in proportion, differ only by rounding
ONES = np.empty(0)  # stands for a column of ones


class Rule(IntEnum):
    SQUARES = 0  # sum of axis weight x d^2
    ABSOLUTE = 1  # (sum of |d|)^2 / 2
    LARGEST = 2  # 2 max d^2
    AGREEMENT = 3  # not a length: how far the two sides' summed scores differ


class Problem(NamedTuple):
    """A row's vector is `scores[label] * amount`. The types are fixed, so that each kernel is compiled once."""

    node: Indexes  # -1 leaves the row out
    label: Indexes
    scores: Floats
    amount: Floats
    mass: Floats
    cases: Floats
    axis_weights: Floats
    rule: int
    min_child: float
    nodes: int

    def blank_sums(self, height: int) -> Floats:
        return np.zeros((height, SCORES + self.scores.shape[1]))

    def stacked(self, stack: Stack) -> "Problem":
        """The same problem for each predictor of a stack."""
        if len(stack) == 1:
            return self
        first = np.arange(len(stack), dtype=np.int32)[:, None] * self.nodes
        node = (self.node + first * (self.node >= 0)).ravel()
        label = stack.repeated(self.label)
        amount, mass, cases = map(stack.repeated, (self.amount, self.mass, self.cases))
        return self._replace(
            node=node, label=label, amount=amount, mass=mass, cases=cases, nodes=self.nodes * len(stack)
        )

    @property
    def total_mass(self) -> float:
        return float(self.mass.sum()) if len(self.mass) else len(self.node)


def for_each_stack(level: sg.LevelRows, search: Callable[[Stack], Found]) -> list[Found]:
    return sg.in_parallel(search, level.stacks, _WORK_PER_ROW * max((len(s.values) for s in level.stacks), default=0))


def masses(level: sg.LevelRows) -> Floats:
    if level.weight is None:
        return cases(level)
    weight: Floats = level.weight / level.weight.max()  # their unit is arbitrary, and could overflow the gains
    return weight if level.frequency is None else weight * level.frequency


def cases(level: sg.LevelRows) -> Floats:
    return ONES if level.frequency is None else np.array(level.frequency, float)


def problem_of(level: sg.LevelRows, criterion: str, min_child: float) -> Problem:
    task, mass, node, nodes = level.task, masses(level), level.node.astype(np.int32, copy=False), len(level.members)
    if criterion == "ordered_twoing" and task.target != "ordinal":
        raise sg.SegmentError(
            f"Ordered twoing needs an ordinal target, and this one is {task.target}. "
            "Declare it ordinal, or choose another criterion."
        )
    if task.classes:
        label, amount = level.outcome.astype(np.int32), ONES
        scores, axis_weights, rule = _class_scores(task, criterion)
        if task.priors is not None:
            totals = np.bincount(label, mass if len(mass) else None, task.classes)
            scale = np.divide(task.priors, totals, out=np.zeros(task.classes), where=totals > 0)
            mass = scale[label] * (mass if len(mass) else 1)
    else:
        label, amount = np.zeros_like(node), _centred(level.outcome, node)
        scores, axis_weights, rule = np.ones((1, 1)), np.ones(1), Rule.SQUARES
    return Problem(node, label, scores, amount, mass, cases(level), axis_weights, int(rule), float(min_child), nodes)


def _centred(outcome: Floats, node: Indexes) -> Floats:
    """Less each node's mean, so that a large offset costs no digits."""
    place = node + np.intp(1)
    means = np.bincount(place, outcome) / np.maximum(np.bincount(place), 1)
    centred: Floats = outcome - means.take(place)
    return centred


def _class_scores(task: sg.Task, criterion: str) -> tuple[Floats, Floats, Rule]:
    classes, costs = task.classes, _pair_costs(task, criterion)
    if classes == 2:  # the criteria coincide
        return np.array([[0.0], [1.0]]), np.array([costs.sum()]), Rule.SQUARES
    if criterion == "twoing":
        return np.eye(classes), np.ones(classes), Rule.ABSOLUTE
    if criterion == "ordered_twoing":
        return np.tri(classes, classes - 1, -1), np.ones(classes - 1), Rule.LARGEST
    if task.costs is None:
        return np.eye(classes), np.ones(classes), Rule.SQUARES
    # With costs C the Gini gain has -d'Cd for its length, which is a weighted sum of squares along C's eigenvectors.
    centring = np.eye(classes) - 1 / classes
    axis_weights, axes = np.linalg.eigh(-centring @ costs @ centring)
    return np.ascontiguousarray(axes), axis_weights, Rule.SQUARES


def _pair_costs(task: sg.Task, criterion: str) -> Floats:
    errors = 1 - np.eye(task.classes)
    return errors if task.costs is None or criterion != "gini" else errors * (task.costs + task.costs.T) / 2


def units(problem: Problem, task: sg.Task, criterion: str) -> Floats:
    """For each node, the unit of its improvements: the target's variance there, or the mean cost of an error."""
    if task.classes:
        return np.full(problem.nodes, _pair_costs(task, criterion).sum() / max(task.classes * (task.classes - 1), 1))
    place, mass = problem.node + np.intp(1), problem.mass if len(problem.mass) else np.ones(len(problem.node))
    total, first, second = (np.bincount(place, mass * term)[1:] for term in (1, problem.amount, problem.amount**2))
    return np.maximum(second / total - (first / total) ** 2, 0)
