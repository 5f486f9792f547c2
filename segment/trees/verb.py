"""`segment.tree`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from segment.base.errors import SegmentError
from segment.columns.leakage import leak_notes
from segment.columns.roles import Names, Ordinals, Roles, advice, declare
from segment.columns.sample import Omissions, Sample, choose_event, draw_sample, passed_over
from segment.io.reading import Data, load_table, read_options
from segment.io.table import ReadOptions
from segment.io.values import label_of
from segment.registry.configured import configure
from segment.registry.contracts import Splitter
from segment.registry.settings import checked, declared
from segment.trees.fitting import depth_limit, fit
from segment.trees.growing import SearchMaker, in_memory
from segment.trees.model import Tree
from segment.trees.options import TreeOptions
from segment.trees.record import Recipe, TreeRecord

_KEYWORDS = ("predictors", "event", "exclude", "nominal", "ordinal", "continuous", "frequency", "weight")


class TreeSource(NamedTuple):
    sample: Sample
    omissions: Omissions
    notes: list[str]
    search_for: SearchMaker
    has_rows: bool  # otherwise the sample only describes them


@runtime_checkable
class HeldElsewhere(Protocol):
    def tree_source(self, roles: Roles, splitter: Splitter, options: TreeOptions) -> TreeSource: ...


def tree(
    data: Data,
    target: str,
    predictors: Names = None,
    *,
    method: str = "chaid",
    event: object = None,
    exclude: Names = None,
    nominal: Names = None,
    ordinal: Ordinals = None,
    continuous: Names = None,
    frequency: str | None = None,
    weight: str | None = None,
    **settings: Any,
) -> Tree:
    """Grow a tree that explains `target`, from a polars or pandas frame, a file, or lazy data.

    `event` is the class of interest, by default the rarest. `frequency` names a column of counts, and `weight` one of
    case weights. Further keywords are the limits that all methods share (`max_depth`, `min_parent`, `min_child`,
    `max_leaves`, `intervals`, `force_first`, `prune`, `cp`, `costs`, `priors`, `scores`, `seed`), the method's own
    settings, and the options of `read`.
    """
    reading = read_options(settings)
    shared = {name: _plain(name, settings.pop(name)) for name in declared(TreeOptions) if name in settings}
    options = checked(TreeOptions, {name: value for name, value in shared.items() if value is not None})
    splitter = configure(Splitter, method, settings, also=[*declared(TreeOptions), *_KEYWORDS, *declared(ReadOptions)])

    table = load_table(data, reading)
    forced = None if options.force_first is None else table.resolve(options.force_first)
    options = msgspec.structs.replace(options, force_first=forced, max_depth=depth_limit(splitter.method, options))
    levels: dict[str, Any] = {"nominal": nominal, "ordinal": ordinal, "continuous": continuous}
    roles = declare(
        table, target=target, columns=predictors, exclude=exclude, frequency=frequency, weight=weight, event=event,
        kept=forced, **levels,
    )  # fmt: skip
    if isinstance(table, HeldElsewhere):
        source = table.tree_source(roles, splitter.method, options)
    else:
        sample, omissions = draw_sample(table, roles)
        omissions.cautions.extend(leak_notes(sample))
        source = TreeSource(sample, omissions, [], in_memory, True)
    sample, omissions = source.sample, source.omissions
    columns = {feature.column.name: feature.column for feature in sample.features}
    if forced and forced not in columns:
        raise SegmentError(f"force_first names {forced!r}, which is not a predictor. Choose another column.")
    splitter.check_target(sample.target.name, sample.target.level)
    chosen = choose_event(sample, roles)

    grown, steps = fit(sample, splitter, options, source.search_for)
    notes = source.notes + passed_over(sample, roles, chosen) + advice(sample.features)
    if sample.weight is not None and not splitter.method.takes_weights:
        notes.append(
            f"{splitter.method.title or method} chooses its splits without the case weights in {roles.weight}."
        )
    used = splitter.method
    recipe = Recipe(
        used.name, splitter.plugin, used.title or used.name, splitter.values(), options, roles, table.options,
        used.merit_is_importance,
    )  # fmt: skip
    loss = None if grown.loss is None else grown.loss.tolist()
    others = [name for name in table.frame.columns if name not in columns]
    record = TreeRecord(
        recipe,
        sample.target,
        chosen,
        loss,
        list(columns.values()),
        others,
        grown.nodes,
        omissions,
        notes,
        pruning=steps,
    )
    return Tree(record, table.path, sample if source.has_rows else None)


def _plain(name: str, value: Any) -> Any:
    """Classes as text, "5%" as a share, and `prune=True` as one standard error."""
    if isinstance(value, Mapping):
        return {label_of(key): _plain(name, item) for key, item in value.items()}
    if name == "prune" and isinstance(value, bool):
        return 1.0 if value else None
    if isinstance(value, str) and value.endswith("%") and value[:-1].strip().replace(".", "", 1).isdigit():
        return min(float(value[:-1]) / 100, 1 - 1e-15) if name in ("min_parent", "min_child") else value
    return value
