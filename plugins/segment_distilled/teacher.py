"""Four boosted models, each blind to a quarter of the cases. Their mean teaches, and the quarters test it."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_distilled.cases import Cases

# Stumps suit small or noisy data, and deeper trees find interactions.
_STUMPS = {"max_iter": 60, "max_leaf_nodes": 2, "learning_rate": 0.3, "max_features": 0.5, "l2_regularization": 5}
_TREES = {"max_iter": 30, "max_leaf_nodes": 8, "learning_rate": 0.2, "max_features": 0.3, "l2_regularization": 10}
_MEMBERS = (_STUMPS, _TREES, _STUMPS, _TREES)
# Not 1.64: each quarter helps to train the others' models, which widens the statistic's spread under chance.
_BEYOND_CHANCE = 2.4


class Teacher(NamedTuple):
    cases: Cases
    models: list[Any]

    @classmethod
    def of(cls, cases: Cases, seed: int) -> "Teacher":
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if cases.classes else HistGradientBoostingRegressor
        nominal, points = [own.column.level == "nominal" for own in cases.bins], _points(cases, cases.table)

        def fit(member: int) -> Any:
            seen = np.arange(len(points)) % len(_MEMBERS) != member
            model = kind(categorical_features=nominal, early_stopping=False, random_state=(seed + member) % 2**32)
            weight = cases.weight[seen] if np.ptp(cases.weight) else None
            with _openmp().limit(limits=1):
                return model.set_params(**_MEMBERS[member]).fit(points[seen], cases.outcome[seen], weight)

        return cls(cases, sg.in_parallel(fit, range(len(_MEMBERS)), cases.table.size))

    def scores(self, table: Ints) -> Floats:
        """Members x rows x scores: the amount, the log-odds of two classes, or the log of each class's probability."""
        points = _points(self.cases, table)

        def score(model: Any) -> Floats:
            with _openmp().limit(limits=1):
                found = model.decision_function(points) if self.cases.classes else model.predict(points)
            return np.asarray(found).reshape(len(points), -1)

        return np.array(sg.in_parallel(score, self.models, table.size))


@cache
def _openmp() -> Any:
    """The members run side by side, on a thread each: on so few rows, scikit-learn's own threads only wait."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _points(cases: Cases, table: Ints) -> Floats:
    return np.where(table == np.array([own.size - 1 for own in cases.bins]), np.nan, table)


def beats_chance(cases: Cases, scores: Floats) -> bool:
    """Whether each case's score, from the member that never saw it, goes with its outcome."""
    outcome = (
        np.eye(cases.classes)[cases.outcome.astype(int)][:, -scores.shape[2] :]
        if cases.classes
        else cases.outcome[:, None]
    )
    products = []
    for member, own in enumerate(scores):
        unseen, weight = slice(member, None, len(scores)), cases.weight[member :: len(scores)]
        a, b = (each[unseen] - np.average(each[unseen], 0, weight) for each in (own, outcome))
        products.append(weight * (a * b).sum(1))
    every = np.concatenate(products)
    return bool(every.sum() > _BEYOND_CHANCE * np.sqrt(every @ every))
