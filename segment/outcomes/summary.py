"""The outcome among some rows of a sample."""

import msgspec
import numpy as np

from segment.base.arrays import Ints, tally
from segment.columns.sample import Sample


class Summary(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The outcome among some rows."""

    n: float
    counts: tuple[float, ...] = ()
    weighted: tuple[float, ...] = ()  # the counts with case weights, if there are any
    mean: float = 0.0
    squares: float = 0.0  # summed squared error
    fourths: float = 0.0  # summed squared loss, for the risk's standard error


def summarize(sample: Sample, rows: Ints, predicted: float | None = None) -> Summary:
    """A continuous outcome's errors are taken about `predicted`, or else about its own mean."""
    outcome = sample.outcome.take(rows)
    frequency = None if sample.frequency is None else sample.frequency.take(rows)
    mass = frequency
    if sample.weight is not None:
        mass = sample.weight.take(rows) * (1 if frequency is None else frequency)
    if sample.classes:
        counts = tally(outcome, sample.classes, frequency)
        weighted = () if sample.weight is None else tally(outcome, sample.classes, mass).tolist()
        return Summary(float(counts.sum()), tuple(counts.tolist()), tuple(weighted))
    if not len(rows):
        return Summary(0.0)
    # Taken about one of the values, the mean of equal values is exact.
    mean = float(outcome[0] + np.average(outcome - outcome[0], weights=mass))
    loss = np.square(outcome - (mean if predicted is None else predicted))
    total = loss if frequency is None else loss * frequency
    n = float(len(rows) if frequency is None else frequency.sum())
    return Summary(n, mean=mean, squares=float(total.sum()), fourths=float((total * loss).sum()))
