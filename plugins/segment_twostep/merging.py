"""Merging summaries, the closest two at a time.

The log-likelihood distance is cost(a and b merged) - cost(a) - cost(b). A summary's cost is the weighted sum, over the
columns, of n/2 ln(1 + variance of the z-scores) for a number and n times the entropy for a categorical column.
"""

from dataclasses import dataclass

import numpy as np

from segment.plugin import Floats, Ints
from segment_twostep.layout import Layout


@dataclass(frozen=True)
class Hierarchy:
    totals: Floats  # the summaries that it starts from
    pairs: Ints  # for each merge, the summary that stays and the one that joins it
    distances: Floats
    losses: Floats  # of log-likelihood, at each merge
    cost: float  # of the clusters that are left at the end

    def cut(self, k: int) -> Floats:
        """The summaries of k clusters, largest first; fewer if there were never so many."""
        totals = self.totals.T.copy()
        for stays, joins in self.pairs[: max(len(totals) - k, 0)].tolist():
            totals[stays] += totals[joins]
            totals[joins] = 0
        return np.ascontiguousarray(totals[np.argsort(-totals[:, 0], kind="stable")[:k]].T)


def merge(layout: Layout, totals: Floats, down_to: int = 1) -> Hierarchy:
    from segment_twostep import kernels

    size = totals.shape[1]
    steps = max(size - down_to, 0)
    # n times the entropy is n ln n for the column, less the same for each of its categories.
    weights = np.append(layout.weights, -np.repeat(layout.category_weights, layout.widths))
    scales = layout.euclidean_weights if layout.euclidean else np.empty(0)
    costs, gaps, nearest = np.zeros((len(weights), size)), np.full((size, size), np.inf), np.full(size, -1)
    pairs, distances, losses = np.zeros((steps, 2), np.intp), np.zeros(steps), np.zeros(steps)
    kernels.agglomerate(totals.copy(), weights, scales, costs, gaps, nearest, pairs, distances, losses)
    return Hierarchy(totals, pairs, np.sqrt(distances) if layout.euclidean else distances, losses, float(costs.sum()))


def reduced(layout: Layout, totals: Floats, size: int) -> Floats:
    return merge(layout, totals, size).cut(size)
