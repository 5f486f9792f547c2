"""Held-out quality against the number of segments, and what boosting would reach."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.arrays import sample_rows
from segment.base.errors import SegmentError
from segment.base.work import with_progress
from segment.columns.sample import Sample
from segment.outcomes.ranking import Ranking
from segment.outcomes.response import Response
from segment.outcomes.totals import Totals
from segment.registry.catalog import current
from segment.registry.configured import configure
from segment.registry.contracts import Grower
from segment.sources.folds import folds_of
from segment.sources.memory_counting import MemoryCounter
from segment.trees.fitting import Plan
from segment.trees.nodes import GrownTree
from segment.trees.row_search import predictors_of
from segment.trees.subtrees import Subtrees

_SIZES = (2, 3, 4, 6, 8, 10, 12, 16, 20)
_SPARE_LEVELS = 2
_ROWS_FOR_A_SMALL_TREE = 30_000


class Tried(NamedTuple):
    """In one fold: the loss with no tree, and by size the leaves' training and held-out sums."""

    baseline: float
    leaves: dict[int, tuple[Totals, Totals]]


class Sizes:
    """Each fold's best tree of each size, as its training rows judge, on the rows held out from it."""

    def __init__(self, tree: GrownTree, plan: Plan, sample: Sample, asked: bool) -> None:
        self.tree, self.plan, self.baseline = tree, plan, 0.0
        wanted = asked or len(sample) <= _ROWS_FOR_A_SMALL_TREE or not _is_wide(tree)  # else it would triple the wait
        self.smaller = [size for size in _SIZES if wanted and size < len(tree.leaves)]
        self.leaves: dict[int, list[tuple[Totals, Totals]]] = defaultdict(list)

    def add(self, tried: Tried) -> None:
        self.baseline += tried.baseline
        for size, pair in tried.leaves.items():
            self.leaves[size].append(pair)

    def tried(self, grown: GrownTree, actual: Totals, training: Sample, held_out: Sample) -> Tried:
        whole = {len(self.tree.leaves): (grown.totals[grown.leaves], actual[grown.leaves])}
        found = Tried(grown.response.loss(grown.totals[:1], actual[:1])[0, 0], whole)
        if not self.smaller:
            return found
        if _is_wide(grown):  # wide splits spend leaves fast
            grown = self._two_way(training)
            actual = grown.totals_on(held_out, actual.centre[0])
        subtrees = Subtrees(grown, self.smaller[-1])
        for size in self.smaller:
            ends = np.array(subtrees.leaves(size))
            found.leaves[size] = grown.totals[ends], actual[ends]
        return found

    def _two_way(self, rows: Sample) -> GrownTree:
        if len(rows) > _ROWS_FOR_A_SMALL_TREE:
            part = rows.take(sample_rows(len(rows), _ROWS_FOR_A_SMALL_TREE))
            rows = replace(part, fraction=rows.fraction * part.cases / rows.cases)
        depth = self.plan.options.max_depth or math.ceil(math.log2(self.smaller[-1])) + _SPARE_LEVELS
        return self.plan.growth(MemoryCounter(rows, self.tree.response)).greedy(depth, max_groups=2)

    def result(self) -> list[tuple[int, float]]:
        found = {size: _quality(self.tree.response, self.leaves[size], self.baseline) for size in sorted(self.leaves)}
        return [(size, quality) for size, quality in found.items() if quality is not None]


def _is_wide(tree: GrownTree) -> bool:
    return any(len(node.children) > 2 for node in tree.nodes)


def _quality(response: Response, leaves: list[tuple[Totals, Totals]], baseline: float) -> float | None:
    if response.quality.figure:
        return response.assess(leaves).get(response.quality.figure)
    return float(1 - sum(response.loss(*pair)[:, 0].sum() for pair in leaves) / baseline) if baseline else None


def ceiling_of(plan: Plan, response: Response, sample: Sample, folds: int, seed: int) -> float | None:
    """On the folds of the validation: the AUC, or the share of variation explained."""
    able = [entry.method for entry in current().entries("grower") if getattr(entry.method, "ceiling", None)]
    if not (names := [method.name for method in able if response.name in (method.outcomes or ())]):
        raise SegmentError(f"No installed grower has a ceiling for the outcome {response.name!r}. Leave ceiling= out.")
    grower, aucs, squares = configure(Grower, names[0], {}), [], np.zeros(2)
    assert grower.method.ceiling is not None
    for training, held_out in with_progress(folds_of(sample, folds, seed), "Boosting: fold", folds):
        growth = plan.growth(MemoryCounter(training, response))
        if (guess := grower.guarded(grower.method.ceiling, growth, predictors_of(held_out))) is None:
            return None
        weight, outcome = held_out.weights, held_out.outcome
        if (event := response.setup.event) is None:
            mean = np.average(training.outcome, weights=training.weights)
            squares += [weight @ (outcome - guess) ** 2, weight @ (outcome - mean) ** 2]
        elif ranking := Ranking.of(guess[:, event], weight * (outcome == event), weight):
            aucs.append(ranking.auc)
    return float(np.mean(aucs)) if aucs else float(1 - squares[0] / squares[1]) if squares[1] else None
