import json
import pickle
import zlib

import polars as pl
import pytest

import segment as sg
from helpers import messy
from segment.models.saving import checksum_of


@pytest.mark.parametrize("method", ["chaid", "cart"])
@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
def test_a_tree_comes_back_whole(tmp_path, method, target):
    data = messy(0, target=target)
    tree = sg.tree(data, "y", method=method)
    tree.validate(folds=3)
    tree.save(tmp_path / "m.json")
    for copy in (sg.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(tree))):
        assert (copy.stats, str(copy)) == (tree.stats, str(tree))
        assert all(copy.tables[name].equals(table) for name, table in tree.tables.items())
        assert copy.predict(data).equals(tree.predict(data))


def test_an_infinite_statistic_is_saved_as_plain_json(tmp_path):
    tree = sg.tree(pl.DataFrame({"x": [0, 1] * 100, "y": [2.5, 7.5] * 100}), "y", continuous="y")
    tree.save(tmp_path / "m.json")
    json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)
    assert sg.load(tmp_path / "m.json").tables["nodes"]["statistic", "p_adjusted"].row(0) == (float("inf"), 0)


def test_neither_the_file_nor_the_report_holds_a_row(students, tmp_path):
    advisers = pl.Series([f"Adviser {i % 40}" for i in range(4000)])
    tree = sg.tree(students.with_columns(adviser=advisers), "retained")
    tree.report(tmp_path / "r.html")
    tree.save(tmp_path / "m.json")
    for text in ((tmp_path / name).read_text() for name in ("r.html", "m.json")):
        assert "S1000" not in text
        assert "Adviser" not in text


def damaged(change):
    def damage(text):
        content = json.loads(text)
        del content["checksum"]
        change(content)
        return json.dumps(content)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "a,b\n1,2", "not a saved model"),
        (damaged(lambda c: c.update(format_version=99)), "newer segment"),
        (damaged(lambda c: c["model"]["nodes"].pop()), "do not form a tree"),
        (damaged(lambda c: c["model"]["nodes"][0]["split"].update(fallback=40)), "does not fit"),
        (damaged(lambda c: c["model"]["nodes"][0]["split"]["test"]["cuts"].reverse()), "rising"),
        (damaged(lambda c: c["model"]["nodes"][0]["split"]["test"].update(column="x")), "does not fit its column"),
    ],
)
def test_a_damaged_file_gets_one_clear_error(tree, tmp_path, damage, message):
    tree.save(path := tmp_path / "m.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(sg.SegmentError, match=message):
        sg.load(path)


def test_a_failed_write_harms_nothing(tree, tmp_path, monkeypatch):
    (path := tmp_path / "m.json").write_text("earlier")

    def full(self, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", full)
    with pytest.raises(sg.SegmentError, match="No space left"):
        tree.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m.json", "earlier")]


def test_the_checksum_is_that_of_the_documented_spelling():
    spelt = rb'{"a":[1,1e-07,0.1],"b":"\u00e9"}'
    assert checksum_of('{"b": "é", "a": [1.0, 1e-7, 0.10]}'.encode()) == zlib.crc32(spelt)
