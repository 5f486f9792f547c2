"""What the partitioning methods share: their settings, samples, and the table of centres."""

from typing import Annotated

import msgspec
import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Flags, Floats, Ints, counted

_MOST_COLUMNS_SHOWN = 500


class SearchSettings(sg.Settings, frozen=True):
    starts: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None,
        sg.about("Random starts, of which the best is kept. By default many on small data and few on large."),
    ] = None
    max_iter: Annotated[int, sg.about("The most passes over the rows in a start.", ge=1, le=1_000_000)] = 300
    tolerance: Annotated[
        float, sg.about("Stop once the relative change is below this. 0 runs every iteration.", ge=0)
    ] = 1e-6


def value_order(centres: Floats) -> Ints:
    """A tied row joins the first of its centres, so their order must not depend on the order of the rows."""
    return np.lexsort(centres.T[::-1])


def without_empty(labels: Ints, k: int) -> tuple[Ints, Flags, list[str]]:
    """The labels renumbered, which clusters remain, and a note if not all do."""
    kept = np.bincount(labels + 1, minlength=k + 1)[1:] > 0
    if kept.all():
        return labels, kept, []
    note = f"Only {counted(int(kept.sum()), 'cluster')} of the {k} asked for could be told apart."
    return np.append(kept.cumsum() - 1, -1)[labels], kept, [note]


def unconverged(iterations: int, settings: SearchSettings) -> list[str]:
    if settings.tolerance and iterations >= settings.max_iter:
        return [f"The search stopped at max_iter={settings.max_iter}. A higher limit may give better clusters."]
    return []


def in_original_units(points: sg.Points, centres: Floats, numbers: Ints) -> pl.DataFrame:
    """A row for each cluster. Categories are named, and dates spelt."""
    order = np.argsort(numbers)
    columns = {"cluster": pl.Series(numbers[order], dtype=pl.Int64)}
    original = centres[order] * points.spread + points.centre
    for name, categories, values in zip(
        points.names[:_MOST_COLUMNS_SHOWN], points.categories, original.T, strict=False
    ):
        column = pl.Series(values, nan_to_null=True)
        if spell := points.dates.get(name):
            column = column.round().map_elements(spell, pl.String)
        while name in columns:
            name += "_"
        columns[name] = pl.Series(categories)[column.cast(pl.UInt32)] if categories else column
    return pl.DataFrame(columns)


def centres_sheet(points: sg.Points, centres: Floats, numbers: Ints) -> sg.Sheet:
    about = "Each cluster's mean in the original units, or its commonest category."
    return sg.Sheet("centres", "Centres", in_original_units(points, centres, numbers), about, appendix=True)
