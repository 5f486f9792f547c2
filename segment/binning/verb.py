"""`segment.discretize`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal, Unpack

import msgspec
import polars as pl

from segment.base.errors import SegmentError
from segment.base.keywords import ColumnKeywords, Names, stated, verb
from segment.base.wording import listed, quoted
from segment.binning.fitting import Binner, counted_for, fitted
from segment.binning.model import Binning
from segment.binning.orders import Order, default_method, prebins_of, special_groups
from segment.binning.record import CATEGORIES, BinningOptions, BinningRecord, Output
from segment.columns.column import Column
from segment.columns.divisions import Test
from segment.columns.encoding import points_on
from segment.columns.leakage import leak_notes
from segment.columns.roles import Roles, SetAside, advice, declare, level_keywords, resolve_names
from segment.columns.sample import choose_event
from segment.columns.screening import inferred_level
from segment.io.reading import Data, read_options
from segment.io.table import ReadOptions, Table
from segment.io.values import kind_of
from segment.outcomes.choosing import OutcomeKeywords, OutcomeRecord, cautions_of, rooted
from segment.registry.configured import configure
from segment.registry.contracts import Discretizer
from segment.registry.inputs import Level
from segment.registry.settings import declared, taken
from segment.sources.drawing import draw_sample, source_of, with_survey_weights
from segment.sources.memory import Ranks

Points = Mapping[str, Any] | Iterable[Any] | None  # for each column, or the same for all
_BY_COLUMN = ("cuts", "special", "categories", "per_column")


@verb
def discretize(
    data: Data,
    columns: Names = None,
    *,
    target: str | None = None,
    method: str | None = None,
    event: object = None,
    versus: Literal["rest"] | None = None,
    cuts: Points = None,
    special: Points = None,
    categories: bool = False,
    per_column: Mapping[str, Mapping[str, Any]] | None = None,
    outcome: str | None = None,
    max_bins: int | None = None,
    into: Output = "labels",
    weight: str | None = None,
    **settings: Unpack[ColumnKeywords],
) -> Binning:
    """Cut continuous columns into bins, and group the categories of others.

    Parameters
    ----------
    data : frame, path or lazy data
        A polars or pandas frame, a file, or lazy data.
    columns : str or list of str, optional
        The columns to bin. By default the continuous ones, and any that `cuts`, `special` or `per_column` names.
    target : str, optional
        The column that the bins should explain.
    method : str, optional
        "quantile" (the default without a target), "width" or "jenks"; with a target also "chaid" (the default), "mdlp"
        or "optimal"; or another that `methods` lists.
    event : optional
        The target's class of interest.
    versus : "rest", optional
        Take all its other classes as one.
    cuts : list or dict, optional
        Cuts set by hand, for all columns or by column. A value equal to a cut goes below it.
    special : list or dict, optional
        Codes that each get a bin of their own, for all columns or by column. A column's may be categories, or named
        groups, as in `{"days": {"never": [998, 999]}}`.
    categories : bool, default False
        Group the categories of every categorical column too.
    per_column : dict, optional
        By column, its own `method`, `max_bins`, `cuts`, `groups`, `special`, or settings such as `trend`.
    outcome : str, optional
        The kind of outcome: "classes", "amounts", "time", "treatment" or a plugin's. By default, the one that fits.
    time, horizon, censored, treatment, control, treated, min_arm : optional
        As in `tree`.
    max_bins : int, optional
        The most bins for a column, apart from missing values and special codes. Each method has a default.
    into : {"labels", "numbers", "woe"}, default "labels"
        What scoring gives: labels, bin numbers or weights of evidence.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns whose level is declared, not inferred. `ordinal` may also map a column to its categories in order.
    frequency : str, optional
        A column that says how many cases each row stands for. One that holds fractions is taken as `weight`.
    weight : str, optional
        A column of survey weights. They shape the ranks, shares and rates, and tests allow for their design effect.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read; see `read`.
    **settings
        The method's own settings; `segment discretize --help` lists them.

    Examples
    --------
    >>> sg.discretize(students, "first_term_gpa", target="retained", event="no", max_bins=4).stats["columns_cut"]
    1
    """
    given = stated(locals(), "columns", "target", "method", "event", "versus", "weight", *_BY_COLUMN)
    reading, levels, wanted = read_options(given), level_keywords(given), OutcomeKeywords(given, for_tree=False)
    given.pop("seed", None)  # no method here is random
    options, method = taken(BinningOptions, given), method or default_method(given, target is not None)
    if "trend" in given and "trend" not in configure(Discretizer, method, {}).values():
        raise SegmentError(
            f'trend= is a setting of the method "optimal", and not of {method!r}. Leave one of them out.'
        )
    also = ["columns", "target", "event", "weight", *_BY_COLUMN, *levels, *wanted.names]
    chosen = configure(Discretizer, method, given, [*declared(BinningOptions), *also, *declared(ReadOptions)])
    usual, source = Order(chosen, options.max_bins), source_of(data, reading)
    table = source.table
    orders = _orders(table, usual, given, per_column, cuts=cuts, special=special)
    for each in (usual, *orders.values()):
        if target is None and (each.method.method.targets or wanted.columns):
            name = each.method.method.name
            raise SegmentError(f"The method {name!r} needs a target. Give target=, or use quantile, width or jenks.")
    roles = declare(
        table,
        target=target,
        columns=columns,
        event=event,
        kept=list(orders),
        others=wanted.others,
        weight=weight,
        versus=versus,
        **levels,
    )
    roles, notes = with_survey_weights(source, roles)
    limited = target is not None and (not source.in_memory or any(role.gridded for role in wanted.others))

    def order_of(column: Column) -> Order:
        """Cuts and codes that were given for all columns are numbers."""
        own = orders.get(column.name, usual)
        fits = {"cuts": not column.is_categorical, "special": not (column.is_categorical or column.is_temporal)}
        shared: dict[str, Any] = {
            key: v for key, v in (("cuts", cuts), ("special", special)) if not isinstance(v, Mapping) and fits[key]
        }
        return own._replace(**{key: value for key, value in shared.items() if getattr(own, key) is None})

    def ranks(name: str) -> Ranks:
        kind = kind_of(table.frame[name].dtype)
        kind = "number" if kind in (None, "text") else kind
        own = order_of(column := Column(name, "continuous", kind, date_order=table.reading(name).date_order))
        points = [code for group in special_groups(column, own.special) for code in group.codes]
        if own.cuts is not None:
            return Ranks(1, (*points_on(column, own.cuts), *points), roles.survey)
        return Ranks(prebins_of(own.method, own.most, limited), points, roles.survey, not own.method.method.targets)

    grouped = [name for name, own in orders.items() if own.groups is not None]
    rows, omissions = draw_sample(
        source,
        roles,
        classes_only="continuous" not in chosen.method.targets,
        level_of=partial(_level, roles=roles, categories=categories, grouped=grouped),
        keep_blank_rows=True,
        ranks=ranks,
        requires=wanted.requirements,
    )
    if not rows.features:
        raise SegmentError(
            f"There is no column of numbers or dates to bin in {table.name}. Name the columns to use, or add "
            "categories=True (--categories)."
        )
    code, passed_over = choose_event(rows, roles)
    explained, rounded = wanted.choose(rows, code, roles, source.distinct) if rows.has_target else (None, [])
    binners = [order_of(feature.column).binner(feature, limited) for feature in rows.features]
    notes += _checked_methods(binners, order_of, explained)

    counter = source.counter(rows, roles, explained.response() if explained else None)
    runs_of = counter.runs(counted_for(binners))
    found = fitted(binners, counter, runs_of)
    if explained and counter.response:
        response = rooted(counter.response, whole := found[0].totals.pooled())
        explained = explained.settled(response, whole)
        omissions.remarks.extend(
            cautions_of(
                response,
                lambda: {b.feature.column.name: counter.table_of(runs_of(i).cells) for i, b in enumerate(binners)},
            )
        )
    omissions.remarks.extend([*source.notes.values(), *leak_notes(rows)])
    notes += rounded + passed_over + advice([each.feature for each in binners if not each.special])
    coarse = [
        each.feature.column.name
        for i, each in enumerate(binners if limited or not source.in_memory else ())
        if not (isinstance(each.method, Test) or each.method.method.prebins or each.feature.column.is_categorical)
        and not runs_of(i).is_exact
    ]
    if coarse:
        why = "Each value has many sums" if source.in_memory else "The data is lazy"
        notes.append(f"{why}, so the cuts of {listed(coarse)} lie between fine bins of their values.")
    others = [name for name in table.frame.columns if name not in rows.columns]
    options = msgspec.structs.replace(options, max_bins=usual.most)
    found[0].results(options.into, explained)  # refuses now a form that cannot be given
    record = BinningRecord(
        chosen.method.name, chosen.values(), options, explained, found, others, omissions, notes, roles, table.options
    )
    return Binning(record, table.path, rows if source.in_memory else None)


def _orders(table: Table, usual: Order, shared: dict[str, Any], per_column: Any, **points: Points) -> dict[str, Order]:
    """For the columns that have settings of their own."""
    if not isinstance(per_column, Mapping | None):
        raise SegmentError(
            f'per_column takes settings by column, as in {{"age": {{"max_bins": 3}}}}, not {per_column!r}.'
        )
    found: dict[str, Order] = {}
    for key, by_column in points.items():
        for name, values in by_column.items() if isinstance(by_column, Mapping) else ():
            found[table.resolve(name)] = found.get(table.resolve(name), usual)._replace(**{key: values})
    for names, own in (per_column or {}).items():
        for name in resolve_names(table, [names]):
            found[name] = found.get(name, usual).amended(name, own, shared)
    return found


def _checked_methods(
    binners: list[Binner], order_of: Callable[[Column], Order], outcome: OutcomeRecord | None
) -> list[str]:
    """Refuse a method that does not fit the target, and note where CHAID stands in."""
    learned = [(each.feature.column, each.method) for each in binners if not isinstance(each.method, Test)]
    if outcome is None and (categorical := [column.name for column, _ in learned if column.is_categorical]):
        raise SegmentError(
            f"Grouping the categories of {quoted(categorical)} needs a target. Give target=, or leave them out."
        )
    replaced: dict[str, list[str]] = {}
    for column, method in learned:
        if outcome and method.method.targets:
            method.check_target(outcome.target.name, outcome.target.level, outcome.name)
        if (asked := order_of(column).method.method.name) != method.method.name:
            replaced.setdefault(asked, []).append(column.name)
    return [
        f"{name} does not group categories, so CHAID grouped those of {listed(own)}." for name, own in replaced.items()
    ]


def _level(series: pl.Series, roles: Roles, categories: bool, grouped: list[str]) -> Level | SetAside:
    level, number = inferred_level(series), kind_of(series.dtype) in ("integer", "number")
    if series.name in grouped:
        return "nominal" if level == "continuous" else level
    if series.name in (*(roles.columns or ()), *roles.kept):
        return "continuous" if number else level
    return level if level == "continuous" or categories else SetAside(series.name, CATEGORIES)
