"""Scoring with more than the predictors: with the time that each person has stayed so far, say."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from segment.base.arrays import Ints
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import counted, listed
from segment.columns.column import Column
from segment.columns.encoding import conform
from segment.io.spelling import as_code
from segment.io.table import Table
from segment.outcomes.choosing import OutcomeRecord, installed
from segment.sources.scoring import Scores
from segment.trees.nodes import GrownTree


def scoring_keywords(keywords: dict[str, Any], outcome: OutcomeRecord) -> dict[str, Any]:
    """Take out those that name a scoring role."""
    owners = {role.name: each for each in installed() for role in each.scoring} if keywords else {}
    given = {name: value for name in owners if (value := keywords.pop(name, None)) is not None}
    for name in given:
        if name not in [role.name for role in outcome.method().method.scoring]:
            needs = listed(f"{role.name}=" for role in owners[name].roles)
            raise SegmentError(f"{name}= is for a tree that was grown with {needs}. Leave it out.")
    return given


def scores_given(tree: GrownTree, leaf: Ints, table: Table, given: Mapping[str, Any]) -> Scores:
    """Each of `given` names a column, or is one number for every row."""
    values, notes = {}, list[Note]()
    for role, name in given.items():
        if not table.match(name) and _is_number(name):
            values[role] = np.full(len(leaf), float(name))
            continue
        like = next(
            (c for c in tree.response.setup.columns.values() if not c.is_categorical),
            Column("", "continuous", "number"),
        )
        feature = conform(msgspec.structs.replace(like, name=table.resolve(name)), table)
        values[role], notes = feature.values(), notes + feature.notes
    frame = tree.response.predictions_given(tree.totals, leaf, values)
    if blank := int(frame.to_series().null_count()):
        notes.append(
            Note(f"{counted(blank, 'row')} got no prediction, given {listed(map(str, given.values()))}.", "given")
        )
    return Scores(frame, notes)


def _is_number(value: object) -> bool:
    return as_code(str(value)) is not None
