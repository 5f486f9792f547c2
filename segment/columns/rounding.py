"""Cut points that can be printed in full."""

import math
from collections.abc import Iterator

_SHORT = 6  # significant digits that need no tidying
_CLOCKS = ("datetime", "time", "duration")
_CLOCK_STEPS = (86_400.0, 3_600.0, 60.0, 1.0)


def roundest(low: float, high: float, near: float, kind: str = "number") -> float:
    """The number in [low, high) with the fewest digits and, of those, the nearest to `near`.

    Parameters
    ----------
    low, high, near : float
        On the column's scale.
    kind : str, optional
        The column's, so that dates and times fall on whole days, hours or minutes.

    Examples
    --------
    >>> plugin.roundest(1870, 2140, near=1900)
    2000.0
    """
    if math.isinf(low) or math.isinf(high):
        return _beside_infinity(low, high)
    if low <= 0 < high:
        return 0.0
    for candidates in _neighbours(near, high - low, kind):
        if inside := [number for number in candidates if low <= number < high]:
            return min(inside, key=lambda number: abs(number - near))
    return low


def tidy(cut: float, low: float, high: float, kind: str = "number") -> float:
    """A method's cut between the values `low` and `high`, moved only if it is too long to print.

    It then moves at most halfway to either value, so that one stored with less precision stays on its side.
    """
    if math.isinf(low) or math.isinf(high):
        return _beside_infinity(low, high)
    if kind == "date":
        return float(math.floor(cut))
    cut = min(max(cut, low), math.nextafter(high, low))
    short = float(round(cut)) if kind in _CLOCKS else float(f"{cut:.{_SHORT}g}")
    if low <= short < high and math.isclose(short, cut, rel_tol=1e-14):
        return short
    if cut.is_integer() and abs(cut) < 1e15:
        return cut
    return roundest(low / 2 + cut / 2, max(cut / 2 + high / 2, math.nextafter(cut, high)), cut, kind)


def _neighbours(near: float, gap: float, kind: str) -> Iterator[list[float]]:
    """The round numbers about `near`, for ever finer steps."""
    if kind in ("date", *_CLOCKS):
        for step in (1.0,) if kind == "date" else _CLOCK_STEPS:
            yield [(near // step + shift) * step for shift in (0, 1, -1)]
    # A step wider than the gap has at most one multiple in it, which is then also the roundest for any wider step.
    top = math.floor(math.log10(min(gap, 1e307))) + 1
    for power in range(top, max(top - 3, -308), -1):
        steps = math.floor(near / 10.0**power)
        yield [float(f"{steps + shift}e{power}") for shift in (0, 1, -1)]


def _beside_infinity(low: float, high: float) -> float:
    if math.isfinite(low):
        return low
    return min(math.floor(high) - 1.0, math.nextafter(high, low)) if math.isfinite(high) else 0.0
