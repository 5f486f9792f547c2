"""Means and sums of squares, kept as a triangular root so that nearly collinear terms lose few digits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from segment.plugin import Floats, Ints, listed

INFLATED = 10  # the VIF beyond which a term's own effect is uncertain
_ROWS_AT_ONCE = 2048  # a block stays in the processor's cache
_TOLERANCE = 1e-7  # of a term's spread; R's lm uses the same


def triangle(matrix: Floats) -> Floats:
    """A square, upper triangular R with R'R = matrix' matrix."""
    root = np.zeros((matrix.shape[1],) * 2)
    root[: len(matrix)] = np.linalg.qr(matrix, mode="r")
    return root


@dataclass(frozen=True)
class Scatter:
    n: float
    mean: Floats
    root: Floats  # root' root holds the sums of squares and products about the mean

    @classmethod
    def of(cls, values: Floats, frequency: Floats | None) -> "Scatter":
        """By QR of [1, values - first row]. The shift removes large offsets, and makes a constant exactly 0."""
        width = values.shape[1] + 1
        step, roots = max(_ROWS_AT_ONCE, 8 * width), []
        for start in range(0, len(values), step):
            rows = values[start : start + step]
            block = np.ones((width, len(rows)))
            np.subtract(rows.T, values[0, :, None], out=block[1:])
            if frequency is not None:
                block *= np.sqrt(frequency[start : start + step])
            roots.append(np.linalg.qr(block.T, mode="r"))
        root = triangle(np.vstack(roots))
        n = len(values) if frequency is None else frequency.sum()
        return cls(float(n), values[0] + root[0, 1:] / root[0, 0], root[1:, 1:])

    @classmethod
    def of_rows(cls, values: Floats, frequency: Floats | None, rows: Ints) -> "Scatter":
        return cls.of(values.take(rows, 0), None if frequency is None else frequency[rows])

    @property
    def squares(self) -> Floats:
        return np.asarray(np.square(self.root).sum(0))

    def independent(self, terms: Iterable[int]) -> list[int]:
        """Those of the terms that are not constant, nor a combination of earlier ones."""
        basis, kept = np.zeros_like(self.root), list[int]()
        for term in terms:
            rest, known = self.root[:, term], basis[: len(kept)]
            for _ in range(2):  # the second pass removes what rounding left
                rest = rest - (known @ rest) @ known
            if (size := np.linalg.norm(rest)) > _TOLERANCE * np.linalg.norm(self.root[:, term]):
                basis[len(kept)] = rest / size
                kept.append(term)
        return kept

    def whitener(self, kept: Sequence[int]) -> Floats:
        """W, terms x kept, such that (values - mean) W has orthonormal columns. Other terms get rows of 0."""
        found = np.zeros((len(self.mean), len(kept)))
        found[kept] = np.linalg.inv(triangle(self.root[:, kept]))
        return found

    def redundancies(
        self, terms: Iterable[int], kept: Sequence[int], names: Sequence[str], where: str = ""
    ) -> list[str]:
        """Notes that say what each term that was not kept repeats."""
        sizes, whitener = np.sqrt(self.squares), self.whitener(kept)
        by_sources: dict[tuple[str, ...], list[str]] = {}
        for term in sorted(set(terms) - set(kept)):
            slopes = whitener @ (self.root[:, term] @ self.root @ whitener)
            sources = np.flatnonzero(np.abs(slopes) * sizes > 1e-5 * sizes[term]).tolist()
            by_sources.setdefault(tuple(names[j] for j in sources), []).append(names[term])
        notes = []
        for repeated, dropped in by_sources.items():
            reason = f"fully determined by {listed(repeated, most=6)}" if repeated else "constant"
            notes.append(f"Left out {listed(dropped, most=8)}: {reason}{where}.")
        return notes


def inflation(scatter: Scatter, kept: Sequence[int]) -> Floats:
    """Each kept term's variance inflation factor, 1 / (1 - R2) on the others."""
    return np.asarray((scatter.squares * np.square(scatter.whitener(kept)).sum(1))[kept])


def collinearity_notes(scatter: Scatter, kept: Sequence[int], columns: Sequence[str]) -> list[str]:
    inflated = dict.fromkeys(
        columns[j] for j, vif in zip(kept, inflation(scatter, kept), strict=True) if vif > INFLATED
    )
    if not inflated:
        return []
    return [
        f"Collinearity in {listed(inflated, most=8)}: other terms carry nearly the same information (VIF above "
        f"{INFLATED}), so the separate effects are uncertain. Predictions are not harmed."
    ]


def projected(values: Floats, centre: Floats, weights: Floats) -> Floats:
    """((values - centre) weights)', so that each result is a contiguous row."""
    found = np.empty((weights.shape[1], len(values)))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        found[:, rows] = weights.T @ (values[rows] - centre).T
    return found
