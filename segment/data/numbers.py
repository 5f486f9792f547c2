"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 %, (12) and 12-."""

import re
from dataclasses import dataclass
from typing import cast

import polars as pl

from segment.data.table import DecimalMark
from segment.wording import listed, quoted

_CURRENCY = r"(?:US|R|C|A)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD"
_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<before>{_CURRENCY})? ?(?<inner>[-+(])?"
    r"(?<digits>[0-9.,' ]*[0-9]\.?(?:[eE][-+]?[0-9]+)?)"
    rf" ?(?<after>%|{_CURRENCY}|kr|zł|kg|km|cm|mm|ml|lbs?|min|hrs?)?(?<trailing>-)?(?<close>\))?$"
)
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
    note: str | None = None
    doubt: str | None = None
    likely: DecimalMark | None = None  # in a doubt, the mark to assume in a file that is not from continental Europe


def _cast(text: pl.Series) -> Numbers | None:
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
    found = _cast(text)
    if found is None or not 0 < found.values.count() == text.count():
        return None
    size = max(abs(cast(float, end)) for end in (found.values.min(), found.values.max()))
    return found if size < 1e18 and not ((text >= "00") & (text < "0:")).any() else None  # ":" comes after "9"


def parse_numbers(text: pl.Series, prefer: DecimalMark | None = ".") -> Numbers:
    """Read text as numbers. The column's own values settle the decimal mark; failing that `prefer` does."""
    if found := _cast(text):
        return found
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        if prefer == ".":
            return Numbers(plain.fill_nan(None))
    elif not text.filter(plain.is_null()).str.contains(r"\d").any():
        return parse_numbers(text.set(plain.is_null(), None), prefer)  # only words failed, so every number is plain
    distinct = text.drop_nulls().unique()
    parsed = _parse_distinct(distinct, prefer)
    parsed.values = text.replace_strict(distinct, parsed.values, default=None, return_dtype=parsed.values.dtype)
    return parsed


def _tidied(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().str.replace_many({"−": "-", "–": "-", "’": "'"})


def look_like_numbers(text: pl.Series) -> pl.Series:
    return _tidied(text).str.contains(_PARTS)


def _parse_distinct(text: pl.Series, prefer: DecimalMark | None) -> Numbers:
    tidy = _tidied(text)
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()
    digits = parts["digits"]
    point, comma = (digits.str.contains(_VALID[mark]).fill_null(False) for mark in ".,")
    open_to_both = point & comma & digits.str.contains("[.,]")
    units = set(pl.concat([parts["before"], parts["after"]]).drop_nulls())

    marks: tuple[tuple[DecimalMark, pl.Series], ...] = ((".", point & ~comma), (",", comma & ~point))
    shown = [mark for mark, only in marks if only.any()]
    decimal = shown[0] if len(shown) == 1 else None
    doubt, likely = None, None
    if decimal is None and open_to_both.any():
        decimal = None if shown else prefer or ("." if units & {"$", "£"} else None)
        if decimal is None:
            likely = None if shown or "€" in units else _likely_mark(digits, digits.filter(open_to_both))
            doubt = (
                f"holds numbers such as {text.filter(open_to_both).min()!r}, whose mark may be a decimal or a "
                "thousands separator. Say which is the decimal mark with decimal='.' or decimal=',' (--decimal)."
            )
    if len({unit for unit in units if not unit.isupper()}) > 1:
        doubt = f"mixes the units {quoted(sorted(units))}. Convert it to one unit, or leave it out with exclude=."

    by_comma = comma & (~point | (decimal == ","))
    as_comma = digits.str.replace_all("[. ']", "").str.replace(",", ".", literal=True)
    bare = as_comma.zip_with(by_comma, digits.str.replace_all("[, ']", "")).set(~(point | comma), None)
    bracket = parts["open"].is_not_null() | parts["inner"].eq_missing("(")
    minus = bracket | parts["sign"].eq_missing("-") | parts["inner"].eq_missing("-") | parts["trailing"].is_not_null()
    signed = ("-" + bare).zip_with(minus, bare).set(bracket != parts["close"].is_not_null(), None)
    signed = signed.fill_null(tidy.set(~tidy.str.contains(r"(?i)^[-+]?inf(inity)?$"), None))
    values = signed.cast(pl.Int64, strict=False)
    if values.null_count() > signed.null_count():
        values = signed.cast(pl.Float64, strict=False)

    rewritten = values.is_not_null() & (signed != tidy)
    note = None
    if rewritten.any():
        example = text.filter(rewritten).arg_max()
        assert example is not None
        note = f"read numbers such as {text.filter(rewritten)[example]!r} as {signed.filter(rewritten)[example]}."
    return Numbers(values, decimal, note, doubt, likely)


def _likely_mark(digits: pl.Series, doubtful: pl.Series) -> DecimalMark | None:
    """950 beside 1,200 and 12,500 is a count. So it may be beside 1.200 and 12.500, where 1.234 alone is a decimal."""
    beside_counts = len(doubtful) >= 2 and digits.str.contains("^[1-9][0-9]{1,2}$").any()
    if doubtful.str.contains(",").all():
        return "." if beside_counts else None
    return None if doubtful.str.contains(",").any() or (beside_counts and doubtful.str.ends_with("0").any()) else "."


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
