"""A page as a workbook."""

import re
import textwrap
from itertools import zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from segment.base.page import Chart, Page
from segment.io.write_excel import MOST_ROWS, add_table, new_workbook, writable, write_text
from segment.render import native
from segment.render.colours import FAINT
from segment.render.text import printable

_MOST_CHARTS = 60
_FIRST_COLUMN = 15  # of a chart's numbers, which stand to its right
_ROWS_OF_A_CHART = 24


def write_page(page: Page, path: Path, charts: bool) -> None:
    with new_workbook(path) as book:
        _add_summary(book, page)
        if charts and (drawn := native.charts_of(page)):
            _add_charts(book, drawn[:_MOST_CHARTS])
        taken = {"summary", "charts"}
        for sheet in page.sheets:
            name = re.sub(r"[\[\]:*?/\\']", "_", sheet.name)[:27]
            name = name if name.lower() not in taken else f"{name} {len(taken)}"
            taken.add(name.lower())
            frame = pl.DataFrame([writable(series) for series in sheet.frame.head(MOST_ROWS)])
            add_table(book, name, frame, dict.fromkeys(sheet.percent, ["0.0%"] * frame.height), set(sheet.hidden))
        for each in book.worksheets():
            each.fit_to_pages(1, 0)


def _add_summary(book: Any, page: Page) -> None:
    sheet = book.add_worksheet("summary")
    bold = book.add_format({"bold": 1})
    wrapped = book.add_format({"text_wrap": 1})
    sheet.set_column(0, 0, 100)
    sheet.set_column(1, 1, 24)
    blocks = {
        page.title: [(text, "") for text in (page.subtitle, *page.opening)],
        "Figures": list(page.figures.items()),
        "Notes": [(text, "") for text in (*page.notes, *page.reading)],
        "Settings": [(name, str(value)) for name, value in page.settings.items()],
    }
    row = 0
    for heading, lines in blocks.items():
        for i, cells in enumerate([(heading, ""), *lines, ("", "")] if lines else []):
            sheet.set_row(row, min(15 * (len(textwrap.wrap(cells[0], 95)) + cells[0].count("\n") or 1), 409))
            for column, text in enumerate(cells):
                if text:
                    write_text(sheet, row, column, text, wrapped if i else bold)
            row += 1


def _add_charts(book: Any, charts: list[Chart]) -> None:
    sheet, top = book.add_worksheet("charts"), 0
    for number, chart in enumerate(charts):
        lines, bars = native.lines_of(chart), chart.form == "bars"
        drawn = book.add_chart({"type": "bar"} if bars else {"type": "scatter", "subtype": "straight"})
        columns: list[list[Any]] = [[printable(chart.title)]]
        for line in lines:
            at, last = _FIRST_COLUMN + len(columns), top + len(line.y)
            columns += [["", *(native.categories_of(chart) if bars else line.x)], [line.name, *line.y]]
            pen = {"color": line.colour, "width": 2, "dash_type": "dash" if line.dashed else "solid"}
            look = {"line": pen} if line.joined else {"line": {"none": True}, "marker": {"type": "circle"}}
            drawn.add_series(
                {"name": ["charts", top, at + 1], "categories": ["charts", top + 1, at, last, at]}
                | {"values": ["charts", top + 1, at + 1, last, at + 1]}
                | ({"fill": {"color": line.colour}, "gap": 40} if bars else look)
            )
        for row, cells in enumerate(zip_longest(*columns), top):
            for column, cell in enumerate(cells, _FIRST_COLUMN):
                if isinstance(cell, str):
                    write_text(sheet, row, column, cell)
                elif cell is not None:
                    sheet.write_number(row, column, cell)
        title, across, up = map(_named, (chart.title, chart.x_label, chart.y_label))
        across |= {"num_format": native.number_format(chart, "x"), "reverse": bars, "label_position": "low"}
        up |= {
            "num_format": native.number_format(chart, "y"),
            "major_gridlines": {"visible": True, "line": {"color": FAINT}},
        }
        across["max"], up["max"] = (native.top_of(chart, lines, axis) for axis in "xy")
        up["min"] = native.bottom_of(chart)
        drawn.set_title(title)
        drawn.set_x_axis(up if bars else across)
        drawn.set_y_axis(across if bars else up)
        drawn.set_legend({"position": "bottom", "none": len(lines) < 2})
        drawn.set_size({"width": 900, "height": 20 * (_ROWS_OF_A_CHART - 1)})
        sheet.insert_chart(number * _ROWS_OF_A_CHART, 0, drawn)
        top += max(map(len, columns)) + 1


def _named(text: str) -> dict[str, Any]:
    """xlsxwriter would take Sheet!A1 for a reference to a cell."""
    return {"name": printable(text).replace("!", "!\u200b")} if text else {}
