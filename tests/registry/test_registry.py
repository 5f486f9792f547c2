import subprocess
import sys
from typing import Annotated

import numpy as np
import pytest

import segment as sg
from helpers import messy, shape


class Halves(sg.Settings):
    least: Annotated[float, sg.about("The least merit.", ge=0)] = 0


def at_the_median(rows, settings):
    if rows.level == "nominal":
        return None
    cut = np.median(rows.values)
    merit = abs(np.corrcoef(rows.values > cut, rows.outcome)[0, 1]) if (rows.values > cut).any() else 0
    return sg.Proposal(merit, cuts=[cut]) if merit > settings.least else None


MEDIAN = sg.Splitter("median", at_the_median, "Cut at the median", settings=Halves, input="rows", max_depth=1)


def test_a_splitter_registered_in_a_notebook_is_a_full_citizen(registry, tmp_path, run):
    data = messy(0)
    sg.register(MEDIAN)
    tree = sg.tree(data, "y", method="median", least=0.1)
    assert tree.stats["leaves"] == 2
    assert ("splitter", "median", "local", "Cut at the median") in sg.methods().rows()
    with pytest.raises(sg.SegmentError, match="least cannot be -1.*The least merit"):
        sg.tree(data, "y", method="median", least=-1)
    data.write_parquet("d.parquet")
    assert run("tree", "d.parquet", "--target", "y", "--method", "median", "--least", 0.1, "--save", "m.json")[0] == 0
    with sg.using(sg.Registry()):
        loaded = sg.load("m.json")
        assert loaded.predict(data).equals(tree.predict(data))
    with sg.using(sg.Registry.installed()), pytest.raises(sg.SegmentError, match="needs the plugin 'local'"):
        loaded.validate(data=data)


def test_the_merger_alone_can_be_replaced(registry):
    sg.register(sg.Merger("never", lambda table, test, settings: range(len(table.cells))))
    tree = sg.tree(messy(0).drop_nulls(), "y", ["group"], merger="never", min_child=1)
    assert tree.stats["leaves"] == 7
    assert shape(sg.tree(messy(0), "y", merger="exhaustive")) == shape(
        sg.tree(messy(0), "y", method="exhaustive_chaid")
    )


def test_a_duplicate_name_is_an_error(registry):
    with pytest.raises(sg.SegmentError, match="'chaid' already has a splitter named 'chaid'"):
        sg.register(sg.Splitter("chaid", at_the_median))
    sg.register(MEDIAN)
    sg.register(MEDIAN, replace=True)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (sg.Merger("bad", lambda table, test, settings: 1 / 0), "merger 'bad' of the plugin 'local' failed with Zero"),
        (sg.Merger("bad", lambda table, test, settings: [0]), "a group for each"),
        (sg.Merger("bad", lambda table, test, settings: np.arange(len(table.cells)) % 2), "not neighbours"),
        (sg.Splitter("bad", lambda table, settings: [0, 1]), "must return None or a Proposal"),
    ],
)
def test_a_method_that_breaks_its_contract_is_named(registry, method, message):
    sg.register(method)
    with pytest.raises(sg.SegmentError, match=message):
        sg.tree(messy(0), "y", **{"merger" if method.kind == "merger" else "method": "bad"})


def install(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    (info := folder / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[segment]\n{name} = {name}\n")


def test_a_broken_plugin_is_reported_and_the_rest_work(tmp_path, monkeypatch):
    install(tmp_path, "cracked", "import a_library_that_is_absent")
    install(tmp_path, "misspelt", "import segment\n@segment.hookimpl\ndef segment_spliters(): return []")
    install(
        tmp_path, "rival", "import segment as s\n@s.hookimpl\ndef segment_splitters(): return [s.Splitter('cart', id)]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(sg.SegmentWarning, match="'cracked' could not be loaded|'misspelt' could not be loaded"):
        registry = sg.Registry.installed()
    with sg.using(registry):
        assert sg.methods().filter(kind="broken")["name"].to_list() == ["cracked", "misspelt"]
        assert sg.tree(messy(0), "y").stats["leaves"] > 1
        with pytest.raises(sg.SegmentError, match="'cart' and 'rival' each have"):
            sg.tree(messy(0), "y", method="cart")


def loaded_by(code):
    script = f"import sys, segment as sg; {code}; print(*{{name.partition('.')[0] for name in sys.modules}})"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_heavy_libraries_load_only_when_needed():
    heavy = {"numba", "sklearn", "matplotlib", "pandas", "sqlglot", "pygraphviz", "jinja2"}
    assert not loaded_by("sg.methods()") & {*heavy, "scipy"}
    assert not loaded_by("str(sg.tree(sg.example(), 'retained'))") & heavy


def test_another_distribution_can_share_the_package(tmp_path):
    (tmp_path / "segment" / "analytics").mkdir(parents=True)
    (tmp_path / "segment" / "analytics" / "__init__.py").write_text("")
    script = f"import sys; sys.path.append({str(tmp_path)!r}); import segment.analytics; segment.tree"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
