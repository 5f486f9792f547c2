"""The tree that users hold."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from operator import eq
from pathlib import Path
from typing import Any, Literal, cast

import msgspec
import numpy as np
import polars as pl

from segment.base.errors import SegmentError, unknown
from segment.base.files import PathLike
from segment.base.notes import Note
from segment.base.page import Page
from segment.base.wording import counted, listed, quoted
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.columns.sample import Sample
from segment.columns.splits import values_of
from segment.export.exporting import select
from segment.io.reading import Data, load_table, open_with, refuse_others
from segment.io.table import Table, with_rows
from segment.models.model import Model
from segment.registry.settings import checked
from segment.sources.drawing import conform_sample, draw_sample
from segment.sources.memory_counting import MemoryCounter
from segment.sources.scoring import Scores
from segment.trees import steering
from segment.trees.assessment import Validation
from segment.trees.given import scores_given, scoring_keywords
from segment.trees.growing import Greedy
from segment.trees.nodes import GrownTree, Node
from segment.trees.options import TreeOptions
from segment.trees.presentation import drift_page, page_of
from segment.trees.pruning import FOLDS
from segment.trees.record import TreeRecord
from segment.trees.tables import TreeTables
from segment.trees.validation import cross_validate, on_test_sample


class Tree(Model):
    """A grown tree, as `tree` returns it.

    Methods that take `data=` need the training data: a fitted tree has it, and a loaded one must be given it.

    Attributes
    ----------
    nodes : sequence of Node
        Breadth first, from the root.
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> sg.tree(students, "retained", event="no").predict(students).height
    4000
    """

    kind = "tree"
    _record_type = TreeRecord
    _record: TreeRecord

    def __init__(self, record: TreeRecord, source: Path | None = None, sample: Sample | None = None) -> None:
        super().__init__(record, source)
        self._structure, self._sample = record.structure(), sample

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
        return own | {"left_out": self._record.omissions.table}

    def _to_show(self) -> TreeRecord:
        if self._sample is not None and self._record.outcome.response().quotes_held_out:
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
        return cast(pl.DataFrame, saved["frame"]).clone() if saved else self._record.grown().predictions()

    @property
    def training_columns(self) -> list[str]:
        """The names of the training data's columns."""
        return [*self._record.other_columns, *self._structure.columns]

    def _inputs(self) -> list[Column]:
        return [self._structure.columns[name] for name in self._structure.used()]

    def _scorer(self, keywords: dict[str, Any]) -> "Tree":
        if not (given := scoring_keywords(keywords, self._record.outcome)):
            return self
        scorer = Tree(self._record, self._source)
        scorer._given = given
        return scorer

    def _score(self, table: Table) -> Scores:
        tree = self._structure
        needed = dict.fromkeys(node.split.test.column for node in tree.nodes if node.split)
        if len(lacking := [name for name in needed if not table.match(name)]) > 1:
            raise SegmentError(f"The tree needs the columns {quoted(lacking, most=20)}, which {table.name} lacks.")
        table, absent = self._with_surrogate_columns(table, needed)
        features = in_parallel(lambda column: conform(column, table, True), self._inputs(), table.frame.height)
        leaf, fell_back = tree.assign(values_of(features), table.frame.height)
        for feature in features:
            if feature.doubtful is not None:
                fell_back |= feature.doubtful & np.isin(leaf, tree.leaves_after(feature.column.name))
        predicted, remarked = (
            scores_given(self._record.grown(), leaf, table, self._given)
            if self._given
            else (self.predictions[leaf], [])
        )
        frame = pl.DataFrame([pl.Series("node", leaf, pl.Int64), *predicted, pl.Series("fallback", fell_back)])
        notes = table.all_notes([]) + [note for feature in features for note in feature.notes] + remarked
        if absent and fell_back.any():
            notes.append(
                Note(f"The surrogate columns {quoted(absent)} are absent, so they could not place any row.", "absent")
            )
        return Scores(frame, notes)

    def _with_surrogate_columns(self, table: Table, needed: Iterable[str]) -> tuple[Table, list[str]]:
        """A column that only surrogates ask about is optional, and counts as all missing."""
        absent = [name for name in self._structure.used() if name not in needed and not table.match(name)]
        blanks = [pl.lit(None, pl.String).alias(name) for name in absent]
        return replace(table, frame=table.frame.with_columns(blanks)) if absent else table, absent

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

    def validate(
        self, folds: int | None = None, *, test: Data = None, data: Data = None, seed: int | None = None, **reading: Any
    ) -> Validation:
        """Held-out figures: by regrowing the tree without each of `folds` (10) parts, or by scoring a `test` sample.

        The tree keeps the result, and shows it from then on. Further keywords are those of `read`, for `test`.
        """
        record = self._record
        if test is not None and folds is not None:
            raise SegmentError("Give either folds= or test=, not both.")
        if test is not None:
            kept = {
                k: v
                for k, v in msgspec.to_builtins(record.recipe.reading).items()
                if k not in ("sheet", "header_row", "sample")
            }
            table = open_with(test, kept | reading)
            table, _ = self._with_surrogate_columns(table, [n.split.test.column for n in record.nodes if n.split])
            sample, left_out = conform_sample(
                table, record.recipe.roles, record.outcome.setup.columns, self._inputs(), record.outcome.requirements
            )
            notes = [f"Left out {counted(n, 'test row')} with {reason}." for reason, n in left_out.items()]
            notes += [f"In the test sample, {note}" for feature in sample.features for note in feature.notes]
            held_out = on_test_sample(record.grown(), sample, table.notes + notes)
        else:
            refuse_others(reading)
            self._refuse_if_edited("cross-validated", "Validate it on other rows, with test= (--test).")
            sample, plan, tree = self._training(data), record.recipe.plan(), record.grown()
            held_out = cross_validate(
                tree,
                sample,
                lambda part: plan.fit(MemoryCounter(part, tree.response))[0],
                int(min(FOLDS, max(2, sample.cases))) if folds is None else folds,
                plan.options.seed if seed is None else checked(TreeOptions, {"seed": seed}).seed,
            )
        self._record = msgspec.structs.replace(record, held_out=held_out)
        return Validation(self._record, self._source)

    def _complete(self, data: Data = None) -> None:
        at_hand = data is not None or self._sample is not None
        if at_hand and self._record.held_out is None and not self._record.edits and self._structure.n[0] >= 2:
            self.validate(data=data)

    def competitors(self, node: int = 0, *, data: Data = None) -> pl.DataFrame:
        """The best split of a node by each predictor, strongest first."""
        return steering.competitors(
            self._record.grown(), self._grower(data), steering.node_number(self._structure, node)
        )

    def prune(
        self,
        node: int | Iterable[int] | None = None,
        *,
        se: float | None = None,
        cp: float | None = None,
        data: Data = None,
    ) -> "Tree":
        """A smaller tree: cut back to the given node or nodes, or else pruned by cost and complexity.

        That gives the smallest tree within `se` (1) standard errors of the least cross-validated risk or, given `cp`,
        the best tree at that complexity.
        """
        if node is not None:
            if se is not None or cp is not None:
                raise SegmentError("Give either a node, or se= or cp=, not both.")
            nodes = [steering.node_number(self._structure, n) for n in (node if isinstance(node, Iterable) else [node])]
            pruned = self._record.grown().cut_back(nodes, "pruned by hand")
            return self._edited(pruned, f"pruned at node {listed(map(str, nodes))}")
        self._refuse_if_edited("pruned by cost and complexity", "Prune it first, and then make your changes.")
        changes = {"cp": cp} if cp is not None and se is None else {"cp": cp, "prune": 1.0 if se is None else se}
        options = checked(TreeOptions, msgspec.to_builtins(self._record.recipe.options) | changes)
        recipe = msgspec.structs.replace(self._record.recipe, options=options)
        tree, steps = recipe.plan().fit(self._counter(data))
        return Tree(self._record.with_tree(tree, recipe=recipe, pruning=steps), self._source, self._sample)

    def split(
        self,
        node: int,
        column: str,
        *,
        cuts: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        data: Data = None,
    ) -> "Tree":
        """A tree in which this node is split by `column`: as the method sees best, or at your `cuts` or `groups`."""
        grower, node = self._grower(data), steering.node_number(self._structure, node)
        name = Table(pl.DataFrame(schema=list(grower.columns))).match(column)
        if name is None:
            raise unknown("predictor", column, grower.columns, " in this tree")
        tree = steering.split_by_hand(self._record.grown(), grower, node, name, cuts, groups)
        return self._edited(tree, f"split node {node} by {name}")

    def _edited(self, tree: GrownTree, edit: str) -> "Tree":
        record = self._record.with_tree(tree, edits=[*self._record.edits, edit], pruning=[])
        return Tree(record, self._source, self._sample)

    def _refuse_if_edited(self, what: str, remedy: str) -> None:
        if self._record.edits:
            raise SegmentError(f"A tree changed by hand cannot be regrown, so it cannot be {what}. {remedy}")

    def _counter(self, data: Data) -> MemoryCounter:
        return MemoryCounter(self._training(data), self._record.outcome.response())

    def _grower(self, data: Data) -> Greedy:
        plan, counter = self._record.recipe.plan(), self._counter(data)
        return Greedy(counter, plan.splitter, plan.options, plan.growth(counter).task)

    def _training(self, data: Data) -> Sample:
        if data is not None:
            record = self._record
            table = load_table(data, record.recipe.reading)
            names = tuple(table.resolve(column.name) for column in record.predictors)
            roles = msgspec.structs.replace(record.recipe.roles, columns=names, exclude=())
            for name in (*roles.outcome.values(), *roles.weights):
                if name not in table.frame:
                    raise unknown("column", name, table.frame.columns, f" in {table.name}")
            sample, _ = draw_sample(table, roles, requires=record.outcome.requirements)
            if not self._was_grown_on(sample):
                raise SegmentError(f"The tree was not grown on {table.name}. Give its training data, or use test=.")
            self._sample = sample
        if self._sample is None:
            raise SegmentError(
                "This needs the training rows in memory, which a saved tree or one grown on lazy data lacks. "
                "Give them with data= (--data), or validate on a sample with test=."
            )
        return self._sample

    def _was_grown_on(self, sample: Sample) -> bool:
        record, tree = self._record, replace(self._record.grown(), columns=sample.columns)
        levels = (
            [(column.name, column.level) for column in each] for each in (sample.columns.values(), record.predictors)
        )
        if not eq(*levels) or sample.target.categories != record.outcome.target.categories:
            return False
        found = tree.totals_on(sample, tree.totals.centre[0])
        ours, theirs = (
            [*each.cells[:, : tree.response.strata].T, tree.response.estimate(each)] for each in (tree.totals, found)
        )
        return bool(np.allclose(ours, theirs, equal_nan=True))
