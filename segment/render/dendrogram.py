"""A dendrogram through Graphviz. Its lines are placed already, so Graphviz only draws them."""

from itertools import pairwise
from pathlib import Path

import graphviz
import numpy as np

from segment.base.files import PathLike
from segment.base.page import Chart
from segment.base.wording import figure, shortened
from segment.render.colours import INK, MUTED, series_colour
from segment.render.picture import FONT, label_text, label_width, write_dot

_WIDTH, _ROW = 420, 15  # points


def write_dendrogram(chart: Chart, path: PathLike, source: Path | None) -> None:
    graph = graphviz.Graph(
        graph_attr={"layout": "neato", "inputscale": "72", "pad": "0.2", "bgcolor": "white", "splines": "line"},
        node_attr={"shape": "plain", "fontname": FONT, "fontsize": "10", "fontcolor": INK, "label": ""},
    )
    top = max(float(np.nanmax(series.x)) for series in chart.series) or 1

    def point(x: float, y: float, text: str = "", colour: str = INK) -> str:
        name = str(len(graph.body))
        label = f'<<FONT COLOR="{colour}">{label_text(text)}</FONT>>' if text else ""
        graph.node(
            name,
            label,
            pos=f"{x:.2f},{y:.2f}!",
            **{} if text else {"shape": "point", "width": "0.001", "style": "invis"},
        )
        return name

    for i, series in enumerate(chart.series):
        colour = series_colour(series.colour or 0)
        for ends in pairwise(np.array([series.x, series.y], float).T):
            if not np.isnan(ends).any():
                graph.edge(*(point(float(x) / top * _WIDTH, y * _ROW) for x, y in ends), color=colour, penwidth="1.5")
        if series.name:
            point(_WIDTH + 45, -i * _ROW, series.name, colour)
    for y, text in chart.y_ticks:
        point(-label_width(shortened(text, 50)) * 0.42 - 6, y * _ROW, shortened(text, 50))
    axis = -len(chart.y_ticks) * _ROW
    graph.edge(point(0, axis), point(_WIDTH, axis), color=MUTED)
    for share in np.linspace(0, 1, 5).tolist():
        point(share * _WIDTH, axis - 10, figure(float(f"{share * top:.3g}")), MUTED)
    point(_WIDTH / 2, axis - 26, f"{chart.x_label}. {chart.about}".strip(" ."), MUTED)
    write_dot(str(graph.source), path, source, "neato")
