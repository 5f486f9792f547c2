"""Bins that need no target. Infinite values join the end bins, and do not move the cuts."""

from decimal import Decimal

import numpy as np

import segment as sg
from segment.plugin import Cuts, Ints

_MOST_STATES = 400_000_000  # of four bytes each


def quantile(column: sg.Distribution, settings: sg.Settings) -> Ints:
    """The pre-bins are the bins: equal frequencies by mid-rank, as SPSS ranks into n-tiles, apart from any heap."""
    return np.arange(len(column.n))


def _finite_rows(column: sg.Distribution) -> slice:
    return slice(int(column.values[0] == -np.inf), len(column.values) - int(column.values[-1] == np.inf))


def _bins_from(starts: Ints, column: sg.Distribution) -> Ints:
    """Each row's bin, given where every bin but the first starts."""
    sizes = np.diff(starts, prepend=0, append=len(column.values))
    return np.arange(len(sizes), dtype=np.int32).repeat(sizes)


def width(column: sg.Distribution, settings: sg.Settings) -> Cuts | sg.Stop:
    """The start and the width are rounded, and not each cut, so that the widths stay equal."""
    finite, bins = column.values[_finite_rows(column)], column.max_bins
    if len(finite) < 2:
        return sg.Stop("it has only one finite value")
    low, high = (Decimal(repr(value)) for value in finite[[0, -1]].tolist())
    step = (high - low) / bins
    digit = Decimal(1).scaleb(step.adjusted() - len(str(bins - 1)) - 1)  # the last bin is then within 5% of the others
    start, step = ((number / digit).to_integral_value() * digit for number in (low, step))
    return Cuts([float(start + step * number) for number in range(1, bins)])


def jenks(column: sg.Distribution, settings: sg.Settings) -> Ints:
    """The least sum of squares within bins (Fisher 1958)."""
    from segment_binning.kernels import best_starts

    finite = _finite_rows(column)
    values, n = column.values[finite], column.n[finite]
    size, bins = len(values), min(column.max_bins, len(values))
    if size < 2:
        return np.zeros(len(column.values), int)
    if size * bins > _MOST_STATES:
        raise sg.SegmentError(f"{size:,} distinct values are too many for {bins} natural breaks. Round the column.")
    values = (values / 2 - values[size // 2] / 2) / (values[-1] / 2 - values[0] / 2)  # halved, so as not to overflow
    counts, sums = np.append(0, n.cumsum()), np.append(0, (n * values).cumsum())
    gain = np.append(-np.inf, sums[1:] ** 2 / counts[1:])
    starts = np.zeros((max(bins - 1, 0), size + 1), np.int32)
    for done, row in enumerate(starts, 1):
        before, gain = gain, np.full(size + 1, -np.inf)
        first = size if done == bins - 1 else done + 1  # of the last row, only the end is needed
        best_starts(counts, sums, before, gain, row, np.array([first, size, done, size - 1, *[0] * 252]))
    edges = [size]
    for row in starts[::-1]:
        edges.append(int(row[edges[-1]]))
    return _bins_from(np.array(edges[:0:-1], int) + finite.start, column)
