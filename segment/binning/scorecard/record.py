"""All that is saved of a scorecard."""

import math
from typing import Annotated

import msgspec
import numpy as np

from segment.base.arrays import Array, Floats
from segment.binning.record import BinningRecord
from segment.registry.settings import Settings, about


class ScorecardSettings(Settings, frozen=True):
    points: Annotated[float, about("The score at the odds below.", ge=-1e6, le=1e6)] = 600
    odds: Annotated[float, about("The odds against the event at that score, as so many to 1.", ge=1e-6, le=1e6)] = 50
    pdo: Annotated[float, about("The points that double the odds.", ge=5, le=1e5)] = 20
    min_iv: Annotated[float, about("Drop a column whose information value is below this.", ge=0)] = 0.02
    max_correlation: Annotated[
        float, about("Drop the weaker of two columns whose weights of evidence correlate more than this.", gt=0, le=1)
    ] = 0.8

    @property
    def log_odds(self) -> tuple[float, float]:
        """Against the event: at a score of 0, and for each point."""
        slope = math.log(2) / self.pdo
        return math.log(self.odds) - slope * self.points, slope

    def chance(self, score: Array) -> Floats:
        level, slope = self.log_odds
        return np.asarray(np.exp(-np.logaddexp(0, level + slope * score)))


class Characteristic(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A column of the card."""

    place: int  # among the binned columns
    coefficient: float
    points: list[int]  # for each bin, and then for a newly missing and an unseen value


class Performance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """On some rows. Lists follow bands of about a tenth of them, from the lowest scores."""

    method: str  # of holding them out; empty for the rows that it was fitted on
    n: float
    auc: float
    ks: float
    lowest: list[int]
    highest: list[int]
    cases: list[float]
    events: list[float]  # in cases
    rate: list[float]
    predicted: list[float]
    gains: list[float]
    roc: list[float]


class ScorecardRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    binning: BinningRecord
    settings: ScorecardSettings
    characteristics: list[Characteristic]
    dropped: dict[str, str]  # why, by column
    training: Performance
    notes: list[str] = []
    held_out: Performance | None = None

    def __post_init__(self) -> None:
        columns = self.binning.columns
        if not all(
            0 <= c.place < len(columns) and len(c.points) == len(columns[c.place].outcomes) + 2
            for c in self.characteristics
        ):
            raise ValueError("the points do not fit the bins")
