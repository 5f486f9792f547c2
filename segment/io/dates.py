"""Dates as people write them, with or without a time of day."""

from dataclasses import dataclass

import polars as pl

from segment.io.table import DateOrder

_PARTS = (
    r"^(?:[A-Za-z]{3,9},\s+)?(?<day>.*?)"
    r"(?:[T ,:]+(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?<half>[AaPp][Mm])? ?(?:Z|UTC|(?<side>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?)?$"
)
_YEAR = r"(?<y>[0-9]{4}|[0-9]{2})"
_UNAMBIGUOUS = [
    r"^(?<y>[0-9]{4})[-/.](?<m>[0-9]{1,2}|[A-Za-z]{3})[-/.](?<d>[0-9]{1,2})$",
    rf"^(?<d>[0-9]{{1,2}})(?:st|nd|rd|th|\.)?[- /]?(?<m>[A-Za-z]{{3,9}})[- /.,]*{_YEAR}$",
    rf"^(?<m>[A-Za-z]{{3,9}})[-. ]+(?<d>[0-9]{{1,2}})(?:st|nd|rd|th)?[-, ]+{_YEAR}$",
]
_AMBIGUOUS = r"^(?<first>[0-9]{1,2})[-/.] ?(?<second>[0-9]{1,2})[-/.] ?" + _YEAR + "$"
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: str(i + 1) for i, name in enumerate(_MONTH_NAMES.split()) for n in (3, 4, 9)}
_LAST_SHORT_YEAR = 49  # 49 is 2049 and 50 is 1950
LOOKS_LIKE_A_DATE = (
    r"\d[-/.] ?\d{1,2}[-/.] ?\d\d|\d\S{0,2}[- /]?[A-Za-z]{3,9}[- /.,]*\d\d|[A-Za-z]{3}[-. ]+\d{1,2}\D{1,4}\d\d"
)
LOOKS_LIKE_A_CLOCK = (
    r"^(?:(?<days>-?[0-9]{1,6}) days?,? \+?)?(?<minus>-)?(?<hours>[0-9]{1,7}):(?<minutes>[0-5][0-9])"
    r"(?::(?<seconds>[0-5][0-9](?:\.[0-9]+)?))? ?(?<half>[AaPp][Mm])?$"
)


@dataclass
class Dates:
    values: pl.Series  # null where the text is not a date
    order: DateOrder | None = None
    doubt: str | None = None
    open: str | None = None  # a date that another order would read otherwise
    zoned: bool = False


def are_sections(text: pl.Series) -> bool:
    """2.3.11 numbers a section. A date with dots has a full year, or else two digits for its day and its month."""
    return bool(text.str.contains(r"^\s*(\d\.\d{1,2}|\d\d\.\d)\.\d{1,2}\s*$").any())


def may_start_with_a_year(text: pl.Series) -> bool:
    return bool(text.str.contains(r"^\s*\d\d-\d\d-\d\d(\s|$)").any())


def parse_clocks(text: pl.Series) -> pl.Series:
    """Hours and minutes, with or without days and seconds, as durations."""
    parts = text.str.strip_chars().str.extract_groups(LOOKS_LIKE_A_CLOCK).struct.unnest()
    days, seconds = (pl.col(part).cast(pl.Float64).fill_null(0) for part in ("days", "seconds"))
    hours, half = pl.col("hours").cast(pl.Float64), pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "pm"))
    size = ((hours * 60 + pl.col("minutes").cast(pl.Float64)) * 60 + seconds) * pl.when("minus").then(-1).otherwise(1)
    micro = ((days * 86_400 + size) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    return parts.with_columns(pl.col("minus").is_not_null()).select(micro).to_series().alias(text.name)


def times_if_possible(durations: pl.Series) -> pl.Series:
    """Those that all fit within a day are times of day. The two share one scale."""
    micro = durations.dt.total_microseconds()
    return (micro * 1000).cast(pl.Time) if ((micro >= 0) & (micro < 86_400e6)).all() else durations


def parse_dates(text: pl.Series, prefer: DateOrder | None = None) -> Dates:
    """Read text as dates. A day above 12 settles the order of day and month; failing that `prefer` does."""
    for pattern, kind in (
        ("%Y-%m-%d", pl.Date),
        ("%Y-%m-%d %H:%M:%S", pl.Datetime),
        ("%Y-%m-%dT%H:%M:%S", pl.Datetime),
    ):
        head = text.head(50).drop_nulls()
        if head.str.contains("^[0-9]{4}-").all() and not head.str.strptime(kind, pattern, strict=False).has_nulls():
            values = text.str.strptime(kind, pattern, strict=False)
            if values.null_count() == text.null_count():
                return Dates(values)
    distinct = text.drop_nulls().unique()
    parsed = _parse_distinct(distinct, prefer)
    parsed.values = text.replace_strict(distinct, parsed.values, default=None, return_dtype=parsed.values.dtype)
    return parsed


def _parse_distinct(text: pl.Series, prefer: DateOrder | None) -> Dates:
    parts = text.str.normalize("NFKC").str.strip_chars().str.extract_groups(_PARTS).struct.unnest()
    day = pl.col("day")
    certain = [_date(*(day.str.extract_groups(form).struct[part] for part in "ymd")) for form in _UNAMBIGUOUS]
    year, first, second = (day.str.extract_groups(_AMBIGUOUS).struct[part] for part in ("y", "first", "second"))
    certain_dates = parts.select(pl.coalesce(certain)).to_series()
    year_first = pl.when(day.str.contains(r"^\d\d[-/.]\d\d[-/.]\d\d$")).then(_date(first, second, year))
    found = parts.select(dmy=_date(year, second, first), mdy=_date(year, first, second), ymd=year_first)
    order, doubt = _order(text, found, prefer)
    values = certain_dates.fill_null(found[order or "dmy"])
    if doubt:
        values = values.fill_null(found["mdy"])  # so that the column still shows itself to be dates
    elapsed = parts.select(_time_of_day()).to_series()
    if (elapsed != 0).any():
        values = values.cast(pl.Datetime("us")) + elapsed.cast(pl.Duration("us"))
    open_dates = text.filter(found["dmy"] != found["ymd" if order == "ymd" else "mdy"])
    zoned = bool(text.str.contains(r":\d\d(\.\d+)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)\s*$").any())
    return Dates(values, order, doubt, min(open_dates, default=None), zoned)


def _order(text: pl.Series, found: pl.DataFrame, prefer: DateOrder | None) -> tuple[DateOrder | None, str | None]:
    """The order that the dates allow, given their reading in each; or else what is in doubt."""
    numeric = found.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    text, found = text.filter(numeric), found.filter(numeric)
    if not len(text):
        return None, None
    orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
    possible = [order for order in orders if not found[order].has_nulls()]
    if prefer in possible:
        return prefer, None
    if not text.str.contains("-", literal=True).all():  # only dashes suggest that a two-digit year may come first
        possible = [order for order in possible if order != "ymd"] or possible
    if not possible:
        day_first, month_first = (text.filter(found[other].is_null()).min() for other in ("mdy", "dmy"))
        return None, (
            f"holds dates with the day first ({day_first!r}) and with the month first ({month_first!r}). "
            "Write them one way, or leave the column out with exclude=."
        )
    differing = text.filter(found[possible[0]] != found[possible[-1]])
    if len(possible) == 1 or not len(differing) or (possible[0] == "dmy" and text.str.contains(r"^\d+\. ?\d").all()):
        return possible[0], None  # dots are written day first
    return None, (
        f"holds dates such as {differing.min()!r}, in which the order of day, month and year is open. "
        f"Say which with date_order= (--date-order): {' or '.join(possible)}."
    )


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    number = year.cast(pl.Int32)
    full = pl.when(number >= 100).then(number).when(number <= _LAST_SHORT_YEAR).then(number + 2000)
    iso = pl.concat_str(full.otherwise(number + 1900), month.str.to_lowercase().replace(_MONTHS), day, separator="-")
    return iso.str.to_date("%Y-%m-%d", strict=False)


def _time_of_day() -> pl.Expr:
    """Microseconds since midnight; a time with a zone is moved to UTC."""
    hour, minute, second, hours, minutes = (
        pl.col(part).cast(pl.Float64).fill_null(0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = pl.when(pl.col("side") == "-").then(-1).otherwise(1) * (hours * 60 + minutes)
    return (((hour * 60 + minute - zone) * 60 + second) * 1e6).round().cast(pl.Int64)
