"""A splitter that takes rows, on lazy data: it gets a few weighted rows for each fine bin of each predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from segment.base.arrays import Flags, Floats
from segment.columns.divisions import Test
from segment.outcomes.response import Response
from segment.outcomes.totals import Totals
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.registry.inputs import Task
from segment.registry.proposals import LevelProposals, Proposal
from segment.registry.rows import LevelRows, Predictor, stacks_of
from segment.sources.counting import Counter
from segment.trees.count_search import TableSearch
from segment.trees.search import Offers

FINE_BINS = 255


class FineBinSearch(TableSearch):
    def __init__(self, counter: Counter, splitter: Configured[Splitter], task: Task, response: Response) -> None:
        super().__init__(counter, splitter, task, FINE_BINS)
        self.response = response

    def offers(self, members: Sequence[Any], totals: Totals, only_best: bool = False) -> Offers:
        centres = self.counter.centres(totals)
        found = [self._proposals(p, table, centres) for p, table in enumerate(self.counter.tables(members, totals))]
        merit = np.array([offers.merit[:, 0] for offers, _ in found]).T.reshape(len(members), len(found))

        def proposal(node: int, predictor: int) -> Proposal:
            return found[predictor][0].proposal(node, 0)

        def test(node: int, predictor: int) -> Test:
            offer, codes = proposal(node, predictor), np.flatnonzero(found[predictor][1][node, :-1])
            child = np.asarray(offer.groups)[codes] if len(offer.groups) else np.searchsorted(offer.cuts, codes)
            return self.test_of(predictor, Proposal(offer.merit, child), codes)

        return Offers(merit, (~np.isnan(merit)).sum(1), proposal, test)

    def _proposals(self, predictor: int, cells: Floats, centres: Floats) -> tuple[LevelProposals, Flags]:
        task, root, (nodes, size, width) = self.task, self.response.root, cells.shape
        # The closed nodes' cases come too, since priors and improvements are shares of all the cases.
        closed = np.maximum(root.cells[0, :width] - cells.sum((0, 1)), 0)
        closed *= task.cases(closed) > 1e-9 * root.n[0]
        row, outcome, frequency, weight = self.response.weighted_rows(np.vstack([cells.reshape(-1, width), closed]))
        node, code = np.divmod(row, size)
        outcome = outcome + np.append(centres, root.centre)[node] if self.response.centred else outcome
        level = "nominal" if self.columns[predictor].level == "nominal" else "ordinal"
        values = Predictor(np.where(code == size - 1, np.nan, code), level, size - 1)  # type: ignore[arg-type]
        members = [np.flatnonzero(node == i) for i in range(nodes)]
        place = np.where(node < nodes, node, -1).astype(np.int32)
        rows = LevelRows([values], stacks_of([values]), members, place, outcome, frequency, weight, task)
        return self.splitter(rows), task.cases(cells) > 0
