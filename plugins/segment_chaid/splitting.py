"""CHAID's proposal for each predictor, and its verdict on the best."""

import math
from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Configured, Floats
from segment_chaid.bonferroni import log_groupings
from segment_chaid.merging import Merging

_MERGER = sg.about("The way to group categories; `segment methods` lists them.")
_WITHHELD = (
    "a split that passes SPSS's rule was withheld, since among so many predictors and groupings it could be "
    'chance. adjust="spss" (--adjust spss) keeps it.'
)


class ChaidSettings(sg.Settings, frozen=True):
    alpha_split: Annotated[float, sg.about("The significance that a split needs.", gt=0, le=1)] = 0.05
    adjust: Annotated[
        Literal["full", "spss", "none"],
        sg.about("Correct for the groupings and the predictors tried (full), the groupings only (spss), or neither."),
    ] = "full"
    test: Annotated[Literal["pearson", "likelihood_ratio"], sg.about("The chi-square test for a nominal target.")] = (
        "pearson"
    )
    merger: Annotated[str, _MERGER] = "kass"


class ExhaustiveSettings(ChaidSettings, frozen=True):
    merger: Annotated[str, _MERGER] = "exhaustive"


def split(tables: sg.CountTables, settings: ChaidSettings, merger: Configured[sg.Merger]) -> sg.Proposals:
    assert tables.task.association is not None
    test = tables.task.association(settings.test)
    if tables.to_beat is None or tables.ordered.all():
        return _split(tables, settings, merger, test)
    ceiling = _most_merit(tables, settings, merger.method, test)
    hopeful = np.flatnonzero(tables.ordered | (ceiling + 1e-6 * (1 + np.abs(ceiling)) >= tables.to_beat))
    figures, groups = np.full((5, len(tables)), np.nan), np.zeros(tables.cells.shape[:2], np.intp)
    if len(hopeful):
        found = _split(tables.take(hopeful), settings, merger, test)
        figures[:, hopeful] = found.merit, found.statistic, found.df, found.df2, found.log_p
        groups[hopeful, : found.groups.shape[1]] = found.groups
    return sg.Proposals(figures[0], groups, figures[1], test.name, *figures[2:])


def _most_merit(tables: sg.CountTables, settings: ChaidSettings, merger: sg.Merger, test: sg.Association) -> Floats:
    """What no grouping of a nominal predictor can exceed. Ruling a tall table out saves its many merges.

    Merging never strengthens the association, and I categories have at least r^(I - r) groupings into r.
    """
    size, groups = tables.size[:, None], np.arange(2.0, tables.cells.shape[1] + 1)
    possible = groups <= np.minimum(size, tables.task.cases(tables.cells).sum(1)[:, None] / tables.task.min_child + 1)
    multiplier: Floats | float = 0.0 if settings.adjust == "none" else (size - groups) * np.log(groups)
    if settings.adjust == "spss" and merger.log_comparisons:
        multiplier = merger.log_comparisons(tables)[:, None]
    least = test.least_log_p(tables.cells, np.where(possible, groups, 1)) + multiplier
    return np.asarray(-least.min(1, where=possible, initial=np.finfo(float).max))


def _split(
    tables: sg.CountTables, settings: ChaidSettings, merger: Configured[sg.Merger], test: sg.Association
) -> sg.Proposals:
    task = tables.task
    merging = Merging(tables, test, sg.merge_categories(merger, tables.without_floating(), test))
    _float_missing(merging, test)
    merging.run(1, small_only=True)
    if task.max_groups:
        merging.run(task.max_groups)

    groups = merging.alive.sum(1)
    statistic, df, df2, log_p = test.run(merging.grouped())
    shown = guarded = log_p
    if settings.adjust != "none":
        shown = guarded = log_p + log_groupings(tables, groups)
        if merger.method.log_comparisons:
            # Exhaustive CHAID's multiplier is far below the number of groupings when categories are many, and alone it
            # lets noise through. The default therefore ranks and judges by the larger of the two.
            shown = log_p + merger.method.log_comparisons(tables)
            guarded = np.maximum(guarded, shown) if settings.adjust == "full" else shown
    return sg.Proposals(np.where(groups > 1, -guarded, np.nan), merging.leaders, statistic, test.name, df, df2, shown)


def _float_missing(merging: Merging, test: sg.Association) -> None:
    """Missing values join the group most like them, unless the table is more significant with them apart."""
    tables = np.flatnonzero(merging.tables.floating)
    if not len(tables):
        return
    floater, each = merging.floater[tables], np.arange(len(tables))
    similarity = test.similarity(merging.cells[:, tables, floater][:, :, None], merging.cells[:, tables])
    nearest = np.where(merging.alive[tables] & (merging.positions < floater[:, None]), similarity, -np.inf).argmax(1)
    apart = merging.grouped(tables)
    joined = apart.copy()
    joined[each, nearest] += joined[each, floater]
    joined[each, floater] = 0
    join = (test.log_p(joined) <= test.log_p(apart)) & (merging.alive[tables].sum(1) > 2)
    merging.join(tables[join], nearest[join], floater[join])


def judge(best: sg.Proposal, candidates: int, settings: ChaidSettings) -> sg.Stop | None:
    threshold = math.log(settings.alpha_split)
    if min(best.log_p, 0) > threshold:
        return sg.Stop("no significant split")
    if settings.adjust == "full" and -best.merit > threshold - math.log(candidates):
        return sg.Stop("split withheld: it could be chance", _WITHHELD)
    return None
