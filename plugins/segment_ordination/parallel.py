"""Parallel analysis (Horn 1965), by the 95th percentile (Glorfeld 1995)."""

import math

import numpy as np

import segment as sg
from segment.plugin import Floats

_PERCENTILE = 95
_FEWEST_DRAWS, _MOST_DRAWS = 20, 200
_COLUMNS_DRAWN = 10_000  # over all draws: a wide matrix costs more, and its eigenvalues vary less


def chance_eigenvalues(cases: float, columns: int, seed: int) -> Floats:
    """What each eigenvalue, largest first, stays under 95% of the time in the correlations of unrelated columns.

    Bartlett's decomposition draws a root of the Wishart matrix, so the cost does not grow with the cases.
    """
    rng, rank = np.random.default_rng(seed), min(columns, math.ceil(cases - 1))
    draws = min(max(_COLUMNS_DRAWN // columns, _FEWEST_DRAWS), _MOST_DRAWS)
    batch, diagonal = max(1, 10**6 // (columns * rank)), np.arange(rank)
    found = []
    for start in sg.cancellable(range(0, draws, batch)):
        roots = np.tril(rng.standard_normal((min(batch, draws - start), columns, rank)))
        roots[:, diagonal, diagonal] = np.sqrt(rng.chisquare(cases - 1 - diagonal, (len(roots), rank)))
        roots /= np.linalg.norm(roots, axis=2, keepdims=True)
        found.append(np.linalg.eigvalsh(roots.mT @ roots)[:, ::-1])
    # Weibull's rule is the one that a fresh draw exceeds 5% of the time, however few the draws.
    levels = np.percentile(np.vstack(found), _PERCENTILE, axis=0, method="weibull")
    return np.pad(levels, (0, columns - rank))


def above_chance(eigenvalues: Floats, chance: Floats) -> int:
    """How many eigenvalues, from the first on, exceed both chance and a single column's 1."""
    above = eigenvalues > np.maximum(chance[: len(eigenvalues)], 1)
    return int(np.logical_and.accumulate(above).sum())
