"""From a verb's keywords and some rows to a finished tree. Validation repeats all of this inside each fold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from segment.base.errors import unknown
from segment.columns.sample import Sample
from segment.io.values import share_of, with_labels
from segment.outcomes.choosing import OutcomeKeywords, OutcomeRecord
from segment.registry.catalog import current
from segment.registry.configured import Configured, configure, settings_for
from segment.registry.contracts import Grower, Splitter
from segment.registry.settings import declared, taken
from segment.sources.counting import Counter
from segment.sources.folds import fold_count
from segment.sources.memory_counting import MemoryCounter
from segment.trees.growth import Growth, default_grower
from segment.trees.nodes import GrownTree
from segment.trees.options import TreeOptions
from segment.trees.pruning import Step, prune_at, prune_by_risk


@dataclass(frozen=True)
class Plan:
    splitter: Configured[Splitter]
    grower: Configured[Grower]
    options: TreeOptions

    @classmethod
    def of(cls, given: Mapping[str, Any], also: Iterable[str] = ()) -> tuple["Plan", OutcomeKeywords]:
        """`method` names a splitter or a grower. `also` names the verb's other keywords, for an error message."""
        given = {name: _plain(name, value) for name, value in given.items()}
        method, grower = given.pop("method"), given.pop("grower", None)
        defaults = {entry.method.name: getattr(entry.method, "defaults", {}) for entry in current().entries("grower")}
        if grower is None and method in defaults:
            method, grower = "chaid", method
        if (
            method not in (splitters := [entry.method.name for entry in current().entries("splitter")])
            and not current().broken
        ):
            raise unknown("method", method, [*splitters, *(name for name, own in defaults.items() if own)])
        given |= {name: value for name, value in defaults.get(grower, {}).items() if given.get(name) is None}
        options, outcome = taken(TreeOptions, given), OutcomeKeywords(given, for_tree=True)
        chosen = settings_for(Grower, grower or default_grower(options), given)
        splitter = configure(Splitter, method, given, [*declared(TreeOptions), *outcome.names, *chosen.values(), *also])
        return cls(splitter, chosen, options), outcome

    def check(self, outcome: OutcomeRecord) -> None:
        for method in (self.grower, self.splitter):
            method.check_target(outcome.target.name, outcome.target.level, outcome.name)

    def growth(self, counter: Counter) -> Growth:
        return Growth(counter, self.splitter, self.grower, self.options)

    def grow(self, counter: Counter) -> GrownTree:
        tree, most = self.grower(self.growth(counter)), self.options.max_leaves
        if not isinstance(tree, GrownTree):
            raise self.grower.fault("must return a tree that its Growth made")
        if most is not None and len(tree.leaves) > most:
            raise self.grower.fault(f"made {len(tree.leaves):,} segments, where max_leaves is {most}")
        return tree

    def fit(self, counter: Counter) -> tuple[GrownTree, list[Step]]:
        tree, options = self.grow(counter), self.options
        if options.cp is not None:
            tree = prune_at(tree, options.cp, tree.response.loss)
        if options.prune is None:
            return tree, []

        def regrow(part: Sample) -> GrownTree:
            return self.grow(MemoryCounter(part, counter.response))

        return prune_by_risk(tree, counter.sample, regrow, options.prune, fold_count(counter.sample), options.seed)


def _plain(name: str, value: Any) -> Any:
    """Classes as text, "5%" as a share, and `prune=True` as one standard error."""
    if name in ("min_parent", "min_child") and (share := share_of(value)) is not value:
        return min(share, 1 - 1e-15)
    return (1.0 if value else None) if name == "prune" and isinstance(value, bool) else with_labels(value)
