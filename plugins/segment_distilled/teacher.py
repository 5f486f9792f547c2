"""Four boosted models, each blind to a quarter of the cases. Their mean teaches, and the quarters test it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_distilled.cases import Cases

# Stumps suit small or noisy data, and deeper trees find interactions.
_STUMPS = {"max_iter": 60, "max_leaf_nodes": 2, "learning_rate": 0.3, "max_features": 0.5, "l2_regularization": 5}
_TREES = {"max_iter": 30, "max_leaf_nodes": 8, "learning_rate": 0.2, "max_features": 0.3, "l2_regularization": 10}
_MEMBERS = (_STUMPS, _TREES, _STUMPS, _TREES)
_MOST_CATEGORIES = 16
# Not 1.64: each quarter helps to train the others' models, which widens the statistic's spread under chance.
_BEYOND_CHANCE = 2.4


class Teacher(NamedTuple):
    members: list["_Member"]

    @classmethod
    def of(cls, cases: Cases, seed: int) -> "Teacher":
        _openmp()
        return cls(sg.in_parallel(partial(_Member, cases, seed), range(len(_MEMBERS)), cases.table.size))

    def scores(self, table: Ints) -> Floats:
        """Members x rows x scores: the amount, the log-odds of two classes, or the log of each class's probability."""
        return np.array(sg.in_parallel(lambda member: member.scores(table), self.members, table.size))


class _Member:
    """Boosting would learn the noise in many categories, so it sees their shrunken, cross-fitted means instead."""

    def __init__(self, cases: Cases, seed: int, number: int) -> None:
        from sklearn import ensemble, model_selection, preprocessing

        seen, seed = np.arange(len(cases.table)) % len(_MEMBERS) != number, (seed + number) % 2**32
        table, outcome, weight = cases.table[seen], cases.outcome[seen], cases.weight[seen]
        self.missing = np.array([own.size - 1 for own in cases.bins])
        nominal = np.array([own.column.level == "nominal" for own in cases.bins])
        self.wide, self.classes = nominal & (self.missing > _MOST_CATEGORIES), cases.classes
        self.encoder = preprocessing.TargetEncoder(
            target_type={0: "continuous", 2: "binary"}.get(cases.classes, "multiclass"),
            cv=model_selection.KFold(5, shuffle=True, random_state=seed),
        )
        kind = ensemble.HistGradientBoostingClassifier if cases.classes else ensemble.HistGradientBoostingRegressor
        points = self._points(table, partial(self.encoder.fit_transform, y=outcome))
        grouped = np.flatnonzero((nominal & (self.missing > 2))[~self.wide])  # as a number, a rare flag is not ignored
        self.model = kind(categorical_features=grouped, early_stopping=False, random_state=seed, **_MEMBERS[number])
        rarest = np.bincount(outcome.astype(int)).min() if cases.classes else len(outcome) // 2
        self.model.set_params(min_samples_leaf=int(np.clip(rarest // 3, 2, 20)))
        with _openmp().limit(limits=1):
            self.model.fit(points, outcome, weight if np.ptp(weight) else None)

    def _points(self, table: Ints, encode: Callable[[Ints], Floats]) -> Floats:
        plain = np.where(table == self.missing, np.nan, table)[:, ~self.wide]
        return np.column_stack([plain, encode(table[:, self.wide])]) if self.wide.any() else plain

    def scores(self, table: Ints) -> Floats:
        points = self._points(table, self.encoder.transform)
        with _openmp().limit(limits=1):
            found = self.model.decision_function(points) if self.classes else self.model.predict(points)
        return np.asarray(found).reshape(len(table), -1)


@cache
def _openmp() -> Any:
    """The members run side by side, on a thread each: on so few rows, scikit-learn's own threads only wait."""
    import sklearn.ensemble  # noqa: F401, since it loads the library
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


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
