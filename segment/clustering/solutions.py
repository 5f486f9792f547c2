"""Several numbers of clusters, side by side."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Ints
from segment.base.errors import SegmentError
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.work import with_progress
from segment.clustering.centres import cross_table
from segment.clustering.profiles import describe, traits_of
from segment.clustering.record import ClusteringRecord
from segment.clustering.running import mean_width, numbering, run
from segment.clustering.stability import RESAMPLES, stability_of
from segment.clustering.training import Training
from segment.registry.configured import configure
from segment.registry.point_contracts import Clusterer
from segment.registry.points import Request

_MOST_SOLUTIONS = 30
_SILHOUETTE_ROWS = 3_000


def side_by_side(record: ClusteringRecord, training: Training, ks: Iterable[int]) -> Page:
    method, points, wanted = record.clusterer(), training.prepared.points, _checked(ks)
    if not method.method.takes_k:
        raise SegmentError(f"{record.method} finds the number of clusters itself. Use kmeans or twostep.")
    summary, clusters, before = list[dict[str, Any]](), [], None
    for k in with_progress(wanted, "Solution", len(wanted)):
        request = Request(k, k, record.seed, training.covariates)
        outcome = run(method, points, request)
        labels = numbering(outcome.labels, outcome.k, points)[outcome.labels] - 1
        own, explained = _described(record, training, labels, outcome.k, before)
        refitting = configure(Clusterer, record.method, record.settings | dict(outcome.clusters.settled))
        overlaps = stability_of(refitting, points, labels, outcome.k, request, RESAMPLES)["jaccard"]
        width = mean_width(points, labels, _SILHOUETTE_ROWS, record.seed)
        figures = {
            "explained": explained,
            "silhouette": width,
            "stability": overlaps.min(),
            "smallest": own["share"].min(),
        }
        summary.append({"k": k} | figures)
        clusters.append(own.select(pl.lit(k).alias("k"), pl.all(), stability=overlaps))
        before = labels
    frame, each = pl.DataFrame(summary, schema_overrides={"explained": pl.Float64}), pl.concat(clusters)
    about = (
        "Variation explained always rises with k, so look for where it levels off. Stability is the least cluster's."
    )
    headings = headings_for(frame.columns, k="k", explained="Variation explained", smallest="Smallest cluster")
    overview = Sheet("solutions", "A range of k", frame, about, ["explained", "smallest"], headings, printed=True)
    about = "'Mostly from' is the cluster of the solution before that held most of its cases."
    headings = headings_for(each.columns, k="k", parent="Mostly from")
    detail = Sheet("solution_clusters", "The clusters at each k", each, about, ["share"], headings, printed=True)
    lines = [
        Series(name.capitalize(), wanted, frame[name].fill_null(np.nan).to_list())
        for name in ("explained", "silhouette", "stability")
    ]
    chart = Chart("solutions", "A range of k", "lines", lines, "Clusters")
    # The sizes at one k, less those at the next, could give any count away.
    return Page(f"{record.title}: a range of k", parts=[overview.resting_on(each["n"]), detail.resting_on([1]), chart])


def _checked(ks: Iterable[int]) -> list[int]:
    wanted = list(islice(ks, _MOST_SOLUTIONS + 1)) if isinstance(ks, Iterable) else []
    if not 0 < len(wanted) <= _MOST_SOLUTIONS or not all(isinstance(k, int | np.integer) and k >= 2 for k in wanted):
        raise SegmentError(f"Give up to {_MOST_SOLUTIONS} numbers of clusters from 2, such as range(2, 7), not {ks!r}.")
    return sorted(set(map(int, wanted)))


def _described(
    record: ClusteringRecord, training: Training, labels: Ints, k: int, before: Ints | None
) -> tuple[pl.DataFrame, Any]:
    """A row for each cluster, and the mean share of a column's variation that they explain."""
    sample, frequency = training.prepared.sample, training.prepared.points.frequency
    table = cross_table(labels + 1, np.zeros_like(labels) if before is None else before + 1, frequency)
    sizes = table.sum(1)[1:]
    profile, tests = describe(sample.features if record.has_columns else [], labels, k, frequency)
    shares, parents = sizes / table.sum(), [None] * k if before is None else table.argmax(1)[1:]
    traits = traits_of(profile.with_columns(exact=pl.lit(True)), sample.columns, sizes, shares)
    frame = frame_of(cluster=range(1, k + 1), n=whole_counts("n", sizes), share=shares)
    return frame.with_columns(parent=pl.Series(parents, dtype=pl.Int64), description=pl.Series(traits)), tests[
        "strength"
    ].mean()
