"""What a model has to show, as plain data. Printing, pictures, the report and Excel are all written from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import polars as pl

MASKED = "*"  # stands for a count that is too small to show


def headings_for(columns: Iterable[str], **own: str) -> dict[str, str]:
    known = {"n": "Cases", "rule": "Who", "low": "95% from", "high": "to", "prediction": "Predicts"}
    known |= {"sd": "SD", "woe": "WoE", "iv": "IV"} | own
    return {name: known.get(name, name.replace("_", " ").capitalize()) for name in columns}


@dataclass(frozen=True, kw_only=True)
class _Part:
    least: float | None = None  # the smallest count that it gives away; a larger `min_cell` withholds it whole
    quoted_in: Sequence[str] = ()  # findings, notes and labels of figures that go if it is withheld or masked

    def resting_on(self, counts: Iterable[float], quoted_in: Iterable[str] = ()) -> Self:
        """Marked as giving these counts away. A count of 0 is no secret."""
        least = min((n for n in (*counts, self.least or 0) if n > 1e-6), default=None)
        return replace(
            self, least=least and round(float(least), 6), quoted_in=list(dict.fromkeys([*self.quoted_in, *quoted_in]))
        )


@dataclass(frozen=True)
class Sheet(_Part):
    """A table with its explanation."""

    name: str
    title: str
    frame: pl.DataFrame
    about: str = ""
    percent: Sequence[str] = ()  # columns that hold shares
    headings: Mapping[str, str] = field(default_factory=dict)  # if given, a reader sees only these columns
    printed: bool = False  # part of str(model)
    appendix: bool = False  # folded away in the report
    hidden: Sequence[int] = ()  # rows whose blanks are masked small counts
    counts: Sequence[str] = ()  # columns of counts; `min_cell` blanks the figures of a row in which one is small
    rows: bool = False  # it shows single rows, so it is neither saved nor shown under `min_cell`


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    reference: bool = False  # a dashed line to compare with
    colour: int | None = None  # its place in the palette, with -1 for grey; by default the next
    form: Literal["", "lines", "points"] = ""  # if not the chart's
    labels: Sequence[str] = ()  # written at its points
    faint: bool = False  # for many overlapping lines


@dataclass(frozen=True)
class Chart(_Part):
    """For "bars", `x` holds the labels and `y` the lengths. For "heat", each series is a row, and `x` the columns.

    A line breaks at NaN.
    """

    name: str
    title: str
    form: Literal["lines", "bars", "points", "heat"]
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    about: str = ""
    percent: Literal["", "x", "y", "xy"] = ""
    baseline: tuple[str, float] | None = None  # a named level of y
    x_ticks: Sequence[tuple[float, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = ()
    equal: bool = False  # both axes on one scale, as in a map
    bare: bool = False  # a drawing without axes; `x_label` is its caption
    rows: bool = False  # it shows single rows, so it is neither saved nor shown under `min_cell`


@dataclass(frozen=True)
class Box:
    """One node of a diagram."""

    id: int
    parent: int | None
    depth: int
    branch: str  # on the line from the parent
    short_branch: str  # the same, without the column's name; a line break marks where it may best be broken
    size: str
    rows: Sequence[tuple[str, str]]  # label and figure; the one in focus comes first
    shares: Sequence[float]  # of the bar
    tone: float | None  # from -1 (well below the root) to 1 (well above it)
    split_by: str = ""
    evidence: Sequence[str] = ()
    details: Mapping[str, str] = field(default_factory=dict)
    stop: str = ""


@dataclass(frozen=True)
class Diagram:
    title: str
    boxes: Sequence[Box]  # parents first
    key: tuple[str, str, str]  # what the tones -1, 0 and 1 stand for
    measure: str  # what the tones measure


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str = ""
    findings: Sequence[str] = ()
    figures: Mapping[str, str] = field(default_factory=dict)
    diagram: Diagram | None = None
    parts: Sequence[Sheet | Chart] = ()
    notes: Sequence[str] = ()
    reading: Sequence[str] = ()  # what the reader skipped, merged or took as missing
    settings: Mapping[str, object] = field(default_factory=dict)
    cautions: Sequence[str] = ()  # what could make every finding misleading

    @property
    def opening(self) -> list[str]:
        return [*self.cautions, *self.findings]

    @property
    def sheets(self) -> list[Sheet]:
        return [part for part in self.parts if isinstance(part, Sheet)]

    @property
    def charts(self) -> dict[str, Chart]:
        return {part.name: part for part in self.parts if isinstance(part, Chart)}
