"""The clustering that users hold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Floats, Ints
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.files import PathLike
from segment.base.keywords import Names
from segment.base.notes import Note
from segment.base.page import Chart, Page, Sheet
from segment.base.tabulating import frame_of, spread_out
from segment.base.wording import counted, listed
from segment.clustering import charts, hierarchy, presentation
from segment.clustering.comparing import Contrast, ContrastRecord
from segment.clustering.profiles import describe
from segment.clustering.quality import assess, resampled_jaccard
from segment.clustering.record import ClusteringRecord, NearestCentre
from segment.clustering.running import assign, hard, numbering
from segment.clustering.training import Training, training_of
from segment.columns.column import Column
from segment.columns.roles import declare, level_keywords
from segment.export.exporting import select
from segment.io.reading import Data, load_table
from segment.io.table import Table
from segment.models.model import Model
from segment.models.result import Result, builders_of
from segment.proximity.metric import FittedMetric
from segment.proximity.space import learn_space
from segment.registry.configured import Configured, reconfigure
from segment.registry.point_contracts import Centres, Clusterer, Measure
from segment.registry.points import Points, Request
from segment.sources.drawing import draw_sample
from segment.sources.scoring import Scores
from segment.trees.model import Tree
from segment.trees.verb import tree

_COSTLY = (
    "silhouette",
    "reference_silhouette",
    "verdict",
    "within_ss",
    "between_ss",
    "calinski_harabasz",
    "davies_bouldin",
)
_MOST_NAMED = 300


class _Stats(dict[str, Any]):
    """The costly figures are computed when one of them is first looked up."""

    compute: Callable[[], dict[str, Any]]

    def __missing__(self, name: str) -> Any:
        if name not in _COSTLY:
            raise KeyError(name)
        self.update(self.compute() | self)
        return self[name]


class Clustering(Model):
    """Fitted clusters, as `cluster` returns them.

    Methods that take `data=` need the training data: a fitted model has it, and a loaded one must be given it.

    Attributes
    ----------
    labels : polars.Series
        Each training row's cluster.
    stats, tables, notes
        As in every `Model`.

    Examples
    --------
    >>> model = sg.cluster(pl.DataFrame({"x": [0.5, 1.5, 2.5, 20.5, 21.5]}), method="kmeans", k=2)
    >>> model.labels.to_list()
    [1, 1, 1, 2, 2]
    """

    kind = "clustering"
    _record_type = ClusteringRecord
    _record: ClusteringRecord

    def __init__(self, record: ClusteringRecord, source: Path | None = None, training: Training | None = None) -> None:
        super().__init__(record, source)
        self._held = training

    @property
    def labels(self) -> pl.Series:
        """Each training row's cluster: from 1 by falling size, 0 for noise, and null for a row that was left out."""
        labels = pl.Series("cluster", self._record.fit["labels"], pl.Int64)
        return labels.set(labels < 0, None)

    @property
    def _numbers(self) -> Ints:
        """The labels of the points: the rows that were not left out."""
        labels: Ints = self._record.fit["labels"]
        return labels[labels >= 0].astype(np.intp)

    @property
    def stats(self) -> dict[str, Any]:
        """`silhouette`, `verdict` and the sums of squares are listed once they have been looked up or printed."""
        record = self._record
        stats = _Stats(k=record.k, n=sum(record.sizes), noise=record.sizes[0])
        stats.update((record.quality.stats() if record.quality else {}) | record.fit["stats"] | {"k": record.k})
        stats.compute = self._assess
        return stats

    def _assess(self) -> dict[str, Any]:
        if self._record.quality is None:
            points = self._training().prepared.points
            self._record.quality = assess(
                self._method(settled=True), points, self._numbers - 1, self._record.k, self._request()
            )
        return self._record.quality.stats()

    def _profile(self) -> Contents:
        if self._record.profile is None:
            sample = self._training().prepared.sample
            profile, tests = describe(
                sample.features if self._record.has_columns else [], self._numbers - 1, self._record.k, sample.frequency
            )
            self._record.profile = Contents(profile=profile, tests=tests)
        return self._record.profile

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        def clusters() -> pl.DataFrame:
            self._profile()
            return presentation.clusters_table(self._record, presentation.shown_profile(self._record, 0))

        tables: dict[str, Callable[[], pl.DataFrame]] = {
            "clusters": clusters,
            "profile": lambda: self._profile()["profile"],
        }
        tables |= {
            "importance": lambda: self._profile()["tests"]["column", "strength"],
            "left_out": self._record.omissions.table,
        }
        if "linkage" in self._record.fit.items:
            tables["merges"] = lambda: hierarchy.schedule(self.linkage)
        return tables | builders_of(self._record.fit["parts"])

    def _complete(self, data: Data = None) -> None:
        if (data is not None or self._held) and self._record.stability is None and self._record.k > 1:
            self.stability(data=data)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with its verdict, so that it is never shown without one."""
        if self._held:
            self._assess()
        super().save(path)

    def _saved_record(self) -> ClusteringRecord:
        self._profile()
        fit = Contents(
            **self._record.fit.items | {"parts": [part for part in self._record.fit["parts"] if not part.rows]}
        )
        return msgspec.structs.replace(self._record, fit=fit)

    def _page(self, min_cell: float) -> Page:
        self._profile()
        if self._held:
            self._assess()
        makers, names = self._charts(min_cell), self._names()
        shown = [makers[name]() for name in ("dendrogram", "heat", "scatter", "silhouette") if name in makers]
        members = None
        if names and len(names) <= _MOST_NAMED:
            lists = [
                listed(name for name, n in zip(names, self._numbers, strict=True) if n == k)
                for k in range(1, self._record.k + 1)
            ]
            members = Sheet(
                "members", "Members", frame_of(cluster=range(1, len(lists) + 1), members=lists), printed=True, rows=True
            )
        return presentation.page_of(self._record, shown, members, min_cell)

    def _chart_makers(self, min_cell: float) -> Mapping[str, Callable[[], Chart]]:
        return {**super()._chart_makers(min_cell), **self._charts(min_cell)}

    def _charts(self, min_cell: float) -> dict[str, Callable[[], Chart]]:
        record, numbers, found = self._record, self._numbers, {}
        if "linkage" in record.fit.items and len(self.linkage):
            names = None if min_cell or len(numbers) != len(self.linkage) + 1 else self._names()
            found["dendrogram"] = partial(charts.dendrogram, self.linkage, record.fit["leaf_numbers"], names, min_cell)
        if record.k > 1 and record.profile and (shown := presentation.shown_profile(record, min_cell)).profile.height:
            drawn = (charts.heat, charts.means, charts.stars, charts.faces)
            found |= {make.__name__: partial(make, shown.profile, shown.tests) for make in drawn}
        if self._held and not min_cell:
            points = self._held.prepared.points
            makers = [charts.scatter, charts.parallel, charts.andrews] if record.has_columns else []
            makers += [charts.silhouette] if record.k > 1 else []
            found |= {make.__name__: partial(make, points, numbers) for make in makers}
            if "dendrogram" in found:
                leaves = replace(points, values=record.fit["rows"], frequency=None)
                found["ordered_heat"] = partial(
                    charts.ordered_heat, leaves, record.fit["leaf_numbers"], self.linkage, names
                )
        return found  # type: ignore[return-value]

    def _names(self) -> list[str] | None:
        if self._record.options.between == "columns":
            return [term.name for term in self._record.space.terms]
        names = self._held and self._held.prepared.names
        return None if names is None else names.cast(pl.String).fill_null("").to_list()  # type: ignore[union-attr]

    def _assigned(self, points: Points, covariates: Points | None) -> Array:
        record, fit = self._record, self._record.fit.items
        centres = Centres(*fit["centres"]) if "centres" in fit else None
        own_labels = np.append(-1, np.argsort(record.numbers))  # by final number, where 0 is noise
        rows = (fit["rows"], own_labels[fit["leaf_numbers"]]) if "rows" in fit else None
        if centres is None:
            measure = reconfigure(Measure, record.measure, record.measure_settings, record.measure)
            points = replace(points, metric=FittedMetric(measure, points, fit["learned"]))
        return assign(self._method() if fit["assigns"] else None, points, covariates, fit["state"], centres, rows)

    def _inputs(self) -> list[Column]:
        return self._record.space.columns + (self._record.covariates.columns if self._record.covariates else [])

    def _score(self, table: Table) -> Scores:
        record = self._record
        if not record.has_columns:
            raise SegmentError("These clusters were not made from columns of values, so they cannot place new rows.")
        points, notes = record.space.conform(table)
        covariates, more = record.covariates.conform(table) if record.covariates else (None, [])
        usable = None if points.complete else np.flatnonzero(~np.isnan(points.values).all(1))
        if usable is not None and len(usable) < len(points):
            notes.append(
                Note(f"{counted(len(points) - len(usable), 'row')} with no usable value got no cluster.", "unscored")
            )
            points, covariates = points.take(usable), covariates and covariates.take(usable)
        none = np.empty((0, record.k) if record.fit["soft"] else 0, int)
        assigned = self._assigned(points, covariates) if len(points) else none
        columns = [pl.Series("cluster", np.array([*record.numbers, 0])[hard(assigned)], pl.Int64)]
        if assigned.ndim == 2:
            columns += [
                pl.Series(f"p_{n + 1}", assigned[:, j], pl.Float64) for n, j in enumerate(np.argsort(record.numbers))
            ]
        return Scores(
            spread_out(pl.DataFrame(columns), usable, table.frame.height), [*table.all_notes([]), *notes, *more]
        )

    def _fitted(self, table: Table) -> pl.DataFrame:
        if self._record.options.between == "columns":
            raise SegmentError("Columns were clustered, so there is nothing to add to the rows. Use --report.")
        return (
            self._score(table).frame.with_columns(self.labels) if self._record.fit["soft"] else self.labels.to_frame()
        )

    def to_sql(self, table: str, *, dialect: str | None = None) -> str:
        """For a clustering by centres: a SELECT that adds `cluster` to a table."""
        return select(self, table, dialect)

    def nearest_centre(self) -> NearestCentre:
        """For exporters: the rule by which a clustering by centres places a row."""
        return self._record.nearest_centre()

    def stability(self, resamples: int = 20, *, data: Data = None) -> pl.DataFrame:
        """Each cluster's mean Jaccard overlap with its best match when half the rows are clustered again."""
        if not isinstance(resamples, int) or not 1 <= resamples <= 10_000:
            raise SegmentError(f"resamples must be from 1 to 10,000, not {resamples!r}.")
        points = self._training(data).prepared.points
        found = np.ma.masked_invalid(
            resampled_jaccard(
                self._method(settled=True), points, self._numbers - 1, self._record.k, self._request(), resamples
            )
        )
        frame = frame_of(
            cluster=range(1, self._record.k + 1),
            jaccard=found.mean(0).filled(np.nan),
            dissolved=(found <= 0.5).mean(0).filled(np.nan),
        )
        self._record.stability = Contents(frame=frame)
        return frame

    def compare(self, columns: Names, *, data: Data = None, **levels: Any) -> Result:
        """Test whether other columns of the training data differ between the clusters."""
        training, record = self._training(data), self._by_rows()
        rows = np.flatnonzero(record.fit["labels"] >= 0)
        table = training.table.take(rows)
        sample, omissions = draw_sample(
            table, declare(table, columns=columns, **level_keywords(levels), **levels), keep_blank_rows=True
        )
        frequency, method = training.prepared.sample.frequency, self._method()
        used = [
            f.column.name for f in sample.features if f.column.name in {column.name for column in record.space.columns}
        ]
        notes = omissions.notes()
        if used:
            notes.append(f"{listed(used)} helped to form the clusters, so a test of it means nothing.")
        own = []
        if method.method.compare and record.fit["soft"]:
            probabilities = self._assigned(training.prepared.points, training.covariates)[:, np.argsort(record.numbers)]
            own = method.guarded(
                method.method.compare,
                probabilities,
                learn_space(sample.features, "mixed", None).points(sample.features, frequency),
            )
        profile, tests = describe(sample.features, self._numbers - 1, record.k, frequency)
        found = Contents(profile=profile, tests=tests, own=list(own), sizes=record.listed_sizes, notes=notes)
        return Contrast(ContrastRecord(found), self._source)._naming(sample.columns.values())._like(self)

    def explain(self, *, data: Data = None, **settings: Any) -> Tree:
        """A tree that turns the clusters into rules. Keywords are those of `segment.tree`."""
        table, record = self._training(data).table, self._by_rows()
        target = "cluster" + "_" * max(
            (len(name) - 6 for name in table.frame.columns if name.startswith("cluster")), default=0
        )
        levels: dict[str, Any] = {
            level: [n for n, stated in record.roles.levels.items() if stated == level]
            for level in ("nominal", "continuous")
        }
        levels["nominal"].append(target)
        levels["ordinal"] = {
            n: record.roles.orders.get(n) for n, stated in record.roles.levels.items() if stated == "ordinal"
        }
        least = max(2, min(50, min(record.sizes[1:], default=0) // 3))
        defaults: dict[str, Any] = {
            "max_leaves": 3 * max(record.k, 1),
            "min_child": least,
            "min_parent": 2 * least,
            "intervals": 20,
            "unit": self._words.unit,
            "frequency": record.roles.frequency,
        }
        labelled = replace(table, frame=table.frame.with_columns(self.labels.alias(target)))
        defaults["predictors"] = [column.name for column in record.space.columns]
        return tree(labelled, target, **levels | defaults | settings)

    @property
    def linkage(self) -> Floats:
        """A hierarchy's merges, in scipy's form."""
        if "linkage" not in self._record.fit.items:
            raise SegmentError(f"{self._record.method} builds no hierarchy. Use method='hierarchical' or 'diana'.")
        return self._record.fit["linkage"]  # type: ignore[no-any-return]

    def cophenetic(self, *, data: Data = None) -> float:
        """The correlation between the rows' distances and the heights at which they join."""
        return hierarchy.cophenetic_correlation(
            self.linkage, replace(self._training(data).prepared.points, values=self._record.fit["rows"])
        )

    def cut(self, k: int | None = None, *, height: float | None = None, data: Data = None) -> "Clustering":
        """The same hierarchy, cut into `k` clusters or at a `height`, without refitting."""
        linkage, record, training = self.linkage, self._record, self._training(data)
        if (k is None) == (height is None) or k not in (None, *range(1, len(linkage) + 2)):
            raise SegmentError(f"Give either a height, or a k from 1 to {len(linkage) + 1:,}.")
        leaves = hierarchy.cut_into(linkage, k) if k else hierarchy.cut_at(linkage, height or 0)
        points, first_copy = training.prepared.points, record.fit["first_copy"]
        own = leaves if first_copy is None else leaves[first_copy]
        if first_copy is not None and len(rest := np.flatnonzero(first_copy < 0)):
            own[rest] = assign(None, points.take(rest), None, {}, None, (record.fit["rows"], leaves))
        numbers = numbering(own, int(leaves.max()) + 1, points)
        labels = record.fit["labels"].astype(np.int32)
        labels[labels >= 0] = numbers[own]
        parts = [part for part in record.fit["parts"] if part.name != "selection"]
        fit = Contents(**record.fit.items | {"labels": labels, "leaf_numbers": numbers[leaves], "parts": parts})
        sizes = np.bincount(numbers[own], points.frequency, len(numbers)).tolist()
        changes = {
            "numbers": numbers[:-1].tolist(),
            "sizes": sizes,
            "fit": fit,
            "profile": None,
            "quality": None,
            "stability": None,
        }
        return Clustering(msgspec.structs.replace(record, **changes), self._source, training)._like(self)

    def draw(self, path: PathLike, *, min_cell: float = 0) -> None:
        """Write a hierarchy's dendrogram through Graphviz, as `.svg`, `.png`, `.pdf` or `.dot`."""
        from segment.render.dendrogram import write_dendrogram

        if not len(self.linkage):
            raise SegmentError("A single row has no dendrogram.")
        write_dendrogram(self._charts(min_cell)["dendrogram"](), path, self._source)

    def _by_rows(self) -> ClusteringRecord:
        if not self._record.has_columns:
            raise SegmentError("These clusters were not made from columns of values, so there are no columns to use.")
        return self._record

    def _method(self, settled: bool = False) -> Configured[Clusterer]:
        record = self._record
        return reconfigure(
            Clusterer, record.method, record.settings | (record.fit["settled"] if settled else {}), record.plugin
        )

    def _request(self) -> Request:
        return Request(self._record.k, self._record.k, self._record.seed, self._training().covariates)

    def _training(self, data: Data = None) -> Training:
        if data is not None:
            self._held = training_of(self._record, load_table(data, self._record.reading), self._method().method)
        if self._held is None:
            raise SegmentError(
                "This needs the training rows, which a saved model lacks. Give them with data= (--data)."
            )
        return self._held
