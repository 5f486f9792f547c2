"""A page as one offline HTML file, or as a fragment for a notebook."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import groupby

import jinja2

from segment.base.page import MASKED, Box, Chart, Diagram, Page, Sheet
from segment.render import colours
from segment.render.cells import grid_of
from segment.render.lead import lead_of
from segment.render.paper import pieces_of, strips_of

_FOR_ALL = ("groups", "verdicts")
_MOST_CHARTS = 60
_MOST_ROWS = 500
_MOST_NOTEBOOK_ROWS = 30
_MOST_BOXES = 3_000
_MOST_OPEN_BOXES = 70


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("segment.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"grid_of": grid_of, "colours": colours, "MASKED": MASKED, "nest": _nest}
    environment.globals |= {"pieces_of": pieces_of, "strips_of": strips_of}
    return environment


def _nest(diagram: Diagram, most: int) -> tuple[dict[int | None, list[Box]], int, int]:
    """Each box's children, the depth that is open at first, and the number of boxes that do not fit."""
    boxes = diagram.boxes

    def depth_within(limit: int) -> int:
        return boxes[-1].depth if len(boxes) <= limit else max(1, boxes[limit].depth - 1)

    shown = [box for box in boxes if box.depth <= depth_within(most)]
    children: dict[int | None, list[Box]] = defaultdict(list)
    for box in shown:
        children[box.parent].append(box)
    return children, depth_within(_MOST_OPEN_BOXES), len(boxes) - len(shown)


def as_document(page: Page) -> str:
    from segment.render.charts import as_svg

    drawn = {id(chart) for chart in list(page.charts.values())[:_MOST_CHARTS]}
    main = [part for part in page.parts if (id(part) in drawn if isinstance(part, Chart) else not part.appendix)]
    # Where a table leads the page, the story is told, and the other tables are the analyst's.
    lead = lead_of(page)
    technical = [
        part for part in main if lead.table and isinstance(part, Sheet) and not part.lead and part.name not in _FOR_ALL
    ]
    main = [part for part in main if not any(part is sheet for sheet in technical)]
    main.sort(key=lambda part: part.appendix)
    if len(page.charts) > _MOST_CHARTS:
        page = replace(
            page, notes=[*page.notes, f"Only the first {_MOST_CHARTS} of {len(page.charts)} charts are drawn."]
        )
    runs = [(charts, list(parts)) for charts, parts in groupby(main, lambda part: isinstance(part, Chart))]
    template = _environment().get_template("report.html")
    return template.render(
        page=page,
        lead=lead,
        runs=runs,
        technical=technical,
        as_svg=as_svg,
        most_rows=_MOST_ROWS,
        most_boxes=_MOST_BOXES,
    )


def as_fragment(page: Page) -> str:
    template = _environment().get_template("notebook.html")
    return template.render(page=page, most_rows=_MOST_NOTEBOOK_ROWS, most_boxes=_MOST_OPEN_BOXES)
