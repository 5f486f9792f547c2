"""Rows as an SPSS or a Stata file, with the labels, levels, formats, missing values and weight that they came with."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from segment.base.errors import SegmentError
from segment.base.wording import listed
from segment.io.spss_weight import set_weight_position
from segment.io.table import Saved
from segment.io.variable_names import legal_names

# In bytes. pyreadstat cuts some longer ones short without a word.
_MOST = {
    "spss": {"label": 255, "value label": 120, "text": 32_767},
    "stata": {"label": 80 * 4, "value label": 32_000, "text": 2_000_000_000},
}
_RESULTS = {  # a pattern of names -> the label, and the level of a number
    "node": ("Segment (node of the tree)", "nominal"),
    "segment": ("Segment's name", "nominal"),
    "prediction": ("Predicted outcome", "nominal"),
    "fallback": ("Had an unseen, newly missing or doubtful value", "nominal"),
    "cluster": ("Cluster", "nominal"),
    "score": ("Score", "scale"),
    r"reason_(\d)": (r"Reason \1 for a low score", "nominal"),
    "p_(.*)": (r"Predicted chance of \1", "scale"),
    "(.*)_bin": (r"Bin of \1", "ordinal"),
    "(.*)_woe": (r"Weight of evidence of \1", "scale"),
}
_TITLES = {"spss": "SPSS", "stata": "Stata"}


@dataclass
class Variable:
    values: pl.Series
    label: str = ""
    value_labels: dict[Any, str] = field(default_factory=dict)
    missing: list[Any] = field(default_factory=list)  # SPSS's values and ranges, or Stata's letters
    measure: str = ""
    form: str = ""
    width: int = 0


def write_labelled(frame: pl.DataFrame, saved: Saved, package: str, path: Path, added: Mapping[str, str]) -> list[str]:
    """`frame` holds the saved columns and those `added`, each with its usual name. Returns notes for the user."""
    names, variables = legal_names(frame.columns, package), {}
    for series in frame:
        variable = _as_declared(series, saved, package)
        if series.name in added:
            _describe(variable, added[series.name], series.dtype)
        _as_storable(variable, package)
        if series.name in saved.tags:
            _with_tags(variable, saved.tags[series.name], package)
        variable.label = variable.label or series.name * (names[series.name] != series.name)
        _refuse_what_would_be_cut(series.name, variable, package)
        variables[names[series.name]] = variable

    def each(part: str) -> dict[str, Any]:
        return {name: value for name, variable in variables.items() if (value := getattr(variable, part))}

    data = pl.DataFrame([variable.values.alias(name) for name, variable in variables.items()])
    same = saved.dictionary if saved.package == package else None
    shared: dict[str, Any] = {"column_labels": each("label"), "variable_value_labels": each("value_labels")}
    shared |= {"variable_format": each("form"), "file_label": (same and same.file_label) or ""}
    try:
        if package == "stata":
            pyreadstat.write_dta(data, path, missing_user_values=each("missing"), **shared)
        else:
            own = {"missing_ranges": each("missing"), "variable_measure": each("measure")}
            pyreadstat.write_sav(
                data, path, variable_display_width=each("width"), note=(same and same.notes) or None, **own, **shared
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise SegmentError(
            f"{_TITLES[package]}'s format cannot hold this table ({error}). Write .csv or .parquet instead."
        ) from error
    if saved.weight and package == "spss":
        set_weight_position(path, [s.name for s in data if s.dtype != pl.String].index(names[saved.weight]))
    changed = [f"{old!r} as {new}" for old, new in names.items() if old != new]
    note = f"{_TITLES[package]} allows only plain names, so wrote {listed(changed, most=3)}."
    return [f"{note} The full names are the labels."] if changed else []


def _describe(variable: Variable, name: str, dtype: pl.DataType) -> None:
    known = (
        (found.expand(label), level)
        for pattern, (label, level) in _RESULTS.items()
        if (found := re.fullmatch(pattern, name, re.S))
    )
    label, level = next(known, (name.replace("_", " ").capitalize(), "scale"))
    variable.label = label[:60]  # which fits in either format, whatever the script
    whole = level if dtype.is_integer() else "ordinal" if dtype == pl.Enum else "nominal"
    variable.measure = "scale" if dtype.is_float() else whole


def _as_declared(series: pl.Series, saved: Saved, package: str) -> Variable:
    """Formats and missing values carry over only to the same package; labels to any."""
    name, meta = series.name, saved.dictionary
    if meta is None or name not in meta.column_names:
        return Variable(series, measure="nominal" * (name.removeprefix("segment_") in ("node", "cluster")))
    same = saved.package == package
    variable = Variable(saved.stored.get(name, series) if same else series, meta.column_names_to_labels[name] or "")
    if same or name not in saved.stored:
        variable.value_labels = dict(meta.variable_value_labels.get(name, {}))
    if same:
        variable.measure = meta.variable_measure.get(name, "").replace("unknown", "")
        variable.missing = [
            span["lo"] if span["lo"] == span["hi"] else span for span in meta.missing_ranges.get(name, [])
        ]
        variable.form, variable.width = meta.original_variable_types[name], meta.variable_display_width[name]
    return variable


def _as_storable(variable: Variable, package: str) -> None:
    """Both packages have only numbers and text."""
    values, spss = variable.values, package == "spss"
    if values.dtype == pl.Boolean:
        variable.value_labels, variable.measure = {0: "false", 1: "true"}, "nominal"
        values = values.cast(pl.Int64)
    elif isinstance(values.dtype, pl.Enum):
        variable.measure, labels = "ordinal", values.dtype.categories
        if (labels.str.len_bytes() <= _MOST[package]["value label"]).all():
            variable.value_labels, values = dict(enumerate(labels, 1)), values.to_physical().cast(pl.Int64) + 1
    elif values.dtype == pl.Duration:
        whole = (values.dt.total_microseconds() % 1_000_000 == 0).all()
        variable.form = ("TIME11" if whole else "TIME15.3") if spss else "%tcHH:MM:SS"
        values = values.dt.total_microseconds() / (1e6 if spss else 1e3)
    elif values.dtype.is_integer() and (values.cast(pl.Float64).abs() >= 2**53).any():
        values = values.cast(pl.String)
    if values.dtype in (pl.Enum, pl.Categorical, pl.Null):
        values = values.cast(pl.String)
    if values.dtype.is_numeric():
        digits = min(_digits(values) + 1, 34)
        if spss and not variable.form:
            variable.form = f"F{max(digits, 8)}.0" if values.dtype.is_integer() else f"F{max(digits + 5, 8)}.4"
        values = values.cast(pl.Int32 if not spss and values.dtype.is_integer() and digits <= 10 else pl.Float64)
        if values.dtype == pl.Int32:
            variable.value_labels = {k if isinstance(k, str) else int(k): v for k, v in variable.value_labels.items()}
    elif values.dtype == pl.String:
        values = values.fill_null("")  # or a blank column would turn into numbers
    variable.values = values


def _digits(values: pl.Series) -> int:
    """Before the point, in the largest finite value."""
    size = np.abs(values.cast(pl.Float64).to_numpy())
    return len(f"{size[np.isfinite(size)].max(initial=0):.0f}")


def _with_tags(variable: Variable, tags: pl.Series, package: str) -> None:
    """Stata's .a to .z. In SPSS they become codes past every value, labelled and declared missing."""
    letters, values = tags.drop_nulls().unique().sort().to_list(), variable.values
    labels = {code: label for code, label in variable.value_labels.items() if not isinstance(code, str)}
    if not values.dtype.is_numeric() or (package == "stata" and "_" in letters):
        raise SegmentError(f"Only their own format can hold the missing values of {values.name!r}. Write .csv instead.")
    if package == "stata":
        variable.missing = [letter.lower() for letter in letters]
        labels |= {tag.lower(): label for tag, label in variable.value_labels.items() if tag in letters}
        cells = [value if tag is None else tag.lower() for value, tag in zip(values, tags, strict=True)]
        variable.values = pl.Series(cells, dtype=pl.Object)
    else:
        top = max(_digits(values), _digits(pl.Series(list(labels), dtype=pl.Float64, strict=False)))
        codes = {letter: 10.0 ** (top + 2) + i for i, letter in enumerate(letters, 1)}
        labels |= {code: variable.value_labels.get(letter, f".{letter}") for letter, code in codes.items()}
        variable.missing = [{"lo": min(codes.values()), "hi": max(codes.values())}]
        variable.values = values.fill_null(tags.replace_strict(codes, default=None, return_dtype=pl.Float64))
    variable.value_labels = labels


def _refuse_what_would_be_cut(column: str, variable: Variable, package: str) -> None:
    values, problem = variable.values, None
    texts = {"label": [variable.label], "value label": list(variable.value_labels.values())}
    if values.dtype == pl.String:
        texts["text"] = [values[values.str.len_bytes().arg_max() or 0]] if len(values) else []
        problem = "a NUL character" if values.str.contains("\0", literal=True).any() else None
    elif values.dtype.is_nested() or values.dtype == pl.Binary:
        problem = f"the type {values.dtype}"
    elif package == "stata" and values.dtype.is_float() and values.is_infinite().any():
        problem = "an infinite value"
    for what, found in texts.items():
        if any(len(text.encode()) > _MOST[package][what] for text in found):
            problem = f"a {what} of over {_MOST[package][what]:,} bytes"
    if problem:
        raise SegmentError(
            f"The column {column!r} has {problem}, which {_TITLES[package]}'s format cannot hold. "
            "Change that, or write another format."
        )
