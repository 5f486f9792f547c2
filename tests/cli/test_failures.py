"""Whatever goes wrong, each command gives one clear error and harms no file."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import segment as sg
from segment.models import saving

FITS = {
    "tree": ["--target", "y"],
    "discretize": ["--target", "y"],
    "cluster": ["--method", "hierarchical", "--k", "2"],
    "peers": ["--of", "row 3", "--label", "name"],
    "distances": [],
    "classify": ["--target", "y"],
    "compare": ["--target", "y", "--folds", "2"],
    "regress": ["--target", "a"],
    "reduce": [],
    "correlate": [],
}
every_fit = pytest.mark.parametrize("verb", FITS)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")


@pytest.fixture
def data(run):
    values = np.random.default_rng(0).normal(size=(120, 3))
    frame = pl.DataFrame(values, [*"abc"]).with_columns(
        y=np.where(values[:, 0] + values[::-1, 1] > 0, "yes", "no"), name=pl.format("row {}", pl.int_range(120))
    )
    frame.write_csv("s.csv")
    return frame


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(run, *words):
    before = contents()
    status, printed, errors = run(*words)
    assert (status, printed, errors.count("Error: ")) == (1, "", 1)
    assert contents() == before
    return errors


@every_fit
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("nowhere/m.json", "no folder"),
        ("~nobody-here/m.json", "no folder"),
        (".", "not an ordinary file"),
        ("m" * 300 + ".json", "too long"),
        ("s.csv", "is an input"),
        ("other.csv", "End the name in .json"),
    ],
)
def test_a_path_that_cannot_be_written(run, data, verb, path, cause):
    assert cause in refusal(run, verb, "s.csv", *FITS[verb], "--report", "r.html", "--save", path)


@every_fit
def test_a_read_only_folder_is_refused_before_the_data_is_read(run, verb, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # the tests may run as root
    assert "read-only" in refusal(run, verb, "absent.csv", *FITS[verb], "--save", "m.json")


@every_fit
@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (OSError(28, "No space left"), 1)])
def test_a_late_failure_replaces_none_of_the_outputs(run, data, verb, failure, status, monkeypatch):
    def fail(*_):
        raise failure

    for name in ("r.xlsx", "m.json"):
        Path(name).write_text("earlier")
    before = contents()
    monkeypatch.setattr(Path, "write_bytes", fail)
    assert run(verb, "s.csv", *FITS[verb], "--report", "r.xlsx", "--save", "m.json")[0] == status
    assert contents() == before


def places_in(value, path=()):
    """The path to every number in some JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*path, key))
    elif type(value) in (int, float):
        yield path


@every_fit
def test_a_changed_or_newer_model_is_refused_but_a_new_layout_is_not(run, data, verb):
    assert run(verb, "s.csv", *FITS[verb], "--save", "m.json")[0] == 0
    text = Path("m.json").read_text()
    Path("m.json").write_text(json.dumps(json.loads(text), indent=4, sort_keys=True).replace(".0,", ","))
    assert run("show", "m.json")[0] == 0
    places = list(places_in(json.loads(text)["model"]))
    for *path, last in places[:: max(1, len(places) // 5)]:
        part = (content := json.loads(text))["model"]
        for key in path:
            part = part[key]
        part[last] = 2 * part[last] + 1
        Path("m.json").write_text(json.dumps(content))
        assert "changed since it was saved" in refusal(run, "predict", "m.json", "s.csv")
    for damaged, cause in ((text[:-40], "damaged"), (json.dumps(json.loads(text) | {"format_version": 99}), "newer")):
        Path("m.json").write_text(damaged)
        assert cause in refusal(run, "show", "m.json")


def test_a_model_too_large_to_load_is_not_saved(run, data, monkeypatch):
    monkeypatch.setattr(saving, "MOST_BYTES", 10_000)
    assert "Use fewer rows" in refusal(run, "distances", "s.csv", "--save", "m.json")


@pytest.mark.parametrize("location", ["parts", "parts/*.csv"])
@pytest.mark.parametrize("more", [[], ["--sample", "50"]])
def test_no_file_of_a_folder_is_overwritten(run, data, location, more):
    Path("parts").mkdir()
    data.write_csv("parts/a.csv")
    sg.tree(data, "y").save("m.json")
    assert "is an input" in refusal(run, "predict", "m.json", location, *more, "-o", "parts/a.csv")


@pytest.mark.parametrize("verb", ["cluster", "peers", "distances", "classify", "reduce", "correlate"])
@pytest.mark.parametrize("file", ["s.csv", "s.parquet"])
def test_a_named_column_with_no_values(run, data, verb, file):
    getattr(data.with_columns(b=pl.lit(None, pl.Float64)), f"write_{file[2:]}")(file)
    flag = "--predictors" if "--target" in FITS[verb] else "--columns"
    assert "'b' has no values" in refusal(run, verb, file, *FITS[verb], flag, "a", "b")


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_a_column_named_like_a_pattern(run, name):
    Path("s.csv").write_text(f"{name},y\n1,2\n3,4\n")
    assert "Rename it" in refusal(run, "inspect", "s.csv")


def test_flags_that_do_not_apply(run, data):
    sg.cluster(data, method="hierarchical", k=2).save("m.json")
    assert "picture of a tree" in refusal(run, "show", "m.json", "--draw", "d.svg", "--depth", "2")
    assert "'x' are not all values" in refusal(run, "discretize", "s.csv", "--cuts", "a=x")
    assert "Give one" in refusal(run, "classify", "s.csv", "--target", "y", "--cutoff", ".3", "--costs", "yes:no=2")


def in_a_process(setup, *words):
    code = f"import sys; from segment.cli.commands import main; {setup}; sys.exit(main(sys.argv[1:]))"
    return subprocess.Popen([sys.executable, "-c", code, *words], stderr=subprocess.PIPE, text=True)


@on_linux
def test_ctrl_c_stops_the_workers(run):
    pl.DataFrame(np.random.default_rng(0).normal(size=(60_000, 10))).write_parquet("s.parquet")
    endless = ["--method", "kmeans", "--k", "8", "--starts", "100000", "--save", "m.json"]
    process = in_a_process("print('ready', file=sys.stderr)", "cluster", "s.parquet", *endless)
    process.stderr.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=120)[1], process.returncode) == ("Stopped.\n", 130)
    assert [path.name for path in contents()] == ["s.parquet"]


@on_linux
@pytest.mark.parametrize("words", [["distances"], ["cluster", "--method", "hierarchical", "--linkage", "average"]])
def test_all_pairs_are_refused_under_a_memory_cap(run, words):
    pl.DataFrame(np.random.default_rng(0).normal(size=(60_000, 2))).write_parquet("s.parquet")
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))"
    process = in_a_process(cap, words[0], "s.parquet", *words[1:])
    assert "would need 13.4 GB" in process.communicate(timeout=120)[1]
    assert process.returncode == 1
