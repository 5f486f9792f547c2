"""A mixture is a product of parts: one for membership, and one for each kind of column.

Parameters are arrays of runs x classes x width, so that many starts advance in one call. Each part owns some of the
width. A run that has failed holds NaN.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_mixture.cases import Cases
from segment_mixture.kernels import subtract_largest

Totals = Callable[[Floats], Floats]  # weighted posteriors -> sufficient statistics, shaped like the parameters
_CELLS_IN_CACHE = 1 << 16
_EMPTY = 1e-12  # of the cases


class Part(ABC):
    """Its fields are plain data, and are saved with the model."""

    @property
    @abstractmethod
    def neutral(self) -> Floats:
        """One class's parameters before anything is known about it."""

    @abstractmethod
    def count(self, k: int) -> int:
        """The free parameters of k classes."""

    @abstractmethod
    def prepare(self, values: Floats) -> Any:
        """The block that `expect` takes for these rows."""

    @abstractmethod
    def expect(self, block: Any, own: Floats, logs: Floats) -> Totals:
        """Add the log density to `logs`, which is runs x classes x rows."""

    @abstractmethod
    def maximise(self, totals: Floats, sizes: Floats, own: Floats) -> Floats:
        """Better parameters than `own`. `sizes` is runs x classes x 1."""

    def draw(self, own: Floats, labels: Ints, values: Floats, rng: np.random.Generator) -> None:
        """Overwrite its columns of `values`, if it models any, with draws from these classes."""
        return


class ScoredPart(Part):
    """A part whose estimates can have standard errors."""

    @abstractmethod
    def scores(self, own: Floats, values: Floats, posterior: Floats) -> Floats:
        """Classes x width x rows: each row's derivatives of the log-likelihood by the estimates as reported."""

    @abstractmethod
    def constraints(self, own: Floats) -> Floats:
        """Any number x classes x width: the combinations of those estimates that are held fixed."""


@dataclass(frozen=True, eq=False)
class Mixture:
    parts: tuple[Part, ...]  # membership comes first
    name: str = ""  # of the covariance model
    least: float = 0.0  # cases that a class needs

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([len(part.neutral) for part in self.parts]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def split(self, parameters: Floats) -> Iterator[tuple[Part, Floats]]:
        return ((part, parameters[..., span]) for part, span in zip(self.parts, self.spans, strict=True))

    def count(self, k: int) -> int:
        return sum(part.count(k) for part in self.parts)

    def step(self, cases: Cases, parameters: Floats, given: Floats | None = None) -> tuple[Floats, Floats]:
        """One EM iteration: each run's log-likelihood, and its next parameters. Posteriors may be `given`."""

        def task(item: tuple[int, slice]) -> tuple[Floats, Floats]:
            chunk, runs = item
            weights = cases.weights[cases.chunks[chunk]]
            logs, posterior, gather = self._expect(cases, chunk, parameters[runs], weights)
            if given is not None:
                posterior = given[runs, :, cases.chunks[chunk]] * weights
            found = [posterior.sum(2, keepdims=True), *(totals(posterior) for totals in gather)]
            return np.einsum("sr,r->s", logs, weights), np.concatenate(found, 2)

        count, k, width = parameters.shape
        together = max(1, _CELLS_IN_CACHE // (k * min(len(cases), cases.chunks[0].stop)))
        batches = [slice(first, first + together) for first in range(0, count, together)]
        items = [(chunk, runs) for chunk in range(len(cases.chunks)) for runs in batches]
        likelihood, totals = np.zeros(count), np.zeros((count, k, 1 + width))
        with np.errstate(all="ignore"):
            self._blocks(cases)  # prepared once, before the threads ask for them
            results = sg.in_parallel(task, items, count * k * len(cases) // 2)
            for (_, runs), (own_likelihood, own_totals) in zip(items, results, strict=True):
                likelihood[runs] += own_likelihood
                totals[runs] += own_totals
            return likelihood, self._maximise(totals, parameters, max(self.least, _EMPTY * cases.n))

    def start_from(self, cases: Cases, posteriors: Floats) -> Floats:
        neutral = np.concatenate([part.neutral for part in self.parts])
        return self.step(cases, np.tile(neutral, (*posteriors.shape[:2], 1)), posteriors)[1]

    def posterior(self, cases: Cases, parameters: Floats) -> tuple[Floats, Floats]:
        """For one run: each row's log density, and classes x rows of probabilities."""
        self._blocks(cases)
        with np.errstate(all="ignore"):
            found = sg.in_parallel(
                lambda chunk: self._expect(cases, chunk, parameters[None], 1.0)[:2],
                range(len(cases.chunks)),
                len(cases),
            )
        return np.hstack([logs[0] for logs, _ in found]), np.hstack([chances[0] for _, chances in found])

    def _blocks(self, cases: Cases) -> list[list[Any]]:
        return [cases.blocks(type(part), part.prepare) for part in self.parts]

    def _expect(
        self, cases: Cases, chunk: int, parameters: Floats, weights: Floats | float
    ) -> tuple[Floats, Floats, list[Totals]]:
        logs = np.zeros((*parameters.shape[:2], len(cases.weights[cases.chunks[chunk]])))
        gather = [
            part.expect(blocks[chunk], own, logs)
            for (part, own), blocks in zip(self.split(parameters), self._blocks(cases), strict=True)
        ]
        return normalise(logs, weights), logs, gather

    def _maximise(self, totals: Floats, parameters: Floats, least: float) -> Floats:
        following = np.full(parameters.shape, np.nan)
        alive = np.isfinite(totals.sum((1, 2))) & (totals[:, :, 0].min(1) >= least)
        if alive.any():
            sizes, sums, current = totals[alive, :, :1], totals[alive, :, 1:], parameters[alive]
            for part, span in zip(self.parts, self.spans, strict=True):
                following[alive, :, span] = part.maximise(sums[..., span], sizes, current[..., span])
        return following


def normalise(logs: Floats, weights: Floats | float = 1.0) -> Floats:
    """Turn runs x classes x rows of logarithms into shares of each row's weight. Returns the log of each total."""
    largest = np.full((len(logs), logs.shape[2]), -np.inf)
    subtract_largest(logs, largest)
    total = np.exp(logs, out=logs).sum(1)
    logs *= (weights / total)[:, None]
    largest += np.log(total)
    return largest


def choose(chances: Floats, rng: np.random.Generator) -> Ints:
    """A draw for each row of rows x options."""
    return np.asarray((rng.random((len(chances), 1)) > chances.cumsum(1)[:, :-1]).sum(1))
