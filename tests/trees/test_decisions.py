"""The list, fairness, money and change, against plain arithmetic on the rows. All data is synthetic."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import segment as sg

DROPPED = {"time": "terms", "event": "dropped out", "censored": "enrolled", "horizon": 4}


def test_a_list_is_the_top_of_the_scores(tree, students):
    scored = students.hstack(tree.predict(students))
    for then_by, descending in (("unmet_need", True), ("-unmet_need", False)):
        listed = tree.shortlist(students, 300, then_by=then_by)
        expected = scored.sort("p_no", "unmet_need", descending=[True, descending], nulls_last=True).head(300)
        assert listed["p_no", "unmet_need"].equals(expected["p_no", "unmet_need"])
    held_out = listed.join(tree.tables["segments"], "node")
    assert listed.summary.stats["expected"] == pytest.approx(held_out["held_out_rate"].sum())
    assert held_out["rule"].equals(held_out["rule_right"], check_names=False)
    assert "by the lowest unmet_need" in str(listed)
    assert "Shortlist" not in str(listed.head(2))


def test_ties_go_by_a_seeded_draw_and_the_report_names_nobody(tree, students, tmp_path):
    first, again, other = (tree.shortlist(students, 10, seed=seed) for seed in (0, 0, 1))
    assert first.equals(again)
    assert first["student_id"].to_list() not in (other["student_id"].to_list(), sorted(first["student_id"]))
    first.report(tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert ("random draw (seed 0)" in text, "S10" in text) == (True, False)
    assert tree.shortlist(students.head(5), 300).height == 5


def test_lists_and_money_for_a_time_and_a_treatment():
    enrolment, outreach = sg.example("enrolment"), sg.example("outreach")
    by_time, current = sg.tree(enrolment, "status", **DROPPED), enrolment.filter(status="enrolled")
    chance = by_time.predict(current, elapsed="terms")["p_dropped out"]
    assert by_time.shortlist(current, 50, elapsed="terms")["p_dropped out"].equals(
        chance.top_k(50).sort(descending=True)
    )
    assert by_time.payoff(current, value=10, saved=1, elapsed="terms").stats["at_risk"] == pytest.approx(
        10 * chance.sum()
    )
    by_arm = sg.tree(outreach, "left", event="yes", treatment="called")
    assert by_arm.shortlist(outreach, 4000)["first_generation"].all()
    assert "not expected to be helped" in str(by_arm.shortlist(outreach, 11_000))
    paid, verdicts = by_arm.payoff(outreach, value=100, cost=5).tables["segments"], by_arm.tables["verdicts"]
    assert paid["net"].to_list() == pytest.approx((verdicts["n"] * (-100 * verdicts["effect"] - 5)).to_list())


def test_payoff_stops_where_the_offer_stops_paying(tree, students):
    result = tree.payoff(students, value="unmet_need", cost=150, saved="20%")
    rows = students.hstack(tree.predict(students)).drop_nulls("unmet_need")
    net = rows.group_by("node").agg(net=(0.2 * pl.col("p_no") * pl.col("unmet_need") - 150).sum())
    assert dict(result.tables["segments"]["node", "net"].rows()) == pytest.approx(dict(net.rows()))
    assert result.stats["net"] == pytest.approx(result.tables["segments"]["cum_net"].max())
    assert f"Left out {4000 - rows.height} rows" in " ".join(result.notes)
    assert "pays in no segment" in str(tree.payoff(students, cost=5, saved=0.2))


def cohort(seed, high, rates, rows=3000):
    rng = np.random.default_rng(seed)
    group = rng.random(rows) < high
    return pl.DataFrame({"group": group, "y": rng.random(rows) < np.where(group, *rates)})


def test_the_parts_of_a_change_and_their_intervals():
    tree = sg.tree(cohort(0, 0.4, (0.5, 0.2)), "y", event=True)
    truth = {"mix": -0.12 * 0.3, "within": 0.036, "change": 0}
    results = [tree.change(cohort(s, 0.4, (0.5, 0.2)), cohort(s + 500, 0.28, (0.536, 0.236))) for s in range(1, 301)]
    covered = {
        n: np.mean([r.stats[f"{n}_low"] <= v <= r.stats[f"{n}_high"] for r in results]) for n, v in truth.items()
    }
    print(f"\ncoverage {covered}")
    assert all(0.92 <= share <= 0.985 for share in covered.values())
    assert np.mean(["pull opposite ways" in " ".join(r.page().findings) for r in results]) > 0.7
    bars = results[0].page().charts["waterfall"].series[0]
    assert bars.start[-2] + bars.y[-2] == pytest.approx(bars.y[-1]) == 100 * results[0].stats["change"]


def test_a_change_with_an_empty_segment_weights_and_new_values(tree, students):
    fewer = students.filter(tree.predict(students)["node"] != tree.tables["segments"]["node"][0])
    result = tree.change(students, fewer)
    gap = (fewer["retained"] == "no").mean() - (students["retained"] == "no").mean()
    assert (result.stats["change"], result.stats["mix"]) == pytest.approx((gap, gap))
    assert "never saw" in tree.change(students, students.with_columns(load=pl.lit("online"))).page().opening[0]
    weighted = sg.tree(students.with_columns(w=pl.col("age") / 20), "first_term_gpa", weight="w", exclude="age")
    expected = students.select(pl.col("first_term_gpa").mean() - pl.col("first_term_gpa").dot("age") / pl.sum("age"))
    assert weighted.change(students.with_columns(w="age"), students).stats["change"] == pytest.approx(expected.item())
    assert "segments" not in [sheet.name for sheet in result.page(10).sheets]


def test_groups_on_a_test_sample(students):
    tree, test = sg.tree(students.head(2000), "retained", exclude="age"), students.tail(2000)
    groups = tree.validate(test=test, by={"age": [21], "family_income": None}, cutoff=0.3).tables["groups"]
    assert groups["group"].to_list() == ["up to 21", "22 or more", "low", "middle", "high", "missing"]
    own = test.hstack(tree.predict(test)).filter(pl.col("age") > 21)
    flagged, left, row = own["p_no"] >= 0.3, own["retained"] == "no", groups.row(1, named=True)
    expected = (own.height, own["p_no"].mean(), flagged.filter(left).mean(), flagged.filter(~left).mean())
    assert (row["n"], row["predicted"], row["recall"], row["false_positive_rate"]) == pytest.approx(expected)
    interval = stats.binomtest((flagged & left).sum(), left.sum()).proportion_ci(method="wilson")
    assert (row["recall_low"], row["recall_high"]) == pytest.approx(interval)


@pytest.mark.parametrize("top", [0.075, "7.5%", 300])
def test_a_top_share_is_flagged_in_the_folds(tree, top):
    groups = tree.validate(by="college", top=top).tables["groups"]
    assert (groups["n"].sum(), groups["n"].dot(groups["flagged"])) == pytest.approx((4000, 300))


def test_a_gap_in_recall_is_named_and_chance_is_not():
    def findings(seed, linked):
        rng, data = np.random.default_rng(seed), cohort(seed, 0.3, (0.5, 0.2), 2000)
        older = rng.random(2000) < np.where(data["group"].to_numpy() & linked, 0.6, 0.4)
        data = data.with_columns(older=older, campus=rng.choice([*"abcd"], 2000))
        tree = sg.tree(data, "y", "group", event=True)
        return " ".join(tree.validate(3, by="older" if linked else "campus", cutoff=0.4).page().findings)

    false, power = (
        np.mean([", but " in findings(seed, linked).replace(", but the rate", "") for seed in range(100)])
        for linked in (False, True)
    )
    print(f"\nfalse gaps {false:.0%}, real gaps {power:.0%}")
    assert (false <= 0.09, power >= 0.9) == (True, True)


def test_groups_are_saved_and_masked(students, tmp_path):
    data = students.with_columns(campus=pl.when(pl.int_range(4000) < 12).then(pl.lit("Tiny")).otherwise("housing"))
    tree = sg.tree(data, "retained", exclude="campus")
    tree.validate(by="campus")
    tree.save(tmp_path / "t.json")
    loaded = sg.load(tmp_path / "t.json")
    assert "Tiny" in loaded.tables["groups"]["group"]
    masked = next(sheet.frame for sheet in loaded.page(10).sheets if sheet.name == "groups")
    assert masked["group"].to_list() == ["off campus", "on campus"]
    assert all(text.startswith("about") and text[-2] in "05" for text in masked["recall"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree, data: tree.shortlist(data, 0), "whole number"),
        (lambda tree, data: tree.shortlist(data, 5, then_by="college"), "holds text"),
        (lambda tree, data: tree.shortlist(data, 5, then_by="nope"), "nope"),
        (lambda tree, data: tree.payoff(data, value=1), "saved="),
        (lambda tree, data: tree.payoff(data, saved=25), "such as 0.25"),
        (lambda tree, data: sg.tree(data, "age").payoff(data, saved=0.1), "chance of an event"),
        (lambda tree, data: tree.change(data, data.drop("retained")), "retained"),
        (lambda tree, data: tree.validate(cutoff=0.5), "by="),
        (lambda tree, data: tree.validate(by="load", cutoff=30), "from 0 to 1"),
        (lambda tree, data: tree.validate(by="load", cutoff=0.3, top=5), "not both"),
        (lambda tree, data: tree.validate(by="student_id"), "groups"),
        (lambda tree, data: tree.validate(by={"load": [1]}), "no cuts"),
    ],
)
def test_bad_input(tree, students, call, message):
    with pytest.raises(sg.SegmentError, match=message):
        call(tree, students)


def test_fairness_does_not_reassure_when_it_cannot_tell(tree, students):
    assert "tells nothing of college" in " ".join(tree.validate(3, by="college", cutoff=1).page().findings)
    few = sg.tree(students.head(400), "retained").validate(3, by="college")
    assert "too few to tell that from chance" in " ".join(few.page().findings)


def test_payoff_expects_what_the_held_out_rates_give(tree, students):
    paid = tree.payoff(students, value="$9,000", cost=400, saved=0.15)
    offered = paid.tables["segments"].filter("offer").join(tree.tables["segments"], "node")
    expected = offered["n"].dot(1350 * offered["held_out_rate"] - 400)
    assert paid.stats["expected_net"] == pytest.approx(expected)
    assert f"return of {expected:,.0f} on" in paid.page().findings[0]


def test_rows_that_fit_no_segment_and_a_test_on_training_rows_come_first(tree, students):
    strange = students.with_columns(load=pl.lit("evenings"))
    for result in (tree.shortlist(strange, 10).summary, tree.payoff(strange, value=9, saved=0.1)):
        assert "a value of load that the tree never saw" in result.page().cautions[0]
    assert "tree's own data" in tree.validate(test=students).page().cautions[0]
    assert not tree.validate(test=students.head(3000)).page().cautions
