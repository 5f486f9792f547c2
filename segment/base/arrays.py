"""Array types, and the few array routines that several parts share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

BLOCK = 1 << 16  # rows at a time, so that temporaries stay in the processor's cache
_MOST_CUTS_TO_COMPARE = 64
_MOST_CODES_TO_COMPARE = 12


def code_type(largest: int) -> np.dtype[Any]:
    return np.min_scalar_type(largest)


def interval_of(values: Array, cuts: Array, if_missing: int) -> Ints:
    """The number of the interval (lower, upper] that holds each value; NaN gets `if_missing`."""
    found = np.zeros(len(values), code_type(max(len(cuts), if_missing)))
    for start in range(0, len(values), BLOCK):
        block, out = values[start : start + BLOCK], found[start : start + BLOCK]
        if len(cuts) > _MOST_CUTS_TO_COMPARE:
            out[:] = np.searchsorted(cuts, block)
        else:  # many times faster than a binary search, which cannot be vectorised
            for cut in cuts:
                out += (block > cut).view(np.uint8)
        if block.dtype.kind == "f":
            out[np.isnan(block)] = if_missing
    return found


def looked_up(table: Array, codes: Ints) -> Array:
    """`table[codes]`, without widening all the codes to 64 bits at once."""
    if len(codes) <= BLOCK:
        return table.take(codes, mode="clip")
    found = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), BLOCK):
        table.take(codes[start : start + BLOCK], out=found[start : start + BLOCK], mode="clip")
    return found


def tally(codes: Ints, size: int, weights: Floats | None = None) -> Floats:
    """The total weight of each code, in blocks for the same reason."""
    if weights is None and codes.itemsize == 1 and size <= min(_MOST_CODES_TO_COMPARE, len(codes) // 500):
        return np.array([np.count_nonzero(codes == code) for code in range(size)], float)
    step = max(BLOCK, 4 * size)
    if len(codes) <= step:
        return np.bincount(codes, weights, size).astype(float)
    totals = np.zeros(size)
    for start in range(0, len(codes), step):
        part = slice(start, start + step)
        totals += np.bincount(codes[part], None if weights is None else weights[part], size)
    return totals


def are_counts(values: Floats) -> bool:
    """Whether the positive values are whole numbers, but for rounding."""
    used = values[(values > 0) & (values < np.inf)]
    return bool((np.abs(used - used.round()) <= 1e-9 * used).all())


def sample_rows(size: int, most: int, seed: "int | np.random.Generator" = 0) -> Ints:
    """All the rows, or a seeded random sample of `most` of them, in order.

    Parameters
    ----------
    size, most : int
        How many rows there are, and the most to take.
    seed : int or numpy.random.Generator, default 0
        Fixes the sample.

    Examples
    --------
    >>> sg.sample_rows(3, most=10).tolist()
    [0, 1, 2]
    """
    return np.arange(size) if size <= most else np.sort(np.random.default_rng(seed).choice(size, most, replace=False))
