"""`mixture`: normal mixtures, as in mclust (Scrucca, Fop, Murphy and Raftery 2016)."""

from functools import partial

import numpy as np

import segment as sg
from segment.plugin import counted, listed
from segment_mixture.cases import Cases, distinct
from segment_mixture.covariance import ALIASES, MODELS, has_correlations, in_words, least_cases
from segment_mixture.membership import Shares
from segment_mixture.model import Mixture
from segment_mixture.normal import Normal, normal_part, scales_of
from segment_mixture.normal_tables import normal_parts
from segment_mixture.result import Result
from segment_mixture.search import search
from segment_mixture.settings import NormalSettings

_MOST_CORRELATED = 100  # columns for which the search tries the models with correlations
_SHORTLIST = 2
_SHORTLIST_ROWS = 10_000
_IF_COLLAPSED = "Use a smaller k or covariance='EII', or leave out columns that have few values or repeat others."


def cluster(points: sg.Points, request: sg.Request, settings: NormalSettings) -> sg.Clusters:
    cases, places = distinct(points.values, points.frequency)
    columns, notes = np.arange(len(points.names)), []
    models = [ALIASES.get(settings.covariance, settings.covariance)]
    if settings.covariance == "auto":
        models = list(MODELS[:2] if len(columns) == 1 else MODELS)  # with one column, only the volume is left
        if len(columns) > _MOST_CORRELATED:
            models = [model for model in models if not has_correlations(model)]
            notes.append(f"With over {_MOST_CORRELATED} columns, models with correlations are fitted only if named.")
    scales = scales_of(cases, columns)
    mixtures = [
        Mixture((Shares(), normal_part(columns, model, scales)), model, least_cases(model, len(columns)))
        for model in models
    ]
    if len(mixtures) > _SHORTLIST + 1 and len(cases) > 2 * _SHORTLIST_ROWS:
        mixtures = _shortlist(mixtures, cases, request, settings)
        which = listed(mixture.name for mixture in mixtures)
        notes.append(f"All the models were tried on a sample of {_SHORTLIST_ROWS:,} rows, and {which} on every row.")
    found = search(mixtures, cases, request, settings, partial(_obstacle, cases), _IF_COLLAPSED)
    result = Result(points, cases, places, found, settings, request)
    model = result.fit.mixture.name
    _, (normal, own) = result.fit.mixture.split(result.fit.parameters)
    assert isinstance(normal, Normal)
    notes.insert(0, f"The covariance model is {model}: {in_words(model)}.")
    if any(k == 1 and mixture.name == "EEE" for mixture, k in found.collapsed):
        notes.append("Some columns determine another, which rules out the models with correlations. Leave one out.")
    if coarse := [points.names[j] for j in columns if len(np.unique(found.starts.cases.values[:, j])) <= 3]:
        notes.append(f"Too few values to be normal in {listed(coarse, most=6)}; latent_class would suit better.")
    chosen = {"covariance": model}
    return result.clusters(partial(normal_parts, result, normal, own), stats=chosen, notes=notes, settled=chosen)


def _shortlist(mixtures: list[Mixture], cases: Cases, request: sg.Request, settings: NormalSettings) -> list[Mixture]:
    """The best models on a sample by BIC and, since more rows can bear more parameters, the best by AIC."""
    drawn = cases.sample(_SHORTLIST_ROWS, np.random.default_rng(request.seed))
    sample = Cases(drawn.values, drawn.weights * min(1, _SHORTLIST_ROWS / cases.n))
    fits = search(mixtures, sample, request, settings, partial(_obstacle, sample), _IF_COLLAPSED).fits
    by_bic = list(dict.fromkeys(fit.mixture for fit in sorted(fits, key=lambda fit: fit.bic)))
    by_aic = min(fits, key=lambda fit: fit.mixture.count(fit.k) - fit.likelihood).mixture
    return [mixture for mixture in mixtures if mixture in (*by_bic[:_SHORTLIST], by_aic)]


def _obstacle(cases: Cases, mixture: Mixture, k: int) -> str:
    count, values = mixture.count(k), cases.n * cases.values.shape[1]
    what = f"{mixture.name} with {counted(k, 'cluster')} cannot be identified"
    remedy = "Use a smaller k, fewer columns or a simpler covariance model."
    if count >= values:
        return f"{what}: it has {count:,} parameters, and the data hold {counted(values, 'value')}. {remedy}"
    if k * mixture.least > cases.n:
        return f"{what}: each needs {mixture.least:g} cases, and there are {counted(cases.n, 'case')}. {remedy}"
    return ""
