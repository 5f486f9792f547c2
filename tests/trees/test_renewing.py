"""Growing below a split by hand, validating a steered tree, and next term's rows. All data is synthetic."""

import numpy as np
import polars as pl
import pytest

import segment as sg
from helpers import shape


@pytest.mark.parametrize("method", ["chaid", "cart"])
def test_grow_is_the_method_on_the_node_s_rows(students, method):
    steered = sg.tree(students, "retained", method=method, max_depth=3).prune(0).split(0, "age", cuts=[20])
    below = sg.tree(students.filter(pl.col("age") <= 20), "retained", method=method, max_depth=2)
    grown = steered.grow(1)
    assert sorted(grown.tables["segments"].filter(pl.col("node") != 2)["n"]) == sorted(below.tables["segments"]["n"])
    assert (grown.stats["depth"], steered.grow(1, max_depth=1).stats["depth"]) == (3, 2)


def test_a_column_that_was_left_out_serves_only_the_split_by_hand(students, tmp_path):
    tree = sg.tree(students, "retained", exclude="first_term_gpa").split(0, "first_term_gpa", cuts=[3]).grow(1)
    assert tree.tables["nodes"]["split_by"].to_list().count("first_term_gpa") == 1
    tree.save(tmp_path / "t.json")
    assert sg.load(tmp_path / "t.json").validate(3, data=students).stats == tree.validate(3).stats
    with pytest.raises(sg.SegmentError, match="no predictor 'retained'"):
        tree.split(0, "retained")


def test_folds_keep_the_split_by_hand_and_regrow_the_rest():
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(1500, 10))).with_columns(y=rng.random(1500) < 0.3)
    loose = sg.tree(data, "y", adjust="none", alpha_split=0.5, min_child=15, min_parent=30, max_depth=4)
    tree = loose.split(0, "column_0", cuts=[0]).grow(1).grow(2)
    result = tree.validate()
    assert (tree.stats["auc"] > 0.65, result.stats["auc"]) == (True, pytest.approx(0.5, abs=0.05))
    recurrence = result.tables["splits"]["recurrence"]
    assert (recurrence[0], recurrence[1:].mean() < 0.6) == (1, True)
    assert "Each fold kept the changes by hand and the splits above them (1 split)" in " ".join(result.notes)


def test_a_node_that_was_pruned_by_hand_stays_a_leaf_in_the_folds(students):
    tree = sg.tree(students, "retained", max_leaves=8).prune(1)
    row = tree.validate().tables["segments"].filter(node=1).row(0, named=True)
    assert (row["held_out_n"], row["held_out_rate"]) == pytest.approx((row["n"], row["rate"]))


def test_refresh_counts_new_rows_in_the_same_segments(tree, tmp_path):
    new = sg.example("retention").sample(1500, seed=0).filter(pl.col("first_term_gpa") > 2)
    fresh = tree.name({1: "Struggling"}).refresh(new)
    rates = new.group_by(tree.predict(new)["node"]).agg((pl.col("retained") == "no").mean())
    assert dict(fresh.tables["segments"].filter(pl.col("n") > 0)["node", "rate"].rows()) == pytest.approx(
        dict(rates.rows())
    )
    assert fresh.predictions["p_no"][1] == pytest.approx((new["retained"] == "no").mean())
    assert (fresh.predictions["segment"][1], fresh.tables["nodes"]["statistic"].count()) == ("Struggling", 0)
    fresh.save(tmp_path / "t.json")
    sg.load(tmp_path / "t.json").report(tmp_path / "r.html", data=new)
    assert "No row is in nodes 1" in (tmp_path / "r.html").read_text()
    assert fresh.grow(2).stats["n"] == new.height


def test_a_refreshed_tree_of_times_has_the_new_times():
    data, roles = (
        sg.example("enrolment"),
        {"time": "terms", "event": "dropped out", "censored": "enrolled", "horizon": 3},
    )
    halved = data.with_columns(pl.col("terms") / 2)
    fresh = sg.tree(data, "status", "load", **roles).refresh(halved)
    assert fresh.tables["curves"].equals(sg.tree(halved, "status", "load", **roles).tables["curves"])


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "cart", "prune": True, "costs": {"no": {"yes": 3}}, "exclude": "age"},
        {"max_leaves": 5, "force_first": "housing", "weight": "age", "nominal": "first_term_gpa"},
        {"treatment": "first_generation", "adjust": "none", "predictors": ["load", "college", "age"]},
    ],
)
def test_regrow_repeats_the_recipe(students, settings, tmp_path):
    sg.tree(students.head(2000), "retained", unit="students", **settings).save(tmp_path / "t.json")
    again = sg.load(tmp_path / "t.json").regrow(students.tail(2000))
    fresh = sg.tree(students.tail(2000), "retained", event="no", unit="students", **settings)
    assert str(again).endswith(str(fresh).split("\n\n", 1)[1])


def test_regrow_says_which_segments_are_found_again(tree, students):
    leaves = tree.stats["leaves"]
    assert f"{leaves} segments, this one finds {leaves} again" in tree.regrow(students).page().findings[0]
    by_load = students.with_columns(retained=pl.when(load="part-time").then(pl.lit("no")).otherwise(pl.lit("yes")))
    assert tree.regrow(by_load).page().findings[1] == "The first split was by first_term_gpa, and is now by load."


def test_regrow_keeps_the_event_and_says_what_differs(students):
    mostly_left = students.filter((pl.col("retained") == "no") | (pl.int_range(4000) < 300)).rename(str.upper)
    again = sg.tree(students, "retained").prune(1).regrow(mostly_left)
    assert (again.stats["event"], "were not repeated: pruned at node 1" in " ".join(again.notes)) == ("no", True)


@pytest.mark.parametrize("lazy", [False, True])
def test_one_class_against_the_rest(students, lazy):
    data = students.drop("student_id").with_columns(
        pl.col("college").replace_strict({"Arts": 1, "Health": 2}, default=3)
    )
    data = data.with_columns(college=pl.when(pl.col("age") > 21).then(1).otherwise("college"))
    tree = sg.tree(data.lazy() if lazy else data, "college", "*", event=1, versus="rest", exclude="*GPA")
    by_hand = data.with_columns(pl.col("college") == 1).drop("first_term_gpa", "high_school_gpa")
    assert shape(tree) == shape(sg.tree(by_hand, "college"))
    assert tree.predict(data).columns[2:4] == ["p_1", "p_not 1"]
    assert tree.validate(test=data).stats["auc"] == pytest.approx(tree.stats["auc"])
    for wrong, message in (({"versus": "rest"}, "event="), ({"exclude": "*none*"}, "matches")):
        with pytest.raises(sg.SegmentError, match=message):
            sg.tree(data, "college", nominal="college", **wrong)
