"""What an outcome is shown of a finished tree, and what it says in return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import polars as pl

from segment.base.page import Chart, Sheet
from segment.outcomes.totals import Totals


class HeldOut(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A tree's figures on rows that it was not grown on. Lists follow the tree's nodes.

    Parameters
    ----------
    folds : int
        0 for a test sample.
    n, risk, risk_se, baseline_risk : float
        The cases, their mean loss and its standard error, and the loss of predicting the same for everyone.
    cases, estimates, recurrence : list
        Each node's held-out cases and estimate, and how often its split was found again.
    figures : dict
        What `Response.assess` returned.
    notes : list of str
        On reading the test sample.
    cells : list
        Of a test sample: each node's sums, about the root's centre.
    found_again : list
        The share of regrown trees that set much the same cases apart.
    own_rows : bool
        The test sample is the tree's training data.
    sizes, ceiling : list of (int, float), float or None
        The held-out quality of a tree of each number of segments; and that of boosting, if asked for.

    Examples
    --------
    >>> plugin.HeldOut(10, 400, 0.2, 0.02, 0.3, [400], [0.3]).method
    '10-fold cross-validation'
    """

    folds: int
    n: float
    risk: float
    risk_se: float
    baseline_risk: float
    cases: list[float]
    estimates: list[float | None]
    recurrence: list[float | None] = []
    figures: dict[str, Any] = {}
    notes: list[str] = []
    cells: list[list[float]] = []
    found_again: list[float] = []
    own_rows: bool = False
    sizes: list[tuple[int, float]] = []
    ceiling: float | None = None

    @property
    def method(self) -> str:
        """How the rows were held out, in words."""
        return f"{self.folds}-fold cross-validation" if self.folds else "a test sample"


class Quality(NamedTuple):
    """The one held-out figure by which trees of different sizes are compared. More is better.

    Parameters
    ----------
    name : str
        In prose.
    figure : str, optional
        Its key in what `Response.assess` returns. By default it is the share of the loss that the tree removes.
    chance : float, optional
        What a lone root scores.

    Examples
    --------
    >>> plugin.Quality("AUC", "auc", 0.5).chance
    0.5
    """

    name: str
    figure: str = ""
    chance: float = 0


class Segments(NamedTuple):
    """A tree's leaves by falling estimate, for a `Response` to describe.

    Parameters
    ----------
    frame : DataFrame
        Their `node`, `rule` and `n`; and `segment`, if any is named.
    totals : Totals
        Their sums. Under a mask these are stand-ins, and the core marks the sheets and figures as approximate.
    about : str
        "about " if they are stand-ins, for a finding to put before its figures; otherwise empty.
    min_cell : float
        The smallest count that may be shown.
    held_out : HeldOut or None
        If the tree has been validated.
    hidden : sequence of int
        The nodes that a mask allows no figure of.
    label : callable
        (node) -> what to call it in a chart: its name, or a short rule.

    Examples
    --------
    >>> def describe(segments):
    ...     return plugin.Account(findings=[f"There are {segments.frame.height} segments."])
    >>> describe(plugin.Segments(pl.DataFrame({"node": [1, 2]}), None, "", 0, None)).findings
    ['There are 2 segments.']
    """

    frame: pl.DataFrame
    totals: Totals
    about: str
    min_cell: float
    held_out: HeldOut | None
    hidden: Sequence[int] = ()
    label: Callable[[int], str] = str


@dataclass(frozen=True)
class Account:
    """What an outcome adds to a tree, or to its validation.

    Parameters
    ----------
    stats, tables : mapping
        Added to the model's own. A large table may be a function that makes it.
    findings : sequence of str
        Sentences for the top of the page.
    figures : mapping of str to str
        Labelled figures, as they are printed.
    parts : sequence of Sheet or Chart
        For the page and the report; or a function that makes them, if they are costly.

    Examples
    --------
    >>> plugin.Account(stats={"spread": 0.4}, figures={"Spread": "40%"}).stats
    {'spread': 0.4}
    """

    stats: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pl.DataFrame | Callable[[], pl.DataFrame]] = field(default_factory=dict)
    findings: Sequence[str] = ()
    figures: Mapping[str, str] = field(default_factory=dict)
    parts: Sequence[Sheet | Chart] | Callable[[], Sequence[Sheet | Chart]] = ()

    def table_makers(self) -> dict[str, Callable[[], pl.DataFrame]]:
        """A function for each of its tables."""
        return {name: table if callable(table) else table.clone for name, table in self.tables.items()}

    @cached_property
    def shown(self) -> Sequence[Sheet | Chart]:
        """Its parts."""
        return self.parts() if callable(self.parts) else self.parts
