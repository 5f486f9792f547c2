import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import segment as sg


def blobs(rows=600, gap=8):
    rng = np.random.default_rng(0)
    group = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    values = rng.normal(size=(rows, 3)) + gap * np.eye(3)[group]
    return pl.DataFrame(values * [1, 100, 0.01], ["a", "b", "c"]), group


def structureless(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "nominal":
        return pl.DataFrame({f"x{j}": rng.choice([*"abc"], 500, p=[0.6, 0.3, 0.1]) for j in range(4)})
    normal = rng.normal(size=(500, 3))
    shapes = {"uniform": rng.random((500, 3)), "lognormal": np.exp(1.5 * normal)}
    return pl.DataFrame(shapes.get(kind, normal + 2 * rng.normal(size=(500, 1))))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("default", [True, False])
@pytest.mark.parametrize("kind", ["uniform", "lognormal", "correlated", "nominal"])
def test_structureless_data_gives_no_evidence(kind, default, seed):
    settings = {} if default else {"method": "kmodes" if kind == "nominal" else "kmeans", "k": 2}
    model = sg.cluster(structureless(kind, seed), **settings)
    assert model.stats["verdict"] == "no evidence of clusters"
    assert model.page().findings[0].startswith("There is no evidence")


def test_real_clusters_get_good_evidence_and_the_usual_figures():
    data, group = blobs()
    model = sg.cluster(data, method="kmeans")
    values, labels = stats.zscore(data.to_numpy(), ddof=1), model.labels.to_numpy()
    assert "silhouette" not in dict(model.stats)  # costly figures wait until they are asked for
    assert (labels == group + 1).all()
    assert model.stats["verdict"] == "good evidence of clusters"
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert model.stats[name] == pytest.approx(getattr(metrics, f"{name}_score")(values, labels))
    assert model.stats["within_ss"] + model.stats["between_ss"] == pytest.approx((values**2).sum())
    assert model.stability()["jaccard"].min() > 0.95


def test_slices_of_one_population_are_unstable():
    assert sg.cluster(blobs(gap=0)[0], method="kmeans", k=5).stability()["jaccard"].mean() < 0.7


def test_a_sampled_silhouette_says_so():
    assert "sample of 10,000 rows" in str(sg.cluster(blobs(12_000)[0], method="kmeans", k=3))


def test_profiles_are_in_the_original_units_and_in_words():
    data, group = blobs()
    model = sg.cluster(data.with_columns(noise=np.random.default_rng(1).normal(size=600)), method="kmeans", k=3)
    profile = model.tables["profile"].filter(column="b")
    assert profile["mean"].to_list() == pytest.approx([data["b"].filter(group == g).mean() for g in range(3)])
    assert [words[:6] for words in model.tables["clusters"]["description"]] == ["high a", "high b", "high c"]
    assert model.tables["importance"]["column"][-1] == "noise"


def test_a_cluster_can_be_known_by_what_it_lacks():
    service = ["fibre", "cable", "copper"] * 100 + ["none"] * 100
    data = pl.DataFrame({"service": service, "bill": np.repeat([50.0, 0], [300, 100]) + np.linspace(0, 1, 400)})
    assert "service is never none" in sg.cluster(data, method="kprototypes", k=2).tables["clusters"]["description"][0]


def test_outside_columns_are_tested_as_scipy_does():
    data, group = blobs()
    rng = np.random.default_rng(1)
    amount, left = rng.normal(group / 5), rng.random(600) < 0.2 + group / 10
    model = sg.cluster(data.with_columns(amount=amount, left=left), [*"abc"], method="kmeans", k=3)
    found = dict(model.compare(["amount", "left"]).tables["tests"]["column", "p"].rows())
    assert found["amount"] == pytest.approx(stats.f_oneway(*(amount[group == g] for g in range(3))).pvalue)
    assert found["left"] == pytest.approx(stats.chi2_contingency(stats.contingency.crosstab(group, left).count).pvalue)
    assert "means nothing" in model.compare("a").page().findings[0]


def test_agreement_is_scikit_learn_s():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 200))
    second[:120] = first[:120]
    expected = {"adjusted_rand": metrics.adjusted_rand_score, "nmi": metrics.normalized_mutual_info_score}
    for name, score in (expected | {"rand": metrics.rand_score}).items():
        assert sg.agreement(first, second).stats[name] == pytest.approx(score(first, second))


def test_explain_turns_clusters_into_rules():
    data, _ = blobs()
    model = sg.cluster(data, method="kmeans", k=3)
    assert (model.explain().predict(data)["prediction"].cast(pl.Int64) == model.labels).mean() > 0.95
    assert set(model.explain().tables["segments"]["prediction"]) == {"1", "2", "3"}


def test_the_choice_of_k_keeps_what_it_tried_before_the_rows_ran_out():
    model = sg.cluster(blobs(9)[0], method="friedman_rubin", criterion="det_w")
    assert 2 <= model.tables["selection"].height < 9


def test_textbook_latent_classes_are_evidence():
    rng = np.random.default_rng(0)
    answers = rng.random((600, 6)) < rng.choice([0.2, 0.8], (600, 1))
    assert sg.cluster(pl.DataFrame(answers + 1), method="latent_class", k=2).stats["verdict"][:4] in ("some", "good")


def test_a_large_cluster_is_described_against_the_others():
    data = pl.DataFrame({"pay": np.repeat([10.0, 50], [950, 50]) + np.linspace(0, 1, 1000)})
    assert sg.cluster(data, method="kmeans", k=2).tables["clusters"]["description"][0].startswith("low pay")
