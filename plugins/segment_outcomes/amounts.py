"""A continuous target. Case weights shape its mean and its tests; survey weights also its squared error."""

from collections.abc import Mapping
from typing import Any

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
    Terms,
    Totals,
    figure,
    mean_interval,
)
from segment_outcomes.association import Anova
from segment_outcomes.gains import of_means
from segment_outcomes.survey import WithDesignEffect, effective_amounts, squared_residuals

_ROUNDING = 1e-12


class Amounts(Response):
    """With y about the centre, the cells are n, w, wy and wy²; with survey weights also w², w²y and w²y²; and last
    the four powers of y that the loss needs.
    """

    centred = True
    quality = Quality("R²")
    loss_name = "Mean squared error"
    strength_name = "Variance explained"

    def terms(self, rows: Mapping[str, Any]) -> Terms:
        y, weight = rows["target"] - rows["centre"], rows["weight"]
        square = y * y
        sums = [weight, weight * y, weight * square] if self.setup.weighted else [1, y, square]
        if not self.setup.survey:
            return Terms(sums, details=lambda: [y, square, square * y, square * square])
        squared = [weight * term for term in sums]
        return Terms(sums + squared, details=lambda: [*sums[1:], sums[2] * y, sums[2] * square])

    def association(self, variant: str) -> sg.Association:
        return WithDesignEffect(Anova(), effective_amounts) if self.setup.survey else Anova()

    def size(self, totals: Totals) -> Floats:
        return totals.cells[:, 1] if self.setup.survey else totals.n

    def effective_n(self, totals: Totals) -> Floats:
        return totals.cells[:, 1] ** 2 / totals.cells[:, 4] if self.setup.survey else totals.n

    def estimate(self, totals: Totals) -> Floats:
        return totals.centre + totals.cells[:, 2] / totals.cells[:, 1]

    def loss(self, fitted: Totals, actual: Totals) -> Floats:
        shift = fitted.centre - actual.centre + fitted.cells[:, 2] / fitted.cells[:, 1]
        n, (first, second, third, fourth) = self.size(actual), actual.cells[:, -4:].T
        squares = second - 2 * shift * first + shift**2 * n
        fourths = fourth - 4 * shift * third + 6 * shift**2 * second - 4 * shift**3 * first + shift**4 * n
        return np.where(squares > _ROUNDING * second, [squares, np.maximum(fourths, 0)], 0.0).T

    def is_pure(self, totals: Totals) -> Flags:
        return np.asarray(self.deviance(totals) == 0)

    def _sd(self, totals: Totals) -> Floats:
        n = self.effective_n(totals)
        return np.sqrt(self.deviance(totals) / self.size(totals) * n / np.where(totals.n > 1, n - 1, np.nan))

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        mean, sd, n = self.estimate(totals), self._sd(totals), self.effective_n(totals)
        if self.setup.survey:  # the linearized variance, where it is the greater: alone it is too small in a small node
            linearized = squared_residuals(totals.cells[:, 4:7].T, mean - totals.centre) / totals.cells[:, 4]
            sd = np.maximum(sd, np.sqrt(linearized * n / (n - 1)))
        return mean_interval(mean, sd, n)

    @property
    def predicted_as(self) -> str:
        return "prediction"

    def predictions(self, totals: Totals) -> pl.DataFrame:
        return sg.frame_of(prediction=self.estimate(totals))

    def weighted_rows(self, cells: Floats) -> tuple[Ints, Floats, Floats, Floats | None]:
        """Two half-rows, one standard deviation either side of each mean."""
        row = np.repeat(np.flatnonzero(cells[:, 0]), 2)
        n, mass, total, squares = cells[row, :4].T
        sd = np.sqrt(np.maximum(squares / mass - (total / mass) ** 2, 0))
        return (
            row,
            total / mass + sd * np.tile([-1, 1], len(row) // 2),
            n / 2,
            mass / n if self.setup.weighted else None,
        )

    def columns(self, totals: Totals, table: str) -> pl.DataFrame:
        mean, sd = self.estimate(totals), self._sd(totals)
        if table == "nodes":
            return sg.frame_of(prediction=mean, mean=mean, sd=sd)
        low, high = self.interval(totals)
        return sg.frame_of(mean=mean, low=low, high=high, **{"sd": sd} if table == "bins" else {})

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        plain, spreads = super().boxes(totals, low, high), map(figure, self._sd(totals))
        return [(rows + [("SD", sd)] * bool(sd), bar) for (rows, bar), sd in zip(plain, spreads, strict=True)]

    def describe(self, segments: Segments) -> Account:
        return of_means(self, segments, self._sd(segments.totals))

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        if not held_out.baseline_risk:
            return Account({"r2": None})
        r2 = 1 - held_out.risk / held_out.baseline_risk
        share = segments.about + sg.percent(max(0.0, r2), 0)
        finding = f"On held-out rows, the tree explains {share} of the variation in {self.subject}."
        return Account({"r2": r2}, findings=[finding])
