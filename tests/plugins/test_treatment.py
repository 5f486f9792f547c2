"""Trees of effects against statsmodels and scipy. All data is synthetic; `pytest -s` prints the simulated figures."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.proportion import confint_proportions_2indep

import segment as sg
from databases import query
from helpers import shape

KINDS = ["event", "rare event", "amount", "mostly zero"]


def trial(seed, kind="event", share=0.5, extra=0.0, rows=4000, weights=False):
    """column_0 sets the level and the spread. The effect is even, but for `extra` where column_1 is above 0."""
    rng = np.random.default_rng(seed)
    x, called = rng.normal(size=(rows, 6)), rng.random(rows) < share
    high, more = x[:, 0] > 0, called * extra * (x[:, 1] > 0)
    if kind == "amount":
        y = 1e6 + 5 * high + 0.2 * called + 10 * more + rng.normal(size=rows) * (1 + 2 * high) * (1 + called)
    else:
        y = (
            rng.random(rows)
            < (0.25 + 0.3 * high - 0.08 * called if kind == "event" else 0.01 + 0.02 * high + 0.005 * called) + more
        )
        y = y * rng.lognormal(4, 1, rows) if kind == "mostly zero" else y
    data = pl.DataFrame(x).with_columns(called=called, y=y)
    return data.with_columns(w=rng.lognormal(0, 0.8, rows)) if weights else data


def grow(data, **settings):
    event = {"event": True} if data.collect_schema()["y"] == pl.Boolean else {}
    return sg.tree(data, "y", treatment="called", **event, **settings)


@pytest.mark.parametrize(("share", "weight"), [(0.5, None), (0.1, None), (0.5, "w")])
@pytest.mark.parametrize("kind", KINDS)
def test_an_even_effect_is_not_split(kind, share, weight):
    trees = [grow(trial(seed, kind, share, weights=weight), weight=weight, max_depth=1) for seed in range(150)]
    false, doubted = np.mean([(t.stats["leaves"] > 1, bool(t._record.omissions.cautions)) for t in trees], axis=0)
    print(f"\n{kind}, {share:.0%} treated, weight {weight}: false splits {false:.1%}, doubted {doubted:.1%}")
    assert (false <= 0.06, doubted <= 0.02) == (True, True)


@pytest.mark.parametrize(("kind", "extra"), [("event", -0.15), ("rare event", 0.05), ("amount", 0.1)])
def test_it_finds_whom_the_treatment_helps(kind, extra):
    roots = [grow(trial(seed, kind, extra=extra), max_depth=1).tables["nodes"]["split_by"][0] for seed in range(50)]
    print(f"\n{kind}: power {roots.count('column_1') / 50:.0%}")
    assert roots.count("column_1") >= 35


@pytest.mark.parametrize("kind", ["event", "amount"])
def test_effects_intervals_and_the_statistic(kind):
    data = trial(0, kind, 0.3, -0.15, 20_000)
    tree, effects, variances = grow(data, max_depth=1), [], []
    scored = data.hstack(tree.predict(data))
    for leaf in tree.tables["segments"].iter_rows(named=True):
        treated, control = (scored.filter(node=leaf["node"], called=arm)["y"].to_numpy() * 1.0 for arm in (True, False))
        expected = stats.ttest_ind(treated, control, equal_var=False).confidence_interval()
        if kind == "event":
            expected = confint_proportions_2indep(
                treated.sum(), len(treated), control.sum(), len(control), method="newcomb"
            )
        assert (leaf["low"], leaf["high"]) == pytest.approx(tuple(expected), rel=1e-6)
        level = "rate" if kind == "event" else "mean"
        assert (leaf[f"treated_{level}"], leaf["control_n"]) == pytest.approx((treated.mean(), len(control)))
        effects.append(treated.mean() - control.mean())
        variances.append(sum(arm.var(ddof=1) / len(arm) for arm in (treated, control)))
    assert tree.tables["segments"]["effect"].to_list() == pytest.approx(effects)
    q = combine_effects(np.array(effects), np.array(variances)).q
    assert tree.tables["nodes"]["statistic"][0] == pytest.approx(q, rel=0.01)


def test_weighted_intervals_cover():
    ends = [
        grow(trial(seed, weights=True), weight="w", max_depth=0).tables["nodes"]["low", "high"].row(0)
        for seed in range(200)
    ]
    assert 0.91 <= np.mean([low <= -0.08 <= high for low, high in ends]) <= 0.99


def test_each_arm_has_its_least_size():
    nodes = grow(trial(0, share=0.1), adjust="none", alpha_split=1, alpha_merge=0.9, min_arm=30).tables["nodes"]
    assert nodes.height > 10
    assert 30 <= nodes["treated_n"].min() < 40


def test_the_qini_curve_is_radcliffe_s():
    tree, test = grow(trial(0, extra=-0.15, rows=20_000)), trial(1, extra=-0.15)
    scored, points = test.hstack(tree.predict(test)), [(0, 0)]
    for effect in scored["effect"].unique().sort():
        top = scored.filter(pl.col("effect") <= effect)
        treated, control = (top.filter(called=arm)["y"] for arm in (True, False))
        points.append(
            (top.height / test.height, (control.mean() * len(treated) - treated.sum()) / test["called"].sum())
        )
    (share, gain), found = np.transpose(points), tree.validate(test=test)
    assert found.tables["qini"]["gain"].to_list() == pytest.approx(np.interp(np.linspace(0, 1, 101), share, gain))
    assert found.stats["qini"] == pytest.approx(np.trapezoid(gain, share) - gain[-1] / 2, rel=0.02)


def test_findings_quote_the_held_out_effect_of_luck():
    tree = grow(trial(0), adjust="none", alpha_split=0.5)
    segments, verdicts = tree.tables["segments"], tree.tables["verdicts"]
    assert segments["held_out_effect"].std() < 0.7 * segments["effect"].std()
    assert dict(verdicts["node", "effect"].rows()) == pytest.approx(dict(segments["node", "held_out_effect"].rows()))
    best = verdicts.filter(verdict="helped")["effect"].min()
    assert f"the held-out effect is {100 * best:+.1f} points" in tree.page().findings[0]


def test_who_is_helped_and_who_is_put_off(tmp_path):
    data = sg.example("outreach")
    sg.tree(data, "left", event="yes", treatment="called").save(tmp_path / "t.json")
    helped, unclear, put_off, meaning = sg.load(tmp_path / "t.json").page().findings[:4]
    assert helped.startswith("Helped (35% of cases): first_generation is true")
    assert ("full-time" in unclear, "part-time" in put_off, "held-out" in put_off) == (True, True, True)
    assert "a lower rate" in meaning
    assert "part-time" in sg.tree(data, "left", event="yes", treatment="called", better="higher").page().findings[0]
    assert "the training effect" in sg.tree(data.lazy(), "left", event="yes", treatment="called").page().findings[0]


def test_selection_opens_the_findings():
    data = trial(0).with_columns(called=pl.col("column_0") + pl.col("column_5").shuffle(0) * 3 > 0)
    for model in (grow(data), grow(data.lazy()), sg.discretize(data, target="y", treatment="called")):
        assert model.page().opening[0].startswith("This was no randomized trial: column_0 foretells")


def test_max_leaves_pruning_steering_and_bins_follow_the_effect():
    data = trial(0, extra=-0.15, rows=20_000)
    loose = {"adjust": "none", "alpha_split": 0.3}
    for tree in (grow(data, max_leaves=2, **loose), grow(data, prune=True, **loose)):
        assert tree.tables["nodes"]["split_by"].drop_nulls().to_list() == ["column_1"]
    assert tree.competitors()["column"][0] == "column_1"
    assert "the held-out effect" in str(tree.split(1, "column_2", cuts=[0]))
    bins = sg.discretize(data, target="y", event=True, treatment="called")
    assert [name for name, cuts in bins.cuts.items() if cuts] == ["column_1"]


@pytest.mark.parametrize("kind", ["event", "amount"])
def test_weights_and_engines(kind):
    data = trial(0, kind, extra=-0.2, weights=True, rows=10_000)
    eager, lazy = grow(data, weight="w"), grow(data.lazy(), weight="w")
    assert shape(eager) == shape(lazy) != shape(eager)[:1]
    assert lazy.tables["nodes"]["low"].to_list() == pytest.approx(eager.tables["nodes"]["low"].to_list())
    equal, plain = grow(data.with_columns(w=3.0), weight="w"), grow(data.drop("w"))
    assert equal.tables["nodes"]["low"].to_list() == pytest.approx(plain.tables["nodes"]["low"].to_list())


def test_three_arms_the_command_and_sql(run):
    data = sg.example("outreach").with_columns(
        pl.when(pl.int_range(12_000) < 900).then(pl.lit("letter")).otherwise("called").alias("called")
    )
    data.write_csv("o.csv")
    flags = ["--target", "left", "--event", "yes", "--treatment", "called", "--control", "no"]
    status, _, err = run("tree", "o.csv", *flags)
    assert (status != 0, "--treated" in err) == (True, True)
    status, out, _ = run(
        "tree", "o.csv", *flags, "--treated", "yes", "--save", "t.json", "--draw", "t.svg", "--report", "r.html"
    )
    assert (status, "Left out 900 rows with another arm of called." in out) == (0, True)
    tree = sg.load("t.json")
    by_sql = query("sqlite", tree.to_sql("data", dialect="sqlite"), data.drop("called"))
    assert by_sql["effect"].to_list() == pytest.approx(tree.predict(data)["effect"].to_list())
    assert tree.validate(data="o.csv", folds=3).stats["qini"] > 0


@pytest.mark.parametrize(
    ("arms", "settings", "message"),
    [
        (["a", "b"], {}, "control="),
        (["a", "b"], {"control": "c"}, "'c'"),
        (["a", "b"], {"control": "a", "treated": "a"}, "both"),
        (["a", "a"], {"control": "a"}, "two arms"),
        ([0, 1], {"better": "up"}, "better"),
    ],
)
def test_bad_input(arms, settings, message):
    with pytest.raises(sg.SegmentError, match=message):
        grow(trial(0).with_columns(called=np.resize(arms, 4000)), **settings)


@pytest.mark.parametrize("kind", KINDS)
def test_pairs_are_ranked_by_the_statistic_of_the_test(kind):
    grown = grow(trial(0, kind), adjust="none", alpha_split=1, alpha_merge=0.5)._record.grown()
    test, cells = grown.response.association(""), grown.totals.cells[:8].T
    cells = np.column_stack([cells, 0 * cells[:, 0]])
    pairs = np.stack([cells[:, 1:], cells[:, :-1]], axis=1)
    np.testing.assert_allclose(-test.similarity(cells[:, 1:], cells[:, :-1]), test.test(pairs).statistic, atol=1e-9)


def test_a_verdict_needs_the_segment_s_own_rows_too():
    for seed in range(5):
        tree = grow(trial(seed), force_first="column_3", max_depth=1)
        clear = tree.tables["segments"].join(tree.tables["verdicts"].filter(verdict="helped"), "node", how="semi")
        assert (clear["high"] < 0).all()


def test_a_guess_at_the_aim_is_always_stated():
    assert "Helped means" in " ".join(grow(trial(0), max_depth=0).page().findings)
    opposed = trial(0, extra=0.16, rows=8000)
    assert grow(opposed).page().findings[0].startswith("Helped means")
    assert grow(opposed, better="lower").page().findings[0].startswith("Helped (")
