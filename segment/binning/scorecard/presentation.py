"""What a scorecard has to say."""

import msgspec
import numpy as np
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, listed, percent
from segment.binning.scorecard.record import Performance, ScorecardRecord
from segment.binning.tables import BinTables
from segment.outcomes.choosing import weight_notes
from segment.outcomes.ranking import Ranking, curve_charts


def points_table(record: ScorecardRecord, view: BinTables) -> pl.DataFrame:
    """Under a mask it has no counts and no rates."""
    frames = []
    for each in record.characteristics:
        bins = record.binning.columns[each.place]
        frame = view.of_column(bins).select("column", "bin", *([] if view.min_cell else ["n", "share", "rate", "woe"]))
        frames.append(frame.with_columns(points=pl.Series(each.points[:-2])))
    return pl.concat(frames, how="vertical_relaxed")


def columns_table(record: ScorecardRecord, view: BinTables) -> pl.DataFrame:
    rows = [
        (
            name := record.binning.columns[each.place].column.name,
            view.strengths[name]["iv"],
            each.coefficient,
            min(own := each.points[:-2]),
            max(own),
            each.points[-1],
        )
        for each in record.characteristics
    ]
    return pl.DataFrame(rows, ["column", "iv", "coefficient", "fewest", "most", "unseen"], orient="row")


def dropped_table(record: ScorecardRecord) -> pl.DataFrame:
    return pl.DataFrame(list(record.dropped.items()), {"column": pl.String, "reason": pl.String}, orient="row")


def bands_table(own: Performance) -> pl.DataFrame:
    cases = whole_counts("n", np.array(own.cases))
    return frame_of(lowest=own.lowest, highest=own.highest, n=cases, rate=own.rate, predicted=own.predicted)


def page_of(record: ScorecardRecord, min_cell: float) -> Page:
    view, settings, shown = BinTables(record.binning, min_cell), record.settings, record.held_out or record.training
    response, columns = view.response, columns_table(record, view)
    assert response is not None
    rows, titles = (
        "held out" if record.held_out else "training rows",
        {b.column.name: b.column.title for b in record.binning.columns},
    )
    bands, behind = bands_table(shown), [*shown.events, *(np.array(shown.cases) - shown.events)]
    headings = headings_for(bands.columns, lowest="Score from", highest="to")
    by_band = Sheet("bands", f"Score bands ({rows})", bands, "", ["rate", "predicted"], headings, printed=True)
    widest = columns.sort(pl.col("most") - pl.col("fewest"), descending=True, maintain_order=True)
    findings = [
        f"More points are safer. A score of {settings.points:g} means odds of {settings.odds:g} to 1 against "
        f"{response.subject}, and every {settings.pdo:g} points double them.",
        by_band.backs(
            f"On {'held-out' if record.held_out else 'training'} rows, {percent(shown.rate[0])} of those with a score "
            f"up to {shown.highest[0]} have {response.subject}, against {percent(shown.rate[-1])} from "
            f"{shown.lowest[-1]} on."
        ),
        f"{listed(titles[name] for name in widest['column'][:3])} can move the score most.",
    ]
    if record.dropped:
        kinds = [reason.partition(":")[0] for reason in record.dropped.values()]
        findings.append(f"Columns dropped: {listed(f'{kinds.count(kind)} {kind}' for kind in dict.fromkeys(kinds))}.")
    points = points_table(record, view)
    # Points are a function of each bin's rate, so they go whole if any bin is masked.
    least = [1.0] * any(view.masks[name].coarse for name in columns["column"])
    about = "Add up one bin's points from each column. Intervals include their upper end."
    small = [titles[name] for name in columns["column"] if view.masks[name].coarse]
    hidden = [f"The points are withheld, since a bin of {listed(small, 'or')} has a small count."] * bool(small)
    own = {"fewest": "Fewest points", "most": "Most", "unseen": "If unseen"}
    bars = Series("", widest["column"].to_list(), (widest["most"] - widest["fewest"]).to_list())
    calibration = [
        Series("Bands", shown.predicted, shown.rate),
        Series("Perfect", [0, top := max(*shown.rate, *shown.predicted)], [0, top], reference=True),
    ]
    measured = {name: each for name, each in (("Held out", record.held_out), ("Training", record.training)) if each}
    curves = curve_charts(
        {name: Ranking(np.array(p.gains), np.array(p.roc), p.auc) for name, p in measured.items()},
        response.subject,
        response.whole,
    )
    digits = 2 if min_cell else 3
    figures = {
        f"{label}, {name.lower()}": f"{value:.{digits}f}"
        for name, p in measured.items()
        for label, value in (("AUC", p.auc), ("Gini", 2 * p.auc - 1), ("KS", p.ks))
    }
    basis = (
        f"Held-out figures come from {shown.method}."
        if record.held_out
        else "All figures are training figures, which flatter a scorecard; validate it for held-out ones."
    )
    return Page(
        f"Scorecard for {response.topic}",
        f"{counted(record.training.n, 'case') if record.training.n >= min_cell else 'Few cases'}, "
        f"{counted(columns.height, 'column')}",
        findings,
        figures,
        parts=[
            Sheet(
                "points", "Points", points, about, ["share", "rate"], headings_for(points.columns), printed=True
            ).resting_on(least),
            *view.groups([record.binning.columns[each.place] for each in record.characteristics]),
            by_band.resting_on(behind),
            Chart("ranges", "How far each column can move the score", "bars", [bars], y_label="Points").resting_on(
                least
            ),
            Chart(
                "calibration", f"Calibration ({rows})", "lines", calibration, "Predicted", "Observed", percent="xy"
            ).resting_on(behind),
            *(chart.resting_on([1]) for chart in curves),
            Sheet("columns", "Columns", columns, headings=headings_for(columns.columns, **own)).resting_on(least),
            *[
                Sheet(
                    "dropped",
                    "Columns dropped",
                    dropped_table(record),
                    headings={"column": "Column", "reason": "Why"},
                    printed=True,
                )
            ]
            * bool(record.dropped),
        ],
        notes=[
            *record.binning.omissions.notes(min_cell),
            *record.binning.notes,
            *([] if min_cell else record.notes),
            *weight_notes(response.setup),
            *hidden,
            basis,
        ],
        cautions=record.binning.omissions.cautions,
        settings=msgspec.to_builtins(settings),
    )
