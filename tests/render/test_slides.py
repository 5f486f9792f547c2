"""Slides, the workbook's charts, fonts, and the labels of scored SPSS files. The data is synthetic."""

import io
import os
import subprocess
import sys

import openpyxl
import polars as pl
import pyreadstat
import pytest
from pptx import Presentation

import segment as sg


def shapes_of(model, path, **settings):
    model.report(path, **settings)
    return [shape for slide in Presentation(path).slides for shape in slide.shapes]


def test_slides_hold_the_figures_of_the_tables(tree, tmp_path):
    shapes, segments = shapes_of(tree, tmp_path / "a.pptx"), tree.tables["segments"]
    table = next(shape.table for shape in shapes if shape.has_table)
    bars = next(shape.chart for shape in shapes if shape.has_chart).plots[0].series[0]
    assert [table.cell(row, 1).text for row in range(1, 6)] == segments["rule"].head(5).to_list()
    assert list(bars.values) == pytest.approx(segments["rate"].head(8).to_list())
    assert 5 <= len(Presentation(tmp_path / "a.pptx").slides) <= 8
    masked = [shape.chart for shape in shapes_of(tree, tmp_path / "a.pptx", min_cell=10) if shape.has_chart]
    assert all(
        value == float(f"{value:.2g}")
        for chart in masked
        for series in chart.plots[0].series
        for value in series.values
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda data: sg.discretize(data, target="retained").scorecard(),
        lambda data: sg.cluster(data, ["age", "first_term_gpa"], method="kmeans", k=3),
        lambda data: sg.correlate(data),
        lambda data: sg.classify(data, "retained", ["age", "load"]),
        lambda data: sg.tree(data, "retained", max_depth=0),
        lambda data: sg.tree(sg.example("enrolment"), "status", time="terms", event="dropped out", censored="enrolled"),
    ],
)
def test_any_model_has_slides_that_stay_on_the_page(students, tmp_path, make):
    shapes = shapes_of(model := make(students), tmp_path / "a.pptx")
    deck = Presentation(tmp_path / "a.pptx")
    assert shapes[0].text_frame.text == model.page().title
    assert all(s.left + s.width <= deck.slide_width and s.top + s.height <= deck.slide_height for s in shapes)


def test_text_stays_text_in_charts(tmp_path):
    names = ["=1+1", "{=SUM(1)}", "http://a.b", "<r><t>a</t></r>"]
    model = sg.discretize(pl.DataFrame({"=x": names * 100, "y": [1, 2, 3, 4] * 100}), "=x", target="y", continuous="y")
    model.report(tmp_path / "a.xlsx")
    charts = [shape.chart for shape in shapes_of(model, tmp_path / "a.pptx") if shape.has_chart]
    books = [tmp_path / "a.xlsx", *(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob) for chart in charts)]
    cells = [cell for book in books for sheet in openpyxl.load_workbook(book) for row in sheet.rows for cell in row]
    assert (len(charts), [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]) == (2, [])


def test_the_workbook_has_charts_unless_it_is_masked(tree, tmp_path):
    tree.report(tmp_path / "a.xlsx")
    assert len(openpyxl.load_workbook(tmp_path / "a.xlsx")["charts"]._charts) == len(tree.page().charts)
    tree.report(tmp_path / "a.xlsx", min_cell=10)
    assert "charts" not in openpyxl.load_workbook(tmp_path / "a.xlsx")


def test_a_picture_needs_no_system_font(tree, tmp_path):
    tree.save(tmp_path / "t.json")
    (tmp_path / "none.conf").write_text("<fontconfig/>")
    words = ["-m", "segment", "show", tmp_path / "t.json", "--draw", tmp_path / "t.pdf"]
    subprocess.run(
        [sys.executable, *words],
        check=True,
        capture_output=True,
        env=os.environ | {"FONTCONFIG_FILE": str(tmp_path / "none.conf")},
    )
    with pytest.importorskip("pdfplumber").open(tmp_path / "t.pdf") as pdf:
        assert "first_term_gpa" in pdf.pages[0].extract_text()
        assert all("DejaVuSans" in letter["fontname"] for letter in pdf.pages[0].chars)


def test_a_script_without_a_font_is_named(tmp_path):
    rare = "\U00016e40"  # Medefaidrin
    tree = sg.tree(pl.DataFrame({"x": [rare, "b"] * 100, "y": ["p", "q"] * 100}), "y")
    with pytest.warns(sg.SegmentWarning, match=f"No font here has {rare}"):
        tree.draw(tmp_path / "t.png")


def test_scored_spss_files_describe_their_new_variables(students, run):
    students.write_csv("s.csv")
    run("tree", "s.csv", "--target", "retained", "-o", "out.sav")
    meta = pyreadstat.read_sav("out.sav", metadataonly=True)[1]
    assert meta.column_names_to_labels["p_no"] == "Predicted chance of no"
    assert [meta.variable_measure[name] for name in ("node", "p_no", "fallback")] == ["nominal", "scale", "nominal"]


def test_slides_say_what_they_leave_out(tree, students, tmp_path):
    def text_of(shapes):
        return " ".join(shape.text_frame.text for shape in shapes if shape.has_text_frame)

    assert "are masked" in text_of(shapes_of(tree, tmp_path / "a.pptx", min_cell=10))
    card = sg.discretize(students, target="retained", categories=True).scorecard()
    shapes, columns = shapes_of(card, tmp_path / "a.pptx"), card.tables["points"]["column"]
    rows = len(next(shape.table for shape in shapes if shape.has_table).rows) - 1
    assert (f"the first {rows} of {len(columns)} rows" in text_of(shapes), columns[rows - 1] != columns[rows]) == (
        True,
        True,
    )


def test_an_export_spares_a_workbook_of_data(tree, students, tmp_path):
    students.head(5).write_excel(path := tmp_path / "data.xlsx")
    with pytest.raises(sg.SegmentError, match="may hold data"):
        tree.export(path, rows=5)
    assert sg.read(path).height == 5
    for rows in (5, 6):
        tree.export(tmp_path / "scoring.xlsx", rows=rows)
