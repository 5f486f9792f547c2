"""Surrogates as rpart finds them: for each other predictor, the split that best mimics the chosen one.

Agreement is the share of the rows placed by the chosen split that the surrogate sends the same way, so a row that lacks
the surrogate's predictor counts against it. Association is (agreement - majority) / (1 - majority).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Floats, Ints, Stack, SurrogateProposal
from segment_cart.cutting import best_cuts, node_totals, totals_of
from segment_cart.grouping import entries_of
from segment_cart.problem import (
    CASES,
    MASS,
    ONES,
    SCORES,
    TIE,
    Problem,
    Rule,
    Sides,
    cases,
    for_each_stack,
    masses,
    problem_of,
)
from segment_cart.settings import CartSettings

_FEWEST_CASES = 2 * (1 - TIE)  # on each side of a surrogate


class Mimic(NamedTuple):
    """The best surrogate in each node of a stack."""

    agreeing: Floats  # the mass that it sends the right way; negative where there is no surrogate
    groups: Sides | None = None
    cuts: Floats = ONES
    reverse: NDArray[np.bool_] | None = None

    def way(self, node: int, categories: int) -> tuple[Sides | tuple[()], tuple[float, ...], bool]:
        if self.groups is not None:
            return self.groups[node, :categories], (), False
        return (), (float(self.cuts[node]),), self.reverse is not None and bool(self.reverse[node])


def surrogates(level: sg.LevelRows, child: Ints, chosen: Ints, settings: CartSettings) -> list[list[SurrogateProposal]]:
    found: list[list[SurrogateProposal]] = [[] for _ in level.members]
    if not settings.surrogates or len(level.predictors) < 2:
        return found
    problem = _mimicry(level, child)
    totals = node_totals(problem)

    def mimic(stack: Stack) -> Mimic:
        return (_by_groups if stack.level == "nominal" else _by_cut)(
            problem.stacked(stack), stack, stack.repeated(totals)
        )

    mimics = for_each_stack(level, mimic)
    placed = np.where(chosen >= 0, totals[:, MASS], np.inf)[:, None]
    majority = (1 + np.abs(totals[:, [SCORES]]) / placed) / 2
    agreement = level.unstacked([each.agreeing for each in mimics]) / placed
    agreement[np.arange(len(chosen)), chosen] = 0
    association = (agreement - majority) / np.maximum(1 - majority, TIE)
    improvement = association * _improvements(level, child, settings)[:, None]
    ranked = np.argsort(-agreement.round(12), axis=1, kind="stable")[:, : settings.surrogates]
    nodes, ranks = np.nonzero(np.take_along_axis(agreement - majority, ranked, axis=1) > TIE)
    at = nodes, ranked[nodes, ranks]
    kept = (figures.tolist() for figures in (*at, agreement[at], association[at], improvement[at]))
    for node, predictor, agrees, associates, improves in zip(*kept, strict=True):
        stack, place = level.locate(node, predictor)
        groups, cuts, reverse = mimics[stack].way(place, level.predictors[predictor].categories)
        found[node].append(SurrogateProposal(predictor, agrees, associates, groups, cuts, reverse, improves))
    return found


def _mimicry(level: sg.LevelRows, child: Ints) -> Problem:
    """Rows score -1 in the first child and 1 in the second. Unplaced rows weigh nothing, but still bound the cuts."""
    mass, counts, node = masses(level), cases(level), level.node.astype(np.int32, copy=False)
    if ((child < 0) & (node >= 0)).any():
        mass, counts = (np.where(child < 0, 0.0, each if len(each) else 1.0) for each in (mass, counts))
    label, scores = (child > 0).astype(np.int32), np.array([[-1.0], [1.0]])
    rule = int(Rule.AGREEMENT)
    return Problem(node, label, scores, ONES, mass, counts, np.ones(1), rule, _FEWEST_CASES, len(level.members))


def _by_cut(problem: Problem, stack: Stack, totals: Floats) -> Mimic:
    gaps = best_cuts(problem, stack, totals)
    cuts = gaps.short_cuts(stack)
    # A cut that beats the majority has a different child ahead on each side, so one side tells its direction.
    return Mimic(gaps.gain, cuts=cuts, reverse=gaps.score_below > 0)


def _by_groups(problem: Problem, stack: Stack, totals: Floats) -> Mimic:
    """Each category goes where most of its rows went and, if they are evenly divided, to the larger child."""
    entries = entries_of(problem, stack)
    counts, mass, lead = (entries.sums[:, column] for column in (CASES, MASS, SCORES))
    larger = totals[:, SCORES] > TIE * totals[:, MASS]
    second = np.where(np.abs(lead) > TIE * mass, lead > 0, larger[entries.node])
    fewest = np.minimum(entries.by_node(counts * second), entries.by_node(counts * ~second))
    agreeing = np.where(fewest >= problem.min_child, entries.by_node(mass + np.abs(lead)) / 2, -1)
    return Mimic(agreeing, entries.groups(np.where(mass > 0, second, -1).astype(np.int8)))


def _improvements(level: sg.LevelRows, child: Ints, settings: CartSettings) -> Floats:
    """The improvement of each node's chosen split."""
    from segment_cart import kernels

    problem, gains = problem_of(level, settings.criterion, 0), np.zeros(len(level.members))
    first, second = (totals_of(problem, np.flatnonzero(child == side).astype(np.int32)) for side in (0, 1))
    kernels.score(problem, first, first + second, gains)
    return np.maximum(gains, 0) / problem.total_mass
