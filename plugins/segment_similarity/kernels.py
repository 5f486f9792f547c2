"""The compiled loop of the numeric measures and Gower's. Importing this module imports numba."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_similarity.sums import PADDING, Term

_SQUARE, _ABSOLUTE, _POWER, _LARGEST, _MISMATCH, _ASYMMETRIC = map(int, Term)


@sg.compiled(inline=True, fastmath={"contract"})
def _four_squares(row: Floats, scratch: Floats, done: int, kinds: Ints, weights: Floats, size: int) -> bool:
    """Add four columns' squares in one sweep of the sums, if they are plain ones. The last four may repeat some."""
    j = done if done + 4 <= len(row) else len(row) - 4
    for column in range(j, j + 4):
        if kinds[column] != _SQUARE or row[column] != row[column]:
            return False
    sums, first, second, third, fourth = scratch[len(row)], scratch[j], scratch[j + 1], scratch[j + 2], scratch[j + 3]
    x0, x1, x2, x3 = row[j], row[j + 1], row[j + 2], row[j + 3]
    w0, w1, w2 = weights[j] * (j >= done), weights[j + 1] * (j + 1 >= done), weights[j + 2] * (j + 2 >= done)
    w3 = weights[j + 3]
    for m in range(size):
        a, b, c, d = x0 - first[m], x1 - second[m], x2 - third[m], x3 - fourth[m]
        sums[m] = sums[m] + w0 * (a * a) + w1 * (b * b) + w2 * (c * c) + w3 * (d * d)
    return True


@sg.compiled(inline=True)
def _scale(shared: float, whole: float, total: float, largest: bool) -> float:
    """From a sum over the columns that two rows share, by their weight, to one over all of them."""
    factor = 1.0 if largest else total / shared
    return factor if shared > 1e-12 * whole else np.nan


@sg.compiled(fastmath={"contract"})
def fill(
    first: Floats,
    second: Floats,
    kinds: Ints,
    weights: Floats,
    total: float,
    power: float,
    found: Floats,
    scratch: Floats,
) -> None:
    """A block of `second` is turned on its side, so that the inner loops run down one column and vectorise."""
    columns, step = first.shape[1], scratch.shape[1] - PADDING
    sums, gaps = scratch[columns], scratch[columns + 1]
    whole, largest = 0.0, columns > 0 and kinds[0] == _LARGEST
    for j in range(columns):
        whole += weights[j]
    for start in range(0, len(second), max(step, 1)):
        size, gappy = min(step, len(second) - start), False
        for j in range(columns):
            gappy |= kinds[j] == _ASYMMETRIC
            for m in range(size):
                scratch[j, m] = second[start + m, j]
                gappy |= second[start + m, j] != second[start + m, j]
        for i in range(len(first)):
            for m in range(size):
                sums[m] = 0.0
            for m in range(size if gappy else 0):
                gaps[m] = 0.0
            own, done = whole, 0
            while (
                not gappy
                and done < columns
                and columns >= 4
                and _four_squares(first[i], scratch, done, kinds, weights, size)
            ):
                done += 4
            for j in range(done, columns):
                x, weight, kind, column = first[i, j], weights[j], kinds[j], scratch[j]
                if x != x:
                    own -= weight
                    continue
                # A comparison with NaN is false, so each of these adds nothing for a missing value.
                if kind == _SQUARE:
                    for m in range(size):
                        term = (x - column[m]) * (x - column[m])
                        sums[m] += weight * term if term > 0 else 0.0
                elif kind == _ABSOLUTE:
                    for m in range(size):
                        term = abs(x - column[m])
                        sums[m] += weight * term if term > 0 else 0.0
                elif kind == _LARGEST:
                    for m in range(size):
                        term = weight * abs(x - column[m])
                        sums[m] = term if term > sums[m] else sums[m]
                elif kind == _POWER:
                    for m in range(size):
                        term = abs(x - column[m])
                        sums[m] += weight * (term * term * term if power == 3 else term**power) if term > 0 else 0.0
                else:
                    for m in range(size):
                        sums[m] += weight if abs(x - column[m]) > 0 else 0.0
                if gappy:
                    absent = kind == _ASYMMETRIC and x == 0
                    for m in range(size):
                        gaps[m] += weight if (column[m] != column[m]) | (absent & (column[m] == 0)) else 0.0
            scale = 1.0 if gappy else _scale(own, whole, total, largest)
            for m in range(size if gappy else 0):
                sums[m] *= _scale(own - gaps[m], whole, total, largest)
            row = found[i]
            if power == 2:
                for m in range(size):
                    row[np.uint64(start + m)] = np.sqrt(sums[m] * scale)
            elif power == 1:
                for m in range(size):
                    row[np.uint64(start + m)] = sums[m] * scale
            else:
                for m in range(size):
                    row[np.uint64(start + m)] = (sums[m] * scale) ** (1 / power)
