"""Choosing k and the model by BIC."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, log

import segment as sg
from segment_mixture.cases import Cases
from segment_mixture.fitting import WORK_OF_A_ROW, Fit, best_fit, borrowed, from_guess
from segment_mixture.model import Mixture
from segment_mixture.settings import EmSettings
from segment_mixture.starts import Starts

_PATIENCE = 3  # values of k without a better BIC, after which a model is dropped
_SCREENING_MANY = (4, 1e-4)  # starts and tolerance, for comparing many models
_SCREENING_ONE = (12, 2e-5)
_SCREENING_SMALL = (16, 1e-4)
_FEW_ROWS = 500  # distinct rows
_MOST_GAIN_FORGONE = 2.0  # in the log-likelihood, by a step that screening does not take
_SCOUTS = ("VII", "EEE", "VVV")
_CONTENDERS = 4
_WITHIN_REACH = 40.0  # of the best BIC, for a screened fit


@dataclass(frozen=True)
class Search:
    fits: list[Fit]
    collapsed: list[tuple[Mixture, int]]
    starts: Starts
    screened: list[Fit]  # those with few starts and a loose tolerance

    @property
    def best(self) -> Fit:
        return min(self.fits, key=_rank)


def search(
    mixtures: Sequence[Mixture],
    cases: Cases,
    request: sg.Request,
    settings: EmSettings,
    obstacle: Callable[[Mixture, int], str],
    if_collapsed: str,
) -> Search:
    """`obstacle` says why k classes cannot be identified, if so. `if_collapsed` is the remedy when every start does.

    Superfluous classes converge very slowly, so candidates are first screened, and only the leaders fitted in full.
    """
    found = Search(fits=[], collapsed=[], starts=Starts(mixtures[0], cases, request.seed), screened=[])
    rough = _screening(settings, cases, len(mixtures) > 1, request.k is None)

    def fit_all(items: Sequence[tuple[Mixture, int, Fit | None]], effort: EmSettings) -> list[Fit | None]:
        def fit_one(item: tuple[Mixture, int, Fit | None]) -> Fit | None:
            mixture, k, known = item
            return best_fit(mixture, k, cases, found.starts, effort, known)

        return sg.in_parallel(fit_one, items, WORK_OF_A_ROW * len(cases), "Fitting model")

    def screen(models: Sequence[Mixture], ks: range) -> None:
        for k in sg.with_progress(ks, "Trying k: step", len(ks)) if len(ks) > 1 else ks:
            hopeful = [mixture for mixture in models if k == ks[0] or k - _best_k(found, mixture) <= _PATIENCE]
            hopeful = [mixture for mixture in hopeful if not obstacle(mixture, k)]
            fits = fit_all([(mixture, k, None) for mixture in hopeful], rough)
            found.collapsed.extend((mixture, k) for mixture, fit in zip(hopeful, fits, strict=True) if not fit)
            rivals = [*filter(None, fits), *(fit for fit in found.fits if fit.k == k)]
            found.fits[:] = [fit for fit in found.fits if fit.k != k]
            found.fits.extend(rivals if rough == settings else _shared(rivals, cases, found.starts, rough))

    ks = range(1, request.max_k + 1) if request.k is None else range(request.k, request.k + 1)
    if all(obstacle(mixture, ks[0]) for mixture in mixtures):
        raise sg.SegmentError(obstacle(mixtures[0], ks[0]))
    scouts = [mixture for mixture in mixtures if mixture.name in _SCOUTS]
    if len(scouts) == len(_SCOUTS) and request.k is None and len(cases) > _FEW_ROWS:
        others = [mixture for mixture in mixtures if mixture not in scouts]
        screen(scouts, ks)
        if found.fits and found.best.k <= request.max_k - _PATIENCE:  # the clusters are plain
            screen(others, ks[:1])
            _follow_scouts(found, others, cases, rough, obstacle)
        else:
            screen(others, ks)
    else:
        screen(mixtures, ks)
    found.fits.sort(key=lambda fit: (fit.k, mixtures.index(fit.mixture)))

    if rough != settings:
        found.screened.extend(found.fits)
    while leaders := _contenders(found, _WITHIN_REACH + 10 * rough.tolerance * cases.n):
        finished = fit_all([(fit.mixture, fit.k, fit) for fit in leaders], settings)
        for old, new in zip(leaders, finished, strict=True):
            if new:
                found.fits[found.fits.index(old)] = new
            else:
                found.fits.remove(old)
                found.collapsed.append((old.mixture, old.k))
    if not found.fits:
        raise sg.SegmentError(f"In every start, a cluster collapsed on a few rows or on tied values. {if_collapsed}")
    return found


def _follow_scouts(
    found: Search, others: list[Mixture], cases: Cases, settings: EmSettings, obstacle: Callable[[Mixture, int], str]
) -> None:
    """Start the other models from the scouts' classes, unless the likelihood of VVV, their bound, rules it out."""
    scouted = sorted((fit for fit in found.fits if fit.k > 1), key=_rank)
    for k in dict.fromkeys(fit.k for fit in scouted):
        fits = [fit for fit in scouted if fit.k == k]
        ceiling = max(fit.likelihood for fit in fits) if any(fit.mixture.name == "VVV" for fit in fits) else inf
        guess = fits[0].mixture.posterior(found.starts.cases, fits[0].parameters)[1]
        for mixture in sg.cancellable(others):
            least = mixture.count(k) * log(cases.n) - 2 * ceiling
            if least <= found.best.bic and not obstacle(mixture, k):
                if fit := from_guess(mixture, guess, cases, found.starts, settings):
                    found.fits.append(fit)
                else:
                    found.collapsed.append((mixture, k))


def _screening(settings: EmSettings, cases: Cases, chooses_model: bool, chooses_k: bool) -> EmSettings:
    if chooses_model and chooses_k:
        starts, tolerance = _SCREENING_MANY if len(cases) > _FEW_ROWS else _SCREENING_SMALL
    elif (chooses_model or chooses_k) and len(cases) > _FEW_ROWS:
        starts, tolerance = _SCREENING_ONE
    else:
        return settings
    return settings.at_most(starts, min(tolerance, _MOST_GAIN_FORGONE / cases.n))


def _shared(fits: list[Fit], cases: Cases, starts: Starts, settings: EmSettings) -> list[Fit]:
    """With few starts, the best model's classes are the best start that the others can have."""
    if len(fits) < 2 or fits[0].k == 1:
        return fits
    best = min(fits, key=_rank)
    guess = best.mixture.posterior(starts.cases, best.parameters)[1]
    return sg.in_parallel(
        lambda fit: fit if fit is best else borrowed(fit, guess, cases, starts, settings),
        fits,
        WORK_OF_A_ROW * len(cases),
    )


def _contenders(found: Search, reach: float) -> list[Fit]:
    leaders = sorted(found.fits, key=_rank)[:_CONTENDERS]
    return [fit for fit in leaders if fit in found.screened and fit.bic <= leaders[0].bic + reach]


def _rank(fit: Fit) -> float:
    """Models that coincide, as many do with one class, tie whatever the rounding, so the first is taken."""
    return round(fit.bic, 3)


def _best_k(found: Search, mixture: Mixture) -> int:
    own = [fit for fit in found.fits if fit.mixture is mixture]
    return min(own, key=_rank).k if own else 0
