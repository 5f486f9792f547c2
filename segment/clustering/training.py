"""The rows that a clustering was made from. A fitted model holds them, and a loaded one is given them again."""

from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.clustering.record import ClusteringRecord
from segment.io.table import Table
from segment.proximity.preparing import Prepared, prepare
from segment.registry.point_contracts import Clusterer
from segment.registry.points import Points


@dataclass(frozen=True)
class Training:
    table: Table
    prepared: Prepared
    covariates: Points | None


def training_of(record: ClusteringRecord, table: Table, method: Clusterer) -> Training:
    """Refuses a table whose size, centres or spreads are not those of the record."""
    other = SegmentError(f"The clusters were not made from {table.name}. Give the training data.")
    kept, used, roles = np.flatnonzero(record.fit["labels"] >= 0), table, record.roles
    if record.options.between == "rows":
        if table.frame.height != len(record.fit["labels"]):
            raise other
        used = table.take(kept)
    if record.space.columns:
        roles = msgspec.structs.replace(roles, columns=tuple(table.resolve(c.name) for c in record.space.columns))
    settings = record.measure_settings if record.options.measure else {}
    prepared = prepare(used, roles, record.options, method.takes, settings)
    ours, theirs = ([(term.centre, term.spread) for term in space.terms] for space in (prepared.space, record.space))
    if len(ours) != len(theirs) or len(prepared.points) != len(kept) or not np.allclose(ours, theirs):
        raise other
    return Training(table, prepared, record.covariates.conform(used)[0] if record.covariates else None)


def row_names(record: ClusteringRecord, held: Training | None) -> list[str] | None:
    """Of the things that were clustered, if they have any."""
    if record.options.between == "columns":
        return [term.name for term in record.space.terms]
    names = held.prepared.names if held else None
    return None if names is None else names.cast(pl.String).fill_null("").to_list()
