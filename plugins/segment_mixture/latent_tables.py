"""Tables and charts of latent classes. Errors come from the sampling covariance of the estimates, if there is one."""

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints, log_chi_square
from segment_mixture.categorical import Items
from segment_mixture.membership import Logit, priors
from segment_mixture.normal import Normal
from segment_mixture.normal_tables import by_cluster, normal_profile, profile_chart, shares_sheet
from segment_mixture.result import Result

_FIXED = 1e-9  # a smaller standard error is that of a probability held at 0 or 1


def latent_parts(
    result: Result, covariance: Floats | None, covariates: sg.Points | None, numbers: Ints
) -> list[sg.Sheet | sg.Chart]:
    mixture, order = result.fit.mixture, numbers.argsort()
    parts: list[sg.Sheet | sg.Chart] = []
    for (part, own), span in zip(mixture.split(result.fit.parameters), mixture.spans, strict=True):
        block = None if covariance is None else covariance[:, span, :, span]
        errors = None if block is None else np.sqrt(np.einsum("cjcj->cj", block))
        if isinstance(part, Items):
            parts += _items(result.points, part, own[order], None if errors is None else errors[order])
        elif isinstance(part, Normal):
            chart = "profile" if result.points.continuous.all() else "continuous_profile"
            parts += normal_profile(result, part, own, numbers, chart, errors)
        elif isinstance(part, Logit) and covariates:
            errors = None if block is None else _share_errors(result, part, own, block)[order]
            parts.append(shares_sheet(result.shares[order], errors))
            if len(order) > 1:
                parts.append(_coefficients(part, own, block, covariates.names, order))
        else:
            parts.append(shares_sheet(result.shares[order], None if errors is None else errors[order]))
    return parts


def _items(points: sg.Points, items: Items, own: Floats, errors: Floats | None) -> list[sg.Sheet | sg.Chart]:
    names = np.array(points.names)[items.columns][items.item_of][items.seen]
    categories = np.array([name for j in items.columns for name in points.categories[j]])[items.seen]
    chances = items.chances(own)[:, items.seen]
    errors = None if errors is None else np.where(errors < _FIXED, np.nan, errors)[:, items.seen]
    frame = by_cluster({"column": names, "category": categories}, probability=chances, se=errors)
    about = "The chance of each answer in each class. One estimated at 0 or 1 has no standard error."
    item = items.item_of[items.seen]
    drawn = (items.used[item] > 2) | np.append(False, item[1:] == item[:-1])  # of two categories, the second says all
    labels = [f"{name}={category}" for name, category in zip(names[drawn], categories[drawn], strict=True)]
    return [
        sg.Sheet("items", "Item probabilities", frame, about, ["probability", "se"]),
        profile_chart("profile", labels, chances[:, drawn], "Probability", shares=True),
    ]


def _share_errors(result: Result, logit: Logit, own: Floats, covariance: Floats) -> Floats:
    """Of the mean prior, by the delta method."""
    cases = result.cases
    prior, terms = priors(logit, own, cases.values), logit.prepare(cases.values) * cases.weights / cases.n
    slopes = np.array(
        [(mine * (row[:, None] - prior)) @ terms.T for mine, row in zip(prior, np.eye(len(own)), strict=True)]
    )
    return np.asarray(np.sqrt(np.einsum("sai,aibj,sbj->s", slopes, covariance, slopes))[:, None])


def _coefficients(
    logit: Logit, own: Floats, covariance: Floats | None, names: tuple[str, ...], order: Ints
) -> sg.Sheet:
    identity = np.eye(len(own))
    contrasts = np.kron(identity[order] - identity[order[0]], logit.to_original)
    estimates = (contrasts @ own.ravel()).reshape(own.shape)
    errors = p = None
    with np.errstate(all="ignore"):
        if covariance is not None:
            errors = np.sqrt((contrasts @ covariance.reshape(own.size, -1) * contrasts).sum(1)).reshape(own.shape)
            p = np.exp(log_chi_square(np.square(estimates / errors), np.ones(own.shape)))
        terms = {"term": np.array(["(Intercept)", *names])}
        frame = by_cluster(terms, estimate=estimates, se=errors, p=p, odds_ratio=np.exp(estimates))
    about = "The log odds of each class against class 1, for a unit of each covariate."
    return sg.Sheet("coefficients", "Covariates", frame.filter(pl.col("cluster") > 1), about, printed=True)
