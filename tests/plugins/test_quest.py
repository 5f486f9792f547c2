import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import segment as sg
import segment_growers
import segment_outcomes
import segment_quest


def quest(data, **settings):
    return sg.tree(data, "y", method="quest", **settings)


def root(tree):
    return tree.tables["nodes"].row(0, named=True)


def questions(tree):
    return [node.split.tests for node in tree._record.grown().nodes if node.split]


def mixed(seed, classes=3, rows=900):
    """Tied values and missing ones, in a predictor of each level."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, classes, rows)
    columns = [
        pl.Series("x", (rng.normal(y**2 / 2, 1 + y / 4) * 4).round() / 4),
        pl.Series("rank", rng.binomial(4, 0.3 + y / 8).astype(str)).cast(pl.Enum(list("01234"))),
        pl.Series("group", np.array(list("pqrstuv"))[(rng.binomial(6, 0.3 + y / 6) * 3) % 7]),
    ]
    for column in columns:
        column.scatter(np.flatnonzero(rng.random(rows) < 0.08), None)
    return pl.DataFrame(columns).with_columns(y=np.array(list("abc"))[y], noise=rng.normal(size=rows))


def by_class(data, name):
    parts = data.drop_nulls(name).sort("y").partition_by("y")
    return [part[name].to_physical().cast(float).to_numpy() for part in parts]


def crossing(first, second, weights=(1, 1)):
    """Where two fitted normal densities cross between their means, by bisection."""

    def lead(x):
        a, b = (np.log(w * len(v)) + stats.norm.logpdf(x, v.mean(), v.std(ddof=1)) for v, w in pairs)
        return a - b

    pairs = list(zip((first, second), weights, strict=True))
    return optimize.brentq(lead, first.mean(), second.mean())


@pytest.mark.parametrize("seed", range(3))
def test_tests_agree_with_scipy(seed):
    data = mixed(seed)
    found = {row["column"]: row for row in quest(data).competitors().to_dicts()}
    expected = {name: stats.f_oneway(*by_class(data, name)) for name in ("x", "rank", "noise")}
    table = stats.contingency.crosstab(*data.select("group", "y").drop_nulls().to_numpy().T).count
    expected["group"] = stats.chi2_contingency(table)
    for name, result in expected.items():
        assert found[name]["statistic"] == pytest.approx(result.statistic)
        assert found[name]["p_adjusted"] == pytest.approx(min(1, 4 * result.pvalue), rel=1e-6, abs=0)


def test_levene_finds_a_difference_in_spread_alone():
    half = np.abs(np.random.default_rng(0).normal(size=300))
    x = np.concatenate([half, -half, 3 * half, -3 * half])
    data = pl.DataFrame({"group": ["p", "q"] * 600, "x": x, "y": np.repeat(["a", "b"], 600)})
    found, expected = root(quest(data)), stats.levene(x[:600], x[600:], center="mean")
    assert (found["split_by"], found["statistic"]) == ("x", pytest.approx(expected.statistic))
    assert found["p_adjusted"] == pytest.approx(3 * expected.pvalue, rel=1e-6, abs=0)


def test_p_values_that_underflow_are_still_ranked():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    data = pl.DataFrame({"x": rng.normal(y), "group": (y ^ (rng.random(20_000) < 0.05)).astype(str), "y": y})
    ranked = quest(data, max_depth=1).competitors()
    assert ranked["column"].to_list() == ["group", "x"]
    assert -np.inf < ranked["log10_p"][0] < ranked["log10_p"][1] < -400


@pytest.mark.parametrize(
    ("settings", "weights"),
    [({}, (1, 1)), ({"priors": "equal"}, (1, 2)), ({"costs": {"a": {"b": 1.5}}}, (1.5, 1))],
)
def test_the_cut_is_where_the_densities_cross(settings, weights):
    rng = np.random.default_rng(1)
    first, second = rng.normal(0, 1, 2000), rng.normal(3, 2, 1000)
    data = pl.DataFrame({"x": np.append(first, second), "y": ["a"] * 2000 + ["b"] * 1000})
    sizes = quest(data, max_depth=1, **settings).tables["nodes"]["n"]
    assert sizes[1] == (data["x"] <= crossing(first, second, weights)).sum()


def test_classes_with_near_means_form_a_super_class():
    data = mixed(0)
    a, b, c = by_class(data, "x")
    (cut,) = questions(quest(data, force_first="x"))[0][0].cuts
    assert cut == pytest.approx(crossing(np.append(a, b), c), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_categories_are_cut_along_their_discriminant_coordinate(seed):
    data = mixed(seed).select("group", "y").drop_nulls()
    dummies = data["group"].to_dummies(drop_first=True).to_numpy()
    data = data.with_columns(z=LinearDiscriminantAnalysis().fit_transform(dummies, data["y"])[:, 0].round(9))
    by_name, by_score = (quest(data, predictors=[name], max_depth=1).predict(data)["node"] for name in ("group", "z"))
    assert len(set(zip(by_name, by_score, strict=True))) == by_name.n_unique() == 2


@pytest.mark.parametrize("seed", range(3))
def test_frequencies_equal_repeated_rows_in_any_order(seed):
    rng, data = np.random.default_rng(seed), mixed(seed)
    counts = rng.integers(1, 4, len(data))
    counted = quest(data.with_columns(f=counts), frequency="f", min_parent=20, min_child=5)
    repeated = quest(data[rng.permutation(np.repeat(np.arange(len(data)), counts))], min_parent=20, min_child=5)
    assert len(questions(counted)) > 5
    assert questions(counted) == questions(repeated)
    assert counted.tables["nodes"]["log10_p"].to_list() == pytest.approx(repeated.tables["nodes"]["log10_p"].to_list())


def test_case_weights_do_not_shape_the_tree():
    data = mixed(0)
    weighted = quest(data.with_columns(w=np.random.default_rng(0).uniform(0.1, 5, len(data))), weight="w")
    assert questions(weighted) == questions(quest(data))


def test_nodes_may_be_taken_in_blocks(monkeypatch):
    whole = questions(quest(mixed(0)))
    monkeypatch.setattr("segment_quest.splitting._MOST_CELLS", 1)
    assert questions(quest(mixed(0))) == whole


@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (2**-10, 2**30)])
def test_the_unit_and_offset_of_a_predictor_do_not_matter(unit, offset):
    data = mixed(1)
    moved = data.with_columns(pl.col("x") * unit + offset)
    assert quest(moved).predict(moved).equals(quest(data).predict(data))


@pytest.mark.parametrize("pair", [(0, 1), (-np.inf, 0), (3, np.inf), (-np.inf, np.inf), (1 + 2**-52, 1 + 2**-51)])
def test_classes_without_spread_are_parted(pair):
    data = pl.DataFrame({"x": np.repeat(np.array(pair, float), 60), "y": np.repeat(["a", "b"], 60)})
    assert quest(data, continuous=["x"]).predict(data)["prediction"].equals(data["y"])


def test_one_constant_class_is_cut_off_closely():
    data = pl.DataFrame({"x": [9.5] * 100 + list(np.arange(100) / 11), "y": np.repeat(["a", "b"], 100)})
    assert quest(data).stats["risk"] == 0


def test_a_rare_class_is_split_midway_when_the_densities_never_cross():
    data = pl.DataFrame({"x": ["p", "p", "q", "q"], "y": ["a", "b", "a", "b"], "n": [5000, 50, 5000, 150]})
    assert quest(data, frequency="n").tables["nodes"]["n"].to_list() == [10_200, 5050, 5150]


def test_columns_with_no_values_in_a_node():
    data = mixed(2).with_columns(pl.when(pl.col("x") > 2).then(pl.col("rank", "group")), none=pl.lit(None, float))
    tree = quest(data, min_parent=20, min_child=5)
    reached = dict(tree.predict(data)["node"].value_counts().rows())
    assert reached == {leaf: tree._record.grown().n[leaf] for leaf in tree._record.grown().leaves}


def test_each_way_of_stopping_has_its_reason():
    data = mixed(0)
    assert root(quest(data, predictors=["noise"]))["stop_reason"] == "no significant predictor"
    assert "child too small" in root(quest(data, min_child=440))["stop_reason"]
    unrelated = pl.DataFrame({"x": ["p", "q"] * 100, "y": np.repeat(["a", "b"], 100)})
    assert root(quest(unrelated))["stop_reason"] == "no significant predictor"


def test_only_nominal_targets():
    with pytest.raises(sg.SegmentError, match="takes a nominal target"):
        quest(mixed(0).with_columns(y=pl.col("noise")))


def test_a_loaded_tree_scores_through_surrogates(tmp_path):
    data = mixed(0).drop_nulls().with_columns(twin=-pl.col("x"))
    tree = quest(data, predictors=["x", "twin"])
    tree.save(tmp_path / "tree.json")
    scores = sg.load(tmp_path / "tree.json").predict(data.with_columns(x=None))
    assert tree.stats["leaves"] > 2
    assert scores.equals(tree.predict(data))


def test_without_cart_it_says_how_to_go_on():
    registry = sg.Registry()
    for module in (segment_quest, segment_outcomes, segment_growers):
        registry.register(module)
    with sg.using(registry):
        assert quest(mixed(0), surrogates=0).stats["leaves"] > 2
        with pytest.raises(sg.SegmentError, match="surrogates=0"):
            quest(mixed(0))
