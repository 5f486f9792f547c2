"""Bins as one CHAID split would make them."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Configured, Ints, configure
from segment_binning.many_categories import steadied
from segment_binning.significance import Alpha, MinSize, stacked
from segment_binning.small_groups import USUAL_SIZE, why_whole, with_small_groups


class ChaidBinSettings(sg.Settings, frozen=True):
    alpha: Alpha = 0.05
    min_size: MinSize = None
    intervals: Annotated[int, sg.about("The equal-frequency intervals to start from.", ge=2, le=1000)] = 20
    merger: Annotated[str, sg.about("The way to merge them; `segment methods` lists them.")] = "kass"


def cut(column: sg.Distribution, settings: ChaidBinSettings, merger: Configured[sg.Merger]) -> Ints | sg.Stop:
    steady, least = steadied(column, settings.alpha), column.cases(settings.min_size or USUAL_SIZE)
    table = (steady or column).table
    task = replace(table.task, min_child=least, max_groups=column.max_bins)
    chaid = configure(sg.Splitter, "chaid", {"merger": merger.method.name, **merger.values()})
    proposal: sg.Proposal = chaid(stacked(table.cells[None], table.ordered, task))[0]
    # The merit is minus the log of the Bonferroni-adjusted p-value, or NaN where one group is left.
    survives = steady or max(proposal.merit, 0) >= -math.log(settings.alpha)
    bins = np.asarray(proposal.groups) if survives else np.zeros(len(column.n), int)
    bins = with_small_groups(column, bins) if settings.min_size is None else bins
    return bins if np.ptp(bins) else why_whole(column, least, settings.alpha)
