"""Running a clusterer: the core supplies whatever the method leaves out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from segment.base.arrays import Array, Floats, Ints, sample_rows
from segment.base.errors import SegmentError
from segment.base.page import Chart, Series, Sheet, headings_for
from segment.base.wording import counted
from segment.base.work import require_memory, with_progress
from segment.clustering.centres import means_and_modes, nearest_centre, variation
from segment.clustering.hierarchy import cut_into
from segment.clustering.ordering import single_cases
from segment.clustering.valleys import LEAST_SHARE
from segment.proximity.metric import FittedMetric
from segment.proximity.widths import silhouette_widths
from segment.registry.configured import Configured
from segment.registry.point_contracts import Centres, Clusterer, Clusters, State
from segment.registry.points import Points, Request

_ROWS_TO_TRY_K = 10_000
_USUAL_TERMS, _LEAST_ROWS = 100, 200
_SILHOUETTE_ROWS = 3_000


@dataclass(frozen=True)
class Outcome:
    labels: Ints  # the method's own, for every point
    k: int
    clusters: Clusters
    fitted: Points  # what the method saw
    first_copy: Ints | None  # for each point, its row in `fitted`, or -1; None if they are the same
    selection: list[Sheet | Chart]


def mean_width(points: Points, labels: Ints, most: int, seed: int) -> float:
    rows = sample_rows(len(points), most, seed)
    part = points.take(rows)
    widths = silhouette_widths(part, labels[rows])
    known = ~np.isnan(widths)
    return (
        float(np.average(widths[known], weights=None if part.frequency is None else part.frequency[known]))
        if known.any()
        else 0.0
    )


def rows_for_trials(points: Points, most: int) -> int:
    """How many rows to refit on, many times over: fewer where the columns are hundreds."""
    return int(np.clip(most * _USUAL_TERMS // len(points.names), _LEAST_ROWS, most))


def _count_distinct(points: Points, enough: int) -> int:
    """Their number, or anything from `enough` up."""
    if (found := len(np.unique(points.values[: 50 * enough, 0]))) >= enough:
        return found
    for size in (50 * enough, len(points)):
        found = len(np.unique(np.nan_to_num(points.values[:size], nan=np.inf), axis=0))
        if found >= enough:
            break
    return found


def run(method: Configured[Clusterer], points: Points, request: Request) -> Outcome:
    fitted, asked, first_copy = _as_the_method_needs(method.method, points, request)
    distinct = _count_distinct(fitted, max(request.k or 0, request.max_k + 1))
    if request.k is not None and request.k > distinct:
        raise SegmentError(
            f"k is {request.k}, with only {counted(distinct, 'distinct row')}. Use a smaller k, or let twostep choose."
        )
    asked = replace(asked, max_k=max(1, min(request.max_k, distinct, len(fitted) - 1)))
    selection: list[Sheet | Chart] = []
    chooses = method.method.chooses_k
    if asked.k is None and method.method.takes_k and not (chooses(method.settings) if callable(chooses) else chooses):
        clusters, selection = _best_k(method, fitted, asked)
    else:
        clusters = _call(method, fitted, asked)
    assert clusters.labels is not None
    labels, k = clusters.labels, clusters.k or int(clusters.labels.max()) + 1
    if not (clusters.centres or method.method.assign or clusters.linkage is not None):
        centres = means_and_modes(fitted, labels, k)
        if np.array_equal(nearest_centre(fitted, centres), labels):  # or else new rows go by their nearest neighbour
            clusters = replace(clusters, centres=centres)
    return Outcome(
        spread_labels(method, clusters, fitted, points, request.covariates, first_copy),
        k,
        clusters,
        fitted,
        first_copy,
        selection,
    )


def goes_by_rows(method: Clusterer, clusters: Clusters) -> bool:
    """Whether a new row joins the cluster of its nearest training row."""
    return clusters.linkage is not None or not (clusters.centres or method.assign)


def spread_labels(
    method: Configured[Clusterer],
    clusters: Clusters,
    fitted: Points,
    points: Points,
    covariates: Points | None,
    first_copy: Ints | None,
) -> Ints:
    """From the rows that the method saw to every point."""
    assert clusters.labels is not None
    if first_copy is None:
        return clusters.labels
    labels, rest = clusters.labels[first_copy], np.flatnonzero(first_copy < 0)
    if len(rest):
        rows = (fitted.values, clusters.labels) if goes_by_rows(method.method, clusters) else None
        labels[rest] = hard(
            assign(
                method, points.take(rest), covariates and covariates.take(rest), clusters.state, clusters.centres, rows
            )
        )
    return labels


def _as_the_method_needs(method: Clusterer, points: Points, request: Request) -> tuple[Points, Request, Ints | None]:
    repeated = points.frequency is not None and not method.takes_frequency
    if not repeated and (method.takes_missing or points.complete):
        return points, request, None
    times = np.ones(len(points)) if method.takes_missing else (~np.isnan(points.values).any(1)).astype(float)
    if not times.any():
        raise SegmentError(
            f"{method.name} needs complete rows, and there are none. Leave out the columns with most blanks."
        )
    if repeated and points.frequency is not None:
        if (points.frequency % 1).any():
            raise SegmentError(
                f"{method.name} takes only whole frequencies. Round them, use kmeans or twostep, or leave out an SPSS "
                "file's weight with unweighted=True (--unweighted)."
            )
        times *= points.frequency
        require_memory(times.sum() * 8 * (points.values.shape[1] + 2), "Repeating the rows", "Use kmeans or twostep.")
    rows = np.repeat(np.arange(len(points)), times.astype(np.intp))
    fitted = replace(points.take(rows), frequency=None) if repeated else points.take(rows)
    asked = replace(request, covariates=request.covariates and request.covariates.take(rows))
    return fitted, asked, np.where(times > 0, times.cumsum() - times, -1).astype(np.intp)


def _call(method: Configured[Clusterer], points: Points, request: Request) -> Clusters:
    found = method(points, request)
    clusters = found if isinstance(found, Clusters) else Clusters(found)
    if clusters.labels is None and clusters.linkage is not None:
        return replace(clusters, labels=cut_into(clusters.linkage, request.k or 1))
    labels = np.asarray(clusters.labels)
    if (
        labels.shape != (len(points),)
        or labels.dtype.kind not in "biu"
        or labels.max() >= max(len(points), clusters.k or 0)
    ):
        raise method.fault("must return a whole-number label from 0 for each row")
    return replace(clusters, labels=np.maximum(labels.astype(np.intp), -1))


def _best_k(method: Configured[Clusterer], points: Points, request: Request) -> tuple[Clusters, list[Sheet | Chart]]:
    """The k of the best silhouette, on a sample of a large table. A hierarchy is built once, and cut for each k."""
    most = rows_for_trials(points, _ROWS_TO_TRY_K)
    sampled = len(points) > most and points.table is None and request.covariates is None
    some, first = single_cases(points, most) if sampled else points, replace(request, k=min(2, request.max_k))
    clusters = _call(method, some, first)
    if sampled and clusters.linkage is not None:
        some, clusters = points, _call(method, points, first)
    tried, rows = [], []
    for k in with_progress(range(2, request.max_k + 1), "Trying k: step", request.max_k - 1):
        if clusters.linkage is not None:
            clusters = replace(clusters, labels=cut_into(clusters.linkage, k), k=None)
        elif k > 2:
            try:
                clusters = _call(method, some, replace(request, k=k))
            except SegmentError:  # the rows cannot bear so many clusters
                break
        tried.append(clusters)
        rows.append({"k": k} | _figures(some, clusters, request.seed))
    if not tried:
        return (clusters if some is points else _call(method, points, first)), []
    frame = pl.DataFrame(rows, {"k": pl.Int64, **dict.fromkeys(list(rows[0])[1:], pl.Float64)})
    # A few outliers against the rest have a fine silhouette, but are no segmentation.
    k = int(np.argmax(frame["silhouette"].to_numpy() + 2 * (frame["second"].to_numpy() >= LEAST_SHARE))) + 2
    frame = frame.drop("second").with_columns(chosen=pl.col("k") == k)
    about = "k was chosen by the silhouette, among those that set apart at least 2% of the cases. Higher is better, "
    about += "except for Davies-Bouldin, and for distortion: the mean squared distance to the centre."
    about += "" if some is points else f" They are from a sample of {len(some):,} cases."
    headings = headings_for(
        frame.columns, k="k", calinski_harabasz="Calinski-Harabasz", davies_bouldin="Davies-Bouldin"
    )
    widths = frame["silhouette"].to_list()
    series = [Series("Silhouette", frame["k"].to_list(), widths), Series("Chosen", [k], [widths[k - 2]], form="points")]
    return tried[k - 2] if some is points else _call(method, points, replace(request, k=k)), [
        Sheet("selection", "Choice of k", frame, about, headings=headings, printed=True),
        Chart("selection", "Choice of k", "lines", series, "Clusters", "Mean silhouette"),
    ]


def _figures(points: Points, clusters: Clusters, seed: int) -> dict[str, float | None]:
    assert clusters.labels is not None
    rows = sample_rows(len(points), _ROWS_TO_TRY_K, seed)
    part, labels = points.take(rows), clusters.labels[rows]
    found, cases = variation(part, labels, int(labels.max()) + 1), part.cases
    return {
        "silhouette": mean_width(part, labels, _SILHOUETTE_ROWS, seed),
        "distortion": found["within_ss"] and found["within_ss"] / cases.sum(),
        "calinski_harabasz": found["calinski_harabasz"],
        "davies_bouldin": found["davies_bouldin"],
        "second": np.sort(np.bincount(labels + 1, cases, 3)[1:])[-2] / cases.sum(),
    }


def assign(
    method: Configured[Clusterer] | None,
    points: Points,
    covariates: Points | None,
    state: State,
    centres: Centres | None,
    rows: tuple[Floats, Ints] | None,
) -> Array:
    """The method's labels for new points, or their probabilities. `rows` are training's values and labels."""
    if method and method.method.assign and rows is None:
        return np.asarray(method.guarded(method.method.assign, points, covariates, state))
    if centres is not None:
        return nearest_centre(points, centres)
    assert rows is not None
    assert isinstance(points.metric, FittedMetric)
    nearest = _place_among(points.values, rows[0])
    if len(new := np.flatnonzero(nearest < 0)):
        nearest[new] = points.metric.nearest(points.values[new], rows[0])
    return np.where(nearest < 0, -1, rows[1][nearest])


def _place_among(values: Floats, known: Floats) -> Ints:
    """Where each row stands among the known ones, or -1. Under some measures other rows would be as near."""
    ours, theirs = (pl.DataFrame(each, orient="row", nan_to_null=True) for each in (values, known))
    places = theirs.with_row_index("place").unique(theirs.columns, keep="first")
    found = ours.join(places, on=ours.columns, how="left", nulls_equal=True, maintain_order="left")["place"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def hard(assigned: Array) -> Ints:
    return assigned.argmax(1) if assigned.ndim == 2 else assigned


def numbering(labels: Ints, k: int, points: Points) -> Ints:
    """The final number of each label, from 1 by falling size, and last of all 0 for noise."""
    kept = labels >= 0
    sizes = np.bincount(labels[kept], None if points.frequency is None else points.frequency[kept], k)
    # Clusters of equal size are told apart by where they lie, so that the order of the rows cannot matter.
    tied = len(np.unique(sizes)) < k and points.table is None
    place = (
        np.bincount(labels[kept], np.nansum(points.values, 1)[kept], k)
        / np.maximum(np.bincount(labels[kept], None, k), 1)
        if tied
        else sizes
    )
    return np.append(np.lexsort((place.round(9), -sizes)).argsort() + 1, 0)
