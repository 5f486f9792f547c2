"""Flags. A keyword of the library is a flag of the command, and a method's flags come from its settings."""

import argparse
import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, NoReturn

import msgspec.inspect

from segment.base.errors import SegmentError, unknown
from segment.io.table import ReadOptions
from segment.registry.catalog import current
from segment.registry.settings import Setting, Settings, declared

Given = dict[str, Any]  # only the flags that were typed


class Parser(argparse.ArgumentParser):
    def __init__(self, program: str, summary: str) -> None:
        super().__init__(program, description=summary, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self.section: Any = self
        self._negative_number_matcher = re.compile(r"^-\.?\d")  # so that -1,999 is a value and not a flag

    def error(self, message: str) -> NoReturn:
        raise SegmentError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def operand(self, name: str, text: str, **details: Any) -> None:
        self.add_argument(name, metavar=name.upper(), help=text, **details)
        self.usage = f"{(self.usage or self.prog).removesuffix(' [options]')} {name.upper()} [options]"

    def heading(self, title: str, text: str | None = None) -> None:
        self.section = self.add_argument_group(title, text)

    def flag(self, name: str, text: str, *short: str, **details: Any) -> None:
        self.section.add_argument(*short, spelt(name), dest=name, help=text.replace("%", "%%"), **details)

    def names(self, name: str, text: str, metavar: str = "COLUMN") -> None:
        self.flag(name, text, nargs="+", action="extend", metavar=metavar)

    def has(self, name: str) -> bool:
        return spelt(name) in self._option_string_actions

    def parse(self, arguments: list[str]) -> Given:
        arguments = [re.sub(r"^--[\w-]+", lambda flag: flag[0].replace("_", "-"), argument) for argument in arguments]
        known = [flag for flag in self._option_string_actions if flag.startswith("--")]
        for argument in arguments:
            if re.match(r"--[a-zA-Z]", argument) and (flag := argument.partition("=")[0]) not in known:
                raise unknown("option", flag, known, f" for `{self.prog}`")
        given = vars(self.parse_args(arguments))
        if "missing" in given:
            given["missing"] = [
                *given["missing"],
                *(part.strip() for entry in given["missing"] if "," in entry for part in entry.split(",")),
            ]
        return given


class Command(NamedTuple):
    name: str
    summary: str
    declare: Callable[[Parser], None]
    run: Callable[[Given], None]


def spelt(name: str) -> str:
    return "--" + name.replace("_", "-")


def take(given: Given, *names: str) -> Given:
    return {name: given.pop(name) for name in names if name in given}


def add_settings(parser: Parser, settings: type[Settings], but: Collection[str] = ()) -> None:
    for setting in declared(settings).values():
        if not parser.has(setting.name) and setting.name not in but:
            _add_setting(parser, setting)


def _add_setting(parser: Parser, setting: Setting) -> None:
    """Values stay text: the settings class converts and checks them, as it does for Python."""
    kinds = _kinds(msgspec.inspect.type_info(setting.type))
    text = setting.help + ("" if setting.default in (None, (), False) else f" Default: {setting.default}.")
    details: dict[str, Any] = {
        "metavar": "{" + ",".join(map(str, setting.choices)) + "}" if setting.choices else "VALUE"
    }
    if (msgspec.inspect.BoolType in kinds and msgspec.inspect.StrType not in kinds) or setting.name == "prune":
        details |= {"nargs": "?", "const": True}
    elif msgspec.inspect.DictType in kinds:
        details |= {"nargs": "+", "action": _Mapping}
        text += " Write key=value, outer:inner=value, or JSON."
    elif kinds & {msgspec.inspect.VarTupleType, msgspec.inspect.ListType, msgspec.inspect.TupleType}:
        details |= {"nargs": "+", "action": "extend"}
    if msgspec.inspect.FloatType in kinds and msgspec.inspect.StrType not in kinds:
        details["type"] = _with_leading_zero
    parser.flag(setting.name, text, **details)


def _with_leading_zero(text: str) -> str:
    """People type .05, where msgspec wants 0.05."""
    return re.sub(r"^(-?)(?=\.\d+$)", r"\g<1>0", text)


def _kinds(info: Any) -> set[type]:
    if isinstance(info, msgspec.inspect.Metadata):
        return _kinds(info.type)
    return set().union(*map(_kinds, info.types)) if isinstance(info, msgspec.inspect.UnionType) else {type(info)}


class _Mapping(argparse.Action):
    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: str | None = None
    ) -> None:
        found = getattr(namespace, self.dest, {})
        for value in values:
            if value.lstrip().startswith("{"):
                try:
                    found = json.loads(value)
                except ValueError as error:
                    raise SegmentError(f"{option_string} {value} is not valid JSON ({error}). Correct it.") from None
            elif "=" not in value or not isinstance(found, dict):
                found = value
            else:
                for pair in re.split(r"(?<=\d),(?=[^=]+=)", value):
                    keys, _, item = pair.rpartition("=")
                    item, (outer, nested, inner) = _with_leading_zero(item), keys.partition(":")
                    known = found[outer] if isinstance(found.get(outer), dict) else {}
                    found[outer] = {**known, inner: item} if nested else item
        setattr(namespace, self.dest, found)


def add_methods(parser: Parser, kinds: Iterable[str], verb: str | None = None) -> None:
    """A section for each installed method. One flag serves every method that has a setting of its name."""
    for kind in kinds:
        for method, _ in current().entries(kind):
            if not declared(method.settings) or getattr(method, "verb", None) != verb:
                continue
            shared = [spelt(name) for name in declared(method.settings) if parser.has(name)]
            also = f" Also takes {', '.join(shared)}." if shared else ""
            parser.heading(f"{kind} {method.name}", f"{method.summary}.{also}".replace("%", "%%").lstrip("."))
            add_settings(parser, method.settings)


def add_reading(parser: Parser) -> None:
    parser.heading("reading the file")
    add_settings(parser, ReadOptions, but=["labels"])


def add_levels(parser: Parser) -> None:
    parser.names("exclude", "Columns to leave out.")
    parser.names("nominal", "Columns whose values are unordered categories.")
    parser.names("ordinal", "Columns of ordered categories; give the order as income=low,middle,high.")
    parser.names("continuous", "Columns whose values are amounts.")


def with_orders(given: Given) -> Given:
    """`--ordinal income=low,middle,high` as the library takes it."""
    if "ordinal" not in given:
        return given
    parts = [entry.partition("=") for entry in given["ordinal"]]
    orders = {
        name: [v.strip() for v in re.split(r"\|" if "|" in rest else ",", rest)] if rest else None
        for name, _, rest in parts
    }
    return given | {"ordinal": orders}


def groups_of(entries: list[str]) -> list[list[str]]:
    """Bars part the categories of a group if those hold commas."""
    return [group.split("|" if "|" in group else ",") for group in entries]
