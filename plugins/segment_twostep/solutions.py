"""Step two: SPSS's clusters, or those that valleys divide, and the choice between them.

SPSS adds a column's whole variance to each cluster's, and takes the columns as independent. So it will split on a
category that is pure noise, or slice a long cluster, rather than cut at a gap.
"""

from dataclasses import dataclass, replace

import segment as sg
from segment.plugin import Discriminant, Floats, Ints, ValleySearch
from segment_twostep.layout import Layout
from segment_twostep.merging import Hierarchy
from segment_twostep.placing import Placer
from segment_twostep.selection import Selection, choose_k
from segment_twostep.settings import TwoStepSettings

_BY_SPSS = "SPSS's rule chose k: where the ratio of distances is large, and the criterion still falls well."
_BY_VALLEYS = "k is that of the best-fitting mixture in which the cases thin out between every two clusters."
_LEAST_EXPLAINED = 2 / 3  # of what SPSS's clusters explain
_DEEP = 2 / 3  # the fall in density


@dataclass(frozen=True)
class Solution:
    k: int
    rule: str
    reason: str
    selection: Selection
    discriminant: Discriminant | None = None


def solve(
    layout: Layout, hierarchy: Hierarchy, rows: sg.Points, request: sg.Request, settings: TwoStepSettings
) -> Solution:
    selection = Selection.of(layout, hierarchy, max(request.max_k, request.k or 1))
    k = request.k or choose_k(selection.criteria[settings.criterion], selection.ratios)
    spss = Solution(k, "spss", _BY_SPSS, selection)
    if settings.rule == "separated" and layout.euclidean:
        raise sg.SegmentError("rule='separated' needs the log-likelihood distance. Leave out one of the two.")
    if settings.rule == "spss" or layout.euclidean or (request.k or request.max_k) == 1:
        return spss

    def cut(values: Floats, k: int) -> Ints:
        return Placer(layout, hierarchy.cut(k)).closest(values)[0]

    search, named = ValleySearch(rows, request, cut), settings.rule == "separated"
    spss = replace(spss, selection=replace(selection, valleys=search.table()))
    if found := search.best(divided=not (named and request.k)):
        # A shallow valley in a corner of the data is real, but would make a poor segmentation.
        k = len(found.means)
        ours, theirs = (search.explained(each) for each in (found.place(search.values), cut(search.values, k)))
        is_deep = search.table().filter(k=k)["valley"][0] > _DEEP
        if named or is_deep or ours >= _LEAST_EXPLAINED * theirs:
            return Solution(k, "separated", _BY_VALLEYS, spss.selection, found)
        return replace(
            spss, reason=f"Valleys divide {k} clusters (rule='separated'), but they explain little. {_BY_SPSS}"
        )
    if request.k or (not named and search.has_related_columns()):
        if not request.k and selection.criteria[settings.criterion].argmin() + 1 == len(rows):
            return replace(spss, k=len(rows), reason="The cases are a few patterns, and each is a cluster.")
        return replace(spss, reason=f"No mixture has a valley between every two clusters. {_BY_SPSS}")
    reason = "No valley divides the cases" + ("" if named else " and no two columns are related") + ", so k is 1."
    return Solution(1, "separated", reason, spss.selection)
