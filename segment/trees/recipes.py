"""Following a recipe on some data, for the first time or again."""

from dataclasses import replace
from typing import Any

import msgspec

from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.wording import listed
from segment.columns.encoding import conform
from segment.columns.leakage import leak_notes
from segment.columns.roles import Roles, advice
from segment.columns.sample import choose_event
from segment.io.lazy import needs_rows
from segment.io.reading import Data
from segment.io.table import Table
from segment.outcomes.choosing import OutcomeKeywords, cautions_of
from segment.registry.configured import configure
from segment.registry.contracts import Splitter
from segment.sources.drawing import draw_sample, source_of, with_survey_weights
from segment.sources.memory import Ranks, Source
from segment.trees.bin_search import FINE_BINS
from segment.trees.fitting import Plan
from segment.trees.options import TreeOptions
from segment.trees.record import Recipe, TreeRecord
from segment.trees.rules import carried_over
from segment.trees.training import Training, reading_for
from segment.trees.validation import found_again


def grown_on(source: Source, plan: Plan, wanted: OutcomeKeywords, roles: Roles) -> tuple[TreeRecord, Training | None]:
    splitter, forced = plan.splitter.method, plan.options.force_first
    as_in_spss = splitter.literal_weights(plan.splitter.settings) and not roles.others  # which has no such outcomes
    roles, notes = (roles, []) if as_in_spss else with_survey_weights(source, roles)
    title, by_bins = splitter.title or splitter.name, splitter.input == "rows" and not source.in_memory
    if not source.in_memory and plan.options.prune is not None:
        raise needs_rows("Pruning by cross-validation")
    if by_bins:
        if not (splitter.works_on_bins and splitter.batch):
            raise needs_rows(title)
        notes.append(
            f"The data is lazy, so {title} searched up to {FINE_BINS} fine bins of each number, and kept no "
            "surrogates: missing values go to the larger child."
        )
    rows, omissions = draw_sample(
        source,
        roles,
        ranks=lambda _: Ranks(FINE_BINS if by_bins else plan.options.intervals),
        requires=wanted.requirements,
    )
    if forced and forced not in rows.columns:
        raise SegmentError(f"force_first names {forced!r}, which is not a predictor. Choose another column.")
    chosen, passed_over = choose_event(rows, roles)
    explained, rounded = wanted.choose(rows, chosen, roles, source.distinct, for_tree=True)
    plan.check(explained)

    grown, steps = plan.fit(counter := source.counter(rows, roles, explained.response()))
    explained = explained.settled(grown.response, grown.totals[grown.leaves])
    grown = grown.under(explained.response())
    cautions = cautions_of(grown.response, lambda: counter.root_tables(plan.options.intervals))
    omissions.remarks.extend([*cautions, *source.notes.values(), *leak_notes(rows)])
    notes += rounded + passed_over + advice(rows.features)
    own_search = any(node.split and node.evidence is None for node in grown.nodes)
    if own_search and (
        plan.splitter.values() != configure(Splitter, splitter.name, {}).values()
        or plan.options.intervals != TreeOptions().intervals
    ):
        notes.append(
            f"{plan.grower.method.name} finds its own splits, so intervals and the settings of {title} had no effect."
        )
    if rows.weight is not None and not splitter.takes_weights:
        notes.append(f"{title} chooses its splits without the case weights in {roles.weight}.")
    record = TreeRecord(
        Recipe.of(plan, roles, source.table.options, grown),
        explained,
        predictors=list(rows.columns.values()),
        other_columns=[name for name in source.table.frame.columns if name not in grown.columns],
        nodes=list(grown.nodes),
        omissions=omissions,
        predictions=Contents(frame=grown.predictions()),
        notes=notes,
        pruning=steps,
    )
    return record, Training(source.table, rows) if source.in_memory else None


def regrown(old: TreeRecord, data: Data, reading: dict[str, Any]) -> tuple[TreeRecord, Training | None]:
    source, plan, outcome = source_of(data, reading_for(old, reading)), old.recipe.plan(), old.outcome
    roles = _in(source.table, old.recipe.roles)
    if roles.event is None and outcome.setup.event is not None and outcome.response().is_share:
        roles = msgspec.structs.replace(roles, event=outcome.target.categories[outcome.setup.event])
    if forced := plan.options.force_first:
        plan = replace(plan, options=msgspec.structs.replace(plan.options, force_first=source.table.resolve(forced)))
    wanted = OutcomeKeywords({"outcome": outcome.name, **roles.others, **outcome.settings}, for_tree=True)
    new, training = grown_on(source, plan, wanted, roles)
    before, after = ({column.name for column in record.predictors} for record in (old, new))
    notes = {
        f"The earlier tree's changes by hand were not repeated: {'; '.join(old.edits)}.": old.edits,
        f"New predictors since the earlier tree: {listed(sorted(after - before), most=20)}.": after - before,
        f"No longer predictors: {listed(sorted(gone := before - after - set(old.added)), most=20)}.": gone,
    }
    names = carried_over(old.names, old.structure(), new.structure())
    changes = {"notes": new.notes + [n for n in notes if notes[n]], "findings": _compared(old, new, training)}
    return msgspec.structs.replace(new, names=names, **changes), training


def _compared(old: TreeRecord, new: TreeRecord, training: Training | None) -> list[str]:
    before, after = old.structure(), new.structure()
    if training is None or len(before.nodes) == 1 or not all(map(training.table.match, before.used())):
        return []
    rows = training.table if training.sample.rows is None else training.table.take(training.sample.rows)
    as_before = replace(training.sample, features=[conform(before.columns[c], rows, True) for c in before.used()])
    same = found_again(before, after, as_before, training.sample)
    found = [
        f"Of the earlier tree's {len(before.leaves):,} segments, this one finds {same:,} again, with much the same "
        "cases."
    ]
    was, now = (
        tree.columns[split.test.column].title if (split := tree.nodes[0].split) else "" for tree in (before, after)
    )
    return found + [f"The first split was by {was}, and is now by {now}."] * (now not in ("", was))


def _in(table: Table, roles: Roles) -> Roles:
    """Under this table's spelling of the names. A column that was only left out or declared need not be there."""

    def needed(name: Any) -> Any:
        return None if name is None else table.resolve(name)

    changes: dict[str, Any] = {
        key: needed(getattr(roles, key)) for key in ("target", "frequency", "weight", "second_weight")
    }
    changes |= {"columns": roles.columns and tuple(map(needed, roles.columns)), "kept": tuple(map(needed, roles.kept))}
    changes |= {"exclude": tuple(filter(None, map(table.match, roles.exclude)))}
    for key in ("levels", "orders"):
        changes[key] = {found: value for name, value in getattr(roles, key).items() if (found := table.match(name))}
    return msgspec.structs.replace(roles, others={role: needed(n) for role, n in roles.others.items()}, **changes)
