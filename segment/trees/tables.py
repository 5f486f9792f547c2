"""A tree's tables."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.tabulating import frame_of, whole_counts
from segment.columns.divisions import Condition, branches
from segment.outcomes.classification import classification_frame
from segment.outcomes.ranking import Ranking, mean_interval, rank, stability_terms, wilson
from segment.trees import rules
from segment.trees.masking import Mask, mask_of
from segment.trees.nodes import Grown, risk_and_error
from segment.trees.pruning import sequence
from segment.trees.record import TreeRecord

FIGURES = dict.fromkeys(["statistic", "df", "df2", "p_adjusted", "log10_p"], pl.Float64)


def _floats(values: Iterable[float | None]) -> Floats:
    return np.array(list(values), float)


class TreeTables:
    """With `min_cell`, masked figures are null, and so is whatever would give them away."""

    def __init__(self, record: TreeRecord, tree: Grown, min_cell: float = 0) -> None:
        self.record, self.tree, self.event, self.min_cell = record, tree, record.event, min_cell
        self.mask: Mask = mask_of(tree, min_cell)
        self.measure = "mean" if self.event is None else "rate"

    @cached_property
    def paths(self) -> list[dict[str, Condition]]:
        return rules.paths(self.tree, self.min_cell)

    @cached_property
    def n(self) -> Floats:
        return np.where(self.mask.size, np.nan, self.tree.n)

    @cached_property
    def level(self) -> Floats:
        return self._masked(self.tree.level(self.event))

    @cached_property
    def sd(self) -> Floats:
        squares, n = _floats(node.outcome.squares for node in self.tree.nodes), self.tree.n
        return self._masked(np.sqrt(squares / np.where(n > 1, n - 1, np.nan)))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        if self.event is None:
            return mean_interval(self.level, self.sd, self.tree.n)
        low, high = wilson(self.tree.level(self.event), self.tree.n)
        return self._masked(low), self._masked(high)

    @cached_property
    def held_out_level(self) -> Floats:
        held_out = self.record.held_out
        if held_out is None:
            return np.full(len(self.n), np.nan)
        level, cases = _floats(held_out.levels), np.array(held_out.cases)
        if not held_out.folds:  # a test sample's rows are other people, with small counts of their own
            parts = [cases] if self.event is None else [cases * level, cases * (1 - level)]
            level[np.any([(part > 1e-9) & (part < self.min_cell - 1e-9) for part in parts], axis=0)] = np.nan
        return self._masked(level)

    @cached_property
    def ranked(self) -> Ints:
        """The leaves by falling rate or mean, with masked ones last."""
        leaves = self.tree.leaves
        return leaves[np.argsort(-self.level[leaves], kind="stable")]

    @cached_property
    def confusion(self) -> Floats:
        classes, leaves = len(self.record.target.categories), self.tree.leaves
        table = np.zeros((classes, classes))
        np.add.at(table.T, self.tree.predicted[leaves], np.array([self.tree.nodes[i].outcome.counts for i in leaves]))
        return table

    @cached_property
    def ranking(self) -> Ranking | None:
        if self.event is None:
            return None
        leaves, mass = self.tree.leaves, self.tree.mass
        events, cases = mass[leaves, self.event], mass[leaves].sum(1)
        return rank(events / cases, events, cases)

    @property
    def has_masks(self) -> bool:
        return bool(self.mask.outcome.any())

    def risk(self) -> tuple[float, float]:
        return risk_and_error(self.tree.losses()[self.tree.leaves].sum(0), self.tree.n[0])

    def figures(self, number: int) -> dict[str, float | None]:
        node = self.tree.nodes[number]
        secret = self.mask.outcome[[number, *node.children]].any()
        return node.evidence.figures() if node.evidence and not secret else {}

    def _masked(self, values: Floats) -> Floats:
        return np.where(self.mask.outcome, np.nan, values)

    def _rules(self, numbers: Iterable[int], most: int | None = None) -> list[str]:
        return [rules.rule(self.paths[number], most) for number in numbers]

    def predictions(self) -> pl.DataFrame:
        """What `predict` gives a row that ends in each node."""
        tree, target = self.tree, self.record.target
        if self.event is None:
            return frame_of(prediction=self.level)
        shares = {f"p_{name}": self._masked(tree.shares[:, j]) for j, name in enumerate(target.categories)}
        return frame_of(prediction=target.typed_categories().gather(tree.predicted), **shares)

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
        if self.event is None:
            return frame.hstack(frame_of(prediction=self.level, mean=self.level, sd=self.sd))
        counts = np.array([node.outcome.counts for node in nodes]).T
        by_class = zip(self.record.target.categories, counts, strict=True)
        extra = self.predictions().with_columns(whole_counts(f"n_{name}", self._masked(n)) for name, n in by_class)
        return frame.hstack(extra.rename({name: f"{name}_" for name in extra.columns if name in frame}))

    def gains(self) -> pl.DataFrame:
        tree, order = self.tree, self.ranked
        n, level = self.n[order], self.level[order]
        size = tree.n if self.event is None else tree.mass.sum(1)
        share = np.where(np.isnan(n), np.nan, size[order] / size[0])
        so_far = np.where(np.isnan(level), np.nan, share).cumsum()
        running = (share * level).cumsum() / so_far
        frame = frame_of(node=order, rule=self._rules(order), n=whole_counts("n", n), share=share)
        cum_n = whole_counts("cum_n", np.where(np.isnan(level), np.nan, n).cumsum())
        if self.event is None:
            return frame.hstack(
                frame_of(mean=level, sd=self.sd[order], cum_n=cum_n, cum_share=so_far, cum_mean=running)
            )
        overall = self.level[0] or np.nan
        events = self._masked(_floats(node.outcome.counts[self.event] for node in tree.nodes))[order]
        return frame.hstack(
            frame_of(
                events=whole_counts("events", events),
                gain=share * level / overall,
                rate=level,
                index=level / overall,
                cum_n=cum_n,
                cum_share=so_far,
                cum_events=whole_counts("cum_events", events.cumsum()),
                cum_gain=so_far * running / overall,
                cum_rate=running,
                cum_index=running / overall,
            )
        )

    def segments(self, most: int | None = None) -> pl.DataFrame:
        order, (low, high), held_out = self.ranked, self.interval, self.record.held_out
        frame = frame_of(node=order, rule=self._rules(order, most), n=whole_counts("n", self.n[order]))
        frame = frame.hstack(frame_of(**{self.measure: self.level[order]}, low=low[order], high=high[order]))
        if len(classes := self.record.target.categories) > 2:  # the rate of one class says nothing of the others
            predicted, mass, hidden = self.tree.predicted[order], self.tree.mass[order], self.mask.outcome[order]
            names = pl.Series([classes[code] for code in predicted]).set(pl.Series(hidden), None)
            shares = np.where(hidden, np.nan, mass[np.arange(len(order)), predicted] / mass.sum(1))
            frame = frame.hstack(frame_of(prediction=names, correct=shares))
        if held_out is None:
            return frame
        level = self.held_out_level[order]
        cases = np.where(np.isnan(level) & (self.min_cell > 0), np.nan, np.array(held_out.cases)[order])
        return frame.hstack(frame_of(held_out_n=whole_counts("n", cases), **{f"held_out_{self.measure}": level}))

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

    def classification(self) -> pl.DataFrame:
        return classification_frame(self.confusion, self.record.target.categories)

    def importance(self) -> pl.DataFrame:
        """The fall in Gini impurity or in variance that each column's splits bring, per case."""
        tree = self.tree
        if self.event is None:
            impurity = tree.losses()[:, 0] / tree.n[0]
        else:
            impurity = tree.mass.sum(1) * (1 - (tree.shares**2).sum(1)) / tree.mass[0].sum()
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
