"""What a clustering has to say."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from segment.base.coarsening import approximate
from segment.base.masking import ranges_of
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, figure, listed, percent
from segment.clustering.contrasting import contrast_page
from segment.clustering.masking import Shown, shown_profile
from segment.clustering.profiles import traits_of
from segment.clustering.record import ClusteringRecord
from segment.clustering.stability import HOLDS, stability_word
from segment.columns.column import levels_in_words

_FIGURES = {
    "silhouette": "Silhouette",
    "within_ss": "Within-cluster sum of squares",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
}
_MOST_NAMED = 300
_ALL_BUT = 0.95
_TESTS = {"column": "Column", "strength": "Variation explained"}


def clusters_table(record: ClusteringRecord, shown: Shown, min_cell: float = 0) -> pl.DataFrame:
    sizes, order = record.listed_sizes, [*range(1, record.k + 1), *([0] if record.sizes[0] else [])]
    frame = frame_of(cluster=order, n=whole_counts("n", sizes), share=sizes / sizes.sum())
    if record.names:
        frame = frame.insert_column(1, pl.Series("segment", record.segments).gather(order))
    if record.quality:
        frame = frame.hstack(frame_of(silhouette=np.array([None, *record.quality.by_cluster], float)[order]))
    if record.stability:
        jaccard = np.append(np.nan, record.stability["frame"]["jaccard"].to_numpy())
        frame = frame.hstack(frame_of(stability=jaccard[order]))
    if record.has_columns:
        shares = ranges_of(sizes[:, None], min_cell).middle()[: record.k, 0] / sizes.sum()
        traits = traits_of(
            shown.profile, {column.name: column for column in record.space.columns}, shares * sizes.sum(), shares
        )
        plain = "no trait that can be shown" if shown.coarse else "near the average in every column"
        words = ["" if size < min_cell else each or plain for each, size in zip(traits, sizes, strict=False)]
        frame = frame.hstack(frame_of(description=[*words, "noise: in no cluster"][: len(order)]))
    return frame


def _what(record: ClusteringRecord) -> str:
    return "column" if record.options.between == "columns" else "case"


def _verdict(record: ClusteringRecord) -> list[str]:
    """On the data, and then on this partition of it."""
    if (quality := record.quality) is None:
        return []
    findings = [f"There is {quality.verdict}: {quality.grounds}."]
    if quality.verdict.startswith("no") and record.k > 1:
        findings[0] += " The groups below may be mere slices, which can still be useful."
    elif not quality.verdict.startswith("no") and record.k < 2:
        findings[0] += " This method did not part them; try another, or other settings."
    if record.stability and record.k > 1:
        frame = record.stability["frame"]
        weak = [record.segments[number] for number in frame.filter(pl.col("jaccard").fill_null(0) < HOLDS)["cluster"]]
        grounds = f"{listed(weak, most=6)} did not reliably come back" if weak else "every cluster came back"
        when = f"when halves of the {_what(record)}s were clustered again"
        findings.append(f"This partition is {stability_word(frame)}: {grounds} {when}.")
    return findings


def _mere_categories(record: ClusteringRecord, profile: pl.DataFrame) -> list[str]:
    """By Goodman and Kruskal's lambda: how far a column's category tells a case's cluster."""
    sizes, titles = np.array(record.sizes[1:]), {column.name: column.title for column in record.space.columns}
    best = profile.drop_nulls("category").group_by("column", "category", maintain_order=True).agg(pl.col("n").max())
    told = best.group_by("column", maintain_order=True).agg(pl.col("n").sum())
    enough = sizes.max() + _ALL_BUT * (sizes.sum() - sizes.max())
    if not (names := [titles[name] for name in told.filter(pl.col("n") >= enough)["column"]]):
        return []
    if len(names) == 1:
        return [f"The clusters are merely the categories of {names[0]}. Leave it out to see what else there is."]
    return [
        f"The clusters are one fact, which is repeated in {listed(names, most=8)}. "
        "Keep at most one of those columns to see what else there is."
    ]


def later_parts(record: ClusteringRecord) -> list[Sheet | Chart]:
    """From `explain` and `solutions`, which print their own."""
    parts = [
        *([record.rules["sheet"]] if record.rules else []),
        *(record.solutions["parts"] if record.solutions else []),
    ]
    if record.rules and record.names:
        sheet = parts[0]
        frame = sheet.frame.with_columns(pl.Series("segment", record.segments).gather(sheet.frame["cluster"]))
        parts[0] = replace(sheet, frame=frame, headings={"cluster": "Cluster", "segment": "Name"} | sheet.headings)
    return [replace(part, printed=False) if isinstance(part, Sheet) else part for part in parts]


def _members(record: ClusteringRecord, names: list[str] | None) -> list[Sheet]:
    if not names or len(names) > _MOST_NAMED:
        return []
    lists = [listed(compress(names, record.own_labels == label)) for label in range(record.k)]
    frame = frame_of(cluster=range(1, record.k + 1), members=lists)
    return [Sheet("members", "Members", frame, headings=headings_for(frame.columns), printed=True, rows=True)]


def _compared(record: ClusteringRecord, min_cell: float) -> Page:
    """Its tables are printed by the comparison itself."""
    if record.compared is None:
        return Page("")
    page = contrast_page(record.compared, record.titles, min_cell)
    parts = [
        replace(part, name=f"compared_{part.name}", printed=False, appendix=True) if isinstance(part, Sheet) else part
        for part in page.parts
    ]
    return replace(page, parts=parts)


def page_of(record: ClusteringRecord, charts: Sequence[Chart], names: list[str] | None, min_cell: float) -> Page:
    shown, quality = shown_profile(record, min_cell), record.quality
    frame, sizes = clusters_table(record, shown, min_cell), ranges_of(record.listed_sizes[:, None], min_cell)
    findings, shares = _verdict(record), sizes.middle()[:, 0] / sum(record.sizes)
    if "description" in frame and record.k > 1:
        findings += _mere_categories(record, shown.profile)
        described = [(i, words) for i, words in enumerate(frame["description"][: record.k]) if words][:6]
        findings += [
            f"{record.segments[i + 1]} ({'' if sizes.exact[i] else 'about '}{percent(shares[i], 0)}): {words}."
            for i, words in described
        ]
    compared, later = _compared(record, min_cell), later_parts(record)
    findings += compared.findings
    stats = (quality.stats() if quality else {}) | record.fit["stats"]
    about = "A silhouette near 1 means well apart, and near 0 overlapping."
    if "stability" in frame:
        about += " Stability is a cluster's mean overlap with its match in resamples: below 0.6 it does not hold."
    headings = (
        {name: name.title() for name in frame.columns}
        | {"n": f"{_what(record).title()}s"}
        | ({"segment": "Name"} if record.names else {})
    )
    parts: list[Sheet | Chart] = [
        Sheet("clusters", "Clusters", frame, about, ["share"], headings, printed=True, counts=["n"])
    ]
    parts += [*_members(record, names), *compared.parts, *(part for part in later if part.name == "cluster_rules")]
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
        profile = shown.worded()
        parts.append(
            Sheet("profile", "Profiles", profile, about, ["share"], headings_for(profile.columns), appendix=True)
        )
    parts += [part for part in own if isinstance(part, Sheet)] + [
        part for part in later if part.name != "cluster_rules"
    ]
    settings = {
        "method": record.method,
        "measure": record.measure,
        "standardize": record.options.standardize,
        "seed": record.seed,
    }
    settings |= {"weights": record.options.weights} | record.settings | record.measure_settings
    fit = {label: figure(stats[name]) for name, label in _FIGURES.items() if stats.get(name) is not None}
    what = _what(record)
    return Page(
        f"{record.title}{f' ({link} linkage)' if (link := stats.get('linkage')) else ''}: "
        f"{counted(record.k, 'cluster')}",
        (counted(sum(record.sizes), what) if sizes.exact[-1] else f"Few {what}s")
        + (f", {counted(len(record.space.columns), 'column')}" if record.has_columns else ""),
        findings,
        fit if coarse else record.fit["figures"] | fit,
        parts=parts,
        notes=[*_notes(record, min_cell), *compared.notes],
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
