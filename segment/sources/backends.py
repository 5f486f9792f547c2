"""What differs between the engines: how a column is read, how one is added, and how rows are added up."""

import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import tally
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.work import announced, in_parallel
from segment.columns.coercion import coerce
from segment.columns.column import Column
from segment.export.exporting import select
from segment.io.factorizing import factorize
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

    def summed(
        self, frame: Any, keys: Mapping[str, Any], addends: Sequence[Any], carried: Sequence[str]
    ) -> pl.DataFrame:
        """For each "value" that any of the whole-number `keys` takes, the sum of each addend; None counts rows.

        The addends are expressions in the `carried` columns.
        """
        needed = [name for name in carried if any(addend is not None for addend in addends)]
        long = frame.with_columns(**keys).select(*needed, *keys).unpivot(list(keys), index=needed)
        sums = {f"s{i}": nw.len() if addend is None else addend.sum() for i, addend in enumerate(addends)}
        return self.collect(long.group_by("value").agg(**sums))

    def tallied(self, frame: Any, names: list[str], most: int) -> dict[str, pl.DataFrame]:
        """The "rows" that hold each "value" of each text column, unless it has `most` values or more."""
        counted = frame.select(*names).unpivot(names).group_by("variable", "value").agg(rows=nw.len())
        found = self.collect(counted.head(most * len(names)))
        if found.height < most * len(names):
            return {name: found.filter(pl.col("variable") == name) for name in names}
        sizes = dict(self.collect(counted.group_by("variable").agg(nw.len())).rows())
        return self.tallied(frame, few, most) if (few := [name for name in names if sizes[name] < most]) else {}

    def kept(self, frame: Any) -> Any:
        """The same rows, in a form that is quick to scan again."""
        return frame

    @abstractmethod
    def read(self, columns: Mapping[str, Column]) -> Any: ...

    @abstractmethod
    def derive(self, frame: Any, layers: Sequence[Mapping[str, Step]], keep: Sequence[str]) -> Any: ...


class PolarsBackend(Backend):
    """Batches stream through the same numpy code as in memory."""

    def batches(self, frame: Any) -> Iterator[pl.DataFrame]:
        native: pl.LazyFrame = frame.to_native()
        self.scans += 1
        with announced(f"Scanning the data, pass {self.scans}"), scanning():
            yield from native.collect_batches(chunk_size=_VALUES_AT_ONCE // max(len(native.collect_schema()), 8))

    def summed(
        self, frame: Any, keys: Mapping[str, Any], addends: Sequence[Any], carried: Sequence[str]
    ) -> pl.DataFrame:
        """A batch at a time, since polars' own grouping holds rows back when the groups are many."""
        own = {f"s{i}": addend.cast(nw.Float64) for i, addend in enumerate(addends) if addend is not None}
        totals = np.zeros((len(addends), 0))
        for rows in self.batches(frame.select(**keys, **own)):
            weights = [rows[name].to_numpy() if (name := f"s{i}") in own else None for i in range(len(addends))]
            cells = [rows[name].to_numpy() for name in keys]
            if (more := max(each.max(initial=0) for each in cells) + 1 - totals.shape[1]) > 0:
                totals = np.pad(totals, ((0, 0), (0, more)))
            for each, (total, weight) in product(cells, zip(totals, weights, strict=True)):
                np.add.at(total, each, 1.0 if weight is None else weight)
        filled = np.flatnonzero(totals.any(0))
        return pl.DataFrame({"value": filled} | {f"s{i}": total[filled] for i, total in enumerate(totals)})

    def tallied(self, frame: Any, names: list[str], most: int) -> dict[str, pl.DataFrame]:
        found = {name: Counter[str | None]() for name in names}

        def add(text: pl.Series) -> None:
            codes, labels = factorize(text)
            found[text.name] += Counter(dict(zip([*labels, None], tally(codes, len(labels) + 1).tolist(), strict=True)))

        for rows in self.batches(frame.select(*names)):
            in_parallel(add, [rows[name] for name in found], rows.height)
            found = {name: counts for name, counts in found.items() if len(counts) < most}
        schema = {"value": pl.String, "rows": pl.Float64}
        return {name: pl.DataFrame(list(counts.items()), schema, orient="row") for name, counts in found.items()}

    def kept(self, frame: Any) -> Any:
        """In temporary files, which go when this backend does."""
        self._folder = TemporaryDirectory(prefix="segment-")
        try:
            for number, rows in enumerate(self.batches(frame)):
                rows.write_ipc(Path(self._folder.name, f"{number:09}.arrow"), compression="uncompressed")
        except OSError as error:
            raise SegmentError(
                f"The rows' codes could not be written ({error}). Make room in {gettempdir()} for a byte or two of "
                "each value, or name another folder in the environment variable TMPDIR."
            ) from error
        return nw.from_native(pl.scan_ipc(sorted(Path(self._folder.name).iterdir()), glob=False))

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
