"""A column's values, sorted into numbered slots that the model cannot tell apart within.

A format has only to find a value's slot. Where a slot leads is asked of the core, so no routing is written again.
"""

import datetime as dt
import math
import string
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from segment import SegmentError
from segment.plugin import MISSING_IN_NUMBERS, MISSING_IN_TEXT, Column, as_code, yes_no_spellings

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_EPOCH = dt.date(1970, 1, 1)
_LARGEST_EXACT = 10**15

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True, eq=False)
class Slots:
    """Slots count from 1. Dates are whole days since 1970, and times are seconds.

    A number takes its slot in `points`, or else that of the first edge that it does not exceed, or else `other`.
    Text loses its padding. It takes its slot in `exact`, or else in `lowered` once in lower case, or else `other`.
    """

    column: Column
    examples: NDArray[Any]  # a value from each slot, as the core's `place` takes it
    missing: int
    other: int
    points: dict[float, int]
    edges: tuple[float, ...] = ()
    exact: dict[str, int] = field(default_factory=dict)
    lowered: dict[str, int] = field(default_factory=dict)
    doubtful: tuple[int, ...] = ()  # slots of bare numbers that could be fractions, among percentages

    @property
    def holds_words(self) -> bool:
        return self.column.is_categorical and self.column.kind in ("text", "boolean")


def slots_of(column: Column, cuts: Iterable[float], special: Iterable[float] = ()) -> Slots:
    return _of_categories(column) if column.is_categorical else _of_numbers(column, set(cuts), set(special))


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[V, list[K]]:
    """The keys that share each value."""
    found: dict[V, list[K]] = defaultdict(list)
    for key, value in pairs:
        found[value].append(key)
    return dict(found)


def _of_numbers(column: Column, cuts: set[float], special: set[float]) -> Slots:
    if limit := column.doubtful_up_to:
        cuts, special = cuts | {-limit, limit}, special | {-limit, 0.0}
    gone, edges = _missing_codes(column), tuple(sorted(cuts))
    codes = sorted(special - gone)
    examples = []
    for upper in (*edges, sys.float_info.max):
        while upper in special:
            upper = math.nextafter(upper, -math.inf)
        examples.append(upper)
    points = {code: slot for slot, code in enumerate(codes, len(examples) + 1)}
    examples += [*codes, math.nan]
    return Slots(
        column,
        np.array(examples),
        missing=len(examples),
        other=len(edges) + 1,
        points=points | dict.fromkeys(sorted(gone), len(examples)),
        edges=edges,
        lowered=dict.fromkeys(sorted({*MISSING_IN_NUMBERS, *map(str.lower, column.missing)}), len(examples)),
        doubtful=tuple(slot for slot, value in enumerate(examples, 1) if 0 < abs(value) <= limit),
    )


def _missing_codes(column: Column) -> set[float]:
    words = [word.strip() for word in column.missing]
    if not column.is_temporal:
        return {float(word) for word in words if as_code(word)}
    days = {day for word in words if (day := _day(word)) is not None}
    if days and column.kind == "datetime":
        raise SegmentError(
            f"A whole day cannot be exported as missing among the times in {column.name!r}. Blank it, and fit again."
        )
    return days if column.kind == "date" else set()


def _day(text: str) -> float | None:
    try:
        return float((dt.datetime.strptime(text, "%Y-%m-%d").date() - _EPOCH).days)
    except ValueError:
        return None


def _of_categories(column: Column) -> Slots:
    if column.kind in ("datetime", "time", "duration"):
        raise SegmentError(
            f"Times cannot be exported as categories. Make {column.name!r} continuous or text, and fit again."
        )
    code_of, missing = column.matcher(), len(column.categories)
    seen = [*column.categories, *column.spellings, *column.labels.values(), *column.missing]
    seen += [*yes_no_spellings(column.categories), *sorted(MISSING_IN_TEXT), "NaN", "nan"]
    seen += [digits + end for text in seen if (digits := as_code(text)) for end in ("", ".0")]
    exact: dict[str, int] = {}
    lowered: dict[str, int] = {}
    for text in (text.strip(" ") for text in seen):
        if (code := code_of(text)) > missing:
            continue
        any_case = [key for key in _lower_cases(text) if code_of(key) == code_of(key.upper()) == code]
        lowered |= dict.fromkeys(any_case, code + 1)
        if not text.isascii() or text.lower() not in any_case:
            exact[text] = code + 1
    return Slots(
        column,
        np.arange(missing + 2),
        missing=missing + 1,
        other=missing + 2,
        points=_numbered(column, seen),
        exact=exact,
        lowered=lowered,
    )


def _lower_cases(text: str) -> list[str]:
    """Some programs lower only A to Z, so the usual cases of other letters are spelt out."""
    forms = (text, text.lower(), text.upper(), text.title(), text.capitalize(), unicodedata.normalize("NFD", text))
    return sorted({key for form in forms for key in (form.translate(_ASCII_LOWER), form.lower())})


def _numbered(column: Column, seen: list[str]) -> dict[float, int]:
    """The slots of categories that a program may hold as numbers."""
    code_of, found = column.matcher(), set()
    for text in seen:
        number = _day(text) if column.kind == "date" else _number(text)
        if number is not None and code_of(text) <= len(column.categories):
            found.add((number, code_of(text) + 1))
    if column.kind == "integer" and any(abs(number) >= _LARGEST_EXACT for number, _ in found):
        raise SegmentError(
            f"The codes in {column.name!r} have more digits than other programs keep. Shorten them, and fit again."
        )
    by_number = grouped((slot, number) for number, slot in sorted(found))
    return {number: slots[0] for number, slots in by_number.items() if len(slots) == 1}  # 1.1 could be 1.10


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
