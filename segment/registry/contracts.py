"""The kinds of method that a plugin can register, and what each returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec

from segment.base.arrays import Floats, Ints
from segment.registry.inputs import CountTables, Level
from segment.registry.rows import LevelRows
from segment.registry.settings import Settings


class Stop(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a node is a leaf. A `note` is also shown among the tree's notes."""

    reason: str
    note: str = ""


class Proposal(NamedTuple):
    """A way to split one node by one predictor. The core takes the proposal of greatest merit.

    From a count table, `groups` gives each of its rows a group number. From rows, give `cuts` (a value equal to a cut
    goes below it) or, for a nominal predictor, `groups` with an entry for every category, -1 where it is absent.
    With a `stop`, the node stays a leaf if this proposal wins. The other fields are only shown.
    """

    merit: float
    groups: Sequence[int] | Ints = ()
    cuts: Sequence[float] = ()
    statistic: float = math.nan
    statistic_name: str = "statistic"
    df: float = math.nan
    df2: float = math.nan
    log_p: float = math.nan  # natural logarithm of the adjusted p-value
    stop: Stop | None = None


@dataclass(frozen=True)
class Proposals:
    """A proposal for each of some `CountTables`, as arrays. A merit of NaN means none."""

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
    """The proposals for some `LevelRows`. The core asks for few of them in full."""

    merit: Floats  # nodes x predictors; NaN where there is no proposal
    proposal: Callable[[int, int], Proposal]  # (node, predictor)


class SurrogateProposal(NamedTuple):
    """A surrogate: a split by another predictor, for rows that a two-way split cannot place."""

    predictor: int
    agreement: float
    association: float  # the share of the majority rule's errors that it avoids
    groups: Sequence[int] | Ints = ()  # the child for each category, -1 where it is absent
    cuts: Sequence[float] = ()
    reverse: bool = False  # values above the cut go to the first child
    improvement: float | None = None  # counts towards importance


@dataclass(frozen=True)
class Method:
    """What every method declares. `batch=True` selects the form of its function that takes many inputs at once."""

    kind: ClassVar[str]

    name: str
    function: Callable[..., Any]
    summary: str = ""
    _: KW_ONLY
    settings: type[Settings] = Settings
    targets: tuple[Level, ...] = ("nominal", "ordinal", "continuous")
    outcomes: tuple[str, ...] | None = ("classes", "amounts")
    batch: bool = False
    # Kinds of method that this one calls. It has a setting of each such name, and its function gets each by keyword.
    uses: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Splitter(Method):
    """Proposes splits.

    | input  | function                                   | with batch=True                         |
    | counts | (CountTable, settings) -> Proposal or None | (CountTables, settings) -> Proposals    |
    | rows   | (Rows, settings) -> Proposal or None       | (LevelRows, settings) -> LevelProposals |
    """

    kind: ClassVar[str] = "splitter"

    input: Literal["counts", "rows"] = "counts"
    title: str = ""  # the method's name in prose
    max_depth: int = 3
    # (best proposal, number of predictors that vary in the node, settings) -> why not to split, or None
    judge: Callable[[Proposal, int, Any], Stop | None] | None = None
    # (rows, each row's child or -1, each node's predictor or -1, settings) -> each node's surrogates, best first
    surrogates: Callable[[LevelRows, Ints, Ints, Any], Sequence[Sequence[SurrogateProposal]]] | None = None
    works_on_bins: bool = False  # a batch rows splitter that may run on lazy data, given weighted rows of fine bins
    takes_weights: bool = True  # whether case weights shape its splits
    merit_is_importance: bool = False  # otherwise importance is the fall in impurity


@dataclass(frozen=True, kw_only=True)
class Merger(Method):
    """Groups the categories of a predictor.

    function(CountTable, Association, settings) -> a group number for each category; with batch=True it takes
    `CountTables` and returns tables x categories. It never sees a floating category.
    """

    kind: ClassVar[str] = "merger"

    # The log of its Bonferroni multiplier for each table, if that is not the number of possible groupings.
    log_comparisons: Callable[[CountTables], Floats] | None = None


@dataclass(frozen=True, kw_only=True)
class Discretizer(Method):
    """Bins a column.

    function(Distribution, settings) -> a bin number for each of its rows. Only neighbours may share a bin, unless the
    column is nominal. The core then puts each cut at the roundest number between two bins. With `targets=()` the
    method needs no target.
    """

    kind: ClassVar[str] = "discretizer"

    max_bins: int = 10  # unless the user gives another
    # (settings, max_bins) -> how many equal-frequency pre-bins it wants. By default it sees every distinct value.
    prebins: Callable[[Any, int], int] | None = None
    groups_categories: bool = False  # otherwise CHAID groups any categorical columns


class Role(NamedTuple):
    name: str
    level: Level
    help: str = ""


@dataclass(frozen=True, kw_only=True)
class Outcome(Method):
    kind: ClassVar[str] = "outcome"

    roles: tuple[Role, ...] = ()
    for_trees_only: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Grower(Method):
    kind: ClassVar[str] = "grower"

    outcomes: tuple[str, ...] | None = None
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Exporter(Method):
    kind: ClassVar[str] = "exporter"

    suffixes: tuple[str, ...] = ()
    models: tuple[str, ...] = ("tree",)
