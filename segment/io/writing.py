"""The input's rows, unchanged, with a model's results added."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from segment.base.errors import SegmentError
from segment.base.files import PathLike, format_of, replacing
from segment.base.wording import clock, listed
from segment.io.interpretation import conventions, interpret
from segment.io.table import Saved, Table
from segment.io.values import label_of, widened

FORMATS = ("csv", "tsv", "parquet", "xlsx", "sav", "dta")
PREFIX = "segment_"
_PACKAGES = {"sav": "spss", "dta": "stata"}
_PLAIN = (
    r"^(-?(0|[1-9][0-9]*)(\.[0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:]+(\.[0-9]{1,6})?)?|(?i:true|false)"
    r"|-?[0-9]+:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)$"
)


def free_names(added: Iterable[str], existing: Iterable[str]) -> dict[str, str]:
    """A name for each added column. Case is ignored, as it is by SQL, Excel and SPSS.

    Parameters
    ----------
    added, existing : iterable of str
        The names wanted, and those taken. One that is taken gets a prefix.

    Examples
    --------
    >>> plugin.free_names(["node"], ["age"])
    {'node': 'node'}
    """
    taken, names = {name.lower() for name in existing}, {}
    for name in added:
        names[name] = name
        while names[name].lower() in taken:
            names[name] = PREFIX + names[name]
        taken.add(names[name].lower())
    return names


def write_rows(table: Table, results: pl.DataFrame, path: PathLike) -> list[str]:
    """Write a table that was opened but not interpreted, with the results beside it. Returns notes for the user."""
    form = format_of(path, FORMATS, "rows")
    saved = table.saved()
    names = free_names(results.columns, saved.frame.columns)
    renamed = [f"{old} as {new}" for old, new in names.items() if old != new]
    notes = [f"Added {listed(renamed)}, since the input has columns of those names."] if renamed else []
    frame = _typed_where_lossless(table) if table.separator and form not in ("csv", "tsv") else saved.frame
    frame = frame.with_columns(
        _with_tags_as_text(frame[name], tags) for name, tags in saved.tags.items() if form not in _PACKAGES
    )
    frame = frame.hstack(results.rename(names))
    frame = frame if form == "parquet" else pl.DataFrame([_portable(series, form) for series in frame])
    with replacing(path, table.path) as draft:
        try:
            if form == "parquet":
                frame.write_parquet(draft)
            elif form == "xlsx":
                from segment.io.write_excel import write_frame

                write_frame(frame, draft, saved)
            elif form in _PACKAGES:
                from segment.io.write_labelled import write_labelled

                notes += write_labelled(frame, saved, _PACKAGES[form], draft, {new: old for old, new in names.items()})
            else:
                commas = _has_decimal_commas(table)
                separator = "\t" if form == "tsv" else ";" if commas else ","
                marked = not "".join(frame.columns).isascii() or _has_accents(frame)  # Excel needs the mark then
                frame.write_csv(draft, separator=separator, decimal_comma=commas, include_bom=marked)
        except pl.exceptions.PolarsError as error:
            raise SegmentError(f"Cannot write {path}: {error}. Write .parquet instead.") from error
    return notes + _left_behind(saved, form)


def _left_behind(saved: Saved, form: str) -> list[str]:
    """Every value is written, but only an SPSS file can say which are missing, and which column is the weight."""
    if saved.package != "spss" or form == "sav":
        return []
    parts = [f"the missing values of {listed(ranges, most=5)}"] if (ranges := saved.dictionary.missing_ranges) else []
    parts += [f"the weight {saved.weight}"] if saved.weight else []
    return [f"A .{form} file cannot declare {listed(parts, 'or')}. To keep that, write .sav."] if parts else []


def _with_tags_as_text(series: pl.Series, tags: pl.Series) -> pl.Series:
    cells = [
        f".{tag}" if tag else None if value is None else label_of(value)
        for value, tag in zip(series, tags, strict=True)
    ]
    return pl.Series(series.name, cells, pl.String)


def _portable(series: pl.Series, form: str) -> pl.Series:
    """Types that only Parquet has, in a form that reads back as the same value."""
    as_text = form in ("csv", "tsv")
    if isinstance(series.dtype, pl.BaseExtension):
        raise SegmentError(f"Only Parquet can hold the type of {series.name!r}. Write .parquet, or save it as text.")
    if series.dtype.is_decimal():
        digits = (
            series.cast(pl.String)
            .str.replace_all(r"^[-0.]+|\.0*$|(\.\d*?)0+$", "$1")
            .str.replace(".", "", literal=True)
        )
        return (
            series if as_text else widened(series) if (digits.str.len_bytes() <= 15).all() else series.cast(pl.String)
        )
    if series.dtype == pl.Duration and as_text:
        micro = series.dt.total_microseconds()
        return pl.Series(series.name, [None if value is None else clock(value / 1e6) for value in micro], pl.String)
    if series.dtype == pl.Datetime and not as_text:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if series.dtype in (pl.Datetime, pl.Time) and not as_text and (series.dt.nanosecond() % 1_000_000 != 0).any():
        return (
            series.cast(pl.String) if series.dtype == pl.Datetime else series.dt.to_string("%T%.f")
        )  # past milliseconds
    return widened(series)


def _has_accents(frame: pl.DataFrame) -> bool:
    return any((s.str.len_bytes() != s.str.len_chars()).any() for s in frame.head(100_000) if s.dtype == pl.String)


def _has_decimal_commas(table: Table) -> bool:
    """The added numbers must follow the input's, or a spreadsheet would misread one or the other."""
    if table.separator is None:
        return False
    head = interpret(replace(table, frame=table.frame.head(1000)))
    return conventions(table, head.readings)[0] == ","


def _typed_where_lossless(table: Table) -> pl.DataFrame:
    """Numbers and dates that were text only because of the file's format. Any other spelling stays as it was typed."""
    columns = []
    for saved, read in zip(table.frame, interpret(table).frame, strict=True):
        if saved.dtype == pl.String and read.dtype != pl.String:
            text = saved.str.strip_chars().replace("", None)
            plain = text.str.contains(_PLAIN).all() and text.count() == read.count()
            if plain and read.dtype.is_float():  # a long one must have every digit that it had
                long = text.str.len_bytes() > 16
                plain = (text.filter(long).str.replace(r"(\.\d+?)0+$", "$1") == read.filter(long).cast(pl.String)).all()
            saved = read if plain and text.n_unique() == read.n_unique() else saved
        columns.append(saved)
    return pl.DataFrame(columns)
