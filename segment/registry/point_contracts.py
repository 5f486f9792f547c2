"""The kinds of method that work on points, and what each returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from segment.base.arrays import Array, Floats, Ints
from segment.base.page import Chart, Sheet
from segment.registry.contracts import Method
from segment.registry.points import Encoding, Points

State = dict[str, Any]  # what a method needs later: numbers, text, lists, dicts and numpy arrays. It is saved.


@dataclass(frozen=True, kw_only=True)
class Measure(Method):
    """How alike two rows are.

    function(x, y, settings) -> one value for each pair of rows. x and y are pairs x columns. The core has applied the
    column weights, and has set a column to 0 on both sides where either lacks it.

    With `takes="indicators"`, function(a, b, c, d) is a formula over arrays of counts: present in both rows, in the
    first only, in the second only, and in neither.

    With `batch=True`, function(first, second, Points, settings) -> first x second. It deals with weights and NaN
    itself, and finds what `learn` returned in `Points.learned`.

    Parameters
    ----------
    takes : str
        The encoding of the columns.
    similarity, to_distance
        Whether larger means more alike; and (values, Points) -> distances, by default 1 - value for a similarity.
    power : float or callable, optional
        q, if the measure is (a sum over columns) ** (1 / q). Pairs that lack columns are then rescaled.
    learn, embed : callable, optional
        (Points, settings) -> state; and (values, Points) -> coordinates in which the measure is Euclidean.

    Examples
    --------
    >>> sg.Measure(name="blocks", function=lambda x, y, settings: np.abs(x - y).sum(axis=1), power=1).kind
    'measure'
    """

    kind: ClassVar[str] = "measure"

    takes: Encoding = "numbers"
    similarity: bool = False
    to_distance: Callable[[Floats, Points], Floats] | None = None
    power: float | Callable[[Any], float] | None = None
    learn: Callable[[Points, Any], State] | None = None
    embed: Callable[[Floats, Points], Floats] | None = None


class Centres(NamedTuple):
    """Clusters' centres, by which the core places rows, in memory and in SQL.

    A row joins the centre with the least weighted sum, over the terms that it has, of squared differences for
    continuous terms and of mismatches for the others.

    Parameters
    ----------
    values : array of shape (clusters, terms)
        In the order of the labels, and on the scale of `Points.values`.
    weights : array of shape (terms,)
        Each term's weight.

    Examples
    --------
    >>> sg.Centres(np.array([[0.0], [9.0]]), np.ones(1)).values.shape
    (2, 1)
    """

    values: Floats
    weights: Floats


@dataclass(frozen=True)
class Clusters:
    """A clusterer's result. It may instead return just the labels.

    Parameters
    ----------
    labels, k : optional
        A label from 0 for each row, with -1 for noise; and the number of clusters, if one may be empty.
    linkage : array of shape (rows - 1, 4), optional
        A hierarchy in scipy's form, which the core cuts.
    centres, state : optional
        For placing new rows: `Centres`, or what `Clusterer.assign` needs. Both are saved.
    stats, figures, notes, parts : optional
        What is reported. `parts` takes each label's final number, and returns sheets and charts. The
        core numbers clusters from 1 by falling size. A table of the k that were tried is named "selection".
    settled : mapping
        Settings for refitting on samples and reference data: what was chosen, and what can be cheaper.

    Examples
    --------
    >>> sg.Clusters(np.array([0, 0, 1, -1]), notes=["One row is noise."]).labels
    array([ 0,  0,  1, -1])
    """

    labels: Ints | None = None
    k: int | None = None
    linkage: Floats | None = None
    centres: Centres | None = None
    state: State = field(default_factory=dict)
    stats: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, str] = field(default_factory=dict)
    parts: Callable[[Ints], Sequence[Sheet | Chart]] | None = None
    notes: Sequence[str] = ()
    settled: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Clusterer(Method):
    """A way to cluster: function(Points, Request, settings) -> Clusters, or a label from 0 for each row.

    Parameters
    ----------
    title, takes : str
        Its name in reports, and its encoding. With "measure", the user's measure decides.
    chooses_k, takes_k, max_k
        Whether it can choose k, or else the best silhouette does; whether it can be given k; and the most to try.
        The first may be a function of the settings.
    takes_missing, takes_frequency, takes_covariates : bool
        Without these, it is fitted on complete rows, rows are repeated, and covariates are refused.
    assign : callable, optional
        (Points, covariates or None, state, settings) -> labels, or probabilities of shape (rows, clusters). Without it,
        a new row joins the nearest of the result's `centres`, or of the clusters' means and modes.
    saves_rows : bool
        Whether the state holds any training rows.
    compare : callable, optional
        (probabilities in the order of the final numbers, outside columns as Points, settings) -> sheets.

    Examples
    --------
    >>> def by_sign(points, request, settings):
    ...     return (points.values[:, 0] > 0).astype(int)
    >>> sg.Clusterer(name="sign", function=by_sign, takes_k=False).kind
    'clusterer'
    """

    kind: ClassVar[str] = "clusterer"

    title: str = ""
    takes: Encoding | Literal["measure"] = "numbers"
    chooses_k: bool | Callable[[Any], bool] = False
    takes_k: bool = True
    takes_missing: bool = False
    takes_frequency: bool = False
    takes_covariates: bool = False
    max_k: int = 10
    assign: Callable[[Points, Points | None, State, Any], Array] | None = None
    saves_rows: bool = False
    compare: Callable[[Floats, Points, Any], Sequence[Sheet]] | None = None


@dataclass(frozen=True)
class Fit:
    """An analysis's result.

    Parameters
    ----------
    stats, parts, findings, figures, notes
        What is reported: numbers by name, sheets and charts, sentences, printed headline figures, and notes.
    state : dict
        What `Analysis.predict` needs. It is saved.
    fitted : array, optional
        What `predict` would give the training rows, for a method that has none.
    columns : sequence of str, optional
        The only columns that a classifier's or regression's `predict` gets. None means all.

    Examples
    --------
    >>> sg.Fit({"n": 3}, [], state={"mean": 2.0}).state
    {'mean': 2.0}
    """

    stats: Mapping[str, Any]
    parts: Sequence[Sheet | Chart]
    findings: Sequence[str] = ()
    figures: Mapping[str, str] = field(default_factory=dict)
    state: State = field(default_factory=dict)
    notes: Sequence[str] = ()
    fitted: Floats | None = None
    columns: Sequence[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Analysis(Method):
    """A method of `classify`, `regress`, `reduce` or `correlate`: function(Design, settings) -> Fit.

    Parameters
    ----------
    verb, title, takes : str
        The verb that offers it, its name in reports, and its encoding.
    takes_missing, takes_frequency : bool
        Without these, rows with a missing value are left out, and rows are repeated.
    predict : callable, optional
        (Design without an outcome, state, settings) -> probabilities of shape (rows, classes), amounts of shape
        (rows,), or scores of shape (rows, dimensions). Its rows are complete, and there may be none.

    Examples
    --------
    >>> def mean(design, settings):
    ...     return sg.Fit({"mean": design.outcome.mean()}, [])
    >>> sg.Analysis(name="mean", function=mean, verb="regress").kind
    'analysis'
    """

    kind: ClassVar[str] = "analysis"

    verb: Literal["classify", "regress", "reduce", "correlate"]
    title: str = ""
    takes: Encoding | Literal["measure"] = "design"
    takes_missing: bool = False
    takes_frequency: bool = False
    predict: Callable[..., Floats] | None = None
