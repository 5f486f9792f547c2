"""What a binning has to say."""

import msgspec
import numpy as np
import polars as pl

from segment.base.coarsening import in_words, roughly
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.wording import counted, listed, percent
from segment.binning.record import CATEGORIES, BinningRecord, ColumnBins, sizes_of
from segment.binning.tables import BinTables
from segment.outcomes.choosing import weight_notes

_MOST_BARS = 25
_TELLING = 0.02  # of information value


def page_of(record: BinningRecord, min_cell: float) -> Page:
    view = BinTables(record, min_cell)
    order, response, every, columns = view.ranked, view.response, view.bins(view.ranked), view.columns()
    charts = [_chart(view, bins) for bins in order]
    headings = headings_for(["column", "level", "method", "bins"])
    if response:
        headings["strength"] = response.strength_name
        top, name = columns.head(_MOST_BARS), "strength"
        while name in columns["column"]:
            name += "_"
        bars = [Series("", top["column"].to_list(), top["strength"].to_list())]
        charts.insert(0, Chart(name, "Columns by strength", "bars", bars, y_label=response.strength_name))
    about = "Intervals include their upper end."
    if "woe" in every:
        about += (
            " A weight of evidence (WoE) below 0 means more events than usual; IV is its part in the information value."
        )
    shares, measure = response.shares if response else ["share"], response.measure if response else "n"
    names = [
        name for name in ("column", "bin", "n", "share", measure, "low", "high", "woe", "iv", "remark") if name in every
    ]
    shown = headings_for(names, **{"share": "Share of weight"} if record.weight else {})
    skipped = [each.column for each in record.omissions.columns if each.reason == CATEGORIES]
    others = msgspec.structs.replace(
        record.omissions, columns=[c for c in record.omissions.columns if c.reason != CATEGORIES]
    )
    notes = [
        f"Not binned, since they hold categories: {listed(skipped, most=30)}. To group those, add categories=True "
        "(--categories)."
    ] * bool(skipped)
    unseen = [b.column.title for b in order if not all(own.n for own in b.outcomes[b.test.children :])]
    notes += [f"A special code of {listed(unseen)} is in no row. Check its spelling."] * bool(unseen)
    notes += [*others.notes(min_cell), *record.notes]
    notes += [*weight_notes(response.setup), "All figures are training figures."] if response else []
    settings: dict[str, object] = {"method": record.method, "target": response and response.target.name}
    settings |= {"weight": record.weight} | msgspec.to_builtins(record.options) | record.settings
    rows, weighted = " (training rows)" if response else "", f" weighted by {record.weight}" if record.weight else ""
    if view.coarse and response:
        columns = columns.with_columns(
            in_words(s.name, [roughly(v, 0, False, False) for v in s]) for s in columns[:, 4:]
        )
    n = sum(outcome.n for outcome in order[0].outcomes)
    return Page(
        f"Bins for {response.topic}" if response else "Bins",
        f"{counted(n, 'case') if n >= min_cell else 'Few cases'}{weighted}, {counted(len(order), 'column')}",
        _findings(view),
        parts=[
            Sheet("columns", f"Columns{rows}", columns, headings=headings, printed=True),
            *charts,
            Sheet("bins", f"Bins{rows}", every, about, shares, shown, printed=True),
            *view.groups(order),
        ],
        notes=notes,
        reading=record.omissions.reading,
        cautions=record.omissions.cautions,
        settings=settings,
    )


def _findings(view: BinTables) -> list[str]:
    order, response, found = view.ranked, view.response, []
    whole: dict[str, list[str]] = {}
    for bins in order:
        if bins.test.children == 1:
            why = "" if view.min_cell else bins.whole_because  # a small group's being there could unmask it
            apart = " apart from special codes or blanks" * (
                len(bins.outcomes) > 1 and view.strengths[bins.column.name].get("iv", 0) > _TELLING
            )
            whole.setdefault(f"{apart}{f', since {why}' * bool(why)}", []).append(bins.column.title)
    for bins in [bins for bins in order if bins.test.children > 1][:3] if response else []:
        mask, labels = view.masks[bins.column.name], bins.labels(view.min_cell)
        assert mask.response is not None
        estimate, texts = np.where(mask.hidden, np.nan, mask.response.estimate(mask.shown)), mask.estimates(0)
        if np.count_nonzero(~np.isnan(estimate)) > 1:
            low, high = np.nanargmin(estimate), len(labels) - 1 - np.nanargmax(estimate[::-1])
            ends = "is {} ({}), against {} ({})" if mask.coarse else "runs from {} ({}) to {} ({})"
            found.append(
                f"By {bins.column.title}, the {mask.response.label} of {mask.response.subject} "
                f"{ends.format(texts[low], labels[low], texts[high], labels[high])}."
            )
    cut = len(order) - sum(map(len, whole.values()))
    summary = [f"{cut} of {counted(len(order), 'column')} {'was' if cut == 1 else 'were'} cut into bins."]
    return [*found, " ".join(summary + [f"Left whole{why}: {listed(own, most=10)}." for why, own in whole.items()])]


def _chart(view: BinTables, bins: ColumnBins) -> Chart:
    name, mask, labels = bins.column.name, view.masks[bins.column.name], bins.labels(view.min_cell)
    sizes, whole = sizes_of(mask.shown, view.response), "the weight" if view.record.weight else "cases"
    shares = (sizes / sizes.sum()).tolist()
    if (response := mask.response) is None:
        return Chart(name, name, "bars", [Series("", labels, shares)], y_label=f"Share of {whole}", percent="y")
    weighed = "iv" in view.strengths[name] and not view.min_cell
    evidence = (
        [f"; WoE {woe:+z.2f}" for woe in response.weights_of_evidence(mask.shown)] if weighed else [""] * len(labels)
    )
    labels = [
        f"{text} ({percent(share, 0)}{woe})" if exact else text
        for text, share, woe, exact in zip(labels, shares, evidence, mask.exact, strict=True)
    ]
    figures = np.where(mask.hidden, np.nan, [response.estimate(mask.shown), *response.interval(mask.shown)])
    order = np.arange(len(labels))
    if bins.column.level == "nominal":
        order[: bins.test.children] = np.argsort(-figures[0, : bins.test.children], kind="stable")
    overall = None if mask.hidden.all() else ("Overall", float(response.estimate(response.root)[0]))
    about = f"With 95% intervals. In brackets: each bin's share of {whole}{', and its weight of evidence' * weighed}."
    title = f"{bins.column.title} (information value {view.strengths[name]['iv']:.3f})" if weighed else name
    levels = Series("", [labels[at] for at in order], *figures[:, order].tolist())
    label = f"{response.label.capitalize()} of {response.subject}"
    return Chart(name, title, "bars", [levels], "", label, about, "y" if response.is_share else "", overall)


def stability_page(frame: pl.DataFrame, rows: int) -> Page:
    headings = {"column": "Column", "psi": "Stability index", "verdict": "Verdict", "moved_most": "Bin that moved most"}
    sheet = Sheet("stability", "Drift from training", frame, "", ["change"], headings | {"change": "By"}, printed=True)
    return Page(f"Binned {counted(rows, 'row')}", parts=[sheet] if rows else [])
