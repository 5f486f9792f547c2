"""What `Tree.validate` returns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from segment.base.page import Page
from segment.base.wording import count
from segment.columns.column import Column
from segment.models.model import Model
from segment.outcomes.accounts import HeldOut
from segment.trees.decisions.fairness import group_findings, group_sheets, group_tables
from segment.trees.presentation import page_of, segment_sheet, splits_sheet, validation_notes
from segment.trees.record import TreeRecord
from segment.trees.size_showing import size_findings, size_parts, size_table
from segment.trees.tables import TreeTables


class Validation(Model):
    """A tree's figures on rows that it was not grown on.

    Attributes
    ----------
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> sg.tree(students, "retained", "load").validate().stats["risk"] < 0.5
    True
    """

    kind = "validation"
    _record_type = TreeRecord
    _record: TreeRecord

    @property
    def _held_out(self) -> HeldOut:
        assert self._record.held_out is not None
        return self._record.held_out

    def _mentioned(self) -> list[Column]:
        return [*self._record.predictors, *self._record.outcome.setup.columns.values()]

    def _verbatim(self) -> list[str]:
        return list(self._record.names.values())

    def _saved_record(self) -> TreeRecord:
        return self._record.for_saving()

    @cached_property
    def stats(self) -> dict[str, Any]:
        """The held-out risk, its standard error and baseline, the cases and folds, and the outcome's own figures."""
        held_out = self._held_out
        stats: dict[str, Any] = {"risk": held_out.risk, "risk_se": held_out.risk_se, "n": held_out.n}
        stats |= {"folds": held_out.folds, "baseline_risk": held_out.baseline_risk}
        stats |= {} if held_out.ceiling is None else {"ceiling": held_out.ceiling}
        return stats | dict(TreeTables(self._record).held_out_account.stats)

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        view = TreeTables(self._record)
        return {
            "segments": view.segments,
            "splits": view.splits,
            "sizes": partial(size_table, view),
            **group_tables(view),
            **view.held_out_account.table_makers(),
        }

    def _page(self, min_cell: float) -> Page:
        view, held_out = TreeTables(self._record, min_cell), self._held_out
        page, account = page_of(view), view.held_out_account
        sheets = [*group_sheets(view), segment_sheet(view), replace(splits_sheet(view), printed=True)]
        weight = self._record.recipe.roles.weight
        return Page(
            f"Validation of the {page.title}",
            f"{(view.tested or view.mask).size(0) if min_cell else count(round(held_out.n, 6))} cases"
            + f"{f' weighted by {weight}' if weight else ''}, by {held_out.method}",
            [*group_findings(view), *account.findings, *size_findings(view)],
            page.figures,
            parts=[*(sheet for sheet in sheets if sheet.frame.height), *account.shown, *size_parts(view, printed=True)],
            notes=validation_notes(view),
            settings=page.settings,
            cautions=page.cautions,
        )
