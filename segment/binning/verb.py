"""`segment.discretize`."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, Unpack

import msgspec
import polars as pl

from segment.base.errors import SegmentError
from segment.base.keywords import ColumnKeywords, Names, stated, verb
from segment.base.wording import listed, quoted
from segment.base.work import in_parallel
from segment.binning.fitting import Binner
from segment.binning.model import Binning
from segment.binning.record import BinningOptions, BinningRecord, Output
from segment.columns.column import Column
from segment.columns.encoding import Feature, points_on
from segment.columns.leakage import leak_notes
from segment.columns.roles import Roles, SetAside, advice, declare, level_keywords
from segment.columns.sample import choose_event
from segment.columns.screening import inferred_level
from segment.io.reading import Data, read_options
from segment.io.table import ReadOptions, Table
from segment.io.values import kind_of
from segment.outcomes.choosing import OutcomeKeywords, cautions_of, rooted
from segment.registry.configured import configure
from segment.registry.contracts import Discretizer
from segment.registry.inputs import Level
from segment.registry.settings import declared, taken
from segment.sources.counting import Binned
from segment.sources.drawing import draw_sample, source_of, with_survey_weights
from segment.sources.memory import Ranks

Points = Mapping[str, Any] | Iterable[Any] | None  # for each column, or the same for all
_MOST_LAZY_PREBINS = 2_000  # each is a branch of a query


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
    outcome: str | None = None,
    max_bins: int | None = None,
    into: Output = "labels",
    weight: str | None = None,
    **settings: Unpack[ColumnKeywords],
) -> Binning:
    """Cut continuous columns into bins, and group the categories of any others that are named.

    Parameters
    ----------
    data : frame, path or lazy data
        A polars or pandas frame, a file, or lazy data.
    columns : str or list of str, optional
        The columns to bin. By default the continuous ones, or the keys of `cuts` if that is a dict.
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
        Codes that each get a bin of their own, for all columns or by column.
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
    given = stated(locals(), "columns", "target", "method", "event", "versus", "cuts", "special", "weight")
    reading, levels, wanted = read_options(given), level_keywords(given), OutcomeKeywords(given, for_tree=False)
    given.pop("seed", None)  # no method here is random
    options = taken(BinningOptions, given)
    method = method or ("quantile" if target is None else "chaid")
    also = ["columns", "target", "event", "cuts", "special", "weight", *levels, *wanted.names]
    chosen = configure(Discretizer, method, given, [*declared(BinningOptions), *also, *declared(ReadOptions)])
    if target is None and (chosen.method.targets or wanted.columns):
        raise SegmentError(f"The method {method!r} needs a target. Give target=, or use quantile, width or jenks.")

    source = source_of(data, reading)
    table = source.table
    by_hand, codes = (_by_column(table, each) for each in (cuts, special))
    if columns is None and isinstance(cuts, Mapping) and cuts:
        columns = list(by_hand)  # type: ignore[arg-type]
    named = [name for name in (*by_hand, *codes) if name is not None]
    roles = declare(
        table,
        target=target,
        columns=columns,
        event=event,
        kept=named,
        others=wanted.others,
        weight=weight,
        versus=versus,
        **levels,
    )
    roles, notes = with_survey_weights(source, roles)
    classes_only = "continuous" not in chosen.method.targets
    most = options.max_bins or chosen.method.max_bins

    def points(name: str) -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
        """A continuous column's cuts by hand, if any, and its special codes."""
        kind = kind_of(table.frame[name].dtype)
        column = Column(
            name, "continuous", "number" if kind in (None, "text") else kind, date_order=table.reading(name).date_order
        )
        own, apart = (each.get(name, each.get(None)) for each in (by_hand, codes))
        if column.is_temporal and name not in codes:  # codes given for all columns are numbers
            apart = None
        return None if own is None else points_on(column, own), () if apart is None else points_on(column, apart)

    prebins = chosen.method.prebins(chosen.settings, most) if chosen.method.prebins else None
    limited = prebins is None and target is not None and (not source.in_memory or any(r.gridded for r in wanted.others))
    prebins = _MOST_LAZY_PREBINS if limited else prebins

    def ranks(name: str) -> Ranks:
        own, apart = points(name)
        return Ranks(prebins if own is None else 1, (*(own or ()), *apart), roles.survey)

    rows, omissions = draw_sample(
        source,
        roles,
        classes_only=classes_only,
        level_of=partial(_level, roles=roles),
        keep_blank_rows=True,
        ranks=ranks,
        requires=wanted.requirements,
    )
    if not rows.features:
        raise SegmentError(f"There is no column of numbers or dates to bin in {table.name}. Name the columns to use.")
    code, passed_over = choose_event(rows, roles)
    explained, rounded = wanted.choose(rows, code, roles, source.distinct) if rows.has_target else (None, [])
    if explained and chosen.method.targets:
        chosen.check_target(rows.target.name, rows.target.level, explained.name)
    categorical = [name for name, column in rows.columns.items() if column.is_categorical]
    if categorical and not explained:
        raise SegmentError(
            f"Grouping the categories of {quoted(categorical)} needs a target. Give target=, or leave them out."
        )
    if misplaced := set(categorical) & set(named):
        raise SegmentError(f"Cuts and special codes are for numbers and dates, not for {quoted(sorted(misplaced))}.")
    grouper = chosen if chosen.method.groups_categories or not categorical else configure(Discretizer, "chaid", {})

    def binner_of(feature: Feature) -> Binner:
        if feature.column.is_categorical:
            return Binner(feature, grouper, options.max_bins or grouper.method.max_bins, None)
        own, apart = points(feature.column.name)
        return Binner(feature, chosen, most, prebins, apart, own)

    binners = list(map(binner_of, rows.features))
    counter = source.counter(rows, roles, explained.response() if explained else None)
    runs_of = counter.runs([Binned(each.feature, each.special, each.starts_of) for each in binners])
    found = in_parallel(
        lambda i: binners[i].bins(runs_of(i), counter, code), range(len(binners)), len(rows), "Binning column"
    )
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
    learned = [
        (i, each) for i, each in enumerate(binners) if each.cuts is None and not each.feature.column.is_categorical
    ]
    if (
        (limited or not source.in_memory)
        and not chosen.method.prebins
        and (coarse := [b.feature.column.name for i, b in learned if not runs_of(i).is_exact])
    ):
        why = "Each value has many sums" if source.in_memory else "The data is lazy"
        notes.append(f"{why}, so the cuts of {listed(coarse)} lie between fine bins of their values.")
    if grouper is not chosen:
        notes.append(f"{method} does not group categories, so CHAID grouped those of {listed(categorical)}.")
    others = [name for name in table.frame.columns if name not in rows.columns]
    options = msgspec.structs.replace(options, max_bins=most)
    found[0].results(options.into, explained)  # refuses now a form that cannot be given
    return Binning(
        BinningRecord(
            chosen.method.name, chosen.values(), options, explained, found, others, omissions, notes, roles.weight
        ),
        table.path,
    )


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
