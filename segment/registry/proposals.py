"""What a splitter returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from segment.base.arrays import Floats, Ints


class Stop(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a node is a leaf.

    Parameters
    ----------
    reason : str
        Shown with the node.
    note : str, optional
        Shown among the tree's notes.

    Examples
    --------
    >>> sg.Proposal(0.0, stop=sg.Stop("too few events")).stop.reason
    'too few events'
    """

    reason: str
    note: str = ""


class Cuts(NamedTuple):
    """What a discretizer returns if its cuts must stand exactly where it says, even around an empty bin.

    Parameters
    ----------
    points : sequence of float
        A value equal to one goes below it.

    Examples
    --------
    >>> sg.register(sg.Discretizer("adult", lambda column, settings: plugin.Cuts([21.5]), targets=()))
    >>> sg.discretize(students, "age", method="adult").cuts
    {'age': [21.5]}
    """

    points: Sequence[float]


class Proposal(NamedTuple):
    """A way to split one node by one predictor.

    Parameters
    ----------
    merit : float
        The core takes the proposal of greatest merit.
    groups : sequence of int
        From a count table, a group number for each of its rows. From rows of a nominal predictor, an entry for every
        category, -1 where it is absent.
    cuts : sequence of float
        From rows of any other predictor. A value equal to a cut goes below it.
    statistic, statistic_name, df, df2 : optional
        The test, which is only shown.
    log_p : float, optional
        The natural logarithm of the p-value, which is only shown.
    stop : Stop, optional
        The node stays a leaf if this proposal wins.

    Examples
    --------
    >>> sg.Proposal(12.5, groups=[0, 0, 1]).groups
    [0, 0, 1]
    """

    merit: float
    groups: Sequence[int] | Ints = ()
    cuts: Sequence[float] = ()
    statistic: float = math.nan
    statistic_name: str = "statistic"
    df: float = math.nan
    df2: float = math.nan
    log_p: float = math.nan
    stop: Stop | None = None


@dataclass(frozen=True)
class Proposals:
    """A proposal for each of some `CountTables`, as arrays. Indexing it gives one `Proposal`.

    Parameters
    ----------
    merit : array of shape (tables,)
        NaN where there is no proposal.
    groups : integer array of shape (tables, categories)
        Each category's group.
    statistic, df, df2, log_p : array of shape (tables,)
        As in `Proposal`.
    statistic_name : str
        The same for all.

    Examples
    --------
    >>> blank = np.full(1, np.nan)
    >>> sg.Proposals(np.array([2.0]), np.array([[0, 0, 1]]), blank, "gain", blank, blank, blank)[0].merit
    2.0
    """

    merit: Floats
    groups: Ints
    statistic: Floats
    statistic_name: str
    df: Floats
    df2: Floats
    log_p: Floats

    def __getitem__(self, table: int) -> Proposal:
        merit, statistic, df, df2, log_p = (
            float(figures[table]) for figures in (self.merit, self.statistic, self.df, self.df2, self.log_p)
        )
        return Proposal(merit, self.groups[table], (), statistic, self.statistic_name, df, df2, log_p)


class LevelProposals(NamedTuple):
    """The proposals for some `LevelRows`. The core asks for few of them in full.

    Parameters
    ----------
    merit : array of shape (nodes, predictors)
        NaN where there is no proposal.
    proposal : callable
        (node, predictor) -> Proposal.

    Examples
    --------
    >>> found = sg.LevelProposals(np.array([[np.nan, 3.0]]), lambda node, predictor: sg.Proposal(3.0, cuts=[2.5]))
    >>> found.proposal(0, 1).cuts
    [2.5]
    """

    merit: Floats
    proposal: Callable[[int, int], Proposal]


class SurrogateProposal(NamedTuple):
    """A surrogate: a split by another predictor, for rows that a two-way split cannot place.

    Parameters
    ----------
    predictor : int
        Its place in `LevelRows.predictors`.
    agreement : float
        The share of cases that it sends the same way as the split.
    association : float
        The share of the majority rule's errors that it avoids.
    groups : sequence of int
        The child for each category, -1 where it is absent.
    cuts : sequence of float
        The cut, for an ordered predictor.
    reverse : bool
        Values above the cut go to the first child.
    improvement : float, optional
        Counts towards importance.

    Examples
    --------
    >>> plugin.SurrogateProposal(2, agreement=0.9, association=0.75, cuts=[21.0]).reverse
    False
    """

    predictor: int
    agreement: float
    association: float
    groups: Sequence[int] | Ints = ()
    cuts: Sequence[float] = ()
    reverse: bool = False
    improvement: float | None = None
