"""Friedman and Rubin's (1967) criteria, of the sums of squares and products within clusters (W) and between (B)."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, figure
from segment_partition.common import (
    SearchSettings,
    centres_sheet,
    unconverged,
    value_order,
    without_empty,
)

_START_ROWS = 5_000
_WORK_OF_ALL_STARTS = 500_000  # in rows x terms x clusters
_SINGULAR = 1e-9
_REMEDY = "Leave such columns out, or use criterion='trace_w'."
_LABELS = {"log_det_w": "Log det W", "trace_winv_b": "Trace W^-1 B", "wilks_lambda": "Wilks' lambda"}


class CriterionSettings(SearchSettings, frozen=True):
    criterion: Annotated[
        Literal["det_w", "trace_w", "trace_winv_b"],
        sg.about("Minimise det W (clusters of one elliptical shape) or trace W (k-means), or maximise trace W^-1 B."),
    ] = "det_w"


class Scatter(NamedTuple):
    sizes: Floats
    means: Floats
    within: Floats


class Attempt(NamedTuple):
    loss: float  # infinite if W is singular
    labels: Ints
    passes: int


def scatter_of(points: sg.Points, labels: Ints, k: int) -> Scatter:
    frequency = points.cases
    sizes = np.bincount(labels, frequency, k).astype(float)
    sums = np.column_stack([np.bincount(labels, column * frequency, k) for column in points.values.T])
    means = sums / np.maximum(sizes, 1e-300)[:, None]
    offsets = (points.values - means[labels]) * np.sqrt(frequency)[:, None]
    return Scatter(sizes, means, offsets.T @ offsets)


def friedman_rubin(points: sg.Points, request: sg.Request, settings: CriterionSettings) -> sg.Clusters:
    from segment_partition.centre_search import CentreSearch, cheaper, default_starts

    assert request.k is not None
    k, whole = request.k, scatter_of(points, np.zeros(len(points), np.intp), 1)
    if settings.criterion == "trace_w":
        starts = settings.starts or default_starts(points, k)
        found = CentreSearch(points, points.weights, settings).best(k, starts, request.seed)
        means, shape, passes = found.centres.values, np.diag(1 / points.weights), found.iterations
    else:
        best = _search(points, whole, k, request.seed, settings)
        (_, means, within), passes = scatter_of(points, best.labels, k), best.passes
        means, shape = means[value_order(means)], _shape(within, whole.within, settings)
    labels, kept, notes = without_empty(_nearest(points.values, means, shape), k)
    within = scatter_of(points, labels, int(kept.sum())).within
    return sg.Clusters(
        labels,
        state={"means": means[kept], "shape": shape},
        stats=(criteria := _criteria(within, whole.within, points.weights)) | {"iterations": passes},
        figures={label: figure(value) for name, label in _LABELS.items() if (value := criteria[name]) is not None},
        parts=lambda numbers: [centres_sheet(points, means[kept], numbers)],
        notes=notes + unconverged(passes, settings),
        settled=cheaper(settings),
    )


def _search(points: sg.Points, whole: Scatter, k: int, seed: int, settings: CriterionSettings) -> Attempt:
    """In coordinates where T = W + B is the identity, trace W^-1 B is trace W^-1 less a constant."""
    from segment_partition.centre_search import CentreSearch

    if len(points) - k < len(points.names) or _is_singular(whole.within):
        raise sg.SegmentError(
            f"{settings.criterion} needs at least {k + len(points.names)} complete rows, and no column that is "
            f"constant or that the others determine. {_REMEDY}"
        )
    white = replace(points, values=(points.values - whole.means) @ _whitening(whole.within))
    rows = sg.sample_rows(len(points), max(_START_ROWS, 50 * k), np.random.default_rng(seed))
    some = white.take(rows)
    # The starts are k-means solutions: in turn of the columns as given, and with their correlations removed.
    views = [CentreSearch(view, points.weights, SearchSettings()) for view in (points.take(rows), some)]

    def start(number: int) -> Attempt:
        labels = views[number % 2].best(k, 1 if number else 10, seed + number).labels
        if number % 3 == 2:  # k-means starts are much alike
            labels = np.random.default_rng([seed, number]).permutation(len(some)) % k
        return _climb(some, labels, k, settings)

    work = some.values.size * k
    starts = settings.starts or int(np.clip(_WORK_OF_ALL_STARTS // work, 9, 100))
    best = min(sg.in_parallel(start, range(starts), 5 * work, "Start"), key=lambda attempt: attempt.loss)
    if len(some) < len(points) and np.isfinite(best.loss):
        _, means, within = scatter_of(some, best.labels, k)
        shape = _shape(within, scatter_of(some, np.zeros(len(some), np.intp), 1).within, settings)
        best = _climb(white, _nearest(white.values, means, shape), k, settings)
    if not np.isfinite(best.loss):
        raise sg.SegmentError(
            f"{settings.criterion} is undefined here, since some column with few values is constant within every "
            f"cluster. {_REMEDY}"
        )
    return best


def _climb(points: sg.Points, labels: Ints, k: int, settings: CriterionSettings) -> Attempt:
    from segment_partition.exchange_kernel import exchange

    labels, frequency, by_determinant = labels.astype(np.int64), points.cases, settings.criterion == "det_w"
    scratch, reached = np.empty((k + 3, len(points.names))), Attempt(np.inf, labels, 0)
    for passes in sg.with_progress(range(settings.max_iter + 1), "Moving rows: pass", settings.max_iter + 1):
        sizes, means, within = scatter_of(points, labels, k)  # afresh, so that rounding does not build up
        roots = np.linalg.eigvalsh(within)
        if roots[0] < _SINGULAR or not sizes.all():
            return Attempt(np.inf, labels, passes)
        loss = float(np.log(roots).sum() if by_determinant else -np.log((1 / roots).sum()))
        gain, reached = reached.loss - loss, Attempt(loss, labels, passes)
        if passes == settings.max_iter or (settings.tolerance and gain < settings.tolerance):
            break
        inverse = np.asarray(np.linalg.inv(within), float)
        exchange(points.values, frequency, labels, sizes, means, inverse, by_determinant, scratch)
    return reached


def _is_singular(scatter: Floats) -> bool:
    spread = np.sqrt(np.diag(scatter))
    return not spread.all() or bool(np.linalg.eigvalsh(scatter / spread / spread[:, None])[0] < _SINGULAR)


def _whitening(shape: Floats) -> Floats:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(shape)).T)


def _shape(within: Floats, total: Floats, settings: CriterionSettings) -> Floats:
    """Once no move helps, each row is nearest to its own mean by the Mahalanobis distance of this matrix."""
    if settings.criterion == "det_w":
        return within
    shape = within @ np.linalg.solve(total, within)
    return np.asarray(shape + 1e-14 * total)  # the square of a nearly singular W must still have an inverse


def _nearest(values: Floats, means: Floats, shape: Floats) -> Ints:
    """A row with blanks is measured on the columns that it has."""
    labels, present = np.empty(len(values), np.intp), ~np.isnan(values)
    groups = [np.arange(len(values))]
    if not present.all():
        pattern = np.unique(np.packbits(present, 1), axis=0, return_inverse=True)[1]
        groups = np.split(np.argsort(pattern, kind="stable"), np.bincount(pattern).cumsum()[:-1])
    for rows in groups:
        known = present[rows[0]]
        turn, origin = _whitening(shape[known][:, known]), means[0, known]
        turned, centres = (values[rows][:, known] - origin) @ turn, (means[:, known] - origin) @ turn
        labels[rows] = (np.square(centres).sum(1) - 2 * turned @ centres.T).argmin(1)
    return labels


def _criteria(within: Floats, total: Floats, weights: Floats) -> dict[str, float | None]:
    found: dict[str, float | None] = {"trace_w": float(np.diag(within) @ weights)}
    if _is_singular(within):
        return found | dict.fromkeys(("log_det_w", "trace_winv_b", "wilks_lambda"))
    log_det = float(np.linalg.slogdet(within)[1])
    return found | {
        "log_det_w": log_det,
        "trace_winv_b": float(np.trace(np.linalg.solve(within, total - within))),
        "wilks_lambda": float(np.exp(log_det - np.linalg.slogdet(total)[1])),
    }


def _assign(points: sg.Points, covariates: object, state: dict[str, Any], settings: CriterionSettings) -> Ints:
    return _nearest(points.values, state["means"], state["shape"])


METHOD = sg.Clusterer(
    "friedman_rubin",
    friedman_rubin,
    "Clusters of numbers by det W, trace W or trace W^-1 B",
    settings=CriterionSettings,
    title="Friedman-Rubin",
    takes_frequency=True,
    assign=_assign,
)
