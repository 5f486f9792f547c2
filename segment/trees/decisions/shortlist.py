"""The rows to act on first."""

from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.errors import SegmentError
from segment.base.files import PathLike
from segment.base.page import Page, Sheet, headings_for
from segment.base.tabulating import frame_of
from segment.base.wording import count, counted, figure, percent
from segment.columns.encoding import conform
from segment.io.interpretation import interpret
from segment.io.writing import free_names
from segment.models.result import Result
from segment.outcomes.masking import protected_counts
from segment.trees.decisions.scored import Scored


class Shortlist(pl.DataFrame):
    """The listed rows: a polars frame that also says what the list should achieve. Frames made from it are plain.

    Attributes
    ----------
    summary : Result
        Its findings, `stats` and `tables`. They name nobody.

    Examples
    --------
    >>> listed = sg.tree(students, "retained", event="no").shortlist(students, 300)
    >>> listed.height, listed.summary.stats["expected"] > 150
    (300, True)
    """

    summary: Result | None = None
    _chosen: Ints
    _added: pl.DataFrame

    def report(self, path: PathLike, *, min_cell: float = 0) -> None:
        """Write the summary as an `.html` page or an `.xlsx` workbook."""
        if self.summary is None:
            raise SegmentError("Only a list as `shortlist` gave it has a report. Report it before changing it.")
        self.summary.report(path, min_cell=min_cell)

    def __str__(self) -> str:
        return f"{self.summary}\n\n{super().__str__()}" if self.summary else super().__str__()


def shortlist(scored: Scored, n: int, then_by: str | None, seed: int) -> Shortlist:
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
        raise SegmentError(f"n must be a whole number from 1, not {n!r}.")
    table, view, predicted = scored.table, scored.view, scored.predicted
    falling = then_by is None or bool(table.match(then_by) == then_by) or not then_by.startswith("-")
    then_by = then_by and table.resolve(then_by if falling else then_by[1:])
    second = (
        np.zeros(len(predicted)) if then_by is None else scored.numbers("then_by", then_by) * (-1 if falling else 1)
    )
    first = -view.response.aim * predicted
    known = np.flatnonzero(~np.isnan(first))
    if not len(known):
        raise SegmentError(f"No row of {table.name} has a prediction. {' '.join(scored.notes)}")
    near = known[first[known] <= np.partition(first[known], min(n, len(known)) - 1)[min(n, len(known)) - 1]]
    rows = near[np.lexsort([np.random.default_rng(seed).random(len(near)), second[near], first[near]])[:n]]

    results = view.identities(np.arange(len(view.estimate)))[scored.leaf[rows]]
    flags = scored.scores.frame.select(pl.col("^(beyond_follow_up|fallback)$"))[rows]
    added = frame_of(rank=np.arange(1, len(rows) + 1)).hstack(
        [*results, *frame_of(**{view.response.predicted_as: predicted[rows]}), *flags]
    )
    own = (table.frame if table.typed else interpret(table).frame)[rows]
    listed = Shortlist(added.rename(free_names(added.columns, own.columns)).hstack(own))
    findings, stats = _reach(scored, rows, known)
    findings += _ties(first[near], second[near], np.isin(near, rows), then_by, falling, seed)
    notes = (
        [f"There are only {counted(len(rows), 'row')} to list."] * (len(rows) < n)
        + _already(scored, rows)
        + scored.notes
    )
    page = Page(
        f"Shortlist for {view.response.topic}",
        f"{count(len(rows))} of {counted(len(predicted), 'case')}",
        findings,
        parts=[_by_segment(scored, rows)],
        notes=notes,
        cautions=scored.cautions,
    )
    listed.summary, listed._chosen, listed._added = Result.of(page, stats | {"n": len(rows)}, table.path), rows, added
    return listed


def _reach(scored: Scored, rows: Ints, known: Ints) -> tuple[list[str], dict[str, Any]]:
    response, expected = scored.view.response, scored.expected
    ours, whole, basis = (
        float(expected[rows].sum()),
        float(expected[known].sum()),
        f"By the {scored.basis} {response.label}s",
    )
    random = whole * len(rows) / len(known)
    stats = {"expected": ours, "expected_in_all": whole, "expected_at_random": random}
    if response.is_rate:
        subject = f"{response.subject}, counted from now" if scored.given else response.subject
        text = (
            f"{basis}, the list should reach about {ours:,.0f} of the {whole:,.0f} who will have {subject}"
            f" ({percent(ours / (whole or 1), 0)}). A random list would reach {random:,.0f}."
        )
        return [text], stats
    if not response.signed:
        means = (figure(total / len(rows)) for total in (ours, random))
        return [
            "{}, {} should average {} on the list, against {} for everyone.".format(basis, response.subject, *means)
        ], stats
    total, chance = (f"{value:+,.0f}" if response.is_share else figure(value) for value in (ours, random))
    found = [f"{basis}, treating the list should change the total by about {total}; a random list, by {chance}."]
    if useless := int((response.aim * expected[rows] <= 0).sum()):
        found.append(f"{count(useless)} on the list are not expected to be helped. A shorter list would do more good.")
    return found, stats


def _ties(first: Floats, second: Floats, taken: Any, then_by: str | None, falling: bool, seed: int) -> list[str]:
    tied = first == first.max()
    if taken[tied].all():
        return []
    opening = f"The last {counted(int(taken[tied].sum()), 'place')} went to a tie of {count(int(tied.sum()))}"
    if then_by is None:
        return [f"{opening}, by a random draw (seed {seed}). To choose by a column, give then_by= (--then-by)."]
    keys = np.nan_to_num(second, nan=np.inf)
    drawn = (keys[tied & ~taken] == keys[tied & taken].max()).any()
    return [
        f"{opening}, by the {'highest' if falling else 'lowest'} {then_by}"
        + (f" and then by a random draw (seed {seed})." if drawn else ".")
    ]


def _already(scored: Scored, rows: Ints) -> list[str]:
    target, event = (outcome := scored.view.record.outcome).target, outcome.setup.event
    if event is None or not scored.table.match(target.name):
        return []
    n = int((conform(target, scored.table.take(rows)).values() == event).sum())
    return [f"The data says that {n:,} on the list already have {target.title} = {target.words[event]}."] * bool(n)


def _by_segment(scored: Scored, rows: Ints) -> Sheet:
    view, leaf = scored.view, scored.leaf
    order = leaf[rows][np.sort(np.unique(leaf[rows], return_index=True)[1])]
    listed, present = (np.bincount(each, minlength=len(view.estimate))[order] for each in (leaf[rows], leaf))
    mean = np.bincount(leaf[rows], scored.expected[rows])[order] / listed
    frame = view.identities(order).hstack(frame_of(listed=listed, n=present, **{view.measure: mean}))
    headings = headings_for(
        frame.columns, n="Of", **{view.measure: f"{scored.basis.capitalize()} {view.response.label}"}
    )
    about = f"The order is that of the training {view.response.label}s. The held-out ones may disagree."
    about *= scored.basis == "held-out"
    sheet = Sheet("segments", "Who is on the list", frame, about, view.response.shares, headings, printed=True)
    return sheet.resting_on([*listed, *present, *protected_counts(view.response, view.tree.totals[order])])
