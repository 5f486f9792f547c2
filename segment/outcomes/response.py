"""The contract of an outcome. Trees, bins and engines know an outcome only through it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import isfunction
from types import MappingProxyType
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Flags, Floats, Ints
from segment.base.errors import SegmentError
from segment.base.page import Sketch
from segment.base.tabulating import frame_of
from segment.base.wording import figure, percent
from segment.columns.column import Column
from segment.outcomes.accounts import Account, HeldOut, Quality, Segments
from segment.outcomes.totals import Terms, Totals
from segment.registry.association import Association, Significance
from segment.registry.configured import located
from segment.registry.inputs import Task


class Setup(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a `Response` is told of the data.

    Parameters
    ----------
    columns : dict of str to Column
        By role: "target", and each that the outcome declares.
    event : int or None
        The code of the target's category of interest; None for a continuous target.
    weighted : bool
        Whether there are case weights.
    survey : bool
        Whether they are survey weights, so that tests and intervals must allow for their design effect.
    event_assumed : bool
        The user named no event for a tree, and the core took the rarest class.
    grids : dict of str to list of float
        For each gridded role, its distinct values, rising. A row's code is the place of the first that is not below
        its value, so a new row beyond them all has the code after the last.
    raw_evidence : bool
        Weights of evidence are not shrunk, as in files of format 1.

    Examples
    --------
    >>> left = plugin.Column("left", "nominal", "text", ("no", "yes"))
    >>> plugin.Setup({"target": left}, event=1).columns["target"].categories
    ('no', 'yes')
    """

    columns: dict[str, Column]
    event: int | None = None
    weighted: bool = False
    survey: bool = False
    event_assumed: bool = False
    grids: dict[str, list[float]] = {}
    raw_evidence: bool = False


class Response(ABC):
    """An outcome, set up for one table: what to add up, how to test it, and what the sums mean.

    A subclass gives `terms`, `association`, `estimate` and `loss`. The rest has defaults, and shapes what is shown.
    Every method that takes `Totals` returns an entry for each of its nodes, and may return NaN for an empty one.

    Parameters
    ----------
    setup : Setup
        The columns in each role.
    settings : Settings
        The outcome's own.

    Attributes
    ----------
    measure : str
        The name of the estimate, such as "rate" or "effect". It heads a column in every table.
    is_share : bool
        Whether the estimate is shown as a percentage.
    signed : bool
        Whether such a share may be negative, as a difference may.
    strata : int
        How many strata `terms` divides the rows into.
    centred : bool
        Whether `rows["centre"]` should be near each node's `location`, so that sums about it keep their precision.
    scored : int
        How many columns `search_scores` gives. With 0, splits are sought in the cells themselves.
    quotes_held_out : bool
        Its own findings quote held-out figures, in place of the highest and the lowest training estimate. A tree is
        then validated before it is shown or saved.
    loss_name, loss_is_share : str, bool
        How the mean loss is labelled and shown.
    quality : Quality
        What the curve against the number of segments shows.
    sketch : {"parts", "scale", "bars", "curve"}
        How the shares from `boxes` are drawn: as the parts of one bar, unordered or in order; a bar each; or heights.
    headings : mapping of str to str
        For those of its `columns` whose names would not do.
    name : str
        The outcome's, which the core sets.
    root : Totals
        The sums of all the training rows, from the time that a tree has counted them.

    Examples
    --------
    `segment new-plugin mine --kind outcome` writes a whole one, and the manual explains it.

    >>> issubclass(sg.find("outcome", "amounts").function, plugin.Response)
    True
    """

    measure = "mean"
    is_share = False
    signed = False
    strata = 1
    centred = False
    scored = 0
    quotes_held_out = False
    loss_name = "Mean loss"
    loss_is_share = False
    quality = Quality("share of loss removed")
    sketch: Sketch = "parts"
    headings: Mapping[str, str] = MappingProxyType({})
    name: str
    root: Totals

    def __init__(self, setup: Setup, settings: Any) -> None:
        self.setup, self.settings, self.target = setup, settings, setup.columns["target"]

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if isfunction(method) and hasattr(Response, name) and not name.startswith("_"):
                setattr(cls, name, _naming_its_faults(name, method))

    @abstractmethod
    def terms(self, rows: Mapping[str, Any]) -> Terms:
        """What to add up. `rows` has each role's values, or codes from 0; and "weight" and "centre", maybe scalars."""

    @abstractmethod
    def association(self, variant: str) -> Association:
        """The test that CHAID merges and splits by. `variant` is its setting `test`, which may be ignored."""

    @abstractmethod
    def estimate(self, totals: Totals) -> Floats:
        """What segments are ranked by. It may use only the cells of `Terms.sums`."""

    @abstractmethod
    def loss(self, fitted: Totals, actual: Totals) -> Floats:
        """The summed loss, and summed squared loss, of predicting `actual` from `fitted`: an array (nodes, 2)."""

    def location(self, totals: Totals) -> Floats:
        """What `rows["centre"]` should be near."""
        return self.estimate(totals)

    def search_scores(self, nodes: Totals) -> Sequence[tuple[int, Floats]]:
        """For strata that are too many to tabulate by predictor: what a row scores in the search of its node.

        Each entry is a block of cells (0 for the cases, 1 for the first term) and an array (nodes, strata) to multiply
        it by. A `CountTable` then holds the cases and the sum of each score.
        """
        return ()

    def restated(self, found: Significance, children: Totals) -> Significance:
        """The figures to show for a split that was `found` from scores, given its children's full sums."""
        return found

    def settled(self, leaves: Totals) -> dict[str, Any]:
        """Settings that it has chosen for itself, once the segments are known. They are shown and saved."""
        return {}

    def cautions(self, tables: Mapping[str, Floats]) -> list[str]:
        """What could make every finding misleading, from `root` and each predictor's `CountTable` cells there."""
        return []

    def remarks(self, totals: Totals) -> list[str]:
        """For each node, a few words of warning about its estimate, or none."""
        return [""] * len(totals)

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        """The ends of the estimate's 95% interval."""
        return np.full(len(totals), np.nan), np.full(len(totals), np.nan)

    def size(self, totals: Totals) -> Floats:
        """What a node's share of the whole, and its mean loss, are reckoned by: its cases, or its weight."""
        return totals.n

    def effective_n(self, totals: Totals) -> Floats:
        """The unweighted cases that would tell as much."""
        return totals.n

    def risk(self, losses: Floats, whole: Totals) -> tuple[float, float]:
        """The mean loss and its standard error, from the summed loss and summed squared loss of one node's rows."""
        size = self.size(whole)[0]
        risk = float(losses[0] / size)
        return risk, math.sqrt(max(losses[1] / size - risk**2, 0) / self.effective_n(whole)[0])

    def log_loss(self, fitted: Totals, actual: Totals) -> Floats | None:
        """Like `loss`, for pruning a tree whose splits change the estimates and not the decisions."""
        return None

    def deviance(self, totals: Totals) -> Floats:
        """Each node's lack of fit, which `max_leaves` minimizes."""
        return self.loss(totals, totals)[:, 0]

    def impurity(self, totals: Totals) -> Floats:
        """What a column's importance is the fall in, for each training case."""
        return np.asarray(self.deviance(totals) / self.size(self.root)[0])

    def is_pure(self, totals: Totals) -> Flags:
        """Whether every row of a node has the same outcome, so that no split could help."""
        return np.zeros(len(totals), bool)

    def protected(self) -> Ints | None:
        """For each stratum, the number of the count that `min_cell` protects it in; None if it cannot be masked.

        Masking scales whole strata, so whatever counts people must be one. By default each is a count of its own,
        unless the target is categorical and terms are summed, since those may count events.
        """
        weights = self.setup.weighted + self.setup.survey
        sums = self.root.cells.shape[1] // self.strata - 1
        return None if self.target.is_categorical and sums > weights else np.arange(self.strata)

    def predictions(self, totals: Totals) -> pl.DataFrame:
        """What `predict` gives a row in each node. It is saved, so a tree scores without this plugin."""
        return frame_of(**{self.measure: self.estimate(totals)})

    def predictions_given(self, totals: Totals, node: Ints, given: Mapping[str, Floats]) -> pl.DataFrame:
        """What `predict` gives each row, from its node and its values in the outcome's `scoring` roles."""
        return self.predictions(totals)[node]

    def task(self) -> Task:
        """What splitters, mergers and discretizers are told."""
        return Task(
            self.target.level,
            0,
            weighted=self.setup.weighted,
            survey=self.setup.survey,
            outcome=self.name,
            strata=1 if self.scored else self.strata,
            association=self.association,
        )

    def weighted_rows(self, cells: Floats) -> tuple[Ints, Array, Floats, Floats | None]:
        """A few rows with the same table, for CART on lazy data: each one's row of it, target, frequency and weight."""
        raise SegmentError("This method needs the rows in memory for this outcome. Work on a sample, with sample=.")

    def assess(self, trials: Sequence[tuple[Totals, Totals]]) -> dict[str, Any]:
        """Held-out figures of its own, as plain data, from each fold's leaves as fitted and on the rows held out."""
        return {}

    @property
    def aim(self) -> int:
        """1 if a list to act on starts with the highest estimates, and -1 if with the lowest."""
        return 1

    @property
    def is_rate(self) -> bool:
        """Whether the estimate is a share of cases who have an event, so that those can be counted and reached."""
        return self.is_share and not self.signed

    @property
    def predicted_as(self) -> str:
        """The column of `predictions` that holds the estimate."""
        return self.measure

    @property
    def subject(self) -> str:
        """What is explained, as in "the mean of ..."."""
        return self.target.title

    @property
    def topic(self) -> str:
        """What a title says that the model is for."""
        return self.subject

    @property
    def caption(self) -> str:
        """What a picture's colours stand for."""
        return f"{self.label.capitalize()} {self.subject}"

    @property
    def shares(self) -> list[str]:
        """The columns of its tables that are shown as percentages."""
        own = [self.measure, "low", "high"] if self.is_share else []
        return ["share", *own, *(f"held_out_{name}" for name in own)]

    def show(self, value: float, digits: int = 1) -> str:
        """An estimate in words."""
        return "unknown" if np.isnan(value) else percent(value, digits) if self.is_share else figure(value)

    @property
    def label(self) -> str:
        """The measure in prose."""
        return self.measure.replace("_", " ")

    @property
    def heading(self) -> str:
        """What heads the estimates of the segments."""
        return self.label.capitalize()

    @property
    def whole(self) -> str:
        """What a share of its `size` is a share of."""
        return "the weight" if self.setup.weighted else "cases"

    def overall(self, estimate: str) -> str:
        """The finding about all the rows, given their estimate in words."""
        return f"Overall, the {self.label} of {self.subject} is {estimate}."

    def columns(self, totals: Totals, table: Literal["nodes", "segments", "bins"]) -> pl.DataFrame:
        """Its columns in one of the core's tables. Each row may depend only on its own sums and `root`."""
        low, high = self.interval(totals)
        ends = {} if type(self).interval is Response.interval else {"low": low, "high": high}
        return frame_of(**{self.measure: self.estimate(totals)}, **ends)

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        """Each pictured node's labelled figures, and the shares of its bar. Estimates span `low` to `high`."""
        start, end = min(low, 0), max(high, 0)
        filled = [(value, (value - start) / (end - start) if end > start else 0.0) for value in self.estimate(totals)]
        return [([(self.label, self.show(value))], [float(share), float(1 - share)]) for value, share in filled]

    def describe(self, segments: Segments) -> Account:
        """Figures, tables and charts of its own, for a tree."""
        return Account()

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        """The same for a tree's validation. Its findings and figures are also shown with the tree."""
        return Account()

    @property
    def strength_name(self) -> str:
        """What the `strength` of a binned column is."""
        return "Deviance explained"

    def strength(self, bins: Totals) -> dict[str, float]:
        """How much one column's bins tell: its "strength", and any other figures for the table of columns."""
        whole, used = self.deviance(bins.pooled())[0], bins[bins.n > 0]
        return {
            "strength": max(0.0, float(1 - self.deviance(used).sum() / whole)) if whole > 0 and len(used) > 1 else 0.0
        }

    def weights_of_evidence(self, bins: Totals) -> Floats:
        """For `into="woe"`."""
        raise SegmentError("Weights of evidence need a target with classes. Ask for labels or numbers instead.")


def _unmet(name: str, response: Response, inputs: Sequence[Any], found: Any) -> str | None:
    """What one of the required methods should have returned, if it did not."""
    if name == "terms":
        if not isinstance(found, Terms):
            return "a segment.plugin.Terms"
        undeclared = found.stratum is not None and type(response).strata == 1 and "strata" not in vars(response)
        return "no stratum, unless its `strata` says how many there are" if undeclared else None
    if name == "association":
        return None if isinstance(found, Association) else "an instance of a segment.Association"
    if name in ("estimate", "loss"):
        shape = (len(inputs[-1]), 2) if name == "loss" else (len(inputs[-1]),)
        return None if np.shape(found) == shape else f"an array of shape {shape}, by node, and not {np.shape(found)}"
    return None


def _naming_its_faults(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def guarded(self: Response, *inputs: Any) -> Any:
        try:
            with np.errstate(invalid="ignore", divide="ignore"):  # an empty node gives NaN
                found = method(self, *inputs)
            if wanted := _unmet(name, self, inputs, found):
                raise SegmentError(f"{type(self).__name__}.{name} of a plugin must return {wanted}.")
            return found
        except (SegmentError, MemoryError):
            raise
        except Exception as error:
            raise SegmentError(
                f"The outcome {type(self).__name__} of a plugin failed with {located(error)}."
            ) from error

    return guarded
