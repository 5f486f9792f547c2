"""The best fit of one model with k classes: many short starts, and the best few run to convergence."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_mixture.cases import Cases
from segment_mixture.em import Runs, climb
from segment_mixture.model import Mixture
from segment_mixture.settings import EmSettings
from segment_mixture.starts import Starts

WORK_OF_A_ROW = 100  # a fit passes over each row at least so often
_SHORT_ITERATIONS = 15
_STARTS_AT_ONCE = 48
_STARTS_TO_CONFIRM = 6
_FINISHED_SHARE = 0.25
_OPTIMA_FROM_A_SAMPLE = 3
_FINALISTS_TO_REARRANGE = 4  # with fewer, speed was asked for
_REARRANGEMENTS = 12
_FRUITLESS_REARRANGEMENTS = 2
_COPIES = 14  # of the parameters, in an accelerated step
_SAME_OPTIMUM = 2e-5  # in the log-likelihood of a case


@dataclass(frozen=True, eq=False)
class Fit:
    mixture: Mixture
    parameters: Floats  # classes x width
    likelihood: float  # of the standardized values
    n: float
    iterations: int
    converged: bool
    finished: int  # starts that were run to the end
    at_best: int

    @property
    def k(self) -> int:
        return len(self.parameters)

    @property
    def bic(self) -> float:
        return self.mixture.count(self.k) * log(self.n) - 2 * self.likelihood


def best_fit(
    mixture: Mixture, k: int, cases: Cases, starts: Starts, settings: EmSettings, known: Fit | None = None
) -> Fit | None:
    """None if every start collapsed. A `known` rough fit is finished along with the best starts."""
    sample = starts.cases
    count = 1 if k == 1 else settings.starts
    finalists = ceil(count * _FINISHED_SHARE)
    width, at_once = mixture.spans[-1].stop, max(min(count, _STARTS_AT_ONCE), finalists)
    size = 8.0 * k * (_COPIES * width * at_once + 3 * len(cases))
    sg.require_memory(size, f"Fitting {k} clusters", "Use fewer starts or columns, or covariance='diag'.")
    if count == 1:
        start = mixture.start_from(sample, starts.posteriors(k, range(1)))
        runs = climb(mixture, cases, start, settings.max_iter, settings.tolerance).best(1)
        return _fit_of(mixture, cases, runs, runs.likelihood) if len(runs.likelihood) else None

    tried, first = list[Runs](), 0
    while first < count:
        numbers = range(count)[first : first + (_STARTS_TO_CONFIRM if known and not first else _STARTS_AT_ONCE)]
        tried.append(_short_runs(mixture, sample, starts.posteriors(k, numbers), settings))
        first = numbers.stop
        if known and sample is cases and _confirms(tried[0], known):
            break
    short = Runs.joined(tried)
    short, finished = short.best(count), []
    if known:
        finished.append(climb(mixture, sample, known.parameters[None], settings.max_iter, settings.tolerance))
    for first in range(0, len(short.likelihood), finalists):  # the next best, for as long as they all collapse
        some = short.take(np.arange(len(short.likelihood))[first : first + finalists])
        finished.append(climb(mixture, sample, some.parameters, settings.max_iter, settings.tolerance, some.iterations))
        if np.isfinite(finished[-1].likelihood).any():
            break
    runs = Runs.joined([short.best(0), *finished]).best(count)  # the empty batch, in case none finished
    if not len(runs.likelihood):
        return None
    if finalists >= _FINALISTS_TO_REARRANGE and np.ptp(runs.likelihood) > _SAME_OPTIMUM * cases.n:
        runs = _rearranged(mixture, runs, starts, settings)
    ends = runs.likelihood
    if sample is cases:
        return _fit_of(mixture, cases, runs, ends)
    # Each of the sample's best optima goes on to all the rows, on behalf of the starts that reached it.
    is_new = np.append(True, -np.diff(ends) > _SAME_OPTIMUM * cases.n)
    leaders, optimum = np.flatnonzero(is_new)[:_OPTIMA_FROM_A_SAMPLE], is_new.cumsum() - 1
    runs = climb(mixture, cases, runs.parameters[leaders], settings.max_iter, settings.tolerance)
    ends = np.append(runs.likelihood, -np.inf)[np.minimum(optimum, len(leaders))]
    return _fit_of(mixture, cases, runs.best(1), ends) if np.isfinite(ends).any() else None


def _confirms(runs: Runs, known: Fit) -> bool:
    """Whether none does better, and half do as well."""
    gains = (runs.likelihood - known.likelihood) / known.n
    return bool(gains.max() < _SAME_OPTIMUM and np.median(gains) > -_SAME_OPTIMUM)


def borrowed(fit: Fit, guess: Floats, cases: Cases, starts: Starts, settings: EmSettings) -> Fit:
    """The better of `fit` and its model started from a `guess` at the posteriors, such as another model's."""
    new = from_guess(fit.mixture, guess, cases, starts, settings)
    return new if new and new.likelihood > fit.likelihood else fit


def from_guess(mixture: Mixture, guess: Floats, cases: Cases, starts: Starts, settings: EmSettings) -> Fit | None:
    sample = starts.cases
    runs = climb(mixture, sample, mixture.start_from(sample, guess[None]), settings.max_iter, settings.tolerance).best(
        1
    )
    if sample is not cases and len(runs.likelihood):
        runs = climb(mixture, cases, runs.parameters, settings.max_iter, settings.tolerance).best(1)
    return _fit_of(mixture, cases, runs, runs.likelihood) if len(runs.likelihood) else None


def _short_runs(mixture: Mixture, cases: Cases, guesses: Floats, settings: EmSettings) -> Runs:
    start = mixture.start_from(cases, guesses)
    return climb(mixture, cases, start, min(_SHORT_ITERATIONS, settings.max_iter), settings.tolerance)


def _rearranged(mixture: Mixture, runs: Runs, starts: Starts, settings: EmSettings) -> Runs:
    """Where the starts disagree there are many optima, so search on from the best for as long as that gains."""
    cases, fruitless = starts.cases, 0
    for attempt in range(_REARRANGEMENTS):
        posterior = mixture.posterior(cases, runs.parameters[0])[1]
        guesses = starts.rearranged(posterior, min(settings.starts, _STARTS_AT_ONCE), attempt)
        some = _short_runs(mixture, cases, guesses, settings).best(_FINALISTS_TO_REARRANGE)
        if len(some.likelihood):
            some = climb(mixture, cases, some.parameters, settings.max_iter, settings.tolerance, some.iterations)
        if some.likelihood.max(initial=-np.inf) > runs.likelihood[0] + _SAME_OPTIMUM * cases.n:
            runs, fruitless = Runs.joined([some.best(1), runs]), 0
        else:
            fruitless += 1
        if fruitless == _FRUITLESS_REARRANGEMENTS:
            break
    return runs


def _fit_of(mixture: Mixture, cases: Cases, runs: Runs, ends: Floats) -> Fit:
    """From the first of the runs. `ends` are the likelihoods of all the finished starts."""
    best = float(runs.likelihood[0])
    at_best = int((ends >= best - _SAME_OPTIMUM * cases.n).sum())
    iterations, converged = int(runs.iterations[0]), bool(runs.converged[0])
    return Fit(mixture, runs.parameters[0], best, cases.n, iterations, converged, len(ends), at_best)
