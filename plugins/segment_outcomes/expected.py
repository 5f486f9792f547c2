"""Expected counts for stacks of tables. Arrays are classes x groups x tables."""

import numpy as np

from segment.plugin import Floats

_MOST_PASSES = 200
_TOLERANCE = 1e-9  # of a table's total


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, for a top that is 0 wherever the bottom is."""
    return top / np.maximum(bottom, 1e-300)


def independent(counts: Floats, weighted: Floats | None) -> Floats:
    """With case weights, m = a * b / (the cell's mean weight), by iterative proportional fitting."""
    plain = ratio(counts.sum(0) * counts.sum(1, keepdims=True), counts.sum((0, 1)))
    if weighted is None:
        return plain
    # An empty cell has no mean weight, so it takes its class's.
    of_class = ratio(counts.sum(1, keepdims=True), weighted.sum(1, keepdims=True))
    return _fit(counts, plain * np.where(counts > 0, ratio(counts, weighted), of_class), None)


def row_effects(counts: Floats, start: Floats, scores: Floats) -> Floats:
    """Goodman's row-effects model: each group's distribution is tilted along the scores of the classes."""
    return _fit(counts, start, ((scores - scores.mean()) / np.ptp(scores))[:, None, None])


def _fit(counts: Floats, start: Floats, scores: Floats | None) -> Floats:
    """Each table stops when it has converged, so its result does not depend on the others."""
    result, fitted, moving = np.empty_like(start), start, np.arange(start.shape[2])
    for _ in range(_MOST_PASSES):
        before, sizes = fitted, counts.sum(0)
        fitted = fitted * ratio(sizes, fitted.sum(0))
        if scores is not None:  # a Newton step for each group's tilt, kept short where the fit is still far off
            centred = scores - ratio((scores * fitted).sum(0), sizes)
            step = (centred * counts).sum(0) / np.maximum((centred**2 * fitted).sum(0), 1e-12 * sizes + 1e-300)
            fitted = fitted * np.exp(np.clip(step, -2, 2) * centred)
            fitted *= ratio(sizes, fitted.sum(0))
        fitted *= ratio(counts.sum(1, keepdims=True), fitted.sum(1, keepdims=True))
        still = np.abs(fitted - before).max((0, 1)) > _TOLERANCE * sizes.sum(0)
        result[:, :, moving] = fitted
        if not still.all():
            counts, fitted, moving = counts[:, :, still], fitted[:, :, still], moving[still]
            if not len(moving):
                break
    return result
