"""What the tables and charts of these methods share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats

INTERCEPT = "(Intercept)"
SIGNIFICANT = 0.05
MOST_POINTS = 2_000  # in a chart
_MOST_BARS = 20


def counts_of(values: Any) -> pl.Series:
    return sg.whole_counts("", np.asarray(values, float))


def matrix_frame(heading: str, rows: Sequence[str], columns: Sequence[str], values: Floats) -> pl.DataFrame:
    while heading in columns:
        heading += "_"
    return sg.frame_of(**{heading: list(rows)}, **dict(zip(columns, values.T, strict=True)))


def contrast(column: str, term: str, references: Mapping[str, str]) -> str:
    """What an indicator's coefficient compares."""
    return f"for {column} = {term.removeprefix(f'{column}=')}, compared with {references.get(column, 'the rest')}"


def effects_chart(title: str, unit: str, terms: Sequence[str], effects: Floats, margins: Floats) -> sg.Chart:
    """The largest effects, with their intervals."""
    order = [j for j in np.argsort(-np.abs(effects), kind="stable") if np.isfinite(margins[j])][:_MOST_BARS]
    sizes, lows, highs = (values[order].tolist() for values in (effects, effects - margins, effects + margins))
    bars = [sg.Series("", [terms[j] for j in order], sizes, lows, highs)] if order else []
    return sg.Chart("effects", title, "bars", bars, y_label=unit, about="Lines are 95% intervals.")


def chi_square_p(statistic: Any, df: Any) -> Any:
    """NaN where there is nothing to test."""
    from scipy.special import chdtrc

    return chdtrc(np.where(np.asarray(df) > 0, df, np.nan), np.maximum(statistic, 0))


def two_sided_p(t: Any, df: Any) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))
