"""Life tables, and the Aalen-Johansen curves of them. Without competing exits, those are 1 - Kaplan-Meier."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segment.plugin import Flags, Floats, Ints, wilson

CENSORED, EVENT, COMPETING = range(3)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, for a top that is 0 wherever the bottom is."""
    return top / np.maximum(bottom, 1e-300)


def remaining(ending: Floats) -> Floats:
    """Those at risk at each time: all who end then or later."""
    return np.asarray(ending[..., ::-1].cumsum(-1)[..., ::-1])


@dataclass(frozen=True)
class LifeTables:
    """Who ended how and when, as nodes x statuses x times. The curves are nodes x times."""

    cases: Floats
    weight: Floats
    squared_weight: Floats

    @cached_property
    def at_risk(self) -> Floats:
        return remaining(self.cases.sum(1))

    @cached_property
    def weight_at_risk(self) -> Floats:
        return self.at_risk if self.weight is self.cases else remaining(self.weight.sum(1))

    @cached_property
    def squared_weight_at_risk(self) -> Floats:
        return self.at_risk if self.weight is self.cases else remaining(self.squared_weight.sum(1))

    @cached_property
    def hazard(self) -> Floats:
        return ratio(self.weight[:, EVENT], self.weight_at_risk)

    @cached_property
    def exit_hazard(self) -> Floats:
        competing = self.weight.shape[1] > COMPETING
        return np.minimum(ratio(self.weight[:, EVENT:].sum(1), self.weight_at_risk), 1) if competing else self.hazard

    @cached_property
    def still_here(self) -> Floats:
        return np.asarray((1 - self.exit_hazard).cumprod(1))

    @cached_property
    def _here_before(self) -> Floats:
        return np.pad(self.still_here[:, :-1], ((0, 0), (1, 0)), constant_values=1)

    @cached_property
    def rate(self) -> Floats:
        """The share who have had the event."""
        if self.exit_hazard is self.hazard:
            return 1 - self.still_here
        return np.asarray((self._here_before * self.hazard).cumsum(1).clip(0, 1))

    @cached_property
    def last(self) -> Ints:
        """The place of each node's last time."""
        return np.asarray(np.count_nonzero(self.at_risk, axis=1) - 1)

    def unwatched(self, node: Ints, times: Floats, until: Floats | float) -> Flags:
        """Whether follow-up ended before then, with some still there."""
        return np.asarray((times[self.last[node]] < until) & (self.still_here[node, -1] > 1e-12))

    @cached_property
    def variance(self) -> Floats:
        """By the delta method, which is Greenwood's formula if there are no weights and no competing exits."""
        through_exits = np.where(self.exit_hazard < 1 - 1e-12, ratio(np.ones(1), 1 - self.exit_hazard), 0)
        squares = self.squared_weight[:, EVENT:]
        stayers = np.maximum(self.squared_weight_at_risk - squares.sum(1), 0)
        sums = np.zeros((3, *self.rate.shape))
        for status, squared in enumerate([stayers, *squares.transpose(1, 0, 2)]):
            # Someone's influence on the rate at any later time is own - via_exit x that rate.
            via_exit = ((status != CENSORED) - self.exit_hazard) * through_exits
            own = self._here_before * ((status == EVENT) - self.hazard) + self.rate * via_exit
            sums += ratio(squared, self.weight_at_risk**2) * np.array([own**2, own * via_exit, via_exit**2])
        first, both, second = sums.cumsum(2)
        return np.asarray(np.maximum(first - 2 * self.rate * both + self.rate**2 * second, 0))

    def band(self, at: int | slice = slice(None)) -> tuple[Floats, Floats]:
        """Wilson's interval, for as many uncensored cases as would give the same variance."""
        sizes = ratio(self.weight_at_risk**2, self.squared_weight_at_risk)
        first = np.broadcast_to(sizes[:, :1], sizes.shape)
        rate, variance = self.rate[:, at], self.variance[:, at]
        certain = np.where(rate > 0.5, first[:, at], sizes[:, at])  # all or none have had it, so there is no variance
        n = np.where(variance > 1e-14, ratio(rate * (1 - rate), np.maximum(variance, 1e-14)), certain)
        low, high = wilson(rate, np.maximum(n, 1))
        return np.minimum(low, rate), np.maximum(high, rate)

    def median(self, times: Floats) -> Floats:
        """When half have had the event; NaN if that was not seen."""
        reached = self.rate[:, :-1] >= 0.5 - 1e-12
        return np.where(reached.any(1), times[reached.argmax(1)], np.nan)

    def follow_up(self, times: Floats) -> Floats:
        """The time that half would have been watched for, had they stayed: the median of the reverse Kaplan-Meier."""
        stayers = self.weight_at_risk - self.weight[:, EVENT:].sum(1)
        ended = (1 - ratio(self.weight[:, CENSORED], stayers).clip(0, 1)).cumprod(1) < 0.5
        return np.where(ended.any(1), times[ended.argmax(1)], np.inf)
