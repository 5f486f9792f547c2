"""What a reader meets first, in a report or in slides, and what is kept for the analyst."""

import re
from dataclasses import replace
from typing import NamedTuple

from segment.base.page import Page, Sheet

_MOST_ROWS = 5
_A_HINT = re.compile(r"\(--[a-z]")  # of a keyword and its flag
_TERMS = {
    "held.out": '"Held out" means measured on rows that the model had not seen: the figure to expect next time.',
    "95%": "A 95% interval is the range in which the true figure is likely to lie.",
}


class Lead(NamedTuple):
    answer: list[str]  # any cautions, and the first finding
    table: Sheet | None
    findings: list[str]
    terms: list[str]
    hints: list[str]


def lead_of(page: Page) -> Lead:
    hints = [text for text in page.findings[1:] if _A_HINT.search(text)]
    first, *rest = [text for text in page.findings if text not in hints] or [""]
    table = next((_top_of(sheet) for sheet in page.sheets if sheet.lead), None)
    said = " ".join(
        [*page.findings, *(text for sheet in page.sheets for text in (sheet.title, *sheet.headings.values()))]
    )
    terms = [text for pattern, text in _TERMS.items() if re.search(pattern, said, re.IGNORECASE)]
    return Lead([*page.cautions, *filter(None, [first])], table, rest, terms, hints)


def _top_of(sheet: Sheet) -> Sheet:
    frame = sheet.frame.head(_MOST_ROWS)
    shown = [name for name in sheet.headings if name in sheet.lead and (name != "remark" or any(frame[name]))]
    title = "The segments, from the highest" if sheet.frame.height <= _MOST_ROWS else "The five highest segments"
    return replace(sheet, title=title, frame=frame, about="", headings={name: sheet.headings[name] for name in shown})
