"""A table, with what was learned while reading it."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import polars as pl

from segment.base.arrays import Ints
from segment.base.errors import SegmentError, unknown
from segment.base.notes import Note
from segment.registry.settings import Settings, about

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ReadOptions(Settings, frozen=True, omit_defaults=True):
    sheet: Annotated[str | int | None, about("A workbook's sheet, by name or by number from 1.")] = None
    missing: Annotated[tuple[str, ...], about("More values that mean missing, in any column.")] = ()
    decimal: Annotated[DecimalMark | None, about("The decimal mark, '.' or ',', where a file leaves it open.")] = None
    date_order: Annotated[DateOrder | None, about("dmy, mdy or ymd, for dates such as 03/04/2025.")] = None
    separator: Annotated[str | None, about("The character between the fields of a text file.")] = None
    encoding: Annotated[str | None, about("A text file's encoding, if not UTF-8, UTF-16 or Windows-1252.")] = None
    header_row: Annotated[int | None, about("The row that holds the column names, from 1.")] = None
    sample: Annotated[Annotated[int, msgspec.Meta(ge=1)] | None, about("Use only this many rows, drawn at random.")] = (
        None
    )
    unweighted: Annotated[bool, about("Do not apply the weight variable that an SPSS file names.")] = False
    labels: Annotated[dict[str, dict[str, str]], about("A codebook: a file of column, value and label.")] = (
        msgspec.field(default_factory=dict)
    )


@dataclass
class Reading:
    """What the reader found in one column."""

    notes: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)  # as saved (a variant, or an SPSS code) -> as read
    missing: list[str] = field(default_factory=list)
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    unit: str = ""
    label: str = ""  # what people call the column
    labels: dict[str, str] = field(default_factory=dict)  # and its values, by a codebook
    separator: str | None = None  # of the file, where the decimal mark or the date order could matter
    zoned: bool = False  # its times were written with a zone
    short_dates: bool = False  # such as 24-09-22
    retyped: str = ""  # what the text of a typed file or a frame was read as
    scale: bool = False  # the file declares it a quantity
    formatted: bool = False  # its numbers or dates were not written plainly
    likely: DecimalMark | None = None  # see `Numbers`
    doubt: str | None = None  # an ambiguity; it is an error only if the column is used

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, f"read this text as {self.retyped}."] if self.retyped else self.notes


@dataclass(frozen=True)
class Saved:
    """A file's rows with no value interpreted, and what else it takes to write them back."""

    frame: pl.DataFrame
    package: Literal["", "excel", "spss", "stata", "sas"] = ""
    stored: dict[str, pl.Series] = field(default_factory=dict)  # columns in a form that only their package has
    formats: dict[str, pl.Series] = field(default_factory=dict)  # of a workbook's cells
    tags: dict[str, pl.Series] = field(default_factory=dict)  # the letters of missing values such as Stata's .a
    dictionary: Any = None  # pyreadstat's: labels, levels, formats and missing values
    weight: str | None = None

    def take(self, rows: Ints) -> "Saved":
        stored, formats, tags = (
            {name: series.gather(rows) for name, series in part.items()}
            for part in (self.stored, self.formats, self.tags)
        )
        return replace(self, frame=self.frame[rows], stored=stored, formats=formats, tags=tags)


@dataclass
class Table:
    frame: pl.DataFrame
    name: str = "the data"
    path: Path | None = None
    files: tuple[Path, ...] = ()  # of a folder or a pattern
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)
    readings: dict[str, Reading] = field(default_factory=dict)
    typed: bool = True  # False where text may stand for numbers and dates, as in CSV files and workbooks
    separator: str | None = None
    weight: str | None = None  # the column that the file is weighted by
    as_saved: Callable[[], Saved] | None = None  # if the frame is not as saved

    def saved(self) -> Saved:
        return self.as_saved() if self.as_saved else Saved(self.frame)

    def take(self, rows: Ints) -> "Table":
        return replace(self, frame=self.frame[rows], as_saved=lambda: self.saved().take(rows))

    def reading(self, column: str) -> Reading:
        return self.readings.get(column) or Reading()

    def all_notes(self, columns: list[str] | None = None) -> list[Note]:
        notes = [Note(text, kind=text) for text in self.notes]
        for name in self.frame.columns if columns is None else columns:
            notes += [Note(text, column=name) for text in self.reading(name).all_notes]
        return notes

    def match(self, name: object) -> str | None:
        """The column of this name, overlooking case, spaces and punctuation where only one fits."""
        if str(name) in self.frame:
            return str(name)
        alike = [column for column in self.frame.columns if _bare(column) == _bare(str(name))]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, name: object) -> str:
        """A column may also be called by its label."""
        labelled = (c for c, reading in self.readings.items() if reading.label == name != "" and c in self.frame)
        found = self.match(name) or next(labelled, None)
        if found is None:
            raise unknown("column", name, self.frame.columns, f" in {self.name}")
        return found


def with_rows(table: Table) -> Table:
    if table.frame.is_empty():
        raise SegmentError(f"There are no rows in {table.name}. Check the file, or the filter that made it.")
    return table


def refuse_patterns(names: Iterable[str], source: str) -> None:
    for name in names:
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise SegmentError(f"The column name {name!r} in {source} would be taken for a pattern. Rename it.")


def _bare(name: str) -> str:
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", name).casefold())
