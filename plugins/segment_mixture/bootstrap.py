"""The parametric bootstrap of the likelihood ratio of k classes against k - 1 (McLachlan 1987)."""

import numpy as np
import polars as pl

import segment as sg
from segment_mixture.cases import Cases, distinct
from segment_mixture.fitting import WORK_OF_A_ROW, Fit, best_fit
from segment_mixture.membership import priors
from segment_mixture.model import choose
from segment_mixture.search import Search
from segment_mixture.settings import EmSettings
from segment_mixture.starts import Starts

_STARTS = 12
_TOLERANCE = 1e-5


def bootstrap_sheet(found: Search, cases: Cases, settings: EmSettings, seed: int) -> sg.Sheet:
    """For the chosen model: each k that was tried, up to one more than the chosen."""
    if (cases.weights % 1).any():
        raise sg.SegmentError("The bootstrap test needs whole frequencies. Round them, or leave bootstrap out.")
    sg.require_memory(80 * cases.n * cases.values.shape[1], "Simulating every case", "Leave bootstrap out.")
    best, rows = found.best, []
    fits = {fit.k: fit for fit in found.fits if fit.mixture is best.mixture and fit.k <= best.k + 1}
    tested = [k for k in fits if k > 1]
    final = {  # the search may have fitted these only roughly, or not at all
        k: best if k == best.k else best_fit(best.mixture, k, cases, found.starts, settings, fits.get(k))
        for k in {*tested, *(k - 1 for k in tested)}
    }
    for k in tested:
        null, alternative = final[k - 1], final[k]
        if null and alternative:
            observed = 2 * (alternative.likelihood - null.likelihood)
            ratios = _ratios(null, cases, settings, seed)
            p = (1 + sum(ratio >= observed for ratio in ratios)) / (1 + len(ratios))
            rows.append((k, k - 1, observed, len(ratios), p))
    schema = {"k": int, "against": int, "statistic": float, "replicates": int, "p": float}
    about = "A small p favours k clusters. Replicates in which a cluster collapsed are not counted."
    frame = pl.DataFrame(rows, schema, orient="row")
    return sg.Sheet("bootstrap", "Bootstrap likelihood-ratio test", frame, about, printed=True)


def simulate(fit: Fit, cases: Cases, rng: np.random.Generator) -> Cases:
    """As many cases from the fitted model, with the same covariates and the same values missing."""
    values = np.repeat(cases.values, cases.weights.astype(np.intp), 0)
    missing, parts = np.isnan(values), list(fit.mixture.split(fit.parameters))
    membership, of_membership = parts[0]
    labels = choose(priors(membership, of_membership, values).T, rng)
    for part, own in parts:
        part.draw(own, labels, values, rng)
    values[missing] = np.nan
    return distinct(values, None)[0]


def _ratios(null: Fit, cases: Cases, settings: EmSettings, seed: int) -> list[float]:
    effort = settings.at_most(_STARTS, _TOLERANCE)

    def ratio(replicate: int) -> float | None:
        drawn = simulate(null, cases, np.random.default_rng([seed, null.k, replicate]))
        if len(drawn) <= null.k:
            return 0.0  # the smaller model already has a class for each pattern
        starts = Starts(null.mixture, drawn, seed)
        fewer = best_fit(null.mixture, null.k, drawn, starts, effort, null)
        more = best_fit(null.mixture, null.k + 1, drawn, starts, effort)
        return 2 * (more.likelihood - fewer.likelihood) if fewer and more else None

    doing = f"Testing k = {null.k + 1}: replicate"
    found = sg.in_parallel(ratio, range(settings.bootstrap), WORK_OF_A_ROW * len(cases), doing)
    return [each for each in found if each is not None]
