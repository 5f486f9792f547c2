"""A square table that already holds distances, or similarities such as counts of co-occurrence."""

from typing import Annotated, Any, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats


class PrecomputedSettings(sg.Settings, frozen=True):
    holds: Annotated[
        Literal["auto", "distances", "similarities"],
        sg.about("What a precomputed table holds. By default, distances if its diagonal is 0."),
    ] = "auto"


def learn(points: sg.Points, settings: PrecomputedSettings) -> dict[str, Any]:
    """One triangle is enough: a blank cell takes its mirror image."""
    assert points.table is not None
    table = points.table
    np.copyto(table, table.T.copy(), where=np.isnan(table))
    unequal = np.argwhere(~np.isclose(table, table.T, 1e-6, 0, equal_nan=True) | np.isinf(table))
    if len(unequal):
        i, j = unequal[0]
        raise sg.SegmentError(
            f"The table must be symmetric and finite, but row {i + 1}, column {j + 1} holds {table[i, j]:g} and its "
            f"mirror image {table[j, i]:g}. Make them equal, or blank one triangle."
        )
    diagonal = np.diag(table)
    if settings.holds == "auto" and np.isnan(diagonal).all():
        raise sg.SegmentError(
            "The table's diagonal is blank. Say what it holds with holds='distances' or 'similarities'."
        )
    similarity = bool(np.nan_to_num(diagonal).any()) if settings.holds == "auto" else settings.holds == "similarities"
    if not similarity and (table < 0).any():
        raise sg.SegmentError("A distance cannot be negative. If these are similarities, pass holds='similarities'.")
    # Counts have a larger diagonal for commoner items, which says nothing of how alike two different items are.
    others = np.where(np.eye(len(table), dtype=bool), np.nan, table)
    level = np.unique(diagonal)
    top = np.fmax.reduce(others, None, initial=level[0] if len(level) == 1 else -np.inf)
    return {"similarity": similarity, "top": float(top)}


def look_up(first: Floats, second: Floats, points: sg.Points, settings: PrecomputedSettings) -> Floats:
    assert points.table is not None
    return np.asarray(points.table[np.ix_(first[:, 0].astype(int), second[:, 0].astype(int))])


def to_distance(values: Floats, points: sg.Points) -> Floats:
    return np.maximum(points.learned["top"] - values, 0) if points.learned["similarity"] else values


MEASURE = sg.Measure(
    "precomputed",
    look_up,
    "A square table of distances or similarities",
    settings=PrecomputedSettings,
    takes="table",
    batch=True,
    learn=learn,
    to_distance=to_distance,
)
