"""What both methods hand to the core, and placing new rows from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints, counted, listed
from segment_mixture.bootstrap import bootstrap_sheet
from segment_mixture.cases import Cases
from segment_mixture.categorical import Items
from segment_mixture.fitting import Fit
from segment_mixture.membership import Logit, Shares
from segment_mixture.model import Mixture
from segment_mixture.normal import Correlated, Independent
from segment_mixture.search import Search
from segment_mixture.selection import criteria, selection_parts
from segment_mixture.settings import EmSettings

_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Shares, Logit, Items, Independent, Correlated)}
_REFIT_STARTS = 4
_REFIT_TOLERANCE = 1e-5


def values_of(points: sg.Points, covariates: sg.Points | None) -> Floats:
    return np.hstack([points.values, covariates.values]) if covariates else points.values


def assign(points: sg.Points, covariates: sg.Points | None, state: dict[str, Any], settings: EmSettings) -> Floats:
    mixture = Mixture(tuple(_KINDS[kind](**held) for kind, held in state["parts"]))
    return mixture.posterior(Cases(values_of(points, covariates)), state["parameters"])[1].T


def _saved(part: Any) -> list[Any]:
    """A part's kind and fields, from which `assign` builds it again."""
    return [type(part).__name__, {field.name: getattr(part, field.name) for field in fields(part)}]


@dataclass(frozen=True)
class Result:
    points: sg.Points
    cases: Cases
    places: Ints  # of each point among the cases
    found: Search
    settings: EmSettings
    request: sg.Request

    @cached_property
    def fit(self) -> Fit:
        return self.found.best

    @cached_property
    def posterior(self) -> Floats:
        return self.fit.mixture.posterior(self.cases, self.fit.parameters)[1]

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(np.einsum("cr,r->c", self.posterior, self.cases.weights) / self.cases.n)

    def clusters(
        self,
        parts: Callable[[Ints], Sequence[sg.Sheet | sg.Chart]],
        stats: dict[str, Any],
        notes: list[str],
        settled: dict[str, Any],
    ) -> sg.Clusters:
        """With a method's own tables, figures, notes and settings for refitting."""
        fit, settings, fits = self.fit, self.settings, self.found.fits
        jacobian = self._jacobian()

        def judged(each: Fit) -> dict[str, Any]:
            posterior = self.posterior if each is fit else each.mixture.posterior(self.cases, each.parameters)[1]
            return criteria(each, self.cases, posterior, jacobian)

        figures = sg.in_parallel(judged, fits, len(self.cases), "Judging fit")
        rows = [
            {"k": each.k}
            | ({"covariance": each.mixture.name} if each.mixture.name else {})
            | own
            | {"screened": each in self.found.screened, "chosen": each is fit}
            for each, own in zip(fits, figures, strict=True)
        ]
        shared = selection_parts(rows)
        if settings.bootstrap:
            shared.append(bootstrap_sheet(self.found, self.cases, settings, self.request.seed))
        progress = {"iterations": fit.iterations, "starts_finished": fit.finished, "starts_at_best": fit.at_best}
        best = figures[fits.index(fit)]
        cheaper = {"starts": min(settings.starts, _REFIT_STARTS), "tolerance": _REFIT_TOLERANCE, "bootstrap": 0}
        return sg.Clusters(
            self.posterior.argmax(0)[self.places],
            fit.k,
            state={"parts": [_saved(part) for part in fit.mixture.parts], "parameters": fit.parameters},
            stats=best | progress | stats,
            figures={"Log-likelihood": f"{best['log_likelihood']:,.2f}", "BIC": f"{best['bic']:,.2f}"},
            parts=lambda numbers: [*shared, *parts(numbers)],
            notes=[*notes, *self._notes()],
            settled=cheaper | settled,
        )

    def _jacobian(self) -> float:
        columns = np.flatnonzero(self.points.continuous & (self.points.spread != 1))
        observed = np.einsum("r,rj->j", self.cases.weights, ~np.isnan(self.cases.values[:, columns]))
        return -float(observed @ np.log(self.points.spread[columns]))

    def _notes(self) -> list[str]:
        fit, notes = self.fit, []
        if not fit.converged:
            remedy = "Raise max_iter." if self.settings.tolerance else "With a tolerance of 0 it is not tested."
            notes.append(f"EM did not converge in {counted(fit.iterations, 'iteration')}. {remedy}")
        if self.request.k is None and fit.k == self.request.max_k > 1:
            notes.append(f"BIC was still improving at k = {fit.k}, the most that was tried (max_k).")
        if fit.finished > 1:
            doubt = " There may be a better one: raise starts." if fit.at_best == 1 else ""
            notes.append(
                f"{fit.at_best} of the {fit.finished} starts that were run to the end reached this fit.{doubt}"
            )
        if collapsed := [f"{mixture.name} k = {k}".strip() for mixture, k in self.found.collapsed]:
            which = listed(collapsed, most=4)
            notes.append(f"Set aside, since a cluster collapsed on a few rows or on tied values: {which}.")
        if np.ptp(self.points.weights):
            notes.append("Column weights play no part in a likelihood, so they did not shape these clusters.")
        return notes
