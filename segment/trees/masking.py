"""A tree as it may be shown: with stand-ins for its masked sums, and without the figures that rest on the true ones."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Floats
from segment.outcomes.accounts import HeldOut
from segment.outcomes.masking import Masked
from segment.outcomes.totals import Totals
from segment.registry.proposals import Stop
from segment.trees.nodes import GrownTree


def mask_of(tree: GrownTree, totals: Totals, min_cell: float, least: float = 1) -> Masked:
    def add_up(by_leaf: Floats) -> Floats:
        by_node = np.zeros((len(tree.nodes), by_leaf.shape[1]))
        by_node[tree.leaves] = by_leaf
        return tree.summed_upwards(by_node)

    return Masked(tree.response, totals, totals[:1], min_cell, tree.leaves, add_up, least)


def shown_tree(tree: GrownTree, mask: Masked) -> GrownTree:
    if not mask.coarse:
        return tree
    assert mask.response is not None
    nodes = []
    for node, outcome, exact in zip(tree.nodes, mask.shown.summaries(), mask.exact, strict=True):
        stop = node.stop if exact or node.children else Stop("not split further")
        evidence = node.evidence if mask.exact[list(node.children)].all() else None
        split = node.split and msgspec.structs.replace(node.split, surrogates=())
        nodes.append(msgspec.structs.replace(node, outcome=outcome, stop=stop, evidence=evidence, split=split))
    return replace(tree, nodes=nodes, response=mask.response)


def shown_held_out(held_out: HeldOut, tree: GrownTree, shown: GrownTree, actual: Totals, stand_in: Totals) -> HeldOut:
    """Each figure moves by as much as the stand-ins move it. Where every fold finds the same tree, the figures of
    cross-validation are the training figures, and would give the counts away.
    """

    def figures(grown: GrownTree, totals: Totals) -> dict[str, Any]:
        response, pair = grown.response, (grown.totals[grown.leaves], totals[grown.leaves])
        risk, error = response.risk(response.loss(*pair).sum(0), totals[:1])
        baseline, _ = response.risk(response.loss(grown.totals[:1], totals[:1])[0], totals[:1])
        own = {"n": totals.n[0], "risk": risk, "risk_se": error, "baseline_risk": baseline}
        return own | {"estimates": response.estimate(totals), "figures": response.assess([pair])}

    def moved(value: Any, true: Any, false: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(value[key], true[key], false[key]) for key in value if key in true and key in false}
        value, true, false = (np.array(each, float) for each in (value, true, false))
        return np.where(np.isnan(true), false, value + false - true).tolist()

    changes = moved(msgspec.structs.asdict(held_out), figures(tree, actual), figures(shown, stand_in))
    return msgspec.structs.replace(held_out, **changes, cells=[], cases=stand_in.n.tolist())
