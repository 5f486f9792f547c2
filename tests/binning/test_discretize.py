import datetime as dt
import re
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest

import segment as sg
from databases import DIALECTS, query
from helpers import messy, real

SUPERVISED, UNSUPERVISED = ["chaid", "optimal", "mdlp"], ["quantile", "width", "jenks"]
SHAPES = {"any": ".*", "ascending": "u*", "descending": "d*", "monotonic": "u*|d*", "peak": "u*d*", "valley": "d*u*"}


def every_division(x, most):
    for bins in range(1, most + 1):
        for cuts in combinations(np.unique(x)[:-1], bins - 1):
            yield np.searchsorted(cuts, x)


def worth(bins, y, kind):
    groups = [y[bins == number] for number in np.unique(bins)]
    if kind == "continuous":
        return sum(len(group) * (group.mean() - y.mean()) ** 2 for group in groups)
    counts = np.array([np.bincount(group, minlength=y.max() + 1) for group in groups])
    if kind == "binary":
        p, q = (np.where(counts > 0, counts, 0.5) / counts.sum(0)).T
        return ((p - q) * np.log(p / q)).sum()
    return (counts * np.log(np.where(counts > 0, counts / counts.sum(1, keepdims=True), 1))).sum()


@pytest.mark.parametrize("kind", ["binary", "classes", "continuous"])
@pytest.mark.parametrize("trend", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_optimal_equals_brute_force(kind, trend, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 9, 150)
    signal = rng.normal(size=9)[x] + rng.normal(size=150)
    y = (
        signal
        if kind == "continuous"
        else np.digitize(signal, np.quantile(signal, [0.6] if kind == "binary" else [0.3, 0.6]))
    )
    level = y if kind == "continuous" else y == 1

    def allowed(bins):
        moves = "".join(
            "u" if b > a else "d" if b < a else "="
            for a, b in pairwise(level[bins == i].mean() for i in np.unique(bins))
        )
        return np.bincount(bins).min() >= 15 and re.fullmatch(SHAPES[trend], moves)

    event = {} if kind == "continuous" else {"event": 1}
    data = pl.DataFrame({"x": x, "y": y})
    found = sg.discretize(data, target="y", method="optimal", max_bins=4, min_size=15, trend=trend, alpha=1, **event)
    ours = found.transform(data, "numbers")["x"].to_numpy() - 1
    assert allowed(ours)
    assert worth(ours, y, kind) == pytest.approx(max(worth(b, y, kind) for b in every_division(x, 4) if allowed(b)))


@pytest.mark.parametrize("seed", range(12))
def test_jenks_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    x, bins = rng.choice(rng.lognormal(size=13).round(1), 60) + 1e6 * (seed % 2), 2 + seed % 4
    data = pl.DataFrame({"x": x})
    ours = sg.discretize(data, method="jenks", max_bins=bins).transform(data, "numbers")["x"].to_numpy()
    assert worth(ours, x, "continuous") == pytest.approx(
        max(worth(b, x, "continuous") for b in every_division(x, bins))
    )


def test_mdlp_on_iris():
    # The cuts that Fayyad and Irani's method is known to give for iris: 5.55, 6.15; 2.95, 3.35; 2.45, 4.75; 0.8, 1.75.
    iris = real("datasets", "iris")
    known = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    binned = sg.discretize(iris, target="Species", method="mdlp").transform(iris, "numbers")
    for name, cuts in zip(iris.columns, known):
        assert (binned[name] - 1).to_list() == np.searchsorted(cuts, iris[name]).tolist()


def test_chaid_bins_are_the_tree_s_first_split():
    data = messy(0, 3000).drop_nulls("amount")
    bins = sg.discretize(data, "amount", target="y", intervals=10, min_size=50).tables["bins"]
    assert bins["n"].to_list() == sg.tree(data, "y", ["amount"], max_depth=1).tables["nodes"]["n"].to_list()[1:]


def test_quantile_and_width():
    data = pl.DataFrame({"x": np.arange(101.0), "tied": [0.0] * 71 + list(range(1, 31))})
    assert sg.discretize(data, "x", method="width", max_bins=4).cuts == {"x": [25, 50, 75]}
    assert sg.discretize(data.tail(100), "x", max_bins=4).tables["bins"]["n"].to_list() == [25] * 4
    assert sg.discretize(data, "tied", max_bins=4).tables["bins"]["n"][0] >= 71


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("kind", ["binary", "continuous", "nominal"])
def test_noise_is_left_whole(method, kind):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 12, (2000, 150)).astype(str) if kind == "nominal" else rng.normal(size=(2000, 150))
    y = rng.normal(size=2000) if kind == "continuous" and method != "mdlp" else rng.random(2000) < 0.2
    data = pl.DataFrame(values)
    assert sg.discretize(data.with_columns(y=y), data.columns, target="y", method=method).stats["columns_cut"] <= 10


@pytest.mark.parametrize("method", [*SUPERVISED, "quantile", "jenks"])
def test_the_label_shows_the_real_and_roundest_cut(method):
    rng = np.random.default_rng(1)
    x = np.append(rng.uniform(0, 37.2, 300), rng.uniform(61.3, 100, 300))
    data = pl.DataFrame({"x": x, "y": np.where(x > 50, "left", "stayed")})
    model = sg.discretize(data, target="y", method=method, max_bins=2)
    assert model.tables["bins"]["bin", "lower", "upper", "n"].rows() == [
        ("up to 50", -np.inf, 50, 300),
        ("over 50", 50, np.inf, 300),
    ]
    later = model.transform(pl.DataFrame({"x": [-np.inf, 50, 50.001, 1e300, None, np.nan]}))["x"]
    assert later.to_list() == ["up to 50", "up to 50", "over 50", "over 50", None, None]
    assert later.dtype == pl.Enum(["up to 50", "over 50"])


@pytest.fixture
def coded():
    data = messy(2, 3000)
    return data.with_columns(pl.when(pl.col("count") == 5).then(999).otherwise("amount").alias("amount"))


def test_missing_values_and_special_codes_have_their_own_observed_rates(coded):
    model = sg.discretize(coded, ["amount", "group", "grade"], target="y", event="yes", special={"amount": [999]})
    binned, bins = model.transform(coded), model.tables["bins"]
    assert bins.filter(column="amount")["bin"].to_list()[-2:] == ["code 999", "missing"]
    assert (binned.schema["group"], binned.schema["grade"]) == (pl.Categorical, pl.Enum)
    for name in ("amount", "group", "grade"):
        seen = binned.group_by(pl.col(name).cast(pl.String)).agg(pl.len(), (pl.col("y") == "yes").mean())
        assert sorted(bins.filter(column=name)["bin", "n", "rate"].rows()) == [
            pytest.approx(row) for row in sorted(seen.rows())
        ]
    grouped = sg.discretize(coded, "group", target="y", max_bins=3).tables["groups"]
    assert grouped.group_by("bin").agg("category")["category"].sort().to_list() == [
        ["g0", "g3", "g6"],
        ["g1", "g4"],
        ["g2", "g5"],
    ]


def test_weights_of_evidence_and_ranking(coded):
    model = sg.discretize(coded, target="y", event="yes", special=999)
    bins = model.tables["bins"].filter(column="amount")
    p, q = bins["events"] / bins["events"].sum(), (bins["n"] - bins["events"]) / (bins["n"] - bins["events"]).sum()
    assert bins["woe"].to_list() == pytest.approx((q / p).log().to_list())
    assert model.tables["columns"]["column", "iv"].row(0) == ("amount", pytest.approx(bins["iv"].sum()))
    assert set(model.transform(coded, "woe")["amount"]) == set(bins["woe"])
    assert "hold categories: group and grade" in str(model)


@pytest.mark.parametrize("into", ["labels", "numbers", "woe"])
def test_lazy_saved_and_sql_results_agree(coded, tmp_path, into):
    model = sg.discretize(coded, ["amount", "count", "group", "grade"], target="y", special={"amount": 999})
    later = coded.with_columns(pl.col("group").replace("g0", "new"), pl.col("amount").fill_null(float("nan")))
    expected = model.transform(later, into)
    assert model.transform(later.lazy(), into).collect().equals(expected)
    model.save(tmp_path / "m.json")
    assert sg.load(tmp_path / "m.json").transform(later.to_pandas(), into).equals(expected)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("into", ["labels", "numbers", "woe"])
def test_sql(coded, dialect, into):
    model = sg.discretize(
        coded.drop_nulls("count"), ["amount", "count", "group"], target="y", special={"amount": 999}, into=into
    )
    later = coded.with_columns(pl.col("group").replace("g0", "new"), pl.col("amount").fill_null(float("nan")))
    expected = model.predict(later)
    assert query(dialect, model.to_sql("data", dialect=dialect), later)[expected.columns].rows() == expected.rows()


def test_dates_and_cuts_by_hand(students):
    assert all(
        re.search(r"\d{4}-\d\d-\d\d", label) for label in sg.discretize(students, "registered").tables["bins"]["bin"]
    )
    cuts = {"first_term_gpa": [3, 2, 9], "registered": [dt.date(2025, 7, 1)]}
    assert "age" in sg.discretize(students, cuts=cuts).cuts
    model = sg.discretize(students, list(cuts), cuts=cuts, target="retained")
    assert model.tables["bins"]["bin"].to_list() == [
        *("up to 2", "over 2 up to 3", "over 3 up to 9", "over 9", "2025-07-01 or earlier", "after 2025-07-01")
    ]
    assert model.tables["bins"]["n", "rate"].row(3) == (0, None)


def test_stability(students):
    model = sg.discretize(students, ["first_term_gpa", "age"])
    shifted = model.stability(students.with_columns(pl.col("first_term_gpa") - 0.6))
    assert shifted["column", "verdict"].rows() == [("first_term_gpa", "a large shift"), ("age", "little change")]
    assert shifted["psi"][1] == pytest.approx(0)


@pytest.mark.parametrize("method", SUPERVISED + UNSUPERVISED)
@pytest.mark.parametrize(
    "x", [[1.0] * 40, [None] * 40, [np.inf, -np.inf] * 20, [1e308, -1e308, 0, np.inf] * 10, [1e-300, 2e-300] * 20]
)
def test_degenerate_columns(method, x):
    data = pl.DataFrame({"x": pl.Series(x, dtype=pl.Float64), "y": ["a", "b"] * 20})
    model = sg.discretize(data, "x", target="y", method=method)
    counted = dict(model.transform(data)["x"].value_counts().rows())
    assert counted == dict(model.tables["bins"].filter(pl.col("n") > 0)["bin", "n"].rows())
    assert str(model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "optimal"}, "needs a target"),
        ({"columns": "college"}, "needs a target"),
        ({"target": "first_term_gpa", "method": "mdlp"}, "takes a nominal or ordinal target"),
        ({"into": "woe"}, "need a target with classes"),
        ({"cuts": {"age": ["young"]}}, "are not all values"),
        ({"max_bins": 0}, "max_bins cannot be 0"),
    ],
)
def test_bad_input(students, settings, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.discretize(students, **settings)


def test_the_command_the_report_and_masking(students, run):
    students.write_csv("s.csv")
    flags = ["--target", "retained", "--method", "optimal", "--trend", "monotonic", "--special", "unmet_need=0"]
    status, out, _ = run("discretize", "s.csv", *flags, "--save", "m.json", "--report", "r.html", "-o", "out.csv")
    assert (status, "code 0" in out, "first_term_gpa_bin" in pl.read_csv("out.csv")) == (0, True, True)
    assert "little change" in run("predict", "m.json", "s.csv", "-o", "again.csv")[1]
    assert "CASE" in run("sql", "m.json")[1]
    model = sg.discretize(students, "age", cuts={"age": [18, 25, 55]}, target="retained")
    assert model.plot("age").axes[0].patches
    masked = next(sheet for sheet in model.page(min_cell=10).sheets if sheet.name == "bins").frame
    assert (masked["n"][-1], masked["rate"][-1]) == ("under 10", "*")
    assert (" to " in masked["n"][0], " to " in masked["rate"][0]) == (True, True)
