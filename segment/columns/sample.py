"""The rows and columns that a model learns from."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Flags, Floats, Ints, looked_up, tally
from segment.base.errors import SegmentError
from segment.base.wording import counted, listed
from segment.columns.column import Column
from segment.columns.encoding import Feature, conform
from segment.columns.roles import LevelRule, Roles, SetAside, encode, select
from segment.columns.screening import distinct_up_to, inferred_level
from segment.io.interpretation import with_codes
from segment.io.reading import settle
from segment.io.spelling import folded
from segment.io.table import Table, with_rows
from segment.io.values import is_whole, kind_of, numbers_of
from segment.registry.inputs import Level

MOST_CLASSES = 200
NO_TARGET = Column("", "nominal", "text", ("all",))  # one class, which holds every row
_FEW_VALUES = 10
_HANDFUL = 10


@dataclass(frozen=True)
class Sample:
    features: list[Feature]
    target: Column
    outcome: Array  # class codes, or numbers
    frequency: Floats | None
    weight: Floats | None
    rows: Ints | None = None  # where its rows are in the table, if it does not hold them all

    @property
    def has_target(self) -> bool:
        return self.target != NO_TARGET

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def classes(self) -> int:
        return len(self.target.categories)

    @property
    def cases(self) -> float:
        return float(len(self) if self.frequency is None else self.frequency.sum())

    def take(self, rows: Ints) -> Self:
        frequency, weight = (None if values is None else values[rows] for values in (self.frequency, self.weight))
        features = [feature.take(rows) for feature in self.features]
        places = rows if self.rows is None else self.rows[rows]
        return replace(
            self, features=features, outcome=self.outcome[rows], frequency=frequency, weight=weight, rows=places
        )


class Omissions(msgspec.Struct, frozen=True):
    """What was left out of a sample, and what the reader changed."""

    rows: dict[str, int]  # reason -> rows
    columns: list[SetAside]
    reading: list[str]
    cautions: list[str] = []  # what a reader must know first, so they open the findings

    def notes(self) -> list[str]:
        notes = [f"Left out {counted(n, 'row')} with {reason}." for reason, n in self.rows.items()]
        if self.columns:
            notes.append(f"Set aside {listed((f'{name} ({why})' for name, why in self.columns), most=30)}.")
        return notes

    def table(self) -> pl.DataFrame:
        rows = [(counted(n, "row"), reason) for reason, n in self.rows.items()] + self.columns
        return pl.DataFrame(rows, {"left_out": pl.String, "reason": pl.String}, orient="row")


def draw_sample(
    table: Table,
    roles: Roles,
    *,
    classes_only: bool = False,
    level_of: LevelRule = inferred_level,
    keep_blank_rows: bool = False,
) -> tuple[Sample, Omissions]:
    """Encode a table for training. With `classes_only`, a whole-number target of few values is nominal."""
    table = with_codes(with_rows(table), roles.nominal)
    target = Feature(NO_TARGET, np.zeros(table.frame.height, np.uint8))
    if roles.target is not None:
        series = table.frame[roles.target]
        target = encode(table, series, roles, target_level(table, series, roles, classes_only))
    rows, left_out, outcome, frequency, weight = _usable_rows(table, roles, without_na_class(target, roles))
    frame = table.frame if rows is None else table.frame[rows]
    sample = Sample([], target.column, outcome, frequency, weight, rows)
    # Unique values are categories in a table of counts, but identifiers among a file's weighted respondents.
    selection = select(table, frame, roles, len(sample) if roles.frequency == table.weight else sample.cases, level_of)
    sample = replace(sample, features=selection.features)
    # A lone predictor's missing values are a category, since there would otherwise be nothing to compare them by.
    if (
        len(sample.features) > sample.has_target
        and not keep_blank_rows
        and len(blank := _rows_with_no_values(sample.features))
    ):
        left_out[f"no value for any {'predictor' if sample.has_target else 'column'}"] = len(blank)
        sample = sample.take(np.setdiff1d(np.arange(len(sample)), blank))
    if not len(sample):
        raise SegmentError(f"No row of {table.name} has a value in any of the columns. Choose other columns.")

    used = [target, *selection.features]
    notes = table.all_notes([feature.column.name for feature in used])
    notes += [f"{feature.column.name}: {note}" for feature in used for note in feature.notes]
    omissions = Omissions(left_out, selection.set_aside, list(dict.fromkeys(notes)))
    if table.weight and table.weight == roles.frequency:
        omissions.cautions.append(
            f"Cases are weighted by {table.weight}, as the SPSS file declares. "
            "To count each row once, add unweighted=True (--unweighted)."
        )
    return with_present_classes(sample), omissions


def conform_sample(table: Table, roles: Roles, target: Column, columns: list[Column]) -> tuple[Sample, dict[str, int]]:
    """Encode a test table as training was encoded. It needs no weights, but those that it has are used."""
    weights = {role: name and table.match(name) for role in ("frequency", "weight") if (name := getattr(roles, role))}
    roles = msgspec.structs.replace(roles, **weights)
    actual = conform(target, table)
    if actual.notes and target.is_categorical:
        raise SegmentError(f"In the target {target.name!r} of {table.name}, {actual.notes[0]} Correct or remove them.")
    rows, left_out, outcome, frequency, weight = _usable_rows(table, roles, actual)
    features = [conform(column, table) for column in columns]
    features = features if rows is None else [feature.take(rows) for feature in features]
    return Sample(features, target, outcome, frequency, weight), left_out


def target_level(table: Table, series: pl.Series, roles: Roles, classes_only: bool) -> Level:
    name = series.name
    if name in roles.levels:
        return roles.levels[name]
    level = inferred_level(series)
    if level == "continuous" and kind_of(series.dtype) not in ("integer", "number"):
        raise SegmentError(f"The target {name!r} holds dates or times. Turn it into a number, such as days elapsed.")
    if level == "continuous" and distinct_up_to(series, _FEW_VALUES) <= _FEW_VALUES and is_whole(series):
        if roles.event is None and not classes_only:
            if table.reading(name).scale:
                return level
            raise SegmentError(
                f"The target {name!r} has only a few whole values, which may be classes or amounts. Say which with "
                "nominal=, ordinal= or continuous= (--nominal, --ordinal, --continuous), or name a class with event=."
            )
        return "nominal"
    return level


def without_na_class(target: Feature, roles: Roles) -> Feature:
    """An outcome spelt NA is unknown, unless it stands among codes like EU or the user has declared the classes."""
    names = target.column.categories
    if "NA" not in names or target.declared or folded(roles.event or "") == "na" or all(map(str.isupper, names)):
        return target
    table = np.arange(len(names) + 1)
    table[names.index("NA")] = len(names)
    target.notes.append("read 'NA' as missing. Declare the column nominal to keep it as a class.")
    return replace(target, data=looked_up(table.astype(target.values().dtype), target.values()))


def _usable_rows(
    table: Table, roles: Roles, target: Feature
) -> tuple[Ints | None, dict[str, int], Array, Floats | None, Floats | None]:
    outcome, name = target.values(), target.column.name
    if target.column.is_categorical:
        lacking = outcome >= len(target.column.categories)
    else:
        lacking = np.isnan(outcome)
        size = np.abs(outcome[~lacking]).max(initial=0)
        if size and not 1e-60 < size < 1e60:  # the risk's standard error needs fourth powers
            raise SegmentError(f"The target {name!r} holds infinite, huge or tiny values. Blank or rescale them.")
    reasons: dict[str, Flags] = {f"no value for {name}": lacking}
    weights = [None if column is None else read_weights(table, column) for column in (roles.frequency, roles.weight)]
    for column, values in zip((roles.frequency, roles.weight), weights, strict=True):
        if values is not None:
            reasons[f"a missing, zero or negative {column}"] = ~(values > 0) & ~lacking
            lacking = lacking | ~(values > 0)
    left_out = {reason: int(flags.sum()) for reason, flags in reasons.items() if flags.any()}
    if lacking.all():
        why = listed(f"{n:,} with {reason}" for reason, n in left_out.items()) or "it has none"
        raise SegmentError(f"No row of {table.name} can be used: {why}. Check the data.")
    rows = np.flatnonzero(~lacking) if left_out else None
    frequency, weight = (values if values is None or rows is None else values[rows] for values in weights)
    return rows, left_out, outcome if rows is None else outcome[rows], frequency, weight


def read_weights(table: Table, name: str) -> Floats:
    settle(table, [name])
    series = table.frame[name]
    if kind_of(series.dtype) == "text":
        series = pl.Series(conform(Column(name, "continuous", "number"), table).data)
    values = numbers_of(series)
    if series.dtype.is_temporal() or np.isinf(values).any():
        raise SegmentError(f"The weights in {name!r} must be finite numbers. Correct them, or choose another column.")
    return values


def _rows_with_no_values(features: list[Feature]) -> Ints:
    rows = None
    for feature in features:
        values = (feature if rows is None else feature.take(rows)).values()
        missing = values == len(feature.column.categories) if feature.column.is_categorical else np.isnan(values)
        rows = np.flatnonzero(missing) if rows is None else rows[missing]
        if not len(rows):
            break
    assert rows is not None
    return rows


def with_present_classes(sample: Sample) -> Sample:
    target = sample.target
    if not target.is_categorical:
        return sample
    present = tally(sample.outcome, sample.classes) > 0
    if present.sum() > MOST_CLASSES:
        raise SegmentError(
            f"The target {target.name!r} has {present.sum():,} classes, and the limit is {MOST_CLASSES}. "
            "Group them, or declare it continuous if it holds amounts."
        )
    if present.all():
        return sample
    names = tuple(name for name, seen in zip(target.categories, present, strict=True) if seen)
    absent = tuple(name for name in target.categories if name == "NA" and name not in names)
    spellings = {text: name for text, name in target.spellings.items() if name in names}
    target = msgspec.structs.replace(target, categories=names, spellings=spellings, missing=target.missing + absent)
    return replace(sample, target=target, outcome=looked_up((present.cumsum() - 1).astype(np.uint8), sample.outcome))


def choose_event(sample: Sample, roles: Roles) -> int | None:
    """The class of interest: the one named, or else the rarest."""
    if not sample.has_target and roles.event is not None:
        raise SegmentError("event= names a class of the target, but there is no target. Give one, or drop event=.")
    if not sample.has_target or not sample.target.is_categorical:
        if roles.event is not None:
            raise SegmentError(
                f"event= names a class, but {sample.target.name!r} is continuous. Drop it, or declare it nominal."
            )
        return None
    if roles.event is not None:
        return sample.target.code_of(roles.event, "class")
    totals = tally(sample.outcome, sample.classes, sample.frequency)
    return rarest_class(totals, tally(sample.outcome, sample.classes))


def rarest_class(cases: Floats, rows: Floats) -> int:
    """Of equals the last: 1, true or yes. A handful among many is a slip, or too few to study, and is passed over."""
    handful = (np.maximum(cases, rows) < _HANDFUL) & (cases < cases.sum() / 20)
    ranked = np.where((cases > 0) & (~handful | handful.all()), cases, np.inf)
    return len(cases) - 1 - int(ranked[::-1].argmin())


def passed_over(sample: Sample, roles: Roles, event: int | None) -> list[str]:
    """A note on the classes that are rarer than the default event."""
    if event is None or roles.event is not None:
        return []
    totals = tally(sample.outcome, sample.classes, sample.frequency)
    rarer = [name for name, n in zip(sample.target.categories, totals, strict=True) if n < totals[event]]
    note = f"The event is {sample.target.categories[event]!r}, since the rarer classes have only a handful of cases."
    return [f"{note} Name another with event= (--event)."] if rarer else []
