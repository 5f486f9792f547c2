"""The tables and charts that every ordination has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints, counted, percent
from segment_ordination.scoring import scores_of

_MOST_POINTS = 2000
_MOST_LABELS = 60
_MOST_IN_SCREE = 25
_MOST_PRINTED = 10


def shares_of(eigenvalues: Floats) -> Floats:
    """Of the positive eigenvalues' sum."""
    return np.asarray(np.maximum(eigenvalues, 0) / np.maximum(eigenvalues, 0).sum())


def by_dimension(values: Floats, prefix: str = "dimension") -> dict[str, Floats]:
    return {f"{prefix}_{j + 1}": column for j, column in enumerate(values.T)}


def eigenvalue_parts(
    eigenvalues: Floats, whole: str, level: float | None = None, chance: Floats | None = None
) -> list[sg.Sheet | sg.Chart]:
    """The table of dimensions, and the scree plot with a line at `level` or along the eigenvalues of `chance`."""
    shares, numbers = shares_of(eigenvalues), np.arange(len(eigenvalues)) + 1
    frame = pl.DataFrame(
        {"dimension": numbers, "eigenvalue": eigenvalues, "share": shares, "cumulative": shares.cumsum()}
    )
    headings = {
        "dimension": "Dimension",
        "eigenvalue": "Eigenvalue",
        "share": f"Of {whole}",
        "cumulative": "Cumulative",
    }
    line = sg.Series("", numbers[:_MOST_IN_SCREE].tolist(), eigenvalues[:_MOST_IN_SCREE].tolist())
    lines, about = [line], "Dimensions after the bend add little."
    if chance is not None:
        frame, headings = frame.with_columns(chance=chance), headings | {"chance": "By chance"}
        by_chance = sg.Series("Parallel analysis", line.x, chance[:_MOST_IN_SCREE].tolist(), reference=True)
        lines = [replace(line, name="These columns"), by_chance]
        about = "Unrelated columns stay under the dotted line 95% of the time. Dimensions count until one falls below."
    baseline = None if level is None else ("Average", level)
    scree = sg.Chart("scree", "Scree plot", "lines", lines, "Dimension", "Eigenvalue", about, baseline=baseline)
    every = sg.Sheet("dimensions", "Dimensions", frame, percent=["share", "cumulative"], headings=headings)
    if frame.height <= _MOST_PRINTED:
        return [replace(every, printed=True), scree]
    leading = replace(every, name="leading", title="Leading dimensions", frame=frame.head(_MOST_PRINTED), printed=True)
    return [leading, replace(every, appendix=True), scree]


def kept_finding(share: float, kept: int, whole: str, noun: str = "dimension") -> str:
    return f"{counted(kept, noun)} {'holds' if kept == 1 else 'hold'} {percent(share, 0)} of {whole}."


def some_rows(height: int, seed: int) -> Ints:
    """As many as a chart can show."""
    return sg.sample_rows(height, _MOST_POINTS, seed)


def placed(name: str, coordinates: Floats, labels: Sequence[str] = (), colour: int | None = None) -> sg.Series:
    """Points on the first two dimensions; with only one, along a line."""
    x = coordinates[:, 0].tolist()
    y = coordinates[:, 1].tolist() if coordinates.shape[1] > 1 else [0.0] * len(x)
    return sg.Series(name, x, y, colour=colour, labels=labels if len(labels) <= _MOST_LABELS else ())


def map_of(name: str, title: str, series: list[sg.Series], shares: Floats | None, about: str, rows: bool) -> sg.Chart:
    def axis(j: int) -> str:
        if shares is None or j >= len(shares):
            return f"Dimension {j + 1}"
        return f"Dimension {j + 1} ({percent(shares[j], 0)})"

    return sg.Chart(name, title, "points", series, axis(0), axis(1), about, equal=True, rows=rows)


def row_map(design: sg.Design, rows: Ints, coordinates: Floats, shares: Floats | None) -> sg.Chart:
    """These rows at their coordinates, coloured by group and named if they are few."""
    groups = np.full(len(rows), -1) if design.groups is None else design.groups[rows]
    named, series = bool(design.labels) and len(rows) <= _MOST_LABELS, []
    for code in np.unique(groups):
        labels = [design.labels[row] for row in rows[groups == code]] if named else []
        name, colour = "", None
        if design.groups is not None:
            name = design.group_names[code] if code >= 0 else "No group"
            colour = int(code)
        series.append(placed(name, coordinates[groups == code], labels, colour))
    about = "Rows that lie close together are alike."
    if len(rows) < len(design.points):
        about += f" A sample of {len(rows):,} is shown."
    return map_of("map", "Map", series, shares, about, rows=True)


def score_map(design: sg.Design, state: dict[str, Any], shares: Floats) -> sg.Chart:
    rows = some_rows(len(design.points), design.seed)
    return row_map(design, rows, scores_of(design.points.values[rows], state), shares)
