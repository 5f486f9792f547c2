"""The compiled loops. Importing this module imports numba, so the others import it only when they run.

Callers allocate every array, and nothing here slices or sorts: each of those would add seconds of compilation.
"""

import numba

import segment as sg
from segment.plugin import Floats, Ints
from segment_cart.problem import CASES, MASS, SCORES, TIE, Indexes, Problem, Rule, Sides

_SQUARES, _ABSOLUTE, _AGREEMENT = int(Rule.SQUARES), int(Rule.ABSOLUTE), int(Rule.AGREEMENT)
_MOST_SWEEPS = 50


@sg.compiled(inline=True)
def _add_row(problem: Problem, row: int, sums: Floats, at: int) -> None:
    mass = problem.mass[row] if len(problem.mass) else 1.0
    sums[at, CASES] += problem.cases[row] if len(problem.cases) else 1.0
    sums[at, MASS] += mass
    if len(problem.amount):
        mass *= problem.amount[row]
    label = numba.uint64(problem.label[row])
    if len(problem.axis_weights) == 1:  # the usual case, where setting up a loop would cost more than its body
        sums[at, SCORES] += mass * problem.scores[label, 0]
        return
    for axis in range(len(problem.axis_weights)):
        sums[at, SCORES + axis] += mass * problem.scores[label, axis]


@sg.compiled(inline=True)
def _gain(problem: Problem, left: Floats, totals: Floats, node: int) -> float:
    """The gain of parting `left` from the rest of the node, or -1 if a side is too small."""
    whole, part = totals[node, MASS], left[node, MASS]
    fewest = min(left[node, CASES], totals[node, CASES] - left[node, CASES])
    if fewest < problem.min_child or part <= 0 or part >= whole:
        return -1.0
    if problem.rule == _AGREEMENT:
        return float(whole + abs(2 * left[node, SCORES] - totals[node, SCORES])) / 2
    divisor, length = part * (whole - part) * whole, 0.0
    if len(problem.axis_weights) == 1:
        difference = left[node, SCORES] * whole - totals[node, SCORES] * part
        return float(problem.axis_weights[0] * difference * difference / divisor)
    for axis in range(len(problem.axis_weights)):
        difference = left[node, SCORES + axis] * whole - totals[node, SCORES + axis] * part
        if problem.rule == _SQUARES:
            length += problem.axis_weights[axis] * difference * difference
        elif problem.rule == _ABSOLUTE:
            length += abs(difference)
        else:
            length = max(length, 2 * difference * difference)
    if problem.rule == _ABSOLUTE:
        length *= length / 2
    return float(max(length, 0.0) / divisor)


@sg.compiled()
def add_up(problem: Problem, rows: Indexes, totals: Floats) -> None:
    for row in rows:
        if problem.node[row] >= 0:
            _add_row(problem, row, totals, problem.node[row])


@sg.compiled()
def score(problem: Problem, left: Floats, totals: Floats, gains: Floats) -> None:
    for node in range(problem.nodes):
        gains[node] = _gain(problem, left, totals, node)


@sg.compiled()
def scan(
    problem: Problem,
    order: Indexes,
    values: Floats,
    totals: Floats,
    left: Floats,
    last: Floats,
    best: Floats,
) -> None:
    """One pass over rising values for all nodes. `best` gets the gain, the values about the cut and the first sum."""
    for position in range(len(order)):
        row = numba.uint64(order[position])  # an unsigned index needs no test for counting from the end
        if problem.node[row] < 0:
            continue
        node, value = numba.uint64(problem.node[row]), values[position]
        if value > last[node]:
            gain = _gain(problem, left, totals, node)
            if gain >= 0 and gain > best[node, 0] * (1 + TIE):
                best[node, 0] = gain
                best[node, 1] = last[node]
                best[node, 2] = value
                best[node, 3] = left[node, SCORES]
        last[node] = value
        _add_row(problem, row, left, node)


@sg.compiled()
def tabulate(problem: Problem, codes: Ints, categories: int, sums: Floats) -> None:
    """Sums for each node and category."""
    for row in range(len(codes)):
        if problem.node[row] >= 0 and codes[row] >= 0:
            _add_row(problem, row, sums, numba.uint64(problem.node[row] * categories + codes[row]))


@sg.compiled(inline=True)
def _move(sums: Floats, entry: int, sides: Sides, left: Floats, node: int) -> None:
    """Send a category to the other side. `left` sums those of side 1."""
    sign = 1 - 2 * sides[entry]
    sides[entry] += sign
    for column in range(sums.shape[1]):
        left[node, column] += sign * sums[entry, column]


@sg.compiled()
def regroup(
    problem: Problem,
    sums: Floats,
    starts: Indexes,
    totals: Floats,
    most_to_enumerate: int,
    left: Floats,
    sides: Sides,
    gains: Floats,
) -> None:
    """Try every grouping where a node has few categories. Elsewhere, move single ones while that raises the gain."""
    for node in range(problem.nodes):
        first, size = starts[node], starts[node + 1] - starts[node]
        if 1 < size <= most_to_enumerate:
            chosen = 0
            for step in range(1, 1 << (size - 1)):  # a Gray code: one category moves at each step
                bit = 0
                while not step >> bit & 1:
                    bit += 1
                _move(sums, first + bit, sides, left, node)
                gain = _gain(problem, left, totals, node)
                if gain >= 0 and gain > gains[node] * (1 + TIE):
                    gains[node], chosen = gain, step ^ step >> 1
            for bit in range(size):
                sides[first + bit] = chosen >> bit & 1
        elif gains[node] >= 0:
            for _ in range(_MOST_SWEEPS):
                before = gains[node]
                for entry in range(first, first + size):
                    _move(sums, entry, sides, left, node)
                    gain = _gain(problem, left, totals, node)
                    if gain > gains[node] * (1 + TIE):
                        gains[node] = gain
                    else:
                        _move(sums, entry, sides, left, node)
                if gains[node] == before:
                    break
