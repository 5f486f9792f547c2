"""SQL that reads a column as scoring does. Names and values are always quoted by sqlglot, never pasted."""

import re
import string
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import sqlglot
from sqlglot import exp

from segment.data.columns import Column
from segment.data.spelling import MISSING_IN_TEXT, as_code, yes_no_spellings
from segment.errors import SegmentError, SegmentWarning, unknown
from segment.wording import exact

SOURCE = "t"
# In these, NaN equals itself and is greater than any number.
_NAN_IS_GREATEST = {
    "duckdb",
    "postgres",
    "redshift",
    "materialize",
    "risingwave",
    "snowflake",
    "spark",
    "spark2",
    "databricks",
}
_NAN_IS_UNEQUAL = {"bigquery", "clickhouse", "trino", "presto", "athena"}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NAME_PART = r'"[^"]+"|`[^`]+`|\[[^\]]+\]|[^.]+'

Condition = exp.Expr


def dialect_named(name: str | None) -> str:
    known = sorted(dialect.value for dialect in sqlglot.Dialects if dialect.value)
    key = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}.get(key := (name or "").lower(), key)
    if key and key not in known:
        raise unknown("SQL dialect", name, known)
    return key


def source_table(name: str, dialect: str) -> exp.Table:
    """`schema.table`. A plain name in one case stays unquoted, so that the database folds it as usual."""
    parts = re.findall(_NAME_PART, name) if isinstance(name, str) else []
    if not 1 <= len(parts) <= 3:
        raise SegmentError(f"{name!r} is not a table name. Give table, schema.table or catalog.schema.table.")
    keywords = sqlglot.Dialect.get_or_raise(dialect).tokenizer_class.KEYWORDS
    reserved = {word for phrase in keywords for word in phrase.split()} | {"USER", "CHECK", "TO", "TRANSACTION"}

    def identifier(part: str) -> exp.Identifier:
        plain = re.fullmatch(r"[a-z_][a-z0-9_]*|[A-Z_][A-Z0-9_]*", part) and part.upper() not in reserved
        wrapped = part[0] + part[-1] in ('""', "``", "[]") and len(part) > 2
        return exp.Identifier(this=part[1:-1] if wrapped else part, quoted=not plain)

    keys = dict(zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False))
    return exp.Table(**keys, alias=exp.TableAlias(this=exp.to_identifier(SOURCE)))


def number(value: float) -> exp.Expr:
    """A long decimal gets an exponent, since some databases would otherwise read it as DECIMAL and round it."""
    text = exact(value)
    return exp.Literal.number(text + "e0" if "." in text and "e" not in text and len(text) > 15 else text)


def _among(term: exp.Expr, values: Iterable[exp.Expr]) -> Condition:
    return exp.In(this=term.copy(), expressions=list(values))


def _texts(values: Iterable[str]) -> list[exp.Expr]:
    return [exp.Literal.string(value) for value in sorted(values)]


class Terms:
    """Conditions on one column. Each list is in the order in which a CASE must try it."""

    def __init__(self, column: Column, dialect: str) -> None:
        if column.kind == "duration":
            raise SegmentError(f"SQL has no portable durations. Turn {column.name!r} into a number, and fit again.")
        if column.formatted:
            warnings.warn(
                f"{column.name} was read from formatted text, such as $1,200 or 1/15/2024. The query needs it "
                "stored as plain numbers or dates, as `segment.read` gives it.",
                SegmentWarning,
                stacklevel=2,
            )
        self.column, self.dialect = column, dialect
        # Qualified, since SQLite takes a quoted name that it cannot find for a string.
        self.stored = exp.column(exp.Identifier(this=column.name, quoted=True), SOURCE)

    @cached_property
    def _text(self) -> exp.Expr:
        return exp.cast(self.stored, "TEXT")

    @cached_property
    def _value(self) -> exp.Expr:
        """The number or date, null where it is missing."""
        column, value = self.column, self.stored
        if column.is_temporal:
            return self._moment(value) if self.dialect == "sqlite" else value
        codes = [number(float(word)) for word in column.missing if as_code(word.strip())]
        if words := {word.strip(" ") for word in column.missing if not as_code(word.strip())}:
            # Training saw words among the numbers, so the table may well hold the column as text.
            blank = _among(exp.Trim(this=self._text.copy()), _texts(words | {""}))
            value = exp.Case(ifs=[exp.If(this=blank, true=exp.null())], default=exp.cast(value, "DOUBLE"))  # type: ignore[assignment]
        if codes:
            value = exp.Case(ifs=[exp.If(this=_among(value, codes), true=exp.null())], default=value.copy())  # type: ignore[assignment]
        return value

    def _moment(self, value: exp.Expr) -> exp.Expr:
        """SQLite keeps dates as text, in more than one spelling."""
        pattern = {"date": "%Y-%m-%d", "datetime": "%Y-%m-%d %H:%M:%f", "time": "%H:%M:%f"}[self.column.kind]
        return exp.Anonymous(this="STRFTIME", expressions=[exp.Literal.string(pattern), value.copy()])

    def _point(self, cut: float) -> exp.Expr:
        if not self.column.is_temporal:
            return number(cut)
        text = exp.Literal.string(self.column.spell(cut))
        kind = {"date": "DATE", "datetime": "TIMESTAMP", "time": "TIME"}[self.column.kind]
        kind = "DATETIME" if kind == "TIMESTAMP" and self.dialect in ("mysql", "bigquery") else kind
        return self._moment(text) if self.dialect == "sqlite" else exp.cast(text, kind)

    def _nan(self) -> Condition | None:
        if self.column.kind not in ("integer", "number") or self.dialect not in _NAN_IS_GREATEST:
            return None
        return exp.cast(self._value, "DOUBLE").eq(exp.cast(exp.Literal.string("NaN"), "DOUBLE"))

    def _absent(self) -> Condition:
        null, nan = self._value.copy().is_(exp.null()), self._nan()
        if self.column.kind == "number" and self.dialect in _NAN_IS_UNEQUAL:
            nan = self._value.copy().neq(self._value.copy())
        return null if nan is None else exp.or_(null, nan)

    def number_or_null(self) -> exp.Expr:
        return exp.Case(ifs=[exp.If(this=self._absent(), true=exp.null())], default=exp.cast(self._value, "DOUBLE"))

    def finite_number(self) -> exp.Expr:
        if self.column.is_temporal:
            raise SegmentError(
                f"SQL cannot measure distances on the dates in {self.column.name!r}. Turn them into numbers."
            )
        value = exp.cast(self._value, "DOUBLE")
        return exp.Case(ifs=[exp.If(this=exp.Abs(this=value) <= exp.Literal.number("1.7e308"), true=value.copy())])

    def equals(self, code: float) -> Condition:
        return self._value.copy().eq(self._point(code))

    def intervals(self, cuts: Sequence[float]) -> list[tuple[Condition, int]]:
        """The number of each interval (lower, upper], and then the next number for missing."""
        value, nan = self._value, self._nan()
        if self.column.kind == "date" and self.dialect != "sqlite":
            value = exp.cast(value, "DATE")  # a time of day must not move a row to the next interval
        above = value.copy() > self._point(cuts[-1]) if cuts else value.copy().eq(value.copy())
        found: list[tuple[Condition, int]] = [(value.copy() <= self._point(cut), i) for i, cut in enumerate(cuts)]
        found.append((above if nan is None else exp.and_(above, exp.not_(nan)), len(cuts)))
        return [*found, (self._absent(), len(cuts) + 1)]

    def categories(self, destination: Sequence[int | None]) -> list[tuple[Condition, int]]:
        """Conditions for each destination, given that of each code; the last code is missing."""
        column = self.column
        if column.kind in ("integer", "number"):
            return self._numeric_categories(destination)
        code_of, trimmed = column.matcher(), exp.Trim(this=self._text.copy())
        seen = [*column.categories, *column.spellings, *column.missing, *yes_no_spellings(column.categories)]
        seen += [digits + end for name in column.categories if (digits := as_code(name)) for end in ("", ".0")]
        seen += [*MISSING_IN_TEXT, "NaN", "nan"] if destination[-1] is not None else []
        as_saved: dict[int, set[str]] = defaultdict(set)
        loose: dict[int, set[str]] = defaultdict(set)
        for text in seen:
            code, key = code_of(text), text.strip(" ").translate(_ASCII_LOWER)
            if code >= len(destination) or (target := destination[code]) is None or "\0" in text:
                continue
            any_case = text != "nan" and code_of(key) == code_of(key.upper()) == code
            if any_case:
                loose[target] |= {key, key.lower()} if code_of(key.lower()) == code else {key}
            if not any_case or not text.isascii():  # databases differ on the case of other letters
                as_saved[target].add(text.strip(" ") if code_of(text.strip(" ")) == code else text)
        found = [(_among(trimmed, _texts(texts)), target) for target, texts in sorted(as_saved.items())]
        found += [(_among(exp.Lower(this=trimmed), _texts(texts)), target) for target, texts in sorted(loose.items())]
        return found + ([] if destination[-1] is None else [(self.stored.is_(exp.null()), destination[-1])])

    def _numeric_categories(self, destination: Sequence[int | None]) -> list[tuple[Condition, int]]:
        codes: dict[int, list[exp.Expr]] = defaultdict(list)
        targets = dict(zip(self.column.categories, destination, strict=False))
        for name, target in (targets | {text: targets[name] for text, name in self.column.spellings.items()}).items():
            if target is not None and re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", name):
                codes[target].append(exp.Literal.number(name) if name.lstrip("-").isdigit() else number(float(name)))
        found = [(_among(self._value, values), target) for target, values in sorted(codes.items())]
        return found + ([] if destination[-1] is None else [(self._absent(), destination[-1])])
