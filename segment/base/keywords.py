"""A verb declares its keywords so that an editor can complete them, and then hands them on as one dict."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import Any, Literal, TypeVar, cast, get_args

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
    labels: Any
    title: str | None
    unit: str | None


class SpaceKeywords(ColumnKeywords, total=False):
    measure: str | None
    standardize: Literal["z", "range", "robust", "none", False] | None
    weights: Mapping[str, float] | None
    between: Literal["rows", "columns"]


def verb(function: Verb) -> Verb:
    """Spell the shared keywords out in the signature, for `help` and notebooks; and give a model its title and unit."""
    *own, settings = (found := signature(function)).parameters.values()
    defaults = {"unweighted": False, "standardize": "z", "between": "rows"}
    shared = get_args(settings.annotation)[0].__annotations__
    titled = hasattr(found.return_annotation, "titled")
    for name, kind in reversed(shared.items()):
        if name not in found.parameters and (titled or name not in ("title", "unit")):
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name), annotation=kind))

    @wraps(function)
    def with_words(*arguments: Any, title: str | None = None, unit: str | None = None, **keywords: Any) -> Any:
        return function(*arguments, **keywords).titled(title, unit)

    wrapper: Any = with_words if titled else function
    wrapper.__signature__ = found.replace(parameters=[*own, settings.replace(annotation=Any)])
    return cast(Verb, wrapper)


def stated(arguments: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """A verb's `locals()`, with `settings` spread out, less `data`, its `own` names and those left at None."""
    given = {name: value for name, value in arguments.items() if name not in ("data", "settings", *own)}
    return {name: value for name, value in given.items() if value is not None} | dict(arguments["settings"])
