"""What is added up for an outcome, on any engine, and the sums themselves."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from struct import Struct
from typing import Any, NamedTuple

import msgspec
import numpy as np

from segment.base.arrays import Floats


class Terms(NamedTuple):
    """What each row adds to the cells of its node.

    The core counts the cases in each stratum, and adds up each term there, with frequencies applied. A node's cells
    are therefore the strata's counts, then the strata's sums of the first term, and so on.

    Parameters
    ----------
    sums : sequence
        Expressions in the rows' values, made with arithmetic alone so that every engine can compute them.
    stratum : expression, optional
        Each row's stratum, from 0 to `Response.strata` - 1: its class, say, or its arm.
    details : callable, optional
        Returns more terms, which a node's own figures need but the search for splits does not.

    Examples
    --------
    >>> def terms(rows):
    ...     return plugin.Terms([rows["target"], rows["target"] * rows["target"]], stratum=rows["arm"])
    >>> terms({"target": np.array([2.0, 3.0]), "arm": np.array([0, 1])}).sums[1]
    array([4., 9.])
    """

    sums: Sequence[Any] = ()
    stratum: Any = None
    details: Callable[[], Sequence[Any]] = tuple

    def addends(self, frequency: Any, in_full: bool) -> tuple[list[Any], list[int]]:
        """The distinct things to add up, with None for a plain count; and which of them fills each block of cells."""
        terms = [1, *self.sums, *(self.details() if in_full else ())]
        keys = [term if isinstance(term, int | float) else (id(term),) for term in terms]
        distinct = dict(zip(keys, terms, strict=True))
        addends = [
            frequency if key == 1 else term if frequency is None else term * frequency for key, term in distinct.items()
        ]
        return addends, [list(distinct).index(key) for key in keys]


def among(codes: Any, wanted: Sequence[int]) -> Any:
    """For `Response.terms`: 1 for a row whose code is one of these, and otherwise 0, on any engine.

    Parameters
    ----------
    codes : expression
        A categorical role, as `rows` has it.
    wanted : sequence of int
        The codes that count.

    Examples
    --------
    >>> plugin.among(np.array([0, 1, 2]), [0, 2]).tolist()
    [1, 0, 1]
    """
    if isinstance(codes, np.ndarray):
        return sum((codes == code for code in wanted), np.zeros(len(codes), np.int32))
    import narwhals as nw  # it is slow to import, and only lazy data needs it

    return codes.is_in(list(wanted)).cast(nw.Int64)


class Summary(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The outcome in one node or bin, as it is saved."""

    n: float
    cells: tuple[float, ...]
    centre: float = 0.0


@dataclass(frozen=True)
class Totals:
    """The outcome in several nodes or bins. Indexing it chooses some of them.

    Parameters
    ----------
    n : array of shape (nodes,)
        Their cases.
    cells : array of shape (nodes, columns)
        Their sums, laid out as `Terms` says.
    centre : array of shape (nodes,)
        The value that `rows["centre"]` had in those sums; 0 unless the response is `centred`.

    Examples
    --------
    >>> totals = plugin.Totals(np.array([10.0, 4.0]), np.array([[7.0, 3.0], [1.0, 3.0]]), np.zeros(2))
    >>> totals[[1]].cells
    array([[1., 3.]])
    """

    n: Floats
    cells: Floats
    centre: Floats

    @classmethod
    def of(cls, summaries: Iterable[Summary]) -> "Totals":
        """From nodes' saved summaries."""
        n, cells, centre = zip(*((summary.n, summary.cells, summary.centre) for summary in summaries), strict=True)
        pack = Struct(f"{len(cells[0])}d").pack  # several times as fast as numpy's reading of long tuples
        packed = np.frombuffer(bytearray().join(pack(*row) for row in cells)).reshape(len(n), -1)
        return cls(np.array(n, float), packed, np.array(centre, float))

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, chosen: Any) -> "Totals":
        return Totals(self.n[chosen], self.cells[chosen], self.centre[chosen])

    def summaries(self) -> list[Summary]:
        """As they are saved."""
        return list(map(Summary, self.n.tolist(), map(tuple, self.cells.tolist()), self.centre.tolist()))

    def pooled(self) -> "Totals":
        """All as one. They must share a centre, as the bins of a column do."""
        return Totals(self.n.sum(keepdims=True), self.cells.sum(0, keepdims=True), self.centre[:1])
