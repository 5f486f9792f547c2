import datetime as dt
import os
import shutil
import tempfile
from contextlib import contextmanager, nullcontext

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import segment as sg
from helpers import messy
from segment.io.lazy import fetch
from segment.sources import backends, histograms


@pytest.fixture(scope="module")
def spark():
    pyspark = pytest.importorskip("pyspark", reason="needs PySpark, which .ci/run installs")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, which .ci/run installs")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.sql.shuffle.partitions": "2", "spark.sql.session.timeZone": "UTC"}
    session = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["polars", "duckdb", "spark"])
def lazily(request, tmp_path):
    """Gives a frame to an engine, as two Parquet files."""

    def lazily(frame):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        for i, part in enumerate(frame.iter_slices(frame.height // 2 + 1)):
            part.write_parquet(folder / f"{i}.parquet")
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(str(folder))
        return (pl.scan_parquet if request.param == "polars" else duckdb.read_parquet)(str(folder / "*.parquet"))

    return lazily


GRADES = {"ordinal": {"grade": [*"EDCBA"]}}


def awkward(target):
    """With nulls, NaN, infinities, ties, respellings, dates, an identifier and both kinds of weight."""
    data = messy(5, 3000, target)
    rng, n = np.random.default_rng(0), data.height
    fine = np.where(
        rng.random(n) < 0.1, rng.choice([np.nan, np.inf, -np.inf], n), data["amount"].to_numpy() + rng.normal(size=n)
    )
    return data.with_columns(
        pl.col("grade").cast(pl.String),
        pl.Series("a.b c", fine),
        pl.Series(
            "stamp",
            np.where(rng.random(n) < 0.1, np.nan, 1.7e9 + data["count"].fill_null(0).to_numpy() + rng.random(n)),
        ),
        pl.Series(
            "group", np.where(rng.random(n) < 0.02, "N/A", data["group"].replace("g1", "O'Neil").to_numpy()).tolist()
        ),
        pl.when(pl.Series(rng.random(n) < 0.98)).then("y").alias("y"),
        (pl.lit(dt.date(2025, 1, 1)) + pl.duration(days="count")).alias("day"),
        (pl.col("amount") > 0).alias("flag"),
        (pl.col("count") % 2).alias("odd"),
        pl.format("s{}", pl.int_range(n)).alias("name"),
        pl.Series("f", rng.choice([0, 0.5, 1, 3], n)),
        pl.Series("w", rng.uniform(0.5, 2, n)),
    )


def assert_same_table(ours, theirs):
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-6, abs_tol=1e-9)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("binary", {"exclude": ["f", "w"]}),
        ("classes", {"frequency": "f", "weight": "w", "method": "exhaustive_chaid", "nominal": "count"}),
        ("continuous", {"frequency": "f", "weight": "w"}),
    ],
)
def test_an_engine_grows_the_tree_of_memory_and_scores_alike(lazily, target, settings):
    data, settings = awkward(target), settings | GRADES | {"min_child": 20, "min_parent": 40}
    ours, theirs = sg.tree(lazy := lazily(data), "y", **settings), sg.tree(data, "y", **settings)
    assert theirs.stats["depth"] == 3
    assert_same_table(ours.tables["nodes"], theirs.tables["nodes"])
    assert ours.stats == pytest.approx(theirs.stats)
    assert ours.tables["left_out"]["left_out"].equals(theirs.tables["left_out"]["left_out"])
    later = data.with_columns(pl.col("group").replace("g2", "new"))
    scored, expected = ours.predict(lazily(later)), theirs.predict(later)
    assert type(scored) is type(lazy)
    assert expected["fallback"].any()
    assert_same_table(fetch(scored).sort("name").select(expected.columns), expected[later["name"].arg_sort()])


@pytest.mark.parametrize(("target", "method"), [("binary", "optimal"), ("continuous", "chaid"), (None, "jenks")])
def test_an_engine_finds_the_bins_of_memory(lazily, target, method):
    data = awkward(target or "binary")
    settings = {"columns": ["amount", "a.b c", "stamp", "day", *["group"] * bool(target)], "method": method}
    settings |= {"target": target and "y", "frequency": "f", "special": {"amount": 0}, "cuts": {"stamp": [1.7e9 + 2.5]}}
    ours, theirs = sg.discretize(lazy := lazily(data), **settings), sg.discretize(data, **settings)
    assert_same_table(ours.tables["bins"], theirs.tables["bins"])
    binned = ours.transform(lazy, "numbers")
    assert type(binned) is type(lazy)
    assert fetch(binned).sort("name").rows() == theirs.transform(data, "numbers").sort("name").rows()


def test_cart_works_on_fine_bins_and_says_so(lazily):
    data = messy(1, 3000).drop_nulls().drop("grade")
    ours, theirs = sg.tree(lazily(data), "y", method="cart"), sg.tree(data, "y", method="cart")
    assert_same_table(*(tree.tables["nodes"]["n", "split_by", "statistic"] for tree in (ours, theirs)))
    assert "fine bins" in str(ours)


def test_clusters_from_a_sample_score_in_the_engine(lazily):
    data = messy(2, 2000).drop("grade", "y").with_row_index("id").cast({"id": pl.Int64})
    with pytest.raises(sg.SegmentError, match="needs its rows in memory.*sample="):
        sg.cluster(lazy := lazily(data), method="kprototypes", k=3)
    model = sg.cluster(lazy, method="kprototypes", k=3, sample=500)
    assert "random sample of 500" in str(model)
    assert fetch(model.predict(lazy)).sort("id")["cluster"].to_list() == model.predict(data)["cluster"].to_list()


@pytest.mark.parametrize("settings", [{"method": "quest"}, {"prune": True}])
def test_what_needs_rows_says_so_and_offers_a_sample(students, settings):
    with pytest.raises(sg.SegmentError, match="sample=100000"):
        sg.tree(students.lazy(), "retained", **settings)
    assert sg.tree(students.lazy(), "retained", sample=2000, **settings).stats["n"] == 2000


@pytest.mark.parametrize("width", [2, 30])
def test_the_scans_do_not_grow_with_nodes_or_predictors(monkeypatch, width):
    rng, scans = np.random.default_rng(0), []
    values = np.exp(rng.normal(0, 20, (20_000, width))) * rng.choice([-1, 1], (20_000, width))
    values[:, 1] = 1 + 1e-13 * rng.integers(0, 5000, 20_000)  # these differ only in their last bits
    data = pl.DataFrame(values).with_columns(
        y=(values[:, 0] > 0) ^ (values[:, 1] > 1 + 2e-10) ^ (rng.random(20_000) < 0.2)
    )
    monkeypatch.setattr(histograms, "_ROWS_TO_LIST", 0)
    monkeypatch.setattr(backends, "announced", lambda doing: scans.append(doing) or nullcontext())
    ours = sg.tree(data.lazy(), "y")
    assert_same_table(ours.tables["nodes"], sg.tree(data, "y").tables["nodes"])
    assert 4 < len(scans) <= 8 + ours.stats["depth"] + 1


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_command_streams_a_folder(run, students, tmp_path, form):
    (tmp_path / "parts").mkdir()
    for i, part in enumerate(students.iter_slices(1500)):
        getattr(part, f"write_{form}")(
            f"parts/{i}.{form}", **{"separator": ";", "decimal_comma": True} if form == "csv" else {}
        )
    getattr(students, f"write_{form}")(f"whole.{form}")
    status, out, _ = run("tree", "parts", "--target", "retained", "--save", "m.json")
    assert (status, out) == run("tree", f"whole.{form}", "--target", "retained")[:2]
    assert "little change" in run("predict", "m.json", f"parts/*.{form}", "-o", "scored.parquet")[1]
    assert pl.read_parquet("scored.parquet")[:, -5:].equals(sg.load("m.json").predict(students))
    assert "never overwritten" in run("predict", "m.json", "parts", "-o", f"parts/0.{form}")[2]
    assert run("discretize", "parts", "--target", "retained", "-o", "binned.csv")[0] == 0
    assert "--sample" in run("cluster", "parts")[2]


def late(before, after):
    """A column that changes after the first 20,000 rows."""
    rng, first = np.random.default_rng(0), np.arange(30_000) < 21_000
    x = np.where(first, rng.choice(before, len(first)), rng.choice(after, len(first)))
    return pl.DataFrame({"x": x, "y": np.where(rng.random(len(x)) < np.where(x == after[0], 0.8, 0.3), "a", "b")})


@pytest.mark.parametrize(
    ("before", "after"),
    [([*"012"], [*"AB"]), (["true", "false"], ["unknown"]), ([""], [str(i / 4) for i in range(9)]), ([*"01"], ["z"])],
)
def test_the_first_rows_of_a_folder_do_not_decide_a_type(tmp_path, before, after):
    late(before, after).write_csv(tmp_path / "a.csv", quote_style="never")
    for target in "xy" if before[0] else "y":
        assert_same_table(*(sg.tree(data, target).tables["nodes"] for data in (tmp_path, tmp_path / "a.csv")))


@pytest.mark.parametrize("start", [np.nan, 0.0])
def test_an_amount_may_start_blank_or_flat(start):
    rng = np.random.default_rng(0)
    x = rng.normal(size=45_000)
    data = pl.DataFrame({"x": x, "y": np.where(np.arange(len(x)) < 21_000, start, x + rng.normal(size=len(x)))})
    assert_same_table(*(sg.tree(given, "y", max_depth=1).tables["nodes"] for given in (data.lazy(), data)))


def test_a_folder_keeps_its_partitions_and_index_but_not_empty_lines(tmp_path, students, tree):
    for year in (2024, 2025):
        (folder := tmp_path / f"cohort={year}").mkdir()
        (folder / "a.csv").write_text(students.head(50).to_pandas().to_csv() + "\n\n")
    scored = tree.predict(tmp_path).collect()
    assert scored["cohort"].to_list() == ["2024"] * 50 + ["2025"] * 50
    assert scored["node"].equals(pl.concat([tree.predict(students.head(50))["node"]] * 2))


def test_a_duckdb_enum_keeps_its_order():
    data = messy(1, 3000).select("grade", "y")
    order = data["grade"].dtype.categories.to_list()
    relation = duckdb.from_arrow(data.to_arrow()).project(f"grade::VARCHAR::ENUM{tuple(order)} AS grade, y")
    assert sg.tree(relation, "y")._record.predictors == sg.tree(data, "y")._record.predictors


def test_single_precision_is_cut_alike_everywhere(lazily):
    data = pl.DataFrame({"x": pl.Series([0, 0.1, 0.2, 0.3] * 300, dtype=pl.Float32), "y": [*"abab"] * 300})
    bins = sg.discretize(data, cuts={"x": [0, 0.1, 0.2]})
    assert sg.discretize(lazily(data), cuts={"x": [0, 0.1, 0.2]}).tables["bins"]["n"].to_list() == [300] * 4
    assert fetch(bins.transform(lazily(data), "numbers"))["x"].sort().to_list() == np.repeat([1, 2, 3, 4], 300).tolist()


def test_an_engine_s_errors_are_clear(tmp_path, tree, students):
    (tmp_path / "empty.parquet").touch()
    with pytest.raises(sg.SegmentError, match="could not be scanned"):
        tree.predict(tmp_path)
    with pytest.raises(sg.SegmentError, match="needs the column 'first_term_gpa'"):
        tree.predict(duckdb.from_arrow(students.drop("first_term_gpa").to_arrow()))


def test_numbers_and_dates_stored_as_text_score_alike(lazily, tree, students):
    scored = fetch(tree.predict(lazily(students.select(pl.all().cast(pl.String))))).sort("student_id")
    assert_same_table(scored["node", "fallback"], tree.predict(students)["node", "fallback"])


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_an_engine_s_own_zone_changes_nothing(lazily, zone):
    """The rows run through the hour that New York's clocks skip."""
    moments = pl.datetime_range(dt.datetime(2024, 3, 9, 22), dt.datetime(2024, 3, 10, 9), "1m", eager=True)
    at = moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else moments
    data = pl.DataFrame({"at": at, "day": moments.dt.date(), "y": np.arange(len(at)) // 70 % 2 == 0})
    lazy = lazily(data)
    with in_new_york(lazy):
        for columns, rows in ((["at"], data), (["day"], data), (["day"], data.with_columns(day="at"))):
            bins = sg.discretize(data, columns, into="numbers")
            scored = fetch(bins.predict(lazily(rows))).sort("at")
            assert scored[:, -1].to_list() == bins.predict(data)[:, 0].to_list()
        assert sg.discretize(lazy, ["at", "day"]).cuts == sg.discretize(data, ["at", "day"]).cuts


@contextmanager
def in_new_york(lazy):
    def set_zone(zone):
        if hasattr(lazy, "sparkSession"):
            lazy.sparkSession.conf.set("spark.sql.session.timeZone", zone)
        duckdb.execute(f"set timezone = '{zone}'")

    set_zone("America/New_York")
    yield
    set_zone("UTC")


def test_a_folder_s_files_are_read_as_they_would_be_alone(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("Census\n\nk,n,y\n" + "a,1,u\nb,3,v\n" * 60 + "Total,240,\n", "utf-16")
    tree = sg.tree(tmp_path, "y")
    assert (tree.stats["n"], tree.stats["rows_left_out"], tree.predict(tmp_path).collect().height) == (240, 0, 240)
    assert "b.csv: Skipped 1 total or subtotal row: 'Total | 240'." in tree.notes


def test_lazy_data_gets_the_notes_that_a_frame_does(students):
    as_text = students.with_columns(pl.col("first_term_gpa").cast(pl.String))
    tree = sg.tree(as_text.lazy(), "retained", missing=[0])
    assert {"first_term_gpa: read this text as numbers.", "Read '0' as missing, as you asked."} <= set(tree.notes)
    spoiled = as_text.with_columns(as_text["first_term_gpa"].clone().scatter([5, 3000], "withdrew"))
    with pytest.warns(sg.SegmentWarning, match="read 'withdrew' as missing") as given:
        tree.predict(pl.concat([spoiled.lazy()] * 3)).collect()
    assert len(given) == 1


@pytest.mark.parametrize("target", ["retained", "first_term_gpa"])
def test_counts_add_up_over_batches(students, monkeypatch, target):
    monkeypatch.setattr(backends, "_VALUES_AT_ONCE", 5_000)
    assert_same_table(sg.tree(students.lazy(), target).tables["nodes"], sg.tree(students, target).tables["nodes"])


@pytest.mark.parametrize("example", ["enrolment", "outreach"])
def test_trees_of_time_and_of_effects(lazily, example):
    data = sg.example(example).with_columns(w=pl.col("high_school_gpa") - 1)
    by_time = {"target": "status", "time": "terms", "event": "dropped out", "censored": "enrolled", "weight": "w"}
    roles = by_time if example == "enrolment" else {"target": "left", "treatment": "called", "exclude": "w"}
    eager, lazy = (sg.tree(rows, max_depth=2, **roles) for rows in (data, lazily(data)))
    assert eager.stats["depth"] == 2
    assert_frame_equal(lazy.tables["nodes"], eager.tables["nodes"])


def test_a_lazy_tree_leaves_no_file_behind_and_says_when_it_has_no_room(students, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    tree = sg.tree(students.lazy(), "retained")
    assert (tree.stats["depth"], list(tmp_path.iterdir())) == (3, [])

    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_ipc", full)
    with pytest.raises(sg.SegmentError, match="TMPDIR"):
        sg.tree(students.lazy(), "retained")
