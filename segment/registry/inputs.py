"""What the core hands to a method that works from counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from segment.base.arrays import Flags, Floats, Ints
from segment.registry.association import Association

Level = Literal["nominal", "ordinal", "continuous"]


@dataclass(frozen=True)
class Task:
    """What stays the same in every node of one tree."""

    target: Level
    classes: int  # 0 for a continuous target
    min_child: float = 1.0  # in cases, that is in summed frequencies
    max_groups: int | None = None  # set while the core looks for a tree of few leaves; may be ignored
    weighted: bool = False  # whether there are case weights
    scores: Floats | None = None  # of an ordinal target's classes
    costs: Floats | None = None  # [actual, predicted]; None means that every error costs 1
    priors: Floats | None = None  # None means the shares in the data
    seed: int = 0
    outcome: str = ""
    strata: int = 0
    association: Callable[[str], Association] | None = None

    @property
    def counted(self) -> int:
        """How many of a table's first columns hold cases."""
        return self.strata or self.classes or 1

    def cases(self, cells: Floats) -> Floats:
        """The number of cases in each row of a table, or of a stack of tables."""
        if self.counted < 2:
            return cells[..., 0]
        total: Floats = cells[..., : self.counted] @ np.ones(self.counted)
        return total


@dataclass(frozen=True)
class CountTable:
    """One predictor in one node. `cells` has a row for each category that is present, in order.

    Its columns add up when rows are merged. For classes they are the count of each class, followed, if there are case
    weights, by the weighted counts. For a continuous target they are the count, the summed weight, and the weighted
    sum and sum of squares of the target about the node's mean.
    """

    cells: Floats
    ordered: bool  # only neighbouring categories may share a group
    floating: bool  # ordered, and the last row holds the missing values, which may join any group
    task: Task

    @property
    def n(self) -> Floats:
        return self.task.cases(self.cells)

    @property
    def counts(self) -> Floats:
        """Categories by classes."""
        return self.cells[:, : self.task.classes]

    @property
    def means(self) -> Floats:
        """A continuous target's mean in each category, less the node's mean."""
        return self.cells[:, 2] / self.cells[:, 1]

    def grouped(self, groups: Sequence[int] | Ints) -> Floats:
        """The cells with one row for each group, given each category's group."""
        return np.array([self.cells[np.asarray(groups) == group].sum(0) for group in np.unique(groups)])


@dataclass(frozen=True)
class CountTables:
    """Many count tables, from any nodes and predictors, padded with rows of zeros to one height."""

    cells: Floats  # tables x categories x columns
    size: Ints  # the rows in use, which come first
    ordered: Flags
    floating: Flags
    task: Task
    # The merit that another predictor offers in each table's node. A table that cannot reach it needs no proposal.
    to_beat: Floats | None = None

    def __len__(self) -> int:
        return len(self.size)

    def __iter__(self) -> Iterator[CountTable]:
        for cells, size, ordered, floating in zip(self.cells, self.size, self.ordered, self.floating, strict=True):
            yield CountTable(cells[:size], bool(ordered), bool(floating), self.task)

    def take(self, tables: Ints) -> Self:
        size = self.size[tables]
        cells = self.cells[tables, : size.max(initial=1)]
        return type(self)(cells, size, self.ordered[tables], self.floating[tables], self.task)

    def without_floating(self) -> Self:
        tables = np.flatnonzero(self.floating)
        if not len(tables):
            return self
        cells = self.cells.copy()
        cells[tables, self.size[tables] - 1] = 0
        return replace(self, cells=cells, size=self.size - self.floating, floating=np.zeros_like(self.floating))


@dataclass(frozen=True)
class Distribution:
    """One column to be binned, without its missing values and special codes.

    It has a row for each distinct value, or for each pre-bin if the method asks for those, or for each category.
    """

    values: Floats  # each row's largest value, rising; a category's number
    n: Floats
    table: CountTable  # the outcome in each row; without a target, all cases are of one class
    event: int | None  # the class of interest
    max_bins: int

    def cases(self, size: float) -> float:
        """A size given as a count or as a share below 1, less a hair so that rounding cannot exclude its equal."""
        return float(size * self.n.sum() if size < 1 else size) * (1 - 1e-12)
