"""What a binning has to say."""

import msgspec
import numpy as np
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet
from segment.base.wording import counted, figure, listed, percent
from segment.binning.record import BinningRecord, ColumnBins
from segment.binning.tables import column_table, columns_table, ranked

_MOST_BARS = 25
_HEADINGS = {"column": "Column", "bin": "Bin", "n": "Cases", "share": "Share", "rate": "Rate", "mean": "Mean"}
_HEADINGS |= {"low": "95% from", "high": "to", "woe": "WoE", "iv": "IV"}


def _outcome(record: BinningRecord) -> str:
    if record.target is None:
        return ""
    return record.target.name + ("" if record.event is None else f" = {record.target.categories[record.event]}")


def _strength_name(record: BinningRecord) -> str:
    classes = len(record.target.categories) if record.target else 0
    return "Variance explained" if not classes else "Information value" if classes <= 2 else "Entropy explained"


def page_of(record: BinningRecord, min_cell: float) -> Page:
    order, outcome = ranked(record), _outcome(record)
    tables = [column_table(record, bins, min_cell) for bins in order]
    every, columns = pl.concat(tables, how="vertical_relaxed"), columns_table(record, min_cell)
    charts = [_chart(record, bins, table) for bins, table in zip(order, tables, strict=True)]
    headings = {"column": "Column", "level": "Level", "method": "Method", "bins": "Bins"}
    if record.target:
        headings["strength"] = _strength_name(record)
        top, name = columns.head(_MOST_BARS), "strength"
        while name in columns["column"]:
            name += "_"
        bars = [Series("", top["column"].to_list(), top["strength"].to_list())]
        charts.insert(0, Chart(name, "Columns by strength", "bars", bars, y_label=_strength_name(record)))
    about = "Intervals include their upper end."
    if record.event is not None:
        about += (
            " A weight of evidence (WoE) below 0 means more events than usual; IV is its part in the information value."
        )
    shares = ["share", *(() if record.event is None else ("rate", "low", "high"))]
    hidden = (
        every.select(pl.any_horizontal(pl.col("^(n|rate|mean)$").is_null()) & (min_cell > 0)).to_series().arg_true()
    )
    shown = {name: text for name, text in _HEADINGS.items() if name in every}
    notes = [*record.omissions.notes(), *record.notes]
    notes += ["All figures are training figures."] if record.target else []
    notes += [f"Counts below {figure(min_cell)} are masked, with others that would give them away."] if min_cell else []
    settings = {"method": record.method, "target": record.target and record.target.name}
    settings |= msgspec.to_builtins(record.options) | record.settings
    return Page(
        f"Bins for {outcome}" if outcome else "Bins",
        f"{counted(sum(bin.n for bin in order[0].outcomes), 'case')}, {counted(len(order), 'column')}",
        _findings(record, order, tables),
        parts=[
            Sheet("columns", "Columns", columns, headings=headings, printed=True),
            *charts,
            Sheet("bins", "Bins", every, about, shares, shown, printed=True, hidden=hidden.to_list()),
        ],
        notes=notes,
        reading=record.omissions.reading,
        cautions=record.omissions.cautions,
        settings={name: value for name, value in settings.items() if value is not None},
    )


def _findings(record: BinningRecord, order: list[ColumnBins], tables: list[pl.DataFrame]) -> list[str]:
    whole = [bins.column.name for bins in order if bins.test.children == 1]
    found = []
    if record.target:
        measure, show = ("mean", figure) if record.event is None else ("rate", lambda rate: percent(rate, 0))
        cut = [(bins, table) for bins, table in zip(order, tables, strict=True) if bins.test.children > 1]
        for bins, table in cut[:3]:
            if (known := table.drop_nulls(measure).sort(measure)).height > 1:
                low, high = known.row(0, named=True), known.row(-1, named=True)
                found.append(
                    f"By {bins.column.name}, the {measure} of {_outcome(record)} runs from {show(low[measure])} "
                    f"({low['bin']}) to {show(high[measure])} ({high['bin']})."
                )
    summary = f"{len(order) - len(whole)} of {counted(len(order), 'column')} were cut into bins."
    why = ", since no cut was found that is more than chance" if record.target else ""
    return [*found, summary + (f" Left whole{why}: {listed(whole, most=10)}." if whole else "")]


def _chart(record: BinningRecord, bins: ColumnBins, table: pl.DataFrame) -> Chart:
    name = bins.column.name
    if record.target is None:
        shares = [Series("", table["bin"].to_list(), table["share"].to_numpy().tolist())]
        return Chart(name, name, "bars", shares, y_label="Share of cases", percent="y")
    measure = "mean" if record.event is None else "rate"
    sizes = ["" if share is None else f" ({percent(share, 0)})" for share in table["share"]]
    labels = [label + size for label, size in zip(table["bin"], sizes, strict=True)]
    levels = Series("", labels, *(table[part].to_numpy().tolist() for part in (measure, "low", "high")))
    n = np.array([outcome.n for outcome in bins.outcomes])
    totals = [o.mean * o.n if record.event is None else o.counts[record.event] for o in bins.outcomes]
    overall = ("Overall", float(sum(totals) / n.sum())) if table[measure].count() else None
    about, label = (
        "With 95% intervals. Each bin's share of the cases is in brackets.",
        f"{measure.title()} of {_outcome(record)}",
    )
    return Chart(name, name, "bars", [levels], "", label, about, "" if record.event is None else "y", overall)


def stability_page(frame: pl.DataFrame, rows: int) -> Page:
    headings = {"column": "Column", "psi": "Stability index", "verdict": "Verdict", "moved_most": "Bin that moved most"}
    sheet = Sheet("stability", "Drift from training", frame, "", ["change"], headings | {"change": "By"}, printed=True)
    return Page(f"Binned {counted(rows, 'row')}", parts=[sheet] if rows else [])
