"""SQL that reads a column as scoring does, and knows the values that it cannot read."""

import re
import string
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import polars as pl
from sqlglot import exp

from segment import SegmentError, SegmentWarning
from segment.plugin import MISSING_IN_NUMBERS, MISSING_IN_TEXT, Column, as_code, exact, yes_no_spellings
from segment_sql.dialects import Dialect, among, case

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_BIT_AS_DIGIT = "(REPLACE(REPLACE(:t, CHAR(0 USING utf8mb4), '0'), CHAR(1 USING utf8mb4), '1'))"
_SHOWN_IN_ANOTHER_ZONE = "UNIX_TIMESTAMP(:x) <> UNIX_TIMESTAMP(CONVERT_TZ(:x, '+00:00', @@time_zone))"

Condition = exp.Expr


def number(value: float) -> exp.Expr:
    """A long decimal gets an exponent, since some databases would otherwise read it as DECIMAL and round it."""
    text = exact(value)
    return exp.Literal.number(text + "e0" if "." in text and "e" not in text and len(text) > 15 else text)


class Terms:
    """Conditions on one column. Each list is in the order in which a CASE must try it.

    `dtype` is how the column is stored, where an engine can tell; it spares the way through text.
    """

    def __init__(self, column: Column, dialect: Dialect, dtype: pl.DataType | None = None) -> None:
        if column.kind == "duration":
            raise SegmentError(f"SQL has no portable durations. Turn {column.name!r} into a number, and fit again.")
        if column.formatted and dtype in (None, pl.String):
            warnings.warn(
                f"{column.name} was read from formatted text, such as $1,200 or 1/15/2024, which the query flags and "
                "cannot score. Store it as plain numbers or dates, as `segment.read` gives it.",
                SegmentWarning,
                stacklevel=2,
            )
        self.column, self.dialect, self.dtype, self.stored = column, dialect, dtype, dialect.column(column.name)

    def _filled(self, template: str) -> exp.Expr:
        return self.dialect.filled(template, x=self.stored, t=self._text)

    @cached_property
    def _text(self) -> exp.Expr:
        text = self.dialect.filled(self.dialect.text, x=self.stored)
        may_be_a_bit = self.column.kind in ("boolean", "integer") or yes_no_spellings(self.column.categories)
        return self.dialect.filled(_BIT_AS_DIGIT, t=text) if self.dialect.name == "mysql" and may_be_a_bit else text

    @cached_property
    def _read(self) -> exp.Expr:
        """The number or the moment, or null."""
        kind, dialect, dtype = self.column.kind, self.dialect, self.dtype
        if kind == "time":
            return self._filled("STRFTIME('%H:%M:%f', :x)") if dialect.name == "sqlite" else self._cast("TIME")
        if self.column.is_temporal:
            if dialect.name == "duckdb" and dtype in (pl.Date, pl.Datetime):
                zoned = getattr(dtype, "time_zone", None)
                return self._filled("(:x AT TIME ZONE 'UTC')") if zoned else self._cast("TIMESTAMP")
            if dialect.moment is None:
                return self._cast("DATE") if kind == "date" else self.stored
            return self._filled(dialect.moment)
        if dtype is not None and (dtype.is_integer() or dtype in (pl.Float64, pl.Boolean)):
            return self._filled("NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))")
        value = exp.paren(self._filled(dialect.number)) if dialect.name == "mysql" else self._filled(dialect.number)
        if kind == "boolean":
            words = [(dialect.string(word), number(i)) for i, word in enumerate(("false", "true"))]
            return case(words, value, of=exp.Lower(this=self._text.copy()))
        if self.column.decimal == "," and dtype in (None, pl.String):  # as text, 1.500 would be fifteen hundred
            grouped = exp.and_(self._filled(dialect.is_text), self._text.copy().like("%.___"))
            return case([(grouped, exp.null())], value)
        return value

    def _cast(self, kind: str) -> exp.Expr:
        return exp.cast(self.stored, kind)

    @cached_property
    def value(self) -> exp.Expr:
        """As read, and null too where training took it for missing."""
        words = [word.strip() for word in self.column.missing]
        if self.column.kind in ("date", "datetime"):
            dates = pl.Series(words, dtype=pl.String).str.extract(r"^(\d{4}-\d\d?-\d\d?)")
            days = dates.str.to_date("%Y-%m-%d", strict=False).drop_nulls().to_physical()
            gone = [self._on_day(day) for day in days]
        else:
            codes = [number(float(word)) for word in words if as_code(word) and self.column.kind != "time"]
            gone = [among(self._read, codes)] if codes else []
        return case([(condition, exp.null()) for condition in gone], self._read.copy())

    def _point(self, at: float, kind: str) -> exp.Expr:
        """Written out, since sqlglot would put a cast in the place of a literal."""
        dialect, text = self.dialect, Column("", "continuous", kind).spell(at)  # type: ignore[arg-type]
        if kind == "time":
            return (
                exp.var(f"STRFTIME('%H:%M:%f', '{text}')")
                if dialect.name == "sqlite"
                else exp.cast(dialect.string(text), "TIME")
            )
        if dialect.moment:
            return exp.var(dialect.point.format(text + " 00:00:00" * (kind == "date")))
        zoned = self.column.zoned and kind == "datetime"
        if dialect.name == "oracle":
            return exp.var(f"DATE '{text}'" if kind == "date" else f"TIMESTAMP '{text}{' +00:00' * zoned}'")
        naive = "DATE" if kind == "date" else "DATETIME" if dialect.name == "bigquery" else "TIMESTAMP"
        return exp.cast(dialect.string(text + "+00:00" * zoned), "TIMESTAMPTZ" if zoned else naive)

    def _on_day(self, day: float) -> Condition:
        return exp.and_(self._read.copy() >= self._point(day, "date"), self._read.copy() < self._point(day + 1, "date"))

    def _up_to(self, cut: float) -> Condition:
        if self.column.kind == "date":  # a time of day must not move a row to the next interval
            return self.value.copy() < self._point(cut // 1 + 1, "date")
        return self.value.copy() <= (self._point(cut, self.column.kind) if self.column.is_temporal else number(cut))

    def _absent(self) -> Condition:
        return self.value.copy().is_(exp.null())

    def unreadable(self) -> Condition | None:
        """A value that scoring might read, or would flag, and that the query cannot."""
        column, dialect = self.column, self.dialect
        if column.is_categorical and column.kind not in ("integer", "number"):
            return None  # a category that the query does not know takes the fallback
        if self.dtype is not None and self.dtype != pl.String:
            return None
        known = {*MISSING_IN_NUMBERS, "-nan", *yes_no_spellings(column.categories)}
        known |= {word.strip(" ").translate(_ASCII_LOWER) for word in (*column.missing, *column.spellings)}
        known -= {"-", "–", "—"} - set(column.missing) if column.unit else set()  # zero, among sums of money
        blank = dialect.among_texts(exp.Lower(this=self._text.copy()), known)
        unread = exp.and_(self._read.copy().is_(exp.null()), exp.not_(blank))
        # MySQL shows a TIMESTAMP in the session's zone, and a query cannot tell one from a DATETIME.
        return (
            exp.or_(unread, self._filled(_SHOWN_IN_ANOTHER_ZONE))
            if dialect.name == "mysql" and column.zoned
            else unread
        )

    def doubtful(self) -> Condition | None:
        """A bare number that could be a fraction, among percentages."""
        if not (limit := self.column.doubtful_up_to):
            return None
        return exp.and_(self.value.copy().neq(0), exp.Abs(this=self.value.copy()) <= number(limit))

    def finite_number(self) -> exp.Expr:
        if self.column.is_temporal:
            raise SegmentError(
                f"SQL cannot measure distances on the dates in {self.column.name!r}. Turn them into numbers."
            )
        return case([(exp.Abs(this=self.value.copy()) <= exp.Literal.number("1e100"), self.value.copy())])

    def equals(self, code: float) -> Condition:
        if self.column.kind == "date":
            return self._on_day(code)
        return self.value.copy().eq(self._point(code, self.column.kind) if self.column.is_temporal else number(code))

    def intervals(self, cuts: Sequence[float]) -> list[tuple[Condition, int]]:
        """The number of each interval (lower, upper], and then the next number for missing."""
        found = [(self._up_to(cut), i) for i, cut in enumerate(cuts)]
        return [*found, (exp.not_(self._absent()), len(cuts)), (self._absent(), len(cuts) + 1)]

    def categories(self, destination: Sequence[int | None]) -> list[tuple[Condition, int]]:
        """Conditions for each destination, given that of each code; the last code is missing."""
        column, missing = self.column, destination[-1]
        seen = [*column.spellings, *yes_no_spellings(column.categories)]
        if column.kind in ("integer", "number"):
            found = self._by_number(destination) + self._by_text(
                [text for text in seen if not as_code(text)], destination
            )
            return found + ([] if missing is None else [(self._absent(), missing)])
        seen += [
            *column.categories,
            *column.missing,
            *((*MISSING_IN_TEXT, "NaN", "nan") if missing is not None else ()),
        ]
        seen += [digits + end for name in column.categories if (digits := as_code(name)) for end in ("", ".0")]
        return self._by_text(seen, destination) + (
            [] if missing is None else [(self._text.copy().is_(exp.null()), missing)]
        )

    def _by_text(self, seen: list[str], destination: Sequence[int | None]) -> list[tuple[Condition, int]]:
        code_of, among_texts = self.column.matcher(), self.dialect.among_texts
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
        found = [(among_texts(self._text, texts), target) for target, texts in sorted(as_saved.items())]
        return found + [
            (among_texts(exp.Lower(this=self._text.copy()), t), target) for target, t in sorted(loose.items())
        ]

    def _by_number(self, destination: Sequence[int | None]) -> list[tuple[Condition, int]]:
        codes: dict[int, list[exp.Expr]] = defaultdict(list)
        long_codes: dict[int, list[str]] = defaultdict(list)  # more digits than a double holds
        targets = dict(zip(self.column.categories, destination, strict=False))
        for name, target in (targets | {text: targets[name] for text, name in self.column.spellings.items()}).items():
            if target is not None and re.fullmatch(r"-?\d{16,}", name):
                long_codes[target].append(name)
            elif target is not None and re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", name):
                codes[target].append(number(float(name)))
        found = [(self.dialect.among_texts(self._text, names), target) for target, names in sorted(long_codes.items())]
        return found + [(among(self.value, values), target) for target, values in sorted(codes.items())]
