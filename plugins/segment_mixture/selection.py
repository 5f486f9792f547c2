"""The criteria by which fits are compared."""

from math import log
from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats
from segment_mixture.cases import Cases
from segment_mixture.fitting import Fit

_MODELS_DRAWN = 6
_FITS_PRINTED = 8
_HEADINGS = {
    "k": "k",
    "covariance": "Model",
    "log_likelihood": "Log-likelihood",
    "parameters": "Parameters",
    "aic": "AIC",
    "bic": "BIC",
    "adjusted_bic": "Adj. BIC",
    "caic": "CAIC",
    "icl": "ICL",
    "entropy": "Entropy",
    "smallest_class": "Smallest",
}
_ABOUT = "Smaller is better, except for entropy, which is 1 when every case's cluster is certain."


def criteria(fit: Fit, cases: Cases, posterior: Floats, jacobian: float) -> dict[str, Any]:
    """`jacobian` takes the log-likelihood to the original units. ICL is mclust's, from the modal classes."""
    n, count, likelihood = cases.n, fit.mixture.count(fit.k), fit.likelihood + jacobian
    bic = count * log(n) - 2 * likelihood
    doubt = -float(np.einsum("cr,cr,r->", posterior, np.log(posterior), cases.weights))
    return {
        "log_likelihood": likelihood,
        "parameters": count,
        "aic": 2 * count - 2 * likelihood,
        "bic": bic,
        "adjusted_bic": count * log((n + 2) / 24) - 2 * likelihood,
        "caic": bic + count,
        "icl": bic - 2 * float(np.einsum("r,r->", np.log(posterior.max(0)), cases.weights)),
        "entropy": 1 - doubt / (n * log(fit.k)) if fit.k > 1 else None,
        "smallest_class": float(np.einsum("cr,r->c", posterior, cases.weights).min() / n),
        "converged": fit.converged,
    }


def selection_parts(rows: list[dict[str, Any]]) -> list[sg.Sheet | sg.Chart]:
    frame = pl.DataFrame(rows, schema_overrides={"entropy": pl.Float64})
    several = "covariance" in frame and frame["covariance"].n_unique() > 1
    headings = {name: heading for name, heading in _HEADINGS.items() if name in frame}
    about = f"The least BIC was chosen. {_ABOUT}" if len(rows) > 1 else _ABOUT
    whole = sg.Sheet(
        "selection", "Fits", frame, about, ["smallest_class"], headings, printed=not several, appendix=several
    )
    parts: list[sg.Sheet | sg.Chart] = [whole]
    if several:
        leading = frame.sort(pl.col("bic").round(3), maintain_order=True)
        headings = {name: headings[name] for name in headings if name not in ("aic", "adjusted_bic", "caic")}
        top = leading.head(_FITS_PRINTED)
        parts.append(sg.Sheet("best_fits", "Best fits", top, about, ["smallest_class"], headings, printed=True))
        models = leading["covariance"].unique(maintain_order=True).head(_MODELS_DRAWN)
        lines = [_line(model, frame.filter(covariance=model), "bic") for model in models]
    else:
        lines = [_line(_HEADINGS[name], frame, name) for name in ("bic", "aic", "adjusted_bic", "caic")]
    ticks = [(float(k), str(k)) for k in frame["k"].unique().sort()]
    if len(ticks) > 1:
        y_label = "BIC (smaller is better)" if several else "Smaller is better"
        parts.append(sg.Chart("selection", "Choice of k", "lines", lines, "Clusters", y_label, x_ticks=ticks))
    elif several:
        bars = [sg.Series("", leading["covariance"].to_list(), (leading["bic"] - leading["bic"][0]).to_list())]
        parts.append(sg.Chart("selection", "BIC above the best", "bars", bars))
    return parts


def _line(name: str, frame: pl.DataFrame, criterion: str) -> sg.Series:
    return sg.Series(name, frame["k"].to_list(), frame[criterion].to_list())
