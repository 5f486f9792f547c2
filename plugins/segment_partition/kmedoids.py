"""k-medoids: the k rows with the least total distance, by any measure, to the rows nearest them."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints, counted, figure
from segment_partition.common import (
    SearchSettings,
    in_original_units,
    unconverged,
    value_order,
    without_empty,
)

_START_ROWS = 2_000  # the starts share one matrix of this many rows
_REFINING_ROWS = 100_000
_REFINING_PAIRS = 100_000_000  # every row is a candidate up to its square root
_NEAREST_FIRST = 256
_NEARLY_ALL = 0.9
_BLOCK = 8_192


def kmedoids(points: sg.Points, request: sg.Request, settings: SearchSettings) -> sg.Clusters:
    assert request.k is not None
    medoids, passes, notes = _search(points, request.k, request.seed, settings)
    medoids = medoids[value_order(medoids)]
    labels, distances = _nearest(points, medoids)
    labels, kept, dropped = without_empty(labels, len(medoids))
    if not kept.any():
        raise sg.SegmentError("This measure gives no distance between any of the rows. Use another measure.")
    if lost := int((labels < 0).sum()):
        notes.append(f"{counted(lost, 'row')} could be compared with no medoid, and so joined no cluster.")
    return sg.Clusters(
        labels,
        state={"medoids": medoids[kept]},
        stats={"cost": (cost := float((distances * points.cases)[labels >= 0].sum())), "iterations": passes},
        figures={"Total distance to medoids": figure(cost)},
        parts=lambda numbers: [_sheet(points, medoids[kept], numbers)],
        notes=notes + dropped + unconverged(passes, settings),
        settled={"starts": min(settings.starts or 2, 2)},
    )


def _search(points: sg.Points, k: int, seed: int, settings: SearchSettings) -> tuple[Floats, int, list[str]]:
    from segment_partition.medoid_search import Candidates, Medoids

    rng = np.random.default_rng(seed)
    some = _sample(points, max(_START_ROWS, 5 * k), rng)
    pool = Candidates(some, some.values[rng.permutation(_eligible(some, k))])
    far = _beyond_reach(some)

    def start(number: int) -> Medoids:
        rows = np.random.default_rng([seed, number]).permutation(len(pool.values))[:k]
        medoids = Medoids(some, pool.values[rows], far)
        medoids.improve(pool, settings)
        return medoids

    starts = settings.starts or int(np.clip(20_000 // len(some), 10, 50))
    # Only each start's result is kept, and not its distances.
    tried = sg.in_parallel(lambda n: ((m := start(n)).cost, m.values, m.passes), range(starts), len(some) ** 2, "Start")
    _, values, passes = min(tried, key=lambda found: found[0])
    if some is points:
        return values, passes, []
    many = _sample(points, max(_REFINING_ROWS, 5 * k), rng)
    medoids, eligible = Medoids(many, values, _beyond_reach(many)), _eligible(many, k)
    most = max(_REFINING_PAIRS // len(many), 10 * k)
    for size in (_NEAREST_FIRST, most):  # the likely swaps come first, so that one full pass is usually enough
        medoids.improve(Candidates(many, many.values[medoids.central_first(eligible)[:size]]), settings)
    note = f"The medoids were refined on {len(many):,} rows, trying the {most:,} most central of them."
    return medoids.values, medoids.passes, [note] if most < len(eligible) else []


def _sample(points: sg.Points, most: int, rng: np.random.Generator) -> sg.Points:
    """With frequencies, it is cases that are drawn, so that a row which stands for many is not missed."""
    if len(points) <= most:
        return points
    if points.frequency is None:
        return points.take(sg.sample_rows(len(points), most, rng))
    expected = (points.frequency / points.frequency.sum() + 1 / len(points)) * most / 2
    rows = np.flatnonzero(rng.random(len(points)) < expected)
    return replace(points.take(rows), frequency=points.frequency[rows] / np.minimum(expected[rows], 1))


def _eligible(points: sg.Points, k: int) -> Ints:
    """A row with few values looks close to everything, so a medoid must be among the fuller rows."""
    if not points.complete:
        share = (~np.isnan(points.values)).mean(1)
        rows = np.flatnonzero((share >= np.median(share)) | (share > _NEARLY_ALL))
        if len(np.unique(np.nan_to_num(points.values[rows[: 100 * k]], nan=np.inf), axis=0)) >= k:
            return rows
    return np.arange(len(points))


def _beyond_reach(points: sg.Points) -> float:
    """More than any distance: by the triangle inequality, none is over twice the longest from one row."""
    assert points.metric is not None
    distances = points.metric.distances(points.values[:: max(1, len(points) // 16)], points.values)
    return 8 * float(distances[np.isfinite(distances)].max(initial=0)) or 1.0


def _nearest(points: sg.Points, medoids: Floats) -> tuple[Ints, Floats]:
    from segment_partition.medoid_search import between

    def block(start: int) -> tuple[Ints, Floats]:
        distances = between(points, medoids, points.values[start : start + _BLOCK])
        distances[np.isnan(distances)] = np.inf
        least = distances.min(0)
        return np.where(np.isinf(least), -1, distances.argmin(0)), least

    labels, distances = zip(*sg.in_parallel(block, range(0, len(points), _BLOCK), len(points)), strict=True)
    return np.concatenate(labels), np.concatenate(distances)


def _assign(points: sg.Points, covariates: object, state: dict[str, Any], settings: SearchSettings) -> Ints:
    return _nearest(points, state["medoids"])[0]


def _sheet(points: sg.Points, medoids: Floats, numbers: Ints) -> sg.Sheet:
    if points.table is None:
        frame = in_original_units(points, medoids, numbers)
    else:
        frame = pl.DataFrame({"cluster": numbers, "row": medoids[:, 0].astype(int) + 1}).sort("cluster")
    return sg.Sheet("medoids", "Medoids", frame, "The most central row of each cluster.", appendix=True, rows=True)


METHOD = sg.Clusterer(
    "kmedoids",
    kmedoids,
    "Clusters about their most central rows, by any measure",
    settings=SearchSettings,
    title="k-medoids",
    takes="measure",
    takes_missing=True,
    takes_frequency=True,
    assign=_assign,
    saves_rows=True,
)
