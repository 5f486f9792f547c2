import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import segment as sg
from results_of_r import CAITH, EURODIST, PCA, dataset

DIMENSIONS = "^dimension_.*$"


@pytest.fixture(scope="module")
def arrests():
    return dataset("datasets", "USArrests")


@pytest.fixture(scope="module")
def caith():
    return dataset("MASS", "caith")


def test_the_plugin_keeps_the_contract():
    assert sg.check_plugin("ordination")["passed"].all()


@pytest.mark.parametrize("standardize", PCA)
def test_pca_agrees_with_r(arrests, standardize):
    model, case = sg.reduce(arrests, dimensions=4, standardize=standardize), PCA[standardize]
    assert_allclose(model.tables["dimensions"]["eigenvalue"], case["eigenvalues"])
    assert_allclose(model.tables["loadings"].select(DIMENSIONS), case["eigenvectors"] * np.sqrt(case["eigenvalues"]))
    assert_allclose(model.predict(arrests[:2]), case["scores"])


@pytest.mark.parametrize("dimensions", [2, 3])
def test_varimax_agrees_with_statsmodels_and_turns_the_scores(arrests, dimensions):
    from statsmodels.multivariate.factor_rotation import rotate_factors

    model = sg.reduce(arrests, rotation="varimax", dimensions=dimensions)
    before, after = (model.tables[name].select(DIMENSIONS).to_numpy() for name in ("unrotated", "loadings"))
    lengths = np.linalg.norm(before, axis=1, keepdims=True)
    peer = rotate_factors(before / lengths, "varimax")[0] * lengths
    assert_allclose(np.sort(np.abs(after)), np.sort(np.abs(peer)), atol=1e-4)
    assert_allclose(np.corrcoef(arrests.drop("rownames").to_numpy().T, model.scores.to_numpy().T)[:4, 4:], after)


def test_pca_keeps_no_more_dimensions_than_there_are(arrests):
    model = sg.reduce(arrests[:3], ["Murder", "Assault", "UrbanPop", "Rape"], dimensions=4)
    assert model.scores.width == 2
    assert "only 2 dimensions" in str(model)


@pytest.mark.parametrize("method", ["pca", "mds"])
def test_a_map_is_named_coloured_and_free_of_row_order(arrests, method):
    south = arrests["Murder"] > 8
    model = sg.reduce(arrests, method=method, colour=south, label="rownames")
    assert not any(series.labels for series in sg.reduce(arrests, method=method).page().charts["map"].series)
    others, southern = model.page().charts["map"].series
    assert list(southern.labels) == arrests.filter(south)["rownames"].to_list()
    assert_allclose(others.x, model.scores.filter(~south)["dimension_1"])
    assert_allclose(sg.reduce(arrests.reverse(), method=method).scores.reverse(), model.scores)


@pytest.mark.parametrize("names", ["none", "first column", "label"])
def test_correspondence_agrees_with_r(caith, names):
    data, label = caith.drop("rownames") if names == "none" else caith, "rownames" if names == "label" else None
    model = sg.reduce(data, method="correspondence", dimensions=3, label=label)
    assert_allclose(model.tables["dimensions"]["eigenvalue"], np.square(CAITH["singular_values"]))
    assert_allclose(
        [model.stats[k] for k in ("inertia", "chi_square", "n")], [CAITH["inertia"], CAITH["chi_square"], 5387]
    )
    assert_allclose(model.scores, CAITH["rows"])
    assert_allclose(model.tables["columns"].select(DIMENSIONS), CAITH["columns"])


def test_two_nominal_columns_give_the_same_as_their_table(caith):
    import statsmodels.api as sm

    cells = caith.unpivot(index="rownames")
    model = sg.reduce(cells, method="correspondence", frequency="value")
    assert_allclose(model.scores[:4], np.array(CAITH["rows"])[:, :2])
    residuals = cells.join(
        model.tables["residuals"], left_on=["rownames", "variable"], right_on=["row", "column"], maintain_order="left"
    )
    peer = sm.stats.Table(caith.drop("rownames").to_numpy())
    assert_allclose(residuals["residual"], peer.resid_pearson.ravel("F"))
    assert_allclose(residuals["adjusted"], peer.standardized_resids.ravel("F"))


def test_empty_rows_and_columns_are_left_out(caith):
    data = pl.concat([caith, pl.DataFrame({"rownames": ["pink"]})], how="diagonal").fill_null(0).with_columns(green=0)
    model = sg.reduce(data, method="correspondence")
    assert_allclose(model.stats["inertia"], CAITH["inertia"])
    assert model.scores.row(4) == (None, None)
    assert "no counts: pink and green" in str(model)


def test_what_is_not_a_table_of_counts_is_refused(caith):
    with pytest.raises(sg.SegmentError, match="frequency="):
        sg.reduce(caith.unpivot(index="rownames"), method="correspondence")
    with pytest.raises(sg.SegmentError, match="negative, as in red"):
        sg.reduce(caith.with_columns(-pl.col("red")), method="correspondence")


def test_classical_scaling_agrees_with_r():
    square = pl.DataFrame(squareform(dataset("datasets", "eurodist")["x"].to_numpy()))
    model = sg.reduce(square, method="mds", measure="precomputed")
    assert_allclose(model.tables["dimensions"]["eigenvalue"], EURODIST["eigenvalues"], atol=1e-6)
    assert_allclose(model.scores[:4], EURODIST["points"])
    assert_allclose(model.stats["explained"], EURODIST["explained"])
    assert "negative eigenvalues" in str(model)


def test_scaling_from_coordinates_and_from_pairs_agree():
    points = np.random.default_rng(0).normal(size=(520, 3)) * [3, 2, 1]
    direct = sg.reduce(pl.DataFrame(points), method="mds", standardize=None)
    paired = sg.reduce(pl.DataFrame(squareform(pdist(points))), method="mds", measure="precomputed")
    assert_allclose(paired.scores, direct.scores, atol=1e-9)
    assert_allclose(paired.tables["dimensions"]["eigenvalue"][:3], direct.tables["dimensions"]["eigenvalue"])


def test_nonmetric_scaling_sees_through_a_distortion():
    true = pdist(np.random.default_rng(0).normal(size=(40, 2)))
    square = pl.DataFrame(squareform(np.exp(true)))
    classical, ordinal = (
        sg.reduce(square, method="mds", measure="precomputed", scaling=kind) for kind in ("classical", "nonmetric")
    )
    assert ordinal.stats["stress"] < 0.01
    fits = [stats.pearsonr(pdist(model.scores.to_numpy()), true).statistic for model in (classical, ordinal)]
    assert fits[0] < 0.95 < 0.999 < fits[1]


def test_the_stress_is_kruskal_s_and_ties_do_not_hang_on_row_order():
    from sklearn.isotonic import IsotonicRegression

    data = pl.DataFrame(np.random.default_rng(0).integers(0, 4, (60, 4)))
    settings = {"method": "mds", "measure": "manhattan", "standardize": None, "scaling": "nonmetric"}
    model = sg.reduce(data, **settings)
    mapped = pdist(model.scores.to_numpy())
    disparities = IsotonicRegression().fit_transform(pdist(data.to_numpy(), "cityblock"), mapped)
    assert_allclose(model.stats["stress"], np.linalg.norm(mapped - disparities) / np.linalg.norm(mapped))
    assert_allclose(sg.reduce(data.reverse(), **settings).scores.reverse(), model.scores, atol=1e-6)


def test_too_many_rows_are_refused_unless_no_pairs_are_needed():
    data = pl.DataFrame(np.random.default_rng(0).normal(size=(6000, 3)))
    with pytest.raises(sg.SegmentError, match="at most 5,000 rows"):
        sg.reduce(data, method="mds", measure="manhattan")
    model = sg.reduce(data, method="mds")
    assert (model.scores.height, len(model.page().charts["map"].series[0].x)) == (6000, 2000)
