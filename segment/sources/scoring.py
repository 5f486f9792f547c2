"""Scoring where the data is. The result is a lazy frame of the same engine, with the results after its columns."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from segment.base.errors import SegmentError, SegmentWarning
from segment.binning.model import Binning
from segment.clustering.model import Clustering
from segment.export.sql import bins_query, tree_query
from segment.export.sql_clusters import clusters_query
from segment.io.lazy import engine_of, fetch, scan
from segment.io.table import ReadOptions, Table
from segment.io.writing import free_names
from segment.models.model import Model, Scores
from segment.sources.backends import SqlBackend
from segment.trees.model import Tree

_MOST_WARNINGS = 20


def in_batches(
    native: pl.LazyFrame,
    blank: Table,
    score: Callable[[Table], Scores],
    seen: Callable[[Table, Scores], None] | None = None,
) -> pl.LazyFrame:
    """Each batch goes through the same code as in memory. Unless someone watches, its notes become warnings."""
    watch = seen or _warner()
    empty = pl.DataFrame(schema=native.collect_schema())
    results = score(replace(blank, frame=empty)).frame
    names = free_names(results.columns, empty.columns)

    def batch(rows: pl.DataFrame) -> pl.DataFrame:
        table = replace(blank, frame=rows, notes=[])
        scores = score(table)
        watch(table, scores)
        return rows.hstack(scores.frame.rename(names))

    schema = empty.hstack(results.rename(names)).schema
    return native.map_batches(
        batch, schema=schema, streamable=True, projection_pushdown=False, predicate_pushdown=False
    )


def _warner() -> Callable[[Table, Scores], None]:
    told: set[str] = set()

    def warn(table: Table, scores: Scores) -> None:
        """Each kind of note is given once, whatever its count in later batches."""
        for note in scores.notes:
            if len(told) < _MOST_WARNINGS and (kind := re.sub(r"[\d,]+ \w+", "", note)) not in told:
                told.add(kind)
                warnings.warn(f"While scoring a batch of rows: {note}", SegmentWarning, stacklevel=1)

    return warn


def predict(model: Model, data: Any, options: ReadOptions) -> Any:
    native, blank = scan(data, options)
    if engine_of(native) == "polars":
        return in_batches(native, blank, model.score)
    backend = SqlBackend(native, blank)
    if isinstance(model, Tree):
        return backend.query(native, lambda view: tree_query(model.record, view, backend.name, backend.schema))
    if isinstance(model, Binning):
        into = model.record.options.into
        return backend.query(native, lambda view: bins_query(model.record, view, backend.name, into, backend.schema))
    if isinstance(model, Clustering):
        return backend.query(native, lambda view: clusters_query(model.record, view, backend.name, backend.schema))
    raise SegmentError(f"This {model.kind} cannot score in {backend.name}. Give it a polars frame, eager or lazy.")


def transform(model: Binning, data: Any, into: Any, options: ReadOptions) -> Any:
    native, blank = scan(data, options)
    record = model.record
    if engine_of(native) != "polars":
        backend = SqlBackend(native, blank)
        return backend.query(native, lambda view: bins_query(record, view, backend.name, into, backend.schema, True))
    table = Table(fetch(native.limit(0)))
    scored = in_batches(native, blank, lambda part: model.score(part, into))
    added = scored.collect_schema().names()[table.frame.width :]
    replaced = {table.resolve(bins.column.name): pl.col(name) for bins, name in zip(record.columns, added, strict=True)}
    return scored.with_columns(**replaced).drop(added)
