"""From distances to coordinates."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats
from segment_ordination.axes import dimensions_to_keep, principal_axes, without_rounding

_SMALL = 500  # rows; beyond this, only the eigenvectors that are kept are worth finding


class Classical(NamedTuple):
    eigenvalues: Floats
    coordinates: Floats
    notes: list[str]


class Ordinal(NamedTuple):
    coordinates: Floats
    stress: float
    iterations: int
    mapped: Floats  # the distances on the map
    disparities: Floats  # the nearest values to those that keep the true order


def from_coordinates(values: Floats, dimensions: int) -> Classical:
    """Classical scaling of Euclidean distances is a turn to principal axes (Gower 1966), and needs no pairs."""
    centred = values - values.mean(0)
    squares, axes = principal_axes(centred)
    kept, notes = dimensions_to_keep(squares, dimensions)
    return Classical(squares, centred @ axes[:, :kept], notes)


def classical(distances: Floats, dimensions: int) -> Classical:
    """The eigenvectors of -D²/2, centred by rows and by columns."""
    from scipy.sparse.linalg import eigsh
    from scipy.spatial.distance import squareform

    products = squareform(np.square(distances) / -2)
    products -= products.mean(0)
    products -= products.mean(1, keepdims=True)
    eigenvalues = without_rounding(np.linalg.eigvalsh(products)[::-1])
    kept, notes = dimensions_to_keep(eigenvalues, dimensions)
    if len(products) <= max(_SMALL, 10 * kept):
        vectors = np.linalg.eigh(products)[1]
    else:
        vectors = eigsh(products, kept, which="LA", rng=0)[1]
    return Classical(eigenvalues, vectors[:, ::-1][:, :kept] * np.sqrt(eigenvalues[:kept]), notes)


def nonmetric(distances: Floats, start: Floats, max_iter: int, tolerance: float) -> Ordinal:
    """Lowers Kruskal's stress-1 by majorization (de Leeuw 1977). Equal distances get equal disparities."""
    from scipy.optimize import isotonic_regression
    from scipy.spatial.distance import pdist, squareform

    _, rank, ties = np.unique((distances / distances.max()).round(12), return_inverse=True, return_counts=True)
    coordinates, previous, size = start, np.inf, np.linalg.norm(distances)
    for iteration in sg.with_progress(range(max_iter + 1), "Scaling: iteration", max_iter + 1):
        mapped = pdist(coordinates)
        disparities = isotonic_regression(np.bincount(rank, mapped) / ties, weights=ties).x[rank]
        stress = float(np.linalg.norm(mapped - disparities) / np.linalg.norm(mapped))
        if iteration == max_iter or (tolerance and previous - stress < tolerance):
            break
        # Rows that coincide but for rounding have no direction in which to push each other.
        pulls = squareform(np.divide(disparities, mapped, np.zeros_like(mapped), where=mapped > 1e-10 * mapped.max()))
        moved = pulls.sum(1, keepdims=True) * coordinates - pulls @ coordinates
        coordinates, previous = moved * (size / np.linalg.norm(disparities) / len(start)), stress
    return Ordinal(coordinates @ principal_axes(coordinates)[1], stress, iteration, mapped, disparities)
