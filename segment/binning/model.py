"""The bins that users hold."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from segment.base.arrays import Ints, tally
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.page import Page
from segment.base.work import in_parallel
from segment.binning import rows, tables, validation
from segment.binning.fitting import Binner, fitted
from segment.binning.orders import stated_test
from segment.binning.presentation import page_of, stability_page
from segment.binning.record import BinningOptions, BinningRecord, ColumnBins, Output
from segment.binning.scorecard.model import Scorecard
from segment.binning.scorecard.record import ScorecardSettings
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.columns.sample import Sample
from segment.export.exporting import select
from segment.io.interpretation import interpret
from segment.io.lazy import engine_of, fetch, is_lazy, scan
from segment.io.reading import Data, checked_reading, open_with, refuse_others
from segment.io.table import Table, with_rows
from segment.models.model import Model
from segment.models.result import Result
from segment.registry.settings import checked, taken
from segment.sources.scoring import Scores, in_batches, in_engine


class Binning(Model):
    """The bins of some columns, as `discretize` returns them.

    Attributes
    ----------
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> sg.discretize(students, "first_term_gpa", max_bins=4).transform(students).height
    4000
    """

    kind = "binning"
    _record_type = BinningRecord
    _record: BinningRecord

    def __init__(self, record: BinningRecord, source: Path | None = None, held: Sample | None = None) -> None:
        super().__init__(record, source)
        self._held = held

    @cached_property
    def stats(self) -> dict[str, Any]:
        """The number of columns, of those with more than one bin, and of cases."""
        columns = self._record.columns
        stats = {"columns": len(columns), "columns_cut": sum(bins.test.children > 1 for bins in columns)}
        return stats | {"n": sum(outcome.n for outcome in columns[0].outcomes)}

    @property
    def cuts(self) -> dict[str, list[float]]:
        """Each continuous column's cuts. Those of dates count days from 1970."""
        return {b.column.name: list(b.test.cuts) for b in self._record.columns if not b.column.is_categorical}

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        record = self._record
        groups = [
            (b.column.name, name, b.labels()[i])
            for b in record.columns
            for i, group in enumerate(b.groups)
            for name in group
        ]
        return {
            "bins": lambda: tables.BinTables(record).bins(),
            "columns": lambda: tables.BinTables(record).columns(),
            "groups": lambda: pl.DataFrame(
                groups, dict.fromkeys(["column", "category", "bin"], pl.String), orient="row"
            ),
            "left_out": record.omissions.table,
        }

    def _page(self, min_cell: float) -> Page:
        return page_of(self._record, min_cell)

    @property
    def training_columns(self) -> list[str]:
        """The names of the columns of the table that it was fitted on."""
        return [*self._record.other_columns, *(column.name for column in self._inputs())]

    def lookups(self, into: Output | None = None) -> list[tuple[ColumnBins, pl.Series]]:
        """For exporters: a copy of each column's bins, and each bin's result, named as in `predict`.

        The last two results are for a missing value, if training saw none, and for an unseen category.
        """
        record, into = self._record, into or self._record.options.into
        return [(deepcopy(b), b.results(into, record.outcome).alias(b.result_name(into))) for b in record.columns]

    def _inputs(self) -> list[Column]:
        return [bins.column for bins in self._record.columns]

    def _mentioned(self) -> list[Column]:
        outcome = self._record.outcome
        return [*self._inputs(), *(outcome.setup.columns.values() if outcome else ())]

    def _scorer(self, keywords: dict[str, Any]) -> "Binning":
        if (into := keywords.pop("into", None)) is None:
            return self
        options = checked(BinningOptions, {"max_bins": self._record.options.max_bins, "into": into})
        return Binning(msgspec.structs.replace(self._record, options=options), self._source)._like(self)

    def _training(self, data: Data) -> Sample:
        if data is not None:
            self._held = rows.training_rows(self._record, data)
        if self._held is None:
            raise SegmentError(
                "This needs the training rows in memory, which saved bins and those of lazy data lack. Give them "
                "with data= (--data)."
            )
        return self._held

    def adjust(
        self, column: str, *, cuts: Iterable[Any] | None = None, groups: Iterable[Any] | None = None, data: Data = None
    ) -> "Binning":
        """New bins, in which one column has your `cuts` or `groups`. Categories that no group lists form one more."""
        record, sample = self._record, self._training(data)
        names = Table(pl.DataFrame(schema=list(sample.columns)), name="these bins")
        at = list(sample.columns).index(names.resolve({c.label: c.name for c in self._inputs()}.get(column, column)))
        feature, special = sample.features[at], record.columns[at].special
        binner = Binner(feature, stated_test(feature, cuts, groups, special), special=special)
        columns = [*record.columns[:at], *fitted([binner], rows.counter_of(record, sample)), *record.columns[at + 1 :]]
        return Binning(msgspec.structs.replace(record, columns=columns), self._source, sample)._like(self)

    def validate(
        self, folds: int | None = None, *, test: Data = None, data: Data = None, seed: int = 0, **reading: Any
    ) -> Result:
        """Held-out information values and rates: by binning again without each of `folds` (10) parts, or on a `test`.

        Further keywords are those of `read`, for `test`.
        """
        record = self._record
        if record.outcome is None:
            raise SegmentError("Bins without a target have nothing to validate. For drift, use `stability`.")
        trial, response = (
            rows.trial_of(record, folds, test, reading, partial(self._training, data)),
            record.outcome.response(),
        )
        if trial.folds:
            found = validation.cross_validated(record, response, trial.sample, trial.folds, seed)
        else:
            found = validation.on_test_sample(record, response, trial.sample)
        page = validation.page_of(record, found, trial)
        stats = {"folds": trial.folds, "n": trial.sample.cases, "reversals": page.sheets[0].frame["reversals"].sum()}
        return Result.of(page, stats, self._source)._naming(self._mentioned())._like(self)

    def scorecard(
        self, data: Data = None, *, points: float = 600, odds: float = 50, pdo: float = 20, **settings: Any
    ) -> Scorecard:
        """Whole points for each bin, from a logistic model of the weights of evidence. More points are safer.

        Parameters
        ----------
        data : frame or path, optional
            The rows to fit it on. By default, those of the bins.
        points, odds, pdo : float
            The score at which the odds against the event are `odds` to 1, and the points that double those odds.
        **settings
            `min_iv` (0.02), below which a column is dropped as weak; `max_correlation` (0.8), above which the weaker of
            two is dropped as redundant; and the keywords of `read`.
        """
        own = taken(ScorecardSettings, settings := settings | {"points": points, "odds": odds, "pdo": pdo})
        if data is None:
            refuse_others(settings)
        sample, notes = (self._training(None), []) if data is None else rows.rows_of(self._record, data, settings)
        if data is not None and not rows.are_training_rows(self._record, sample):
            notes.append("The counts, rates and WoE beside the points are of the bins' rows, not of those fitted here.")
        source = Path(data) if isinstance(data, str | Path) else self._source
        return Scorecard.of(self._record, sample, own, notes, source)._like(self)

    def _place(self, table: Table, columns: list[ColumnBins]) -> tuple[list[Ints], list[Note]]:
        def place(bins: ColumnBins) -> tuple[Ints, list[Note]]:
            feature = conform(bins.column, table)
            return bins.place(feature.values()), feature.notes

        done = in_parallel(place, columns, table.frame.height)
        return [numbers for numbers, _ in done], table.all_notes([]) + [note for _, notes in done for note in notes]

    def _score(self, table: Table, into: Output | None = None) -> Scores:
        results = [result for _, result in self.lookups(into)]
        placed, notes = self._place(table, self._record.columns)
        return Scores(pl.DataFrame([result.gather(at) for result, at in zip(results, placed, strict=True)]), notes)

    def transform(self, data: Data, into: Output | None = None, **reading: Any) -> Any:
        """The data with each binned column replaced by its "labels", its bin "numbers" from 1, or its "woe".

        Lazy data gives a lazy frame of the same engine, and anything else a polars frame.
        """
        if is_lazy(data) and reading.get("sample") is None:
            native, blank = scan(data, checked_reading(reading))
            if engine_of(native) != "polars":
                return in_engine(native, blank, self, into=into, in_place=True)
            empty = Table(fetch(native.limit(0)))
            scored = in_batches(native, blank, partial(self._score, into=into))
            added = scored.collect_schema().names()[empty.frame.width :]
            binned_names = [empty.resolve(column.name) for column in self._inputs()]
            return scored.with_columns(**dict(zip(binned_names, map(pl.col, added), strict=True))).drop(added)
        table = open_with(data, reading)
        binned = self._warn_of(self._score(table, into))
        names_found = [table.resolve(bins.column.name) for bins in self._record.columns]
        frame = table.frame if table.typed else interpret(table).frame
        return frame.with_columns(series.alias(name) for series, name in zip(binned, names_found, strict=True))

    def stability(self, data: Data, **reading: Any) -> pl.DataFrame:
        """Each column's population stability index between training and `data`, the least stable first."""
        columns = self._record.columns
        placed, _ = self._place(with_rows(open_with(data, reading)), columns)
        found = {b.column.name: tally(at, len(b.outcomes) + 2) for b, at in zip(columns, placed, strict=True)}
        return tables.stability_table(self._record, found)

    def _remarks_on(self, scores: pl.DataFrame, table: Table) -> Page | None:
        return stability_page(self.stability(table), scores.height) if scores.height else None

    def to_sql(self, table: str, *, dialect: str | None = None, into: Output | None = None) -> str:
        """A SELECT that adds a `_bin` or `_woe` column for each binned column, in one of sqlglot's dialects."""
        return select(self, table, dialect, into=into)
