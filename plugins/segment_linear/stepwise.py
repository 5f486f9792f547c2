"""Choosing whole columns: they enter by the score test and leave by the likelihood ratio."""

from typing import NamedTuple

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import log_chi_square
from segment_linear.likelihood import Estimate, Logit
from segment_linear.showing import chi_square_p


class _Test(NamedTuple):
    column: str
    chi_square: float
    df: int

    @property
    def log_p(self) -> float:
        """Strong predictors would all tie at p = 0."""
        return float(log_chi_square(np.array([max(self.chi_square, 0.0)]), np.array([float(self.df)]))[0])


def select(model: Logit, forward: bool, enter: float, remove: float) -> tuple[list[str], sg.Sheet]:
    """Stops when no column qualifies. An entry never returns to an earlier model, so the search cannot cycle."""
    every = list(dict.fromkeys(model.points.columns))
    chosen = frozenset(() if forward else every)
    current, seen = model.fit(chosen), {chosen}
    steps: list[tuple[object, ...]] = []
    while True:
        inside = [column for column in every if column in chosen]
        outside = [column for column in every if chosen | {column} not in seen]
        test = _weakest(model, current, inside, remove) or _strongest(model, current, outside, enter)
        if test is None:
            return inside, _sheet(steps)
        chosen ^= {test.column}
        seen.add(chosen)
        current = model.fit(chosen)
        action = "entered" if test.column in chosen else "removed"
        p = float(chi_square_p(test.chi_square, test.df))
        steps.append((len(steps) + 1, action, *test, p, -2 * current.log_likelihood))


def _strongest(model: Logit, current: Estimate, outside: list[str], enter: float) -> _Test | None:
    tests = [_Test(column, *model.score_test(current, column)) for column in outside]
    return min((test for test in tests if test.log_p < np.log(enter)), key=lambda test: test.log_p, default=None)


def _weakest(model: Logit, current: Estimate, inside: list[str], remove: float) -> _Test | None:
    owners = np.tile(["", *(model.points.columns[j] for j in current.kept)], (len(current.coefficients), 1))
    tests = []
    for column in reversed(inside):  # of two columns that say the same, the later one goes
        own = owners == column
        if own.any() and chi_square_p(current.wald(own), own.sum()) < remove / 1000:
            continue  # so clear an effect needs no refit
        without = model.fit(set(inside) - {column})
        loss = max(0.0, 2 * (current.log_likelihood - without.log_likelihood))
        tests.append(_Test(column, loss, current.coefficients.size - without.coefficients.size))
    return max((test for test in tests if test.log_p > np.log(remove)), key=lambda test: test.log_p, default=None)


def _sheet(steps: list[tuple[object, ...]]) -> sg.Sheet:
    schema = {"step": int, "action": str, "column": str, "chi_square": float, "df": int, "p": float, "minus_2ll": float}
    headings = dict(zip(schema, ["Step", "Action", "Column", "Chi-square", "df", "p", "-2LL"], strict=True))
    about = "Columns enter by the score test and leave by the likelihood ratio. Selection flatters later p-values."
    frame = pl.DataFrame(steps, schema, orient="row").fill_nan(None)
    return sg.Sheet("steps", "Steps", frame, about, headings=headings, printed=True)
