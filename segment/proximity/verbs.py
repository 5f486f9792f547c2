"""`segment.distances` and `segment.silhouette`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.page import Chart, Page, Series, Sheet
from segment.base.tabulating import frame_of
from segment.base.wording import counted, figure
from segment.columns.encoding import floats_of, learn
from segment.columns.roles import Names, declare, level_keywords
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
    """`condensed` holds the measure's own values, in the order of scipy's `pdist`."""

    kind = "distances"
    _record_type = DistancesRecord
    _record: DistancesRecord

    @property
    def condensed(self) -> Floats:
        return self._record.values["condensed"]  # type: ignore[no-any-return]

    @property
    def names(self) -> list[str]:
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


def distances(data: Data, columns: Names = None, *, label: str | None = None, **settings: Any) -> Distances:
    """Compare every pair of rows or, with `between="columns"`, of columns.

    Keywords are `measure`, `standardize`, `weights`, the measure's settings, the column keywords and those of `read`.
    """
    table, prepared = prepared_from(data, columns, settings, label)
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
    )


def silhouette(data: Data, labels: Any, columns: Names = None, **settings: Any) -> pl.Series:
    """Each row's silhouette width, given its cluster: a series, or the name of a column.

    Every label is a cluster, 0 too; a row whose label is null gets null. Keywords are those of `distances`.
    """
    table = load_table(data, read_options(settings))
    name = table.resolve(labels) if isinstance(labels, str) else None
    series = as_series(labels, "labels") if name is None else table.frame[name]
    if len(series) != table.frame.height:
        raise SegmentError(f"There are {len(series):,} labels for {table.frame.height:,} rows. Give one for each row.")
    _, prepared = prepared_from(table, columns, settings, leave_out=name and [name])
    codes = np.nan_to_num(floats_of(learn(series, "nominal", Reading())), nan=-1).astype(np.intp)
    rows = np.arange(len(codes)) if prepared.sample.rows is None else prepared.sample.rows
    if len(np.unique(codes[rows][codes[rows] >= 0])) < 2 or len(prepared.points) != len(rows):
        raise SegmentError("A silhouette needs rows in at least two clusters. Check the labels.")
    widths = np.full(len(codes), np.nan)
    widths[rows] = silhouette_widths(prepared.points, codes[rows])
    return pl.Series("silhouette", widths, nan_to_null=True)
