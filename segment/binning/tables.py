"""A binning's tables."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.tabulating import frame_of, masked_rows, whole_counts
from segment.binning.record import BinningRecord, ColumnBins
from segment.outcomes.ranking import mean_interval, stability_terms, stability_verdict, wilson


def strength(bins: ColumnBins, event: int | None) -> float:
    """Information value for two classes; else the share of the outcome's entropy, or variance, that bins explain."""
    n = np.array([outcome.n for outcome in bins.outcomes])
    if event is None:
        means = np.array([outcome.mean for outcome in bins.outcomes])
        between = n @ (means - np.average(means, weights=n)) ** 2
        total = between + sum(outcome.squares for outcome in bins.outcomes)
        return float(between / total) if total and np.count_nonzero(n) > 1 else 0.0
    counts = np.array([outcome.counts for outcome in bins.outcomes])
    if counts.shape[1] <= 2:
        return float(bins.evidence(event)[1].sum())

    def entropy(cells: Floats) -> float:
        return -float(cells[cells > 0] @ np.log(cells[cells > 0] / cells.sum()))

    return max(0.0, 1 - sum(map(entropy, counts)) / entropy(counts.sum(0)))


def ranked(record: BinningRecord) -> list[ColumnBins]:
    if record.target is None:
        return record.columns
    return sorted(record.columns, key=lambda bins: -strength(bins, record.event))


def has_masks(bins: ColumnBins, min_cell: float) -> bool:
    return bool(min_cell) and bool(masked_rows(_cells(bins), min_cell).any())


def _cells(bins: ColumnBins) -> Floats:
    return np.array([outcome.counts or (outcome.n,) for outcome in bins.outcomes])


def column_table(record: BinningRecord, bins: ColumnBins, min_cell: float = 0) -> pl.DataFrame:
    size, cells = len(bins.outcomes), _cells(bins)
    n = cells.sum(1)
    ends = [] if bins.column.is_categorical else [-math.inf, *bins.test.cuts, math.inf]
    lower, upper = (np.array([*part, *[np.nan] * (size - len(part))], float) for part in (ends[:-1], ends[1:]))
    no_size = masked_rows(n[:, None], min_cell)
    hidden = no_size | masked_rows(cells, min_cell)
    frame = frame_of(
        column=[bins.column.name] * size, bin=bins.labels(min_cell), number=range(1, size + 1), lower=lower, upper=upper
    )
    shown = np.where(no_size, np.nan, n)
    frame = frame.hstack(frame_of(n=whole_counts("n", shown), share=shown / n.sum()))
    if record.target is None:
        return frame
    known = np.where(hidden | (n == 0), np.nan, n)
    if record.event is None:
        mean = np.array([outcome.mean for outcome in bins.outcomes]) * (known / known)
        sd = np.sqrt(np.array([outcome.squares for outcome in bins.outcomes]) / np.where(known > 1, known - 1, np.nan))
        low, high = mean_interval(mean, sd, known)
        return frame.hstack(frame_of(mean=mean, low=low, high=high, sd=sd))
    rate = cells[:, record.event] / known
    low, high = (np.where(np.isnan(rate), np.nan, end) for end in wilson(rate, known))
    events, woe, iv = (np.where(hidden, np.nan, v) for v in (cells[:, record.event], *bins.evidence(record.event)))
    figures = {"events": whole_counts("events", events), "rate": rate, "low": low, "high": high, "woe": woe, "iv": iv}
    if cells.shape[1] > 2:
        figures |= {f"p_{name}": cells[:, j] / known for j, name in enumerate(record.target.categories)}
    return frame.hstack(frame_of(**figures))


def bins_table(record: BinningRecord, min_cell: float = 0) -> pl.DataFrame:
    return pl.concat([column_table(record, bins, min_cell) for bins in record.columns], how="vertical_relaxed")


def columns_table(record: BinningRecord, min_cell: float = 0) -> pl.DataFrame:
    order = ranked(record)
    frame = frame_of(
        column=[bins.column.name for bins in order],
        level=[bins.column.level for bins in order],
        method=[bins.method for bins in order],
        bins=[bins.test.children for bins in order],
    )
    if record.target is None:
        return frame
    figures = {"strength": np.array([strength(bins, record.event) for bins in order])}
    if record.event is not None:
        figures["iv"] = np.array([bins.evidence(record.event)[1].sum() for bins in order])
    coarse = np.array([has_masks(bins, min_cell) for bins in order])  # an exact total would give a masked bin away
    return frame.hstack(
        frame_of(**{name: np.where(coarse, values.round(2), values) for name, values in figures.items()})
    )


def stability_table(record: BinningRecord, found: Mapping[str, Floats]) -> pl.DataFrame:
    """`found` counts each column's new rows by the numbers of `ColumnBins.place`."""
    rows = []
    for bins in record.columns:
        before, after = np.append(_cells(bins).sum(1), [0, 0]), found[bins.column.name]
        used = (before > 0) | (after > 0)
        index = float(stability_terms(before[used], after[used]).sum())
        change = after / max(after.sum(), 1) - before / before.sum()
        most = int(np.abs(change).argmax())
        label = [*bins.labels(), "missing", "unseen"][most]
        rows.append((bins.column.name, index, stability_verdict(index), label, float(change[most])))
    frame = pl.DataFrame(rows, ["column", "psi", "verdict", "moved_most", "change"], orient="row")
    return frame.sort("psi", descending=True, maintain_order=True)
