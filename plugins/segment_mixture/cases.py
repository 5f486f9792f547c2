"""The distinct rows of the data, each with its count."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from segment.plugin import Floats, Ints

_BLANK = -np.pi * 1e3  # stands for NaN, which equals nothing, when rows are compared
_CHUNK = 8_192  # rows at a time; fixed, so that sums do not depend on the number of cores


class Cases:
    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.values = values
        self.weights = np.ones(len(values)) if weights is None else weights
        self.chunks = [slice(start, start + _CHUNK) for start in range(0, len(values), _CHUNK)]
        self._blocks: dict[type, list[Any]] = {}

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def n(self) -> float:
        return float(self.weights.sum())

    def blocks(self, kind: type, prepare: Callable[[Floats], Any]) -> list[Any]:
        """Each chunk as a kind of part wants it. All the models that are tried share these."""
        if kind not in self._blocks:
            self._blocks[kind] = [prepare(self.values[chunk]) for chunk in self.chunks]
        return self._blocks[kind]

    def sample(self, most: int, rng: np.random.Generator) -> "Cases":
        """A systematic sample that stands for as many cases as the whole."""
        if len(self) <= most:
            return self
        marks = (np.arange(most) + rng.random()) / most * self.n
        rows, times = np.unique(np.searchsorted(self.weights.cumsum()[:-1], marks), return_counts=True)
        return Cases(self.values[rows], times.astype(float) * (self.n / most))


def distinct(values: Floats, frequency: Floats | None) -> tuple[Cases, Ints]:
    """The cases, and each row's place among them.

    They are sorted along an arbitrary fixed direction. That brings equal rows together, and makes the fit the same
    however the rows were ordered, and whether they were repeated or counted.
    """
    direction = np.random.default_rng(0).uniform(1, 2, values.shape[1])
    filled = np.where(np.isnan(values), _BLANK, values) if np.isnan(values.sum()) else values
    keys = np.einsum("rj,j->r", filled, direction)
    order = keys.argsort()
    is_new = np.append(True, np.diff(keys[order]) != 0)
    tied = np.flatnonzero(~is_new)
    is_new[tied] = (filled[order[tied]] != filled[order[tied - 1]]).any(1)
    places = np.empty(len(values), np.intp)
    places[order] = is_new.cumsum() - 1
    return Cases(values.take(order[is_new], 0), np.bincount(places, frequency).astype(float)), places
