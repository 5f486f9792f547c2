"""Correspondence analysis (Greenacre 1984): the SVD of a table's standardized residuals."""

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, figure, format_p, listed, percent
from segment_ordination import showing
from segment_ordination.axes import dimensions_to_keep, signs
from segment_ordination.crosstab import Crosstab, crosstab

_MOST_DRAWN = 60
_NO_INERTIA = 1e-24  # but for rounding


def fit(design: sg.Design, settings: sg.Settings) -> sg.Fit:
    """Rows and columns are both in principal coordinates."""
    from scipy.special import chdtrc

    table = crosstab(design)
    n = float(table.counts.sum())
    row_mass, column_mass = table.counts.sum(1) / n, table.counts.sum(0) / n
    expected = np.outer(row_mass, column_mass)
    residuals = (table.counts / n - expected) / np.sqrt(expected)
    left, singular, right = np.linalg.svd(residuals, full_matrices=False)
    eigenvalues = np.square(singular[:-1])  # centring removes one dimension
    if eigenvalues[0] < _NO_INERTIA:
        raise sg.SegmentError("Every row has the same profile, so there is nothing to map. Choose other columns.")
    kept, notes = dimensions_to_keep(eigenvalues, design.dimensions)
    rows = left[:, :kept] * singular[:kept] / np.sqrt(row_mass)[:, None]
    columns = right.T[:, :kept] * singular[:kept] / np.sqrt(column_mass)[:, None]
    rows, columns = rows * signs(rows), columns * signs(rows)

    inertia, shares = float(eigenvalues.sum()), showing.shares_of(eigenvalues)
    explained = float(shares[:kept].sum())
    df = (len(rows) - 1) * (len(columns) - 1)
    p = float(chdtrc(df, n * inertia))
    related = p < 0.05
    stats = {
        "dimensions": kept,
        "explained": explained,
        "inertia": inertia,
        "chi_square": n * inertia,
        "df": df,
        "p": p,
        "n": sg.whole_counts("n", np.array([n])).item(),
    }
    adjusted = residuals * np.sqrt(n / np.outer(1 - row_mass, 1 - column_mass))
    shown = showing.some_rows(len(rows), design.seed)
    series = [
        showing.placed(table.titles[0], rows[shown], [table.rows[i] for i in shown]),
        showing.placed(table.titles[1], columns, table.columns),
    ]
    about = "A row and a column in the same direction from the centre occur together more often than chance predicts."
    details: list[sg.Sheet | sg.Chart] = [
        _points("rows", table.titles[0], table.rows, table.counts.sum(1), rows, np.square(residuals).sum(1)),
        _points("columns", table.titles[1], table.columns, table.counts.sum(0), columns, np.square(residuals).sum(0)),
        showing.map_of("biplot", "Biplot", series, shares[:kept], about, rows=False),
        *_residuals(table, n * expected, adjusted),
    ]
    findings = [
        f"{table.titles[0]} and {table.titles[1]} are {'' if related else 'not clearly '}related ({format_p(p)}).",
        showing.kept_finding(explained, kept, "the table's departure from independence (its inertia)"),
    ]
    if related:
        i, j = np.unravel_index(adjusted.argmax(), adjusted.shape)
        ratio = table.counts[i, j] / (n * expected[i, j])
        findings.append(
            f"The clearest link is {table.rows[i]} with {table.columns[j]}: {ratio:.2f} times as common as by chance."
        )
    # Margins with coordinates or residuals rebuild the table, so one small cell withholds them all.
    parts = showing.eigenvalue_parts(eigenvalues, "inertia")
    parts += [part.resting_on([table.counts[table.counts > 0].min()]) for part in details]
    findings[2:] = map(details[0].backs, findings[2:])
    if table.empty:
        notes.append(f"Left out for having no counts: {listed(table.empty, most=8)}.")
    if (sparse := float((n * expected < 5).mean())) > 0.2:
        notes.append(f"{percent(sparse, 0)} of the cells expect fewer than 5 cases, so the p-value is rough.")
    figures = {"Inertia": figure(inertia), "Chi-square": figure(n * inertia)}
    with_blank = np.vstack([rows, np.full(kept, np.nan)])  # for a `row_of` of -1
    fitted = with_blank.T.take(table.row_of, 1).T
    return sg.Fit(stats, parts, findings, figures, notes=notes, fitted=fitted)


def _points(name: str, title: str, labels: list[str], totals: Floats, coordinates: Floats, inertia: Floats) -> sg.Sheet:
    mass = totals / totals.sum()
    squares = mass[:, None] * np.square(coordinates)
    contributions = showing.by_dimension(squares / squares.sum(0), "contribution")
    frame = sg.frame_of(
        category=labels,
        n=sg.whole_counts("n", totals),
        mass=mass,
        **showing.by_dimension(coordinates),
        inertia=inertia,
        **contributions,
        quality=squares.sum(1) / np.where(inertia > _NO_INERTIA, inertia, np.nan),
    )
    about = "A contribution is a share of the dimension's inertia; quality is the share of its own that the map shows."
    return sg.Sheet(name, title, frame, about, ["mass", *contributions, "quality"], printed=True)


def _residuals(table: Crosstab, expected: Floats, adjusted: Floats) -> list[sg.Sheet | sg.Chart]:
    i, j = np.indices(expected.shape).reshape(2, -1)
    cells = {
        "row": pl.Series(table.rows).gather(i),
        "column": pl.Series(table.columns).gather(j),
        "n": sg.whole_counts("n", table.counts.ravel()),
        "expected": expected.ravel(),
        "residual": ((table.counts - expected) / np.sqrt(expected)).ravel(),
        "adjusted": adjusted.ravel(),
    }
    about = "An adjusted residual beyond 2 either way marks a cell that is fuller or emptier than chance would make it."
    sheet = sg.Sheet("residuals", "Residuals", pl.DataFrame(cells), about, appendix=True)
    if max(adjusted.shape) > _MOST_DRAWN:
        return [sheet]
    heat = [sg.Series(name, table.columns, row.tolist()) for name, row in zip(table.rows, adjusted, strict=True)]
    return [sheet, sg.Chart("residuals", "Adjusted residuals", "heat", heat, about=about)]
