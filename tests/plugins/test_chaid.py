from itertools import combinations
from math import comb

import mpmath
import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

import segment as sg
from helpers import messy, real, shape
from segment.plugin import configure, log_chi_square, log_f
from segment_chaid.bonferroni import log_groupings
from segment_outcomes.association import Anova, chi_square_for


def test_iris_is_spss_node_for_node():
    # Figures from a tree saved by IBM SPSS Statistics 26 (github.com/SqRoots/SPSS_Decision_Tree_Visualization).
    tree = sg.tree(real("datasets", "iris"), "Species", adjust="spss", max_depth=4, min_parent=2, min_child=1)
    nodes = tree.tables["nodes"]
    assert nodes["n"].to_list() == [150, 48, 30, 26, 46, 28, 2, 20, 6, 6, 40, 1, 19, 5, 1]
    split = nodes.drop_nulls("split_by")
    assert split["statistic"].to_list() == pytest.approx([258.699665551839, 30, 11.2996825396825, 6.8148148148, 20, 6])
    assert split["p_adjusted"].to_list() == pytest.approx(
        [4.759673877e-51, 2.592277835e-7, 0.004651220672, 0.02712140346, 6.195373145e-5, 0.04291763531], rel=1e-8, abs=0
    )
    assert nodes["rule"][2] == "Petal.Width is over 0.4 up to 1.3"
    assert (tree.stats["risk"], tree.stats["risk_se"]) == pytest.approx((0.0133333333333, 0.00936502555809))


def test_boston_has_spss_figures():
    # From the same source, for a continuous target.
    boston = real("MASS", "Boston")
    numbers = [name for name in boston.columns if name not in ("chas", "rad")]
    limits = {"max_depth": 5, "min_parent": 2, "min_child": 1}
    tree = sg.tree(boston, "medv", adjust="spss", nominal=["chas", "rad"], continuous=numbers, **limits)
    root = tree.tables["nodes"].row(0, named=True)
    assert (root["split_by"], tree.stats["nodes"]) == ("lstat", 156)
    assert (root["statistic"], root["p_adjusted"]) == pytest.approx(
        (171.79566463207, 4.93091735695e-116), rel=1e-8, abs=0
    )
    assert (tree.stats["risk"], tree.stats["risk_se"]) == pytest.approx((4.84408292834542, 0.489285317046863))


def test_titanic_agrees_with_r():
    # Figures from R's CHAID 0.1-2.
    order = {"passengerClass": ["1st", "2nd", "3rd"]}
    tree = sg.tree(
        real("carData", "TitanicSurvival"), "survived", ["sex", "passengerClass"], ordinal=order, adjust="spss"
    )
    nodes = tree.tables["nodes"]
    assert nodes["n"].to_list() == [1309, 466, 843, 144, 106, 216, 179, 664]
    assert nodes["p_adjusted"][:3].to_list() == pytest.approx(
        [1.4714531017e-81, 7.5071870657e-26, 1.839372498e-8], rel=1e-8, abs=0
    )


def slow_log_p(table):
    table = table[:, table.sum(0) > 0]
    if min(table.shape) < 2:
        return 0.0
    result = stats.chi2_contingency(table, correction=False)
    return stats.chi2.logsf(result.statistic, result.dof)


def slow_groups(counts, ordered, floating, min_child, exhaustive):
    """Sections of the published algorithm, one after another, with lists and scipy."""
    missing = len(counts) - 1 if floating else None
    groups = [[i] for i in range(len(counts) - floating)]

    def log_p(*parts):
        return round(slow_log_p(np.array([counts[part].sum(0) for part in parts])), 9)

    def best(allowed=lambda a, b: True):
        pairs = [
            (i, j)
            for i, j in combinations(range(len(groups)), 2)
            if (not ordered or j == i + 1 or groups[j] == [missing]) and allowed(groups[i], groups[j])
        ]
        return max(pairs, key=lambda pair: log_p(groups[pair[0]], groups[pair[1]]), default=None)

    def joined(i, j):
        return [groups[i] + groups[j] if k == i else group for k, group in enumerate(groups) if k != j]

    met = [groups]
    while len(groups) > 2 and (pair := best()) and (exhaustive or log_p(*(groups[k] for k in pair)) > np.log(0.05)):
        met.append(groups := joined(*pair))
    if exhaustive:
        groups = min(reversed(met), key=lambda grouping: log_p(*grouping))
    if floating:
        groups = [*groups, [missing]]
        attached = joined(*best(lambda a, b: b == [missing]))
        if len(groups) > 2 and log_p(*attached) <= log_p(*groups):
            groups = attached
    while pair := best(lambda a, b: min(counts[a].sum(), counts[b].sum()) < min_child):
        groups = joined(*pair)
    return sorted(map(sorted, groups))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["chaid", "exhaustive_chaid"])
def test_fast_merging_equals_slow_merging(method, classes):
    rng, tables, height = np.random.default_rng(classes), 60, 8
    size = rng.integers(2, height + 1, tables)
    cells = rng.poisson(rng.gamma(1, 14, (tables, height, classes))).astype(float)
    cells[:, :, 0] += cells.sum(2) == 0
    cells[::2, 3], cells[::3, 5] = cells[::2, 1], 2 * cells[::3, 4]  # ties
    cells[np.arange(height) >= size[:, None]] = 0
    ordered = np.arange(tables) % 3 > 0
    floating = np.arange(tables) % 3 == 2
    test = chi_square_for(sg.Task("nominal", classes), False)
    task = sg.Task("nominal", classes, min_child=30, association=lambda variant: test)
    batch = sg.CountTables(cells, size, ordered, floating, task)
    found = configure(sg.Splitter, method, {})(batch).groups
    for table, leaders in zip(batch, found):
        leaders = leaders[: len(table.cells)]
        ours = sorted(np.flatnonzero(leaders == leader).tolist() for leader in set(leaders))
        assert ours == slow_groups(table.cells, table.ordered, table.floating, 30, method != "chaid")


def test_bonferroni_multipliers():
    size, groups = np.array([6, 6, 6, 300]), np.array([3, 3, 3, 4])
    flags = np.array([[False, True, True, False], [False, False, True, False]])
    found = log_groupings(sg.CountTables(np.zeros((4, 1, 2)), size, *flags, sg.Task("nominal", 2)), groups)
    expected = [90, comb(5, 2), comb(4, 1) + 3 * comb(4, 2), special.stirling2(300, 4, exact=True)]
    assert found.tolist() == pytest.approx([float(mpmath.log(value)) for value in expected])


def test_tails_never_underflow():
    for x, df in [(5, 1), (9000, 1), (9000, 2), (3, 7), (1500, 3), (9000, 40), (1e6, 900), (3500, 900)]:
        exact = mpmath.log(mpmath.gammainc(df / 2, x / 2, regularized=True))
        assert log_chi_square(np.array([float(x)]), np.array([df]))[0] == pytest.approx(float(exact), rel=1e-9)
    for f, a, b in [(3, 2, 30), (4000, 1, 5000), (900, 9, 2000), (1e200, 3, 8), (60, 40, 4000)]:
        exact = mpmath.log(mpmath.betainc(b / 2, a / 2, 0, mpmath.mpf(b) / (b + a * mpmath.mpf(f)), regularized=True))
        assert log_f(*np.array([[f], [a], [b]], float))[0] == pytest.approx(float(exact), rel=1e-9)


def test_the_stronger_of_two_underflowing_predictors_wins():
    rng = np.random.default_rng(0)
    y = rng.random(40_000) < 0.5
    data = pl.DataFrame({"weak": y ^ (rng.random(len(y)) < 0.2), "strong": y ^ (rng.random(len(y)) < 0.15), "y": y})
    root = sg.tree(data, "y").tables["nodes"].row(0, named=True)
    assert (root["split_by"], root["p_adjusted"]) == ("strong", 0)
    assert -10_000 < root["log10_p"] < -1000


TABLE = np.array([[30.0, 10, 4], [12, 20, 9], [3, 14, 25]])


def test_likelihood_ratio_and_f_agree_with_scipy():
    found = chi_square_for(sg.Task("nominal", 3), likelihood_ratio=True).run(TABLE[None])
    assert found.statistic[0] == pytest.approx(stats.chi2_contingency(TABLE, lambda_="log-likelihood").statistic)
    groups = [np.random.default_rng(i).normal(i, 1, 20 + i) for i in range(3)]
    cells = np.array([[len(g), len(g), g.sum(), g @ g] for g in groups])
    assert Anova().p(cells) == pytest.approx(stats.f_oneway(*groups).pvalue)


def poisson_fit(counts, design, offset):
    def loss(beta):
        eta = design @ beta + offset
        return (np.exp(eta) - counts * eta).sum(), design.T @ (np.exp(eta) - counts)

    return np.exp(design @ optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, tol=1e-10).x + offset)


def test_row_effects_and_case_weights_agree_with_a_log_linear_fit():
    rows, columns = np.kron(np.eye(3), np.ones((3, 1))), np.tile(np.eye(3), (3, 1))
    scores, weights, counts = np.array([1.0, 2, 5]), np.random.default_rng(0).uniform(0.5, 2, 9), TABLE.ravel()
    cells = np.hstack([TABLE, TABLE * weights.reshape(3, 3)])[None]
    plain = poisson_fit(counts, np.hstack([rows, columns]), -np.log(weights))
    tilted = poisson_fit(counts, np.hstack([rows, columns, rows * (columns @ scores)[:, None]]), -np.log(weights))

    pearson = chi_square_for(sg.Task("nominal", 3, weighted=True), False).run(cells)
    assert pearson.statistic[0] == pytest.approx(((counts - plain) ** 2 / plain).sum(), rel=1e-5)
    ordinal = chi_square_for(sg.Task("ordinal", 3, weighted=True, scores=scores), False).run(cells)
    assert (ordinal.statistic[0], ordinal.df[0]) == pytest.approx((2 * tilted @ np.log(tilted / plain), 2), rel=1e-5)


@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_equal_case_weights_change_nothing(target):
    data = messy(1, target=target)
    assert shape(sg.tree(data.with_columns(w=2.5), "y", weight="w")) == shape(sg.tree(data, "y"))


def noise(seed, levels=6):
    rng = np.random.default_rng(seed)
    columns = {
        f"x{j}": rng.normal(size=1000) if j % 2 else rng.integers(0, levels, 1000).astype(str) for j in range(20)
    }
    return pl.DataFrame(columns | {"y": rng.random(1000) < 0.3})


def test_noise_seldom_splits_by_default_and_often_as_spss():
    def splits(runs, levels=6, **settings):
        return sum(sg.tree(noise(s, levels), "y", max_depth=1, **settings).stats["leaves"] > 1 for s in range(runs))

    assert splits(60) <= 6
    assert splits(60, adjust="spss") >= 18
    assert splits(20, levels=25, method="exhaustive_chaid") <= 3


def test_the_default_tree_is_spss_less_its_weakest_splits(students):
    default, spss = (sg.tree(students, "retained", adjust=adjust, min_child=20) for adjust in ("full", "spss"))
    ours, theirs = (tree.tables["nodes"] for tree in (default, spss))
    assert set(ours["rule"]) < set(theirs["rule"])
    figures = ["rule", "statistic", "p_adjusted"]
    assert set(ours.drop_nulls("split_by")[figures].rows()) < set(theirs[figures].rows())
    assert "withheld" in str(default)
    assert "withheld" not in str(spss)


def test_no_adjustment_shows_the_plain_p_value():
    root = sg.tree(messy(2), "y", adjust="none").tables["nodes"].row(0, named=True)
    assert root["p_adjusted"] == pytest.approx(stats.chi2.sf(root["statistic"], root["df"]), rel=1e-8, abs=0)


def test_resplitting_undoes_a_merge_that_proves_wrong():
    rng, task = np.random.default_rng(0), sg.Task("nominal", 2)
    cells = rng.poisson(rng.gamma(20, 1, (300, 24, 2))) + 1.0
    batch = sg.CountTables(cells, np.full(300, 24), np.ones(300, bool), np.zeros(300, bool), task)
    test = chi_square_for(task, False)

    def with_a_significant_division(resplit):
        leaders = sg.merge_categories(configure(sg.Merger, "kass", {"resplit": resplit}), batch, test)
        groups = [table[row == leader] for table, row in zip(cells, leaders) for leader in set(row)]
        return sum(test.p([g[:k].sum(0), g[k:].sum(0)]) <= 0.05 for g in groups if len(g) > 2 for k in range(1, len(g)))

    assert with_a_significant_division(True) < with_a_significant_division(False) / 2


def test_a_thousand_levels():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 1000, 30_000)
    data = pl.DataFrame({"school": [f"s{i}" for i in level], "y": rng.random(30_000) < 0.1 + 0.8 * (level % 2)})
    scores = sg.tree(data, "y", max_depth=1).predict(data)
    assert np.mean(scores["prediction"].to_numpy() == (level % 2 == 1)) > 0.99


@pytest.mark.parametrize("tables", [1, 3])
def test_a_merged_category_is_led_by_the_first_of_its_group(registry, tables):
    sg.register(sg.Merger("fixed", lambda table, test, settings: [7, 3, 7]))
    task, no = sg.Task("nominal", 2), np.zeros(tables, bool)
    batch = sg.CountTables(np.ones((tables, 3, 2)), np.full(tables, 3), no, no, task)
    leaders = sg.merge_categories(configure(sg.Merger, "fixed", {}), batch, chi_square_for(task, False))
    assert leaders.tolist() == [[0, 1, 0]] * tables
