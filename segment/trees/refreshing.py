"""The same segments, counted in new rows."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from segment.base.notes import Note
from segment.base.wording import counted, listed
from segment.columns.grids import grid_of
from segment.columns.sample import Omissions
from segment.io.reading import Data
from segment.outcomes.choosing import rooted
from segment.registry.proposals import Stop
from segment.trees.nodes import Node
from segment.trees.record import TreeRecord
from segment.trees.training import Training, other_rows, unplaced_in, with_unused_predictors

_A_TRACE = 1e-12  # of a case


def refreshed(old: TreeRecord, data: Data, reading: dict[str, Any]) -> tuple[TreeRecord, Training]:
    rows, left_out = other_rows(old, data, reading)
    training, sample, setup = with_unused_predictors(old, rows), rows.sample, old.outcome.setup
    grids = {role: grid_of(np.unique(sample.others[role].values())) for role in setup.grids}
    setup = msgspec.structs.replace(
        setup, grids=grids, weighted=sample.weight is not None, survey=setup.survey and sample.weight is not None
    )
    outcome = msgspec.structs.replace(old.outcome, setup=setup)
    tree = replace(old.grown(), columns=training.sample.columns, response=outcome.response())
    totals = tree.totals_on(sample, old.nodes[0].outcome.centre)
    empty, nodes = np.flatnonzero(totals.n == 0).tolist(), list[Node]()
    for node, summary in zip(old.nodes, totals.summaries(), strict=True):
        stop = None if node.split else Stop("kept as it was" if summary.n else "no row is in it now")
        if not summary.n and node.parent is not None:  # it needs something to predict, so it gets a trace of its parent
            above = nodes[node.parent].outcome
            summary = msgspec.structs.replace(
                above, n=_A_TRACE, cells=tuple(np.multiply(above.cells, _A_TRACE / above.n).tolist())
            )
        nodes.append(Node(node.parent, node.depth, summary, node.split, None, node.children, stop, fixed=True))
    tree = replace(tree, nodes=nodes, response=rooted(tree.response, totals[:1]))
    notes = [
        f"The segments were found in {counted(round(old.nodes[0].outcome.n), 'earlier case')}, and are counted in "
        "these."
    ]
    notes += [
        f"No row is in node{'s' * (len(empty) > 1)} {listed(map(str, empty), most=12)}; the node above gives the "
        "estimate."
    ] * bool(empty)
    omissions = Omissions(left_out, [], [*rows.table.all_notes([]), *(n for f in sample.features for n in f.notes)])
    omissions.remarks.extend(Note(text, "unplaced_in", severity="caution") for text in unplaced_in(old, sample))
    others = [name for name in rows.table.frame.columns if name not in tree.columns]
    changes = {"omissions": omissions, "notes": notes, "other_columns": others, "pruning": [], "refreshed": True}
    record = old.with_tree(tree, outcome=outcome, added=[name for name in old.added if name in tree.columns], **changes)
    return msgspec.structs.replace(record, names=old.names), training
