"""Linear regression by ordinary least squares."""

from typing import Any

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, counted, figure, format_p, percent
from segment_linear.by_group import GroupLines
from segment_linear.least_squares import Line
from segment_linear.scatter import INFLATED, Scatter, collinearity_notes, projected
from segment_linear.showing import MOST_POINTS, SIGNIFICANT, contrast, counts_of, effects_chart

_HEADINGS = {
    "term": "Term",
    "estimate": "B",
    "se": "SE",
    "beta": "Beta",
    "t": "t",
    "p": "p",
    "low": "95% from",
    "high": "to",
    "vif": "VIF",
}


def fit(design: sg.Design, settings: sg.Settings) -> sg.Fit:
    assert design.outcome is not None
    points, both = design.points, np.column_stack([design.points.values, design.outcome])
    line = Line(Scatter.of(both, points.frequency))
    if line.df <= 0:
        raise sg.SegmentError(
            f"{counted(line.scatter.n, 'case')} cannot support {counted(len(points.names), 'term')}. "
            "Use fewer predictors, or more rows."
        )
    if np.isnan(line.r2):
        raise sg.SegmentError(f"{design.target!r} is the same in every usable row. Choose a target that varies.")
    n = line.scatter.n
    f, p = line.overall_test()
    stats = {
        "r2": line.r2,
        "adjusted_r2": 1 - (1 - line.r2) * (n - 1) / line.df,
        "residual_se": line.variance**0.5,
        "f": f,
        "p": p,
        "log_likelihood": float(-n / 2 * (np.log(2 * np.pi * line.residual / n) + 1)) if line.residual else np.inf,
    }
    coefficients = line.coefficients(points.names)
    about = "Beta is the effect in standard deviations. A VIF above 10 marks a term that the others nearly repeat."
    betas, t = (coefficients[name].to_numpy()[1:] for name in ("beta", "t"))
    margins = line.margin * np.abs(betas / np.where(t == 0, np.nan, t))
    parts: list[sg.Sheet | sg.Chart] = [
        _anova(line),
        sg.Sheet("coefficients", "Coefficients", coefficients, about, headings=_HEADINGS, printed=True),
        _column_tests(line, points),
        effects_chart("Largest effects", "Beta", coefficients["term"][1:].to_list(), betas, margins),
        *_residual_charts(line, design),
    ]
    findings = _findings(line, coefficients, design, p)
    notes = line.scatter.redundancies(range(len(points.names)), line.kept, points.names)
    notes += collinearity_notes(line.scatter, line.kept, points.columns)
    lines = [line]
    if design.groups is not None:
        by_group = GroupLines(design, both, line)
        lines = [*by_group.lines(), line]
        stats |= by_group.stats()
        parts += by_group.parts()
        findings += by_group.findings()
        notes += map(next(part for part in parts if part.name == "group_estimates").backs, by_group.notes())
    figures = {
        "R²": f"{stats['r2']:.3f}",
        "Adjusted R²": f"{stats['adjusted_r2']:.3f}",
        "Standard error": figure(stats["residual_se"]),
    }
    state = {name: np.array([getattr(each, name) for each in lines]) for name in ("centre", "slopes", "level")}
    findings[0] = parts[0].backs(findings[0])  # the overall test, which names no term
    return sg.Fit(stats, parts, findings, figures, state, notes)


def predict(design: sg.Design, state: dict[str, Any], settings: sg.Settings) -> Floats:
    """The pooled line is the last, and serves rows that have no group."""
    values, centre, slopes, level = design.points.values, state["centre"], state["slopes"], state["level"]
    if design.groups is None:
        return np.asarray(projected(values, centre[-1], slopes[-1, :, None])[0] + level[-1])
    own = np.minimum(design.groups, len(level) - 1)  # a group that training never saw gets the pooled line too
    return np.asarray(np.einsum("ij,ij->i", values - centre[own], slopes[own]) + level[own])


def _anova(line: Line) -> sg.Sheet:
    f, p = line.overall_test()
    df = len(line.kept)
    frame = sg.frame_of(
        source=["Regression", "Residual", "Total"],
        sum_of_squares=[line.explained, line.residual, line.explained + line.residual],
        df=counts_of([df, line.df, df + line.df]),
        mean_square=[line.explained / df if df else None, line.variance, None],
        f=[f, None, None],
        p=[p, None, None],
    )
    headings = dict(zip(frame.columns, ["Source", "Sum of squares", "df", "Mean square", "F", "p"], strict=True))
    return sg.Sheet("anova", "Analysis of variance", frame, headings=headings, printed=True)


def _column_tests(line: Line, points: sg.Points) -> sg.Sheet:
    terms: dict[str, list[int]] = {}
    for j in line.kept:
        terms.setdefault(points.columns[j], []).append(j)
    f, p = np.array([line.f_test(line.squares_of(own), len(own)) for own in terms.values()]).reshape(-1, 2).T
    sizes = np.array([len(own) for own in terms.values()], int)
    frame = sg.frame_of(column=pl.Series(list(terms), dtype=pl.String), df=sizes, f=f, p=p)
    about = "Whether a column matters, over all its categories."
    headings = {"column": "Column", "df": "df", "f": "F", "p": "p"}
    printed = len(terms) < len(line.kept)
    return sg.Sheet("columns", "Tests of whole columns", frame, about, headings=headings, printed=printed)


def _residual_charts(line: Line, design: sg.Design) -> list[sg.Chart]:
    from scipy.special import ndtri

    assert design.outcome is not None
    rows = sg.sample_rows(len(design.points), MOST_POINTS)
    values = design.points.values[rows]
    fitted = (values - line.centre) @ line.slopes + line.level
    residuals = (design.outcome[rows] - fitted) / (line.variance**0.5 or 1)
    normal = ndtri((np.arange(len(rows)) + 0.625) / (len(rows) + 0.25)).tolist()  # Blom's scores
    ends, unit = [normal[0], normal[-1]], "Standardized residual"

    def against(name: str, title: str, x_label: str, x: Floats, about: str) -> sg.Chart:
        series = [sg.Series("", x.tolist(), residuals.tolist())]
        return sg.Chart(name, title, "points", series, x_label, unit, about, rows=True)

    return [
        against("residuals", "Residuals", "Predicted", fitted, "A curve or a funnel means that a line fits badly."),
        against("leverage", "Influence", "Leverage", line.leverage(values), "Far-right outliers pull the line most."),
        sg.Chart(
            "normal",
            "Normal plot of residuals",
            "points",
            [sg.Series("", normal, np.sort(residuals).tolist()), sg.Series("", ends, ends, reference=True)],
            "Expected if normal",
            unit,
            "Normal residuals lie along the line.",
            rows=True,
        ),
    ]


def _findings(line: Line, coefficients: pl.DataFrame, design: sg.Design, p: float) -> list[str]:
    points, target = design.points, design.target
    if not line.kept:
        return [f"No column varies, so none explains {target}."]
    findings = [f"The columns explain {percent(line.r2, 0)} of the variation in {target} ({format_p(p)})."]
    t, p_values, vif = (coefficients[name].to_numpy()[1:] for name in ("t", "p", "vif"))
    clear = [i for i in np.argsort(-np.abs(t), kind="stable") if p_values[i] < SIGNIFICANT and vif[i] <= INFLATED]
    for j in (line.kept[i] for i in clear[:3]):
        column, slope = points.columns[j], line.slopes[j]
        when = f"for each unit more of {column}"
        if not points.continuous[j]:
            when = contrast(column, points.names[j], design.references)
        size = f"{figure(abs(slope))} {'higher' if slope > 0 else 'lower'}"
        findings.append(f"Other things equal, {target} is {size} {when}.")
    return findings
