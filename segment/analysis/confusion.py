"""`segment.confusion`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Ints
from segment.base.coarsening import count_range
from segment.base.errors import SegmentError
from segment.base.masking import ranges_of
from segment.base.page import Chart, Page, Series
from segment.base.tabulating import whole_counts
from segment.base.wording import counted, listed, percent
from segment.columns.column import Column
from segment.columns.encoding import conform, learn
from segment.columns.sample import MOST_CLASSES, Census
from segment.io.frames import as_series
from segment.io.spelling import yes_no_spellings
from segment.io.table import Reading, Table
from segment.io.values import numbers_of
from segment.models.model import Model
from segment.outcomes.classification import LABELS, classification_frame, classification_measures, classification_sheet

_NOT_SHARES = ("odds_ratio", "kappa", "nmi")


class ConfusionRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    classes: list[str]
    event: int
    table: list[list[float]]
    unknown: list[float]  # for each actual class, the cases that fell in the unknown band
    notes: list[str]


class Confusion(Model):
    """Actual by predicted classes, and the measures that follow. `confusion` and `load` make one.

    Attributes
    ----------
    stats : dict
        The measures, with `n` for the cases decided and `unknown` for the others.
    tables : mapping
        "classification" has a row for each actual class, and a column for each predicted one.

    Examples
    --------
    >>> float(sg.confusion(["a", "a", "b", "b"], ["a", "b", "b", "b"]).stats["accuracy"])
    0.75
    """

    kind = "confusion"
    _record_type = ConfusionRecord
    _record: ConfusionRecord

    @cached_property
    def stats(self) -> dict[str, Any]:
        table = np.array(self._record.table)
        return classification_measures(table, self._record.event) | {
            "n": float(table.sum()),
            "unknown": sum(self._record.unknown),
        }

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        def classification() -> pl.DataFrame:
            frame = classification_frame(np.array(self._record.table), self._record.classes)
            unknown = whole_counts("unknown", np.array(self._record.unknown))
            return frame.with_columns(unknown) if unknown.sum() else frame

        return {"classification": classification}

    def _page(self, min_cell: float) -> Page:
        record, ranges = self._record, ranges_of(np.array(self._record.table), min_cell)
        about, stats = (
            "" if ranges.exact.all() else "about ",
            classification_measures(ranges.middle()[:-1, :-1], record.event),
        )
        digits = 0 if about else 1
        known = {name: stats[name] for name in LABELS if not np.isnan(stats[name])}
        shown = {
            LABELS[name]: about + (f"{value:.{digits + 2}g}" if name in _NOT_SHARES else percent(value, digits))
            for name, value in known.items()
        }
        rates = {LABELS[k].partition(":")[0]: v for k, v in known.items() if k not in _NOT_SHARES}
        event = record.classes[record.event]
        said = {"accuracy": "of cases are classed rightly", "sensitivity": f"of the cases of {event} are caught"}
        findings = [f"{about.title()}{percent(known[name], 0)} {text}." for name, text in said.items() if name in known]
        return Page(
            f"Classification measures for {event}",
            f"{count_range(ranges.low[-1, -1], ranges.high[-1, -1])} cases",
            findings,
            shown,
            parts=[
                classification_sheet(np.array(record.table), record.classes, "Actual by predicted class."),
                Chart("measures", "Rates", "bars", [Series("", list(rates), list(rates.values()))], percent="y"),
            ],
            notes=[] if min_cell else record.notes,
        )


def confusion(
    actual: Any,
    predicted: Any,
    *,
    event: object = None,
    cutoff: float | None = None,
    unknown: tuple[float, float] | None = None,
    frequency: Any = None,
) -> Confusion:
    """Compare actual classes with predicted ones, or with predicted probabilities of the `event`.

    Parameters
    ----------
    actual : sequence of shape (rows,)
        Each row's class.
    predicted : sequence of shape (rows,)
        Classes or probabilities. They are probabilities if any is fractional, or `cutoff` or `unknown` is given.
    event : optional
        The class of interest; by default the rarest. Probabilities need it, unless the classes are yes and no.
    cutoff : float, optional
        A probability at or above it predicts the event. By default 0.5.
    unknown : (float, float), optional
        A probability from the lower end up to but not including the upper is left undecided and counted apart.
    frequency : sequence of shape (rows,), optional
        How many cases each row stands for.

    Examples
    --------
    >>> result = sg.confusion(["yes", "yes", "no", "no"], [0.9, 0.4, 0.2, 0.1], event="yes")
    >>> float(result.stats["sensitivity"])
    0.5
    """
    truth, guess = as_series(actual, "actual"), as_series(predicted, "predicted")
    weights = np.ones(len(truth)) if frequency is None else numbers_of(as_series(frequency, "frequency"))
    if not len(truth) == len(guess) == len(weights):
        raise SegmentError(f"There are {len(truth):,} actual values, but not as many predictions or frequencies.")
    fractional = guess.dtype.is_float() and bool((guess.fill_nan(None) % 1 != 0).any())
    by_probability = cutoff is not None or unknown is not None or fractional
    feature = learn(truth, "nominal", Reading())
    column = feature.column if by_probability else _with_predicted_classes(feature.column, guess)
    classes, codes = list(column.categories), conform(column, Table(truth.to_frame())).values().astype(np.intp)
    if not classes:
        raise SegmentError("There are no actual values to compare with. Check the data.")
    if len(classes) > MOST_CLASSES:
        raise SegmentError(f"There are {len(classes):,} classes, and the limit is {MOST_CLASSES}. Group them.")
    known = (codes < len(classes)) & (weights > 0)
    chosen = Census.of(column, codes[known], weights[known]).rarest()
    chosen = chosen if event is None else column.code_of(event, "class")

    if by_probability:
        if event is None:  # the rarest class would be a guess, and a wrong one turns every figure round
            if "true" not in (yes_no := yes_no_spellings(classes)):
                raise SegmentError(
                    f"Say which class the probabilities are for, with event=: {listed(classes, 'or', 10)}."
                )
            chosen = classes.index(yes_no["true"])
        if len(classes) != 2:
            codes, classes, chosen = (codes == chosen).astype(np.intp), [f"not {classes[chosen]}", classes[chosen]], 1
        guessed = _decided(guess, chosen, cutoff, unknown)
    else:
        guessed = conform(column, Table(guess.alias(column.name).to_frame())).values().astype(np.intp)
    size = len(classes)
    known &= guessed != size
    table = np.bincount(codes[known] * (size + 2) + guessed[known], weights[known], size * (size + 2)).reshape(size, -1)
    notes = [f"Left out {counted(int((~known).sum()), 'row')} with a value missing."] if not known.all() else []
    if undecided := table[:, -1].sum():
        notes.append(f"The unknown band holds {counted(undecided, 'case')}, which the measures leave out.")
    return Confusion(ConfusionRecord(classes, chosen, table[:, :size].tolist(), table[:, -1].tolist(), notes))


def _with_predicted_classes(column: Column, guess: pl.Series) -> Column:
    code_of = column.matcher()
    names = learn(guess, "nominal", Reading()).column.categories
    extra = tuple(name for name in names if code_of(name) > len(column.categories))
    if column.categories and len(extra) == len(names) > 1:
        raise SegmentError("The actual and the predicted values have no class in common. Code them the same way.")
    return msgspec.structs.replace(column, categories=column.categories + extra)


def _decided(guess: pl.Series, event: int, cutoff: float | None, band: tuple[float, float] | None) -> Ints:
    """Each row's class of two; 2 where the probability is missing, and 3 where it is in the band."""
    chance = numbers_of(guess) if guess.dtype.is_numeric() else None
    if chance is None or (chance < 0).any() or (chance > 1).any():
        raise SegmentError("predicted must hold classes or else, for a cutoff, probabilities from 0 to 1.")
    low, high = (0.0, 0.0) if band is None else band
    cutoff = cutoff if cutoff is not None else 0.5 if band is None else high
    if not (0 <= cutoff <= 1 and 0 <= low <= high <= 1):
        raise SegmentError("The cutoff and the unknown band (lower, upper) must lie from 0 to 1.")
    return np.select([np.isnan(chance), (low <= chance) & (chance < high), chance >= cutoff], [2, 3, event], 1 - event)
