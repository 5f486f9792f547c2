"""The contract, as checks that any method can be put through."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from segment.base.errors import SegmentError, unknown
from segment.io.table import Table
from segment.loading.saved import load
from segment.models.model import Model
from segment.plugin.trials import Trial, trials_of
from segment.registry.catalog import Registry, current, offered, using
from segment.registry.contracts import Method

_ONLY_FOR = {
    "prefers_the_strongest_predictor": "splitter",
    "every_kind_of_predictor": "splitter",
    "loss_rewards_a_split": "outcome",
}
_NOT_FOR_EXPORTERS = ("finds_clear_structure", "row_order", "weights_against_repeated_rows")


class _Checks:
    """Each public method is a check. It raises AssertionError, saying what went wrong."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.data = trial, trial.data

    @cached_property
    def _model(self) -> Model:
        return self.trial.fit(self.data)

    def _results(self, model: Model, rows: pl.DataFrame) -> pl.DataFrame:
        if self.trial.export:
            with tempfile.TemporaryDirectory() as folder:
                self.trial.export(model, Path(folder))
                content = next(Path(folder).iterdir()).read_bytes()
            _require(bool(content), "it wrote an empty file")
            return pl.DataFrame({"content": [content]})
        if self.trial.table:
            return model.tables[self.trial.table].select(pl.col(pl.Float64)).head(2)
        return model._score(Table(rows)).frame

    def _agree(self, other: Model, problem: str) -> None:
        ours, theirs = (self._results(model, self.data) for model in (self._model, other))
        _require(ours.columns == theirs.columns and all(map(_same, ours, theirs)), problem)

    def finds_clear_structure(self) -> None:
        _require(self.trial.found_structure(self._model), "it found nothing in data with a strong pattern")

    def prefers_the_strongest_predictor(self) -> None:
        first = self._model.tables["nodes"]["split_by"][0]
        _require(first == self.trial.strongest, f"it split first by {first}; a better split needs a greater merit")

    def every_kind_of_predictor(self) -> None:
        quarter = (self.data["amount"].rank() * 4 / (self.data.height + 1)).cast(pl.UInt32)
        data = self.data.with_columns(
            continuous=pl.col("amount"),
            nominal=pl.Series([*"cadb"]).gather(quarter),
            ordinal=pl.Series([*"ABCD"], dtype=pl.Enum([*"ABCD"])).gather(quarter),
        )
        for level in ("continuous", "nominal", "ordinal"):
            found = self.trial.found_structure(self.trial.fit(data, predictors=[level]))
            _require(found, f"it did not split by a strong {level} predictor")

    def loss_rewards_a_split(self) -> None:
        found = self.trial.found_structure(self.trial.fit(self.data, max_leaves=3))
        _require(found, "max_leaves kept no split; the loss on the training rows must fall with a good one")

    def determinism(self) -> None:
        problem = "two fits of the same data differ; seed whatever is random"
        self._agree(self.trial.fit(self.data), problem)
        if self.trial.patternless:
            noise = pl.DataFrame([series.shuffle(seed=j) for j, series in enumerate(self.data)])
            with suppress(SegmentError):  # a method may rightly find nothing here
                unclear = _Checks(self.trial._replace(data=noise))
                for _ in range(10):  # a few unseeded fits too often agree by chance
                    unclear._agree(self.trial.fit(noise), problem)

    def row_order(self) -> None:
        shuffled = self.data.sample(fraction=1, shuffle=True, seed=1)
        self._agree(self.trial.fit(shuffled), "shuffling the rows changed the result; break ties by a fixed rule")

    def weights_against_repeated_rows(self) -> None:
        times = np.random.default_rng(2).integers(1, 4, self.data.height)
        weighted = self.trial.fit(self.data.with_columns(times=times), frequency="times")
        repeated = _Checks(self.trial._replace(data=self.data[np.repeat(np.arange(len(times)), times)]))
        repeated._agree(weighted, "a frequency of 3 does not act as three rows; use the frequencies")

    def missing_and_unseen_values(self) -> None:
        holes = np.random.default_rng(3).random((len(self.trial.inputs), self.data.height)) < 0.1
        blanked = self.data.with_columns(
            self.data[name].scatter(np.flatnonzero(rows), None)
            for name, rows in zip(self.trial.inputs, holes, strict=True)
        )
        strange = blanked.with_columns(pl.col(pl.String).reverse().str.reverse(), pl.col(pl.Float64) * 1000)
        for model in (self._model, self.trial.fit(blanked)):
            self._results(model, self.data)
            for rows in () if self.trial.table or self.trial.export else (blanked, strange):
                scores = model._score(Table(rows)).frame
                _require(scores.height == rows.height, "scoring did not give one row for each input row")
                _require(self.trial.all_scored(scores), "some rows with missing or unseen values got no result")

    def save_and_load(self) -> None:
        shown = self._model.page()
        with tempfile.TemporaryDirectory() as folder:
            self._model.save(Path(folder) / "model.json")
            loaded = load(Path(folder) / "model.json")
        self._agree(loaded, "a saved model scores differently")
        again = loaded.page()
        same = list(again.findings) == list(shown.findings) and again.figures == shown.figures
        _require(
            same
            and all(
                loaded.tables[name].equals(table) for name, table in self._model.tables.items() if name in loaded.tables
            ),
            "a saved model shows other figures",
        )


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def _same(ours: pl.Series, theirs: pl.Series) -> bool:
    if ours.dtype.is_float():
        return bool(np.allclose(ours.to_numpy(), theirs.to_numpy(), rtol=1e-4, atol=1e-4, equal_nan=True))
    return ours.equals(theirs)


def _results(method: Method) -> Iterator[tuple[str, str, bool, str]]:
    names = [name for name in vars(_Checks) if name[0] != "_" and method.kind == _ONLY_FOR.get(name, method.kind)]
    problems = {name: "" for name in names if method.kind != "exporter" or name not in _NOT_FOR_EXPORTERS}
    for trial in trials_of(method):
        checks = _Checks(trial)
        for name in problems:
            check: Callable[[], None] = getattr(checks, name)
            try:
                check()
            except Exception as error:  # whatever a plugin raises is a finding
                kind = "" if isinstance(error, AssertionError | SegmentError) else f"{type(error).__name__}: "
                problems[name] = problems[name] or f"With {trial.name}: {kind}{error}"
    for name, problem in problems.items():
        yield method.name, name.replace("_", " "), not problem, problem


def run_checks(plugin: object) -> pl.DataFrame:
    registry = current()
    if isinstance(plugin, str):
        name = plugin.replace("-", "_").removeprefix("segment_")
        if name in registry.broken:
            raise SegmentError(f"The plugin {name!r} could not be loaded ({registry.broken[name]}). Mend that first.")
        methods = [method for method, owner in registry.entries() if name in (owner, method.name)]
        if not methods:
            raise unknown("installed plugin", plugin, sorted({entry.plugin for entry in registry.entries()}))
    else:
        registry = Registry.installed()
        registry.register(plugin, replace=True)
        methods = offered(plugin)
    with using(registry):
        rows = [row for method in methods for row in _results(method)]
    return pl.DataFrame(rows, ["method", "check", "passed", "problem"], orient="row")


def check_plugin(plugin: object) -> pl.DataFrame:
    """Check on synthetic data that a plugin keeps its contract.

    Parameters
    ----------
    plugin : str, module or method
        An installed plugin or method by name, a plugin's module, or one method.

    Returns
    -------
    DataFrame
        A row for each method and check.

    Raises
    ------
    AssertionError
        If a check fails, with a line for each.

    Examples
    --------
    >>> sg.check_plugin("quantile")["passed"].all()
    True
    """
    results = run_checks(plugin)
    if failures := [f"{method}, {check}: {problem}" for method, check, passed, problem in results.rows() if not passed]:
        raise AssertionError("\n".join(failures))
    return results
