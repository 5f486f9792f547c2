"""A table of counts, from two nominal columns or from columns that already hold counts."""

from itertools import compress
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, listed


class Crosstab(NamedTuple):
    counts: Floats
    rows: list[str]
    columns: list[str]
    titles: tuple[str, str]
    row_of: Ints  # for each input row; -1 if its row of the table is empty
    empty: list[str]


def crosstab(design: sg.Design) -> Crosstab:
    points = design.points
    nominal, numbers = np.flatnonzero(~points.continuous), np.flatnonzero(points.continuous)
    cases = points.frequency
    two_nominal = len(nominal) == 2 and not len(numbers)
    already_counted = len(nominal) <= 1 and len(numbers) > 1
    if not (two_nominal or already_counted):
        raise sg.SegmentError(
            "Correspondence analysis takes two nominal columns, or columns of counts with at most one of row names, "
            f"but got {listed(points.names, most=6)}. Choose with columns=, name a column of counts as frequency=, "
            "or declare numbered categories nominal."
        )
    if len(nominal):
        rows, row_of = points.categories[nominal[0]], points.values[:, nominal[0]].astype(np.intp)
    else:
        rows, row_of = design.labels or tuple(f"Row {i + 1}" for i in range(len(points))), np.arange(len(points))
    if already_counted:
        columns, values = tuple(points.names[j] for j in numbers), points.values[:, numbers]
        if negative := [name for name, column in zip(columns, values.T, strict=True) if (column < 0).any()]:
            raise sg.SegmentError(f"Counts cannot be negative, as in {listed(negative, most=4)}. Use method='pca'.")
        values = values if cases is None else values * cases[:, None]
        counts = np.column_stack([np.bincount(row_of, column, len(rows)) for column in values.T])
        titles = ("Rows", "Columns")
    else:
        columns, titles = points.categories[1], (points.names[0], points.names[1])
        sg.require_memory(64 * len(rows) * len(columns), "This table", "Merge rare categories.")
        cells = row_of * len(columns) + points.values[:, 1].astype(np.intp)
        counts = np.bincount(cells, cases, len(rows) * len(columns)).reshape(len(rows), -1)

    has_row, has_column = np.asarray(counts.any(1)), np.asarray(counts.any(0))
    if min(has_row.sum(), has_column.sum()) < 2:
        raise sg.SegmentError("The table needs two rows and two columns that hold counts. Choose other columns.")
    return Crosstab(
        counts[has_row][:, has_column].astype(float),
        list(compress(rows, has_row)),
        list(compress(columns, has_column)),
        titles,
        row_of if has_row.all() else np.where(has_row, has_row.cumsum() - 1, -1)[row_of],
        [*compress(rows, ~has_row), *compress(columns, ~has_column)],
    )
