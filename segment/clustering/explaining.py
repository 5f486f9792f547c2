"""Clusters as rules that a person can apply."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from segment.base.page import Sheet
from segment.base.wording import percent
from segment.clustering.record import ClusteringRecord
from segment.clustering.scoring import labels_of
from segment.io.table import Reading, Table
from segment.trees.model import Tree
from segment.trees.verb import tree


def rules_tree(record: ClusteringRecord, table: Table, settings: dict[str, Any]) -> Tree:
    target = "cluster" + "_" * max(
        (len(name) - 6 for name in table.frame.columns if name.startswith("cluster")), default=0
    )
    levels: dict[str, Any] = {
        level: [n for n, stated in record.roles.levels.items() if stated == level]
        for level in ("nominal", "continuous")
    }
    levels["nominal"].append(target)
    levels["ordinal"] = {
        n: record.roles.orders.get(n) for n, stated in record.roles.levels.items() if stated == "ordinal"
    }
    least = max(2, min(50, min(record.sizes[1:], default=0) // 3))
    defaults: dict[str, Any] = {
        "max_leaves": 3 * max(record.k, 1),
        "min_child": least,
        "min_parent": 2 * least,
        "intervals": 20,
        "frequency": record.roles.frequency,
    }
    labelled = replace(
        table,
        frame=table.frame.with_columns(labels_of(record).alias(target)),
        readings=table.readings | {target: Reading(labels={str(n): name for n, name in record.names.items()})},
    )
    defaults["predictors"] = [column.name for column in record.space.columns]
    rules = tree(labelled, target, **levels | defaults | settings)
    remarks = rules._record.omissions.remarks
    remarks[:] = [note for note in remarks if note.kind != "leak"]  # the columns are meant to give the cluster away
    return rules


def rules_sheet(rules: Tree) -> Sheet:
    segments = rules.tables["segments"]
    own = rules.predictions[segments["node"]]
    clusters, right = own["prediction"].cast(pl.Int64), own.select(pl.max_horizontal("^p_.*$")).to_series()
    frame = segments.select(clusters.alias("cluster"), "rule", "n", right=right)
    placed = float(np.average(frame["right"], weights=frame["n"]))
    about = f"These rules place {percent(placed, 0)} of the cases in their own cluster."
    headings = {"cluster": "Cluster", "rule": "Who", "n": "Cases", "right": "In that cluster"}
    frame = frame.sort("cluster", "n", descending=[False, True], maintain_order=True)
    # Beside the profiles, the rules' counts could give any count away.
    return Sheet("cluster_rules", "Rules for the clusters", frame, about, ["right"], headings, printed=True).resting_on(
        [1]
    )
