import duckdb
import numpy as np
import polars as pl
import pytest

import segment as sg
from populations import one_factor, planted


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    numbers, truth = planted(rng, 600, 3, 7)
    left = np.where(rng.random(600) < 0.1 + 0.2 * truth, "yes", "no")
    return numbers.with_columns(left=left, fee=100 * truth + rng.normal(size=600))


def kmeans(data, **settings):
    return sg.cluster(data, ["x0", "x1", "x2", "x3"], method="kmeans", k=3, **settings)


def test_the_report_holds_the_outcomes_and_the_rules_also_after_saving(data, tmp_path):
    model = kmeans(data)
    model.compare("left")
    model.compare(["fee", "left"])
    model.report(tmp_path / "a.html")
    model.save(tmp_path / "m.json")
    assert {"left by cluster", "fee by cluster", "x0 by cluster"} <= model.page().charts.keys()
    page = sg.load(tmp_path / "m.json").page()
    rates = data.group_by(model.labels).agg((pl.col("left") == "yes").mean()).sort("cluster")["left"]
    assert page.charts["left by cluster"].series[0].y == pytest.approx(rates.to_list())
    assert sum(text.startswith("left differs") for text in page.findings) == 1
    for rule in model.tables["cluster_rules"]["rule"]:
        assert rule.split()[0] in ("x0", "x1", "x2", "x3")
    assert model.tables["cluster_rules"]["n"].sum() == 600
    assert "Rules for the clusters" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_masked_report_withholds_the_rules_and_the_range_of_k(data):
    model = kmeans(data)
    model.explain()
    model.solutions([2, 3])
    assert not {"cluster_rules", "solution_clusters"} & {sheet.name for sheet in model.page(10).sheets}


def test_each_cluster_s_distribution_adds_up(data):
    whole = data.with_columns(x0=(pl.col("x0") * 10).round().cast(pl.Int64))
    for name in ("x0 by cluster", "x1 by cluster"):
        assert [sum(series.y) for series in kmeans(whole).page().charts[name].series] == pytest.approx([1] * 3)


def test_a_name_follows_its_cluster(data, tmp_path):
    plain = kmeans(data)
    plain.name({2: "O'Neil <b>"}).save(tmp_path / "m.json")
    model = sg.load(tmp_path / "m.json")
    expected = plain.labels.replace_strict({1: "Cluster 1", 2: "O'Neil <b>", 3: "Cluster 3"}).to_list()
    assert model.predict(data)["segment"].to_list() == expected
    assert (
        duckdb.connect().register("t", data).sql(model.to_sql("t", dialect="duckdb")).pl()["segment"].to_list()
        == expected
    )
    assert model.predict(data.lazy()).collect()["segment"].to_list() == expected
    assert "O'Neil <b>" in model.page().charts["heat"].series[0].x
    assert "segment" not in plain.predict(data).columns + model.name({2: None}).predict(data).columns
    with pytest.raises(sg.SegmentError, match="no cluster 4"):
        model.name({4: "x"})


def test_a_range_of_k_is_what_each_k_gives(data):
    found = kmeans(data).solutions(range(2, 5)).tables
    for k in range(2, 5):
        alone = sg.cluster(data, ["x0", "x1", "x2", "x3"], method="kmeans", k=k)
        assert found["solution_clusters"].filter(k=k)["n"].to_list() == alone.tables["clusters"]["n"].to_list()
        assert found["solutions"].filter(k=k)["silhouette"][0] == pytest.approx(alone.stats["silhouette"])
    assert found["solution_clusters"].filter(k=3)["parent"].sort().to_list() == [1, 1, 2]
    with pytest.raises(sg.SegmentError, match="range"):
        kmeans(data).solutions(range(2, 10**12))


def test_the_dendrogram_s_cut_crosses_k_branches(data):
    model = sg.cluster(data, ["x0", "x1", "x2", "x3"], method="hierarchical", k=4)
    cut = model.page().charts["dendrogram"].series[-1]
    assert (cut.name, (model.linkage[:, 2] > cut.x[0]).sum()) == ("Cut into 4", 3)


def test_the_heat_map_leaves_out_noise_and_repeats(data):
    rng = np.random.default_rng(1)
    noise = {f"noise{j}": rng.normal(size=600) for j in range(20)}
    model = sg.cluster(data.with_columns(again=pl.col("fee") * 2, **noise), method="kprototypes", k=3)
    names = [series.name for series in model.page().charts["heat"].series]
    assert len({"fee", "again"} & set(names)) == 1
    assert not any(name.startswith("noise") for name in names)


def test_a_reduction_s_scores_are_clustered_and_its_table_compared():
    rng = np.random.default_rng(0)
    keen = rng.random(500) < 0.4
    items = np.hstack([one_factor(rng, 500, 4, 0.6) + 4 * keen[:, None], one_factor(rng, 500, 4, 0.7)])
    data = pl.DataFrame(items).with_columns(keen=keen)
    factors = sg.reduce(data, exclude="keen", method="factor")
    model = sg.cluster(factors)
    assert model.labels.equals(sg.cluster(factors.scores).labels)
    assert model.compare("keen").tables["tests"]["strength"][0] > 0.95
    assert model.predict(factors.predict(data))["cluster"].equals(model.labels)
    with pytest.raises(sg.SegmentError, match="reduction"):
        sg.cluster(model)


def test_from_the_command_line(data, run):
    data.write_csv("a.csv")
    status, out, _ = run(
        "cluster", "a.csv", "--exclude", "left", "fee", "--compare", "left", "--solutions", 2, 3, "--save", "m.json"
    )
    assert (status, "A range of k" in out) == (0, True)
    assert run("name", "m.json", "1=Stayers", "--save", "m.json", "--report", "r.html")[0] == 0
    assert "Stayers" in run("predict", "m.json", "a.csv")[1]


def test_a_mostly_blank_column_describes_no_cluster(data):
    model = kmeans(data)
    day = pl.when((model.labels != 1) | pl.Series(np.arange(600) % 10 == 0)).then(
        (model.labels == 1).replace_strict({True: "Tue", False: "Mon"})
    )
    words = sg.cluster(data.with_columns(day=day), exclude=["left", "fee"], k=3).tables["clusters"]["description"]
    assert "day" not in words[0]


def test_a_small_table_s_names_are_no_variable_and_its_clusters_not_stable(data):
    model = sg.cluster(data.head(8).with_columns(name=pl.Series([*"abcdefgh"])), k=3)
    assert ("name", "identifier") in model.tables["left_out"].rows()
    assert model.stats["stability"] == "unstable"


@pytest.mark.parametrize("weight", [1 / 600, 250.5])
def test_the_scale_of_fractional_frequencies_changes_nothing(data, weight):
    plain, weighted = kmeans(data), kmeans(data.with_columns(w=weight), frequency="w")
    assert weighted.compare("left").tables["tests"]["p"][0] == pytest.approx(
        plain.compare("left").tables["tests"]["p"][0]
    )
    assert weighted.page().findings[0] == plain.page().findings[0]


def test_the_tree_of_rules_has_the_names_and_no_caution(data):
    page = kmeans(data).name({3: "Third"}).explain().page()
    assert (page.cautions, "Third" in page.title) == ([], True)


def test_one_cluster_has_nothing_to_compare(data):
    assert sg.cluster(data, "x0", k=1).compare("left").page().findings == ["There are no two clusters to compare."]


def test_a_report_s_rules_leave_a_method_s_own_alone(students):
    model = sg.cluster(students, ["load", "first_generation"], method="mona", k=3)
    own = model.tables["rules"]
    model.explain()
    assert model.tables["rules"].equals(own)
