import subprocess
import sys
from itertools import combinations

import numba
import numpy as np
import polars as pl
import pytest

import segment as sg
from segment_twostep.selection import choose_k


def planted(k, rows=1_500, seed=0):
    """Groups far apart in numbers of unequal scales, with one telling category and one that is noise."""
    rng = np.random.default_rng(seed)
    member, angles = np.sort(rng.integers(0, k, rows)), 2 * np.pi * np.arange(k) / k + 0.5
    telling = np.where(rng.random(rows) < 0.8, member, rng.integers(0, k, rows))
    return pl.DataFrame(
        {
            "x": 15 * np.cos(angles)[member] + rng.normal(size=rows),
            "y": 1e4 * (15 * np.sin(angles)[member] + rng.normal(size=rows)),
            "telling": [f"kind {code}" for code in telling],
            "noise": rng.choice(["a", "b", "c"], rows),
        }
    ), member


def misplaced(labels, member):
    table = np.zeros((max(labels) + 1, max(member) + 1))
    np.add.at(table, (np.asarray(labels), member), 1)
    return len(member) - min(table.max(0).sum(), table.max(1).sum())


def slow_cost(columns, weights, rows):
    total = 0.0
    for name, column in columns.items():
        known = [value for value in column[rows].tolist() if value is not None and value == value]
        if known and column.dtype == float:
            each = np.log(np.nanvar(column, ddof=1) + np.var(known)) / 2
        else:
            each = -sum(known.count(v) / len(known) * np.log(known.count(v) / len(known)) for v in set(known))
        total += weights.get(name, 1) * len(known) * each
    return total


def slow_hierarchy(size, distance):
    levels = [[[row] for row in range(size)]]
    while len(groups := levels[0]) > 1:
        a, b = min(combinations(groups, 2), key=lambda pair: distance(*pair))
        levels.insert(0, [group for group in groups if group not in (a, b)] + [a + b])
    return levels


@pytest.mark.parametrize("weights", [{}, {"x": 2.5, "kind": 0.5}])
def test_agrees_with_the_formulas_given_ties_blanks_and_weights(weights):
    rng = np.random.default_rng(1)
    x, count, kind = rng.normal(size=20), rng.integers(0, 4, 20).astype(float), rng.choice(list("abc"), 20).astype("O")
    count[[2, 7]], kind[[3, 11]] = np.nan, None
    rows = np.append(np.arange(20), [0, 0, 5, 7])
    columns = {"x": x[rows], "count": count[rows], "kind": kind[rows]}

    def distance(a, b):
        return slow_cost(columns, weights, a + b) - slow_cost(columns, weights, a) - slow_cost(columns, weights, b)

    levels = slow_hierarchy(24, distance)
    data = pl.DataFrame({name: column.tolist() for name, column in columns.items()}).fill_nan(None)
    model = sg.cluster(data, k=3, max_k=8, rule="spss", standardize=None, weights=weights)
    costs = np.array([sum(slow_cost(columns, weights, group) for group in level) for level in levels[:8]])
    for name, price in {"bic": np.log(24), "aic": 2}.items():
        expected = 2 * costs + price * 6 * np.arange(1, 9)
        assert model.tables["selection"][name].to_numpy() == pytest.approx(expected, abs=1e-4)
    closest = [np.argmin([distance(group, [row]) for group in levels[2]]) for row in range(24)]
    assert misplaced(model.labels, closest) == 0


def test_euclidean_distance_is_centroid_linkage():
    from scipy.cluster.hierarchy import linkage

    values = np.random.default_rng(2).normal(size=(60, 3)) * [1, 2, 5]
    table = sg.cluster(pl.DataFrame(values), distance="euclidean", standardize=None).tables["selection"]
    heights = linkage(values, "centroid")[::-1, 2]
    assert table["ratio_of_distances"][1:].to_numpy() == pytest.approx(heights[:14] / heights[1:15], rel=1e-4)


def test_euclidean_distance_refuses_categories():
    with pytest.raises(sg.SegmentError, match="'telling'.*log_likelihood"):
        sg.cluster(planted(2)[0], distance="euclidean")


def test_chooses_the_k_of_a_published_table():
    # SPSS 13 output, posted to the SPSSX-L list under "Two step cluster". It chose 2, though AIC goes on falling.
    aic = np.array([42679.177, 29736.437, 25584.939, 22736.637, 21145.674, 19567.475])
    assert choose_k(aic, np.array([np.nan, 3.076, 1.444, 1.751, 1.008, 1.515])) == 2


@pytest.mark.parametrize(
    ("criterion", "ratios", "k"),
    [
        ([100, 101, 50, 40], [2, 3, 1], 1),
        ([100, 50, 30, 20], [2.0, 1.0, 1.9], 4),  # no clear lead, so the larger
        ([100, 50, 30, 20], [2.4, 1.0, 1.9], 2),
        ([100, 50, 30, 29], [1.0, 2.0, 9.0], 3),  # 4 is above the ceiling
    ],
)
def test_the_two_stages(criterion, ratios, k):
    assert choose_k(np.array(criterion, float), np.array([np.nan, *ratios])) == k


@pytest.mark.parametrize("k", range(2, 9))
def test_finds_planted_groups_in_sorted_rows(k):
    data, member = planted(k)
    model = sg.cluster(data)
    assert model.stats["k"] == k
    assert misplaced(model.labels, member) <= 3
    assert model.predict(data)["cluster"].to_list() == model.labels.to_list()
    assert sg.cluster(data, k=k).labels.equals(model.labels)


def test_structureless_rows_are_one_cluster():
    rng = np.random.default_rng(3)
    data = pl.DataFrame(rng.normal(size=(2_000, 3))).with_columns(kind=rng.choice(list("abc"), 2_000))
    assert sg.cluster(data).stats["k"] == 1
    assert sg.cluster(data, rule="spss").stats["k"] > 1


@pytest.mark.parametrize("settings", [{}, {"fit_rows": 600}, {"outliers": True}])
def test_row_order_and_frequencies_change_nothing(settings):
    rng = np.random.default_rng(4)
    data = pl.DataFrame(rng.poisson(5, (2_000, 4))).with_columns(kind=rng.choice(list("abc"), 2_000))
    times = rng.integers(1, 4, 2_000)
    rows = rng.permutation(np.repeat(np.arange(2_000), times))
    counted = sg.cluster(data.with_columns(times=times), frequency="times", k=5, **settings)
    repeated = sg.cluster(data[rows], k=5, **settings)
    assert repeated.labels.equals(counted.labels.gather(rows))
    assert repeated.stats["bic"] == pytest.approx(counted.stats["bic"])


def test_a_sample_stands_for_all_the_rows():
    data, member = planted(4, 20_000)
    sampled, whole = sg.cluster(data, fit_rows=2_000), sg.cluster(data)
    assert misplaced(sampled.labels, member) <= 3
    assert sampled.stats["log_likelihood"] == pytest.approx(whole.stats["log_likelihood"], abs=0.1 * 20_000)


@pytest.mark.parametrize("distance", ["log_likelihood", "euclidean"])
def test_outliers_become_noise(distance, tmp_path):
    data, member = planted(3)
    wild = pl.DataFrame({"x": [900.0, -700, 300, 0], "y": [0.0, 5e6, -8e6, 9e6]})
    data = pl.concat([data.select("x", "y"), wild])
    model = sg.cluster(data, outliers=True, distance=distance)
    labels = model.labels.to_numpy()
    assert model.stats["k"] == 3
    assert not labels[-4:].any()
    assert misplaced(labels[:-4], member) <= 3
    model.save(tmp_path / "model.json")
    assert sg.load(tmp_path / "model.json").predict(data)["cluster"].to_list() == labels.tolist()


@pytest.mark.parametrize("town", ["never seen", None])
def test_a_column_of_rare_categories_neither_hides_groups_nor_upsets_scoring(town, tmp_path):
    data, member = planted(3)
    data = data.with_columns(town=np.char.add("town ", np.random.default_rng(5).integers(0, 500, 1_500).astype(str)))
    sg.cluster(data, nominal="town").save(tmp_path / "model.json")
    scores = sg.load(tmp_path / "model.json").predict(data.with_columns(town=pl.lit(town, pl.String)))
    assert misplaced(scores["cluster"], member) <= 3


def test_a_cluster_that_lacks_a_column_does_not_attract_other_rows():
    data, member = planted(3)
    data = data.with_columns(extra=np.where(member == 0, np.nan, np.random.default_rng(6).normal(size=1_500)))
    assert misplaced(sg.cluster(data).labels, member) <= 3


def test_a_few_repeated_patterns_are_a_cluster_each():
    data = pl.DataFrame({name: ["a", "b", "c"] * 40 for name in "pqr"})
    assert sg.cluster(data).stats["k"] == 3


def test_meets_the_contract():
    assert sg.check_plugin("twostep")["passed"].all()


def test_importing_it_loads_no_heavy_library():
    code = "import sys, segment_twostep; sys.exit('numba' in sys.modules or 'scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_vectorised_logarithm():
    from segment_twostep import kernels

    log = numba.njit(lambda x: kernels._log(x))
    values = np.concatenate([10 ** np.random.default_rng(0).uniform(-200, 200, 500), np.linspace(0.5, 2, 2001)])
    np.testing.assert_allclose([log(x) for x in values], np.log(values), rtol=5e-16)


def test_the_order_of_the_columns_changes_nothing():
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"flag": rng.choice(["u", "v"], 800), "x": rng.integers(0, 6, 800) * 10 + rng.normal(size=800)})
    first, second = (sg.cluster(data, columns, k=2) for columns in (["flag", "x"], ["x", "flag"]))
    assert first.labels.equals(second.labels)
    assert first.tables["selection"].height == 15
