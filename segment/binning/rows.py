"""Rows with an outcome, read as the bins' training rows were, and counted by bin."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from segment.base.arrays import Ints
from segment.base.errors import SegmentError
from segment.base.wording import counted, listed
from segment.binning.fitting import Binner, fitted
from segment.binning.orders import prebins_of
from segment.binning.record import BY_HAND, BinningRecord, ColumnBins
from segment.columns.sample import Sample
from segment.io.reading import OF_ONE_FILE, Data, open_table, reading_again, refuse_others
from segment.io.table import with_rows
from segment.outcomes.totals import Totals
from segment.registry.configured import configure
from segment.registry.contracts import Discretizer
from segment.sources.drawing import conform_sample
from segment.sources.folds import fold_count
from segment.sources.memory_counting import MemoryCounter


def rows_of(record: BinningRecord, data: Data, reading: dict[str, Any]) -> tuple[Sample, list[str]]:
    """With notes on what was left out or noticed."""
    table, outcome = with_rows(open_table(data, reading_again(record.reading, reading))), record.outcome
    roles, needs = (outcome.setup.columns, outcome.requirements) if outcome else ({}, lambda columns: ())
    sample, left_out = conform_sample(table, record.roles, roles, [bins.column for bins in record.columns], needs)
    if outcome and outcome.setup.weighted and sample.weight is None:
        sample = replace(sample, weight=np.ones(len(sample)))
    notes = [f"Left out {counted(n, 'row')} of {table.name} with {reason}." for reason, n in left_out.items()]
    return sample, notes + [str(note) for feature in sample.features for note in feature.notes]


class Trial(NamedTuple):
    """The rows to validate on."""

    sample: Sample
    folds: int  # 0 for a test sample
    notes: list[str]
    cautions: list[str]

    @property
    def method(self) -> str:
        return f"{self.folds}-fold cross-validation" if self.folds else "a test sample"


def trial_of(
    record: BinningRecord, folds: int | None, test: Data, reading: dict[str, Any], training: Callable[[], Sample]
) -> Trial:
    if test is None:
        refuse_others(reading)
        sample, kept = training(), [bins.column.name for bins in record.columns if bins.method == BY_HAND]
        notes = [f"Each fold kept the bins of {listed(kept)}, which were set by hand with every row in view."] * bool(
            kept
        )
        return Trial(sample, fold_count(sample, folds), notes, [])
    if folds is not None:
        raise SegmentError("Give either folds= or test=, not both.")
    sample, notes = rows_of(record, test, reading)
    caution = (
        "The test sample is the bins' own data, so nothing here is held out. Cross-validate, or test on other rows."
    )
    return Trial(sample, 0, notes, [caution] * are_training_rows(record, sample))


def as_in_training(record: BinningRecord, data: Data) -> Sample:
    """Read from the same sheet, header row and sample."""
    return rows_of(record, data, {name: getattr(record.reading, name) for name in OF_ONE_FILE})[0]


def training_rows(record: BinningRecord, data: Data) -> Sample:
    sample = as_in_training(record, data)
    if not are_training_rows(record, sample):
        raise SegmentError("The bins were not fitted on these rows. Give their training data.")
    return sample


def are_training_rows(record: BinningRecord, sample: Sample) -> bool:
    counter = counter_of(record, sample)
    return all(np.allclose(totals_in(bins, counter).n, [*bins.totals.n, 0, 0]) for bins in record.columns)


def counter_of(record: BinningRecord, sample: Sample) -> MemoryCounter:
    counter = MemoryCounter(sample, record.outcome.response() if record.outcome else None)
    counter.centre = record.columns[0].outcomes[0].centre
    return counter


def places_in(bins: ColumnBins, counter: MemoryCounter) -> Ints:
    return bins.place(counter.sample.features[counter.position[bins.column.name]].values())


def totals_in(bins: ColumnBins, counter: MemoryCounter) -> Totals:
    """The last two are of newly missing and of unseen values."""
    return counter.totals(
        counter.sums(None, counter.centre, places_in(bins, counter), len(bins.outcomes) + 2), counter.centre
    )


def rebinned(record: BinningRecord, counter: MemoryCounter) -> list[ColumnBins]:
    """Each column as it was made: by its own method, or at the same cuts if those were by hand."""
    limited, binners = bool(record.outcome and record.outcome.setup.grids), []
    for bins, feature in zip(record.columns, counter.sample.features, strict=True):
        if bins.method == BY_HAND:
            binners.append(Binner(feature, bins.test, special=bins.special))
        else:
            method = configure(Discretizer, bins.method, bins.settings)
            binners.append(
                Binner(feature, method, bins.max_bins, prebins_of(method, bins.max_bins, limited), bins.special)
            )
    return fitted(binners, counter)
