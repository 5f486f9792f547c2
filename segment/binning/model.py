"""The bins that users hold."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import polars as pl

from segment.base.arrays import Ints, tally
from segment.base.page import Page
from segment.base.work import in_parallel
from segment.binning import tables
from segment.binning.presentation import page_of, stability_page
from segment.binning.record import BinningRecord, ColumnBins, Output
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.io.interpretation import interpret
from segment.io.lazy import is_lazy
from segment.io.reading import Data, checked_reading, open_with
from segment.io.table import Table, with_rows
from segment.models.model import Model, Scores


class Binning(Model):
    kind = "binning"
    record_type = BinningRecord
    record: BinningRecord

    @cached_property
    def stats(self) -> dict[str, Any]:
        columns = self.record.columns
        stats = {"columns": len(columns), "columns_cut": sum(bins.test.children > 1 for bins in columns)}
        return stats | {"n": sum(outcome.n for outcome in columns[0].outcomes)}

    @property
    def cuts(self) -> dict[str, list[float]]:
        """Each continuous column's cuts. Those of dates count days from 1970."""
        return {b.column.name: list(b.test.cuts) for b in self.record.columns if not b.column.is_categorical}

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        record = self.record
        groups = [
            (b.column.name, name, b.labels()[i])
            for b in record.columns
            for i, group in enumerate(b.test.groups)
            for name in group
        ]
        return {
            "bins": partial(tables.bins_table, record),
            "columns": partial(tables.columns_table, record),
            "groups": lambda: pl.DataFrame(
                groups, dict.fromkeys(["column", "category", "bin"], pl.String), orient="row"
            ),
            "left_out": record.omissions.table,
        }

    def _page(self, min_cell: float) -> Page:
        return page_of(self.record, min_cell)

    def inputs(self) -> list[Column]:
        return [bins.column for bins in self.record.columns]

    def _place(self, table: Table, columns: list[ColumnBins]) -> tuple[list[Ints], list[str]]:
        def place(bins: ColumnBins) -> tuple[Ints, list[str]]:
            feature = conform(bins.column, table)
            return bins.place(feature.values()), [f"{bins.column.name}: {note}" for note in feature.notes]

        done = in_parallel(place, columns, table.frame.height)
        return [numbers for numbers, _ in done], table.notes + [note for _, notes in done for note in notes]

    def score(self, table: Table, into: Output | None = None) -> Scores:
        record, into = self.record, into or self.record.options.into
        results = [bins.results(into, record.event).alias(bins.result_name(into)) for bins in record.columns]
        placed, notes = self._place(table, record.columns)
        return Scores(pl.DataFrame([result.gather(at) for result, at in zip(results, placed, strict=True)]), notes)

    def transform(self, data: Data, into: Output | None = None, **reading: Any) -> Any:
        """The data with each binned column replaced by its "labels", its bin "numbers" from 1, or its "woe".

        Lazy data gives a lazy frame of the same engine, and anything else a polars frame.
        """
        if is_lazy(data):
            from segment.sources.scoring import transform

            return transform(self, data, into or self.record.options.into, checked_reading(reading))
        table = open_with(data, reading)
        binned = self._warn_of(self.score(table, into))
        names_found = [table.resolve(bins.column.name) for bins in self.record.columns]
        frame = table.frame if table.typed else interpret(table).frame
        return frame.with_columns(series.alias(name) for series, name in zip(binned, names_found, strict=True))

    def stability(self, data: Data, **reading: Any) -> pl.DataFrame:
        """Each column's population stability index between training and `data`, the least stable first."""
        columns = self.record.columns
        placed, _ = self._place(with_rows(open_with(data, reading)), columns)
        found = {b.column.name: tally(at, len(b.outcomes) + 2) for b, at in zip(columns, placed, strict=True)}
        return tables.stability_table(self.record, found)

    def remarks_on(self, scores: pl.DataFrame, table: Table) -> Page | None:
        return stability_page(self.stability(table), scores.height) if scores.height else None

    def to_sql(self, table: str, *, dialect: str | None = None, into: Output | None = None) -> str:
        """A SELECT that adds a `_bin` or `_woe` column for each binned column, in one of sqlglot's dialects."""
        from segment.export.sql import bins_query

        return bins_query(self.record, table, dialect, into or self.record.options.into)
