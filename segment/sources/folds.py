"""Dividing a sample for cross-validation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segment.base.arrays import Floats, Ints, are_counts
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


def folds_of(sample: Sample, folds: int, seed: int) -> Iterator[tuple[Sample, Sample]]:
    """Each fold's training and held-out rows, with the classes dealt evenly.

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
    undealt = units[several]
    for fold in range(folds):
        held = (dealt == fold).astype(np.int64)
        held[several] = rng.binomial(undealt, 1 / (folds - fold))
        undealt = undealt - held[several]
        if held.any() and (units > held).any():
            yield _part(sample, (units - held) / units), _part(sample, held / units)


def _part(sample: Sample, share: Floats) -> Sample:
    rows = np.flatnonzero(share)
    part = sample.take(rows)
    part = part if part.frequency is None else replace(part, frequency=part.frequency * share[rows])
    return replace(part, fraction=sample.fraction * min(part.cases / sample.cases, 1))
