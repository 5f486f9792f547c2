"""`segment.discretize`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec
import polars as pl

from segment.base.errors import SegmentError
from segment.base.wording import listed, quoted
from segment.base.work import in_parallel
from segment.binning.fitting import Binner, SortedRows, Wanted
from segment.binning.model import Binning
from segment.binning.record import BinningOptions, BinningRecord, ColumnBins
from segment.columns.column import Column
from segment.columns.encoding import Feature, points_on
from segment.columns.leakage import leak_notes
from segment.columns.roles import LevelRule, Names, Ordinals, Roles, SetAside, advice, declare
from segment.columns.sample import Omissions, Sample, choose_event, draw_sample, passed_over
from segment.columns.screening import inferred_level
from segment.io.reading import Data, load_table, read_options
from segment.io.table import ReadOptions, Table
from segment.io.values import kind_of
from segment.registry.configured import configure
from segment.registry.contracts import Discretizer
from segment.registry.inputs import Level
from segment.registry.settings import checked, declared

Points = Mapping[str, Any] | Iterable[Any] | None  # for each column, or the same for all
_KEYWORDS = (
    "columns",
    "target",
    "event",
    "cuts",
    "special",
    "exclude",
    "nominal",
    "ordinal",
    "continuous",
    "frequency",
)


class BinningSource(NamedTuple):
    sample: Sample
    omissions: Omissions
    notes: list[str]
    rows_of: Callable[[Feature], SortedRows] | None  # if the sample only describes the rows


@runtime_checkable
class HeldElsewhere(Protocol):
    def binning_source(
        self, roles: Roles, classes_only: bool, level_of: LevelRule, wanted: Callable[[str], Wanted]
    ) -> BinningSource: ...


def discretize(
    data: Data,
    columns: Names = None,
    *,
    target: str | None = None,
    method: str | None = None,
    event: object = None,
    cuts: Points = None,
    special: Points = None,
    exclude: Names = None,
    nominal: Names = None,
    ordinal: Ordinals = None,
    continuous: Names = None,
    frequency: str | None = None,
    **settings: Any,
) -> Binning:
    """Cut continuous columns into bins, and group the categories of any others that are named.

    The method is "chaid" by default, or "quantile" without a `target`. `cuts` gives cuts by hand, and `special` codes
    such as 999 that get bins of their own. Further keywords are `max_bins`, `into`, the method's settings, and the
    options of `read`.
    """
    reading = read_options(settings)
    settings.pop("seed", None)  # no method here is random
    options = checked(
        BinningOptions, {name: settings.pop(name) for name in declared(BinningOptions) if name in settings}
    )
    method = method or ("quantile" if target is None else "chaid")
    chosen = configure(
        Discretizer, method, settings, also=[*declared(BinningOptions), *_KEYWORDS, *declared(ReadOptions)]
    )
    if target is None and chosen.method.targets:
        raise SegmentError(f"The method {method!r} needs a target. Give target=, or use quantile, width or jenks.")

    table = load_table(data, reading)
    by_hand, codes = (_by_column(table, given) for given in (cuts, special))
    if columns is None and isinstance(cuts, Mapping) and cuts:
        columns = list(by_hand)  # type: ignore[arg-type]
    levels: dict[str, Any] = {"nominal": nominal, "ordinal": ordinal, "continuous": continuous}
    named = [name for name in (*by_hand, *codes) if name is not None]
    roles = declare(
        table, target=target, columns=columns, exclude=exclude, frequency=frequency, event=event, kept=named, **levels
    )
    classes_only = "continuous" not in chosen.method.targets
    most = options.max_bins or chosen.method.max_bins

    def points(name: str) -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
        """A continuous column's cuts by hand, if any, and its special codes."""
        kind = kind_of(table.frame[name].dtype)
        column = Column(
            name, "continuous", "number" if kind in (None, "text") else kind, date_order=table.reading(name).date_order
        )
        stated, apart = (given.get(name, given.get(None)) for given in (by_hand, codes))
        if column.is_temporal and name not in codes:  # codes given for all columns are numbers
            apart = None
        return None if stated is None else points_on(column, stated), () if apart is None else points_on(column, apart)

    def wanted(name: str) -> Wanted:
        stated, apart = points(name)
        prebins = chosen.method.prebins and chosen.method.prebins(chosen.settings, most)
        return Wanted(prebins if stated is None else 1, (*(stated or ()), *apart))

    level_of = partial(_level, roles=roles)
    if isinstance(table, HeldElsewhere):
        source = table.binning_source(roles, classes_only, level_of, wanted)
    else:
        drawn = draw_sample(table, roles, classes_only=classes_only, level_of=level_of, keep_blank_rows=True)
        source = BinningSource(*drawn, [], None)
        source.omissions.cautions.extend(leak_notes(source.sample) if target else ())
    sample, omissions = source.sample, source.omissions
    if not sample.features:
        raise SegmentError(f"There is no column of numbers or dates to bin in {table.name}. Name the columns to use.")
    if chosen.method.targets:
        chosen.check_target(sample.target.name, sample.target.level)
    categorical = [feature.column.name for feature in sample.features if feature.column.is_categorical]
    if categorical and not sample.has_target:
        raise SegmentError(
            f"Grouping the categories of {quoted(categorical)} needs a target. Give target=, or leave them out."
        )
    if misplaced := set(categorical) & set(named):
        raise SegmentError(f"Cuts and special codes are for numbers and dates, not for {quoted(sorted(misplaced))}.")
    grouper = chosen if chosen.method.groups_categories or not categorical else configure(Discretizer, "chaid", {})
    binner = Binner(sample, choose_event(sample, roles), options.max_bins, source.rows_of)

    def bins_of(feature: Feature) -> ColumnBins:
        column = feature.column
        if column.is_categorical:
            return binner.bins(feature, grouper, (), None)
        stated, apart = points(column.name)
        return binner.bins(feature, chosen, apart, stated)

    found = in_parallel(bins_of, sample.features, len(sample), doing="Binning column")
    coded = {bins.column.name for bins in found if bins.special}
    notes = source.notes + passed_over(sample, roles, binner.event)
    notes += advice([feature for feature in sample.features if feature.column.name not in coded])
    if grouper is not chosen:
        notes.append(f"{method} does not group categories, so CHAID grouped those of {listed(categorical)}.")
    others = [name for name in table.frame.columns if name not in {bins.column.name for bins in found}]
    options = msgspec.structs.replace(options, max_bins=most)
    known_target = sample.target if sample.has_target else None
    found[0].results(options.into, binner.event)  # refuses now a form that cannot be given
    record = BinningRecord(
        chosen.method.name, chosen.values(), options, known_target, binner.event, found, others, omissions, notes
    )
    return Binning(record, table.path)


def _by_column(table: Table, points: Points) -> dict[str | None, Any]:
    """None stands for every column."""
    if isinstance(points, Mapping):
        return {table.resolve(name): values for name, values in points.items()}
    return {} if points is None else {None: points}


def _level(series: pl.Series, roles: Roles) -> Level | SetAside:
    level = inferred_level(series)
    if series.name in (*(roles.columns or ()), *roles.kept):
        return "continuous" if kind_of(series.dtype) in ("integer", "number") else level
    return level if level == "continuous" else SetAside(series.name, f"{level}; name it to group its categories")
