"""The SELECT by which DuckDB and Spark read columns for counting: as text, or as floats on the column's scale."""

from collections.abc import Mapping

import polars as pl
from sqlglot import exp

from segment import SegmentError
from segment.plugin import Column
from segment_sql.dialects import SOURCE, dialect_named
from segment_sql.terms import Terms

_MICROSECONDS = {"duckdb": "epoch_us", "spark": "unix_micros"}


def columns_query(columns: Mapping[str, Column], table: str, dialect: str, types: Mapping[str, pl.DataType]) -> str:
    listed = (f"{_value(column, dialect, types[column.name])} AS {alias}" for alias, column in columns.items())
    return f"SELECT {', '.join(listed)} FROM {table} AS {SOURCE}"


def _value(column: Column, dialect: str, dtype: pl.DataType) -> str:
    if column.kind in ("time", "duration") or column.formatted:
        raise SegmentError(f"{dialect} cannot count {column.name!r} in this form. Cast it to a number or a date.")
    terms = Terms(column, dialect_named(dialect), dtype)
    if column.kind in ("text", "boolean"):
        return exp.cast(terms.stored, "TEXT").sql(dialect)
    if not column.is_temporal:
        return terms.value.sql(dialect)
    seconds = f"CAST({_MICROSECONDS[dialect]}({terms.value.sql(dialect)}) AS DOUBLE) / 1000000"
    return f"CAST(FLOOR({seconds} / 86400) AS DOUBLE)" if column.kind == "date" else seconds
