"""SPSS's binning of a continuous predictor, done once on the whole training sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segment.base.arrays import Floats, Ints, interval_of
from segment.columns.rounding import tidy

_HEAP = 1.5


@dataclass(frozen=True)
class Bins:
    codes: Ints  # the code after the last bin means missing
    tops: Floats  # each bin's largest value
    next_values: Floats  # the smallest value of the bin above, for all but the last

    @cached_property
    def examples(self) -> Floats:
        """A value for each code, which any cut sends the way of the whole bin."""
        return np.append(self.tops, np.nan)

    def cut_after(self, code: int, kind: str) -> float:
        top = float(self.tops[code])
        return tidy(top, top, float(self.next_values[code]), kind)


def bin_by_rank(values: Floats, frequency: Floats | None, intervals: int, keep_few_apart: bool) -> Bins:
    """A value of mid-rank R among N goes to bin floor(intervals * R / (N + 1)), so ties are never separated."""
    if frequency is None:
        ordered, below = np.sort(values), None
    else:
        order = np.argsort(values)
        ordered, below = values[order], np.append(0, frequency[order].cumsum())
    ordered = ordered[: np.searchsorted(ordered, np.nan)]  # NaN sorts last
    starts = bin_starts(ordered, below, intervals, keep_few_apart)
    tops = np.append(ordered[starts - 1], ordered[-1:])
    return Bins(interval_of(values, tops[:-1], len(tops)), tops, ordered[starts])


def running_cases(cases: Floats, rows: float | None = None) -> Floats:
    """From 0. Weights are put on the scale of their `rows`, and rounded, so that equal ones rank as none would."""
    below = np.append(0, cases.cumsum())
    return below if rows is None or not below[-1] else (below * (rows / below[-1])).round(6)


def bin_starts(ordered: Floats, below: Floats | None, intervals: int | None, keep_few_apart: bool = True) -> Ints:
    """Where each bin but the first starts among sorted values. `below` is the running frequency, from 0."""
    changes = ordered[1:] != ordered[:-1]
    if intervals is None or np.count_nonzero(changes) < (intervals if keep_few_apart else 1):
        return np.flatnonzero(changes) + 1
    return _starts_by_rank(ordered, below, intervals)


def even_starts(ordered: Floats, below: Floats | None, intervals: int | None) -> Ints:
    """As `bin_starts`, but a value that would fill one and a half bins gets one, and the rest are spread evenly."""
    if intervals is None or len(parts := stretches(ordered, below, intervals)) < 2:
        return bin_starts(ordered, below, intervals)
    inner = (start + bin_starts(ordered[start:end], own, bins) for start, end, own, bins in parts)
    return np.sort(np.concatenate([[start for start, *_ in parts[1:]], *inner])).astype(np.intp)


def stretches(ordered: Floats, below: Floats | None, intervals: int) -> list[tuple[int, int, Floats | None, int]]:
    """Heaps and what lies between them: the start, the end, the running frequency and the number of bins of each."""
    size, heaps = len(ordered), np.zeros((0, 2), np.intp)
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < intervals:
        return []

    def cases(spans: Ints) -> Floats:
        return np.diff(spans if below is None else below[spans], axis=1)[:, 0].astype(float)

    # Once a heap is set aside the bins are smaller, and a lesser heap may then fill more than one.
    marks = np.unique(ordered[rank_holders(size, below, min(intervals**2, 10_000))])
    spans = np.column_stack([np.searchsorted(ordered, marks, side) for side in ("left", "right")])
    left = cases(np.array([[0, size]]))[0]
    for span in spans[np.argsort(-cases(spans), kind="stable")][: (intervals - 1) // 2 or 1]:
        if cases(span[None])[0] < _HEAP * left / (intervals - len(heaps)):
            break
        heaps, left = np.vstack([heaps, span]), left - cases(span[None])[0]
    edges = np.unique([0, *heaps.ravel(), size])
    if len(edges) - 1 > intervals:
        return []
    parts, bins = np.column_stack([edges[:-1], edges[1:]]), np.ones(len(edges) - 1, int)
    spread = np.where(np.isin(edges[:-1], heaps[:, 0]), 0, cases(parts))
    for _ in range(intervals - len(bins)):
        bins[(spread / (bins + 0.5)).argmax()] += 1
    return [
        (start, end, None if below is None else below[start : end + 1] - below[start], own)
        for (start, end), own in zip(parts.tolist(), bins.tolist(), strict=True)
    ]


def _steps(size: int, below: Floats | None, intervals: int) -> Floats:
    return np.arange(1.0, intervals) * ((size if below is None else below[size]) + 1)


def rank_holders(size: int, below: Floats | None, intervals: int) -> Ints:
    """Where among the sorted values each bin's first rank falls."""
    reach = _steps(size, below, intervals) / intervals - 0.5
    holder = np.ceil(reach).astype(np.intp) if below is None else np.searchsorted(below, reach)
    return np.asarray(np.clip(holder - 1, 0, size - 1))


def _starts_by_rank(ordered: Floats, below: Floats | None, intervals: int) -> Ints:
    """A bin starts with the value that holds its first rank, or with the next if that value's mid-rank falls short."""
    size = len(ordered)
    steps = _steps(size, below, intervals)
    value = ordered[rank_holders(size, below, intervals)]
    first, after = np.searchsorted(ordered, value, "left"), np.searchsorted(ordered, value, "right")
    twice_mid_rank = first + after + 1 if below is None else below[first] + below[after] + 1
    starts = np.unique(np.where(intervals * twice_mid_rank >= 2 * steps, first, after))
    return starts[(starts > 0) & (starts < size)]
