import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import segment as sg


def by_code(codes):
    """A tree in which the first code is the largest child and the only one to predict 'a'."""
    data = pl.DataFrame({"code": codes[:1] * 300 + codes[1:] * 100, "unused": 0})
    return sg.tree(data.with_columns(y=pl.Series(["a"] * 300 + ["b"] * (data.height - 300))), "y", nominal="code")


def test_unseen_and_newly_missing_values_go_to_the_largest_child_and_are_flagged():
    tree = by_code(["Arts", "Law"])
    with pytest.warns(sg.SegmentWarning, match="never saw 'Music'"):
        scores = tree.predict(pl.DataFrame({"code": ["Law", "Music", None, " LAW ", "n/a"]}))
    assert scores["prediction", "fallback"].rows() == [
        ("b", False),
        ("a", True),
        ("a", True),
        ("b", False),
        ("a", True),
    ]


@pytest.mark.parametrize("trained", [[1, 2], [1.0, 2.0], ["1", "2"], ["01", "02"]])
@pytest.mark.parametrize("scored", [[2, 1], [2.0, 1.0], ["2", "1"], ["2.0", " 1"]])
def test_a_code_is_the_same_however_it_arrives(trained, scored):
    scores = by_code(trained).predict(pl.DataFrame({"code": scored}))
    assert scores["prediction", "fallback"].rows() == [("b", False), ("a", False)]


@pytest.mark.parametrize("scored", [[False, True], ["FALSE", "True"], [0, 1], ["no", "Yes"]])
def test_yes_and_no_are_the_same_however_they_arrive(scored):
    for trained in ([True, False], ["Yes", "No"], [1, 0]):
        assert by_code(trained).predict(pl.DataFrame({"code": scored}))["prediction"].to_list() == ["b", "a"]


def test_case_sensitive_codes_stay_apart():
    scores = by_code(["aB", "Ab", "AB"]).predict(pl.DataFrame({"code": ["aB", "Ab", "ab"]}))
    assert scores["prediction", "fallback"].rows() == [("a", False), ("b", False), ("a", True)]


def test_only_the_columns_in_use_are_needed(tree, students):
    used = tree.tables["splits"]["split_by"].unique().to_list()
    assert tree.predict(students.select(used)).equals(tree.predict(students))
    with pytest.raises(sg.SegmentError, match="first_term_gpa"):
        tree.predict(students.drop("first_term_gpa"))


def test_every_interface_gives_the_same_scores(tree, students, tmp_path):
    students.write_csv(tmp_path / "s.csv", separator=";", decimal_comma=True)
    students.write_excel(tmp_path / "s.xlsx")
    for data in (students.to_pandas(), pd.read_excel(tmp_path / "s.xlsx"), tmp_path / "s.csv", tmp_path / "s.xlsx"):
        assert tree.predict(data).equals(tree.predict(students))
    assert tree.predict(students.head(0)).schema == tree.predict(students).schema


def test_missing_codes_from_training_apply_when_scoring(tmp_path):
    x = np.repeat([1, 2, 3, 999], 100)
    data = pl.DataFrame({"x": x, "y": np.repeat([*"abba"], 100)})
    sg.tree(data, "y", missing=999).save(tmp_path / "m.json")
    assert sg.load(tmp_path / "m.json").predict(pl.DataFrame({"x": [999, 998]}))["prediction"].to_list() == ["a", "b"]


def test_a_column_of_the_wrong_kind_is_refused(tree, students):
    with pytest.raises(sg.SegmentError, match="'first_term_gpa' should hold numbers"):
        tree.predict(students.with_columns(first_term_gpa=pl.col("college")))


def test_drift(tree, students):
    assert tree.drift(students)["psi"].sum() == pytest.approx(0)
    assert tree.drift(students.with_columns(pl.col("first_term_gpa") - 1))["psi"].sum() > 0.25


def grown_on(path, cells, **settings):
    """A tree in which each of the cells has a leaf of its own."""
    path.write_text("x|y\n" + "".join(f"{cell}|{i}.5\n" for i, cell in enumerate(cells)) * 100, encoding="utf-8")
    return sg.tree(path, "y", continuous="y", **settings)


@pytest.mark.parametrize("cells", [["50%", "100%"], ["$0", "$500"], ["$1,000", "$2,000", "$3,000"], ["1,5", "2,5"]])
def test_formatted_numbers_score_as_they_trained(tmp_path, cells):
    tree = grown_on(tmp_path / "d.csv", cells, ordinal="x")
    assert tree.predict(tmp_path / "d.csv")["prediction"][: len(cells)].to_list() == [
        i + 0.5 for i in range(len(cells))
    ]


def scored(tree, path, text, **reading):
    path.write_text(text, encoding="utf-8")
    return tree.predict(path, **reading)["prediction", "fallback"].rows()


def test_an_open_number_goes_by_training_and_the_separator_and_never_by_its_neighbours(tmp_path):
    tree, later = grown_on(tmp_path / "d.csv", ["0,5", "1.500", "2.500,5"]), tmp_path / "later.csv"
    assert scored(tree, later, "x|z\n1.500|a\n") == [(1.5, False)]
    assert scored(tree, later, "x,z\n0.25,a\n1500.000,a\n1.500,a\n") == [(0.5, False), (1.5, False), (1.5, False)]
    for misleading in ("x|z\n1.500|a\n0.25|a\n", "x\tz\n1.500\t0.25\n"):
        with pytest.raises(sg.SegmentError, match="'x' holds numbers such as '1.500'.*decimal="):
            scored(tree, later, misleading)
    tree = grown_on(tmp_path / "d.csv", [500, 1500, 2500])
    assert scored(tree, later, 'x,z\n"1,500",a\n') == [(1.5, False)]
    assert scored(tree, later, "x;z\n1,500;a\n") == [(0.5, False)]
    assert scored(tree, later, "x;z\n1.500;0,5\n") == [(1.5, False)]  # alone it would be refused, so it has one score
    with pytest.raises(sg.SegmentError, match="decimal="):
        scored(tree, later, "x;z\n1.500;a\n")


def test_another_country_s_thousands_are_not_taken_for_decimals(tmp_path):
    tree = grown_on(tmp_path / "d.csv", ["$500", "$1,500", "$2,500"])
    for cell in ("2.500", "2.500 $"):
        with pytest.raises(sg.SegmentError, match="decimal="):
            scored(tree, tmp_path / "a.csv", f"x;z\n{cell};a\n987;a\n")


def test_an_open_date_goes_by_training(tmp_path):
    tree, later = grown_on(tmp_path / "d.csv", ["15/01/2024", "15/06/2024", "15/12/2024"]), tmp_path / "later.csv"
    assert scored(tree, later, "x,z\n12/01/2024,a\n") == [(0.5, False)]
    assert scored(tree, later, "x,z\n12/14/2024,a\n") == [(2.5, False)]
    with pytest.raises(sg.SegmentError, match="dmy or ymd"):
        scored(tree, later, "x,z\n24-06-15,a\n")
    for misleading in ("x,z\n12/01/2024,12/25/2024\n", "x,z\n12/01/2024,a\n12/25/2024,a\n"):
        with pytest.raises(sg.SegmentError, match="'12/01/2024'.*date_order="):
            scored(tree, later, misleading)
        assert scored(tree, later, misleading, date_order="mdy")[0] == (2.5, False)


@pytest.mark.parametrize(
    ("trained", "cell", "prediction", "flagged"),
    [
        (["0.1%", "0.7%", "1.4%"], "0.7%", 1.5, False),
        (["0.1%", "0.7%", "1.4%"], "0.7", 1.5, False),
        (["0.1%", "0.7%", "1.4%"], "0.007", 0.5, True),
        (["7%", "50%", "90%"], "50", 1.5, False),
        (["7%", "50%", "90%"], "0.5", 0.5, True),
        (["0.07", "0.5", "0.9"], "7%", 0.5, False),
        (["0.07", "0.5", "0.9"], "0.5%", 0.5, True),
        (["30 min", "66 min", "180 min"], "1.1 hr", 1.5, False),
        (["30 min", "66 min", "180 min"], "0.5167 hrs", 1.5, True),
        (["5 mm", "15 mm", "25 mm"], "1.45 cm", 1.5, False),
        (["30", "66", "180"], "1 hr", 0.5, True),
        (["$ -", "$5", "$1,200"], "USD 1,200", 2.5, False),
        (["-$5", "$0", "$1,200"], "-", 1.5, False),
        (["-5", "0", "1200"], "€ -", 1.5, False),
        (["1", "2", "3", ""], "2 furlongs", 3.5, True),
        (["1", "2", "3", ""], "n/a", 3.5, False),
        (["1:00:00", "25:00:00", "49:00:00"], "1 day, 1:00:00", 1.5, False),
        (["1:00:00", "25:00:00", "49:00:00"], "25 hr", 1.5, False),
        (["1:00:00", "25:00:00", "49:00:00"], "25", 0.5, True),
        (["a", "b", ""], ".a", 2.5, False),
    ],
)
def test_another_form_is_converted_if_that_is_certain_and_else_flagged(tmp_path, trained, cell, prediction, flagged):
    tree = grown_on(tmp_path / "d.csv", trained)
    assert scored(tree, tmp_path / "a.csv", f"x|z\n{cell}|a\n") == [(prediction, flagged)]
    among_others = scored(tree, tmp_path / "a.csv", "x|z\n" + "".join(f"{each}|a\n" for each in [cell, *trained]))
    assert among_others == [(prediction, flagged), *((i + 0.5, False) for i in range(len(trained)))]


@pytest.mark.parametrize(("trained", "cell"), [("$", "€5"), (" min", "5 kg"), ("%", "$5")])
def test_a_unit_that_does_not_convert_is_refused(tmp_path, trained, cell):
    tree = grown_on(tmp_path / "d.csv", [f"{n}{trained}" for n in (3, 5, 9)])
    with pytest.raises(sg.SegmentError, match=f"'x' holds values in .* such as '{re.escape(cell)}'"):
        scored(tree, tmp_path / "a.csv", f"x|z\n{cell}|a\n")


def test_a_model_without_a_flag_refuses_a_doubtful_scale(tmp_path):
    (path := tmp_path / "d.csv").write_text("x\n" + "".join(f"{n / 2}%\n" for n in range(200)))
    for model in (sg.discretize(path), sg.cluster(path, method="kmeans", k=2)):
        assert model.predict(sg.read(path)).equals(model.predict(path))
        with pytest.raises(sg.SegmentError, match="'x' has values that cannot be converted for certain"):
            model.predict(sg.read(path) / 100)


def test_a_doubt_flags_only_the_rows_whose_path_meets_it():
    data = pl.DataFrame({"g": [*"aabbb"] * 100, "x": [1, 3, 1, 2, 3] * 100, "y": [0.5, 1.5, 9.5, 9.5, 9.5] * 100})
    later = pl.DataFrame({"g": [*"aba"], "x": ["few", "few", "1"]})
    assert sg.tree(data, "y").predict(later)["fallback"].to_list() == [True, False, False]


def test_percent_cells_and_fractions_are_one_scale(tmp_path):
    fractions = pl.DataFrame({"x": [0.07, 0.5, 0.9] * 100, "y": [0.5, 1.5, 2.5] * 100})
    fractions.write_excel(tmp_path / "d.xlsx", column_formats={"x": "0%"})
    expected = [(y, False) for y in fractions["y"]]
    trees = (
        grown_on(tmp_path / "d.csv", ["7%", "50%", "90%"]),
        sg.tree(fractions, "y"),
        sg.tree(tmp_path / "d.xlsx", "y"),
    )
    for tree in trees:
        for name in ("d.csv", "d.xlsx"):
            assert tree.predict(tmp_path / name)["prediction", "fallback"].rows() == expected


def test_single_precision_is_what_it_prints_as_on_every_path(tmp_path):
    double = pl.DataFrame({"x": np.tile(np.arange(13, 43) / 10, 30)}).with_columns(y=pl.col("x") <= 2.7)
    single, tree = double.cast({"x": pl.Float32}), sg.tree(double, "y", method="cart").split(0, "x", cuts=[2.7])
    single.to_pandas().to_stata(tmp_path / "d.dta")
    single.write_parquet(tmp_path / "d.parquet")
    as_objects = pd.DataFrame({"x": pd.Series(list(single["x"].to_numpy()), dtype=object)})
    decimals = double.cast({"x": pl.Decimal(30, 25)}).with_columns(double["x"].cast(pl.String).cast(pl.Decimal(30, 25)))
    for data in (single, single.to_pandas(), as_objects, decimals, tmp_path / "d.dta", tmp_path / "d.parquet"):
        assert tree.predict(data).equals(tree.predict(double))
    assert sg.tree(single, "y").tables["nodes"].equals(sg.tree(double, "y").tables["nodes"])


def test_codes_with_a_point_stay_apart(tmp_path):
    tree, later = grown_on(tmp_path / "d.csv", ["1.1", "1.10", "2.50", "3"], nominal="x"), tmp_path / "a.csv"
    assert scored(tree, later, "x\n1.1\n1.10\n3.0\n") == [(0.5, False), (1.5, False), (3.5, False)]
    assert scored(tree, later, "x\n2.5\n")[0][1]
    assert tree.predict(pl.DataFrame({"x": [1.1, 2.5, 3]}))["fallback"].to_list() == [True, False, False]


def test_a_single_precision_code_survives_widening():
    data = pl.DataFrame({"x": pl.Series([0.1, 0.2] * 100, dtype=pl.Float32), "y": [*"ab"] * 100})
    assert not sg.tree(data, "y").predict(data.cast({"x": pl.Float64}))["fallback"].any()
