import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.cluster import KMeans

import segment as sg
from segment.registry.kinds import KINDS

# How the command line uses a method of each kind.
USES = {
    "analysis": ["regress", "s.csv", "--target", "first_term_gpa", "--method", "mine", "--penalty", "2"],
    "clusterer": ["cluster", "s.csv", "--columns", "age,unmet_need", "--method", "mine", "--passes", "2"],
    "measure": [
        "peers",
        "s.csv",
        "--of",
        "S100001",
        "--columns",
        "age,unmet_need",
        "--measure",
        "mine",
        "--cushion",
        "1",
    ],
    "discretizer": ["discretize", "s.csv", "--method", "mine", "--min-size", "0.1"],
    "splitter": ["tree", "s.csv", "--target", "retained", "--method", "mine", "--min-gap", "0.2"],
    "grower": ["tree", "s.csv", "--target", "retained", "--grower", "mine", "--min-spread", "0.2"],
    "outcome": ["tree", "s.csv", "--target", "first_term_gpa", "--mine-exposure", "age"],
    "merger": ["tree", "s.csv", "--target", "retained", "--merger", "mine", "--alpha-join", "0.001"],
}


@pytest.mark.parametrize("plugin", sg.methods()["plugin"].unique().sort())
def test_every_bundled_plugin_keeps_the_contract(plugin):
    assert sg.check_plugin(plugin)["passed"].all()


def test_the_checks_catch_a_random_method_and_one_that_ignores_frequencies():
    rng = np.random.default_rng(0)  # shared between fits, so no two are alike

    def random(table, settings):
        return sg.Proposal(rng.random(), groups=np.arange(len(table.n)) > 0)

    def unweighted(rows, settings):
        cut = np.unique(rows.values)[:-1].mean()
        return None if rows.level == "nominal" else sg.Proposal(np.sin(len(rows.values) + cut), cuts=[cut])

    with pytest.raises(AssertionError, match="random, determinism"):
        sg.check_plugin(sg.Splitter("random", random, targets=("nominal",)))
    with pytest.raises(AssertionError, match="unweighted, weights against repeated rows"):
        sg.check_plugin(sg.Splitter("unweighted", unweighted, input="rows", targets=("nominal",)))


def two_way(merit=lambda gain, table: gain, keeps_order=True):
    def split(table, settings):
        first, n = table.counts[:, 0], table.n
        order = np.arange(len(n)) if table.ordered and keeps_order else np.argsort(first / n, kind="stable")
        left, size = first[order].cumsum()[:-1], n[order].cumsum()[:-1]
        gain = (left / size - (first.sum() - left) / (n.sum() - size)) ** 2 * size * (n.sum() - size) / n.sum()
        gain[np.minimum(size, n.sum() - size) < table.task.min_child] = 0
        if gain.max() > 1 and (found := merit(gain.max(), table)) is not None:
            return sg.Proposal(found, groups=order.argsort() > gain.argmax())

    return sg.Splitter("mine", split, targets=("nominal",))


STREAM = np.random.RandomState(0)  # moves on between fits, but alike in every run of the tests


def unseeded(points, request, settings):
    return KMeans(request.k, n_init=5, random_state=STREAM).fit_predict(points.values)


@pytest.mark.parametrize(
    ("method", "problem"),
    [
        (two_way(lambda gain, table: -gain), "greater merit"),
        (two_way(lambda gain, table: gain if table.ordered else np.nan), "gave NaN"),
        (two_way(lambda gain, table: gain if table.ordered else None), "strong nominal predictor"),
        (two_way(keeps_order=False), "not neighbours"),
        (two_way(lambda gain, table: 1 // 0), r"ZeroDivisionError.*test_kit.py, line \d+"),
        (sg.Clusterer("mine", unseeded), "mine, determinism"),
        (sg.Grower("mine", lambda growth, settings: growth.greedy(0)), "found nothing"),
        (sg.Grower("mine", lambda growth, settings: []), "must return a tree"),
        (sg.Exporter("mine", lambda model, settings: "", suffixes=("x",)), "empty file"),
        (sg.Exporter("mine", lambda model, settings: str(np.random.default_rng().random()), suffixes=("x",)), "differ"),
    ],
)
def test_the_checks_catch_an_author_s_mistake(method, problem):
    with pytest.raises(AssertionError, match=problem):
        sg.check_plugin(method)


def test_the_checks_pass_the_same_splitter_without_mistakes():
    assert sg.check_plugin(two_way())["passed"].all()


@pytest.mark.parametrize("kind", KINDS)
def test_from_new_plugin_through_installing_to_the_command_line(kind, run, students, tmp_path):
    assert run("new-plugin", "mine", "--kind", kind)[0] == 0
    students.write_csv("s.csv")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site", "./mine")
    assert "1 passed" in python("pytest", "mine", "-p", "no:cacheprovider")
    assert "checks passed" in python("segment", "check-plugin", "mine")
    if kind == "exporter":
        sg.tree(students, "retained").save("m.json")
        python("segment", "export", "m.json", "m.mine", "--indent", "3")
        assert "\n   node 1: " in (tmp_path / "m.mine").read_text()
        return
    assert python("segment", *USES[kind], "--report", "r.html")
    assert ("ratio" if kind == "outcome" else "mine") in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(("name", "message"), [("My Plugin", "lower-case"), ("chaid", "already"), ("taken", "exists")])
def test_new_plugin_refuses(run, tmp_path, name, message):
    (tmp_path / "taken" / "work").mkdir(parents=True)
    status, _, err = run("new-plugin", name, "--kind", "merger")
    assert (status, message in err) == (1, True)
