"""The benchmark keeps up with the product. Nothing here is timed."""

import importlib
from pathlib import Path

import pytest

import segment as sg


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module


def test_every_method_has_a_job_that_runs(benchmark):
    jobs = benchmark("jobs").METHODS
    for job in jobs:
        assert getattr(sg, job.verb)(job.table(500), **job.keywords).stats
    defaults = {"tree": "chaid", "classify": "logistic", "regress": "ols", "reduce": "pca"}
    chosen_by_method = ("splitter", "discretizer", "clusterer", "analysis")
    timed = {job.keywords.get("method", defaults.get(job.verb)) for job in jobs}
    assert {name for kind, name, *_ in sg.methods().rows() if kind in chosen_by_method} <= timed


def test_a_cell_gives_the_speed_up_or_else_the_time(benchmark):
    tables = benchmark("tables")
    raced = tables.Result("A", (1_000, 10_000), "peer", [{"polars": 0.002}, {"polars": 0.02}], [{"polars": 0.001}, {}])
    assert "| A | 1k / 10k | 2.0 / 20 | peer | 0.5x |" in tables.markdown([], [raced], [])
    assert raced._replace(theirs=[{}, {}]).either("polars") == "2.0 / 20"
