"""A plan as SPSS syntax. It is flat, so a tree may be of any depth, and users' text is only ever in quotes."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import polars as pl

from segment import SegmentError
from segment_exports.plans import UNPLACED, BinsPlan, TreePlan
from segment_exports.slots import Slots, grouped
from segment_exports.variables import input_variables, result_variables

_DAYS_TO_1970 = 141_428  # from 14 October 1582
_MOST_STRING_BYTES, _MOST_LABEL_BYTES = 32_767, 255
_PIECE = re.compile(r"[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]{1,40}")  # keeps a line within 256 bytes
_HEADING = ["* Encoding: UTF-8.", "* Written by segment: adds the scores to the active dataset."]


def syntax_of(plan: TreePlan | BinsPlan) -> str:
    variables = input_variables([slots.column.name for slots in plan.inputs], plan.taken)
    names = result_variables(plan.names, plan.taken)
    scratch = {slots: f"#slot{i}" for i, slots in enumerate(plan.inputs, 1)}
    lines = list(_HEADING)
    for slots, variable in zip(plan.inputs, variables, strict=True):
        find = _slot_of_text if _is_string(slots) else _slot_of_number
        lines += ["", *find(slots, variable, scratch[slots])]
    lines += ["", *(_tree(plan, names, scratch) if isinstance(plan, TreePlan) else _bins(plan, names, scratch))]
    return "\n".join([*lines, "EXECUTE.", ""])


def _is_string(slots: Slots) -> bool:
    """Words that were the labels of codes in training are held as those codes."""
    coded = set(slots.points.values()) >= set(range(1, slots.missing))
    labelled = any(re.fullmatch(r"-?[\d.]+", code) and code != name for code, name in slots.column.spellings.items())
    return slots.column.kind == "text" and not (coded and labelled)


def _slot_of_text(slots: Slots, variable: str, slot: str) -> Iterator[str]:
    yield f"COMPUTE {slot} = {slots.other}."
    trimmed = f"LTRIM(RTRIM({variable}))"
    for term, table in ((f"LOWER({trimmed})", slots.lowered), (trimmed, slots.exact)):  # the later one wins
        for number, texts in grouped(table.items()).items():
            listed = ",\n  ".join(_quoted(text or " ") for text in texts)
            yield f"IF (ANY({term},\n  {listed})) {slot} = {number}."


def _slot_of_number(slots: Slots, variable: str, slot: str) -> Iterator[str]:
    kind = slots.column.kind
    shift = _DAYS_TO_1970 * 86_400 if kind == "datetime" else 0  # moving the cuts rounds them as the data was
    value = f"TRUNC({variable} / 86400) - {_DAYS_TO_1970}" if kind == "date" else variable
    rules = [f"MISSING = {slots.missing}"]
    rules += [f"{point + shift!r} = {number}" for point, number in slots.points.items()]
    rules += [f"LOWEST THRU {edge + shift!r} = {number}" for number, edge in enumerate(slots.edges, 1)]
    yield f"COMPUTE {slot} = {value}."
    yield _recode(slot, [*rules, f"ELSE = {slots.other}"], slot)


def _tree(plan: TreePlan, names: list[str], scratch: dict[Slots, str]) -> Iterator[str]:
    node, *results, fallback = names
    yield from _declared(node, "Node of the tree", "F8.0", "NOMINAL")
    for name, values in zip(results, plan.results, strict=True):
        yield from _declared_for(name, values)
    yield from _declared(fallback, "No test could place the row, or a value was in doubt", "F1.0", "NOMINAL")
    yield from (f"COMPUTE {node} = 0.", f"COMPUTE {fallback} = 0.")
    for number, fork in plan.forks.items():
        for route in fork.routes:
            rules = _rules((slot, to) for slot, to in enumerate(route.nodes, 1) if to != UNPLACED)
            rules.append(f"ELSE = {number}")  # PSPP blanks the target where no rule applies
            yield from (f"DO IF ({node} = {number}).", _recode(scratch[route.slots], rules, node), "END IF.")
        yield from (f"IF ({node} = {number}) {fallback} = 1.", f"IF ({node} = {number}) {node} = {fork.fallback}.")
    for slots, leaves in plan.doubts:
        yield f"IF ({_among(scratch[slots], slots.doubtful)} AND {_among(node, leaves)}) {fallback} = 1."
    for name, values in zip(results, plan.results, strict=True):
        yield from _looked_up(node, [(leaf, values[leaf]) for leaf in plan.tree.leaves.tolist()], name)


def _bins(plan: BinsPlan, names: list[str], scratch: dict[Slots, str]) -> Iterator[str]:
    for slots, values, name in zip(plan.inputs, plan.results, names, strict=False):
        yield from _declared_for(name, values, "SCALE" if plan.chance else "NOMINAL")
        yield from _looked_up(scratch[slots], list(enumerate(values, 1)), name)
    if plan.chance:
        *points, score, chance = names
        yield from _declared(score, "Score", "F8.0", "SCALE")
        yield from _declared(chance, plan.chance.name, "F12.4", "SCALE")
        yield f"COMPUTE {score} = " + " +\n  ".join(points or ["0"]) + "."
        yield f"COMPUTE {chance} = 1 / (1 + EXP({plan.chance.level!r} + {plan.chance.slope!r} * {score}))."


def _declared_for(name: str, values: pl.Series, level_of_integers: str = "NOMINAL") -> Iterator[str]:
    if values.dtype.is_float():
        return _declared(name, values.name, "F12.4", "SCALE")
    if values.dtype != pl.String:
        return _declared(name, values.name, "F8.0", level_of_integers)
    width = max([1, *(len(text.encode()) for text in values.drop_nulls())])
    if width > _MOST_STRING_BYTES:
        raise SegmentError(f"{values.name!r} has text over the {_MOST_STRING_BYTES:,} bytes of SPSS. Shorten it.")
    return _declared(name, values.name, f"A{width}", "NOMINAL")


def _declared(name: str, label: str, form: str, level: str) -> Iterator[str]:
    short = label.encode()[:_MOST_LABEL_BYTES].decode(errors="ignore")
    yield f"{'STRING' if form.startswith('A') else 'NUMERIC'} {name} ({form})."
    yield f"VARIABLE LABELS {name}\n  {_quoted(short)}."
    yield f"VARIABLE LEVEL {name} ({level})."


def _looked_up(source: str, pairs: list[tuple[int, Any]], target: str) -> Iterator[str]:
    """A new variable is blank until it is set, so null results need no rule."""
    if rules := _rules((key, value) for key, value in pairs if value is not None):
        yield _recode(source, rules, target)


def _rules(pairs: Iterable[tuple[int, Any]]) -> list[str]:
    """A run of neighbouring keys with one value is one rule."""
    rules = []
    for (_, value), run in groupby(enumerate(pairs), lambda each: (each[1][0] - each[0], each[1][1])):
        keys = [key for _, (key, _) in run]
        span = str(keys[0]) if len(keys) == 1 else f"{keys[0]} THRU {keys[-1]}"
        rules.append(f"{span} = {_literal(value)}")
    return rules


def _recode(source: str, rules: list[str], target: str) -> str:
    into = [] if source == target else [f"INTO {target}"]
    return "\n  ".join([f"RECODE {source}", *(f"({rule})" for rule in rules), *into]) + "."


def _among(variable: str, numbers: Iterable[int]) -> str:
    return f"ANY({variable},\n  " + ",\n  ".join(map(str, numbers)) + ")"


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value or " ")
    return str(int(value)) if isinstance(value, bool) else repr(value)


def _quoted(text: str) -> str:
    """Control characters are written in hexadecimal, since a line break would end the string."""
    pieces = [
        f"X'{ord(piece):02X}'" if piece < " " or piece == "\x7f" else "'" + piece.replace("'", "''") + "'"
        for piece in _PIECE.findall(text)
    ]
    return " +\n  ".join(pieces)
