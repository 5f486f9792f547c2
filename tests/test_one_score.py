"""Properties of generated tables, in every format: a row has one score, and nothing is lost on the way."""

import datetime as dt
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

import segment as sg
from databases import DIALECTS, query
from segment.cli.commands import main

ROWS = 150
EXAMPLES = settings(
    max_examples=int(os.environ.get("SEGMENT_TEST_EXAMPLES", 15)),
    derandomize=True,
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
WORDS = [
    "Average",
    "Total",
    "Total Arts",
    "None",
    "NA",
    "Peña",
    "Pena",
    "a, b",
    'say "hi"',
    "=1+1",
    "1.10",
    "1.1",
    "Response",
]
START = dt.datetime(2024, 1, 1)


def european(text):
    return text.translate(str.maketrans(",.", ".,"))


# Each makes a cell from a number between 0 and 1.
TYPED = {
    "double": lambda u: u * 4,
    "grade": lambda u: round(u * 4, 1),
    "count": lambda u: int(u * 5000),
    "word": lambda u: WORDS[int(u * len(WORDS))],
    "flag": lambda u: u < 0.4,
    "day": lambda u: (START + dt.timedelta(int(u * 400))).date(),
    "moment": lambda u: START + dt.timedelta(seconds=int(u * 1e6)),
}
WRITTEN = {
    "small percent": lambda u: f"{1.4 * u:.2f}%",
    "percent": lambda u: f"{100 * u:.1f}%",
    "accounting": lambda u: "$ -" if u < 0.2 else f"${4000 * u:,.2f}",
    "thousands": lambda u: f"{int(u * 3000):,}",
    "three decimals": lambda u: f"{3 * u:.3f}",
    "european": lambda u: european(f"{3 * u:.3f}"),
    "european thousands": lambda u: european(f"{int(u * 6000) / 2:,}".removesuffix(".0")),
    "minutes": lambda u: f"{int(u * 600)} min",
    "top-coded": lambda u: "90+" if u > 0.9 else str(int(u * 100)),
    "day first": lambda u: f"{START + dt.timedelta(int(u * 400)):%d/%m/%Y}",
    "month first": lambda u: f"{START + dt.timedelta(int(u * 400)):%m/%d/%y}",
    "hours": lambda u: f"{int(u * 70)}:{int(u * 4200) % 60:02}:00",
}
OTHERS = {"single": TYPED["grade"], "duration": lambda u: dt.timedelta(minutes=int(u * 4000))}
MAKERS = TYPED | WRITTEN | OTHERS


@st.composite
def tables(draw, kinds=tuple(MAKERS)):
    """One to three columns with blanks, and an outcome that follows them."""
    rng, columns = np.random.default_rng(draw(st.integers(0, 2**16))), {}
    signal = rng.normal(0, 0.1, ROWS)
    for i, kind in enumerate(draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=3))):
        u, blank = rng.random(ROWS), rng.random(ROWS) < draw(st.sampled_from([0, 0.1])) * (i > 0)
        cells = [None if gone else MAKERS[kind](float(value)) for value, gone in zip(u, blank)]
        columns[f"x{i}"] = pl.Series(cells, dtype=pl.Float32 if kind == "single" else None)
        signal += u - 0.5
    return pl.DataFrame(columns).with_columns(y=pl.Series(np.where(signal > 0, "yes", "no")))


def portable(frame):
    """Durations as text, for writers that have no such type."""
    hours = [
        pl.Series(
            s.name,
            [v if v is None else f"{v // dt.timedelta(hours=1)}:{v.seconds // 60 % 60:02}:00" for v in s],
            pl.String,
        )
        for s in frame
        if s.dtype == pl.Duration
    ]
    return frame.with_columns(hours)


def write_xlsx(frame, path):
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)).rows()]:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(path)


def doubles(frame):
    return portable(frame).with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))


WRITERS = {
    "csv": lambda frame, path: portable(frame).write_csv(path),
    "txt": lambda frame, path: portable(frame).write_csv(path, separator=";"),
    "tsv": lambda frame, path: portable(frame).write_csv(path, separator="\t"),
    "xlsx": write_xlsx,
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "jsonl": lambda frame, path: portable(frame).write_ndjson(path),
    "sav": lambda frame, path: pyreadstat.write_sav(doubles(frame), path),
    "dta": lambda frame, path: pyreadstat.write_dta(doubles(frame), path),
}
every_format = pytest.mark.parametrize("form", WRITERS)
SMALL = {"min_parent": 20, "min_child": 8}


def saved(frame, folder, form, name="d"):
    WRITERS[form](frame, path := Path(folder) / f"{name}.{form}")
    return path


def grown(data, **settings):
    try:
        return sg.tree(data, "y", **settings)
    except sg.SegmentError as error:  # whole thousands, where nothing shows the decimal mark
        assume("decimal=" not in str(error))
        raise


def cells_of(path):
    """By other readers than ours, with each value in one spelling."""
    if path.suffix == ".xlsx":
        columns = {name: cells for name, *cells in openpyxl.load_workbook(path).active.iter_cols(values_only=True)}
    elif path.suffix in (".sav", ".dta"):
        columns, meta = getattr(pyreadstat, f"read_{path.suffix[1:]}")(path, output_format="dict")
        raw = getattr(pyreadstat, f"read_{path.suffix[1:]}")(
            path, output_format="dict", disable_datetime_conversion=True
        )[0]
        for name, form in meta.original_variable_types.items():
            if form and form.startswith(("TIME", "%tcH")):
                columns[name] = [
                    v if v is None else dt.timedelta(seconds=v / (1 if form[0] == "T" else 1e3)) for v in raw[name]
                ]
    elif path.suffix in (".csv", ".tsv", ".txt"):
        separator = next(mark for mark in "\t;," if mark in path.read_text().partition("\n")[0])
        columns = pl.read_csv(path, separator=separator, infer_schema=False).to_dict()
    else:
        frame = {".parquet": pl.read_parquet, ".arrow": pl.read_ipc, ".jsonl": pl.read_ndjson}[path.suffix](path)
        columns = doubles(frame).to_dict()
    return {name: [one_spelling(cell) for cell in cells] for name, cells in columns.items()}


def one_spelling(cell):
    text = "" if cell is None else {"true": "1", "false": "0"}.get(str(cell).lower(), str(cell))
    if clock := re.fullmatch(r"(\d+):(\d\d):00", text):
        return dt.timedelta(hours=int(clock[1]), minutes=int(clock[2]))
    for parse in (float, dt.datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text)
    return cell if isinstance(cell, dt.timedelta) else text


@every_format
@EXAMPLES
@given(tables(), st.sampled_from(["chaid", "cart"]))
def test_a_row_scores_as_it_trained_both_alone_and_among_others(form, frame, method):
    with tempfile.TemporaryDirectory() as folder:
        path = saved(frame, folder, form)
        grown(path, method=method, **SMALL).save(Path(folder) / "m.json")
        tree = sg.load(Path(folder) / "m.json")
        scores = tree.predict(path)
        assert tree.stats["n"] == scores.height == ROWS
        trained = tree.tables["nodes"].filter(pl.col("split_by").is_null())["id", "n", "n_yes"]
        counted = scores.with_columns(frame["y"]).group_by("node").agg(pl.len(), (pl.col("y") == "yes").sum())
        assert sorted(counted.rows()) == trained.rows()
        assert method == "cart" or not scores["fallback"].any()  # CART has no branch for blanks
        for row in range(0, ROWS, 25):
            assert tree.predict(saved(frame[row], folder, form, "alone")).equals(scores[row])


@every_format
@EXAMPLES
@given(tables((*TYPED, *OTHERS)), st.sampled_from(["chaid", "cart"]))
def test_a_row_scores_alike_from_every_format(form, frame, method):
    frame = frame.with_columns(pl.col(pl.Float64).round(12))  # openpyxl writes 16 digits
    tree = sg.tree(frame, "y", method=method, **SMALL)
    with tempfile.TemporaryDirectory() as folder:
        assert tree.predict(saved(frame, folder, form)).equals(tree.predict(frame))


@every_format
@EXAMPLES
@given(tables(), st.sampled_from(["csv", "tsv", "parquet", "xlsx", "sav", "dta"]))
def test_the_output_gives_the_input_back(form, frame, out):
    with tempfile.TemporaryDirectory() as folder:
        path, output = saved(frame, folder, form), Path(folder) / f"out.{out}"
        tree = grown(path, **SMALL)
        tree.save(model := Path(folder) / "m.json")
        assert main(["predict", str(model), str(path), "-o", str(output)]) == 0
        before, after = cells_of(path), cells_of(output)
        assert {name: after[name] for name in before} == before
        assert after["node"] == tree.predict(path)["node"].to_list() == tree.predict(output)["node"].to_list()


@pytest.mark.parametrize("dialect", DIALECTS)
@EXAMPLES
@given(tables((*TYPED, "single")), st.sampled_from(["chaid", "cart", "quest"]), st.booleans())
def test_sql_equals_predict(dialect, frame, method, as_text):
    tree = sg.tree(frame.head(120).drop_nulls(), "y", method=method, **SMALL)
    found = query(dialect, tree.to_sql("data", dialect=dialect), frame.cast(pl.String) if as_text else frame)
    assert found["node", "fallback"].rows() == tree.predict(frame)["node", "fallback"].rows()


@pytest.mark.parametrize("dialect", DIALECTS)
@EXAMPLES
@given(tables(tuple(kind for kind in WRITTEN if kind != "hours")))
def test_sql_on_formatted_text_routes_as_predict_does_or_flags(dialect, frame):
    tree = grown(frame, **SMALL)
    found = query(dialect, tree.to_sql("data", dialect=dialect), frame)
    assert ((found["node"] == tree.predict(frame)["node"]) | found["fallback"]).all()
