"""Clusters as centres, and the variation within and between them."""

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.base.work import in_parallel, one_blas_thread
from segment.registry.point_contracts import Centres
from segment.registry.points import Points

_BLOCK = 8_192
_ROUNDING = 1e-9


def totals_by_cluster(values: Floats, labels: Ints, k: int, frequency: Floats | None) -> tuple[Floats, Floats, Floats]:
    """For one column: each cluster's cases that have a value, their mean, and their sum of squares about it."""
    known = (labels >= 0) & ~np.isnan(values)
    if not known.all():
        values, labels, frequency = values[known], labels[known], None if frequency is None else frequency[known]
    weight = 1.0 if frequency is None else frequency
    n = np.bincount(labels, frequency, k).astype(float)
    mean = np.bincount(labels, values * weight, k) / np.where(n > 0, n, np.nan)
    return n, mean, np.bincount(labels, np.square(values - mean[labels]) * weight, k).astype(float)


def counts_by_cluster(codes: Floats, size: int, labels: Ints, k: int, frequency: Floats | None) -> Floats:
    """Clusters x categories."""
    known = (labels >= 0) & ~np.isnan(codes)
    keys = labels[known].astype(np.intp) * size + codes[known].astype(np.intp)
    return np.bincount(keys, None if frequency is None else frequency[known], k * size).reshape(k, size).astype(float)


def cross_table(first: Ints, second: Ints, frequency: Floats | None = None) -> Floats:
    """Cases by two labellings, each counting from 0."""
    width = int(second.max()) + 1
    return (
        np.bincount(first.astype(np.intp) * width + second, frequency, (int(first.max()) + 1) * width)
        .reshape(-1, width)
        .astype(float)
    )


def means_and_modes(points: Points, labels: Ints, k: int) -> Centres:
    found = np.empty((k, len(points.names)))
    for j, categories in enumerate(points.categories):
        if categories:
            found[:, j] = counts_by_cluster(points.values[:, j], len(categories), labels, k, points.frequency).argmax(1)
        else:
            found[:, j] = totals_by_cluster(points.values[:, j], labels, k, points.frequency)[1]
    return Centres(np.nan_to_num(found), points.weights)


def nearest_centre(points: Points, centres: Centres) -> Ints:
    """-1 for a row with no value at all."""
    plain = points.complete and not any(points.categories)

    def block(start: int) -> Ints:
        rows = points.values[start : start + _BLOCK]
        if not plain:
            return _nearest_by_sums(rows, points, centres)
        found, unsure = _nearest_by_products(rows, centres)
        if len(unsure):
            found[unsure] = _nearest_by_sums(rows[unsure], points, centres)
        return found

    with one_blas_thread():
        parts = in_parallel(block, range(0, len(points), _BLOCK), len(points))
    return np.concatenate(parts) if parts else np.empty(0, np.intp)


def _nearest_by_products(rows: Floats, centres: Centres) -> tuple[Ints, Ints]:
    """Several times as fast as the sums. It also returns the rows for which rounding could have decided."""
    pulls = centres.values * centres.weights
    lengths = (pulls * centres.values).sum(1)
    closeness = pulls @ rows.T
    closeness -= lengths[:, None] / 2
    top = closeness.max(0)
    rivals = (closeness >= top - _ROUNDING * (np.abs(top) + lengths.max())).astype(np.float32)
    count, label = np.array([np.ones(len(lengths)), np.arange(len(lengths))], np.float32) @ rivals
    return label.astype(np.intp), np.flatnonzero(count != 1)


def _nearest_by_sums(rows: Floats, points: Points, centres: Centres) -> Ints:
    columns = np.ascontiguousarray(rows.T)
    cost = np.zeros((len(centres.values), len(rows)))
    for column, centre, weight, categories in zip(
        columns, centres.values.T, centres.weights, points.categories, strict=True
    ):
        gap = np.square(column - centre[:, None])
        cost += weight * (gap > 0 if categories else np.fmax(gap, 0, out=gap))  # a blank adds nothing
    return np.where(np.isnan(columns).all(0), -1, cost.argmin(0))


def variation(points: Points, labels: Ints, k: int) -> dict[str, float | None]:
    """On the continuous terms, as standardized. Noise is left out."""
    names = ("within_ss", "between_ss", "calinski_harabasz", "davies_bouldin")
    terms = np.flatnonzero(points.continuous)
    if not len(terms) or points.table is not None or not (labels >= 0).any():
        return dict.fromkeys(names)
    columns = [points.values[:, j] * np.sqrt(points.weights[j]) for j in terms]
    n, means, squares = (
        np.nan_to_num(part)
        for part in zip(*(totals_by_cluster(c, labels, k, points.frequency) for c in columns), strict=True)
    )
    grand = (n * means).sum(1, keepdims=True) / np.maximum(n.sum(1, keepdims=True), 1e-300)
    within, between = float(squares.sum()), float((n * (means - grand) ** 2).sum())
    reach = np.sqrt(
        sum(np.nan_to_num(np.square(column - mean[labels])) for column, mean in zip(columns, means, strict=True))
    )
    sizes, scatter, _ = totals_by_cluster(reach, labels, k, points.frequency)
    filled = np.flatnonzero(sizes)
    if len(filled) < 2 or not within or len(filled) > 2_000:
        return dict(zip(names, (within, between, None, None), strict=True))
    apart = np.sqrt(sum(np.square(mean[filled] - mean[filled, None]) for mean in means))
    overlap = (scatter[filled] + scatter[filled, None]) / np.where(apart > 0, apart, np.inf)
    ratio = between / (len(filled) - 1) / (within / (sizes.sum() - len(filled)))
    return dict(zip(names, (within, between, float(ratio), float(overlap.max(1).mean())), strict=True))
