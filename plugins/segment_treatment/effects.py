"""The effect of a treatment. The strata are the arms; for an event, each arm's cases without it and with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
    Terms,
    Totals,
    among,
    figure,
    listed,
    wilson,
)
from segment_treatment import accounts
from segment_treatment.arms import TreatmentSettings, arms_of, foretelling
from segment_treatment.interaction import Interaction, Moments, ratio

_GRID = np.linspace(0, 1, 101)


class Effects(Response):
    measure = "effect"
    signed = True
    quality = Quality("Qini area", "qini")
    quotes_held_out = True
    loss_name = "Squared error of the effect"
    strength_name = "Spread of the effect"
    sketch = "bars"
    headings = MappingProxyType({"treated_n": "Treated", "control_n": "Controls"})

    def __init__(self, setup: Setup, settings: TreatmentSettings) -> None:
        super().__init__(setup, settings)
        self.arm = setup.columns["treatment"]
        self.control, self.treated = arms_of(self.arm, settings)
        self.is_share = setup.event is not None
        self.centred, self.strata, self.level = (False, 4, "rate") if self.is_share else (True, 2, "mean")

    def terms(self, rows: Mapping[str, Any]) -> Terms:
        arm, weight = among(rows["treatment"], [self.treated]), rows["weight"]
        if self.setup.event is not None:
            stratum = 2 * arm + among(rows["target"], [self.setup.event])
            return Terms([weight, weight * weight] if self.setup.weighted else [], stratum)
        y = rows["target"] - rows["centre"]
        powers = [y, square := y * y, square * y, square * square]
        if not self.setup.weighted:
            return Terms(powers, arm)
        squared = weight * weight
        return Terms([weight, weight * y, squared, *(squared * power for power in powers)], arm)

    def _moments(self, cells: Floats) -> Moments:
        """From cells whose first axis is the columns."""
        if not self.is_share:
            blocks = list(cells.reshape(-1, 2, *cells.shape[1:]))
            return Moments(blocks[0], blocks[self.setup.weighted], blocks[1 + self.setup.weighted], blocks[-5:])
        cases, weight, squared = list(cells.reshape(-1, 2, 2, *cells.shape[1:])) * (1 if self.setup.weighted else 3)
        return Moments(cases.sum(1), weight.sum(1), weight[:, 1], [squared.sum(1), *[squared[:, 1]] * 4])

    def arms(self, totals: Totals) -> Moments:
        return self._moments(totals.cells.T)

    def levels(self, totals: Totals) -> Floats:
        """Each arm's rate or mean."""
        arms = self.arms(totals)
        return np.where(arms.n > 0, arms.mean + totals.centre, np.nan)

    def association(self, variant: str) -> sg.Association:
        return Interaction(self._moments)

    def task(self) -> sg.Task:
        arms = np.arange(self.strata).reshape(2, -1).tolist()
        return replace(super().task(), quotas=tuple((tuple(arm), self.settings.min_arm) for arm in arms))

    def location(self, totals: Totals) -> Floats:
        arms = self.arms(totals)
        return np.asarray(totals.centre + arms.total.sum(0) / arms.weight.sum(0))

    def settled(self, leaves: Totals) -> dict[str, Any]:
        names = [self.arm.categories[code] for code in (self.control, self.treated)]
        for name, n in zip(names, self.arms(self.root).n[:, 0], strict=True):
            if n < 2:
                raise sg.SegmentError(
                    f"The arm {name!r} of {self.arm.name!r} has under two usable rows. Check the data."
                )
        return dict(zip(("control", "treated"), names, strict=True))

    def cautions(self, tables: Mapping[str, Floats]) -> list[str]:
        cases = {name: self._moments(cells.T).n for name, cells in tables.items()}
        if not (names := foretelling(cases)):
            return []
        return [
            f"This was no randomized trial: {listed(names, most=4)} foretell{'s' * (len(names) == 1)} who has "
            f"{self.treatment}. The effects may be selection, since those who were treated differed to begin with."
        ]

    def estimate(self, totals: Totals) -> Floats:
        return self.arms(totals).effect

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        """Newcombe's for rates, and Welch's for means."""
        from scipy.special import stdtrit

        arms = self.arms(totals)
        effect, mean, n = arms.effect, arms.mean, arms.effective_n
        if self.is_share:
            n = np.where(arms.squares > 0, mean * (1 - mean) * arms.weight**2 / arms.squares, n)
            low, high = wilson(mean, n)
            below, above = mean - low, high - mean
            return effect - np.hypot(below[1], above[0]), effect + np.hypot(above[1], below[0])
        variance = np.where(arms.n > 1, arms.spread / n, np.nan)
        df = ratio(variance.sum(0) ** 2, (variance**2 / (n - 1)).sum(0))
        half = stdtrit(np.maximum(df, 1), 0.975) * np.sqrt(variance.sum(0))
        return effect - half, effect + half

    def size(self, totals: Totals) -> Floats:
        return np.asarray(self.arms(totals).weight.sum(0))

    def effective_n(self, totals: Totals) -> Floats:
        return np.asarray(self.size(totals) ** 2 / self.arms(totals).powers[0].sum(0))

    def loss(self, fitted: Totals, actual: Totals) -> Floats:
        """The squared error in each case's effect (Athey and Imbens 2016). The part that no tree can change is taken
        from the root, so that telling who is at risk earns nothing.
        """
        root, size = self.arms(self.root), self.size(actual)
        noise = ratio(root.spread * root.weight.sum(), root.weight).sum()
        claimed, found = (np.nan_to_num(self.estimate(totals) - root.effect) for totals in (fitted, actual))
        mean = noise + claimed**2 - 2 * claimed * found
        return np.column_stack([size * mean, size * (mean**2 + 4 * claimed**2 * noise)])

    def is_pure(self, totals: Totals) -> Flags:
        arms = self.arms(totals)
        return np.asarray((arms.squares == 0).all(0))

    def protected(self) -> Ints:
        return np.arange(self.strata)

    @property
    def aim(self) -> int:
        """1 if a higher outcome is better, and -1 if a lower."""
        higher = self.settings.better == "higher" if self.settings.better else self.estimate(self.root)[0] >= 0
        return 1 if higher else -1

    def qini(self, fitted: Totals, actual: Totals) -> Floats:
        """Radcliffe's (2007) curve for each treated case, at each hundredth of the cases, the most helped first."""
        order = np.argsort(-self.aim * np.nan_to_num(self.estimate(fitted)), kind="stable")
        weight = self.arms(actual).weight[:, order]
        total, weight = (weight * np.nan_to_num(self.levels(actual))[:, order]).cumsum(1), weight.cumsum(1)
        known = (weight > 0).all(0)
        gain = self.aim * (total[1] - ratio(total[0], weight[0]) * weight[1])[known] / weight[1, -1]
        share = weight.sum(0)[known] / weight[:, -1].sum()
        return np.asarray(np.interp(_GRID, np.append(0, share), np.append(0, gain)))

    def assess(self, trials: Sequence[tuple[Totals, Totals]]) -> dict[str, Any]:
        curve = np.mean([self.qini(*trial) for trial in trials], axis=0)
        return {"qini": float(np.trapezoid(curve, _GRID) - curve[-1] / 2), "curve": curve.tolist()}

    def strength(self, bins: Totals) -> dict[str, float]:
        apart = np.nan_to_num(self.estimate(bins) - self.estimate(bins.pooled()))
        return {"strength": float(np.sqrt(np.average(apart**2, weights=self.size(bins))))}

    @property
    def treatment(self) -> str:
        return f"{self.arm.title} = {self.arm.words[self.treated]}"

    @property
    def outcome(self) -> str:
        event = self.setup.event
        return self.target.title if event is None else f"{self.target.title} = {self.target.words[event]}"

    @property
    def subject(self) -> str:
        return f"{self.treatment} on {self.outcome}"

    @property
    def topic(self) -> str:
        return f"the effect of {self.subject}"

    @property
    def caption(self) -> str:
        return f"Effect of {self.subject}"

    @property
    def shares(self) -> list[str]:
        return [*super().shares, *["treated_rate", "control_rate"] * self.is_share]

    def show(self, value: float, digits: int = 1) -> str:
        if np.isnan(value):
            return "unknown"
        if not self.is_share:
            return "+" * bool(value > 0) + figure(value)
        return f"{100 * value:+z.{digits if abs(value) >= 0.1 else 1 + (abs(value) < 0.001)}f} points"

    def overall(self, estimate: str) -> str:
        arms = f"{self.treatment}, against {self.arm.words[self.control]},"
        return f"Overall, the effect of {arms} on the {self.level} of {self.outcome} is {estimate}."

    def columns(self, totals: Totals, table: Literal["nodes", "segments", "bins"]) -> pl.DataFrame:
        (control, treated), n = self.levels(totals), self.arms(totals).n
        own = sg.frame_of(**{f"treated_{self.level}": treated, f"control_{self.level}": control})
        sizes = [sg.whole_counts("treated_n", n[1]), sg.whole_counts("control_n", n[0])]
        return super().columns(totals, table).hstack([*own, *sizes])

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        levels, spell = self.levels(totals)[::-1].T, sg.percent if self.is_share else figure
        start, end = min(np.nanmin(levels), 0), max(np.nanmax(levels), 0)
        bars = np.nan_to_num((levels - start) / (end - start)).tolist()
        texts = [["none" if np.isnan(level) else spell(level) for level in pair] for pair in levels]
        return [
            ([("effect", self.show(effect)), ("treated", treated), ("control", control)], bar)
            for effect, (treated, control), bar in zip(self.estimate(totals), texts, bars, strict=True)
        ]

    def describe(self, segments: Segments) -> Account:
        return accounts.of_training(self, segments)

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        return accounts.of_held_out(self, segments, held_out)
