"""The compiled loop of the Friedman-Rubin search. Importing this module imports numba."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints

_SINGULAR = 1e-8


@sg.compiled(fastmath={"contract", "reassoc"})
def _times(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(len(vector)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total


@sg.compiled(fastmath={"contract", "reassoc"})
def exchange(
    values: Floats,
    frequency: Floats,
    labels: Ints,
    sizes: Floats,
    means: Floats,
    inverse: Floats,
    by_determinant: bool,
    scratch: Floats,
) -> int:
    """One pass, moving each row to the cluster that most improves det W or trace W^-1. Returns the number of moves.

    With u and w the row's offsets from its old and new means, W becomes W - a u u' + b w w'. Woodbury's identity then
    gives the change in either criterion, and the new inverse, from the 2 x 2 matrix S = [u w]' W^-1 [u w] + diag(-1/a,
    1/b). The rows of `scratch` hold W^-1 times each mean, the row, u and w.
    """
    k, width, moves = len(means), values.shape[1], 0
    turned_row, turned_u, turned_w = scratch[k], scratch[k + 1], scratch[k + 2]
    for c in range(k):
        _times(inverse, means[c], scratch[c])
    for row in range(len(values)):
        x, cases, own = values[row], frequency[row], labels[row]
        if sizes[own] <= cases * (1 + 1e-9):
            continue
        _times(inverse, x, turned_row)
        a = cases * sizes[own] / (sizes[own] - cases)
        s_uu, g_uu = -1 / a, 0.0
        for j in range(width):
            turned_u[j] = turned_row[j] - scratch[own, j]
            s_uu += (x[j] - means[own, j]) * turned_u[j]
            g_uu += turned_u[j] * turned_u[j]
        to, best, best_uw, best_ww = own, 1e-10, 0.0, 0.0
        for c in range(k):
            b = cases * sizes[c] / (sizes[c] + cases)
            s_ww, s_uw, g_ww, g_uw = 1 / b, 0.0, 0.0, 0.0
            for j in range(width):
                w, turned = x[j] - means[c, j], turned_row[j] - scratch[c, j]
                s_ww += w * turned
                s_uw += w * turned_u[j]
                g_ww += turned * turned
                g_uw += turned * turned_u[j]
            determinant = s_uu * s_ww - s_uw * s_uw
            ratio = -a * b * determinant
            gain = 1 - ratio if by_determinant else (2 * s_uw * g_uw - s_ww * g_uu - s_uu * g_ww) / determinant
            if c != own and ratio > _SINGULAR and gain > best:
                to, best, best_uw, best_ww = c, gain, s_uw, s_ww
        if to == own:
            continue
        sizes[own] -= cases
        sizes[to] += cases
        for j in range(width):
            turned_w[j] = turned_row[j] - scratch[to, j]
            means[own, j] -= cases * (x[j] - means[own, j]) / sizes[own]
            means[to, j] += cases * (x[j] - means[to, j]) / sizes[to]
        determinant = s_uu * best_ww - best_uw * best_uw
        for i in range(width):
            of_u = (best_ww * turned_u[i] - best_uw * turned_w[i]) / determinant
            of_w = (s_uu * turned_w[i] - best_uw * turned_u[i]) / determinant
            for j in range(width):
                inverse[i, j] -= of_u * turned_u[j] + of_w * turned_w[j]
        for c in range(k):
            _times(inverse, means[c], scratch[c])
        labels[row] = np.int64(to)
        moves += 1
    return moves
