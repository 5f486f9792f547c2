"""What a column's values say about how it should be used."""

import math
import re
from functools import lru_cache
from typing import cast

import numpy as np
import polars as pl

from segment.base.wording import exact
from segment.io.values import is_whole, kind_of, numbers_of, present, spaced
from segment.registry.inputs import Level

MOST_CATEGORIES = 5_000
_SAMPLE = 20_000
_FEWEST_ROWS_FOR_AN_ID = 20
_ID_WORDS = {
    "pid",
    "id",
    "ids",
    "key",
    "no",
    "nr",
    "num",
    "number",
    "index",
    "row",
    "rownames",
    "ssn",
    "pidm",
    "#",
    "unnamed",
}
_ID_ENDING = re.compile(
    r"(case|unit|empl|user|cust(omer)?|student|stu|emp(loyee)?|person|record|resp|ope|uu|gu|row)id$"
)
_CODE_WORDS = {
    *("code", "cd", "id", "type", "kind", "category", "status", "mode", "course", "major", "program", "programme"),
    *("occupation", "qualification", "nationality", "nacionality", "ethnicity", "ethnic", "race", "religion"),
    *("region", "state", "county", "country", "district", "zip", "zipcode", "postcode", "fips", "cip", "campus"),
    *("department", "dept", "branch", "industry", "sector", "channel", "reason", "marital"),
}
_AMOUNT_WORDS = {
    *("n", "count", "total", "number", "num", "age", "year", "years", "days", "months", "hours", "term", "tenure"),
    *("score", "grade", "rate", "percent", "pct", "percentile", "income", "amount", "price", "fee", "fees", "units"),
    *("credits", "day", "month", "time", "duration", "size", "salary", "weight", "height", "load", "rank"),
}
_SENTINELS = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999, 999999, 9999999)


@lru_cache(maxsize=4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _distinct_at_first(series: pl.Series, rows: int) -> int:
    head = series.slice(0, rows)
    if head.dtype.is_numeric() or head.dtype == pl.String:
        return len({value for value in head.to_list() if value is not None and value == value})
    return head.n_unique() - head.has_nulls()


def sample_of(series: pl.Series, size: int = _SAMPLE) -> pl.Series:
    return present(spaced(series, size))


def distinct_up_to(series: pl.Series, most: int) -> int:
    """The number of distinct values, or anything above `most` if it is greater."""
    seen = _distinct_at_first(series, 4 * most + 8)
    if seen > most:
        return seen
    if seen and series.dtype.is_integer() and seen == cast(int, series.max()) - cast(int, series.min()) + 1:
        return seen  # there is room for no other
    return present(series.unique()).len()


def inferred_level(series: pl.Series) -> Level:
    if series.dtype == pl.Enum:
        return "ordinal"
    kind = kind_of(series.dtype)
    if kind in ("text", "boolean") or (kind in ("integer", "number") and distinct_up_to(series, 2) <= 2):
        return "nominal"
    return "continuous"


def _is_named_like_an_id(name: str) -> bool:
    return bool(_words(name) & _ID_WORDS or _ID_ENDING.search(name.lower()))


def _is_long_and_of_one_length(series: pl.Series) -> bool:
    if not all(1e6 <= value < math.inf for value in series.head(3).drop_nulls()):  # spares most columns a pass
        return False
    low, high = (cast(float, end) or 0 for end in (series.min(), series.max()))
    return 1e6 <= low <= high < math.inf and len(str(int(low))) == len(str(int(high)))


def reason_to_set_aside(series: pl.Series) -> str | None:
    """Why a column can tell nothing about new rows."""
    return unusable_type(series) or lack_of_variety(series) or ("identifier" if is_identifier(series) else None)


def unusable_type(series: pl.Series) -> str | None:
    return None if kind_of(series.dtype) else f"its type, {series.dtype}, cannot be used"


def lack_of_variety(series: pl.Series) -> str | None:
    if _distinct_at_first(series, 12) >= 2:
        return None
    values = (series.fill_nan(None) if series.dtype.is_float() else series).unique()
    return None if len(values) > 1 else "constant" if values.count() else "empty"


def is_identifier(series: pl.Series) -> bool:
    kind = kind_of(series.dtype)
    numbered = series.dtype.is_numeric() and (_is_named_like_an_id(series.name) or _is_long_and_of_one_length(series))
    if series.dtype == pl.Enum or not (kind == "text" or numbered):
        return False
    if len(series) > 200 and (head := series.slice(0, 200)).count() == 200 and head.n_unique() < 100:
        return False
    sample = sample_of(series)
    if len(sample) < _FEWEST_ROWS_FOR_AN_ID or sample.n_unique() < 0.5 * len(sample):
        return False
    share = present(series).n_unique() / len(present(series))
    if kind != "text":
        return share >= 0.99 and is_whole(series)
    # With two rows for each name or address, a rule would still be a list of people.
    return share >= 0.9 or (share >= 0.5 and len(sample) >= 5 * _FEWEST_ROWS_FOR_AN_ID)


def looks_like_codes(series: pl.Series) -> bool:
    """Whole numbers that may name categories: by the column's name, or by gaps and counts that no amount has."""
    words = _words(series.name)
    if not series.dtype.is_numeric() or words & _AMOUNT_WORDS or not is_whole(series.slice(0, 200)):
        return False
    sample = sample_of(series)
    values, counts = np.unique(numbers_of(sample), return_counts=True)
    if not 2 < len(values) <= len(sample) / 5 or not is_whole(sample):
        return False
    if words & _CODE_WORDS:
        return True
    if not 5 <= len(values) <= 100 or np.mean(values % 5 == 0) > 0.6:
        return False
    common = values[counts >= max(5, 0.01 * len(sample))]
    gaps = np.diff(common)
    return bool(len(gaps) >= 4 and gaps.max() >= 20 * gaps.min() and np.mean(gaps > 1) > 0.2)


def looks_like_serial_dates(series: pl.Series) -> bool:
    """Days as a spreadsheet counts them, from 1950 to 2049, under a name that suggests a date."""
    named = re.search(r"date|day|birth|dob|start|enrol|regist|time|_(at|on)$|^ts$", series.name, re.IGNORECASE)
    return bool(named and series.dtype.is_numeric() and series.count() and series.is_between(18_264, 54_789).all())


def likely_sentinel(series: pl.Series) -> str | None:
    """A value such as 999 or -1 that stands apart from all the others, and so may mean missing."""
    if not series.dtype.is_numeric():
        return None
    for end, side in ((series.max(), 1), (series.min(), -1)):
        if end in _SENTINELS:
            values = numbers_of(present(series))
            rest = values[values != end]
            if len(rest) < 3 or rest.min() == rest.max() or len(values) - len(rest) < 2:
                continue
            gap = abs(float(end) - (rest.max() if side > 0 else rest.min()))  # type: ignore[arg-type]
            alone_below_zero = side < 0 <= rest.min() and rest.max() > 10
            if gap > (rest.max() - rest.min()) / 2 + 1 or alone_below_zero:
                return exact(float(end))  # type: ignore[arg-type]
    return None
