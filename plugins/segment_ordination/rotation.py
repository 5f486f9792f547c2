"""Varimax (Kaiser 1958) and promax (Hendrickson and White 1964), both with Kaiser normalization."""

from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_ordination.axes import signs

Rotation = Annotated[
    Literal["none", "varimax", "promax"],
    sg.about("Turns the kept dimensions so that each has a few clear columns; promax lets them correlate."),
]
_MOST_SWEEPS = 500
_POWER = 4


@dataclass(frozen=True)
class Solution:
    """Loadings, and the rotation that takes them to `unrotated @ turn`."""

    unrotated: Floats
    turn: Floats
    rotation: Rotation

    @property
    def pattern(self) -> Floats:
        return self.unrotated @ self.turn

    @property
    def correlations(self) -> Floats:
        return np.asarray(np.linalg.inv(self.turn.T @ self.turn))

    @property
    def structure(self) -> Floats:
        return self.pattern @ self.correlations

    @property
    def variances(self) -> Floats:
        """What each dimension would explain alone. Those of correlated dimensions overlap."""
        return np.asarray(np.square(self.structure).sum(0))

    @property
    def communalities(self) -> Floats:
        return np.asarray(np.square(self.unrotated).sum(1))


def rotate(loadings: Floats, rotation: Rotation) -> Solution:
    """With the dimensions in order of variance, and their signs fixed."""
    size = loadings.shape[1]
    if rotation == "none" or size < 2:
        return Solution(loadings, np.eye(size), "none")
    turn = _varimax(loadings)
    if rotation == "promax":
        turn = turn @ _promax(loadings @ turn)
    variances = Solution(loadings, turn, rotation).variances
    turn = turn[:, np.argsort(-variances.round(12), kind="stable")]
    return Solution(loadings, turn * signs(loadings @ turn), rotation)


def _normalized(loadings: Floats) -> Floats:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return np.asarray(loadings / np.where(lengths > 0, lengths, 1))


def _varimax(loadings: Floats) -> Floats:
    """Found two axes at a time."""
    normal, turn = _normalized(loadings), np.eye(loadings.shape[1])
    for _ in sg.cancellable(range(_MOST_SWEEPS)):
        largest = 0.0
        for pair in combinations(range(len(turn)), 2):
            # With a row's two loadings as a complex number, Kaiser's angle is a quarter of one argument.
            doubled = np.square(normal @ turn[:, pair] @ [1, 1j])
            angle = np.angle(np.square(doubled - doubled.mean()).sum()) / 4
            turn[:, pair] = turn[:, pair] @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    return turn


def _promax(varimax: Floats) -> Floats:
    """The least-squares fit of varimax loadings to their normalized rows' signed powers, scaled to unit variances."""
    normal = _normalized(varimax)
    turn = np.linalg.lstsq(varimax, np.sign(normal) * np.abs(normal) ** _POWER)[0]
    return np.asarray(turn * np.linalg.norm(np.linalg.inv(turn), axis=1))
