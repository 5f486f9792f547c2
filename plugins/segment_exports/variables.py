"""Columns' names as SPSS variables, spelt as segment spells them when it writes a .sav file."""

from collections import Counter

from segment import SegmentError
from segment.plugin import free_names, legal_names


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
    free = list(free_names(wanted, taken).values())
    names = legal_names([*taken, *free])
    return [names[name] for name in free]


def _legal(name: str) -> str:
    return legal_names([name])[name]
