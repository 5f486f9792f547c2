"""Compiled loops for normal components. Values are columns x rows, so that the inner loops vectorise."""

import math

import segment as sg
from segment.plugin import Floats, Ints

STRIP = 256  # rows whose residuals fit in the first-level cache
_REORDERED = {"reassoc", "contract"}  # sums may be reordered, but NaN is still NaN


@sg.compiled(fastmath=_REORDERED)
def add_independent_logs(x: Floats, means: Floats, variances: Floats, out: Floats) -> None:
    for c in range(len(means)):
        target = out[c]
        for j in range(len(x)):
            column, mean, scale = x[j], means[c, j], 0.5 / variances[c, j]
            constant = 0.5 * math.log(2 * math.pi * variances[c, j])
            for r in range(len(column)):
                gap = column[r] - mean
                target[r] -= constant + scale * gap * gap if column[r] == column[r] else 0.0


@sg.compiled(fastmath=_REORDERED)
def independent_moments(x: Floats, means: Floats, variances: Floats, weights: Floats, out: Floats) -> None:
    """Sums of residuals, then of their squares. A missing value adds its expected square."""
    for c in range(len(means)):
        weight = weights[c]
        for j in range(len(x)):
            column, mean, variance, first, second = x[j], means[c, j], variances[c, j], 0.0, 0.0
            for r in range(len(column)):
                known = column[r] == column[r]
                gap = column[r] - mean if known else 0.0
                first += weight[r] * gap
                second += weight[r] * (gap * gap if known else variance)
            out[c, j], out[c, len(x) + j] = first, second


@sg.compiled()
def whiten(matrices: Floats) -> None:
    """Overwrite each lower triangle with the inverse of the Cholesky factor, or NaN if there is none."""
    size = matrices.shape[1]
    for c in range(len(matrices)):
        a = matrices[c]
        for i in range(size):
            for j in range(i + 1):
                rest = a[i, j]
                for m in range(j):
                    rest -= a[i, m] * a[j, m]
                a[i, j] = rest / a[j, j] if j < i else math.sqrt(rest) if rest > 0 else math.nan
        for i in range(size):
            a[i, i] = 1 / a[i, i]
            for j in range(i):
                rest = 0.0
                for m in range(j, i):
                    rest -= a[i, m] * a[m, j]
                a[i, j] = rest * a[i, i]
                a[j, i] = 0.0


@sg.compiled(inline=True)
def _residuals(x: Floats, start: int, mean: Floats, holes: Ints, fills: Floats, hole: int, out: Floats) -> int:
    """Those of one strip, with `fills` at the holes (row, column) from `hole` on. Returns the next strip's hole."""
    for j in range(len(x)):
        column, target, centre = x[j, start : start + STRIP], out[j], mean[j]
        for r in range(len(column)):
            target[r] = column[r] - centre
    while hole < len(holes) and holes[hole, 0] < start + STRIP:
        out[holes[hole, 1], holes[hole, 0] - start] = fills[hole]
        hole += 1
    return hole


@sg.compiled(fastmath=_REORDERED)
def subtract_half_distances(
    x: Floats, means: Floats, holes: Ints, fills: Floats, roots: Floats, work: Floats, out: Floats
) -> None:
    """Squared Mahalanobis distances, given `whiten`'s roots. `work` is (columns + 1) x STRIP."""
    white = work[len(x)]
    for c in range(len(means)):
        hole = 0 * c  # not the literal 0, for which numba would compile the helper a second time
        for start in range(0, x.shape[1], STRIP):
            hole = _residuals(x, start, means[c], holes, fills[c], hole, work)
            target = out[c, start : start + STRIP]
            for i in range(len(x)):
                own, factor = work[i], roots[c, i, i]
                for r in range(len(target)):
                    white[r] = factor * own[r]
                for j in range(0, i, 2):  # two at a time halves the stores
                    one, two = work[j], work[j + 1]
                    first, second = roots[c, i, j], roots[c, i, j + 1] if j + 1 < i else 0.0
                    for r in range(len(target)):
                        white[r] += first * one[r] + second * two[r]
                for r in range(len(target)):
                    target[r] -= 0.5 * white[r] * white[r]


@sg.compiled(fastmath=_REORDERED)
def add_moments(
    x: Floats,
    means: Floats,
    holes: Ints,
    fills: Floats,
    weights: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """out[c, 0] gains the sums of residuals, and out[c, 1:] the sums of their products."""
    weighted = work[len(x)]
    for c in range(len(means)):
        hole = 0 * c
        for start in range(0, x.shape[1], STRIP):
            hole = _residuals(x, start, means[c], holes, fills[c], hole, work)
            weight = weights[c, start : start + STRIP]
            for i in range(len(x)):
                own, total, square = work[i], 0.0, 0.0
                for r in range(len(weight)):
                    weighted[r] = product = weight[r] * own[r]
                    total += product
                    square += product * own[r]
                out[c, 0, i] += total
                out[c, i + 1, i] += square
                for j in range(i):
                    other, total = work[j], 0.0
                    for r in range(len(weight)):
                        total += weighted[r] * other[r]
                    out[c, i + 1, j] += total
                    out[c, j + 1, i] += total


@sg.compiled()
def fill_holes(
    x: Floats,
    means: Floats,
    precisions: Floats,
    rows: Ints,
    patterns: Ints,
    columns: Ints,
    conditional: Floats,
    out: Floats,
) -> None:
    """Expected residuals, classes x rows x holes: -inv(P_mm) P_mo (x_o - mean_o), with `conditional` = inv(P_mm)."""
    for c in range(len(means)):
        for r in range(len(rows)):
            pattern = patterns[r]
            for a in range(columns.shape[1]):
                pull = 0.0
                for j in range(len(x)):
                    value = x[j, rows[r]]
                    if value == value:
                        pull += precisions[c, columns[pattern, a], j] * (value - means[c, j])
                for b in range(columns.shape[1]):
                    out[c, r, b] -= conditional[c, pattern, a, b] * pull


@sg.compiled(inline=True)
def _turn(one: Floats, two: Floats, cos: float, sin: float) -> None:
    for m in range(len(one)):
        one[m], two[m] = cos * one[m] + sin * two[m], cos * two[m] - sin * one[m]


@sg.compiled()
def rotate_axes(scatter: Floats, variances: Floats, axes: Floats) -> None:
    """One sweep of plane rotations, each minimising the sum over classes of trace(scatter / variances).

    `scatter` is runs x classes x d x d in the coordinates of each run's `axes`, and is turned with them.
    """
    runs, classes, size = variances.shape
    for run in range(runs):
        for i in range(size):
            for j in range(i):
                along = across = 0.0
                for c in range(classes):
                    contrast = 1 / variances[run, c, j] - 1 / variances[run, c, i]
                    along += contrast * (scatter[run, c, i, i] - scatter[run, c, j, j]) / 2
                    across += contrast * scatter[run, c, i, j]
                angle = math.atan2(across, along) / 2
                cos, sin = math.cos(angle), math.sin(angle)
                _turn(axes[run, :, i], axes[run, :, j], cos, sin)
                for c in range(classes):
                    _turn(scatter[run, c, i], scatter[run, c, j], cos, sin)
                    _turn(scatter[run, c, :, i], scatter[run, c, :, j], cos, sin)
