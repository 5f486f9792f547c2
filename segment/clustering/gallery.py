"""Which charts a clustering can draw."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from segment.base.page import Chart
from segment.base.words import retitled
from segment.clustering import profile_charts, row_charts
from segment.clustering.dendrogram import dendrogram
from segment.clustering.masking import shown_profile
from segment.clustering.record import ClusteringRecord
from segment.clustering.training import Training, row_names
from segment.columns.column import Column

_REPORTED = ("dendrogram", "heat", "scatter", "silhouette")
_COLUMNS_REPORTED = 8


def chart_makers(record: ClusteringRecord, held: Training | None, min_cell: float) -> dict[str, Callable[[], Chart]]:
    numbers, columns = record.own_labels + 1, {column.name: column for column in record.space.columns}
    found: dict[str, Callable[[], Chart]] = {}
    if len(linkage := record.fit.items.get("linkage", ())):
        names = None if min_cell or len(numbers) != len(linkage) + 1 else row_names(record, held)
        found["dendrogram"] = partial(dendrogram, linkage, record.fit["leaf_numbers"], names, min_cell)
    points = held.prepared.points if held and not min_cell else None
    if points:
        if record.has_columns:
            found["scatter"] = partial(row_charts.scatter, points, numbers, record.space.columns)
        makers = [row_charts.parallel, row_charts.andrews] if record.has_columns else []
        makers += [row_charts.silhouette] if record.k > 1 else []
        found |= {make.__name__: partial(make, points, numbers) for make in makers}
        if "dendrogram" in found:
            leaves = replace(points, values=record.fit["rows"], frequency=None)
            found["ordered_heat"] = partial(
                row_charts.ordered_heat, leaves, record.fit["leaf_numbers"], linkage, names, record.has_columns
            )
    if record.k > 1 and record.profile and (shown := shown_profile(record, min_cell)).profile.height:
        drawn = (profile_charts.heat, profile_charts.means, profile_charts.stars, profile_charts.faces)
        found |= {make.__name__: partial(make, shown.profile, shown.tests, columns) for make in drawn}
        present = set(shown.profile["column"])
        for column in (columns[name] for name in shown.tests["column"] if name in present):
            if points and not column.is_categorical:
                make = partial(row_charts.distribution, points, numbers, points.columns.index(column.name), column)
            elif column.is_categorical or not column.is_temporal:
                make = partial(_by_cluster, shown.profile, column)
            else:
                continue  # a mean date is no bar
            found[f"{column.name} by cluster"] = make
    titles = {column.name: column.title for column in columns.values()} | record.titles
    return {name: partial(lambda make: retitled(make(), titles), make) for name, make in found.items()}


def _by_cluster(profile: pl.DataFrame, column: Column) -> Chart:
    return profile_charts.by_cluster(profile.filter(column=column.name), column.name, column.title, column.labels)


def reported(makers: dict[str, Callable[[], Chart]]) -> list[Chart]:
    """The overviews, and the columns in which the clusters differ most."""
    of_columns = [name for name in makers if name.endswith(" by cluster")][:_COLUMNS_REPORTED]
    return [makers[name]() for name in (*_REPORTED, *of_columns) if name in makers]
