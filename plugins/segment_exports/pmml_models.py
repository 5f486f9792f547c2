"""A plan as a PMML 4.4 document. Predicates ask about slots, which are never missing, so none is ever unknown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

import polars as pl

from segment import SegmentError
from segment.plugin import free_names
from segment_exports.plans import UNPLACED, BinsPlan, Fork, TreePlan
from segment_exports.pmml_fields import apply, constant, data_field, element, mapped, ref, slot_fields
from segment_exports.slots import Slots, grouped

_NAMESPACES = {"xmlns": "http://www.dmg.org/PMML-4_4", "xmlns:data": "http://jpmml.org/jpmml-model/InlineTable"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_LEVELS = 90  # some XML parsers stop at 100 nested elements


def document_of(plan: TreePlan | BinsPlan) -> str:
    names = list(free_names(plan.names, plan.taken).values())
    prefix = "slot"  # of every working field, and of no other
    while any(name.startswith(prefix) for name in (*plan.taken, *names)):
        prefix = "_" + prefix
    fields = {slots: f"{prefix}({slots.column.name})" for slots in plan.inputs}
    derived = [field for slots, name in fields.items() for field in slot_fields(slots, name, f"{name} input")]
    data = [data_field(slots) for slots in plan.inputs]
    schema = element("MiningSchema", *(element("MiningField", name=slots.column.name) for slots in plan.inputs))
    if isinstance(plan, TreePlan):
        target, model = names[0], _tree(plan, names, fields, f"{prefix} node")
    elif plan.chance:
        target, model = names[-2], _scorecard(plan, names, fields, f"{prefix} score")
    else:
        target, model = None, _bins(plan, names, fields)
    if target:
        data.append(element("DataField", name=target, optype="continuous", dataType="integer"))
        schema.append(element("MiningField", name=target, usageType="target"))
    model.insert(0, schema)
    root = element(
        "PMML",
        element("Header", element("Application", name="segment")),
        element("DataDictionary", *data),
        element("TransformationDictionary", *derived),
        model,
        version="4.4",
    )
    root.attrib |= _NAMESPACES
    return _as_text(root)


def _as_text(root: Element) -> str:
    indent(root)
    text = tostring(root, encoding="unicode").replace("\r", "&#13;")  # a parser would make it a line feed
    if found := _NOT_IN_XML.search(text):
        raise SegmentError(
            f"A name or a category holds the character {found[0]!r}, which XML cannot. Remove it, and fit again."
        )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _tree(plan: TreePlan, names: list[str], fields: dict[Slots, str], reached: str) -> Element:
    if any(plan.tree.nodes[i].depth + 2 * len(fork.routes) > _MOST_LEVELS for i, fork in plan.forks.items()):
        raise SegmentError("This tree nests too deeply for PMML. Fit it with a lower max_depth, or fewer surrogates.")

    def node(number: int, predicate: Element) -> Element:
        below = [node(i, _leads_to(i, plan.forks[number], fields)) for i in plan.tree.nodes[number].children]
        return element("Node", predicate, *below, id=number, score=number)

    _, *results, fallback = names
    outputs = [_predicted(reached)]
    for name, values in zip(results, plan.results, strict=True):
        by_leaf = [(leaf, values[leaf]) for leaf in plan.tree.leaves.tolist()]
        outputs.append(_looked_up(name, reached, by_leaf, values))
    outputs.append(_output(fallback, _flagged(plan, fields, reached), "boolean"))
    return element("TreeModel", element("Output", *outputs), node(0, element("True")), functionName="regression")


def _leads_to(child: int, fork: Fork, fields: dict[Slots, str]) -> Element:
    """A test leads there, or else it leaves the row unplaced and the later tests do."""
    later = element("True") if child == fork.fallback else None
    for route in reversed(fork.routes):
        field, ways = fields[route.slots], []
        if own := route.leading_to(child):
            ways.append(_in_set(field, own))
        if later is not None and (unplaced := route.leading_to(UNPLACED)):
            ways.append(element("CompoundPredicate", _in_set(field, unplaced), later, booleanOperator="and"))
        if len(ways) > 1:
            ways = [element("CompoundPredicate", *ways, booleanOperator="or")]
        later = ways[0] if ways else None
    return element("False") if later is None else later


def _flagged(plan: TreePlan, fields: dict[Slots, str], reached: str) -> Element:
    reasons = []
    for fork in plan.forks.values():
        if all(route.leading_to(UNPLACED) for route in fork.routes):
            unplaced = [_among(fields[route.slots], route.leading_to(UNPLACED)) for route in fork.routes]
            reasons.append(apply("and", _among(reached, plan.tree.leaves_under(fork.fallback)), *unplaced))
    for slots, leaves in plan.doubts:
        reasons.append(apply("and", _among(reached, leaves), _among(fields[slots], slots.doubtful)))
    if len(reasons) > 1:
        return apply("or", *reasons)
    return reasons[0] if reasons else constant(False, "boolean")


def _bins(plan: BinsPlan, names: list[str], fields: dict[Slots, str]) -> Element:
    """PMML has outputs only within a model, so bins ride on one that predicts nothing."""
    outputs = element("Output", *_bin_outputs(plan, names, fields))
    return element("RegressionModel", outputs, element("RegressionTable", intercept=0), functionName="regression")


def _scorecard(plan: BinsPlan, names: list[str], fields: dict[Slots, str], score: str) -> Element:
    assert plan.chance
    characteristics = element("Characteristics")
    for slots, values in zip(plan.inputs, plan.results, strict=True):
        attributes = [
            element("Attribute", _in_set(fields[slots], own), partialScore=points)
            for points, own in grouped(enumerate(values, 1)).items()
        ]
        characteristics.append(element("Characteristic", *attributes, name=slots.column.name))
    level, slope, one = (constant(value, "double") for value in (plan.chance.level, plan.chance.slope, 1))
    odds = apply("exp", apply("+", level, apply("*", slope, ref(score))))
    chance = _output(names[-1], apply("/", one, apply("+", one, odds)), "double")
    outputs = element("Output", *_bin_outputs(plan, names, fields), _predicted(score), chance)
    return element("Scorecard", outputs, characteristics, functionName="regression", useReasonCodes=False)


def _bin_outputs(plan: BinsPlan, names: list[str], fields: dict[Slots, str]) -> list[Element]:
    return [
        _looked_up(name, fields[slots], enumerate(values, 1), values)
        for slots, values, name in zip(plan.inputs, plan.results, names, strict=False)
    ]


def _predicted(name: str) -> Element:
    """The model's result, for other outputs to refer to."""
    return element(
        "OutputField", name=name, optype="continuous", dataType="integer", feature="predictedValue", isFinalResult=False
    )


def _looked_up(name: str, key: str, pairs: Iterable[tuple[int, Any]], values: pl.Series) -> Element:
    if values.dtype.is_numeric():
        kind = "double" if values.dtype.is_float() else "integer"
    else:
        kind = "boolean" if values.dtype == pl.Boolean else "string"
    return _output(name, mapped(key, pairs, kind), kind)


def _output(name: str, expression: Element, kind: str) -> Element:
    optype = "continuous" if kind in ("double", "integer") else "categorical"
    return element("OutputField", expression, name=name, optype=optype, dataType=kind, feature="transformedValue")


def _in_set(field: str, numbers: Sequence[int]) -> Element:
    array = element("Array", text=" ".join(map(str, numbers)), type="int", n=len(numbers))
    return element("SimpleSetPredicate", array, field=field, booleanOperator="isIn")


def _among(field: str, numbers: Iterable[int]) -> Element:
    return apply("isIn", ref(field), *map(constant, numbers))
