"""Scores that are weighted sums of the centred columns."""

from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Floats


def scores_of(values: Floats, state: dict[str, Any]) -> Floats:
    weights = state["weights"]
    scores = weights.T @ values.T  # dimensions x rows, so that each dimension is contiguous
    return np.asarray((scores - (state["centre"] @ weights)[:, None]).T)


def predict(design: sg.Design, state: dict[str, Any], settings: sg.Settings) -> Floats:
    if not state["weights"].size:
        raise sg.SegmentError("No factor was found, so there are no scores. To force one, fit with dimensions=1.")
    return scores_of(design.points.values, state)
