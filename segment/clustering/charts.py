"""Charts of a clustering."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints, sample_rows
from segment.base.page import Chart, Series
from segment.clustering.hierarchy import leaf_order
from segment.proximity.widths import silhouette_widths
from segment.registry.points import Points

_MOST_TERMS = 16
_MOST_CLUSTERS = 12
_MOST_LEAVES = 50
_GAP = [np.nan]


def _name(number: int) -> str:
    return f"Cluster {number}" if number else "Noise"


def _by_cluster(numbers: Ints, draw: Callable[[Ints], tuple[Floats, Floats]], faint: bool = False) -> list[Series]:
    shown = [number for number in np.unique(numbers).tolist() if number <= _MOST_CLUSTERS]
    found = [(number, draw(np.flatnonzero(numbers == number))) for number in shown]
    return [Series(_name(n), x.ravel().tolist(), y.ravel().tolist(), colour=n - 1, faint=faint) for n, (x, y) in found]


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


def scatter(points: Points, numbers: Ints) -> Chart:
    rows = sample_rows(len(points), 1_500, 0)
    values, names = _standard(points.take(rows))
    about = ""
    if values.shape[1] == 2 and points.continuous.all():
        values = points.values[rows] * points.spread + points.centre
    elif values.shape[1] > 2:
        turned, sizes, _ = np.linalg.svd(values, full_matrices=False)
        values, names = turned[:, :2] * sizes[:2], ["First principal component", "Second principal component"]
        about = f"The best flat view, with {(sizes[:2] ** 2).sum() / ((sizes**2).sum() or 1):.0%} of the variation."
    values = np.column_stack([values, numbers[rows], numbers[rows]])
    x_label, y_label, *_ = *names, "Cluster", "Cluster"
    series = _by_cluster(numbers[rows], lambda at: (values[at, 0], values[at, 1]))
    return Chart("scatter", "Map of the rows", "points", series, x_label, y_label, about, rows=True)


def _curves(points: Points, numbers: Ints, x: Floats, basis: Callable[[int], Floats]) -> tuple[list[Series], list[str]]:
    rows = sample_rows(len(points), 250, 0)
    values, names = _standard(points.take(rows))
    width = min(values.shape[1], _MOST_TERMS)
    curves = values[:, :width] @ basis(width)
    x, curves = np.append(x[: curves.shape[1]], _GAP), np.column_stack([curves, _GAP * len(curves)])
    return _by_cluster(numbers[rows], lambda at: (np.tile(x, len(at)), curves[at]), faint=True), names[:width]


def parallel(points: Points, numbers: Ints) -> Chart:
    series, names = _curves(points, numbers, np.arange(_MOST_TERMS, dtype=float), np.eye)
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


def ordered_heat(points: Points, numbers: Ints, linkage: Floats, names: Sequence[str] | None) -> Chart:
    order = leaf_order(linkage)[0]
    order = order[np.linspace(0, len(order) - 1, min(len(order), 400)).astype(int)]
    labels = [
        f"{names[row]} ({numbers[row]})" if names and len(order) <= _MOST_LEAVES else _name(numbers[row])
        for row in order
    ]
    if points.table is not None or len(points.names) > 60:
        assert points.metric is not None
        values, terms = points.metric.distances(points.values[order], points.values[order]), labels
    else:
        values, terms = _standard(points.take(order))
    rows = [Series(label, terms, row.tolist()) for label, row in zip(labels, values, strict=True)]
    return Chart("ordered_heat", "Rows in the order of the tree", "heat", rows, rows=True)


def dendrogram(linkage: Floats, numbers: Ints, names: Sequence[str] | None, min_cell: float = 0) -> Chart:
    """On its side. A large tree shows its last merges, and without a mask each leaf says how many rows it holds."""
    size = len(linkage) + 1
    first_shown = max(0, size - _MOST_LEAVES) + size
    cluster = numbers.tolist()
    for left, right in linkage[:, :2].astype(int).tolist():
        cluster.append(cluster[left] if cluster[left] == cluster[right] else 0)
    ticks: list[tuple[float, str]] = []
    strokes: dict[int, list[tuple[float, float]]] = {}

    def place(node: int) -> tuple[float, float]:
        if node < first_shown:
            rows = 1 if node < size else int(linkage[node - size, 3])
            text = f"{rows:,} rows" if rows > 1 else names[node] if names else f"row {node + 1}"
            ticks.append((-len(ticks), "" if min_cell else text))
            return 0.0, ticks[-1][0]
        sides, height = linkage[node - size, :2].astype(int).tolist(), float(linkage[node - size, 2])
        ends = [place(side) for side in sides]
        middle = (ends[0][1] + ends[1][1]) / 2
        for side, end in zip(sides, ends, strict=True):
            strokes.setdefault(cluster[side], []).extend([end, (height, end[1]), (height, middle), (np.nan, np.nan)])
        return height, middle

    place(2 * size - 2)
    series = [
        Series(_name(n) if 0 < n <= _MOST_CLUSTERS else "", [x for x, _ in path], [y for _, y in path], colour=n - 1)
        for n, path in sorted(strokes.items())
    ]
    about = f"The last {_MOST_LEAVES - 1} merges." if size > _MOST_LEAVES else ""
    return Chart(
        "dendrogram",
        "Dendrogram",
        "lines",
        series,
        "Height",
        "",
        about,
        y_ticks=ticks,
        rows=bool(names) or size <= _MOST_LEAVES,
    )


def _leading(profile: pl.DataFrame, tests: pl.DataFrame) -> tuple[list[int], list[str], Callable[[str], Floats]]:
    """The clusters and the most telling terms, and a way to get any figure as clusters x terms."""
    rank = {name: i for i, name in enumerate(tests["column"])}
    terms = profile.group_by("column", "category", maintain_order=True).agg(pl.col("effect").abs().max())
    terms = (
        terms.sort("effect", descending=True, nulls_last=True, maintain_order=True)
        .group_by("column", maintain_order=True)
        .head(2)
    )
    chosen = sorted(terms.select("column", "category").rows(), key=lambda term: rank[term[0]])[:_MOST_TERMS]
    clusters = profile["cluster"].unique().sort().to_list()[:_MOST_CLUSTERS]
    rows = {
        (row["cluster"], row["column"], row["category"]): row
        for row in profile.filter(pl.col("cluster").is_in(clusters)).iter_rows(named=True)
    }
    names = [column if category is None else f"{column} = {category}" for column, category in chosen]
    return (
        clusters,
        names,
        lambda figure: np.array([[rows.get((n, *term), {}).get(figure) for term in chosen] for n in clusters], float),
    )


def heat(profile: pl.DataFrame, tests: pl.DataFrame) -> Chart:
    clusters, names, figure = _leading(profile, tests)
    rows = [
        Series(name, list(map(str, clusters)), row.tolist())
        for name, row in zip(names, figure("effect").T, strict=True)
    ]
    return Chart(
        "heat",
        "What sets each cluster apart",
        "heat",
        rows,
        "Cluster",
        about="The gap from all rows, in standard deviations.",
    )


def means(profile: pl.DataFrame, tests: pl.DataFrame) -> Chart:
    clusters, names, figure = _leading(profile, tests)
    effect, share, overall = figure("effect"), figure("share"), figure("overall")
    with np.errstate(divide="ignore", invalid="ignore"):
        half = np.abs((figure("high") - figure("mean")) * effect / (figure("mean") - overall))
        half = np.where(
            np.isnan(share), half, 1.96 * share * np.sqrt((1 - share) / figure("n") / (overall * (1 - overall)))
        )
    x = np.arange(len(names), dtype=float).tolist()
    series = [
        Series(_name(n), x, e.tolist(), (e - h).tolist(), (e + h).tolist(), colour=n - 1)
        for n, e, h in zip(clusters, effect, half, strict=True)
    ]
    return Chart(
        "means",
        "Cluster means",
        "lines",
        series,
        "",
        "Standard deviations from all rows",
        "With 95% intervals.",
        x_ticks=list(enumerate(names)),
    )


def _glyphs(
    name: str,
    title: str,
    profile: pl.DataFrame,
    tests: pl.DataFrame,
    draw: Callable[[Floats], list[Floats]],
    key: Callable[[list[str]], str],
) -> Chart:
    """One figure for each cluster, from its standing on each term, from 0 to 1. A stroke is complex numbers."""
    clusters, names, figure = _leading(profile, tests)
    series = []
    for i, (number, effect) in enumerate(zip(clusters, np.nan_to_num(figure("effect")), strict=True)):
        origin = 2.6 * (i % 4) - 3j * (i // 4)
        path = (
            np.concatenate([np.append(stroke, complex(np.nan, np.nan)) for stroke in draw((np.tanh(effect) + 1) / 2)])
            + origin
        )
        series.append(Series("", path.real.tolist(), path.imag.tolist(), colour=number - 1))
        series.append(Series("", [origin.real], [origin.imag - 1.45], labels=[_name(number)]))
    return Chart(name, title, "lines", series, key(names), bare=True)


def stars(profile: pl.DataFrame, tests: pl.DataFrame) -> Chart:
    def star(levels: Floats) -> list[Floats]:
        tips = (0.15 + 0.95 * levels) * 1j * np.exp(-2j * np.pi * np.arange(len(levels)) / len(levels))
        return [np.append(tips, tips[0]), *(np.array([0, tip]) for tip in tips)]

    return _glyphs(
        "stars", "Star glyphs", profile, tests, star, lambda names: f"Clockwise from the top: {', '.join(names)}"
    )


def faces(profile: pl.DataFrame, tests: pl.DataFrame) -> Chart:
    features = (
        "face width",
        "smile",
        "eye size",
        "nose length",
        "brow slant",
        "mouth width",
        "eye spacing",
        "face height",
    )
    circle, across = np.exp(1j * np.linspace(0, 2 * np.pi, 40)), np.linspace(-1, 1, 15)

    def face(levels: Floats) -> list[Floats]:
        width, smile, eye, nose, slant, mouth, spacing, height = np.append(levels, [0.5] * 8)[:8]
        strokes = [
            circle.real * (0.7 + 0.4 * width) + 1j * circle.imag * (0.85 + 0.3 * height),
            np.array([0.15j, -0.35j * nose]),
        ]
        strokes.append(across * (0.2 + 0.25 * mouth) + 1j * (-0.52 + 0.4 * (smile - 0.5) * (across**2 - 0.5)))
        for side in (-1, 1):
            centre = side * (0.22 + 0.16 * spacing) + 0.25j
            strokes += [
                centre + circle * (0.04 + 0.13 * eye),
                centre + 0.27j + across[::14] * (0.15 + 0.2j * side * (slant - 0.5)),
            ]
        return strokes

    return _glyphs(
        "faces",
        "Chernoff faces",
        profile,
        tests,
        face,
        lambda names: "; ".join(map(": ".join, zip(features, names, strict=False))),
    )
