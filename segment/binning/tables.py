"""A binning's tables."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.page import Sheet, headings_for
from segment.base.tabulating import frame_of
from segment.binning.record import MOST_NAMED, BinningRecord, ColumnBins, sizes_of
from segment.outcomes.choosing import rooted
from segment.outcomes.masking import Masked
from segment.outcomes.ranking import stability_terms, stability_verdict
from segment.outcomes.totals import Totals


class BinTables:
    """With `min_cell`, the tables give ranges in words for what is masked."""

    def __init__(self, record: BinningRecord, min_cell: float = 0) -> None:
        self.record, self.min_cell = record, min_cell
        self.response = record.outcome.response() if record.outcome else None
        self.masks = {bins.column.name: self._mask(bins.totals) for bins in record.columns}
        self.coarse = any(mask.coarse for mask in self.masks.values())
        for mask in self.masks.values():
            mask.worded = self.coarse  # so that all columns fit one table

    def _mask(self, totals: Totals) -> Masked:
        whole = totals.pooled()
        return Masked(self.response and rooted(self.response, whole), totals, whole, self.min_cell)

    @cached_property
    def strengths(self) -> dict[str, dict[str, float]]:
        return {name: mask.response.strength(mask.shown) if mask.response else {} for name, mask in self.masks.items()}

    @cached_property
    def ranked(self) -> list[ColumnBins]:
        return sorted(self.record.columns, key=lambda bins: -self.strengths[bins.column.name].get("strength", 0))

    def of_column(self, bins: ColumnBins) -> pl.DataFrame:
        size, mask = len(bins.outcomes), self.masks[bins.column.name]
        ends = [] if bins.column.is_categorical else [-math.inf, *bins.test.cuts, math.inf]
        lower, upper = (np.array([*part, *[np.nan] * (size - len(part))], float) for part in (ends[:-1], ends[1:]))
        frame = frame_of(column=[bins.column.name] * size, bin=bins.labels(self.min_cell), number=range(1, size + 1))
        shares = mask.shares(lambda totals: sizes_of(totals, self.response))
        frame = frame.hstack(frame_of(lower=lower, upper=upper, n=mask.sizes(), share=shares))
        if (response := mask.response) is None:
            return frame
        frame = frame.hstack(mask.frame(lambda totals: response.columns(totals, "bins"), response.shares))
        return frame.with_columns(remark=pl.Series(remarks)) if any(remarks := response.remarks(mask.shown)) else frame

    def bins(self, columns: list[ColumnBins] | None = None) -> pl.DataFrame:
        return pl.concat(map(self.of_column, columns or self.record.columns), how="diagonal_relaxed")

    def groups(self, columns: list[ColumnBins]) -> list[Sheet]:
        """The categories of each bin whose label does not name them all. A mask withholds it."""
        rows = [
            (bins.column.name, label, ", ".join(bins.column.labels.get(name, name) for name in group))
            for bins in columns
            for label, group in zip(bins.labels(), bins.groups, strict=False)
            if not all(bins.column.labels.get(name, name) in label for name in group) or len(group) > MOST_NAMED
        ]
        frame = pl.DataFrame(rows, dict.fromkeys(["column", "bin", "categories"], pl.String), orient="row")
        sheet = Sheet(
            "members", "Categories in each large bin", frame, headings=headings_for(frame.columns), printed=True
        )
        return [sheet] if rows and not self.min_cell else []

    def columns(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"column": b.column.name, "level": b.column.level, "method": b.method, "bins": b.test.children}
            | self.strengths[b.column.name]
            for b in self.ranked
        )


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
