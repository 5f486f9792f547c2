"""What a tree of classes shows besides its segments: gains, classification, and curves."""

from typing import Protocol

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import (
    Account,
    Column,
    Floats,
    HeldOut,
    Ranking,
    Segments,
    Totals,
    classification_measures,
    classification_sheet,
    counted,
    curve_charts,
)
from segment_outcomes.gains import Running, gains_sheet

_DECIDED = " Each segment predicts its class of least expected cost."


class Classes(Protocol):
    target: Column
    event: int

    @property
    def subject(self) -> str: ...
    def estimate(self, totals: Totals) -> Floats: ...
    def counts(self, totals: Totals) -> Floats: ...
    def mass(self, totals: Totals) -> Floats: ...
    def confusion(self, fitted: Totals, actual: Totals) -> Floats: ...
    def ranking(self, fitted: Totals, actual: Totals) -> Ranking | None: ...


def of_training(classes: Classes, segments: Segments) -> Account:
    leaves, held_out, names = segments.totals, segments.held_out, classes.target.categories
    gains, ranking = _gains(classes, segments), classes.ranking(leaves, leaves)
    table = classification_sheet(
        classes.confusion(leaves, leaves), names, "On the training rows." + _DECIDED, segments.min_cell
    )
    about = " Gain is the share of all events; an index of 200% is twice the overall rate."
    return Account(
        {"event": classes.target.typed_categories()[classes.event], "auc": ranking and ranking.auc},
        {"gains": gains, "classification": table.frame},
        _headline(gains, classes.subject) if len(leaves) > 1 else [],
        {"AUC, training": _auc(ranking.auc, segments)} if ranking else {},
        [
            *_curves(classes, segments),
            _held_out_table(classes, segments, held_out) if held_out else table,
            gains_sheet(gains, segments, about),
        ],
    )


def of_held_out(classes: Classes, segments: Segments, held_out: HeldOut) -> Account:
    """`lift` is that of the tenth of cases ranked highest."""
    figures, table = held_out.figures, _held_out_table(classes, segments, held_out)
    stats = {"auc": figures.get("auc"), "lift": 10 * figures["gains"][10] if "gains" in figures else None}
    stats |= classification_measures(np.array(figures["table"]), classes.event)
    if "gains" not in figures:
        return Account(stats, {"classification": table.frame}, parts=[table])
    share, gain = np.arange(1, 11) / 10, np.array(figures["gains"])[10::10]
    gains = pl.DataFrame({"share": share, "gain": gain, "lift": gain / share})
    about = "The share of events reached, by the share of cases taken from the top."
    finding = (
        f"On held-out rows, the fifth of cases ranked highest holds {sg.percent(gain[1], 0)} of those with "
        f"{classes.subject}; chance would give 20%."
    )
    return Account(
        stats,
        {"gains": gains, "classification": table.frame},
        [finding],
        {"AUC, held out": _auc(figures["auc"], segments)},
        [
            table,
            sg.Sheet("gains", "Held-out gains", gains, about, ["share", "gain"], printed=True),
            *_curves(classes, segments),
        ],
    )


def _auc(auc: float, segments: Segments) -> str:
    return f"{auc:.{2 if segments.coarse else 3}f}"


def _held_out_table(classes: Classes, segments: Segments, held_out: HeldOut) -> sg.Sheet:
    about = f"On held-out rows, from {held_out.method}.{_DECIDED}"
    return classification_sheet(
        np.array(held_out.figures["table"]), classes.target.categories, about, segments.min_cell
    )


def _curves(classes: Classes, segments: Segments) -> list[sg.Chart]:
    figures, training = (
        segments.held_out.figures if segments.held_out else {},
        classes.ranking(segments.totals, segments.totals),
    )
    rankings = (
        {"Held out": Ranking(np.array(figures["gains"]), np.array(figures["roc"]), figures["auc"])}
        if "auc" in figures
        else {}
    )
    rankings |= {"Training": training} if training else {}
    return curve_charts({name: r.coarse() if segments.coarse else r for name, r in rankings.items()}, classes.subject)


def _gains(classes: Classes, segments: Segments) -> pl.DataFrame:
    leaves, overall = segments.totals, segments.overall or np.nan
    each = Running(segments, classes.mass(leaves).sum(1), classes.estimate(leaves))
    events = each.masked(classes.counts(leaves)[:, classes.event])
    return segments.frame.hstack(
        sg.frame_of(
            share=each.share,
            events=sg.whole_counts("events", events),
            gain=each.share * each.estimate / overall,
            rate=each.estimate,
            index=each.estimate / overall,
            cum_n=each.cum_n,
            cum_share=each.cum_share,
            cum_events=sg.whole_counts("cum_events", events.cumsum()),
            cum_gain=each.cum_share * each.cum_estimate / overall,
            cum_rate=each.cum_estimate,
            cum_index=each.cum_estimate / overall,
        )
    )


def _headline(gains: pl.DataFrame, subject: str) -> list[str]:
    """The most telling point with at most about a third of the cases in it."""
    gains = gains.drop_nulls("cum_gain")
    if gains.is_empty():
        return []
    few = gains.head(max(1, int((gains["cum_share"] <= 0.35).sum())))
    point = few.row(int((few["cum_gain"] - few["cum_share"]).arg_max() or 0), named=True)
    segments = int((gains["cum_share"] <= point["cum_share"]).sum())
    return [
        f"{sg.percent(point['cum_share'], 0)} of cases, in {counted(segments, 'segment')}, hold "
        f"{sg.percent(point['cum_gain'], 0)} of those with {subject}."
    ]
