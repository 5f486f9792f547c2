import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import openpyxl
import polars as pl
import pytest

import segment as sg

HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", "{=SUM(1)}", "$x^$", "<r><t>a</t></r>"]


@pytest.fixture(scope="module")
def hostile():
    return sg.tree(pl.DataFrame({"</script><b>": HOSTILE * 100, "@y": HOSTILE * 100}), "@y")


def test_a_report_is_offline_and_shows_held_out_figures(tree, tmp_path):
    tree.report(tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert not re.search(r'(src|href)="(?!#)|@import|url\((?!#)', text)
    assert re.search(r"\d+% of cases, in \d+ segments, hold \d+% of those with retained = no", text)
    for part in (
        "10-fold cross-validation",
        "Gains",
        "Lift",
        "ROC",
        "Importance",
        "Classification",
        "identifier",
        "alpha_split",
    ):
        assert part in text


def test_without_data_a_report_calls_its_figures_training_figures(tree, students, tmp_path):
    tree.save(tmp_path / "m.json")
    sg.load(tmp_path / "m.json").report(tmp_path / "r.html")
    assert "All figures are training figures" in (tmp_path / "r.html").read_text()
    sg.load(tmp_path / "m.json").report(tmp_path / "r.html", data=students)
    assert "All figures are training figures" not in (tmp_path / "r.html").read_text()


def test_users_text_stays_text(hostile, tmp_path):
    hostile.report(tmp_path / "r.html")
    for text in ((tmp_path / "r.html").read_text(), hostile._repr_html_()):
        assert "<img" not in text
        assert "</script><b>" not in text
    hostile.report(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert {"summary", "segments", "gains", "nodes", "classification"} <= set(book.sheetnames)
    assert not [cell for sheet in book for row in sheet.rows for cell in row if cell.data_type == "f"]
    assert {row[0].value for row in book["classification"].iter_rows(min_row=2)} == set(HOSTILE)


def test_charts(tree):
    for kind in ("gains", "lift", "roc", "importance", "segments"):
        assert "<svg" in tree.plot(kind)._repr_svg_()
    held_out, training, _ = tree.plot("roc").axes[0].lines
    assert np.trapezoid(training.get_ydata(), training.get_xdata()) == pytest.approx(tree.stats["auc"], abs=0.005)
    assert held_out.get_label() == "Held out"
    with pytest.raises(sg.SegmentError, match="gains, lift"):
        tree.plot("pie")


def test_masking_reaches_the_picture_and_both_reports(tmp_path):
    data = pl.DataFrame(
        {"x": [*"a" * 137, *"b" * 263], "y": ["left"] * 3 + ["stayed"] * 134 + ["left"] * 111 + ["stayed"] * 152}
    )
    tree = sg.tree(data, "y")
    tree.draw(tmp_path / "t.dot", min_cell=5)
    tree.report(tmp_path / "r.html", min_cell=5)
    tree.report(tmp_path / "r.xlsx", min_cell=5)
    for name in ("t.dot", "r.html"):
        assert not re.search(r"\b(2\.2%|97\.8%|42\.2%|>134<|>111<)", (tmp_path / name).read_text())
    cells = [cell.value for row in openpyxl.load_workbook(tmp_path / "r.xlsx")["nodes"].rows for cell in row]
    assert ("under 5" in cells, 134 in cells, "134" in cells) == (True, False, False)


def test_a_masked_report_names_no_one_and_has_no_exact_figure_to_solve_for(tmp_path):
    rng = np.random.default_rng(0)
    person = rng.integers(0, 120, 600)
    marks = ["withdrew, says Dr X", *(f"{mark:.2f}" for mark in rng.uniform(1, 4, 599))]
    pl.DataFrame({"email": [f"person{i}@example.org" for i in person], "gpa": marks, "y": person % 2 == 0}).write_csv(
        tmp_path / "d.csv"
    )
    tree = sg.tree(tmp_path / "d.csv", "y", method="cart")
    tree.report(tmp_path / "r.html", min_cell=15)
    assert tree.tables["nodes"]["split_by"][0] == "email"
    assert not re.search("@example|Dr X", (tmp_path / "r.html").read_text())

    groups = pl.DataFrame({"x": np.repeat([*"ABC"], 200), "y": np.repeat([1, 0] * 3, [3, 197, 60, 140, 150, 50])})
    tree = sg.tree(groups, "y")
    page = tree.page(min_cell=10)
    assert next(sheet for sheet in page.sheets if sheet.name == "importance").frame["improvement"][0] == "about 0.18"
    assert page.figures["AUC, training"].startswith("about 0.8")


def test_reports_made_in_threads_leave_matplotlib_alone(students, tmp_path):
    models, before = [sg.discretize(students, target="retained") for _ in range(4)], dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(4) as pool:
        done = [pool.submit(model.report, tmp_path / f"{i}.html") for i, model in enumerate(models)]
        matplotlib.rcParams["savefig.dpi"] = 123
    assert [each.result() for each in done] == [None] * 4
    assert dict(matplotlib.rcParams.copy()) == before | {"savefig.dpi": 123}
    assert len({(tmp_path / f"{i}.html").read_text() for i in range(4)}) == 1
    matplotlib.rcParams["savefig.dpi"] = before["savefig.dpi"]
