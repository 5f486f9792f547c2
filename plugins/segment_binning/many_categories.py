"""A column of many categories. No one grouping of it survives a correction for all that could have been tried, so it
is judged by its unmerged table, and grouped by figures that are shrunk towards the whole (empirical Bayes).
"""

import math
from dataclasses import replace

import numpy as np

import segment as sg

_MANY = 8
_FEWEST = 10  # cases; smaller categories are tested as one


def steadied(column: sg.Distribution, alpha: float) -> sg.Distribution | None:
    """The column with shrunken cells; or None, if it has few categories or they do not clearly differ."""
    table = column.table
    if table.ordered or len(table.cells) < _MANY or alpha == 1 or table.task.association is None:
        return None
    n, cells = table.n, table.cells
    tested = np.vstack([cells[n >= _FEWEST], cells[n < _FEWEST].sum(0)])
    tested = tested[table.task.cases(tested) > 0]
    if len(tested) < 2:
        return None
    statistic, df, df2, log_p = (float(x[0]) for x in table.task.association("pearson").run(tested[None]))
    if not log_p < math.log(alpha / 2):  # the other half is for the best grouping
        return None
    # What the test finds beyond chance is the categories' own spread, which says how many cases the whole is worth.
    ratio = statistic / df if math.isnan(df2) else statistic
    prior = n.sum() / len(tested) / max(ratio - 1, 1e-3)
    shrunk = (cells + prior * cells.sum(0) / n.sum()) * (n / (n + prior))[:, None]
    return replace(column, table=replace(table, cells=shrunk))
