"""Finding one row by its name."""

from difflib import get_close_matches

import polars as pl

from segment.base.errors import SegmentError
from segment.base.wording import listed, quoted
from segment.columns.screening import is_identifier
from segment.io.spelling import folded
from segment.io.table import Table
from segment.io.values import label_of


def label_column(table: Table, label: str | None) -> str:
    if label is not None:
        return table.resolve(label)
    text = [series for series in table.frame if series.dtype == pl.String and series.count()]
    named = [s.name for s in text if is_identifier(s) or s.n_unique() == len(s)]
    if not named:
        raise SegmentError("No column seems to hold the rows' names. Say which does with label= (--label).")
    return named[0]


def row_named(table: Table, label: str, of: object) -> int:
    names = table.frame[label]
    text = names.cast(pl.Int64 if names.dtype.is_float() and (names % 1 == 0).all() else names.dtype).cast(pl.String)
    keys, wanted = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " "), folded(label_of(of))
    for flags in (text == label_of(of), keys.str.strip_chars(" .") == wanted, keys.str.contains(wanted, literal=True)):
        rows = flags.arg_true()
        if len(rows) == 1:
            return int(rows[0])
        if len(rows):
            remedy = "Give more of the name" if text.gather(rows).n_unique() > 1 else "Use a column of ids as the label"
            raise SegmentError(
                f"{label_of(of)!r} matches {len(rows):,} rows: {_told_apart(table, label, rows.head(99))}. {remedy}."
            )
    near = get_close_matches(label_of(of), text.drop_nulls().head(50_000).to_list(), 3)
    raise SegmentError(
        f"No row has {label_of(of)!r} in {label!r}. "
        + (f"Did you mean {quoted(near, 'or')}?" if near else "Check the name.")
    )


def _told_apart(table: Table, label: str, rows: pl.Series) -> str:
    """Their names and, where those repeat, the first column that differs among them, words before numbers."""
    found = table.frame[rows]
    names = [repr(label_of(name)) for name in found[label]]
    if len(set(names)) < len(names):
        others = sorted((s for s in found if s.name != label), key=lambda s: (s.dtype != pl.String, -s.n_unique()))
        if (telling := next((s for s in others if s.n_unique() > 1), None)) is not None:
            names = [f"{name} ({telling.name}: {value})" for name, value in zip(names, telling, strict=True)]
    return listed(names, most=12)
