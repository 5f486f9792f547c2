"""Runs a query on a frame in a real database."""

import os
import sqlite3
from contextlib import closing

import duckdb
import polars as pl
import pytest

DIALECTS = ["duckdb", "sqlite", "postgres", "mariadb"]
TYPES = {
    pl.Float64: "double precision",
    pl.Float32: "float4",
    pl.Int64: "bigint",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
}


def connect(dialect):
    if dialect in ("duckdb", "sqlite"):
        return (duckdb if dialect == "duckdb" else sqlite3).connect(":memory:")
    variable = "SEGMENT_TEST_POSTGRES" if dialect == "postgres" else "SEGMENT_TEST_MARIADB_PORT"
    if variable not in os.environ:
        pytest.skip(f"needs a {dialect} server, named by {variable}; .ci/run starts one")
    if dialect == "postgres":
        return __import__("psycopg").connect(os.environ[variable])
    return __import__("pymysql").connect(host="127.0.0.1", port=int(os.environ[variable]), user="root", database="test")


def type_of(dtype, dialect):
    if dtype == pl.Datetime and dialect == "mariadb":
        return "timestamp(6) null" if dtype.time_zone else "datetime(6)"
    return "timestamptz" if getattr(dtype, "time_zone", None) else TYPES.get(dtype.base_type(), "text")


def query(dialect, sql, frame, table="data", types=None, zone=None):
    """The query's result, in the frame's order. `types` overrules columns' types, and `zone` is the session's."""
    frame, mark = frame.with_columns(row_number=pl.int_range(pl.len())), "`" if dialect == "mariadb" else '"'

    def quote(name):
        return mark + name.replace(mark, 2 * mark) + mark

    types = {name: type_of(dtype, dialect) for name, dtype in frame.schema.items()} | (types or {})
    if dialect == "sqlite":
        frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))  # it has only doubles
        frame = frame.with_columns(pl.selectors.temporal().dt.to_string("iso:strict"))
    if dialect == "mariadb":  # it has no NaN and no infinity
        frame = frame.with_columns(pl.selectors.float().fill_nan(None).clip(-1e30, 1e30))
    with closing(connect(dialect)) as connection:
        cursor = connection if dialect == "duckdb" else connection.cursor()
        set_zone = {"mariadb": "set time_zone = '{}'", "sqlite": "select '{}'"}.get(dialect, "set timezone = '{}'")
        cursor.execute(set_zone.format("+00:00" if dialect == "mariadb" else "UTC"))
        columns = ", ".join(f"{quote(name)} {kind}" for name, kind in types.items())
        cursor.execute(f"create temporary table {quote(table)} ({columns})")
        if dialect == "duckdb":
            cursor.register("rows", frame.to_arrow()).execute(f"insert into {quote(table)} select * from rows")
        else:
            marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * frame.width)
            cursor.executemany(f"insert into {quote(table)} values ({marks})", frame.rows())
        if zone:
            cursor.execute(set_zone.format("-05:00" if dialect == "mariadb" else zone))
        cursor.execute(sql)
        if dialect == "duckdb":
            found = pl.DataFrame(cursor.to_arrow_table())
        else:
            names = [column[0] for column in cursor.description]
            found = pl.DataFrame(list(cursor.fetchall()), names, orient="row", infer_schema_length=None)
    found = found.with_columns(pl.col("^fallback$").cast(pl.Boolean))  # 0 and 1, where there are no Booleans
    return found.sort("row_number").drop("row_number")
