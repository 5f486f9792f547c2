"""What a binning has to say."""

import msgspec
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.wording import counted, figure, listed, percent
from segment.binning.record import BinningRecord, ColumnBins
from segment.binning.tables import BinTables
from segment.outcomes.response import Response

_MOST_BARS = 25


def page_of(record: BinningRecord, min_cell: float) -> Page:
    view = BinTables(record, min_cell)
    order, response, tables = view.ranked, view.response, [view.of_column(bins) for bins in view.ranked]
    every, columns = pl.concat(tables, how="vertical_relaxed"), view.columns()
    charts = [_chart(view, bins, table) for bins, table in zip(order, tables, strict=True)]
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
    shares, measure = ["share", *(response.shares if response else ())], response.measure if response else "n"
    hidden = ((every["n"].is_null() | every[measure].is_null()) & (min_cell > 0)).arg_true()
    shown = headings_for(
        name for name in ("column", "bin", "n", "share", measure, "low", "high", "woe", "iv") if name in every
    )
    notes = [*record.omissions.notes(), *record.notes]
    notes += ["All figures are training figures."] if response else []
    notes += [f"Counts below {figure(min_cell)} are masked, with others that would give them away."] if min_cell else []
    settings: dict[str, object] = {"method": record.method, "target": response and response.target.name}
    settings |= msgspec.to_builtins(record.options) | record.settings
    return Page(
        f"Bins for {response.subject}" if response else "Bins",
        f"{counted(sum(bin.n for bin in order[0].outcomes), 'case')}, {counted(len(order), 'column')}",
        _findings(response, order, tables),
        parts=[
            Sheet("columns", "Columns", columns, headings=headings, printed=True),
            *charts,
            Sheet("bins", "Bins", every, about, shares, shown, printed=True, hidden=hidden.to_list()),
        ],
        notes=notes,
        reading=record.omissions.reading,
        cautions=record.omissions.cautions,
        settings=settings,
    )


def _findings(response: Response | None, order: list[ColumnBins], tables: list[pl.DataFrame]) -> list[str]:
    whole = [bins.column.name for bins in order if bins.test.children == 1]
    found = []
    if response:
        measure, show = response.measure, response.show
        cut = [(bins, table) for bins, table in zip(order, tables, strict=True) if bins.test.children > 1]
        for bins, table in cut[:3]:
            if (known := table.drop_nulls(measure).sort(measure)).height > 1:
                low, high = known.row(0, named=True), known.row(-1, named=True)
                found.append(
                    f"By {bins.column.name}, the {measure} of {response.subject} runs from {show(low[measure], 0)} "
                    f"({low['bin']}) to {show(high[measure], 0)} ({high['bin']})."
                )
    summary = f"{len(order) - len(whole)} of {counted(len(order), 'column')} were cut into bins."
    why = ", since no cut was found that is more than chance" if response else ""
    return [*found, summary + (f" Left whole{why}: {listed(whole, most=10)}." if whole else "")]


def _chart(view: BinTables, bins: ColumnBins, table: pl.DataFrame) -> Chart:
    name = bins.column.name
    if view.response is None:
        shares = [Series("", table["bin"].to_list(), table["share"].to_numpy().tolist())]
        return Chart(name, name, "bars", shares, y_label="Share of cases", percent="y")
    response, measure = view.response_for(bins), view.response.measure
    sizes = ["" if share is None else f" ({percent(share, 0)})" for share in table["share"]]
    labels = [label + size for label, size in zip(table["bin"], sizes, strict=True)]
    levels = Series("", labels, *(table[part].to_numpy().tolist() for part in (measure, "low", "high")))
    overall = ("Overall", float(response.estimate(response.root)[0])) if table[measure].count() else None
    about = "With 95% intervals. Each bin's share of the cases is in brackets."
    label = f"{measure.title()} of {response.subject}"
    return Chart(name, name, "bars", [levels], "", label, about, "y" if response.is_share else "", overall)


def stability_page(frame: pl.DataFrame, rows: int) -> Page:
    headings = {"column": "Column", "psi": "Stability index", "verdict": "Verdict", "moved_most": "Bin that moved most"}
    sheet = Sheet("stability", "Drift from training", frame, "", ["change"], headings | {"change": "By"}, printed=True)
    return Page(f"Binned {counted(rows, 'row')}", parts=[sheet] if rows else [])
