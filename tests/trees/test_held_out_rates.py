"""Are held-out rates nearer the truth than training rates? All data is synthetic; `pytest -s` prints the figures."""

import numpy as np
import polars as pl
import pytest

import segment as sg


def planted(seed, size, strength, rows=2000):
    """A segment of `size` rows leaves at the rate `strength`, and the rest at 20%. Eight other columns are noise."""
    rng = np.random.default_rng(seed)
    inside = np.arange(rows) < size
    truth = np.where(inside, strength, 0.2)
    data = pl.DataFrame(rng.normal(size=(rows, 8)))
    return data.with_columns(group=np.where(inside, "in", "out"), y=rng.random(rows) < truth), truth


def errors(size, strength, runs, **settings):
    """The mean distance of the segments' training rates from the truth, and that of their held-out rates."""
    found = []
    for seed in range(runs):
        data, truth = planted(seed, size, strength)
        tree = sg.tree(data, "y", event=True, **settings)
        true = tree.predict(data).with_columns(truth=truth).group_by("node").agg(pl.col("truth").mean())
        segments = tree.validate().tables["segments"].join(true, "node")
        found += (segments["rate", "held_out_rate"].to_numpy() - segments["truth"].to_numpy()[:, None]).tolist()
    training, held_out = np.abs(found).mean(0)
    print(f"\n{size} rows at {strength:.0%} {settings}: training {training:.1%}, held out {held_out:.1%}")
    return training, held_out


@pytest.mark.parametrize(("size", "strength"), [(52, 0.5), (52, 0.9), (300, 0.35), (300, 0.9)])
def test_they_are_nearer_the_truth_where_some_splits_are_luck(size, strength):
    training, held_out = errors(size, strength, 8, adjust="none")
    assert held_out < 0.8 * training


@pytest.mark.parametrize(("size", "strength"), [(52, 0.5), (52, 0.9), (300, 0.35), (300, 0.9)])
def test_they_are_about_as_near_where_the_splits_are_real(size, strength):
    training, held_out = errors(size, strength, 20)
    assert held_out < training + 0.005


@pytest.mark.parametrize("seed", range(4))
def test_a_segment_at_the_size_limit_survives_validation_and_pruning(seed):
    data, _ = planted(seed, 52, 0.9)
    top = sg.tree(data, "y", event=True).validate().tables["segments"].row(0, named=True)
    assert (top["n"], top["remark"]) == (52, "")
    assert top["held_out_rate"] == pytest.approx(top["rate"], abs=0.1)
    assert sg.tree(data, "y", event=True, prune=True).stats["leaves"] == 2


def test_a_lucky_segment_is_called_unstable():
    tree = sg.tree(planted(0, 0, 0)[0], "y", event=True, adjust="none", alpha_split=0.5)
    remarks = tree.validate().tables["segments"]["remark"]
    assert remarks.str.starts_with("unstable").mean() > 0.7
    assert "unstable: found in" in str(tree)


def test_a_test_sample_shows_its_own_counts_and_marks_only_real_changes():
    tree = sg.tree(planted(0, 300, 0.9)[0], "y", event=True)
    changed = tree.validate(test=planted(1, 200, 0.6)[0]).tables["segments"]
    assert changed["n", "held_out_n", "remark"].rows() == [(300, 200, "lower than in training"), (1700, 1800, "")]
    assert changed["held_out_low"][0] < 0.6 < changed["held_out_high"][0]
    assert "Test cases" in str(tree)

    def marked(seed):
        tree = sg.tree(planted(seed, 300, 0.6)[0], "y", "group", event=True)
        return tree.validate(test=planted(seed + 1000, 300, 0.6)[0]).tables["segments"]["remark"] != ""

    alarms = pl.concat(map(marked, range(150))).mean()
    print(f"\nunchanged rates that are marked: {alarms:.1%}")
    assert 0.015 < alarms < 0.085


def test_a_rare_event_is_pruned_by_deviance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 4))
    data = pl.DataFrame(x).with_columns(y=rng.random(20_000) < 1 / (1 + np.exp(4.6 - 1.3 * x[:, 0])))
    tree = sg.tree(data, "y", prune=True)
    assert tree.stats["auc"] > 0.7
    assert "pruned by deviance" in " ".join(tree.notes)
    assert sg.tree(data.drop("column_0"), "y", prune=True, adjust="none").stats["leaves"] == 1
