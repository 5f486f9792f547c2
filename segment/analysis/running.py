"""What the four analysis verbs share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.arrays import Ints
from segment.base.errors import SegmentError, unknown
from segment.base.page import Page, Sheet
from segment.base.wording import counted, listed
from segment.base.work import require_memory
from segment.columns.encoding import Feature, floats_of, learn
from segment.columns.sample import Omissions
from segment.io.frames import as_series
from segment.io.table import Reading, ReadOptions, Table
from segment.registry.catalog import current
from segment.registry.configured import Configured, configure
from segment.registry.point_contracts import Analysis, Fit
from segment.registry.points import Design, Points

_MOST_GROUPS = 200


def method_of(verb: str, name: str, settings: dict[str, Any], also: Sequence[str]) -> Configured[Analysis]:
    own = [entry.method.name for entry in current().entries("analysis") if getattr(entry.method, "verb", "") == verb]
    if name not in own:
        raise unknown("method", name, own, f" for {verb}")
    return configure(Analysis, name, settings, [*also, *ReadOptions.__struct_fields__])


def grouping(table: Table, by: Any) -> Feature | None:
    """Groups from a column's name, a clustering, a label for each row, or a function from the table to those."""
    if by is None:
        return None
    by = by(table) if callable(by) else by
    if isinstance(by, str):
        series, reading = table.frame[table.resolve(by)], table.reading(table.resolve(by))
    else:
        series, reading = as_series(getattr(by, "labels", by), "cluster"), Reading()
    if len(series) != table.frame.height or series.n_unique() > _MOST_GROUPS:
        raise SegmentError(
            f"The groups need a label for each of {table.frame.height:,} rows, with at most {_MOST_GROUPS} kinds."
        )
    return learn(series, "nominal", reading)


def with_groups(design: Design, groups: Feature | None, rows: Ints | None) -> Design:
    if groups is None:
        return design
    codes = np.nan_to_num(floats_of(groups), nan=-1).astype(np.intp)
    return replace(design, groups=codes if rows is None else codes[rows], group_names=groups.column.categories)


def take(design: Design, rows: Ints) -> Design:
    outcome, groups = (None if values is None else values[rows] for values in (design.outcome, design.groups))
    labels = tuple(design.labels[row] for row in rows) if design.labels else ()
    controls = design.controls and design.controls.take(rows)
    return replace(
        design, points=design.points.take(rows), outcome=outcome, groups=groups, labels=labels, controls=controls
    )


def complete_rows(design: Design, method: Analysis, omissions: Omissions) -> Ints | None:
    """The rows that the method can use, if not all. Those left out are counted in `omissions`."""
    needed: list[Points] = [
        points for points in (design.controls, None if method.takes_missing else design.points) if points
    ]
    if all(points.complete for points in needed):
        return None
    blank = np.hstack([np.isnan(points.values) for points in needed])
    columns = [column for points in needed for column in points.columns]
    worst = listed(
        dict.fromkeys(columns[j] for j in np.argsort(-blank.sum(0), kind="stable") if blank[:, j].any()), "or", most=4
    )
    rows = np.flatnonzero(~blank.any(1))
    if not len(rows):
        raise SegmentError(f"Every row lacks a value for {worst}. Leave out the columns with most blanks.")
    omissions.rows[f"no value for {worst}"] = len(blank) - len(rows)
    return rows


def fit(method: Configured[Analysis], design: Design) -> Fit:
    frequency = design.points.frequency
    if frequency is not None and not method.method.takes_frequency:
        if (frequency % 1).any():
            raise SegmentError(
                f"{method.method.name} takes only whole frequencies. Round them, or leave out an SPSS file's weight "
                "with unweighted=True (--unweighted)."
            )
        require_memory(frequency.sum() * 8 * (len(design.points.names) + 2), "Repeating the rows", "Use a sample.")
        design = take(design, np.repeat(np.arange(len(frequency)), frequency.astype(np.intp)))
        design = replace(design, points=replace(design.points, frequency=None))
    found = method(design)
    if not isinstance(found, Fit):
        raise method.fault("must return a Fit")
    if found.fitted is not None and frequency is not None and not method.method.takes_frequency:
        found = replace(found, fitted=found.fitted[(frequency.cumsum() - frequency).astype(np.intp)])
    return found


def page_of(
    method: Configured[Analysis],
    design: Design,
    found: Fit,
    omissions: Omissions,
    shown: dict[str, Any],
    subject: str = "",
) -> Page:
    """The method's own page, with what the core left out and the settings that were `shown`."""
    points = design.points
    cases = found.stats.get("n", points.cases.sum())
    left_out = Sheet("left_out", "Rows and columns left out", omissions.table(), appendix=True)
    lost = [left_out.backs(note) if i < len(omissions.rows) else note for i, note in enumerate(omissions.notes())]
    width = "" if points.table is not None else f", {counted(len(set(points.columns)), 'column')}"
    return Page(
        f"{method.method.title or method.method.name}{subject}",
        counted(cases, "case") + width,
        found.findings,
        found.figures,
        parts=[*found.parts, left_out.resting_on(omissions.rows.values())],
        notes=[*found.notes, *lost],
        reading=omissions.reading,
        cautions=omissions.cautions,
        settings={"method": method.method.name, **shown, **method.values()},
    )
