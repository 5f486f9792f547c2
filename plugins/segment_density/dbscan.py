"""DBSCAN (Ester and others 1996).

A row with `min_points` cases within `eps`, its own included, is a core point. Core points within `eps` of each other
share a cluster. Any other row joins its nearest core point within `eps`, or is noise.
"""

import math
from typing import Annotated, Any

import msgspec
import numpy as np

import segment as sg
from segment.plugin import Ints, counted
from segment_density.suggesting import chart_of, k_distance_curve, knee_of

_NEARLY_ALL = 0.9
_CASES_IN_A_REFIT = 1_000


class DbscanSettings(sg.Settings, frozen=True):
    eps: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1e100)] | None,
        sg.about("The distance within which rows are neighbours, after standardizing. By default it is suggested."),
    ] = None
    min_points: Annotated[
        Annotated[int, msgspec.Meta(ge=1)] | None,
        sg.about("The cases within eps of a core point, itself included. By default it grows with the data."),
    ] = None


def dbscan(points: sg.Points, request: sg.Request, settings: DbscanSettings) -> sg.Clusters:
    from segment_density.neighbours import Neighbours

    assert points.metric is not None
    rows = _fuller_rows(points)
    full = points if len(rows) == len(points) else points.take(rows)
    frequency = full.cases
    cases = float(frequency.sum())
    min_points, eps, notes, charts = settings.min_points or _usual(points, cases), settings.eps, [], []
    if eps is None:
        curve = k_distance_curve(full, frequency, min_points, request.seed) if min_points <= cases else np.empty(0)
        if min_points == 1 or not len(curve):
            raise sg.SegmentError(
                f"eps cannot be suggested for min_points={min_points}, which must be from 2 to the number of rows "
                "that can be compared. Change it, or give eps."
            )
        eps = knee_of(curve)
        charts.append(chart_of(curve, eps, min_points))
        notes.append(
            f"eps={eps:.4g} was suggested by the knee of the k-distance curve, with min_points={min_points}. "
            "A smaller eps gives tighter clusters and more noise."
        )

    neighbours, core = Neighbours(full.values, points.metric, eps), np.zeros(len(points), bool)
    core[rows] = neighbours.dense(frequency, min_points)
    cores, labels = neighbours.only(core[rows]), np.empty(len(points), np.int64)
    labels[core] = core_labels = cores.clusters()
    labels[~core] = cores.nearest(points.values[~core], core_labels)
    core_labels = core_labels.astype(np.min_scalar_type(labels.max(initial=0)))
    if sparse := len(points) - len(rows):
        notes.append(f"{counted(sparse, 'row')} with blanks could join a cluster, but not extend or link one.")
    if not core.any():
        notes.append(
            f"No row has {min_points} points within eps={eps:.4g}. Raise eps, or leave it out to be suggested."
        )
    # Samples are sparser than the data, so they need an eps of their own, and fewer points.
    sampled = min(
        min_points,
        max(_usual(points, min(cases, _CASES_IN_A_REFIT)), math.ceil(min_points * _CASES_IN_A_REFIT / cases)),
    )
    return sg.Clusters(
        labels,
        state={"cores": cores.values, "labels": core_labels, "eps": eps},
        stats={"eps": eps, "min_points": min_points, "core_points": int(core.sum())},
        parts=lambda numbers: charts,
        notes=notes,
        settled={"eps": None, "min_points": max(sampled, 2)},
    )


def _usual(points: sg.Points, cases: float) -> int:
    """Twice the columns (Sander and others 1998), and more among many rows, where chance alone makes small clumps."""
    wanted = 2 * max(min(len(set(points.columns)), 10), math.log(max(cases, 1)))
    return int(max(2, min(wanted, cases // 5)))


def _fuller_rows(points: sg.Points) -> Ints:
    """A row with few values lies close to several clusters at once, and as a core point it would join them."""
    if points.complete:
        return np.arange(len(points))
    share = (~np.isnan(points.values)).mean(1)
    median = np.quantile(share, 0.5, weights=points.frequency, method="inverted_cdf")
    return np.flatnonzero((share >= median) | (share > _NEARLY_ALL))


def _assign(points: sg.Points, covariates: object, state: dict[str, Any], settings: DbscanSettings) -> Ints:
    from segment_density.neighbours import Neighbours

    assert points.metric is not None
    return Neighbours(state["cores"], points.metric, state["eps"]).nearest(points.values, state["labels"])


METHOD = sg.Clusterer(
    "dbscan",
    dbscan,
    "Dense regions of any shape, with the rest left as noise",
    settings=DbscanSettings,
    title="DBSCAN",
    takes="measure",
    takes_k=False,
    takes_missing=True,
    takes_frequency=True,
    assign=_assign,
    saves_rows=True,
)
