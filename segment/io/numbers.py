"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 %, (12) and 12-."""

import re
from dataclasses import dataclass, field
from typing import cast

import polars as pl

from segment.base.wording import exact, listed, quoted
from segment.io.table import DecimalMark
from segment.io.units import CURRENCY, PERCENT, SUFFIX, SYNONYMS, converted, is_currency, unit_of, upper_bound

_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<before>{CURRENCY})? *(?<inner>[-+(])?"
    r"(?<digits>[0-9.,' ]*[0-9]\.?(?:[eE][-+]?[0-9]+)?)"
    rf" ?(?<after>{SUFFIX})?(?<trailing>-)?(?<close>\))?$"
)
# Accountants write zero as a dash. Without a currency sign, Excel's format pads it with three spaces.
_ACCOUNTING_ZERO = rf"^\s*(?:(?<before>{CURRENCY})\s*[-–—]\s*|[-–—]\s*(?<after>{CURRENCY}|kr|zł)\s*|-   )$"
_DASHES = ["-", "–", "—"]
_EXPONENT = r"([eE][-+]?[0-9]+)?$"
_VALID = {
    ".": r"^([0-9]+|[1-9][0-9]{0,2}([, '][0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})?(\.[0-9]*)?" + _EXPONENT,
    ",": r"^([0-9]+|[1-9][0-9]{0,2}([. '][0-9]{3})+)?(,[0-9]+)?" + _EXPONENT,
}
_BOUND = re.compile(
    r"(?:[<>]=?|[≤≥]|under|over) ?([0-9]+(?:\.[0-9]{1,2})?)"
    r"|([0-9]+(?:\.[0-9]{1,2})?) ?(?:\+|(?:or|and) (?:more|over|less))",
    re.IGNORECASE,
)
_OPEN_TO_BOTH = re.compile(r"[-+]?([1-9][0-9]{0,2}\.[0-9]{3}|[0-9]+)")


@dataclass
class Numbers:
    values: pl.Series  # null where the text is not a number
    decimal: DecimalMark | None = None  # the mark in use, if a number shows one
    unit: str = ""
    notes: list[str] = field(default_factory=list)  # of values that are not written plainly
    doubt: str | None = None
    likely: DecimalMark | None = None  # in a doubt, the mark to assume in a file that is not from continental Europe


def cast_numbers(text: pl.Series) -> Numbers | None:
    """The numbers, if polars reads every one and no point could be a thousands separator."""
    head = text.slice(0, 50)
    for dtype in (pl.Int64, pl.Float64):
        if head.cast(dtype, strict=False).null_count() > head.null_count():
            continue
        values = text.cast(dtype, strict=False)
        if values.null_count() == text.null_count():
            if dtype == pl.Int64:
                return Numbers(values)
            if not all(_OPEN_TO_BOTH.fullmatch(cell) for cell in head.to_list() if cell is not None):
                return Numbers(pl.Series(text.name, values.to_numpy(), nan_to_null=True), ".")
    return None


def plain_numbers(text: pl.Series) -> Numbers | None:
    """The usual column of a file, which needs no closer look: finite numbers with no leading zeros."""
    found = cast_numbers(text)
    if found is None or not 0 < found.values.count() == text.count():
        return None
    size = max(abs(cast(float, end)) for end in (found.values.min(), found.values.max()))
    return found if size < 1e18 and not ((text >= "00") & (text < "0:")).any() else None  # ":" comes after "9"


def without_words(text: pl.Series) -> pl.Series | None:
    """The text with its words blanked, if all the rest is plain numbers."""
    unread = text.cast(pl.Float64, strict=False).is_null()
    odd = text.filter(unread).drop_nulls()
    if odd.str.contains(r"\d").any() or odd.str.contains(_ACCOUNTING_ZERO).any():
        return None
    return text.set(unread, None) if len(odd) else text


def parse_numbers(text: pl.Series, prefer: DecimalMark | None = ".", certain: bool = False) -> Numbers:
    """Read a whole column. Its own values settle the decimal mark; failing that, or if it is `certain`, `prefer`."""
    if found := cast_numbers(text):
        return found
    if (plain := without_words(text)) is not None:
        if found := cast_numbers(plain):
            return found
        if prefer == ".":
            return Numbers(plain.cast(pl.Float64).fill_nan(None))
    spelt = Spelt(text)
    found = _with_mark(spelt, prefer, certain)
    digits = spelt.digits(found.decimal == ",")
    values, units = spelt.for_rows(as_number(digits)), spelt.for_rows(spelt.unit)
    found.unit = unit_of(values, units)
    values = with_dashes(text, values, found.unit)
    largest = upper_bound(values.filter(units == PERCENT))
    found.values, doubtful, foreign = converted(values, units, found.unit, largest)
    if foreign.any():
        mixed = quoted(sorted(set(spelt.unit.drop_nulls()) - {""}))
        found.doubt = f"mixes the units {mixed}. Convert it to one unit, or leave it out with exclude=."
    elif found.unit == PERCENT and doubtful.any() and doubtful.filter((units == "") & (values != 0)).all():
        found.doubt = (
            f"mixes percentages with numbers such as {text.filter(doubtful).min()!r}, which may be fractions. "
            "Write them all with the percent sign, or leave the column out with exclude=."
        )
    rewritten = spelt.for_rows(digits != spelt.tidy).fill_null(False)
    zero = (found.values == 0) & ~text.str.contains(r"\d")
    for flags in (rewritten & ~zero, zero):
        if (at := text.set(~flags.fill_null(False), None).arg_max()) is not None:
            found.notes.append(f"read numbers such as {text[at]!r} as {exact(found.values[at])}.")
    return found


class Spelt:
    """Each distinct text's unit, and its digits if the decimal mark is a point and if it is a comma."""

    def __init__(self, text: pl.Series) -> None:
        self._rows, self.text = text, text.drop_nulls().unique()
        self.tidy = _tidied(self.text)
        parts = self.tidy.str.extract_groups(_PARTS).struct.unnest()
        zero = self.text.str.extract_groups(_ACCOUNTING_ZERO).struct.unnest()
        digits = parts["digits"].set(self.text.str.contains(_ACCOUNTING_ZERO), "0")
        bracket = parts["open"].is_not_null() | parts["inner"].eq_missing("(")
        minus = bracket | parts["sign"].eq_missing("-") | parts["inner"].eq_missing("-")
        minus |= parts["trailing"].is_not_null()
        infinite = self.tidy.set(~self.tidy.str.contains(r"(?i)^[-+]?inf(inity)?$"), None)

        def signed(bare: pl.Series, mark: str) -> pl.Series:
            valid = digits.str.contains(_VALID[mark]).fill_null(False) & (bracket == parts["close"].is_not_null())
            return ("-" + bare).zip_with(minus, bare).set(~valid, None).fill_null(infinite)

        self.by_point = signed(digits.str.replace_all("[, ']", ""), ".")
        self.by_comma = signed(digits.str.replace_all("[. ']", "").str.replace(",", ".", literal=True), ",")
        self.open = (self.by_point != self.by_comma).fill_null(False)  # such as 1,234 and 1.234
        unit = parts["after"].fill_null(parts["before"]).fill_null(zero["before"]).fill_null(zero["after"])
        self.unit = unit.replace(SYNONYMS).fill_null("")

    @property
    def marks(self) -> list[DecimalMark]:
        """Those that some number shows beyond doubt."""
        ways: dict[DecimalMark, tuple[pl.Series, pl.Series]] = {
            ".": (self.by_point, self.by_comma),
            ",": (self.by_comma, self.by_point),
        }
        return [mark for mark, (own, other) in ways.items() if (own.is_not_null() & other.is_null()).any()]

    def digits(self, comma: bool | pl.Series) -> pl.Series:
        """`comma` says whether an open number's decimal mark is the comma."""
        return self.by_comma.zip_with((self.open & comma) | self.by_point.is_null(), self.by_point)

    def for_rows(self, values: pl.Series) -> pl.Series:
        return self._rows.replace_strict(self.text, values, default=None, return_dtype=values.dtype)


def _tidied(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().str.replace_many({"−": "-", "–": "-", "’": "'"})


def look_like_numbers(text: pl.Series) -> pl.Series:
    return _tidied(text).str.contains(_PARTS)


def as_number(digits: pl.Series) -> pl.Series:
    whole = digits.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == digits.null_count() else digits.cast(pl.Float64, strict=False)


def with_dashes(text: pl.Series, values: pl.Series, unit: str) -> pl.Series:
    """Among sums of money, a dash is zero even without its currency sign."""
    return values.set(text.str.strip_chars().is_in(_DASHES).fill_null(False), 0) if is_currency(unit) else values


def open_mark(example: object) -> str:
    return (
        f"holds numbers such as {example!r}, whose mark may be a decimal or a thousands separator. "
        "Say which is the decimal mark with decimal='.' or decimal=',' (--decimal)."
    )


def _with_mark(spelt: Spelt, prefer: DecimalMark | None, certain: bool) -> Numbers:
    """No values yet, but the column's decimal mark, or else the doubt about it."""
    marks, units, doubtful = spelt.marks, set(spelt.unit), spelt.tidy.filter(spelt.open)
    found = Numbers(spelt.text.clear(), prefer if certain else marks[0] if len(marks) == 1 else None)
    if found.decimal is None and len(doubtful):
        found.decimal = None if marks else prefer or ("." if units & {"$", "£"} else None)
        if found.decimal is None:
            found.doubt = open_mark(doubtful.min())
            found.likely = None if marks or "€" in units else _likely_mark(spelt, doubtful)
    return found


def _likely_mark(spelt: Spelt, doubtful: pl.Series) -> DecimalMark | None:
    """950 beside 1,200 and 12,500 is a count. So it may be beside 1.200 and 12.500, where 1.234 alone is a decimal."""
    counts = spelt.by_point.filter(~spelt.open).str.contains("^-?[1-9][0-9]{1,2}$")
    beside_counts = len(doubtful) >= 2 and counts.any()
    if doubtful.str.contains(",").all():
        return "." if beside_counts else None
    padded = spelt.by_point.filter(spelt.open).str.ends_with("0").any()
    return None if doubtful.str.contains(",").any() or (beside_counts and padded) else "."


def with_bounds(text: pl.Series, values: pl.Series) -> tuple[pl.Series, list[str]]:
    """Top- and bottom-coded values, such as 90+ and <5, at their bound. As missing they would lose their place."""
    unread = text.filter(values.is_null()).drop_nulls().unique().head(1000)
    bounds = {word: found[1] or found[2] for word in sorted(unread) if (found := _BOUND.fullmatch(word.strip()))}
    if not bounds:
        return values, []
    numbers = text.replace_strict(bounds, default=None, return_dtype=pl.String).cast(pl.Float64)
    shown = listed((f"{word!r} as {bound}" for word, bound in bounds.items()), most=5)
    dtype = pl.Float64 if "." in "".join(bounds.values()) else values.dtype
    return values.cast(dtype).fill_null(numbers.cast(dtype)), [f"read {shown}."]


def is_code(text: pl.Series) -> bool:
    """Whether digits would lose something as a number: leading zeros, or more digits than a number holds."""
    return bool(text.str.contains(r"^\s*(0[0-9]+(\.[0-9]+)?|[0-9]{19,})\s*$").any())


def whole_if_possible(values: pl.Series) -> pl.Series:
    """Workbooks and statistics packages store every number as a float."""
    if values.dtype.is_float() and ((values == values.round()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    return values
