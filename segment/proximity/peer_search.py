"""`segment.peers`: the rows most like one row, in linear time and memory."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Unpack

import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats, Ints
from segment.base.errors import SegmentError
from segment.base.keywords import Names, SpaceKeywords, stated, verb
from segment.base.page import Chart, Page, Series, Sheet
from segment.base.tabulating import frame_of
from segment.base.wording import counted, listed, percent
from segment.columns.encoding import floats_of, learn
from segment.columns.roles import resolve_names
from segment.columns.screening import inferred_level, is_identifier
from segment.io.reading import Data, load_table, read_options, settle
from segment.io.table import Table
from segment.io.values import kind_of, label_of, numbers_of, share_of
from segment.models.result import Result
from segment.proximity.metric import FittedMetric
from segment.proximity.naming import label_column, row_named
from segment.proximity.preparing import Prepared
from segment.proximity.space import is_number, learn_space
from segment.proximity.verbs import prepared_from
from segment.registry.configured import configure
from segment.registry.point_contracts import Measure
from segment.registry.settings import Settings, about, taken

_MOST_DRAWN = 25
_MOST_CATEGORIES = 20


class PeerOptions(Settings, frozen=True):
    k: Annotated[int, about("How many peers to list.", ge=1)] = 10
    within: Annotated[
        dict[str, float] | None, about("Keep rows within a share of the target's value: {column: 0.25} is 25%.")
    ] = None
    min_compared: Annotated[float, about("The share of the target's columns that a peer must have.", ge=0, le=1)] = 0.75


class Peers(Result):
    """The rows most like one row, as `peers` returns them.

    Attributes
    ----------
    stats, tables
        `of`, `k`, `candidates` and `measure`; and the list, which is of single rows, so that `min_cell` is refused.

    Examples
    --------
    >>> data = pl.DataFrame({"name": ["a", "b", "c", "d"], "x": [0.5, 1.5, 8.5, 10.5]})
    >>> sg.peers(data, "a", label="name", k=2).stats["k"]
    2
    """

    kind = "peers"
    _every_row: pl.DataFrame | None = None

    def _page(self, min_cell: float) -> Page:
        if min_cell:
            raise SegmentError("A list of peers is made of single rows, so it cannot be masked. Leave min_cell out.")
        return super()._page(min_cell)

    def _fitted(self, table: Table) -> pl.DataFrame:
        assert self._every_row is not None
        return self._every_row


@verb
def peers(
    data: Data,
    of: object,
    *,
    label: str | None = None,
    columns: Names = None,
    same: Names = None,
    k: int = 10,
    within: Mapping[str, float | str] | None = None,
    min_compared: float = 0.75,
    **settings: Unpack[SpaceKeywords],
) -> Peers:
    """Rank rows by their likeness to one row, the target.

    Parameters
    ----------
    data : path or table
        The rows, as for `read`.
    columns : str or list of str, optional
        The columns to use. By default, all that suit.
    of : object
        The target's name, or a part of it that no other name has.
    label : str, optional
        The column of names. By default, the first text column that identifies the rows.
    same : str or list of str, optional
        Keep only rows that share the target's value in these columns.
    k : int
        How many peers to list.
    within : dict, optional
        Keep only rows within a share of the target's value: {column: 0.25} or {column: "25%"}.
    min_compared : float
        The weighted share of the target's columns that a peer must have.
    measure : str, optional
        How rows are compared. By default "euclidean", or "gower" for mixed data.
    standardize : {"z", "range", "robust", "none"}
        How numbers are put on one scale. None and False mean "none".
    weights : dict, optional
        Positive weights, as {column: weight}.
    exclude, nominal, ordinal, continuous : optional
        Columns to leave out, and columns' levels, as for `tree`.
    between, frequency
        Refused, since peers are single rows.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How the data is read, as for `read`.
    **settings
        The measure's own settings.

    Returns
    -------
    Peers
        The nearest rows, nearest first.

    Examples
    --------
    >>> data = pl.DataFrame({"name": ["a", "b", "c", "d"], "x": [0.5, 1.5, 8.5, 10.5]})
    >>> sg.peers(data, "a", label="name", k=2).stats["candidates"]
    3
    """
    given = stated(locals(), "of", "label", "columns", "same")
    if isinstance(within, Mapping):
        given["within"] = {name: share_of(band) for name, band in within.items()}
    options, table = taken(PeerOptions, given), load_table(data, read_options(given))
    label = label_column(table, label)
    shared = resolve_names(table, same)
    wide = [] if columns is not None else _of_many_categories(table, given, [label, *shared])
    _, prepared = prepared_from(table, columns, given, label, leave_out=[*shared, *wide])
    if len(prepared.points) != table.frame.height:
        raise SegmentError("Peers are sought among all of a table's rows. Leave out between= and frequency=.")
    target = row_named(table, label, of)
    name, values = label_of(table.frame[label][target]), prepared.points.values
    has = ~np.isnan(values[target]) * prepared.points.weights
    if not has.any():
        raise SegmentError(f"{name!r} has no value in any of the columns. Choose other columns.")
    eligible, notes = _eligible(table, target, shared, options)
    if wide:
        notes.append(
            f"Left out {listed(wide)}, with over {_MOST_CATEGORIES} categories, where any match would decide the "
            "list. To use one, name it in same= or columns=."
        )
    covered = ~np.isnan(values) @ has / has.sum() >= options.min_compared - 1e-12
    if sparse := int((eligible & ~covered).sum()):
        notes.append(
            f"Passed over {counted(sparse, 'row')} with under {options.min_compared:.0%} of the columns (min_compared)."
        )
    distance = prepared.metric.distances(values[[target]], values)[0]
    candidates = np.flatnonzero(eligible & covered & ~np.isnan(distance))
    if not len(candidates):
        remedy = f"{' '.join(notes)} Loosen those limits." if notes else "Give a table with other rows."
        raise SegmentError(f"No row is left to compare with {name!r}. {remedy}")
    order = candidates[np.argsort(distance[candidates], kind="stable")]
    top = order[: options.k]
    if lacking := list(dict.fromkeys(c for c, weight in zip(prepared.points.columns, has, strict=True) if not weight)):
        notes.append(f"{name} has no value for {listed(lacking, most=10)}, which therefore played no part.")

    page = _page(table, prepared, label, target, top, candidates, distance)
    page = replace(
        page, notes=[*notes, *page.notes], settings={**page.settings, "k": options.k, "same": listed(shared) or None}
    )
    found = Peers.of(
        page, {"of": name, "k": len(top), "candidates": len(candidates), "measure": prepared.metric.name}, table.path
    )
    rank = pl.repeat(None, len(values), dtype=pl.Int64, eager=True).scatter(order, np.arange(1, len(order) + 1))
    found._every_row = frame_of(rank=rank, distance=distance)
    return found._naming(prepared.sample.columns.values())


def _of_many_categories(table: Table, given: Mapping[str, Any], taken: list[str]) -> list[str]:
    """Text that the user has said nothing of, and that is not set aside anyway."""
    keywords = (given.get(key) for key in ("exclude", "nominal", "ordinal", "continuous", "weights"))
    named = {*taken, *(name for names in keywords for name in resolve_names(table, names))}
    text = (series for series in table.frame if series.name not in named and kind_of(series.dtype) == "text")
    return [
        s.name
        for s in text
        if inferred_level(s) == "nominal" and s.n_unique() > _MOST_CATEGORIES and not is_identifier(s)
    ]


def _eligible(table: Table, target: int, same: tuple[str, ...], options: PeerOptions) -> tuple[Flags, list[str]]:
    eligible, notes = np.arange(table.frame.height) != target, []
    bands: list[tuple[str, float | None]] = [
        (table.resolve(name), band) for name, band in (options.within or {}).items()
    ]
    for name, band in [*((name, None) for name in same), *bands]:
        settle(table, [name])
        series = table.frame[name]
        if band is not None and not (series.dtype.is_numeric() and 0 <= band <= 10):
            raise SegmentError(f"within= takes a column of numbers and a share such as 0.25, not {name!r} and {band}.")
        values = floats_of(learn(series, "nominal", table.reading(name))) if band is None else numbers_of(series)
        if np.isnan(values[target]):
            raise SegmentError(f"The target has no value for {name!r}, so it cannot restrict the peers. Leave it out.")
        eligible &= np.abs(values - values[target]) <= (band or 0) * abs(values[target]) * (1 + 1e-12)
        limit = "" if band is None else f"within {percent(band, 0)} of "
        notes.append(f"Kept rows whose {name} is {limit}{label_of(series[target])}: {eligible.sum():,} remain.")
    return eligible, notes


def _parts(prepared: Prepared, target: int, top: Ints) -> Floats:
    """Peers x columns: the share of each distance that would be left if only that column differed."""
    points, metric, own = prepared.points, prepared.metric, prepared.points.values[[target]]
    alone = []
    for feature in prepared.sample.features:
        differing = np.where(
            (np.array(points.columns) == feature.column.name) | np.isnan(points.values[top]), points.values[top], own
        )
        alone.append(
            np.nan_to_num(metric.distances(own, differing)[0] - metric.distances(own, own)[0, 0]) ** (metric.power or 1)
        )
    found = np.maximum(np.array(alone).reshape(-1, len(top)).T, 0)
    return np.asarray(found / np.maximum(found.sum(1, keepdims=True), 1e-300))


def _stability(prepared: Prepared, target: int, top: Ints, candidates: Ints) -> tuple[Floats, int]:
    """The share of other measures and scalings under which each peer is still among the top."""
    features = prepared.sample.features
    encoding = "numbers" if all(is_number(feature.column) for feature in features) else "design"
    variants: list[tuple[Any, Any, list[str]]] = [("mixed", None, ["gower"])]
    variants += [(encoding, scale, ["euclidean", "manhattan"]) for scale in ("z", "range", "robust")]
    weights, kept = {term.column: term.weight for term in prepared.space.terms}, []
    for encoding, scale, measures in variants if features else ():
        points = learn_space(features, encoding, scale, weights=weights).points(features)
        for name in measures:
            metric = FittedMetric(configure(Measure, name, {}), points)
            distance = metric.distances(points.values[[target]], points.values)[0]
            kept.append(distance[top] <= np.sort(distance[candidates])[len(top) - 1])
        del points, metric  # before the next are made
    return np.mean(kept, 0) if kept else np.full(len(top), np.nan), sum(len(measures) for *_, measures in variants)


def _standing(prepared: Prepared, target: int, top: Ints) -> pl.DataFrame:
    rows = []
    for feature in prepared.sample.features:
        column, values = feature.column, floats_of(feature)
        own, theirs = values[target], values[top][~np.isnan(values[top])]
        row: dict[str, Any] = {"column": column.name, "peers_with_a_value": len(theirs)}
        if len(theirs) and not np.isnan(own):
            if column.is_categorical:
                row |= {"category": column.categories[int(own)], "peers_the_same": int((theirs == own).sum())}
            else:
                row |= {
                    "target": own,
                    "peer_median": np.median(theirs),
                    "peer_min": theirs.min(),
                    "peer_max": theirs.max(),
                }
                row["percentile"] = ((theirs < own).sum() + (theirs == own).sum() / 2) / len(theirs)
        rows.append(row)
    schema = {
        "column": pl.String,
        **dict.fromkeys(["target", "peer_median", "peer_min", "peer_max", "percentile"], pl.Float64),
    }
    return pl.DataFrame(
        rows, schema | {"category": pl.String, "peers_the_same": pl.Int64, "peers_with_a_value": pl.Int64}
    )


def _page(
    table: Table, prepared: Prepared, label: str, target: int, top: Ints, candidates: Ints, distance: Floats
) -> Page:
    features, name = prepared.sample.features, label_of(table.frame[label][target])
    columns, names = [feature.column.title for feature in features], table.frame[label].gather(top)
    shares, (stability, variants) = _parts(prepared, target, top), _stability(prepared, target, top, candidates)
    present = np.array([~np.isnan(floats_of(f.take(np.append(top, target)))) for f in features], bool).reshape(
        -1, len(top) + 1
    )
    ranked = frame_of(
        rank=range(1, len(top) + 1),
        distance=distance[top],
        compared=(present[:, :-1] & present[:, -1:]).sum(0),
        stability=stability,
        differs_most_in=pl.Series([columns[row.argmax()] if row.any() else None for row in shares], dtype=pl.String),
    )
    names = names.alias(label if label not in ranked else f"{label}_")
    headings = {names.name: names.name} | {c: c.replace("_", " ").capitalize() for c in ranked.columns}
    standing = _standing(prepared, target, top)
    shown = {c: c.replace("_", " ").capitalize() for c in standing.columns[:-1] if standing[c].count()}
    about = (
        "'Compared' counts the columns that both rows have. "
        f"'Stability' is the share of {variants} measures and scalings that also put the peer in the top {len(top)}."
    )
    by_column = pl.DataFrame(
        [names, *(pl.Series(f.column.name, part) for f, part in zip(features, shares.T, strict=True))]
    )
    heat = [
        Series(label_of(peer), columns[:_MOST_DRAWN], row[:_MOST_DRAWN].tolist())
        for peer, row in zip(names.head(_MOST_DRAWN), shares, strict=False)
    ]
    bars = [Series("", [label_of(peer) for peer in names.head(_MOST_DRAWN)], distance[top[:_MOST_DRAWN]].tolist())]
    findings = [f"The closest to {name} are {listed(map(label_of, names.head(3)))}."]
    if (tied := int(np.isclose(distance[candidates], distance[top[-1]], 1e-9, 0).sum())) > np.isclose(
        distance[top], distance[top[-1]], 1e-9, 0
    ).sum():
        caution = f"{tied:,} rows tie for the last place on the list, and the file's order chose among them."
        findings = [caution] if np.isclose(distance[top[0]], distance[top[-1]], 1e-9, 0) else [*findings, caution]
    elif features:
        findings.append(
            f"{int((stability > 0.7).sum())} of the {len(top)} peers stay on the list under most other measures."
        )
    if len(features) > 3 and shares.any():
        mean = shares.mean(0)
        most = [f"{columns[at]} ({percent(mean[at], 0)})" for at in np.argsort(-mean, kind="stable")[:3] if mean[at]]
        findings.append(f"Of what distance is left between it and its peers, most comes from {listed(most)}.")
    for word, end in (("above", 1), ("below", 0)):
        if extreme := standing.filter(pl.col("percentile") == end)["column"].to_list():
            findings.append(
                f"It is {word} all its peers in {listed((prepared.sample.columns[c].title for c in extreme), most=6)}."
            )
    parts: list[Sheet | Chart] = [
        Sheet("peers", "Peers", ranked.insert_column(0, names), about, ["stability"], headings, printed=True),
        Chart("distances", "Distance from the target", "bars", bars, y_label=prepared.metric.name),
    ]
    if features:
        parts += [
            Chart(
                "parts",
                "Where each peer differs",
                "heat",
                heat,
                about="Each column's share of the distance.",
                percent="y",
            ),
            Sheet(
                "standing",
                "Where the target stands",
                standing,
                "The percentile is among its peers.",
                ["percentile"],
                shown,
                printed=True,
            ),
            Sheet(
                "parts", "Each column's part in each distance", by_column, percent=by_column.columns[1:], appendix=True
            ),
        ]
    return Page(
        f"Peers of {name}",
        f"Among {counted(len(candidates), 'candidate')}, on {counted(int(present[:, -1].sum()), 'column')}",
        findings,
        parts=parts,
        notes=prepared.omissions.notes() + prepared.notes,
        reading=prepared.omissions.reading,
        settings={"measure": prepared.metric.name, **prepared.metric.measure.values()},
    )
