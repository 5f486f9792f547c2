"""`segment.cluster`."""

from typing import Annotated, Any, Unpack

import msgspec
import numpy as np

from segment.base.arrays import are_counts, sample_rows
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.keywords import Names, SpaceKeywords, stated, verb
from segment.base.wording import counted, listed
from segment.base.work import one_blas_thread
from segment.clustering.model import Clustering
from segment.clustering.record import ClusteringRecord
from segment.clustering.running import Outcome, assign, goes_by_rows, numbering, run
from segment.clustering.training import Training
from segment.columns.roles import Roles, declare, level_keywords, resolve_names
from segment.io.reading import Data, load_table, read_options
from segment.io.table import ReadOptions, Table
from segment.io.values import numbers_of
from segment.models.model import Model
from segment.proximity.preparing import Prepared, measure_settings, prepare, side_points, space_options
from segment.registry.configured import configure
from segment.registry.point_contracts import Clusterer
from segment.registry.points import Points, Request
from segment.registry.settings import Settings, about, declared, taken

_COLLINEAR = 0.95
_OUTLYING = 5.0  # standard deviations
Count = Annotated[int, msgspec.Meta(ge=1)]


class ClusterOptions(Settings, frozen=True):
    k: Annotated[Count | None, about("The number of clusters. By default it is chosen for you.")] = None
    max_k: Annotated[Count | None, about("The most clusters to try when k is chosen.")] = None
    height: Annotated[float | None, about("Cut a hierarchy at this height, instead of into k clusters.")] = None
    seed: Annotated[int, about("Fixes the random starts and samples.", ge=0)] = 0


@verb
def cluster(
    data: Data,
    columns: Names = None,
    *,
    method: str = "twostep",
    k: int | None = None,
    max_k: int | None = None,
    height: float | None = None,
    seed: int = 0,
    label: str | None = None,
    covariates: Names = None,
    **settings: Unpack[SpaceKeywords],
) -> Clustering:
    """Group the rows of a table or, with `between="columns"`, its columns.

    Parameters
    ----------
    data : path, table or result of `reduce`
        The rows, as for `read`. A reduction's scores are clustered, and its table's columns can then be compared.
    columns : str or list of str, optional
        The columns to use. By default, all that suit.
    method : str
        The clusterer, such as "twostep", "kmeans", "kmedoids", "hierarchical" or "latent_class".
    k, max_k : int, optional
        The number of clusters; or, without `k`, the most to try. A method that finds its own number refuses `k`.
    height : float, optional
        Cut a hierarchy at this height, instead of into `k` clusters.
    seed : int
        Fixes the random starts and samples.
    measure : str, optional
        How rows are compared. By default "euclidean", or "gower" for mixed data. Not every method takes one.
    standardize : {"z", "range", "robust", "none"}
        How numbers are put on one scale. None and False mean "none".
    weights : dict, optional
        Positive weights, as {column: weight}.
    between : {"rows", "columns"}
        Whether to compare the rows or the columns.
    label : str, optional
        A column that names the rows in pictures. The names are never saved.
    covariates : str or list of str, optional
        Columns that predict membership, for a method such as "latent_class". Rows that lack one are left out.
    exclude, nominal, ordinal, continuous, frequency : optional
        Columns to leave out, columns' levels, and a column of case counts, as for `tree`.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read, as for `read`.
    **settings
        The method's and the measure's own settings.

    Returns
    -------
    Clustering
        Its clusters are numbered from 1 by falling size.

    Examples
    --------
    >>> data = pl.DataFrame({"x": [0.5, 1.5, 2.5, 20.5, 21.5]})
    >>> sg.cluster(data, method="kmeans", k=2).labels.to_list()
    [1, 1, 1, 2, 2]
    """
    given = stated(locals(), "columns", "method", "label", "covariates")
    if isinstance(data, Model):
        data, scores = data._scored_rows()
        columns = columns or scores["continuous"]
        given = scores | given
    reading, options, levels = read_options(given), space_options(given), level_keywords(given)
    asked, of_measure = taken(ClusterOptions, given), measure_settings(given, options.measure)
    also = [*declared(ClusterOptions), *options.__struct_fields__, *levels, *declared(ReadOptions)]
    chosen = configure(Clusterer, method, given, also)
    kind = chosen.method
    if asked.k is not None and not kind.takes_k:
        raise SegmentError(f"{kind.name} finds the number of clusters itself. Leave k out, or use kmeans or twostep.")
    if covariates is not None and not kind.takes_covariates:
        raise SegmentError(f"{kind.name} takes no covariates. Leave them out, or use latent_class.")

    table = load_table(data, reading)
    label, predictors = None if label is None else table.resolve(label), resolve_names(table, covariates)
    roles = declare(table, columns=columns, **levels)
    roles = msgspec.structs.replace(roles, exclude=(*roles.exclude, *predictors))
    weighted = roles.frequency is not None and not are_counts(
        numbers_of(table.frame[roles.frequency].cast(float, strict=False))
    )
    roles = msgspec.structs.replace(roles, survey=weighted)
    used, complete = _with_covariates(table, roles, predictors)
    prepared = prepare(used, roles, options, kind.takes, of_measure, label=label, method=kind.name)
    rows = (
        prepared.sample.rows
        if complete is None
        else complete[prepared.sample.rows if prepared.sample.rows is not None else slice(None)]
    )
    design, extra = side_points(table, roles, predictors, rows)
    k = asked.k or (1 if asked.height is not None and kind.takes_k else None)
    outcome = run(chosen, prepared.points, Request(k, asked.max_k or kind.max_k, asked.seed, extra))

    points, clusters = prepared.points, outcome.clusters
    numbers = numbering(outcome.labels, outcome.k, points)
    by_rows = options.between == "rows"
    labels = np.full(table.frame.height if by_rows else len(points), -1, np.min_scalar_type(-outcome.k - 1))
    labels[rows if by_rows and rows is not None else slice(None)] = numbers[outcome.labels]
    assigns = kind.assign is not None and clusters.linkage is None
    fit = _contents(outcome, prepared, numbers) | {"labels": labels, "assigns": assigns}
    if goes_by_rows(kind, clusters):
        fit |= {"rows": outcome.fitted.values, "leaf_numbers": numbers[clusters.labels]}
    fit["soft"] = (
        assigns
        and points.table is None
        and assign(
            chosen, points.take(np.arange(1)), extra and extra.take(np.arange(1)), clusters.state, None, None
        ).ndim
        == 2
    )
    omissions = msgspec.structs.replace(
        prepared.omissions, columns=[c for c in prepared.omissions.columns if c.column not in predictors]
    )
    if complete is not None:
        omissions.rows["a covariate missing"] = table.frame.height - len(complete)
    notes = [*clusters.notes, *prepared.notes, *(_cautions(points) if by_rows and points.table is None else ())]
    if weighted:
        notes.append(f"{roles.frequency} holds fractions, so it was taken as a weight, and scaled to one case a row.")
    if kind.saves_rows or "rows" in fit:
        notes.append("To place new rows, a saved copy of this model holds training rows' values, without identifiers.")
    if outcome.first_copy is not None and (blank := int((outcome.first_copy < 0).sum())):
        notes.append(
            f"{counted(blank, 'row')} with blanks did not shape the clusters, and were placed by their other columns."
        )
    metric = prepared.metric
    record = ClusteringRecord(
        kind.name, chosen.plugin, kind.title or kind.name, chosen.values(), metric.name, metric.measure.values(),
        msgspec.structs.replace(options, measure=metric.name) if kind.takes == "measure" else options,
        roles, table.options, asked.seed, prepared.space, design, table.frame.columns,
        numbers[:-1].tolist(),
        np.bincount(numbers[outcome.labels], points.frequency, outcome.k + 1).astype(float).tolist(),
        Contents(**fit), omissions, notes,
    )  # fmt: skip
    model = Clustering(record, table.path, Training(table, prepared, extra))
    return model if asked.height is None else model.cut(asked.k, height=asked.height)


def _contents(outcome: Outcome, prepared: Prepared, numbers: np.ndarray) -> dict[str, Any]:
    clusters = outcome.clusters
    parts = [*outcome.selection, *(clusters.parts(numbers[:-1]) if clusters.parts else ())]
    fit = {"state": clusters.state, "stats": dict(clusters.stats), "settled": dict(clusters.settled), "parts": parts}
    fit |= {"figures": dict(clusters.figures), "learned": prepared.metric.space.learned}
    if clusters.linkage is not None:
        return fit | {"linkage": clusters.linkage, "first_copy": outcome.first_copy}
    return fit | ({"centres": list(clusters.centres)} if clusters.centres else {})


def _with_covariates(table: Table, roles: Roles, names: tuple[str, ...]) -> tuple[Table, np.ndarray | None]:
    """The table without the rows that lack a covariate, and where the others are; None if that is all of them."""
    extra = side_points(table, roles, names, None)[1]
    if extra is None or extra.complete:
        return table, None
    rows = np.flatnonzero(~np.isnan(extra.values).any(1))
    return table.take(rows), rows


@one_blas_thread()
def _cautions(points: Points) -> list[str]:
    terms = np.flatnonzero(points.continuous)[:500]
    if not len(terms) or len(points) < 10:
        return []
    columns = points.values[sample_rows(len(points), min(5_000, 500_000 // len(terms)))].T[terms]
    present = ~np.isnan(columns)
    n = np.maximum(present.sum(1, keepdims=True), 1)
    gaps = np.where(present, columns - np.where(present, columns, 0).sum(1, keepdims=True) / n, 0)
    spread = np.sqrt(np.square(gaps).sum(1, keepdims=True) / n)
    standard = (gaps / np.where(spread > 0, spread, np.inf)).T
    close = np.argwhere(np.triu(np.abs(standard.T @ standard / len(standard)) >= _COLLINEAR, 1))
    notes = []
    if pairs := [f"{points.names[terms[i]]} with {points.names[terms[j]]}" for i, j in close]:
        notes.append(f"Some columns all but repeat each other, and so count twice: {listed(pairs, most=6)}.")
    far = np.abs(standard) > _OUTLYING
    if far.any():
        names = listed((points.names[j] for j in terms[far.any(0)]), most=6)
        notes.append(
            f"Some rows lie over {_OUTLYING:g} standard deviations out in {names}. Such "
            "outliers can take a cluster of their own; consider logarithms, or leaving those rows out."
        )
    return notes
