"""Charts of a clustering's rows."""

from collections.abc import Callable, Sequence

import numpy as np

from segment.base.arrays import Floats, Ints, sample_rows
from segment.base.page import Chart, Series
from segment.clustering.hierarchy import leaf_order
from segment.clustering.naming import MOST_CLUSTERS, MOST_LEAVES, MOST_TERMS, plain_name
from segment.columns.column import Column
from segment.proximity.widths import silhouette_widths
from segment.registry.points import Points

_BINS = 24
_GAP = [np.nan]


def _by_cluster(numbers: Ints, draw: Callable[[Ints], tuple[Floats, Floats]], faint: bool = False) -> list[Series]:
    shown = [number for number in np.unique(numbers).tolist() if number <= MOST_CLUSTERS]
    found = [(number, draw(np.flatnonzero(numbers == number))) for number in shown]
    return [
        Series(plain_name(n), x.ravel().tolist(), y.ravel().tolist(), colour=n - 1, faint=faint) for n, (x, y) in found
    ]


def _telling(points: Points, numbers: Ints) -> tuple[Floats, list[str]]:
    """The terms in which the clusters differ most, from the most."""
    values, names = _standard(points)
    members = numbers == np.unique(numbers)[:, None]
    order = np.argsort(-(1 / members.sum(1) @ np.square(members @ values)).round(6), kind="stable")[:MOST_TERMS]
    return values[:, order], [names[j] for j in order]


def _standard(points: Points) -> tuple[Floats, list[str]]:
    """Every term in standard units, with a nominal one as indicators of its commonest categories."""
    columns, names = [], []
    for values, name, level, categories in zip(
        points.values.T, points.names, points.levels, points.categories, strict=True
    ):
        if level == "nominal" and categories:
            common = np.argsort(-np.bincount(values[~np.isnan(values)].astype(int), minlength=1), kind="stable")[
                : min(5, len(categories) - 1)
            ]
            columns += [np.where(np.isnan(values), np.nan, values == code) for code in common]
            names += [f"{name}={categories[code]}" for code in common]
        else:
            columns.append(values)
            names.append(name)
    table = np.ma.masked_invalid(np.array(columns).reshape(len(columns), len(points)).T)
    return np.asarray(((table - table.mean(0)) / table.std(0)).filled(0)), names


def _date_ticks(column: Column, low: float, high: float) -> list[tuple[float, str]]:
    return [(at, column.spell(round(at))) for at in np.linspace(low, high, 4).tolist() if column.is_temporal]


def scatter(points: Points, numbers: Ints, columns: Sequence[Column]) -> Chart:
    rows = sample_rows(len(points), 1_500, 0)
    values, names = _standard(points.take(rows))
    about, ticks = "", {}
    if values.shape[1] == 2 and points.continuous.all():
        values = points.values[rows] * points.spread + points.centre
        for axis, column, own in zip(("x_ticks", "y_ticks"), columns, values.T, strict=False):
            ticks[axis] = _date_ticks(column, np.nanmin(own), np.nanmax(own))
    elif values.shape[1] > 2:
        turned, sizes, _ = np.linalg.svd(values, full_matrices=False)
        values, names = turned[:, :2] * sizes[:2], ["First principal component", "Second principal component"]
        about = f"The best flat view, with {(sizes[:2] ** 2).sum() / ((sizes**2).sum() or 1):.0%} of the variation."
    values = np.column_stack([values, numbers[rows], numbers[rows]])
    x_label, y_label, *_ = *names, "Cluster", "Cluster"
    series = _by_cluster(numbers[rows], lambda at: (values[at, 0], values[at, 1]))
    return Chart("scatter", "Map of the rows", "points", series, x_label, y_label, about, rows=True, **ticks)  # type: ignore[arg-type]


def _curves(points: Points, numbers: Ints, x: Floats, basis: Callable[[int], Floats]) -> tuple[list[Series], list[str]]:
    rows = sample_rows(len(points), 250, 0)
    values, names = _telling(points.take(rows), numbers[rows])
    curves = values @ basis(len(names))
    x, curves = np.append(x[: curves.shape[1]], _GAP), np.column_stack([curves, _GAP * len(curves)])
    return _by_cluster(numbers[rows], lambda at: (np.tile(x, len(at)), curves[at]), faint=True), names


def parallel(points: Points, numbers: Ints) -> Chart:
    series, names = _curves(points, numbers, np.arange(MOST_TERMS, dtype=float), np.eye)
    return Chart(
        "parallel",
        "Parallel coordinates",
        "lines",
        series,
        "",
        "Standard deviations",
        x_ticks=list(enumerate(names)),
        rows=True,
    )


def andrews(points: Points, numbers: Ints) -> Chart:
    t = np.linspace(-np.pi, np.pi, 60)

    def waves(width: int) -> Floats:
        return np.array(
            [np.full(len(t), 0.5**0.5), *((np.sin, np.cos)[j % 2]((j // 2 + 1) * t) for j in range(width - 1))]
        )

    return Chart("andrews", "Andrews curves", "lines", _curves(points, numbers, t, waves)[0], "t", rows=True)


def silhouette(points: Points, numbers: Ints) -> Chart:
    rows = sample_rows(len(points), 2_000, 0)
    widths, kept = silhouette_widths(points.take(rows), numbers[rows] - 1), numbers[rows] > 0
    place = np.lexsort((-widths, numbers[rows])).argsort()

    def outline(at: Ints) -> tuple[Floats, Floats]:
        at = np.flatnonzero(kept)[at]
        at = at[np.argsort(place[at])]
        return np.concatenate([place[at[:1]], place[at], place[at[-1:]]]).astype(float), np.concatenate(
            [[0], widths[at], [0]]
        )

    series = _by_cluster(numbers[rows][kept], outline)
    return Chart(
        "silhouette",
        "Silhouette",
        "lines",
        series,
        "Rows, by cluster",
        "Width",
        "A row below 0 is nearer to another cluster.",
        rows=True,
    )


def ordered_heat(
    points: Points, numbers: Ints, linkage: Floats, names: Sequence[str] | None, has_columns: bool
) -> Chart:
    order = leaf_order(linkage)[0]
    order = order[np.linspace(0, len(order) - 1, min(len(order), 400)).astype(int)]
    labels = [
        f"{names[row]} ({numbers[row]})" if names and len(order) <= MOST_LEAVES else plain_name(numbers[row])
        for row in order
    ]
    if not has_columns:
        assert points.metric is not None
        values, terms = points.metric.distances(points.values[order], points.values[order]), labels
    else:
        values, terms = _telling(points.take(order), numbers[order])
    rows = [Series(label, terms, row.tolist()) for label, row in zip(labels, values, strict=True)]
    return Chart("ordered_heat", "Rows in the order of the tree", "heat", rows, rows=True)


def distribution(points: Points, numbers: Ints, term: int, column: Column) -> Chart:
    """Each cluster's histogram of one number, as a line."""
    rows = sample_rows(len(points), 50_000, 0)
    rows = rows[~np.isnan(points.values[rows, term])]
    values, cases = points.values[rows, term] * points.spread[term] + points.centre[term], points.cases[rows]
    low, high = np.quantile(values, [0.005, 0.995], method="nearest") if len(values) else (0, 0)
    values = values.clip(low, high)
    if len(centres := np.unique(values)) > _BINS:
        whole = np.allclose(values, values.round())  # then each bin must hold as many whole numbers
        step = np.ceil((high - low) / _BINS) if whole else (high - low) / _BINS
        centres = np.arange(low, high + 0.5 if whole else high - step / 2, step) + (step - whole) / 2
    bins = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)

    def shares(at: Ints) -> tuple[Floats, Floats]:
        return centres, np.bincount(bins[at], cases[at], len(centres)) / cases[at].sum()

    ticks = _date_ticks(column, low, high)
    series = _by_cluster(numbers[rows], shares)
    title, y_label = f"{column.title} by cluster", "Share of the cluster"
    return Chart(
        f"{column.name} by cluster",
        title,
        "lines",
        series,
        column.title,
        y_label,
        percent="y",
        x_ticks=ticks,
        rows=True,
    )
