"""Scoring with more than the predictors: with the time that each person has stayed so far, say."""

from collections.abc import Mapping
from typing import Any

import msgspec
import polars as pl

from segment.base.arrays import Ints
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import counted, listed
from segment.columns.column import Column
from segment.columns.encoding import Feature, conform
from segment.io.spelling import as_code
from segment.io.table import Table
from segment.outcomes.choosing import OutcomeRecord, installed
from segment.sources.scoring import Scores
from segment.trees.nodes import GrownTree

_NUMBERS = Column("", "continuous", "number")
_DAY = 86_400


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
    like = next((c for c in tree.response.setup.columns.values() if not c.is_categorical), _NUMBERS)
    features = {role: _read(like, table, name) for role, name in given.items()}
    values, notes = {role: f.values() for role, f in features.items()}, [n for f in features.values() for n in f.notes]
    frame = tree.response.predictions_given(tree.totals, leaf, values)
    if blank := int(frame.to_series().null_count()):
        notes.append(
            Note(f"{counted(blank, 'row')} got no prediction, given {listed(map(str, given.values()))}.", "given")
        )
    return Scores(frame, notes)


def _read(like: Column, table: Table, name: Any) -> Feature:
    """On the scale of the outcome's own number. Beside durations, which are shown in days, a bare number is days."""
    if not table.match(name) and as_code(str(name)) is not None:
        series = pl.repeat(float(name), table.frame.height, eager=True)
        return Feature(like, series * (_DAY if like.kind == "duration" else 1))
    series = table.frame[table.resolve(name)]
    if like.kind == "duration" and not series.dtype.is_temporal():
        numbers = series.cast(pl.String).cast(pl.Float64, strict=False)
        if numbers.count():
            return Feature(like, numbers * _DAY)
    return conform(msgspec.structs.replace(like, name=series.name), table)
