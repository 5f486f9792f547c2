"""New rows with what a tree expects of each."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.errors import SegmentError
from segment.io.numbers import parse_numbers
from segment.io.table import Table
from segment.sources.scoring import Scores
from segment.trees.tables import TreeTables
from segment.trees.training import column_of, unplaced


class Scored(NamedTuple):
    table: Table
    scores: Scores
    view: TreeTables
    given: bool  # its scores differ within a segment, as with elapsed=

    @property
    def leaf(self) -> Ints:
        return self.scores.frame["node"].to_numpy()

    @property
    def predicted(self) -> Floats:
        name = self.view.response.predicted_as
        return self.scores.frame[name].to_numpy() if self.given else self.view.estimate[self.leaf]

    @property
    def expected(self) -> Floats:
        """The held-out estimate, where there is one."""
        held_out = self.view.held_out_estimate[self.leaf]
        return self.predicted if self.given else np.where(np.isnan(held_out), self.predicted, held_out)

    @property
    def basis(self) -> str:
        return "held-out" if self.view.held_out and not self.given else "training"

    @property
    def notes(self) -> list[str]:
        frame, notes = self.scores.frame, list(map(str, self.scores.notes))
        flags = {
            "fallback": "an unseen, newly missing or doubtful value",
            "beyond_follow_up": "a doubtful chance, since few or none like them were watched so long",
        }
        return notes + [
            f"Rows with {what}: {n:,}." for name, what in flags.items() if name in frame and (n := frame[name].sum())
        ]

    @property
    def cautions(self) -> list[str]:
        return unplaced(self.scores.frame["fallback"].to_numpy(), self.scores.notes)

    def numbers(self, keyword: str, given: Any) -> Floats:
        """From a column's name, or one number for every row."""
        if not self.table.match(given) and (typed := parse_numbers(pl.Series([str(given)]), ".").values[0]) is not None:
            return np.full(self.table.frame.height, float(typed))
        feature = column_of(self.table, given, self.view.record)
        if feature.column.kind == "text":
            raise SegmentError(
                f"{keyword}= needs numbers, and {feature.column.name!r} holds text. Choose another column."
            )
        if not feature.column.is_categorical:
            return feature.values()
        values = feature.column.typed_categories().cast(float).to_numpy()
        return np.append(values, np.nan)[feature.values()]
