"""Giving each row, as a cluster of one, to the closest of some summaries."""

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_twostep.layout import Layout

_BLOCK = 8_192
_EUCLIDEAN_REACH = 3.0  # times the root mean square distance of rows from their centres


def in_blocks(size: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, size, _BLOCK)]


class Placer:
    """The distances of `merging` when one side is a single row, with all that does not depend on the row worked out."""

    def __init__(self, layout: Layout, totals: Floats) -> None:
        self.layout, self.size = layout, totals.shape[1]
        parts, whole = layout.parts(totals.copy()), layout.parts(totals.sum(1, keepdims=True))
        # A cluster with no value in a column would take any value for nothing, so it borrows everyone's values.
        unmeasured, unanswered = parts.counts == 0, parts.answers == 0
        lacks = (unmeasured, unmeasured, unmeasured, unanswered, unanswered.repeat(layout.widths, 0))
        for part, overall, lacking in zip(parts[1:], whole[1:], lacks, strict=True):
            np.copyto(part, overall, where=lacking)

        n, (means, variances) = parts.counts, parts.means_and_variances()
        if layout.euclidean:
            powers = np.broadcast_to(layout.euclidean_weights[:, None], n.shape)
            self._curves = np.array([means, np.ones_like(n), powers, np.zeros_like(n)])
            self._allowances = _EUCLIDEAN_REACH**2 * layout.euclidean_weights * (variances @ parts.size) / whole.size
        else:
            halves, diluted = layout.number_weights[:, None] / 2, n * variances / (n + 1)
            offsets = halves * ((n + 1) * np.log1p(diluted) - n * np.log1p(variances))
            self._curves = np.array([means, n / (n + 1) ** 2 / (1 + diluted), halves * (n + 1), offsets])
            extents = np.append(np.maximum(layout.ranges, 1), layout.categories_seen(totals))
            self._allowances = layout.weights * np.log(extents)
        surprise = _rise(parts.answers).repeat(layout.widths, 0) - _rise(parts.cells)
        self._cells = layout.category_weights.repeat(layout.widths)[:, None] * surprise

    def closest(self, values: Floats, noise: bool = False) -> tuple[Ints, Floats]:
        """Labels and distances for points' values. With `noise`, a row that is too far from every cluster gets -1.

        By log-likelihood, too far is when a uniform spread over the columns that the row has would explain it better.
        """
        from segment_twostep import kernels

        layout, labels, distances = self.layout, np.empty(len(values), np.intp), np.empty(len(values))
        tables = (self._curves, self._cells, layout.first_cells, 0.0 if layout.euclidean else 0.5)

        def place(block: slice) -> None:
            rows = layout.rows(values[block])
            kernels.place(rows, *tables, np.empty(self.size), labels[block], distances[block])
            if noise:
                limits = np.where(np.isnan(rows), 0, self._allowances).sum(1)
                labels[block][distances[block] > limits * (1 + 1e-9) + 1e-9] = -1

        sg.in_parallel(place, in_blocks(len(values)), len(values) * self.size, "Placing rows: block")
        return labels, distances


def _rise(counts: Floats) -> Floats:
    """(n + 1) ln(n + 1) - n ln n."""
    rise: Floats = np.log1p(counts) + counts * np.log1p(1 / np.where(counts > 0, counts, 1))
    return rise
