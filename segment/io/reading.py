"""One reader for every verb: a path, standard input, or a polars or pandas frame."""

import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import msgspec
import polars as pl

from segment.base.errors import SegmentError, SegmentWarning, nearest, unknown
from segment.base.files import path_of
from segment.base.forks import refuse_if_forked
from segment.base.keywords import ReadKeywords, verb
from segment.io.codebook import codebook_of
from segment.io.delimited import read_delimited
from segment.io.frames import from_pandas
from segment.io.interpretation import interpret
from segment.io.lazy import is_lazy, needs_rows, sample_of_table, sampled
from segment.io.table import ReadOptions, Table, refuse_patterns
from segment.io.values import as_list, label_of
from segment.registry.settings import taken

Data = Any  # a polars or pandas frame, or a path; pandas is optional, so it cannot be named here

_WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_LABELLED = ("sav", "zsav", "por", "dta", "sas7bdat", "xpt")
_ARROW = ("arrow", "feather", "ipc")
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow", b"$FL2": "sav", b"$FL3": "sav", b"<stata_dta>": "dta"}
_SIGNATURES |= {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls", b"\x1f\x8b": "gz", b'{"': "jsonl"}
MOST_TEXT_BYTES = 8 << 30
OF_ONE_FILE = ("sheet", "header_row", "sample")  # options that do not carry over to another


@verb
def read(path: Data, **settings: Unpack[ReadKeywords]) -> pl.DataFrame:
    """Read a file as every verb reads it. Whatever was skipped, merged or taken as missing is given as a warning.

    Parameters
    ----------
    path : path or frame
        What to read. The options are needed only where a file is ambiguous.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    missing : value or list, optional
        More values that mean missing, in any column.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        For dates such as 03/04/2025.
    separator : str, optional
        The character between the fields of a text file.
    encoding : str, optional
        A text file's encoding, if not UTF-8, UTF-16 or Windows-1252.
    header_row : int, optional
        The row that holds the column names, from 1.
    sample : int, optional
        Use only this many rows, drawn at random.
    unweighted : bool, default False
        Do not apply the weight variable that an SPSS file names.
    **settings
        Any other keyword is refused.

    Examples
    --------
    >>> students.select("age", "college").write_csv("students.csv")
    >>> sg.read("students.csv").shape
    (4000, 2)
    """
    table = load_table(path, checked_reading(dict(settings)))
    settle(table, table.frame.columns)
    if table.weight:
        table.notes.append(f"The file is weighted by {table.weight}, and a frame is not. Give it as frequency=.")
    if notes := table.all_notes():
        warnings.warn("\n  ".join([f"While reading {table.name}:", *map(str, notes)]), SegmentWarning, stacklevel=2)
    return table.frame


def read_options(given: dict[str, Any]) -> ReadOptions:
    """Take the reader's options out of a verb's keywords."""
    if given.get("missing") is not None:
        given["missing"] = [label_of(value) for value in as_list(given["missing"])]
    if given.get("labels") is not None and not isinstance(given["labels"], dict):
        given["labels"] = codebook_of(open_table(given["labels"]))
    return taken(ReadOptions, given)


def settle(table: Table, columns: Iterable[str]) -> None:
    """Refuse to go on with a column that could be read in two ways."""
    for name in columns:
        if doubt := table.reading(name).doubt:
            raise SegmentError(f"The column {name!r} of {table.name} {doubt}")


def load_table(data: Data, options: ReadOptions | None = None) -> Table:
    """The data with every column typed."""
    if isinstance(data, Table):
        return data
    return interpret(open_table(data, options, typed=True))


def open_table(data: Data, options: ReadOptions | None = None, typed: bool = False) -> Table:
    """The data as saved: the columns of a text file are still text."""
    if isinstance(data, Table):
        return data
    refuse_if_forked()
    table = _opened(data, options or ReadOptions(), typed)
    refuse_patterns(table.frame.columns, table.name)
    wide = [_in_64_bits(series) for series in table.frame if isinstance(series.dtype, pl.Int128 | pl.UInt128)]
    return replace(table, frame=table.frame.with_columns(wide)) if wide else table


def _in_64_bits(whole: pl.Series) -> pl.Series:
    """numpy has no wider integers. Those too long for it are codes, as they are in a text file."""
    narrow = whole.cast(pl.Int64, strict=False)
    return narrow if narrow.null_count() == whole.null_count() else whole.cast(pl.String)


def _opened(data: Data, options: ReadOptions, typed: bool) -> Table:
    if is_lazy(data):
        if options.sample is None:
            raise needs_rows("This")
        return sampled(data, options)
    if options.sample is not None:
        whole = replace(_opened(data, msgspec.structs.replace(options, sample=None), typed), options=options)
        return sample_of_table(whole, options.sample, whole.frame.height)
    if isinstance(data, str | os.PathLike):
        return replace(_open_file(data, options, typed), options=options)
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        data = from_pandas(data)
    if not isinstance(data, pl.DataFrame):
        raise SegmentError(f"The data must be a polars or pandas frame, or a path, not {type(data).__name__}.")
    return Table(data, options=options)


def open_with(data: Data, reading: dict[str, Any]) -> Table:
    """Open data for scoring, given keywords that must all be the reader's."""
    return open_table(data, checked_reading(reading))


def checked_reading(reading: dict[str, Any]) -> ReadOptions:
    options = read_options(reading)
    refuse_others(reading)
    return options


def refuse_others(left_over: Iterable[str], also: Iterable[str] = ()) -> None:
    for name in left_over:
        raise unknown("setting", name, [*also, *ReadOptions.__struct_fields__])


def _open_file(location: str | os.PathLike[str], options: ReadOptions, typed: bool) -> Table:
    path = None if location == "-" else path_of(location)
    name = "standard input" if path is None else path.name
    suffixes = [suffix.lower().lstrip(".") for suffix in (path.suffixes if path else [])]
    try:
        source, form = _unpacked(sys.stdin.buffer.read() if path is None else _source(path), name, suffixes)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise SegmentError(f"Cannot read {location}: {reason}. Check the file, or export it again.") from error
    if form == "text":
        return replace(read_delimited(source, name, options, typed), path=path)
    try:
        return replace(_read_binary(source, name, form, options), path=path)
    except (SegmentError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library has errors of its own
        reason = str(error).strip().partition("\n")[0][:200]
        raise SegmentError(f"{name} is damaged, or is no {form} file ({reason}). Export it again.") from error


def _source(path: Path) -> Path | bytes:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        near = nearest(path.name, beside)
        raise SegmentError(
            f"There is no file {path}. " + (f"Did you mean {near!r}?" if near else "Check the name and the folder.")
        )
    return path if path.is_file() else path.read_bytes()  # a pipe can be read only once


def _unpacked(source: Path | bytes, name: str, suffixes: list[str]) -> tuple[Path | bytes, str]:
    """The content, unzipped if need be, and its format: by its first bytes, or else by its name."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        start = stream.read(16)
        if not start:
            raise SegmentError(f"{name} is empty. Export it again.")
        form = next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), None)
        if form == "gz":
            stream.seek(0)
            content = gzip.GzipFile(fileobj=stream).read(MOST_TEXT_BYTES + 1)
            if len(content) > MOST_TEXT_BYTES:
                raise SegmentError(f"{name} unpacks to over {MOST_TEXT_BYTES >> 30} GB. Save it as Parquet.")
            return _unpacked(content, name, suffixes[:-1])
    suffix = suffixes[-1] if suffixes else ""
    by_name = suffix if suffix in (*_WORKBOOKS, *_LABELLED, *_ARROW, "parquet", "json", "jsonl", "ndjson") else "text"
    return source, form or by_name


def _read_binary(source: Path | bytes, name: str, form: str, options: ReadOptions) -> Table:
    if form in _WORKBOOKS:
        from segment.io.workbook import read_workbook

        return read_workbook(source, name, options)
    if form in _LABELLED:
        from segment.io.labelled import read_labelled

        return read_labelled(source, name, form, options)
    if form == "parquet":
        return Table(pl.read_parquet(source, glob=False), name)
    content = source.read_bytes() if isinstance(source, Path) else source
    if form in _ARROW:
        return Table(pl.read_ipc(content) if content.startswith(b"ARROW1") else pl.read_ipc_stream(content), name)
    content = content.removeprefix(b"\xef\xbb\xbf")
    reader = pl.read_json if content[:100].lstrip().startswith(b"[") else pl.read_ndjson
    return Table(reader(content, infer_schema_length=None), name)


def reading_again(trained: ReadOptions, reading: dict[str, Any]) -> ReadOptions:
    """How training was read, as far as that holds for another file, and then what the user says."""
    kept = {key: value for key, value in msgspec.to_builtins(trained).items() if key not in OF_ONE_FILE}
    return checked_reading(kept | {key: value for key, value in reading.items() if value is not None})
