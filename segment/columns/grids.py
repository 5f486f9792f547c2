"""The points on which a role such as a time is counted."""

import numpy as np

from segment.base.arrays import Floats, Ints, looked_up

MOST_POINTS = 10_000
_DECADES = 10
_STEPS = 1 << 15


def grid_of(distinct: Floats) -> list[float]:
    """The values themselves; or, of too many, 0 and every number of three digits across their range."""
    if len(distinct) <= MOST_POINTS:
        return list(distinct.tolist())
    least, most = distinct[distinct > 0][[0, -1]]
    top = int(np.log10(most) // 1)
    powers = range(max(int(np.log10(least) // 1), top - _DECADES + 1) - 2, top - 1)
    points = np.array(
        [0, *(float(f"{digits}e{power}") for power in powers for digits in range(100, 1000)), 10.0 ** (top + 1)]
    )
    return list(points[: np.searchsorted(points, most) + 1].tolist())


def places_on(grid: Floats, values: Floats) -> Ints:
    """`np.searchsorted(grid, values)`. A table of fine steps answers for most values, several times as fast."""
    if len(values) < _STEPS or grid[-1] <= 0:
        return np.searchsorted(grid, values)
    scale, top = _STEPS / grid[-1], np.append(grid, np.inf)
    starts = np.searchsorted(grid, np.arange(_STEPS + 1) / scale * (1 - 1e-12)).astype(np.int32)
    found = looked_up(starts, (values * scale).clip(0, _STEPS).astype(np.int32))
    short = np.flatnonzero(looked_up(top, found) < values)
    found[short] = np.searchsorted(grid, values[short])
    return found
