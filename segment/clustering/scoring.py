"""Placing new rows in a clustering's clusters."""

from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.arrays import Array
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.tabulating import spread_out
from segment.base.wording import counted
from segment.clustering.record import ClusteringRecord
from segment.clustering.running import assign, hard
from segment.io.table import Table
from segment.proximity.metric import FittedMetric
from segment.registry.configured import reconfigure
from segment.registry.point_contracts import Centres, Measure
from segment.registry.points import Points
from segment.sources.scoring import Scores


def score(record: ClusteringRecord, table: Table) -> Scores:
    if not record.has_columns:
        raise SegmentError("These clusters were not made from columns of values, so they cannot place new rows.")
    points, notes = record.space.conform(table)
    covariates, more = record.covariates.conform(table) if record.covariates else (None, [])
    usable = None if points.complete else np.flatnonzero(~np.isnan(points.values).all(1))
    if usable is not None and len(usable) < len(points):
        notes.append(
            Note(f"{counted(len(points) - len(usable), 'row')} with no usable value got no cluster.", "unscored")
        )
        points, covariates = points.take(usable), covariates and covariates.take(usable)
    none = np.empty((0, record.k) if record.fit["soft"] else 0, int)
    found = assigned(record, points, covariates) if len(points) else none
    columns = with_names(record, pl.Series("cluster", np.array([*record.numbers, 0])[hard(found)], pl.Int64))
    if found.ndim == 2:
        columns += [pl.Series(f"p_{n + 1}", found[:, j], pl.Float64) for n, j in enumerate(np.argsort(record.numbers))]
    return Scores(spread_out(pl.DataFrame(columns), usable, table.frame.height), [*table.all_notes([]), *notes, *more])


def labels_of(record: ClusteringRecord) -> pl.Series:
    labels = pl.Series("cluster", record.fit["labels"], pl.Int64)
    return labels.set(labels < 0, None)


def with_names(record: ClusteringRecord, clusters: pl.Series) -> list[pl.Series]:
    return [clusters, pl.Series("segment", record.segments).gather(clusters)] if record.names else [clusters]


def assigned(record: ClusteringRecord, points: Points, covariates: Points | None) -> Array:
    fit = record.fit.items
    centres = Centres(*fit["centres"]) if "centres" in fit else None
    own_labels = np.append(-1, np.argsort(record.numbers))  # by final number, where 0 is noise
    rows = (fit["rows"], own_labels[fit["leaf_numbers"]]) if "rows" in fit else None
    if centres is None:
        measure = reconfigure(Measure, record.measure, record.measure_settings, record.measure)
        points = replace(points, metric=FittedMetric(measure, points, fit["learned"]))
    return assign(record.clusterer() if fit["assigns"] else None, points, covariates, fit["state"], centres, rows)
