"""The tree that users hold: validating it, steering it, and taking it to a decision."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import polars as pl

from segment.base.errors import SegmentError, SegmentWarning, unknown
from segment.base.wording import counted, listed, quoted
from segment.columns.sample import Sample
from segment.io.reading import Data, open_with, refuse_others
from segment.io.table import with_rows
from segment.models.result import Result
from segment.registry.settings import checked
from segment.sources.folds import fold_count
from segment.sources.memory_counting import MemoryCounter
from segment.trees import grafting, steering
from segment.trees.assessment import Validation
from segment.trees.decisions.change import change
from segment.trees.decisions.fairness import Audit
from segment.trees.decisions.payoff import payoff
from segment.trees.decisions.scored import Scored
from segment.trees.decisions.shortlist import Shortlist, shortlist
from segment.trees.growing import Greedy
from segment.trees.nodes import GrownTree
from segment.trees.options import TreeOptions
from segment.trees.recipes import regrown
from segment.trees.record import TreeRecord
from segment.trees.refreshing import refreshed
from segment.trees.scoring import ScoringTree
from segment.trees.sizes import Sizes, ceiling_of
from segment.trees.tables import TreeTables
from segment.trees.training import Training, counts_these, other_rows, training_of
from segment.trees.validation import cross_validate, on_test_sample


class Tree(ScoringTree):
    """A grown tree, as `tree` returns it.

    Methods that take `data=` need the training data: a fitted tree has it, and a loaded one must be given it.

    Attributes
    ----------
    nodes : sequence of Node
        Breadth first, from the root.
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> sg.tree(students, "retained", event="no").predict(students).height
    4000
    """

    def validate(
        self,
        folds: int | None = None,
        *,
        test: Data = None,
        data: Data = None,
        seed: int | None = None,
        by: str | Iterable[str] | Mapping[str, Any] | None = None,
        cutoff: float | None = None,
        top: float | str | None = None,
        sizes: bool = False,
        ceiling: bool = False,
        **reading: Any,
    ) -> Validation:
        """Held-out figures: by regrowing the tree without each of `folds` (10) parts, or by scoring a `test` sample.

        `by` names columns whose groups are compared, or maps numbers to their cuts. Cases are flagged from a `cutoff`,
        or else are the `top` share (20%) or number. `sizes` tries smaller trees even on large data, and `ceiling` tries
        boosting too. The tree keeps the result, and shows it. Further keywords are those of `read`, for `test`.
        """
        record, tree = self._record, self._record.grown()
        if test is not None and folds is not None:
            raise SegmentError("Give either folds= or test=, not both.")
        if test is not None and (sizes or ceiling):
            raise SegmentError("sizes= and ceiling= need cross-validation. Leave them out, or leave test= out.")
        if by is None and (cutoff is not None or top is not None):
            raise SegmentError("cutoff= and top= are for comparing groups. Name their column with by= (--by).")
        if test is None:
            refuse_others(reading)
        rows, left_out = (self._training(data), {}) if test is None else other_rows(record, test, reading)
        sample, audit = rows.sample, Audit(record, rows.table, by or (), cutoff, top, rows.sample.cases)
        if test is None:
            folds = fold_count(sample, folds)
            seed = record.recipe.options.seed if seed is None else checked(TreeOptions, {"seed": seed}).seed
            plan = record.recipe.plan()
            best = ceiling_of(plan, tree.response, sample, folds, seed) if ceiling else None
            if plan.splitter.method.input == "counts":
                sample = MemoryCounter(sample, tree.response).with_bins(plan.options.intervals)
            held_out = cross_validate(
                tree, sample, self._refit, folds, seed, audit.add, Sizes(tree, plan, sample, sizes or ceiling)
            )
            held_out = msgspec.structs.replace(held_out, ceiling=best)
        else:
            notes = [f"Left out {counted(n, 'test row')} with {reason}." for reason, n in left_out.items()]
            notes += [f"In the test sample, {note}" for feature in sample.features for note in feature.notes]
            held_out = on_test_sample(tree, sample, rows.table.notes + notes)
            held_out = msgspec.structs.replace(held_out, own_rows=counts_these(record, sample))
            audit.add(tree, sample)
        self._record = msgspec.structs.replace(record, held_out=held_out, groups=audit.result())
        return Validation(self._record, self._source)._like(self)

    def _refit(self, part: Sample) -> GrownTree:
        if self._record.edits or self._record.refreshed:
            return grafting.replayed(self._record, part)
        return self._record.recipe.plan().fit(MemoryCounter(part, self._record.outcome.response()))[0]

    def _complete(self, data: Data = None) -> None:
        if data is not None:
            self._training(data)
        if self._can_validate:
            self.validate(sizes=True)

    @property
    def _can_validate(self) -> bool:
        return self._held is not None and self._record.held_out is None and self._structure.n[0] >= 2

    def competitors(self, node: int = 0, *, data: Data = None) -> pl.DataFrame:
        """The best split of a node by each predictor, strongest first."""
        return steering.competitors(self._record.grown(), self._grower(self._training(data)), self._node(node))

    def prune(
        self,
        node: int | Iterable[int] | None = None,
        *,
        se: float | None = None,
        cp: float | None = None,
        data: Data = None,
    ) -> "Tree":
        """A smaller tree: cut back to the given node or nodes, or else pruned by cost and complexity.

        That gives the smallest tree within `se` (1) standard errors of the least cross-validated risk or, given `cp`,
        the best tree at that complexity.
        """
        record = self._record
        if node is not None:
            if se is not None or cp is not None:
                raise SegmentError("Give either a node, or se= or cp=, not both.")
            nodes = list(map(self._node, node if isinstance(node, Iterable) else [node]))
            pruned = steering.pruned_by_hand(record.grown(), nodes)
            return self._edited(pruned, f"pruned at node {listed(map(str, nodes))}", self._held)
        if record.edits or record.refreshed:
            raise SegmentError(
                "Pruning by cost and complexity grows the tree again, which would undo a change by hand or a refresh. "
                "Prune it first, or name the nodes."
            )
        changes = {"cp": cp} if cp is not None and se is None else {"cp": cp, "prune": 1.0 if se is None else se}
        options = checked(TreeOptions, msgspec.to_builtins(record.recipe.options) | changes)
        recipe = msgspec.structs.replace(record.recipe, options=options)
        tree, steps = recipe.plan().fit(MemoryCounter(self._training(data).sample, record.outcome.response()))
        return self._successor(record.with_tree(tree, recipe=recipe, pruning=steps), self._held)

    def split(
        self,
        node: int,
        column: str,
        *,
        cuts: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        data: Data = None,
    ) -> "Tree":
        """A tree in which this node is split by `column`: as the method sees best, or at your `cuts` or `groups`.

        The column may be one that was left out.
        """
        training, node, roles = self._training(data), self._node(node), self._record.recipe.roles
        by_label = {reading.label: name for name, reading in training.table.readings.items()}
        name, added = training.table.match(column) or by_label.get(column), self._record.added
        if name is None or name in (*roles.outcome.values(), *roles.weights):
            raise unknown("predictor", column, training.sample.columns, " in this tree")
        if name not in training.sample.columns:
            training, added = training.with_predictors([name], roles), [*added, name]
        tree = steering.split_by_hand(self._record.grown(), self._grower(training), node, name, cuts, groups)
        return self._edited(
            tree,
            f"split node {node} by {name}{' (not a predictor elsewhere)' * (name in added)}",
            training,
            added=added,
        )

    def grow(self, node: int, *, max_depth: int | None = None, data: Data = None) -> "Tree":
        """A tree in which the method has grown this node, for `max_depth` levels or else to the usual depth."""
        training, node = self._training(data), self._node(node)
        usual = max(1, grafting.depth_limit(self._record) - self.nodes[node].depth)
        levels = usual if max_depth is None else checked(TreeOptions, {"max_depth": max_depth}).max_depth
        if not levels:
            raise SegmentError("max_depth must be 1 or more. To end a branch, prune it.")
        tree = grafting.grown_below(self._record, training.sample, node, levels)
        if len(tree.nodes) == len(self.nodes) and not self.nodes[node].children:  # which is no change, and no edit
            stop = tree.nodes[node].stop
            warnings.warn(f"Node {node} stays a leaf: {stop and stop.reason}.", SegmentWarning, stacklevel=2)
            return self._successor(self._record, training)
        return self._edited(tree, f"grew node {node}", training)

    def name(self, names: Mapping[int, str | None]) -> "Tree":
        """A tree in which these nodes have names, for its tables, charts, scores and SQL. None takes a name away."""
        if not isinstance(names, Mapping) or not all(isinstance(text, str | None) for text in names.values()):
            raise SegmentError(f'Give the names by node, as in {{3: "Working commuters"}}, not {names!r}.')
        given = self._record.names | {self._node(node): " ".join((text or "").split()) for node, text in names.items()}
        record = msgspec.structs.replace(self._record, names={node: text for node, text in given.items() if text})
        return Tree(record, self._source, self._held)._like(self)

    def refresh(self, data: Data, **reading: Any) -> "Tree":
        """A tree with the same segments and names, and the counts and rates of these rows."""
        return self._successor(*refreshed(self._record, data, reading))

    def regrow(self, data: Data, **reading: Any) -> "Tree":
        """A new tree from these rows, by the same recipe. Changes by hand are not repeated."""
        return self._successor(*regrown(self._record, data, reading))

    def shortlist(self, data: Data, n: int, *, then_by: str | None = None, seed: int = 0, **reading: Any) -> Shortlist:
        """The `n` rows most at risk, or most helped, each with its rank, segment and rule.

        Ties go to the highest `then_by` (the lowest, with a minus before the name), and then by a draw. Further
        keywords are those of `predict`.
        """
        listed = shortlist(self._scored(data, reading), n, then_by, checked(TreeOptions, {"seed": seed}).seed)
        assert listed.summary is not None
        listed.summary._like(self)
        return listed

    def change(self, before: Data, after: Data, **reading: Any) -> Result:
        """The difference between two cohorts, divided into the mix of segments and the change within them."""
        return change(TreeTables(self._record), before, after, reading)._like(self)

    def payoff(
        self,
        data: Data,
        *,
        value: str | float = 1,
        cost: str | float = 0,
        saved: float | str | None = None,
        **reading: Any,
    ) -> Result:
        """Each segment's value at risk, and the net return of an offer that costs `cost` and keeps the share `saved`.

        `value` and `cost` are columns, or numbers. A treatment tree knows what is saved. Further keywords are those of
        `predict`.
        """
        return payoff(self._scored(data, reading), value, cost, saved)._like(self)

    def _scored(self, data: Data, reading: dict[str, Any]) -> Scored:
        if self._can_validate:
            self.validate()
        scorer, table = self._scorer(reading), with_rows(open_with(data, reading))
        return Scored(table, scorer._score(table), TreeTables(self._record), bool(scorer._given))

    def _node(self, node: object) -> int:
        return steering.node_number(self._structure, node)

    def _edited(self, tree: GrownTree, edit: str, training: Training | None, **changes: Any) -> "Tree":
        record = self._record.with_tree(tree, edits=[*self._record.edits, edit], pruning=[], **changes)
        return self._successor(record, training)

    def _successor(self, record: TreeRecord, training: Training | None) -> "Tree":
        if lost := [name for name in self._record.names.values() if name not in record.names.values()]:
            warnings.warn(f"The new tree has no node for the names {quoted(lost)}.", SegmentWarning, stacklevel=3)
        return Tree(record, training.table.path if training else self._source, training)._like(self)

    def _grower(self, training: Training) -> Greedy:
        plan, counter = self._record.recipe.plan(), MemoryCounter(training.sample, self._record.outcome.response())
        return Greedy(counter, plan.splitter, plan.options, plan.growth(counter).task)

    def _training(self, data: Data) -> Training:
        if data is not None:
            self._held = training_of(self._record, data)
        if self._held is None:
            raise SegmentError(
                "This needs the training rows in memory, which a saved tree or one grown on lazy data lacks. "
                "Give them with data= (--data), or validate on a sample with test=."
            )
        return self._held
