"""How well latent classes reproduce the answers."""

from math import prod
from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats
from segment_mixture.cases import Cases, distinct
from segment_mixture.categorical import Items
from segment_mixture.kernels import tallies
from segment_mixture.membership import Shares
from segment_mixture.model import Mixture

_MOST_ITEMS = 150


def goodness_of_fit(items: Items, own: Floats, shares: Floats, cases: Cases) -> dict[str, Any]:
    """G2 = 2 sum(n log(n / expected)) over the complete patterns, ignoring any covariates, as in poLCA."""
    if cases.values.shape[1] > len(items.columns) or np.isnan(cases.values.sum()):
        answers = cases.values[:, : len(items.columns)]
        complete = ~np.isnan(answers).any(1)
        if not complete.any():
            return {}
        cases = distinct(answers[complete], cases.weights[complete])[0]
    mixture = Mixture((Shares(), items))
    logs = mixture.posterior(cases, np.column_stack([np.sqrt(shares), own]))[0]
    g2 = 2 * float((cases.weights * (np.log(cases.weights / cases.n) - logs)).sum())
    df = prod(items.used.tolist()) - 1 - mixture.count(len(own))
    return {"g2": g2, "g2_df": df if df < 2**53 else None}


def bivariate_residuals(
    items: Items, own: Floats, shares: Floats, cases: Cases, names: tuple[str, ...]
) -> list[sg.Sheet]:
    """For each pair of items, Pearson's chi-square of their table against the model's, over its degrees of freedom."""
    if not 2 <= len(items.columns) <= _MOST_ITEMS:
        return []
    codes = np.hstack([items.codes(cases.values[chunk]) for chunk in cases.chunks])
    chances, sizes, rows = items.chances(own), items.sizes.tolist(), []
    for a in sg.cancellable(range(len(codes))):
        for b in range(a + 1, len(codes)):
            pairs = codes[a] * (sizes[b] + 1) + codes[b]
            table = tallies(pairs[None], cases.weights[None], (sizes[a] + 1) * (sizes[b] + 1))
            observed = table.reshape(sizes[a] + 1, -1)[:-1, :-1]
            df = int((items.used[a] - 1) * (items.used[b] - 1))
            if df and observed.any():
                expected = observed.sum() * (chances[:, items.span(a)].T * shares) @ chances[:, items.span(b)]
                residual = float((np.square(observed - expected) / expected).sum()) / df
                rows.append((names[items.columns[a]], names[items.columns[b]], df, residual))
    frame = pl.DataFrame(rows, {"a": str, "b": str, "df": int, "residual": float}, orient="row")
    about = "A residual well above 3.84 marks two items that are related beyond what the classes explain."
    frame = frame.sort("residual", descending=True, maintain_order=True)
    return [sg.Sheet("residuals", "Bivariate residuals", frame, about, appendix=True)]
