"""Dividing a sample for cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Ints, are_counts, code_type
from segment.base.errors import SegmentError
from segment.columns.sample import Sample

MOST_FOLDS = 100
_USUAL_FOLDS = 10


def fold_count(sample: Sample, folds: int | None = None) -> int:
    """As given, or else ten."""
    if not isinstance(folds, int | np.integer | None):
        raise SegmentError(f"folds must be a whole number, not {folds!r}. To validate on other rows, give test=.")
    most = max(2, min(MOST_FOLDS, int(_units(sample).sum())))
    if folds is not None and not 2 <= folds <= most:
        raise SegmentError(f"folds must be a whole number from 2 to {most}, not {folds!r}.")
    return min(_USUAL_FOLDS, most) if folds is None else int(folds)


def _units(sample: Sample) -> Ints:
    counted = sample.frequency is not None and are_counts(sample.frequency)
    return np.maximum(sample.frequencies.round(), 1).astype(np.int64) if counted else np.ones(len(sample), np.int64)


class Fold(NamedTuple):
    held: Ints  # of each row's units
    units: Ints

    @property
    def training_rows(self) -> Ints:
        return np.flatnonzero(self.held < self.units)

    def of(self, sample: Sample) -> tuple[Sample, Sample]:
        """The training rows, and those held out."""
        return self._part(sample, self.units - self.held), self._part(sample, self.held)

    def _part(self, sample: Sample, units: Ints) -> Sample:
        part = sample.take(rows := np.flatnonzero(units > 0))
        if part.frequency is not None:
            part = replace(part, frequency=part.frequency * (units[rows] / self.units[rows]))
        return replace(part, fraction=sample.fraction * min(part.cases / sample.cases, 1))


def folds_of(sample: Sample, folds: int, seed: int) -> Iterator[tuple[Sample, Sample]]:
    return (fold.of(sample) for fold in deal(sample, folds, seed))


def deal(sample: Sample, folds: int, seed: int) -> list[Fold]:
    """With the classes dealt evenly.

    A row with a frequency stands for several cases, which go to the folds independently. Frequencies that are not
    whole numbers count no one, so their rows are held out whole.
    """
    units, folds = _units(sample), fold_count(sample, folds)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SegmentError(f"seed must be a whole number from 0, not {seed!r}.")
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(sample))
    if sample.classes:
        order = order[np.argsort(sample.outcome[order], kind="stable")]
    dealt = np.empty(len(sample), np.uint8)
    dealt[order] = np.arange(len(sample)) % folds
    several = np.flatnonzero(units > 1)
    undealt, units, found = units[several], units.astype(code_type(int(units.max()))), []
    for fold in range(folds):
        held = (dealt == fold).astype(units.dtype)
        held[several] = rng.binomial(undealt, 1 / (folds - fold))
        undealt = undealt - held[several].astype(np.int64)
        if held.any() and (units > held).any():
            found.append(Fold(held, units))
    return found
