"""A model saved by a release opens whole, and scores as it did. `freeze.py` made the files, from synthetic rows."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import segment as sg
from released.freeze import figures_of
from segment.loading.saved import KINDS

FILES = sorted(Path(__file__).parent.glob("format-*/*.json"))
NOT_YET_RELEASED = {"contrast", "scorecard"}


def each(files):
    return pytest.mark.parametrize("file", files, ids=lambda file: f"{file.parent.name}/{file.stem}")


def values_of(item, path=()):
    if isinstance(item, dict | list):
        for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
            yield from values_of(inner, (*path, key))
    else:
        yield path, item


def test_every_kind_of_model_is_frozen():
    assert {json.loads(file.read_bytes())["kind"] for file in FILES} == set(KINDS) - NOT_YET_RELEASED


@each(FILES)
def test_it_opens_whole(file, tmp_path):
    model = sg.load(file)
    assert str(model)
    model.report(tmp_path / "report.xlsx")
    model.save(tmp_path / "again.json")
    frozen = json.loads(gzip.decompress(file.with_name("figures.gz").read_bytes()))[file.stem]
    notes = frozen.pop("notes")
    was = {
        path: value for path, value in values_of(frozen) if not {"rule", "branches"} & set(path)
    }  # those are wording
    for copy in (model, sg.load(tmp_path / "again.json")):
        now = dict(values_of(figures_of(copy)))
        assert {path: now[path] for path in was} == pytest.approx(was, nan_ok=True)
        assert set(notes) <= set(copy.notes)


@each([file for file in FILES if file.with_suffix(".parquet").exists()])
def test_it_scores_as_it_did(file):
    was = pl.read_parquet(file.with_suffix(".parquet"))
    now = sg.load(file).predict(file.with_name("typed.csv" if file.stem.startswith("typed") else "rows.csv"))
    assert_frame_equal(now.select(was.columns), was, categorical_as_str=True)


@pytest.mark.parametrize("page", sorted(Path(__file__).parent.glob("format-*/manual/*.md")), ids=lambda page: page.stem)
def test_the_programs_of_a_released_manual_run(page, run_code):
    run_code(page)
