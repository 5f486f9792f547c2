"""The rows and columns that a model learns from."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Flags, Floats, Ints, looked_up, tally
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import count, counted, listed
from segment.columns.column import Column
from segment.columns.encoding import Feature
from segment.columns.roles import Roles, SetAside

MOST_CLASSES = 200
NO_TARGET = Column("", "nominal", "text", ("all",))  # one class, which holds every row
_HANDFUL = 10


class Census(NamedTuple):
    """The rows and the cases in each category of the target; one entry if it has none."""

    rows: Floats
    cases: Floats

    @classmethod
    def of(cls, target: Column, outcome: Array, frequency: Floats | None) -> "Census":
        if not target.is_categorical:
            return cls(*np.array([[len(outcome)], [len(outcome) if frequency is None else frequency.sum()]], float))
        rows = tally(outcome, len(target.categories))
        return cls(rows, rows if frequency is None else tally(outcome, len(target.categories), frequency))

    def rarest(self) -> int:
        """Of equals the last: 1, true or yes. A handful among many is passed over, as too few to study."""
        handful = (np.maximum(self.cases, self.rows) < _HANDFUL) & (self.cases < self.cases.sum() / 20)
        ranked = np.where((self.cases > 0) & (~handful | handful.all()), self.cases, np.inf)
        return len(ranked) - 1 - int(ranked[::-1].argmin())


@dataclass(frozen=True)
class Sample:
    features: list[Feature]
    target: Column
    outcome: Array  # the target's codes, or its numbers
    frequency: Floats | None
    weight: Floats | None
    rows: Ints | None = None  # where its rows are in the table, if it does not hold them all
    others: dict[str, Feature] = field(default_factory=dict)  # by the roles that an outcome declares
    whole: Census | None = None  # of lazy data, of which it holds only the first rows
    fraction: float = 1  # of a fold: its share of the cases that the user's size limits were meant for

    @property
    def has_target(self) -> bool:
        return self.target != NO_TARGET

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def classes(self) -> int:
        return len(self.target.categories)

    @property
    def census(self) -> Census:
        return self.whole or Census.of(self.target, self.outcome, self.frequency)

    @property
    def cases(self) -> float:
        if self.whole:
            return float(self.whole.cases.sum())
        return float(len(self) if self.frequency is None else self.frequency.sum())

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self)) if self.frequency is None else self.frequency

    @property
    def weights(self) -> Floats:
        """What each row counts for: its frequency times its weight."""
        return self.frequencies if self.weight is None else self.frequencies * self.weight

    @property
    def columns(self) -> dict[str, Column]:
        """The predictors, by name."""
        return {feature.column.name: feature.column for feature in self.features}

    def take(self, rows: Ints) -> Self:
        frequency, weight = (None if values is None else values[rows] for values in (self.frequency, self.weight))
        index = pl.Series(rows, dtype=pl.get_index_type())
        features, others = (
            [f.take(rows, index) for f in self.features],
            {r: f.take(rows, index) for r, f in self.others.items()},
        )
        places = rows if self.rows is None else self.rows[rows]
        return type(self)(
            features, self.target, self.outcome[rows], frequency, weight, places, others, None, self.fraction
        )


class Omissions(msgspec.Struct, frozen=True):
    """What was left out of a sample, and what the reader changed."""

    rows: dict[str, int]  # reason -> rows
    columns: list[SetAside]
    remarks: list[Note]

    @property
    def reading(self) -> list[str]:
        return [str(note) for note in self.remarks if note.severity == "detail"]

    @property
    def cautions(self) -> list[str]:
        return [str(note) for note in self.remarks if note.severity == "caution"]

    def _counted(self, min_cell: float) -> list[tuple[str, str]]:
        few = f"under {count(min_cell)} rows"
        return [(few if n < min_cell else counted(n, "row"), reason) for reason, n in self.rows.items()]

    def notes(self, min_cell: float = 0) -> list[str]:
        notes = [f"Left out {rows} with {reason}." for rows, reason in self._counted(min_cell)]
        if self.columns:
            notes.append(f"Set aside {listed((f'{name} ({why})' for name, why in self.columns), most=30)}.")
        return notes

    def table(self, min_cell: float = 0) -> pl.DataFrame:
        rows = [*self._counted(min_cell), *self.columns]
        return pl.DataFrame(rows, {"left_out": pl.String, "reason": pl.String}, orient="row")


def only_classes(target: Feature, present: Flags) -> Feature:
    """The target with only these categories. Any other becomes missing."""
    column = target.column
    if present.sum() > MOST_CLASSES:
        raise SegmentError(
            f"The target {column.name!r} has {present.sum():,} classes, and the limit is {MOST_CLASSES}. "
            "Group them, or declare it continuous if it holds amounts."
        )
    if present.all():
        return target
    names = tuple(name for name, seen in zip(column.categories, present, strict=True) if seen)
    absent = tuple(name for name in column.categories if name == "NA" and name not in names)
    spellings = {text: name for text, name in column.spellings.items() if name in names}
    column = msgspec.structs.replace(column, categories=names, spellings=spellings, missing=column.missing + absent)
    codes = np.append(np.where(present, present.cumsum() - 1, len(names)), len(names)).astype(np.uint8)
    return replace(target, column=column, data=looked_up(codes, target.values()))


def against_the_rest(target: Feature, event: str) -> Feature:
    """Two classes. The others' names become spellings of one, so that a test sample is read alike."""
    column = target.column
    if len(column.categories) <= 2:
        return target
    name = column.categories[code := column.code_of(event, "class")]
    rest = f"not {name}"
    spellings = {text: name if each == name else rest for text, each in column.spellings.items()}
    spellings |= {other: rest for other in column.categories if other != name}
    labels = {name: word, rest: f"not {word}"} if (word := column.labels.get(name)) else {}
    changes = {"level": "nominal", "kind": "text", "categories": (name, rest), "spellings": spellings, "rare": {}}
    codes = np.append(np.arange(len(column.categories)) != code, [2, 2]).astype(np.uint8)
    return replace(
        target, column=msgspec.structs.replace(column, labels=labels, **changes), data=looked_up(codes, target.values())
    )


def with_present_classes(sample: Sample) -> Sample:
    if not sample.target.is_categorical:
        return sample
    target = only_classes(Feature(sample.target, sample.outcome), sample.census.rows > 0)
    return replace(sample, target=target.column, outcome=target.values())


def choose_event(sample: Sample, roles: Roles) -> tuple[int | None, list[str]]:
    """The class of interest: the one named, or else the rarest. With it, a note if rarer ones were passed over."""
    target = sample.target
    if not sample.has_target or not target.is_categorical:
        if roles.event is not None and not sample.has_target:
            raise SegmentError("event= names a class of the target, but there is no target. Give one, or drop event=.")
        if roles.event is not None:
            raise SegmentError(
                f"event= names a class, but {target.name!r} is continuous. Drop it, or declare it nominal."
            )
        return None, []
    if roles.event is not None:
        return target.code_of(roles.event, "class"), []
    event = (census := sample.census).rarest()
    note = f"The event is {target.categories[event]!r}, since the rarer classes have only a handful of cases."
    return event, [f"{note} Name another with event= (--event)."] if census.cases.min() < census.cases[event] else []
