"""`latent_class`: items that are independent within a class, as in poLCA (Linzer and Lewis 2011)."""

from functools import partial
from math import prod

import numpy as np

import segment as sg
from segment.plugin import Floats, counted, figure, listed
from segment_mixture.cases import Cases, distinct
from segment_mixture.categorical import Items
from segment_mixture.covariance import least_cases
from segment_mixture.information import open_directions, sampling_covariance
from segment_mixture.latent_tables import latent_parts
from segment_mixture.membership import Logit, Shares
from segment_mixture.model import Mixture, Part
from segment_mixture.normal import Normal, normal_part, scales_of
from segment_mixture.residuals import bivariate_residuals, goodness_of_fit
from segment_mixture.result import Result, values_of
from segment_mixture.search import search
from segment_mixture.settings import LatentSettings

_MANY_CATEGORIES = 20
_CHEAP_ERRORS = 2e9  # multiplications
_LARGE_RESIDUAL = 3.84
_IF_COLLAPSED = "Use a smaller k or equal_variances=True, or take continuous items that have few values as nominal."


def cluster(points: sg.Points, request: sg.Request, settings: LatentSettings) -> sg.Clusters:
    cases, places = distinct(values_of(points, request.covariates), points.frequency)
    mixture = _mixture(points, cases, request.covariates, settings)
    found = search([mixture], cases, request, settings, partial(_obstacle, points, cases), _IF_COLLAPSED)
    result = Result(points, cases, places, found, settings, request)
    fit = result.fit
    notes, stats, sheets = [], {}, []
    if advice := _advice_on_categories(points):
        notes.append(advice)
    if request.k is None and (reason := _obstacle(points, cases, mixture, fit.k + 1)):
        notes.append(f"No larger k was tried. {reason}")
    for part, own in mixture.split(fit.parameters):
        if isinstance(part, Items):
            stats = {} if points.continuous.any() else goodness_of_fit(part, own, result.shares, cases)
            sheets = bivariate_residuals(part, own, result.shares, cases, points.names)
    if stats.get("g2_df"):
        notes.append(f"G2 is {figure(stats['g2'])} on {counted(stats['g2_df'], 'degree')} of freedom.")
    for sheet in sheets:
        if pairs := [f"{a} with {b} ({size:.1f})" for a, b, _, size in sheet.frame.rows() if size > _LARGE_RESIDUAL]:
            notes.append(f"Items still related within the classes, by bivariate residual: {listed(pairs, most=3)}.")
    covariance = _covariance(result, settings, notes)
    return result.clusters(
        lambda numbers: [*latent_parts(result, covariance, request.covariates, numbers), *sheets],
        stats,
        notes,
        {"standard_errors": False},
    )


def _mixture(points: sg.Points, cases: Cases, covariates: sg.Points | None, settings: LatentSettings) -> Mixture:
    parts: list[Part] = [Logit.of(cases, covariates.names) if covariates else Shares()]
    if len(nominal := np.flatnonzero(~points.continuous)):
        parts.append(Items.of(cases, nominal, np.array([len(points.categories[j]) for j in nominal])))
    if not len(continuous := np.flatnonzero(points.continuous)):
        return Mixture(tuple(parts))
    model = "EEI" if settings.equal_variances else "VVI"
    parts.append(normal_part(continuous, model, scales_of(cases, continuous)))
    return Mixture(tuple(parts), least=least_cases(model, len(continuous)))


def _covariance(result: Result, settings: LatentSettings, notes: list[str]) -> Floats | None:
    fit, wanted = result.fit, settings.standard_errors
    size = fit.parameters.size
    if wanted is None:
        wanted = (len(result.cases) + size) * size**2 <= _CHEAP_ERRORS
        if not wanted:
            notes.append("Standard errors would take a while here; ask for them with standard_errors=True.")
    if not wanted:
        return None
    covariance, unknown = sampling_covariance(fit.mixture, fit.parameters, result.cases)
    if unknown:
        notes.append(
            f"These data leave {counted(unknown, 'parameter')} without information, so the estimates may not be "
            "unique and have no standard errors. Use a smaller k, or merge rare categories."
        )
        return None
    return covariance


def _advice_on_categories(points: sg.Points) -> str:
    many = [name for name, own in zip(points.names, points.categories, strict=True) if len(own) > _MANY_CATEGORIES]
    if not many:
        return ""
    which = listed(many, most=6)
    return f"Each value of {which} was taken as a category. If they are amounts, declare them continuous."


def _obstacle(points: sg.Points, cases: Cases, mixture: Mixture, k: int) -> str:
    count, what = mixture.count(k), f"A model of {counted(k, 'class', 'classes')} cannot be identified"
    remedy = "Use a smaller k, or more items."
    if count > cases.n or k * mixture.least > cases.n:
        remedy = _advice_on_categories(points) or "Use a smaller k, or fewer items."
        return f"{what}: it has {count:,} parameters, and there are only {counted(cases.n, 'case')}. {remedy}"
    membership, items = mixture.parts[0], mixture.parts[-1]
    if k == 1 or isinstance(items, Normal):
        return ""
    assert isinstance(items, Items)
    categories = [size for size in items.used.tolist() if size > 1]
    count, proportions = Shares().count(k) + items.count(k), prod(categories) - 1
    if isinstance(membership, Logit) and len(categories) > 1:  # each pattern of covariates gives a table of its own
        count = mixture.count(k)
        if count > proportions:
            proportions *= len(distinct(cases.values[:, len(points.names) :], None)[0])
    if count > proportions:
        given = counted(proportions, "independent proportion")
        return f"{what}: it has {count:,} parameters, and the items give only {given}. {remedy}"
    if isinstance(membership, Shares) and (unknown := open_directions(categories, k)):
        return f"{what}: however many cases there are, these items leave {unknown} of its parameters open. {remedy}"
    return ""
