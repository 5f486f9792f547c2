"""Trees of time against statsmodels and plain loops. Simulated data is synthetic; `pytest -s` prints its figures."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

import segment as sg
from databases import query
from helpers import real, shape
from segment.columns.grids import places_on
from segment_time.horizons import rounded_down

DROPPED = {"time": "terms", "event": "dropped out", "censored": "enrolled"}


@pytest.fixture(scope="module")
def enrolment():
    return sg.example("enrolment")


def cohorts(seed, ratio=1.0, rows=2000, hazard=0.03, weights=None):
    """Later cohorts are watched for less long. The hazard is `ratio` times as high where column_0 is above 0."""
    rng = np.random.default_rng(seed)
    x, cohort = rng.normal(size=(rows, 5)), rng.integers(1, 6, rows)
    stay, watched = rng.geometric(hazard * np.where(x[:, 0] > 0, ratio, 1)), np.ceil(0.36 / hazard) * cohort
    data = pl.DataFrame(x).with_columns(cohort=cohort, months=np.minimum(stay, watched), left=stay <= watched)
    return data.with_columns(w=rng.lognormal(0, 0.8, rows) * np.where(x[:, 1] > 0, 3, 1)) if weights else data


def grow(data, **settings):
    return sg.tree(data, "left", time="months", event=True, **settings)


@pytest.mark.parametrize(
    ("item", "event", "column"), [("lung", 2, "sex"), ("veteran", 1, "celltype"), ("colon", 1, "rx")]
)
def test_the_statistic_is_the_log_rank_test(item, event, column):
    data = real("survival", "cancer" if item == "lung" else item)
    tree = sg.tree(data, "status", column, time="time", event=event, max_depth=1, min_child=20, alpha_merge=1)
    expected, p = survdiff(
        data["time"].to_numpy(), (data["status"] == event).to_numpy(), tree.predict(data)["node"].to_numpy()
    )
    root = tree.tables["nodes"].row(0, named=True)
    assert (root["statistic"], root["p_adjusted"]) == pytest.approx((expected, p))
    assert root["df"] == data[column].n_unique() - 1
    assert tree.competitors()["statistic"][0] == root["statistic"]
    assert tree.prune(0).split(0, column).tables["nodes"]["statistic"][0] == root["statistic"]


def test_curves_medians_and_variances_are_kaplan_meier_s_and_greenwood_s():
    data = real("survival", "cancer")
    tree = sg.tree(data, "status", "sex", time="time", event=2, horizon=365)
    grown, scored = tree._record.grown(), data.hstack(tree.predict(data))
    for leaf in tree.tables["segments"].iter_rows(named=True):
        rows = scored.filter(node=leaf["node"])
        plain = SurvfuncRight(rows["time"].to_numpy(), (rows["status"] == 2).to_numpy())
        curve = tree.tables["curves"].filter(pl.col("events") > 0, node=leaf["node"])
        np.testing.assert_allclose(
            curve["time", "at_risk", "events", "rate"].to_numpy().T,
            [plain.surv_times, plain.n_risk, plain.n_events, 1 - plain.surv_prob],
        )
        variance = grown.response.tables(grown.totals).variance[leaf["node"], grown.response.place_of(plain.surv_times)]
        np.testing.assert_allclose(np.sqrt(variance), plain.surv_prob_se)
        assert leaf["median"] == plain.quantile(0.5)
        assert leaf["rate"] == pytest.approx(1 - plain.surv_prob[plain.surv_times <= 365][-1])


def test_competing_exits_give_aalen_johansen_s_rates(enrolment):
    tree = sg.tree(enrolment, "status", "load", horizon=12, **DROPPED)
    rows, grown = enrolment.filter(load="full-time"), tree._record.grown()
    status = rows["status"].replace_strict({"enrolled": 0, "dropped out": 1, "graduated": 2})
    plain = CumIncidenceRight(rows["terms"].to_numpy(), status.to_numpy())
    tables, at = grown.response.tables(grown.totals[[1]]), grown.response.place_of(plain.times)
    np.testing.assert_allclose(tables.rate[0, at], plain.cinc[0])
    np.testing.assert_allclose(np.sqrt(tables.variance[0, at])[:-1], plain.cinc_se[0][:-1], rtol=1e-6)
    stayed = rows.head(1).with_columns(terms=4)
    gone = sum(curve[plain.times <= 4][-1] for curve in plain.cinc)
    later = plain.cinc[0][-1] - plain.cinc[0][plain.times <= 4][-1]
    assert tree.predict(stayed, elapsed="terms")["p_dropped out"][0] == pytest.approx(later / (1 - gone))


def test_concordance_is_harrell_s():
    tree, test = grow(cohorts(0, 2)), cohorts(1, 2, 300).with_columns(pl.col("months") + 0.0)
    risk, time, left = (series.to_numpy() for series in (tree.predict(test)["p_true"], test["months"], test["left"]))
    pairs = left[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~left))
    expected = ((np.sign(risk[:, None] - risk) + 1) / 2)[pairs].mean()
    assert tree.validate(test=test).stats["concordance"] == pytest.approx(expected)
    assert tree.validate().stats["concordance"] == pytest.approx(expected, abs=0.05)


def test_the_loss_is_each_case_s_poisson_deviance():
    data = cohorts(0, 2)
    tree = grow(data, max_depth=1)
    plain = SurvfuncRight(data["months"].to_numpy(), data["left"].to_numpy())
    expected = (plain.n_events / plain.n_risk).cumsum()[np.searchsorted(plain.surv_times, data["months"], "right") - 1]
    rows = data.with_columns(expected=expected, node=tree.predict(data)["node"])
    fitted = pl.col("expected") * ((pl.col("left").sum() + 1) / (pl.col("expected").sum() + 1)).over("node")
    losses = rows.select(2 * (fitted - pl.col("left") * (fitted.log() + 1))).to_series()
    assert (tree.stats["risk"], tree.stats["risk_se"]) == pytest.approx((losses.mean(), losses.std(0) / 2000**0.5))


@pytest.mark.parametrize(("hazard", "weight"), [(0.03, None), (0.3, None), (0.03, "w")])
def test_false_splits_coverage_and_power(hazard, weight):
    def trees(ratio, runs, **settings):
        return [
            grow(cohorts(seed, ratio, hazard=hazard, weights=weight), weight=weight, **settings) for seed in range(runs)
        ]

    false = np.mean([tree.stats["leaves"] > 1 for tree in trees(1, 500, max_depth=1)])
    horizon = np.ceil(1 / hazard)
    ends = [tree.tables["segments"]["low", "high"].row(0) for tree in trees(1, 200, max_depth=0, horizon=horizon)]
    covered = np.mean([low <= 1 - (1 - hazard) ** horizon <= high for low, high in ends])
    power = np.mean([tree.tables["nodes"]["split_by"][0] == "column_0" for tree in trees(1.5, 50, max_depth=1)])
    print(f"\nhazard {hazard}, weight {weight}: false splits {false:.1%}, coverage {covered:.1%}, power {power:.0%}")
    assert (false <= 0.085, 0.91 <= covered <= 0.99, power >= 0.7) == (True, True, True)


def test_equal_weights_change_nothing_and_counts_act_as_rows():
    data = cohorts(0, 2).with_columns(pl.col("^column_.*$").round())
    plain, counts = grow(data), data.group_by(data.columns).len()
    for other in (grow(data.with_columns(w=7.5), weight="w"), grow(counts, frequency="len")):
        for name in ("n", "statistic", "rate", "low", "median"):
            assert other.tables["nodes"][name].to_list() == pytest.approx(plain.tables["nodes"][name].to_list())


def test_a_figure_beyond_follow_up_is_marked():
    data = cohorts(0).with_columns(new=pl.col("cohort") == 1)
    tree = grow(data, predictors="new", horizon=36).split(0, "new", groups=[[True], [False]])
    short = tree.tables["segments"].filter(pl.col("rule") == "new is true").row(0, named=True)
    assert (short["remark"].startswith("not watched so long"), short["high"]) == (True, 1)
    assert "or more" in str(tree)
    assert tree.predict(data)["beyond_follow_up"].equals(data["new"], check_names=False)
    assert tree.predict(data, elapsed=30)["beyond_follow_up"].all()


def test_the_default_horizon_is_round_watched_for_and_kept(tmp_path):
    rng = np.random.default_rng(0)
    group = rng.choice(4, 8000, p=[0.7, 0.1, 0.1, 0.1])
    stay, watched = rng.geometric(0.004 * 2.0**group), np.where(group, 15, 70)
    tree = grow(pl.DataFrame({"group": group, "months": np.minimum(stay, watched), "left": stay <= watched}))
    tree.save(tmp_path / "t.json")
    assert (
        tree.stats["horizon"] == sg.load(tmp_path / "t.json").stats["horizon"] == tree.prune(0).stats["horizon"] == 12
    )
    assert [rounded_down(*case) for case in [(400, "days"), (47, ""), (0.37, ""), (2, "months")]] == [365, 40, 0.3, 2]


def test_missing_and_negative_times_are_counted_on_any_engine():
    data = cohorts(0, 2)
    data = data.with_columns(data["months"].scatter([0, 1, 2], [None, -1, -5]))
    for rows in (data, data.lazy()):
        reasons = grow(rows).tables["left_out"].rows()
        assert reasons == [("1 row", "no value for months"), ("2 rows", "a negative value for months")]
    assert grow(data).validate(test=data).stats["n"] == 1997


def test_too_many_times_are_rounded_up_and_durations_are_days():
    rng = np.random.default_rng(0)
    x = rng.normal(size=30_000)
    data = pl.DataFrame({"x": x, "months": rng.exponential(np.where(x > 0, 5, 10)), "left": rng.random(30_000) < 0.7})
    tree = grow(data, horizon=4, max_depth=1)
    plain = SurvfuncRight(data["months"].to_numpy(), data["left"].to_numpy())
    assert tree.tables["nodes"]["rate"][0] == pytest.approx(1 - plain.surv_prob[plain.surv_times <= 4][-1], abs=1e-3)
    assert "rounded up" in " ".join(tree.notes)
    assert shape(grow(data.lazy(), horizon=4, max_depth=1)) == shape(tree)
    spans = cohorts(0, 2).with_columns(pl.duration(days=pl.col("months")).alias("months"))
    ours, theirs = (grow(rows, horizon=9).predict(rows, elapsed="months") for rows in (spans, cohorts(0, 2)))
    assert ours.equals(theirs)
    assert (
        grow(spans, horizon=9)
        .predict(spans, elapsed=3)
        .equals(grow(cohorts(0, 2), horizon=9).predict(spans, elapsed=3))
    )


def test_the_command_saving_and_sql(enrolment, run):
    enrolment.write_csv("e.csv")
    flags = [
        "--target",
        "status",
        "--time",
        "terms",
        "--event",
        "dropped out",
        "--censored",
        "enrolled",
        "--horizon",
        4,
    ]
    status, out, _ = run(
        "tree", "e.csv", *flags, "--max-leaves", 5, "--save", "t.json", "--draw", "t.svg", "--report", "r.xlsx"
    )
    assert (status, "within 4 terms" in out, "Concordance, held out" in out) == (0, True, True)
    assert run("predict", "t.json", "e.csv", "--elapsed", "terms", "-o", "s.csv")[0] == 0
    tree = sg.load("t.json")
    assert pl.read_csv("s.csv")["p_dropped out"].equals(tree.predict(enrolment, elapsed="terms")["p_dropped out"])
    by_sql = query("sqlite", tree.to_sql("data", dialect="sqlite"), enrolment)
    assert by_sql["p_dropped out"].to_list() == pytest.approx(tree.predict(enrolment)["p_dropped out"].to_list())
    assert "log-rank" in run("show", "t.json")[1]
    assert "within 4 terms" in run("discretize", "e.csv", "--columns", "high_school_gpa", *flags)[1]
    assert tree.plot("curves").axes[0].collections


def test_bins_cut_where_the_hazard_changes():
    data = cohorts(0, 3, 5000)
    eager, lazy = (sg.discretize(d, target="left", time="months", event=True) for d in (data, data.lazy()))
    assert eager.cuts == lazy.cuts
    assert min(map(abs, eager.cuts["column_0"])) < 0.1
    assert eager.cuts["cohort"] == []


def test_a_mask_leaves_no_curve(enrolment):
    page = sg.tree(enrolment, "status", **DROPPED).page(10)
    assert not [
        name for name in (*page.charts, *(sheet.name for sheet in page.sheets)) if "curve" in name or "risk" in name
    ]
    assert not any(box.shares for box in page.diagram.boxes)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_column_that_builds_up_with_the_time_opens_the_findings(weight):
    data = cohorts(0, weights=weight)
    assert grow(data, weight=weight).page().cautions == []
    paid = data.with_columns(paid=pl.col("months") * (5 + pl.col("column_2")))
    assert grow(paid, weight=weight).page().opening[0].startswith("paid goes closely with months")


@pytest.mark.parametrize(
    ("name", "pointed"),
    [
        ("tenure", True),
        ("MonthsEnrolled", True),
        ("YearsAtCompany", True),
        ("months_on_book", True),
        ("years_of_education", False),
        ("MonthlyCharges", False),
        ("age", False),
    ],
)
def test_an_ordinary_tree_points_to_time(name, pointed):
    tree = sg.tree(cohorts(0).select("left", pl.col("months").alias(name)), "left")
    assert tree.stats["leaves"] > 1
    assert ("time=" in " ".join(tree.page().findings)) == pointed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"event": None}, "Say which value of 'status' is the event"),
        ({"censored": None}, "censored="),
        ({"censored": ["enrolled", "dropped out"]}, "both the event and censored"),
        ({"censored": "away"}, "away"),
        ({"horizon": 0}, "horizon"),
        ({"time": "start"}, "Subtract"),
        ({"time": "college"}, "college"),
        ({"method": "cart"}, "does not take the outcome"),
    ],
)
def test_bad_input(enrolment, changes, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.tree(enrolment.with_columns(start=dt.date(2020, 1, 1)), "status", **DROPPED | changes)


def test_elapsed_is_refused_where_it_means_nothing(tree, students):
    with pytest.raises(sg.SegmentError, match="grown with time="):
        tree.predict(students, elapsed="age")
    with pytest.warns(sg.SegmentWarning, match="2 rows got no prediction"):
        scores = grow(cohorts(0)).predict(
            cohorts(0).head(3).with_columns(so_far=pl.Series([1, None, -1])), elapsed="so_far"
        )
    assert scores["p_true"].is_null().to_list() == [False, True, True]


def test_places_on_a_grid_are_those_of_a_binary_search():
    rng = np.random.default_rng(0)
    for grid in (np.arange(3000) / 365, np.sort(rng.lognormal(0, 3, 9000)), np.array([0.0])):
        values = np.append(rng.choice(grid, 40_000), rng.uniform(0, 2 * grid[-1], 5000))
        np.testing.assert_array_equal(places_on(grid, values), np.searchsorted(grid, values))


@pytest.mark.parametrize("column", ["months", "left"])
def test_stayers_left_blank_open_the_findings(column):
    data = cohorts(0).with_columns(pl.when("left").then(column).alias(column))
    assert f"have no value for {column}" in grow(data).page().opening[0]


def test_a_horizon_in_another_unit_opens_the_findings():
    assert "beyond every time" in grow(cohorts(0), horizon=365).page().opening[0]
    assert "before the first event" in grow(cohorts(0), horizon=0.5).page().opening[0]
    assert grow(cohorts(0), horizon=dt.timedelta(days=9)).stats["horizon"] == 9
    in_years = cohorts(1).with_columns(pl.col("months") / 12)
    assert (
        "test rows: not watched" in grow(cohorts(0), horizon=24).validate(test=in_years).tables["segments"]["remark"][0]
    )


def test_a_chance_that_rests_on_a_few_is_flagged():
    data = pl.DataFrame(
        {"x": [0, 1] * 100 + [0], "months": [1] * 100 + [5] * 100 + [14], "left": [True] * 100 + [False] * 100 + [True]}
    )
    scores = grow(data, horizon=2).predict(data.head(2).with_columns(months=pl.Series([0, 13])), elapsed="months")
    assert scores["p_true", "beyond_follow_up"].rows() == [(pytest.approx(100 / 201), False), (1, True)]
