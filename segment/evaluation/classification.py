"""The measures of a classification table, shared by every classifier (Fielding and Bell 1997)."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.arrays import Floats, Ints, tally
from segment.data.columns import Column, numbers_of
from segment.data.encoding import conform, learn
from segment.data.frames import as_series
from segment.data.sample import MOST_CLASSES, rarest_class
from segment.data.spelling import yes_no_spellings
from segment.data.table import Reading, Table
from segment.errors import SegmentError
from segment.model import Model
from segment.page import Chart, Page, Series, Sheet
from segment.tabulating import whole_counts
from segment.wording import counted, figure, listed, percent

_LABELS = {
    "accuracy": "Accuracy: cases classed rightly",
    "misclassification_rate": "Misclassification rate",
    "sensitivity": "Sensitivity: events that are caught",
    "specificity": "Specificity: other cases that are cleared",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "positive_predictive_value": "Positive predictive value: alarms that are right",
    "negative_predictive_value": "Negative predictive value: clearances that are right",
    "prevalence": "Prevalence: cases that are events",
    "diagnostic_power": "Diagnostic power: cases that are not events",
    "odds_ratio": "Odds ratio",
    "kappa": "Cohen's kappa",
    "nmi": "Normalised mutual information",
}
_NOT_SHARES = ("odds_ratio", "kappa", "nmi")


def measures(table: Floats, event: int) -> dict[str, float]:
    """From counts of actual by predicted class. Rates take the event against the rest; NaN where undefined."""
    n, actual, predicted = table.sum(), table.sum(1), table.sum(0)
    hit = table[event, event]
    missed, alarm = actual[event] - hit, predicted[event] - hit
    cleared = n - hit - missed - alarm
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = actual @ predicted / n**2
        entropy = -np.nansum(actual * np.log(actual / n))
        values = (
            *(np.trace(table) / n, 1 - np.trace(table) / n),
            *(hit / (hit + missed), cleared / (cleared + alarm), alarm / (cleared + alarm), missed / (hit + missed)),
            *(hit / (hit + alarm), cleared / (cleared + missed), (hit + missed) / n, (cleared + alarm) / n),
            hit * cleared / (alarm * missed),
            (np.trace(table) / n - chance) / (1 - chance),
            # Forbes (1995): the share of the actual class's entropy that the prediction removes
            1 + np.nansum(table * np.log(table / predicted)) / entropy,
        )
    return dict(zip(_LABELS, map(float, values), strict=True))


def cost_matrix(target: Column, stated: Mapping[str, Mapping[str, float]] | None) -> Floats | None:
    """[actual, predicted]. An error that is not named costs 1."""
    if not stated:
        return None
    costs = 1 - np.eye(len(target.categories))
    for actual, row in stated.items():
        for predicted, cost in row.items():
            costs[target.code_of(actual, "class"), target.code_of(predicted, "class")] = cost
    return costs


def classification_frame(table: Floats, classes: Sequence[str]) -> pl.DataFrame:
    with np.errstate(invalid="ignore"):
        correct = np.diag(table) / table.sum(1)
    columns = [whole_counts(f"predicted_{name}", counts) for name, counts in zip(classes, table.T, strict=True)]
    return pl.DataFrame([pl.Series("actual", classes), *columns, pl.Series("correct", correct, nan_to_null=True)])


def classification_sheet(table: Floats, classes: Sequence[str], about: str, min_cell: float = 0) -> Sheet:
    if min_cell:
        about += f" Counts are rounded to the nearest {figure(min_cell)}, so that masked ones cannot be worked out."
        small = (table > 0) & (table < min_cell)
        table = np.where(small, np.nan, np.round(table / min_cell) * min_cell)
    frame = classification_frame(table, classes)
    headings = {"actual": "Actual", **{f"predicted_{name}": f"Predicted {name}" for name in classes}}
    hidden = np.flatnonzero(np.isnan(table).any(1)).tolist()
    headings |= {"correct": "Correct"}
    return Sheet(
        "classification",
        "Classification",
        frame,
        about,
        ["correct"],
        headings,
        printed=True,
        hidden=hidden,
        counts=[] if min_cell else frame.columns[1:-1],
    )


class ConfusionRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    classes: list[str]
    event: int
    table: list[list[float]]
    unknown: list[float]  # for each actual class, the cases that fell in the unknown band
    notes: list[str]


class Confusion(Model):
    kind = "confusion"
    record_type = ConfusionRecord
    record: ConfusionRecord

    @cached_property
    def stats(self) -> dict[str, Any]:
        table = np.array(self.record.table)
        return measures(table, self.record.event) | {"n": float(table.sum()), "unknown": sum(self.record.unknown)}

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        def classification() -> pl.DataFrame:
            frame = classification_frame(np.array(self.record.table), self.record.classes)
            unknown = whole_counts("unknown", np.array(self.record.unknown))
            return frame.with_columns(unknown) if unknown.sum() else frame

        return {"classification": classification}

    def _page(self, min_cell: float) -> Page:
        record, stats = self.record, self.stats
        digits = 0 if min_cell else 1
        known = {name: stats[name] for name in _LABELS if not np.isnan(stats[name])}
        shown = {
            _LABELS[k]: f"{v:.{digits + 2}g}" if k in _NOT_SHARES else percent(v, digits) for k, v in known.items()
        }
        rates = {_LABELS[k].partition(":")[0]: v for k, v in known.items() if k not in _NOT_SHARES}
        event = record.classes[record.event]
        findings = [f"{percent(stats['accuracy'], 0)} of cases are classed rightly."] if "accuracy" in known else []
        if "sensitivity" in known:
            findings.append(f"{percent(stats['sensitivity'], 0)} of the cases of {event} are caught.")
        return Page(
            f"Classification measures for {event}",
            counted(stats["n"], "case"),
            findings,
            shown,
            parts=[
                classification_sheet(np.array(record.table), record.classes, "Actual by predicted class.", min_cell),
                Chart("measures", "Rates", "bars", [Series("", list(rates), list(rates.values()))], percent="y"),
            ],
            notes=record.notes,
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

    A probability at or above `cutoff` (0.5 by default) predicts the event. One within the `unknown` band, from its
    lower end up to but not including its upper, is left undecided and counted apart.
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
    totals = tally(codes[known], len(classes), weights[known])
    chosen = rarest_class(totals, tally(codes[known], len(classes)))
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
