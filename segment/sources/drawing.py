"""Choosing the rows and the columns, and the level of each: one policy, wherever the rows are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import listed, percent
from segment.base.work import in_parallel
from segment.columns.column import Column
from segment.columns.encoding import Feature, conform, learn
from segment.columns.roles import LevelRule, Roles, SetAside
from segment.columns.sample import Census, Omissions, Sample, against_the_rest, only_classes
from segment.columns.screening import (
    MOST_CATEGORIES,
    distinct_up_to,
    inferred_level,
    is_identifier,
    lack_of_variety,
    unusable_type,
)
from segment.io.codebook import holds_codes
from segment.io.interpretation import with_codes
from segment.io.lazy import is_lazy
from segment.io.reading import Data, load_table, settle
from segment.io.spelling import folded
from segment.io.table import ReadOptions, Table, with_rows
from segment.io.values import is_whole, kind_of
from segment.registry.contracts import Requirement
from segment.registry.inputs import Level
from segment.sources.memory import Profile, Ranks, Source

_FEW_VALUES = 10
_MANY_BLANKS = 0.1
_NO_VALUE = "no value for "
Requirements = Callable[[Mapping[str, Column]], Sequence[Requirement]]  # given the outcome's columns by role


def source_of(data: Data, options: ReadOptions) -> Source:
    if is_lazy(data) and options.sample is None:
        from segment.sources.lazy import LazySource  # narwhals and sqlglot are slow to import

        return LazySource(data, options)
    return Source(load_table(data, options))


def with_survey_weights(source: Source, roles: Roles) -> tuple[Roles, list[str]]:
    """A frequency that is not a whole number is no count, and becomes the weight. With the roles, a note if it did."""
    name = roles.frequency
    if name is None or source.holds_counts(_weights(source, name)):
        return msgspec.structs.replace(roles, survey=roles.weight is not None), []
    note = (
        f"{name} holds fractions, so it was taken as a survey weight, and each row is one case. For a table of "
        'weighted counts, round them, or use CHAID with adjust="spss".'
    )
    return msgspec.structs.replace(roles, frequency=None, weight=name, second_weight=roles.weight, survey=True), [note]


def _weights(source: Source, name: str) -> Feature:
    settle(source.table, [name])
    weights = learn(source.frame[name], "continuous", source.table.reading(name))
    if weights.column.is_temporal or np.isinf(weights.values()).any():
        raise SegmentError(f"The weights in {name!r} must be finite numbers. Correct them, or choose another column.")
    return weights


def draw_sample(
    data: Table | Source,
    roles: Roles,
    *,
    classes_only: bool = False,
    level_of: LevelRule = inferred_level,
    keep_blank_rows: bool = False,
    ranks: Callable[[str], Ranks] | None = None,
    requires: Requirements = lambda columns: (),
) -> tuple[Sample, Omissions]:
    """Encode the data for training. With `classes_only`, a whole-number target of few values is nominal."""
    source = Source(data) if isinstance(data, Table) else data
    table = source.table = with_codes(with_rows(source.table), roles.nominal)
    source.frame = table.frame
    for name, profile in source.profile(list(roles.outcome.values()), roles, None).items():
        level = roles.levels.get(name) or _target_level(profile, roles, classes_only)
        feature = _learned(source, profile, roles, level, named=True)
        assert isinstance(feature, Feature)
        feature = _without_na_class(feature, roles) if name == roles.target else feature
        source.hold(
            against_the_rest(feature, str(roles.event)) if roles.versus_rest and name == roles.target else feature
        )
    census = _usable_rows(source, roles, requires)

    predictors, set_aside = _predictors(source, roles, census, level_of, ranks)
    # A lone predictor's missing values are a category, since there would otherwise be nothing to compare them by.
    if not keep_blank_rows and len(predictors) > bool(roles.target) and all(has() for has in predictors.values()):
        reason = f"no value for any {'predictor' if roles.target else 'column'}"
        source.require(reason, list(predictors), partial(_has_any, [source.held[name].column for name in predictors]))
        if not (census := source.census(roles)).rows.any():
            raise SegmentError(f"No row of {table.name} has a value in any of the columns. Choose other columns.")
    if roles.target is not None and source.held[roles.target].column.is_categorical:
        source.recode(roles.target, partial(only_classes, present=census.rows > 0))
        census = Census(census.rows[census.rows > 0], census.cases[census.rows > 0])

    used = [*roles.outcome.values(), *predictors]
    notes = [*table.all_notes(used), *(note for name in used for note in source.held[name].notes)]
    for name in roles.outcome.values() if roles.others else ():
        blank = source.left_out.get(_NO_VALUE + name, 0) / (census.rows.sum() + sum(source.left_out.values()))
        if blank >= _MANY_BLANKS:
            text = (
                f"{percent(blank, 0)} of the rows have no value for {name}, and were left out. If a blank means "
                "something, "
                'such as "still here", fill it in: the figures are wrong without them.'
            )
            notes.append(Note(text, "blank outcome", severity="caution"))
    if table.weight and table.weight in roles.weights:
        text = f"Cases are weighted by {table.weight}, as the SPSS file declares. To count each row once, add "
        notes.append(Note(text + "unweighted=True (--unweighted).", "weight", severity="caution"))
    sample = replace(source.sample(roles, list(predictors)), whole=None if source.in_memory else census)
    return sample, Omissions(source.left_out, set_aside, list({str(note): note for note in notes}.values()))


def conform_sample(
    table: Table, roles: Roles, outcome: Mapping[str, Column], columns: list[Column], requires: Requirements
) -> tuple[Sample, dict[str, int]]:
    """Encode a test table as training was encoded. It needs no weights, but those that it has are used."""
    weights = {
        role: name and table.match(name)
        for role in ("frequency", "weight", "second_weight")
        if (name := getattr(roles, role))
    }
    source, roles = Source(table), msgspec.structs.replace(roles, **weights)
    for column in (*outcome.values(), *columns):
        source.hold(feature := conform(column, table))
        if feature.notes and column.is_categorical and column in outcome.values():
            raise SegmentError(f"In {column.name!r} of {table.name}, {feature.notes[0].text} Correct or remove them.")
    _usable_rows(source, roles, requires)
    return source.sample(roles, [column.name for column in columns]), source.left_out


def _target_level(profile: Profile, roles: Roles, classes_only: bool) -> Level:
    series, level = (
        profile.values,
        "nominal" if holds_codes(profile.values, profile.reading) else inferred_level(profile.values),
    )
    if level == "continuous" and kind_of(series.dtype) not in ("integer", "number"):
        raise SegmentError(
            f"The target {series.name!r} holds dates or times. Turn it into a number, such as days elapsed."
        )
    if level != "continuous" or distinct_up_to(series, _FEW_VALUES) > _FEW_VALUES or not is_whole(series):
        return level
    if roles.event is not None or classes_only:
        return "nominal"
    if profile.reading.scale:
        return level
    raise SegmentError(
        f"The target {series.name!r} has only a few whole values, which may be classes or amounts. Say which with "
        "nominal=, ordinal= or continuous= (--nominal, --ordinal, --continuous), or name a class with event=."
    )


def _without_na_class(target: Feature, roles: Roles) -> Feature:
    """An outcome spelt NA is unknown, unless it stands among codes like EU or the user has declared the classes."""
    names = target.column.categories
    if "NA" not in names or target.declared or folded(roles.event or "") == "na" or all(map(str.isupper, names)):
        return target
    note = Note("read 'NA' as missing. Declare the column nominal to keep it as a class.", column=target.column.name)
    return replace(only_classes(target, np.array(names) != "NA"), notes=[*target.notes, note])


def _has_any(columns: list[Column], rows: Mapping[str, Any]) -> Any:
    """A missing number is NaN or null, and neither equals itself."""
    return reduce(
        or_, (rows[c.name] < len(c.categories) if c.is_categorical else rows[c.name] == rows[c.name] for c in columns)
    )


def _passes(test: Callable[[Any], Any], name: str, rows: Mapping[str, Any]) -> Any:
    return test(rows[name])


def _usable_rows(source: Source, roles: Roles, requires: Requirements) -> Census:
    """Keep those that have an outcome and positive weights."""
    for name in roles.outcome.values():
        column = source.held[name].column
        size = 0 if column.is_categorical else np.fmax.reduce(np.abs(source.held[name].values()), initial=0)
        if size and not 1e-60 < size < 1e60:  # the risk's standard error needs fourth powers
            raise SegmentError(f"The column {name!r} holds infinite, huge or tiny values. Blank or rescale them.")
        source.require(_NO_VALUE + name, [name], partial(_has_any, [column]))
    for role, test, reason in requires({role: source.held[name].column for role, name in roles.outcome.items()}):
        source.require(reason, [name := roles.outcome[role]], partial(_passes, test, name))
    for name in roles.weights:
        source.hold(_weights(source, name))
        source.require(f"a missing, zero or negative {name}", [name], partial(_passes, lambda value: value > 0, name))
    if not (census := source.census(roles)).rows.any():
        why = listed(f"{n:,} with {reason}" for reason, n in source.left_out.items()) or "it has none"
        raise SegmentError(f"No row of {source.table.name} can be used: {why}. Check the data.")
    return census


def _predictors(
    source: Source, roles: Roles, census: Census, level_of: LevelRule, ranks: Callable[[str], Ranks] | None
) -> tuple[dict[str, Callable[[], bool]], list[SetAside]]:
    """Hold those that the user named, or that are usable, each with a way to ask whether it has missing values."""
    taken = {*roles.outcome.values(), *roles.weights, *roles.exclude}
    candidates = (*(source.frame.columns if roles.columns is None else roles.columns), *roles.kept)
    names = [name for name in dict.fromkeys(candidates) if name not in taken]
    named = {*(roles.columns or ())} - {*roles.by_pattern} | {*roles.levels, *roles.kept}
    # Unique values are categories in a table of counts, but identifiers among a file's weighted respondents.
    of_counts = census.cases.sum() > 2 * census.rows.sum() and roles.frequency != source.table.weight

    def screen(name: str) -> str | None:
        if roles.levels.get(name) != "nominal":
            settle(source.table, [name])  # first, since its doubtful values would pass for categories
        series = source.frame[name]
        return (
            None
            if name in named
            else unusable_type(series) or ("identifier" if not of_counts and is_identifier(series) else None)
        )

    reasons = dict(zip(names, in_parallel(screen, names, source.frame.height), strict=True))
    coded = [name for name in names if holds_codes(source.frame[name], source.table.reading(name))]
    as_codes = msgspec.structs.replace(roles, levels=dict.fromkeys(coded, "nominal") | roles.levels)
    profiles = source.profile([name for name in names if not reasons[name]], as_codes, ranks)

    def consider(name: str) -> Feature | SetAside:
        if reason := reasons[name] or (
            name not in named and profiles[name].complete and lack_of_variety(profiles[name].values)
        ):
            return SetAside(name, reason)
        level = roles.levels.get(name) or level_of(
            profiles[name].values.cast(pl.String) if name in coded else profiles[name].values
        )
        return level if isinstance(level, SetAside) else _learned(source, profiles[name], roles, level, name in named)

    def has_missing(feature: Feature) -> bool:
        if feature.column.is_categorical:
            return bool(feature.data.max() == len(feature.column.categories))
        return profiles[feature.column.name].values.has_nulls() or bool(np.isnan(feature.values()).any())

    found = in_parallel(consider, names, source.frame.height)
    features = [item for item in found if isinstance(item, Feature)]
    for feature in features:
        source.hold(feature)
    set_aside = [
        *(SetAside(name, "excluded") for name in roles.exclude),
        *(i for i in found if isinstance(i, SetAside)),
    ]
    return {feature.column.name: partial(has_missing, feature) for feature in features}, set_aside


def _learned(source: Source, profile: Profile, roles: Roles, level: Level, named: bool) -> Feature | SetAside:
    series, name = profile.values, profile.values.name
    if kind_of(series.dtype) is None:
        raise SegmentError(f"{name!r} is of type {series.dtype}, which cannot be used. Convert it or leave it out.")
    if roles.levels.get(name) != "nominal":
        settle(source.table, [name])
    if level == "continuous":
        feature = learn(source.frame[name], level, profile.reading)
        column = msgspec.structs.replace(feature.column, least=source.least_if_whole(feature))
        return replace(feature, column=column, declared=name in roles.levels)
    varied = len(series) > MOST_CATEGORIES and series.head(1000).n_unique() > 500  # spares spelling out millions
    if profile.complete and not (varied and series.n_unique() > 2 * MOST_CATEGORIES):
        feature = learn(series, level, profile.reading, roles.orders.get(name), profile.times)
        if not named and feature.data.min() == feature.data.max():
            return SetAside(name, "empty" if feature.data[0] == len(feature.column.categories) else "constant")
        if len(feature.column.categories) <= MOST_CATEGORIES:
            return replace(feature, declared=name in roles.levels)
    if named:
        raise SegmentError(f"{name!r} has over {MOST_CATEGORIES:,} categories. Group them, or leave it out.")
    return SetAside(name, f"more than {MOST_CATEGORIES:,} categories")
