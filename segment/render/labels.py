"""Where to write the names of a chart's points, so that they cover each other as little as may be."""

import numpy as np

from segment.base.arrays import Floats

FONT_SIZE = 8
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)], float)  # the best first
_GAPS = (3, 12, 22, 34)
_MARKER = 2.5


def _half_size(text: str) -> tuple[float, float]:
    return 0.29 * FONT_SIZE * len(text), 0.55 * FONT_SIZE


def label_offsets(places: Floats, texts: list[str], room: Floats) -> Floats:
    """From each point to the middle of its label. All lengths are typographic points, and `room` is the chart's."""
    halves = np.array([_half_size(text) for text in texts])
    centres, extents, offsets = places, np.full(places.shape, _MARKER), np.zeros(places.shape)
    crowding = (np.abs(places[:, None] - places).max(2) < 3 * FONT_SIZE).sum(1)
    for i in np.argsort(-crowding, kind="stable"):  # those with least choice go first
        tried = np.concatenate([_SIDES * (halves[i] + gap) for gap in _GAPS])
        middles = places[i] + tried
        shared = np.maximum(halves[i] + extents - np.abs(middles[:, None] - centres), 0).min(2).sum(1)
        outside = np.maximum(np.abs(middles - room / 2) + halves[i] - room / 2, 0).sum(1)
        offsets[i] = tried[(shared + outside + 0.02 * np.arange(len(tried))).argmin()]
        centres, extents = np.vstack([centres, places[i] + offsets[i]]), np.vstack([extents, halves[i]])
    return offsets


def is_remote(offset: Floats, text: str) -> bool:
    """Whether a label needs a line to its point: it is not straight beside it."""
    return bool(offset.all() or (np.abs(offset) - _half_size(text)).max() > _GAPS[0] + 1)
