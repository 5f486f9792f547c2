"""scikit-learn estimators for any registered method. `import segment` does not import this module."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClusterMixin,
    OneToOneFeatureMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

import segment as sg
from segment.base.arrays import Array
from segment.columns.roles import resolve_names
from segment.columns.screening import inferred_level, reason_to_set_aside
from segment.io.frames import from_pandas, series_from_objects
from segment.io.table import Table
from segment.io.values import is_whole, label_of

_MOST_CLASSES = 10  # whole numbers with more values than this are amounts


class _Adapter(BaseEstimator):  # type: ignore[misc]
    """Keywords beyond the named ones are the method's settings. They are parameters too, so a search can set them."""

    _settings: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **self._settings}

    def set_params(self, **params: Any) -> Self:
        named = self._get_param_names()
        self._settings = self._settings | {name: value for name, value in params.items() if name not in named}
        super().set_params(**{name: value for name, value in params.items() if name in named})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, fitting: bool) -> pl.DataFrame:
        """A frame keeps its types and names; the columns of an array are x0, x1 and so on."""
        if not fitting:
            check_is_fitted(self)
        if isinstance(X, pl.DataFrame) or hasattr(X, "iloc"):
            validate_data(self, X, reset=fitting, skip_check_array=True)
            frame = X if isinstance(X, pl.DataFrame) else from_pandas(X.set_axis(range(len(X))))
        else:
            X = validate_data(self, X, reset=fitting, dtype=None, ensure_all_finite=False)
            frame = pl.DataFrame([_column(values).alias(f"x{j}") for j, values in enumerate(X.T)])
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(frame.width)])
        return pl.DataFrame([series.alias(name) for series, name in zip(frame, names, strict=True)])

    def _training(self, X: Any, y: Array | pl.Series | None, sample_weight: Any) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The data in one frame, and the verb's keywords. Sample weights are frequencies, as in scikit-learn."""
        frame, keywords = self._frame(X, fitting=True), self.get_params(deep=False)
        check_consistent_length(frame, y, sample_weight)
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
            if sample_weight.ndim != 1 or not (sample_weight > 0).any():
                raise ValueError("sample_weight must be one number for each row, and not all zero.")
            if (sample_weight % 1).any() and sample_weight.sum() < np.count_nonzero(sample_weight):
                # Weights that sum to 1, as boosting gives, would leave no node large enough to split.
                sample_weight = sample_weight * np.count_nonzero(sample_weight) / sample_weight.sum()
        for role, name, values in (("target", "y", y), ("frequency", "sample_weight", sample_weight)):
            if values is not None:
                while name in frame:
                    name += "_"
                frame, keywords[role] = frame.with_columns(_column(values).alias(name)), name
        return frame, keywords

    def _score(self, X: Any) -> pl.DataFrame:
        frame = self._frame(X, fitting=False)
        return self.model_._score(Table(frame)).frame  # type: ignore[no-any-return]


def _column(values: Array | pl.Series) -> pl.Series:
    if isinstance(values, pl.Series) or values.dtype != object:
        return pl.Series(values)
    if any(isinstance(value, dict | list | set) for value in values):
        raise TypeError("Each value of the argument must be a string, a date or a number.")
    return series_from_objects(values.tolist())


class _TreeAdapter(_Adapter):
    """The fitted `segment.Tree` is `model_`."""

    def __init__(
        self,
        method: str = "chaid",
        *,
        max_depth: int | None = None,
        min_parent: float | None = None,
        min_child: float | None = None,
        max_leaves: int | None = None,
        nominal: Any = None,
        ordinal: Any = None,
        continuous: Any = None,
        **settings: Any,
    ) -> None:
        self.method = method
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.max_leaves = max_leaves
        self.nominal = nominal
        self.ordinal = ordinal
        self.continuous = continuous
        self._settings = settings

    def _grow(self, X: Any, y: Array | pl.Series, sample_weight: Any, level: str) -> Self:
        frame, keywords = self._training(X, y, sample_weight)
        keywords[level] = [*resolve_names(Table(frame), keywords[level]), keywords["target"]]
        self.model_ = sg.tree(frame, **keywords)
        if "prediction" not in self.model_.predictions:
            raise sg.SegmentError("This outcome predicts no class or amount. Use segment.tree for it.")
        return self

    def _target(self, y: Any, **checks: Any) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        checked: Array = column_or_1d(check_array(y, ensure_2d=False, input_name="y", **checks), warn=True)
        return checked

    def apply(self, X: Any) -> Array:
        """Each row's leaf."""
        return self._score(X)["node"].to_numpy()

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        found = dict(self.model_.tables["importance"].select("column", "improvement").rows())
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        return np.array([found.get(name, 0) / (sum(found.values()) or 1) for name in names])


class TreeClassifier(ClassifierMixin, _TreeAdapter):  # type: ignore[misc]
    """`segment.tree` for a nominal target. The fitted tree is `model_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._target(y, dtype=None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # As an Enum, the classes are taken as they are: "NA" is not missing, and "a" is not "A".
        self._labels = [label_of(label) for label in self.classes_]
        return self._grow(
            X, pl.Series(self._labels, dtype=pl.Enum(self._labels)).gather(codes), sample_weight, "nominal"
        )

    def predict(self, X: Any) -> Array:
        labels = self._score(X)["prediction"]
        return self.classes_[labels.cast(pl.Enum(self._labels)).to_physical().to_numpy()]  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Array:
        scores = self._score(X)
        absent = pl.zeros(scores.height, eager=True)  # a class whose rows all had no weight
        return np.column_stack([scores.get_column(f"p_{label}", default=absent) for label in self._labels])


class TreeRegressor(RegressorMixin, _TreeAdapter):  # type: ignore[misc]
    """`segment.tree` for a continuous target. The fitted tree is `model_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._grow(X, self._target(y, dtype=float), sample_weight, "continuous")

    def predict(self, X: Any) -> Array:
        return self._score(X)["prediction"].to_numpy().copy()


class Discretizer(OneToOneFeatureMixin, TransformerMixin, _Adapter):  # type: ignore[misc]
    """`segment.discretize` for every column. The fitted bins are `model_`.

    `into` is "numbers" (from 1, with 0 for a value that has no bin), "woe" or "labels", which in a frame are ordered
    categories. A column that tells nothing, such as an identifier, becomes a single bin.
    A `y` of floats that are not all whole is continuous.
    """

    def __init__(
        self, method: str | None = None, *, max_bins: int | None = None, into: str = "numbers", **settings: Any
    ) -> None:
        self.method = method
        self.max_bins = max_bins
        self.into = into
        self._settings = settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        y = None if y is None else column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        frame, keywords = self._training(X, y, sample_weight)
        self._names = frame.columns[: self.n_features_in_]
        if y is not None and inferred_level(target := frame[keywords["target"]]) == "continuous":
            few = is_whole(target) and target.n_unique() <= _MOST_CLASSES
            level = "nominal" if few else "continuous"
            keywords[level] = [*resolve_names(Table(frame), keywords.get(level)), target.name]
        usable = [name for name in self._names if reason_to_set_aside(frame[name]) != "identifier"]
        keywords.setdefault("columns", usable)
        self.model_ = sg.discretize(frame, **keywords)
        return self

    def transform(self, X: Any) -> Any:
        frame = self._frame(X, fitting=False)
        binned = self.model_.transform(frame)
        done = set(self.model_.tables["columns"]["column"])
        whole = {"labels": "any value", "woe": 0.0}.get(self.into, 1)
        binned = binned.with_columns(pl.lit(whole).alias(name) for name in self._names if name not in done)
        if self.into != "labels":
            return binned.fill_null(0).to_numpy(writable=True)
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if wanted == "default":
            wanted = "pandas" if hasattr(X, "iloc") else "polars" if isinstance(X, pl.DataFrame) else "array"
        if wanted == "pandas":
            return _with_order_for_pandas(binned, X.index if hasattr(X, "iloc") else None)
        return binned if wanted == "polars" else binned.cast(pl.String).to_numpy(writable=True)


def _with_order_for_pandas(frame: pl.DataFrame, index: Any) -> Any:
    import pandas as pd

    def categorical(series: pl.Series) -> Any:
        order = series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else None
        return pd.Categorical(series.cast(pl.String).to_numpy(), order, ordered=order is not None)

    return pd.DataFrame({series.name: categorical(series) for series in frame}, index=index)


class Clusterer(ClusterMixin, _Adapter):  # type: ignore[misc]
    """`segment.cluster`, with labels from 0 and -1 for noise or an empty row. The fitted clustering is `model_`."""

    def __init__(self, method: str = "twostep", *, k: int | None = None, **settings: Any) -> None:
        self.method = method
        self.k = k
        self._settings = settings

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        frame, keywords = self._training(X, None, sample_weight)
        if frame.height < 2:
            raise ValueError(f"Clustering needs at least two rows, but n_samples={frame.height}.")
        self.model_ = sg.cluster(frame, **keywords)
        self.labels_ = self.model_.labels.fill_null(0).to_numpy() - 1
        return self

    def predict(self, X: Any) -> Array:
        return (self._score(X)["cluster"].fill_null(0) - 1).to_numpy(writable=True)
