"""Principal components (Hotelling 1933)."""

import numpy as np

import segment as sg
from segment.plugin import Floats, counted, percent
from segment_ordination import loadings, showing
from segment_ordination.axes import dimensions_to_keep, principal_axes, signs
from segment_ordination.parallel import above_chance, chance_eigenvalues
from segment_ordination.rotation import Rotation, rotate

_MOST_SIMULATED = 500  # columns; beyond this, advice that nobody asked for would take most of the time


class PcaSettings(sg.Settings, frozen=True):
    rotation: Rotation = "none"


def fit(design: sg.Design, settings: PcaSettings) -> sg.Fit:
    """Loadings are eigenvectors times the root of the eigenvalue, and scores have the dimension's variance."""
    points, scale = design.points, np.sqrt(design.points.weights)
    cases, names = points.cases, points.names
    if cases.sum() <= 1:
        raise sg.SegmentError("Principal components need at least two complete rows. Leave out columns with blanks.")
    centre = cases @ points.values / cases.sum()
    centred = points.values - centre
    if (scale != 1).any() or points.frequency is not None:
        centred *= np.outer(np.sqrt(cases), scale)
    squares, axes = principal_axes(centred)
    eigenvalues = squares / (cases.sum() - 1)
    kept, notes = dimensions_to_keep(eigenvalues, design.dimensions)
    leading, deviations = axes[:, :kept] * signs(axes[:, :kept]), np.sqrt(eigenvalues[:kept])
    solution = rotate(leading * deviations, settings.rotation)
    weights = (leading / deviations) @ solution.turn @ solution.correlations * np.sqrt(solution.variances)

    state = {"centre": centre, "weights": weights * scale[:, None]}
    shares, explained = solution.variances / eigenvalues.sum(), float(eigenvalues[:kept].sum() / eigenvalues.sum())
    pattern, column_variances = solution.pattern, np.square(axes) @ eigenvalues
    parts = [
        *showing.eigenvalue_parts(eigenvalues, "variance", float(column_variances.mean())),
        *loadings.sheets(solution, names, column_variances),
        loadings.spokes(pattern, names, shares) if kept <= 2 else loadings.heat_map(pattern, names, "Dimension"),
        showing.score_map(design, state, shares),
    ]
    findings = [showing.kept_finding(explained, kept, f"the variation in {counted(len(centre), 'column')}")]
    findings += _too_few(design, eigenvalues, column_variances)
    findings += [
        loadings.meaning(f"Dimension {j + 1}", pattern[:, j], shares[j], names, 4) for j in range(min(kept, 3))
    ]
    stats, figures = {"dimensions": kept, "explained": explained}, {"Variance kept": percent(explained)}
    return sg.Fit(stats, parts, findings, figures, state, notes + loadings.rotation_notes(solution))


def _too_few(design: sg.Design, eigenvalues: Floats, column_variances: Floats) -> list[str]:
    """Only for z-scores: among covariances, a large eigenvalue may be one column with large units."""
    varying = column_variances[column_variances > 1e-9 * column_variances.max()]
    if design.dimensions_given or len(varying) > _MOST_SIMULATED or not np.allclose(varying, 1):
        return []
    if (eigenvalues > 1).sum() <= design.dimensions:  # which spares the simulation
        return []
    chance = chance_eigenvalues(design.points.cases.sum(), len(varying), design.seed)
    found = above_chance(eigenvalues[: len(varying)], chance)
    if found <= design.dimensions:
        return []
    return [
        f"That is too few: parallel analysis finds {found} dimensions stronger than chance, which hold "
        f"{percent(showing.shares_of(eigenvalues)[:found].sum(), 0)}. Ask for dimensions={found} "
        f"(--dimensions {found})."
    ]
