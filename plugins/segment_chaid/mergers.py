"""The two bundled ways to group a predictor's categories."""

from typing import Annotated

import numpy as np

import segment as sg
from segment.plugin import Flags, Floats, Ints
from segment_chaid.merging import Merging

_MOST_TO_ENUMERATE = 12


class KassSettings(sg.Settings, frozen=True):
    alpha_merge: Annotated[float, sg.about("Groups are merged while their p-value is above this.", gt=0, le=1)] = 0.05
    resplit: Annotated[bool, sg.about("Split a merged group again where its parts differ at alpha_merge.")] = False


def kass(tables: sg.CountTables, test: sg.Association, settings: KassSettings) -> Ints:
    """Merge the permitted pair with the largest p-value until that is significant, or two groups remain."""
    merging, threshold = Merging(tables, test), test.similarity_at(settings.alpha_merge)
    seen: set[tuple[int, bytes]] = set()
    for merged, grown in merging.steps(2, threshold):
        if settings.resplit:
            for table, group in zip(merged, grown, strict=True):
                _resplit(merging, int(table), int(group), threshold, seen)
    return merging.leaders


def _resplit(merging: Merging, table: int, group: int, threshold: float, seen: set[tuple[int, bytes]]) -> None:
    """Divide the group in two where that is most significant. No grouping is made twice, so this cannot cycle."""
    leaders = merging.leaders[table].copy()
    members = np.flatnonzero(leaders == group)
    if len(members) < 3:
        return
    cells = merging.tables.cells[table, members]
    sides = _divisions(cells, bool(merging.tables.ordered[table]), merging.tables.task)
    similarity = merging.test.similarity((sides @ cells).T, (~sides @ cells).T)
    best = sides[similarity.argmin()]
    for part in (members[best], members[~best]):
        leaders[part] = part[0]
    if similarity.min() <= threshold and (table, leaders.tobytes()) not in seen:
        seen.add((table, leaders.tobytes()))
        merging.regroup(np.array([table]), leaders[None])
        merging.rescore(np.array([table]))


def _divisions(cells: Floats, ordered: bool, task: sg.Task) -> Flags:
    """Two-way divisions to try: all of them, or else the cuts of an order that is the best for two classes or means."""
    size = len(cells)
    if not ordered and size <= _MOST_TO_ENUMERATE:
        return ((np.arange(1, 2 ** (size - 1))[:, None] >> np.arange(size)) % 2).astype(bool)
    rank = np.arange(size)
    if not ordered:
        n = task.cases(cells)[:, None]
        profiles = cells[:, 2:3] / cells[:, 1:2] if task.outcome == "amounts" else cells[:, : task.classes or None] / n
        centred = profiles - (profiles * n).sum(0) / n.sum()
        direction = np.linalg.svd(centred * np.sqrt(n), full_matrices=False)[2][0]
        rank = (centred @ direction).argsort(kind="stable").argsort()
    return rank < np.arange(1, size)[:, None]


def exhaustive(tables: sg.CountTables, test: sg.Association, settings: sg.Settings) -> Ints:
    """Merge down to two groups. Keep the grouping, the unmerged one included, whose whole table has the least p."""
    merging = Merging(tables, test)
    best, least = merging.leaders.copy(), test.log_p(tables.cells)
    for merged, _ in merging.steps(2):
        log_p = test.log_p(merging.grouped(merged))
        better = log_p <= least[merged]  # of equals, the one with fewer groups
        best[merged[better]], least[merged[better]] = merging.leaders[merged[better]], log_p[better]
    return best
