"""How columns become the terms of points. A model saves this, so that new rows land in the same space."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, cast

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Floats, tally
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import counted, quoted
from segment.base.work import in_parallel, require_memory
from segment.columns.column import Column
from segment.columns.encoding import Feature, conform, floats_of
from segment.columns.roles import LevelRule
from segment.columns.screening import inferred_level
from segment.io.spelling import yes_no_spellings
from segment.io.table import Table
from segment.io.values import kind_of
from segment.registry.inputs import Level
from segment.registry.points import Encoding, Points

Standardize = Literal["z", "range", "robust"] | None
_IQR_OF_A_NORMAL = 1.349
_ROWS_AT_ONCE = 4_096
_MOST_TERMS = 20_000
_LARGEST = 1e100


class Term(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One coordinate of a point: (value - centre) / spread.

    Parameters
    ----------
    column, level : str
        The column that it comes from, and the term's level.
    category : str, optional
        For an indicator, the category that it marks.
    centre, spread, weight : float
        Its standardization, and its weight in a distance.

    Examples
    --------
    >>> plugin.Term("region", category="north").name
    'region=north'
    """

    column: str
    level: Level = "continuous"
    category: str | None = None  # of an indicator
    centre: float = 0.0
    spread: float = 1.0
    weight: float = 1.0

    @property
    def name(self) -> str:
        return self.column if self.category is None else f"{self.column}={self.category}"


class Space(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: list[Column]
    terms: list[Term]

    def points(self, features: Sequence[Feature], frequency: Floats | None = None) -> Points:
        """An unseen category is missing in indicators, and otherwise a code that equals no other."""
        by_name = {feature.column.name: feature for feature in features}
        height = len(features[0].data) if features else 0
        require_memory(16 * height * len(self.terms), "These columns as numbers", "Use fewer rows or columns.")
        values = np.empty((height, len(self.terms)))
        sources = [(by_name[term.column].values(), _numbers_by_code(term, by_name[term.column])) for term in self.terms]
        centre, spread, weights = (
            np.array([getattr(t, name) for t in self.terms], float) for name in ("centre", "spread", "weight")
        )

        def fill(start: int) -> None:
            """A block at a time, since whole columns would miss the cache."""
            rows = slice(start, start + _ROWS_AT_ONCE)
            block = np.array([own[rows] if table is None else table.take(own[rows]) for own, table in sources])
            if centre.any() or (spread != 1).any():
                block -= centre[:, None]
                block /= spread[:, None]
            values[rows] = block.T

        in_parallel(fill, range(0, height if sources else 0, _ROWS_AT_ONCE), height // 4)
        categories = {column.name: column.categories for column in self.columns}
        return Points(
            values,
            tuple(term.name for term in self.terms),
            tuple(term.column for term in self.terms),
            tuple(term.level for term in self.terms),
            tuple(
                () if term.level == "continuous" or term.category else categories[term.column] for term in self.terms
            ),
            centre,
            spread,
            weights,
            frequency,
            dates={c.name: c.spell for c in self.columns if c.is_temporal and not c.is_categorical},
        )

    def only(self, names: Sequence[str] | None) -> "Space":
        """With these columns, in the same order as before. None means all."""
        if names is None:
            return self
        columns = [column for column in self.columns if column.name in names]
        return Space(columns, [term for term in self.terms if term.column in names])

    def reference_of(self, column: Column, features: Sequence[Feature]) -> list[int]:
        """The category, among those present, that has no term: none for a continuous column."""
        feature = next(feature for feature in features if feature.column.name == column.name)
        indicated = {term.category for term in self.terms if term.column == column.name}
        present = np.flatnonzero(tally(feature.values(), len(column.categories) + 1)[:-1] if column.categories else 0)
        return [int(code) for code in present if column.categories[code] not in indicated][:1]

    def conform(self, table: Table) -> tuple[Points, list[Note]]:
        if not self.columns:
            return replace(self.points([]), values=np.empty((table.frame.height, 0))), []
        if len(lacking := [column.name for column in self.columns if not table.match(column.name)]) > 1:
            raise SegmentError(f"The model needs the columns {quoted(lacking, most=20)}, which {table.name} lacks.")
        features = in_parallel(lambda column: _within_limits(conform(column, table)), self.columns, table.frame.height)
        return self.points(features), [note for feature in features for note in feature.notes]


def _numbers_by_code(term: Term, feature: Feature) -> Floats | None:
    """None for a continuous column."""
    names = feature.column.categories
    if not feature.column.is_categorical:
        return None
    codes = np.arange(len(names))
    return np.append(codes if term.category is None else codes == names.index(term.category), [np.nan, np.nan])


def _magnitude(feature: Feature) -> float:
    """The largest absolute value in a column of floats; 0 for any other column."""
    if not isinstance(feature.data, pl.Series) or not feature.data.dtype.is_float():
        return 0.0
    return max(abs(cast(float, end or 0)) for end in (feature.data.min(), feature.data.max()))


def _within_limits(feature: Feature) -> Feature:
    """A value that training would have refused is missing in a new row."""
    if not _magnitude(feature) > _LARGEST:
        return feature
    beyond = np.abs(values := feature.values()) > _LARGEST
    note = Note(f"read {counted(int(beyond.sum()), 'infinite or huge value')} as missing.", "huge", feature.column.name)
    return replace(feature, data=pl.Series(np.where(beyond, np.nan, values)), notes=[*feature.notes, note])


def level_rule(encoding: Encoding) -> LevelRule:
    def level_of(series: pl.Series) -> Level:
        level, number = inferred_level(series), kind_of(series.dtype) in ("integer", "number")
        if number and encoding in ("codes", "indicators"):
            return "nominal"
        return "continuous" if number and encoding in ("numbers", "design", "counts", "table") else level

    return level_of


def is_number(column: Column) -> bool:
    """Whether a method that needs numbers can take the column."""
    return column.level != "nominal" or len(column.categories) <= (0 if column.kind == "text" else 2)


def learn_space(
    features: Sequence[Feature],
    encoding: Encoding,
    standardize: Standardize,
    frequency: Floats | None = None,
    weights: Mapping[str, float] | None = None,
    reference: Mapping[str, object] | None = None,
) -> Space:
    """`reference` names the category that a column's design terms are compared with; by default the commonest."""

    def terms_of(feature: Feature) -> list[Term]:
        column, weight = feature.column, (weights or {}).get(feature.column.name, 1.0)
        _check_values(feature)
        if encoding == "indicators" or (encoding == "design" and column.is_categorical):
            names = _indicated(feature, encoding, frequency, (reference or {}).get(column.name))
            return [Term(column.name, "nominal", name, weight=weight) for name in names]
        if column.is_categorical and encoding != "numbers":
            return [Term(column.name, column.level, weight=weight)]
        centre, spread = _scale(floats_of(feature), frequency, standardize)
        return [Term(column.name, centre=centre, spread=spread, weight=weight)]

    terms = [
        term for part in in_parallel(terms_of, features, len(features[0].data) if features else 0) for term in part
    ]
    if len(terms) > _MOST_TERMS:
        raise SegmentError(f"These columns make {len(terms):,} terms; the limit is {_MOST_TERMS:,}. Leave some out.")
    return Space([feature.column for feature in features], terms)


def _check_values(feature: Feature) -> None:
    """Squares and their products must neither overflow nor vanish."""
    column, size = feature.column, _magnitude(feature)
    has_values = column.categories if column.is_categorical else size > 0 or np.isfinite(feature.values()).any()
    if not has_values:
        raise SegmentError(f"{column.name!r} has no values. Leave it out.")
    if np.isinf(size):
        raise SegmentError(f"{column.name!r} holds infinite values. Blank them, or leave the column out.")
    if size > _LARGEST or 0 < size < 1 / _LARGEST:
        raise SegmentError(f"{column.name!r} reaches {size:.0e}, outside the limits of 1e-100 to 1e100. Rescale it.")


def _indicated(feature: Feature, encoding: Encoding, frequency: Floats | None, reference: object) -> list[str]:
    column, names = feature.column, feature.column.categories
    if not column.is_categorical:
        raise SegmentError(f"{column.name!r} is continuous, but this method takes categories. Discretize it first.")
    if encoding == "indicators":
        present = {"true", "1"} if set(names) <= {"true", "false"} or set(names) <= {"0", "1"} else set()
        if present or yes_no_spellings(names):
            return [name for name in names if name in present or name == yes_no_spellings(names).get("true")]
        return list(names)
    counts = tally(feature.values(), len(names) + 1, frequency)[:-1]
    if reference is not None:
        left_out = column.code_of(reference)
    else:  # for yes and no, the term is yes
        left_out = names.index(yes_no_spellings(names)["false"]) if yes_no_spellings(names) else int(counts.argmax())
    if not counts[left_out] and reference is not None:
        raise SegmentError(f"No usable row has {column.name} = {names[left_out]}, so it cannot be the reference.")
    left_out = left_out if counts[left_out] else int(counts.argmax())
    return [name for code, name in enumerate(names) if code != left_out and counts[code]]


def _scale(values: Floats, frequency: Floats | None, standardize: Standardize) -> tuple[float, float]:
    if standardize is None:
        return 0.0, 1.0
    if np.isnan(low := values.min(initial=np.inf)):
        present = ~np.isnan(values)
        values, frequency = values[present], None if frequency is None else frequency[present]
        low = values.min(initial=np.inf)
    if low >= (high := values.max(initial=-np.inf)):
        return float(low) if len(values) else 0.0, 1.0
    if standardize == "range":
        return float(low), float(high - low)
    if standardize == "robust":
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75], weights=frequency, method="inverted_cdf")
        if high > low:
            return float(median), float((high - low) / _IQR_OF_A_NORMAL)
    n = len(values) if frequency is None else frequency.sum()
    mean = (values.sum() if frequency is None else (values * frequency).sum()) / n
    gaps = values - mean
    squares = np.einsum("i,i", gaps, gaps if frequency is None else gaps * frequency)
    return float(mean), float(np.sqrt(squares / (n - 1 if n > 1 else n)))
