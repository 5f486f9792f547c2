"""Linear and quadratic discriminant analysis (Fisher 1936; McLachlan 1992)."""

from typing import Annotated, Any, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats, decide, format_p, listed, percent
from segment_linear.canonical import Functions
from segment_linear.groups import Groups, squared_distances
from segment_linear.likelihood import softmax
from segment_linear.scatter import collinearity_notes, projected
from segment_linear.showing import SIGNIFICANT, counts_of

_UNEQUAL = 0.001  # Box's M is so sensitive that it is usually read at this level


class DiscriminantSettings(sg.Settings, frozen=True):
    boundary: Annotated[
        Literal["linear", "quadratic"], sg.about("Pool the classes' covariances (linear), or let each keep its own.")
    ] = "linear"
    priors: Annotated[
        Literal["size", "equal"], sg.about("How likely each class is beforehand: by its size, or all the same.")
    ] = "size"


def fit(design: sg.Design, settings: DiscriminantSettings) -> sg.Fit:
    from scipy.special import fdtrc

    assert design.outcome is not None
    points, linear = design.points, settings.boundary == "linear"
    groups = Groups(points, design.outcome.astype(np.intp), design.classes)
    faults = [f"{listed(columns, most=4)} in class {name}" for name, columns in groups.singular().items()]
    singular = listed(faults, most=3)
    if singular and not linear:
        raise sg.SegmentError(
            f"A quadratic boundary needs every term to vary on its own within every class, which fails for {singular}. "
            "Leave those columns out, or use boundary='linear'."
        )
    priors = groups.sizes / groups.n if settings.priors == "size" else np.full(len(groups.sizes), 1 / len(groups.sizes))
    functions = Functions(groups)
    distances = groups.held_out_linear() if linear else groups.held_out_quadratic()
    accuracy, held_out = _leave_one_out(design, np.log(priors)[:, None] - distances / 2)

    overall = functions.tests().row(0, named=True)
    m, f, df1, df2 = groups.box_m()
    stats = {name: overall[name] for name in ("wilks_lambda", "chi_square", "df", "p")}
    stats |= {"box_m": float(m), "box_m_p": float(fdtrc(df1, df2, f)), "leave_one_out_accuracy": accuracy}
    box = sg.Sheet(
        "box_m",
        "Box's M",
        sg.frame_of(m=[m], f=[f], df1=[df1], df2=[df2], p=[stats["box_m_p"]]),
        "A small p says that the classes' covariances differ.",
        headings={"m": "M", "f": "F", "df1": "df1", "df2": "df2", "p": "p"},
        printed=not singular,
    )
    notes = groups.within.redundancies(range(len(points.names)), groups.kept, points.names, " within each class")
    notes += collinearity_notes(groups.within, groups.kept, points.columns)
    if singular:
        notes.append(f"Box's M cannot be computed: there is no independent variation for {singular}.")
    elif linear and stats["box_m_p"] < _UNEQUAL:
        notes.append("The classes' covariances differ (Box's M). See whether boundary='quadratic' classifies better.")
    elif not linear:
        notes.append("Rows are classified by each class's own covariance; the functions describe the pooled one.")
    figures = {
        "Wilks' lambda": f"{stats['wilks_lambda']:.3f}",
        "Right when left out": held_out.backs(percent(accuracy)),
    }
    state = _linear_rule(groups, priors) if linear else _quadratic_rule(groups, priors)
    findings = _findings(functions, stats)
    findings[-1] = held_out.backs(findings[-1])
    return sg.Fit(stats, [*functions.parts(priors), box, held_out], findings, figures, state, notes)


def predict(design: sg.Design, state: dict[str, Any], settings: DiscriminantSettings) -> Floats:
    if settings.boundary == "linear":
        scores = projected(design.points.values, state["centre"], state["slopes"])
    else:
        scores = -squared_distances(design.points.values, state["means"], state["whiteners"]) / 2
    return softmax(scores + state["levels"][:, None]).T


def _linear_rule(groups: Groups, priors: Floats) -> dict[str, Floats]:
    centres = (groups.means - groups.within.mean) @ groups.whitener
    levels = np.log(priors) - np.square(centres).sum(1) / 2
    return {"centre": groups.within.mean, "slopes": groups.whitener @ centres.T, "levels": levels}


def _quadratic_rule(groups: Groups, priors: Floats) -> dict[str, Floats]:
    whiteners = groups.own_whiteners()
    levels = np.log(priors) - groups.log_determinants(whiteners) / 2
    return {"means": groups.means, "whiteners": whiteners, "levels": levels}


def _leave_one_out(design: sg.Design, scores: Floats) -> tuple[float, sg.Sheet]:
    assert design.outcome is not None
    chosen = decide(softmax(scores).T, design.event, design.cutoff, design.costs)
    size = len(design.classes)
    keys = design.outcome.astype(np.intp) * size + chosen
    table = np.bincount(keys, design.points.frequency, size * size).reshape(size, size)
    counts = {f"predicted_{name}": counts_of(column) for name, column in zip(design.classes, table.T, strict=True)}
    frame = sg.frame_of(actual=list(design.classes), **counts, correct=np.diag(table) / table.sum(1))
    rule = "the class of least expected cost"
    if design.cutoff is not None:
        rule = f"the event from a probability of {design.cutoff:g}"
    about = f"Each case is classed by a model fitted to all the others, predicting {rule}."
    predicted = {f"predicted_{name}": f"Predicted {name}" for name in design.classes}
    headings = {"actual": "Actual", **predicted, "correct": "Correct"}
    sheet = sg.Sheet(
        "leave_one_out",
        "Leave-one-out classification",
        frame,
        about,
        ["correct"],
        headings,
        printed=True,
        counts=list(counts),
    )
    return float(np.trace(table) / table.sum()), sheet


def _findings(functions: Functions, stats: dict[str, Any]) -> list[str]:
    groups, first = functions.groups, functions.centroids[:, 0]
    fixed = np.flatnonzero((groups.within.squares == 0) & (np.ptp(groups.means, axis=0) > 0))
    verb = "differ" if stats["p"] < SIGNIFICANT else "do not clearly differ"
    findings = [f"The classes {verb} on {'the other' if len(fixed) else 'these'} columns ({format_p(stats['p'])})."]
    if len(fixed):
        terms = listed((groups.points.names[j] for j in fixed), most=4)
        findings.insert(0, f"Some classes are told apart without error by {terms}, which this method cannot use.")
    if stats["p"] < SIGNIFICANT:
        loadings = functions.structure[:, 0]
        marks = [
            f"{'higher' if loadings[j] > 0 else 'lower'} on {functions.terms[j]}"
            for j in np.argsort(-np.abs(loadings), kind="stable")[:3]
            if abs(loadings[j]) >= np.abs(loadings).max() / 2
        ]
        top, bottom = groups.classes[first.argmax()], groups.classes[first.argmin()]
        findings.append(f"The widest gap is between {top} and {bottom}: on average, {top} is {listed(marks)}.")
    findings.append(
        f"Left out in turn, {percent(stats['leave_one_out_accuracy'], 0)} of cases are classed rightly; always "
        f"guessing the largest class gets {percent(groups.sizes.max() / groups.n, 0)}."
    )
    return findings
