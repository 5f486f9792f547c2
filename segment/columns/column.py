"""A column as a model remembers it, so that scoring never has to infer anything."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import msgspec
import polars as pl

from segment.base.errors import unknown
from segment.base.wording import clock, exact, listed
from segment.io.spelling import as_code, as_section, folded, means_missing, trimmed, yes_no_spellings
from segment.io.table import DateOrder, DecimalMark
from segment.io.units import conversion
from segment.io.values import Kind, label_of
from segment.registry.inputs import Level

_EPOCH = dt.datetime(1970, 1, 1)
_DTYPES: dict[Kind, pl.DataType] = {"integer": pl.Int64(), "number": pl.Float64(), "date": pl.Date()}


class Column(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a column was read in training, so that new data is read alike.

    Categories are numbered from 0; the next code means missing, and the one after it unseen.

    Attributes
    ----------
    name, level, kind : str
        Its name, its level of measurement, and the kind of its values.
    categories : tuple of str
        In the order of their codes.

    Examples
    --------
    >>> sg.tree(students, "retained", "load").columns["load"].categories
    ('full-time', 'part-time')
    """

    name: str
    level: Level
    kind: Kind
    categories: tuple[str, ...] = ()
    spellings: dict[str, str] = {}  # another spelling, or an SPSS code -> its category
    missing: tuple[str, ...] = ()  # spellings of missing that training saw or was told of
    case_sensitive: bool = False
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    unit: str = ""
    largest: float = 100  # above every value of a column of percentages
    short_dates: bool = False  # training saw dates such as 24-09-22, so its order holds for those too
    zoned: bool = False  # training's times had a zone, and were moved to UTC
    separator: str | None = None  # of the training file: one with another may have other conventions too
    formatted: bool = False  # training's numbers or dates were not written plainly
    rare: dict[str, int] = {}  # the rows in each small category, so that a masked report can avoid naming it
    label: str = ""
    labels: dict[str, str] = {}  # by category
    least: float | None = None  # the smallest value in training, if all were whole numbers

    @property
    def title(self) -> str:
        """What to call it in print."""
        return self.label or self.name

    @property
    def words(self) -> tuple[str, ...]:
        """What to call its categories."""
        return tuple(self.labels.get(name, name) for name in self.categories)

    @property
    def is_categorical(self) -> bool:
        """Whether it is nominal or ordinal."""
        return self.level != "continuous"

    @property
    def is_temporal(self) -> bool:
        """Whether it holds dates or times."""
        return self.kind in ("date", "datetime", "time")

    @property
    def doubtful_up_to(self) -> float:
        """A bare number up to this size, other than 0, could be a fraction among the column's percentages."""
        way = conversion("", self.unit, self.largest)
        return way.doubtful if way and not self.is_categorical else 0

    def matcher(self) -> Callable[[str], int]:
        """A function from any spelling to its code."""
        position = {name: code for code, name in enumerate(self.categories)}
        known = {text: position[name] for text, name in self.spellings.items()} | position

        @cache  # most spellings are known exactly, and then this is not needed
        def loose() -> dict[str, int]:
            found = {text: position[name] for text, name in yes_no_spellings(self.categories).items()}
            found |= {self._key(word): position[name] for name, word in self.labels.items() if not as_code(word)}
            keys = {(self._key(text), code) for text, code in known.items()}
            uses = Counter(key for key, _ in keys)
            return found | {key: code for key, code in keys if uses[key] == 1}

        def code_of(text: str) -> int:
            if text in known:
                return known[text]
            if means_missing(text, self.missing):
                return len(position)
            return known.get(trimmed(text), loose().get(self._key(text), len(position) + 1))

        return code_of

    def _key(self, text: str) -> str:
        code = as_section(trimmed(text)) if self.kind == "text" else as_code(trimmed(text).replace(",", "."))
        return code or (trimmed(text) if self.case_sensitive else folded(text))

    def code_of(self, value: object, what: str = "category") -> int:
        """The code of a category that the user has named."""
        code = self.matcher()(label_of(value))
        if code >= len(self.categories):
            choices = (f"{name} ({self.labels[name]})" if name in self.labels else name for name in self.categories)
            raise unknown(what, label_of(value), choices, f" in {self.name!r}")
        return code

    def typed_categories(self) -> pl.Series:
        """The categories in the type that the column had."""
        names = pl.Series(self.name, self.categories, pl.String)
        if self.kind == "boolean":
            return names == "true"
        typed = names.cast(_DTYPES.get(self.kind, pl.String), strict=False) if self.kind != "date" else names
        return names if typed.has_nulls() else typed

    def spell(self, number: float) -> str:
        """A point on a continuous column's scale, in full."""
        if self.kind == "duration":
            return clock(number)
        if not self.is_temporal:
            return exact(number)
        moment = _EPOCH + dt.timedelta(seconds=number * (86_400 if self.kind == "date" else 1))
        return str({"date": moment.date(), "datetime": moment, "time": moment.time()}[self.kind])


def levels_in_words(columns: Sequence[Column], noun: str) -> list[str]:
    levels = {level: [c.name for c in columns if c.level == level] for level in ("nominal", "ordinal", "continuous")}
    return [f"{level.title()} {noun}: {listed(names, most=60)}." for level, names in levels.items() if names]
