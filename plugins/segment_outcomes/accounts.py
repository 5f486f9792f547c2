"""What a tree of classes shows besides its segments: gains, classification, and curves."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import (
    Account,
    Floats,
    HeldOut,
    Ranking,
    Segments,
    classification_measures,
    classification_sheet,
    counted,
    curve_charts,
)
from segment_outcomes.gains import Running, gains_sheet

if TYPE_CHECKING:
    from segment_outcomes.classes import Classes


def of_training(classes: "Classes", segments: Segments) -> Account:
    leaves, held_out = segments.totals, segments.held_out
    gains, ranking = _gains(classes, segments), classes.ranking(leaves, leaves)
    table = _table(classes, classes.confusion(leaves, leaves), "training rows")
    about = " Gain is the share of all events; an index of 200% is twice the overall rate."
    return Account(
        {"event": classes.target.typed_categories()[classes.event], "auc": ranking and ranking.auc},
        {"gains": gains, "classification": table.frame},
        _headline(classes, gains, segments.about) if len(leaves) > 1 else [],
        {"AUC, training": _auc(ranking.auc, segments)} if ranking else {},
        [
            *_curves(classes, segments),
            *_unless_masked(
                segments, _table(classes, np.array(held_out.figures["table"]), "held out") if held_out else table
            ),
            gains_sheet(classes, segments, gains, about),
        ],
    )


def of_held_out(classes: "Classes", segments: Segments, held_out: HeldOut) -> Account:
    """`lift` is that of the tenth of cases ranked highest."""
    figures = held_out.figures
    table = _table(classes, np.array(figures["table"]), "held out")
    stats = {"auc": figures.get("auc"), "lift": 10 * figures["gains"][10] if "gains" in figures else None}
    stats |= classification_measures(np.array(figures["table"]), classes.event)
    if "gains" not in figures:
        return Account(stats, {"classification": table.frame}, parts=_unless_masked(segments, table))
    share, gain = np.arange(1, 11) / 10, np.clip(figures["gains"][10::10], 0, 1)
    gains = pl.DataFrame({"share": share, "gain": gain, "lift": gain / share})
    about = f"The share of events reached, by the share of {classes.whole} taken from the top."
    finding = (
        f"On held-out rows, the fifth of {classes.whole} ranked highest holds {segments.about}{sg.percent(gain[1], 0)} "
        f"of those with {classes.subject}; chance would give 20%."
    )
    sheet = sg.Sheet("gains", "Gains (held out)", gains, about, ["share", "gain"], printed=True)
    return Account(
        stats,
        {"gains": gains, "classification": table.frame},
        [finding],
        {"AUC, held out": _auc(figures["auc"], segments)},
        [*_unless_masked(segments, table), sheet, *_curves(classes, segments)],
    )


def _unless_masked(segments: Segments, table: sg.Sheet) -> list[sg.Sheet]:
    """A stand-in can predict another class than its segment does, and would move all its cases to the wrong column."""
    return [] if segments.about else [table]


def _auc(auc: float, segments: Segments) -> str:
    return f"{min(auc, 1):.{2 if segments.about else 3}f}"


def _table(classes: "Classes", table: Floats, rows: str) -> sg.Sheet:
    about, survey = "Each segment predicts its class of least expected cost.", classes.setup.survey
    about += " The weights are scaled to add up to the number of cases." * survey
    return classification_sheet(table, classes.target.words, about, rows + ", weighted" * survey)


def _curves(classes: "Classes", segments: Segments) -> list[sg.Chart]:
    figures, rankings = segments.held_out.figures if segments.held_out else {}, {}
    if "auc" in figures:
        rankings["Held out"] = Ranking(np.clip(figures["gains"], 0, 1), np.clip(figures["roc"], 0, 1), figures["auc"])
    if training := classes.ranking(segments.totals, segments.totals):
        rankings["Training"] = training
    return curve_charts(rankings, classes.subject, classes.whole)


def _gains(classes: "Classes", segments: Segments) -> pl.DataFrame:
    each = Running(classes, segments, classes.distribution(segments.totals)[:, classes.event])
    events, overall = classes.counts(segments.totals)[:, classes.event], each.cum_estimate[-1] or np.nan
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


def _headline(classes: "Classes", gains: pl.DataFrame, about: str) -> list[str]:
    """The most telling point with at most about a third of the cases in it."""
    gains = gains.drop_nulls("cum_gain")
    if gains.is_empty():
        return []
    few = gains.head(max(1, int((gains["cum_share"] <= 0.35).sum())))
    point = few.row(int((few["cum_gain"] - few["cum_share"]).arg_max() or 0), named=True)
    segments = counted(int((gains["cum_share"] <= point["cum_share"]).sum()), "segment")
    return [
        f"{about.title()}{sg.percent(point['cum_share'], 0)} of {classes.whole}, in {segments}, "
        f"hold{'s' * classes.setup.weighted} {about}{sg.percent(point['cum_gain'], 0)} of those with {classes.subject}."
    ]
