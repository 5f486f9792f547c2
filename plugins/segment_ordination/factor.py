"""Exploratory factor analysis of a correlation matrix, with regression scores (Thurstone 1935)."""

from itertools import compress
from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Floats, counted, format_p, listed, percent
from segment_ordination import extraction, loadings, showing
from segment_ordination.adequacy import SIGNIFICANT, Adequacy, ChiSquare, likelihood_ratio
from segment_ordination.axes import signs
from segment_ordination.parallel import above_chance, chance_eigenvalues
from segment_ordination.rotation import Rotation, Solution, rotate

_EXTRACTIONS = {
    "principal_axes": extraction.principal_axis_factors,
    "maximum_likelihood": extraction.maximum_likelihood_factors,
}
_SINGULAR = 1e-10  # an eigenvalue of the correlations
_EMPTY = 1e-4  # a factor's sum of squared loadings
_SALIENT = 0.3  # a loading, or a correlation between factors
_FEW_CASES = 100
_MOST_DESCRIBED = 10


class FactorSettings(sg.Settings, frozen=True):
    extraction: Annotated[
        Literal["principal_axes", "maximum_likelihood"],
        sg.about("How factors are found. Maximum likelihood assumes normal columns, and gives a test of fit."),
    ] = "principal_axes"
    rotation: Rotation = "promax"
    max_iter: Annotated[int, sg.about("The most iterations of the extraction.", ge=1)] = 1000


def fit(design: sg.Design, settings: FactorSettings) -> sg.Fit:
    """The score weights are the inverse of the correlations times the structure matrix."""
    names, cases = design.points.names, float(design.points.cases.sum())
    centre, deviations, correlations = _moments(design.points)
    eigenvalues = _eigenvalues(correlations, names)
    adequacy, chance = Adequacy(correlations, cases, names), chance_eigenvalues(cases, len(names), design.seed)
    suggested = above_chance(eigenvalues, chance)
    factors, choice = _number_of_factors(design, suggested)
    parts = showing.eigenvalue_parts(eigenvalues, "variance", chance=chance)
    stats = {"dimensions": 0, "explained": 0.0, "suggested": suggested} | adequacy.stats()
    findings, figures, notes = [adequacy.finding(), *choice], adequacy.figures(), _data_notes(design.points)
    state = {"centre": centre, "weights": np.empty((len(names), 0))}
    if not factors:
        no_scores = np.empty((len(design.points), 0))
        return sg.Fit(stats, [*parts, adequacy.sheet()], findings, figures, state, notes, no_scores)

    found = _EXTRACTIONS[settings.extraction](correlations, factors, settings.max_iter)
    solution = rotate(_checked(found.loadings), settings.rotation)
    state["weights"] = np.linalg.solve(correlations, solution.structure) / deviations[:, None]
    shares, explained = solution.variances / len(names), float(solution.communalities.mean())
    stats |= {"dimensions": factors, "explained": explained}
    stats |= {"iterations": found.iterations, "converged": found.converged}
    figures = {"Variance explained": percent(explained)} | figures
    findings.append(showing.kept_finding(explained, factors, f"the variation in {len(names):,} columns", "factor"))
    findings += _meanings(solution, shares, names)
    if found.discrepancy is not None:
        test = likelihood_ratio(found.discrepancy, cases, len(names), factors)
        stats |= test._asdict()
        figures |= {"Chi-square of fit": str(test)} if test.df else {}
        findings.append(_fit_finding(test))
    parts += [
        *loadings.sheets(solution, names, np.ones(len(names))),
        loadings.heat_map(solution.pattern, names, "Factor"),
        showing.score_map(design, state, shares),
        _variance_sheet(solution),
        adequacy.sheet(),
    ]
    notes = [*_extraction_notes(found, names), *notes, *loadings.rotation_notes(solution)]
    return sg.Fit(stats, parts, findings, figures, state, notes)


def _moments(points: sg.Points) -> tuple[Floats, Floats, Floats]:
    """The means, standard deviations and correlations."""
    cases, names = points.cases, points.names
    if len(names) < 3:
        raise sg.SegmentError(
            f"Factor analysis needs at least 3 columns, but has only {listed(map(repr, names))}. Add columns, "
            "declare ordered text with ordinal=, or use method='pca'."
        )
    if (usable := min(len(points), cases.sum())) < len(names) + 1:
        raise sg.SegmentError(
            f"Factor analysis needs more complete rows than columns, but has {counted(usable, 'row')} for "
            f"{len(names):,} columns. Use more rows or fewer columns, or method='pca'."
        )
    if constant := list(compress(names, (points.values == points.values[0]).all(0))):
        raise sg.SegmentError(
            f"Every complete row has the same value of {listed(map(repr, constant), most=6)}, and a constant "
            "correlates with nothing. Leave it out with exclude=."
        )
    centre = cases @ points.values / cases.sum()
    centred = points.values - centre
    if points.frequency is not None:
        centred *= np.sqrt(cases)[:, None]
    covariances = centred.T @ centred / (cases.sum() - 1)
    deviations = np.sqrt(np.diag(covariances))
    return centre, deviations, covariances / np.outer(deviations, deviations)


def _eigenvalues(correlations: Floats, names: tuple[str, ...]) -> Floats:
    rising, axes = np.linalg.eigh(correlations)
    if rising[0] < _SINGULAR:
        weights = np.abs(axes[:, 0]).round(4)  # a total weighs more than any of its items; of copies, blame the last
        blamed, *others = (repr(names[j]) for j in np.argsort(weights, kind="stable")[::-1] if weights[j])
        raise sg.SegmentError(
            f"{blamed} follows exactly from {listed(others, most=6)}, as a total or a copy does, so the correlation "
            "matrix is singular. Leave it out with exclude=."
        )
    return np.asarray(rising[::-1])


def _number_of_factors(design: sg.Design, suggested: int) -> tuple[int, list[str]]:
    """With a finding on how it was chosen, or on what parallel analysis would have chosen."""
    columns = len(design.points.names)
    most = extraction.most_factors(columns)
    limit = f"{columns:,} columns can determine at most {counted(most, 'factor')}"
    finds = f"Parallel analysis finds {counted(suggested, 'factor') if suggested else 'no factor'} stronger than chance"
    if design.dimensions_given:
        if design.dimensions > most:
            raise sg.SegmentError(f"{limit}, not {design.dimensions}. Lower dimensions=, or add columns.")
        differs = f"{finds}, where you asked for {design.dimensions}."
        return design.dimensions, [] if suggested == design.dimensions else [differs]
    if not suggested:
        return 0, [f"{finds}, so none was extracted. To force one, ask for dimensions=1 (--dimensions 1)."]
    if suggested > most:
        return most, [f"{finds}, but {limit}. Add columns to measure the rest."]
    return suggested, [f"{finds}, so that many were extracted. To choose, give dimensions= (--dimensions)."]


def _checked(unrotated: Floats) -> Floats:
    """With their signs fixed. A factor on which nothing loads could be neither rotated nor scored."""
    real = int((np.square(unrotated).sum(0) > _EMPTY).sum())
    if real < unrotated.shape[1]:
        raise sg.SegmentError(
            f"The correlations hold {counted(real, 'common factor')}, not {unrotated.shape[1]}. "
            + (f"Ask for dimensions={real}." if real else "Choose columns that are related.")
        )
    return unrotated * signs(unrotated)


def _meanings(solution: Solution, shares: Floats, names: tuple[str, ...]) -> list[str]:
    pattern, between = solution.pattern, np.triu(solution.correlations, 1)
    findings = [
        loadings.meaning(f"Factor {j + 1}", pattern[:, j], share, names, 6)
        for j, share in enumerate(shares[:_MOST_DESCRIBED])
    ]
    i, j = np.unravel_index(np.abs(between).argmax(), between.shape)
    if abs(between[i, j]) >= _SALIENT:
        findings.append(f"The most closely related factors are {i + 1} and {j + 1} (r = {between[i, j]:.2f}).")
    salient = np.abs(pattern) >= _SALIENT
    if loose := list(compress(names, salient.sum(1) == 0)):
        findings.append(f"No factor has a loading of {_SALIENT} or more for {listed(loose, 'or', most=6)}.")
    if thin := [str(j + 1) for j in np.flatnonzero(salient.sum(0) < 3)]:
        findings.append(
            f"Fewer than 3 columns load {_SALIENT} or more on {'factor' if len(thin) == 1 else 'factors'} "
            f"{listed(thin, most=6)}, which may not recur in other data."
        )
    return findings


def _fit_finding(test: ChiSquare) -> str:
    if not test.df:
        return "There are as many free loadings as correlations, so the fit cannot be tested."
    if test.p >= SIGNIFICANT:
        return f"The test of fit finds no correlation left unexplained ({format_p(test.p)})."
    return (
        f"The test of fit finds some correlation left unexplained ({format_p(test.p)}). "
        "With many cases, even a slight amount is significant."
    )


def _variance_sheet(solution: Solution) -> sg.Sheet:
    extracted, columns = np.square(solution.unrotated).sum(0), len(solution.unrotated)
    sums = {"extracted": extracted, "extracted_share": extracted / columns}
    if solution.rotation != "none":
        sums |= {"rotated": solution.variances, "rotated_share": solution.variances / columns}
    frame = sg.frame_of(dimension=np.arange(len(extracted)) + 1, **sums)
    about = "Sums of squared loadings. After promax they are those of the structure matrix, and overlap."
    return sg.Sheet("variance", "Variance explained", frame, about, [name for name in sums if name.endswith("share")])


def _data_notes(points: sg.Points) -> list[str]:
    notes = []
    if (cases := points.cases.sum()) < _FEW_CASES:
        notes.append(f"With only {counted(cases, 'case')}, loadings vary much from sample to sample.")
    if (points.weights != 1).any():
        notes.append("Factor analysis works on correlations, so weights= changes nothing.")
    return notes


def _extraction_notes(found: extraction.Extraction, names: tuple[str, ...]) -> list[str]:
    notes = []
    if not found.converged:
        notes.append(
            f"The extraction had not converged after {counted(found.iterations, 'iteration')}, so the loadings are "
            "rough. Raise max_iter, or ask for fewer dimensions."
        )
    if found.heywood.any():
        notes.append(
            f"The factors leave no variance of its own to {listed(compress(names, found.heywood), 'or', most=6)} "
            "(a Heywood case), so the solution is doubtful. Ask for fewer dimensions, or leave out a column that "
            "nearly repeats another."
        )
    return notes
