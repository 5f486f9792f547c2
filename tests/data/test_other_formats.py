import datetime as dt
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

import segment as sg
from segment.io.factorizing import factorize

FRAME = pl.DataFrame({"group": ["a", "b", None], "x": [1.5, None, 3.0]})
LIKERT = {1: "disagree", 3: "neutral", 5: "agree", 9: "no answer"}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("d.parquet", pl.DataFrame.write_parquet),
        ("d.arrow", pl.DataFrame.write_ipc),
        ("d.jsonl", pl.DataFrame.write_ndjson),
        ("d.json", pl.DataFrame.write_json),
        ("d.XLSX", pl.DataFrame.write_excel),
        ("misnamed.csv", pl.DataFrame.write_parquet),
        ("d.dta", pyreadstat.write_dta),
        ("d.xpt", pyreadstat.write_xport),
        ("d.sav", pyreadstat.write_sav),
    ],
)
def test_formats(tmp_path, name, write):
    write(FRAME, tmp_path / name)
    assert sg.read(tmp_path / name).rows() == FRAME.rows()
    (tmp_path / name).write_bytes(
        (tmp_path / name).read_bytes()[:-9] if "json" in name else (tmp_path / name).read_bytes()[:100]
    )
    with pytest.raises(sg.SegmentError, match="damaged"):
        sg.read(tmp_path / name)


def test_a_workbook_as_people_keep_it(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Read me", "From the registrar"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 2, "Census")
        sheet.write_row(3, 2, [" zip ", "score", "joined"])
        for i in range(1500):
            sheet.write_row(4 + i, 2, [f"{i:05}", "absent" if i == 1400 else i / 7, dt.date(2025, 1, 1 + i % 28)])
    with pytest.warns(sg.SegmentWarning, match="read 'absent' as missing"):
        found = sg.read(tmp_path / "d.xlsx")
    assert found.schema == {"zip": pl.String, "score": pl.Float64, "joined": pl.Date}
    assert found.row(1) == ("00001", pytest.approx(1 / 7, abs=1e-9), dt.date(2025, 1, 2))
    assert sg.read(tmp_path / "d.xlsx", sheet="notes").columns == ["Read me"]
    assert sg.read(tmp_path / "d.xlsx", sheet=2).equals(found)
    with pytest.raises(sg.SegmentError, match="Notes or Data"):
        sg.read(tmp_path / "d.xlsx", sheet="Fall")


@pytest.fixture
def survey(tmp_path):
    frame = pl.DataFrame(
        {
            "q": [5.0, 1, 2, 9] * 100,
            "sex": [1.0, 2, 2, 1] * 100,
            "income": [10.5, -2, 30, 40] * 100,
            "twin": [1.0, 2, 1, 2] * 100,
        }
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "survey.sav",
        column_labels={"q": "I feel at home"},
        variable_value_labels={"q": LIKERT, "sex": {1: "male", 2: "female"}, "twin": {1: "A", 2: "A"}},
        missing_ranges={"q": [9], "income": [{"lo": -5, "hi": -1}]},
        variable_measure={"q": "ordinal", "sex": "nominal", "income": "scale", "twin": "nominal"},
    )
    return tmp_path / "survey.sav"


def test_spss_labels_order_levels_and_missing_values(survey):
    found = sg.read(survey)
    assert found.schema["q"] == pl.Enum(["disagree", "2", "neutral", "agree"])
    assert found.schema["sex"] == pl.Categorical
    assert found.head(4).rows() == [
        ("agree", "male", 10.5, "A (1)"),
        ("disagree", "female", None, "A (2)"),
        ("2", "female", 30, "A (1)"),
        (None, "male", 40, "A (2)"),
    ]


def test_labels_and_codes_score_alike(survey):
    codes, _ = pyreadstat.read_sav(survey, user_missing=True, output_format="polars")
    for training in (survey, codes):
        tree = sg.tree(training, "sex", ["q"], ordinal="q", missing=9)
        assert tree.predict(codes).equals(tree.predict(survey))
        assert not tree.predict(codes)["fallback"].any()


def test_spss_codes_and_labels_are_written_back(survey, run):
    assert run("tree", survey, "--target", "sex", "-o", "out.sav")[0] == 0
    (before, old), (after, new) = (pyreadstat.read_sav(path, user_missing=True) for path in (survey, "out.sav"))
    assert after[before.columns].equals(before)
    assert new.missing_ranges == old.missing_ranges
    assert new.variable_value_labels["q"] == LIKERT
    assert (new.variable_measure["q"], new.column_names_to_labels["q"]) == ("ordinal", "I feel at home")


def test_pandas_keeps_its_order_index_and_missing_values():
    table = pd.DataFrame(
        {
            "size": pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True),
            "mixed": [1, "a", None],
            "n": pd.array([1, None, 3], "Int64"),
            0: [0.5, float("nan"), 1],
            "when": pd.to_datetime(["2025-01-01", None, "2025-01-03"]).tz_localize("CET"),
        },
        index=pd.Index([*"xyz"], name="who"),
    )
    found = sg.read(table)
    assert found.schema["size"] == pl.Enum(["S", "M", "L"])
    assert found.columns == ["who", "size", "mixed", "n", "0", "when"]
    assert found.row(1) == ("y", None, "a", None, None, None)


def test_measurements_left_as_text_in_a_frame_are_numbers_and_codes_are_not():
    frame = pl.DataFrame(
        {"charges": [" ", *(f"{i}.5" for i in range(99))], "zip": [str(97000 + i % 30) for i in range(100)]}
    )
    assert sg.inspect(frame)["level"].to_list() == ["continuous", "nominal"]


def test_inspect():
    n = 300
    frame = pl.DataFrame(
        {
            "id": range(n),
            "course": [33, 171, 9003] * 100,
            "days": [999 if i % 3 else i % 20 for i in range(n)],
            "one": 1,
            "gpa": [None, 2.0, 3.0, 4.0] * 75,
            "view": ["agree", "disagree", "neutral"] * 100,
        }
    )
    found = {row["column"]: row for row in sg.inspect(frame).to_dicts()}
    for name, word in {
        "id": "identifier",
        "course": "codes",
        "days": "999",
        "one": "constant",
        "view": "order",
    }.items():
        assert word in found[name]["note"]
    gpa = found["gpa"]
    assert (gpa["level"], gpa["distinct"], gpa["missing"], gpa["min"], gpa["note"]) == ("continuous", 3, 75, 2, "")
    assert (gpa["mean"], gpa["sd"]) == pytest.approx((3, frame["gpa"].std()))
    assert sg.inspect(frame, ordinal="view")["range"][-1] == "disagree < neutral < agree"


@pytest.mark.parametrize("levels", [1, 30, 254, 3000])
def test_long_text_columns_are_numbered_rightly_with_rare_and_missing_values(levels):
    values = [f"v{code}" for code in np.random.default_rng(0).integers(0, levels, 70_000)]
    values[5:2000:7], values[-300:] = [None] * 285, [f"rare {i}" for i in range(300)]
    codes, labels = factorize(pl.Series(values))
    assert len(labels) == len(set(values)) - 1
    assert np.array([*labels, None])[codes].tolist() == values


def test_a_workbook_s_numbers_keep_their_values_beside_words(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", *(i + 0.125 for i in range(1, 40)), "abs"])
        sheet.write_column(0, 1, ["tiny", *(i * 1e-11 for i in range(1, 40)), "n.d."])
        sheet.write_column(0, 2, ["loans", *[1, 2, 3] * 13, "None"])
        sheet.write_column(0, 3, ["typed", *["3,5"] * 40])
    with pytest.warns(sg.SegmentWarning, match="loans: read 'None' as missing"):
        assert sg.read(tmp_path / "d.xlsx").row(0) == (1.125, 1e-11, 1, 3.5)


def test_missing_applies_to_the_text_of_a_frame():
    frame = pl.DataFrame({"a": ["x", "Unknown"], "b": pl.Series(["unknown", "y"], dtype=pl.Categorical)})
    assert sg.read(frame, missing="unknown").rows() == [("x", None), (None, "y")]


def test_spss_labels_are_not_confused_with_codes(tmp_path):
    def saved(name, labels):
        frame = pl.DataFrame({"x": [0.0, 1, 2] * 100, "y": [1.5, 2.5, 9] * 100})
        pyreadstat.write_sav(
            frame, tmp_path / name, variable_value_labels={"x": labels}, variable_measure={"x": "nominal"}
        )
        return frame, tmp_path / name

    codes, path = saved("children.sav", {0: "1", 1: "2", 2: "3+"})
    assert sg.tree(path, "y").predict(codes)["prediction"].equals(codes["y"], check_names=False)
    tree = sg.tree(saved("last.sav", {0: "Arts", 1: "Law", 2: "Music"})[1], "y")
    assert tree.predict(saved("next.sav", {0: "Nursing", 1: "Arts", 2: "Music"})[1])["fallback"][:3].to_list() == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "order",
    [
        ["Fall 2022", "Spring 2023", "Summer 2023", "Fall 2023"],
        ["under 5", "5 to 9", "10 or more"],
        ["low", "medium", "high"],
    ],
)
def test_well_known_orders(order):
    assert sg.inspect(pl.DataFrame({"x": order[::-1]}), ordinal="x")["range"].item() == " < ".join(order)


@pytest.mark.parametrize(
    "order",
    [
        ["Under 25", "25-34", "35-44", "45+", "Prefer not to say"],
        ["None", "Less than a year", "1-2 years", "3-9 years", "10 years or more", "No answer"],
        ["disagree", "neutral", "agree", "Don't know"],
    ],
)
def test_a_label_without_a_place_leaves_the_others_in_order(order):
    assert sg.inspect(pl.DataFrame({"x": sorted(order)}), ordinal="x")["range"].item() == " < ".join(order)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Decimal(19, 0)])
@pytest.mark.parametrize(
    ("start", "identifier"), [(10**6, True), (7 * 10**11, True), (10**5, False), (10**7 - 99, False)]
)
def test_long_unique_numbers_of_one_length_are_an_identifier(dtype, start, identifier):
    frame = pl.DataFrame({"account": pl.Series(start + 7 * np.arange(200)).cast(dtype)})
    assert (sg.inspect(frame)["note"].item() == "identifier") == identifier


def pspp(folder, syntax):
    if not shutil.which("pspp"):
        pytest.skip("needs PSPP, which .ci/run installs")
    (folder / "job.sps").write_text(syntax)
    return subprocess.run(
        ["pspp", "-O", "format=csv", "job.sps"], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def test_the_formats_that_spss_declares(tmp_path):
    pspp(
        tmp_path,
        "DATA LIST LIST /m (MOYR8) q (QYR8) t (TIME8) d (DTIME12) s (TIME8) at (DATETIME20) p (PCT6.1) e (ADATE10).\n"
        "BEGIN DATA\n'MAR 2024' '3 Q 2024' 50:30:00 '2 01:00:00' 9:05:00 '31-JAN-2025 13:05:07' 12.5% 09/09/9999\n"
        "END DATA.\nMISSING VALUES e (1e11 THRU HI).\nSAVE OUTFILE='d.sav'.\n",
    )
    assert sg.read(tmp_path / "d.sav").row(0) == (
        *(dt.date(2024, 3, 1), dt.date(2024, 7, 1), dt.timedelta(hours=50.5), dt.timedelta(hours=49)),
        *(dt.time(9, 5), dt.datetime(2025, 1, 31, 13, 5, 7), 12.5, None),
    )


def test_the_periods_that_stata_declares(tmp_path):
    forms = ["tm", "tq", "th", "tw", "td", "tc"]
    frame = pd.DataFrame({form: pd.to_datetime(["2024-07-01", "1959-01-01"]) for form in forms})
    frame.to_stata(tmp_path / "d.dta", convert_dates={form: form for form in forms}, write_index=False)
    expected = pd.read_stata(tmp_path / "d.dta")
    assert sg.read(tmp_path / "d.dta").cast(pl.Datetime("us")).rows() == list(expected.itertuples(index=False))


def test_a_scale_variable_is_a_quantity_and_keeps_its_labels_for_when_it_is_not(tmp_path):
    frame = pl.DataFrame({"q": [1.0, 3, 5] * 100, "sex": [1.0, 2, 2] * 100})
    labels = {"q": LIKERT, "sex": {1: "male", 2: "female"}}
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, variable_measure=dict.fromkeys(labels, "scale"))
    assert sg.inspect(path)["level"].to_list() == ["continuous", "nominal"]
    assert sg.tree(path, "q").tables["segments"]["mean"].to_list() == [4, 1]
    assert sg.tree(path, "q", event="agree").stats["event"] == "agree"
    tree = sg.tree(path, "sex", ordinal="q")
    assert tree.tables["nodes"]["rule"].to_list()[1:] == ["q is disagree", "q is neutral or agree"]
    assert tree.predict(path).equals(tree.predict(frame))
    assert not tree.predict(path)["fallback"].any()


def test_the_weight_of_an_spss_file_is_applied_named_and_kept(tmp_path, run):
    rows = "".join(f"'student {i}' {i % 7} {i % 5} {1 + 4 * (i % 2)} {i % 2}\n" for i in range(200))
    pspp(
        tmp_path,
        f"DATA LIST LIST /name (A600) x z w y (F8.0).\nBEGIN DATA\n{rows}END DATA.\nVARIABLE LABELS x 'Seven'.\n"
        "MISSING VALUES x (90 THRU 98, 99).\nWEIGHT BY w.\nSAVE OUTFILE='d.sav'.\n",
    )
    for model in (
        sg.tree("d.sav", "y"),
        sg.discretize("d.sav", target="y"),
        sg.classify("d.sav", "y"),
        sg.cluster("d.sav", method="kmeans", k=2),
        sg.correlate("d.sav"),
    ):
        assert model.stats["n"] == 600
        assert str(model).splitlines()[3].startswith("- Cases are weighted by w")
    assert sg.distances("d.sav").stats["n"] == sg.tree("d.sav", "y", unweighted=True).stats["n"] == 200
    assert "200 cases" in run("tree", "d.sav", "--target", "y", "--unweighted", "-o", "out.sav")[1]
    assert "Total,,600," in pspp(tmp_path, "GET FILE='out.sav'.\nFREQUENCIES y.\n")
    assert (
        "cannot declare the missing values of x or the weight w"
        in run("tree", "d.sav", "--target", "y", "-o", "a.csv")[2]
    )
