"""Huang's (1998) k-modes and k-prototypes: k-means with modes and mismatches for categories."""

from typing import Annotated

import msgspec
import numpy as np

import segment as sg
from segment.plugin import Floats, figure, listed
from segment_partition.common import SearchSettings, centres_sheet


class PrototypeSettings(SearchSettings, frozen=True):
    gamma: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1e100)] | None,
        sg.about("The cost of a mismatch, against squared differences. By default, the numbers' mean variance."),
    ] = None


def kmodes(points: sg.Points, request: sg.Request, settings: SearchSettings) -> sg.Clusters:
    if numbers := [repr(name) for name, number in zip(points.names, points.continuous, strict=True) if number]:
        raise sg.SegmentError(
            f"kmodes takes only categories, not the continuous {listed(numbers, most=10)}. "
            "Use kprototypes or twostep, which take both."
        )
    return _fit(points, request, settings, points.weights, "mismatches", {})


def kprototypes(points: sg.Points, request: sg.Request, settings: PrototypeSettings) -> sg.Clusters:
    gamma = settings.gamma or _mean_variance(points) or 1.0
    weights = np.where(points.continuous, 1, gamma) * points.weights
    return _fit(points, request, settings, weights, "total_cost", {"gamma": gamma})


def _mean_variance(points: sg.Points) -> float:
    """As gamma, it makes a mismatch cost as much as a gap of one standard deviation, on any scale."""
    variances, frequency = [], points.cases
    for column in np.flatnonzero(points.continuous):
        known = ~np.isnan(points.values[:, column])
        values, cases = points.values[known, column], frequency[known]
        if cases.sum() > 1:
            variances.append((cases * np.square(values - np.average(values, weights=cases))).sum() / (cases.sum() - 1))
    return float(f"{np.mean(variances):.6g}") if variances else 0.0  # rounded, so that standardized columns give 1


def _fit(
    points: sg.Points,
    request: sg.Request,
    settings: SearchSettings,
    weights: Floats,
    cost_name: str,
    chosen: dict[str, float],
) -> sg.Clusters:
    from segment_partition.centre_search import CentreSearch, cheaper, default_starts

    assert request.k is not None
    starts = settings.starts or default_starts(points, request.k)
    found = CentreSearch(points, weights, settings).best(request.k, starts, request.seed)
    return sg.Clusters(
        found.labels,
        centres=found.centres,
        stats={cost_name: found.cost, "iterations": found.iterations, **chosen},
        figures={cost_name.replace("_", " ").capitalize(): figure(found.cost)},
        parts=lambda numbers: [centres_sheet(points, found.centres.values, numbers)],
        notes=found.notes,
        settled={**cheaper(settings), **chosen},
    )


METHODS = [
    sg.Clusterer(
        "kmodes",
        kmodes,
        "Clusters of categories, about their modes",
        settings=SearchSettings,
        title="k-modes",
        takes="codes",
        takes_missing=True,
        takes_frequency=True,
    ),
    sg.Clusterer(
        "kprototypes",
        kprototypes,
        "Clusters of numbers and categories, about their means and modes",
        settings=PrototypeSettings,
        title="k-prototypes",
        takes="mixed",
        takes_missing=True,
        takes_frequency=True,
    ),
]
