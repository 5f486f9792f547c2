"""A tree as it is shown and as it scores."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, cast

import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.files import PathLike
from segment.base.notes import Note
from segment.base.page import Page
from segment.base.wording import quoted
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.columns.splits import values_of
from segment.export.exporting import select
from segment.io.reading import Data, open_with
from segment.io.table import Table, with_rows
from segment.models.model import Model
from segment.sources.scoring import Scores
from segment.trees.decisions.fairness import group_tables
from segment.trees.given import scores_given, scoring_keywords
from segment.trees.nodes import Node
from segment.trees.presentation import drift_page, page_of
from segment.trees.record import TreeRecord
from segment.trees.rules import inherited, paths, rule
from segment.trees.tables import TreeTables
from segment.trees.training import Training, with_surrogate_columns


class ScoringTree(Model):
    kind = "tree"
    _record_type = TreeRecord
    _record: TreeRecord

    def __init__(self, record: TreeRecord, source: Path | None = None, training: Training | None = None) -> None:
        super().__init__(record, source)
        self._structure, self._held = record.structure(), training

    @cached_property
    def stats(self) -> dict[str, Any]:
        """Training figures; `validate` gives held-out ones."""
        view, tree = TreeTables(self._record), self._structure
        risk, error = view.risk()
        stats: dict[str, Any] = {"risk": risk, "risk_se": error, "leaves": len(tree.leaves), "nodes": len(tree.nodes)}
        stats |= {"depth": tree.nodes[-1].depth, "n": float(tree.n[0])}
        return stats | {"rows_left_out": sum(self._record.omissions.rows.values()), **view.account.stats}

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        view = TreeTables(self._record)
        names = ["nodes", "segments", "splits", "importance", "surrogates", "predictors", "pruning"]
        own = {name: getattr(view, name) for name in names} | view.account.table_makers()
        if view.response.quotes_held_out:
            own["segments"] = lambda: TreeTables(self._to_show()).segments()
        return own | group_tables(view) | {"left_out": self._record.omissions.table}

    def _to_show(self) -> TreeRecord:
        if self._held is not None and self._record.outcome.response().quotes_held_out:
            self._complete()
        return self._record

    def _page(self, min_cell: float) -> Page:
        return page_of(TreeTables(self._to_show(), min_cell))

    def _saved_record(self) -> TreeRecord:
        return self._to_show().for_saving()

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Read-only, and breadth first: a node's id is its place."""
        return tuple(self._record.nodes)

    @property
    def columns(self) -> dict[str, Column]:
        """Copies of the columns that some split or surrogate asks about, by name."""
        return {column.name: deepcopy(column) for column in self._inputs()}

    @property
    def predictions(self) -> pl.DataFrame:
        """A row for each node: what `predict` gives a row that ends there."""
        saved = self._record.predictions
        frame = cast(pl.DataFrame, saved["frame"]).clone() if saved else self._record.grown().predictions()
        return pl.DataFrame([*self._names(), *frame])

    def _names(self) -> list[pl.Series]:
        """Once a segment is named, each has a name: its own, or that of a node above it, or else its rule."""
        if not (names := self._record.names):
            return []
        own = zip(inherited(self._structure, names), paths(self._structure), strict=True)
        return [pl.Series("segment", [name or rule(path) for name, path in own])]

    @property
    def training_columns(self) -> list[str]:
        """The names of the training data's columns."""
        return [*self._record.other_columns, *self._structure.columns]

    def _inputs(self) -> list[Column]:
        return [self._structure.columns[name] for name in self._structure.used()]

    def _scorer(self, keywords: dict[str, Any]) -> Self:
        if not (given := scoring_keywords(keywords, self._record.outcome)):
            return self
        scorer = type(self)(self._record, self._source)
        scorer._given = given
        return scorer

    def _score(self, table: Table) -> Scores:
        tree = self._structure
        needed = dict.fromkeys(node.split.test.column for node in tree.nodes if node.split)
        if len(lacking := [name for name in needed if not table.match(name)]) > 1:
            raise SegmentError(f"The tree needs the columns {quoted(lacking, most=20)}, which {table.name} lacks.")
        table, absent = with_surrogate_columns(self._record, table)
        features = in_parallel(lambda column: conform(column, table, True), self._inputs(), table.frame.height)
        leaf, fell_back = tree.assign(values_of(features), table.frame.height)
        for feature in features:
            if feature.doubtful is not None:
                fell_back |= feature.doubtful & np.isin(leaf, tree.leaves_after(feature.column.name))
        if self._given:
            own, remarked = scores_given(self._record.grown(), leaf, table, self._given)
            predicted = pl.DataFrame([*(names.gather(leaf) for names in self._names()), *own])
        else:
            predicted, remarked = self.predictions[leaf], []
        frame = pl.DataFrame([pl.Series("node", leaf, pl.Int64), *predicted, pl.Series("fallback", fell_back)])
        notes = table.all_notes([]) + [note for feature in features for note in feature.notes] + remarked
        if absent and fell_back.any():
            notes.append(
                Note(f"The surrogate columns {quoted(absent)} are absent, so they could not place any row.", "absent")
            )
        return Scores(frame, notes)

    def _mentioned(self) -> list[Column]:
        return [*self._record.predictors, *self._record.outcome.setup.columns.values()]

    def _verbatim(self) -> list[str]:
        return list(self._record.names.values())

    def _remarks_on(self, scores: pl.DataFrame, table: Table) -> Page:
        return drift_page(TreeTables(self._record), scores)

    def drift(self, data: Data, **reading: Any) -> pl.DataFrame:
        """Each segment's share in training and in `data`. `psi` sums to the population stability index."""
        return TreeTables(self._record).drift(self._score(with_rows(open_with(data, reading))).frame["node"])

    def draw(
        self,
        path: PathLike,
        *,
        layout: Literal["auto", "down", "right"] = "auto",
        depth: int | None = None,
        min_cell: float = 0,
    ) -> None:
        """Write the picture as `.svg`, `.png`, `.pdf` or `.dot`, top-down or left to right, down to `depth`."""
        from segment.render.picture import write_picture

        diagram = self.page(min_cell).diagram
        assert diagram is not None
        write_picture(diagram, path, layout, depth, self._source)

    def to_sql(self, table: str, *, dialect: str | None = None) -> str:
        """A SELECT that adds the columns of `predict` to a table, in one of sqlglot's dialects."""
        return select(self, table, dialect)
