"""How far two clusterings agree."""

from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.errors import SegmentError
from segment.base.page import Page, Sheet
from segment.base.tabulating import whole_counts
from segment.base.wording import counted, percent
from segment.base.work import require_memory
from segment.clustering.centres import cross_table
from segment.columns.encoding import floats_of, learn
from segment.io.frames import as_series
from segment.io.table import Reading
from segment.models.result import Result


def agreement(first: Any, second: Any) -> Result:
    """How far two clusterings of the same rows agree.

    Parameters
    ----------
    first, second : Clustering or sequence
        Each is a clustering, or a label for each row. Rows that lack either label are left out.

    Returns
    -------
    Result
        Its `stats` are `adjusted_rand`, `rand`, `nmi` and `n`.

    Examples
    --------
    >>> sg.agreement([1, 1, 2, 2], ["b", "b", "a", "a"]).stats["adjusted_rand"]
    1.0
    """
    features = [
        learn(as_series(getattr(each, "labels", each), "labels"), "nominal", Reading()) for each in (first, second)
    ]
    a, b = map(floats_of, features)
    if len(a) != len(b):
        raise SegmentError(f"The two have {len(a):,} and {len(b):,} labels. They must label the same rows.")
    if not (both := ~np.isnan(a) & ~np.isnan(b)).any():
        raise SegmentError("No row has a label in both. Give two clusterings of the same rows.")
    require_memory(40 * np.nanmax(a) * np.nanmax(b), "A table of so many clusters", "Compare fewer.")
    table = cross_table(a[both].astype(int), b[both].astype(int))
    n = table.sum()
    together, in_first, in_second = ((cells * (cells - 1) / 2).sum() for cells in (table, table.sum(1), table.sum(0)))
    pairs = max(n * (n - 1) / 2, 1)
    chance, most = in_first * in_second / pairs, (in_first + in_second) / 2
    entropy = (_entropy(table.sum(1)) + _entropy(table.sum(0))) / 2
    stats = {
        "adjusted_rand": float((together - chance) / (most - chance)) if most != chance else 1.0,
        "rand": float(1 - (in_first + in_second - 2 * together) / pairs),
        "nmi": 2 - _entropy(table) / entropy if entropy else 1.0,
        "n": int(n),
    }
    names = [feature.column.categories for feature in features]
    columns = [whole_counts(f"second {name}", cells) for name, cells in zip(names[1], table.T, strict=False)]
    frame = pl.DataFrame([pl.Series("first", names[0][: len(table)]), *columns])
    sheet = Sheet("table", "Rows in each pair of clusters", frame, printed=True, counts=frame.columns[1:])
    finding = f"The adjusted Rand index is {stats['adjusted_rand']:.2f}, where 0 is chance and 1 is the same clusters."
    figures = {
        "Pairs treated alike (Rand)": percent(stats["rand"]),
        "Normalised mutual information": f"{stats['nmi']:.3f}",
    }
    page = Page(
        "Agreement of two clusterings",
        counted(n, "row"),
        [sheet.backs(finding)],
        {label: sheet.backs(value) for label, value in figures.items()},
        parts=[sheet],
        notes=[] if both.all() else [f"Left out {counted(int((~both).sum()), 'row')} with no label."],
    )
    return Result.of(page, stats)


def _entropy(cells: Floats) -> float:
    shares = cells[cells > 0] / cells.sum()
    return float(-shares @ np.log(shares))
