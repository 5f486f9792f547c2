"""Gower's (1971) distance for mixed columns, with ordinal ones by rank as in Kaufman and Rousseeuw's daisy."""

from typing import Annotated, Any

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_similarity.sums import Term, summed


class GowerSettings(sg.Settings, frozen=True):
    asymmetric: Annotated[
        dict[str, bool | int | float | str] | None,
        sg.about("Columns in which only a shared presence counts as alike, as {column: the present value}."),
    ] = None


def learn(points: sg.Points, settings: GowerSettings) -> dict[str, Any]:
    """Each column's kind of term, its range, and for an asymmetric column the code that means present."""
    terms = np.array([Term.MISMATCH if level == "nominal" else Term.ABSOLUTE for level in points.levels])
    ranges = np.ones(len(terms))
    for term in np.flatnonzero(terms == Term.ABSOLUTE):
        ranges[term] = np.fmax.reduce(points.values[:, term]) - np.fmin.reduce(points.values[:, term])
    present = np.full(len(terms), np.nan)
    for name, value in (settings.asymmetric or {}).items():
        j = points.names.index(name) if name in points.names else None
        if j is None or not points.categories[j]:
            raise sg.SegmentError(
                f"asymmetric= names {name!r}, which is not a categorical column in use. Check the name."
            )
        terms[j], present[j] = Term.ASYMMETRIC, points.code_of(j, value)
    return {"terms": terms, "ranges": np.where((terms == Term.ABSOLUTE) & (ranges > 0), ranges, 1), "present": present}


def gower(first: Floats, second: Floats, points: sg.Points, settings: GowerSettings) -> Floats:
    terms, present = points.learned["terms"], points.learned["present"]

    def scaled(values: Floats) -> Floats:
        found: Floats = values / points.learned["ranges"]
        if settings.asymmetric:
            found = np.where((terms == Term.ASYMMETRIC) & ~np.isnan(found), found == present, found)
        return found

    return summed(scaled(first), scaled(second), terms, points.weights, 1)


MEASURE = sg.Measure(
    "gower",
    gower,
    "The mean difference over mixed columns",
    settings=GowerSettings,
    takes="mixed",
    batch=True,
    power=1,
    learn=learn,
)
