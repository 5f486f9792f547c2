"""A page as a few slides, whose text, tables and charts can be edited."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE, XL_LEGEND_POSITION, XL_MARKER_STYLE, XL_TICK_LABEL_POSITION
from pptx.enum.dml import MSO_LINE
from pptx.enum.text import PP_ALIGN
from pptx.util import Inches, Pt

from segment.base.page import Chart, Page, Sheet
from segment.base.wording import shortened
from segment.render import native
from segment.render.cells import grid_of
from segment.render.colours import BLUE, FAINT, INK, MUTED
from segment.render.lead import lead_of
from segment.render.text import printable

_WIDTH, _HEIGHT, _MARGIN, _TOP = 13.333, 7.5, 0.6, 1.35  # in inches
_INNER = _WIDTH - 2 * _MARGIN
_TITLE, _BULLETS, _TITLE_ONLY = 0, 1, 5  # python-pptx's layouts
_MOST_CHARTS, _MOST_ROWS, _MOST_COLUMNS, _MOST_BARS = 3, 10, 8, 8
_LINES_OF_TEXT, _LETTERS_IN_A_LINE = 15, 105
_FIRST_CHARTS = ("segments", "importance", "gains")
_OF_MASKING = re.compile(r"are masked|are withheld|[Ww]ithheld, ")
# The workbook inside a chart would take these for a formula, a link or markup.
_NOT_PLAIN = re.compile(r"[={<]|(ftp|http)s?://|(mailto|internal|external|file):")


def write_slides(page: Page, path: Path, masked: bool) -> None:
    deck, lead = Presentation(), lead_of(page)
    deck.slide_width, deck.slide_height = Inches(_WIDTH), Inches(_HEIGHT)
    deck.core_properties.title, deck.core_properties.comments, deck.core_properties.last_modified_by = (
        shortened(printable(page.title), 250),
        "",
        "",
    )
    cover = deck.slides.add_slide(deck.slide_layouts[_TITLE])
    _write(cover.shapes.title, [page.title], 36, (2.2, 1.7), bold=True)
    _write(cover.placeholders[1], [page.subtitle], 20, (4.0, 1.4), MUTED)
    masking = [note for note in page.notes if masked and _OF_MASKING.search(note)]
    _bullets(deck, "What we found", [*lead.answer, *lead.findings, *masking])
    if table := lead.table or next((sheet for sheet in page.sheets if sheet.printed), None):
        _table(deck, table, [table.verdict, *lead.terms] if lead.table else [table.about])
    charts = [chart for chart in native.charts_of(page) if not chart.appendix]
    charts.sort(key=lambda chart: (*_FIRST_CHARTS, chart.name).index(chart.name))
    for chart in charts[:_MOST_CHARTS]:
        _chart(deck, chart, masked)
    figures = [f"{name}: {value}" for name, value in page.figures.items()]
    slide = _bullets(
        deck, "For the analyst", [*figures, *lead.hints, "The notes below this slide say what was left out."], most=1
    )
    slide.notes_slide.notes_text_frame.text = "\n".join(
        map(printable, [*figures, *lead.hints, *page.notes, *page.reading])
    )
    deck.save(str(path))


def _colour(code: str) -> Any:
    return RGBColor.from_string(code[1:])  # type: ignore[no-untyped-call]


def _write(
    shape: Any, texts: Sequence[str], size: int, down: tuple[float, float], colour: str = INK, bold: bool = False
) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Inches, (_MARGIN, down[0], _INNER, down[1]))
    shape.text_frame.word_wrap = True
    shape.text_frame.text = "\n".join(printable(text) for text in texts if text)
    for paragraph in shape.text_frame.paragraphs:
        paragraph.alignment = PP_ALIGN.LEFT
        for run in paragraph.runs:
            run.font.size, run.font.bold, run.font.color.rgb = Pt(size), bold, _colour(colour)


def _slide(deck: Any, title: str, layout: int = _TITLE_ONLY, below: Sequence[str] = ()) -> Any:
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    _write(slide.shapes.title, [title], 28, (0.35, 0.9), bold=True)
    if any(below):
        _write(slide.shapes.add_textbox(0, 0, 1, 1), below, 12, (6.35, 0.95), MUTED)
    return slide


def _bullets(deck: Any, title: str, texts: Sequence[str], most: int = 3) -> Any:
    """On as many slides as they need, up to `most`. Any more go into the last one's notes."""
    pages, used = [list[str]()], 0.0
    for text in texts:
        lines = len(textwrap.wrap(text, _LETTERS_IN_A_LINE)) + 0.3
        if pages[-1] and used + lines > _LINES_OF_TEXT:
            pages, used = [*pages, []], 0
        pages[-1].append(text)
        used += lines
    for number, own in enumerate(pages[:most]):
        slide = _slide(deck, title + " (continued)" * bool(number), _BULLETS)
        _write(slide.placeholders[1], own, 18, (_TOP, 5.7))
    if rest := [printable(text) for own in pages[most:] for text in own]:
        slide.notes_slide.notes_text_frame.text = "\n".join(rest)
    return slide


def _table(deck: Any, sheet: Sheet, below: Sequence[str]) -> None:
    firsts = sheet.frame[:, 0].head(_MOST_ROWS + 1).to_list()
    ends = [at for at in range(1, len(firsts)) if firsts[at] != firsts[at - 1]]  # a column's bins stay together
    whole = grid_of(sheet, max(ends, default=_MOST_ROWS) if len(firsts) > _MOST_ROWS else _MOST_ROWS)
    grid = whole.only(range(min(len(whole.headings), _MOST_COLUMNS + 2 * bool(sheet.lead))))
    title = sheet.title + f" (the first {len(grid.rows)} of {sheet.frame.height:,} rows)" * bool(grid.omitted)
    cut = "The report has the whole table." * bool(grid.omitted or len(grid.headings) < len(whole.headings))
    rows = [grid.headings, *grid.rows]
    box = map(Inches, (_MARGIN, _TOP, _INNER, 0.36 * len(rows)))
    table = _slide(deck, title, below=[*below, cut]).shapes.add_table(len(rows), len(grid.headings), *box).table
    widths = _widths(rows)
    lines = sum(
        max(len(textwrap.wrap(text, max(1, int(11 * width - 2)))) or 1 for text, width in zip(row, widths, strict=True))
        for row in rows
    )
    for at, width in enumerate(widths):
        table.columns[at].width = Inches(width)
        for number, row in enumerate(rows):
            cell = table.cell(number, at)
            cell.text = printable(row[at])
            cell.fill.solid()
            cell.fill.fore_color.rgb = _colour(BLUE if not number else "#ffffff" if number % 2 else FAINT)
            for paragraph in cell.text_frame.paragraphs:
                paragraph.alignment = PP_ALIGN.RIGHT if grid.numeric[at] else PP_ALIGN.LEFT
                paragraph.font.size = Pt(13 if lines <= 18 else 10)
                for run in paragraph.runs:
                    run.font.size = paragraph.font.size


def _widths(rows: list[list[str]]) -> list[float]:
    """In inches. Each column has room for its longest word, and long text shares what is left."""
    columns = list(zip(*rows, strict=True))
    least = [
        0.25 + 0.115 * min(20, max(len(word) for text in column for word in (*text.split(), ""))) for column in columns
    ]
    longest = [min(max(map(len, column[1:]), default=0), 120) ** 2 + 1 for column in columns]
    spare = max(_INNER - sum(least), 0)
    return [
        own * min(1, _INNER / sum(least)) + spare * wish / sum(longest)
        for own, wish in zip(least, longest, strict=True)
    ]


def _as_text(text: str) -> str:
    return f"\u200b{text}" if _NOT_PLAIN.match(text) else text


def _chart(deck: Any, chart: Chart, masked: bool) -> None:
    def shown(value: float | None) -> float | None:
        """A chart carries its numbers, which under a mask must tell no more than the eye could read."""
        return float(f"{value:.2g}") if masked and value is not None else value

    lines, bars = native.lines_of(chart), chart.form == "bars"
    data: Any = (CategoryChartData if bars else XyChartData)(native.number_format(chart, "y"))
    names = native.categories_of(chart) if bars else []
    if bars:
        data.categories = list(map(_as_text, names[:_MOST_BARS]))
    for line in lines:
        series = data.add_series(_as_text(line.name), *[list(map(shown, line.y[:_MOST_BARS]))] * bars)
        # LibreOffice drops a series that is shorter than a later one, so the last point is repeated.
        points = list(zip(line.x, line.y, strict=False))
        for x, y in points + points[-1:] * (max(len(each.x) for each in lines) - len(points)):
            series.add_data_point(shown(x), shown(y))
    about = "" if chart.series[0].low else chart.about  # which would speak of intervals that are not drawn
    slide = _slide(deck, chart.title, below=[about, f"The first {_MOST_BARS} are shown." * (len(names) > _MOST_BARS)])
    kind = XL_CHART_TYPE.BAR_CLUSTERED if bars else XL_CHART_TYPE.XY_SCATTER_LINES_NO_MARKERS
    _styled(slide.shapes.add_chart(kind, *map(Inches, (_MARGIN, _TOP - 0.1, _INNER, 5.1)), data).chart, chart, lines)


def _styled(drawn: Any, chart: Chart, lines: list[native.Line]) -> None:
    bars = chart.form == "bars"
    drawn.font.size, drawn.has_title, drawn.has_legend = Pt(12), False, len(lines) > 1
    if drawn.has_legend:
        drawn.legend.position, drawn.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    for name, axis, label in (("x", drawn.category_axis, chart.x_label), ("y", drawn.value_axis, chart.y_label)):
        axis.has_major_gridlines = name == "y"
        axis.tick_labels.number_format, axis.tick_labels.number_format_is_linked = (
            native.number_format(chart, name),
            False,
        )
        if label:
            axis.axis_title.text_frame.text = printable(label)
            axis.axis_title.text_frame.paragraphs[0].runs[0].font.size = Pt(12)
        if top := native.top_of(chart, lines, name):
            axis.maximum_scale = top
    drawn.value_axis.major_gridlines.format.line.color.rgb = _colour(FAINT)
    if bars:
        drawn.value_axis.minimum_scale = native.bottom_of(chart)
        drawn.category_axis.reverse_order, drawn.category_axis.tick_label_position = True, XL_TICK_LABEL_POSITION.LOW
        drawn.category_axis.tick_labels.font.size = Pt(11)
        drawn.value_axis.tick_label_position = XL_TICK_LABEL_POSITION.HIGH  # which is below, as the bars run down
        drawn.plots[0].gap_width, drawn.plots[0].vary_by_categories = 40, False
    for series, line in zip(drawn.plots[0].series, lines, strict=True):
        if bars:
            series.invert_if_negative = False
            series.format.fill.solid()
            series.format.fill.fore_color.rgb = _colour(line.colour)
        elif line.joined:
            series.format.line.color.rgb, series.format.line.width = _colour(line.colour), Pt(2)
            series.format.line.dash_style = MSO_LINE.DASH if line.dashed else MSO_LINE.SOLID
        else:
            series.format.line.fill.background()
            series.marker.style = XL_MARKER_STYLE.CIRCLE
