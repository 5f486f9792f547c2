"""What a clustering has to say."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet
from segment.base.tabulating import frame_of, has_small_cell, masked_rows, whole_counts
from segment.base.wording import counted, figure, listed, percent
from segment.clustering.profiles import in_words
from segment.clustering.quality import NO_EVIDENCE
from segment.clustering.record import ClusteringRecord
from segment.models.result import masked

_FIGURES = {
    "within_ss": "Within-cluster sum of squares",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
}
_TESTS = {"column": "Column", "strength": "Variation explained"}


def hidden_clusters(record: ClusteringRecord, min_cell: float) -> list[int]:
    return np.flatnonzero(masked_rows(np.array(record.sizes)[:, None], min_cell)).tolist()


def shown_profile(record: ClusteringRecord, min_cell: float) -> pl.DataFrame:
    """Without small clusters, and without any column whose counts in some cluster are small."""
    assert record.profile is not None
    profile: pl.DataFrame = record.profile["profile"]
    if not min_cell:
        return profile
    profile = profile.filter(~pl.col("cluster").is_in(hidden_clusters(record, min_cell)))
    small = profile.filter(has_small_cell(profile["n"].to_numpy()[:, None], min_cell))
    return profile.filter(~pl.col("column").is_in(small["column"].to_list()))


def _withheld(record: ClusteringRecord, min_cell: float) -> list[str]:
    if not min_cell or record.profile is None:
        return []
    shown = set(shown_profile(record, min_cell)["column"])
    return [name for name in record.profile["profile"]["column"].unique(maintain_order=True) if name not in shown]


def clusters_table(record: ClusteringRecord, min_cell: float = 0) -> pl.DataFrame:
    sizes = np.array(record.sizes)
    order = [*range(1, record.k + 1), *([0] if sizes[0] else [])]
    frame = frame_of(cluster=order, n=whole_counts("n", sizes[order]), share=sizes[order] / sizes.sum())
    if record.quality:
        frame = frame.hstack(frame_of(silhouette=np.array([None, *record.quality.by_cluster], float)[order]))
    if record.stability:
        frame = frame.hstack(
            frame_of(stability=np.append(np.nan, record.stability["frame"]["jaccard"].to_numpy())[order])
        )
    if record.profile and record.has_columns:
        words = in_words(
            shown_profile(record, min_cell),
            {column.name: column for column in record.space.columns},
            sizes[1:] / sizes.sum(),
        )
        plain = "no trait that can be shown" if _withheld(record, min_cell) else "near the average in every column"
        words = [each or plain for each in words]
        hidden = hidden_clusters(record, min_cell)
        frame = frame.hstack(
            frame_of(description=["" if n in hidden else ["noise: in no cluster", *words][n] for n in order])
        )
    return frame


def _verdict(record: ClusteringRecord) -> list[str]:
    quality = record.quality
    if quality is None:
        return []
    if quality.silhouette is None:
        return [f"There is {NO_EVIDENCE}: the rows form {'one group' if record.k else 'no group'}."]
    width = f"the silhouette is {quality.silhouette:.2f}"
    if quality.reference is None:
        return [f"There is {quality.verdict}: {width}."]
    against = f"similar data with no clusters can reach {quality.reference:.2f}"
    if quality.verdict == NO_EVIDENCE:
        if quality.refitted is not None and quality.silhouette > quality.reference:
            width += f" and falls to {quality.refitted:.2f} in a refit on a sample"
        findings = [
            f"There is {NO_EVIDENCE}: {width}, but {against}. The groups below may be slices of one population."
        ]
        by_likelihood = "BIC can still prefer several clusters, since skewed or correlated columns are enough for that."
        return [*findings, by_likelihood] if "bic" in record.fit["stats"] else findings
    return [f"There is {quality.verdict}: {width}, where {against.replace('can reach', 'stays below')}."]


def page_of(record: ClusteringRecord, charts: Sequence[Chart], members: Sheet | None, min_cell: float) -> Page:
    frame, quality, hidden = clusters_table(record, min_cell), record.quality, hidden_clusters(record, min_cell)
    findings = _verdict(record)
    if "description" in frame and record.k > 1:
        shown = frame.filter(~pl.col("cluster").is_in([0, *hidden])).head(6)
        findings += [
            f"Cluster {n} ({percent(share, 0)}): {words}."
            for n, share, words in shown["cluster", "share", "description"].rows()
        ]
    stats = (quality.stats() if quality else {}) | record.fit["stats"]
    about = "A silhouette near 1 means well apart, and near 0 overlapping."
    if "stability" in frame:
        about += " Stability is a cluster's mean overlap with its match in resamples: below 0.6 it does not hold."
    headings = {name: name.title() for name in frame.columns} | {"n": "Cases"}
    parts: list[Sheet | Chart] = [
        Sheet("clusters", "Clusters", frame, about, ["share"], headings, printed=True, counts=["n"])
    ]
    parts += [members] if members else []
    # A method's own tables describe every cluster and column, so none can be shown where one is masked.
    withheld = _withheld(record, min_cell)
    own = [part for part in record.fit["parts"] if not (hidden or withheld) or part.name == "selection"]
    parts += [*charts, *(part for part in own if isinstance(part, Chart))]
    if record.profile and record.has_columns:
        tests = record.profile["tests"]
        top = tests.drop_nulls("strength").head(25)
        bars = [Series("", top["column"].to_list(), top["strength"].to_list())]
        about = "The share of each column's variation that lies between the clusters."
        parts += [Chart("importance", "Importance", "bars", bars, about=about, percent="y")] if top.height else []
        parts.append(
            Sheet("importance", "Importance", tests["column", "strength"], about, ["strength"], _TESTS, appendix=True)
        )
        about = "In the original units. 'Effect' is the gap from all rows, in their standard deviations."
        parts.append(Sheet("profile", "Profiles", shown_profile(record, min_cell), about, ["share"], appendix=True))
    parts += [part for part in own if isinstance(part, Sheet)]
    settings = {
        "method": record.method,
        "measure": record.measure,
        "standardize": record.options.standardize,
        "seed": record.seed,
    }
    settings |= {"weights": record.options.weights} | record.settings | record.measure_settings
    notes = _notes(record)
    if withheld:
        notes.append(f"Left out of the profiles for their small counts: {listed(withheld)}.")
    what = "column" if record.options.between == "columns" else "case"
    page = Page(
        f"{record.title}{f' ({link} linkage)' if (link := stats.get('linkage')) else ''}: "
        f"{counted(record.k, 'cluster')}",
        counted(sum(record.sizes), what)
        + (f", {counted(len(record.space.columns), 'column')}" if record.has_columns else ""),
        findings,
        record.fit["figures"]
        | {label: figure(stats[name]) for name, label in _FIGURES.items() if stats.get(name) is not None},
        parts=parts,
        notes=notes,
        reading=record.omissions.reading,
        cautions=record.omissions.cautions,
        settings=settings,
    )
    return masked(page, min_cell)


def _notes(record: ClusteringRecord) -> list[str]:
    notes = []
    for level in ("nominal", "ordinal", "continuous"):
        if names := [column.name for column in record.space.columns if column.level == level]:
            notes.append(f"{level.title()} columns: {listed(names, most=60)}.")
    notes += [*record.omissions.notes(), *record.notes]
    if record.quality and record.quality.sampled:
        notes.append(f"The silhouette was measured on a sample of {record.quality.sampled:,} rows.")
    if record.quality is None:
        notes.append("Whether these clusters are real has not been assessed; that needs the training data (data=).")
    return notes
