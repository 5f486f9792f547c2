"""A page as plain text."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from segment.base.page import Box, Diagram, Page, Sheet
from segment.base.wording import shortened
from segment.render.cells import grid_of

WIDTH = 118
_MOST_ROWS = 60
_MOST_NODES = 150
_NARROWEST_WRAP = 30
_LONGEST_CELL = 600
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text cannot move the cursor or colour the terminal."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else "?", text)


def as_text(page: Page, reading: bool = True) -> str:
    blocks = [[printable(line) for line in (page.title, page.subtitle) if line], bullets(page.opening)]
    if page.diagram:
        blocks.append(_outline(page.diagram))
    blocks += [[sheet.title, *table_lines(sheet)] for sheet in page.sheets if sheet.printed]
    width = max(map(len, page.figures), default=0)
    blocks.append([printable(f"{name:<{width}}  {value}") for name, value in page.figures.items()])
    if notes := [*page.notes, *(page.reading if reading else ())]:
        blocks.append(["Notes", *bullets(notes)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def bullets(sentences: Iterable[str]) -> list[str]:
    lines = []
    for sentence in sentences:
        text, *verbatim = map(printable, sentence.split("\n"))  # what follows a line break is there to be pasted
        lines += textwrap.wrap(text, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
        lines += [f"  {line}" for line in verbatim]
    return lines


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def table_lines(sheet: Sheet, most_rows: int = _MOST_ROWS) -> list[str]:
    headings, numeric, rows, omitted = grid_of(sheet, most_rows)
    rows = [[shortened(printable(cell), _LONGEST_CELL) for cell in row] for row in (headings, *rows)]
    widths = [max(_cells(row[j]) for row in rows) for j in range(len(headings))]
    for j in sorted((j for j in range(len(widths)) if not numeric[j]), key=lambda j: -widths[j]):
        excess = sum(widths) + 2 * len(widths) - WIDTH
        widths[j] = min(widths[j], max(_NARROWEST_WRAP, widths[j] - excess))
    lines = []
    for row in rows:
        wrapped = [
            textwrap.wrap(cell, width, subsequent_indent="  ", break_on_hyphens=False) if len(cell) > width else [cell]
            for cell, width in zip(row, widths, strict=True)
        ]
        for i in range(max(map(len, wrapped))):
            texts = [cell[i] if i < len(cell) else "" for cell in wrapped]
            gaps = [" " * (width - _cells(text)) for text, width in zip(texts, widths, strict=True)]
            cells = [gap + text if right else text + gap for text, gap, right in zip(texts, gaps, numeric, strict=True)]
            lines.append("  ".join(cells).rstrip())
    return [*lines, f"... and {omitted:,} more rows in tables[{sheet.name!r}]"] if omitted else lines


def _outline(diagram: Diagram) -> list[str]:
    boxes = diagram.boxes
    deepest = boxes[-1].depth if len(boxes) <= _MOST_NODES else max(1, boxes[_MOST_NODES].depth - 1)
    children: dict[int | None, list[Box]] = defaultdict(list)
    for box in boxes:
        if box.depth <= deepest:
            children[box.parent].append(box)
    lines = []

    def write(box: Box, lead: str, below: str) -> None:
        label, value = box.rows[0]
        fate = f"split by {box.split_by}" + (f" ({', '.join(box.evidence)})" if box.evidence else "")
        outcome, name = f"{label} {value}".strip(), f'"{box.name}", ' if box.name else ""
        lines.append(printable(f"{lead}[{box.id}] {name}{box.branch}: n {box.size}, {outcome}; {box.stop or fate}"))
        for child in children[box.id]:
            last = child is children[box.id][-1]
            write(child, below + ("`- " if last else "|- "), below + ("   " if last else "|  "))

    write(boxes[0], "", "")
    return (
        [*lines, f"... and {len(boxes) - len(lines):,} deeper nodes in tables['nodes']"]
        if len(lines) < len(boxes)
        else lines
    )
