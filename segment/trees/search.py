"""What the grower asks of a search: the splitter's offers for some nodes, and the nodes divided."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from segment.base.arrays import Floats, Ints
from segment.columns.divisions import Test
from segment.outcomes.totals import Totals
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.registry.proposals import Proposal
from segment.sources.counting import Division

_TIE = 1e-9


@dataclass(frozen=True)
class Offers:
    merit: Floats  # nodes x predictors; NaN where there is no proposal
    varying: Ints  # for each node, the predictors that have more than one value in it
    proposal: Callable[[int, int], Proposal]
    test: Callable[[int, int], Test]

    def best(self, node: int) -> int | None:
        """The predictor of greatest merit. Of those that differ only by rounding, the first listed wins."""
        merit = self.merit[node]
        top = float(np.fmax.reduce(merit, initial=np.nan))
        if math.isnan(top):
            return None
        return int((merit >= (top if math.isinf(top) else top - _TIE * abs(top))).argmax())


class Search(Protocol):
    """How a splitter gets to see the rows."""

    def offers(self, members: Sequence[Any], totals: Totals, only_best: bool = False) -> Offers:
        """With `only_best`, an offer that cannot be its node's best may be left out."""

    def divide(self, members: Sequence[Any], tests: Sequence[Test]) -> list[Division]: ...


def checked_merit(splitter: Configured[Splitter], proposal: object, column: str) -> float:
    """A NaN would quietly take the predictor out of the running."""
    if not isinstance(proposal, Proposal):
        raise splitter.fault("must return None or a Proposal")
    if math.isnan(proposal.merit) or np.isnan(np.asarray(proposal.cuts, float)).any():
        raise splitter.fault(f"gave NaN as a merit or a cut for {column!r}; return None where there is no split")
    return proposal.merit
