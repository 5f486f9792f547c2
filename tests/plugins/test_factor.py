import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

import segment as sg
from results_of_r import FACTOR, HEYWOOD, dataset
from segment_ordination.parallel import chance_eigenvalues

EXTRACTIONS = ["principal_axes", "maximum_likelihood"]


@pytest.fixture(scope="module")
def attitude():
    return dataset("datasets", "attitude").drop("rownames")


@pytest.fixture(scope="module")
def bfi():
    return dataset("psych", "bfi", [f"{trait}{i}" for trait in "ACENO" for i in range(1, 6)]).drop_nulls()


def factor(data, **settings):
    return sg.reduce(data, method="factor", **settings)


def matrix(model, table="loadings"):
    return model.tables[table].select("^dimension_.*$").to_numpy()


def said(model):
    return " ".join([*model.page().findings, *model.notes])


def planted(rows, factors, each, loading, correlation=0.0, seed=0):
    """Synthetic columns, of which each measures one factor."""
    rng = np.random.default_rng([seed, 1])
    between = np.where(np.eye(factors), 1, correlation)
    common = np.repeat(rng.multivariate_normal(np.zeros(factors), between, rows), each, axis=1)
    values = loading * common + np.sqrt(1 - loading**2) * rng.normal(size=common.shape)
    return pl.DataFrame(values, [f"q{j}" for j in range(factors * each)], orient="row")


@pytest.mark.parametrize("extraction", EXTRACTIONS)
def test_extraction_agrees_with_r(attitude, extraction):
    model = factor(attitude, dimensions=2, extraction=extraction, rotation="none")
    assert_allclose(matrix(model).T, FACTOR[extraction], atol=2e-4)
    assert_allclose(model.tables["variance"]["extracted"], np.square(FACTOR[extraction]).sum(1), atol=2e-4)
    assert model.stats["converged"]


def test_the_tests_and_scores_agree_with_r(attitude):
    model = factor(attitude, dimensions=2, extraction="maximum_likelihood", rotation="none")
    stats = model.stats
    assert_allclose([stats["kmo"], *stats["kmo_by_column"].values()], [FACTOR["kmo"], *FACTOR["kmo_by_column"]], 1e-6)
    assert_allclose(model.tables["adequacy"]["kmo"], FACTOR["kmo_by_column"], 1e-6)
    assert_allclose([stats[f"bartlett_{name}"] for name in ("chi_square", "df", "p")], FACTOR["bartlett"], 1e-6)
    assert_allclose([stats[name] for name in ("chi_square", "df", "p")], FACTOR["fit"], 1e-6)
    assert_allclose(model.scores[:2], FACTOR["scores"], atol=1e-5)
    for words in ("suit factor analysis fairly well", "no correlation left", "only 30 cases", "you asked for 2"):
        assert words in said(model)


def test_rotations_agree_with_r(attitude):
    varimax = factor(attitude, dimensions=2, extraction="maximum_likelihood", rotation="varimax")
    assert_allclose(matrix(varimax).T, FACTOR["varimax"], atol=1e-5)
    promax = factor(attitude, dimensions=2)
    assert_allclose(matrix(promax).T, FACTOR["promax"], atol=2e-4)
    assert_allclose(matrix(promax, "correlations")[0], [1, FACTOR["promax_correlation"]], atol=2e-4)


@pytest.mark.parametrize(("extraction", "theirs"), list(zip(EXTRACTIONS, ["pa", "ml"])))
def test_extraction_agrees_with_statsmodels(bfi, extraction, theirs):
    from statsmodels.multivariate.factor import Factor

    ours = matrix(factor(bfi, extraction=extraction), "unrotated")
    peer = Factor(bfi.to_numpy(), 5, method=theirs).fit(rng=0).loadings
    assert_allclose(ours @ ours.T, peer @ peer.T, atol=1e-4)


def test_the_likelihood_and_scores_agree_with_scikit_learn(bfi):
    from sklearn.decomposition import FactorAnalysis

    z = bfi.select((pl.all() - pl.all().mean()) / pl.all().std(ddof=0)).to_numpy()
    peer = FactorAnalysis(5, tol=1e-8, svd_method="lapack").fit(z)
    model = factor(bfi, extraction="maximum_likelihood", rotation="none")
    assert_allclose(1 - model.tables["loadings"]["communality"], peer.noise_variance_, atol=1e-4)
    assert_allclose(np.abs(model.scores.to_numpy()), np.abs(peer.transform(z)), atol=2e-3)


def test_promax_recovers_correlated_factors():
    data = planted(20_000, 3, 4, 0.7, 0.4)
    model = factor(data)
    pattern, structure, between = (matrix(model, name) for name in ("loadings", "structure", "correlations"))
    assert_allclose(np.sort(pattern), [[0, 0, 0.7]] * 12, atol=0.04)
    assert_allclose(between, np.where(np.eye(3), 1, 0.4), atol=0.04)
    assert_allclose((pattern * structure).sum(1), model.tables["loadings"]["communality"])
    z = data.select(pl.all() / pl.all().std()).to_numpy()
    assert_allclose(np.cov(z.T, model.scores.to_numpy().T)[:12, 12:], structure, atol=1e-9)
    assert "most closely related factors" in said(model)


def test_the_big_five_are_named_and_drawn_in_blocks(bfi):
    model = factor(bfi)
    assert "finds 5 factors" in said(model)
    assert "stands for high N1, high N2, high N3, high N5 and high N4." in said(model)
    charts = model.page().charts
    traits = [series.name[0] for series in charts["loadings"].series]
    assert traits == [trait for trait in traits[::5] for _ in range(5)]
    assert list(charts["scree"].series[1].y) == model.tables["dimensions"]["chance"].to_list()


def test_a_heat_map_of_many_columns_shows_every_factor():
    rows = factor(planted(1000, 4, 20, 0.6)).page().charts["loadings"].series
    assert np.bincount([np.argmax(series.y) for series in rows]).tolist() == [13, 13, 12, 12]


@pytest.mark.parametrize(("rows", "columns"), [(40, 6), (6, 12)])
def test_chance_eigenvalues_are_those_of_whole_data_sets(rows, columns):
    noise = np.random.default_rng(0).normal(size=(3000, columns, rows))
    plain = np.percentile([np.linalg.eigvalsh(np.corrcoef(each))[::-1] for each in noise], 95, axis=0)
    assert_allclose(np.mean([chance_eigenvalues(rows, columns, seed) for seed in range(10)], 0), plain, 0.02, 1e-9)


def test_parallel_analysis_seldom_finds_a_factor_in_noise():
    found = [factor(planted(200, 1, 12, 0, seed=seed), seed=seed).stats["dimensions"] for seed in range(400)]
    assert 10 <= np.count_nonzero(found) <= 32


@pytest.mark.parametrize(("rows", "r", "least"), [(300, 0, 98), (300, 0.3, 98), (300, 0.6, 10), (2000, 0.6, 98)])
def test_parallel_analysis_finds_planted_factors(rows, r, least):
    found = [factor(planted(rows, 3, 4, 0.6, r, seed), seed=seed).stats["dimensions"] for seed in range(100)]
    assert found.count(3) >= least
    assert max(found) <= 3


def test_no_factor_is_said_plainly(tmp_path):
    noise = planted(300, 1, 6, 0)
    model = factor(noise)
    assert (model.stats["dimensions"], model.scores.width) == (0, 0)
    assert "finds no factor" in said(model)
    assert "do not suit" in said(model)
    model.save(tmp_path / "model.json")
    with pytest.raises(sg.SegmentError, match="dimensions=1"):
        sg.load(tmp_path / "model.json").predict(noise)
    assert factor(noise, dimensions=1).scores.shape == (300, 1)


def test_no_more_factors_are_chosen_than_the_columns_determine():
    model = factor(planted(1000, 2, 2, 0.8, 0.3))
    assert (model.stats["suggested"], model.stats["dimensions"]) == (2, 1)
    assert "4 columns can determine at most 1 factor" in said(model)


def test_an_exact_fit_has_no_test():
    model = factor(planted(300, 1, 3, 0.7), extraction="maximum_likelihood")
    assert model.stats["df"] == 0
    assert "cannot be tested" in said(model)


def test_a_column_that_belongs_nowhere_is_named():
    data = planted(500, 2, 4, 0.7).with_columns(stray=np.random.default_rng(5).normal(size=500))
    assert "No factor has a loading of 0.3 or more for stray" in said(factor(data))


@pytest.mark.parametrize("extraction", EXTRACTIONS)
def test_order_scale_and_frequencies_change_nothing(extraction):
    data, times = planted(300, 3, 4, 0.7, 0.3), np.random.default_rng(0).integers(1, 4, 300)
    model = factor(data[np.repeat(np.arange(300), times)], extraction=extraction)
    counted = data.with_columns(times=times)
    for other in (
        factor(counted, frequency="times", extraction=extraction),
        factor(counted.reverse()[:, ::-1], frequency="times", extraction=extraction),
        factor(counted, frequency="times", extraction=extraction, standardize=None, weights={"q0": 3}),
    ):
        assert_allclose(other.predict(data), model.predict(data), atol=1e-5)
        assert_allclose(other.tables["dimensions"], model.tables["dimensions"])
        assert_allclose(other.stats["bartlett_chi_square"], model.stats["bartlett_chi_square"])
    assert "weights= changes nothing" in said(other)


def test_ordered_text_counts_as_its_ranks(bfi):
    words = ["never", "rarely", "sometimes", "often", "usually", "always"]
    text = bfi.select(pl.all().cast(int).replace_strict(dict(enumerate(words, 1))))
    model, numbers = factor(text, ordinal=dict.fromkeys(text.columns, words)), factor(bfi)
    assert_allclose(matrix(model), matrix(numbers), atol=1e-9)
    assert_allclose(model.predict(text[:5]), numbers.scores[:5], atol=1e-9)


def test_a_saved_model_scores_new_rows_and_skips_blanks(bfi, tmp_path):
    data = bfi.with_columns(bfi["A1"].clone().scatter(0, None))
    model = factor(data)
    model.save(tmp_path / "model.json")
    loaded = sg.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(data[:9]), model.scores[:9])
    assert model.scores.row(0) == (None,) * 5
    assert (loaded.stats, loaded.stats["rows_left_out"]) == (model.stats, 1)
    assert list(loaded.page().charts) == ["scree", "loadings"]


def test_the_command_writes_scores_and_a_report(run, tmp_path):
    (data := planted(300, 2, 4, 0.7)).write_csv("items.csv")
    flags = "--method factor --extraction maximum_likelihood --rotation varimax -o scored.csv --report report.html"
    status, out, _ = run("reduce", "items.csv", *flags.split())
    assert status == 0
    assert "finds 2 factors" in out
    model = factor(data, extraction="maximum_likelihood", rotation="varimax")
    assert_allclose(pl.read_csv("scored.csv")[:, -2:], model.scores, atol=1e-5)
    assert "Sampling adequacy" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("extraction", EXTRACTIONS)
def test_a_heywood_case_is_named(extraction):
    impossible = [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]  # the first loading would be the root of 1.28
    data = pl.DataFrame(np.random.default_rng(0).multivariate_normal([0, 0, 0], impossible, 500), [*"abc"])
    model = factor(data, extraction=extraction)
    assert "no variance of its own to a (a Heywood case)" in said(model)
    assert model.stats["converged"]


def test_a_heywood_case_agrees_with_r():
    model = factor(dataset("datasets", "swiss"), dimensions=2, extraction="maximum_likelihood")
    assert_allclose(1 - model.tables["loadings"]["communality"], HEYWOOD["uniquenesses"], atol=1e-4)
    assert_allclose(model.stats["chi_square"], HEYWOOD["chi_square"], 1e-5)
    assert "to Education (a Heywood case)" in said(model)


@pytest.mark.parametrize("extraction", EXTRACTIONS)
def test_a_search_cut_short_says_so(bfi, extraction):
    model = factor(bfi, extraction=extraction, max_iter=2)
    assert not model.stats["converged"]
    assert "not converged after 2 iterations" in said(model)


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda data: data.with_columns(total=pl.sum_horizontal("q0", "q1", "q2")), {}, "'total' follows exactly"),
        (lambda data: data.with_columns(copy="q1"), {}, "'copy' follows exactly from 'q1', as"),
        (lambda data: data.with_columns(q2=1), {"columns": ["q0", "q1", "q2"]}, "same value of 'q2'"),
        (lambda data: data[:6], {}, "has 6 rows for 6 columns"),
        (lambda data: data[:, :2], {}, "at least 3 columns, but has only 'q0' and 'q1'"),
        (lambda data: data, {"dimensions": 4}, "at most 3 factors, not 4"),
        (lambda data: pl.DataFrame(hadamard(8)[:, 1:5]), {"dimensions": 1}, "0 common factors"),
    ],
)
def test_what_cannot_be_factored_is_refused(spoil, settings, message):
    with pytest.raises(sg.SegmentError, match=message):
        factor(spoil(planted(200, 2, 3, 0.7)), **settings)


def test_pca_says_when_two_components_are_too_few(bfi):
    model = sg.reduce(bfi)
    assert model.stats["dimensions"] == 2
    assert "Ask for dimensions=5" in said(model)
    quiet = [sg.reduce(bfi, dimensions=2), sg.reduce(bfi, standardize=None), sg.reduce(planted(300, 2, 10, 0.5))]
    assert not any("too few" in said(each) for each in quiet)
    assert "dimensions=3" in said(sg.reduce(planted(40, 3, 20, 0.8)))  # more columns than rows


def test_promax_components_have_the_structure_and_correlations_shown(bfi):
    model = sg.reduce(bfi, dimensions=5, rotation="promax")
    both = np.corrcoef(bfi.to_numpy().T, model.scores.to_numpy().T)
    assert_allclose(both[:25, 25:], matrix(model, "structure"))
    assert_allclose(both[25:, 25:], matrix(model, "correlations"))
    assert_allclose(model.stats["explained"], sg.reduce(bfi, dimensions=5).stats["explained"])
    assert model.page().charts["loadings"].form == "heat"
