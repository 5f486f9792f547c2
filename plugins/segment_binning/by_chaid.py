"""Bins as one CHAID split would make them."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Configured, Ints, configure
from segment_binning.significance import Alpha, MinSize, stacked


class ChaidBinSettings(sg.Settings, frozen=True):
    alpha: Alpha = 0.05
    min_size: MinSize = 0.05
    intervals: Annotated[int, sg.about("The equal-frequency intervals to start from.", ge=2, le=1000)] = 20
    merger: Annotated[str, sg.about("The way to merge them; `segment methods` lists them.")] = "kass"


def cut(column: sg.Distribution, settings: ChaidBinSettings, merger: Configured[sg.Merger]) -> Ints:
    table = column.table
    task = replace(table.task, min_child=column.cases(settings.min_size), max_groups=column.max_bins)
    chaid = configure(sg.Splitter, "chaid", {"merger": merger.method.name, **merger.values()})
    proposal: sg.Proposal = chaid(stacked(table.cells[None], table.ordered, task))[0]
    # The merit is minus the log of the Bonferroni-adjusted p-value, or NaN where one group is left.
    survives = max(proposal.merit, 0) >= -math.log(settings.alpha)
    return np.asarray(proposal.groups) if survives else np.zeros(len(column.n), int)
