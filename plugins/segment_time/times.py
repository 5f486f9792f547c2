"""The time until an event. A stratum is a status and a time, so a node's cells are its life table."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import (
    Account,
    Flags,
    Floats,
    HeldOut,
    Ints,
    Quality,
    Response,
    Segments,
    Setup,
    Significance,
    Terms,
    Totals,
    among,
    exact,
    listed,
    log_chi_square,
)
from segment_time import accounts
from segment_time.columns import TimeSettings, competing_statuses, unit_of
from segment_time.curves import COMPETING, EVENT, LifeTables, ratio
from segment_time.horizons import default_horizon
from segment_time.logrank import ScoreTest, exact_test, scores_of

_FEW_AT_RISK = 10
_SKETCH_POINTS = 29
_TRACKS_THE_TIME = 0.55  # of the variance in expected events


class Times(Response):
    measure = "rate"
    is_share = True
    quality = Quality("concordance", "concordance", 0.5)
    loss_name = "Mean deviance"
    sketch = "curve"
    headings = MappingProxyType({"events": "Events ever", "median": "Median time"})

    def __init__(self, setup: Setup, settings: TimeSettings) -> None:
        super().__init__(setup, settings)
        assert setup.event is not None
        self.event, self.competing = setup.event, competing_statuses(setup, settings)
        self.time, self.unit = setup.columns["time"], unit_of(setup.columns["time"])
        self.scale = 86_400 if self.time.kind == "duration" else 1
        self.times = np.append(setup.grids["time"], np.inf) / self.scale
        self.statuses = 3 if self.competing else 2
        self.strata, self.scored = self.statuses * len(self.times), 6 if setup.weighted else 3

    def terms(self, rows: Mapping[str, Any]) -> Terms:
        status, weight = among(rows["target"], [self.event]), rows["weight"]
        status = status + COMPETING * among(rows["target"], self.competing) if self.competing else status
        return Terms([weight, weight * weight] if self.setup.weighted else [], status * len(self.times) + rows["time"])

    def tables(self, totals: Totals) -> LifeTables:
        blocks = list(totals.cells.reshape(len(totals), -1, self.statuses, len(self.times)).transpose(1, 0, 2, 3))
        return LifeTables(*blocks * (1 if self.setup.weighted else 3))

    def association(self, variant: str) -> sg.Association:
        return ScoreTest()

    def search_scores(self, nodes: Totals) -> Sequence[tuple[int, Floats]]:
        expected, variance = (np.tile(score, self.statuses) for score in scores_of(self.tables(nodes)))
        event = np.broadcast_to(self._is_event, expected.shape)
        if not self.setup.weighted:
            return [(0, event), (0, expected), (0, variance)]
        return [(1, event), (1, expected), (2, variance), (2, event), (2, expected), (0, expected)]

    def restated(self, found: Significance, children: Totals) -> Significance:
        statistic, df = (np.array([figure], float) for figure in exact_test(self.tables(children)))
        correction = found.log_p - log_chi_square(found.statistic, found.df)
        return Significance(statistic, df, found.df2, log_chi_square(statistic, df) + correction)

    def settled(self, leaves: Totals) -> dict[str, Any]:
        chosen = self.settings.horizon
        return {
            "horizon": chosen or default_horizon(self.tables(leaves), self.tables(self.root), self.times, self.unit)
        }

    @property
    def horizon(self) -> float:
        return float(self.settings.horizon or self.settled(self.root)["horizon"])

    def place_of(self, time: Any) -> Any:
        """That of the last time up to this one; -1 before the first."""
        return np.searchsorted(self.times, time * (1 + 1e-12), "right") - 1

    def at(self, curves: Floats, time: Any, node: Any = slice(None), start: float = 0) -> Floats:
        place = self.place_of(time)
        return np.where(place < 0, start, curves[node, place])

    def estimate(self, totals: Totals) -> Floats:
        return np.where(totals.n > 0, self.at(self.tables(totals).rate, self.horizon), np.nan)

    def _unwatched(self, tables: LifeTables) -> Flags:
        return tables.unwatched(np.arange(len(tables.cases)), self.times, self.horizon)

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        """Of those last seen before the horizon, when follow-up ended, any number may since have left."""
        tables, place = self.tables(totals), self.place_of(self.horizon)
        low, high = tables.band(place) if place >= 0 else np.zeros((2, len(totals)))
        high = np.minimum(high + self._unwatched(tables) * tables.still_here[:, -1], 1)
        return np.where(totals.n > 0, low, np.nan), np.where(totals.n > 0, high, np.nan)

    def remarks(self, totals: Totals) -> list[str]:
        tables = self.tables(totals)
        watched = tables.at_risk[:, np.searchsorted(self.times, self.horizon)]
        few = (watched < _FEW_AT_RISK) & (
            self.at(tables.still_here, self.horizon, start=1) * totals.n > 2 * _FEW_AT_RISK
        )
        texts = ["not watched so long: the rate is at least this", "few were watched so long"]
        return list(np.select([self._unwatched(tables), few], texts, "").tolist())

    def size(self, totals: Totals) -> Floats:
        return self.tables(totals).weight.sum((1, 2)) if self.setup.weighted else totals.n

    def effective_n(self, totals: Totals) -> Floats:
        return np.asarray(self.size(totals) ** 2 / self.tables(totals).squared_weight.sum((1, 2)))

    @cached_property
    def _is_event(self) -> Floats:
        return np.repeat(np.arange(self.statuses) == EVENT, len(self.times)).astype(float)

    def loss(self, fitted: Totals, actual: Totals) -> Floats:
        """The Poisson deviance of a hazard that is a multiple of the root's (LeBlanc and Crowley 1992)."""
        baseline = self.tables(self.root).hazard[0].cumsum()
        expected, event = (
            np.tile(np.maximum(baseline, baseline[baseline > 0][:1].sum() / 2 or 1), self.statuses),
            self._is_event,
        )
        weights = [self.tables(totals).weight.reshape(len(totals), -1) for totals in (fitted, actual)]
        one_case = self.size(self.root)[0] / self.root.n[0]  # added, so that no multiple is 0
        multiple = (weights[0] @ event + one_case) / (weights[0] @ expected + one_case)
        parts = np.column_stack([-event * (np.log(expected) + 1), expected, -event])
        factors = 2 * np.column_stack([np.ones(len(multiple)), multiple, np.log(multiple)])
        squares = (weights[1] @ (parts[:, :, None] * parts[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
        return np.column_stack(
            [(weights[1] @ parts * factors).sum(1), np.einsum("ni,nij,nj->n", factors, squares, factors)]
        )

    def is_pure(self, totals: Totals) -> Flags:
        return np.asarray(self.tables(totals).cases[:, EVENT].sum(1) == 0)

    def protected(self) -> Ints:
        """The events and the other endings, by the horizon and after it."""
        groups = 2 * (1 - self._is_event) + np.tile(
            np.arange(len(self.times)) > self.place_of(self.horizon), self.statuses
        )
        return np.unique(groups, return_inverse=True)[1]

    def cautions(self, tables: Mapping[str, Floats]) -> list[str]:
        root, found = self.tables(self.root), []
        expected, cases = root.hazard[0].cumsum(), root.cases[0].sum(0)
        first, last = self.times[root.hazard[0].astype(bool).argmax()], self.times[root.last[0]]
        if not first <= self.horizon <= last:
            what = "beyond every time" if self.horizon > last else "before the first event"
            found.append(f"The horizon, {exact(self.horizon)}, is {what} in {self.time.name}. Is it in the same unit?")
        mean = np.average(expected, weights=cases)
        total, plain = cases @ (expected - mean) ** 2, -1 if self.setup.weighted else 2
        between = {
            name: cells[:, 0] @ (ratio(cells[:, plain], cells[:, 0]) - mean) ** 2
            for name, cells in tables.items()
            if cases.sum() > 10 * np.count_nonzero(cells[:, 0])
        }
        if close := sorted(
            (n for n in between if between[n] > _TRACKS_THE_TIME * total > 0), key=lambda n: -between[n]
        ):
            found.append(
                f"{listed(close, most=5)} go{'es' * (len(close) == 1)} closely with {self.time.name}. A column that "
                "builds up while a person stays, as a total does, gives the answer away: leave it out with exclude= "
                "(--exclude)."
            )
        return found

    def predictions(self, totals: Totals) -> pl.DataFrame:
        tables = self.tables(totals)
        return sg.frame_of(
            **{self.predicted_as: self.at(tables.rate, self.horizon)}, beyond_follow_up=self._unwatched(tables)
        )

    def predictions_given(self, totals: Totals, node: Ints, given: Mapping[str, Floats]) -> pl.DataFrame:
        tables, elapsed = self.tables(totals), given["elapsed"] / self.scale
        known = (elapsed >= 0) & np.isfinite(elapsed)
        now = np.where(known, elapsed, 0)
        here, until = self.at(tables.still_here, now, node, start=1), now + self.horizon
        chance = (self.at(tables.rate, until, node) - self.at(tables.rate, now, node)) / here
        few = tables.at_risk[node, self.place_of(now) + 1] < _FEW_AT_RISK  # one of them leaving would make it certain
        beyond = tables.unwatched(node, self.times, until) | few
        chance = np.where(known & (here >= 1e-12), chance.clip(0, 1), np.nan)
        return sg.frame_of(**{self.predicted_as: chance}, beyond_follow_up=beyond & known)

    def assess(self, trials: Sequence[tuple[Totals, Totals]]) -> dict[str, Any]:
        """Harrell's concordance. Pairs are formed within each fold."""
        right = pairs = 0.0
        for fitted, actual in trials:
            _, rank = np.unique(self.estimate(fitted), return_inverse=True)
            tables, order = self.tables(actual), np.argsort(rank, kind="stable")
            starts = np.searchsorted(rank[order], np.arange(rank.max() + 1))
            events = np.add.reduceat(tables.weight[order, EVENT], starts)
            outlasting = np.add.reduceat(tables.weight_at_risk[order], starts) - events
            right += float(np.vdot(events, outlasting.cumsum(0) - outlasting / 2))
            pairs += float(events.sum(0) @ outlasting.sum(0))
        return {"concordance": right / pairs} if pairs > 0 else {}

    def by(self, time: float) -> str:
        unit = self.unit[:-1] if time == 1 else self.unit
        return f"within {exact(time)} {unit}" if unit else f"by {self.time.title} {exact(time)}"

    @property
    def predicted_as(self) -> str:
        return f"p_{self.target.categories[self.event]}"

    @property
    def happening(self) -> str:
        return f"{self.target.title} = {self.target.words[self.event]}"

    @property
    def subject(self) -> str:
        return f"{self.happening} {self.by(self.horizon)}"

    @property
    def caption(self) -> str:
        return f"Share with {self.subject}"

    def overall(self, estimate: str) -> str:
        least = "at least " * bool(self._unwatched(self.tables(self.root))[0])
        return f"Overall, {least}{estimate}{', weighted,' * self.setup.weighted} have {self.subject}."

    def columns(self, totals: Totals, table: Literal["nodes", "segments", "bins"]) -> pl.DataFrame:
        tables = self.tables(totals)
        events = sg.whole_counts("events", tables.cases[:, EVENT].sum(1))
        return (
            super()
            .columns(totals, table)
            .insert_column(0, events)
            .hstack(sg.frame_of(median=tables.median(self.times)))
        )

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        """Each curve runs up to the horizon, and all are on the scale of the highest."""
        tables = self.tables(totals)
        curves = self.at(tables.rate, np.linspace(0, self.horizon, _SKETCH_POINTS + 1)[1:])
        figures = zip(curves[:, -1], self._unwatched(tables), (curves / (curves.max() or 1)).tolist(), strict=True)
        return [([("rate", self.show(rate) + " or more" * bool(more))], curve) for rate, more, curve in figures]

    def describe(self, segments: Segments) -> Account:
        return accounts.of_training(self, segments)

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        return accounts.of_held_out(segments, held_out)
