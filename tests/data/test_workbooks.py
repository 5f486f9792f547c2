import datetime as dt
import zipfile

import openpyxl
import polars as pl
import pytest

import segment as sg


@pytest.fixture
def saved(tmp_path):
    def saved(rows, merged=()):
        """A cell is a value, or a value and its number format."""
        book = openpyxl.Workbook()
        for i, row in enumerate(rows, 1):
            for j, cell in enumerate(row, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, None)
                made = book.active.cell(i, j, value)
                made.number_format = form or made.number_format
        for span in merged:
            book.active.merge_cells(span)
        book.save(tmp_path / "d.xlsx")
        return tmp_path / "d.xlsx"

    return saved


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([(0.07, "0%"), (0.125, "0.0%"), "30%"], [7, 12.5, 30]),
        ([(7, '0"%"'), (8, r"0\%")], [7, 8]),
        ([(2.5, "[h]:mm"), (0.25, "[h]:mm"), "30:00:00"], [dt.timedelta(hours=h) for h in (60, 6, 30)]),
        ([(2.5, "h:mm"), (0.25, "h:mm"), (1, "h:mm")], [dt.timedelta(hours=h) for h in (60, 6, 24)]),
        ([dt.time(9), dt.time(17, 30)], [dt.time(9), dt.time(17, 30)]),
        ([dt.datetime(2025, 1, 1), dt.datetime(2025, 1, 1, 9)], [dt.datetime(2025, 1, 1, h) for h in (0, 9)]),
        ([1.125, "3,5", 2], [1.125, 3.5, 2]),
        *(([1.5, error, 3], [1.5, None, 3]) for error in ("#NAME?", "#DIV/0!", "#N/A", "#REF!", "#NULL!", "#NUM!")),
        (["a", "#VALUE!", "b"], ["a", None, "b"]),
    ],
)
def test_cells(saved, cells, values):
    assert sg.read(saved([["id", "x"], *([f"r{i}", cell] for i, cell in enumerate(cells))]))["x"].to_list() == values


def test_number_cells_say_nothing_of_the_marks_that_were_typed(saved):
    rows = [["need", "gpa"], [950, 2.5], ["2.300", 3.25], ["12.000", 3]]
    with pytest.raises(sg.SegmentError, match="'need'.*decimal="):
        sg.read(saved(rows))
    assert sg.read(saved(rows), decimal=",").rows() == [(950, 2.5), (2300, 3.25), (12_000, 3)]


def test_a_currency_format_is_remembered(saved):
    def fees(form):
        return saved([["fee", "y"], *([(i, form), "ab"[i > 99]] for i in range(200))])

    tree = sg.tree(fees('"$"#,##0.00'), "y")
    assert not tree.predict(fees("[$-409]0"))["fallback"].any()
    for form in ("#,##0.00 [$€-407]", "#,##0 [$EUR]", "[$CHF-807] #,##0", '0 "kr"', r'0.00\ "zł"', '0.0 "hr"'):
        with pytest.raises(sg.SegmentError, match="'fee' holds values in (€|CHF|kr|zł|hr)"):
            tree.predict(fees(form))


def test_merged_cells_and_a_header_of_two_rows(saved):
    rows = [["Census"], ["college", "Scores", None], [None, "Fall", "Spring"]]
    rows += [[["Arts", "Law"][i // 3], i, 2 * i] for i in range(6)]
    found = sg.read(saved(rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A6", "A7:A9", "C8:C9"]))
    assert found.columns == ["college", "Fall", "Spring"]
    assert found.rows()[2:] == [("Arts", 2, 4), ("Law", 3, 6), ("Law", 4, 8), ("Law", 5, 8)]


def test_a_column_keeps_its_type_once_the_totals_are_gone(saved):
    rows = [["day", "n"], *([dt.date(2025, 1, i), i] for i in range(1, 21)), ["Total", 210]]
    assert sg.read(saved(rows)).schema == {"day": pl.Date, "n": pl.Int64}


def test_open_document_s_merged_and_percent_cells(tmp_path):
    def text(words, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{words}</text:p></table:table-cell>'

    share = '<table:table-cell office:value-type="percentage" office:value="{}"/>'.format
    rows = [text("college") + text("share"), text("Arts", 'table:number-rows-spanned="2"') + share(0.07)]
    rows += ["<table:covered-table-cell/>" + share(0.5), text("Law") + text("30%")]
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "d.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="a">{table}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert sg.read(tmp_path / "d.ods").rows() == [("Arts", 7), ("Arts", 50), ("Law", 30)]


def test_a_workbook_comes_back_cell_for_cell(saved, run):
    cells = [(0.125, "0.0%"), (501, "00000"), (1200.5, '"$"#,##0.00'), (2.5, "[h]:mm"), (45_000, "d-mmm-yy"), True]
    rows = [[*cells, [1, "one", "#N/A", "007"][i % 4], i, "ab"[i % 2]] for i in range(40)]
    path = saved([["Census"], [], [*"abcdefgxy"], *rows, ["Total", *[None] * 6, 780]])
    assert run("tree", path, "--target", "y", "--predictors", "x", "-o", "out.xlsx")[0] == 0
    before = openpyxl.load_workbook(path).active["A4:I43"]
    after = openpyxl.load_workbook("out.xlsx", data_only=True).active["A2:I41"]
    was, now = ([(c.value, c.data_type, c.number_format) for row in sheet for c in row] for sheet in (before, after))
    assert now == was
