"""Tables and charts of normal components, in the original units."""

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints
from segment_mixture.normal import Correlated, Normal
from segment_mixture.result import Result

_POINTS_DRAWN = 1_500
_RADIUS = np.sqrt(-2 * np.log(0.05))  # holds 95% of a normal in two dimensions


def normal_parts(result: Result, normal: Normal, own: Floats, numbers: Ints) -> list[sg.Sheet | sg.Chart]:
    order = numbers.argsort()
    parts: list[sg.Sheet | sg.Chart] = [shares_sheet(result.shares[order])]
    parts += normal_profile(result, normal, own, numbers, "profile")
    if isinstance(normal, Correlated):
        names, spread = np.array(result.points.names), result.points.spread
        first, second = np.triu_indices(len(names), 1)
        covariances, sd = normal.covariances(own[order])[:, first, second], np.sqrt(normal.variances(own[order]))
        frame = by_cluster(
            {"a": names[first], "b": names[second]},
            covariance=covariances * spread[first] * spread[second],
            correlation=covariances / sd[:, first] / sd[:, second],
        )
        parts.append(sg.Sheet("covariances", "Covariances within clusters", frame, appendix=True))
    return parts


def by_cluster(keys: dict[str, np.ndarray], **figures: Floats | None) -> pl.DataFrame:
    """A long table of figures that are clusters x keys. Those that are None are left out."""
    given = {name: values for name, values in figures.items() if values is not None}
    k, width = next(iter(given.values())).shape
    columns = {"cluster": np.repeat(np.arange(1, k + 1), width)} | {name: np.tile(key, k) for name, key in keys.items()}
    return pl.DataFrame(columns | {name: values.ravel() for name, values in given.items()}, nan_to_null=True)


def shares_sheet(shares: Floats, errors: Floats | None = None) -> sg.Sheet:
    frame = by_cluster({}, share=shares[:, None], se=errors)
    about = "The model's estimates. They differ from the counts, which put each case wholly in its likeliest cluster."
    return sg.Sheet("shares", "Estimated shares", frame, about, ["share", "se"], appendix=True)


def normal_profile(
    result: Result, normal: Normal, own: Floats, numbers: Ints, chart: str, errors: Floats | None = None
) -> list[sg.Sheet | sg.Chart]:
    """Means and standard deviations: a table, a chart of the given name, and ellipses."""
    points, order = result.points, numbers.argsort()
    names, spread = np.array(points.names)[normal.columns], points.spread[normal.columns]
    means, sd = normal.means(own[order]), np.sqrt(normal.variances(own[order]))
    frame = by_cluster(
        {"column": names},
        mean=means * spread + points.centre[normal.columns],
        mean_se=None if errors is None else normal.means(errors[order]) * spread,
        sd=sd * spread,
        sd_se=None if errors is None else normal.variances(errors[order]) / (2 * sd) * spread,
    )
    standard = (means - normal.mean) / np.sqrt(normal.variance)
    parts: list[sg.Sheet | sg.Chart] = [
        sg.Sheet("components", "Estimated means and standard deviations", frame, appendix=True),
        profile_chart(chart, names.tolist(), standard, "Standard deviations from the mean"),
    ]
    if len(names) > 1:
        telling = np.sort(np.argsort(-(result.shares[order] @ standard**2), kind="stable")[:2])
        parts.append(_ellipses(result, normal, own, numbers, telling))
    return parts


def profile_chart(name: str, labels: list[str], heights: Floats, y_label: str, shares: bool = False) -> sg.Chart:
    """A line for each cluster or, where the labels would be too many to read along an axis, a heat map."""
    clusters = [f"Cluster {number + 1}" for number in range(len(heights))]
    if sum(map(len, labels)) > 80:
        rows = [sg.Series(label, clusters, row.tolist()) for label, row in zip(labels, heights.T, strict=True)]
        return sg.Chart(name, f"Estimated profiles: {y_label.lower()}", "heat", rows[:60])
    places = list(map(float, range(len(labels))))
    lines = [sg.Series(clusters[c], places, row.tolist(), colour=c) for c, row in enumerate(heights)]
    ticks = list(zip(places, labels, strict=True))
    return sg.Chart(
        name, "Estimated profiles", "lines", lines, "", y_label, percent="y" if shares else "", x_ticks=ticks
    )


def _ellipses(result: Result, normal: Normal, own: Floats, numbers: Ints, pair: Ints) -> sg.Chart:
    points, columns = result.points, normal.columns[pair]
    rows = np.arange(0, len(result.cases), 1 + len(result.cases) // _POINTS_DRAWN)
    rows = rows[~np.isnan(result.cases.values[np.ix_(rows, columns)]).any(1)]
    values, labels = result.cases.values[np.ix_(rows, columns)], result.posterior[:, rows].argmax(0)
    angles = np.linspace(0, 2 * np.pi, 73)
    circle, series = _RADIUS * np.array([np.cos(angles), np.sin(angles)]), []

    def original(standard: Floats) -> tuple[list[float], list[float]]:
        x, y = (standard * points.spread[columns] + points.centre[columns]).T.tolist()
        return x, y

    for colour, c in enumerate(numbers.argsort()):
        root = np.linalg.cholesky(normal.covariances(own[c])[np.ix_(pair, pair)])
        outline = normal.means(own[c])[pair] + (root @ circle).T
        series.append(sg.Series(f"Cluster {colour + 1}", *original(values[labels == c]), colour=colour))
        series.append(sg.Series("", *original(outline), colour=colour, form="lines"))
    about = "On the two columns that best part the clusters. Each ellipse holds 95% of its component."
    x_label, y_label = (points.names[column] for column in columns)
    return sg.Chart("ellipses", "Components", "points", series, x_label, y_label, about, rows=True)
