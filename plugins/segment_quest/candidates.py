"""The tests and the split in each node of a stack of predictors."""

from dataclasses import dataclass

import numpy as np

from segment.plugin import Flags, Floats, Ints, Stack
from segment_quest.cells import Cells, Moments
from segment_quest.discriminant import HAIR, boundary, coordinates
from segment_quest.selection import Tested, anova, levene, pearson

_LARGEST = 1e300  # differences between values up to this size cannot overflow


@dataclass(frozen=True)
class Candidate:
    location: Tested  # do the classes differ in their means, or in their categories?
    spread: Tested | None
    smaller_side: Floats  # in cases; 0 where the predictor cannot split the node
    place: Floats | None = None  # for each node: the boundary among the scaled values, their origin and width
    groups: Ints | None = None

    def cut(self, node: int, values: Floats) -> float:
        """The boundary among the node's own values. Scaling back rounds, which must not carry it past one."""
        assert self.place is not None
        point, origin, width = self.place[node]
        with np.errstate(over="ignore"):
            above = (values - origin) / width > point + HAIR
            low, high = values.max(where=~above, initial=-np.inf), values.min(where=above, initial=np.inf)
            return float(np.clip(origin + point * width, low, np.nextafter(high, low)))


def candidate(cells: Cells, stack: Stack, class_weights: Floats) -> Candidate:
    cells = cells.stacked(stack)
    if stack.level == "nominal":
        return _by_groups(cells.crosstab(stack.codes.take(cells.rows), max(stack.categories, 1)), class_weights)
    values = stack.values.take(cells.rows)
    if (missing := np.isnan(values)).any():
        cells, values = cells.only(~missing), values[~missing]
    return _by_cut(cells, values, class_weights)


def _by_cut(cells: Cells, values: Floats, class_weights: Floats) -> Candidate:
    scaled, origin, width = _scaled(cells, values)
    moments = cells.moments(scaled)
    point, _, smaller = _divide(cells, scaled, moments, class_weights)
    return Candidate(anova(moments), levene(cells, scaled, moments), smaller, np.column_stack([point, origin, width]))


def _by_groups(counts: Floats, class_weights: Floats) -> Candidate:
    """Each filled cell of the tables stands for its rows."""
    node, _, codes = counts.nonzero()
    cells = Cells(codes, np.count_nonzero(counts, axis=2), counts[counts > 0])
    scaled, _, _ = _scaled(cells, coordinates(counts)[node, codes])
    _, above, smaller = _divide(cells, scaled, cells.moments(scaled), class_weights)
    groups = np.full((len(counts), counts.shape[2]), -1, np.int8)
    groups[node, codes] = above
    return Candidate(pearson(counts), None, smaller, groups=groups)


def _divide(cells: Cells, scaled: Floats, moments: Moments, class_weights: Floats) -> tuple[Floats, Flags, Floats]:
    """Each node's boundary, the rows above it, and the cases on its smaller side."""
    point = boundary(moments, class_weights)
    above = scaled > cells.from_nodes(point + HAIR)
    upper = cells.total(above.astype(float)).sum(1)
    # With fractional frequencies, a difference could leave a trace of an empty side.
    lower = cells.n.sum(1) - upper if cells.frequency is None else cells.total((~above).astype(float)).sum(1)
    return point, above, np.minimum(lower, upper)


def _scaled(cells: Cells, values: Floats) -> tuple[Floats, Floats, Floats]:
    """The values from 0 to 1 in each node, so that neither offset nor unit matters, with the origins and widths."""
    low, high = cells.least(values), cells.greatest(values)
    if low.min() < -_LARGEST or high.max() > _LARGEST:
        values = _finite(cells, values)
        low, high = cells.least(values), cells.greatest(values)
    origin, width = _extent(low, high)
    scaled = values - cells.from_nodes(origin)
    scaled /= cells.from_nodes(width)
    return scaled, origin, width


def _finite(cells: Cells, values: Floats) -> Floats:
    """An infinity has no mean, so it counts as lying one range beyond the node's finite values."""
    usual = np.abs(values) <= _LARGEST
    kept = cells.only(usual)
    origin, width = _extent(kept.least(values[usual]), kept.greatest(values[usual]))
    return np.asarray(np.clip(values, cells.from_nodes(origin - width), cells.from_nodes(origin + 2 * width)))


def _extent(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    origin = np.where(low <= high, low, 0)
    return origin, np.where(low < high, high - origin, np.maximum(np.abs(origin), 1))
