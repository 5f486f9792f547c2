"""How well scores rank cases: gains, ROC and their summaries, from groups that share a score."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Floats
from segment.base.page import Chart, Series

GRID = np.linspace(0, 1, 101)
_Z = NormalDist().inv_cdf(0.975)


class Ranking(NamedTuple):
    """Curves at 0, 0.01, ..., 1. Cases that share a score are taken in proportion.

    Attributes
    ----------
    gains : array of shape (101,)
        The share of events, by the share of cases taken.
    roc : array of shape (101,)
        The share of events, by the share of the others taken.
    auc : float
        The area under the ROC curve.

    Examples
    --------
    >>> plugin.Ranking.of(scores=np.array([0.75, 0.25]), events=np.array([3.0, 1]), cases=np.array([4.0, 4])).auc
    0.75
    """

    gains: Floats
    roc: Floats
    auc: float

    @classmethod
    def of(cls, scores: Floats, events: Floats, cases: Floats) -> "Ranking | None":
        """None unless there are both events and others."""
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.diff(scores.take(order), append=np.nan))  # the last of each run of equal scores
        events, cases = events.take(order), cases.take(order)
        hits, others = (np.append(0, amounts.cumsum().take(ends)) for amounts in (events, cases - events))
        taken = hits + others
        if hits[-1] <= 0 or others[-1] <= 0:
            return None
        hits, taken, others = hits / hits[-1], taken / taken[-1], others / others[-1]
        return cls(np.interp(GRID, taken, hits), np.interp(GRID, others, hits), float(np.trapezoid(hits, others)))

    @classmethod
    def mean(cls, rankings: Sequence["Ranking"]) -> "Ranking":
        """Folds are averaged, not pooled: two models' scores are not on quite the same scale."""
        gains, roc, auc = (np.mean(values, axis=0) for values in zip(*rankings, strict=True))
        return cls(gains, roc, float(auc))


def curve_charts(rankings: Mapping[str, Ranking], outcome: str, whole: str = "cases") -> list[Chart]:
    """The gains, lift and ROC charts.

    Parameters
    ----------
    rankings : mapping of str to Ranking
        A line for each, by name.
    outcome : str
        The event, in words.
    whole : str, default "cases"
        What the shares are of.

    Examples
    --------
    >>> ranking = plugin.Ranking.of(np.array([0.75, 0.25]), np.array([3.0, 1]), np.array([4.0, 4]))
    >>> len(plugin.curve_charts({"Training": ranking}, "retained = no"))
    3
    """
    if not rankings:
        return []
    grid, taken = GRID.tolist(), f"Share of {whole}, likeliest first"
    chance, level = (Series("Chance", [0.0, 1.0], [start, 1.0], reference=True) for start in (0.0, 1.0))
    gains = [Series(name, grid, ranking.gains.tolist()) for name, ranking in rankings.items()]
    lift = [Series(name, grid[1:], (ranking.gains[1:] / GRID[1:]).tolist()) for name, ranking in rankings.items()]
    roc = [Series(name, [0.0, *grid], [0.0, *ranking.roc.tolist()]) for name, ranking in rankings.items()]
    reached = f"How many of those with {outcome} you reach, by how many you contact."
    better = "How many times better that is than choosing at random."
    area = "The area under this curve (AUC) is 0.5 for chance and 1 for a perfect ranking."
    return [
        Chart("gains", "Gains", "lines", [*gains, chance], taken, "Share reached", reached, "xy"),
        Chart("lift", "Lift", "lines", [*lift, level], taken, "Times the overall rate", better, "x"),
        Chart("roc", "ROC curve", "lines", [*roc, chance], "False alarms", "Events caught", area, "xy"),
    ]


def wilson(rate: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a share.

    Parameters
    ----------
    rate, n : array
        The shares, and the cases behind each.

    Examples
    --------
    >>> np.round(plugin.wilson(np.array([0.5]), np.array([100.0])), 2).tolist()
    [[0.4], [0.6]]
    """
    centre = (rate * n + _Z**2 / 2) / (n + _Z**2)
    half = _Z * np.sqrt(n * rate * (1 - rate) + _Z**2 / 4) / (n + _Z**2)
    return np.where(rate > 0, centre - half, 0), np.where(rate < 1, centre + half, 1)


def mean_interval(mean: Floats, sd: Floats, n: Floats) -> tuple[Floats, Floats]:
    """Student's 95% interval for a mean; NaN for a single case.

    Parameters
    ----------
    mean, sd, n : array
        Each group's mean, standard deviation and cases.

    Examples
    --------
    >>> np.round(plugin.mean_interval(np.array([10.0]), np.array([5.0]), np.array([100.0])), 1).tolist()
    [[9.0], [11.0]]
    """
    from scipy.special import stdtrit

    half = stdtrit(np.where(n > 1, n - 1, np.nan), 0.975) * sd / np.sqrt(n)
    return mean - half, mean + half


def stability_terms(expected: Floats, found: Floats) -> Floats:
    """Each group's part in the population stability index. An empty group counts as half a case."""
    before, after = (np.where(n > 0, n, 0.5) / max(n.sum(), 1) for n in (expected, found))
    return np.asarray((after - before) * np.log(after / before))


def stability_verdict(index: float) -> str:
    return "little change" if index < 0.1 else "a moderate shift" if index < 0.25 else "a large shift"
