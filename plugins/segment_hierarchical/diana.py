"""DIANA, Kaufman and Rousseeuw's divisive analysis."""

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_hierarchical.merges import Merges, unmeasured_note


def divide(points: sg.Points, request: sg.Request, settings: sg.Settings) -> sg.Clusters:
    """The row farthest on average from the others starts a splinter group. Rows follow it, the keenest first, while
    they are on average nearer to the group than to the rest. A split's height is the diameter of what it divides.
    """
    assert points.metric is not None
    merges, unmeasured = _splits(points.metric.condensed(points.values), len(points))
    linkage = merges.linkage()
    return sg.Clusters(
        linkage=linkage, stats={"divisive_coefficient": _coefficient(linkage)}, notes=unmeasured_note(unmeasured)
    )


def _splits(distances: Floats, rows: int) -> tuple[Merges, int]:
    from segment_hierarchical.splinter import split, survey

    merges, tallies, unmeasured = Merges.blank(rows), np.empty((4, rows)), 0
    waiting = [(np.arange(rows), np.inf, False)]  # members, their parent's height, and whether all are equally apart
    for step in sg.with_progress(range(rows - 2, -1, -1), "Split", rows - 1):  # so that a parent follows its parts
        members, height, even = waiting.pop()
        if not even:
            least, greatest, lacking = survey(distances, rows, members, tallies)
            height = greatest if greatest >= 0 else height
            even = greatest < 0 or (least == greatest and not lacking)
            unmeasured = max(unmeasured, lacking)
        if even:  # rows leave one by one, and need not be measured again
            parts = members[:1], members[1:]
        else:
            out = np.zeros(len(members), bool)
            split(distances, rows, members, tallies, height, out)
            parts = members[out], members[~out]
        merges.first[step], merges.second[step], merges.heights[step] = parts[0][0], parts[1][0], height
        waiting += [(part, height, even) for part in parts if len(part) > 1]
    return merges.rising(), unmeasured


def _coefficient(linkage: Floats) -> float | None:
    """The mean over the rows of 1 - (the diameter of a row's last cluster) / (the diameter of the whole)."""
    if not linkage[:, 2].any():
        return None
    rows = len(linkage) + 1
    single_rows, diameters = (linkage[:, :2] < rows).sum(1), linkage[:, 2]
    return float(1 - single_rows @ diameters / (rows * diameters[-1]))


CLUSTERER = sg.Clusterer(
    "diana", divide, "Divisive hierarchy, by splinter groups", title="DIANA", takes="measure", takes_missing=True
)
