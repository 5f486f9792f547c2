"""`-o` gives the input back, or refuses."""

import datetime as dt
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest

import segment as sg

FORMS = ["csv", "parquet", "xlsx", "sav", "dta"]


@pytest.fixture
def written(run):
    def written(source, form):
        status, _, err = run("tree", source, "--target", "y", "--predictors", "x", "-o", f"out.{form}")
        return err if status else f"out.{form}"

    return written


def with_outcome(series):
    frame = pl.concat([series.alias("v").to_frame()] * 2)
    return frame.with_columns(x=pl.int_range(pl.len()), y=pl.Series(["a"] * len(series) + ["b"] * len(series)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "series",
    [
        pl.Series([Decimal(10**18 + 1), Decimal(10**18 + 2)]),
        pl.Series([2**53 + 1, 2**53 + 2]),
        pl.Series([0.1 + 0.2, 1 / 3, 1e-300, 1.2345678901234567e22]),
        pl.Series([dt.timedelta(hours=50, seconds=0.25), dt.timedelta(0), dt.timedelta(hours=-3)]),
        pl.Series([dt.timedelta(hours=50), dt.timedelta(minutes=1)]),
        pl.Series([dt.date(1850, 1, 1), dt.date(1900, 2, 1), dt.date(9999, 12, 31)]),
        pl.Series([dt.datetime(2025, 1, 1, 9, 0, 0, 250_000), None]),
        pl.Series(["x" * 300, "y" * 300], dtype=pl.Enum(["x" * 300, "y" * 300])),
    ],
    ids=lambda series: str(series.dtype)[:12],
)
def test_a_value_comes_back(written, series, form):
    with_outcome(series).write_parquet("d.parquet")
    found = sg.read(written("d.parquet", form))["v"].head(len(series))
    assert found.to_list() == series.to_list() or found.to_list() == series.cast(pl.String).to_list()


@pytest.mark.parametrize("form", FORMS[1:])
def test_a_long_decimal_in_a_text_file_keeps_its_digits(written, form):
    Path("d.csv").write_text("v,x,y\n20240001.123456789012,1,a\n20240002.5,2,b\n")
    if form == "parquet":
        assert pl.read_parquet(written("d.csv", form))["v"][0] == "20240001.123456789012"
    else:
        reader = {"xlsx": pd.read_excel, "sav": pd.read_spss, "dta": pd.read_stata}[form]
        assert (
            reader(written("d.csv", form), **{"dtype": str} if form == "xlsx" else {})["v"][0]
            == "20240001.123456789012"
        )


@pytest.fixture
def tagged(run):
    frame = pd.DataFrame({"v": [1, "a", "b", None] * 5, "x": range(20), "y": [*"ab"] * 10, "m": 770.0})
    details = {"variable_value_labels": {"v": {1: "once", "a": "refused"}}, "variable_format": {"m": "%tm"}}
    pyreadstat.write_dta(
        frame, "d.dta", missing_user_values={"v": ["a", "b"]}, column_labels={"v": "Visits"}, **details
    )
    return "d.dta"


def test_stata_s_tagged_missing_values_stay_apart(written, tagged):
    read = {"user_missing": True, "output_format": "dict", "disable_datetime_conversion": True}
    (before, old), (after, new) = (pyreadstat.read_dta(path, **read) for path in (tagged, written(tagged, "dta")))
    assert {name: after[name] for name in before} == before
    assert (new.variable_value_labels["v"], new.original_variable_types["m"]) == (old.variable_value_labels["v"], "%tm")
    assert pl.read_csv(written(tagged, "csv"))["v", "m"].rows()[:4] == [
        (v, "2024-03-01") for v in ("1", ".a", ".b", None)
    ]
    values, spss = pyreadstat.read_sav(written(tagged, "sav"), user_missing=True, apply_value_formats=True)
    assert (values["v"].tolist()[:3], spss.column_labels[0]) == (["once", "refused", ".b"], "Visits")
    assert [sg.read(written(tagged, form))["v"].null_count() for form in ("csv", "xlsx", "sav", "dta")] == [15] * 4


def test_an_spss_file_keeps_its_formats_and_a_missing_date(written):
    frame = pl.DataFrame({"v": [1.4e10, 99] * 10, "x": range(20), "y": [*"ab"] * 10, "n" * 64: 180_000.0})
    details = {"variable_format": {"v": "MOYR8", "n" * 64: "TIME8"}, "missing_ranges": {"v": [99]}}
    pyreadstat.write_sav(frame, "d.sav", column_labels={"v": "é" * 127}, file_label="Census", **details)
    read = {"user_missing": True, "output_format": "dict", "disable_datetime_conversion": True}
    (before, old), (after, new) = (pyreadstat.read_sav(path, **read) for path in ("d.sav", written("d.sav", "sav")))
    assert {name: after[name] for name in before} == before
    assert old.original_variable_types.items() <= new.original_variable_types.items()
    assert (new.missing_ranges, new.column_labels[0], new.file_label) == (old.missing_ranges, "é" * 127, "Census")


def test_what_a_format_cannot_hold_is_refused(written):
    pyreadstat.write_dta(with_outcome(pl.Series([1, 2])), "d.dta", variable_value_labels={"v": {1: "x" * 121}})
    assert "'v' has a value label of over 120 bytes" in written("d.dta", "sav")
    for series, problem in (
        (pl.Series(["x" * 40_000]), "32,767"),
        (pl.Series(["a\0b"]), "NUL"),
        (pl.Series([[1]]), "List"),
    ):
        with_outcome(series).write_parquet("d.parquet")
        assert problem in written("d.parquet", "sav")
    with_outcome(pl.Series([1])).rename({"v": "Why " * 70}).write_parquet("d.parquet")
    assert "a label of over 255 bytes" in written("d.parquet", "sav")
    pd.DataFrame({"v": pd.period_range("2024-01", periods=2, freq="M"), "x": [1, 2], "y": [*"ab"]}).to_parquet(
        "d.parquet"
    )
    assert "Only Parquet can hold the type of 'v'" in written("d.parquet", "sav")
    assert not Path("out.sav").exists()


def test_redirected_output_is_utf_8(run):
    pl.DataFrame({"x": [1, 2] * 100, "y": ["Łódź", "Oslo"] * 100}).write_csv("d.csv")
    sg.tree("d.csv", "y").save("m.json")
    for words in (["predict", "m.json", "d.csv"], ["sql", "m.json"]):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        done = subprocess.run([sys.executable, "-m", "segment", *words], capture_output=True, env=environment)
        assert "Łódź".encode() in done.stdout
