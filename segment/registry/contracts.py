"""The kinds of method that a plugin can register."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from segment.base.arrays import Floats, Ints
from segment.base.errors import SegmentError
from segment.registry.inputs import CountTables, Level
from segment.registry.proposals import Proposal, Stop, SurrogateProposal
from segment.registry.rows import LevelRows, Predictor
from segment.registry.settings import Settings

_RESERVED_ROLES = ("target", "weight", "frequency", "centre", "event", "method", "outcome", "grower", "sample", "seed")


@dataclass(frozen=True)
class Method:
    """What every method declares.

    Parameters
    ----------
    name : str
        What users call it.
    function : callable
        Its form depends on the kind of method.
    summary : str
        One line, for `methods` and the command's help.
    settings : subclass of Settings
        The function gets a checked instance.
    targets : tuple of str
        The levels of target that it takes.
    outcomes : tuple of str or None
        The outcomes that it takes; None means any.
    batch : bool
        Selects the form of the function that takes many inputs at once.
    uses : tuple of str
        Kinds of method that this one calls. It has a setting of each such name, and its function gets each by keyword.
    """

    kind: ClassVar[str]

    name: str
    function: Callable[..., Any]
    summary: str = ""
    _: KW_ONLY
    settings: type[Settings] = Settings
    targets: tuple[Level, ...] = ("nominal", "ordinal", "continuous")
    outcomes: tuple[str, ...] | None = ("classes", "amounts")
    batch: bool = False
    uses: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Splitter(Method):
    """Proposes splits.

    | input  | function                                   | with batch=True                         |
    |--------|--------------------------------------------|-----------------------------------------|
    | counts | (CountTable, settings) -> Proposal or None | (CountTables, settings) -> Proposals    |
    | rows   | (Rows, settings) -> Proposal or None       | (LevelRows, settings) -> LevelProposals |

    Parameters
    ----------
    name, function, summary, settings, targets, outcomes, batch, uses
        As for every method; see `segment.registry.contracts.Method`.
    input : {"counts", "rows"}
        What the function is given.
    title : str
        The method's name in prose.
    max_depth : int
        The default depth of its trees.
    judge : callable, optional
        (best proposal, number of predictors that vary in the node, settings) -> a `Stop`, or None to split.
    surrogates : callable, optional
        (LevelRows, each row's child or -1, each node's predictor or -1, settings) -> each node's `SurrogateProposal`
        list, best first.
    works_on_bins : bool
        A batch rows splitter that may run on lazy data, given weighted rows of fine bins.
    takes_weights : bool
        Whether case weights shape its splits.
    merit_is_importance : bool
        Otherwise importance is the fall in impurity.
    adjusts_p : callable
        (settings) -> whether its `log_p` is corrected for the search, and so is printed as "adj. p".
    literal_weights : callable
        (settings) -> whether weights are taken as SPSS takes them: with no design effect, and fractions as counts.

    Examples
    --------
    >>> def first_apart(table, settings):
    ...     return sg.Proposal(1.0, groups=[0] + [1] * (len(table.cells) - 1))
    >>> sg.register(sg.Splitter("first_apart", first_apart))
    >>> len(sg.tree(students, "retained", "college", method="first_apart", max_depth=1).nodes)
    3
    """

    kind: ClassVar[str] = "splitter"

    input: Literal["counts", "rows"] = "counts"
    title: str = ""
    max_depth: int = 3
    judge: Callable[[Proposal, int, Any], Stop | None] | None = None
    surrogates: Callable[[LevelRows, Ints, Ints, Any], Sequence[Sequence[SurrogateProposal]]] | None = None
    works_on_bins: bool = False
    takes_weights: bool = True
    merit_is_importance: bool = False
    adjusts_p: Callable[[Any], bool] = lambda settings: False
    literal_weights: Callable[[Any], bool] = lambda settings: False


@dataclass(frozen=True, kw_only=True)
class Merger(Method):
    """Groups the categories of a predictor.

    function(CountTable, Association, settings) -> a group number for each category; with batch=True it takes
    `CountTables` and returns tables x categories. It never sees a floating category.

    Parameters
    ----------
    name, function, summary, settings, targets, outcomes, batch, uses
        As for every method; see `segment.registry.contracts.Method`.
    log_comparisons : callable, optional
        (CountTables) -> the log of its Bonferroni multiplier for each table, if that is not the number of possible
        groupings.

    Examples
    --------
    >>> sg.register(sg.Merger("apart", lambda table, test, settings: np.arange(len(table.cells))))
    >>> len(sg.tree(students, "retained", "load", merger="apart").nodes)
    3
    """

    kind: ClassVar[str] = "merger"

    log_comparisons: Callable[[CountTables], Floats] | None = None


@dataclass(frozen=True, kw_only=True)
class Discretizer(Method):
    """Bins a column.

    function(Distribution, settings) -> a bin number for each of its rows. Only neighbours may share a bin, unless the
    column is nominal. The core then puts each cut at the roundest number between two bins. It may instead
    return `segment.plugin.Cuts`, or a `Stop` that says why the column is left whole. With `targets=()` the method needs
    no target. With `batch=True` it takes a list of columns, and returns a list.

    Parameters
    ----------
    name, function, summary, settings, targets, outcomes, batch, uses
        As for every method; see `segment.registry.contracts.Method`.
    max_bins : int
        The most bins, unless the user gives another number.
    prebins : callable, optional
        (settings, max_bins) -> how many equal-frequency pre-bins it wants. By default it sees every distinct value.
    groups_categories : bool
        Otherwise CHAID groups any categorical columns.

    Examples
    --------
    >>> sg.register(sg.Discretizer("adult", lambda column, settings: (column.values > 21).astype(int), targets=()))
    >>> sg.discretize(students, "age", method="adult").stats["columns_cut"]
    1
    """

    kind: ClassVar[str] = "discretizer"

    max_bins: int = 10
    prebins: Callable[[Any, int], int] | None = None
    groups_categories: bool = False


class Role(NamedTuple):
    """A column that an `Outcome` needs besides the target.

    Parameters
    ----------
    name : str
        The keyword by which users name the column.
    level : {"nominal", "ordinal", "continuous"}
        How the column is read.
    help : str
        One line about it.
    gridded : bool
        A continuous column from 0 up arrives as each value's place in `Setup.grids`, so that it can make strata.
    hint : callable, optional
        (a column's name) -> a finding for an ordinary tree of classes that splits by it, or None.

    Examples
    --------
    >>> plugin.Role("arm", "nominal", "The group that each case was assigned to.").name
    'arm'
    """

    name: str
    level: Level
    help: str = ""
    gridded: bool = False
    hint: Callable[[str], str | None] | None = None


class Requirement(NamedTuple):
    """A condition that an `Outcome` sets on rows. Those that fail it are left out, and counted.

    Parameters
    ----------
    role : str
        The role whose values, or codes, are tested.
    test : callable
        (values) -> whether to keep each. It may use comparisons, `&` and `|`, which every engine has.
    reason : str
        Completes "Left out 3 rows with ...".

    Examples
    --------
    >>> plugin.Requirement("dose", lambda dose: dose > 0, "no dose").test(np.array([0, 2])).tolist()
    [False, True]
    """

    role: str
    test: Callable[[Any], Any]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Outcome(Method):
    """A kind of outcome: what is added up in each node or bin, and what the sums mean.

    function(Setup, settings) -> `segment.plugin.Response`.

    Parameters
    ----------
    name, function, summary, settings, targets, outcomes, batch, uses
        As for every method; see `segment.registry.contracts.Method`.
    roles : tuple of Role
        The columns that it needs besides the target.
    for_trees_only : tuple of str
        Those of its settings that `discretize` does not take.
    requires : callable, optional
        (its columns by role, settings) -> a `Requirement` list. It may also refuse the columns, with `SegmentError`.
    needs_event : bool
        The user must name the event, since the rarest class is no safe guess.
    scoring : tuple of Role
        Numbers that `predict` may be given for each row; see `Response.predictions_given`.
    for_checks : mapping
        Keywords that `check_plugin` must give it. A categorical target has the classes 0, 1 and perhaps 2.

    Examples
    --------
    >>> from dataclasses import replace
    >>> sg.register(replace(sg.find("outcome", "amounts"), name="money"))
    >>> isinstance(sg.find("outcome", "money"), sg.Outcome)
    True
    """

    kind: ClassVar[str] = "outcome"

    roles: tuple[Role, ...] = ()
    for_trees_only: tuple[str, ...] = ()
    requires: Callable[[Mapping[str, Any], Any], Sequence[Requirement]] | None = None
    needs_event: bool = False
    scoring: tuple[Role, ...] = ()
    for_checks: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if taken := [role.name for role in self.roles if role.name in _RESERVED_ROLES]:
            raise SegmentError(f"The verbs take {taken[0]}= for themselves. Give the role another name.")


@dataclass(frozen=True, kw_only=True)
class Grower(Method):
    """Builds a whole tree from the splits that a splitter proposes.

    function(Growth, settings) -> `segment.plugin.GrownTree`.

    Parameters
    ----------
    name, function, summary, settings, targets, outcomes, batch, uses
        As for every method; see `segment.registry.contracts.Method`.
    title : str
        The method's name in prose.
    defaults : mapping
        Its own defaults for `max_leaves`, `max_depth`, `min_parent` or `min_child`.
    ceiling : callable, optional
        (Growth, the `Predictor`s of new rows, settings) -> a black box's amount for each row, or its probability of
        each class; None if it cannot be fitted. `validate(ceiling=True)` compares any tree with it.

    Examples
    --------
    >>> greedy = sg.find("grower", "greedy")
    >>> sg.register(sg.Grower("mine", greedy.function, settings=greedy.settings))
    >>> len(sg.tree(students, "retained", "load", grower="mine").nodes)
    3
    """

    kind: ClassVar[str] = "grower"

    outcomes: tuple[str, ...] | None = None
    title: str = ""
    defaults: Mapping[str, Any] = field(default_factory=dict, hash=False)
    ceiling: Callable[[Any, Sequence[Predictor], Any], Floats | None] | None = None


@dataclass(frozen=True, kw_only=True)
class Exporter(Method):
    """Writes a model in another format, for `Model.export`.

    function(model, settings) -> str or bytes. Text is written as UTF-8.

    Parameters
    ----------
    name, function, summary, settings
        Its name, the function, a line for `methods`, and its subclass of `Settings`.
    suffixes : tuple of str
        The file endings that choose it; at least one.
    models : tuple of str
        The kinds of model that it writes, as in `Model.kind`.

    Examples
    --------
    >>> sg.register(sg.Exporter("size", lambda model, settings: f"{len(model.nodes)} nodes", suffixes=("size",)))
    >>> _ = sg.tree(students, "retained", "load").export("tree.size")
    >>> from pathlib import Path
    >>> Path("tree.size").read_text()
    '3 nodes'
    """

    kind: ClassVar[str] = "exporter"

    suffixes: tuple[str, ...] = ()
    models: tuple[str, ...] = ("tree",)

    def __post_init__(self) -> None:
        if not self.suffixes or not all(isinstance(each, tuple | list) for each in (self.suffixes, self.models)):
            raise SegmentError(f'Give the exporter {self.name!r} tuples of suffixes and models, such as ("txt",).')
