"""Loadings as tables, charts and sentences."""

from dataclasses import replace

import numpy as np

import segment as sg
from segment.plugin import Floats, listed, percent
from segment_ordination import showing
from segment_ordination.rotation import Solution

_MOST_DRAWN = 50
_CORRELATION = "For z-scores, a loading is the column's correlation with the dimension."
_WEIGHT = "A pattern loading is the dimension's weight in the column, with the other dimensions held constant."
_COMMUNALITY = "The communality is the share of the column's variance that these dimensions keep."


def sheets(solution: Solution, names: tuple[str, ...], variances: Floats) -> list[sg.Sheet]:
    """`variances` are the columns' own."""
    communality = solution.communalities / np.where(variances > 0, variances, np.nan)

    def sheet(name: str, title: str, values: Floats, about: str) -> sg.Sheet:
        frame = sg.frame_of(column=names, **showing.by_dimension(values), communality=communality)
        final = name == "loadings"
        return sg.Sheet(name, title, frame, f"{about} {_COMMUNALITY}", printed=final, appendix=not final)

    unrotated = sheet("unrotated", "Loadings before rotation", solution.unrotated, _CORRELATION)
    if solution.rotation != "promax":
        final = sheet("loadings", "Loadings", solution.pattern, _CORRELATION)
        return [final] if solution.rotation == "none" else [unrotated, final]
    numbers = np.arange(len(solution.turn)) + 1
    correlations = sg.frame_of(dimension=numbers, **showing.by_dimension(solution.correlations))
    return [
        unrotated,
        sheet("loadings", "Loadings (pattern matrix)", solution.pattern, _WEIGHT),
        sheet("structure", "Structure matrix", solution.structure, _CORRELATION),
        sg.Sheet("correlations", "Correlations between dimensions", correlations, printed=True),
    ]


def rotation_notes(solution: Solution) -> list[str]:
    rotated = f"The loadings, scores and map are rotated by {solution.rotation}, with Kaiser normalization."
    if solution.rotation == "promax":
        return [f"{rotated} The dimensions may correlate, so their shares overlap and cannot be added."]
    return [] if solution.rotation == "none" else [rotated]


def spokes(loadings: Floats, names: tuple[str, ...], shares: Floats) -> sg.Chart:
    """Each column's point, and a line to it from the origin."""
    stroke = np.array([[0], [1], [np.nan]])  # the origin, the point, and a break in the line
    lines = showing.placed("", (loadings[:, None] * stroke).reshape(-1, loadings.shape[1]), colour=0)
    series = [replace(lines, form="lines", faint=True), showing.placed("", loadings, names)]
    about = "Columns that lie in one direction rise together."
    return showing.map_of("loadings", "Loadings", series, shares, about, rows=False)


def heat_map(loadings: Floats, names: tuple[str, ...], noun: str) -> sg.Chart:
    """Columns are grouped by their strongest dimension. Of too many to name, each dimension shows its strongest."""
    home, size = np.abs(loadings).argmax(1), np.abs(loadings).max(1)
    order = np.lexsort((-size, home))
    about = f"Each column is listed under the {noun.lower()} on which it loads most."
    if len(order) > _MOST_DRAWN:
        place = np.arange(len(order)) - np.searchsorted(home[order], home[order])
        order = order[np.sort(np.argsort(place, kind="stable")[:_MOST_DRAWN])]
        about += f" Only the strongest of each are shown, {_MOST_DRAWN} in all."
    numbers = [str(j + 1) for j in range(loadings.shape[1])]
    series = [sg.Series(names[j], numbers, loadings[j].tolist()) for j in order]
    return sg.Chart("loadings", "Loadings", "heat", series, noun, about=about)


def meaning(title: str, loadings: Floats, share: float, names: tuple[str, ...], most: int) -> str:
    marks = [
        f"{'high' if loadings[j] > 0 else 'low'} {names[j]}"
        for j in np.argsort(-np.abs(loadings), kind="stable")[:most]
        if abs(loadings[j]) >= 0.6 * np.abs(loadings).max()
    ]
    return f"{title} ({percent(share, 0)}) stands for {listed(marks)}."
