from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import segment as sg
from helpers import messy
from segment.clustering.centres import nearest_centre

MIXED = ["twostep", "kprototypes", "kmedoids", "hierarchical", "diana", "dbscan", "latent_class"]


@pytest.fixture(scope="module")
def data():
    return messy(3, 300).drop("y", "grade")


@pytest.mark.parametrize("method", [*MIXED, "kmeans", "mixture", "friedman_rubin"])
def test_a_saved_clustering_prints_and_assigns_as_before(data, method, tmp_path):
    columns = None if method in MIXED else ["amount", "count"]
    model = sg.cluster(data, columns, method=method, **{} if method == "dbscan" else {"k": 2})
    model.save(tmp_path / "m.json")
    loaded, later = sg.load(tmp_path / "m.json"), messy(4, 200).with_columns(pl.col("group").replace("g1", "new"))
    assert loaded.labels.equals(model.labels)
    assert loaded.predict(later).equals(model.predict(later))
    assert loaded.page().findings == model.page().findings


def test_a_loaded_clustering_asks_for_its_own_rows(data, tmp_path):
    sg.cluster(data, k=2).save(tmp_path / "m.json")
    loaded = sg.load(tmp_path / "m.json")
    with pytest.raises(sg.SegmentError, match="data="):
        loaded.stability()
    with pytest.raises(sg.SegmentError, match="not made from"):
        loaded.stability(data=messy(4, 300))
    assert loaded.stability(data=data).equals(sg.cluster(data, k=2).stability())


def test_sql_assigns_as_predict_does(data):
    model = sg.cluster(data, method="kprototypes", k=3)
    found = duckdb.connect().register("students", data).sql(model.to_sql("students", dialect="duckdb")).pl()
    assert found["cluster"].to_list() == model.predict(data)["cluster"].to_list()


@pytest.mark.parametrize(
    "chart",
    ["dendrogram", "ordered_heat", "scatter", "parallel", "heat", "means", "stars", "andrews", "faces", "silhouette"],
)
def test_every_chart_is_drawn(data, chart, tmp_path):
    sg.cluster(data, method="hierarchical", k=3).plot(chart).savefig(tmp_path / "c.svg")
    assert (tmp_path / "c.svg").read_text(encoding="utf-8").count("<path") > 3


def test_a_masked_report_shows_nothing_of_a_small_cluster(tmp_path):
    rng = np.random.default_rng(0)
    pay = np.concatenate([rng.normal(100, 1, 100), rng.normal(200, 1, 80), rng.normal(300, 1, 60), [987.0] * 3])
    names = [f"person {i}" for i in range(len(pay))]
    model = sg.cluster(pl.DataFrame({"name": names, "pay": pay}), method="hierarchical", k=4, label="name")
    for min_cell in (0, 10):
        model.report(tmp_path / "r.html", min_cell=min_cell)
        text = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert ("(987 against" in text) == (">987<" in text) == ("person 242" in text) == (not min_cell)
    model.save(tmp_path / "m.json")
    assert "person" not in (tmp_path / "m.json").read_text(encoding="utf-8")


def test_the_command_clusters_compares_explains_and_scores(run, students):
    students.head(800).write_csv("s.csv")
    outputs = ["--save", "m.json", "--report", "r.html", "-o", "out.csv"]
    status, out, _ = run("cluster", "s.csv", "--exclude", "retained", "--compare", "retained", "--explain", *outputs)
    assert status == 0
    assert "evidence of clusters" in out
    assert "Other columns across the clusters" in out
    assert "Stability" in Path("r.html").read_text(encoding="utf-8")
    assert run("predict", "m.json", "s.csv", "-o", "again.csv")[0] == 0
    assert pl.read_csv("again.csv")["cluster"].equals(pl.read_csv("out.csv")["cluster"])


def test_a_rare_answer_is_in_no_masked_table():
    rng = np.random.default_rng(0)
    answers = np.where(rng.random((600, 5)) < rng.choice([0.2, 0.8], (600, 1)), "agree", "other")
    answers[0, 0] = "alone"
    model = sg.cluster(pl.DataFrame(answers), method="latent_class", k=2)
    assert "alone" in repr(model.page().parts)
    assert "alone" not in repr(model.page(10).parts)
    assert "agree" in repr(model.page(10).parts)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_the_nearest_centre_with_ties_and_a_large_offset(offset):
    rng = np.random.default_rng(0)
    values, middles = rng.integers(0, 4, (500, 3)) + float(offset), rng.integers(0, 4, (6, 3)) + float(offset)
    names, ones = ("a", "b", "c"), np.ones(3)
    points = sg.Points(values, names, names, ("continuous",) * 3, ((),) * 3, 0 * ones, ones, ones)
    expected = np.square(values[:, None] - middles).sum(2).argmin(1)
    assert nearest_centre(points, sg.Centres(middles, ones)).tolist() == expected.tolist()


@pytest.mark.parametrize("by_centres", [False, True])
def test_a_clusterer_of_labels_scores_its_rows_as_it_labelled_them(registry, tmp_path, by_centres):
    def rings(points, request, settings):
        x, y = points.values.T
        return (x > 0).astype(int) if by_centres else np.digitize(np.hypot(x, y), [0.3, 1.5]) - 1

    rng = np.random.default_rng(0)
    data = pl.DataFrame({"x": rng.normal(size=600) + by_centres * rng.choice([-9, 9], 600), "y": rng.normal(size=600)})
    sg.register(sg.Clusterer("rings", rings))
    model = sg.cluster(data, method="rings", k=2)
    model.save(tmp_path / "m.json")
    assert sg.load(tmp_path / "m.json").predict(data)["cluster"].equals(model.labels)
    assert model.predict(data + 1e-9)["cluster"].equals(model.labels)
    assert (0 in model.labels) != by_centres
    if by_centres:
        assert "cluster" in model.to_sql("t")
    else:
        with pytest.raises(sg.SegmentError, match="no SQL"):
            model.to_sql("t")
