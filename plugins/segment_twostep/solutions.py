"""Step two, by SPSS's rule or by ours for groups that stand well apart, and the choice between them.

SPSS adds a column's whole variance to each cluster's, so a number can gain at most ln(2)/2 a row, however clean its
gaps. It charges nothing for saying which cluster a row is in, so any split on a category gains up to ln(2) a row, even
if the category is noise. The rule "separated" adds a hundredth of the variance and makes that charge.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_twostep.layout import Layout
from segment_twostep.merging import Hierarchy, merge, reduced
from segment_twostep.placing import Placer
from segment_twostep.selection import Selection, choose_k, drops
from segment_twostep.settings import TwoStepSettings
from segment_twostep.subclusters import Distinct, subclusters

_MAGNIFICATION = 10.0
_GROUPS = 60  # shares count only from here up; among single rows they would let one cluster swallow the rest
_CLEAR_DROP = 4.0
_ROWS_TO_COMPARE = 5_000
_SAME_ROWS = 0.995


@dataclass(frozen=True)
class Solution:
    layout: Layout
    hierarchy: Hierarchy
    selection: Selection
    own_k: int | None  # None if the rule has no firm answer

    @property
    def rule(self) -> str:
        return "separated" if self.hierarchy.shares else "spss"

    def labels(self, values: Floats, k: int) -> Ints:
        return Placer(self.layout, self.hierarchy.cut(k)).closest(values)[0]


def solve(layout: Layout, distinct: Distinct, most: int, request: sg.Request, settings: TwoStepSettings) -> Solution:
    """Left to itself, it departs from SPSS only when our rule has a firm answer that is different."""
    max_k = max(request.max_k, request.k or 1)
    if settings.rule == "separated":
        if layout.euclidean:
            raise sg.SegmentError("rule='separated' needs the log-likelihood distance. Leave out one of the two.")
        return _separated(layout, distinct, most, max_k)
    by_spss = partial(_by_spss, layout, distinct, most, max_k, settings.criterion)
    if settings.rule == "spss" or layout.euclidean:
        return by_spss()
    rules = [by_spss, partial(_separated, layout, distinct, most, max_k)]
    spss, ours = sg.in_parallel(lambda rule: rule(), rules, min(most, len(distinct.values)) ** 2 * len(layout.order))
    if ours.own_k is None or ours.own_k < (request.k or 1):
        return spss
    k = request.k or ours.own_k
    if k != (request.k or spss.own_k):
        return ours
    some = distinct.values[:_ROWS_TO_COMPARE]
    return spss if _alike(spss.labels(some, k), ours.labels(some, k), k) else ours


def _by_spss(layout: Layout, distinct: Distinct, most: int, max_k: int, criterion: str) -> Solution:
    hierarchy = merge(layout, subclusters(layout, distinct, most))
    selection = Selection.of(layout, hierarchy, max_k)
    return Solution(layout, hierarchy, selection, choose_k(selection.criteria[criterion], selection.ratios))


def _separated(layout: Layout, distinct: Distinct, most: int, max_k: int) -> Solution:
    layout = layout.magnified(_MAGNIFICATION)
    groups = reduced(layout, subclusters(layout, distinct, most), max(_GROUPS, 2 * max_k))
    hierarchy = merge(layout, groups, shares=True)
    selection, gains = Selection.of(layout, hierarchy, max_k), hierarchy.losses[::-1]
    # Chance gains in a sample are scaled up with its rows, so BIC's price for a cluster must be too.
    price = max(selection.price, 1.0) * distinct.out_of / len(distinct.values)
    selection = selection.with_drops(drops(gains, price)[:max_k])
    if not ((gains - price).cumsum() > 0).any():
        return Solution(layout, hierarchy, selection, 1)
    clear = np.flatnonzero(selection.ratios > _CLEAR_DROP)
    return Solution(layout, hierarchy, selection, int(clear[-1]) + 1 if len(clear) else None)


def _alike(first: Ints, second: Ints, k: int) -> bool:
    table = np.bincount(first * k + second, minlength=k * k).reshape(k, k)
    return bool(min(table.max(0).sum(), table.max(1).sum()) >= _SAME_ROWS * len(first))
