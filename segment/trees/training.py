"""The rows that a tree counts, for whatever needs them again; and other rows, read as those were."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Flags
from segment.base.errors import SegmentError, unknown
from segment.base.notes import Note
from segment.base.wording import listed, percent
from segment.columns.encoding import Feature
from segment.columns.roles import Roles
from segment.columns.sample import Sample
from segment.columns.splits import values_of
from segment.io.interpretation import interpret
from segment.io.reading import Data, load_table, open_table, reading_again
from segment.io.table import ReadOptions, Table, with_rows
from segment.sources.drawing import conform_sample, draw_sample
from segment.trees.record import TreeRecord

_MANY_UNPLACED = 0.02


@dataclass(frozen=True)
class Training:
    table: Table
    sample: Sample

    def with_predictors(self, names: Sequence[str], roles: Roles) -> "Training":
        """With more columns of the table, for the same rows."""
        if not names:
            return self
        table = self.table if self.sample.rows is None else self.table.take(self.sample.rows)
        levels = {name: level for name, level in roles.levels.items() if name in names}
        more, _ = draw_sample(table, Roles(None, tuple(names), (), levels, roles.orders), keep_blank_rows=True)
        return replace(self, sample=replace(self.sample, features=[*self.sample.features, *more.features]))


def reading_for(record: TreeRecord, reading: dict[str, Any]) -> ReadOptions:
    return reading_again(record.recipe.reading, reading)


def other_rows(record: TreeRecord, data: Data, reading: dict[str, Any]) -> tuple[Training, dict[str, int]]:
    """Rows with an outcome, encoded as in training; and those left out, by reason."""
    tree, outcome = record.structure(), record.outcome
    table = with_rows(open_table(data, reading_for(record, dict(reading))))
    filled, _ = with_surrogate_columns(record, table)
    columns = [tree.columns[name] for name in tree.used()]
    sample, left_out = conform_sample(filled, record.recipe.roles, outcome.setup.columns, columns, outcome.requirements)
    return Training(table, sample), left_out


def unplaced(fell_back: Flags, notes: Iterable[Note]) -> list[str]:
    """A caution, if many rows belong in no segment."""
    if (share := fell_back.mean()) < _MANY_UNPLACED:
        return []
    columns = listed(dict.fromkeys(note.column for note in notes if note.column), "or", most=6)
    return [
        f"{percent(share, 0)} of the rows have a value{f' of {columns}' * bool(columns)} that the tree never saw, or "
        "a new blank, and were put "
        "with the largest group. That distorts its figures. Check the coding, or grow a tree on these rows too."
    ]


def unplaced_in(record: TreeRecord, sample: Sample) -> list[str]:
    _, fell_back = record.structure().assign(values_of(sample.features), len(sample))
    return unplaced(fell_back, [note for feature in sample.features for note in feature.notes])


def with_surrogate_columns(record: TreeRecord, table: Table) -> tuple[Table, list[str]]:
    """A column that only surrogates ask about is optional, and counts as all missing."""
    needed = {node.split.test.column for node in record.nodes if node.split}
    absent = [name for name in record.structure().used() if name not in needed and not table.match(name)]
    blanks = [pl.lit(None, pl.String).alias(name) for name in absent]
    return replace(table, frame=table.frame.with_columns(blanks)) if absent else table, absent


def with_unused_predictors(record: TreeRecord, rows: Training) -> Training:
    table = interpret(rows.table)
    unused = [c.name for c in record.predictors if c.name not in rows.sample.columns and c.name in table.frame]
    return replace(rows, table=table).with_predictors(unused, record.recipe.roles)


def training_of(record: TreeRecord, data: Data) -> Training:
    if record.refreshed:
        found = with_unused_predictors(record, other_rows(record, data, {})[0])
    else:
        table = load_table(data, record.recipe.reading)
        names = tuple(table.resolve(column.name) for column in record.predictors if column.name not in record.added)
        roles = msgspec.structs.replace(record.recipe.roles, columns=names, exclude=())
        for name in (*roles.outcome.values(), *roles.weights, *record.added):
            if name not in table.frame:
                raise unknown("column", name, table.frame.columns, f" in {table.name}")
        sample, _ = draw_sample(table, roles, requires=record.outcome.requirements)
        found = Training(table, sample).with_predictors(record.added, roles)
    if not counts_these(record, found.sample):
        raise SegmentError(
            f"The tree was not grown on {found.table.name}. Give its training data; to validate it on other rows, use "
            "test=."
        )
    return found


def counts_these(record: TreeRecord, sample: Sample) -> bool:
    tree, levels = replace(record.grown(), columns=sample.columns), {c.name: c.level for c in record.predictors}
    if any(levels.get(name) != column.level for name, column in sample.columns.items()):
        return False
    if sample.target.categories != record.outcome.target.categories:
        return False
    found, strata, held = tree.totals_on(sample, tree.totals.centre[0]), tree.response.strata, tree.n > 1e-6
    ours, theirs = (
        np.column_stack([t.cells[:, :strata], tree.response.estimate(t)])[held] for t in (tree.totals, found)
    )
    return bool(np.allclose(ours, theirs, equal_nan=True))


def column_of(table: Table, name: str, record: TreeRecord) -> Feature:
    """Any column of a table, for all its rows: typed, and with the labels of the tree's codebook."""
    name = table.resolve(name)
    alone = Table(pl.DataFrame(schema=[name]))
    book = {key: labels for key, labels in record.recipe.reading.labels.items() if alone.match(key)}
    own = replace(
        table, frame=table.frame.select(table.frame[name]), options=msgspec.structs.replace(table.options, labels=book)
    )
    roles, declared = Roles(None, (name,)), record.recipe.roles
    roles = msgspec.structs.replace(roles, levels=_only(declared.levels, [name]), orders=_only(declared.orders, [name]))
    return draw_sample(interpret(own), roles, keep_blank_rows=True)[0].features[0]


def _only(by_name: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: by_name[name] for name in names if name in by_name}
