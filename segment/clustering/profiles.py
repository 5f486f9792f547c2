"""How clusters differ in each column, in its original units."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.tails import log_chi_square, log_f
from segment.base.wording import figure, listed, percent
from segment.base.work import in_parallel
from segment.clustering.centres import counts_by_cluster, totals_by_cluster
from segment.columns.column import Column
from segment.columns.encoding import Feature, floats_of
from segment.outcomes.ranking import mean_interval

_FIGURES = ("n", "mean", "sd", "low", "high", "share", "overall", "effect")
_PROFILE = {"cluster": pl.Int64, "column": pl.String, "category": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
_TESTS = {
    "column": pl.String,
    "test": pl.String,
    **dict.fromkeys(("strength", "statistic", "df", "df2", "p"), pl.Float64),
}
_MOST_CATEGORIES = 30
_NOTABLE = 0.3  # in standard deviations


def describe(
    features: Sequence[Feature], labels: Ints, k: int, frequency: Floats | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The profile of each cluster, and each column's test. `effect` is the gap from all rows, in their SDs."""

    def of(feature: Feature) -> tuple[pl.DataFrame, dict[str, Any]]:
        values = floats_of(feature)
        work = _categorical if feature.column.is_categorical else _continuous
        return work(feature.column, np.where(np.isinf(values), np.nan, values), labels, k, frequency)

    done = in_parallel(of, features, len(labels))
    profile = pl.concat([pl.DataFrame(schema=_PROFILE), *(part for part, _ in done)]).sort(
        "cluster", maintain_order=True
    )
    tests = pl.DataFrame([test for _, test in done], _TESTS).fill_nan(None)
    return profile.fill_nan(None), tests.sort("strength", descending=True, nulls_last=True, maintain_order=True)


def _rows(column: str, k: int, categories: Sequence[str | None], **figures: Any) -> pl.DataFrame:
    shape = (k, len(categories))
    filled = {name: np.broadcast_to(figures.get(name, np.nan), shape).ravel() for name in _FIGURES}
    keys = {
        "cluster": np.repeat(np.arange(1, k + 1), shape[1]),
        "column": [column] * (k * shape[1]),
        "category": [*categories] * k,
    }
    return pl.DataFrame(keys | filled, _PROFILE)


def _continuous(
    column: Column, values: Floats, labels: Ints, k: int, frequency: Floats | None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    n, mean, squares = totals_by_cluster(values, labels, k, frequency)
    with np.errstate(divide="ignore", invalid="ignore"):
        grand = np.nansum(n * mean) / n.sum()
        between, within = np.nansum(n * (mean - grand) ** 2), squares.sum()
        sd, df = np.sqrt(squares / np.where(n > 1, n - 1, np.nan)), np.array([np.count_nonzero(n) - 1.0])
        statistic, df2 = between / df / (within / (n.sum() - df - 1)), n.sum() - df - 1
        (low, high), effect = mean_interval(mean, sd, n), (mean - grand) / np.sqrt((between + within) / n.sum())
        test = {"strength": between / (between + within), "statistic": statistic[0], "df": df[0], "df2": df2[0]}
    figures = {"n": n, "mean": mean, "sd": sd, "low": low, "high": high, "effect": effect}
    grand = (
        grand if grand**2 > 1e-24 * (between + within) / max(n.sum(), 1) else 0.0
    )  # as of z-scores, but for rounding
    rows = _rows(column.name, k, [None], overall=grand, **{name: part[:, None] for name, part in figures.items()})
    return rows, test | {"column": column.name, "test": "F", "p": math.exp(log_f(statistic, df, df2)[0])}


def _categorical(
    column: Column, codes: Floats, labels: Ints, k: int, frequency: Floats | None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    return of_counts(
        column.name, column.categories, counts_by_cluster(codes, len(column.categories), labels, k, frequency)
    )


def of_counts(
    name: str, categories: Sequence[str], counts: Floats, every: bool = False
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The profile and the test of a table of clusters by categories: of `every` one, or else of the commonest."""
    with np.errstate(divide="ignore", invalid="ignore"):
        share, overall = counts / counts.sum(1, keepdims=True), counts.sum(0) / counts.sum()
        expected = counts.sum(1, keepdims=True) * overall
        statistic = np.nansum((counts - expected) ** 2 / expected)
        effect = (share - overall) / np.sqrt(overall * (1 - overall))
        sides = int(np.count_nonzero(counts.sum(1))) - 1, int(np.count_nonzero(overall > 0)) - 1
        # Goodman and Kruskal's tau: like eta squared, the share of the column's variation that clusters account for.
        strength = (np.nansum(share * counts) / counts.sum() - overall @ overall) / (1 - overall @ overall)
    df = max(sides[0], 0) * max(sides[1], 0)
    p = math.exp(log_chi_square(np.array([statistic]), np.array([df]))[0])
    kept = np.sort(np.argsort(-counts.sum(0), kind="stable")[: None if every else min(_MOST_CATEGORIES, sides[1] + 1)])
    figures = {"n": counts[:, kept], "share": share[:, kept], "overall": overall[kept], "effect": effect[:, kept]}
    rows = _rows(name, len(counts), [categories[j] for j in kept], **figures).fill_nan(None)
    return rows, {"column": name, "test": "chi-square", "strength": strength, "statistic": statistic, "df": df, "p": p}


def traits_of(profile: pl.DataFrame, columns: dict[str, Column], sizes: Floats, shares: Floats) -> list[str]:
    """For each cluster, the few columns in which it stands out most from the others, if any."""
    # A share of the few who answered would pass for a share of the cluster.
    profile = profile.filter(
        2 * pl.col("n").sum().over("cluster", "column") >= pl.Series(sizes).gather(profile["cluster"] - 1)
    )
    others = pl.lit(pl.Series(np.maximum(1 - shares, 0.05)).gather(profile["cluster"] - 1))
    # What a cluster has reads better than what it lacks, so a lack must be the stronger by a clear margin.
    lacking = pl.col("category").is_not_null() & (pl.col("effect") < 0)
    strength = pl.col("effect").abs() * pl.when(lacking).then(0.8).otherwise(1)
    notable = profile.filter(strength >= _NOTABLE * others).sort(strength, descending=True, maintain_order=True)
    notable = notable.unique(["cluster", "column"], keep="first", maintain_order=True)
    traits: list[list[str]] = [[] for _ in shares]
    # Columns with the very same figures are one fact, recorded twice.
    for row in notable.unique(["cluster", "effect", "overall"], keep="first", maintain_order=True).iter_rows(
        named=True
    ):
        if len(found := traits[row["cluster"] - 1]) < 3:
            found.append(_trait(row, columns[row["column"]]))
    return [listed(found) for found in traits]


def _trait(row: dict[str, Any], column: Column) -> str:
    if row["category"] is not None:
        verb = "is" if row["effect"] > 0 else "is less often" if row["share"] or not row["exact"] else "is never"
        share = percent(row["share"], 0) if row["exact"] else f"about {row['share']:.0%}"
        shares = f"{share} against {percent(row['overall'], 0)}"
        return f"{column.title} {verb} {column.labels.get(row['category'], row['category'])} ({shares})"
    words = ("early", "late") if column.is_temporal else ("low", "high")
    own, overall = (
        column.spell(round(row[name])) if column.is_temporal else figure(row[name]) for name in ("mean", "overall")
    )
    return f"{words[row['effect'] > 0]} {column.title} ({'about ' * (not row['exact'])}{own} against {overall})"
