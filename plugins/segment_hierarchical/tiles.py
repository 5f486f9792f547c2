"""Points packed in tiles of near neighbours, each column by column, so that distances to a tile vectorise."""

import math

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints

TILE = 128
_COLUMNS_AT_ONCE = 4


def padded(points: Floats) -> tuple[Floats, float]:
    """A copy with the columns that `squares` needs, and its unit: a power of two that keeps squares in range."""
    unit = float(np.ldexp(1.0, np.frexp(np.abs(points).max())[1] - 1))
    width = math.ceil(points.shape[1] / _COLUMNS_AT_ONCE) * _COLUMNS_AT_ONCE
    found = np.zeros((len(points), width))
    np.divide(points, unit, out=found[:, : points.shape[1]])
    return found, unit


def tile_order(points: Floats, rows: Ints) -> Ints:
    """The rows as the leaves of a k-d tree, each a whole tile but the last."""
    if len(rows) <= TILE:
        return rows
    widest = points[rows[:: 2 * len(rows) // TILE]].var(0).argmax()  # judged on a sample
    half = math.ceil(len(rows) / TILE) // 2 * TILE
    rows = rows[np.argsort(points[rows, widest], kind="stable")]
    return np.concatenate([tile_order(points, rows[:half]), tile_order(points, rows[half:])])


def in_tiles(values: Floats) -> Floats:
    """Rows x columns as tiles x columns x rows, with NaN in the spare places."""
    size = min(TILE, len(values))
    spare = np.full((-len(values) % size, values.shape[1]), np.nan)
    return np.concatenate([values, spare]).reshape(-1, size, values.shape[1]).transpose(0, 2, 1).copy()


@sg.compiled(fastmath={"contract"})
def squares(point: Floats, tile: Floats, found: Floats) -> None:
    """Squared distances from a point to the first `len(found)` points of a tile."""
    for j in range(0, len(point), _COLUMNS_AT_ONCE):
        w, x, y, z = point[j], point[j + 1], point[j + 2], point[j + 3]
        ws, xs, ys, zs = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
        for m in range(len(found)):
            p, q, r, s = ws[m] - w, xs[m] - x, ys[m] - y, zs[m] - z
            found[m] = (found[m] if j else 0.0) + p * p + q * q + r * r + s * s
