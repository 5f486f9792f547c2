"""What the core hands to a measure, a clusterer or an analysis: rows as points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, Self

import numpy as np

from segment.base.arrays import Array, Flags, Floats, Ints
from segment.base.errors import unknown
from segment.registry.inputs import Level

# How a method wants its columns:
#   numbers     all continuous. A Boolean is 0 or 1, an ordinal column its rank from 0, and text is refused.
#   mixed       each at its own level. A category is its number from 0.
#   codes       as mixed, but numbers are nominal unless declared continuous.
#   indicators  0 or 1: a column for each category, or a single one for a yes-or-no column.
#   design      numbers, and an indicator for each category but the reference.
#   counts      every column, even a constant one: numbers as they are, and text as categories.
#   table       a square table of proximities. The values are row numbers into `Points.table`.
Encoding = Literal["numbers", "mixed", "codes", "indicators", "design", "counts", "table"]


class Metric(Protocol):
    """A measure, fitted to some points. Its methods take arrays laid out as `Points.values`, and release the lock.

    Attributes
    ----------
    name, is_euclidean
        The measure's name, and whether `embed` works.

    Examples
    --------
    >>> def nearest(points, centres):
    ...     return points.metric.distances(points.values, centres).argmin(axis=1)
    """

    @property
    def name(self) -> str:
        """The measure's name."""

    @property
    def is_euclidean(self) -> bool:
        """Whether `embed` works."""

    def distances(self, first: Floats, second: Floats) -> Floats:
        """Rows of `first` by rows of `second`. A similarity is converted; a pair that shares no column is NaN."""

    def condensed(self, values: Floats) -> Floats:
        """Every pair's distance in scipy's order, on all cores. Refuses at once if that cannot fit in memory."""

    def embed(self, values: Floats) -> Floats:
        """Coordinates whose plain Euclidean distances are the measure's."""


@dataclass(frozen=True)
class Points:
    """Rows as numbers, in the encoding that a method asked for. A term is one column of `values`.

    Parameters
    ----------
    values : array of shape (rows, terms)
        C-contiguous and standardized, with NaN for missing. A category is its number from 0.
    names, columns, levels, categories : tuple
        For each term: its name, its source column, its level, and its categories in code order.
    centre, spread, weights : array of shape (terms,)
        `values * spread + centre` is in the original units. The weights are not yet applied.
    frequency : array of shape (rows,), optional
        The cases that each row stands for.
    table : square array, optional
        The proximities, in the "table" encoding; `values` are then row numbers into it.
    metric, learned : optional
        The fitted measure, and what its `learn` returned.
    dates : dict, optional
        For each column of dates or times, a function that spells a whole number of its days or seconds.

    Examples
    --------
    >>> points = sg.Points(
    ...     np.array([[0.0], [1.0], [9.0]]), ("x",), ("x",), ("continuous",), ((),), np.zeros(1), np.ones(1), np.ones(1)
    ... )
    >>> points.take(np.array([2])).values
    array([[9.]])
    """

    values: Floats
    names: tuple[str, ...]
    columns: tuple[str, ...]
    levels: tuple[Level, ...]
    categories: tuple[tuple[str, ...], ...]
    centre: Floats
    spread: Floats
    weights: Floats
    frequency: Floats | None = None
    table: Floats | None = None
    metric: Metric | None = None
    learned: dict[str, Any] = field(default_factory=dict)
    dates: dict[str, Callable[[float], str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def continuous(self) -> Flags:
        """Whether each term is continuous."""
        return np.array([level == "continuous" for level in self.levels], bool)

    @property
    def cases(self) -> Floats:
        """The cases that each row stands for."""
        return np.ones(len(self)) if self.frequency is None else np.array(self.frequency, float)

    @cached_property
    def complete(self) -> bool:
        """Whether no value is missing."""
        return not np.isnan(self.values.sum())

    def __bool__(self) -> bool:
        return True  # even with no rows, so that `covariates and ...` asks only whether there are any

    def code_of(self, term: int, value: object) -> int:
        """The number of a category that the user has named."""
        names, wanted = self.categories[term], str(value).strip().casefold()
        for code, name in enumerate(names):
            if wanted in (name.casefold(), f"{name}.0") or (wanted, name) in (("true", "1"), ("1", "true")):
                return code
        raise unknown("category", value, names, f" in {self.names[term]!r}")

    def select(self, terms: Sequence[int]) -> Self:
        """The points in these terms alone, without a metric."""
        each = {
            name: tuple(getattr(self, name)[j] for j in terms) for name in ("names", "columns", "levels", "categories")
        }
        arrays = {name: getattr(self, name).take(terms, -1) for name in ("values", "centre", "spread", "weights")}
        return replace(self, **each, **arrays, metric=None)  # type: ignore[arg-type]

    def take(self, rows: Ints) -> Self:
        """The points at these row numbers."""
        return replace(
            self, values=self.values[rows], frequency=None if self.frequency is None else self.frequency[rows]
        )


@dataclass(frozen=True)
class Request:
    """What a clusterer is asked for.

    Parameters
    ----------
    k, max_k : int
        The number of clusters. If `k` is None, the method chooses, up to `max_k`.
    seed : int
        For everything random.
    covariates : Points, optional
        For the same rows: in the design encoding, unstandardized and complete.

    Examples
    --------
    >>> sg.Request(k=None, max_k=10, seed=0).max_k
    10
    """

    k: int | None
    max_k: int
    seed: int
    covariates: Points | None = None


@dataclass(frozen=True)
class Design:
    """What an analysis is asked about.

    Parameters
    ----------
    points, controls : Points
        The columns to analyse and, optionally, those to control for.
    outcome : array of shape (rows,), optional
        Positions in `classes`, or amounts.
    target, classes, event
        The outcome's name, its classes' names, and the position of the class of interest.
    costs : array of shape (classes, classes), optional
        Indexed [actual, predicted].
    references : dict
        The reference category, by column; the target's only if the user named one.
    groups, group_names, labels
        Each row's group from 0, or -1 for none; the groups' names; and the rows' names.
    cutoff, dimensions, seed
        The probability from which the event is predicted, the dimensions to find, and the random seed.
    dimensions_given : bool
        False if the user left the number open. `dimensions` is then 2, and a method may choose another.

    Examples
    --------
    >>> points = sg.Points(
    ...     np.array([[0.0], [1.0], [9.0]]), ("x",), ("x",), ("continuous",), ((),), np.zeros(1), np.ones(1), np.ones(1)
    ... )
    >>> sg.Design(points, np.array([0, 0, 1]), "passed", ("no", "yes"), event=1).classes
    ('no', 'yes')
    """

    points: Points
    outcome: Array | None = None
    target: str = ""
    classes: tuple[str, ...] = ()
    event: int | None = None
    costs: Floats | None = None
    references: dict[str, str] = field(default_factory=dict)
    groups: Ints | None = None
    group_names: tuple[str, ...] = ()
    controls: Points | None = None
    labels: tuple[str, ...] = ()
    cutoff: float | None = None
    dimensions: int = 2
    seed: int = 0
    dimensions_given: bool = False
