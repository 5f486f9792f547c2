"""k-means: the least sum of squared distances to the clusters' means."""

from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Floats, counted, listed
from segment_partition.common import SearchSettings, centres_sheet

GivenCentres = dict[str, list[float]] | list[list[float]]


class KMeansSettings(SearchSettings, frozen=True):
    centres: Annotated[
        GivenCentres | None,
        sg.about("Starting centres in the original units: {column: [a value for each cluster]}, or rows."),
    ] = None


def kmeans(points: sg.Points, request: sg.Request, settings: KMeansSettings) -> sg.Clusters:
    from segment_partition.centre_search import CentreSearch, cheaper, default_starts

    search = CentreSearch(points, points.weights, settings)
    if settings.centres is not None:
        found = search.from_centres(_standardized(settings.centres, points, request.k))
    else:
        assert request.k is not None
        found = search.best(request.k, settings.starts or default_starts(points, request.k), request.seed)
    return sg.Clusters(
        found.labels,
        centres=found.centres,
        stats={"within_ss": found.cost, "iterations": found.iterations},
        parts=lambda numbers: [centres_sheet(points, found.centres.values, numbers)],
        notes=found.notes,
        settled=cheaper(settings),
    )


def _standardized(given: GivenCentres, points: sg.Points, k: int | None) -> Floats:
    lines = [given.get(name, []) for name in points.names] if isinstance(given, dict) else given
    values = np.array(lines, float) if len({len(line) for line in lines}) == 1 else np.empty((0, 0))
    values = values.T if isinstance(given, dict) else values
    if not values.size or values.shape[1] != len(points.names) or not np.isfinite(values).all():
        raise sg.SegmentError(
            f"centres= does not fit the columns. Give each centre one number for each of "
            f"{listed(points.names, most=30)}."
        )
    if len(values) > len(points) or k not in (None, len(values)):
        wanted = f"k is {k}" if k else f"the data has {counted(len(points), 'row')}"
        raise sg.SegmentError(f"centres= holds {counted(len(values), 'centre')}, but {wanted}. Give one a cluster.")
    return np.asarray((values - points.centre) / points.spread)


METHOD = sg.Clusterer(
    "kmeans",
    kmeans,
    "Round clusters of numbers, about their means",
    settings=KMeansSettings,
    title="k-means",
    chooses_k=lambda settings: settings.centres is not None,
    takes_missing=True,
    takes_frequency=True,
)
