"""`segment.reduce` and `segment.correlate`."""

from dataclasses import replace
from typing import Annotated, Any, Unpack

import msgspec
import numpy as np
import polars as pl

from segment.analysis import running
from segment.analysis.labelling import labelled
from segment.analysis.model import AnalysisRecord, Fitted, dimension_columns
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.keywords import ColumnKeywords, Names, SpaceKeywords, stated, verb
from segment.base.tabulating import spread_out
from segment.columns.roles import declare, level_keywords, resolve_names
from segment.io.reading import Data, load_table, read_options
from segment.io.table import Table
from segment.models.result import ResultRecord
from segment.proximity.preparing import SpaceOptions, measure_settings, prepare, side_points, space_options
from segment.proximity.space import learn_space
from segment.registry.points import Design
from segment.registry.settings import Settings, about, checked


class ReduceOptions(Settings, frozen=True):
    dimensions: Annotated[
        Annotated[int, msgspec.Meta(ge=1)] | None,
        about("How many dimensions to keep. By default 2, but factor analysis chooses."),
    ] = None
    seed: Annotated[int, about("Fixes any random start.", ge=0)] = 0


@verb
def reduce(
    data: Data,
    columns: Names = None,
    *,
    method: str = "pca",
    label: str | None = None,
    colour: Any = None,
    dimensions: int | None = None,
    seed: int = 0,
    **settings: Unpack[SpaceKeywords],
) -> Fitted:
    """Map the rows in a few dimensions.

    Parameters
    ----------
    data : path or data frame
        The rows, in any form that `read` takes.
    columns : str or list of str, optional
        By default, every usable column.
    method : str
        "pca", "factor", "correspondence", "mds", or a plugin's.
    label : str, optional
        The column that names the rows on the map.
    colour : str or Clustering, optional
        A column or a clustering that colours the map.
    dimensions : int, optional
        How many dimensions to keep. By default 2, but "factor" chooses.
    seed : int
        Fixes any random start.
    measure : str, optional
        How "mds" compares rows. By default "euclidean", or "gower" for mixed data.
    standardize : {"z", "range", "robust", "none"}
        How numbers are put on one scale. None and False mean "none".
    weights : dict, optional
        As {column: weight}.
    between : {"rows", "columns"}
        What to map. Only a method that takes a measure can map the columns.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns to take at that level. `ordinal` may map each column to its categories in order.
    frequency : str, optional
        The column that says how many cases each row stands for.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How to read the data, as in `read`.
    **settings
        The method's and the measure's own settings; `methods` lists them.

    Examples
    --------
    >>> points = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), schema=["a", "b", "c"])
    >>> sg.reduce(points, dimensions=2).scores.shape
    (50, 2)
    """
    given = stated(locals(), "columns", "method", "label", "colour", "dimensions", "seed")
    asked = checked(ReduceOptions, {"dimensions": dimensions, "seed": seed})
    return _fit("reduce", data, columns, method, space_options(given), asked, label, colour, None, given)


@verb
def correlate(
    data: Data,
    columns: Names = None,
    *,
    method: str = "pearson",
    control: Names = None,
    **settings: Unpack[ColumnKeywords],
) -> Fitted:
    """Correlate each pair of columns on the rows that have both.

    Parameters
    ----------
    data : path or data frame
        The rows, in any form that `read` takes.
    columns : str or list of str, optional
        By default, every usable column.
    method : str
        "pearson", "spearman", "kendall", or a plugin's.
    control : str or list of str, optional
        Columns to hold constant, which gives partial correlations.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns to take at that level. `ordinal` may map each column to its categories in order.
    frequency : str, optional
        The column that says how many cases each row stands for.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How to read the data, as in `read`.
    **settings
        The method's own settings; `methods` lists them.

    Examples
    --------
    >>> points = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), schema=["a", "b", "c"])
    >>> sg.correlate(points, method="spearman").tables["pairs"].height
    3
    """
    given = stated(locals(), "columns", "method", "control")
    given.pop("seed", None)  # nothing here is random
    unscaled = SpaceOptions(standardize="none")
    return _fit("correlate", data, columns, method, unscaled, ReduceOptions(), None, None, control, given)


def _fit(
    verb: str, data: Data, columns: Names, name: str, options: SpaceOptions, asked: ReduceOptions, label: str | None,
    colour: Any, control: Names, settings: dict[str, Any],
) -> Fitted:  # fmt: skip
    reading = read_options(settings)
    levels = level_keywords(settings)
    of_measure = measure_settings(settings, options.measure)
    method = running.method_of(verb, name, settings, [*levels, *ReduceOptions.__struct_fields__])
    if options.between == "columns" and method.method.takes != "measure":
        raise SegmentError(f"{name} cannot map the columns. Leave between= out, or use mds.")
    table: Table = load_table(data, reading)
    roles = declare(table, columns=columns, **levels)
    controls = resolve_names(table, control)
    groups = running.grouping(table, colour)
    apart = (*controls, *([groups.column.name] if groups and isinstance(colour, str) and roles.columns is None else []))
    roles = msgspec.structs.replace(roles, exclude=(*roles.exclude, *apart))
    label = None if label is None else table.resolve(label)
    prepared = prepare(
        table, roles, options, method.method.takes, of_measure, label=label, method=name, text_is_optional=True
    )
    omissions, rows, by_rows = prepared.omissions, prepared.sample.rows, options.between == "rows"
    omissions.columns[:] = [item for item in omissions.columns if item.column not in apart]
    names = () if prepared.names is None else tuple(prepared.names.cast(pl.String).fill_null(""))
    design = Design(
        prepared.points,
        controls=side_points(table, roles, controls, rows)[1],
        labels=names,
        dimensions=asked.dimensions or 2,
        dimensions_given=asked.dimensions is not None,
        seed=asked.seed,
    )
    design, space = running.with_groups(design, groups if by_rows else None, rows), prepared.space
    if (usable := running.complete_rows(design, method.method, omissions)) is not None:
        design, rows = running.take(design, usable), usable if rows is None else rows[usable]
        if by_rows and method.method.takes == "numbers" and options.standardize != "none":
            # Scaled on the rows that remain, or their z-scores would not give correlations.
            sample, weights = prepared.sample.take(usable), {term.column: term.weight for term in space.terms}
            space = learn_space(sample.features, "numbers", options.standardize, sample.frequency, weights)
            design = replace(design, points=space.points(sample.features, sample.frequency))

    found = running.fit(method, design := labelled(design, space.columns, groups.column if groups else None))
    shown: dict[str, Any] = (
        {"standardize": options.standardize, "dimensions": found.stats.get("dimensions", design.dimensions)}
        if verb == "reduce"
        else {"control": ", ".join(controls) or None}
    )
    shown |= {"measure": prepared.metric.name} if method.method.takes == "measure" else {}
    page = running.page_of(method, design, found, omissions, shown)
    page = replace(page, notes=[*page.notes, *prepared.notes])
    stats = {"n": float(design.points.cases.sum()), "rows_left_out": sum(omissions.rows.values())} | dict(found.stats)
    scores = found.fitted
    if scores is None and method.method.predict:
        scores = np.asarray(method.guarded(method.method.predict, replace(design, outcome=None), found.state))
    own_rows = (
        None if scores is None else spread_out(dimension_columns(scores), rows if by_rows else None, table.frame.height)
    )
    record = AnalysisRecord(
        ResultRecord.of(page, stats),
        method.method.name,
        method.plugin,
        method.values(),
        space,
        Contents(**found.state),
    )
    return Fitted(record, table.path, own_rows, (table, roles.frequency) if by_rows and own_rows is not None else None)
