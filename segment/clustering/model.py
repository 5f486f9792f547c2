"""The clustering that users hold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from segment.base.arrays import Floats
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.files import PathLike
from segment.base.keywords import Names
from segment.base.page import Chart, Page
from segment.clustering import hierarchy, presentation
from segment.clustering.contrasting import Contrast, ContrastRecord, contrast_of, joined
from segment.clustering.cutting import recut
from segment.clustering.explaining import rules_sheet, rules_tree
from segment.clustering.gallery import chart_makers, reported
from segment.clustering.masking import shown_profile
from segment.clustering.naming import MOST_CLUSTERS
from segment.clustering.profiles import describe
from segment.clustering.quality import assess
from segment.clustering.record import ClusteringRecord, NearestCentre
from segment.clustering.scoring import labels_of, score, with_names
from segment.clustering.solutions import side_by_side
from segment.clustering.stability import RESAMPLES, stability_of, stability_word
from segment.clustering.training import Training, row_names, training_of
from segment.columns.column import Column
from segment.export.exporting import select
from segment.io.reading import Data, load_table
from segment.io.table import Table
from segment.models.model import Model
from segment.models.result import Result, builders_of
from segment.registry.points import Request
from segment.sources.scoring import Scores
from segment.trees.model import Tree

_OF_QUALITY = ("silhouette", "verdict", "within_ss", "between_ss", "calinski_harabasz", "davies_bouldin")


class _Stats(dict[str, Any]):
    """The costly figures are computed when one of them is first looked up."""

    costly: Mapping[str, Callable[[], dict[str, Any]]]

    def __missing__(self, name: str) -> Any:
        self.update(self.costly[name]() | self)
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
        return labels_of(self._record)

    @property
    def stats(self) -> dict[str, Any]:
        """`verdict`, `stability`, `silhouette` and the sums of squares are listed once looked up or printed."""
        record = self._record
        stats = _Stats(k=record.k, n=sum(record.sizes), noise=record.sizes[0])
        stats.update((record.quality.stats() if record.quality else {}) | record.fit["stats"] | {"k": record.k})
        stats.update(self._stability() if record.stability else {})
        stats.costly = dict.fromkeys(_OF_QUALITY, self._assess) | {"stability": self._stability}
        return stats

    def _assess(self) -> dict[str, Any]:
        record = self._record
        if record.quality is None:
            record.quality = assess(
                self._training().prepared.points,
                record.own_labels,
                record.k,
                record.options.between == "columns",
                record.seed,
            )
        return record.quality.stats()

    def _stability(self) -> dict[str, Any]:
        if self._record.stability is None and self._record.k > 1:
            self.stability()
        return {"stability": self._record.stability and stability_word(self._record.stability["frame"])}

    def _profile(self) -> Contents:
        if self._record.profile is None:
            sample = self._training().prepared.sample
            profile, tests = describe(
                sample.features if self._record.has_columns else [],
                self._record.own_labels,
                self._record.k,
                sample.frequency,
            )
            self._record.profile = Contents(profile=profile, tests=tests)
        return self._record.profile

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        def clusters() -> pl.DataFrame:
            self._profile()
            return presentation.clusters_table(self._record, shown_profile(self._record, 0))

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
        return tables | builders_of([*self._record.fit["parts"], *presentation.later_parts(self._record)])

    def _complete(self, data: Data = None) -> None:
        if data is not None:
            self._training(data)
        if (
            self._held
            and self._record.rules is None
            and self._record.has_columns
            and 1 < self._record.k <= MOST_CLUSTERS
        ):
            self.explain()

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with its verdict, so that it is never shown without one."""
        if self._held:
            self._assess()
            self._stability()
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
            self._stability()
        record, held = self._record, self._held
        return presentation.page_of(
            record, reported(chart_makers(record, held, min_cell)), row_names(record, held), min_cell
        )

    def _chart_makers(self, min_cell: float) -> Mapping[str, Callable[[], Chart]]:
        return {**super()._chart_makers(min_cell), **chart_makers(self._record, self._held, min_cell)}

    def _verbatim(self) -> Iterable[str]:
        return self._record.names.values()

    def _inputs(self) -> list[Column]:
        return self._record.space.columns + (self._record.covariates.columns if self._record.covariates else [])

    def _score(self, table: Table) -> Scores:
        return score(self._record, table)

    def _fitted(self, table: Table) -> pl.DataFrame:
        if self._record.options.between == "columns":
            raise SegmentError("Columns were clustered, so there is nothing to add to the rows. Use --report.")
        own = with_names(self._record, self.labels)
        return self._score(table).frame.with_columns(own) if self._record.fit["soft"] else pl.DataFrame(own)

    def to_sql(self, table: str, *, dialect: str | None = None) -> str:
        """For a clustering by centres: a SELECT that adds `cluster` to a table."""
        return select(self, table, dialect)

    def nearest_centre(self) -> NearestCentre:
        """For exporters: the rule by which a clustering by centres places a row."""
        return self._record.nearest_centre()

    def stability(self, resamples: int = RESAMPLES, *, data: Data = None) -> pl.DataFrame:
        """Each cluster's mean Jaccard overlap with its best match when half the rows are clustered again."""
        if not isinstance(resamples, int) or not 1 <= resamples <= 10_000:
            raise SegmentError(f"resamples must be from 1 to 10,000, not {resamples!r}.")
        training = self._training(data)
        record, request = self._record, Request(self._record.k, self._record.k, self._record.seed, training.covariates)
        frame = stability_of(
            record.clusterer(settled=True), training.prepared.points, record.own_labels, record.k, request, resamples
        )
        self._record.stability = Contents(frame=frame)
        return frame

    def compare(self, columns: Names, *, data: Data = None, **levels: Any) -> Result:
        """Test whether other columns of the training data differ between the clusters. They join the report."""
        record = self._by_rows()
        found = contrast_of(record, self._training(data), columns, levels)
        record.compared = found if record.compared is None else joined(record.compared, found)
        return Contrast(ContrastRecord(found), self._source)._like(self)

    def explain(self, *, data: Data = None, **settings: Any) -> Tree:
        """A tree that turns the clusters into rules, which join the report. Keywords are those of `segment.tree`."""
        table, record = self._training(data).table, self._by_rows()
        rules = rules_tree(record, table, {"unit": self._words.unit} | settings)
        record.rules = Contents(sheet=rules_sheet(rules))
        return rules

    def solutions(self, ks: Iterable[int] = range(2, 7), *, data: Data = None) -> Result:
        """The same method with each of these numbers of clusters, side by side. They join this model's report."""
        page = side_by_side(self._record, self._training(data), ks)
        self._record.solutions = Contents(parts=page.parts)
        return Result.of(page, {}, self._source)._like(self)

    def name(self, names: Mapping[int, str | None]) -> "Clustering":
        """A clustering with these names, for its tables, charts, scores and SQL. None takes a name away."""
        if not isinstance(names, Mapping) or not all(isinstance(text, str | None) for text in names.values()):
            raise SegmentError(f'Give the names by cluster, as in {{2: "Working commuters"}}, not {names!r}.')
        for number in names.keys() - range(1, self._record.k + 1):
            raise SegmentError(f"There is no cluster {number!r}. Use a number from 1 to {self._record.k}.")
        given = self._record.names | {int(number): " ".join((text or "").split()) for number, text in names.items()}
        record = msgspec.structs.replace(self._record, names={number: text for number, text in given.items() if text})
        return Clustering(record, self._source, self._held)._like(self)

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
        training = self._training(data)
        return Clustering(
            recut(self._record, self.linkage, training.prepared.points, k, height), self._source, training
        )._like(self)

    def draw(self, path: PathLike, *, min_cell: float = 0) -> None:
        """Write a hierarchy's dendrogram through Graphviz, as `.svg`, `.png`, `.pdf` or `.dot`."""
        from segment.render.dendrogram import write_dendrogram

        if not len(self.linkage):
            raise SegmentError("A single row has no dendrogram.")
        write_dendrogram(chart_makers(self._record, self._held, min_cell)["dendrogram"](), path, self._source)

    def _by_rows(self) -> ClusteringRecord:
        if not self._record.has_columns:
            raise SegmentError("These clusters were not made from columns of values, so there are no columns to use.")
        return self._record

    def _training(self, data: Data = None) -> Training:
        if data is not None:
            self._held = training_of(
                self._record, load_table(data, self._record.reading), self._record.clusterer().method
            )
        if self._held is None:
            raise SegmentError(
                "This needs the training rows, which a saved model lacks. Give them with data= (--data)."
            )
        return self._held
