"""Iterating many runs at once, until each converges or fails."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_mixture.cases import Cases
from segment_mixture.model import Mixture

_CYCLE = 3  # iterations in an accelerated step
_GROWTH = 4.0
_QUIET_STEPS = 2  # one small gain may be only a leap that missed


@dataclass
class Runs:
    parameters: Floats
    likelihood: Floats  # of those parameters; minus infinity for a run that collapsed
    iterations: Ints
    converged: Flags

    @classmethod
    def joined(cls, batches: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(runs, field.name) for runs in batches]) for field in fields(cls)))

    def take(self, runs: Ints) -> Self:
        return type(self)(self.parameters[runs], self.likelihood[runs], self.iterations[runs], self.converged[runs])

    def best(self, most: int) -> Self:
        """The best that survive, in order."""
        order = np.argsort(-self.likelihood, kind="stable")[:most]
        return self.take(order[np.isfinite(self.likelihood[order])])


def climb(
    mixture: Mixture, cases: Cases, start: Floats, max_iter: int, tolerance: float, spent: Ints | int = 0
) -> Runs:
    """EM, accelerated by squared extrapolation (SQUAREM; Varadhan and Roland 2008) unless `tolerance` is 0.

    A leap is kept only if it does better than a plain iteration, so the likelihood never falls. Iterations that were
    already `spent` count towards `max_iter`.
    """
    current, iterations = start.copy(), np.zeros(len(start), np.intp) + spent
    likelihood, following = mixture.step(cases, current)
    quiet, reach = np.zeros(len(start), np.intp), np.full(len(start), _GROWTH)
    for _ in sg.with_progress(range(max_iter), "EM step", max_iter):
        alive = np.isfinite(following.sum((1, 2)))
        active = np.flatnonzero(alive & (quiet < _QUIET_STEPS) & (iterations < max_iter))
        if not len(active):
            break
        zero, one = current[active], following[active]
        reached, two = mixture.step(cases, one)
        if tolerance and iterations[active].max() + _CYCLE <= max_iter:
            leap, at_limit = _extrapolated(zero, one, two, reach[active])
            landed = mixture.step(cases, leap)[1]
            tried, after = mixture.step(cases, landed)
            kept = (tried >= reached) & np.isfinite(after.sum((1, 2)))
            one[kept], reached[kept], two[kept] = landed[kept], tried[kept], after[kept]
            # Reach further after a good leap that was cut short, and less far after a miss.
            growth = np.where(kept, np.where(at_limit, _GROWTH, 1), 1 / _GROWTH)
            reach[active] = np.maximum(reach[active] * growth, 1)
            iterations[active] += _CYCLE - 1
        iterations[active] += 1
        is_quiet = np.abs(reached - likelihood[active]) < tolerance * cases.n
        quiet[active] = np.where(is_quiet, quiet[active] + 1, 0)
        current[active], likelihood[active], following[active] = one, reached, two
    likelihood[~np.isfinite(following.sum((1, 2)) + likelihood)] = -np.inf
    return Runs(current, likelihood, iterations, quiet >= _QUIET_STEPS)


def _extrapolated(zero: Floats, one: Floats, two: Floats, reach: Floats) -> tuple[Floats, Flags]:
    move, bend = one - zero, two - 2 * one + zero
    with np.errstate(all="ignore"):
        wanted = np.sqrt(np.square(move).sum((1, 2)) / np.square(bend).sum((1, 2)))
    length = np.minimum(np.fmax(wanted, 1), reach)[:, None, None]
    return zero + 2 * length * move + length**2 * bend, wanted >= reach
