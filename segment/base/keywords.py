"""A verb declares its keywords so that an editor can complete them, and then hands them on as one dict."""

from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, signature
from typing import Any, Literal, TypeVar, get_args

from typing_extensions import TypedDict

Names = str | Iterable[str] | None
Ordinals = Names | Mapping[str, Iterable[Any] | None]
Verb = TypeVar("Verb", bound=Callable[..., Any])


class ReadKeywords(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]  # a plugin's settings are open
    sheet: str | int | None
    missing: object
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    separator: str | None
    encoding: str | None
    header_row: int | None
    sample: int | None
    unweighted: bool


class LevelKeywords(ReadKeywords, total=False):
    exclude: Names
    nominal: Names
    ordinal: Ordinals
    continuous: Names


class ColumnKeywords(LevelKeywords, total=False):
    frequency: str | None


class SpaceKeywords(ColumnKeywords, total=False):
    measure: str | None
    standardize: Literal["z", "range", "robust", "none", False] | None
    weights: Mapping[str, float] | None
    between: Literal["rows", "columns"]


def verb(function: Verb) -> Verb:
    """Spell the shared keywords out in the signature, for `help` and for notebooks."""
    *own, settings = (found := signature(function)).parameters.values()
    defaults = {"unweighted": False, "standardize": "z", "between": "rows"}
    for name, kind in reversed(get_args(settings.annotation)[0].__annotations__.items()):
        own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=kind))
    function.__signature__ = found.replace(parameters=[*own, settings.replace(annotation=Any)])  # type: ignore[attr-defined]
    return function


def stated(arguments: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """A verb's `locals()`, with `settings` spread out, less `data`, its `own` names and those left at None."""
    given = {name: value for name, value in arguments.items() if name not in ("data", "settings", *own)}
    return {name: value for name, value in given.items() if value is not None} | dict(arguments["settings"])
