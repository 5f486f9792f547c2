"""The best two groups of a nominal predictor's categories in every node of a level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segment.plugin import Floats, Stack
from segment_cart.cutting import best_gaps, node_totals
from segment_cart.problem import CASES, MASS, ONES, SCORES, TIE, Indexes, Problem, Sides

MOST_TO_ENUMERATE = 12
# Orders to start from, as blends of the three leading principal axes.
_BLENDS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, -1, 0], [1, 0, 1], [1, 0, -1]], float)


@dataclass(frozen=True)
class Entries:
    """An entry for each category that occurs in a node, by node and then by category."""

    node: Indexes
    category: Indexes
    sums: Floats
    nodes: int
    categories: int

    @cached_property
    def starts(self) -> Indexes:
        """Where each node's entries begin, and where the last one's end."""
        return np.searchsorted(self.node, np.arange(self.nodes + 1)).astype(np.int32)

    def by_node(self, figures: Floats) -> Floats:
        """The figures of each node's entries, summed."""
        totals, held = np.zeros((self.nodes, *figures.shape[1:])), self.starts[1:] > self.starts[:-1]
        totals[held] = np.add.reduceat(figures, self.starts[:-1][held])
        return totals

    def groups(self, sides: Sides) -> Sides:
        """Nodes by categories, from each entry's side."""
        groups = np.full((self.nodes, self.categories), -1, np.int8)
        groups[self.node, self.category] = sides
        return groups


def entries_of(problem: Problem, stack: Stack) -> Entries:
    from segment_cart import kernels

    codes, width = stack.codes, max(stack.categories, 1)
    if problem.nodes * width <= len(codes):
        sums = problem.blank_sums(problem.nodes * width)
        kernels.tabulate(problem, codes, width, sums)
        keys = np.arange(len(sums))
    else:  # most cells of a full table would be empty
        used = (problem.node >= 0) & (codes >= 0)
        keys, cell = np.unique(problem.node[used].astype(np.int64) * width + codes[used], return_inverse=True)
        cells = np.full(len(codes), -1, np.int32)
        cells[used] = cell
        sums = node_totals(problem._replace(node=cells, nodes=len(keys)))
    filled = np.flatnonzero(sums[:, CASES])
    node, category = np.divmod(keys[filled], width)
    return Entries(node.astype(np.int32), category.astype(np.int32), sums[filled], problem.nodes, stack.categories)


def best_groups(problem: Problem, stack: Stack) -> tuple[Floats, Sides]:
    """Each node's gain, negative where it has no split, and its groups."""
    entries = entries_of(problem, stack)
    means, totals = entries.sums[:, SCORES:] / entries.sums[:, [MASS]], entries.by_node(entries.sums)
    if means.shape[1] == 1:  # the best grouping is a cut in the order of the means (Breiman et al. 1984)
        gains, sides = _cut_in_order(problem, entries, means, totals, means[:, 0])
    else:
        gains, sides = _search(problem, entries, means, totals)
    return gains, entries.groups(sides)


def _cut_in_order(
    problem: Problem, entries: Entries, means: Floats, totals: Floats, key: Floats
) -> tuple[Floats, Sides]:
    """Treat each entry as one heavy row, and scan them by rising key."""
    scale = np.zeros(entries.nodes)
    np.maximum.at(scale, entries.node, np.abs(key))
    rounded = np.round(key / np.where(scale > 0, scale, 1)[entries.node], 10)  # so that row order cannot break ties
    order = np.argsort(rounded, kind="stable").astype(np.int32)
    heavy_rows = problem._replace(
        node=entries.node,
        label=np.arange(len(key), dtype=np.int32),
        scores=np.ascontiguousarray(means),
        amount=ONES,
        mass=entries.sums[:, MASS].copy(),
        cases=entries.sums[:, CASES].copy(),
    )
    gaps = best_gaps(heavy_rows, order, np.arange(len(key), dtype=float), totals)
    return gaps.gain.copy(), (np.argsort(order) > gaps.low[entries.node]).astype(np.int8)


def _search(problem: Problem, entries: Entries, means: Floats, totals: Floats) -> tuple[Floats, Sides]:
    """Enumerate, or else start from cuts along the principal axes (Coppersmith, Hong and Hosking 1999) and improve."""
    from segment_cart import kernels

    starts = entries.starts
    many = np.diff(starts) > MOST_TO_ENUMERATE
    best_gains, best_sides = np.full(entries.nodes, -1.0), np.zeros(len(means), np.int8)
    keys = np.zeros((len(_BLENDS) if many.any() else 1, len(means)))
    for node in np.flatnonzero(many):
        part = slice(starts[node], starts[node + 1])
        scores = _principal_scores(means[part], entries.sums[part, MASS], problem.axis_weights, _BLENDS.shape[1])
        keys[:, part] = _BLENDS[:, : len(scores)] @ scores
    for attempt, key in enumerate(keys):
        gains, sides = _cut_in_order(problem, entries, means, totals, key)
        gains[~many], sides[~many[entries.node]] = -1, 0
        left = entries.by_node(entries.sums * sides[:, None])
        kernels.regroup(problem, entries.sums, starts, totals, 0 if attempt else MOST_TO_ENUMERATE, left, sides, gains)
        better = (gains >= 0) & (gains > best_gains * (1 + TIE))
        best_gains, best_sides = np.where(better, gains, best_gains), np.where(better[entries.node], sides, best_sides)
    return best_gains, best_sides


def _principal_scores(means: Floats, mass: Floats, axis_weights: Floats, wanted: int) -> Floats:
    shares = mass / mass.sum()
    points = (means - shares @ means) * np.sqrt(np.maximum(axis_weights, 0))
    spreads, axes = np.linalg.eigh((points.T * shares) @ points)
    real = spreads > TIE * spreads[-1]  # along the other axes there is only rounding error
    scores = (points @ (axes * real)[:, ::-1][:, :wanted]).T
    signs = np.sign(scores @ np.sqrt(np.arange(1, len(means) + 1)))  # an eigenvector's own sign is arbitrary
    return np.asarray(scores * np.where(signs == 0, 1, signs)[:, None])
