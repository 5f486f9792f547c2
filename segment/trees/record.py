"""All that is saved of a tree. It holds sums and cut points, and no rows."""

from typing import Any

import msgspec

from segment.base.contents import Contents
from segment.columns.column import Column
from segment.columns.roles import Roles
from segment.columns.sample import Omissions
from segment.io.table import ReadOptions
from segment.outcomes.accounts import HeldOut
from segment.outcomes.choosing import OutcomeRecord, rooted
from segment.outcomes.totals import Totals
from segment.registry.configured import reconfigure
from segment.registry.contracts import Grower, Splitter
from segment.trees.fitting import Plan
from segment.trees.nodes import GrownTree, Node, Structure
from segment.trees.options import TreeOptions
from segment.trees.pruning import Step
from segment.trees.rules import carried_over


class MethodRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    plugin: str
    settings: dict[str, Any]


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What it takes to grow the tree again."""

    title: str
    splitter: MethodRecord
    grower: MethodRecord
    options: TreeOptions
    roles: Roles
    reading: ReadOptions
    merit_is_importance: bool = False
    depth_limit: int | None = None  # the splitter's own, if that is what stopped the tree
    adjusts_p: bool = False

    @classmethod
    def of(cls, plan: Plan, roles: Roles, reading: ReadOptions, tree: GrownTree) -> "Recipe":
        splitter, grower = (MethodRecord(m.method.name, m.plugin, m.values()) for m in (plan.splitter, plan.grower))
        method, own_search = plan.splitter.method, any(node.split and node.evidence is None for node in tree.nodes)
        title = plan.grower.method.title or (grower.name if own_search else method.title or splitter.name)
        limit = method.max_depth if grower.name == "greedy" and plan.options.max_depth is None else None
        adjusts = method.adjusts_p(plan.splitter.settings)
        return cls(title, splitter, grower, plan.options, roles, reading, method.merit_is_importance, limit, adjusts)

    @property
    def is_own_search(self) -> bool:
        """Whether the grower found the splits without the splitter, and so gave the tree its name."""
        return self.title.lower() == self.grower.name

    def plan(self) -> Plan:
        splitter, grower = self.splitter, self.grower
        return Plan(
            reconfigure(Splitter, splitter.name, splitter.settings, splitter.plugin),
            reconfigure(Grower, grower.name, grower.settings, grower.plugin),
            self.options,
        )


class TreeRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    recipe: Recipe
    outcome: OutcomeRecord
    predictors: list[Column]
    other_columns: list[str]  # the rest of the training table's names, which added columns must not clash with
    nodes: list[Node]
    omissions: Omissions
    predictions: Contents | None = None  # a frame with a row for each node, so that scoring needs no plugin
    notes: list[str] = []
    findings: list[str] = []  # on how it differs from the tree that it was regrown from
    edits: list[str] = []  # changes made by hand
    pruning: list[Step] = []
    held_out: HeldOut | None = None
    groups: Contents | None = None  # of the last validation, if it was by groups
    names: dict[int, str] = {}  # by node
    added: list[str] = []  # the predictors that only splits by hand may use
    refreshed: bool = False  # its segments were found in other rows than those that it counts

    def __post_init__(self) -> None:
        """A file that was edited or damaged must fail here, and not score wrongly later."""
        columns = {column.name: column for column in self.predictors}
        if [child for node in self.nodes for child in node.children] != list(range(1, len(self.nodes) or 2)):
            raise ValueError("the nodes do not form a tree")
        by_node: list[Any] = [self.held_out.cases, self.held_out.estimates] if self.held_out else []
        by_node += filter(None, [self.held_out.cells, self.held_out.found_again] if self.held_out else [])
        if any(
            len(each) != len(self.nodes) for each in by_node + ([self.predictions["frame"]] if self.predictions else [])
        ):
            raise ValueError("the predictions or the held-out figures do not fit the nodes")
        if not all(0 <= number < len(self.nodes) for number in self.names):
            raise ValueError("a name is for a node that the tree lacks")
        for number, node in enumerate(self.nodes):
            split = node.split
            if len(node.outcome.cells) != len(self.nodes[0].outcome.cells) or node.outcome.n <= 0:
                raise ValueError(f"the sums of node {number} do not fit the outcome")
            if any(child <= number or self.nodes[child].parent != number for child in node.children):
                raise ValueError(f"the children of node {number} are out of place")
            if (split is None) != (not node.children) or (split and split.fallback not in range(len(node.children))):
                raise ValueError(f"the split of node {number} does not fit its children")
            for test in split.tests if split else ():
                if (
                    test.column not in columns
                    or not test.fits(columns[test.column])
                    or test.children != len(node.children)
                ):
                    raise ValueError(f"the split of node {number} does not fit its column")

    def structure(self) -> Structure:
        return Structure(self.nodes, {column.name: column for column in self.predictors})

    def grown(self) -> GrownTree:
        response = rooted(self.outcome.response(), Totals.of([self.nodes[0].outcome]))
        return GrownTree(self.nodes, self.structure().columns, response)

    def with_tree(self, tree: GrownTree, **changes: Any) -> "TreeRecord":
        changes |= {"nodes": list(tree.nodes), "predictors": list(tree.columns.values()), "held_out": None}
        changes |= {"groups": None, "findings": [], "names": carried_over(self.names, self.structure(), tree)}
        return msgspec.structs.replace(self, predictions=Contents(frame=tree.predictions()), **changes)

    def for_saving(self) -> "TreeRecord":
        """Without the categories of columns that no split uses, which may be names."""
        unused = {column.name for column in self.predictors} - set(self.structure().used())
        predictors = [
            Column(c.name, c.level, c.kind, label=c.label) if c.name in unused else c for c in self.predictors
        ]
        remarks = [note for note in self.omissions.remarks if note.column not in unused]
        return msgspec.structs.replace(
            self, predictors=predictors, omissions=msgspec.structs.replace(self.omissions, remarks=remarks)
        )
