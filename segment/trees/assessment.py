"""What `Tree.validate` returns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from segment.base.page import Page, Sheet
from segment.base.wording import counted
from segment.models.model import Model
from segment.outcomes.classification import classification_frame, measures
from segment.outcomes.ranking import GRID
from segment.trees.presentation import page_of
from segment.trees.record import TreeRecord
from segment.trees.tables import TreeTables
from segment.trees.validation import HeldOut


class Validation(Model):
    """A tree's figures on rows that it was not grown on."""

    kind = "validation"
    record_type = TreeRecord
    record: TreeRecord

    @property
    def _held_out(self) -> HeldOut:
        assert self.record.held_out is not None
        return self.record.held_out

    def saved_record(self) -> TreeRecord:
        return self.record.for_saving()

    @cached_property
    def stats(self) -> dict[str, Any]:
        """`lift` is that of the tenth of cases ranked highest."""
        held_out, event = self._held_out, self.record.event
        stats: dict[str, Any] = {"risk": held_out.risk, "risk_se": held_out.risk_se, "n": held_out.n}
        stats |= {"folds": held_out.folds, "baseline_risk": held_out.baseline_risk}
        if event is None:
            return stats | {"r2": 1 - held_out.risk / held_out.baseline_risk if held_out.baseline_risk else None}
        stats |= {"auc": held_out.auc, "lift": held_out.gains[10] / GRID[10] if held_out.gains else None}
        return stats | measures(np.array(held_out.table), event)

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        view, held_out = TreeTables(self.record, self.record.grown()), self._held_out
        tables: dict[str, Callable[[], pl.DataFrame]] = {"segments": view.segments, "splits": view.splits}
        if held_out.gains:
            tables["gains"] = self._gains
        if held_out.table:
            classes = self.record.target.categories
            tables["classification"] = lambda: classification_frame(np.array(held_out.table), classes)
        return tables

    def _gains(self) -> pl.DataFrame:
        share, gain = GRID[10::10].round(2), np.array(self._held_out.gains)[10::10]
        return pl.DataFrame({"share": share, "gain": gain, "lift": gain / share})

    def _page(self, min_cell: float) -> Page:
        page, held_out = page_of(TreeTables(self.record, self.record.grown(), min_cell)), self._held_out
        parts = [replace(s, printed=True) for s in page.sheets if s.name in ("segments", "splits", "classification")]
        if held_out.gains:
            about = "The share of events reached, by the share of cases taken from the top."
            parts.append(Sheet("gains", "Held-out gains", self._gains(), about, ["share", "gain"], printed=True))
        return Page(
            f"Validation of the {page.title}",
            f"{counted(round(held_out.n, 6), 'case')}, by {held_out.method}",
            [finding for finding in page.findings if finding.startswith("On held-out")],
            page.figures,
            parts=[*parts, *(chart for chart in page.charts.values() if chart.form == "lines")],
            notes=held_out.notes,
            settings=page.settings,
            cautions=page.cautions,
        )
