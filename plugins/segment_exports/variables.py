"""Columns' names as SPSS variables, spelt as segment spells them when it writes a .sav file."""

import re
from collections import Counter

from segment import SegmentError
from segment.plugin import free_names

_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_MOST_BYTES = 64


def input_variables(columns: list[str], taken: list[str]) -> list[str]:
    uses = Counter(_legal(name).lower() for name in {*columns, *taken})
    for column in columns:
        if uses[_legal(column).lower()] > 1:
            raise SegmentError(
                f"In SPSS, {column!r} and another column would both be named {_legal(column)}. "
                "Rename one, and fit again."
            )
    return [_legal(column) for column in columns]


def result_variables(wanted: list[str], taken: list[str]) -> list[str]:
    """Names that would be the same once legal, such as those for the classes <5 and >5, are numbered."""
    used, names = {_legal(name).lower() for name in taken}, []
    for name in free_names(wanted, taken).values():
        legal, number = _legal(name), 1
        while legal.lower() in used:
            number += 1
            legal = f"{_legal(name, _MOST_BYTES - 6)}_{number}"
        used.add(legal.lower())
        names.append(legal)
    return names


def _legal(name: str, most_bytes: int = _MOST_BYTES) -> str:
    plain = re.sub(r"[^\w.@#$]+", "_", name)
    if plain != name:
        plain = plain.strip("_")
    if not plain[:1].isalpha() or plain.lower() in _RESERVED:
        plain = f"v_{plain}"
    return plain.encode()[:most_bytes].decode(errors="ignore").rstrip(".")
