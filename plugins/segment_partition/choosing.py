"""Choosing k for k-means, by the BIC of the mixture that it approximates: round normal clusters of one variance."""

from typing import NamedTuple

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Ints, silhouette_widths
from segment_partition.centre_search import CentreSearch, Partition, default_starts
from segment_partition.common import SearchSettings

_ROWS = 10_000
_SILHOUETTE_ROWS = 2_000
_CASES_A_CLUSTER = 3  # with fewer, the likelihood grows without limit
_EM_STEPS = 20


class Choice(NamedTuple):
    k: int
    parts: list[sg.Sheet | sg.Chart]
    notes: list[str]


def choose_k(points: sg.Points, request: sg.Request, settings: SearchSettings) -> Choice:
    rng = np.random.default_rng(request.seed)
    some = points.take(sg.sample_rows(len(points), max(_ROWS, 20 * request.max_k), rng))
    few = sg.sample_rows(len(some), _SILHOUETTE_ROWS, rng)
    search, cases = CentreSearch(some, some.weights, settings), some.cases.sum()
    most = min(request.max_k, max(2, int(cases // _CASES_A_CLUSTER)))
    rows = []
    for k in sg.with_progress(range(1, most + 1), "Trying k: step", most):
        found = search.best(k, settings.starts or max(4, default_starts(some, k) // 8), request.seed)
        bic = spherical_bic(some, found, search.total)
        rows.append((k, bic, found.cost / cases, _mean_width(some.take(few), found.labels[few])))
    schema = {"k": pl.Int64, "bic": pl.Float64, "distortion": pl.Float64, "silhouette": pl.Float64}
    frame = pl.DataFrame(rows, schema, orient="row")
    k = int(frame["bic"].arg_min() or 0) + 1
    about = "k was chosen by the lowest BIC. Distortion is the mean squared distance to the centre."
    if len(some) < len(points):
        about += f" Measured on a sample of {len(some):,} rows."
    sheet = sg.Sheet("selection", "Choice of k", frame.with_columns(chosen=pl.col("k") == k), about, printed=True)
    return Choice(k, [sheet, *_charts(frame)], _doubts(frame, k))


def spherical_bic(points: sg.Points, found: Partition, total: float) -> float:
    """-2 log L + (k p + k) log n, after some EM steps from the partition. A blank is integrated out."""
    frequency, present = points.cases, (~np.isnan(points.values)).astype(float)
    values = np.nan_to_num(points.values - found.centres.values.mean(0)) * np.sqrt(points.weights)
    lengths, terms, k = np.square(values).sum(1), present.sum(1), len(found.centres.values)
    shares, likelihood = (found.labels == np.arange(k)[:, None]) * frequency, -np.inf
    for _ in range(_EM_STEPS):
        means = shares @ values / np.maximum(shares @ present, 1e-300)
        squares = lengths - 2 * means @ values.T + np.square(means) @ present.T
        variance = max((shares * squares).sum(), 1e-12 * total, 1e-300) / (frequency @ terms)
        logs = np.log(np.maximum(shares.sum(1, keepdims=True) / frequency.sum(), 1e-300)) - squares / (2 * variance)
        top = logs.max(0)
        shares = np.exp(np.maximum(logs - top, -200))
        density = shares.sum(0)
        shares *= frequency / density
        before, likelihood = likelihood, frequency @ (top + np.log(density) - terms / 2 * np.log(2 * np.pi * variance))
        if likelihood - before < 0.05:
            break
    return float(-2 * likelihood + k * (values.shape[1] + 1) * np.log(max(frequency.sum(), 2)))


def _mean_width(points: sg.Points, labels: Ints) -> float | None:
    widths = silhouette_widths(points, labels)
    return None if np.isnan(widths).any() else float(np.average(widths, weights=points.frequency))


def _charts(frame: pl.DataFrame) -> list[sg.Chart]:
    charts = []
    for name, column, title, label in (
        ("selection", "bic", "Choice of k", "BIC (lower is better)"),
        ("distortion", "distortion", "Distortion by k", "Mean squared distance to the centre"),
        ("silhouette_by_k", "silhouette", "Silhouette by k", "Mean silhouette"),
    ):
        if (known := frame.drop_nulls(column)).height:
            line = sg.Series("", known["k"].to_list(), known[column].to_list())
            charts.append(sg.Chart(name, title, "lines", [line], "Clusters", label))
    return charts


def _doubts(frame: pl.DataFrame, k: int) -> list[str]:
    notes = []
    if k == frame.height > 2:
        notes.append(
            f"BIC was lowest at the largest k tried, {k}, as it is when clusters are many or are not round. "
            "Raise max_k, give k, or use twostep or mixture."
        )
    widest = frame["silhouette"].arg_max()
    if k > 1 and widest is not None and widest + 1 != k:
        notes.append(f"The silhouette is best at k={widest + 1}.")
    return notes
