"""Bins as one CHAID split would make them."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Configured, Ints, configure
from segment_binning.many_categories import steadied
from segment_binning.significance import Alpha, MinSize
from segment_binning.small_groups import USUAL_SIZE, why_whole, with_small_groups

_ALIKE_IN_HEIGHT = 32


class ChaidBinSettings(sg.Settings, frozen=True):
    alpha: Alpha = 0.05
    min_size: MinSize = None
    intervals: Annotated[int, sg.about("The equal-frequency intervals to start from.", ge=2, le=1000)] = 20
    merger: Annotated[str, sg.about("The way to merge them; `segment methods` lists them.")] = "kass"


def cut(
    columns: list[sg.Distribution], settings: ChaidBinSettings, merger: Configured[sg.Merger]
) -> list[Ints | sg.Stop]:
    """Columns of like height are merged side by side, since each round of merging costs the same for one as for "
    "many."""
    chaid = configure(sg.Splitter, "chaid", {"merger": merger.method.name, **merger.values()})
    steady, stacks = [steadied(column, settings.alpha) for column in columns], defaultdict(list)
    for at, column in enumerate(columns):
        stacks[
            column.cases(settings.min_size or USUAL_SIZE), column.max_bins, len(column.n) // _ALIKE_IN_HEIGHT
        ].append(at)
    found: dict[int, Ints | sg.Stop] = {}
    for (least, most, _), places in stacks.items():
        tables = [(steady[at] or columns[at]).table for at in places]
        proposals = chaid(side_by_side(tables, replace(tables[0].task, min_child=least, max_groups=most)))
        for at, merit, groups in zip(places, proposals.merit, proposals.groups, strict=True):
            # The merit is minus the log of the Bonferroni-adjusted p-value, or NaN where one group is left.
            column, survives = columns[at], steady[at] or max(merit, 0) >= -math.log(settings.alpha)
            bins = groups[: len(column.n)] if survives else np.zeros(len(column.n), int)
            bins = with_small_groups(column, bins) if settings.min_size is None else bins
            found[at] = bins if np.ptp(bins) else why_whole(column, least, settings.alpha)
    return [found[at] for at in range(len(columns))]


def side_by_side(tables: list[sg.CountTable], task: sg.Task) -> sg.CountTables:
    sizes = np.array([len(table.cells) for table in tables])
    cells = np.zeros((len(tables), sizes.max(), tables[0].cells.shape[1]))
    for own, table in zip(cells, tables, strict=True):
        own[: len(table.cells)] = table.cells
    return sg.CountTables(cells, sizes, np.array([t.ordered for t in tables]), np.zeros(len(tables), bool), task)
