"""Rows sorted by node and class, so that every statistic is a sum over runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import segment as sg
from segment.plugin import Flags, Floats, Ints, Stack


def ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where `bottom` is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


class Moments(NamedTuple):
    """Each is nodes by classes."""

    n: Floats
    mean: Floats
    squares: Floats  # about the mean

    def pooled(self, classes: Flags) -> "Moments":
        """Those of the flagged classes taken together, for each node."""
        n = self.n * classes
        mean = ratio((n * self.mean).sum(1), n.sum(1))
        return Moments(n.sum(1), mean, (self.squares * classes + n * (self.mean - mean[:, None]) ** 2).sum(1))


@dataclass(frozen=True)
class Cells:
    rows: Ints
    sizes: Ints  # nodes by classes: the length of each run
    frequency: Floats | None

    @classmethod
    def of(cls, level: sg.LevelRows) -> Self:
        members = level.members
        rows = np.concatenate([rows[np.argsort(level.outcome[rows], kind="stable")] for rows in members])
        sizes = np.array([np.bincount(level.outcome[rows], minlength=level.task.classes) for rows in members])
        return cls(rows.astype(np.intp), sizes, None if level.frequency is None else level.frequency[rows])

    def stacked(self, stack: Stack) -> Self:
        """The same cells for each predictor of a stack."""
        if len(stack) == 1:
            return self
        rows = (self.rows + np.arange(0, len(stack.values), len(stack.values) // len(stack))[:, None]).ravel()
        return type(self)(
            rows, stack.repeated(self.sizes), None if self.frequency is None else stack.repeated(self.frequency)
        )

    def only(self, kept: Flags) -> Self:
        sizes = self._reduce(np.add, kept.astype(float), 0).astype(np.intp)
        return type(self)(self.rows[kept], sizes, None if self.frequency is None else self.frequency[kept])

    @cached_property
    def n(self) -> Floats:
        return self.sizes.astype(float) if self.frequency is None else self._reduce(np.add, self.frequency, 0)

    def from_cells(self, figures: NDArray[Any]) -> NDArray[Any]:
        """Each row's figure, given one for each node and class."""
        return np.repeat(figures.ravel(), self.sizes.ravel())

    def from_nodes(self, figures: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(figures, self._node_sizes)

    def total(self, values: Floats) -> Floats:
        return self._reduce(np.add, values if self.frequency is None else values * self.frequency, 0)

    def least(self, values: Floats) -> Floats:
        """For each node; infinite if it has no rows."""
        return np.asarray(self._reduce(np.minimum, values, np.inf).min(1))

    def greatest(self, values: Floats) -> Floats:
        return np.asarray(self._reduce(np.maximum, values, -np.inf).max(1))

    def moments(self, values: Floats) -> Moments:
        mean = ratio(self.total(values), self.n)
        gaps = self.from_cells(mean)
        gaps -= values
        return Moments(self.n, mean, self.total(np.square(gaps, out=gaps)))

    def crosstab(self, codes: Ints, categories: int) -> Floats:
        """Nodes by classes by categories. A code of -1 is left out."""
        keys = self.from_cells(np.arange(self.sizes.size) * (categories + 1) + 1)
        keys += codes
        counts = np.bincount(keys, self.frequency, self.sizes.size * (categories + 1))
        return counts.reshape(*self.sizes.shape, -1)[:, :, 1:].astype(float)

    def _reduce(self, operation: np.ufunc, values: Floats, if_empty: float) -> Floats:
        filled, starts = self._runs
        found = np.full(self.sizes.shape, if_empty, float)
        found[filled] = operation.reduceat(values, starts)
        return found

    @cached_property
    def _runs(self) -> tuple[Flags, Ints]:
        """Which cells have rows, and where those start."""
        sizes = self.sizes[self.sizes > 0]
        return self.sizes > 0, sizes.cumsum() - sizes

    @cached_property
    def _node_sizes(self) -> Ints:
        return np.asarray(self.sizes.sum(1))
