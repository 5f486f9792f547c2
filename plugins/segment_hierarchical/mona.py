"""MONA, Kaufman and Rousseeuw's monothetic analysis: each split asks one yes-or-no question."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Flags, Floats, Ints, counted, listed

_MOST_STAND_INS = 5


class _Split(NamedTuple):
    step: int
    label: int  # kept by the rows with the column's first value; the others take the next unused label
    column: int
    path: tuple[str, ...]
    sizes: tuple[float, float]


def divide(points: sg.Points, request: sg.Request, settings: sg.Settings) -> sg.Clusters:
    """Split a cluster on the column with the largest sum of |ad - bc| with the others, counted within the cluster."""
    _check(points)
    weights = points.cases
    state = _stand_ins(points.values, weights)
    k = request.k or request.max_k
    labels, splits, paths = _grow(points, _answers(points.values, state), weights, k)
    state["splits"] = [[split.label, split.column] for split in splits]
    notes = []
    if blanks := int(np.isnan(points.values).sum()):
        notes.append(f"MONA filled {counted(blanks, 'blank')} from the most strongly associated column.")
    if len(paths) < k:
        notes.append(f"With blanks filled, the rows allow only {counted(len(paths), 'cluster')}.")
    return sg.Clusters(
        labels,
        state=state,
        stats={"steps": splits[-1].step if splits else 0},
        parts=lambda numbers: _sheets(points, splits, paths, numbers),
        notes=notes,
    )


def assign(points: sg.Points, covariates: sg.Points | None, state: dict[str, Any], settings: sg.Settings) -> Ints:
    answers, labels = _answers(points.values, state), np.zeros(len(points), np.intp)
    for new, (label, column) in enumerate(state["splits"], 1):
        labels[(labels == label) & answers[:, column]] = new
    return labels


def _check(points: sg.Points) -> None:
    others = [
        repr(name) for name, values in zip(points.names, points.categories, strict=True) if not 0 < len(values) < 3
    ]
    if others:
        raise sg.SegmentError(
            f"mona needs columns of two categories, unlike {listed(others, most=5)}. "
            "Choose such columns with columns=, or use diana or kmodes."
        )
    if (points.weights != 1).any():
        raise sg.SegmentError("mona gives every column the same weight. Leave weights= out, or use diana.")


def _associations(ones: Flags, weights: Floats, known: Flags | None = None) -> Floats:
    """ad - bc for each pair of different columns, over the rows that have both."""
    weighted = ones.T * weights
    both = weighted @ ones
    if known is None:
        found = both * weights.sum() - np.outer(both.diagonal(), both.diagonal())
    else:
        margins = weighted @ known
        found = both * ((known.T * weights) @ known) - margins * margins.T
    np.fill_diagonal(found, 0)
    return np.asarray(found)


def _stand_ins(values: Floats, weights: Floats) -> dict[str, Any]:
    """For each column, those that can fill its blanks: complete ones first, and then by strength of association."""
    ones, known = values == 1, ~np.isnan(values)
    complete, stand_ins = known.all(0), []
    for association in _associations(ones, weights, None if complete.all() else known):
        ranked = np.lexsort((-np.abs(association), ~complete))
        ranked = ranked[association[ranked] != 0][:_MOST_STAND_INS]
        stand_ins.append([[int(other), int(association[other] > 0)] for other in ranked])
    return {"stand_ins": stand_ins, "commonest": (2 * (weights @ ones) > weights @ known).tolist()}


def _answers(values: Floats, state: dict[str, Any]) -> Flags:
    """Whether each cell has its column's second value. A blank or unseen one follows the first stand-in at hand."""
    answers = values == 1
    known = answers | (values == 0)
    for column in np.flatnonzero(~known.all(0)):
        rows = np.flatnonzero(~known[:, column])
        for other, agreeing in state["stand_ins"][column]:
            answers[rows, column] = values[rows, other] == agreeing
            rows = rows[~known[rows, other]]
        answers[rows, column] = state["commonest"][column]
    return np.asarray(answers)


def _grow(
    points: sg.Points, answers: Flags, weights: Floats, k: int
) -> tuple[Ints, list[_Split], list[tuple[str, ...]]]:
    """Each step splits every cluster that varies, the strongest association first, until there are k."""
    labels, members = np.zeros(len(points), np.intp), [np.arange(len(points))]
    splits: list[_Split] = []
    paths: list[tuple[str, ...]] = [()]
    for step in range(1, answers.shape[1] + 1):
        if len(paths) >= k:
            break
        offers = []
        for label, rows in enumerate(members):
            is_new = len(paths[label]) == step - 1  # an older cluster was found not to vary
            if is_new and (best := _best_column(answers[rows], weights[rows])):
                offers.append((*best, label))
        for _, column, label in sorted(offers, key=lambda offer: -offer[0])[: k - len(paths)]:
            rows, path = members[label], paths[label]
            first, second = rows[~answers[rows, column]], rows[answers[rows, column]]
            splits.append(_Split(step, label, column, path, (weights[first].sum(), weights[second].sum())))
            one, other = (f"{points.names[column]} is {value}" for value in points.categories[column])
            labels[second], members[label], paths[label] = len(paths), first, (*path, one)
            members.append(second)
            paths.append((*path, other))
    return labels, splits, paths


def _best_column(answers: Flags, weights: Floats) -> tuple[float, int] | None:
    """Its association for each row, and the column: the first of equals. None if the rows are all the same."""
    varying = np.flatnonzero(answers.any(0) & ~answers.all(0))
    if not len(varying):
        return None
    totals = np.abs(_associations(answers[:, varying], weights)).sum(1)
    return float(totals.max() / weights.sum()), int(varying[totals.argmax()])


def _sheets(
    points: sg.Points, splits: Sequence[_Split], paths: Sequence[tuple[str, ...]], numbers: Ints
) -> list[sg.Sheet]:
    def rule(path: tuple[str, ...]) -> str:
        return " and ".join(path) or "all rows"

    schema = {"step": pl.Int64} | dict.fromkeys(("among", "split_by", "first", "second"), pl.String)
    sizes = ("n_first", "n_second")
    rows = [
        (split.step, rule(split.path), points.names[split.column], *points.categories[split.column], *split.sizes)
        for split in splits
    ]
    steps = pl.DataFrame(rows, schema | dict.fromkeys(sizes, pl.Float64), orient="row")
    rules = pl.DataFrame({"cluster": numbers, "rule": [rule(path) for path in paths]}).sort("cluster")
    about = "Each group is split on the column that is most associated with the others within it."
    return [
        sg.Sheet("splits", "Splits", steps, about, printed=True, counts=sizes),
        sg.Sheet("rules", "Rules", rules, "New rows are placed by these rules.", printed=True),
    ]


CLUSTERER = sg.Clusterer(
    "mona",
    divide,
    "Divisive, by one two-valued column at a time",
    title="MONA",
    takes="codes",
    takes_missing=True,
    takes_frequency=True,
    assign=assign,
)
