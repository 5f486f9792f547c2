"""Adjusting and validating bins, and scorecards."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import xlsxwriter
from scipy import stats
from sklearn.metrics import roc_auc_score

import segment as sg
from databases import DIALECTS, query
from helpers import real


@pytest.fixture(scope="module")
def credit():
    return (
        real("modeldata", "credit_data")
        .drop("rownames", strict=False)
        .with_columns(pl.col(pl.Categorical).cast(pl.String))
    )


@pytest.fixture(scope="module")
def bins(credit):
    return sg.discretize(credit[::2], target="Status", event="bad", categories=True)


def test_adjusting_equals_asking_at_the_start(students, tmp_path):
    own = {
        "registered": {"cuts": [dt.date(2025, 7, 1)]},
        "college": {"groups": [["Arts", "Health"]]},
        "family_income": {"cuts": ["low"]},
    }
    for settings in ({"target": "retained", "weight": "age"}, {"target": "first_term_gpa", "frequency": "age"}):
        model = sg.discretize(students, categories=True, special={"unmet_need": 0}, **settings)
        model.save(tmp_path / "b.json")
        model, before = sg.load(tmp_path / "b.json"), model.tables["bins"]
        for name, stated in own.items():
            model = model.adjust(name, **stated, data=students)
        asked = sg.discretize(students, categories=True, special={"unmet_need": 0}, per_column=own, **settings)
        assert model.tables["bins"].rows() == [pytest.approx(row) for row in asked.tables["bins"].rows()]
        assert model.tables["bins"].filter(column="unmet_need").equals(before.filter(column="unmet_need"))
    assert sg.discretize(students).adjust("age", cuts=[21]).cuts["age"] == [21]


def test_slips_in_adjusting(bins, credit):
    loaded = pickle.loads(pickle.dumps(bins))
    for call, message in [
        (lambda: bins.adjust("Agee", cuts=[30]), "Did you mean 'Age'"),
        (lambda: bins.adjust("Age", groups=[[30]]), "divide it with cuts"),
        (lambda: bins.adjust("Home", groups=[["rent"], ["rent"]]), "twice"),
        (lambda: bins.adjust("Home", groups=[["rent", None]]), "keep their own bins"),
        (lambda: loaded.adjust("Age", cuts=[30]), "data="),
        (lambda: loaded.adjust("Age", cuts=[30], data=credit), "not fitted on these rows"),
        (lambda: bins.validate(0), "folds must be"),
        (lambda: sg.discretize(credit).validate(), "nothing to validate"),
        (lambda: sg.discretize(credit, target="Price").scorecard(), "needs bins for an event"),
        (lambda: bins.scorecard(min_iv=9), "No column is left"),
        (lambda: bins.scorecard(pdo=0), "pdo cannot be 0"),
    ]:
        with pytest.raises(sg.SegmentError, match=message):
            call()


def test_held_out_figures_on_a_test_sample(bins, credit):
    test = credit[1::2]
    checked, bad = bins.validate(test=test), (test["Status"] == "bad").to_numpy()
    woe = bins.transform(test, "woe")["Seniority"].to_numpy()
    assert checked.tables["columns"].filter(column="Seniority")["held_out_iv"][0] == pytest.approx(
        woe[~bad].mean() - woe[bad].mean()
    )
    rates = bins.transform(test).group_by("Seniority").agg((pl.col("Status") == "bad").mean()).sort("Seniority")
    assert checked.tables["bins"].filter(column="Seniority")["held_out_rate"].to_list() == pytest.approx(
        rates["Status"].to_list()
    )
    turned = bins.validate(test=test.with_columns(pl.col("Records").replace({"yes": "no", "no": "yes"})))
    assert turned.tables["bins"].filter(column="Records")["reversal"].all()
    assert "Records (" in " ".join(turned.page().findings)
    assert "own data" in bins.validate(test=credit[::2]).page().cautions[0]


@pytest.mark.parametrize("amounts", [False, True])
def test_cross_validation_exposes_luck(amounts):
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(2000, 12)))
    y = data["column_0"] + rng.normal(size=2000)
    model = sg.discretize(
        data.with_columns(y=y if amounts else y > 0.5), target="y", method="optimal", alpha=1, prebins=40
    )
    checked = model.validate(5)
    training, held_out = checked.tables["columns"][:, 2], checked.tables["columns"][:, 3]
    assert held_out[0] > 0.85 * training[0]
    assert held_out[1:].mean() < 0.15 * training[1:].mean()
    assert "owe much to luck" in checked.page().findings[1]


def test_coefficients_are_those_of_statsmodels(bins, credit):
    card, train = bins.scorecard(points=500, odds=10, pdo=100), credit[::2]
    columns = card.tables["columns"]
    fit = sm.Logit(
        (train["Status"] != "bad").to_numpy(),
        sm.add_constant(bins.transform(train, "woe")[columns["column"].to_list()].to_numpy()),
    ).fit(disp=0)
    assert columns["coefficient"].to_list() == pytest.approx(fit.params[1:], abs=1e-6)
    score, exact = card.predict(train)["score"].to_numpy(), 500 + 100 * np.log2(np.exp(fit.fittedvalues) / 10)
    assert (np.abs(score - exact).max() <= (columns.height + 1) / 2, abs((score - exact).mean()) < 0.5) == (True, True)
    bad = (train["Status"] == "bad").to_numpy()
    assert card.stats["auc"] == pytest.approx(roc_auc_score(bad, -score))
    assert card.stats["ks"] == pytest.approx(stats.ks_2samp(score[bad], score[~bad]).statistic)


def test_scores_and_reasons_follow_from_the_printed_card(bins, credit):
    card, rows = bins.scorecard(), credit[::2].head(300)
    table = card.tables["points"].with_columns(
        loss=(pl.col("points") * pl.col("share")).sum().over("column") - pl.col("points")
    )
    for labels, scored in zip(bins.transform(rows).to_dicts(), card.predict(rows).to_dicts()):
        own = [row for row in table.to_dicts() if labels[row["column"]] == row["bin"]]
        worst = [
            f"{row['column']}: {row['bin']}" for row in sorted(own, key=lambda row: -row["loss"]) if row["loss"] >= 1
        ]
        assert scored["score"] == sum(row["points"] for row in own)
        assert [scored[f"reason_{i}"] for i in (1, 2, 3)] == [*worst, None, None, None][:3]
        assert scored["p_bad"] == pytest.approx(1 / (1 + 50 * 2 ** ((scored["score"] - 600) / 20)))


def test_columns_are_dropped_with_their_reasons():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 20_000))
    y = rng.random(20_000) < 1 / (1 + np.exp(1 - 2 * a + 0.6 * b))
    data = pl.DataFrame(
        {"a": a, "twin": a + 0.3 * noise, "proxy": 0.7 * a + 0.7 * b, "noise": rng.normal(size=20_000), "y": y}
    )
    card = sg.discretize(data, target="y").scorecard()
    reasons = {name: why.partition(":")[0] for name, why in card.tables["dropped"].rows()}
    assert reasons == {"noise": "weak", "twin": "redundant", "proxy": "wrong sign"}
    assert card.validate(test=data["a", "y"].head(5000)).stats["auc"] > 0.8


def test_a_frequency_acts_as_repeated_rows(credit):
    times = 1 + np.arange(1500) % 3
    counted = sg.discretize(credit[:1500].with_columns(times=times), target="Status", frequency="times").scorecard()
    repeated = sg.discretize(credit[np.repeat(np.arange(1500), times)], target="Status").scorecard()
    assert counted.tables["points"]["points"].equals(repeated.tables["points"]["points"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_with_blanks_and_unseen_categories(bins, credit, dialect):
    card = bins.scorecard()
    later = credit[1::20].with_columns(pl.col("Job").replace("fixed", "new"), pl.col("Seniority").replace(0, None))
    expected, found = card.predict(later), query(dialect, card.to_sql("data", dialect=dialect), later)
    assert expected["fallback"].filter((later["Job"] == "new") | later["Seniority"].is_null()).all()
    assert found["score"].to_list() == expected["score"].to_list()
    assert found["p_bad"].to_list() == pytest.approx(expected["p_bad"].to_list())


def test_it_saves_validates_reports_and_masks(bins, credit, tmp_path):
    card = bins.scorecard(credit[::2])
    card.save(tmp_path / "c.json")
    loaded = sg.load(tmp_path / "c.json")
    assert loaded.predict(credit.lazy()).collect()[:, -6:].equals(card.predict(credit))
    with pytest.raises(sg.SegmentError, match="not fitted on these rows"):
        loaded.validate(data=credit)
    folds, test = loaded.validate(5, data=credit[::2]).stats["auc"], card.validate(test=credit[1::2]).stats["auc"]
    assert test == pytest.approx(roc_auc_score(credit[1::2]["Status"] == "bad", card.predict(credit[1::2])["p_bad"]))
    assert (folds < card.stats["auc"], abs(folds - test) < 0.03, "AUC, held out" in str(loaded)) == (True, True, True)
    for suffix in ("html", "xlsx"):
        loaded.report(tmp_path / f"c.{suffix}", min_cell=10)
    assert "points" not in [sheet.name for sheet in loaded.page(10).sheets]  # a bin of blanks has a few rows


def test_the_commands(credit, run):
    credit.write_csv("c.csv")
    own = ["--per-column", "Age:trend=auto", "Home:groups=rent,other/owner", "--special", "Assets:none=0"]
    assert run("discretize", "c.csv", "--target", "Status", "--categories", *own, "--save", "b.json")[0] == 0
    assert (
        "over 1 up to 5"
        in run("adjust", "b.json", "--data", "c.csv", "--column", "Seniority", "--cuts", "1,5", "--save", "b.json")[1]
    )
    assert "Each fold kept the bins of" in run("validate", "b.json", "--data", "c.csv", "--folds", "2")[1]
    assert "Age_woe" in run("predict", "b.json", "c.csv", "--into", "woe")[1]
    assert "Age_woe" in run("sql", "b.json", "--into", "woe")[1]
    assert (
        "every 40 points" in run("scorecard", "b.json", "c.csv", "--pdo", "40", "--folds", "2", "--save", "s.json")[1]
    )
    assert run("predict", "s.json", "c.csv", "-o", "out.csv")[0] == 0
    assert pl.read_csv("out.csv")["score"].equals(sg.load("s.json").predict(credit)["score"])
    assert run("predict", "s.json", "c.csv", "--into", "woe")[0] == 1


def test_what_a_reader_needs_is_said(bins, credit):
    assert "not of those fitted here" in " ".join(str(bins.scorecard(credit[1::2])).split())
    assert "held out" not in "".join(bins.scorecard().validate(test=credit[::2]).page().figures)
    beyond = bins.adjust("Seniority", cuts=[2, 900]).scorecard()
    assert beyond.predict(credit.head(1).with_columns(Seniority=1000))["fallback"][0]
    with pytest.raises(sg.SegmentError, match="test="):
        bins.validate(credit)
    codes = np.arange(4000) % 20
    wide = sg.discretize(
        pl.DataFrame({"x": codes, "y": np.arange(4000) % 100 < 20 + 40 * (codes % 2)}), target="y", nominal="x"
    )
    members = next(sheet.frame for sheet in wide.scorecard().page().sheets if sheet.name == "members")
    assert members["categories"][0] == ", ".join(map(str, range(0, 20, 2)))


def test_a_saved_scorecard_finds_its_training_rows_on_the_same_sheet(credit, tmp_path):
    path, rows = tmp_path / "credit.xlsx", credit.select("Status", "Seniority", "Income")
    with xlsxwriter.Workbook(path) as book:
        rows[:1500].write_excel(book, "Last year")
        rows[1500:2500].write_excel(book, "This year")
    card = sg.discretize(path, target="Status", event="bad", sheet="This year").scorecard()
    card.save(tmp_path / "card.json")
    assert sg.load(tmp_path / "card.json").validate(2, data=path).stats == card.validate(2).stats
