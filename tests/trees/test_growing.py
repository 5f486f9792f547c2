import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

import segment as sg
from helpers import messy, shape
from segment.columns.ranks import bin_by_rank
from segment.columns.rounding import roundest, tidy


@pytest.mark.parametrize("seed", range(40))
def test_binning_equals_the_mid_rank_formula(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=rng.integers(2, 200)).round(seed % 3)
    times, intervals = rng.integers(1, 5, len(values)), int(rng.integers(2, 15))
    for frequency in (None, times.astype(float)):
        repeated = values if frequency is None else np.repeat(values, times)
        slow = (2 * intervals * stats.rankdata(repeated)).astype(int) // (2 * len(repeated) + 2)
        bins = bin_by_rank(
            np.append(values, np.nan), None if frequency is None else np.append(frequency, 9), intervals, False
        )
        assert bins.tops.tolist() == [repeated[slow == number].max() for number in np.unique(slow)]
        assert bins.codes[-1] == len(bins.tops)


def test_a_few_values_stay_apart_unless_declared_continuous():
    x = np.repeat([0, 1, 2], [1900, 30, 70])
    data = pl.DataFrame({"x": x, "y": x == 1})
    assert sg.tree(data, "y", min_child=20).tables["nodes"]["n"].to_list() == [2000, 1900, 30, 70]
    assert sg.tree(data, "y", min_child=20, continuous="x").tables["nodes"]["n"].to_list() == [2000, 1900, 100]


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_nodes_hold_exactly_the_rows_that_scoring_sends_there(target):
    data = messy(3, 2000, target)
    tree = sg.tree(data, "y", min_child=20, min_parent=40)
    scores, nodes = tree.predict(data), tree.tables["nodes"]
    assert sorted(scores["node"].value_counts().rows()) == nodes.drop_nulls("stop_reason")["id", "n"].rows()
    assert not scores["fallback"].any()
    wrong = (scores["prediction"] - data["y"]) ** 2 if target == "continuous" else scores["prediction"] != data["y"]
    loss = wrong.cast(pl.Float64).to_numpy()
    assert (tree.stats["risk"], tree.stats["risk_se"]) == pytest.approx((loss.mean(), loss.std() / np.sqrt(len(loss))))


def test_printed_cuts_are_the_real_cuts():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=5000) * 1000
    tree = sg.tree(pl.DataFrame({"x": x, "y": np.log(x) + rng.normal(size=5000)}), "y")
    for rule, n in tree.tables["nodes"]["rule", "n"].rows()[1:]:
        low, high = re.fullmatch(r"x is(?: over (\S+))?(?: up to (\S+))?", rule).groups()
        assert ((x > float(low or "-inf")) & (x <= float(high or "inf"))).sum() == n
        assert max(len(low or ""), len(high or "")) <= 8


def test_round_numbers():
    assert roundest(2.13, 2.48, 2.305) == 2.3
    assert roundest(947, 1213, 1080) == 1000
    assert roundest(-0.2, 3, 1.4) == 0
    assert roundest(5, 6, 5.5) == 5
    assert tidy(8, 8, 12) == 8
    assert tidy((1.1 + 1.2) / 2, 1.1, 1.2) == 1.15
    assert tidy(25.7368154756, 25.7368154756, 25.75) == 25.74
    assert 0.1 < tidy(float(np.float32(0.1)), float(np.float32(0.1)), float(np.float32(0.2))) < 0.2
    assert tidy(-np.inf, -np.inf, 3.5) == 2


def test_rules_are_simplified_along_the_path():
    x = np.arange(4000) % 100
    data = pl.DataFrame({"x": x, "y": np.random.default_rng(0).random(4000) < x / 100})
    rules = sg.tree(data, "y", max_leaves=6).tables["nodes"]
    assert rules["depth"].max() > 1
    assert all(rule.count("x is") == 1 for rule in rules["rule"][1:])


def test_dates_are_cut_at_dates():
    days = [dt.date(2025, 1, 1) + dt.timedelta(day % 100) for day in range(2000)]
    data = pl.DataFrame({"joined": days, "y": [day > dt.date(2025, 2, 19) for day in days]})
    tree = sg.tree(data, "y")
    assert tree.tables["nodes"]["rule"].to_list()[1:] == [
        "joined is 2025-02-19 or earlier",
        "joined is after 2025-02-19",
    ]
    later = pl.DataFrame({"joined": ["19 Feb 2025 23:30", "2025/02/20"]})
    assert tree.predict(later)["prediction"].to_list() == [False, True]


def test_fractional_frequencies_are_counts_only_as_in_spss():
    data = messy(4).with_columns(f=0.4)
    assert sg.tree(data, "y", frequency="f", adjust="spss").stats["n"] == pytest.approx(0.4 * data.height)
    assert shape(sg.tree(data, "y", frequency="f")) == shape(sg.tree(data.drop("f"), "y"))


def test_limits_as_shares():
    data = messy(5, 1100).head(1000)
    expected = shape(sg.tree(data, "y", min_parent=200, min_child=70))
    assert shape(sg.tree(data, "y", min_parent=0.2, min_child="7%")) == expected
    assert min(n for _, n, _ in expected) >= 70


def test_force_first(students):
    assert sg.tree(students, "retained", force_first="college").tables["nodes"]["split_by"][0] == "college"
    with pytest.raises(sg.SegmentError, match="not a predictor"):
        sg.tree(students, "retained", force_first="retained")


def test_what_is_left_out_is_counted_and_explained():
    data = (
        messy(6)
        .with_row_index("customer_id")
        .with_columns(extra=pl.col("count"), same=1, nothing=None, name=pl.format("n{}", "customer_id"))
    )
    data = data.with_columns(pl.when(pl.col("customer_id") >= 7).then("y").alias("y"))
    tree = sg.tree(data, "y", exclude="extra")
    assert tree.tables["left_out"].rows() == [
        ("7 rows", "no value for y"),
        ("extra", "excluded"),
        ("customer_id", "identifier"),
        ("same", "constant"),
        ("nothing", "empty"),
        ("name", "identifier"),
    ]
    assert "customer_id" in sg.tree(data, "y", ["customer_id", "amount"]).tables["predictors"]["column"]


def test_a_leak_is_pointed_out(students):
    assert not any("all but equals" in note for note in sg.tree(students, "retained").notes)
    leaky = students.with_columns(credits_next_year=(pl.col("retained") == "yes") * pl.col("age"))
    for model in (
        *(sg.tree(data, "retained") for data in (leaky, leaky.lazy())),
        *(sg.discretize(data, target="retained") for data in (leaky, leaky.lazy())),
        sg.compare(leaky, "retained", folds=2),
    ):
        assert str(model).splitlines()[3].startswith("- credits_next_year all but equals")
        assert model.notes[0].startswith("credits_next_year all but equals")


@pytest.mark.parametrize(
    ("sizes", "event"), [((700, 300, 1), "b"), ((700, 300, 9), "b"), ((700, 300, 10), "c"), ((8, 6, 4), "c")]
)
def test_a_handful_is_never_the_default_event(sizes, event):
    data = pl.DataFrame({"y": np.repeat([*"abc"], sizes)}).with_row_index("x")
    assert sg.tree(data, "y").stats["event"] == sg.tree(data.lazy(), "y").stats["event"] == event
    assert sg.confusion(data["y"], data["y"])._record.event == "abc".index(event)
    assert any("handful" in note for note in sg.tree(data, "y").notes) == (event == "b")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pl.DataFrame({"x": [1], "y": ["a"]}), "pure"),
        (pl.DataFrame({"x": range(200), "y": [0.1] * 200}), "pure"),
        (pl.DataFrame({"x": [1, 2], "y": ["a", "b"]}), "too small"),
        (pl.DataFrame({"x": [None] * 200, "y": ["a", "b"] * 100}), "no usable predictor"),
        (pl.DataFrame({"y": ["a", "b"] * 100}), "no usable predictor"),
        (pl.DataFrame({"x": [1, 1, 2, 2] * 50, "y": ["a", "b"] * 100}), "no significant split"),
    ],
)
def test_a_lone_root_says_why(data, reason, tmp_path):
    tree = sg.tree(data, "y")
    assert reason in tree.tables["nodes"]["stop_reason"].item()
    assert reason in str(tree)
    assert tree.predict(data).height == data.height
    tree.draw(tmp_path / "tree.svg")
    tree.report(tmp_path / "report.html")


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_the_scale_of_the_target_changes_nothing(scale, shift):
    data = messy(7, target="continuous")
    assert shape(sg.tree(data.with_columns(pl.col("y") * scale + shift), "y")) == shape(sg.tree(data, "y"))


def test_infinite_predictors_go_to_the_ends():
    x = np.repeat([-np.inf, 1, 2, np.inf], 100)
    data = pl.DataFrame({"x": x, "y": np.repeat([*"abab"], 100)})
    assert sg.tree(data, "y").predict(data)["prediction"].equals(data["y"], check_names=False)


def test_costs_and_priors_change_the_prediction_but_not_a_chaid_tree(students, tree):
    costly = sg.tree(students, "retained", costs={"no": {"yes": 4}})
    nodes = costly.tables["nodes"]
    assert shape(costly) == shape(tree)
    assert (nodes["prediction"] == "no").equals(nodes["p_no"] >= 0.2, check_names=False)
    table = costly.tables["classification"]
    assert costly.stats["risk"] == pytest.approx((4 * table["predicted_yes"][0] + table["predicted_no"][1]) / 4000)
    balanced = sg.tree(students, "retained", priors="equal")
    assert balanced.stats["risk"] == pytest.approx(1 - balanced.tables["classification"]["correct"].mean())


def test_gains(tree, students):
    gains, events = tree.tables["gains"], (students["retained"] == "no").sum()
    assert gains["index"].is_sorted(descending=True)
    assert gains["gain"].to_list() == pytest.approx((gains["events"] / events).to_list())
    assert gains["cum_rate"].to_list() == pytest.approx((gains["cum_events"] / gains["cum_n"]).to_list())
    assert gains["cum_share", "cum_gain", "cum_index"].row(-1) == pytest.approx((1, 1, 1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "retaned"}, "Did you mean 'retained'"),
        ({"event": "maybe"}, "no class 'maybe'.*no or yes"),
        ({"min_child": -1}, "min_child cannot be -1"),
        ({"max_dept": 2}, "Did you mean 'max_depth'"),
        ({"adjust": "holm"}, "full, spss or none"),
        ({"method": "c50"}, "chaid"),
        ({"nominal": "age", "continuous": "age"}, "both nominal and continuous"),
        ({"continuous": "college"}, "should hold numbers"),
        ({"ordinal": {"load": ["full-time"]}}, "lack 'part-time'"),
        ({"predictors": ["retained"]}, "two roles"),
        ({"target": "first_term_gpa", "event": 4}, "continuous"),
        ({"target": "student_id"}, "4,000 classes"),
        ({"target": "registered"}, "dates"),
        ({"frequency": "college"}, "should hold numbers"),
    ],
)
def test_bad_input_gets_one_clear_error(students, settings, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.tree(students, **{"target": "retained"} | settings)


def test_a_target_of_a_few_whole_numbers_must_be_explained():
    data = messy(8, target="classes").with_columns(pl.col("y").replace_strict({"low": 1, "mid": 2, "top": 3}))
    with pytest.raises(sg.SegmentError, match="classes or amounts"):
        sg.tree(data, "y")
    assert sg.tree(data, "y", event=3).predict(data).columns == ["node", "prediction", "p_1", "p_2", "p_3", "fallback"]
    assert sg.tree(data, "y", continuous="y").predict(data).columns == ["node", "prediction", "fallback"]
    assert sg.tree(data, "y", ordinal="y").tables["nodes"]["df"][0] < 6


def test_an_outcome_spelt_na_is_missing_unless_declared():
    data = pl.DataFrame({"x": range(300), "y": ["stayed", "left", "NA"] * 100})
    assert sg.tree(data, "y").tables["left_out"].rows() == [("100 rows", "no value for y")]
    assert sg.tree(data, "y", nominal="y").stats["n"] == 300
