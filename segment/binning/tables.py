"""A binning's tables."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.base.tabulating import blanked, frame_of, masked_rows, whole_counts
from segment.binning.record import BinningRecord, ColumnBins
from segment.outcomes.choosing import rooted
from segment.outcomes.ranking import stability_terms, stability_verdict
from segment.outcomes.response import Response


class BinTables:
    """With `min_cell`, masked figures are null, and so is whatever would give them away."""

    def __init__(self, record: BinningRecord, min_cell: float = 0) -> None:
        self.record = record
        self.min_cell = min_cell
        self.response = record.outcome.response() if record.outcome else None

    def response_for(self, bins: ColumnBins) -> Response:
        assert self.response is not None
        return rooted(self.response, bins.totals.pooled().summaries()[0])

    @cached_property
    def strengths(self) -> dict[str, dict[str, float]]:
        return {
            b.column.name: self.response_for(b).strength(b.totals) if self.response else {} for b in self.record.columns
        }

    @cached_property
    def ranked(self) -> list[ColumnBins]:
        return sorted(self.record.columns, key=lambda bins: -self.strengths[bins.column.name].get("strength", 0))

    def _small(self, bins: ColumnBins) -> Flags:
        counts = self.response.counts_to_mask(bins.totals) if self.response else bins.totals.cells[:, :1]
        return masked_rows(counts, self.min_cell)

    def of_column(self, bins: ColumnBins) -> pl.DataFrame:
        size, n = len(bins.outcomes), bins.totals.n
        ends = [] if bins.column.is_categorical else [-math.inf, *bins.test.cuts, math.inf]
        lower, upper = (np.array([*part, *[np.nan] * (size - len(part))], float) for part in (ends[:-1], ends[1:]))
        no_size = masked_rows(n[:, None], self.min_cell)
        shown = np.where(no_size, np.nan, n)
        frame = frame_of(column=[bins.column.name] * size, bin=bins.labels(self.min_cell), number=range(1, size + 1))
        frame = frame.hstack(frame_of(lower=lower, upper=upper, n=whole_counts("n", shown), share=shown / n.sum()))
        if self.response is None:
            return frame
        return frame.hstack(blanked(self.response_for(bins).columns(bins.totals, "bins"), no_size | self._small(bins)))

    def bins(self) -> pl.DataFrame:
        return pl.concat([self.of_column(bins) for bins in self.record.columns], how="vertical_relaxed")

    def columns(self) -> pl.DataFrame:
        rows = []
        for bins in self.ranked:
            column, coarse = bins.column, self._small(bins).any()  # an exact total would give a masked bin away
            figures = {name: round(v, 2) if coarse else v for name, v in self.strengths[column.name].items()}
            rows.append(
                {
                    "column": column.name,
                    "level": column.level,
                    "method": bins.method,
                    "bins": bins.test.children,
                    **figures,
                }
            )
        return pl.DataFrame(rows)


def stability_table(record: BinningRecord, found: Mapping[str, Floats]) -> pl.DataFrame:
    """`found` counts each column's new rows by the numbers of `ColumnBins.place`."""
    rows = []
    for bins in record.columns:
        before, after = np.append(bins.totals.n, [0, 0]), found[bins.column.name]
        used = (before > 0) | (after > 0)
        index = float(stability_terms(before[used], after[used]).sum())
        change = after / max(after.sum(), 1) - before / before.sum()
        most = int(np.abs(change).argmax())
        label = [*bins.labels(), "missing", "unseen"][most]
        rows.append((bins.column.name, index, stability_verdict(index), label, float(change[most])))
    frame = pl.DataFrame(rows, ["column", "psi", "verdict", "moved_most", "change"], orient="row")
    return frame.sort("psi", descending=True, maintain_order=True)
