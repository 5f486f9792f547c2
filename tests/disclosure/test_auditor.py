"""The auditor finds what it is there to find."""

import re

import polars as pl
import pytest

import segment as sg
from disclosure.cases import TARGETS, Case, generate
from disclosure.figures import UnreadError
from disclosure.reading import of_dot, of_html, of_svg, of_text, publish
from disclosure.trees import TreeAudit
from segment.base import masking

pytestmark = pytest.mark.usefixtures("undrawn")
SECRET = "node 1, yes = 3"


@pytest.fixture(scope="module")
def case():
    """Of 120 in Avon, 3 left. Of 180 in Brent, 100 did."""
    cells = {("Avon", "yes"): 3, ("Avon", "no"): 117, ("Brent", "yes"): 100, ("Brent", "no"): 80}
    data = pl.DataFrame([cell for cell, n in cells.items() for _ in range(n)], ["region", "left"], orient="row")
    tree = sg.tree(data, "left", event="yes")
    return Case(TreeAudit, tree, data, 10, "left", lambda *rows: TARGETS["left"][0](*rows, "left"), tree)


@pytest.fixture
def documents(case, tmp_path):
    return publish(case.model, case.min_cell, tmp_path)


def row_of(documents, table, node):
    return next(row for row in dict(documents["xlsx"].tables)[table] if row.get("id", row.get("node")) == node)


@pytest.mark.parametrize(
    "kind",
    [
        "chaid three classes",
        "chaid amounts",
        "weighted classes",
        "tested classes",
        "bins two classes",
        "compare categories",
    ],
)
def test_unmasked_output_pins_down_small_counts(kind, tmp_path):
    case = generate(kind, 20, seed=0)
    system = case.audit(case).read(publish(case.model, 0, tmp_path))
    assert system.pinned()


@pytest.mark.parametrize("kind", ["chaid three classes", "bins two classes", "twostep"])
def test_masking_without_partners_is_undone_by_subtraction(kind, tmp_path, monkeypatch):
    def only_the_small(table, hidden, most, row, pair, min_cell):
        assert hidden[row, pair[0]]

    monkeypatch.setattr(masking, "_hide_rectangles", only_the_small)
    case = generate(kind, 10, seed=0)
    assert case.audit(case).read(publish(case.model, 10, tmp_path)).pinned()


def test_the_untouched_output_is_safe(case, documents):
    system = TreeAudit(case).read(documents)
    assert (list(system.counts), system.pinned(), system.false) == (["node 1, yes"], [], [])


@pytest.mark.parametrize(
    ("table", "node", "cells"),
    [
        ("nodes", 1, {"n_no": "117"}),
        ("nodes", 2, {"n_yes": "100"}),
        ("nodes", 2, {"p_no": "44.4%"}),
        ("nodes", 1, {"n_yes": "under 4", "p_no": "under 98%"}),
        ("segments", 2, {"low": "48.3%"}),
        ("splits", 0, {"statistic": 89.9}),
        ("gains", 2, {"cum_gain": "97.1%"}),
    ],
)
def test_a_leak_in_the_workbook_is_found(case, documents, table, node, cells):
    row_of(documents, table, node).update(cells)
    system = TreeAudit(case).read(documents)
    assert (system.pinned(), system.false) == ([SECRET], [])


@pytest.mark.parametrize(("ending", "read"), [("txt", of_text), ("html", of_html), ("dot", of_dot), ("svg", of_svg)])
def test_a_leak_in_any_other_file_is_found(case, documents, ending, read):
    leaky, changes = re.subn("under 8%", "2.5%", documents[ending].raw, count=1)
    assert changes
    assert TreeAudit(case).read(documents | {ending: read(leaky)}).pinned() == [SECRET]


@pytest.mark.parametrize(
    "cells", [{"n_yes": "4 to 9"}, {"p_yes": "under 2%"}, {"prediction": "yes"}, {"stop_reason": "pure"}]
)
def test_a_false_statement_is_found(case, documents, cells):
    row_of(documents, "nodes", 1).update(cells)
    assert len(set(TreeAudit(case).read(documents).false)) == 1


@pytest.mark.parametrize(
    "add",
    [
        lambda documents: row_of(documents, "nodes", 1).update(odds="0.026"),
        lambda documents: documents["xlsx"].tables.append(("hazards", [{"events": 3}])),
        lambda documents: documents["txt"].sentences.append("Only 3 left in Avon."),
        lambda documents: documents["dot"].boxes.append((1, "Odds", "0.026")),
        lambda documents: documents["html"].charts.append("hazards"),
    ],
    ids=["column", "table", "sentence", "box", "chart"],
)
def test_unknown_output_is_refused(case, documents, add):
    add(documents)
    with pytest.raises(UnreadError):
        TreeAudit(case).read(documents)
