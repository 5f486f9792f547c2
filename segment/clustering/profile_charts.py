"""Charts of the clusters' profiles."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.page import Chart, Series
from segment.clustering.naming import MOST_CLUSTERS, MOST_TERMS, plain_name
from segment.columns.column import Column
from segment.outcomes.ranking import wilson

_NOTABLE = 0.2  # standard deviations
_MOST_CATEGORIES = 6


Columns = Mapping[str, Column]


def _leading(
    profile: pl.DataFrame, tests: pl.DataFrame, columns: Columns
) -> tuple[list[int], list[str], Callable[[str], Floats]]:
    """The clusters and the most telling terms, and a way to get any figure as clusters x terms."""
    rank = {name: i for i, name in enumerate(tests["column"])}
    effect = pl.col("effect")
    terms = profile.group_by("column", "category", maintain_order=True).agg(
        size=effect.abs().max().round(9), high=effect.max(), pattern=effect.abs().round(6)
    )
    terms = terms.sort("size", "high", descending=True, nulls_last=True, maintain_order=True)
    # One half of a yes and no says it all, and so does one of the columns that repeat a fact.
    terms = terms.unique("pattern", keep="first", maintain_order=True)
    terms = terms.filter((pl.col("size") >= _NOTABLE) | (pl.int_range(pl.len()) < 4))
    terms = terms.group_by("column", maintain_order=True).head(2)
    chosen = sorted(terms.select("column", "category").rows(), key=lambda term: rank[term[0]])[:MOST_TERMS]
    clusters = profile["cluster"].unique().sort().to_list()[:MOST_CLUSTERS]
    rows = {
        (row["cluster"], row["column"], row["category"]): row
        for row in profile.filter(pl.col("cluster").is_in(clusters)).iter_rows(named=True)
    }
    names = [_term_name(columns[name], category) for name, category in chosen]
    return (
        clusters,
        names,
        lambda figure: np.array([[rows.get((n, *term), {}).get(figure) for term in chosen] for n in clusters], float),
    )


def _term_name(column: Column, category: str | None) -> str:
    return column.title if category is None else f"{column.title} = {column.labels.get(category, category)}"


def by_cluster(rows: pl.DataFrame, name: str, title: str, labels: Mapping[str, str]) -> Chart:
    """From one column's rows of a profile: each cluster's mean, or its share of each category."""
    rows = rows.filter(pl.col("cluster") <= MOST_CLUSTERS)
    chart = Chart(f"{name} by cluster", f"{title} by cluster", "bars", [], y_label="Share of the cluster", percent="y")
    common = rows.unique("category", maintain_order=True).sort("overall", descending=True, maintain_order=True)
    if common.height > 2:
        shown = rows.filter(pl.col("category").is_in(common["category"][:_MOST_CATEGORIES].to_list()))
        series = [
            Series(
                plain_name(n),
                [labels.get(each, each) for each in own["category"]],
                own["share"].to_numpy().tolist(),
                colour=n - 1,
            )
            for (n,), own in shown.group_by("cluster", maintain_order=True)
        ]
        about = f"The {_MOST_CATEGORIES} commonest categories." * (common.height > _MOST_CATEGORIES)
        return replace(chart, series=series, about=about)
    category, overall = common.select("category", "overall").row(-1)
    own = rows if category is None else rows.filter(category=category)
    if category is None:
        chart = replace(chart, y_label=f"Mean {title}", percent="")
        y, low, high = own.select("mean", "low", "high").to_numpy().T
    else:
        chart = replace(chart, y_label=f"Share with {labels.get(category, category)}")
        totals = rows.group_by("cluster", maintain_order=True).agg(pl.col("n").sum())["n"].to_numpy()
        y = own["share"].to_numpy()
        low, high = wilson(y, np.where(own["exact"], np.maximum(totals, 1), np.nan))
    bars = Series("", list(map(plain_name, own["cluster"])), y.tolist(), low.tolist(), high.tolist())
    return replace(chart, series=[bars], baseline=("Overall", overall or 0.0), about="With 95% intervals.")


def heat(profile: pl.DataFrame, tests: pl.DataFrame, columns: Columns) -> Chart:
    clusters, names, figure = _leading(profile, tests, columns)
    rows = [
        Series(name, list(map(plain_name, clusters)), row.tolist())
        for name, row in zip(names, figure("effect").T, strict=True)
    ]
    return Chart(
        "heat",
        "What sets each cluster apart",
        "heat",
        rows,
        about="The gap from all rows, in standard deviations.",
    )


def means(profile: pl.DataFrame, tests: pl.DataFrame, columns: Columns) -> Chart:
    clusters, names, figure = _leading(profile, tests, columns)
    effect, share, overall = figure("effect"), figure("share"), figure("overall")
    with np.errstate(divide="ignore", invalid="ignore"):
        half = np.abs((figure("high") - figure("mean")) * effect / (figure("mean") - overall))
        half = np.where(
            np.isnan(share), half, 1.96 * share * np.sqrt((1 - share) / figure("n") / (overall * (1 - overall)))
        )
    x = np.arange(len(names), dtype=float).tolist()
    series = [
        Series(plain_name(n), x, e.tolist(), (e - h).tolist(), (e + h).tolist(), colour=n - 1)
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
    columns: Columns,
    draw: Callable[[Floats], list[Floats]],
    key: Callable[[list[str]], str],
) -> Chart:
    """One figure for each cluster, from its standing on each term, from 0 to 1. A stroke is complex numbers."""
    clusters, names, figure = _leading(profile, tests, columns)
    series = []
    for i, (number, effect) in enumerate(zip(clusters, np.nan_to_num(figure("effect")), strict=True)):
        origin = 2.6 * (i % 4) - 3j * (i // 4)
        path = (
            np.concatenate([np.append(stroke, complex(np.nan, np.nan)) for stroke in draw((np.tanh(effect) + 1) / 2)])
            + origin
        )
        series.append(Series("", path.real.tolist(), path.imag.tolist(), colour=number - 1))
        series.append(Series("", [origin.real], [origin.imag - 1.45], labels=[plain_name(number)]))
    return Chart(name, title, "lines", series, key(names), bare=True)


def stars(profile: pl.DataFrame, tests: pl.DataFrame, columns: Columns) -> Chart:
    def star(levels: Floats) -> list[Floats]:
        tips = (0.15 + 0.95 * levels) * 1j * np.exp(-2j * np.pi * np.arange(len(levels)) / len(levels))
        return [np.append(tips, tips[0]), *(np.array([0, tip]) for tip in tips)]

    return _glyphs(
        "stars",
        "Star glyphs",
        profile,
        tests,
        columns,
        star,
        lambda names: f"Clockwise from the top: {', '.join(names)}",
    )


def faces(profile: pl.DataFrame, tests: pl.DataFrame, columns: Columns) -> Chart:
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
        columns,
        face,
        lambda names: "; ".join(map(": ".join, zip(features, names, strict=False))),
    )
