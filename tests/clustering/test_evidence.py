"""The verdict by simulation: its false alarms and its power. tests/benchmarks/clusters.py does the same at length."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

import segment as sg
from populations import CLUSTERED, ONE_GROUP, frame, one_factor, planted
from segment.clustering.reference import Reference

RUNS = 6


def claims(model):
    return not model.stats["verdict"].startswith("no")


def test_one_group_is_rarely_called_clusters():
    found = [
        sum(claims(sg.cluster(make(np.random.default_rng(seed), 400), k=1)) for seed in range(RUNS))
        for make in ONE_GROUP.values()
    ]
    assert max(found) <= 2
    assert sum(found) <= 0.07 * RUNS * len(found)


@pytest.mark.parametrize("kind", CLUSTERED)
def test_planted_clusters_are_claimed_and_counted(kind):
    k, make = CLUSTERED[kind]
    models = [sg.cluster(make(np.random.default_rng(seed), 600)) for seed in range(RUNS)]
    assert sum(map(claims, models)) >= RUNS - 2
    assert sum(model.stats["k"] == k for model in models) >= RUNS - 2


def test_the_verdict_is_about_the_data_and_stability_about_the_partition():
    data, _ = planted(np.random.default_rng(0), 400, 3, 7)
    right, sliced, whole = (sg.cluster(data, method="kmeans", k=k) for k in (3, 9, 1))
    assert {model.stats["verdict"] for model in (right, sliced, whole)} == {"good evidence of clusters"}
    assert [model.stats["stability"] for model in (right, sliced, whole)] == ["stable", "unstable", None]
    assert "did not part them" in whole.page().findings[0]
    assert sliced.page().findings[1].startswith("This partition is unstable: Cluster")


def test_the_order_of_rows_and_columns_does_not_change_the_grounds():
    data = CLUSTERED["Two, 4 SD apart, with two random categories"][1](np.random.default_rng(0), 2_500)
    assert len({sg.cluster(each).page().findings[0] for each in (data, data[::-1, ::-1])}) == 1


@pytest.mark.parametrize("as_scales", [False, True])
def test_a_reference_set_keeps_the_table_of_two_items(as_scales):
    data = ONE_GROUP["Likert items of one factor, as text"](np.random.default_rng(0), 20_000)
    points = sg.cluster(data, k=1)._training().prepared.points
    drawn = Reference(points, np.random.default_rng(0), as_scales).draw()
    own, theirs = (np.bincount((each.values[:, :2] @ [5, 1]).astype(int)) / 20_000 for each in (points, drawn))
    independent = np.outer(own.reshape(5, 5).sum(1), own.reshape(5, 5).sum(0)).ravel()
    assert np.abs(own - theirs).sum() < np.abs(own - independent).sum() / 4


@pytest.mark.parametrize(("gap", "expected"), [(0, False), (8, True)])
def test_a_table_of_distances_and_a_wide_table_are_judged_too(gap, expected):
    data, _ = planted(np.random.default_rng(1), 150, 3, gap, 250)
    table = frame(squareform(pdist(planted(np.random.default_rng(1), 150, 3, gap)[0].to_numpy())))
    assert claims(sg.cluster(data, method="kmeans", k=3)) == expected
    assert claims(sg.cluster(table, method="hierarchical", measure="precomputed", k=3)) == expected


def test_columns_group_by_absolute_correlation():
    rng = np.random.default_rng(0)
    items = np.hstack([one_factor(rng, 500, 4, 0.7) for _ in range(3)]) * np.tile([1, -1], 6)
    settings = {"between": "columns", "method": "hierarchical", "linkage": "average", "measure": "absolute_correlation"}
    model = sg.cluster(frame(items), **settings)
    assert sg.agreement(model, np.repeat([1, 2, 3], 4)).stats["adjusted_rand"] == 1
    assert claims(model)
    assert not claims(sg.cluster(frame(one_factor(rng, 500, 12, 0.7)), **settings))
    found = sg.distances(frame(items), between="columns", measure="absolute_correlation").condensed
    assert found == pytest.approx(np.abs(np.corrcoef(items.T))[np.triu_indices(12, 1)])


@pytest.mark.parametrize(
    ("copies", "said"), [(1, "merely the categories of plan0."), (3, "one fact, which is repeated")]
)
def test_clusters_that_are_one_column_are_called_so(copies, said):
    rng = np.random.default_rng(0)
    plan = rng.choice(["none", "some"], 400)
    data = pl.DataFrame({f"plan{j}": plan for j in range(copies)}).with_columns(x=rng.normal(size=400))
    assert said in " ".join(sg.cluster(data, k=2, rule="spss").page().findings)
    assert "categories of" not in str(sg.cluster(planted(rng, 400, 2, 8)[0].with_columns(plan=plan)))
