"""A tree, bins, a scorecard or a clustering by centres as one SELECT."""

from collections.abc import Mapping
from typing import Annotated

import polars as pl

import segment as sg
from segment.plugin import Column


class SqlSettings(sg.Settings, frozen=True):
    table: Annotated[str, sg.about("The table to score.")] = "data"
    dialect: Annotated[str | None, sg.about("One of sqlglot's dialects, such as postgres, duckdb, sqlite or tsql.")] = (
        None
    )
    into: Annotated[str | None, sg.about("For bins: labels, numbers or woe. Default: as they were fitted.")] = None


def select(
    model: sg.Model | Mapping[str, Column],
    settings: SqlSettings,
    types: Mapping[str, pl.DataType] | None = None,
    in_place: bool = False,
) -> str:
    """An engine that will run the query knows the table's `types`, and may ask for just some columns, by alias."""
    from segment_sql import clusters, queries, reading  # sqlglot is slow to import

    if isinstance(model, Mapping):
        return reading.columns_query(model, settings.table, str(settings.dialect), types or {})
    if isinstance(model, sg.Binning):
        return queries.bins_query(model, settings.table, settings.dialect, settings.into, types, in_place)
    if settings.into is not None:
        raise sg.SegmentError(f"into= applies to bins, and this is a {model.kind}. Leave it out.")
    if isinstance(model, sg.Scorecard):
        return queries.scorecard_query(model, settings.table, settings.dialect, types)
    if isinstance(model, sg.Tree):
        return queries.tree_query(model, settings.table, settings.dialect, types)
    assert isinstance(model, sg.Clustering)
    return clusters.clusters_query(model, settings.table, settings.dialect, types)


@sg.hookimpl
def segment_exporters() -> list[sg.Exporter]:
    summary, models = "A SELECT that scores a table", ("tree", "binning", "scorecard", "clustering")
    return [sg.Exporter("sql", select, summary, settings=SqlSettings, suffixes=("sql",), models=models)]
