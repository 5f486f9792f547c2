"""Cutting what is too large for a sheet of A4 or Letter into pieces that fit, so that nothing need shrink."""

from collections.abc import Mapping
from typing import NamedTuple

from segment.base.page import Box, Diagram
from segment.render.cells import Grid

_LEVELS_ACROSS = 3
_LINES_DOWN = 58
_LETTERS_IN_A_BOX = 22
_LETTERS_ACROSS = 108
_LETTERS_OF_A_RULE, _LETTERS_OF_A_REMARK = 24, 13


class Piece(NamedTuple):
    top: Box
    children: dict[int | None, list[Box]]
    continued: set[int]  # the boxes whose children are in another piece


def pieces_of(diagram: Diagram, children: Mapping[int | None, list[Box]]) -> list[Piece]:
    """Each takes whole families, from the top, while they fit on a page."""
    pieces, tops = [], [diagram.boxes[0]]
    for top in tops:
        piece, lines, waiting = Piece(top, {}, set()), _lines(top, diagram), [top]
        for box in waiting:
            if not (family := children.get(box.id)):
                continue
            more = sum(_lines(child, diagram) for child in family) - _lines(box, diagram)
            if box is top or (box.depth - top.depth < _LEVELS_ACROSS and lines + more <= _LINES_DOWN):
                piece.children[box.id], lines = family, lines + more
                waiting += family
            else:
                piece.continued.add(box.id)
                tops.append(box)
        pieces.append(piece)
    return pieces


def _lines(box: Box, diagram: Diagram) -> float:
    texts = (box.short_branch, box.name, box.split_by and f"by {box.split_by} (continued below)")
    figures = len(box.rows) if len(box.rows) > 2 or diagram.sketch != "parts" else 1
    return (
        sum(-(-len(text) // _LETTERS_IN_A_BOX) for text in texts) + figures + (4.5 if diagram.sketch == "curve" else 3)
    )


def strips_of(grid: Grid) -> list[Grid]:
    """Runs of columns that fit across a page. Each starts with the first column, which names the rows."""
    longest = [max((len(row[at]) for row in grid.rows), default=0) for at in range(len(grid.headings))]
    room = [_LETTERS_OF_A_RULE if own == max(longest) else _LETTERS_OF_A_REMARK for own in longest]  # as text wraps
    widths = [
        1.5 + max(own if numeric else min(own, most), *map(len, heading.split() or [""]))
        for own, most, numeric, heading in zip(longest, room, grid.numeric, grid.headings, strict=True)
    ]
    runs = [[0]]
    for at in range(1, len(widths)):
        if len(runs[-1]) > 1 and sum(widths[each] for each in (*runs[-1], at)) > _LETTERS_ACROSS:
            runs.append([0])
        runs[-1].append(at)
    return [grid.only(run) for run in runs] if widths else [grid]
