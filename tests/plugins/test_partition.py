import itertools
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import segment as sg
from helpers import messy, real

# R 4.2.2, cluster 2.1.4: the best of 200 stats::kmeans starts, manova at that partition, and pam.
FROM_R = {
    "iris": {"k": 3, "standardize": None, "measure": "euclidean", "within_ss": 78.8514414261, "pam": 98.1311548823}
    | {"log_det_w": 10.3214980343, "trace_winv_b": 21.0672288256, "wilks_lambda": 0.0322233711337},
    "USArrests": {"k": 4, "standardize": "z", "measure": "euclidean", "within_ss": 56.4031734583, "pam": 51.3550976464}
    | {"log_det_w": 10.3119132005, "trace_winv_b": 9.60467871594, "wilks_lambda": 0.0343823533212},
    # pam gives 117.50 from its own start; this is the best of 50 random ones.
    "swiss": {"k": 5, "standardize": "z", "measure": "manhattan", "within_ss": 85.2227231202, "pam": 116.888695692}
    | {"log_det_w": 13.3977903981, "trace_winv_b": 33.1152965026, "wilks_lambda": 0.00198768129852},
}


def numbers(item):
    return real("datasets", item).select(pl.selectors.numeric())


def blobs(rows, width=3, k=4, apart=4.0, blanks=0.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, k, rows)
    values = rng.normal(0, apart, (k, width))[truth] + rng.normal(size=(rows, width))
    holes = rng.random(values.shape) < blanks
    holes[holes.all(1)] = False
    return pl.DataFrame(np.where(holes, np.nan, values)).fill_nan(None), truth


def groups(values, labels):
    return [values[labels == label] for label in np.unique(labels)]


def slow_lloyd(values, centres, weights, frequency):
    while True:
        labels = np.nansum(weights * (values[:, None] - centres) ** 2, 2).argmin(1)
        own = [(labels == c)[:, None] * frequency[:, None] * ~np.isnan(values) for c in range(len(centres))]
        before, centres = centres, np.array([(np.nan_to_num(values) * w).sum(0) / w.sum(0) for w in own])
        if (before == centres).all():
            return labels, np.nansum(frequency[:, None] * weights * (values - centres[labels]) ** 2)


def test_the_contract_holds():
    assert sg.check_plugin("partition")["passed"].all()


def test_listing_imports_no_heavy_library():
    code = "import sys, segment_partition, segment_density; print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("item", FROM_R)
def test_the_best_solutions_known_to_r_are_reached(item):
    data, known = numbers(item), FROM_R[item]

    def stats(method, **settings):
        return sg.cluster(data, method=method, k=known["k"], standardize=known["standardize"], **settings).stats

    assert stats("kmeans")["within_ss"] == pytest.approx(known["within_ss"])
    assert stats("kmedoids", measure=known["measure"])["cost"] == pytest.approx(known["pam"])
    at_kmeans = stats("friedman_rubin", criterion="trace_w")
    for name in ("log_det_w", "trace_winv_b", "wilks_lambda"):
        assert at_kmeans[name] == pytest.approx(known[name])
    assert stats("friedman_rubin")["log_det_w"] < known["log_det_w"]
    assert stats("friedman_rubin", criterion="trace_winv_b")["trace_winv_b"] > known["trace_winv_b"]


def test_given_centres_follow_scikit_learn():
    data, _ = blobs(3_000, k=9, apart=1)
    start = data.to_numpy()[:6]
    theirs = KMeans(6, init=start, tol=0).fit(data.to_numpy())
    ours = sg.cluster(data, method="kmeans", centres=start, standardize=None, tolerance=1e-20)
    assert adjusted_rand_score(ours.labels, theirs.labels_) == 1
    assert ours.stats["within_ss"] == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("seed", range(4))
def test_bounds_change_nothing_with_ties_blanks_and_weights(seed):
    data = blobs(700, apart=1, blanks=0.2, seed=seed)[0].select(pl.all().round())
    rng = np.random.default_rng(seed)
    start, frequency = data.drop_nulls().unique(maintain_order=True).to_numpy()[:5], rng.random(700) + 0.1
    frequency /= frequency.mean()
    labels, cost = slow_lloyd(data.to_numpy(), start, np.array([1, 3, 1]), frequency)
    settings = {"frequency": "f", "weights": {"column_1": 3}, "standardize": None, "tolerance": 1e-20}
    ours = sg.cluster(data.with_columns(f=frequency), method="kmeans", centres=start, **settings)
    assert adjusted_rand_score(ours.labels, labels) == 1
    assert ours.stats["within_ss"] == pytest.approx(cost)


def test_centres_are_given_and_shown_in_original_units():
    data = pl.DataFrame({"a": [100.0, 102, 200, 202, 201], "b": [1.0, 3, 5, 6, 7]})
    model = sg.cluster(data, method="kmeans", centres={"b": [1, 7], "a": [90, 210]})
    assert model.tables["centres"].to_numpy() == pytest.approx(np.array([[1, 201, 6], [2, 101, 2]]))


@pytest.mark.parametrize(("method", "table"), [("kmeans", "centres"), ("kmedoids", "medoids")])
def test_a_centre_of_dates_is_a_date(method, table):
    days = ["2020-01-01", "2020-01-02", "2020-01-03", "2024-06-10", "2024-06-12", "2024-06-11", "2024-06-11"]
    data = pl.DataFrame({"joined": pl.Series(days).str.to_date()})
    assert sg.cluster(data, method=method, k=2).tables[table]["joined"].to_list() == ["2024-06-11", "2020-01-02"]


def test_an_empty_cluster_is_filled():
    data = pl.DataFrame({"x": [0.0, 1, 2, 3, 10, 11, 12, 30, 31]})
    model = sg.cluster(data, method="kmeans", centres=[[0], [1e6], [1e6]])
    assert model.labels.to_list() == [1, 1, 1, 1, 2, 2, 2, 3, 3]


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "kprototypes", "friedman_rubin"])
def test_tolerance_zero_runs_every_iteration(method):
    assert sg.cluster(blobs(200)[0], method=method, k=4, starts=2, tolerance=0, max_iter=17).stats["iterations"] == 17


@pytest.mark.parametrize("k", [2, 5])
def test_the_silhouette_finds_the_planted_k(k):
    model = sg.cluster(blobs(600, 8, k, blanks=0.1)[0], method="kmeans")
    assert model.stats["k"] == k
    assert model.tables["selection"].filter("chosen")["k"].to_list() == [k]


def test_the_selection_table_holds_each_k_s_figures():
    data, _ = blobs(500, k=1)
    table = sg.cluster(data, method="kmeans", standardize=None, max_k=3).tables["selection"]
    three = sg.cluster(data, method="kmeans", standardize=None, k=3).stats
    expected = (three["within_ss"] / 500, three["silhouette"])
    assert table.filter(k=3)["distortion", "silhouette"].row(0) == pytest.approx(expected)


def test_k_is_chosen_on_a_sample_of_a_large_table_and_every_row_is_placed():
    rng = np.random.default_rng(0)
    model = sg.cluster(
        pl.DataFrame(rng.normal(size=(30_000, 3)) + 9 * np.eye(3)[np.arange(30_000) % 3]), method="kmeans"
    )
    assert model.tables["clusters"]["n"].to_list() == [10_000] * 3
    assert "sample of 10,000" in str(model.page().sheets)


def test_sampled_starts_find_a_small_distant_cluster():
    values = np.random.default_rng(0).normal(size=(90_000, 2))
    values[:45_000, 0] += 8
    values[:3] += 900
    model = sg.cluster(pl.DataFrame(values), method="kmeans", k=3, standardize=None)
    assert model.tables["clusters"]["n"].to_list() == pytest.approx([45_000, 44_997, 3], abs=10)
    assert model.tables["clusters"]["n"][2] == 3


@pytest.mark.parametrize("method", ["kmodes", "kprototypes", "kmedoids"])
def test_predict_gives_the_labels_despite_ties_and_blanks(method):
    data = messy(1, 3_000).drop("y")
    model = sg.cluster(data, method=method, k=6, starts=2)
    assert model.predict(data)["cluster"].equals(model.labels)


@pytest.mark.parametrize("criterion", ["det_w", "trace_w", "trace_winv_b"])
def test_friedman_rubin_predicts_its_labels_and_places_blanks(criterion):
    data, truth = blobs(7_000, 6, 3, apart=9, blanks=0.03)
    model = sg.cluster(data, method="friedman_rubin", k=3, criterion=criterion, starts=3)
    assert model.predict(data)["cluster"].equals(model.labels)
    assert adjusted_rand_score(model.labels, truth) > 0.98


def test_kmodes_reaches_the_best_of_all_partitions():
    codes = np.random.default_rng(0).integers(0, 3, (11, 5))

    def mismatches(labels):
        return sum(len(g) - np.bincount(column).max() for g in groups(codes, labels) for column in g.T)

    model = sg.cluster(pl.DataFrame(codes), method="kmodes", k=2)
    best = min(mismatches(np.array(labels)) for labels in itertools.product([0, 1], repeat=11))
    assert model.stats["mismatches"] == mismatches(model.labels.to_numpy()) == best


def test_kprototypes_costs_what_its_labels_cost():
    data = messy(2).select("amount", "group").filter(pl.any_horizontal(pl.all().is_not_null()))
    model = sg.cluster(data, method="kprototypes", k=3, gamma=0.7, standardize=None)
    cost = 0
    for part in data.with_columns(model.labels).partition_by("cluster"):
        kinds = part["group"].drop_nulls()
        cost += ((part["amount"] - part["amount"].mean()) ** 2).sum() + 0.7 * (len(kinds) - kinds.unique_counts().max())
    assert model.stats["total_cost"] == pytest.approx(cost)


def test_the_default_gamma_follows_the_scale():
    data = messy(3).select("amount", "group")
    fits = [
        sg.cluster(data.with_columns(pl.col("amount") * scale), method="kprototypes", k=3, standardize=None)
        for scale in (1, 1024)
    ]
    assert fits[0].labels.equals(fits[1].labels)


def test_rows_with_blanks_shape_the_clusters_when_none_is_complete():
    data, truth = blobs(400, 6, 3, apart=6)
    data = data.with_columns(pl.when(pl.int_range(400) % 6 != j).then(name) for j, name in enumerate(data.columns))
    for method in ("kmeans", "kprototypes", "kmedoids"):
        assert adjusted_rand_score(sg.cluster(data, method=method, k=3).labels, truth) > 0.98


@pytest.mark.parametrize("rows", [150, 3_000])
def test_no_swap_improves_the_medoids(rows):
    data = blobs(rows, apart=1)[0].select((pl.all() * 2).round())
    frequency, settings = np.random.default_rng(0).integers(1, 5, rows), {"measure": "manhattan", "standardize": None}
    matrix = squareform(sg.distances(data, **settings).condensed)
    model = sg.cluster(data.with_columns(f=frequency), method="kmedoids", k=4, starts=1, frequency="f", **settings)
    medoids = [data.rows().index(row[1:]) for row in model.tables["medoids"].rows()]
    assert model.stats["cost"] == pytest.approx(matrix[medoids].min(0) @ frequency)
    for others in itertools.combinations(medoids, 3):
        assert (np.minimum(matrix, matrix[list(others)].min(0)) @ frequency).min() >= model.stats["cost"]


def test_medoids_of_many_rows_are_sampled():
    data, truth = blobs(12_000, apart=9)
    model = sg.cluster(data, method="kmedoids", k=4, starts=2)
    assert adjusted_rand_score(model.labels, truth) > 0.99
    assert any("most central" in note for note in model.page().notes)


def test_medoids_of_a_table_of_distances():
    data = numbers("USArrests")
    table = pl.DataFrame(squareform(sg.distances(data).condensed))
    model = sg.cluster(table, method="kmedoids", k=4, measure="precomputed")
    assert model.stats["cost"] == pytest.approx(FROM_R["USArrests"]["pam"])
    assert sorted(model.tables["medoids"]["row"]) == [1, 22, 29, 36]  # as R's pam


@pytest.mark.parametrize("criterion", ["det_w", "trace_winv_b"])
def test_no_single_move_improves_the_criterion(criterion):
    values = blobs(40, apart=1)[0].to_numpy().round(1)
    total = np.cov(values.T) * 39

    def loss(labels):
        within = sum((g - g.mean(0)).T @ (g - g.mean(0)) for g in groups(values, labels))
        return np.linalg.slogdet(within)[1] if criterion == "det_w" else -np.trace(np.linalg.solve(within, total))

    model = sg.cluster(pl.DataFrame(values), method="friedman_rubin", k=3, criterion=criterion, starts=1)
    labels = model.labels.to_numpy()
    moved = [np.where(np.arange(40) == row, to, labels) for row in range(40) for to in (1, 2, 3)]
    assert min(map(loss, moved)) == pytest.approx(loss(labels))


def test_det_w_finds_slanted_clusters_that_kmeans_cuts_across():
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    along, across = rng.normal(0, 10, 300), rng.normal(0, 0.4, 300) + 4 * truth
    data = pl.DataFrame({"x": along + across, "y": along - across})
    assert adjusted_rand_score(sg.cluster(data, method="friedman_rubin", k=2).labels, truth) == 1
    assert adjusted_rand_score(sg.cluster(data, method="kmeans", k=2).labels, truth) < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "kmeans", "centres": [[1, 2], [3, 4]]}, "one number for each of a, b and twice"),
        ({"method": "kmeans", "centres": [[1, 2, 3]]}, "holds 1 centre, but k is 2"),
        ({"method": "kmodes", "continuous": "a"}, "Use kprototypes"),
        ({"method": "friedman_rubin"}, "criterion='trace_w'"),
        ({"method": "kmedoids", "starts": 0}, "starts cannot be 0"),
    ],
)
def test_errors_give_the_remedy(settings, message):
    data = pl.DataFrame({"a": [1.0, 2, 4, 8, 9, 7], "b": [3.0, 1, 4, 1, 5, 9]}).with_columns(twice=2 * pl.col("a"))
    with pytest.raises(sg.SegmentError, match=message):
        sg.cluster(data, k=2, **settings)
