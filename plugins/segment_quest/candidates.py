"""The tests and the split in each node of a stack of predictors."""

from dataclasses import dataclass

import numpy as np

import segment as sg
from segment_quest.cells import Cells, Moments
from segment_quest.discriminant import HAIR, boundary, coordinates
from segment_quest.selection import Tested, anova, levene, pearson

_LARGEST = 1e300  # differences between values up to this size cannot overflow


@dataclass(frozen=True)
class Candidate:
    location: Tested  # do the classes differ in their means, or in their categories?
    spread: Tested | None
    smaller_side: sg.Floats  # in cases; 0 where the predictor cannot split the node
    cuts: sg.Floats | None = None
    groups: sg.Ints | None = None


def candidate(cells: Cells, stack: sg.Stack, class_weights: sg.Floats) -> Candidate:
    cells = cells.stacked(stack)
    values = stack.values.take(cells.rows)
    if (missing := np.isnan(values)).any():
        cells, values = cells.only(~missing), values[~missing]
    if stack.level == "nominal":
        return _by_groups(cells, values.astype(np.intp), stack.categories, class_weights)
    return _by_cut(cells, values, class_weights)


def _by_cut(cells: Cells, values: sg.Floats, class_weights: sg.Floats) -> Candidate:
    scaled, origin, width = _scaled(cells, _finite(cells, values))
    moments = cells.moments(scaled)
    point, above, smaller = _divide(cells, scaled, moments, class_weights)
    # Scaling back rounds, which must not carry the cut past a value.
    low, high = cells.greatest(np.where(above, -np.inf, values)), cells.least(np.where(above, values, np.inf))
    with np.errstate(over="ignore"):
        cuts = np.clip(origin + point * width, low, np.nextafter(high, low))
    return Candidate(anova(moments), levene(cells, scaled, moments), smaller, cuts=cuts)


def _by_groups(cells: Cells, codes: sg.Ints, categories: int, class_weights: sg.Floats) -> Candidate:
    counts = cells.crosstab(codes, max(categories, 1))
    node = cells.from_nodes(np.arange(len(counts)))
    scaled, _, _ = _scaled(cells, coordinates(counts)[node, codes])
    _, above, smaller = _divide(cells, scaled, cells.moments(scaled), class_weights)
    groups = np.full((len(counts), categories), -1, np.int8)
    groups[node, codes] = above
    return Candidate(pearson(counts), None, smaller, groups=groups)


def _divide(
    cells: Cells, scaled: sg.Floats, moments: Moments, class_weights: sg.Floats
) -> tuple[sg.Floats, sg.Flags, sg.Floats]:
    """Each node's boundary, the rows above it, and the cases on its smaller side."""
    point = boundary(moments, class_weights)
    above = scaled > cells.from_nodes(point + HAIR)
    return point, above, np.minimum(*(cells.total(side.astype(float)).sum(1) for side in (above, ~above)))


def _scaled(cells: Cells, values: sg.Floats) -> tuple[sg.Floats, sg.Floats, sg.Floats]:
    """The values from 0 to 1 in each node, so that neither offset nor unit matters, with the origins and widths."""
    origin, width = _extent(cells.least(values), cells.greatest(values))
    return (values - cells.from_nodes(origin)) / cells.from_nodes(width), origin, width


def _finite(cells: Cells, values: sg.Floats) -> sg.Floats:
    """An infinity has no mean, so it counts as lying one range beyond the node's finite values."""
    usual = np.abs(values) <= _LARGEST
    if usual.all():
        return values
    kept = cells.only(usual)
    origin, width = _extent(kept.least(values[usual]), kept.greatest(values[usual]))
    return np.asarray(np.clip(values, cells.from_nodes(origin - width), cells.from_nodes(origin + 2 * width)))


def _extent(low: sg.Floats, high: sg.Floats) -> tuple[sg.Floats, sg.Floats]:
    origin = np.where(low <= high, low, 0)
    return origin, np.where(low < high, high - origin, np.maximum(np.abs(origin), 1))
