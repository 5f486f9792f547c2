"""How bins do on rows that they were not cut on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Floats, tally
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, listed
from segment.base.work import with_progress
from segment.binning.record import BinningRecord, ColumnBins
from segment.binning.rows import Trial, counter_of, places_in, rebinned, totals_in
from segment.binning.tables import BinTables
from segment.columns.sample import Sample
from segment.outcomes.choosing import rooted
from segment.outcomes.masking import protected_counts
from segment.outcomes.response import Response
from segment.outcomes.totals import Totals
from segment.sources.folds import folds_of

_MOST_BARS = 25
_TURNED_IN_FOLDS = 0.25  # a fold drops a cut just when its held-out rows bear it out, which narrows the gap
_KEPT = 0.5  # of its strength, below which a column is named


class Checked(NamedTuple):
    strength: float
    totals: Totals  # of the held-out rows, by bin


def on_test_sample(record: BinningRecord, response: Response, sample: Sample) -> list[Checked]:
    counter = counter_of(record, sample)
    found = [totals_in(bins, counter) for bins in record.columns]
    return [
        Checked(_strength(response, bins.totals, own), own[:-2])
        for bins, own in zip(record.columns, found, strict=True)
    ]


def cross_validated(record: BinningRecord, response: Response, sample: Sample, folds: int, seed: int) -> list[Checked]:
    """Each fold's bins lend their held-out rows to the model's, in the proportions in which they share training "
    "rows."""
    strengths, cells = [], [np.zeros_like(bins.totals.cells) for bins in record.columns]
    for training, held_out in with_progress(folds_of(sample, folds, seed), "Validating: fold", folds):
        seen, unseen, own = counter_of(record, training), counter_of(record, held_out), []
        for bins, again, total in zip(record.columns, rebinned(record, seen), cells, strict=True):
            actual, width = totals_in(again, unseen), len(again.outcomes) + 2
            keys = places_in(bins, seen).astype(np.intp) * width + places_in(again, seen)
            shared = tally(keys, len(total) * width, training.frequency).reshape(-1, width)
            total += shared / np.maximum(shared.sum(0), 1e-300) @ actual.cells
            own.append(_strength(response, again.totals, actual))
        strengths.append(own)
    return [
        Checked(mean, seen.totals(each, seen.centre))
        for mean, each in zip(np.mean(strengths, 0).tolist(), cells, strict=True)
    ]


def _strength(response: Response, fitted: Totals, actual: Totals) -> float:
    """With training's weights of evidence, so that luck scores 0 and not a little more; or else the loss removed."""
    response, whole, size = rooted(response, root := fitted.pooled()), actual.pooled(), len(fitted)
    if has_evidence(response):
        events = np.nan_to_num(response.estimate(actual)) * response.size(actual)
        others = response.size(actual) - events
        gap = others / (others.sum() or np.inf) - events / (events.sum() or np.inf)
        return float(gap[:size] @ response.weights_of_evidence(fitted)) if events.any() and others.any() else 0.0
    used = np.flatnonzero((fitted.n > 0) & (actual.n[:size] > 0))
    with_bins, without = (np.nansum(response.loss(each, actual[used])[:, 0]) for each in (fitted[used], root[0 * used]))
    return float((without - with_bins) / (response.loss(root, whole)[0, 0] or np.inf))


def has_evidence(response: Response) -> bool:
    return response.is_rate and type(response).weights_of_evidence is not Response.weights_of_evidence


def _reversals(bins: ColumnBins, before: Floats, after: Floats, least: float) -> list[tuple[int, int]]:
    """Neighbours whose gap has turned round, to `least` of its size. Nominal groups are neighbours by their "
    "estimate."""
    order = np.arange(bins.test.children)
    order = order[~np.isnan(before[order] + after[order])]
    order = order[np.argsort(before[order], kind="stable")] if bins.column.level == "nominal" else order
    turned = np.diff(before[order]) * np.diff(after[order]) < -least * np.diff(before[order]) ** 2
    return [(int(order[at]), int(order[at + 1])) for at in np.flatnonzero(turned)]


def page_of(record: BinningRecord, checked: list[Checked], trial: Trial) -> Page:
    view = BinTables(record)
    assert view.response is not None
    response = rooted(view.response, record.columns[0].totals.pooled())
    name, heading = ("iv", "information value") if has_evidence(response) else ("strength", "share of loss removed")
    by_name, rows, frames, turns = dict(zip((b.column.name for b in record.columns), checked, strict=True)), [], [], []
    zigzags: list[str] = []
    for bins in view.ranked:
        own, labels = by_name[bins.column.name], bins.labels()
        before, after = response.estimate(bins.totals), response.estimate(own.totals)
        turned = _reversals(bins, before, after, _TURNED_IN_FOLDS if trial.folds else 1e-9)
        turns += [f"{bins.column.title} ({labels[a]}, against {labels[b]})" for a, b in turned[:1]]
        moves = np.sign(np.diff(before[: bins.test.children][~np.isnan(before[: bins.test.children])]))
        zigzags += [bins.column.title] * int(bins.column.level != "nominal" and np.count_nonzero(np.diff(moves)) > 1)
        training = _strength(response, bins.totals, bins.totals)
        rows.append((bins.column.name, bins.test.children, training, own.strength, len(turned)))
        figures = {"n": whole_counts("n", bins.totals.n), response.measure: before, "held_out_n": own.totals.n.round(6)}
        figures |= {f"held_out_{response.measure}": after, "reversal": np.isin(np.arange(len(labels)), turned)}
        frames.append(frame_of(column=[bins.column.name] * len(labels), bin=labels, **figures))
    columns = pl.DataFrame(rows, ["column", "bins", name, f"held_out_{name}", "reversals"], orient="row")
    behind = [
        n
        for b, own in zip(record.columns, checked, strict=True)
        for t in (b.totals, own.totals)
        for n in protected_counts(response, t)
    ]
    shown = {name: f"Training {heading}", f"held_out_{name}": f"Held-out {heading}"}
    summary = Sheet("columns", "Columns", columns, "", headings=headings_for(columns.columns, **shown), printed=True)
    every = pl.concat(frames, how="vertical_relaxed")
    about = "A reversal marks neighbouring bins whose order turns round on the held-out rows."
    about += " Where a fold cut elsewhere, its rows are shared between bins." * bool(trial.folds)
    headings = headings_for(
        every.columns, held_out_n="Held-out cases", **{f"held_out_{response.measure}": f"Held-out {response.label}"}
    )
    detail = Sheet("bins", "Bins", every, about, response.shares, headings, printed=True)
    top = columns.head(_MOST_BARS)
    bars = [
        Series(label, top["column"].to_list(), top[key].to_list())
        for label, key in (("Training", name), ("Held out", f"held_out_{name}"))
    ]
    chart = Chart("strength", "Columns by strength", "bars", bars, y_label=heading.capitalize())
    uneven = [
        f'The {response.label} changes direction more than once in {listed(zigzags, most=8)}. Try trend="auto".'
    ] * bool(zigzags)
    return Page(
        f"Validation of the bins for {response.topic}",
        f"{counted(len(rows), 'column')}, by {trial.method}",
        [summary.backs(text) for text in _findings(view.ranked, rows, heading, turns) + uneven],
        parts=[part.resting_on(behind) for part in (summary, chart, detail)],
        notes=trial.notes,
        cautions=trial.cautions,
    )


def _findings(
    columns: Iterable[ColumnBins], rows: list[tuple[str, int, float, float, int]], what: str, turns: list[str]
) -> list[str]:
    figures = [
        (bins.column.title, cut, before, after) for bins, (_, cut, before, after, _) in zip(columns, rows, strict=True)
    ]
    best = max(figures, key=lambda each: each[3])
    found = [f"{best[0]} holds up best, with a held-out {what} of {best[3]:z.3f}."] * (best[3] > 0)
    if lucky := [f"{title} ({a:.3f} to {b:z.3f})" for title, cut, a, b in figures if cut > 1 and b < _KEPT * a]:
        found.append(
            f"These lose over half their {what} on held-out rows, and owe much to luck: {listed(lucky, most=8)}."
        )
    turned = (
        f"The order of neighbouring bins is reversed in {listed(turns, most=6)}. Consider merging them, with adjust."
    )
    return [*found, turned if turns else "No neighbouring bins change their order."]
