"""The fitted analysis that users hold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.analysis.labelling import titles_of, unlabelled
from segment.base.arrays import Floats, Ints
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.tabulating import spread_out
from segment.base.wording import counted
from segment.columns.column import Column
from segment.columns.encoding import conform, floats_of
from segment.io.table import Table
from segment.models.result import Result, ResultRecord
from segment.proximity.space import Space
from segment.registry.configured import reconfigure
from segment.registry.point_contracts import Analysis
from segment.registry.points import Design
from segment.sources.scoring import Scores


class AnalysisRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    result: ResultRecord
    method: str
    plugin: str
    settings: dict[str, Any]
    space: Space
    state: Contents
    target: Column | None = None
    event: int | None = None
    cutoff: float | None = None
    costs: list[list[float]] | None = None
    by: Column | None = None


def decide(probabilities: Floats, event: int | None, cutoff: float | None, costs: Floats | None) -> Ints:
    """The class of least expected cost; or, given a cutoff, the event from there on and else the likeliest other.

    Parameters
    ----------
    probabilities : array of shape (rows, classes)
        Each row's probability of each class.
    event : int or None
        The code of the class of interest, from 0.
    cutoff : float or None
        It applies only with an `event`, and then `costs` is not used.
    costs : array of shape (classes, classes), or None
        Actual classes down, predicted ones across. With None, every error costs the same.

    Returns
    -------
    array of shape (rows,)
        The codes of the predicted classes.

    Examples
    --------
    >>> plugin.decide(np.array([[0.9, 0.1], [0.6, 0.4]]), 1, 0.3, None).tolist()
    [0, 1]
    """
    if cutoff is None or event is None:
        return _greatest(probabilities.T if costs is None else -costs.T @ probabilities.T)
    others = _greatest(np.where(np.arange(probabilities.shape[1])[:, None] == event, -1, probabilities.T))
    return np.where(probabilities[:, event] >= cutoff, event, others)


def _greatest(by_class: Floats) -> Ints:
    """`argmax(0)`, which is slow along so short an axis."""
    top, found, open_still = by_class.max(0), np.zeros(by_class.shape[1], np.uint8), True
    for values in by_class[:-1]:
        open_still = open_still & (values < top)
        found += open_still
    return found.astype(np.intp)


def dimension_columns(scores: Floats) -> pl.DataFrame:
    return pl.DataFrame({f"dimension_{j + 1}": column for j, column in enumerate(scores.T)}, nan_to_null=True)


class Fitted(Result):
    """A model from `classify`, `regress`, `correlate` or `reduce`.

    `predict` gives nulls to a row that lacks a value, or has a category that training never saw.

    Attributes
    ----------
    stats : dict
        The figures of the whole model, by name.
    tables : mapping
        Its tables, by name.

    Examples
    --------
    >>> model = sg.classify(students, "retained", ["age", "load"])
    >>> "coefficients" in model.tables, model.predict(students.head(3)).height
    (True, 3)
    """

    kind = "analysis"
    _record_type = AnalysisRecord
    _record: AnalysisRecord

    def __init__(
        self,
        record: AnalysisRecord,
        source: Path | None = None,
        own_rows: pl.DataFrame | None = None,
        training: tuple[Table, str | None] | None = None,
    ) -> None:
        super().__init__(record, source)
        self._own_rows = own_rows
        self._training = training  # the table, and its column of frequencies

    @property
    def _result(self) -> ResultRecord:
        return self._record.result

    @property
    def scores(self) -> pl.DataFrame:
        """The training rows' coordinates, for `reduce`."""
        if self._own_rows is None:
            raise SegmentError("This model holds no scores for its training rows. Use predict, or fit it again.")
        return self._own_rows

    def _scored_rows(self) -> tuple[Table, dict[str, Any]]:
        if self._training is None or self._own_rows is None or not self._own_rows.width:
            return super()._scored_rows()
        table, frequency = self._training
        keywords = {"continuous": self._own_rows.columns, "frequency": frequency}
        return replace(table, frame=table.frame.with_columns(self._own_rows)), keywords

    def _saved_record(self) -> AnalysisRecord:
        return msgspec.structs.replace(self._record, result=self._result.without_rows())

    def _mentioned(self) -> list[Column]:
        return self._inputs() + ([self._record.target] if self._record.target else [])

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        titles = titles_of(self._mentioned())
        return {name: partial(unlabelled, make(), titles) for name, make in super()._tables().items()}

    def _fitted(self, table: Table) -> pl.DataFrame:
        return self._score(table).frame if self._own_rows is None else self._own_rows

    def _inputs(self) -> list[Column]:
        return self._record.space.columns + ([self._record.by] if self._record.by else [])

    def _score(self, table: Table) -> Scores:
        record = self._record
        method = reconfigure(Analysis, record.method, record.settings, record.plugin)
        if method.method.predict is None:
            raise SegmentError(f"{record.method} cannot place new rows. Fit it on all the rows together.")
        points, notes = record.space.conform(table)
        rows = None if points.complete else np.flatnonzero(~np.isnan(points.values).any(1))
        groups = None
        if record.by is not None and table.match(record.by.name):
            groups = np.nan_to_num(floats_of(conform(record.by, table)), nan=-1).astype(np.intp)
        elif record.by is not None:
            notes.append(Note(f"There is no column {record.by.name!r}, so the pooled fit was used.", "absent"))
        if rows is not None:
            notes.append(
                Note(
                    f"{counted(len(points) - len(rows), 'row')} with a missing or unseen value got no result.",
                    "unscored",
                )
            )
            points, groups = points.take(rows), None if groups is None else groups[rows]
        design = Design(points, groups=groups, group_names=record.by.categories if record.by else ())
        found = np.asarray(method.guarded(method.method.predict, design, record.state.items), float)
        return Scores(spread_out(self._columns(found), rows, table.frame.height), table.all_notes([]) + notes)

    def _columns(self, found: Floats) -> pl.DataFrame:
        record, target = self._record, self._record.target
        if target is None:
            return dimension_columns(found)
        if not target.is_categorical:
            return pl.DataFrame({"prediction": found})
        chosen = decide(found, record.event, record.cutoff, None if record.costs is None else np.array(record.costs))
        probabilities = [
            pl.Series(f"p_{name}", column) for name, column in zip(target.categories, found.T, strict=True)
        ]
        return pl.DataFrame([target.typed_categories().gather(chosen).alias("prediction"), *probabilities])
