"""What the default bins keep, and the settings of single columns. All data is synthetic."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import segment as sg
from databases import DIALECTS, query
from segment.sklearn import Discretizer

METHODS = ["chaid", "optimal"]


def with_small_group(seed=0, inside=0.6, outside=0.09, rows=4000):
    """3% of the rows, at the low end of `days`, in the middle of `code`, and as one category of `kind`."""
    rng = np.random.default_rng(seed)
    small = rng.random(rows) < 0.03
    return pl.DataFrame(
        {
            "days": np.where(small, rng.integers(0, 9, rows), 999),
            "code": np.where(small, 5, rng.choice([1, 3, 7, 9], rows)),
            "kind": np.where(small, "won", rng.choice(["lost", "none"], rows)),
            "y": rng.random(rows) < np.where(small, inside, outside),
        }
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_small_group_with_overwhelming_evidence_keeps_its_bin(method):
    data = with_small_group()
    bins = sg.discretize(data, target="y", method=method, categories=True).tables["bins"]
    assert sorted(bins.filter(n=(data["kind"] == "won").sum())["column"]) == ["code", "days", "kind"]


def test_it_displaces_the_weakest_cut():
    rng = np.random.default_rng(0)
    x = rng.choice(4, 20_000, p=[0.32, 0.33, 0.33, 0.02])
    data = pl.DataFrame({"x": x, "y": rng.random(20_000) < np.array([0.1, 0.3, 0.34, 0.95])[x]})
    assert sg.discretize(data, target="y", max_bins=3).cuts == {"x": [0, 2]}


@pytest.mark.parametrize("method", METHODS)
def test_small_groups_are_not_made_of_luck(method):
    tables = (with_small_group(seed, 0.01, 0.01) for seed in range(60))
    bins = pl.concat(sg.discretize(data, target="y", method=method, categories=True).tables["bins"] for data in tables)
    assert bins["share"].min() > 0.045


@pytest.mark.parametrize(
    ("column", "settings", "why"),
    [
        ("days", {"min_size": 0.05}, "too small"),
        ("days", {"min_size": 0.05, "method": "mdlp"}, "too small"),
        ("days", {"trend": "ascending", "min_size": 30}, "follows the trend"),
        ("noise", {}, "more than chance"),
        ("noise", {"trend": "ascending"}, "more than chance"),
        ("noise", {"max_bins": 1}, "max_bins is 1"),
    ],
)
def test_the_true_cause_is_named(column, settings, why):
    data = with_small_group().with_columns(noise=np.random.default_rng(1).normal(size=4000))
    assert why in sg.discretize(data, column, target="y", **settings).page().findings[-1]


def branches(seed, spread, rows=5000):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 100, rows)
    return pl.DataFrame(
        {"branch": codes.astype(str), "y": rng.random(rows) < 1 / (1 + np.exp(2 - rng.normal(0, spread, 100)[codes]))}
    )


@pytest.mark.parametrize("method", METHODS)
def test_many_categories_are_judged_unmerged(method):
    def fit(data):
        return sg.discretize(data, target="y", nominal="branch", method=method)

    data = branches(0, 0.6, 25_000)
    unmerged = data[5000:].join(data[:5000].group_by("branch").agg(rate=pl.mean("y")), "branch")
    ours = roc_auc_score(data["y"][5000:], -fit(data[:5000]).transform(data[5000:], "woe")["branch"])
    assert ours > max(0.58, roc_auc_score(unmerged["y"], unmerged["rate"]) - 0.025)
    assert sum(fit(branches(seed, 0)).stats["columns_cut"] for seed in range(60)) <= 5


def test_tiny_bins_are_shrunk_and_empty_cells_fall_on_the_right_side():
    data = pl.DataFrame(
        {"x": [0] * 1000 + [1] + [2] * 2 + [3] * 40, "y": [True] * 8 + [False] * 993 + [True] * 2 + [False] * 40}
    )
    _, lone, pair, clean = sg.discretize(data, target="y", event=True, cuts=[0, 1, 2]).tables["bins"]["woe"]
    assert (0 < lone < 0.1, -0.5 < pair < 0, clean > 0.5) == (True, True, True)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("heap", [0, 1.0])
def test_quantiles_are_even_around_a_heap(heap, lazy):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"x": np.where(rng.random(20_000) < 0.8, heap, rng.lognormal(size=20_000))})
    heaped, *others = sg.discretize(data.lazy() if lazy else data).tables["bins"]["n"].sort(descending=True)
    assert (heaped, len(others)) == ((data["x"] == heap).sum(), 9)
    assert min(others) > (0.99 if heap == 0 else 0.75) * max(others)


@pytest.mark.parametrize("seed", range(10))
def test_widths_are_equal_and_short(seed):
    x = np.random.default_rng(seed).lognormal(size=200) * 10.0 ** (seed - 5)
    model = sg.discretize(pl.DataFrame({"x": x}), method="width", max_bins=3 + seed)
    widths = np.diff([x.min(), *model.cuts["x"], x.max()])
    assert widths[1:-1] == pytest.approx(widths[1], rel=1e-9)
    assert widths == pytest.approx(np.ptp(x) / (3 + seed), rel=0.05)
    assert model.tables["bins"]["n"].to_list() == np.bincount(np.searchsorted(model.cuts["x"], x)).tolist()


@pytest.mark.parametrize(
    ("shape", "turns"), [(lambda x: x, 0), (lambda x: -x, 0), (np.abs, 1), (lambda x: -np.abs(x), 1)]
)
def test_the_trend_is_chosen(shape, turns):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"x": (x := rng.normal(size=5000)), "y": rng.random(5000) < 1 / (1 + np.exp(-shape(x)))})
    rates = sg.discretize(data, target="y", trend="auto").tables["bins"]["rate"].to_numpy()
    assert (len(rates) > 3, np.count_nonzero(np.diff(np.sign(np.diff(rates))))) == (True, turns)


def test_each_column_may_have_its_own_settings(students):
    own = {"first_term_gpa": {"trend": "descending", "max_bins": 3}, "unmet*": {"method": "quantile"}}
    own |= {"age": {"cuts": [21]}, "college": {"groups": [["Arts", "Health"]]}}
    bins = sg.discretize(students, target="retained", per_column=own, max_bins=4, alpha=0.01)
    found = {column: rest for column, *rest in bins.tables["columns"]["column", "method", "bins"].rows()}
    assert [found[name] for name in ("first_term_gpa", "unmet_need", "age", "college")] == [
        *(["optimal", 3], ["quantile", 4], ["by hand", 2], ["by hand", 2])
    ]
    assert found["registered"][0] == "chaid"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"per_column": {"age": {"max_bin": 3}}}, "Did you mean 'max_bins'"),
        ({"per_column": {"age": 3}}, "settings by column"),
        ({"per_column": {"college": {"cuts": [3]}}}, "divide it with groups"),
        ({"special": {"age": {"a": [18], "b": [18, 19]}}}, "share none"),
        ({"special": {"college": ["Art"]}}, "no category 'Art'"),
    ],
)
def test_slips(students, settings, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.discretize(students, target="retained", **settings)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_special_categories_and_named_groups(students, dialect):
    special = {
        "age": {"school leavers": [18, 19]},
        "family_income": ["middle"],
        "college": {"ours": ["Arts", "Health"]},
    }
    model = sg.discretize(students, list(special), target="retained", special=special)
    sizes, scores = dict(model.tables["bins"]["bin", "n"].rows()), model.predict(students)
    assert (
        sizes["school leavers"]
        == students["age"].is_in([18, 19]).sum()
        == (scores["age_bin"] == "school leavers").sum()
    )
    assert (
        sizes["ours"] == students["college"].is_in(["Arts", "Health"]).sum() == (scores["college_bin"] == "ours").sum()
    )
    assert sizes["middle"] == (students["family_income"] == "middle").sum()
    assert model.tables["groups"].filter(category="middle")["bin"].to_list() == ["middle"]
    rows = students.select(*special).with_columns(pl.col(pl.Enum).cast(pl.String))
    assert query(dialect, model.to_sql("data", dialect=dialect), rows)[scores.columns].rows() == scores.rows()
    lazy = sg.discretize(students.lazy(), list(special), target="retained", special=special)
    assert lazy.tables["bins"].equals(model.tables["bins"])


def test_the_form_is_chosen_when_scoring(students):
    model = sg.discretize(students, "first_term_gpa", target="retained")
    woe = model.predict(students, into="woe")["first_term_gpa_woe"]
    assert woe.equals(model.transform(students, "woe")["first_term_gpa"], check_names=False)
    assert model.predict(students.lazy(), into="woe").collect()["first_term_gpa_woe"].equals(woe)
    assert model.predict(students).columns == ["first_term_gpa_bin"]


def test_the_transformer_keeps_the_order_of_labels():
    frame = pd.DataFrame({"x": np.arange(100.0)}, index=range(5, 105))
    for rows, transformer in (
        (frame, Discretizer(into="labels")),
        (frame.to_numpy(), Discretizer(into="labels").set_output(transform="pandas")),
    ):
        labels = transformer.fit_transform(rows).iloc[:, 0]
        assert (labels.cat.ordered, labels.is_monotonic_increasing, labels.nunique()) == (True, True, 10)
    assert Discretizer(into="labels").fit_transform(frame).index.equals(frame.index)


def test_a_chart_has_the_evidence_and_categories_by_rate():
    model = sg.discretize(branches(0, 1), target="y", nominal="branch")
    chart, bins = model.page().charts["branch"], model.tables["bins"].sort("rate", descending=True)
    assert chart.series[0].y == pytest.approx(bins["rate"].to_list())
    assert (f"{bins['iv'].sum():.3f}" in chart.title, f"WoE {bins['woe'][0]:+.2f}" in chart.series[0].x[0]) == (
        True,
        True,
    )
