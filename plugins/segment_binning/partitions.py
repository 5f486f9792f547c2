"""Dividing a row of pre-bins into runs of the greatest total worth. `worth[i, j]` is that of the run from i up to j."""

import numpy as np

from segment.plugin import Floats

Partition = tuple[float, list[int]]  # its worth, and its edges from 0 to the end
_TIE = 1e-12


def best_partitions(worth: Floats, most: int) -> list[Partition]:
    """The best partition into each number of runs up to `most`, where there is one."""
    end, found = len(worth) - 1, []
    best, previous = worth[0], [np.zeros(end + 1, np.intp)]
    for _ in range(most):
        if np.isfinite(best[end]):
            edges = [end]
            for starts in reversed(previous):
                edges.append(int(starts[edges[-1]]))
            found.append((float(best[end]), edges[::-1]))
        totals = best[:, None] + worth
        best = totals.max(0)
        previous.append(totals.argmax(0))
    return found


def best_trending(worth: Floats, level: Floats, most: int, directions: tuple[int, ...]) -> list[Partition]:
    """The same, where the level must move in each direction in turn. Any of the phases may be empty.

    The state is the last run. The runs that may come before it are a prefix in order of level, so their best is a
    running maximum.
    """
    end, found = len(worth) - 1, []
    best = np.full((len(directions), most, end + 1, end + 1), -np.inf)  # phase, runs - 1, last run's start and end
    best[:, :1, 0] = worth[0]
    for start in range(1, end):
        before, after = np.flatnonzero(np.isfinite(worth[:, start])), np.flatnonzero(np.isfinite(worth[start]))
        for phase, direction in enumerate(directions if len(before) else ()):
            order = before[np.argsort(direction * level[before, start], kind="stable")]
            leading = np.maximum.accumulate(best[: phase + 1, :-1, :, start].max(0)[:, order], axis=1)
            allowed = np.searchsorted(
                direction * level[order, start], direction * level[start, after] - _TIE * np.abs(level[start, after])
            )
            reached = np.where(allowed > 0, leading[:, allowed - 1], -np.inf)
            best[phase, 1:, start, after] = (reached + worth[start, after]).T
    for runs in range(most):
        phase, start = map(int, np.unravel_index(best[:, runs, :, end].argmax(), (len(directions), end + 1)))
        total, edges = float(best[phase, runs, start, end]), [end, start]
        for earlier in reversed(range(runs if np.isfinite(total) else 0)):
            limit = directions[phase] * level[start, edges[-2]] - _TIE * abs(level[start, edges[-2]])
            rivals = np.where(
                directions[phase] * level[:, start] < limit, best[: phase + 1, earlier, :, start], -np.inf
            )
            phase, start = map(int, np.unravel_index(rivals.argmax(), rivals.shape))
            edges.append(start)
        if np.isfinite(total):
            found.append((total, edges[::-1]))
    return found
