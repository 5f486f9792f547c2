"""What differs between the engines: how a column is read, and how one is added. Counting is narwhals' for all."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import narwhals as nw
import polars as pl

from segment.base.notes import Note
from segment.base.work import announced
from segment.columns.coercion import coerce
from segment.columns.column import Column
from segment.export.exporting import select
from segment.io.lazy import engine_of, fetch, scanning
from segment.io.table import Table
from segment.io.values import numbers_of
from segment.sources.steps import Step

_VALUES_AT_ONCE = 8_000_000


class Backend(ABC):
    """`read` gives each column as text, or as floats on its scale with null for missing. `derive` applies steps."""

    def __init__(self, native: Any, table: Table) -> None:
        self.native, self.table, self.name = native, table, engine_of(native)
        self.notes: dict[tuple[str, str], Note] = {}  # one of each kind for a column
        self.scans = 0

    def collect(self, frame: Any) -> pl.DataFrame:
        self.scans += 1
        with announced(f"Scanning the data, pass {self.scans}"):
            return fetch(frame.to_native())

    def summed(self, frame: Any, query: Callable[[Any], Any]) -> pl.DataFrame:
        """The result of a query that groups by "value", and whose other columns add up."""
        return self.collect(query(frame))

    @abstractmethod
    def read(self, columns: Mapping[str, Column]) -> Any: ...

    @abstractmethod
    def derive(self, frame: Any, layers: Sequence[Mapping[str, Step]], keep: Sequence[str]) -> Any: ...


class PolarsBackend(Backend):
    """Batches stream through the same numpy code as in memory."""

    def summed(self, frame: Any, query: Callable[[Any], Any]) -> pl.DataFrame:
        """A batch at a time, since polars' own grouping holds rows back when the groups are many."""
        native: pl.LazyFrame = frame.to_native()
        total: pl.DataFrame = query(nw.from_native(pl.DataFrame(schema=native.collect_schema()))).to_native()
        total = total.with_columns(pl.exclude("value").cast(pl.Float64))

        def add(rows: pl.DataFrame) -> None:
            nonlocal total
            part = query(nw.from_native(rows)).to_native()
            total = pl.concat([total, part], how="vertical_relaxed").group_by("value").sum()

        size = _VALUES_AT_ONCE // len(native.collect_schema())
        self.collect(nw.from_native(native.sink_batches(add, chunk_size=size, lazy=True)))
        return total

    def read(self, columns: Mapping[str, Column]) -> Any:
        schema = self.native.collect_schema()

        def numbers(column: Column) -> pl.Expr:
            def convert(series: pl.Series) -> pl.Series:
                found = coerce(column, series, replace(self.table, frame=series.to_frame()))
                self.notes.update({(n.column, n.kind): Note(n.text, n.kind, n.column) for n in found.notes})
                return pl.Series(numbers_of(found.values), nan_to_null=True)

            plain = (schema[column.name].is_integer() or schema[column.name] == pl.Float64) and not column.missing
            stored = pl.col(column.name)
            return (
                stored.cast(pl.Float64).fill_nan(None)
                if plain
                else stored.map_batches(convert, pl.Float64, is_elementwise=True)
            )

        wanted = {
            alias: pl.col(c.name).cast(pl.String) if c.kind in ("text", "boolean") else numbers(c)
            for alias, c in columns.items()
        }
        return nw.from_native(self.native.select(**wanted))

    def derive(self, frame: Any, layers: Sequence[Mapping[str, Step]], keep: Sequence[str]) -> Any:
        def batch(rows: pl.DataFrame) -> pl.DataFrame:
            columns = rows.to_dict()
            for layer in layers:
                columns |= {name: pl.Series(name, step.compute(columns)) for name, step in layer.items()}
            return pl.DataFrame([columns[name] for name in keep])

        native = frame.to_native()
        schema = batch(pl.DataFrame(schema=native.collect_schema())).schema
        return nw.from_native(
            native.map_batches(
                batch, schema=schema, streamable=True, projection_pushdown=False, predicate_pushdown=False
            )
        )


class SqlBackend(Backend):
    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        return dict(fetch(self.native.limit(0)).schema)

    def run(self, model: Any, **how: Any) -> Any:
        """The SQL exporter's query for a model, or for columns by alias, as a lazy frame."""
        view = f"segment_{uuid.uuid4().hex}"
        sql = select(model, view, self.name, self.types, **how)
        with scanning():
            if self.name == "duckdb":
                return self.native.query(view, sql)
            self.native.createOrReplaceTempView(view)
            return self.native.sparkSession.sql(sql)

    def read(self, columns: Mapping[str, Column]) -> Any:
        return nw.from_native(self.run(columns))

    def derive(self, frame: Any, layers: Sequence[Mapping[str, Step]], keep: Sequence[str]) -> Any:
        assert self.name is not None
        native = frame.to_native()
        for layer in filter(None, layers):
            listed = ["*", *(f"{step.sql(self.name)} AS {name}" for name, step in layer.items())]
            native = native.project(", ".join(listed)) if self.name == "duckdb" else native.selectExpr(*listed)
        return nw.from_native(native).select(*keep)


def backend_of(native: Any, table: Table) -> Backend:
    return (PolarsBackend if engine_of(native) == "polars" else SqlBackend)(native, table)
