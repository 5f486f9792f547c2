"""A diagram as SVG, PNG, PDF or DOT. The layout engine comes inside pygraphviz."""

import html
import math
import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import graphviz
import pygraphviz

from segment.base.errors import SegmentError, unknown
from segment.base.files import PICTURE_FORMATS, PathLike, format_of, replacing
from segment.base.page import Box, Diagram, Sketch
from segment.base.wording import shortened
from segment.render.colours import BAR, FAINT, INK, LINE, MUTED, bar_colours, tone_colour
from segment.render.fonts import warn_of_missing_letters, with_a_font
from segment.render.text import printable

FONT = "Helvetica,Arial,DejaVu Sans,sans-serif"
_BAR_WIDTH = 116
_CURVE_HEIGHT = 30
_LABEL_LETTERS = 18
_MOST_LEAVES_ACROSS = 8  # more than this cannot be read side by side on a page
_MOST_BOXES = 2_000
_MOST_PIXELS = 60e6
_DPI = 160


def write_picture(diagram: Diagram, path: PathLike, layout: str, depth: int | None, source: Path | None) -> None:
    write_dot(as_dot(diagram, layout, depth), path, source, "dot")


def write_dot(dot: str, path: PathLike, source: Path | None, engine: str) -> None:
    form = format_of(path, PICTURE_FORMATS, "a picture")
    with replacing(path, source) as draft:
        draft.write_bytes(dot.encode() if form == "dot" else _drawn(dot, form, engine))


def _drawn(dot: str, form: str, engine: str) -> bytes:
    graph = pygraphviz.AGraph(string=dot)
    if form != "svg":
        warn_of_missing_letters(dot)
    with _quietly(), with_a_font():
        if form == "png":
            graph.layout(engine)
            _, _, width, height = map(float, graph.graph_attr["bb"].split(","))
            limit = 72 * min(math.sqrt(_MOST_PIXELS / (width * height)), 30_000 / max(width, height))
            graph = pygraphviz.AGraph(string=dot)
            graph.graph_attr["dpi"] = f"{min(_DPI, limit):.1f}"
        return bytes(graph.draw(format=form, prog=engine))


@contextmanager
def _quietly() -> Iterator[None]:
    """The bundled fontconfig writes remarks about the system's font files straight to standard error."""
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)


def as_dot(diagram: Diagram, layout: str = "auto", depth: int | None = None) -> str:
    if layout not in ("auto", "down", "right"):
        raise unknown("layout", layout, ("auto", "down", "right"))
    if depth is not None and (not isinstance(depth, int) or depth < 0):
        raise SegmentError(f"depth must be a whole number from 0, not {depth!r}.")
    boxes = [box for box in diagram.boxes if depth is None or box.depth <= depth]
    if len(boxes) > _MOST_BOXES:
        raise SegmentError(
            f"{len(boxes):,} nodes are too many to draw; the limit is {_MOST_BOXES:,}. "
            f"Draw the top with depth={boxes[_MOST_BOXES].depth - 1} (--depth)."
        )
    parents = {box.parent for box in boxes}
    sideways = layout == "right" or (layout == "auto" and len(boxes) - len(parents) + 1 > _MOST_LEAVES_ACROSS)
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR" if sideways else "TB", "label": _heading(diagram), "labelloc": "t"}
        | {"fontname": FONT, "nodesep": "0.07" if sideways else "0.15", "ranksep": "0.45", "pad": "0.15"}
        | {"ordering": "out", "splines": "line", "bgcolor": "white"},
        node_attr={"shape": "plain", "fontname": FONT, "fontsize": "11", "fontcolor": INK},
        edge_attr={"color": MUTED, "arrowhead": "none"}
        | ({"tailport": "e", "headport": "w"} if sideways else {"tailport": "s", "headport": "n"}),
    )
    for _, level in groupby(boxes, lambda box: box.depth):
        labels = {box.id: (box, _branch(box.short_branch)) for box in level}
        widest = max(label_width(line) for _, label in labels.values() for line in label.split("<BR/>"))
        for box, label in labels.values():
            body = _node(box, diagram.sketch, continues=bool(box.split_by) and box.id not in parents)
            if box.parent is not None:
                graph.edge(str(box.parent), str(box.id))
                body = _behind_label(label, body, widest + 10 if sideways else None)
            graph.node(str(box.id), f"<{body}>")
    return str(graph.source)


def label_text(text: str, width: int = 200) -> str:
    lines = textwrap.wrap(shortened(printable(text), 8 * width), width, break_on_hyphens=False) or [" "]
    # Graphviz expands \N and the like even in HTML labels.
    return "<BR/>".join(html.escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in lines)


def _branch(label: str) -> str:
    """A long interval breaks between its two ends."""
    parts = label.split("\n") if len(label) > _LABEL_LETTERS else [label]
    return "<BR/>".join(label_text(part, _LABEL_LETTERS) for part in parts)


def label_width(line: str) -> int:
    """A generous estimate of a line's width at 11 points."""
    return round(sum(11 if ord(c) > 0x2E00 or c in "MW" else 8 if c.isupper() else 6 for c in html.unescape(line)))


def _behind_label(label: str, body: str, width: int | None) -> str:
    """A branch ends in its label, right at its child. Graphviz's own edge labels drift beside the wrong line."""
    height = 13 * (label.count("<BR/>") + 1) + 8
    size = "" if width is None else f' FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}"'
    tag = f'<TABLE BORDER="0" BGCOLOR="{FAINT}" STYLE="ROUNDED" CELLSPACING="0" CELLPADDING="3"{size}>'
    cells = [f"<TD>{tag}<TR><TD>{label}</TD></TR></TABLE></TD>", f"<TD>{body}</TD>"]
    return _table([f"<TR>{cell}</TR>" for cell in cells] if width is None else [f"<TR>{''.join(cells)}</TR>"], 0, 1)


def _pair(left: str, right: str) -> str:
    return f'<TR><TD ALIGN="LEFT" BALIGN="LEFT">{left}</TD><TD ALIGN="RIGHT">{right}</TD></TR>'


def _node(box: Box, sketch: Sketch, continues: bool) -> str:
    rows = [
        _pair(f'<FONT POINT-SIZE="9">Node {box.id}</FONT>', f'<FONT POINT-SIZE="9">n = {label_text(box.size)}</FONT>')
    ]
    rows += [f'<TR><TD COLSPAN="2"><B>{label_text(box.name, 20)}</B></TD></TR>'] if box.name else []
    (label, value), *others = box.rows
    rows.append(_pair(f"<B>{label_text(label, 18)}</B>", f"<B>{label_text(value)}</B>"))
    small = '<FONT POINT-SIZE="9">{}</FONT>'.format
    rows += [_pair(small(label_text(label, 22)), small(label_text(value))) for label, value in others]
    rows += [
        f'<TR><TD COLSPAN="2">{table}</TD></TR>' for table in (_sketched(box.shares, sketch) if box.shares else ())
    ]
    parts = [f'<TR><TD BGCOLOR="{tone_colour(box.tone)}">{_table(rows, 0, 0)}</TD></TR>']
    if box.split_by:
        figures = [", ".join(box.evidence[:-1]), box.evidence[-1]] if len(box.evidence) > 1 else list(box.evidence)
        lines = ["(deeper splits not shown)"] if continues else figures
        split = [] if continues else [f"<TR><TD><B>{label_text(box.split_by, 22)}</B></TD></TR>"]
        split += [
            f'<TR><TD><FONT POINT-SIZE="9" COLOR="{MUTED}">{label_text(line, 30)}</FONT></TD></TR>' for line in lines
        ]
        parts.append(f'<TR><TD BGCOLOR="white">{_table(split, 0, 0)}</TD></TR>')
    return _table(parts, 1, 3)


def _sketched(shares: Sequence[float], sketch: Sketch) -> list[str]:
    def cell(width: float, height: float, colour: str) -> str:
        size = f'FIXEDSIZE="TRUE" WIDTH="{round(width)}" HEIGHT="{round(height)}"'
        return f'<TD {size} VALIGN="BOTTOM" BGCOLOR="{colour}"></TD>' if round(width) and round(height) else ""

    colours = bar_colours(len(shares), sketch)
    if sketch == "curve":  # Graphviz draws no lines inside a label, so the area under it is made of thin columns
        heights = [round(share * _CURVE_HEIGHT) for share in shares]
        parts = ([(_CURVE_HEIGHT - height, BAR[1]), (height, BAR[0])] for height in heights)
        columns = ([f"<TR>{cell(_BAR_WIDTH // len(shares), *part)}</TR>" for part in each if part[0]] for each in parts)
        curve = _table([f"<TR>{''.join(f'<TD>{_table(column, 0, 0)}</TD>' for column in columns)}</TR>"], 1, 0)
        size = f'WIDTH="{_BAR_WIDTH // len(shares) * len(shares) + 2}" HEIGHT="{_CURVE_HEIGHT + 2}"'
        return [curve.replace("<TABLE", f'<TABLE FIXEDSIZE="TRUE" {size} BGCOLOR="{BAR[1]}"', 1)]
    pairs = list(zip(shares, colours, strict=False))
    bars = [[pair, (1 - pair[0], BAR[1])] for pair in pairs] if sketch == "bars" else [pairs]
    drawn = ("".join(cell(share * _BAR_WIDTH, 6, colour) for share, colour in bar) for bar in bars)
    return [_table([f"<TR>{cells}</TR>"], 1, 0) for cells in drawn if cells]


def _table(rows: list[str], border: int, padding: int) -> str:
    style = f'BORDER="{border}" COLOR="{LINE}" CELLBORDER="0" CELLSPACING="0" CELLPADDING="{padding}"'
    return f"<TABLE {style}>{''.join(rows)}</TABLE>"


def _heading(diagram: Diagram) -> str:
    labels = (diagram.key[0], f"{diagram.key[1]} (overall)", diagram.key[2])
    key = "".join(
        f'<TD BGCOLOR="{tone_colour(tone)}"><FONT POINT-SIZE="10"> {label_text(label)} </FONT></TD>'
        for tone, label in zip((-1, 0, 1), labels, strict=True)
    )
    for label, colour in zip(diagram.legend, bar_colours(len(diagram.legend), diagram.sketch), strict=False):
        swatch = f'<TD BGCOLOR="{colour}" BORDER="1" FIXEDSIZE="TRUE" WIDTH="12" HEIGHT="9"></TD>'
        key += f'<TD> </TD>{swatch}<TD><FONT POINT-SIZE="10">{label_text(label, 30)}</FONT></TD>'
    legend = _table([f'<TR><TD><FONT POINT-SIZE="10">{label_text(diagram.measure, 60)} </FONT></TD>{key}</TR>'], 0, 3)
    title = f'<TR><TD><FONT POINT-SIZE="16" COLOR="{INK}"><B>{label_text(diagram.title, 70)}</B></FONT></TD></TR>'
    return f"<{_table([title, f'<TR><TD>{legend}</TD></TR>'], 0, 4)}>"
