"""Agglomerative clustering: settles the linkage, and picks the algorithm that suits it."""

from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, Metric, counted
from segment_hierarchical.blanks import filled
from segment_hierarchical.merges import Merges, unmeasured_note

Linkage = Literal["ward", "single", "complete", "average", "weighted", "centroid", "median"]

_FROM_CENTRES = ("ward", "centroid", "median")
_CAN_INVERT = ("centroid", "median")
_MOST_ROWS_FOR_SINGLE_BY_MATRIX = 500
_COPIES_AT_ONCE = 64
_ROUNDING = 1e-12


class HierarchicalSettings(sg.Settings, frozen=True):
    linkage: Annotated[
        Linkage | None,
        sg.about(
            "How far apart two clusters are: ward, single, complete, average, weighted, centroid or median. "
            "Default: ward for a Euclidean measure, or else average."
        ),
    ] = None


def agglomerate(points: sg.Points, request: sg.Request, settings: HierarchicalSettings) -> sg.Clusters:
    """Merge the two nearest clusters until one is left. Heights are on the scale of the distance, as in scipy."""
    values, metric, notes = points.values, points.metric, []
    assert metric is not None
    linkage = settings.linkage or ("ward" if metric.is_euclidean else "average")
    if linkage in _FROM_CENTRES and not metric.is_euclidean:
        raise sg.SegmentError(
            f"{linkage} linkage needs a Euclidean measure, and {metric.name!r} is not one. "
            "Use linkage='average' or 'complete', or measure='euclidean'."
        )
    if linkage in _FROM_CENTRES and not points.complete:
        notes.append(
            f"{linkage.capitalize()} linkage needs every value, so the blanks in "
            f"{counted(int(np.isnan(values).any(1).sum()), 'row')} were estimated from the nearest rows. "
            "Average linkage skips blanks instead."
        )
        values = filled(values, metric)

    original = _first_copies(values, metric)
    copies = np.bincount(original, minlength=len(values))
    distinct, repeats = np.flatnonzero(copies), np.flatnonzero(copies == 0)
    merges, unmeasured = _link(values[distinct], copies[distinct].astype(float), metric, linkage)
    heights = merges.heights
    if linkage not in _CAN_INVERT:
        heights = np.maximum.accumulate(heights)  # undoes rounding
    elif inversions := int((np.diff(heights) < -_ROUNDING * heights[1:]).sum()):
        notes.append(f"The height falls at {counted(inversions, 'merge')}, as it can with {linkage} linkage.")
    of_copies = Merges(original[repeats], repeats, np.zeros(len(repeats)))
    merges = Merges.joined([of_copies, Merges(distinct[merges.first], distinct[merges.second], heights)])
    used = {"linkage": linkage}
    return sg.Clusters(linkage=merges.linkage(), stats=used, settled=used, notes=notes + unmeasured_note(unmeasured))


def _link(values: Floats, sizes: Floats, metric: Metric, linkage: str) -> tuple[Merges, int]:
    from segment_hierarchical import by_centres, by_matrix, spanning

    if linkage in _FROM_CENTRES:
        return by_centres.link(metric.embed(values), sizes, linkage), 0
    if linkage == "single" and len(values) > _MOST_ROWS_FOR_SINGLE_BY_MATRIX:
        return spanning.link(values, metric)
    return by_matrix.link(metric.condensed(values), sizes, linkage)


def _first_copies(values: Floats, metric: Metric) -> Ints:
    """For each row, the first that is the same and at no distance from it. These can be merged without a search."""
    rows = np.arange(len(values))
    if len(np.unique(values[:, 0])) == len(values):
        return rows
    as_bytes = np.ascontiguousarray(values).view(f"V{values[0].nbytes}")[:, 0]
    _, first, group, copies = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
    alike, repeated = np.ones(len(first), bool), np.flatnonzero(copies > 1)
    # Russell and Rao's coefficient, for one, keeps equal rows apart.
    for start in range(0, len(repeated), _COPIES_AT_ONCE):
        groups = repeated[start : start + _COPIES_AT_ONCE]
        alike[groups] = metric.distances(values[first[groups]], values[first[groups]]).diagonal() <= _ROUNDING
    return np.where(alike[group], first[group], rows)


CLUSTERER = sg.Clusterer(
    "hierarchical",
    agglomerate,
    "Agglomerative hierarchy: Ward, single, complete, average, weighted, centroid or median linkage",
    title="Hierarchical",
    settings=HierarchicalSettings,
    takes="measure",
    takes_missing=True,
)
