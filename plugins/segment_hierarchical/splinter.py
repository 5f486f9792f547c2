"""The compiled steps of DIANA. `members` are a cluster's rows, rising; a NaN distance is skipped."""

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_hierarchical.kernels import row_start

_ROUNDING = 1e-12  # of the diameter; means that differ by less are tied, and the first row wins


@sg.compiled()
def survey(distances: Floats, rows: int, members: Ints, tallies: Floats) -> tuple[float, float, int]:
    """The least and greatest distance, and the pairs without one. Starts the tallies for `split`."""
    sums, counts = tallies[0], tallies[1]
    least, greatest, unmeasured = np.inf, -np.inf, 0
    for i in range(len(members)):
        sums[i], counts[i], tallies[2, i], tallies[3, i] = 0.0, len(members) - 1, 0.0, 0.0
    for i in range(len(members)):
        at, total = row_start(members[i], rows), 0.0
        for j in range(i + 1, len(members)):
            distance = distances[np.uint64(at + members[np.uint64(j)])]
            if distance < np.inf:
                total += distance
                sums[np.uint64(j)] += distance
                least = distance if distance < least else least
                greatest = distance if distance > greatest else greatest
            else:
                counts[i] -= 1
                counts[j] -= 1
                unmeasured += 1
        sums[i] += total
    return least, greatest, unmeasured


@sg.compiled()
def split(distances: Floats, rows: int, members: Ints, tallies: Floats, diameter: float, out: Flags) -> None:
    """Flag the splinter group. The tallies are each row's sum and count of distances to the rest, then to the group."""
    sums, counts, out_sums, out_counts = tallies[0], tallies[1], tallies[2], tallies[3]
    for moved in range(len(members) - 1):
        best, mover = 0.0 if moved else -np.inf, -1
        for i in range(len(members)):
            if out[i] or (moved and not (counts[i] and out_counts[i])):
                continue
            gain = sums[i] / counts[i] if counts[i] else np.inf  # a row with no distance to any other leaves first
            if moved:
                gain -= out_sums[i] / out_counts[i]
            if gain > best + _ROUNDING * diameter:
                best, mover = gain, i
        if mover < 0:
            return
        out[mover] = True
        for i in range(len(members)):
            if not out[i]:
                a, b = (members[i], members[mover]) if i < mover else (members[mover], members[i])
                distance = distances[row_start(a, rows) + b]
                if distance < np.inf:
                    sums[i] -= distance
                    counts[i] -= 1
                    out_sums[i] += distance
                    out_counts[i] += 1
