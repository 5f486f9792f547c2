"""Properties on seeded random tables: where the rows are, and a trip through a file, change nothing."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import segment as sg

PREDICTORS = ["smooth", "tied", "kind"]
SIZES = {"min_parent": 30, "min_child": 10}


def table(seed, n=500):
    """Ties, missing values and frequencies, with an outcome of each sort."""
    rng = np.random.default_rng(seed)
    smooth, tied, kind = rng.normal(size=n), rng.integers(0, 30, n) // 2 * 0.5, rng.choice([*"uvwx"], n)
    signal = smooth + (tied > 3) + (kind == "u") + rng.normal(size=n)
    frame = pl.DataFrame({"smooth": smooth, "tied": tied, "kind": kind, "amounts": signal})
    return frame.with_columns(
        *(frame[name].clone().scatter(rng.choice(n, n // 12, replace=False), None) for name in PREDICTORS),
        classes=np.array([*"abc"])[np.digitize(signal, [0, 1.5])],
        times=rng.integers(1, 5, n),
    )


@pytest.fixture(params=["polars", "duckdb"])
def lazily(request, tmp_path):
    def in_duckdb(frame):
        frame.write_parquet(tmp_path / "rows.parquet")
        return pytest.importorskip("duckdb").connect().read_parquet(str(tmp_path / "rows.parquet"))

    return pl.DataFrame.lazy if request.param == "polars" else in_duckdb


def assert_same_tables(ours, theirs):
    assert list(ours.tables) == list(theirs.tables)
    for name in ours.tables:
        assert_frame_equal(ours.tables[name], theirs.tables[name])


CASES = [(0, "classes", {}), (1, "amounts", {}), *((2, y, {"frequency": "times"}) for y in ("classes", "amounts"))]


@pytest.mark.parametrize(("seed", "target", "roles"), CASES)
def test_a_lazy_tree_is_that_of_memory(lazily, seed, target, roles):
    data = table(seed)
    memory, lazy = (sg.tree(rows, target, PREDICTORS, **roles, **SIZES) for rows in (data, lazily(data)))
    assert len(memory.nodes) > 3
    assert_frame_equal(lazy.predict(data), memory.predict(data))
    assert_same_tables(lazy, memory)


@pytest.mark.parametrize(("seed", "target", "roles"), CASES)
def test_lazy_bins_are_those_of_memory(lazily, seed, target, roles):
    data = table(seed)
    memory, lazy = (sg.discretize(rows, PREDICTORS, target=target, **roles) for rows in (data, lazily(data)))
    assert any(memory.cuts.values())
    assert lazy.cuts == memory.cuts
    assert_frame_equal(lazy.transform(data), memory.transform(data))
    assert_same_tables(lazy, memory)


def test_a_table_of_counts_grows_the_tree_of_its_rows(lazily):
    counts = pl.DataFrame({"kind": [*"uuvv"], "y": ["yes", "no"] * 2, "times": [300, 100, 120, 280]})
    rows = counts[np.repeat(np.arange(4), counts["times"])].drop("times")
    expected = sg.tree(rows, "y").predict(counts)
    assert expected["node"].n_unique() == 2
    for data in (counts, lazily(counts)):
        assert_frame_equal(sg.tree(data, "y", frequency="times").predict(counts), expected)


@pytest.mark.parametrize("target", ["classes", "amounts"])
@pytest.mark.parametrize(("verb", "method"), [("tree", "chaid"), ("tree", "cart"), ("discretize", "chaid")])
def test_a_loaded_model_is_the_one_saved(verb, method, target, tmp_path):
    data, new = table(3).select(*PREDICTORS, target, "times"), table(4)
    model = getattr(sg, verb)(data, target=target, method=method, frequency="times")
    model.save(tmp_path / "model.json")
    loaded = sg.load(tmp_path / "model.json")
    assert_frame_equal(loaded.predict(new), model.predict(new), check_exact=True)
    assert_same_tables(loaded, model)
    assert str(loaded) == str(model)


def test_transform_takes_a_sample_of_lazy_data(lazily):
    data = table(5)
    bins = sg.discretize(data, PREDICTORS, target="classes")
    first, second = (bins.transform(lazily(data), sample=100) for _ in range(2))
    assert first.height == 100
    assert_frame_equal(first, second)
