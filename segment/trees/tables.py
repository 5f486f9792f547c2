"""A tree's tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.coarsening import approximate, in_words, roughly
from segment.base.page import Sheet
from segment.base.tabulating import frame_of, whole_counts
from segment.columns.divisions import Condition, branches
from segment.outcomes.accounts import Account, Segments
from segment.outcomes.masking import Masked
from segment.outcomes.ranking import stability_terms
from segment.outcomes.totals import Totals
from segment.trees import rules
from segment.trees.masking import mask_of, shown_held_out, shown_tree
from segment.trees.pruning import sequence
from segment.trees.record import TreeRecord

FIGURES = dict.fromkeys(["statistic", "df", "df2", "p_adjusted", "log10_p"], pl.Float64)
_MOST_IN_A_SENTENCE = 12  # categories
_UNSTABLE = 0.5  # a segment that no more of the regrown trees find


def _floats(values: Iterable[float | None]) -> Floats:
    return np.array(list(values), float)


class TreeTables:
    """With `min_cell`, `tree` and `held_out` hold stand-ins for what is masked, and the tables give ranges in words."""

    def __init__(self, record: TreeRecord, min_cell: float = 0) -> None:
        true, least = record.grown(), record.recipe.options.min_child
        self.record, self.min_cell, self.held_out = record, min_cell, record.held_out
        self.mask = mask_of(true, true.totals, min_cell, least * true.n[0] if least < 1 else least)
        self.tree = shown_tree(true, self.mask)
        self.response, self.measure, self.estimate = self.tree.response, true.response.measure, self.tree.estimate
        self.tested: Masked | None = None  # a test sample's rows are other people, with small counts of their own
        if held_out := record.held_out:
            actual, stand_in = true.totals, self.tree.totals
            if held_out.cells and not held_out.folds:
                actual = Totals(
                    np.array(held_out.cases), np.array(held_out.cells), np.full(len(true.n), true.totals.centre[0])
                )
                self.tested = mask_of(true, actual, min_cell, 0)
                stand_in = self.tested.shown
            if min_cell:
                maskable = held_out.folds or self.tested  # format 1 did not keep a test sample's sums
                self.held_out = shown_held_out(held_out, true, self.tree, actual, stand_in) if maskable else None
        self.about = "about " if self.mask.coarse or (min_cell and self.held_out) else ""

    @cached_property
    def paths(self) -> list[dict[str, Condition]]:
        return rules.paths(self.tree, self.min_cell)

    @cached_property
    def names(self) -> list[str | None]:
        return rules.inherited(self.tree, self.record.names)

    def label(self, number: int) -> str:
        """For a chart: a node's own name, or else a short rule, with its number to find it by."""
        return self.record.names.get(number) or f"{rules.short_rule(self.paths[number])} [{number}]"

    def described(self, number: int) -> str:
        """For a sentence: "the 50 cases " comes before it."""
        name = self.record.names.get(number)
        return (f'of "{name}", ' if name else "") + f"where {rules.rule(self.paths[number], _MOST_IN_A_SENTENCE)}"

    def identities(self, numbers: Ints) -> pl.DataFrame:
        """The first columns of any table of segments."""
        named = {"segment": pl.Series([self.names[i] for i in numbers], dtype=pl.String)} if self.record.names else {}
        return frame_of(node=numbers, **named, rule=self._rules(numbers))

    @cached_property
    def held_out_estimate(self) -> Floats:
        found = _floats(self.held_out.estimates) if self.held_out else np.full(len(self.estimate), np.nan)
        found = np.clip(found, 0, 1) if self.min_cell and self.response.is_rate else found
        return np.where(self.mask.hidden | (self.tested.hidden if self.tested else False), np.nan, found)

    @cached_property
    def own_remarks(self) -> list[str]:
        return self.response.remarks(self.tree.totals)

    @cached_property
    def remarks(self) -> list[str]:
        """For each node, any warnings: the outcome's, and that of its validation."""
        return [
            "; ".join(filter(None, pair)) for pair in zip(self.own_remarks, self._validation_remarks(), strict=True)
        ]

    def _validation_remarks(self) -> list[str]:
        if self.tested:  # Newcombe's (1998) interval for a difference, from the intervals of its two sides
            theirs = self.response.estimate(self.tested.shown)
            (low, high), (their_low, their_high) = map(self.response.interval, (self.tree.totals, self.tested.shown))
            gap = np.where(np.isnan(self.held_out_estimate), np.nan, theirs - self.estimate)
            above = gap > np.hypot(high - self.estimate, theirs - their_low) + 1e-12
            below = -gap > np.hypot(self.estimate - low, their_high - theirs) + 1e-12
            verdicts = np.select([above, below], ["higher than in training", "lower than in training"], "").tolist()
            warned = zip(self.response.remarks(self.tested.shown), self.own_remarks, verdicts, gap, strict=True)
            return [f"test rows: {new}" if new and new != old and not np.isnan(g) else v for new, old, v, g in warned]
        held_out = self.held_out
        if not held_out or not held_out.found_again:
            return [""] * len(self.estimate)
        unstable = "unstable: found in {:.0f} of {} regrown trees".format
        return [
            unstable(share * held_out.folds, held_out.folds) if share <= _UNSTABLE else ""
            for share in held_out.found_again
        ]

    @cached_property
    def ranked(self) -> Ints:
        """The leaves by falling estimate, with hidden ones last."""
        leaves = self.tree.leaves
        return leaves[np.argsort(-np.where(self.mask.hidden, np.nan, self.estimate)[leaves], kind="stable")]

    @cached_property
    def _segments(self) -> Segments:
        order = self.ranked
        frame = self.identities(order).with_columns(whole_counts("n", self.tree.n[order]))
        hidden = np.flatnonzero(self.mask.hidden | (self.tested.hidden if self.tested else False)).tolist()
        return Segments(frame, self.tree.totals[order], self.about, self.min_cell, self.held_out, hidden, self.label)

    @cached_property
    def account(self) -> Account:
        return self._marked(self.response.describe(self._segments))

    @cached_property
    def held_out_account(self) -> Account:
        return (
            self._marked(self.response.describe_held_out(self._segments, self.held_out)) if self.held_out else Account()
        )

    def _marked(self, account: Account) -> Account:
        """An outcome sees only the stand-ins, so what it makes of them is approximate."""
        if not self.about:
            return account

        def marked(sheet: Sheet) -> Sheet:
            secret = np.flatnonzero(self.mask.hidden)
            frame = sheet.frame.filter(~pl.col("node").is_in(secret)) if "node" in sheet.frame else sheet.frame
            return approximate(replace(sheet, frame=frame), self.min_cell)

        parts = [marked(part) if isinstance(part, Sheet) else part for part in account.shown]
        return replace(account, parts=parts, figures={name: self.about + v for name, v in account.figures.items()})

    def risk(self) -> tuple[float, float]:
        return self.response.risk(self.tree.losses[self.tree.leaves].sum(0), self.tree.totals[:1])

    def figures(self, number: int) -> dict[str, float | None]:
        evidence = self.tree.nodes[number].evidence
        return evidence.figures() if evidence else {}

    def _rules(self, numbers: Iterable[int]) -> list[str]:
        return [rules.rule(self.paths[number]) for number in numbers]

    def _columns(self, mask: Masked, table: Literal["nodes", "segments"]) -> pl.DataFrame:
        return mask.frame(lambda totals: self.response.columns(totals, table), self.response.shares)

    def nodes(self) -> pl.DataFrame:
        nodes, numbers = self.tree.nodes, range(len(self.estimate))
        figures = [self.figures(number) for number in numbers]
        frame = frame_of(
            id=numbers,
            parent=pl.Series([node.parent for node in nodes], dtype=pl.Int64),
            depth=[node.depth for node in nodes],
            n=self.mask.sizes(),
            rule=self._rules(numbers),
            split_by=pl.Series([node.split.test.column if node.split else None for node in nodes], dtype=pl.String),
            **{name: _floats(row.get(name) for row in figures) for name in FIGURES},
            stop_reason=pl.Series([node.stop.reason if node.stop else None for node in nodes], dtype=pl.String),
        )
        extra = self._columns(self.mask, "nodes")
        return frame.hstack(extra.rename({name: f"{name}_" for name in extra.columns if name in frame}))

    def segments(self) -> pl.DataFrame:
        order, own = self.ranked, self._columns(self.mask, "segments")
        shares = [self.mask.shares(self.response.size)] if self.response.setup.weighted else []
        columns = [self.mask.sizes(), *shares, *own]
        if self.held_out or self.response.quotes_held_out:
            after = len(columns) - own.width + (own.columns.index("high") + 1 if "high" in own else own.width)
            columns[after:after] = self._held_out_columns()  # beside the figure that they check
        if self.held_out or any(self.remarks):
            columns.append(pl.Series("remark", self.remarks))
        return self.identities(order).hstack(pl.DataFrame(columns)[order])

    def _held_out_columns(self) -> list[pl.Series]:
        if self.tested:
            found = [self.tested.sizes(), *self._columns(self.tested, "segments")]
            return [s.alias(f"held_out_{s.name}") for s in found if s.name in ("n", self.measure, "low", "high")]
        name = f"held_out_{self.measure}"
        if self.min_cell:
            return [in_words(name, [roughly(v, 0, self.response.is_share, False) for v in self.held_out_estimate])]
        cases = [whole_counts("held_out_n", np.array(self.held_out.cases))] if self.held_out else []
        return [*cases, *frame_of(**{name: self.held_out_estimate})]

    def splits(self) -> pl.DataFrame:
        recurrence = self.held_out.recurrence if self.held_out else []
        rows = [
            {"node": number, "split_by": (test := node.split.test).column}
            | {"branches": branches(test, self.tree.columns[test.column], self.min_cell)}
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
        by_merit = self.record.recipe.merit_is_importance and not self.mask.coarse
        for number, node in enumerate(tree.nodes):
            if node.split:
                fall = impurity[number] - impurity[list(node.children)].sum()
                own = node.evidence.merit if node.evidence and by_merit else fall
                totals[node.split.test.column] += own
                for surrogate in node.split.surrogates:
                    totals[surrogate.test.column] += surrogate.improvement or 0
        names = sorted((name for name in totals if totals[name] > 0), key=totals.__getitem__, reverse=True)
        improvement = _floats(totals[name] for name in names)
        importance = 100 * improvement / improvement.max(initial=1e-300)
        used = {node.split.test.column for node in tree.nodes if node.split}
        frame = frame_of(column=pl.Series(names, dtype=pl.String), improvement=improvement, importance=importance)
        return frame.with_columns(surrogate_only=~pl.col("column").is_in(used))

    def predictors(self) -> pl.DataFrame:
        used = [node.split.test.column for node in self.tree.nodes if node.split]
        rows = [(column.name, column.level, used.count(column.name)) for column in self.record.predictors]
        return pl.DataFrame(rows, {"column": pl.String, "level": pl.String, "splits": pl.Int64}, orient="row")

    def pruning(self) -> pl.DataFrame:
        steps = self.record.pruning or sequence(self.tree, self.response.loss)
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
        before, after = self.tree.n[order], np.bincount(nodes.to_numpy(), minlength=len(self.estimate))[order]
        was, now = before / before.sum(), after / max(after.sum(), 1)
        terms = stability_terms(before, after.astype(float))
        return self.identities(order).hstack(
            frame_of(n=after, training_share=was, share=now, change=now - was, psi=terms)
        )
