"""Classes as normal distributions: their means, their covariances, and how far each row lies from them."""

from collections.abc import Sequence

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_linear.scatter import Scatter, projected, triangle

_BLOCK = 8_192  # rows that stay in the cache while every class is measured


def members(groups: Ints, size: int) -> list[Ints]:
    return [np.flatnonzero(groups == code) for code in range(size)]


class Groups:
    def __init__(self, points: sg.Points, outcome: Ints, classes: Sequence[str]) -> None:
        self.points, self.outcome, self.classes = points, outcome, classes
        self.each = [Scatter.of_rows(points.values, points.frequency, rows) for rows in members(outcome, len(classes))]
        self.sizes = np.array([own.n for own in self.each])
        self.means = np.array([own.mean for own in self.each])
        self.n = float(self.sizes.sum())
        self.df = self.n - len(classes)
        self.within = Scatter(
            self.n, self.sizes @ self.means / self.n, triangle(np.vstack([own.root for own in self.each]))
        )
        self.kept = self.within.independent(range(len(points.names)))
        if not self.kept or self.df <= 1:
            raise sg.SegmentError(
                "The predictors hardly vary within the classes. Use more rows or other predictors, or a tree."
            )
        self.whitener = self.within.whitener(self.kept) * np.sqrt(self.df)  # makes the pooled covariance I

    def singular(self) -> dict[str, list[str]]:
        """For each class whose own covariance has no inverse, the columns at fault."""
        lost = (sorted(set(self.kept) - set(own.independent(self.kept))) for own in self.each)
        return {
            name: list(dict.fromkeys(self.points.columns[j] for j in terms))
            for name, terms in zip(self.classes, lost, strict=True)
            if terms
        }

    def own_whiteners(self) -> Floats:
        return np.array([own.whitener(self.kept) * np.sqrt(own.n - 1) for own in self.each])

    def log_determinants(self, whiteners: Floats) -> Floats:
        """Of the covariances that they whiten."""
        return np.asarray(-2 * np.linalg.slogdet(whiteners[..., self.kept, :])[1])

    def box_m(self) -> tuple[float, float, float, float]:
        """M, and its F with both degrees of freedom (Box 1949). NaN if a class's covariance is singular."""
        if self.singular():
            return (np.nan,) * 4
        own, p, k = self.sizes - 1, len(self.kept), len(self.sizes)
        m = max(0.0, own @ (self.log_determinants(self.whitener) - self.log_determinants(self.own_whiteners())))
        first = ((1 / own).sum() - 1 / self.df) * (2 * p * p + 3 * p - 1) / (6 * (p + 1) * (k - 1))
        second = ((1 / own**2).sum() - 1 / self.df**2) * (p - 1) * (p + 2) / (6 * (k - 1))
        df1 = (k - 1) * p * (p + 1) / 2
        df2 = (df1 + 2) / abs(second - first**2)
        if second > first**2:
            return m, m * (1 - first - df1 / df2) / df1, df1, df2
        limit = df2 / (1 - first + 2 / df2)
        f = df2 * m / (df1 * (limit - m)) if m < limit else np.inf
        return m, f, df1, df2

    def held_out_linear(self) -> Floats:
        """Classes x rows of squared distances, each row's from a fit without it (Lachenbruch and Mickey 1968)."""
        rows = projected(self.points.values, self.within.mean, self.whitener)
        centres = projected(self.means, self.within.mean, self.whitener)
        squares = np.square(centres).sum(0)[:, None] - 2 * centres.T @ rows + np.einsum("ij,ij->j", rows, rows)
        own, stretch, room = self._without_each_row(squares, np.full(len(self.sizes), self.df))
        gaps = np.square(centres[:, :, None] - centres[:, None]).sum(0)
        held_out = squares + np.square(squares + own - gaps.take(self.outcome, 1)) * (stretch / room / 4)
        np.put_along_axis(held_out, self.outcome[None], stretch**2 * own * self.df / room, 0)
        for code in np.flatnonzero(self.sizes <= 1):  # without its only row, a class is gone
            held_out[code, self.outcome == code] = np.inf
        return np.asarray(held_out * ((self.df - 1) / self.df))

    def held_out_quadratic(self) -> Floats:
        """As `held_out_linear`, plus the log determinant. Only a row's own class changes without it."""
        whiteners, df = self.own_whiteners(), self.sizes - 1
        squares = squared_distances(self.points.values, self.means, whiteners)
        own, stretch, room = self._without_each_row(squares, df)
        less = np.maximum(df - 1, 1e-12)
        volume = (len(self.kept) * np.log(df / less) - np.log(df))[self.outcome] + np.log(room)
        np.put_along_axis(squares, self.outcome[None], stretch**2 * own * less[self.outcome] / room + volume, 0)
        return squares + self.log_determinants(whiteners)[:, None]

    def _without_each_row(self, squares: Floats, df: Floats) -> tuple[Floats, Floats, Floats]:
        """A row's distance from its own mean, how that stretches, and the scatter left in its direction."""
        own = np.take_along_axis(squares, self.outcome[None], 0)[0]
        stretch = np.divide(self.sizes, self.sizes - 1, where=self.sizes > 1, out=np.ones(len(df)))[self.outcome]
        return own, stretch, np.maximum(df[self.outcome] - stretch * own, 1e-9)


def squared_distances(values: Floats, means: Floats, whiteners: Floats) -> Floats:
    """Classes x rows, by each class's own covariance."""
    found = np.empty((len(means), len(values)))

    def fill(start: int) -> None:
        for row, mean, whitener in zip(found, means, whiteners, strict=True):
            whitened = whitener.T @ (values[start : start + _BLOCK] - mean).T
            row[start : start + _BLOCK] = np.einsum("ij,ij->j", whitened, whitened)

    sg.in_parallel(fill, range(0, len(values), _BLOCK), len(values))
    return found
