"""A page as a workbook."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from segment.base.page import Page
from segment.io.write_excel import MOST_ROWS, add_table, new_workbook, writable, write_text


def write_page(page: Page, path: Path) -> None:
    with new_workbook(path) as book:
        _add_summary(book, page)
        taken = {"summary"}
        for sheet in page.sheets:
            name = re.sub(r"[\[\]:*?/\\']", "_", sheet.name)[:27]
            name = name if name.lower() not in taken else f"{name} {len(taken)}"
            taken.add(name.lower())
            frame = pl.DataFrame([writable(series) for series in sheet.frame.head(MOST_ROWS)])
            add_table(book, name, frame, dict.fromkeys(sheet.percent, ["0.0%"] * frame.height), set(sheet.hidden))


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
            for column, text in enumerate(cells):
                if text:
                    write_text(sheet, row, column, text, wrapped if i else bold)
            row += 1
