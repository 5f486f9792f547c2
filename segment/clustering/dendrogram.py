"""The chart of a hierarchy."""

from collections.abc import Sequence

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.base.page import Chart, Series
from segment.clustering.naming import MOST_CLUSTERS, MOST_LEAVES, plain_name


def dendrogram(linkage: Floats, numbers: Ints, names: Sequence[str] | None, min_cell: float = 0) -> Chart:
    """On its side. A large tree shows its last merges, and without a mask each leaf says how many rows it holds."""
    size = len(linkage) + 1
    first_shown = max(0, size - MOST_LEAVES) + size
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
        Series(
            plain_name(n) if 0 < n <= MOST_CLUSTERS else "", [x for x, _ in path], [y for _, y in path], colour=n - 1
        )
        for n, path in sorted(strokes.items())
    ]
    if 1 < (k := int(numbers.max())) < min(size, MOST_LEAVES):
        cut = float(linkage[-k : len(linkage) - k + 2, 2].mean())
        series.append(Series(f"Cut into {k}", [cut, cut], [0.5, 0.5 - len(ticks)], reference=True, colour=-1))
    about = f"The last {MOST_LEAVES - 1} merges." if size > MOST_LEAVES else ""
    return Chart(
        "dendrogram",
        "Dendrogram",
        "lines",
        series,
        "Height",
        "",
        about,
        y_ticks=ticks,
        rows=bool(names) or size <= MOST_LEAVES,
    )
