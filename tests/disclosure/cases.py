"""Seeded models of every kind, each with the truth behind it."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

import segment as sg
from disclosure.bins import BinAudit
from disclosure.clusters import ClusterAudit
from disclosure.outcomes import Amounts, Classes, Effects, Outcome, Times
from disclosure.trees import TreeAudit

REGIONS = ["Avon", "Brent", "Clyde", "Derwent", "Exe", "Forth", "Glen"]
GRADES = ["poor", "fair", "good"]
MIN_CELLS = (2, 5, 10, 20)
# For each target: how it is read, and what to ask the library for.
TARGETS = {
    "left": (partial(Classes, classes=["no", "yes"], event="yes"), {"event": "yes"}),
    "plan": (partial(Classes, classes=["basic", "plus", "top"], event="top"), {"event": "top"}),
    "claim": (partial(Classes, classes=["no", "yes"], event="yes"), {"event": "yes"}),
    "grade": (partial(Classes, classes=GRADES), {}),
    "ended": (partial(Times, horizon=6), {"event": "yes", "time": "months", "horizon": 6}),
    "kept": (Effects, {"event": "yes", "treatment": "called", "min_arm": 3, "adjust": "none"}),
    "spend": (Amounts, {}),
    "visits": (Amounts, {}),
}


@dataclass
class Case:
    audit: type
    model: object
    data: pl.DataFrame
    min_cell: int
    target: str = None
    outcome: object = None
    fitted: object = None  # the tree that was validated, or the clustering that was compared
    test: pl.DataFrame = None
    columns: list = field(default_factory=list)
    left_out: int = 0
    categories = REGIONS

    def rare(self):
        counts = self.data["region"].drop_nulls().value_counts()
        return counts.filter(pl.col("count") < self.min_cell)["region"].to_list()


def people(rng, n):
    """Lopsided regions and steep effects, so that small counts abound."""
    region = rng.choice(7, n, p=[0.34, 0.27, 0.2, 0.11, 0.05, 0.02, 0.01])
    age, score = rng.integers(18, 70, n), rng.normal(size=n)
    risk = rng.normal(0, 1.6, 7)[region] + (age - 44) / rng.uniform(7, 20) + 2.5 * (score > 1.5) - rng.uniform(0, 2)
    chance = 1 / (1 + np.exp(-risk))
    data = pl.DataFrame(
        {
            "region": np.array(REGIONS)[region],
            "age": age,
            "score": score,
            "income": np.exp(rng.normal(0, 0.9, n)),
            "left": np.where(rng.random(n) < chance, "yes", "no"),
            "plan": np.array(["basic", "plus", "top"])[rng.binomial(2, chance)],
            "grade": pl.Series(np.array(GRADES)[rng.binomial(2, chance)], dtype=pl.Enum(GRADES)),
            "spend": 20 + 2 * risk + 2 * rng.standard_t(2, n),
            "visits": rng.poisson(20 * chance * np.exp(rng.normal(0, 0.7, n))),
            "claim": np.where(risk.argsort().argsort() >= n - rng.integers(1, 15), "yes", "no"),
            "weight": rng.uniform(0.5, 2, n),
        }
    )
    own = np.random.default_rng(n)
    stay, called = own.geometric(0.002 + 0.4 * chance**2), own.random(n) < 0.5
    kept = own.random(n) < np.where(called, chance, 0.1)
    ends = {"ended": stay <= 12, "called": called, "kept": kept}
    return data.with_columns(months=np.minimum(stay, 12), **{k: np.where(v, "yes", "no") for k, v in ends.items()})


def _with_blanks(rng, data, name):
    return data.with_columns(data[name].scatter(rng.choice(data.height, rng.integers(1, 12), replace=False), None))


def tree(rng, min_cell, target, method="chaid", weight=None, check="folds", validation=False, blanks=None, rows=250):
    data, (outcome, asked) = people(rng, int(rng.integers(rows, 2.4 * rows))), TARGETS[target]
    data, test = (data[:-100], data[-100:]) if check == "test" else (data, None)
    data = _with_blanks(rng, data, blanks) if blanks else data
    least = int(rng.choice([1, 3, 8, 25]))
    limits = {"min_child": least, "min_parent": int(rng.choice([2, 4])) * least, "max_depth": int(rng.integers(2, 4))}
    limits |= {"prune": False} if method == "cart" and rng.random() < 0.7 else {}  # pruning takes the small leaves
    grown = sg.tree(data, target, ["region", "age", "score"], method=method, weight=weight, **limits, **asked)
    validated = grown.validate(3) if test is None else grown.validate(test=test)
    used, outcome = data.drop_nulls(target), partial(outcome, target=target, weight=weight)
    model = validated if validation else grown
    return Case(TreeAudit, model, used, min_cell, target, outcome, grown, test, left_out=data.height - used.height)


def binning(rng, min_cell, target=None, method=None, weight=None):
    data = _with_blanks(rng, people(rng, int(rng.integers(150, 500))), "score")
    columns = ["age", "score", "income", *(["region"] if target and not method else [])]
    outcome, asked = TARGETS[target] if target else (Outcome, {})
    model = sg.discretize(data, columns, target=target, method=method, weight=weight, **asked)
    outcome = partial(outcome, weight=weight, **{"target": target} if target else {})
    return Case(BinAudit, model, data, min_cell, target, outcome)


def clustering(rng, min_cell, method, columns, compare=None, blanks=None, most=5):
    data = people(rng, int(rng.integers(100, 220)))
    data = _with_blanks(rng, data, blanks) if blanks else data
    fitted = sg.cluster(data, columns, method=method, k=int(rng.integers(2, most + 1)))
    model = fitted.compare(compare, data=data) if compare else fitted
    return Case(ClusterAudit, model, data, min_cell, fitted=fitted, columns=compare or columns)


KINDS = {
    "chaid two classes": partial(tree, target="left"),
    "chaid three classes": partial(tree, target="plan"),
    "chaid ordinal": partial(tree, target="grade"),
    "chaid amounts": partial(tree, target="spend"),
    "cart two classes": partial(tree, target="left", method="cart", blanks="score"),
    "cart three classes": partial(tree, target="plan", method="cart"),
    "cart amounts": partial(tree, target="spend", method="cart"),
    "cart whole amounts": partial(tree, target="visits", method="cart"),
    "times": partial(tree, target="ended"),
    "effects": partial(tree, target="kept"),
    "quest": partial(tree, target="left", method="quest"),
    "few rows": partial(tree, target="left", method="cart", rows=15),
    "rare class": partial(tree, target="claim"),
    "weighted classes": partial(tree, target="left", weight="weight"),
    "weighted amounts": partial(tree, target="spend", method="cart", weight="weight"),
    "rows left out": partial(tree, target="left", blanks="left"),
    "tested classes": partial(tree, target="left", check="test"),
    "tested amounts": partial(tree, target="spend", check="test"),
    "validation by folds": partial(tree, target="left", validation=True),
    "validation by test": partial(tree, target="plan", check="test", validation=True),
    "bins alone": partial(binning, method="width"),
    "bins two classes": partial(binning, target="left"),
    "bins three classes": partial(binning, target="plan", method="quantile"),
    "bins amounts": partial(binning, target="spend", method="width"),
    "bins rare class": partial(binning, target="claim", method="quantile"),
    "bins weighted": partial(binning, target="left", weight="weight"),
    "kmeans": partial(clustering, method="kmeans", columns=["income", "score"]),
    "kmeans whole amounts": partial(clustering, method="kmeans", columns=["income", "age"]),
    "hierarchical": partial(clustering, method="hierarchical", columns=["income", "score"]),
    "kmodes": partial(clustering, method="kmodes", columns=["region", "left", "plan"]),
    "latent classes": partial(clustering, method="latent_class", columns=["region", "left", "plan"], most=2),
    "mixture": partial(clustering, method="mixture", columns=["income", "score"]),
    "twostep": partial(clustering, method="twostep", columns=["region", "left", "income"]),
    "compare categories": partial(
        clustering, method="kmeans", columns=["income"], compare=["region", "plan"], blanks="plan"
    ),
    "compare amounts": partial(clustering, method="kmeans", columns=["income"], compare=["spend", "left"]),
    "compare amounts with blanks": partial(
        clustering, method="kmeans", columns=["income"], compare=["spend"], blanks="spend"
    ),
}


def generate(kind, min_cell, seed):
    return KINDS[kind](np.random.default_rng([seed, min_cell, *kind.encode()]), min_cell)
