"""The log-rank test: from scores for the search, and exactly for the split that is shown.

Competing exits count as censored here, which makes it the test of the cause-specific hazard.
"""

import numpy as np

import segment as sg
from segment.plugin import Floats, Significance, log_chi_square
from segment_time.curves import EVENT, LifeTables, ratio


def event_variance(tables: LifeTables) -> Floats:
    """The variance of the weight that has the event at each time; hypergeometric, if there are no weights."""
    hazard, events, n = tables.hazard, tables.squared_weight[:, EVENT], tables.at_risk
    spread = events * (1 - hazard) ** 2 + (tables.squared_weight_at_risk - events) * hazard**2
    return spread * n / np.maximum(n - 1, 1)


def scores_of(nodes: LifeTables) -> tuple[Floats, Floats]:
    """For a case that ends at each time: the events expected of it in its node, and their variance."""
    return nodes.hazard.cumsum(1), ratio(event_variance(nodes), nodes.squared_weight_at_risk).cumsum(1)


class ScoreTest(sg.Association):
    """Peto's form, for cells of cases, observed events, expected events and variance. It errs on the safe side.

    With weights, the observed and expected events come again with the weights squared.
    """

    name = "log-rank"

    def _statistic(self, cells: Floats) -> tuple[Floats, Floats]:
        _, observed, expected, variance = cells[:4]
        if len(cells) > 4:  # a group whose few events happen to weigh heavily is less sure than its weights suggest
            heavy = ratio(cells[4] * expected, cells[5] * observed)
            usual = ratio(cells[4].sum(0) * expected.sum(0), cells[5].sum(0) * observed.sum(0))
            variance = variance * np.maximum(ratio(heavy, usual), 1)
        weight, relative = np.where(variance > 0, ratio(expected**2, variance), 0), ratio(observed, expected)
        mean = ratio((weight * relative).sum(0), weight.sum(0))
        spread = (weight * (relative - mean) ** 2).sum(0)
        return ratio(spread, ratio(observed.sum(0), expected.sum(0))), np.maximum((weight > 0).sum(0) - 1.0, 0)

    def test(self, cells: Floats) -> Significance:
        statistic, df = self._statistic(cells)
        return Significance(statistic, df, df * np.nan, log_chi_square(statistic, df))

    def similarity(self, first: Floats, second: Floats) -> Floats:
        """Every pair has one degree of freedom, so the statistic itself ranks them."""
        return -self._statistic(np.stack(np.broadcast_arrays(first, second), axis=1))[0]

    def similarity_at(self, p: float) -> float:
        from scipy.special import chdtri

        return -float(chdtri(1, p))


def exact_test(groups: LifeTables) -> tuple[float, int]:
    """The k-sample statistic and its degrees of freedom."""
    parts = (groups.cases, groups.weight, groups.squared_weight)
    node = LifeTables(*(part.sum(0, keepdims=True) for part in parts))
    at = np.flatnonzero(node.hazard[0])
    share = groups.weight_at_risk[:, at] / node.weight_at_risk[:, at]
    of_squares = groups.squared_weight_at_risk[:, at] / node.squared_weight_at_risk[:, at]
    gap, variance = groups.weight[:, EVENT].sum(1) - share @ node.weight[0, EVENT, at], event_variance(node)[0, at]
    cross = (of_squares * variance) @ share.T
    covariance = np.diag(of_squares @ variance) - cross - cross.T + (share * variance) @ share.T
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-11 * variance.sum()
    return float(((gap @ vectors[:, kept]) ** 2 / values[kept]).sum()), int(kept.sum())
