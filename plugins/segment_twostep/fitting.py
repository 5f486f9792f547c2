"""TwoStep from end to end: subclusters, their hierarchy, the choice of k, and a last pass over the rows."""

from dataclasses import asdict
from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Discriminant, Floats, Ints, distinct_rows
from segment_twostep.layout import Layout
from segment_twostep.merging import merge, reduced
from segment_twostep.placing import Placer
from segment_twostep.selection import Selection
from segment_twostep.settings import TwoStepSettings
from segment_twostep.solutions import solve
from segment_twostep.subclusters import subclusters

_SUBCLUSTERS_IN_REFITS = 128
_SUBCLUSTERS_FOR_EACH_CLUSTER = 4
_MOST_CELLS = 500_000
_GROUPS_TO_FIND_NOISE = 32
_ROWS_IN_SUCH_A_GROUP = 5


def twostep(points: sg.Points, request: sg.Request, settings: TwoStepSettings) -> sg.Clusters:
    shaping = _without_outliers(points, request, settings) if settings.outliers else points
    layout, rows, distinct, totals = _step_one(shaping, request, settings)
    hierarchy = merge(layout, totals)
    solution = solve(layout, hierarchy, rows, request, settings)
    state: dict[str, Any] = {"layout": asdict(layout), "clusters": hierarchy.cut(solution.k)}
    if solution.discriminant:
        own = layout.summarize(
            layout.rows(rows.values), rows.cases, solution.discriminant.place(rows.values), solution.k
        )
        state |= {"clusters": own.compress(own[0] > 0, axis=1), "discriminant": asdict(solution.discriminant)}
    labels = _placed(points.values, state, settings.outliers)

    filled = np.flatnonzero(np.bincount(labels + 1, minlength=solution.k + 1)[1:])
    numbers = np.full(solution.k + 1, -1)  # the last is for noise
    numbers[filled] = np.arange(len(filled))
    notes = [] if request.k else [solution.reason]
    if distinct > len(rows):
        notes.append(
            f"A sample of {len(rows):,} of the {distinct:,} distinct rows shaped the clusters, so BIC and AIC are "
            "estimates. Every row was then assigned."
        )
    if len(filled) < solution.k:
        notes.append(
            f"Only {len(filled)} of the {solution.k} clusters were the closest to any row; the rest are left out."
        )
    k = state["clusters"].shape[1]
    stats = Selection.of(layout, merge(layout, state["clusters"]), k).stats(k)
    return sg.Clusters(
        numbers[labels],
        state=state | {"numbers": numbers},
        stats=stats | {"rule": solution.rule},
        figures={settings.criterion.upper(): f"{stats[settings.criterion]:,.2f}"} if solution.rule == "spss" else {},
        parts=lambda _: solution.selection.parts(settings.criterion, k, solution.rule, given=request.k is not None),
        notes=notes,
        settled={"rule": solution.rule, "subclusters": min(settings.subclusters, _SUBCLUSTERS_IN_REFITS)},
    )


def assign(points: sg.Points, _: sg.Points | None, state: dict[str, Any], settings: TwoStepSettings) -> Ints:
    labels: Ints = state["numbers"][_placed(points.values, state, settings.outliers)]
    return labels


def _placed(values: Floats, state: dict[str, Any], noise: bool) -> Ints:
    placer = Placer(Layout(**state["layout"]), state["clusters"])
    if "discriminant" not in state:
        return placer.closest(values, noise)[0]
    labels = Discriminant(**state["discriminant"]).place(values)
    return np.where(placer.closest(values, noise)[0] < 0, -1, labels) if noise else labels


def _step_one(
    points: sg.Points, request: sg.Request, settings: TwoStepSettings
) -> tuple[Layout, sg.Points, int, Floats]:
    """The layout, the distinct rows that shape the clusters, how many there are in all, and their subclusters."""
    layout = Layout.of(points, settings.distance == "euclidean")
    affordable = max(
        _SUBCLUSTERS_IN_REFITS, _MOST_CELLS // len(points.names)
    )  # the work is their square times the terms
    most = max(min(settings.subclusters, affordable), _SUBCLUSTERS_FOR_EACH_CLUSTER * (request.k or request.max_k))
    rows, distinct = distinct_rows(points, max(settings.fit_rows, most))
    return layout, rows, distinct, subclusters(layout, rows, most)


def _without_outliers(points: sg.Points, request: sg.Request, settings: TwoStepSettings) -> sg.Points:
    """The rows within reach of a sizeable group. The rest would otherwise stretch the scales and take clusters."""
    layout, rows, _, totals = _step_one(points, request, settings)
    cases = rows.cases.sum()
    groups = reduced(layout, totals, int(np.clip(cases // _ROWS_IN_SUCH_A_GROUP, 1, _GROUPS_TO_FIND_NOISE)))
    sizes = layout.parts(groups).size
    sizeable = sizes >= min(max(settings.noise_share * cases, 2), sizes.max())
    labels, _ = Placer(layout, groups.compress(sizeable, axis=1)).closest(points.values, noise=True)
    return points.take(np.flatnonzero(labels >= 0))
