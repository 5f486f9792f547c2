"""SPSS, Stata and SAS files, whose columns carry value labels, measurement levels, formats and missing codes."""

import datetime as dt
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyreadstat

from segment.base.wording import counted, quoted
from segment.io.dates import times_if_possible
from segment.io.numbers import whole_if_possible
from segment.io.spss_weight import weight_position
from segment.io.table import Reading, ReadOptions, Saved, Table
from segment.io.values import label_of, widened

Package = Literal["spss", "stata", "sas"]
_READERS: dict[str, tuple[str, Package]] = {
    **dict.fromkeys(("sav", "zsav"), ("read_sav", "spss")),
    **{"por": ("read_por", "spss"), "dta": ("read_dta", "stata")},
    **{"sas7bdat": ("read_sas7bdat", "sas"), "xpt": ("read_xport", "sas")},
}
_EPOCHS = {"spss": dt.date(1582, 10, 14), "stata": dt.date(1960, 1, 1), "sas": dt.date(1960, 1, 1)}
# A format's pattern, what it shows, and the seconds in one of its stored units. The first match holds.
_FORMATS: dict[Package, list[tuple[str, str, float]]] = {
    "spss": [
        (r"(DATETIME|YMDHMS)", "datetime", 1),
        (r"([AEJS]?DATE|QYR|MOYR|WKYR)", "date", 1),
        (r"[DM]?TIME", "clock", 1),
    ],
    "stata": [
        (r"%-?t[cC]_*[Hh][^DdNnYyJj]*$", "clock", 1e-3),
        (r"%-?t[cC]", "datetime", 1e-3),
        (r"%-?t?d", "date", 86_400),
    ],
    "sas": [
        (r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|(E|B|IS)8601D[TNZ])", "datetime", 1),
        (r"(DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|WEEKDAT|WORDDAT|JULIAN|(E|B|IS)8601DA)", "date", 86_400),
        (r"(TIME|HHMM|MMSS|TOD|(E|B|IS)8601TM)", "clock", 1),
    ],
}
_PERIODS_IN_A_YEAR = {"h": 2, "q": 4, "m": 12, "w": 52}  # Stata counts them from 1960
_UNITS = {"PCT": "%", "DOLLAR": "$"}
_LONGEST_SCALE = 11  # 0 to 10


def read_labelled(source: Path | bytes, name: str, suffix: str, options: ReadOptions) -> Table:
    reader, package = _READERS[suffix]
    settings: dict[str, Any] = {} if suffix in ("por", "xpt") else {"user_missing": True}
    if options.encoding and suffix != "por":
        settings["encoding"] = options.encoding
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    cells, meta = getattr(pyreadstat, reader)(
        stream, output_format="dict", disable_datetime_conversion=True, **settings
    )
    readings, columns, as_saved, stored, tags = {}, [], [], {}, {}
    for column, values in cells.items():
        if column in meta.missing_user_values:
            tags[column] = pl.Series([value if isinstance(value, str) else None for value in values], dtype=pl.String)
            values = [None if isinstance(value, str) else value for value in values]
        series = _stored(column, values, meta.readstat_variable_types[column])
        form, labels = meta.original_variable_types.get(column) or "", meta.variable_value_labels.get(column, {})
        measure = meta.variable_measure.get(column, "unknown")
        readings[column] = reading = Reading(unit=_UNITS.get(form.rstrip("0123456789."), ""), scale=measure == "scale")
        reading.label = " ".join((meta.column_names_to_labels.get(column) or "").split())
        present = _without_missing(series, meta.missing_ranges.get(column, []), labels, reading)
        if column in tags:
            letters = quoted("." + tag for tag in tags[column].drop_nulls().unique().sort())
            reading.notes.append(f"read {letters} as missing ({counted(tags[column].count(), 'value')}).")
        moments = _as_moments(series, form, package)
        if moments is None:
            columns.append(_with_labels(present, labels, measure, reading))
        else:
            stored[column], kept = series, moments.set(present.is_null(), None)
            reading.missing = [str(moment) for moment in moments.filter(present.is_null()).drop_nulls().unique()]
            columns.append(times_if_possible(kept) if kept.dtype == pl.Duration else kept)
        as_saved.append(series if moments is None else moments)
    numeric = [column for column in cells if meta.readstat_variable_types[column] != "string"]
    place = weight_position(source) if reader == "read_sav" else None
    saved = Saved(pl.DataFrame(as_saved), package, stored, {}, tags, meta, None if place is None else numeric[place])
    weight = None if options.unweighted else saved.weight
    return Table(pl.DataFrame(columns), name, readings=readings, weight=weight, as_saved=lambda: saved)


def _stored(name: str, values: list[Any], storage: str) -> pl.Series:
    if storage == "string":
        return pl.Series(name, values, pl.String)
    numbers = pl.Series(name, values, pl.Float64, strict=False).fill_nan(None)
    return whole_if_possible(widened(numbers.cast(pl.Float32)) if storage == "float" else numbers)


def _as_moments(numbers: pl.Series, form: str, package: Package) -> pl.Series | None:
    """The dates or lengths of time that a format declares. A month or a quarter is its first day."""
    if not numbers.dtype.is_numeric():
        return None
    if package == "stata" and (period := re.match(r"%-?t([hqmw])", form)):
        count, size = pl.first().floor().cast(pl.Int64), _PERIODS_IN_A_YEAR[period[1]]
        year, part = 1960 + count // size, count % size
        start = pl.date(year, 1, 1) + pl.duration(weeks=part) if size == 52 else pl.date(year, 1 + part * 12 // size, 1)
        return numbers.to_frame().select(start.alias(numbers.name)).to_series()
    for pattern, shows, seconds in _FORMATS[package]:
        if re.match(pattern, form):
            since = 0 if shows == "clock" else (dt.date(1970, 1, 1) - _EPOCHS[package]).days * 86_400 / seconds
            micro = ((numbers.cast(pl.Float64) - since) * (seconds * 1e6)).round().cast(pl.Int64, strict=False)
            if shows == "clock":
                return micro.cast(pl.Duration("us"))
            if shows == "date":
                return micro.cast(pl.Datetime("us")).dt.date()
            return micro.cast(pl.Datetime("us")).dt.round("10us")  # a double of seconds from 1582 holds no more
    return None


def _without_missing(
    series: pl.Series, ranges: list[dict[str, Any]], labels: dict[Any, str], reading: Reading
) -> pl.Series:
    if series.dtype == pl.String:
        series = series.replace("", None)
    if not ranges:
        return series
    inside = pl.any_horizontal(pl.first().is_between(pl.lit(span["lo"]), pl.lit(span["hi"])) for span in ranges)
    missing = series.to_frame().select(inside.fill_null(False)).to_series()
    seen = series.filter(missing).unique().sort().to_list()
    codes = dict.fromkeys([*seen, *(span["lo"] for span in ranges if span["lo"] == span["hi"])])
    reading.missing = [*map(label_of, codes), *(labels[code] for code in codes if code in labels)]
    if seen:
        times = counted(int(missing.sum()), "value")
        reading.notes.append(f"read {quoted(map(label_of, seen))} as missing, as the file declares ({times}).")
    return series.set(missing, None)


def _with_labels(series: pl.Series, labels: dict[Any, str], measure: str, reading: Reading) -> pl.Series:
    """Categories come as their labels. A quantity keeps its numbers, and its labels wait in `reading`."""
    text = series.dtype == pl.String
    if not labels and (text or measure not in ("nominal", "ordinal")):
        if text and measure in ("nominal", "ordinal"):
            return series.cast(pl.Categorical if measure == "nominal" else pl.Enum(series.drop_nulls().unique().sort()))
        return series
    seen = series.drop_nulls().unique().to_list()
    labels = {code: label for code, label in labels.items() if label_of(code) not in reading.missing}
    if not text:
        labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    level = measure if measure in ("nominal", "ordinal") or text else _implied_level(seen, labels, measure)
    if level is None and not (labels and labels.keys() >= set(seen)):
        return series
    names = {code: labels.get(code, "").strip() or label_of(code) for code in sorted({*seen, *labels})}
    uses, codes = Counter(names.values()), set(map(label_of, names))
    # A label that is another value's code, such as "1" for 0, would be misread in a file of codes.
    clash = any(name != label_of(code) and name in codes for code, name in names.items())
    names = {
        code: name if uses[name] == 1 and not clash else f"{name} ({label_of(code)})" for code, name in names.items()
    }
    reading.spellings = {label_of(code): name for code, name in names.items() if label_of(code) != name}
    if level is None:
        return series
    named = series.replace_strict(seen, [names[code] for code in seen], default=None, return_dtype=pl.String)
    return named.cast(pl.Enum(names.values()) if level == "ordinal" else pl.Categorical)


def _implied_level(seen: list[Any], labels: dict[Any, str], measure: str) -> str | None:
    """Labels make categories of a variable that has no level, or that is marked as scale but has only two values."""
    if not seen or not labels:
        return None
    if measure == "scale":
        return "nominal" if len(labels) <= 2 and labels.keys() >= set(seen) else None
    if labels.keys() >= set(seen):
        return "nominal"
    anchored = min(labels) <= min(seen) and max(labels) >= max(seen) and max(labels) - min(labels) < _LONGEST_SCALE
    return "ordinal" if anchored and all(float(code).is_integer() for code in seen) else None
