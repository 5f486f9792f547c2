"""Cutting a fitted hierarchy at another place."""

from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Floats
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.clustering import hierarchy
from segment.clustering.record import ClusteringRecord
from segment.clustering.running import assign, numbering
from segment.registry.points import Points


def recut(
    record: ClusteringRecord, linkage: Floats, points: Points, k: int | None, height: float | None
) -> ClusteringRecord:
    if (k is None) == (height is None) or (k is not None and k not in range(1, len(linkage) + 2)):
        raise SegmentError(f"Give either a height, or a k from 1 to {len(linkage) + 1:,}.")
    leaves = hierarchy.cut_into(linkage, k) if k else hierarchy.cut_at(linkage, height or 0)
    first_copy = record.fit["first_copy"]
    own = leaves if first_copy is None else leaves[first_copy]
    if first_copy is not None and len(rest := np.flatnonzero(first_copy < 0)):
        own[rest] = assign(None, points.take(rest), None, {}, None, (record.fit["rows"], leaves))
    numbers = numbering(own, int(leaves.max()) + 1, points)
    labels = record.fit["labels"].astype(np.int32)
    labels[labels >= 0] = numbers[own]
    parts = [part for part in record.fit["parts"] if part.name != "selection"]
    fit = Contents(**record.fit.items | {"labels": labels, "leaf_numbers": numbers[leaves], "parts": parts})
    sizes = np.bincount(numbers[own], points.frequency, len(numbers)).tolist()
    stale: dict[str, Any] = dict.fromkeys(("profile", "quality", "stability", "compared", "rules"))
    return msgspec.structs.replace(record, numbers=numbers[:-1].tolist(), sizes=sizes, fit=fit, names={}, **stale)
