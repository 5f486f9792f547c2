"""All that is saved of a tree. It holds counts and cut points, and no rows."""

from typing import Any

import msgspec
import numpy as np

from segment.columns.column import Column
from segment.columns.roles import Roles
from segment.columns.sample import Omissions
from segment.io.table import ReadOptions
from segment.trees.nodes import Grown, Node
from segment.trees.options import TreeOptions
from segment.trees.pruning import Step
from segment.trees.validation import HeldOut


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What it takes to grow the tree again."""

    method: str
    plugin: str
    title: str
    settings: dict[str, Any]
    options: TreeOptions
    roles: Roles
    reading: ReadOptions
    merit_is_importance: bool = False


class TreeRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    recipe: Recipe
    target: Column
    event: int | None
    loss: list[list[float]] | None
    predictors: list[Column]
    other_columns: list[str]  # the rest of the training table's names, which added columns must not clash with
    nodes: list[Node]
    omissions: Omissions
    notes: list[str] = []
    edits: list[str] = []  # changes made by hand
    pruning: list[Step] = []
    held_out: HeldOut | None = None

    def __post_init__(self) -> None:
        """A file that was edited or damaged must fail here, and not score wrongly later."""
        classes, columns = len(self.target.categories), {column.name: column for column in self.predictors}
        if [child for node in self.nodes for child in node.children] != list(range(1, len(self.nodes) or 2)):
            raise ValueError("the nodes do not form a tree")
        if classes and (self.event not in range(classes) or np.shape(self.loss or []) != (classes, classes)):
            raise ValueError("the event or the costs do not fit the classes")
        if self.held_out and not len(self.held_out.cases) == len(self.held_out.levels) == len(self.nodes):
            raise ValueError("the held-out figures do not fit the nodes")
        for number, node in enumerate(self.nodes):
            outcome, split = node.outcome, node.split
            if len(outcome.counts) != classes or outcome.n <= 0 or (classes and sum(outcome.counts) <= 0):
                raise ValueError(f"the counts of node {number} do not fit the classes")
            if any(child <= number or self.nodes[child].parent != number for child in node.children):
                raise ValueError(f"the children of node {number} are out of place")
            if (split is None) != (not node.children) or (split and split.fallback not in range(len(node.children))):
                raise ValueError(f"the split of node {number} does not fit its children")
            for test in split.tests if split else ():
                column = columns.get(test.column)
                known = column and set(column.categories).issuperset(name for group in test.groups for name in group)
                if not known or test.children != len(node.children) or column.is_categorical != bool(test.groups):  # type: ignore[union-attr]
                    raise ValueError(f"the split of node {number} does not fit its column")

    def grown(self) -> Grown:
        loss = None if self.loss is None else np.array(self.loss)
        return Grown(self.nodes, {column.name: column for column in self.predictors}, loss)

    def for_saving(self) -> "TreeRecord":
        """Without the categories of columns that no split uses, which may be names."""
        used = self.grown().used()
        predictors = [c if c.name in used else Column(c.name, c.level, c.kind) for c in self.predictors]
        unused = tuple(f"{c.name}: " for c in self.predictors if c.name not in used)
        reading = [note for note in self.omissions.reading if not note.startswith(unused)]
        omissions = msgspec.structs.replace(self.omissions, reading=reading)
        return msgspec.structs.replace(self, predictors=predictors, omissions=omissions)
