"""What calamine does not tell of a sheet: its cells' number formats and, in OpenDocument, which cells are merged."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from functools import cache, cached_property
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from segment.io.units import SUFFIX, SYNONYMS

Format = str | int  # a code such as "0.0%", or the number of one of Excel's own
Formats = dict[int, dict[int, Format]]  # by column and then by row, from 0
Span = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last

_BUILT_IN_PERCENT = (9, 10)
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))


@cache
def unit_shown_by(form: Format | None) -> str:
    """The percent sign, a currency, a unit, or nothing. In quotes or after a backslash, % is only a letter."""
    if not isinstance(form, str):
        return "%" if form in _BUILT_IN_PERCENT else ""
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", form):
        return "%"
    shown = re.sub(r"\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].", r" \1 ", form)  # [$€-407] shows €, and [$-409] nothing
    words = pl.Series(re.findall(r"[^\s\d#?.,;()+@-]+", re.sub(r'["\\]', "", shown)), dtype=pl.String)
    return next(
        (SYNONYMS.get(word, word) for word in words.filter(words.str.contains(f"^({SUFFIX})$")) if word != "%"), ""
    )


class CellFormats:
    """None are known in the binary formats, .xls and .xlsb."""

    def __init__(self, content: bytes, sheet: str) -> None:
        self._sheet, stream = sheet, io.BytesIO(content)
        self._archive = zipfile.ZipFile(stream) if content.startswith(b"PK") else None
        self._parts = set(self._archive.namelist() if self._archive else ())

    @property
    def is_open_document(self) -> bool:
        return "content.xml" in self._parts

    @property
    def may_show_units(self) -> bool:
        """Looking at every cell takes as long as reading the sheet, so it waits for a reason."""
        return self.is_open_document or any(map(unit_shown_by, self._styles))

    @cached_property
    def formats(self) -> Formats:
        return self._open_document[0] if self.is_open_document else self._of_excel() if any(self._styles) else {}

    @property
    def merged(self) -> list[Span]:
        return self._open_document[1]

    def _read(self, part: str) -> bytes:
        assert self._archive is not None
        return self._archive.read(part)

    @cached_property
    def _styles(self) -> list[Format]:
        if "xl/styles.xml" not in self._parts:
            return []
        styles = ElementTree.fromstring(self._read("xl/styles.xml"))
        codes = {e.get("numFmtId"): e.get("formatCode", "") for e in styles.iterfind("{*}numFmts/{*}numFmt")}
        numbers = [style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf")]
        return [codes.get(number, int(number)) for number in numbers]

    def _sheet_part(self) -> str:
        sheets = ElementTree.fromstring(self._read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        sheet = next(sheet for sheet in sheets if sheet.get("name") == self._sheet)
        relation = next(value for key, value in sheet.items() if key.endswith("}id"))
        targets = ElementTree.fromstring(self._read("xl/_rels/workbook.xml.rels"))
        return posixpath.join("/xl", next(e.get("Target", "") for e in targets if e.get("Id") == relation))[1:]

    def _of_excel(self) -> Formats:
        found: Formats = defaultdict(dict)
        styles, row, column = {str(i): form for i, form in enumerate(self._styles) if form}, -1, -1

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column
            if tag == "c" or tag.endswith(":c"):
                column = _column_number(attributes["r"].rstrip("0123456789")) if "r" in attributes else column + 1
                if form := styles.get(attributes.get("s", "0")):
                    found[column][row] = form
            elif tag.endswith("row"):
                row, column = int(attributes.get("r", row + 2)) - 1, -1

        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.Parse(self._read(self._sheet_part()), True)
        return found

    @cached_property
    def _open_document(self) -> tuple[Formats, list[Span]]:
        tables = ElementTree.fromstring(self._read("content.xml")).iter(f"{_TABLE}table")
        table = next(table for table in tables if table.get(f"{_TABLE}name") == self._sheet)
        formats: Formats = defaultdict(dict)
        merged, row = [], 0
        for line in table.iter(f"{_TABLE}table-row"):
            column, rows = 0, int(line.get(f"{_TABLE}number-rows-repeated", 1))
            for cell in line:
                columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                for j in range(column, column + columns) if cell.get(f"{_OFFICE}value-type") == "percentage" else ():
                    formats[j] |= dict.fromkeys(range(row, row + rows), "0.00%")
                if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    merged.append(((row, column), (row + height - 1, column)))
                column += columns
            row += rows
        return formats, merged


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
