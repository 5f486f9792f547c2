"""From a table to points with a metric: the steps that every verb on points shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import polars as pl

from segment.base.errors import SegmentError, unknown
from segment.base.wording import quoted
from segment.columns.encoding import floats_of
from segment.columns.roles import Roles, SetAside, advice
from segment.columns.sample import Omissions, Sample
from segment.io.table import Table
from segment.proximity.metric import FittedMetric
from segment.proximity.space import Space, is_number, learn_space, level_rule
from segment.registry.catalog import current
from segment.registry.configured import Configured, configure
from segment.registry.inputs import Level
from segment.registry.point_contracts import Measure
from segment.registry.points import Encoding, Points
from segment.registry.settings import Settings, about, declared, taken
from segment.sources.drawing import draw_sample

_FEW_ROWS = 20


class SpaceOptions(Settings, frozen=True):
    measure: Annotated[
        str | None,
        about("How to compare rows; `segment methods` lists them. Default: euclidean, or gower for mixed data."),
    ] = None
    standardize: Annotated[Literal["z", "range", "robust", "none"], about("How numbers are put on one scale.")] = "z"
    weights: Annotated[
        dict[str, Annotated[float, msgspec.Meta(gt=0, le=1e100)]] | None, about("Column weights, as {column: weight}.")
    ] = None
    between: Annotated[Literal["rows", "columns"], about("Compare the rows, or the columns.")] = "rows"


def space_options(given: dict[str, Any]) -> SpaceOptions:
    """Take these options out of a verb's keywords."""
    if given.get("standardize", "z") in (None, False):
        given["standardize"] = "none"
    return taken(SpaceOptions, given)


def measure_settings(given: dict[str, Any], name: str | None) -> dict[str, Any]:
    """Take out of a verb's keywords those of the measure, which is Gower's or Euclid's if it has no name."""
    names = [name] if name else ["gower", "euclidean"]
    known = {setting for each in names for setting in declared(current().find("measure", each).method.settings)}
    return {setting: given.pop(setting) for setting in known if setting in given}


@dataclass(frozen=True)
class Prepared:
    sample: Sample
    omissions: Omissions
    space: Space
    points: Points
    metric: FittedMetric
    names: pl.Series | None  # of the points, if they have any
    notes: list[str]


def prepare(
    table: Table,
    roles: Roles,
    options: SpaceOptions,
    takes: Encoding | Literal["measure"],
    settings: Mapping[str, Any],
    *,
    label: str | None = None,
    method: str = "",
    keep_blank_rows: bool = False,
    text_is_optional: bool = False,
) -> Prepared:
    """`settings` are the measure's. A `method` that does not take a measure gets one that suits its encoding."""
    if options.measure and takes != "measure":
        raise SegmentError(f"{method} has its own distance, so it takes no measure. Use kmedoids or hierarchical.")
    name = options.measure or ("gower" if settings else None)
    measure = None if name is None else configure(Measure, name, settings)
    encoding = takes if takes != "measure" else measure.method.takes if measure else "mixed"
    if encoding == "table":
        roles = _without_names(table, roles, label)
    elif label is not None:
        roles = msgspec.structs.replace(roles, exclude=(*roles.exclude, label))
    if encoding == "counts" and roles.columns is None:
        roles = msgspec.structs.replace(roles, columns=tuple(n for n in table.frame.columns if n != roles.frequency))

    def level_of(series: pl.Series) -> Level | SetAside:
        level, unnamed = level_rule(encoding)(series), roles.columns is None and roles.frequency is None
        if unnamed and series.dtype == pl.String and _FEW_ROWS > len(series) == series.n_unique() > 4:
            return SetAside(series.name, "identifier")  # too few rows for the reader to be sure, but no use here
        unasked = text_is_optional and encoding == "numbers" and roles.columns is None
        return (
            SetAside(series.name, "not numbers")
            if unasked and level == "nominal" and series.dtype != pl.Boolean
            else level
        )

    sample, omissions = draw_sample(table, roles, level_of=level_of, keep_blank_rows=keep_blank_rows)
    omissions = msgspec.structs.replace(omissions, columns=[item for item in omissions.columns if item.column != label])
    if roles.survey and sample.frequency is not None:
        sample = replace(sample, frequency=sample.frequency / sample.frequency.mean())
    if not sample.features:
        raise SegmentError(f"{table.name} has no usable column. {' '.join(omissions.notes())} Name the columns to use.")
    text = [feature.column.name for feature in sample.features if not is_number(feature.column)]
    if measure is None:
        all_numbers = not text and all(feature.column.level != "ordinal" for feature in sample.features)
        if takes == "measure" and all_numbers and any(feature.column.is_categorical for feature in sample.features):
            # A number with two values was drawn as nominal, in case the data was mixed; it must keep its own values.
            euclidean = msgspec.structs.replace(options, measure="euclidean")
            return prepare(
                table, roles, euclidean, takes, {}, label=label, method=method, keep_blank_rows=keep_blank_rows
            )
        encoding = "numbers" if takes == "measure" and all_numbers else encoding
        by_encoding = {"numbers": "euclidean", "design": "euclidean", "indicators": "simple_matching"}
        continuous = all(not feature.column.is_categorical for feature in sample.features)
        measure = configure(Measure, "euclidean" if continuous else by_encoding.get(encoding, "gower"), {})
    if encoding == "numbers" and text:
        others = "mds, which takes both" if text_is_optional else "twostep, kprototypes or kmedoids, which take both"
        instead = "measure='gower'" if takes == "measure" else others
        raise SegmentError(
            f"{method if takes != 'measure' else measure.method.name} needs numbers, but {quoted(text)} "
            f"{'hold' if len(text) > 1 else 'holds'} categories. Give a scale's order with ordinal=, leave them "
            f"out with exclude=, or use {instead}."
        )
    names = None if label is None else table.frame[label][slice(None) if sample.rows is None else sample.rows]
    if encoding == "table":
        return _from_table(sample, omissions, measure, names)
    weights = {table.resolve(name): weight for name, weight in (options.weights or {}).items()}
    for name in weights.keys() - (used := [feature.column.name for feature in sample.features]):
        raise unknown("column", name, used, " among those compared")
    standardize = None if options.standardize == "none" or encoding == "counts" else options.standardize
    space = learn_space(sample.features, encoding, standardize, sample.frequency, weights)
    points = space.points(sample.features, sample.frequency)
    if options.between == "columns":
        points, names = _transposed(points, encoding), pl.Series("column", points.names)
    metric = FittedMetric(measure, points)
    return Prepared(sample, omissions, space, replace(points, metric=metric), metric, names, advice(sample.features))


def side_points(
    table: Table, roles: Roles, names: tuple[str, ...], rows: np.ndarray | None
) -> tuple[Space | None, Points | None]:
    """Covariates or controls, in the design encoding."""
    if not names:
        return None, None
    own = Roles(
        columns=names, levels={n: level for n, level in roles.levels.items() if n in names}, orders=roles.orders
    )
    part = table if rows is None else table.take(rows)
    features = draw_sample(part, own, level_of=level_rule("design"), keep_blank_rows=True)[0].features
    space = learn_space(features, "design", None)
    return space, space.points(features)


def _without_names(table: Table, roles: Roles, label: str | None) -> Roles:
    """A square table uses every column but one of names, even one that looks constant."""
    first = table.frame[:, 0] if table.frame.width else None
    label = label or (first.name if first is not None and not first.dtype.is_numeric() else None)
    columns = roles.columns or tuple(name for name in table.frame.columns if name not in (label, *roles.exclude))
    return msgspec.structs.replace(roles, columns=columns)


def plain_points(values: np.ndarray, level: Any, weights: np.ndarray, categories: tuple[str, ...] = ()) -> Points:
    width = values.shape[1]
    names = tuple(map(str, range(width)))
    return Points(
        np.ascontiguousarray(values),
        names,
        names,
        (level,) * width,
        (categories,) * width,
        np.zeros(width),
        np.ones(width),
        weights,
    )


def _from_table(
    sample: Sample, omissions: Omissions, measure: Configured[Measure], names: pl.Series | None
) -> Prepared:
    columns = [feature.column for feature in sample.features]
    if len(columns) != len(sample) or any(column.is_categorical for column in columns):
        raise SegmentError(
            f"A table of proximities must be square and hold numbers, but this has {len(sample):,} rows and "
            f"{len(columns):,} columns. Give each row a column, with at most one column of names in front."
        )
    points = plain_points(np.arange(len(sample), dtype=float)[:, None], "continuous", np.ones(1))
    points = replace(points, table=np.column_stack([floats_of(feature) for feature in sample.features]))
    metric = FittedMetric(measure, points)
    names = pl.Series("name", [column.name for column in columns]) if names is None else names
    return Prepared(
        replace(sample, features=[]), omissions, Space([], []), replace(points, metric=metric), metric, names, []
    )


def _transposed(points: Points, encoding: Encoding) -> Points:
    if encoding not in ("numbers", "indicators") and not points.continuous.all():
        raise SegmentError(
            "Only columns of numbers, or of yes and no with a binary measure, can be compared. Choose those."
        )
    weights = points.cases
    return plain_points(points.values.T, "nominal" if encoding == "indicators" else "continuous", weights)
