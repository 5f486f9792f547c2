"""Principal axes, and their signs."""

import numpy as np

import segment as sg
from segment.plugin import Floats, counted

_NEGLIGIBLE = 1e-14  # of the first eigenvalue


def signs(columns: Floats) -> Floats:
    """What makes each column's largest entry positive. Of entries that tie but for rounding, the first counts."""
    sizes = np.abs(columns)
    largest = (sizes >= sizes.max(0) * (1 - 1e-9)).argmax(0)
    return np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def without_rounding(eigenvalues: Floats) -> Floats:
    """Those that differ from 0 only by rounding become 0."""
    return np.where(np.abs(eigenvalues) > _NEGLIGIBLE * eigenvalues.max(initial=0), eigenvalues, 0.0)


def principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """The sums of squares along each axis, falling, and the axes as columns."""
    if len(centred) < centred.shape[1]:
        _, singular, rows = np.linalg.svd(centred, full_matrices=False)
        return without_rounding(np.square(singular)), rows.T
    squares, axes = np.linalg.eigh(centred.T @ centred)
    return without_rounding(np.maximum(squares[::-1], 0)), axes[:, ::-1]


def dimensions_to_keep(eigenvalues: Floats, asked: int) -> tuple[int, list[str]]:
    """No more than there are, with a note if that is fewer than were asked for."""
    found = int((without_rounding(eigenvalues) > 0).sum())
    if not found:
        raise sg.SegmentError("The rows do not differ, so there is nothing to map. Use more rows or other columns.")
    if found < asked:
        return found, [f"The data have only {counted(found, 'dimension')}."]
    return asked, []
