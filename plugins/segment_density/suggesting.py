"""Suggesting eps from the knee of the k-distance curve, as Ester and others (1996) do by eye."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_density.rounding import ROUNDING

_PAIRS = 200_000_000
_PAIRS_AT_ONCE = 1 << 19
_SHARES = (np.arange(200) + 0.5) / 200


def k_distance_curve(points: sg.Points, frequency: Floats, min_points: int, seed: int) -> Floats:
    """Evenly spaced quantiles of the distance within which a row has `min_points` cases. It may be empty."""
    rows, most = np.arange(len(points)), int(np.clip(_PAIRS // len(points), 400, 2_000))
    weights = frequency
    if len(rows) > most:
        rows, weights = np.random.default_rng(seed).choice(rows, most, p=frequency / frequency.sum()), np.ones(most)
    step = max(8, _PAIRS_AT_ONCE // len(points))
    parts = sg.in_parallel(
        lambda start: _k_distances(points, rows[start : start + step], frequency, min_points),
        range(0, len(rows), step),
        step * len(points),
        "Suggesting eps: part",
    )
    distances = np.concatenate(parts)
    if not (known := np.isfinite(distances)).any():
        return np.empty(0)
    return np.asarray(np.quantile(distances[known], _SHARES, weights=weights[known], method="inverted_cdf"))


def _k_distances(points: sg.Points, rows: Ints, frequency: Floats, min_points: int) -> Floats:
    assert points.metric is not None
    distances = points.metric.distances(points.values[rows], points.values)
    each = np.arange(len(rows))
    distances[each, rows] = 0
    np.fmin(distances, np.inf, out=distances)  # a pair with no distance is never close
    needed = int(min(np.ceil(min_points / frequency.min()), len(points)))
    if points.frequency is None:
        distances.partition(needed - 1)
        return distances[:, needed - 1].copy()
    nearest = np.argpartition(distances, needed - 1)[:, :needed]
    nearest = np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(1), 1)
    enough = frequency[nearest].cumsum(1) >= min_points * (1 - ROUNDING)
    return np.asarray(distances[each, nearest[each, enough.argmax(1)]])


def knee_of(curve: Floats) -> float:
    """The point furthest below the chord of the upper half: most rows are taken to be in some cluster."""
    upper = curve[len(curve) // 2 :]
    eps = float(upper[(np.linspace(upper[0], upper[-1], len(upper)) - upper).argmax()])
    # Where most rows have many exact copies, only those are neighbours.
    return eps or float(curve[curve > 0].min(initial=2e-9)) / 2


def chart_of(curve: Floats, eps: float, min_points: int) -> sg.Chart:
    return sg.Chart(
        "k_distance",
        "Choice of eps",
        "lines",
        [sg.Series("", _SHARES.tolist(), curve.tolist())],
        "Share of rows",
        f"Distance that holds {min_points} points",
        "Rows below the line are core points. The curve bends upwards where the clusters end and the noise begins.",
        percent="x",
        baseline=("eps", eps),
    )
