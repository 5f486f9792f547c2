"""The test that CHAID merges and splits by."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Floats

_LEAST = -1e300  # a similarity must stay finite


class Significance(NamedTuple):
    """A test's result, with an entry for each table.

    Parameters
    ----------
    statistic, df, df2 : array of shape (tables,)
        `df2` is NaN for a test with one kind of degrees of freedom.
    log_p : array of shape (tables,)
        The natural logarithm of the unadjusted p-value.

    Examples
    --------
    >>> statistic, df = np.array([3.84]), np.array([1.0])
    >>> found = plugin.Significance(statistic, df, df * np.nan, plugin.log_chi_square(statistic, df))
    >>> np.exp(found.log_p).round(2)
    array([0.05])
    """

    statistic: Floats
    df: Floats
    df2: Floats
    log_p: Floats


class Association(ABC):
    """A test of whether groups differ in the outcome. A merger is given one, and an outcome defines one.

    A subclass gives `name` and `test`. The other methods follow from those, and may be overridden for speed. Cells are
    laid out as in `CountTable`, and a group whose cells are all zero is absent.

    Attributes
    ----------
    name : str
        The statistic's name, as it is printed.

    Examples
    --------
    >>> def merge(table, test, settings):
    ...     return np.arange(len(table.n)) * (test.p(table.cells) < 0.05)
    >>> sg.register(sg.Merger("all_or_none", merge))
    >>> sg.tree(students, "retained", ["load"], merger="all_or_none").stats["leaves"]
    2
    """

    name: str = "statistic"

    @abstractmethod
    def test(self, cells: Floats) -> Significance:
        """For an array of shape (columns, groups, tables), so that `n, events = cells` unpacks the columns."""

    def effective(self, cells: Floats) -> Floats:
        """For cells laid out as in `test`: the unweighted ones that would tell as much as these do."""
        return cells

    def run(self, cells: Floats) -> Significance:
        """For a stack of tables, of shape (tables, groups, columns)."""
        return self.test(np.ascontiguousarray(cells.T))

    def log_p(self, cells: Floats) -> Floats:
        """The log p-value of each table in a stack of shape (tables, groups, columns)."""
        return self.run(cells).log_p

    def p(self, cells: Floats) -> float:
        """The p-value of one table, of shape (groups, columns)."""
        return float(np.exp(self.log_p(np.asarray(cells, float)[None])[0]))

    def similarity(self, first: Floats, second: Floats) -> Floats:
        """A finite figure that rises with the p-value of a pair of groups, each of shape (columns, ...)."""
        pairs = np.stack(np.broadcast_arrays(first, second), axis=1)
        return np.maximum(self.test(pairs.reshape(len(pairs), 2, -1)).log_p, _LEAST).reshape(pairs.shape[2:])

    def similarity_at(self, p: float) -> float:
        """The similarity of a pair that has this p-value."""
        return float(np.log(p))

    def least_log_p(self, cells: Floats, groups: Floats) -> Floats:
        """A floor under each table's log p-value once it is merged into so many `groups`, of shape (tables, ...)."""
        return np.full(groups.shape, -np.inf)
