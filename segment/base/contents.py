"""Whatever a plugin returns, in a form that JSON can hold. Only data is ever rebuilt: no name is looked up."""

import base64
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.page import Chart, Claim, Series, Sheet

_PARTS: dict[str, Any] = {"sheet": Sheet, "chart": Chart, "series": Series}
_DTYPES = {"float": pl.Float64, "int": pl.Int64, "bool": pl.Boolean, "text": pl.String}
_TAG = "$"


class Contents:
    """A dict of numbers, text, lists, arrays, frames, sheets and charts."""

    def __init__(self, **items: Any) -> None:
        self.items = items

    def __getitem__(self, name: str) -> Any:
        return self.items[name]


def packed(value: Any) -> Any:
    if isinstance(value, Contents):
        return packed(value.items)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {_TAG: "float", "value": str(value)}
    if isinstance(value, Claim):  # saved as plain text, it would never be masked
        raise SegmentError("Only an analysis can mark a text with `backs`. Use `resting_on(counts, quoted_in)`.")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        return {
            _TAG: "array",
            "type": array.dtype.str,
            "shape": list(value.shape),
            "base64": base64.b64encode(array.tobytes()).decode(),
        }
    if isinstance(value, pl.DataFrame):
        return {_TAG: "frame", "columns": [_packed_column(series) for series in value]}
    for tag, part in _PARTS.items():
        if type(value) is part:
            return {_TAG: tag} | {field.name: packed(getattr(value, field.name)) for field in dataclasses.fields(part)}
    if isinstance(value, Mapping):
        items = {str(key): packed(item) for key, item in value.items()}
        return {_TAG: "dict", "items": list(map(list, items.items()))} if _TAG in items else items
    if isinstance(value, list | tuple | range | np.ndarray | pl.Series):
        return [packed(item) for item in value]
    raise SegmentError(f"A method's result holds a {type(value).__name__}, which cannot be saved. Use plain data.")


def _packed_column(series: pl.Series) -> list[Any]:
    dtype = series.dtype
    kind = "float" if dtype.is_float() else "int" if dtype.is_integer() else "bool" if dtype == pl.Boolean else "text"
    return [series.name, kind, packed(series.cast(_DTYPES[kind]).to_list())]


def unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: unpacked(item) for key, item in value.items() if key != _TAG}
    match value.get(_TAG):
        case None:
            return items
        case "dict":
            return dict(items["items"])
        case "float":
            return float(items["value"])
        case "array":
            return np.frombuffer(bytearray(base64.b64decode(items["base64"])), items["type"]).reshape(items["shape"])
        case "frame":
            return pl.DataFrame([pl.Series(name, cells, _DTYPES[kind]) for name, kind, cells in items["columns"]])
        case tag:
            return _PARTS[tag](**items)
