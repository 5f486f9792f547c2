"""What every scan adds up for a group of rows, and the tables and summaries that follow from it."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.outcomes.summary import Summary

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Moments:
    """Rows have the columns `f` and `w` if there are weights, and `y`: a class, or an amount about some centre.

    The sums are the cases and their weight; for amounts also the weighted sum and sum of squares, and the first four
    plain moments.
    """

    classes: int
    frequency: bool
    weight: bool

    @property
    def carried(self) -> list[str]:
        return ["y", *self._weights(True)]

    def _weights(self, weighted: bool) -> list[str]:
        return [name for name, used in (("f", self.frequency), ("w", self.weight and weighted)) if used]

    @property
    def width(self) -> int:
        return 2 if self.classes else 8

    def sums(self) -> dict[str, Any]:
        def total(power: int, weighted: bool) -> Any:
            factors = [nw.col(name) for name in self._weights(weighted) + ["y"] * power]
            product = factors[0] if factors else None
            for factor in factors[1:]:
                product = product * factor
            return nw.len() if product is None else product.sum()

        wanted = [(0, False), (0, True), (1, True), (2, True), (1, False), (2, False), (3, False), (4, False)]
        return {f"s{i}": total(*kind) for i, kind in enumerate(wanted[: self.width])}

    def of(self, result: pl.DataFrame) -> Floats:
        return result.select(pl.col(f"s{i}").cast(pl.Float64) for i in range(self.width)).to_numpy()

    def cells(self, sums: Floats) -> Floats:
        """[..., class, sum] as the columns of a `CountTable`. A continuous outcome has one class."""
        if not self.classes:
            return sums[..., 0, :4]
        return np.concatenate([sums[..., 0], sums[..., 1]], axis=-1) if self.weight else sums[..., 0]

    def summary(self, sums: Floats, centre: float) -> Summary:
        if self.classes:
            return Summary(
                float(sums[:, 0].sum()), tuple(sums[:, 0].tolist()), tuple(sums[:, 1].tolist()) * self.weight
            )
        n, mass, total, _, first, second, third, fourth = sums[0].tolist()
        shift = total / mass
        squares = second - 2 * shift * first + shift**2 * n
        fourths = fourth - 4 * shift * third + 6 * shift**2 * second - 4 * shift**3 * first + shift**4 * n
        pure = squares <= _ROUNDING * second
        return Summary(n, mean=centre + shift, squares=0 if pure else squares, fourths=0 if pure else max(fourths, 0))


def stand_in_rows(cells: Floats, classes: int, weighted: bool) -> tuple[Any, Any, Floats, Floats | None]:
    """A few weighted rows with the same table as the real ones: for each, its row of the table, outcome and weights.

    An amount becomes two half-rows, one standard deviation either side of its mean.
    """
    if classes:
        row, outcome = np.nonzero(cells[:, :classes])
        frequency = cells[row, outcome]
        return row, outcome.astype(np.uint8), frequency, cells[row, classes + outcome] / frequency if weighted else None
    row = np.repeat(np.flatnonzero(cells[:, 0]), 2)
    n, mass, total, squares = cells[row].T
    sd = np.sqrt(np.maximum(squares / mass - (total / mass) ** 2, 0))
    return row, total / mass + sd * np.tile([-1, 1], len(row) // 2), n / 2, mass / n if weighted else None
