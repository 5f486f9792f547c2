"""Data that stays where it is: a polars LazyFrame, a DuckDB relation, a PySpark DataFrame, or many files."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import polars as pl

from segment.base.errors import SegmentError
from segment.base.files import path_of
from segment.base.forks import refuse_if_forked
from segment.base.wording import counted, quoted
from segment.io.delimited import LARGE_BYTES, layout_of, read_delimited
from segment.io.table import ReadOptions, Table

EngineName = Literal["polars", "duckdb", "spark"]
_SUFFIXES = {".parquet": "parquet", ".csv": "csv", ".tsv": "csv"}
_MOST_NOTES = 10


def engine_of(data: object) -> EngineName | None:
    if isinstance(data, pl.LazyFrame):
        return "polars"
    name = type(data).__name__, type(data).__module__.partition(".")[0]
    return "duckdb" if name[0] == "DuckDBPyRelation" else "spark" if name == ("DataFrame", "pyspark") else None


def files_of(data: object) -> list[Path] | None:
    """The files of a folder or a pattern; None for anything else."""
    if not isinstance(data, str | os.PathLike):
        return None
    path = path_of(data)
    if os.path.isdir(path):  # noqa: PTH112  (false where pathlib's raises, so that the reader can name the cause)
        found = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _SUFFIXES and not file.name.startswith((".", "_"))
        ]
    elif set(str(path)) & set("*?") and not os.path.exists(path):  # noqa: PTH110
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        return None
    kinds = {_SUFFIXES.get(file.suffix.lower()) for file in found}
    if len(kinds) != 1 or None in kinds:
        held = (
            f"files that end in {quoted(sorted({file.suffix for file in found}))}"
            if found
            else "no Parquet or CSV file"
        )
        raise SegmentError(f"{data} holds {held}. Give a folder or a pattern of only Parquet files, or only CSV files.")
    return sorted(found)


def is_lazy(data: object) -> bool:
    return engine_of(data) is not None or files_of(data) is not None


def scan(data: Any, options: ReadOptions) -> tuple[Any, Table]:
    """The engine's own frame, and a table with its name and options but no rows. CSV files are scanned as text."""
    refuse_if_forked()
    files = files_of(data)
    if files is None:
        return data, Table(pl.DataFrame(), options=options)
    blank = Table(pl.DataFrame(), str(data), options=options, files=tuple(files))
    if files[0].suffix.lower() == ".parquet":
        native = pl.scan_parquet(files, glob=False, hive_partitioning=bool(_partitions(files[0])))
        with scanning():
            native.collect_schema()
        return native, blank
    parts = [_scan_csv(file, options) for file in files]
    for file, (part, table) in zip(files, parts, strict=True):
        if sorted(part.collect_schema()) != sorted(parts[0][0].collect_schema()):
            raise SegmentError(f"{file} does not have the same columns as {files[0]}. Give files of one shape.")
        if table.separator != parts[0][1].separator:
            raise SegmentError(f"{file} does not have the same separator as {files[0]}. Give files of one shape.")
    notes = [f"{table.name}: {note}" for _, table in parts for note in table.notes]
    blank.notes = notes[:_MOST_NOTES] + [f"There are {len(notes) - _MOST_NOTES:,} more such notes."] * (
        len(notes) > _MOST_NOTES
    )
    blank.typed, blank.separator = False, parts[0][1].separator
    return pl.concat([part for part, _ in parts], how="diagonal"), blank


def _partitions(file: Path) -> dict[str, str]:
    """Columns that are kept in the names of folders, as in year=2025/."""
    return {
        unquote(part.partition("=")[0]): unquote(part.partition("=")[2]) for part in file.parent.parts if "=" in part
    }


def _scan_csv(file: Path, options: ReadOptions) -> tuple[pl.LazyFrame, Table]:
    """A file that could have been made by hand is read as it would be on its own; a larger one is streamed."""
    if file.stat().st_size <= LARGE_BYTES:
        table = read_delimited(file, file.name, options)
        rows = pl.defer(lambda: read_delimited(file, file.name, options).frame, schema=table.frame.schema)
        table.frame = table.frame.clear()
    else:
        layout = layout_of(file, options)
        table = Table(pl.DataFrame(), file.name, notes=layout.header.notes, separator=layout.separator)
        schema = {name or f"column_{i + 1}": pl.String for i, name in enumerate(layout.header.names)}
        rows = pl.scan_csv(
            file, has_header=False, separator=layout.separator, skip_lines=layout.first_line, glob=False, schema=schema
        )
        rows = rows.filter(pl.any_horizontal(pl.all() != ""))  # an empty line is no row
    more = {name: pl.lit(value) for name, value in _partitions(file).items() if name not in rows.collect_schema()}
    return rows.with_columns(**more), table


@contextmanager
def scanning() -> Iterator[None]:
    """An engine's own errors become ours."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.lstrip("_").partition(".")[0] not in ("polars", "duckdb", "pyspark"):
            raise
        reason = re.split(r"\n|,? hint:", str(error).strip())[0]
        raise SegmentError(
            f"The data could not be scanned ({reason}). Check that its files are whole, with the right types."
        ) from error


def fetch(native: Any) -> pl.DataFrame:
    """Bring a small result into memory."""
    with scanning():
        if isinstance(native, pl.LazyFrame):
            return native.collect()
        if engine_of(native) == "spark":
            return pl.DataFrame(native.toArrow())
        types = zip(native.columns, native.types, strict=True)
        frame: pl.DataFrame = native.pl()
        return frame.with_columns(
            frame[name].cast(pl.String).cast(pl.Enum(dtype.children[0][1]))
            for name, dtype in types
            if dtype.id == "enum"
        )


def drawn(native: Any, size: int) -> tuple[pl.DataFrame, int]:
    """At least `size` rows from all over the data, always the same ones, and the number of all its rows."""
    engine = engine_of(native)
    with scanning():
        counting = {"polars": lambda: native.select(pl.len()), "duckdb": lambda: native.aggregate("count(*)")}
        total = native.count() if engine == "spark" else fetch(counting[str(engine)]()).item()
    share = min(1.0, 1.05 * (size + 100) / max(total, 1))
    bound = int(share * 2**32)
    if engine == "polars":
        part = native.with_row_index("\0row").filter(pl.col("\0row").hash(0) % 2**32 < bound).drop("\0row")
    elif engine == "duckdb":  # its own samples differ from run to run on several threads
        numbered = native.project("*, row_number() OVER () AS segment_row")
        part = numbered.filter(f"hash(segment_row) % {2**32} < {bound}").project("* EXCLUDE (segment_row)")
    else:
        part = native.sample(share, 0)
    return fetch(part), total


def sampled(data: Any, options: ReadOptions) -> Table:
    """A seeded random sample of at most `options.sample` rows."""
    native, table = scan(data, options)
    table.frame, total = drawn(native, options.sample or 0)
    return sample_of_table(table, options.sample or 0, total)


def sample_of_table(table: Table, size: int, total: int) -> Table:
    if table.frame.height > size:
        table = table.take(pl.int_range(table.frame.height, eager=True).sample(size, seed=0).sort().to_numpy())
    if table.frame.height < total:
        table.notes.append(f"Used a random sample of {table.frame.height:,} of the {counted(total, 'row')}.")
    return table


def needs_rows(what: str) -> SegmentError:
    return SegmentError(
        f"{what} needs its rows in memory, and this data is lazy. Work on a random sample with sample=100000 "
        "(--sample 100000), or collect the data first."
    )
