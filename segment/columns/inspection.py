"""What was understood of each column, and what needs a look."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from segment.base.keywords import LevelKeywords, verb
from segment.base.wording import figure
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.encoding import learn
from segment.columns.roles import Roles, declare
from segment.columns.screening import (
    MOST_CATEGORIES,
    inferred_level,
    likely_sentinel,
    looks_like_codes,
    looks_like_serial_dates,
    reason_to_set_aside,
)
from segment.io.interpretation import with_codes
from segment.io.reading import Data, checked_reading, load_table
from segment.io.spelling import known_order
from segment.io.table import Table
from segment.io.values import kind_of, numbers_of

_SCHEMA = {"column": pl.String, "level": pl.String, "distinct": pl.Int64, "missing": pl.Int64, "mean": pl.Float64}
_SCHEMA |= {"sd": pl.Float64, "min": pl.Float64, "max": pl.Float64, "range": pl.String, "note": pl.String}


@verb
def inspect(data: Data, **settings: Unpack[LevelKeywords]) -> pl.DataFrame:
    """A row for each column: its level, its distinct and missing counts, mean, SD and range, and a note.

    Parameters
    ----------
    data : frame or path
        A polars or pandas frame, or a file.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns whose level is declared, not inferred. `ordinal` may also map a column to its categories in order.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read; see `read`.
    **settings
        Any other keyword is refused.

    Examples
    --------
    >>> sg.inspect(students, exclude="student_id").height
    11
    """
    given = dict(settings)
    levels: dict[str, Any] = {name: given.pop(name, None) for name in ("exclude", "nominal", "ordinal", "continuous")}
    table = load_table(data, checked_reading(given))
    roles = declare(table, **levels)
    table = with_codes(table, roles.nominal)
    columns = [series for series in table.frame if series.name not in roles.exclude]
    rows = in_parallel(lambda series: _describe(series, table, roles), columns, table.frame.height)
    return pl.DataFrame(rows, _SCHEMA)


def _describe(series: pl.Series, table: Table, roles: Roles) -> dict[str, Any]:
    name, kind, reading = series.name, kind_of(series.dtype), table.reading(series.name)
    notes = [reason] if (reason := reason_to_set_aside(series)) else []
    if kind is None:
        return {"column": name, "missing": series.null_count(), "note": reason}
    series = series.fill_nan(None) if series.dtype.is_float() else series
    level = roles.levels.get(name) or inferred_level(series)
    row = {"column": name, "level": level, "distinct": series.drop_nulls().n_unique(), "missing": series.null_count()}
    notes += [f"ambiguous: it {reading.doubt}"] if reading.doubt else []
    notes += reading.all_notes + ["the file is weighted by it"] * (name == table.weight)
    if level == "continuous" or series.drop_nulls().n_unique() <= MOST_CATEGORIES:
        feature = learn(series, level, reading, roles.orders.get(name))
        notes = list(dict.fromkeys([*notes, *(note.text for note in feature.notes)]))
        series = feature.data if isinstance(feature.data, pl.Series) else series
        if names := feature.column.categories:
            codes = feature.values()
            row |= {"distinct": len(np.unique(codes[codes < len(names)])), "missing": int((codes == len(names)).sum())}
            row["range"] = (" < " if level == "ordinal" else ", ").join(
                [*names[:6], "..."] if len(names) > 6 else names
            )
            if kind == "text" and level == "nominal" and 2 < len(names) < 13 and known_order(names):
                notes.append("these categories may have an order; if so, declare it ordinal")
    if kind_of(series.dtype) != "text":
        row |= _spread(series) | ({"range": row["range"]} if "range" in row else {})
    if level == "continuous" and name not in roles.levels and not reason:
        if looks_like_codes(series):
            notes.append("whole numbers that may be codes; if so, declare it nominal")
        elif looks_like_serial_dates(series):
            notes.append("may be a spreadsheet's serial dates; if so, format it as dates")
        elif value := likely_sentinel(series):
            notes.append(f"{value} may be a sentinel that means missing; if so, name it with missing=")
    if series.dtype.is_float() and series.is_infinite().any():
        notes.append("holds infinite values")
    return row | {"note": "; ".join(note.rstrip(".") for note in notes)}


def _spread(series: pl.Series) -> dict[str, Any]:
    values = numbers_of(series)
    values = values[np.isfinite(values)]
    if not len(values):
        return {}
    column = Column(series.name, "continuous", kind_of(series.dtype) or "number")
    spell = figure if column.kind in ("integer", "number", "boolean") else column.spell
    span = {"range": f"{spell(values.min())} to {spell(values.max())}"}
    if column.is_temporal:
        return span
    scale = np.abs(values).max() or 1.0  # so that squares cannot overflow
    sd = (values / scale).std(ddof=1) * scale if len(values) > 1 else None
    return span | {"mean": (values / scale).mean() * scale, "sd": sd, "min": values.min(), "max": values.max()}
