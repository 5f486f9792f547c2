"""Ordered classes, none of which is the event: they are ranked by their mean score, and shown in full."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Account, Floats, HeldOut, Response, Segments, Setup, Totals, mean_interval
from segment_outcomes.classes import Classes, ClassesSettings
from segment_outcomes.gains import of_means

_MOST_IN_A_BOX = 7


def classes_or_grades(setup: Setup, settings: ClassesSettings) -> Classes:
    target = setup.columns["target"]
    graded = setup.event_assumed and target.level == "ordinal" and len(target.categories) > 2
    return (Grades if graded else Classes)(setup, settings)


class Grades(Classes):
    measure = "mean_score"
    is_share = False
    sketch = "scale"
    scores: Floats

    def estimate(self, totals: Totals) -> Floats:
        return np.asarray(self.distribution(totals) @ self.scores)

    def _sd(self, totals: Totals) -> Floats:
        squares = (self.distribution(totals) * (self.scores - self.estimate(totals)[:, None]) ** 2).sum(1)
        return np.asarray(np.sqrt(squares * totals.n / np.where(totals.n > 1, totals.n - 1, np.nan)))

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        return mean_interval(self.estimate(totals), self._sd(totals), self.effective_for(totals, self.scores))

    @property
    def subject(self) -> str:
        return self.target.title

    @property
    def caption(self) -> str:
        return f"Mean score of {self.subject}"

    def overall(self, estimate: str) -> str:
        ends = (f"{self.target.words[at]} scores {self.scores[at]:g}" for at in (0, -1))
        return f"Overall, the mean score of {self.subject} is {estimate}, where {' and '.join(ends)}."

    def columns(self, totals: Totals, table: Literal["nodes", "segments", "bins"]) -> pl.DataFrame:
        if table == "nodes":
            return super().columns(totals, table).hstack(sg.frame_of(mean_score=self.estimate(totals)))
        return Response.columns(self, totals, table).hstack(sg.frame_of(**self.probabilities(totals)))

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        """Of many classes, neighbours are shown together."""
        runs = np.array_split(np.arange(self.strata), min(self.strata, _MOST_IN_A_BOX))
        names = [" to ".join(self.target.words[j] for j in dict.fromkeys(run[[0, -1]])) for run in runs]
        shares = np.add.reduceat(self.distribution(totals), [run[0] for run in runs], axis=1).tolist()
        return [
            ([(self.label, self.show(mean)), *zip(names, map(sg.percent, bar), strict=True)], bar)
            for mean, bar in zip(self.estimate(totals), shares, strict=True)
        ]

    def describe(self, segments: Segments) -> Account:
        own, means = _without_curves(super().describe(segments)), of_means(self, segments, self._sd(segments.totals))
        return replace(own, tables={**own.tables, **means.tables}, parts=[*own.shown, *means.shown])

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        return _without_curves(super().describe_held_out(segments, held_out))


def _without_curves(account: Account) -> Account:
    """They are for one class against the rest."""
    return Account(account.stats, account.tables, parts=[p for p in account.shown if p.name == "classification"])
