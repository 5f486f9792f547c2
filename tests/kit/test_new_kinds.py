"""An outcome, a grower and an exporter from outside the core do all that the bundled ones do."""

import runpy

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import segment as sg
from segment import plugin
from segment.plugin.scaffold import new_plugin


@pytest.fixture
def ratio(registry, tmp_path):
    """The scaffold's outcome, whose role is `ratio_exposure`."""
    package = new_plugin("ratio", "outcome", tmp_path / "ratio") / "segment_ratio" / "__init__.py"
    sg.register(runpy.run_path(package)["segment_outcomes"]()[0])


def credits(seed, effect=0.2, rows=2000):
    rng = np.random.default_rng(seed)
    tried, college = rng.integers(3, 18, rows), rng.choice(["arts", "law", "science"], rows)
    earned = rng.binomial(tried, 0.6 + effect * (college == "law"))
    age = pl.Series(rng.integers(18, 40, rows)).scatter(np.arange(0, rows, 17), None)
    return pl.DataFrame({"earned": earned + 0.0, "tried": tried + 0.0, "college": college, "age": age})


ROLES = {"target": "earned", "ratio_exposure": "tried", "continuous": "earned"}


@pytest.mark.parametrize("engine", [pl.DataFrame.lazy, lambda data: duckdb.from_arrow(data.to_arrow())])
def test_an_outcome_is_summed_alike_on_every_engine(ratio, engine):
    data = credits(0)
    tree = sg.tree(data, **ROLES)
    assert tree.tables["nodes"]["split_by"][0] == "college"
    sums = data.drop("college").with_columns(tree.predict(data)).group_by("node", "ratio").sum()
    assert sums["ratio"].to_numpy() == pytest.approx(sums["earned"] / sums["tried"])
    assert_frame_equal(sg.tree(engine(data), **ROLES).tables["nodes"], tree.tables["nodes"])
    assert_frame_equal(*(sg.discretize(each, **ROLES).tables["bins"] for each in (data, engine(data))))


def test_an_outcome_s_own_test_sets_the_false_alarms(ratio):
    split = [sg.tree(credits(seed, 0, 500), predictors="college", **ROLES).stats["leaves"] > 1 for seed in range(100)]
    assert np.mean(split) < 0.1


def test_an_outcome_is_validated_reported_and_scored_without_its_plugin(ratio, tmp_path):
    data = credits(1)
    tree = sg.tree(data, max_leaves=3, **ROLES)
    assert tree.validate(5).stats["risk"] == pytest.approx(0.6 * 0.4, rel=0.2)
    tree.report(tmp_path / "r.html", min_cell=10)
    tree.save(tmp_path / "m.json")
    with sg.using(sg.Registry.installed()):
        loaded = sg.load(tmp_path / "m.json")
        assert loaded.predict(data).equals(tree.predict(data))
        assert loaded.to_sql("t") == tree.to_sql("t")
        with pytest.raises(sg.SegmentError, match="needs the plugin 'local'"):
            loaded.validate(data=data)


def test_a_splitter_must_declare_the_outcome(ratio):
    with pytest.raises(sg.SegmentError, match="'cart' does not take the outcome 'ratio'. Use chaid"):
        sg.tree(credits(0), method="cart", **ROLES)


def test_a_grower_is_run_again_in_each_fold(registry, students):
    sizes = []

    def by_load(growth, settings):
        tree = growth.tree_of(plugin.Branch(plugin.Test("load", groups=(("full-time",), ("part-time",)))))
        sizes.append(tree.n[0])
        return tree

    sg.register(sg.Grower("by_load", by_load))
    tree = sg.tree(students, "retained", method="by_load")
    tree.validate(4)
    assert sorted(tree.tables["segments"]["n"]) == sorted(students["load"].value_counts()["count"])
    assert sizes == pytest.approx([students.height] + [0.75 * students.height] * 4, abs=2)


def test_an_exporter_cannot_change_the_tree_or_harm_a_file(registry, students, tmp_path):
    def meddle(tree, settings):
        tree.columns.clear()
        tree.nodes[0].children = ()

    sg.register(sg.Exporter("meddle", meddle, suffixes=("txt",)))
    tree, path = sg.tree(students, "retained"), tmp_path / "old.txt"
    before = tree.to_sql("t")
    path.write_text("old")
    with pytest.raises(sg.SegmentError, match=r"AttributeError.*test_new_kinds.py, line \d+"):
        tree.export(path)
    assert (path.read_text(), tree.to_sql("t")) == ("old", before)


def test_sql_is_exported_by_suffix(run, students, tmp_path):
    bins = sg.discretize(students, target="retained")
    bins.save("b.json")
    assert run("export", "b.json", "b.SQL", "--table", "new", "--dialect", "duckdb", "--into", "woe")[0] == 0
    assert (tmp_path / "b.SQL").read_text() == bins.to_sql("new", dialect="duckdb", into="woe")
    status, _, error = run("export", "b.json", "b.onnx")
    assert (status, ".sql" in error) == (1, True)
    with pytest.raises(sg.SegmentError, match="export"):
        bins.save("b.pmml")
    assert not (tmp_path / "b.pmml").exists()


def fixed(branch):
    sg.register(sg.Grower("fixed", lambda growth, settings: growth.tree_of(branch)))


@pytest.mark.parametrize(
    ("limit", "leaves"), [({}, 3), ({"max_depth": 1}, 2), ({"min_parent": 3900}, 2), ({"min_child": 1000}, 1)]
)
def test_a_grower_s_own_tree_keeps_the_user_s_limits(registry, students, limit, leaves):
    by_age = plugin.Branch(plugin.Test("age", cuts=(np.float64(19),)))
    fixed(plugin.Branch(plugin.Test("first_term_gpa", cuts=(2.0,)), [None, by_age]))
    tree = sg.tree(students, "retained", grower="fixed", **limit)
    assert tree.stats["leaves"] == leaves
    assert leaves == 1 or tree.page().title.startswith("fixed tree")


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        (plugin.Test("load", groups=(("full-time", "part-time"), ("part-time",))), "do not overlap"),
        (plugin.Test("load", cuts=(1.0,)), "of 'full-time'"),
    ],
)
def test_a_grower_s_faulty_test_is_refused(registry, students, test, problem):
    fixed(plugin.Branch(test))
    with pytest.raises(sg.SegmentError, match=problem):
        sg.tree(students, "retained", grower="fixed")


class Events(plugin.Response):
    def terms(self, rows):
        return plugin.Terms([rows["target"] * 1.0])

    def association(self, variant):
        return sg.find("outcome", "amounts").function.association(self, variant)

    def estimate(self, totals):
        return totals.cells[:, 1] / totals.n

    def loss(self, fitted, actual):
        return np.zeros((len(actual), 2))


def test_an_outcome_that_may_add_up_people_is_not_masked_by_guess(registry):
    data = pl.DataFrame({"g": ["a"] * 100 + ["b"] * 100, "y": [1] * 4 + [0] * 96 + [1, 0] * 50})
    sg.register(sg.Outcome("events", Events, targets=("nominal",)))
    fixed(plugin.Branch(plugin.Test("g", groups=(("a",), ("b",)))))
    tree = sg.tree(data, "y", outcome="events", grower="fixed")
    assert tree.tables["segments"]["mean"].to_list() == [0.5, 0.04]
    with pytest.raises(sg.SegmentError, match="cannot be masked"):
        tree.page(10)


@pytest.mark.parametrize("method", ["terms", "estimate", "loss"])
def test_an_outcome_s_wrong_result_is_named(registry, students, method):
    sg.register(sg.Outcome("wrong", type("Wrong", (Events,), {method: lambda *inputs: []})))
    fixed(None)
    with pytest.raises(sg.SegmentError, match=f"Wrong.{method} of a plugin must return"):
        str(sg.tree(students, "retained", outcome="wrong", grower="fixed"))
