"""Survey weights, by simulation. All data is synthetic; `pytest -s` prints the figures."""

import numpy as np
import polars as pl
import pytest

import segment as sg
from helpers import shape

DESIGNS = ["unrelated", "by a predictor", "by the outcome"]


def survey(seed, target, design="unrelated", effect=0.0, rows=1500):
    """Weights with a design effect of about 2. The weighted mean of y is 0.3, and `effect` more where a is high."""
    rng = np.random.default_rng(seed)
    a, weight = rng.normal(size=rows), rng.lognormal(0, 0.8, rows)
    weight *= np.where(a > 0, 4, 1) if design == "by a predictor" else 1
    mean, oversampled = 0.3 + effect * (a > 0), design == "by the outcome"
    if target == "classes":
        y = rng.random(rows) < (3 * mean / (1 + 2 * mean) if oversampled else mean)
        weight /= np.where(y & oversampled, 3, 1)
    else:
        y = mean + 0.46 * (rng.normal(size=rows) + 0.5 * oversampled)
        weight *= np.exp(-0.5 * oversampled * (y - mean) / 0.46)
    others = {"b": rng.normal(size=rows), "c": rng.choice([*"pqrst"], rows), "d": rng.choice([*"uv"], rows)}
    return pl.DataFrame({"a": a, **others, "w": weight, "y": y})


def grown(data, **settings):
    event = {"event": True} if data["y"].dtype == pl.Boolean else {}
    return sg.tree(data, "y", **event, **{"weight": "w"} | settings)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("target", ["classes", "amounts"])
def test_noise_is_left_whole_and_intervals_cover(target, design):
    samples = [survey(seed, target, design) for seed in range(200)]
    splits = np.mean([grown(data, max_depth=1).stats["leaves"] > 1 for data in samples])
    cuts = np.mean([sg.discretize(data, "a", target="y", weight="w").stats["columns_cut"] for data in samples])
    ends = [grown(data, max_depth=0).tables["segments"]["low", "high"].row(0) for data in samples]
    covered = np.mean([low <= 0.3 <= high for low, high in ends])
    print(f"\n{target}, {design}: false splits {splits:.1%}, false cuts {cuts:.1%}, coverage {covered:.1%}")
    assert (splits <= 0.08, cuts <= 0.09, 0.91 <= covered <= 0.995) == (True, True, True)


@pytest.mark.parametrize("target", ["classes", "amounts"])
def test_a_real_difference_is_found(target):
    roots = [
        grown(survey(seed, target, effect=0.15), max_depth=1).tables["nodes"]["split_by"][0] for seed in range(100)
    ]
    print(f"\n{target}: power {roots.count('a')}%")
    assert roots.count("a") >= 70


def test_the_arithmetic_of_spss_splits_noise():
    splits = np.mean([grown(survey(seed, "classes"), adjust="spss").stats["leaves"] > 1 for seed in range(100)])
    print(f"\nadjust=spss: false splits {splits:.0%}")
    assert splits > 0.3


@pytest.mark.parametrize("role", ["weight", "frequency"])
def test_the_held_out_auc_of_noise_is_a_half(role):
    loose = {"weight": None, role: "w", "adjust": "none", "alpha_split": 0.5}
    auc = np.mean([grown(survey(seed, "classes"), **loose).validate(5).stats["auc"] for seed in range(10)])
    print(f"\n{role}: held-out AUC {auc:.3f}")
    assert auc == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("target", ["classes", "amounts"])
def test_the_scale_of_weights_the_role_and_the_engine_change_nothing(target):
    data = survey(0, target, effect=0.3)
    tree = grown(data)
    assert tree.stats["leaves"] > 1
    others = [grown(data.with_columns(pl.col("w") * 1e4)), grown(data, weight=None, frequency="w")]
    for other in (*others, sg.tree(data.lazy(), "y", weight="w", event=True if target == "classes" else None)):
        assert shape(other) == shape(tree)
        assert other.tables["segments"]["low"].to_list() == pytest.approx(tree.tables["segments"]["low"].to_list())
    assert shape(grown(data.with_columns(w=2.5))) == shape(grown(data.drop("w"), weight=None))


@pytest.mark.parametrize("method", ["quantile", "chaid", "optimal"])
def test_bins_follow_the_weights_on_any_engine(method):
    data = survey(0, "classes", "by a predictor", 0.3)
    eager, lazy = (sg.discretize(d, "a", target="y", weight="w", method=method) for d in (data, data.lazy()))
    assert lazy.cuts == eager.cuts != {"a": []}
    weights = data.hstack(eager.predict(data)).group_by("a_bin").agg(pl.col("w").sum()).sort("a_bin")["w"]
    assert eager.tables["bins"]["share"].to_list() == pytest.approx((weights / weights.sum()).to_list())
    assert method != "quantile" or np.allclose(weights / weights.sum(), 0.1, atol=0.015)


def test_a_weighted_result_says_so_and_shares_out_weight(tmp_path):
    tree = grown(survey(0, "classes", effect=0.3))
    tree.draw(tmp_path / "t.dot")
    assert "weighted by w" in str(tree).splitlines()[1]
    assert "weighted by w" in (tmp_path / "t.dot").read_text()
    assert "of the weight" in tree.page().findings[0]
    assert "% of cases" not in str(tree)
