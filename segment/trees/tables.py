"""A tree's tables."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.tabulating import blanked, frame_of, whole_counts
from segment.columns.divisions import Condition, branches
from segment.outcomes.ranking import stability_terms
from segment.outcomes.response import Account, Segments
from segment.trees import rules
from segment.trees.masking import mask_of
from segment.trees.nodes import risk_and_error
from segment.trees.pruning import sequence
from segment.trees.record import TreeRecord

FIGURES = dict.fromkeys(["statistic", "df", "df2", "p_adjusted", "log10_p"], pl.Float64)


def _floats(values: Iterable[float | None]) -> Floats:
    return np.array(list(values), float)


class TreeTables:
    """With `min_cell`, masked figures are null, and so is whatever would give them away."""

    def __init__(self, record: TreeRecord, min_cell: float = 0) -> None:
        self.record, self.tree, self.min_cell = record, record.grown(), min_cell
        self.response, self.mask = self.tree.response, mask_of(self.tree, min_cell)
        self.measure = self.response.measure

    @cached_property
    def paths(self) -> list[dict[str, Condition]]:
        return rules.paths(self.tree, self.min_cell)

    @cached_property
    def n(self) -> Floats:
        return np.where(self.mask.size, np.nan, self.tree.n)

    @cached_property
    def estimate(self) -> Floats:
        return self._masked(self.tree.estimate)

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        low, high = self.response.interval(self.tree.totals)
        return self._masked(low), self._masked(high)

    @cached_property
    def held_out_estimate(self) -> Floats:
        held_out = self.record.held_out
        if held_out is None:
            return np.full(len(self.n), np.nan)
        estimate, cases = _floats(held_out.estimates), np.array(held_out.cases)
        if not held_out.folds:  # a test sample's rows are other people, with small counts of their own
            parts = [cases * estimate, cases * (1 - estimate)] if self.response.is_share else [cases]
            estimate[np.any([(part > 1e-9) & (part < self.min_cell - 1e-9) for part in parts], axis=0)] = np.nan
        return self._masked(estimate)

    @cached_property
    def ranked(self) -> Ints:
        """The leaves by falling estimate, with masked ones last."""
        leaves = self.tree.leaves
        return leaves[np.argsort(-self.estimate[leaves], kind="stable")]

    @cached_property
    def _segments(self) -> Segments:
        order, hidden = self.ranked, self.mask.outcome
        frame = frame_of(node=order, rule=self._rules(order), n=whole_counts("n", self.n[order]))
        totals, overall = self.tree.totals[order], float(self.estimate[0])
        return Segments(frame, totals, hidden[order], overall, self.min_cell, self.has_masks, self.record.held_out)

    @cached_property
    def account(self) -> Account:
        return self.response.describe(self._segments)

    @cached_property
    def held_out_account(self) -> Account:
        held_out = self.record.held_out
        return self.response.describe_held_out(self._segments, held_out) if held_out else Account()

    @property
    def has_masks(self) -> bool:
        return bool(self.mask.outcome.any())

    def risk(self) -> tuple[float, float]:
        return risk_and_error(self.tree.losses[self.tree.leaves].sum(0), self.tree.n[0])

    def figures(self, number: int) -> dict[str, float | None]:
        node = self.tree.nodes[number]
        secret = self.mask.outcome[[number, *node.children]].any()
        return node.evidence.figures() if node.evidence and not secret else {}

    def _masked(self, values: Floats) -> Floats:
        return np.where(self.mask.outcome, np.nan, values)

    def _rules(self, numbers: Iterable[int], most: int | None = None) -> list[str]:
        return [rules.rule(self.paths[number], most) for number in numbers]

    def nodes(self) -> pl.DataFrame:
        nodes, numbers = self.tree.nodes, range(len(self.n))
        figures = [self.figures(number) for number in numbers]
        frame = frame_of(
            id=numbers,
            parent=pl.Series([node.parent for node in nodes], dtype=pl.Int64),
            depth=[node.depth for node in nodes],
            n=whole_counts("n", self.n),
            rule=self._rules(numbers),
            split_by=pl.Series([node.split.test.column if node.split else None for node in nodes], dtype=pl.String),
            **{name: _floats(row.get(name) for row in figures) for name in FIGURES},
            stop_reason=pl.Series([node.stop.reason if node.stop else None for node in nodes], dtype=pl.String),
        )
        extra = blanked(self.response.columns(self.tree.totals, "nodes"), self.mask.outcome)
        return frame.hstack(extra.rename({name: f"{name}_" for name in extra.columns if name in frame}))

    def segments(self, most: int | None = None) -> pl.DataFrame:
        order, held_out, (frame, totals, hidden, *_) = self.ranked, self.record.held_out, self._segments
        frame = frame.with_columns(pl.Series("rule", self._rules(order, most)))
        frame = frame.hstack(blanked(self.response.columns(totals, "segments"), hidden))
        if held_out is None:
            return frame
        estimate = self.held_out_estimate[order]
        cases = np.where(np.isnan(estimate) & (self.min_cell > 0), np.nan, np.array(held_out.cases)[order])
        added = frame_of(held_out_n=whole_counts("n", cases), **{f"held_out_{self.measure}": estimate})
        after = frame.columns.index("high") + 1 if "high" in frame else frame.width  # beside the figure that it checks
        return frame[:, :after].hstack(added).hstack(frame.get_columns()[after:])

    def splits(self) -> pl.DataFrame:
        recurrence = self.record.held_out.recurrence if self.record.held_out else []
        rows = [
            {"node": number, "split_by": (test := node.split.test).column}
            | {"branches": branches(test, self.tree.columns[test.column], 8, self.min_cell)}
            | {"recurrence": recurrence[number] if recurrence else None}
            | self.figures(number)
            for number, node in enumerate(self.tree.nodes)
            if node.split
        ]
        schema = {"node": pl.Int64, "split_by": pl.String, "branches": pl.String, **FIGURES, "recurrence": pl.Float64}
        return pl.DataFrame(rows, schema)

    def surrogates(self) -> pl.DataFrame:
        rows = [
            (
                number,
                s.test.column,
                branches(s.test, self.tree.columns[s.test.column]),
                s.agreement,
                s.association,
            )
            for number, node in enumerate(self.tree.nodes)
            for s in (node.split.surrogates if node.split else ())
        ]
        schema = {"node": pl.Int64, "column": pl.String, "branches": pl.String}
        return pl.DataFrame(rows, schema | {"agreement": pl.Float64, "association": pl.Float64}, orient="row")

    def importance(self) -> pl.DataFrame:
        """The fall in impurity that each column's splits bring, per case."""
        tree, impurity = self.tree, self.response.impurity(self.tree.totals)
        totals: dict[str, float] = defaultdict(float)
        for number, node in enumerate(tree.nodes):
            if node.split:
                fall = impurity[number] - impurity[list(node.children)].sum()
                own = node.evidence.merit if node.evidence and self.record.recipe.merit_is_importance else fall
                totals[node.split.test.column] += own
                for surrogate in node.split.surrogates:
                    totals[surrogate.test.column] += surrogate.improvement or 0
        names = sorted((name for name in totals if totals[name] > 0), key=totals.__getitem__, reverse=True)
        improvement = _floats(totals[name] for name in names)
        importance = 100 * improvement / improvement.max(initial=1e-300)
        if self.has_masks:  # in full, they would give the masked counts away
            improvement, importance = improvement * np.nan, 5 * np.round(importance / 5)
        return frame_of(column=pl.Series(names, dtype=pl.String), improvement=improvement, importance=importance)

    def predictors(self) -> pl.DataFrame:
        used = [node.split.test.column for node in self.tree.nodes if node.split]
        rows = [(column.name, column.level, used.count(column.name)) for column in self.record.predictors]
        return pl.DataFrame(rows, {"column": pl.String, "level": pl.String, "splits": pl.Int64}, orient="row")

    def pruning(self) -> pl.DataFrame:
        steps = self.record.pruning or sequence(self.tree)
        return frame_of(
            cp=[step.cp for step in steps],
            leaves=[step.leaves for step in steps],
            risk=[step.risk for step in steps],
            held_out_risk=_floats(step.held_out_risk for step in steps),
            held_out_se=_floats(step.held_out_se for step in steps),
            chosen=[step.chosen for step in steps],
        )

    def drift(self, nodes: pl.Series) -> pl.DataFrame:
        """Each segment's share of the training cases and of newly scored rows."""
        order = self.ranked
        before, after = self.tree.n[order], np.bincount(nodes.to_numpy(), minlength=len(self.n))[order]
        was, now = before / before.sum(), after / max(after.sum(), 1)
        terms = stability_terms(before, after.astype(float))
        return frame_of(
            node=order, rule=self._rules(order), n=after, training_share=was, share=now, change=now - was, psi=terms
        )
