"""The compiled loops. Importing this module imports numba."""

import math

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LOG_2 = math.log(2)


@sg.compiled(inline=True)
def _log(x: float) -> float:
    """For x > 0, to the last digit or so. Unlike the library's, it vectorises, and logarithms are most of the work.

    With x = m 2^e for an m near 1, log m is 2 atanh((m - 1) / (m + 1)), whose series converges fast.
    """
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF) >> 52
    m = np.int64(bits - (power << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    z = s * s
    w = z * z
    odd = 1 / 3 + w * (1 / 7 + w * (1 / 11 + w * (1 / 15 + w * (1 / 19))))
    even = 1 / 5 + w * (1 / 9 + w * (1 / 13 + w * (1 / 17)))
    return float(np.int32(power) * _LOG_2 + 2 * (s + s * z * (odd + z * even)))


@sg.compiled(inline=True)
def _number_cost(count: float, total: float, squares: float) -> float:
    share = 1 / count
    return 0.5 * count * _log(1 + squares * share - (total * share) * (total * share))


@sg.compiled(inline=True)
def _measure(a: int, end: int, totals: Floats, weights: Floats, scales: Floats, costs: Floats, gaps: Floats) -> None:
    """Renew the costs of summary `a`, and its distances to those before `end`. What either lacks adds nothing."""
    numbers = (len(totals) - 1 - len(weights)) // 2
    for b in range(end):
        gaps[a, b] = 0.0
    for term in range(len(weights)):
        row = 1 + term if term < numbers else 1 + 2 * numbers + term
        count, weight = totals[row, a], weights[term]
        if count <= 0:
            continue
        counts, others, found = totals[row], costs[term], gaps[a]
        if term >= numbers:
            own = others[a] = weight * count * _log(count)
            for b in range(end):
                both = count + counts[b]
                gap = weight * both * _log(both) - own - others[b]
                found[b] += gap if counts[b] > 0 else 0.0
            continue
        sums, squares = totals[row + numbers], totals[row + 2 * numbers]
        total, square = sums[a], squares[a]
        own = others[a] = weight * _number_cost(count, total, square)
        if len(scales):
            for b in range(end):
                step = total / count - sums[b] / counts[b]
                found[b] += scales[term] * step * step if counts[b] > 0 else 0.0
        else:
            for b in range(end):
                gap = weight * _number_cost(count + counts[b], total + sums[b], square + squares[b]) - own - others[b]
                found[b] += gap if counts[b] > 0 else 0.0
    for b in range(end):
        gaps[b, a] = gaps[a, b] = gaps[a, b] if b != a and totals[0, b] > 0 else math.inf


@sg.compiled()
def agglomerate(
    totals: Floats,
    weights: Floats,
    scales: Floats,
    costs: Floats,
    gaps: Floats,
    nearest: Ints,
    pairs: Ints,
    distances: Floats,
    losses: Floats,
) -> None:
    """Merge the closest two summaries, once for each row of `pairs`. The earlier of the two takes in the later.

    `costs` is terms x summaries of minus the log-likelihood. If there are `scales`, distances are squared Euclidean.
    `gaps` starts as infinite, and `nearest` as -1, which stands for not known.
    """
    size, a = len(gaps), 0
    for step in range(-size, len(pairs)):  # the negative steps fill the matrix
        if step < 0:
            a = end = step + size
        else:
            least, end = math.inf, size
            for i in range(size):
                if totals[0, i] > 0:
                    if nearest[i] < 0:
                        closest = 0
                        for j in range(size):
                            if gaps[i, j] < gaps[i, closest]:
                                closest = j
                        nearest[i] = closest
                    if gaps[i, nearest[i]] < least:
                        a, least = i, gaps[i, nearest[i]]
            b = nearest[a]
            if b < a:
                a, b = b, a
            pairs[step, 0], pairs[step, 1], distances[step] = a, b, least
            for row in range(len(totals)):
                totals[row, a] += totals[row, b]
                totals[row, b] = 0.0
            for term in range(len(costs)):
                losses[step] -= costs[term, a] + costs[term, b]
                costs[term, b] = 0.0
            for i in range(size):
                if i == a or nearest[i] == a or nearest[i] == b:
                    nearest[i] = -1
        _measure(a, end, totals, weights, scales, costs, gaps)
        if step >= 0:
            for term in range(len(costs)):
                losses[step] += costs[term, a]
            for i in range(size):
                gaps[i, pairs[step, 1]] = math.inf
                if nearest[i] >= 0 and gaps[i, a] < gaps[i, nearest[i]]:
                    nearest[i] = a


@sg.compiled()
def place(
    rows: Floats,
    curves: Floats,
    cells: Floats,
    first_cells: Ints,
    bend: float,
    bounds: Floats,
    labels: Ints,
    distances: Floats,
) -> None:
    """Each row's closest cluster, and its distance.

    A category adds its row of `cells`. A number adds offset + power * log(1 + u), where u = rate * (x - mean)^2, or
    with a `bend` of 0 just u for the logarithm. u / (1 + u / 2) is never above log(1 + u) and it vectorises, so
    logarithms are taken only for the clusters that this bound leaves in the running.
    """
    numbers, size = curves.shape[1], len(bounds)
    for i in range(len(rows)):
        for c in range(size):
            bounds[c] = 0.0
        for j in range(rows.shape[1]):
            x = rows[i, j]
            if x != x:
                continue
            if j < numbers:
                for c in range(size):
                    u = curves[1, j, c] * (x - curves[0, j, c]) * (x - curves[0, j, c])
                    bounds[c] += curves[3, j, c] + curves[2, j, c] * u / (1 + bend * u)
            else:
                cell = first_cells[j - numbers] + int(x)
                for c in range(size):
                    bounds[c] += cells[cell, c]
        best, least, lowest = 0, math.inf, math.inf
        for c in range(size):
            if bounds[c] < lowest:
                best, lowest = c, bounds[c]
        likeliest = best
        for turn in range(-1, size):
            c = likeliest if turn < 0 else turn
            if bounds[c] >= least or turn == likeliest:
                continue
            distance = bounds[c]
            for j in range(numbers if bend else 0):
                u = curves[1, j, c] * (rows[i, j] - curves[0, j, c]) * (rows[i, j] - curves[0, j, c])
                if u > 0:
                    distance += curves[2, j, c] * (math.log1p(u) - u / (1 + bend * u))
            if distance < least:
                best, least = c, distance
        labels[i], distances[i] = best, least
