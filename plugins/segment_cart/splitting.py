"""CART's proposal for each predictor."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Stack
from segment_cart.cutting import best_cuts, node_totals
from segment_cart.grouping import best_groups
from segment_cart.problem import Problem, Sides, for_each_stack, problem_of, units
from segment_cart.settings import CartSettings

_NOTHING = 1e-20  # an improvement below this is rounding error
_UNDERSIZED = sg.Stop("the best split would leave a child too small (min_child)")


class Best(NamedTuple):
    """The best split in each node of a stack."""

    gains: Floats  # negative where there is none
    groups: Sides | None
    cuts: Floats
    too_small: Flags | None


def split(level: sg.LevelRows, settings: CartSettings) -> sg.LevelProposals:
    avoiding = settings.small_child == "avoid"
    problem = problem_of(level, settings.criterion, level.task.min_child if avoiding else _fewest_cases(level))
    totals = node_totals(problem)
    needed = max(settings.min_improvement, _NOTHING) * units(problem, level.task, settings.criterion)
    too_weak = sg.Stop(f"no split improves enough (min_improvement {settings.min_improvement:g})")

    def search(stack: Stack) -> Best:
        stacked, groups, cuts = problem.stacked(stack), None, np.empty(0)
        if stack.level == "nominal":
            gains, groups = best_groups(stacked, stack)
        else:
            gaps = best_cuts(stacked, stack, stack.repeated(totals))
            gains, cuts = gaps.gain, gaps.cuts(stack)
        too_small = None if avoiding else _smaller_side(stacked, stack, groups, cuts) < level.task.min_child
        return Best(gains, groups, cuts, too_small)

    found = for_each_stack(level, search)
    improvements = level.unstacked([best.gains for best in found]) / problem.total_mass

    def proposal(node: int, predictor: int) -> sg.Proposal:
        stack, at = level.locate(node, predictor)
        best, improvement, stop = found[stack], float(improvements[node, predictor]), None
        if improvement < needed[node] or improvement <= 0:
            stop = too_weak
        elif best.too_small is not None and best.too_small[at]:
            stop = _UNDERSIZED
        if best.groups is None:
            return sg.Proposal(improvement, (), (best.cuts[at],), improvement, "improvement", stop=stop)
        groups = best.groups[at, : level.predictors[predictor].categories]
        return sg.Proposal(improvement, groups, (), improvement, "improvement", stop=stop)

    return sg.LevelProposals(np.where(improvements >= 0, improvements, np.nan), proposal)


def _fewest_cases(level: sg.LevelRows) -> float:
    """A limit that only an empty child breaks, whatever the rounding of fractional frequencies."""
    return 0.5 if level.frequency is None else float(level.frequency.min()) / 2


def _smaller_side(problem: Problem, stack: Stack, groups: Sides | None, cuts: Floats) -> Floats:
    rows = np.flatnonzero((problem.node >= 0) & ~np.isnan(stack.values))
    node, values = problem.node[rows], stack.values[rows]
    side = values > cuts[node] if groups is None else groups[node, values.astype(np.intp)] > 0
    sizes = np.bincount(2 * node + side, problem.cases[rows] if len(problem.cases) else None, 2 * problem.nodes)
    return np.asarray(sizes.reshape(-1, 2).min(1), float)
