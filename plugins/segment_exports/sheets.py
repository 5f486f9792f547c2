"""A workbook as columns of formulas and columns of constants. Users' text goes into cells, never into a formula."""

import datetime as dt
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from segment import SegmentError

ROW = "{row}"  # in a formula, the number of its own row
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_IN_A_FORMULA = 1_048_576, 16_384, 32_767, 8_192
_MOST_FORMULAS = 3_000_000  # all are held in memory, here and in the spreadsheet
_ABOUT = (
    "Paste your rows into the sheet 'data' at A1, with their headings. The columns may be in any order.",
    "The sheet 'scores' gives each row's results, on the row of the same number.",
    "#N/A means that a heading is absent or repeated, or that a number or a date is stored as text.",
    "It also marks percentages that look like fractions: write 50 for 50%, if the model was fitted so.",
    "The sheets 'working' and 'model' hold the steps and the model's tables. Leave them as they are.",
)


class _InFull(float):
    """xlsxwriter prints 16 digits of a number, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


class Formula(str):
    """A constant's place, taken by a formula of ours."""


@dataclass
class Book:
    rows: int
    width: int  # of the part of the data sheet in which headings are sought
    tables: list[tuple[str, Sequence[Any]]] = field(default_factory=list)
    steps: list[tuple[str, str]] = field(default_factory=list)
    scores: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.last = xl_col_to_name(min(self.width, _MOST_COLUMNS) - 1)
        self.data, self.headings = f"data!$A:${self.last}", f"data!$A$1:${self.last}$1"
        self.steps.append(("has data", f"=COUNTA(INDEX({self.data},ROW(),0))>0"))

    def table(self, title: str, values: Iterable[Any]) -> str:
        """Adds a column of constants, and gives its range."""
        letter, listed = xl_col_to_name(len(self.tables)), list(values)
        self.tables.append((title, listed))
        return f"model!${letter}$2" + (f":${letter}${len(listed) + 1}" if len(listed) > 1 else "")

    def step(self, title: str, formula: str) -> str:
        """Adds a working column, and gives its cell in the row at hand."""
        self.steps.append((title, _if_filled(formula)))
        return f"working!${xl_col_to_name(len(self.steps) - 1)}{ROW}"

    def score(self, title: str, formula: str) -> str:
        self.scores.append((title, _if_filled(formula)))
        return f"${xl_col_to_name(len(self.scores) - 1)}{ROW}"

    def as_bytes(self, inputs: list[str]) -> bytes:
        self._refuse_what_does_not_fit()
        stream = io.BytesIO()
        with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
            book.set_properties({"created": dt.datetime(2000, 1, 1)})  # so that a model always gives the same bytes
            bold = book.add_format({"bold": 1, "bottom": 1})
            data, scores, about, working, model = map(
                book.add_worksheet, ("data", "scores", "about", "working", "model")
            )
            about.write_column(0, 0, [*_ABOUT, f"The formulas cover {self.rows:,} rows."])
            _write_headings(data, inputs, bold)
            _write_headings(model, [title for title, _ in self.tables], bold)
            for column, (_, values) in enumerate(self.tables):
                for row, value in enumerate(values, 1):
                    _write(model, row, column, value)
            for sheet, columns in ((scores, self.scores), (working, self.steps)):
                _write_headings(sheet, [title for title, _ in columns], bold)
                for column, (_, formula) in enumerate(columns):
                    for row in range(1, self.rows + 1):  # an empty result makes LibreOffice calculate it
                        sheet.write_formula(row, column, formula.replace(ROW, str(row + 1)), None, "")
            scores.write_formula(0, len(self.scores), self._overflow(), None, "")
        return stream.getvalue()

    def _overflow(self) -> str:
        below = f"INDEX({self.data},{self.rows + 2},1):INDEX({self.data},{_MOST_ROWS},COLUMNS({self.data}))"
        warning = f"Only the first {self.rows:,} rows are scored. Export again with more rows."
        return f'=IF(COUNTA({below})>0,"{warning}","")'

    def _refuse_what_does_not_fit(self) -> None:
        formulas = [formula for _, formula in (*self.steps, *self.scores)]
        if (
            max(len(self.tables), len(formulas)) > _MOST_COLUMNS
            or any(len(values) >= _MOST_ROWS for _, values in self.tables)
            or any(len(formula) > _MOST_IN_A_FORMULA for formula in formulas)
        ):
            raise SegmentError("This model is too large for a workbook. Fit a smaller one, or export it as .sql.")
        if len(formulas) * self.rows > _MOST_FORMULAS:
            raise SegmentError(
                f"{self.rows:,} rows would need more than {_MOST_FORMULAS:,} formulas. Set rows= (--rows) to "
                f"{_MOST_FORMULAS // len(formulas):,} or fewer, or score with `predict`."
            )


def _if_filled(formula: str) -> str:
    return f'=IF(working!$A{ROW},{formula},"")'


def _write_headings(sheet: Any, titles: list[str], style: Any) -> None:
    sheet.freeze_panes(1, 0)
    for column, title in enumerate(titles):
        sheet.set_column(column, column, min(40, max(12, len(title) + 2)))
        _write(sheet, 0, column, title, style)


def _write(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    if isinstance(value, Formula):
        sheet.write_formula(row, column, str(value), None, "")
    elif value is None or value == "":
        sheet.write_formula(row, column, '=""', None, "")  # an empty cell would be looked up as 0
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif not isinstance(value, str):
        sheet.write_number(row, column, _InFull(value))
    elif len(value) > _MOST_CHARACTERS:
        raise SegmentError(
            f"{value[:30]!r}... is longer than the {_MOST_CHARACTERS:,} characters of a cell. Shorten it."
        )
    elif value.startswith("<r>") and value.endswith("</r>"):  # xlsxwriter would copy it into the file as markup
        sheet.write_rich_string(row, column, value[:1], value[1:2], value[2:])
    else:
        sheet.write_string(row, column, value, style)
