"""Tests of bins against the outcome. They are CHAID's, reached through the registry."""

from typing import Annotated

import msgspec
import numpy as np

import segment as sg
from segment.plugin import Configured, Floats, configure

Alpha = Annotated[
    float, sg.about("The significance that cuts need, after a correction for the search; 1 keeps any.", gt=0, le=1)
]
Size = Annotated[float, msgspec.Meta(gt=0)]
MinSize = Annotated[
    Size | None,
    sg.about(
        "The fewest cases in a bin: a count, or a share below 1. By default 5%, unless a smaller group differs "
        "overwhelmingly."
    ),
]


def stacked(cells: Floats, ordered: bool, task: sg.Task) -> sg.CountTables:
    tables, height, _ = cells.shape
    return sg.CountTables(cells, np.full(tables, height), np.full(tables, ordered), np.zeros(tables, bool), task)


def log_p(chaid: Configured[sg.Splitter], cells: Floats, task: sg.Task) -> Floats:
    """The plain log p-value of each table in a stack."""
    found: sg.Proposals = chaid(stacked(cells, True, task))
    return found.log_p


def unmerged_chaid() -> Configured[sg.Splitter]:
    return configure(sg.Splitter, "chaid", {"adjust": "none", "alpha_merge": 1})
