"""The compiled loop of natural breaks. Importing this module imports numba."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints


@sg.compiled()
def best_starts(counts: Floats, sums: Floats, before: Floats, gain: Floats, starts: Ints, stack: Ints) -> None:
    """For each end, the best start of one more bin, and the sum of squares between bins that results.

    The best start never falls as the end rises, so each end that is solved halves the search for the rest. `stack`
    holds ranges of ends and of starts, four numbers each.
    """
    top = 4
    while top:
        top -= 4
        first, last, low, high = stack[top], stack[top + 1], stack[top + 2], stack[top + 3]
        end = (first + last) // 2
        best, chosen = -np.inf, low
        for start in range(low, min(high, end - 1) + 1):
            total = sums[end] - sums[start]
            found = before[start] + total * total / (counts[end] - counts[start])
            if found > best:
                best, chosen = found, start
        gain[end], starts[end] = best, chosen
        if first < end:
            stack[top], stack[top + 1], stack[top + 2], stack[top + 3] = first, end - 1, low, chosen
            top += 4
        if end < last:
            stack[top], stack[top + 1], stack[top + 2], stack[top + 3] = end + 1, last, chosen, high
            top += 4
