"""Round times."""

import math

import numpy as np

from segment.plugin import Floats
from segment_time.curves import LifeTables

_CALENDAR = {
    "days": (7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650),
    "weeks": (4, 8, 13, 26, 52, 104, 156, 260),
    "months": (3, 6, 12, 18, 24, 36, 48, 60, 120),
}


def rounded_down(time: float, unit: str) -> float:
    marks = _CALENDAR.get(unit, ())
    if marks and marks[0] <= time < 2 * marks[-1]:
        return float(max(mark for mark in marks if mark <= time))
    power = math.floor(math.log10(time) + 1e-12)
    return float(f"{math.floor(time / 10.0**power + 1e-9)}e{power}")


def default_horizon(segments: LifeTables, whole: LifeTables, times: Floats, unit: str) -> float:
    """Three segments in four were watched so long, and a quarter of all cases are still there, so rates can differ."""
    watched = np.quantile(segments.follow_up(times), 0.25, method="lower")
    mostly_gone = times[min(np.count_nonzero(whole.still_here[0] >= 0.25), whole.last[0])]
    first_event = times[whole.hazard[0].astype(bool).argmax()]
    longest = min(watched, mostly_gone)
    return float(max(rounded_down(longest, unit) if longest > 0 else 0, first_event) or 1)


def ticks_to(end: float, unit: str) -> Floats:
    """From 0, in at most eight round steps."""
    step = rounded_down(end / 4, unit) if end > 0 else 1
    step = max(step, 1) if unit and end >= 2 else step
    return np.arange(0, end + step * 1e-9, step * math.ceil(end / step / 8) or 1).round(12)
