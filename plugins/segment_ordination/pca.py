"""Principal components (Hotelling 1933), with varimax rotation (Kaiser 1958)."""

from dataclasses import replace
from itertools import combinations
from typing import Annotated, Any, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats, counted, listed, percent
from segment_ordination import showing
from segment_ordination.axes import dimensions_to_keep, principal_axes, signs

_MOST_SWEEPS = 500


class PcaSettings(sg.Settings, frozen=True):
    rotation: Annotated[
        Literal["none", "varimax"], sg.about("Varimax turns the kept dimensions so that each has a few clear columns.")
    ] = "none"


def fit(design: sg.Design, settings: PcaSettings) -> sg.Fit:
    """Loadings are eigenvectors times the root of the eigenvalue, and scores have the dimension's variance."""
    points, scale = design.points, np.sqrt(design.points.weights)
    cases = points.cases
    if cases.sum() <= 1:
        raise sg.SegmentError("Principal components need at least two complete rows. Leave out columns with blanks.")
    centre = cases @ points.values / cases.sum()
    centred = points.values - centre
    if (scale != 1).any() or points.frequency is not None:
        centred *= np.outer(np.sqrt(cases), scale)
    squares, axes = principal_axes(centred)
    eigenvalues = squares / (cases.sum() - 1)
    kept, notes = dimensions_to_keep(eigenvalues, design.dimensions)
    variances = eigenvalues[:kept]
    weights = axes[:, :kept] * signs(axes[:, :kept])
    loadings = weights * np.sqrt(variances)
    column_variances = np.square(axes) @ eigenvalues
    parts = showing.eigenvalue_parts(eigenvalues, "variance", float(column_variances.mean()))
    if settings.rotation == "varimax":
        parts.append(_loadings("unrotated", "Loadings before rotation", points, loadings, column_variances))
        turn = varimax(loadings)
        loadings = loadings @ turn
        weights = (weights / np.sqrt(variances)) @ turn * np.linalg.norm(loadings, axis=0)
        variances = np.square(loadings).sum(0)
        notes.append("The loadings, scores and map are rotated by varimax, with Kaiser normalization.")

    state, shares = {"centre": centre, "weights": weights * scale[:, None]}, variances / eigenvalues.sum()
    rows = showing.some_rows(len(points), design.seed)
    about = "Columns that lie in one direction rise together."
    parts += [
        _loadings("loadings", "Loadings", points, loadings, column_variances),
        showing.map_of("loadings", "Loadings", _spokes(loadings, points.names), shares, about, rows=False),
        showing.row_map(design, rows, (points.values[rows] - centre) @ state["weights"], shares),
    ]
    stats = {"dimensions": kept, "explained": float(shares.sum())}
    findings = [showing.kept_finding(shares.sum(), kept, f"the variation in {counted(len(centre), 'column')}")]
    findings += [_meaning(j, loadings[:, j], shares[j], points.names) for j in range(min(kept, 3))]
    return sg.Fit(stats, parts, findings, {"Variance kept": percent(shares.sum())}, state, notes)


def predict(design: sg.Design, state: dict[str, Any], settings: PcaSettings) -> Floats:
    weights = state["weights"]
    scores = weights.T @ design.points.values.T  # dimensions x rows, so that each dimension is contiguous
    return np.asarray((scores - (state["centre"] @ weights)[:, None]).T)


def varimax(loadings: Floats) -> Floats:
    """The rotation, found two axes at a time, with the axes ordered by variance and their signs fixed."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    normal, turn = loadings / np.where(lengths > 0, lengths, 1), np.eye(loadings.shape[1])
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for pair in combinations(range(len(turn)), 2):
            # With a row's two loadings as a complex number, Kaiser's angle is a quarter of one argument.
            doubled = np.square(normal @ turn[:, pair] @ [1, 1j])
            angle = np.angle(np.square(doubled - doubled.mean()).sum()) / 4
            turn[:, pair] = turn[:, pair] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    turn = turn[:, np.argsort(-np.square(loadings @ turn).sum(0).round(12), kind="stable")]
    return turn * signs(loadings @ turn)


def _loadings(name: str, title: str, points: sg.Points, loadings: Floats, variances: Floats) -> sg.Sheet:
    communality = np.square(loadings).sum(1) / np.where(variances > 0, variances, np.nan)
    frame = sg.frame_of(column=points.names, **showing.by_dimension(loadings), communality=communality)
    about = (
        "For z-scores, a loading is the column's correlation with the dimension. The communality is the share of the "
        "column's variance that these dimensions keep."
    )
    final = name == "loadings"
    return sg.Sheet(name, title, frame, about, printed=final, appendix=not final)


def _spokes(loadings: Floats, names: tuple[str, ...]) -> list[sg.Series]:
    """Each column's point, and a line to it from the origin."""
    stroke = np.array([[0], [1], [np.nan]])  # the origin, the point, and a break in the line
    lines = (loadings[:, None] * stroke).reshape(-1, loadings.shape[1])
    return [replace(showing.placed("", lines, colour=0), form="lines", faint=True), showing.placed("", loadings, names)]


def _meaning(dimension: int, loadings: Floats, share: float, names: tuple[str, ...]) -> str:
    marks = [
        f"{'high' if loadings[j] > 0 else 'low'} {names[j]}"
        for j in np.argsort(-np.abs(loadings), kind="stable")[:4]
        if abs(loadings[j]) >= 0.6 * np.abs(loadings).max()
    ]
    return f"Dimension {dimension + 1} ({percent(share, 0)}) stands for {listed(marks)}."
