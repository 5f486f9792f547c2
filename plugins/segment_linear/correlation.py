"""Correlations, plain and partial, as tables and a heat map."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import counted, listed
from segment_linear import coefficients
from segment_linear.showing import SIGNIFICANT, counts_of, matrix_frame, two_sided_p

_WIDEST_PRINTED = 8
_WIDEST_DRAWN = 200


def pearson(design: sg.Design, settings: sg.Settings) -> sg.Fit:
    return _fit(design, lambda points: coefficients.pearson(points.values, points.frequency))


def spearman(design: sg.Design, settings: sg.Settings) -> sg.Fit:
    return _fit(design, lambda points: coefficients.spearman(points.values))


def kendall(design: sg.Design, settings: sg.Settings) -> sg.Fit:
    return _fit(design, lambda points: coefficients.kendall(points.values))


def _fit(design: sg.Design, coefficient: Callable[[sg.Points], coefficients.Matrices]) -> sg.Fit:
    points, names = design.points, design.points.names
    held, notes = 0, []
    if len(names) < 2:
        raise sg.SegmentError(f"A correlation needs two columns of numbers, and there is only {names[0]!r}. Name more.")
    if design.controls is None:
        found = coefficient(points)
        if not points.complete:
            notes.append("Each pair uses the rows that have both values.")
    else:
        joined = replace(points, values=np.hstack([points.values, design.controls.values]))
        rows = np.flatnonzero(~np.isnan(joined.values).any(1))
        if not len(rows):
            raise sg.SegmentError("Partial correlations need rows that have every column. Leave out the sparse ones.")
        found, held = coefficients.partialled(coefficient(joined.take(rows)), len(names))
        notes.append(f"These are partial correlations, holding {listed(dict.fromkeys(design.controls.columns))} fixed.")
        if len(rows) < len(points):
            notes.append(f"Left out {counted(len(points) - len(rows), 'row')} with a blank in any of the columns.")
        if found.p is not None:
            notes.append("A partial tau has no standard test, so p is blank.")
    if constant := [name for name, own in zip(names, np.diag(found.r), strict=True) if np.isnan(own)]:
        notes.append(f"There is no variation to correlate in {listed(constant, most=8)}.")

    pairs = _pairs(found, names, held)
    ranked = pairs.drop_nulls("r").sort(pl.col("r").abs(), descending=True, maintain_order=True)
    narrow, matrix = len(names) <= _WIDEST_PRINTED, matrix_frame("column", names, names, found.r)
    parts: list[sg.Sheet | sg.Chart] = [
        sg.Sheet("matrix", "Correlations", matrix, printed=narrow),
        sg.Sheet("pairs", "Each pair", pairs, "The p-values are two-sided.", printed=narrow, counts=["n"]),
    ]
    if not narrow:
        parts.insert(0, sg.Sheet("strongest", "The strongest pairs", ranked.head(20), printed=True, counts=["n"]))
    if found.covariance is not None:
        covariances = matrix_frame("column", names, names, found.covariance)
        parts.append(sg.Sheet("covariances", "Covariances", covariances, appendix=True))
    if len(names) <= _WIDEST_DRAWN:
        rows_of_heat = [sg.Series(name, names, row.tolist()) for name, row in zip(names, found.r, strict=True)]
        parts.append(sg.Chart("heat", "Correlations", "heat", rows_of_heat))
    stats = {"pairs": pairs.height} | ({} if design.controls is None else {"n": pairs["n"][0]})
    parts = [part if part.name == "pairs" else part.resting_on(np.unique(found.n)) for part in parts]
    findings = list(map(parts[0].backs, _findings(ranked)))
    return sg.Fit(stats, parts, findings, notes=notes)


def _pairs(found: coefficients.Matrices, names: tuple[str, ...], held: int) -> pl.DataFrame:
    at, named = np.triu_indices(len(names), 1), pl.Series(names)
    n, r = found.n[at], found.r[at]
    df = np.where(n - 2 - held > 0, n - 2 - held, np.nan)
    with np.errstate(divide="ignore"):
        p = two_sided_p(r * np.sqrt(df / (1 - r * r)), df) if found.p is None else found.p[at]
    covariance = {} if found.covariance is None else {"covariance": found.covariance[at]}
    return sg.frame_of(a=named.gather(at[0]), b=named.gather(at[1]), n=counts_of(n), r=r, p=p, **covariance)


def _strength(r: float) -> str:
    if abs(r) >= 0.5:
        return "strong"
    return "moderate" if abs(r) >= 0.3 else "weak"


def _findings(ranked: pl.DataFrame) -> list[str]:
    clear = ranked.filter(pl.col("p").fill_null(0) < SIGNIFICANT)
    findings = [
        f"Higher {a} goes with {'higher' if r > 0 else 'lower'} {b}: a {_strength(r)} link ({r:.2f})."
        for a, b, r in clear.select("a", "b", "r").head(3).rows()
    ]
    return findings or ["No two columns are linked more closely than chance would explain."]
