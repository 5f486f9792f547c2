"""Logistic regression (Hosmer and Lemeshow 2000)."""

from typing import Annotated, Any, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats, format_p
from segment_linear import odds
from segment_linear.likelihood import Logit, softmax
from segment_linear.scatter import collinearity_notes, projected
from segment_linear.showing import SIGNIFICANT, chi_square_p, counts_of
from segment_linear.stepwise import select

_MOST_COEFFICIENTS = 3000


class LogisticSettings(sg.Settings, frozen=True):
    entry: Annotated[
        Literal["all", "forward", "backward"], sg.about("Use every column, or add or remove them one at a time.")
    ] = "all"
    p_enter: Annotated[float, sg.about("The p-value below which a column enters.", gt=0, lt=1)] = 0.05
    p_remove: Annotated[float, sg.about("The p-value above which a column is removed.", gt=0, lt=1)] = 0.1


def fit(design: sg.Design, settings: LogisticSettings) -> sg.Fit:
    assert design.outcome is not None
    points, order = design.points, _baseline_first(design)
    if settings.entry != "all" and settings.p_enter > settings.p_remove:
        raise sg.SegmentError("p_enter is above p_remove, so a column could enter and leave for ever. Raise p_remove.")
    if (size := len(points.names) * (len(order) - 1)) > _MOST_COEFFICIENTS:
        raise sg.SegmentError(
            f"This model needs {size:,} coefficients, and the limit is {_MOST_COEFFICIENTS:,}. Leave out "
            f"{max(points.columns, key=points.columns.count)!r}, or merge categories with discretize."
        )
    places, classes = np.argsort(order), [design.classes[code] for code in order]
    model = Logit(points, places[design.outcome], len(order))
    columns = list(dict.fromkeys(points.columns))
    parts: list[sg.Sheet | sg.Chart] = []
    if settings.entry != "all":
        columns, steps = select(model, settings.entry == "forward", settings.p_enter, settings.p_remove)
        parts.append(steps)
    found = model.fit(columns)
    effects = odds.Effects(model, found, classes, design.target)

    n, null = model.scatter.n, model.null_log_likelihood
    gain, df = max(0.0, 2 * (found.log_likelihood - null)), len(found.kept) * (len(order) - 1)
    stats = {
        "log_likelihood": found.log_likelihood,
        "minus_2ll": -2 * found.log_likelihood,
        "chi_square": gain,
        "df": df,
        "p": float(chi_square_p(gain, df)),
        "cox_snell": float(-np.expm1(-gain / n)),
        "nagelkerke": float(np.expm1(-gain / n) / np.expm1(2 * null / n)),
        "mcfadden": gain / (-2 * null),
        "aic": 2 * (found.coefficients.size - found.log_likelihood),
        "bic": float(np.log(n) * found.coefficients.size - 2 * found.log_likelihood),
        "iterations": found.iterations,
    }
    misfit, misfit_df, calibration = _hosmer_lemeshow(model, found.chances, classes)
    stats |= {"hosmer_lemeshow": misfit, "hosmer_lemeshow_p": float(chi_square_p(misfit, misfit_df))}
    parts += [_tests(stats, misfit_df), *effects.parts(), *calibration]

    slopes = np.zeros((len(points.names), len(order)))
    slopes[found.kept, 1:] = found.coefficients[:, 1:].T
    levels = np.append(0, found.coefficients[:, 0])
    figures = {
        "-2LL": f"{stats['minus_2ll']:,.2f}",
        "Cox-Snell R²": f"{stats['cox_snell']:.3f}",
        "Nagelkerke R²": f"{stats['nagelkerke']:.3f}",
    }
    notes = [
        *effects.separation_notes(),
        *model.scatter.redundancies(model.terms_of(columns), found.kept, points.names),
        *collinearity_notes(model.scatter, found.kept, points.columns),
    ]
    findings = [_verdict(stats, design.target), *effects.findings(design.references)]
    if stats["hosmer_lemeshow_p"] < SIGNIFICANT:
        findings.append("The predicted chances stray from the observed rates by more than luck would explain.")
    terms = model.terms_of(columns)
    state = {"centre": model.scatter.mean[terms], "slopes": slopes[terms][:, places], "levels": levels[places]}
    findings[0] = parts[0].backs(findings[0])  # the overall test, which names no term
    return sg.Fit(stats, parts, findings, figures, state, notes, columns=None if settings.entry == "all" else columns)


def predict(design: sg.Design, state: dict[str, Any], settings: LogisticSettings) -> Floats:
    return softmax(projected(design.points.values, state["centre"], state["slopes"]) + state["levels"][:, None]).T


def _baseline_first(design: sg.Design) -> list[int]:
    """The baseline is the class that the user named, or else the commonest but the event."""
    assert design.outcome is not None
    codes, totals = range(len(design.classes)), np.bincount(design.outcome, design.points.frequency)
    baseline = max((code for code in codes if code != design.event), key=lambda code: totals[code])
    if design.target in design.references:
        baseline = design.classes.index(design.references[design.target])
    return sorted(codes, key=lambda code: code != baseline)


def _verdict(stats: dict[str, Any], target: str) -> str:
    if not stats["df"]:
        return f"No column helps to predict {target}."
    verb = "predict" if stats["p"] < SIGNIFICANT else "do not clearly predict"
    return f"Together the columns {verb} {target} better than its overall rates do ({format_p(stats['p'])})."


def _tests(stats: dict[str, Any], misfit_df: int) -> sg.Sheet:
    frame = sg.frame_of(
        test=["Omnibus", "Hosmer-Lemeshow"],
        chi_square=[stats["chi_square"], stats["hosmer_lemeshow"]],
        df=[stats["df"], misfit_df],
        p=[stats["p"], stats["hosmer_lemeshow_p"]],
    )
    about = "A small omnibus p says that the columns matter. A small Hosmer-Lemeshow p says that the model fits badly."
    headings = {"test": "Test", "chi_square": "Chi-square", "df": "df", "p": "p"}
    return sg.Sheet("tests", "Tests of the model", frame, about, headings=headings, printed=True)


def _hosmer_lemeshow(model: Logit, chances: Floats, classes: list[str]) -> tuple[float, int, list[sg.Sheet | sg.Chart]]:
    """Over tenths of the chance of not being the baseline, with ties together (Fagerland, Hosmer and Bofin 2008)."""
    risk = np.round(1 - chances[0], 12)
    cuts = np.quantile(risk, np.arange(1, 10) / 10, weights=model.points.frequency, method="inverted_cdf")
    tenth = (risk > cuts[:, None]).sum(0, np.uint8).astype(np.intp)
    observed = np.array([np.bincount(tenth, model.cases * row) for row in model.observed])
    expected = np.array([np.bincount(tenth, model.cases * row) for row in chances])
    filled = observed.any(0)
    observed, expected = observed[:, filled], expected[:, filled]
    n, df = observed.sum(0), max(0, (int(filled.sum()) - 2) * (len(classes) - 1))
    statistic = float((np.square(observed - expected) / np.maximum(expected, 1e-12)).sum())
    counts = {f"observed_{name}": counts_of(row) for name, row in zip(classes, observed, strict=True)}
    due = {f"expected_{name}": row for name, row in zip(classes, expected, strict=True)}
    frame = sg.frame_of(group=np.arange(1, len(n) + 1), n=counts_of(n), **counts, **due)
    lines = [
        sg.Series(classes[c], (expected[c] / n).tolist(), (observed[c] / n).tolist()) for c in range(1, len(classes))
    ]
    lines.append(sg.Series("Perfect", [0.0, 1.0], [0.0, 1.0], reference=True))
    about = "Cases in tenths, by their predicted chance."
    sheet = sg.Sheet("hosmer_lemeshow", "Hosmer-Lemeshow groups", frame, about, appendix=True, counts=["n", *counts])
    chart = sg.Chart("calibration", "Calibration", "lines", lines, "Predicted", "Observed", about, percent="xy")
    return statistic, df, [sheet, chart.resting_on(observed.ravel())]
