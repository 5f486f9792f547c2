"""Whether a method finds the same clusters again in half the rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.errors import SegmentError
from segment.base.tabulating import frame_of
from segment.base.work import with_progress
from segment.clustering.centres import cross_table
from segment.clustering.running import rows_for_trials, run
from segment.registry.configured import Configured
from segment.registry.point_contracts import Clusterer
from segment.registry.points import Points, Request

RESAMPLES = 20
_RESAMPLED_ROWS = 2_000
_LEAST_CASES = 5  # fewer come back by chance
STABLE, HOLDS = 0.75, 0.6  # Hennig's marks for the mean overlap


def stability_of(
    method: Configured[Clusterer], points: Points, labels: Ints, k: int, request: Request, resamples: int
) -> pl.DataFrame:
    found = np.ma.masked_invalid(_resampled_jaccard(method, points, labels, k, request, resamples))
    found[:, np.bincount(labels + 1, points.frequency, k + 1)[1:] < _LEAST_CASES] = np.ma.masked
    return frame_of(
        cluster=range(1, k + 1), jaccard=found.mean(0).filled(np.nan), dissolved=(found <= 0.5).mean(0).filled(np.nan)
    )


def stability_word(frame: pl.DataFrame) -> str:
    """By the cluster that holds least well."""
    least = frame["jaccard"].fill_nan(0).fill_null(0).to_numpy().min(initial=1)
    return "stable" if least >= STABLE else "fairly stable" if least >= HOLDS else "unstable"


def _resampled_jaccard(
    method: Configured[Clusterer], points: Points, labels: Ints, k: int, request: Request, resamples: int
) -> Floats:
    """Resamples x clusters: each cluster's best overlap with one found in half the rows (Hennig 2007)."""
    rng, found = np.random.default_rng(request.seed), np.full((resamples, k), np.nan)
    most = rows_for_trials(points, _RESAMPLED_ROWS)
    for row in with_progress(found, "Resample", resamples):
        if points.frequency is None:
            rows = np.sort(
                rng.choice(len(points), min(max(k + 1, min(most, len(points) // 2)), len(points)), replace=False)
            )
            part = points.take(rows)
        else:
            units = np.ceil(points.frequency).astype(np.int64)
            kept = rng.binomial(units, min(0.5, most / len(points)))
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
