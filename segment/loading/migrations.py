"""Bringing a model of an earlier format version up to today's."""

from collections.abc import Iterator
from typing import Any

import msgspec

from segment.io.units import ANY, FRACTION, PERCENT


def migrated(content: msgspec.Raw, version: int) -> msgspec.Raw:
    model = msgspec.json.decode(content)
    for step in _STEPS[version - 1 :]:
        step(model)
    return msgspec.Raw(msgspec.json.encode(model))


def _name_the_units(model: Any) -> None:
    """Version 1 knew only "percent" and "fraction", and took small percentages and prices for fractions."""
    for column in _columns_in(model):
        unit, numeric = column.get("unit", ""), column["kind"] in ("integer", "number")
        if unit == "percent":
            column["unit"] = PERCENT
        elif numeric and column.get("formatted") and not (unit == FRACTION and column.get("decimal") == ","):
            column["unit"] = ANY


def _columns_in(item: Any) -> Iterator[dict[str, Any]]:
    if isinstance(item, dict) and item.keys() >= {"name", "level", "kind"}:
        yield item
    elif isinstance(item, dict | list):
        for inner in item.values() if isinstance(item, dict) else item:
            yield from _columns_in(inner)


_STEPS = [_name_the_units]  # from version 1, and so on
