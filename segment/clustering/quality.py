"""Whether there are clusters at all, and how firm each one is."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Floats, Ints, sample_rows
from segment.base.errors import SegmentError
from segment.base.work import with_progress
from segment.clustering.centres import totals_by_cluster, variation
from segment.clustering.reference import Reference
from segment.clustering.running import mean_width, run
from segment.proximity.widths import silhouette_widths
from segment.registry.configured import Configured
from segment.registry.point_contracts import Clusterer
from segment.registry.points import Points, Request

EXACT_ROWS = 10_000
_REFERENCE_ROWS = 1_000
_REFERENCES = 12
_RESAMPLED_ROWS = 2_000
_MOST_REFERENCE_TERMS = 1_000
NO_EVIDENCE = "no evidence of clusters"


class Quality(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    silhouette: float | None
    by_cluster: list[float | None]
    sampled: int | None  # the rows that the silhouette was measured on, if not all
    reference: float | None  # the silhouette that the same method can reach on data with one cluster
    verdict: str
    variation: dict[str, float | None]
    refitted: float | None = None  # the silhouette of a refit on as many rows as the reference has

    def stats(self) -> dict[str, Any]:
        return {
            "silhouette": self.silhouette,
            "reference_silhouette": self.reference,
            "verdict": self.verdict,
        } | self.variation


def assess(method: Configured[Clusterer], points: Points, labels: Ints, k: int, request: Request) -> Quality:
    """`method` has its settled settings, and `labels` count from 0."""
    rows = sample_rows(len(points), EXACT_ROWS, request.seed)
    part = points.take(rows)
    n, means, _ = totals_by_cluster(silhouette_widths(part, labels[rows]), labels[rows], k, part.frequency)
    by_cluster = [None if np.isnan(mean) else mean for mean in means.tolist()]
    sampled, spread = len(rows) if len(rows) < len(points) else None, variation(points, labels, k)
    if not n.any():
        return Quality(None, by_cluster, sampled, None, NO_EVIDENCE, spread)
    width = float(n @ np.nan_to_num(means) / n.sum())
    verdict = f"{'good' if width >= 0.5 else 'some' if width >= 0.25 else 'scant'} evidence of clusters"
    if points.table is not None or len(points.names) > _MOST_REFERENCE_TERMS:  # there are no columns to imitate
        return Quality(width, by_cluster, sampled, None, verdict, spread)
    rng = np.random.default_rng(request.seed)
    request = replace(request, k=k if method.method.takes_k else None, covariates=None)
    some = _cases(points, _REFERENCE_ROWS, rng)
    own = width if some is points else _width_of_refit(method, some, request)
    reference = Reference(some, rng)
    widths = [
        _width_of_refit(method, reference.draw(), request)
        for _ in with_progress(range(_REFERENCES), "Reference data set", _REFERENCES)
    ]
    # The margin allows for the choice of k, and for the reference being only an estimate.
    # A method that sometimes finds nothing has a wide spread below its best, which says little of what lies above it.
    limit = float(min(np.mean(widths) + max(3 * np.std(widths, ddof=1), 0.02), max(widths) + 0.08))
    return Quality(
        width, by_cluster, sampled, min(limit, 1), verdict if min(own, width) > limit else NO_EVIDENCE, spread, own
    )


def _cases(points: Points, most: int, rng: np.random.Generator) -> Points:
    """At most so many single cases."""
    if points.frequency is None:
        return points if len(points) <= most else points.take(sample_rows(len(points), most, rng))
    size = int(min(most, max(len(points), points.frequency.sum())))
    marks = (np.arange(size) + rng.random()) / size * points.frequency.sum()
    return replace(points.take(np.searchsorted(points.frequency.cumsum(), marks)), frequency=None)


def _width_of_refit(method: Configured[Clusterer], points: Points, request: Request) -> float:
    try:
        return mean_width(points, run(method, points, request).labels, _REFERENCE_ROWS, request.seed)
    except SegmentError:  # these rows cannot bear k clusters
        return 0.0


def cross_table(first: Ints, second: Ints, frequency: Floats | None = None) -> Floats:
    """Cases by two labellings, each counting from 0."""
    width = int(second.max()) + 1
    return (
        np.bincount(first.astype(np.intp) * width + second, frequency, (int(first.max()) + 1) * width)
        .reshape(-1, width)
        .astype(float)
    )


def resampled_jaccard(
    method: Configured[Clusterer], points: Points, labels: Ints, k: int, request: Request, resamples: int
) -> Floats:
    """Resamples x clusters: each cluster's best overlap with one found in half the rows (Hennig 2007)."""
    rng, found = np.random.default_rng(request.seed), np.full((resamples, k), np.nan)
    for row in with_progress(found, "Resample", resamples):
        if points.frequency is None:
            rows = np.sort(
                rng.choice(len(points), min(_RESAMPLED_ROWS, max(k + 1, len(points) // 2), len(points)), replace=False)
            )
            part = points.take(rows)
        else:
            units = np.ceil(points.frequency).astype(np.int64)
            kept = rng.binomial(units, min(0.5, _RESAMPLED_ROWS / len(points)))
            rows = np.flatnonzero(kept)
            part = replace(points.take(rows), frequency=(points.frequency * kept / units)[rows])
        covariates = request.covariates and request.covariates.take(rows)
        try:
            again = run(
                method, part, replace(request, k=k if method.method.takes_k else None, covariates=covariates)
            ).labels
        except SegmentError:
            continue
        table = cross_table(labels[rows] + 1, again + 1, part.frequency)
        overlap = (table / np.maximum(table.sum(1, keepdims=True) + table.sum(0) - table, 1e-300))[1:, 1:]
        row[: len(overlap)] = np.where(table[1:].any(1), overlap.max(1, initial=0), np.nan)
    return found
