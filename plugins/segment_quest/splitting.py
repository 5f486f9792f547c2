"""QUEST's proposal for each predictor, and its verdict on the best."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, cast

import msgspec
import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, SurrogateProposal
from segment_quest.candidates import candidate
from segment_quest.cells import Cells

_MOST_CELLS = 2_000_000  # in the tables of one block of nodes
_WORK_PER_ROW = 2  # a predictor takes many of numpy's passes, so threads pay at fewer rows
_UNDERSIZED = sg.Stop("the best split would leave a child too small (min_child)")


class QuestSettings(sg.Settings, frozen=True):
    alpha_split: Annotated[float, sg.about("The significance that a split needs.", gt=0, le=1)] = 0.05
    surrogates: Annotated[int, sg.about("The most surrogates to keep for each split.", ge=0)] = 5


def split(level: sg.LevelRows, settings: QuestSettings) -> sg.LevelProposals:
    classes, weights = level.task.classes, _class_weights(level)
    widths = (len(stack) * max(classes, stack.categories if stack.level == "nominal" else 0) for stack in level.stacks)
    step = max(1, _MOST_CELLS // (classes * max(widths, default=1)))
    blocks = [
        _split_block(replace(level, members=level.members[start : start + step]), weights, settings)
        for start in range(0, len(level.members), step)
    ]
    return sg.LevelProposals(
        np.concatenate([block.merit for block in blocks]),
        lambda node, predictor: blocks[node // step].proposal(node % step, predictor),
    )


def _class_weights(level: sg.LevelRows) -> Floats:
    """What a case of each class counts for in placing a cut: its prior over its share, times the cost of missing it."""
    task = level.task
    weights = np.ones(task.classes)
    if task.priors is not None:
        totals = np.bincount(level.outcome, level.frequency, task.classes)
        weights = task.priors / np.where(totals > 0, totals, np.inf)
    return weights if task.costs is None else weights * (task.costs.sum(1) - task.costs.diagonal())


def _split_block(level: sg.LevelRows, class_weights: Floats, settings: QuestSettings) -> sg.LevelProposals:
    cells = Cells.of(level)
    work = _WORK_PER_ROW * len(cells.rows)
    found = sg.in_parallel(lambda stack: candidate(cells, stack, class_weights), level.stacks, work)
    predictors = len(level.predictors)
    tests = predictors + sum(each.level != "nominal" for each in level.predictors)
    smaller_side = level.unstacked([each.smaller_side for each in found])
    location = level.unstacked([each.location.log_p + math.log(predictors) for each in found])
    spread = level.unstacked([(each.spread or each.location).log_p + math.log(tests) for each in found])
    has_spread = np.array([each.level != "nominal" for each in level.predictors], bool)
    # Spreads are consulted only where no predictor passes the first test.
    threshold = math.log(settings.alpha_split)
    passed = ((location < threshold) & (smaller_side > 0)).any(1, keepdims=True)
    by_spread = has_spread & ~passed & (spread < threshold)
    log_p = np.where(by_spread, spread, location)

    def proposal(node: int, predictor: int) -> sg.Proposal:
        stack, at = level.locate(node, predictor)
        own, adjusted = found[stack], float(log_p[node, predictor])
        test = own.spread if own.spread and by_spread[node, predictor] else own.location
        statistic, df, df2 = (float(figures[at]) for figures in (test.statistic, test.df, test.df2))
        groups = () if own.groups is None else own.groups[at, : level.predictors[predictor].categories]
        cuts = () if own.place is None else (own.cut(at, level.of(node, predictor).values),)
        stop = _UNDERSIZED if smaller_side[node, predictor] < level.task.min_child else None
        return sg.Proposal(-adjusted, groups, cuts, statistic, test.name, df, df2, adjusted, stop)

    return sg.LevelProposals(np.where(smaller_side > 0, -log_p, np.nan), proposal)


def judge(best: sg.Proposal, candidates: int, settings: QuestSettings) -> sg.Stop | None:
    return sg.Stop("no significant predictor") if best.log_p >= math.log(settings.alpha_split) else None


def surrogates(
    level: sg.LevelRows, child: Ints, chosen: Ints, settings: QuestSettings
) -> Sequence[Sequence[SurrogateProposal]]:
    if not settings.surrogates:
        return [()] * len(level.members)
    try:
        cart = cast(sg.Splitter, sg.find("splitter", "cart"))
    except sg.SegmentError as error:
        raise sg.SegmentError(f"QUEST takes its surrogates from CART. {error} Or set surrogates=0.") from None
    if cart.surrogates is None:
        return [()] * len(level.members)
    unweighted = replace(level, weight=None, task=replace(level.task, weighted=False))
    return cart.surrogates(
        unweighted, child, chosen, msgspec.convert({"surrogates": settings.surrogates}, cart.settings)
    )
