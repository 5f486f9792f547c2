"""TwoStep from end to end: subclusters, their hierarchy, the choice of k, and a last pass over the rows."""

from dataclasses import asdict
from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Ints
from segment_twostep.layout import Layout
from segment_twostep.merging import reduced
from segment_twostep.placing import Placer
from segment_twostep.settings import TwoStepSettings
from segment_twostep.solutions import Solution, solve
from segment_twostep.subclusters import Distinct, distinct_rows, subclusters

_SUBCLUSTERS_IN_REFITS = 128
_SUBCLUSTERS_FOR_EACH_CLUSTER = 4
_GROUPS_TO_FIND_NOISE = 32
_ROWS_IN_SUCH_A_GROUP = 5


def twostep(points: sg.Points, request: sg.Request, settings: TwoStepSettings) -> sg.Clusters:
    shaping = _without_outliers(points, request, settings) if settings.outliers else points
    layout, distinct, most = _prepared(shaping, request, settings)
    solution = solve(layout, distinct, most, request, settings)
    layout, selection = solution.layout, solution.selection
    notes = _notes(distinct, solution, settings)
    wanted = request.k or solution.own_k or int(selection.criteria[settings.criterion].argmin()) + 1
    clusters = solution.hierarchy.cut(wanted)
    k = clusters.shape[1]
    labels, _ = Placer(layout, clusters).closest(points.values, settings.outliers)

    filled = np.flatnonzero(np.bincount(labels + 1, minlength=k + 1)[1:])
    numbers = np.full(k + 1, -1)  # the last is for noise
    numbers[filled] = np.arange(len(filled))
    if len(filled) < wanted:
        notes.append(f"Only {len(filled)} of the {wanted} clusters were the closest to any row; the rest are left out.")
    stats = selection.stats(k)
    return sg.Clusters(
        numbers[labels],
        state={"layout": asdict(layout), "clusters": clusters, "numbers": numbers},
        stats=stats | {"rule": solution.rule},
        figures={settings.criterion.upper(): f"{stats[settings.criterion]:,.2f}"},
        parts=lambda _: selection.parts(settings.criterion, k, given=request.k is not None),
        notes=notes,
        settled={"rule": solution.rule, "subclusters": min(settings.subclusters, _SUBCLUSTERS_IN_REFITS)},
    )


def assign(points: sg.Points, _: sg.Points | None, state: dict[str, Any], settings: TwoStepSettings) -> Ints:
    placer = Placer(Layout(**state["layout"]), state["clusters"])
    labels: Ints = state["numbers"][placer.closest(points.values, settings.outliers)[0]]
    return labels


def _prepared(points: sg.Points, request: sg.Request, settings: TwoStepSettings) -> tuple[Layout, Distinct, int]:
    """The last is the most subclusters."""
    layout = Layout.of(points, settings.distance == "euclidean")
    most = max(settings.subclusters, _SUBCLUSTERS_FOR_EACH_CLUSTER * (request.k or request.max_k))
    return layout, distinct_rows(layout, points, max(settings.fit_rows, most), request.seed), most


def _notes(distinct: Distinct, solution: Solution, settings: TwoStepSettings) -> list[str]:
    notes = []
    if settings.rule == "auto" and solution.rule == "separated":
        found = "no split that pays for itself" if solution.own_k == 1 else "a clear drop in the gains from splitting"
        notes.append(f"The rule 'separated' found {found}, and was used. For SPSS's answer, set rule to 'spss'.")
    if distinct.out_of > len(distinct.values):
        notes.append(
            f"A sample of {len(distinct.values):,} of the {distinct.out_of:,} distinct rows shaped the clusters, so "
            "BIC and AIC are estimates. Every row was then assigned."
        )
    return notes


def _without_outliers(points: sg.Points, request: sg.Request, settings: TwoStepSettings) -> sg.Points:
    """The rows within reach of a sizeable group. The rest would otherwise stretch the scales and take clusters."""
    layout, distinct, most = _prepared(points, request, settings)
    totals, cases = subclusters(layout, distinct, most), distinct.frequency.sum()
    groups = reduced(layout, totals, int(np.clip(cases // _ROWS_IN_SUCH_A_GROUP, 1, _GROUPS_TO_FIND_NOISE)))
    sizes = layout.parts(groups).size
    sizeable = sizes >= min(max(settings.noise_share * cases, 2), sizes.max())
    labels, _ = Placer(layout, groups.compress(sizeable, axis=1)).closest(points.values, noise=True)
    return points.take(np.flatnonzero(labels >= 0))
