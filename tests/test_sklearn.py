import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import segment as sg
from helpers import messy
from segment.sklearn import Clusterer, Discretizer, TreeClassifier, TreeRegressor

SMALL = {"min_parent": 4, "min_child": 2}


@parametrize_with_checks(
    [
        Clusterer(),
        Clusterer("kmeans", k=3),
        Discretizer(),
        Discretizer("jenks"),
        TreeClassifier(),
        TreeRegressor(),
        TreeClassifier("cart", **SMALL),
        TreeRegressor("exhaustive_chaid", **SMALL),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_frames_with_text_in_a_pipeline_and_a_search(students, library):
    X, y = students.drop("retained", "registered"), students["retained"].to_numpy()
    X = X.to_pandas() if library == "pandas" else X
    scale = make_column_transformer(
        (StandardScaler(), ["age"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scale, TreeClassifier()).set_output(transform=library)
    grid = {"treeclassifier__max_depth": [0, 3], "treeclassifier__adjust": ["spss"]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc").fit(X, y)
    assert search.best_params_["treeclassifier__max_depth"] == 3
    assert search.best_score_ > 0.72
    assert search.best_estimator_[-1].model_._record.recipe.splitter.settings["adjust"] == "spss"


def test_the_adapters_give_the_library_s_answers():
    data = messy(0, target="continuous")
    regressor = clone(TreeRegressor(alpha_merge=0.01)).fit(data.drop("y"), data["y"])
    assert (
        regressor.predict(data.drop("y")).tolist()
        == sg.tree(data, "y", alpha_merge=0.01).predict(data)["prediction"].to_list()
    )
    assert regressor.feature_importances_.sum() == pytest.approx(1)


def test_class_labels_are_taken_as_they_are():
    y = np.array(["NA", "na", "null"] * 100)
    X = np.array([["p"], ["q"], ["r"]] * 100, object)
    assert TreeClassifier().fit(X, y).predict(X).tolist() == y.tolist()


def test_the_discretizer_in_a_pipeline(students):
    X, y = students.drop("retained"), students["retained"]
    pipeline = make_pipeline(Discretizer("optimal", into="woe"), LogisticRegression()).set_output(transform="polars")
    assert cross_val_score(pipeline, X, y, cv=3, scoring="roc_auc").mean() > 0.75
    assert pipeline.fit(X, y)[0].transform(X).columns == X.columns


def test_object_arrays_and_weights_that_sum_to_one(students):
    X, y = students.drop("retained").to_pandas().convert_dtypes().to_numpy(), students["retained"]
    plain, weighted = (TreeClassifier().fit(X, y, weights).model_ for weights in (None, np.full(len(y), 1 / len(y))))
    assert plain.stats["leaves"] == weighted.stats["leaves"] > 10
