import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import segment as sg
from results_of_r import CORRELATION, DISCRIMINANT, LOGISTIC, OLS, dataset

BIRTHS = {"target": "low", "nominal": "race", "reference": {"race": 1}}


@pytest.fixture(scope="module")
def births():
    return dataset(*LOGISTIC["birthwt"]["data"])


@pytest.fixture(scope="module")
def iris():
    return dataset(*DISCRIMINANT["iris"]["data"])


def notes(model):
    return " ".join(model.page().notes)


def counts(model, table):
    return model.tables[table].select("^predicted_.*$").to_numpy().tolist()


def test_the_plugin_keeps_the_contract():
    assert sg.check_plugin("linear")["passed"].all()


@pytest.mark.parametrize("case", LOGISTIC.values(), ids=LOGISTIC)
def test_logistic_agrees_with_r(case):
    model = sg.classify(dataset(*case["data"]), **case["call"])
    table = model.tables["coefficients"]
    assert table["term"].unique(maintain_order=True).to_list() == case["terms"]
    for name in case.keys() & {"estimate", "se", "p"}:
        assert_allclose(table[name], np.ravel(case[name]), 1e-5)
    assert_allclose([model.stats[name] for name in ("minus_2ll", "chi_square", "cox_snell", "nagelkerke")], case["fit"])
    assert sorted(map(sorted, counts(model, "classification"))) == sorted(map(sorted, case["classification"]))


def test_odds_ratios_whole_column_tests_and_delta_p(births):
    model = sg.classify(births, **BIRTHS)
    x = sm.add_constant(births.drop("low").to_dummies("race").drop("race_1").to_numpy())
    peer, table = sm.Logit(births["low"].to_numpy(), x).fit(disp=False), model.tables["coefficients"]
    assert_allclose(table.select("low", "high")[1:], np.exp(peer.conf_int()[1:]), 1e-6)
    race = model.tables["columns"].row(2, named=True)
    assert (race["column"], race["df"]) == ("race", 2)
    assert_allclose(race["wald"], peer.wald_test(np.eye(8)[3:5], scalar=True).statistic, 1e-6)
    odds = 59 / 130 * np.exp(peer.params[1:])
    assert_allclose(table["delta_p"][1:], odds / (1 + odds) - 59 / 189, 1e-6)


def test_hosmer_lemeshow_compares_tenths_of_risk():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    data = pl.DataFrame({"x": x, "y": (x + x**2 + rng.logistic(size=1000) > 1).astype(int)})
    model = sg.classify(data, "y", event=1)
    chance = model.predict(data)["p_1"].to_numpy()
    observed, expected = (v[np.argsort(chance)].reshape(10, 100).sum(1) for v in (data["y"].to_numpy(), chance))
    statistic = ((observed - expected) ** 2 / (expected * (1 - expected / 100))).sum()
    assert_allclose(model.stats["hosmer_lemeshow"], statistic)
    assert_allclose(model.stats["hosmer_lemeshow_p"], stats.chi2.sf(statistic, 8), 1e-6)


def test_backward_entry_removes_by_the_likelihood_ratio(births):
    model = sg.classify(births, **BIRTHS, entry="backward")
    assert model.tables["steps"].select("action", "column").rows() == [("removed", "age")]
    assert_allclose(model.tables["steps"]["chi_square"], 0.268555935)  # R 4.2.2, drop1(test="LRT")
    assert_allclose(model.predict(births)["p_1"], sg.classify(births, **BIRTHS, exclude="age").predict(births)["p_1"])


def test_a_stepwise_model_needs_only_the_columns_that_it_kept(births, tmp_path):
    model = sg.classify(births, **BIRTHS, entry="backward")
    model.save(tmp_path / "model.json")
    expected = sg.classify(births, **BIRTHS, exclude="age").predict(births)["p_1"]
    for data in (births.drop("age"), births.with_columns(age=None)):
        assert_allclose(model.predict(data)["p_1"], expected)
        assert_allclose(sg.load(tmp_path / "model.json").predict(data)["p_1"], expected)


def test_compare_scores_rows_that_lack_a_column_that_stepwise_entry_passed_over():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 400))
    noise[::4] = np.nan
    data = pl.DataFrame({"x": x, "noise": noise, "y": 2 * x + rng.logistic(size=400) > 0}, nan_to_null=True)
    every, chosen = (
        sg.compare(data, "y", methods={"logistic": settings}).stats["rows_unusable"]
        for settings in ({}, {"entry": "forward", "p_enter": 1e-4})
    )
    assert (every["logistic"], chosen.get("logistic", 0)) == (100, 0)


def test_forward_entry_starts_from_the_score_test_and_takes_whole_columns(births):
    steps = sg.classify(births, "low", ["age", "race"], nominal="race", entry="forward", p_enter=0.1).tables["steps"]
    table = stats.contingency.crosstab(births["race"], births["low"]).count
    assert steps.select("column", "df").rows() == [("race", 2)]
    assert_allclose(steps["chi_square"], stats.chi2_contingency(table).statistic)


def test_forward_entry_may_choose_nothing(births):
    model = sg.classify(births, "low", ["age"], entry="forward")
    assert_allclose(model.predict(births.drop("age"))["p_1"], np.full(189, 59 / 189))
    assert "No column helps" in str(model)


@pytest.mark.parametrize("method", ["logistic", "discriminant"])
def test_a_redundant_term_is_left_out_and_named(births, method):
    doubled = births.with_columns(kilos=pl.col("lwt") * 0.4536)
    model, plain = (sg.classify(data, **BIRTHS, method=method) for data in (doubled, births))
    assert "Left out kilos: fully determined by lwt" in notes(model)
    assert_allclose(model.predict(doubled)["p_1"], plain.predict(births)["p_1"])


def test_a_category_that_separates_is_named_and_spares_the_other_coefficients(births):
    rare = (pl.col("low") == 1) & (pl.int_range(pl.len()) % 20 == 0)
    data = births.with_columns(clinic=pl.when(rare).then(pl.lit("rare")).otherwise(pl.lit("usual")))
    model = sg.classify(data, **BIRTHS)
    table, without = model.tables["coefficients"], sg.classify(births.filter(~rare), **BIRTHS).tables["coefficients"]
    assert "Separation in clinic:" in notes(model)
    assert table.filter(pl.col("se").is_null())["term"].to_list() == ["clinic=rare"]
    assert_allclose(table.select("estimate", "se")[:-1], without.select("estimate", "se"), 1e-6)


def test_complete_separation_is_explained(births):
    model = sg.classify(dataset("MASS", "birthwt", ["low", "age", "bwt"]), "low")
    assert "Complete separation: every row's low follows from bwt," in notes(model)
    assert model.stats["accuracy"] == 1
    assert "eparation" not in notes(sg.classify(births, **BIRTHS))


@pytest.mark.parametrize("case", DISCRIMINANT.values(), ids=DISCRIMINANT)
def test_discriminant_functions_agree_with_r(case):
    model = sg.classify(dataset(*case["data"]), **case["call"], method="discriminant")
    assert_allclose(model.stats["wilks_lambda"], case["wilks_lambda"])
    for name in ("eigenvalue", "canonical_correlation"):
        assert_allclose(model.tables["functions"][name], case[name])
    for name in ("standardized", "structure", "centroids"):
        assert_allclose(model.tables[name].select("^function_.*$"), case[name])
    raw = model.tables["coefficients"].filter(pl.col("term") != "(Intercept)")
    assert_allclose(raw["estimate"], np.ravel(case["raw"], "F"))


@pytest.mark.parametrize("rule", ["linear size", "linear equal", "quadratic size"])
@pytest.mark.parametrize("case", DISCRIMINANT.values(), ids=DISCRIMINANT)
def test_discriminant_classification_agrees_with_r(case, rule):
    data, (boundary, priors), (training, held_out, first) = dataset(*case["data"]), rule.split(), case[rule]
    model = sg.classify(data, **case["call"], method="discriminant", boundary=boundary, priors=priors)
    assert (counts(model, "classification"), counts(model, "leave_one_out")) == (training, held_out)
    assert_allclose(model.predict(data).row(0)[1:], first, 1e-6)


def test_box_m_agrees_with_statsmodels(iris):
    from statsmodels.stats.multivariate import test_cov_oneway

    groups = [group.drop("Species").to_numpy() for group in iris[20:].partition_by("Species")]
    peer = test_cov_oneway([np.cov(group.T) for group in groups], [len(group) for group in groups])
    box = sg.classify(iris[20:], "Species", method="discriminant").tables["box_m"]
    assert_allclose(box.row(0), [peer.statistic_base, peer.statistic_f, *peer.df_f, peer.pvalue_f], 1e-6)


def test_discriminant_says_when_a_column_gives_the_class_away(iris):
    model = sg.classify(iris.with_columns(small=pl.col("Species") == "setosa"), "Species", method="discriminant")
    assert "told apart without error by small=true" in model.page().findings[0]


def test_costs_reach_the_leave_one_out_table(iris):
    model = sg.classify(iris, "Species", method="discriminant", costs={"versicolor": {"virginica": 1000}})
    assert counts(model, "leave_one_out")[1] == [0, 50, 0]


@pytest.mark.parametrize("boundary", ["linear", "quadratic"])
def test_the_cutoff_reaches_the_leave_one_out_table(births, boundary):
    values, low = births.select("age", "lwt").to_numpy(), births["low"].to_numpy()
    expected = np.zeros((2, 2), int)
    for row in range(len(low)):
        groups = [values[(low == code) & (np.arange(len(low)) != row)] for code in (0, 1)]
        covariances = [np.cov(group.T) for group in groups]
        if boundary == "linear":
            covariances = [np.average(covariances, 0, [len(group) - 1 for group in groups])] * 2
        densities = [stats.multivariate_normal.pdf(values[row], g.mean(0), c) for g, c in zip(groups, covariances)]
        joint = np.bincount(low) * densities
        expected[low[row], int(joint[1] / joint.sum() >= 0.3)] += 1
    model = sg.classify(births, "low", ["age", "lwt"], method="discriminant", boundary=boundary, event=1, cutoff=0.3)
    assert counts(model, "leave_one_out") == expected.tolist()
    assert_allclose(model.stats["leave_one_out_accuracy"], expected.trace() / len(low))


def test_a_quadratic_boundary_names_what_is_constant_in_a_class(iris):
    data = iris.with_columns(spots=(pl.col("Species") != "setosa") * (pl.int_range(150) % 3))
    with pytest.raises(sg.SegmentError, match="spots in class setosa"):
        sg.classify(data, "Species", method="discriminant", boundary="quadratic")
    assert "Box's M cannot be computed" in notes(sg.classify(data, "Species", method="discriminant"))


@pytest.mark.parametrize("case", OLS.values(), ids=OLS)
def test_least_squares_agrees_with_r(case):
    model = sg.regress(dataset(*case["data"]), **case["call"])
    table = model.tables["coefficients"]
    assert table["term"].to_list() == case["terms"]
    for name in ("estimate", "se", "t", "p", "low", "high", "beta", "vif"):
        assert_allclose(table[name].drop_nulls(), case[name])
    fit = [model.stats[name] for name in ("r2", "adjusted_r2", "residual_se", "f", "log_likelihood")]
    assert_allclose(fit, case["fit"])
    assert_allclose(model.page().charts["leverage"].series[0].x[:5], case["leverage"])
    assert ("Collinearity" in notes(model)) == (max(case["vif"]) > 10)


@pytest.mark.parametrize("verb", [sg.regress, sg.classify])
def test_a_large_offset_changes_no_slope(births, verb):
    near, far = (verb(births.with_columns(pl.col("age") + shift), "low").tables["coefficients"] for shift in (0, 1e12))
    assert_allclose(far.select("estimate", "se")[1:], near.select("estimate", "se")[1:], 1e-6)


def test_groups_get_their_own_lines_and_chow_s_test():
    import statsmodels.formula.api as smf

    data = dataset("carData", "Prestige", ["prestige", "income", "type"])
    model, typed = sg.regress(data, "prestige", by="type"), data.drop_nulls()
    apart, pooled = (smf.ols(f"prestige ~ {terms}", typed.to_pandas()).fit() for terms in ("income * type", "income"))
    assert_allclose(model.predict(typed)["prediction"], apart.fittedvalues)
    assert_allclose([model.stats["groups_f"], model.stats["groups_p"]], apart.compare_f_test(pooled)[:2])
    others = data.filter(pl.col("type").is_null()).vstack(typed[:1].with_columns(type=pl.lit("new")))
    assert_allclose(model.predict(others), sg.regress(data, "prestige", ["income"]).predict(others))


def test_the_groups_chart_shows_points_only_where_rows_may_be_shown(tmp_path):
    from matplotlib.colors import to_hex

    data = dataset("carData", "Prestige", ["prestige", "income", "type"])
    model = sg.regress(data, "prestige", by="type")
    axes = model.plot("groups").axes[0]
    assert len(axes.collections) == 3
    for points, line in zip(axes.collections, axes.lines):
        assert_allclose(points.get_offsets(), data.filter(type=line.get_label()).select("income", "prestige"))
        assert to_hex(points.get_facecolor()[0]) == to_hex(line.get_color())
        assert points.get_alpha() < 0.5
    model.save(tmp_path / "model.json")
    for figure in (sg.load(tmp_path / "model.json").plot("groups"), model.plot("groups", min_cell=3)):
        assert (len(figure.axes[0].collections), len(figure.axes[0].lines)) == (0, 4)
    model.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('-groups"') == 1


def test_the_groups_chart_draws_a_seeded_sample_of_many_rows(students):
    first, again = (
        sg.regress(students, "first_term_gpa", ["high_school_gpa"], by="load").page().charts["groups"] for _ in "ab"
    )
    assert first == again
    assert sum(len(series.x) for series in first.series if series.form == "points") == 2000


def test_a_group_too_small_for_a_line_takes_the_pooled_one(births):
    model = sg.regress(births, "lwt", ["age"], by=["few"] * 2 + ["many"] * 187)
    assert model.tables["groups"]["group"].to_list() == ["(Pooled)", "many"]
    assert "pooled one serves: few" in notes(model)


def test_too_few_rows_are_refused(births):
    with pytest.raises(sg.SegmentError, match="fewer predictors"):
        sg.regress(births[:3], "lwt", ["age", "race", "smoke"])


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
@pytest.mark.parametrize("case", CORRELATION.values(), ids=CORRELATION)
def test_correlations_agree_with_r(case, method):
    pairs = sg.correlate(dataset(*case["data"]), method=method).tables["pairs"]
    assert pairs["n"].to_list() == case["n"]
    assert_allclose(pairs.select("r", "p"), case[method], 1e-6)


@pytest.mark.parametrize("case", CORRELATION.values(), ids=CORRELATION)
def test_partial_correlations_agree_with_r(case):
    pairs = sg.correlate(dataset(*case["data"]), **case["call"]).tables["pairs"]
    assert_allclose(pairs.select("r", "p").row(0), case["partial"], 1e-6)


def test_covariances_are_pairwise():
    data = dataset(*CORRELATION["airquality"]["data"])
    assert_allclose(sg.correlate(data).tables["covariances"].drop("column"), data.to_pandas().cov())


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_a_pair_with_nothing_to_correlate_is_blank(method):
    data = pl.DataFrame({"a": [1.0, 2, 4, None, None, None], "b": [None, None, None, 1.0, 3, 2], "c": [0.1] * 6})
    pairs = sg.correlate(data, ["a", "b", "c"], method=method).tables["pairs"]
    assert pairs.select("n", "r", "p").rows() == [(0, None, None), (3, None, None), (3, None, None)]
