"""The scorecard that users hold."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.page import Page
from segment.base.tabulating import frame_of
from segment.base.work import in_parallel
from segment.binning import rows
from segment.binning.record import BinningRecord, ColumnBins
from segment.binning.scorecard import fitting, presentation
from segment.binning.scorecard.record import ScorecardRecord, ScorecardSettings
from segment.binning.tables import BinTables
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.columns.sample import Sample
from segment.export.exporting import select
from segment.io.reading import Data
from segment.io.table import Table
from segment.models.model import Model
from segment.models.result import Result
from segment.sources.scoring import Scores

_REASONS = 3


class Scorecard(Model):
    """Points for each bin, as `Binning.scorecard` returns them.

    Attributes
    ----------
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> sg.discretize(students, target="retained").scorecard().predict(students).columns[:3]
    ['score', 'p_no', 'reason_1']
    """

    kind = "scorecard"
    _record_type = ScorecardRecord
    _record: ScorecardRecord

    def __init__(self, record: ScorecardRecord, source: Path | None = None, held: Sample | None = None) -> None:
        super().__init__(record, source)
        self._held = held

    @classmethod
    def of(
        cls, bins: BinningRecord, sample: Sample, settings: ScorecardSettings, notes: list[str], source: Path | None
    ) -> "Scorecard":
        """For `Binning.scorecard`."""
        event, counter = fitting.event_of(bins), rows.counter_of(bins, sample)
        found, dropped = fitting.characteristics_of(bins, bins.columns, counter, settings)
        if not found:
            name, why = list(dropped.items())[-1]
            raise SegmentError(
                f"No column is left for a scorecard; {name!r}, for one, is {why}. Check the rows and their event, or "
                "bin more columns."
            )
        training = fitting.performance([(fitting.scores_of(found, bins.columns, counter), sample)], event, settings, "")
        return cls(ScorecardRecord(bins, settings, found, dropped, training, notes), source, sample)

    @property
    def stats(self) -> dict[str, Any]:
        """The columns kept and dropped, the range of scores, and the training cases, AUC, Gini and KS."""
        record, own = self._record, self._record.training
        stats: dict[str, Any] = {"columns": len(record.characteristics), "dropped": len(record.dropped), "n": own.n}
        stats |= {
            name: sum(end(each.points[:-2]) for each in record.characteristics)
            for name, end in (("lowest", min), ("highest", max))
        }
        return stats | {"auc": own.auc, "gini": 2 * own.auc - 1, "ks": own.ks}

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        record, view = self._record, BinTables(self._record.binning)
        return {
            "points": partial(presentation.points_table, record, view),
            "columns": partial(presentation.columns_table, record, view),
            "dropped": partial(presentation.dropped_table, record),
            "bands": partial(presentation.bands_table, record.held_out or record.training),
        }

    def _page(self, min_cell: float) -> Page:
        return presentation.page_of(self._record, min_cell)

    @property
    def training_columns(self) -> list[str]:
        """The names of the columns of the table that it was fitted on."""
        return [*self._record.binning.other_columns, *(bins.column.name for bins in self._record.binning.columns)]

    @property
    def chance_name(self) -> str:
        """The column of `predict` that holds the chance of the event."""
        assert self._record.binning.outcome is not None
        return self._record.binning.outcome.response().predicted_as

    @property
    def log_odds(self) -> tuple[float, float]:
        """For exporters: the log-odds against the event at a score of 0, and for each point."""
        return self._record.settings.log_odds

    def lookups(self) -> list[tuple[ColumnBins, pl.Series]]:
        """For exporters: as `Binning.lookups`, with each bin's points."""
        pairs = ((self._record.binning.columns[each.place], each.points) for each in self._record.characteristics)
        return [(deepcopy(bins), pl.Series(f"{bins.column.name}_points", points)) for bins, points in pairs]

    def _inputs(self) -> list[Column]:
        return [self._record.binning.columns[each.place].column for each in self._record.characteristics]

    def _mentioned(self) -> list[Column]:
        bins = self._record.binning
        return [*(each.column for each in bins.columns), *([bins.outcome.target] if bins.outcome else [])]

    def _score(self, table: Table) -> Scores:
        """The reasons are the columns in which a row falls furthest below the average points."""
        record, height = self._record, table.frame.height
        features = in_parallel(lambda column: conform(column, table), self._inputs(), height)
        score, fallback, texts = np.zeros(height, np.int64), np.zeros(height, bool), list[str | None]([None])
        losses, worst = list[float](), np.zeros((_REASONS, height), np.int32)
        placed = []
        for each, feature in zip(record.characteristics, features, strict=True):
            bins, points = record.binning.columns[each.place], np.array(each.points)
            at = bins.place(feature.values())
            score, fallback = score + points[at], fallback | (np.append(bins.totals.n, [0, 0]) == 0)[at]
            placed.append((len(losses), at))
            losses += [*(np.average(points[:-2], weights=bins.totals.n) - points[:-2]), 0, 0]
            texts += [f"{bins.column.title}: {label}" for label in (*bins.labels(), "", "")]
        order = np.argsort(losses, kind="stable")
        rank = np.where(np.array(losses) >= 1, order.argsort() + 1, 0).astype(np.int32)
        for start, at in placed:
            new = rank[start:][at]
            for kept in worst:  # an insertion into each row's few greatest
                new, kept[:] = np.minimum(kept, new), np.maximum(kept, new)
        by_rank = pl.Series(texts, dtype=pl.String).gather(np.append(0, order + 1))
        reasons = {f"reason_{number}": by_rank.gather(own) for number, own in enumerate(worst, 1)}
        frame = frame_of(score=score, **{self.chance_name: record.settings.chance(score)}, **reasons, fallback=fallback)
        return Scores(frame, table.all_notes([]) + [note for feature in features for note in feature.notes])

    def validate(
        self, folds: int | None = None, *, test: Data = None, data: Data = None, seed: int = 0, **reading: Any
    ) -> Result:
        """Held-out figures: by making the bins and the points again without each of `folds` (10) parts, or on a `test`.

        The scorecard keeps the result, and shows it from then on. Further keywords are those of `read`, for `test`.
        """
        record, bins = self._record, self._record.binning
        if test is not None:  # it need not have the columns that were dropped
            bins = msgspec.structs.replace(bins, columns=[bins.columns[each.place] for each in record.characteristics])
        trial = rows.trial_of(bins, folds, test, reading, partial(self._training, data))
        if trial.folds:
            trials = fitting.cross_validated(bins, record.settings, trial.sample, trial.folds, seed)
        else:
            counter = rows.counter_of(bins, trial.sample)
            trials = [(fitting.scores_of(record.characteristics, record.binning.columns, counter), trial.sample)]
        own = fitting.performance(trials, fitting.event_of(bins), record.settings, trial.method)
        checked = msgspec.structs.replace(record, held_out=None if trial.cautions else own)
        self._record = record if trial.cautions else checked
        page = presentation.page_of(checked, 0)
        page = replace(
            page,
            title=f"Validation of the s{page.title[1:]}",
            subtitle=f"By {trial.method}",
            findings=page.findings[1:2],
            parts=[
                part for part in page.parts if part.name not in ("points", "ranges", "columns", "dropped", "members")
            ],
            notes=trial.notes,
            cautions=[*trial.cautions, *page.cautions],
        )
        stats = {"auc": own.auc, "gini": 2 * own.auc - 1, "ks": own.ks, "n": own.n, "folds": trial.folds}
        return Result.of(page, stats, self._source)._like(self)

    def _training(self, data: Data) -> Sample:
        if data is not None:
            sample = rows.as_in_training(self._record.binning, data)
            counter, record = rows.counter_of(self._record.binning, sample), self._record
            scores = fitting.scores_of(record.characteristics, record.binning.columns, counter)
            found = fitting.performance([(scores, sample)], fitting.event_of(record.binning), record.settings, "")
            if not np.allclose([found.n, found.auc], [record.training.n, record.training.auc]):
                raise SegmentError("The scorecard was not fitted on these rows. Give its training data, or use test=.")
            self._held = sample
        if self._held is None:
            raise SegmentError(
                "This needs the training rows, which a saved scorecard lacks. Give data= (--data), or test=."
            )
        return self._held

    def _complete(self, data: Data = None) -> None:
        if self._record.held_out is None and (data is not None or self._held is not None):
            self.validate(data=data)

    def to_sql(self, table: str, *, dialect: str | None = None) -> str:
        """A SELECT that adds each column's points, the score and the chance of the event, in one of sqlglot's "
        "dialects."""
        return select(self, table, dialect)
