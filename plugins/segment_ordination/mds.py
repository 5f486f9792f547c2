"""Multidimensional scaling: classical (Torgerson 1952) and non-metric (Kruskal 1964)."""

from typing import Annotated, Literal

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Metric, counted, percent
from segment_ordination import scaling, showing
from segment_ordination.axes import signs

_MOST_ROWS = {"classical": 5000, "nonmetric": 2500}
_VERDICTS = ((0.025, "excellent"), (0.05, "good"), (0.1, "fair"), (0.2, "rough"), (np.inf, "poor"))


class MdsSettings(sg.Settings, frozen=True):
    scaling: Annotated[
        Literal["classical", "nonmetric"], sg.about("Keep the distances themselves, or only their order (nonmetric).")
    ] = "classical"
    max_iter: Annotated[int, sg.about("The most iterations of non-metric scaling.", ge=1)] = 300
    tolerance: Annotated[float, sg.about("Stop once an iteration lowers the stress by less.", ge=0)] = 1e-6


def fit(design: sg.Design, settings: MdsSettings) -> sg.Fit:
    points, metric, classical = design.points, design.points.metric, settings.scaling == "classical"
    assert metric is not None
    if classical and metric.is_euclidean and points.complete:
        eigenvalues, coordinates, notes = scaling.from_coordinates(metric.embed(points.values), design.dimensions)
    else:
        distances, gaps = _distances(points, metric, settings.scaling)
        eigenvalues, coordinates, notes = scaling.classical(distances, design.dimensions)
        notes += gaps
    kept, shares = coordinates.shape[1], showing.shares_of(eigenvalues)
    stats: dict[str, float] = {"dimensions": kept}
    parts = showing.eigenvalue_parts(eigenvalues, "spread")
    if classical:
        stats["explained"] = explained = float(shares[:kept].sum())
        figures = {"Spread kept": percent(explained)}
        findings = [showing.kept_finding(explained, kept, "the spread among the rows")]
        if (bent := -eigenvalues[eigenvalues < 0].sum() / np.abs(eigenvalues).sum()) > 0.01:
            notes.append(
                f"No flat map holds these distances exactly: negative eigenvalues are {percent(bent, 0)} of the "
                "total. The shares are of the positive ones; scaling='nonmetric' may fit better."
            )
    else:
        found = scaling.nonmetric(distances, coordinates, settings.max_iter, settings.tolerance)
        coordinates, figures = found.coordinates, {"Stress": f"{found.stress:.3f}"}
        stats |= {"stress": found.stress, "iterations": found.iterations}
        verdict = next(word for limit, word in _VERDICTS if found.stress < limit)
        findings = [f"The map's fit to the order of the distances is {verdict} (stress {found.stress:.3f})."]
        notes.append("The eigenvalues are those of the classical map from which the search began.")
        if found.iterations == settings.max_iter and settings.tolerance:
            notes.append("The stress was still falling at the last iteration. Raise max_iter.")
        parts.append(_shepard(distances, found, design.seed))

    coordinates = coordinates * signs(coordinates)
    rows = showing.some_rows(len(points), design.seed)
    parts.insert(0, showing.row_map(design, rows, coordinates[rows], shares[:kept] if classical else None))
    if design.labels:
        frame = pl.DataFrame({"label": design.labels, **showing.by_dimension(coordinates)})
        parts.append(sg.Sheet("coordinates", "Coordinates", frame, appendix=True, rows=True))
    return sg.Fit(stats, parts, findings, figures, notes=notes, fitted=coordinates)


def _distances(points: sg.Points, metric: Metric, kind: str) -> tuple[Floats, list[str]]:
    if len(points) > _MOST_ROWS[kind]:
        raise sg.SegmentError(
            f"This map compares every pair, so it takes at most {_MOST_ROWS[kind]:,} rows, not {len(points):,}. "
            "Use a sample; or pca, or classical scaling of complete numbers, which have no limit."
        )
    distances = metric.condensed(points.values)
    known = np.isfinite(distances)
    if known.all():
        return distances, []
    lacking = f"There is no distance for {counted(int((~known).sum()), 'pair')} of rows, as when two share no column"
    if known.mean() < 0.5:
        raise sg.SegmentError(f"{lacking}. Leave out the rows with most blanks.")
    return np.where(known, distances, distances[known].mean()), [f"{lacking}; the mean distance stands in."]


def _shepard(distances: Floats, found: scaling.Ordinal, seed: int) -> sg.Chart:
    pairs = showing.some_rows(len(distances), seed)
    pairs = pairs[np.argsort(distances[pairs], kind="stable")]
    series = [
        sg.Series("Pairs of rows", distances[pairs].tolist(), found.mapped[pairs].tolist()),
        sg.Series("Best rising curve", distances[pairs].tolist(), found.disparities[pairs].tolist(), form="lines"),
    ]
    about = "The closer the pairs lie to the curve, the truer the map."
    return sg.Chart("shepard", "Shepard plot", "points", series, "Distance", "On the map", about, rows=True)
