"""For each kind of method, synthetic data and the way to fit it, for the contract checks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from segment.analysis.supervised import classify, regress
from segment.analysis.unsupervised import correlate, reduce
from segment.binning.verb import discretize
from segment.clustering.verb import cluster
from segment.models.model import Model
from segment.registry.catalog import current
from segment.registry.contracts import Discretizer, Exporter, Method, Outcome, Role
from segment.registry.inputs import Level
from segment.registry.point_contracts import Analysis, Clusterer, Measure
from segment.trees.verb import tree

_ROWS = 1_200
_INPUTS = ("amount", "count", "group", "grade")


def _no_blanks(scores: pl.DataFrame) -> bool:
    return not any(series.has_nulls() or (series.dtype.is_float() and series.is_nan().any()) for series in scores)


class Trial(NamedTuple):
    name: str
    data: pl.DataFrame
    fit: Callable[..., Model]  # takes the data, and `frequency=`
    found_structure: Callable[[Model], bool]
    inputs: tuple[str, ...] = _INPUTS
    all_scored: Callable[[pl.DataFrame], bool] = _no_blanks
    table: str | None = None  # what to compare, for a method that does not score rows
    export: Callable[[Model, Path], None] | None = None  # or what to write in a folder, and compare
    strongest: str | None = None  # the predictor that a splitter must prefer
    patternless: bool = False  # whether chance shows only where there is no pattern to find


def _supervised(target: Level) -> pl.DataFrame:
    """Predictors of every level, with ties, and an outcome that depends strongly on them."""
    rng = np.random.default_rng(0)
    amount, count = rng.normal(size=_ROWS).round(2), rng.poisson(4, _ROWS)
    group, grade = rng.integers(0, 6, _ROWS), rng.integers(0, 4, _ROWS)
    signal = 1.5 * amount + 1.5 * (group % 3 == 0) + 0.5 * grade + rng.normal(size=_ROWS)
    classes = np.digitize(signal, [0.5, 2.0] if target == "ordinal" else [1.25])
    return pl.DataFrame(
        {
            "amount": amount,
            "count": count,
            "group": [f"group {number}" for number in group],
            "grade": pl.Series([*"ABCD"], dtype=pl.Enum([*"ABCD"])).gather(grade),
            "y": signal if target == "continuous" else classes,
        }
    )


def _with_roles(level: Level, roles: Sequence[Role]) -> pl.DataFrame:
    """A categorical role has two values, and the pattern holds in only one. A continuous one falls with `amount`."""
    data, rng = _supervised(level), np.random.default_rng(1)
    for role in roles:
        if role.level == "continuous":
            values = np.ceil(rng.exponential(4 * np.exp(-data["amount"].to_numpy() / 2)))
        else:
            values = rng.integers(0, 2, _ROWS)
            data = data.with_columns(data["y"].zip_with(pl.Series(values == 1), data["y"].shuffle(seed=1)))
        data = data.with_columns(pl.Series(role.name, values))
    return data


def _tree_trials(method: Method) -> Iterator[Trial]:
    choice: dict[str, Any] = {"method" if method.kind == "splitter" else method.kind: method.name}
    choice |= {"max_leaves": 100} if method.kind == "grower" else {}
    names = [method.name] if isinstance(method, Outcome) else method.outcomes or ("classes", "amounts")
    for outcome in (cast(Outcome, current().find("outcome", name).method) for name in names):
        for level in (level for level in method.targets if level in outcome.targets):
            keywords: dict[str, Any] = {**choice, "outcome": outcome.name, level: ["y"]}
            keywords |= {role.name: role.name for role in outcome.roles} | dict(outcome.for_checks)
            yield Trial(
                f"a {level} target",
                _with_roles(level, outcome.roles),
                partial(tree, target="y", **keywords),
                lambda model: model.stats["leaves"] > 1,
                strongest="amount" if method.kind == "splitter" else None,
            )


def _export_trials(method: Exporter) -> Iterator[Trial]:
    def export(model: Model, folder: Path) -> None:
        model.export(folder / f"model.{method.suffixes[0].lstrip('.')}", exporter=method.name)

    fits: dict[str, Callable[..., Model]] = {
        "tree": partial(tree, target="y"),
        "binning": partial(discretize, target="y"),
        "clustering": partial(cluster, columns=["amount", "count"], method="kmeans", k=3),
    }
    for kind in sorted(fits.keys() & method.models):
        yield Trial(f"a {kind}", _supervised("nominal"), fits[kind], lambda model: True, export=export)


def _binning_trials(method: Discretizer) -> Iterator[Trial]:
    def all_binned(scores: pl.DataFrame) -> bool:
        return all(series.null_count() < 0.2 * len(series) for series in scores)  # only new blanks may stay blank

    columns = ["amount", "count", "group"] if method.groups_categories else ["amount", "count"]
    fit = partial(discretize, method=method.name, columns=columns)
    given = {f"a {level} target": (level, {"target": "y", level: ["y"]}) for level in method.targets}
    for name, (level, keywords) in (given or {"no target": ("nominal", {})}).items():
        with_target = partial(fit, **keywords)
        yield Trial(
            name, _supervised(level), with_target, lambda model: model.stats["columns_cut"] > 0, all_scored=all_binned
        )


def _clustered(encoding: str, flat: bool = False) -> pl.DataFrame:
    """Three clusters of unequal size, far apart, in columns that suit the encoding."""
    rng = np.random.default_rng(0)
    member = np.repeat([0, 1, 2], [150, 90, 60])
    if encoding in ("codes", "indicators"):
        answers = (member[:, None] == np.arange(12) % 3) ^ (rng.random((len(member), 12)) < 0.02)
        return pl.DataFrame(answers.astype(int))
    centres = np.array([[9, 0, 0, 3, 1], [0, 9, 2, 0, 8], [1, 2, 9, 9, 0]])
    numbers = pl.DataFrame(2 * centres[member] + rng.uniform(-1, 1, (len(member), 5)))[:, : 2 if flat else 5]
    return numbers.with_columns(kind=np.array(["red", "green", "blue"])[member]) if encoding == "mixed" else numbers


def _cluster_trials(method: Clusterer | Measure) -> Iterator[Trial]:
    """A measure is tried through average linkage."""
    if method.takes == "table":
        return
    keywords: dict[str, Any] = {"method": "hierarchical", "linkage": "average", "measure": method.name, "k": 3}
    if isinstance(method, Clusterer):
        keywords = {"method": method.name} | ({"k": 3} if method.takes_k else {})

    def found(model: Model) -> bool:
        return (
            bool(np.allclose(model.tables["clusters"]["n"][:3], [150, 90, 60], atol=8))
            if model.stats["k"] >= 3
            else False
        )

    def placed(scores: pl.DataFrame) -> bool:
        return scores["cluster"].null_count() < 0.02 * scores.height  # but for rows with nothing left in them

    # A measure that learns the covariances would inflate every direction in which the clusters do not differ.
    data = _clustered(method.takes, flat=isinstance(method, Measure) and bool(method.learn and method.embed))
    fit = partial(cluster, **keywords)
    yield Trial("three clear clusters", data, fit, found, tuple(data.columns), placed, patternless=True)


def _analysis_trials(method: Analysis) -> Iterator[Trial]:
    def most_scored(scores: pl.DataFrame) -> bool:
        return all(not (series.dtype.is_float() and series.is_nan().any()) for series in scores)

    verbs: dict[str, Callable[..., Model]] = {
        "classify": classify,
        "regress": regress,
        "reduce": reduce,
        "correlate": correlate,
    }
    fit = partial(verbs[method.verb], method=method.name)
    if method.verb in ("classify", "regress"):
        figure, least, level = ("auc", 0.8, "nominal") if method.verb == "classify" else ("r2", 0.5, "continuous")
        data = _supervised(level)  # type: ignore[arg-type]
        yield Trial(
            f"a {level} target",
            data,
            partial(fit, target="y"),
            lambda m: m.stats.get(figure, 1) > least,
            all_scored=most_scored,
        )
        return
    table = "pairs" if method.verb == "correlate" else "dimensions"
    data = (
        _supervised("ordinal").select("group", pl.col("y").cast(pl.String))
        if method.takes == "counts"
        else _clustered("numbers")
    )
    yield Trial(
        "related columns", data, fit, lambda model: model.tables[table].height > 0, tuple(data.columns), table=table
    )


def trials_of(method: Method) -> Iterator[Trial]:
    if isinstance(method, Analysis):
        return _analysis_trials(method)
    if isinstance(method, Exporter):
        return _export_trials(method)
    if isinstance(method, Clusterer | Measure):
        return _cluster_trials(method)
    return _binning_trials(method) if isinstance(method, Discretizer) else _tree_trials(method)
