"""The best cut of an ordered predictor in every node of a level."""

from typing import NamedTuple

import numpy as np

from segment.plugin import Floats, Stack
from segment_cart.problem import Indexes, Problem

_DIGITS = 6


class Gaps(NamedTuple):
    """For each node, the best place to part its values."""

    gain: Floats  # negative where there is none
    low: Floats
    high: Floats
    score_below: Floats  # the first score, summed up to `low`

    def cuts(self, stack: Stack) -> Floats:
        low, high = self.low, self.high
        if stack.level == "ordinal":  # categories that the node lacks go right
            return low + 0.5
        with np.errstate(invalid="ignore", over="ignore"):
            middle = low / 2 + high / 2
            finite_low = np.where(np.isinf(high), 0, np.minimum(high - 1, np.nextafter(high, low)))
        # The midpoint of neighbouring floats may round up, and one beside an infinity is no cut at all.
        return np.where((low < middle) & (middle < high), middle, np.where(np.isinf(low), finite_low, low))

    def short_cuts(self, stack: Stack) -> Floats:
        """The cuts in six digits, where that moves them little. The core then need not tidy each one."""
        cuts = self.cuts(stack)
        with np.errstate(all="ignore"):
            scale = 10 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(cuts))), 0, 22)  # exact powers of ten
            short = np.round(cuts * scale) / scale
            near = np.abs(short - cuts) <= np.minimum(cuts - self.low, self.high - cuts) / 2
        return np.where(near & (scale > 1), short, cuts)


def totals_of(problem: Problem, rows: Indexes) -> Floats:
    from segment_cart import kernels

    totals = problem.blank_sums(problem.nodes)
    kernels.add_up(problem, rows, totals)
    return totals


def node_totals(problem: Problem) -> Floats:
    return totals_of(problem, np.arange(len(problem.node), dtype=np.int32))


def best_gaps(problem: Problem, order: Indexes, values: Floats, totals: Floats) -> Gaps:
    """`values` rise and belong to the rows in `order`. Of equal gains the lowest cut wins."""
    from segment_cart import kernels

    best = np.full((problem.nodes, 4), -1.0)
    kernels.scan(problem, order, values, totals, np.zeros_like(totals), np.full(problem.nodes, np.inf), best)
    return Gaps(*best.T)


def best_cuts(problem: Problem, stack: Stack, totals: Floats) -> Gaps:
    """`totals` are those of all the rows. Rows that lack the predictor take no part."""
    order = stack.order.astype(np.int32, copy=False)
    if len(order) < len(problem.node):
        totals = totals_of(problem, order)
    return best_gaps(problem, order, stack.sorted_values, totals)
