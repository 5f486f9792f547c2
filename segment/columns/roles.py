"""Which columns a verb uses, and at which level."""

import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import msgspec
import polars as pl

from segment.base.errors import SegmentError
from segment.base.keywords import Names, Ordinals
from segment.base.wording import listed, quoted
from segment.columns.encoding import Feature
from segment.columns.screening import (
    likely_sentinel,
    looks_like_codes,
    looks_like_serial_dates,
)
from segment.io.table import Table
from segment.io.values import as_list, label_of
from segment.registry.contracts import Role
from segment.registry.inputs import Level


class Roles(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the user said of the columns, under the names that the data has."""

    target: str | None = None
    columns: tuple[str, ...] | None = None  # None means all that are usable
    exclude: tuple[str, ...] = ()
    levels: dict[str, Level] = {}
    orders: dict[str, tuple[str, ...]] = {}
    frequency: str | None = None
    weight: str | None = None
    second_weight: str | None = None  # a frequency that is no count, by which the weight is multiplied
    survey: bool = False  # tests and intervals allow for the weight's design effect
    event: str | None = None
    versus_rest: bool = False  # the target's other classes are one
    kept: tuple[str, ...] = ()  # named in some other setting, and so never set aside
    others: dict[str, str] = {}  # the columns in the roles that an outcome declares
    by_pattern: tuple[str, ...] = ()  # those `columns` that only a * named, and so may yet be set aside

    @property
    def outcome(self) -> dict[str, str]:
        """By role, the columns that make up the outcome."""
        return ({} if self.target is None else {"target": self.target}) | self.others

    @property
    def weights(self) -> list[str]:
        return [name for name in (self.frequency, self.weight, self.second_weight) if name is not None]

    @property
    def nominal(self) -> list[str]:
        return [name for name, level in self.levels.items() if level == "nominal"]


def resolve_names(table: Table, names: Names, taken: Collection[str | None] = ()) -> tuple[str, ...]:
    """Column names from one name, a list, or a list typed with commas. A * stands for any text."""
    return tuple(dict.fromkeys(c for name in _one_by_one(table, names) for c in _matching(table, name, taken)))


def _one_by_one(table: Table, names: Names) -> list[Any]:
    if names is None:
        return []
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    return [part for name in given for part in ([name] if table.match(name) else map(str.strip, str(name).split(",")))]


def _is_pattern(table: Table, name: Any) -> bool:
    return "*" in str(name) and not table.match(name)


def _matching(table: Table, name: Any, taken: Collection[str | None]) -> list[str]:
    """A pattern passes over the columns that have another role."""
    if not _is_pattern(table, name):
        return [table.resolve(name)]
    pattern = str(name).lower().replace("[", "[[]").replace("?", "[?]")
    if not (found := [column for column in table.frame.columns if fnmatchcase(column.lower(), pattern)]):
        raise SegmentError(
            f"No column of {table.name} matches {name!r}. It has {quoted(table.frame.columns, most=12)}."
        )
    return [column for column in found if column not in taken]


def declare(
    table: Table,
    *,
    target: str | None = None,
    columns: Names = None,
    exclude: Names = None,
    nominal: Names = None,
    ordinal: Ordinals = None,
    continuous: Names = None,
    frequency: str | None = None,
    weight: str | None = None,
    event: object = None,
    kept: Names = None,
    others: Mapping[Role, str] | None = None,
    versus: str | None = None,
) -> Roles:
    if versus not in (None, "rest"):
        raise SegmentError(f'versus can only be "rest", not {versus!r}. To compare two classes, filter the rows.')
    if versus and (event is None or others):
        problem = "cannot be used with another role, such as time=" if others else "needs event= (--event)"
        raise SegmentError(f'versus="rest" {problem}.')
    levels: dict[str, Level] = {}
    stated: dict[Level, Ordinals] = {"nominal": nominal, "ordinal": ordinal, "continuous": continuous}
    for level, names in stated.items():
        for name in resolve_names(table, names):
            if levels.setdefault(name, level) != level:
                raise SegmentError(f"{name!r} is declared both {levels[name]} and {level}. Choose one.")
    listed_orders = [pair for pair in ordinal.items() if pair[1] is not None] if isinstance(ordinal, Mapping) else ()
    orders = {
        column: tuple(map(label_of, as_list(order)))
        for name, order in listed_orders
        for column in _matching(table, name, ())
    }
    target, frequency, weight = (None if name is None else table.resolve(name) for name in (target, frequency, weight))
    by_role = {role: table.resolve(name) for role, name in (others or {}).items()}
    taken = [target, frequency or table.weight, weight, *by_role.values()]
    typed = _one_by_one(table, columns)
    chosen = None if columns is None else resolve_names(table, typed, taken)
    if table.weight and frequency is None and weight != table.weight:
        frequency = table.weight
        if frequency == target or frequency in (chosen or ()):
            raise SegmentError(f"{table.name} is weighted by {frequency!r}. To use that column, add unweighted=True.")
    levels = {name: role.level for role, name in by_role.items()} | levels
    special = [name for name in (target, frequency, weight, *by_role.values()) if name is not None]
    for name in special:
        if special.count(name) > 1 or name in (chosen or ()):
            raise SegmentError(f"{name!r} has two roles. A target, a weight and a predictor must be different columns.")
    roles = Roles(target, chosen, resolve_names(table, exclude, taken), levels, orders, frequency, weight)
    outright = {table.resolve(name) for name in typed if not _is_pattern(table, name)}
    roles = msgspec.structs.replace(roles, by_pattern=tuple(name for name in chosen or () if name not in outright))
    event, named = None if event is None else label_of(event), {role.name: name for role, name in by_role.items()}
    return msgspec.structs.replace(
        roles, event=event, kept=resolve_names(table, kept), others=named, versus_rest=bool(versus)
    )


def level_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """Take out of a verb's keywords those about columns that every verb has."""
    return {name: given.pop(name, None) for name in ("exclude", "nominal", "ordinal", "continuous", "frequency")}


class SetAside(NamedTuple):
    column: str
    reason: str


# The level at which a method takes a column that the user has not declared, or why it does not take it.
LevelRule = Callable[[pl.Series], Level | SetAside]


def advice(features: list[Feature]) -> list[str]:
    """Notes on numbers that may not be amounts."""
    numbers = [feature.data for feature in features if isinstance(feature.data, pl.Series) and not feature.declared]
    codes = [series.name for series in numbers if looks_like_codes(series)]
    notes = []
    if codes:
        flags = " ".join(f"--nominal {_for_a_shell(name)}" for name in codes)
        notes.append(
            f"{listed(codes)} {'were' if len(codes) > 1 else 'was'} used as numbers, but may hold codes for "
            f"categories. If so, add this (in Python, nominal=):\n{flags}"
        )
    for feature in features:
        if sum(n < 5 for n in feature.column.rare.values()) > max(20, len(feature.column.categories) / 2):
            notes.append(
                f"Most values of {feature.column.name} have under five rows. If they name people, leave it out with "
                "exclude=, or report with min_cell=."
            )
    for series in numbers:
        if looks_like_serial_dates(series):
            notes.append(f"{series.name} may hold a spreadsheet's serial dates. Format it as dates to see them so.")
        if series.name not in codes and (value := likely_sentinel(series)):
            notes.append(
                f"{series.name} holds {value}, far from its other values. If that means missing, add --missing {value}."
            )
    return notes


def _for_a_shell(name: str) -> str:
    """Double quotes work in every shell, unless the name holds something that they would let a shell expand."""
    if shlex.quote(name) == name:
        return name
    return shlex.quote(name) if set(name) & set('"$`\\!') else f'"{name}"'
