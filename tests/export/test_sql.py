import datetime as dt

import numpy as np
import polars as pl
import pytest
import sqlglot

import segment as sg
from databases import DIALECTS, query
from helpers import messy

everywhere = pytest.mark.parametrize("dialect", DIALECTS)


def assert_same(tree, rows, dialect, table="data"):
    found, expected = (
        query(dialect, tree.to_sql(table, dialect=dialect), rows, table),
        tree.predict(rows),
    )
    assert found.columns == [*rows.columns, *expected.columns]
    assert found.select(expected.columns).rows() == [pytest.approx(row) for row in expected.rows()]
    assert expected["node"].n_unique() > 1


@everywhere
@pytest.mark.parametrize("method", ["chaid", "cart", "quest"])
@pytest.mark.parametrize("blanks_in_training", [True, False])
def test_nulls_nan_unseen_values_and_surrogates(dialect, method, blanks_in_training):
    data = messy(1, 1500).with_columns(
        twin=pl.col("amount").fill_null(0) * -2 + pl.col("count") / 3, kin="k" + pl.col("group")
    )
    tree = sg.tree(data if blanks_in_training else data.drop_nulls(), "y", method=method, min_child=15, min_parent=30)
    rng = np.random.default_rng(0)

    def sometimes(name, *values):
        picks = pl.Series(values, dtype=data[name].dtype).gather(rng.integers(0, len(values), data.height))
        return picks.zip_with(pl.Series(rng.random(data.height) < 0.3), data[name]).alias(name)

    odd = [sometimes(name, np.nan, np.inf, -np.inf, None) for name in ("amount", "twin")]
    odd += [sometimes(name, "new", " G1 ", "", "N/A", "KG2", None) for name in ("group", "kin")]
    assert_same(tree, data.with_columns(odd), dialect)


@everywhere
def test_awkward_names_and_every_spelling_seen_in_training(dialect):
    spellings = ["O'Brien", "o'brien ", "ÉCOLE", "école", "École\t", "50% \\ off;--", "Law", "LAW.", None, "null"]
    name = 'select "a b".c'
    data = pl.DataFrame({name: spellings * 100, "order": [*"aabbbaccdd"] * 100})
    tree = sg.tree(data.with_columns(pl.col("order").replace("a", "it's")), "order")
    assert tree.stats["risk"] == 0
    assert_same(tree, data, dialect, table="my table; drop")


@everywhere
@pytest.mark.parametrize(
    "values",
    [
        [True, False, None],
        [10, 20, None],
        [0.1, 0.7, 0.1 + 0.2],
        ["aB", "Ab", "AB"],
        [dt.date(2025, 1, 1), dt.date(2025, 1, 2), dt.date(2025, 3, 1)],
        [dt.datetime(2025, 1, 1, 9), dt.datetime(2025, 1, 1, 9, 0, 1), None],
    ],
)
def test_each_type_of_column(dialect, values):
    data = pl.DataFrame({"x": values * 100, "y": [1.5, 2.5, 9.0] * 100})
    assert_same(sg.tree(data, "y"), data, dialect)


@everywhere
def test_numbers_stored_as_text_with_blanks_and_missing_codes(dialect):
    cells = [" ", "n/a", "999", *(f"{i}.5" for i in range(0, 200, 5))] * 30
    data = pl.DataFrame({"charges": cells, "y": [int(cell[-1] != "5" or float(cell) < 50) for cell in cells]})
    assert_same(sg.tree(data, "y", missing=999), data, dialect)


def test_a_taken_name_is_prefixed(students):
    data = students.with_columns(node=1)
    found = query("duckdb", sg.tree(data, "retained").to_sql("data", dialect="duckdb"), data)
    assert found.columns[-6:] == ["node", "segment_node", "prediction", "p_no", "p_yes", "fallback"]


def test_a_lone_root(students):
    tree = sg.tree(students, "retained", max_depth=0)
    assert query("sqlite", tree.to_sql("data", dialect="sqlite"), students.head(2))["node"].to_list() == [0, 0]


@pytest.mark.parametrize("dialect", ["tsql", "oracle", "mysql", "snowflake", "bigquery", "spark", "redshift", None])
def test_other_dialects_parse(tree, dialect):
    parsed = sqlglot.parse_one(tree.to_sql("school.students", dialect=dialect), dialect=dialect)
    assert parsed.named_selects[1:] == ["prediction", "p_no", "p_yes", "fallback"]


def test_an_unknown_dialect(tree):
    with pytest.raises(sg.SegmentError, match="Did you mean 'postgres'"):
        tree.to_sql("t", dialect="postgress")


@everywhere
def test_a_table_of_text_scores_as_its_numbers_and_dates_do(dialect, students):
    tree = sg.tree(students, "retained").split(1, "registered", cuts=["2025-06-15"])
    assert_same(tree, students.select(pl.all().cast(pl.String)), dialect)


@everywhere
def test_what_the_query_cannot_read_is_flagged(dialect, tmp_path):
    (tmp_path / "d.csv").write_text("x;y\n" + "0,5%;a\n40%;b\n1.500%;c\n;d\n" * 100)
    rows = pl.DataFrame({"x": ["40", "1500", None, "n/a", "40%", "0,5", "1.500", "many", "0.4"]})
    tree, bins = sg.tree(tmp_path / "d.csv", "y"), sg.discretize(tmp_path / "d.csv", "x", cuts=[1, 50], into="numbers")
    found = query(dialect, tree.to_sql("data", dialect=dialect), rows)
    assert found["fallback"].to_list() == [False] * 4 + [True] * 5
    assert found["prediction"].to_list()[:4] == [*"bcdd"]
    assert query(dialect, bins.to_sql("data", dialect=dialect), rows)["x_bin"].to_list() == [2, 3, 4, 4, *[None] * 4, 1]


@everywhere
def test_single_precision_on_a_cut(dialect):
    data = pl.DataFrame({"x": np.arange(13, 43) / 10})
    bins = sg.discretize(data, cuts=data["x"], into="numbers")
    found = query(dialect, bins.to_sql("data", dialect=dialect), data.cast(pl.Float32))
    assert found["x_bin"].to_list() == list(range(1, 31))


@everywhere
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_session_s_zone_changes_no_unflagged_row(dialect, zone):
    at = pl.datetime_range(dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 2), "1m", time_zone=zone, eager=True)
    data = pl.DataFrame({"at": at, "y": np.arange(len(at)) < 720})
    sql, expected = sg.tree(data, "y").to_sql("data", dialect=dialect), sg.tree(data, "y").predict(data)
    assert query(dialect, sql, data)["node", "fallback"].rows() == expected["node", "fallback"].rows()
    found = query(dialect, sql, data, zone="America/New_York")
    if zone and dialect == "mariadb":
        assert found["fallback"].all()
    else:
        assert found["node", "fallback"].rows() == expected["node", "fallback"].rows()


@everywhere
def test_accents_case_and_long_codes_stay_apart(dialect):
    for values in (["Pena", "Peña", "Péna"], ["aB", "Ab", "AB"], [2**60, 2**60 + 1, 2**60 + 2]):
        data = pl.DataFrame({"x": values * 100, "y": [*"abc"] * 100})
        if isinstance(values[0], str):
            assert_same(sg.tree(data, "y", nominal="x"), data, dialect)
        else:
            found = query(dialect, (tree := sg.tree(data, "y", nominal="x")).to_sql("data", dialect=dialect), data)
            assert found["node"].to_list() == tree.predict(data)["node"].to_list()


@pytest.mark.parametrize("values", [[True, False], [1, 0], ["yes", "no"]])
def test_a_bit_column(values):
    tree = sg.tree(pl.DataFrame({"x": values * 100, "y": [*"ab"] * 100}), "y")
    found = query("mariadb", tree.to_sql("data", dialect="mariadb"), pl.DataFrame({"x": [1, 0]}), types={"x": "bit"})
    assert found["prediction", "fallback"].rows() == [("a", False), ("b", False)]


@everywhere
def test_a_date_that_means_missing_and_a_time_of_day(dialect):
    days = [dt.date(2024, 1, 1), dt.date(2024, 6, 1), dt.date(2030, 9, 9), None]
    data = pl.DataFrame({"x": days * 100, "t": [dt.time(9), dt.time(13, 30)] * 200, "y": [*"abcc"] * 100})
    for predictor in "xt":
        assert_same(sg.tree(data, "y", predictor, missing="2030-09-09"), data, dialect)


@pytest.fixture
def towns():
    rng = np.random.default_rng(0)
    town, day = np.tile(np.arange(2400), 10), rng.integers(0, 2, 24_000)
    data = pl.DataFrame(
        {"Town": [f"Łódź {i}" for i in town], "first day": day * 30 + town % 3, "y": town % 2 + day / 2}
    )
    tree = sg.tree(data.cast({"first day": pl.Date}), "y", max_depth=0, continuous="y")
    return tree.split(0, "Town", groups=[[f"Łódź {i}" for i in range(0, 2400, 2)]]).split(1, "first day")


def test_oracle(towns):
    sql = towns.to_sql("school.Students", dialect="oracle")
    lists = sqlglot.parse_one(sql, dialect="oracle").find_all(sqlglot.exp.In)
    assert max(len(each.expressions) for each in lists) == 1000
    assert all(word in sql for word in ("DATE '1970-01-", 't."TOWN"', 't."first day"', 'school."STUDENTS"', "VARCHAR2"))
    assert not any(word in sql for word in ("CLOB", "TRUE", "FALSE", "'',", " AS t"))


def test_snowflake_folds_plain_names_and_sql_server_needs_national_text(towns):
    assert 't."TOWN"' in towns.to_sql("t", dialect="snowflake")
    sql = towns.to_sql("t", dialect="tsql")
    assert sql.count("'Łódź") == sql.count("N'Łódź") > 2000
    assert "NVARCHAR" in sql


@pytest.mark.parametrize("dialect", ["dax", "prql", "tableau", "solr"])
def test_a_language_that_is_no_database_is_refused(tree, dialect):
    with pytest.raises(sg.SegmentError, match="not a SQL database"):
        tree.to_sql("t", dialect=dialect)


@everywhere
def test_text_that_is_almost_a_number_or_a_date_is_flagged(dialect, students):
    tree = sg.tree(students, "retained", max_depth=0)
    impossible = ["0000-00-00", "2025-13-01", *["2025-02-30"] * (dialect != "postgres")]  # which stops the query there
    for column, cells in (("age", ["1_000", "1e400", "0x1F"]), ("registered", impossible)):
        sql = tree.split(0, column, cuts=[20 if column == "age" else "2025-06-01"]).to_sql("data", dialect=dialect)
        found = query(dialect, sql, pl.DataFrame({column: cells}))
        assert found.filter(pl.col(column) != "1e400")["fallback"].all()
