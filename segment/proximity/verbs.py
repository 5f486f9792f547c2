"""`segment.distances` and `segment.silhouette`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.keywords import Names, SpaceKeywords, stated, verb
from segment.base.page import Chart, Page, Series, Sheet
from segment.base.tabulating import frame_of
from segment.base.wording import counted, figure
from segment.columns.encoding import floats_of, learn
from segment.columns.roles import declare, level_keywords
from segment.io.frames import as_series
from segment.io.reading import Data, load_table, read_options, refuse_others
from segment.io.table import Reading, Table
from segment.models.model import Model
from segment.proximity.preparing import Prepared, measure_settings, prepare, space_options
from segment.proximity.widths import silhouette_widths

_MOST_DRAWN = 40
_CLOSEST = 20


def prepared_from(
    data: Data, columns: Names, keywords: dict[str, Any], label: str | None = None, leave_out: Names = None
) -> tuple[Table, Prepared]:
    """For verbs whose only keywords are those of the reader, the columns and the measure."""
    reading, options, levels = read_options(keywords), space_options(keywords), level_keywords(keywords)
    settings = measure_settings(keywords, options.measure)
    refuse_others(keywords, [*options.__struct_fields__, *levels])
    table = load_table(data, reading)
    roles = declare(replace(table, weight=None), columns=columns, **levels)  # rows are compared one by one
    leave_out = [name for name in (*(leave_out or ()), table.weight) if name not in (None, roles.frequency)]
    if roles.columns is None:
        roles = msgspec.structs.replace(roles, exclude=(*roles.exclude, *leave_out))
    label = None if label is None else table.resolve(label)
    return table, prepare(table, roles, options, "measure", settings, label=label, keep_blank_rows=True)


class DistancesRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    measure: str
    similarity: bool
    size: int
    names: list[str] | None
    values: Contents
    notes: list[str]
    reading: list[str]


class Distances(Model):
    """Every pair's distance or similarity, as `distances` returns them.

    Attributes
    ----------
    condensed, names
        The values in the order of scipy's `pdist`, and the names of the things compared.
    tables : mapping
        "pairs", "closest" and "matrix".

    Examples
    --------
    >>> data = pl.DataFrame({"name": ["a", "b", "c", "d"], "x": [0.5, 1.5, 8.5, 10.5]})
    >>> sg.distances(data, "x", label="name", standardize=None).square(2).round(3).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    kind = "distances"
    _record_type = DistancesRecord
    _record: DistancesRecord

    @property
    def condensed(self) -> Floats:
        """The measure's own values, in the order of scipy's `pdist`; NaN for a pair that shares no column."""
        return self._record.values["condensed"]  # type: ignore[no-any-return]

    @property
    def names(self) -> list[str]:
        """The names of the things compared, or "row 1", "row 2" and so on."""
        return self._record.names or [f"row {i + 1}" for i in range(self._record.size)]

    def square(self, size: int | None = None) -> Floats:
        """The matrix, or its first `size` rows and columns."""
        n = self._record.size
        size = min(size or n, n)
        found = np.diag(self._record.values["diagonal"][:size])
        for i in range(size):
            at = i * (2 * n - i - 1) // 2
            found[i, i + 1 :] = found[i + 1 :, i] = self.condensed[at : at + size - i - 1]
        return found

    @cached_property
    def stats(self) -> dict[str, Any]:
        """`n`, `pairs`, `undefined`, and the `min`, `mean` and `max` of the values."""
        known = self.condensed[~np.isnan(self.condensed)]
        stats: dict[str, Any] = {
            "n": self._record.size,
            "pairs": len(self.condensed),
            "undefined": len(self.condensed) - len(known),
        }
        return stats | {name: float(getattr(known, name)()) if len(known) else None for name in ("min", "mean", "max")}

    def _pairs(self, chosen: np.ndarray) -> pl.DataFrame:
        n, names = self._record.size, pl.Series(self.names)
        starts = np.arange(n) * (2 * n - np.arange(n) - 1) // 2
        first = np.searchsorted(starts, chosen, "right") - 1
        return frame_of(
            a=names.gather(first), b=names.gather(chosen - starts[first] + first + 1), value=self.condensed[chosen]
        )

    def _closest(self) -> pl.DataFrame:
        keys = -self.condensed if self._record.similarity else self.condensed
        chosen = np.sort(np.argpartition(keys, _CLOSEST)[:_CLOSEST]) if len(keys) > _CLOSEST else np.arange(len(keys))
        return self._pairs(chosen[np.argsort(keys[chosen], kind="stable")])

    def _matrix(self) -> pl.DataFrame:
        names = (
            self.names
            if len(set(self.names)) == len(self.names)
            else [f"{n} ({i + 1})" for i, n in enumerate(self.names)]
        )
        return pl.DataFrame(
            [pl.Series(name, row, nan_to_null=True) for name, row in zip(names, self.square(), strict=True)]
        )

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        return {
            "pairs": lambda: self._pairs(np.arange(len(self.condensed))),
            "closest": self._closest,
            "matrix": self._matrix,
        }

    def _fitted(self, table: Table) -> pl.DataFrame:
        if table.frame.height != self._record.size:
            raise SegmentError(
                "These distances are not between the file's rows, so they cannot be added to it. Use --report."
            )
        return self._matrix()

    def _page(self, min_cell: float) -> Page:
        record, stats, names = self._record, self.stats, self.names[:_MOST_DRAWN]
        noun = "similarities" if record.similarity else "distances"
        rows = [Series(name, names, row.tolist()) for name, row in zip(names, self.square(_MOST_DRAWN), strict=True)]
        title = noun.title() + (f" among the first {_MOST_DRAWN}" if record.size > _MOST_DRAWN else "")
        parts: list[Sheet | Chart] = [
            Sheet("closest", "Most alike", self._closest(), printed=True),
            Chart("heat", title, "heat", rows),
        ]
        undefined = (
            [f"{counted(stats['undefined'], 'pair')} share no column, and have no value."] if stats["undefined"] else []
        )
        return Page(
            f"{record.measure} {noun}",
            f"{counted(stats['pairs'], 'pair')} among {record.size:,}",
            figures={name.title(): figure(stats[name]) for name in ("min", "mean", "max") if stats[name] is not None},
            parts=[] if min_cell else parts,
            notes=[*undefined, *record.notes],
            reading=record.reading,
        )


@verb
def distances(
    data: Data, columns: Names = None, *, label: str | None = None, **settings: Unpack[SpaceKeywords]
) -> Distances:
    """Compare every pair of rows or, with `between="columns"`, of columns.

    Parameters
    ----------
    data : path or table
        The rows, as for `read`.
    columns : str or list of str, optional
        The columns to use. By default, all that suit.
    label : str, optional
        A column that names the rows.
    measure : str, optional
        How rows are compared. By default "euclidean", or "gower" for mixed data.
    standardize : {"z", "range", "robust", "none"}
        How numbers are put on one scale. None and False mean "none".
    weights : dict, optional
        Positive weights, as {column: weight}.
    between : {"rows", "columns"}
        Whether to compare the rows or the columns.
    exclude, nominal, ordinal, continuous, frequency : optional
        Columns to leave out, columns' levels, and a column of case counts, as for `tree`.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read, as for `read`.
    **settings
        The measure's own settings.

    Returns
    -------
    Distances
        The measure's own values: a similarity stays a similarity.

    Examples
    --------
    >>> data = pl.DataFrame({"name": ["a", "b", "c", "d"], "x": [0.5, 1.5, 8.5, 10.5]})
    >>> sg.distances(data, "x", standardize=None).condensed.round(3).tolist()
    [1.0, 8.0, 10.0, 7.0, 9.0, 2.0]
    """
    given = stated(locals(), "columns", "label")
    table, prepared = prepared_from(data, columns, given, label)
    metric, values = prepared.metric, prepared.points.values
    diagonal = np.concatenate(
        [np.diag(metric.values(part, part)) for part in np.array_split(values, len(values) // 32 + 1)]
    )
    names = None if prepared.names is None else prepared.names.cast(pl.String).fill_null("").to_list()
    contents = Contents(condensed=metric.condensed(values, own=True), diagonal=diagonal)
    similarity = metric.space.learned.get("similarity", metric.measure.method.similarity)
    notes = prepared.omissions.notes() + prepared.notes
    return Distances(
        DistancesRecord(metric.name, similarity, len(values), names, contents, notes, prepared.omissions.reading),
        table.path,
    )._naming(prepared.sample.columns.values())


@verb
def silhouette(data: Data, labels: Any, columns: Names = None, **settings: Unpack[SpaceKeywords]) -> pl.Series:  # type: ignore[misc]
    """Each row's silhouette width, given its cluster.

    Parameters
    ----------
    data : path or table
        The rows, as for `read`.
    columns : str or list of str, optional
        The columns to use. By default, all that suit.
    labels : str or sequence
        The name of a column, or a label for each row. Every label is a cluster, 0 too.
    measure : str, optional
        How rows are compared. By default "euclidean", or "gower" for mixed data.
    standardize : {"z", "range", "robust", "none"}
        How numbers are put on one scale. None and False mean "none".
    weights : dict, optional
        Positive weights, as {column: weight}.
    between : {"rows"}
        A silhouette is of rows.
    exclude, nominal, ordinal, continuous, frequency : optional
        Columns to leave out, columns' levels, and a column of case counts, as for `tree`.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read, as for `read`.
    **settings
        The measure's own settings.

    Returns
    -------
    polars.Series
        From -1 to 1; 0 for a row alone in its cluster, and null for one whose label is null.

    Examples
    --------
    >>> data = pl.DataFrame({"name": ["a", "b", "c", "d"], "x": [0.5, 1.5, 8.5, 10.5]})
    >>> sg.silhouette(data, [1, 1, 2, 2], "x").round(2).to_list()
    [0.89, 0.88, 0.73, 0.79]
    """
    given = stated(locals(), "labels", "columns")
    table = load_table(data, read_options(given))
    name = table.resolve(labels) if isinstance(labels, str) else None
    series = as_series(labels, "labels") if name is None else table.frame[name]
    if len(series) != table.frame.height:
        raise SegmentError(f"There are {len(series):,} labels for {table.frame.height:,} rows. Give one for each row.")
    _, prepared = prepared_from(table, columns, given, leave_out=name and [name])
    codes = np.nan_to_num(floats_of(learn(series, "nominal", Reading())), nan=-1).astype(np.intp)
    rows = np.arange(len(codes)) if prepared.sample.rows is None else prepared.sample.rows
    if len(np.unique(codes[rows][codes[rows] >= 0])) < 2 or len(prepared.points) != len(rows):
        raise SegmentError("A silhouette needs rows in at least two clusters. Check the labels.")
    widths = np.full(len(codes), np.nan)
    widths[rows] = silhouette_widths(prepared.points, codes[rows])
    return pl.Series("silhouette", widths, nan_to_null=True)
