"""The compiled loops of k-means, k-modes and k-prototypes. Importing this module imports numba.

A row's cost is its weighted sum of squared differences and mismatches, over the terms that it has. The square root of
that obeys the triangle inequality, blanks or not, which is all that the bounds need.
"""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints

BLOCK = 256


class Problem(NamedTuple):
    values: Floats
    frequency: Floats
    weights: Floats
    categorical: Flags
    slots: Ints  # where each term starts in a row of `Run.totals`, and where the last ends
    overall: Floats  # the centre of all rows, which fills the blanks of a row that becomes a centre
    nothing: float  # a total of frequencies below this is only rounding


class Run(NamedTuple):
    centres: Floats
    labels: Ints
    totals: Floats  # for each cluster: cases and sum of a number, and the cases of each category
    members: Ints
    travel: Floats  # for each cluster: how far its centre, plus the fastest other, has moved in all
    safe_until: Floats  # for each row: the travel of its cluster before which no other centre can be nearer
    shifts: Floats
    rows: Ints  # the block being measured
    costs: Floats  # centres x block, and three more rows to work in


@sg.compiled()
def _measure(problem: Problem, centres: Floats, rows: Ints, size: int | np.int64, costs: Floats) -> None:
    """The sums are taken as the core takes them, so that `predict` breaks ties in the same way."""
    values, column = problem.values, costs[len(costs) - 1]
    for c in range(len(centres)):
        for m in range(size):
            costs[c, m] = 0.0
    for j in range(values.shape[1]):
        weight = problem.weights[j]
        for m in range(size):
            column[m] = values[np.uint64(rows[m]), j]
        for c in range(len(centres)):
            centre, cost = centres[c, j], costs[c]
            # A comparison with NaN is false, so a blank adds nothing.
            if problem.categorical[j]:
                for m in range(size):
                    cost[m] += weight if abs(column[m] - centre) > 0 else 0.0
            else:
                for m in range(size):
                    term = (column[m] - centre) * (column[m] - centre)
                    cost[m] += weight * term if term > 0 else 0.0


@sg.compiled()
def _move(problem: Problem, run: Run, row: int, to: int) -> None:
    for side in range(2):
        cluster, sign = (to, 1) if side else (run.labels[row], -1)
        if cluster < 0:
            continue
        run.members[cluster] += sign
        cases, totals = sign * problem.frequency[row], run.totals[cluster]
        for j in range(len(problem.weights)):
            x, slot = problem.values[row, j], problem.slots[j]
            if x != x:
                continue
            if problem.categorical[j]:
                totals[np.uint64(slot + int(x))] += cases
            else:
                totals[np.uint64(slot)] += cases
                totals[np.uint64(slot + 1)] += cases * x
    run.labels[row] = to


@sg.compiled()
def _recentre(problem: Problem, run: Run, cluster: int) -> float:
    """Move a centre to its rows' means and modes, and return the cost of the move."""
    totals, moved = run.totals[cluster], 0.0
    for j in range(len(problem.weights)):
        slot, old = problem.slots[j], run.centres[cluster, j]
        new = old
        if problem.categorical[j]:
            most = 0.0
            for at in range(slot, problem.slots[j + 1]):
                if totals[at] > most + problem.nothing:
                    most, new = totals[at], float(at - slot)
            moved += problem.weights[j] if new != old else 0.0
        elif totals[slot] > problem.nothing:
            new = totals[slot + 1] / totals[slot]
            moved += problem.weights[j] * (new - old) * (new - old)
        run.centres[cluster, j] = new
    return moved


@sg.compiled()
def assign(problem: Problem, run: Run) -> None:
    """Give each row its nearest centre. Hamerly's (2010) two bounds are kept as one number, which needs no update."""
    rows, costs, k, row = run.rows, run.costs, len(run.centres), 0
    first, second, nearest = costs[len(costs) - 3], costs[len(costs) - 2], costs[len(costs) - 1]
    while row < len(run.labels):
        size = np.int64(0)  # a plain 0 would have numba compile `_measure` twice
        while row < len(run.labels) and size < BLOCK:
            rows[size] = row
            size += run.safe_until[row] <= run.travel[run.labels[row]]
            row += 1
        _measure(problem, run.centres, rows, size, costs)
        for m in range(size):
            first[m] = second[m] = np.inf
            nearest[m] = 0.0
        for c in range(k):
            cost = costs[c]
            for m in range(size):
                own, best = cost[m], first[m]
                loser = best if own < best else own
                second[m] = loser if loser < second[m] else second[m]
                nearest[m] = float(c) if own < best else nearest[m]
                first[m] = own if own < best else best
        for m in range(size):
            first[m] = np.sqrt(second[m]) * (1 - 1e-9) - np.sqrt(first[m])
        for m in range(size):
            to = int(nearest[m])
            run.safe_until[rows[m]] = run.travel[to] + first[m]
            if to != run.labels[rows[m]]:
                _move(problem, run, rows[m], to)


@sg.compiled()
def iterate(problem: Problem, run: Run, most: int, settled: float) -> tuple[int, bool]:
    """Lloyd's iterations: how many were run, and whether the centres settled. An empty cluster ends them early."""
    for done in range(1, most + 1):
        moved = fastest = runner_up = 0.0
        for c in range(len(run.centres)):
            cost = _recentre(problem, run, c)
            moved += cost
            shift = run.shifts[c] = np.sqrt(cost)
            if shift > fastest:
                fastest, runner_up = shift, fastest
            elif shift > runner_up:
                runner_up = shift
        for c in range(len(run.centres)):
            run.travel[c] += run.shifts[c] + (runner_up if run.shifts[c] == fastest else fastest)
        assign(problem, run)
        for c in range(len(run.centres)):
            if run.members[c] == 0:
                return done, False
        if moved <= settled:
            return done, True
    return most, False


@sg.compiled()
def costs_at_means(problem: Problem, run: Run, found: Floats) -> None:
    """Move each centre to its rows, and find what each row then costs."""
    for c in range(len(run.centres)):
        _recentre(problem, run, c)
    for row in range(len(found)):
        centre, cost = run.centres[run.labels[row]], 0.0
        for j in range(len(centre)):
            gap = abs(problem.values[row, j] - centre[j])
            gap, ceiling = gap if gap > 0 else 0.0, 1.0 if problem.categorical[j] else np.inf
            cost += problem.weights[j] * (gap * gap if gap < ceiling else ceiling)
        found[row] = cost * problem.frequency[row]


@sg.compiled()
def seed(problem: Problem, run: Run, draws: Floats, trials: Floats, least: Floats, tried: Floats) -> None:
    """Greedy k-means++: draw a few rows in proportion to their cost so far, and keep the one that lowers it most."""
    values, frequency, n = problem.values, problem.frequency, len(least)
    total = 0.0
    for row in range(n):
        least[row] = frequency[row]
        total += least[row]
    for c in range(len(run.centres)):
        for t in range(len(trials)):
            left, row = draws[c, t if c else 0] * total, 0
            while row < n - 1 and left >= least[row]:
                left -= least[row]
                row += 1
            for j in range(values.shape[1]):
                trials[t, j] = values[row, j] if values[row, j] == values[row, j] else problem.overall[j]
        for start in range(0, n, BLOCK):
            size = BLOCK if start + BLOCK < n else n - start
            for m in range(size):
                run.rows[m] = start + m
            _measure(problem, trials, run.rows, size, run.costs)
            for t in range(len(trials)):
                for m in range(size):
                    at = np.uint64(start + m)
                    cost = run.costs[t, m] * frequency[at]
                    tried[t, at] = cost if (c == 0) | (cost < least[at]) else least[at]
        best, total = 0, np.inf
        for t in range(len(trials)):
            own = 0.0
            for row in range(n):
                own += tried[t, row]
            if own < total:
                best, total = t, own
        for row in range(n):
            least[row] = tried[best, row]
        for j in range(values.shape[1]):
            run.centres[c, j] = trials[best, j]


@sg.compiled(inline=True)
def _cost_of_membership(problem: Problem, run: Run, row: int, cluster: int, cases: float, enough: float) -> float:
    """What a case adds to a cluster, allowing for the pull on its means. `cases` is negative if it is inside."""
    cost = 0.0
    for j in range(len(problem.weights)):
        gap = abs(problem.values[row, j] - run.centres[cluster, j])
        if gap > 0 and problem.categorical[j]:
            cost += problem.weights[j]
        elif gap > 0:
            n = run.totals[cluster, problem.slots[j]]
            cost += problem.weights[j] * gap * gap * n / (n + cases) if n + cases > problem.nothing else 0.0
        if cost >= enough:
            break
    return cost


@sg.compiled()
def transfer(problem: Problem, run: Run, passes: int) -> None:
    """Hartigan's single moves, which escape many of the local optima in which Lloyd's iterations end."""
    for _ in range(passes):
        moves = 0
        for row in range(len(run.labels)):
            own = to = run.labels[row]
            cases = problem.frequency[row]
            best = _cost_of_membership(problem, run, row, own, -cases, np.inf) * (1 - 1e-10)
            for c in range(len(run.centres)):
                if c != own and run.members[own] > 1:
                    cost = _cost_of_membership(problem, run, row, c, cases, best)
                    if cost < best:
                        best, to = cost, c
            if to != own:
                _move(problem, run, row, to)
                _recentre(problem, run, own)
                _recentre(problem, run, to)
                moves += 1
        if not moves:
            break
