"""Labels for columns and their values, from a table of column, value and label."""

from collections import Counter
from dataclasses import replace

import polars as pl

from segment.base.errors import SegmentError
from segment.base.wording import quoted
from segment.io.spelling import as_code
from segment.io.table import Reading, Table
from segment.io.values import label_of

Codebook = dict[str, dict[str, str]]  # column -> value, or "" for the column itself -> label
_HEADINGS = {"column": ("column", "variable"), "value": ("value", "code"), "label": ("label",)}


def codebook_of(book: Table) -> Codebook:
    """A blank column is the one above it, as people type them."""
    found = {key: next(filter(None, map(book.match, names)), None) for key, names in _HEADINGS.items()}
    if not (found["column"] and found["label"]):
        raise SegmentError(
            f"A codebook needs the columns column, value and label, but {book.name} has {quoted(book.frame.columns)}."
        )
    texts = (
        ["" if cell is None else " ".join(label_of(cell).split()) for cell in book.frame[name]]
        if name
        else [""] * book.frame.height
        for name in found.values()
    )
    labels: Codebook = {}
    above = ""
    for column, value, label in zip(*texts, strict=True):
        above = column or above
        if label and labels.setdefault(above, {}).setdefault(value, label) != label:
            what = f"{above} = {value}" if value else above
            raise SegmentError(f"{book.name} labels {what} both {labels[above][value]!r} and {label!r}. Keep one.")
    return labels


def with_codebook(table: Table) -> Table:
    """Its labels replace a file's own. Two columns with one label each get their name too."""
    book, readings, notes = table.options.labels, dict(table.readings), list(table.notes)
    for name, labels in book.items():
        if column := table.match(name):
            reading, values = table.reading(column), {value: label for value, label in labels.items() if value}
            readings[column] = replace(reading, label=labels.get("", reading.label), labels=values)
    if unknown := [name for name in book if not table.match(name)]:
        if len(unknown) == len(book):
            raise SegmentError(f"The codebook labels {quoted(unknown)}, which {table.name} lacks. Check the names.")
        notes.append(f"The codebook also labels {quoted(unknown)}, which the data lacks.")
    uses = Counter((readings[name].label if name in readings else "") or name for name in table.frame.columns)
    for name, reading in readings.items():
        if reading.label not in ("", name) and uses[reading.label] > 1:
            readings[name] = replace(reading, label=f"{reading.label} ({name})")
    return replace(table, readings=readings, notes=notes)


def holds_codes(series: pl.Series, reading: Reading) -> bool:
    """Whether a codebook labels most of a number column's values."""
    if not (reading.labels and series.dtype.is_numeric()):
        return False
    codes, seen = {as_code(value) for value in reading.labels}, series.drop_nulls().unique()
    return len(seen) < 2 * len(codes) and 2 * sum(label_of(value) in codes for value in seen) > len(seen)
