"""Settings are declared once, as a typed class. Validation, flags, help and the saved form follow from it."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec

from segment.base.errors import SegmentError, unknown


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A method's settings. Subclass this and give each setting a type and a default.

    Examples
    --------
    >>> from typing import Annotated
    >>> class MySettings(sg.Settings):
    ...     alpha: Annotated[float, sg.about("Significance needed to split.", gt=0, le=1)] = 0.05
    >>> MySettings().alpha
    0.05
    """


def about(description: str, **limits: Any) -> msgspec.Meta:
    """A setting's help text and limits, for use inside `Annotated`.

    Parameters
    ----------
    description : str
        The help text.
    **limits
        `gt`, `ge`, `lt` or `le`.

    Examples
    --------
    >>> sg.about("Significance needed to split.", gt=0, le=1).le
    1
    """
    return msgspec.Meta(description=description, **limits)


class Setting(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str
    annotation: Any  # the type, with its limits

    @property
    def choices(self) -> tuple[Any, ...]:
        kinds = (
            [kind for kind in get_args(self.type) if kind is not type(None)]
            if get_origin(self.type) is Union
            else [self.type]
        )
        return get_args(kinds[0]) if len(kinds) == 1 and get_origin(kinds[0]) is Literal else ()


@cache
def declared(settings: type[Settings]) -> dict[str, Setting]:
    found = {}
    for field in msgspec.structs.fields(settings):
        kind, *extras = get_args(field.type) if get_origin(field.type) is Annotated else (field.type,)
        text = " ".join(extra.description for extra in extras if getattr(extra, "description", None))
        default = None if field.default is msgspec.NODEFAULT else field.default
        found[field.name] = Setting(field.name, kind, default, text, field.type)
    return found


Checked = TypeVar("Checked", bound=Settings)


def checked(settings: type[Checked], given: Mapping[str, Any]) -> Checked:
    """The settings with these values, which may be text from a command line or numpy numbers."""
    known = declared(settings)
    values = {}
    for name, value in given.items():
        if name not in known:
            raise unknown("setting", name, known)
        try:
            values[name] = msgspec.convert(
                msgspec.to_builtins(value, enc_hook=_plain), known[name].annotation, strict=False
            )
        except msgspec.ValidationError as error:
            if known[name].choices:
                raise unknown(f"{name} setting", value, map(str, known[name].choices)) from None
            problem = str(error).replace("`", "")
            raise SegmentError(f"{name} cannot be {value!r}. {problem}. {known[name].help}".strip()) from None
    try:
        return settings(**values)
    except (TypeError, ValueError) as error:  # one is required, or they do not go together
        raise SegmentError(f"{error}.") from None


def taken(settings: type[Checked], given: dict[str, Any]) -> Checked:
    """The settings, taken out of a verb's keywords. None leaves a setting at its default."""
    own = {name: given.pop(name, None) for name in declared(settings)}
    return checked(settings, {name: value for name, value in own.items() if value is not None})


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
