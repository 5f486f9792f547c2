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
    """What stays the same in every node of one tree.

    Attributes
    ----------
    target : {"nominal", "ordinal", "continuous"}
        The target's level.
    classes : int
        How many there are; 0 for a continuous target. They are numbered from 0.
    min_child : float
        In cases, that is in summed frequencies.
    max_groups : int or None
        Set while the core looks for a tree of few leaves; may be ignored.
    weighted : bool
        Whether there are case weights.
    scores : array of shape (classes,) or None
        Of an ordinal target's classes.
    costs : array of shape (classes, classes) or None
        [actual, predicted]. None means that every error costs 1.
    priors : array of shape (classes,) or None
        None means the shares in the data.
    seed : int
        For a method that draws at random.
    outcome : str
        The name of the `Outcome`.
    strata : int
        The groups, such as classes or arms, in which the outcome counts cases.
    association : callable or None
        (name of a test) -> the outcome's `Association`.
    survey : bool
        Whether the case weights are survey weights, whose design effect a test must allow for.
    quotas : tuple of (tuple of int, float)
        Further limits on a child: some columns of its cells, such as an arm's, and the fewest cases in them.

    Examples
    --------
    >>> sg.Task("nominal", 2).cases(np.array([[30.0, 10.0], [5.0, 15.0]]))
    array([40., 20.])
    """

    target: Level
    classes: int
    min_child: float = 1.0
    max_groups: int | None = None
    weighted: bool = False
    scores: Floats | None = None
    costs: Floats | None = None
    priors: Floats | None = None
    seed: int = 0
    outcome: str = ""
    strata: int = 0
    association: Callable[[str], Association] | None = None
    survey: bool = False
    quotas: tuple[tuple[tuple[int, ...], float], ...] = ()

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

    def too_small(self, cells: Floats) -> Flags:
        """Whether each group falls short of `min_child` or of a quota. The columns are the first axis of `cells`."""
        small = cells[: self.counted].sum(0) < self.min_child
        for columns, least in self.quotas:
            small |= cells[list(columns)].sum(0) < least
        return np.asarray(small)


@dataclass(frozen=True)
class CountTable:
    """One predictor in one node.

    Attributes
    ----------
    cells : array of shape (categories, columns)
        A row for each category that is present, in order. The columns add up when rows are merged. For classes they are
        the count of each class, followed, if there are case weights, by the weighted counts. For a continuous target
        they are the count, the summed weight, and the weighted sum and sum of squares of the target about the node's
        mean. With survey weights, the weighted columns then come again with the weights squared. Other outcomes
        lay them out as `segment.plugin.Terms` says.
    ordered : bool
        Only neighbouring categories may share a group.
    floating : bool
        It is ordered, and the last row holds the missing values, which may join any group.
    task : Task
        What all nodes share.
    n : array of shape (categories,)
        The cases in each row.

    Examples
    --------
    >>> table = sg.CountTable(np.array([[30.0, 10], [20, 10], [5, 15]]), True, False, sg.Task("nominal", 2))
    >>> table.grouped([0, 0, 1]).tolist()
    [[50.0, 20.0], [5.0, 15.0]]
    """

    cells: Floats
    ordered: bool
    floating: bool
    task: Task

    @property
    def n(self) -> Floats:
        return self.task.cases(self.cells)

    @property
    def counts(self) -> Floats:
        """Categories by classes."""
        return self.cells[:, : self.task.classes]

    @property
    def weighted(self) -> Floats:
        """For classes or amounts: the cells as they are laid out without weights, with weight in place of cases."""
        classes = self.task.classes
        if not self.task.weighted:
            return self.cells
        weighted = self.cells[:, classes : 2 * classes] if classes else self.cells[:, [1, 1, 2, 3]]
        return np.asarray(weighted * self.n.sum() / weighted[:, : classes or 1].sum())

    @property
    def means(self) -> Floats:
        """A continuous target's mean in each category, less the node's mean."""
        return self.cells[:, 2] / self.cells[:, 1]

    def grouped(self, groups: Sequence[int] | Ints) -> Floats:
        """The cells with one row for each group, given each category's group."""
        return np.array([self.cells[np.asarray(groups) == group].sum(0) for group in np.unique(groups)])


@dataclass(frozen=True)
class CountTables:
    """Many count tables, from any nodes and predictors, padded with rows of zeros to one height.

    Attributes
    ----------
    cells : array of shape (tables, categories, columns)
        Each table is laid out as in `CountTable`. Iterating gives them without their padding.
    size : integer array of shape (tables,)
        The rows in use, which come first.
    ordered, floating : boolean array of shape (tables,)
        As in `CountTable`.
    task : Task
        What all nodes share.
    to_beat : array of shape (tables,) or None
        The merit that another predictor offers in each table's node. A table that cannot reach it needs no proposal.

    Examples
    --------
    >>> cells, no = np.array([[[30.0, 10], [5, 15], [0, 0]]]), np.array([False])
    >>> [table.n for table in sg.CountTables(cells, np.array([2]), no, no, sg.Task("nominal", 2))]
    [array([40., 20.])]
    """

    cells: Floats
    size: Ints
    ordered: Flags
    floating: Flags
    task: Task
    to_beat: Floats | None = None

    def __len__(self) -> int:
        return len(self.size)

    def __iter__(self) -> Iterator[CountTable]:
        for cells, size, ordered, floating in zip(self.cells, self.size, self.ordered, self.floating, strict=True):
            yield CountTable(cells[:size], bool(ordered), bool(floating), self.task)

    def take(self, tables: Ints) -> Self:
        """Those at these places."""
        size = self.size[tables]
        cells = self.cells[tables, : size.max(initial=1)]
        return type(self)(cells, size, self.ordered[tables], self.floating[tables], self.task)

    def without_floating(self) -> Self:
        """The tables without their floating rows of missing values."""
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

    Attributes
    ----------
    values : array of shape (rows,)
        Each row's largest value, rising; or a category's number.
    n : array of shape (rows,)
        Each row's cases; or its weight, on the same scale.
    table : CountTable
        The outcome in each row. Without a target, all cases are of one class.
    event : int or None
        The number of the class of interest.
    max_bins : int
        The most bins to return.

    Examples
    --------
    >>> n = np.array([60.0, 40.0])
    >>> table = sg.CountTable(n[:, None], True, False, sg.Task("nominal", 1))
    >>> round(sg.Distribution(np.array([18.0, 19.0]), n, table, None, 10).cases(0.05))
    5
    """

    values: Floats
    n: Floats
    table: CountTable
    event: int | None
    max_bins: int

    def cases(self, size: float) -> float:
        """A size given as a count or as a share below 1, less a hair so that rounding cannot exclude its equal."""
        return float(size * self.n.sum() if size < 1 else size) * (1 - 1e-12)
