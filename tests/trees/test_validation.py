from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import segment as sg
from helpers import messy, shape
from segment.sources.folds import folds_of
from segment.trees import pruning
from segment.trees.options import in_cases
from segment_growers.subtrees import best_subtree


def test_a_test_sample_is_scored_by_this_tree(students):
    training, test = students.head(3000), students.tail(1000)
    tree = sg.tree(training, "retained")
    result, scores, left = tree.validate(test=test), tree.predict(test), test["retained"] == "no"
    assert result.stats["risk"] == pytest.approx((scores["prediction"] != test["retained"]).mean())
    assert result.stats["auc"] == pytest.approx(roc_auc_score(left, scores["p_no"]))
    rates = dict(scores.with_columns(left=left).group_by("node").agg(pl.col("left").mean()).rows())
    assert dict(result.tables["segments"]["node", "held_out_rate"].rows()) == pytest.approx(rates)


@pytest.mark.parametrize("target", ["binary", "continuous"])
def test_cross_validation_equals_regrowing_by_hand(target):
    # Numbers of few values have the same bins in every fold.
    data = messy(1, 900, target).with_columns(pl.col(pl.Float64).exclude("y").fill_nan(None).rank() // 130 + 0.5)
    tree, loss = sg.tree(data, "y"), 0
    for training, held_out in folds_of(tree._held.sample, 4, 0):
        inside, outside = (data[part.rows] for part in (training, held_out))
        assert inside.height + outside.height == data.height
        limits = {"min_parent": in_cases(100, training), "min_child": in_cases(50, training)}
        found = sg.tree(inside, "y", **limits).predict(outside)["prediction"]
        loss += ((found - outside["y"]) ** 2 if target == "continuous" else found != outside["y"]).sum()
    assert tree.validate(folds=4).stats["risk"] == pytest.approx(loss / data.height)


def test_held_out_figures_expose_a_tree_grown_on_noise():
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(1500, 12))).with_columns(y=rng.random(1500) < 0.3)
    tree = sg.tree(data, "y", adjust="none", alpha_split=0.5, min_child=15, min_parent=30)
    result = tree.validate()
    top = result.tables["segments"].head(4)
    assert tree.stats["auc"] > 0.65
    assert result.stats["auc"] == pytest.approx(0.5, abs=0.05)
    assert top["rate"].mean() > 0.55
    assert top["held_out_rate"].mean() < 0.42
    assert result.tables["splits"]["recurrence"].mean() < 0.5


def test_a_real_split_recurs_and_has_a_wilson_interval(tree):
    result = tree.validate()
    assert result.tables["splits"]["recurrence"][0] == 1
    top = result.tables["segments"].row(0, named=True)
    interval = stats.binomtest(round(top["rate"] * top["n"]), top["n"]).proportion_ci(method="wilson")
    assert (top["low"], top["high"]) == pytest.approx(interval)
    assert result.tables["segments"]["held_out_n"].sum() == pytest.approx(4000)
    assert result.stats["lift"] > 2
    assert "10-fold" in str(result)


def test_an_aggregated_table_is_validated_as_its_cases(students):
    cases = students.select("load", "housing", "college", "retained")
    counts = cases.group_by(cases.columns).len().sort(cases.columns)
    aggregated = sg.tree(counts, "retained", frequency="len").validate().stats
    assert aggregated["n"] == pytest.approx(4000)
    assert aggregated["auc"] == pytest.approx(sg.tree(cases, "retained").validate().stats["auc"], abs=0.02)


def subtrees(tree, node=0):
    children = tree.nodes[node].children
    below = [sum(parts, ()) for parts in product(*(subtrees(tree, child) for child in children))] if children else []
    return [(node,), *below]


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_pruning_equals_trying_every_subtree(target):
    tree = sg.tree(messy(2, 1500, target), "y", min_child=25, min_parent=50)._record.grown()
    every, risk, misfit = [list(leaves) for leaves in subtrees(tree)], tree.losses[:, 0], tree.deviance
    for cp in (0, 0.002, 0.01, 0.05, 0.3):
        best = min(every, key=lambda leaves: (round(risk[leaves].sum() + cp * risk[0] * len(leaves), 6), len(leaves)))
        pruned = pruning.prune_at(tree, cp, tree.response.loss)
        assert sorted(pruned.n[pruned.leaves]) == sorted(tree.n[best])
    for most in (1, 2, 5, 9):
        found = best_subtree(tree, most)
        least = min(misfit[leaves].sum() for leaves in every if len(leaves) <= most)
        assert found.deviance[found.leaves].sum() == pytest.approx(least)


def test_the_standard_error_rule(students):
    tree = sg.tree(students, "retained", adjust="none", min_child=20, min_parent=40)
    pruned = tree.prune()
    steps = pruned.tables["pruning"]
    best = steps.row(steps["held_out_risk"].arg_min(), named=True)
    within = steps.filter(pl.col("held_out_risk") <= best["held_out_risk"] + best["held_out_se"])
    assert pruned.stats["leaves"] == within["leaves"].min() < tree.stats["leaves"]
    assert shape(sg.tree(students, "retained", adjust="none", min_child=20, min_parent=40, prune=True)) == shape(pruned)
    assert tree.prune(se=0).stats["leaves"] >= pruned.stats["leaves"]


@pytest.mark.parametrize("most", [1, 2, 5, 12])
def test_max_leaves(students, most):
    assert sg.tree(students, "retained", max_leaves=most).stats["leaves"] == most


def test_competitors_start_with_the_chosen_split(tree):
    rivals = tree.competitors(1)
    node = tree.tables["nodes"].row(1, named=True)
    assert rivals["column", "statistic", "chosen"].row(0) == (node["split_by"], node["statistic"], True)
    assert rivals["log10_p"].is_sorted()


def test_steering_returns_new_trees(tree, students):
    before = shape(tree)
    steered = tree.prune(0).split(0, "unmet_need", cuts=[5000]).split(1, "college", groups=[["Arts", "Health"]])
    steered = steered.split(2, "first_term_gpa")
    rules = steered.tables["nodes"]["rule"].to_list()
    assert rules[1:5] == [
        "unmet_need is up to 5000",
        "unmet_need is over 5000",
        "unmet_need is missing",
        "unmet_need is up to 5000 and (college is Arts or Health)",
    ]
    leaves = steered.tables["nodes"].drop_nulls("stop_reason")["id", "n"].rows()
    assert sorted(steered.predict(students)["node"].value_counts().rows()) == leaves
    assert shape(tree) == before
    assert steered.validate(test=students).stats["risk"] == pytest.approx(steered.stats["risk"])


def test_cuts_by_hand_on_dates_and_ordered_categories(tree):
    assert (
        tree.split(0, "registered", cuts=["2025-07-01"]).tables["nodes"]["rule"][2] == "registered is after 2025-07-01"
    )
    rules = tree.split(0, "family_income", cuts=["middle"]).tables["nodes"]["rule"].to_list()
    assert rules[1:] == ["family_income is low or middle", "family_income is high", "family_income is missing"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.prune(999), "no node 999"),
        (lambda tree: tree.split(0, "age", cuts=[200]), "no rows with 'age is over 200'"),
        (lambda tree: tree.split(0, "college", cuts=[1]), "divide it with groups="),
        (lambda tree: tree.split(0, "family_income", groups=[["low", "high"]]), "neighbours"),
        (lambda tree: tree.split(0, "colege"), "Did you mean 'college'"),
        (lambda tree: tree.validate(folds=1), "from 2"),
    ],
)
def test_bad_steering(tree, change, message):
    with pytest.raises(sg.SegmentError, match=message):
        change(tree)


def test_a_loaded_tree_takes_its_training_data(tree, students, tmp_path):
    tree.save(tmp_path / "m.json")
    with pytest.raises(sg.SegmentError, match="data="):
        sg.load(tmp_path / "m.json").validate()
    with pytest.raises(sg.SegmentError, match="not grown on"):
        sg.load(tmp_path / "m.json").validate(data=students.head(3000))
    assert sg.load(tmp_path / "m.json").validate(data=students).stats == tree.validate().stats
