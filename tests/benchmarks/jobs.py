"""What is timed: every method at three sizes, and awkward shapes at one."""

from functools import partial
from typing import NamedTuple

from synthetic import (
    answers,
    blobs,
    campuses,
    flags,
    items,
    measurements,
    real,
    stays,
    students,
    survey,
    trial,
    unlabelled,
)


class Peer(NamedTuple):
    name: str
    function: str  # in peers.py
    keywords: dict | None = None
    scores: str = ""  # its fitted model's method for new rows
    most_rows: int = 10**9  # beyond this it takes minutes


class Job(NamedTuple):
    name: str
    table: object  # rows -> frame
    sizes: tuple
    verb: str
    keywords: dict
    peer: Peer | None = None


SKLEARN = "scikit-learn"
TREE = Peer(SKLEARN, "sklearn_tree", scores="predict_proba")
LIGHTGBM = Peer("LightGBM, one tree", "lightgbm_tree", scores="predict")
OPTBINNING = Peer("optbinning", "optbinning", scores="transform")
KMEANS = Peer(SKLEARN, "kmeans", scores="predict")
ROWS, FEWER, PAIRS = (2_000, 20_000, 200_000), (2_000, 10_000, 100_000), (500, 1_000, 10_000)
FOUR_COLUMNS, TWENTY_COLUMNS = partial(measurements, columns=4), partial(blobs, width=20)


def tree(name, peer=TREE, sizes=ROWS, table=students, **keywords):
    return Job(name, table, sizes, "tree", {"target": "y"} | keywords, peer)


def bins(name, method, peer=OPTBINNING, sizes=ROWS, table=FOUR_COLUMNS, **keywords):
    return Job(name, table, sizes, "discretize", {"target": "y", "method": method} | keywords, peer)


def plain_bins(name, method, strategy):
    peer = Peer(f"{SKLEARN}, {strategy}", "sklearn_bins", {"strategy": strategy}, "transform")
    return Job(name, partial(unlabelled, columns=4), ROWS, "discretize", {"method": method, "max_bins": 5}, peer)


def cluster(name, method, peer=None, sizes=FEWER, table=blobs, **keywords):
    return Job(name, table, sizes, "cluster", {"method": method} | keywords, peer)


def unscaled(*arguments, **keywords):
    return cluster(*arguments, standardize="none", **keywords)


def hierarchy(name, linkage, sizes=PAIRS, table=blobs):
    peer = Peer("fastcluster", "fastcluster", {"linkage": linkage})
    return unscaled(name, "hierarchical", peer, sizes, table, k=8, linkage=linkage)


def dbscan(name, width, eps, sizes=FEWER, measure="euclidean"):
    peer, table = Peer(SKLEARN, "dbscan", {"eps": eps, "metric": measure}), partial(blobs, width=width, k=6)
    return unscaled(name, "dbscan", peer, sizes, table, eps=eps, min_points=10, measure=measure)


def mixture(name, covariance, sizes=FEWER):
    peer = Peer(SKLEARN, "mixture", {"covariance": covariance}, "predict_proba")
    fixed = {"k": 6, "covariance": covariance, "starts": 1, "max_iter": 30, "tolerance": 0}
    return cluster(name, "mixture", peer, sizes, partial(blobs, k=6), **fixed)


def distances(name, measure, metric, table=TWENTY_COLUMNS, sizes=(5_000,), **settings):
    keywords = {"measure": measure, "standardize": "none"} | settings
    return Job(name, table, sizes, "distances", keywords, Peer("scipy", "pdist", {"metric": metric} | settings))


def supervised(name, verb, peer, classes, sizes=ROWS, **keywords):
    return Job(name, partial(measurements, classes=classes), sizes, verb, {"target": "y"} | keywords, peer)


def statsmodels(model):
    return Peer("statsmodels", "statsmodels", {"model": model})


def discriminant(name, boundary, sizes=ROWS):
    peer = Peer(SKLEARN, "discriminant", {"boundary": boundary}, "predict_proba")
    return supervised(name, "classify", peer, 3, sizes, method="discriminant", boundary=boundary)


def correlation(method, sizes=ROWS):
    peer = Peer("scipy", "correlations", {"method": method})
    return Job(method.title(), unlabelled, sizes, "correlate", {"method": method}, peer)


def real_trees(package, name, target, rows):
    table = partial(real, package=package, name=name, target=target)
    return [tree(f"{m.upper()} on {name} (real)", TREE, (rows,), table, method=m) for m in ("chaid", "cart")]


METHODS = [
    tree("CHAID", LIGHTGBM),
    tree("Exhaustive CHAID", LIGHTGBM, method="exhaustive_chaid"),
    tree("Distilled", Peer(f"{SKLEARN}, boosting", "sklearn_boosting"), method="distilled", max_leaves=20),
    tree("CART", method="cart"),
    tree("QUEST", method="quest"),
    tree("Time tree", Peer("scikit-survival", "survival_tree", most_rows=20_000), table=stays, time="days", event=1),
    tree("Treatment tree", Peer("causalml", "uplift_tree"), table=trial, treatment="arm", event=1),
    bins("CHAID bins", "chaid"),
    bins("Optimal bins", "optimal"),
    bins("MDLP bins", "mdlp"),
    plain_bins("Quantile bins", "quantile", "quantile"),
    plain_bins("Equal-width bins", "width", "uniform"),
    plain_bins("Jenks bins", "jenks", "kmeans"),
    cluster("TwoStep", "twostep", Peer("Birch", "birch", scores="predict"), table=partial(blobs, k=5, apart=4)),
    unscaled("k-means", "kmeans", KMEANS, table=partial(blobs, k=12), k=8, starts=10),
    unscaled("k-medoids", "kmedoids", Peer("kmedoids", "kmedoids"), PAIRS, k=8, starts=1),
    cluster("k-modes", "kmodes", Peer("kmodes", "kmodes", {}, "predict", 10_000), table=answers, k=5, starts=1),
    unscaled(
        "k-prototypes", "kprototypes", Peer("kmodes", "kprototypes", most_rows=10_000), table=survey, k=5, starts=1,
        nominal=[f"q{j}" for j in range(5)],
    ),
    unscaled("Friedman-Rubin", "friedman_rubin", k=8),
    dbscan("DBSCAN", 4, 0.5),
    hierarchy("Ward", "ward"),
    hierarchy("Average linkage", "average"),
    unscaled("DIANA", "diana", sizes=PAIRS, k=8),
    cluster("MONA", "mona", table=flags, k=8),
    mixture("Normal mixture", "full"),
    cluster(
        "Latent classes", "latent_class", Peer("StepMix", "stepmix", scores="predict_proba"), table=answers, k=5,
        starts=1, max_iter=50, tolerance=0,
    ),
    distances("Distances", "euclidean", "euclidean", sizes=(200, 500, 5_000)),
    Job("Peers", campuses, FEWER, "peers", {"of": "Campus 17", "label": "name"}),
    supervised("Logistic", "classify", statsmodels("Logit"), 2),
    discriminant("Discriminant", "linear"),
    supervised("Least squares", "regress", statsmodels("OLS"), 0),
    correlation("pearson"),
    correlation("spearman"),
    correlation("kendall", FEWER),
    Job("PCA", unlabelled, ROWS, "reduce", {}, Peer(SKLEARN, "pca", scores="transform")),
    Job(
        "Factor analysis", items, ROWS, "reduce",
        {"method": "factor", "dimensions": 4, "extraction": "maximum_likelihood", "rotation": "varimax"},
        Peer(SKLEARN, "factor_analysis", scores="transform"),
    ),
    Job(
        "Correspondence", partial(unlabelled, table=students, text=2, numbers=0, levels=(30, 20)), ROWS, "reduce",
        {"method": "correspondence"}, Peer("pandas and numpy", "correspondence"),
    ),
    Job(
        "MDS", unlabelled, (100, 300, 3_000), "reduce", {"method": "mds", "measure": "manhattan"},
        Peer(SKLEARN, "mds", {"metric": "manhattan"}),
    ),
]  # fmt: skip

_SCIPY = {"manhattan": "cityblock"} | {name: name for name in ("chebyshev", "mahalanobis", "cosine", "correlation")}
_SCIPY_BINARY = {"simple_matching": "hamming", "jaccard": "jaccard", "dice": "dice", "yule_q": "yule"}
SHAPES = [
    *real_trees("modeldata", "attrition", "Attrition", 1_470),
    *real_trees("modeldata", "credit_data", "Status", 4_454),
    *real_trees("modeldata", "mlc_churn", "churn", 5_000),
    *real_trees("ggplot2", "diamonds", "cut", 53_940),
    tree("CHAID beside the CHAID package", Peer("CHAID", "chaid_package"), (4_000,)),
    tree("CHAID, very many rows", LIGHTGBM, (10_000_000,)),
    tree("Distilled, very many rows", None, (2_000_000,), method="distilled"),
    tree("CHAID, 500 columns", LIGHTGBM, (20_000,), partial(students, text=250, numbers=250)),
    tree("CHAID, a 1,000-level column", TREE, (100_000,), partial(students, levels=(1000, *range(2, 11)))),
    tree("CHAID, 20 classes, 30% blank", TREE, (100_000,), partial(students, classes=20, blanks=0.3), nominal="y"),
    tree("CHAID, the best 12 leaves", TREE, (100_000,), max_leaves=12),
    tree("CHAID, amounts", LIGHTGBM, (100_000,), partial(students, classes=0)),
    tree(
        "CART, 20 classes, 30% blank",
        TREE,
        (100_000,),
        partial(students, classes=20, blanks=0.3),
        nominal="y",
        method="cart",
    ),
    tree("CART, heavy ties", TREE, (100_000,), partial(students, ties=True), method="cart"),
    tree("CART, depth 20", TREE._replace(keywords={"depth": 20}), (100_000,), method="cart", max_depth=20),
    tree("QUEST, 500 columns", TREE, (20_000,), partial(students, text=250, numbers=250), method="quest"),
    bins(
        "Optimal bins, monotonic",
        "optimal",
        sizes=(1_000_000,),
        table=partial(measurements, columns=1),
        trend="monotonic",
    ),
    bins("Optimal bins, heavy ties", "optimal", sizes=(100_000,), table=partial(measurements, ties=True)),
    bins("Optimal bins, 200 columns", "optimal", None, (1_000_000,), partial(measurements, columns=200)),
    cluster(
        "TwoStep on credit_data (real)",
        "twostep",
        None,
        (4_454,),
        partial(real, package="modeldata", name="credit_data"),
    ),
    cluster("TwoStep, mixed", "twostep", None, (1_000_000,), partial(unlabelled, table=students)),
    cluster(
        "TwoStep, 500 levels, 10% blank",
        "twostep",
        None,
        (100_000,),
        partial(unlabelled, table=students, levels=(500, 4), blanks=0.1),
    ),
    unscaled(
        "k-means on diamonds (real)",
        "kmeans",
        KMEANS,
        (53_940,),
        partial(real, package="ggplot2", name="diamonds", numbers_only=True),
        k=8,
        starts=10,
    ),
    unscaled("k-means, heavy ties", "kmeans", KMEANS, (100_000,), partial(blobs, width=4, ties=True), k=8, starts=10),
    unscaled(
        "k-means, 500 columns", "kmeans", KMEANS, (10_000,), partial(blobs, width=500, k=12, apart=0.3), k=8, starts=10
    ),
    cluster("k-means, k chosen", "kmeans", Peer(f"{SKLEARN}, by silhouette", "kmeans_choosing_k"), (5_000,)),
    cluster("k-medoids, k chosen", "kmedoids", None, (5_000,)),
    dbscan("DBSCAN, 10 columns", 10, 2.0, (20_000,)),
    dbscan("DBSCAN, 50 columns", 50, 7.5, (20_000,)),
    dbscan("DBSCAN, Manhattan", 4, 1.0, (20_000,), "manhattan"),
    cluster("DBSCAN, eps suggested", "dbscan", None, (200_000,), partial(blobs, width=4)),
    hierarchy("Ward, heavy ties", "ward", (10_000,), partial(blobs, width=4, ties=True)),
    hierarchy("Single linkage", "single", (20_000,)),
    hierarchy("Centroid linkage", "centroid", (20_000,)),
    mixture("Normal mixture, diagonal", "diag", (100_000,)),
    cluster("Normal mixture, k and model chosen", "mixture", None, (3_000,), partial(blobs, k=6)),
    cluster("Normal mixture, the same, 10% blank", "mixture", None, (3_000,), partial(blobs, k=6, blanks=0.1)),
    cluster("Latent classes, k chosen", "latent_class", None, (3_000,), answers),
    *(distances(f"Distances, {name}", name, metric) for name, metric in _SCIPY.items()),
    *(distances(f"Distances, {name}", name, metric, flags) for name, metric in _SCIPY_BINARY.items()),
    distances("Distances, minkowski", "minkowski", "minkowski", p=3),
    distances("Distances, 500 columns", "euclidean", "euclidean", partial(blobs, width=500), (2_000,)),
    Job("Distances, gower", partial(unlabelled, table=students), (2_000,), "distances", {}, Peer("gower", "gower")),
    Job(
        "Silhouette",
        partial(measurements, classes=5),
        (20_000,),
        "silhouette",
        {"labels": "y", "standardize": None},
        Peer(SKLEARN, "silhouette"),
    ),
    supervised("Logistic, 3 classes", "classify", statsmodels("MNLogit"), 3, (500_000,)),
    discriminant("Discriminant, quadratic", "quadratic", (500_000,)),
    Job(
        "MDS, non-metric",
        unlabelled,
        (1_000,),
        "reduce",
        {"method": "mds", "scaling": "nonmetric", "max_iter": 20, "tolerance": 0},
        Peer(SKLEARN, "mds"),
    ),
]
