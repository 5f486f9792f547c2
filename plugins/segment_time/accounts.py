"""What a tree of times shows besides its segments: curves, numbers at risk and concordance."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Account, HeldOut, Segments, count, counted, exact, listed
from segment_time.curves import EVENT
from segment_time.horizons import ticks_to

if TYPE_CHECKING:
    from segment_time.times import Times

_MOST_TOGETHER = 6
_MOST_CHARTS = 40
_NODES_AT_ONCE = 32


def of_training(times: "Times", segments: Segments) -> Account:
    concordance = times.assess([(segments.totals, segments.totals)]).get("concordance")
    return Account(
        {"event": times.target.typed_categories()[times.event], "horizon": times.horizon, "concordance": concordance},
        {"curves": partial(_curves, times, segments)},
        _findings(times, segments),
        _concordance("training", concordance, segments),
        [] if segments.min_cell else lambda: _parts(times, segments),  # each step of a curve is a count
    )


def of_held_out(segments: Segments, held_out: HeldOut) -> Account:
    if (concordance := held_out.figures.get("concordance")) is None:
        return Account({"concordance": None})
    finding = (
        f"On held-out rows, the tree tells which of two cases has the event first {segments.about}"
        f"{sg.percent(min(concordance, 1), 0)} of the time; chance would give 50%."
    )
    figures = _concordance("held out", concordance, segments)
    return Account({"concordance": concordance}, findings=[finding], figures=figures)


def _concordance(rows: str, value: float | None, segments: Segments) -> dict[str, str]:
    return {} if value is None else {f"Concordance, {rows}": f"{min(value, 1):.{2 if segments.min_cell else 3}f}"}


def _findings(times: "Times", segments: Segments) -> list[str]:
    size, about, found = times.size(segments.totals), segments.about, []
    expected = (size * times.estimate(segments.totals)).cumsum()
    if len(size) > 1 and expected[-1] > 0:
        share, gain = size.cumsum() / size.sum(), expected / expected[-1]
        top = int((gain - share)[: max(1, np.count_nonzero(share <= 0.35))].argmax())
        found.append(
            f"{about.title()}{sg.percent(share[top], 0)} of {times.whole}, in {counted(top + 1, 'segment')}, "
            f"hold{'s' * times.setup.weighted} {about}{sg.percent(gain[top], 0)} of those with {times.subject}."
        )
    if times.competing:
        others = listed(times.target.words[code] for code in times.competing)
        found.append(
            f"Those with {times.target.title} = {others} have left in another way, and can no longer have the event."
        )
    return found


def _curves(times: "Times", segments: Segments, chosen: np.ndarray | None = None) -> pl.DataFrame:
    """A row for each segment and each time at which some case of it ends."""
    chosen, frames = np.arange(len(segments.totals)) if chosen is None else chosen, []
    for part in np.array_split(chosen, -(-len(chosen) // _NODES_AT_ONCE)):
        tables = times.tables(segments.totals[part])
        at, (low, high) = tables.cases.sum(1).nonzero(), tables.band()
        counts = {"at_risk": tables.at_risk[at], "events": tables.cases[:, EVENT][at]}
        figures = {name: sg.whole_counts(name, values) for name, values in counts.items()}
        node = segments.frame["node"].gather(part[at[0]])
        frames.append(
            sg.frame_of(node=node, time=times.times[at[1]], **figures, rate=tables.rate[at], low=low[at], high=high[at])
        )
    return pl.concat(frames, how="vertical_relaxed")


def _spread(leaves: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, leaves - 1, most).round().astype(int))


def _parts(times: "Times", segments: Segments) -> list[sg.Chart | sg.Sheet]:
    nodes, ticks = segments.frame["node"].to_list(), ticks_to(times.times[-2], times.unit)
    at_risk = times.tables(segments.totals).at_risk[:, np.searchsorted(times.times, ticks)]
    own, together = _spread(len(nodes), _MOST_CHARTS), _spread(len(nodes), _MOST_TOGETHER)
    curves = _curves(times, segments, np.union1d(own, together)).partition_by("node", as_dict=True)

    def series(leaf: int) -> sg.Series:
        curve = curves[nodes[leaf],]
        steps = curve.filter((pl.col("events") > 0) | (pl.col("time") == pl.col("time").max()))
        x, y, low, high = ([0.0, *steps[name]] for name in ("time", "rate", "low", "high"))
        return sg.Series(segments.label(nodes[leaf]), x, y, low, high, form="steps")

    top = float(max(curve["high"].to_numpy().max() for curve in curves.values()))
    horizon = sg.Series("Horizon", [times.horizon] * 2, [0.0, top], reference=True)
    span = sg.Series("", [0.0, float(times.times[-2])], [0.0, 0.0], reference=True)  # so that all share their axes
    labels = (f"{times.time.title} (days)" if times.scale > 1 else times.time.title, f"Share with {times.happening}")
    which = (
        "" if len(together) == len(nodes) else f"{len(together)} of the {len(nodes)} segments, from highest to lowest. "
    )
    about = f"{which}Bands are 95% intervals, and a curve stops where its follow-up does."
    charts = [sg.Chart("curves", "Curves", "lines", [*map(series, together), horizon], *labels, about, "y")]
    charts += [
        sg.Chart(
            f"curve_{nodes[leaf]}",
            segments.label(nodes[leaf]),
            "lines",
            [replace(series(leaf), name=""), horizon, span],
            *labels,
            segments.frame["rule"][int(leaf)],
            "y",
            footer=("At risk", list(zip(ticks.tolist(), map(count, at_risk[leaf]), strict=True))),
            appendix=True,
        )
        for leaf in own
    ]
    columns = [sg.whole_counts(exact(tick), counts) for tick, counts in zip(ticks, at_risk.T, strict=True)]
    frame = pl.DataFrame([segments.frame["node"], *columns])
    about = f"The cases still being watched at each {labels[0]}."
    headings = {name: name.capitalize() for name in frame.columns}
    return [*charts, sg.Sheet("at_risk", "Numbers at risk (training rows)", frame, about, headings=headings)]
