"""A sheet's values as a reader sees them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from segment.base.page import IN_WORDS, MASKED, Sheet
from segment.base.wording import figure, percent


class Grid(NamedTuple):
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    omitted: int

    def only(self, columns: Sequence[int]) -> "Grid":
        headings, numeric = [self.headings[at] for at in columns], [self.numeric[at] for at in columns]
        return Grid(headings, numeric, [[row[at] for at in columns] for row in self.rows], self.omitted)


def grid_of(sheet: Sheet, most_rows: int) -> Grid:
    headings = sheet.headings or {name: name for name in sheet.frame.columns}
    frame, hidden = sheet.frame.select(sheet.frame[name] for name in headings), set(sheet.hidden)
    numeric = [dtype.is_numeric() or dtype == IN_WORDS for dtype in frame.dtypes]
    rows = [
        [
            MASKED if value is None and i in hidden and number else _cell(value, name, name in sheet.percent)
            for value, name, number in zip(row, headings, numeric, strict=True)
        ]
        for i, row in enumerate(frame.head(most_rows).rows())
    ]
    return Grid(list(headings.values()), numeric, rows, max(0, frame.height - most_rows))


def _cell(value: object, name: str, share: bool) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int):
        return str(value) if name in ("node", "id", "parent") else f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if name in ("p", "p_adjusted"):
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    return percent(value) if share else figure(value)
