"""What a printed figure says about the value behind it."""

import math
import re
from typing import NamedTuple

_NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?"
FIGURE = rf"(?:[Aa]bout )?(?:under |over |[<>])?{_NUMBER}(?: to {_NUMBER})?(?: points)?"
_STRICT = 1e-6


class UnreadError(AssertionError):
    """Output that the auditor does not know, and so cannot vouch for."""


class Span(NamedTuple):
    low: float
    high: float
    kind: str  # "exact" but for rounding, "range", or "about"


def is_blank(text):
    return text in (None, "", "*", "masked")


def has_figures(text):
    return not isinstance(text, bool) and bool(re.search(r"\d", str(text)))


def value_of(text):
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


def span_of(text):
    if not isinstance(text, str):  # a workbook's number has every digit
        return Span(text - 1e-7, text + 1e-7, "exact")
    if not re.fullmatch(FIGURE, text):
        raise UnreadError(f"{text!r} is not a figure")
    first, *second = map(value_of, re.findall(_NUMBER, text))
    about = text.lower().startswith("about")
    kind = "about" if about else "exact"
    if second:
        return Span(first, second[0], "range")
    if "under" in text:
        return Span(-math.inf, first - _STRICT * (1 if "%" in text else 1e5), "range")
    if "over" in text:
        return Span(first + _STRICT, math.inf, "range")
    if "<" in text or ">" in text:
        return Span(_STRICT, first, kind) if "<" in text else Span(first, 1 - _STRICT, kind)
    if text.endswith("%"):  # 0% and 100% are never the result of rounding
        half = 0 if first in (0, 1) and not about else 0.005 / 10 ** len(text[:-1].partition(".")[2])
    else:
        half = first and min(0.5, 10 ** (math.floor(math.log10(abs(first))) - (1 if about else 3)) / 2)
    return Span(first - half, first + half, kind)
