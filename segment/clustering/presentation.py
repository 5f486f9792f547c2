"""What a clustering has to say."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.coarsening import approximate
from segment.base.masking import ranges_of
from segment.base.page import Chart, Page, Series, Sheet
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, figure, percent
from segment.clustering.masking import Shown, masked_profile
from segment.clustering.profiles import traits_of
from segment.clustering.quality import NO_EVIDENCE
from segment.clustering.record import ClusteringRecord
from segment.columns.column import levels_in_words

_FIGURES = {
    "within_ss": "Within-cluster sum of squares",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
}
_TESTS = {"column": "Column", "strength": "Variation explained"}


def shown_profile(record: ClusteringRecord, min_cell: float) -> Shown:
    assert record.profile is not None
    return masked_profile(record.profile["profile"], record.profile["tests"], record.listed_sizes, min_cell)


def clusters_table(record: ClusteringRecord, shown: Shown, min_cell: float = 0) -> pl.DataFrame:
    sizes, order = record.listed_sizes, [*range(1, record.k + 1), *([0] if record.sizes[0] else [])]
    frame = frame_of(cluster=order, n=whole_counts("n", sizes), share=sizes / sizes.sum())
    if record.quality:
        frame = frame.hstack(frame_of(silhouette=np.array([None, *record.quality.by_cluster], float)[order]))
    if record.stability:
        jaccard = np.append(np.nan, record.stability["frame"]["jaccard"].to_numpy())
        frame = frame.hstack(frame_of(stability=jaccard[order]))
    if record.has_columns:
        shares = ranges_of(sizes[:, None], min_cell).middle()[: record.k, 0] / sizes.sum()
        traits = traits_of(shown.profile, {column.name: column for column in record.space.columns}, shares)
        plain = "no trait that can be shown" if shown.coarse else "near the average in every column"
        words = ["" if size < min_cell else each or plain for each, size in zip(traits, sizes, strict=False)]
        frame = frame.hstack(frame_of(description=[*words, "noise: in no cluster"][: len(order)]))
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
    shown, quality = shown_profile(record, min_cell), record.quality
    frame, sizes = clusters_table(record, shown, min_cell), ranges_of(record.listed_sizes[:, None], min_cell)
    findings, shares = _verdict(record), sizes.middle()[:, 0] / sum(record.sizes)
    if "description" in frame and record.k > 1:
        described = [(i, words) for i, words in enumerate(frame["description"][: record.k]) if words][:6]
        findings += [
            f"Cluster {i + 1} ({'' if sizes.exact[i] else 'about '}{percent(shares[i], 0)}): {words}."
            for i, words in described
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
    coarse = shown.coarse or not sizes.exact.all()
    own = [part for part in record.fit["parts"] if not coarse or part.name == "selection"]
    own = [_without_shares(part) if min_cell and part.name == "selection" else part for part in own]
    parts += [*charts, *(part for part in own if isinstance(part, Chart))]
    if record.has_columns:
        tests = shown.tests
        top = tests.drop_nulls("strength").head(25)
        bars = [Series("", top["column"].to_list(), top["strength"].to_list())]
        about = "The share of each column's variation that lies between the clusters."
        parts += [Chart("importance", "Importance", "bars", bars, about=about, percent="y")] if top.height else []
        importance = Sheet(
            "importance", "Importance", tests["column", "strength"], about, ["strength"], _TESTS, appendix=True
        )
        parts.append(approximate(importance, min_cell) if shown.coarse else importance)
        about = "In the original units. 'Effect' is the gap from all rows, in their standard deviations."
        parts.append(Sheet("profile", "Profiles", shown.worded(), about, ["share"], appendix=True))
    parts += [part for part in own if isinstance(part, Sheet)]
    settings = {
        "method": record.method,
        "measure": record.measure,
        "standardize": record.options.standardize,
        "seed": record.seed,
    }
    settings |= {"weights": record.options.weights} | record.settings | record.measure_settings
    fit = {label: figure(stats[name]) for name, label in _FIGURES.items() if stats.get(name) is not None}
    what = "column" if record.options.between == "columns" else "case"
    return Page(
        f"{record.title}{f' ({link} linkage)' if (link := stats.get('linkage')) else ''}: "
        f"{counted(record.k, 'cluster')}",
        (counted(sum(record.sizes), what) if sizes.exact[-1] else f"Few {what}s")
        + (f", {counted(len(record.space.columns), 'column')}" if record.has_columns else ""),
        findings,
        fit if coarse else record.fit["figures"] | fit,
        parts=parts,
        notes=_notes(record, min_cell),
        reading=record.omissions.reading,
        cautions=record.omissions.cautions,
        settings=settings,
    )


def _without_shares(part: Sheet | Chart) -> Sheet | Chart:
    """In a table of fits, they are the sizes of clusters."""
    if isinstance(part, Chart):
        return part
    headings = {name: text for name, text in part.headings.items() if name not in part.percent}
    return replace(part, frame=part.frame.drop(part.percent), headings=headings, percent=())


def _notes(record: ClusteringRecord, min_cell: float) -> list[str]:
    notes = [*levels_in_words(record.space.columns, "columns"), *record.omissions.notes(min_cell), *record.notes]
    if record.quality and record.quality.sampled:
        notes.append(f"The silhouette was measured on a sample of {record.quality.sampled:,} rows.")
    if record.quality is None:
        notes.append("Whether these clusters are real has not been assessed; that needs the training data (data=).")
    return notes
