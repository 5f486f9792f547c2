"""Step one: from the rows to a few hundred summaries, in a way that their order cannot change."""

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_twostep.layout import Layout
from segment_twostep.merging import reduced
from segment_twostep.placing import Placer

_GROWTH = 4  # each batch multiplies the rows seen by this


def subclusters(layout: Layout, rows: sg.Points, most: int) -> Floats:
    """The first rows are a subcluster each. Before each further batch the closest subclusters merge until half are
    left. The rows of the batch that fit worst then fill the free places, and the others join their closest.
    """
    sg.require_memory(
        8 * most * (8 * layout.height + most),
        "TwoStep's subclusters",
        "Use fewer subclusters or clusters, or leave out the columns with most categories.",
    )
    values, frequency = rows.values, rows.cases
    start, half = min(most, len(values)), most // 2
    totals = layout.summarize(layout.rows(values[:start]), frequency[:start], np.arange(start), start)
    while start < len(values):
        batch, totals = slice(start, _GROWTH * start), reduced(layout, totals, half)
        groups, distances = Placer(layout, totals).closest(values[batch])
        worst = np.argsort(-distances * frequency[batch], kind="stable")[: most - half]
        groups[worst] = half + np.arange(len(worst))
        added = layout.summarize(layout.rows(values[batch]), frequency[batch], groups, half + len(worst))
        added[:, :half] += totals
        totals, start = added, batch.stop
    return totals
