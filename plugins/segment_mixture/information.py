"""What the data can tell about the parameters: standard errors, and whether a model is identified at all."""

from math import prod
from typing import cast

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_mixture.cases import Cases
from segment_mixture.categorical import Items
from segment_mixture.membership import Shares
from segment_mixture.model import Mixture, ScoredPart

_CELLS_AT_ONCE = 1 << 20
_SINGULAR = 1e-10
_MOST_PATTERNS = 1_000  # to list them all


def sampling_covariance(mixture: Mixture, parameters: Floats, cases: Cases) -> tuple[Floats, int]:
    """Of the estimates, as classes x width x classes x width, and the number of directions that the data leave open.

    The information is the sum of the outer products of the cases' scores, as in poLCA. It is inverted within the
    directions that the constraints leave free.
    """
    size, posterior = parameters.size, mixture.posterior(cases, parameters)[1]
    sg.require_memory(64.0 * size**2, "The standard errors", "Set standard_errors=False.")
    information, step = np.zeros((size, size)), max(64, _CELLS_AT_ONCE // size)
    firsts = range(0, len(cases), step)
    for first in sg.with_progress(firsts, "Standard errors: block", len(firsts)):
        rows = slice(first, first + step)
        scores = [
            part.scores(own, cases.values[rows], posterior[:, rows]) for part, own in _scored(mixture, parameters)
        ]
        weighted = np.hstack(scores).reshape(size, -1) * np.sqrt(cases.weights[rows])
        information += weighted @ weighted.T
    scale = 1 / np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), 1))
    free = scale[:, None] * _null_space(_constraints(mixture, parameters) * scale)
    sizes, axes = np.linalg.eigh(free.T @ information @ free)
    known = sizes > _SINGULAR
    root = free @ axes[:, known] / np.sqrt(sizes[known])
    return (root @ root.T).reshape(parameters.shape * 2), int((~known).sum())


def _scored(mixture: Mixture, parameters: Floats) -> list[tuple[ScoredPart, Floats]]:
    """Latent classes are made only of such parts."""
    return [(cast(ScoredPart, part), own) for part, own in mixture.split(parameters)]


def _constraints(mixture: Mixture, parameters: Floats) -> Floats:
    padded = [
        np.pad(part.constraints(own), [(0, 0), (0, 0), (span.start, parameters.shape[1] - span.stop)])
        for (part, own), span in zip(_scored(mixture, parameters), mixture.spans, strict=True)
    ]
    return np.vstack(padded).reshape(-1, parameters.size)


def _null_space(rows: Floats) -> Floats:
    _, sizes, axes = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    return np.asarray(axes[(sizes > _SINGULAR).sum() :].T)


def open_directions(categories: list[int], k: int) -> int:
    """How many parameters no amount of answers to such items could fix (Goodman 1974).

    Counting is not enough: three classes on four binary items have 14 parameters for 15 proportions, and fix only 13.
    """
    if len(categories) < 3:  # a two-way table of rank k can be factored in many ways
        return k * (k - 1)
    if prod(categories) > _MOST_PATTERNS:
        return 0
    items = Items(np.arange(len(categories)), np.array(categories), np.ones(sum(categories), bool))
    patterns = np.indices(categories).reshape(len(categories), -1).T.astype(float)
    anywhere = np.random.default_rng(0).uniform(0.2, 1, (k, 1 + sum(categories)))
    return sampling_covariance(Mixture((Shares(), items)), anywhere, Cases(patterns))[1]
