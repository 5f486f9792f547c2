"""How far apart the clusters lie, and whether the data hold any."""

from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Ints, sample_rows
from segment.clustering.centres import totals_by_cluster, variation
from segment.clustering.evidence import evidence_among_columns, evidence_of
from segment.proximity.widths import silhouette_widths
from segment.registry.points import Points

_EXACT_ROWS = 10_000


class Quality(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    silhouette: float | None
    by_cluster: list[float | None]
    sampled: int | None  # the rows that the silhouette was measured on, if not all
    verdict: str
    grounds: str
    figures: dict[str, float | None]

    def stats(self) -> dict[str, Any]:
        return {"silhouette": self.silhouette, "verdict": self.verdict} | self.figures


def assess(points: Points, labels: Ints, k: int, of_columns: bool, seed: int) -> Quality:
    """`labels` count from 0."""
    rows = sample_rows(len(points), _EXACT_ROWS, seed)
    part = points.take(rows)
    n, means, _ = totals_by_cluster(silhouette_widths(part, labels[rows]), labels[rows], k, part.frequency)
    return Quality(
        float(n @ np.nan_to_num(means) / n.sum()) if n.any() else None,
        [None if np.isnan(mean) else mean for mean in means.tolist()],
        len(rows) if len(rows) < len(points) else None,
        *evidence_among_columns(points) if of_columns and points.table is None else evidence_of(points, seed),
        variation(points, labels, k),
    )
