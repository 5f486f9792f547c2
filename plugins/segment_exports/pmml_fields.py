"""PMML's fields and expressions, and the fields that find a value's slot."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

from segment import SegmentError
from segment_exports.slots import Slots

_TYPES = {"date": "date", "datetime": "dateTime", "time": "time"}


def element(tag: str, *children: Element, text: str | None = None, **attributes: Any) -> Element:
    made = Element(tag, {name: spelt(value) for name, value in attributes.items() if value is not None})
    made.extend(children)
    made.text = text
    return made


def spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def ref(name: str) -> Element:
    return element("FieldRef", field=name)


def constant(value: Any, kind: str = "integer") -> Element:
    return element("Constant", text=spelt(value), dataType=kind)


def mapped(name: str, pairs: Iterable[tuple[Any, Any]], kind: str, default: int | None = None) -> Element:
    rows = [
        element("row", element("data:from", text=spelt(key)), element("data:to", text=spelt(value)))
        for key, value in pairs
        if value is not None
    ]
    source, table = element("FieldColumnPair", field=name, column="data:from"), element("InlineTable", *rows)
    return element("MapValues", source, table, outputColumn="data:to", dataType=kind, defaultValue=default)


def data_field(slots: Slots) -> Element:
    column = slots.column
    if column.kind == "duration":
        raise SegmentError(f"PMML has no durations. Turn {column.name!r} into a number, and fit again.")
    if slots.holds_words:
        return element("DataField", name=column.name, optype="categorical", dataType="string")
    if column.is_temporal:
        return element("DataField", name=column.name, optype="continuous", dataType=_TYPES[column.kind])
    not_a_number = element("Value", value="NaN", property="missing")
    return element("DataField", not_a_number, name=column.name, optype="continuous", dataType="double")


def slot_fields(slots: Slots, slot: str, working: str) -> list[Element]:
    """The derived field named `slot`, after any `working` field that it needs."""
    name, fields = slots.column.name, []
    if slots.holds_words:
        fields.append(_derived(working, apply("trimBlanks", ref(name)), "string"))
        fields.append(_derived(f"{working} lowered", apply("lowercase", ref(working)), "string"))
        found = _of_text(slots, working)
    elif slots.column.kind in ("datetime", "time"):
        found = _of_time(slots)
    elif slots.column.kind == "date":
        days = apply("dateDaysSinceYear", ref(name), constant(1970))
        fields.append(_derived(working, _unless_missing(name, days, 0), "double", "continuous"))
        found = _of_number(slots, working)
    else:
        found = _of_number(slots, name)
    return [*fields, _derived(slot, _unless_missing(name, found, slots.missing), "integer")]


def _derived(name: str, expression: Element, kind: str, optype: str = "categorical") -> Element:
    return element("DerivedField", expression, name=name, optype=optype, dataType=kind)


def _unless_missing(name: str, expression: Element, otherwise: int) -> Element:
    return apply("if", apply("isMissing", ref(name)), constant(otherwise), expression)


def _of_text(slots: Slots, trimmed: str) -> Element:
    lowered = [(text, slot) for text, slot in slots.lowered.items() if text]
    found = mapped(f"{trimmed} lowered", lowered, "integer", slots.other)
    if slots.exact:
        known = apply("isIn", ref(trimmed), *(constant(text, "string") for text in slots.exact))
        found = apply("if", known, mapped(trimmed, slots.exact.items(), "integer"), found)
    empty = apply("equal", apply("stringLength", ref(trimmed)), constant(0))
    return apply("if", empty, constant(slots.missing), found)


def _of_number(slots: Slots, name: str) -> Element:
    found = constant(slots.other)
    if slots.edges:
        bins = [
            element(
                "DiscretizeBin",
                element("Interval", closure="openClosed", leftMargin=low, rightMargin=high),
                binValue=slot,
            )
            for slot, (low, high) in enumerate(pairwise([None, *slots.edges]), 1)
        ]
        found = element("Discretize", *bins, field=name, dataType="integer", defaultValue=slots.other)
    if slots.points:
        known = apply("isIn", ref(name), *(constant(point, "double") for point in slots.points))
        found = apply("if", known, mapped(name, slots.points.items(), "integer"), found)
    return found


def _of_time(slots: Slots) -> Element:
    """Times are compared as times, since PMML's conversions to seconds drop the fractions."""
    column = slots.column

    def compared(function: str, at: float) -> Element:
        return apply(function, ref(column.name), constant(column.spell(at).replace(" ", "T"), _TYPES[column.kind]))

    passed = [apply("if", compared("greaterThan", edge), constant(1), constant(0)) for edge in slots.edges]
    found = apply("sum", constant(1), *passed) if passed else constant(1)
    for point, slot in slots.points.items():
        found = apply("if", compared("equal", point), constant(slot), found)
    return found
