"""The distilled tree, and held-out quality by number of segments."""

import datetime as dt
from itertools import product

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import segment as sg
from segment_distilled import cases, search


def distilled(data, target="y", **settings):
    return sg.tree(data, target, method="distilled", **settings)


def drawn(chance, seed=0):
    return np.where(np.random.default_rng(seed + 1000).random(len(chance)) < chance, "yes", "no")


def problem_of(table, scores, nominal, min_child=1, max_depth=9):
    weight = 1 + np.arange(len(scores)) % 3
    figures = np.column_stack([np.ones(len(scores)), weight, weight * (scores - np.average(scores, weights=weight))])
    return search.Problem(table.astype(np.uint8), figures, table.max(0) + 1, np.array(nominal), min_child, 2, max_depth)


@pytest.mark.parametrize(("seed", "nominal"), product(range(15), [True, False]))
def test_the_best_division_is_that_of_trying_every_one(seed, nominal):
    rng = np.random.default_rng(seed)
    bins, fewest = rng.choice([0, 1, 3, 4, 5, 6], 60), 1 if nominal else 8
    bins[0] = 6  # the missing values
    problem = problem_of(bins[:, None], rng.integers(0, 3, 60).astype(float), [nominal], fewest)
    weight, sums = problem.figures[:, 1], problem.figures[:, 2]

    def gain(left):
        sides = (left[bins], ~left[bins])
        return sum(sums[s].sum() ** 2 / weight[s].sum() for s in sides) if min(map(sum, sides)) >= fewest else 0

    every = map(np.array, product([False, True], repeat=7))
    allowed = [left for left in every if nominal or (np.diff(left[:-1].astype(int)) <= 0).all()]
    cell = search.Cell(problem, np.arange(60), 0)
    assert cell.gains[0] == pytest.approx(max(map(gain, allowed))) == gain(cell.lefts[0])


def test_looking_ahead_finds_what_greed_misses():
    a, b, decoy = (table := np.random.default_rng(0).integers(0, 2, (4000, 3))).T
    problem = problem_of(table, (a ^ b) + 0.1 * a + 0.3 * decoy, [True] * 3, max_depth=2)
    root = search.Cell(problem, np.arange(4000), 0)
    found = search.best_tree(problem, 4, None)
    assert (root.best, {fork.column for fork in found.forks}) == (2, {0, 1})
    assert found.gain > 5 * search.greedy(root, 4, root.best).gain


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(0), 6000
    need, college = rng.uniform(0, 10_000, n), rng.choice(list("abcdef"), n)
    blank = rng.random(n) < 0.1
    logit = -2 + 2 * ((need > 6000) | blank) + 1.5 * np.isin(college, ["b", "e"])
    return pl.DataFrame(
        {"need": np.where(blank, np.nan, need), "college": college, "noise": rng.normal(size=n)}
        | {"y": drawn(1 / (1 + np.exp(-logit))), "amount": logit + rng.normal(size=n)}
    ).fill_nan(None)


@pytest.mark.parametrize("target", ["y", "amount"])
def test_it_finds_the_round_cut_the_groups_and_the_missing_values(mixed, target):
    tree = distilled(mixed, target, predictors=["need", "college", "noise"], max_leaves=4)
    tests = {node.split.test.column: node.split.test for node in tree.nodes if node.split}
    assert (tests["need"].cuts, tests["need"].missing) == ((6000,), 1)
    assert tests["college"].groups == (("a", "c", "d", "f"), ("b", "e"))
    assert not tree.tables["nodes"]["p_adjusted"].count()
    assert "chaid" not in str(tree).lower()


def test_it_is_an_ordinary_tree_of_real_rows(mixed, tmp_path):
    data = mixed.drop("amount")
    tree = distilled(data, event="yes", min_child=80)
    scores = tree.predict(data)
    real = data.hstack(scores).group_by("node").agg(pl.len(), (pl.col("y") == "yes").mean(), pl.first("p_yes"))
    shown = tree.tables["segments"].sort("node")
    assert shown.height <= 8
    assert shown["n"].min() >= 80
    assert np.allclose(real.sort("node").to_numpy(), np.column_stack([shown[c] for c in ("node", "n", "rate", "rate")]))
    assert not scores["fallback"].any()
    tree.save(tmp_path / "tree.json")
    loaded = sg.load(tmp_path / "tree.json")
    assert loaded.predict(data).equals(scores)
    assert loaded.regrow(data).nodes == tree.nodes
    assert loaded.validate(3, data=data).stats["auc"] > 0.75


def test_the_same_seed_gives_the_same_tree_and_limits_hold(students):
    tree = distilled(students, "retained", max_leaves=20, max_depth=3, min_parent=600, force_first="college")
    again = distilled(students, "retained", max_leaves=20, max_depth=3, min_parent=600, force_first="college")
    assert tree.nodes == again.nodes
    assert (tree.nodes[0].split.test.column, tree.stats["depth"]) == ("college", 3)
    assert min(node.outcome.n for node in tree.nodes if node.split) >= 600
    assert not any("held back" in node.stop.reason for node in tree.nodes if node.stop)


def test_weights_steer_it_and_frequencies_count_as_cases():
    rng = np.random.default_rng(0)
    a, b, heavy = rng.random((3, 6000)) < np.array([[0.5], [0.5], [0.2]])
    data = pl.DataFrame({"a": a, "b": b, "y": drawn(0.2 + 0.5 * np.where(heavy, b, a)), "w": np.where(heavy, 20.5, 1)})
    counts = data.group_by("a", "b", "y").len().sort("a", "b", "y")
    trees = [distilled(data, exclude="w"), distilled(data, weight="w"), distilled(counts, frequency="len")]
    splits = [max(tree.tables["importance"].rows(), key=lambda row: row[1])[0] for tree in trees]
    assert splits == ["a", "b", "a"]
    assert trees[2].nodes[0].outcome.n == 6000


def test_a_sample_keeps_a_rare_class_and_every_row_has_a_place(monkeypatch):
    monkeypatch.setattr(cases, "_MOST_CASES", 2000)
    rng = np.random.default_rng(0)
    x, town = rng.random(100_000), np.minimum(rng.zipf(1.5, 100_000), 600)
    data = pl.DataFrame({"x": x, "town": town, "y": drawn(0.001 + 0.02 * (x > 0.8) + 0.02 * (town % 2))})
    tree = distilled(data, nominal="town", max_leaves=4)
    assert {node.split.test.column for node in tree.nodes if node.split} == {"x", "town"}
    assert not tree.predict(data)["fallback"].any()


def test_several_classes_dates_and_ordered_categories():
    rng, n = np.random.default_rng(0), 3000
    day, band = rng.integers(0, 40, n), rng.integers(0, 4, n)
    y = np.where(rng.random(n) < 0.3, rng.choice(list("abc"), n), np.where(day > 19, "a", np.where(band > 1, "b", "c")))
    y[:2] = "d"
    dates = [dt.date(2025, 1, 1) + dt.timedelta(int(each)) for each in day]
    tree = distilled(pl.DataFrame({"day": dates, "band": band, "y": y}), ordinal="band", max_leaves=3)
    rules = tree.tables["nodes"]["rule"].to_list()
    assert (rules[2], tree.nodes[1].split.test.groups) == ("day is after 2025-01-20", (("0", "1"), ("2", "3")))


@pytest.mark.parametrize(
    ("y", "reason"), [(["a", "b"] * 10, "40 cases"), (["a"] * 200 + ["b"] * 3, "too few"), ([1.5] * 100, "too few")]
)
def test_too_little_to_learn_from_gives_a_lone_root(y, reason):
    levels = {"continuous": "y"} if y[0] == 1.5 else {}
    (root,) = distilled(pl.DataFrame({"x": np.arange(len(y)) % 7 / 3, "y": y}), **levels).nodes
    assert reason in root.stop.reason


@pytest.mark.parametrize("events", [12, 25])
def test_a_clear_predictor_of_a_rare_event_is_found(events):
    y = ["a"] * events + ["b"] * (1000 - events)
    assert distilled(pl.DataFrame({"y": y, "z": [each == "a" for each in y]}), min_child=5).stats["leaves"] == 2


def test_slips_and_idle_settings_are_named(students):
    with pytest.raises(sg.SegmentError, match="Did you mean 'distilled'"):
        sg.tree(students, "retained", method="distiled")
    tree = distilled(students, "retained", alpha_split=0.01)
    assert "had no effect" in " ".join(tree.notes)
    assert "by hand" not in str(tree.prune(1)).split("Notes")[0].replace("pruned by hand", "")


def test_what_it_cannot_take_is_refused(mixed):
    with pytest.raises(sg.SegmentError, match="sample="):
        distilled(mixed.lazy())
    with pytest.raises(sg.SegmentError, match="distilled"):
        distilled(mixed.with_columns(t=pl.col("noise").abs()), time="t", event="yes")


def splits(seed, effect, amounts=False):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1000, 8))
    y = rng.lognormal(size=1000) if amounts else drawn(0.2 + effect * (x[:, 0] > 0), seed)
    return len(distilled(pl.DataFrame(x).with_columns(y=y), max_leaves=2).nodes) > 1


def test_noise_is_left_whole_and_a_real_difference_is_not():
    assert sum(splits(seed, 0, amounts=seed % 2) for seed in range(30)) <= 3
    assert sum(splits(seed, 0.2) for seed in range(10)) >= 9


def test_the_curve_is_what_max_leaves_would_give(students):
    sizes = dict(sg.tree(students, "retained").validate(5).tables["sizes"].rows())
    for size in (2, 4):
        assert sizes[size] == pytest.approx(
            sg.tree(students, "retained", max_leaves=size).validate(5).stats["auc"], abs=3e-3
        )
    assert sizes[max(sizes)] == sg.tree(students, "retained").validate(5).stats["auc"]


def test_findings_say_when_a_much_smaller_tree_does_as_well(mixed):
    data = mixed.drop("amount")
    large = sg.tree(data, "y", method="cart", min_improvement=0)
    assert "A tree of 4 segments does" in str(large.validate(5))
    assert "A tree of 4 segments does" in str(large)
    assert "A tree of" not in " ".join(large.page(min_cell=10).findings)
    assert "A tree of" not in str(sg.tree(data, "y", max_leaves=4).validate(5))


def test_the_ceiling_is_as_good_as_scikit_learns_boosting(mixed):
    data = mixed.drop("amount")
    checked = sg.tree(data, "y", max_leaves=2).validate(3, ceiling=True)
    points = data.drop("y").to_dummies("college").to_numpy()
    theirs = cross_val_score(
        HistGradientBoostingClassifier(max_iter=30, max_leaf_nodes=4), points, data["y"], cv=3, scoring="roc_auc"
    )
    assert checked.stats["ceiling"] == pytest.approx(theirs.mean(), abs=0.015)
    assert "Boosting, which gives no segments" in str(checked)
    amounts = sg.tree(mixed.drop("y"), "amount").validate(3, ceiling=True)
    assert amounts.stats["ceiling"] == pytest.approx(1 - 1 / mixed["amount"].var(), abs=0.03)
    assert amounts.tables["sizes"]["explained"][-1] == pytest.approx(amounts.stats["r2"])
    with pytest.raises(sg.SegmentError, match="cross-validation"):
        sg.tree(data, "y").validate(test=data, ceiling=True)
