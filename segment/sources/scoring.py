"""Scoring where the data is. The result is a lazy frame of the same engine, with the results after its columns."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from segment.base.errors import SegmentWarning
from segment.base.notes import Note
from segment.io.table import Table
from segment.io.writing import free_names


class Scores(NamedTuple):
    frame: pl.DataFrame  # a row for each input row
    notes: list[Note]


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
    told: set[tuple[str, str]] = set()

    def warn(table: Table, scores: Scores) -> None:
        """Each kind of note is given once, whatever its count in later batches."""
        for note in scores.notes:
            if (kind := (note.column, note.kind)) not in told:
                told.add(kind)
                warnings.warn(f"While scoring a batch of rows: {note}", SegmentWarning, stacklevel=1)

    return warn


def in_engine(native: Any, blank: Table, model: Any, **how: Any) -> Any:
    from segment.sources.backends import SqlBackend  # narwhals and sqlglot are slow to import

    return SqlBackend(native, blank).run(model, **how)
