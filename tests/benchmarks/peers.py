"""The other libraries' calls. Each takes a polars or pandas frame, whose outcome is `y`, and imports what it needs.

As a command, it is the script that a user of a peer would run: python peers.py FUNCTION FILE JSON_KEYWORDS
"""

import json
import sys
from itertools import combinations

import numpy as np
import polars as pl


def text_places(frame):
    return [j for j, dtype in enumerate(frame.dtypes) if str(dtype) in ("String", "str")]


def coded(frame):
    """The predictors as one array of numbers."""
    text = [frame.columns[j] for j in text_places(frame)]
    if isinstance(frame, pl.DataFrame):
        codes = (pl.col(name).cast(pl.Categorical(pl.Categories.random())).to_physical() for name in text)
        return (frame.with_columns(codes) if text else frame).drop("y", strict=False).to_numpy()
    frame = frame.assign(**{name: frame[name].factorize()[0] for name in text})
    return frame.drop(columns="y", errors="ignore").to_numpy()


def outcome(frame):
    return frame["y"].to_numpy()


def standardized(frame):
    values = coded(frame)
    return (values - values.mean(0)) / values.std(0)


def sklearn_tree(frame, depth=5):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeRegressor if outcome(frame).dtype.kind == "f" else DecisionTreeClassifier
    return tree(max_depth=depth, min_samples_split=100, min_samples_leaf=50).fit(coded(frame), outcome(frame))


def sklearn_boosting(frame):
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(categorical_features=text_places(frame), early_stopping=False)
    return model.fit(coded(frame), outcome(frame))


def lightgbm_tree(frame):
    import lightgbm

    training = lightgbm.Dataset(coded(frame), outcome(frame), categorical_feature=text_places(frame))
    return lightgbm.train({"objective": "l2", "num_leaves": 200, "min_data_in_leaf": 50, "verbose": -1}, training, 1)


def survival_tree(frame):
    from sksurv.tree import SurvivalTree
    from sksurv.util import Surv

    stays = Surv.from_arrays(outcome(frame) == 1, frame["days"].to_numpy())
    return SurvivalTree(max_depth=3, min_samples_leaf=50, low_memory=True).fit(coded(frame)[:, :-1], stays)


def uplift_tree(frame):
    from causalml.inference.tree import UpliftTreeClassifier

    tree = UpliftTreeClassifier(control_name="0", max_depth=3, min_samples_leaf=50)
    return tree.fit(coded(frame)[:, :-1], frame["arm"].to_numpy().astype(str), outcome(frame))


def chaid_package(frame):
    import pandas as pd
    from CHAID import Tree

    table = frame.to_pandas()
    levels = {name: "nominal" if name[0] == "t" else "ordinal" for name in frame.columns[:-1]}
    table = table.assign(**{name: pd.qcut(table[name], 10, labels=False) for name in levels if name[0] == "x"})
    limits = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    return Tree.from_pandas_df(table, levels, "y", **limits).tree_store


def optbinning(frame):
    from optbinning import BinningProcess

    return BinningProcess(list(frame.columns[:-1]), max_n_bins=8).fit(coded(frame), outcome(frame))


def sklearn_bins(frame, strategy):
    """With each bin's count, which our result holds."""
    from sklearn.preprocessing import KBinsDiscretizer

    bins = KBinsDiscretizer(5, encode="ordinal", strategy=strategy, subsample=None)
    bins.counts = [np.bincount(column.astype(int)) for column in bins.fit_transform(coded(frame)).T]
    return bins


def pdist(frame, metric, **settings):
    from scipy.spatial.distance import pdist

    return pdist(coded(frame), metric, **settings)


def gower(frame):
    from gower import gower_matrix

    return gower_matrix(coded(frame), cat_features=np.isin(np.arange(frame.shape[1]), text_places(frame)))


def silhouette(frame):
    from sklearn.metrics import silhouette_samples

    return silhouette_samples(coded(frame), outcome(frame))


def birch(frame):
    from sklearn.cluster import Birch

    return Birch(threshold=1.0, n_clusters=5).fit(standardized(frame))  # its default threshold is slower


def kmeans(frame):
    from sklearn.cluster import KMeans

    return KMeans(8, n_init=10, random_state=0).fit(coded(frame))


def kmeans_choosing_k(frame):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    values = standardized(frame)
    fits = [KMeans(k, n_init=10, random_state=0).fit(values) for k in range(2, 11)]
    return max(fits, key=lambda fit: silhouette_score(values, fit.labels_, sample_size=2_000, random_state=0))


def kmedoids(frame):
    from kmedoids import fasterpam
    from sklearn.metrics import pairwise_distances

    return fasterpam(pairwise_distances(coded(frame)), 8, random_state=0)


def kmodes(frame):
    from kmodes.kmodes import KModes

    return KModes(5, init="Huang", n_init=1, random_state=0).fit(coded(frame))


def kprototypes(frame):
    from kmodes.kprototypes import KPrototypes

    return KPrototypes(5, n_init=1, random_state=0).fit(coded(frame), categorical=list(range(5, 10)))


def dbscan(frame, eps, metric="euclidean"):
    from sklearn.cluster import DBSCAN

    return DBSCAN(eps, min_samples=10, metric=metric, n_jobs=-1).fit(coded(frame))


def fastcluster(frame, linkage):
    import fastcluster

    return (fastcluster.linkage if linkage == "average" else fastcluster.linkage_vector)(coded(frame), linkage)


def mixture(frame, covariance):
    from sklearn.mixture import GaussianMixture

    return GaussianMixture(6, covariance_type=covariance, max_iter=30, tol=0, random_state=0).fit(coded(frame))


def stepmix(frame):
    from stepmix import StepMix

    model = StepMix(5, measurement="categorical", max_iter=50, abs_tol=0, rel_tol=0, progress_bar=0, random_state=0)
    return model.fit(coded(frame))


def statsmodels(frame, model):
    """With standard errors and fitted values, which our result holds."""
    import statsmodels.api as sm

    found = getattr(sm, model)(outcome(frame), sm.add_constant(coded(frame))).fit(disp=False)
    return found.bse, found.predict()


def discriminant(frame, boundary):
    """With the classification of the training rows, which our result holds."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

    model = LinearDiscriminantAnalysis() if boundary == "linear" else QuadraticDiscriminantAnalysis()
    model.fit(values := coded(frame), outcome(frame)).predict_proba(values)
    return model


def correlations(frame, method):
    from scipy import stats

    if method == "spearman":
        return stats.spearmanr(coded(frame))
    test = stats.pearsonr if method == "pearson" else stats.kendalltau
    return [test(a, b) for a, b in combinations(np.ascontiguousarray(coded(frame).T), 2)]


def pca(frame):
    from sklearn.decomposition import PCA

    (model := PCA(2)).fit_transform(standardized(frame))
    return model


def factor_analysis(frame):
    from sklearn.decomposition import FactorAnalysis

    (model := FactorAnalysis(4, rotation="varimax")).fit_transform(standardized(frame))
    return model


def correspondence(frame):
    import pandas as pd

    shares = pd.crosstab(*coded(frame).T, normalize=True).to_numpy()
    expected = np.outer(shares.sum(1), shares.sum(0))
    return np.linalg.svd((shares - expected) / np.sqrt(expected))


def mds(frame, metric=None):
    """Classical for a metric, and otherwise 20 iterations of non-metric scaling."""
    from sklearn.manifold import MDS, ClassicalMDS

    nonmetric = MDS(metric_mds=False, init="classical_mds", n_init=1, max_iter=20, eps=1e-300)
    return (ClassicalMDS(metric=metric) if metric else nonmetric).fit(standardized(frame))


if __name__ == "__main__":
    globals()[sys.argv[1]](pl.read_csv(sys.argv[2]), **json.loads(sys.argv[3]))
