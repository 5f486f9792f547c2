"""Finding predictors that all but equal the target, as those recorded after the outcome do."""

import numpy as np

from segment.base.arrays import Floats, Ints, sample_rows
from segment.base.notes import Note
from segment.columns.encoding import Feature
from segment.columns.sample import Sample

_ROWS = 3_000
_NEARLY_ALL = 0.9
_SLICES = 50


def leak_notes(sample: Sample) -> list[Note]:
    if not len(sample) or not sample.has_target:
        return []
    if len(sample) > 2 * _ROWS:
        sample = sample.take(sample_rows(len(sample), _ROWS))
    weights = np.ones(len(sample)) if sample.frequency is None else sample.frequency
    notes = []
    for feature in sample.features:
        explained = _explained(feature, sample, weights)
        if explained >= (_NEARLY_ALL if sample.classes else 0.97):
            text = (
                f"{feature.column.name} all but equals {sample.target.name}. If it is known only after the outcome, "
                "leave it out with exclude= (--exclude)."
            )
            notes.append(Note(text, "leak", severity="caution"))
    return notes


def _explained(feature: Feature, sample: Sample, weights: Floats) -> float:
    """Goodman and Kruskal's lambda for classes; for amounts, the share of variance."""
    codes = feature.values() if feature.column.is_categorical else _sliced(feature.values(), weights.sum())
    n = np.bincount(codes, weights)
    size, cases = len(n), n.sum()
    if cases < 5 * np.count_nonzero(n):
        return 0.0
    if sample.classes:
        keys = codes.astype(np.intp) * sample.classes + sample.outcome
        table = np.bincount(keys, weights, size * sample.classes).reshape(size, -1)
        errors = cases - table.sum(0).max()
        return float(1 - (cases - table.max(1).sum()) / errors) if errors >= 5 else 0.0
    outcome = sample.outcome
    if not feature.column.is_categorical:  # on ranks, since slices cannot follow a long tail
        outcome = _sliced(outcome, weights.sum()).astype(float)
    outcome = outcome - np.average(outcome, weights=weights)
    total = weights @ outcome**2
    return float((np.bincount(codes, weights * outcome, size)[n > 0] ** 2 / n[n > 0]).sum() / total) if total else 0.0


def _sliced(values: Floats, cases: float) -> Ints:
    """Slices of equal size that keep ties together, and one more for missing values."""
    order, slices = np.argsort(values), int(min(_SLICES, max(2, cases // 10)))
    ordered = values[order]
    present = np.searchsorted(ordered, np.nan)
    ends = np.searchsorted(ordered[:present], ordered[np.arange(1, slices) * len(values) // slices], "right")
    edges, codes = np.concatenate([[0], ends, [present, len(values)]]), np.empty(len(values), np.intp)
    codes[order] = np.arange(slices + 1).repeat(edges[1:] - edges[:-1])
    return codes
