"""Canonical discriminant functions: the eigenvectors of W^-1 B, scaled to a pooled variance of 1."""

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats
from segment_linear.groups import Groups
from segment_linear.showing import INTERCEPT, MOST_POINTS, chi_square_p, counts_of, matrix_frame

_HEADINGS = {
    "function": "Function",
    "eigenvalue": "Eigenvalue",
    "share": "Of variance",
    "canonical_correlation": "Canonical r",
    "wilks_lambda": "Wilks' lambda",
    "chi_square": "Chi-square",
    "df": "df",
    "p": "p",
}


class Functions:
    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        kept, within = groups.kept, groups.within
        self.terms = [groups.points.names[j] for j in kept]
        offsets, size = groups.means - within.mean, min(len(kept), len(groups.sizes) - 1)
        between = np.sqrt(groups.sizes / groups.df)[:, None] * offsets @ groups.whitener
        _, singular, vectors = np.linalg.svd(between, full_matrices=False)
        self.eigenvalues, raw = np.square(singular[:size]), groups.whitener @ vectors[:size].T
        spread = np.sqrt(within.squares / groups.df)[:, None]
        standardized = raw * spread
        largest = standardized[np.abs(standardized).argmax(0), np.arange(size)]
        self.raw = raw * np.sign(largest)  # a function's sign is arbitrary, so its largest weight is made positive
        self.standardized = (self.raw * spread)[kept]
        self.structure = (within.root.T @ (within.root @ self.raw))[kept] / groups.df / spread[kept]
        self.centroids = offsets @ self.raw
        self.names = [f"function_{j + 1}" for j in range(size)]

    def tests(self) -> pl.DataFrame:
        """Bartlett's test of each function together with those after it."""
        p, k, before = len(self.terms), len(self.groups.sizes), np.arange(len(self.names))
        logs = np.log1p(self.eigenvalues)[::-1].cumsum()[::-1]
        chi_square, df = (self.groups.n - 1 - (p + k) / 2) * logs, (p - before) * (k - 1 - before)
        return sg.frame_of(
            function=before + 1,
            eigenvalue=self.eigenvalues,
            share=self.eigenvalues / (self.eigenvalues.sum() or 1),
            canonical_correlation=np.sqrt(self.eigenvalues / (1 + self.eigenvalues)),
            wilks_lambda=np.exp(-logs),
            chi_square=chi_square,
            df=df,
            p=chi_square_p(chi_square, df),
        )

    def parts(self, priors: Floats) -> list[sg.Sheet | sg.Chart]:
        groups, names = self.groups, self.names
        raw = np.vstack([-groups.within.mean @ self.raw, self.raw[groups.kept]])
        centroids = sg.frame_of(
            **{"class": list(groups.classes)},
            n=counts_of(groups.sizes),
            prior=priors,
            **dict(zip(names, self.centroids.T, strict=True)),
        )
        return [
            sg.Sheet(
                "functions",
                "Discriminant functions",
                self.tests(),
                "Wilks' lambda tests a function together with those after it.",
                ["share"],
                _HEADINGS,
                printed=True,
            ),
            sg.Sheet(
                "standardized",
                "Standardized coefficients",
                matrix_frame("term", self.terms, names, self.standardized),
                "Each term's weight, for a change of one pooled standard deviation.",
                printed=True,
            ),
            sg.Sheet(
                "structure",
                "Structure coefficients",
                matrix_frame("term", self.terms, names, self.structure),
                "Each term's correlation with the function, within the classes.",
                printed=True,
            ),
            sg.Sheet("centroids", "Centroids", centroids, "Mean scores.", ["prior"], printed=True, counts=["n"]),
            sg.Sheet(
                "coefficients",
                "Unstandardized coefficients",
                sg.frame_of(
                    term=[INTERCEPT, *self.terms] * len(names),
                    function=np.repeat(np.arange(len(names)) + 1, len(raw)),
                    estimate=raw.T.ravel(),
                ),
                appendix=True,
            ),
            self._equal_means(),
            self._map() if len(names) > 1 else self._histogram(),
        ]

    def _equal_means(self) -> sg.Sheet:
        from scipy.special import fdtrc

        groups, df = self.groups, len(self.groups.sizes) - 1
        between = groups.sizes @ np.square(groups.means - groups.within.mean)
        ratio = between[groups.kept] / groups.within.squares[groups.kept]
        f = ratio * groups.df / df
        frame = sg.frame_of(term=self.terms, wilks_lambda=1 / (1 + ratio), f=f, p=fdtrc(df, groups.df, f))
        return sg.Sheet("equal_means", "Tests of equal means", frame, "Each term on its own.", appendix=True)

    def _map(self) -> sg.Chart:
        groups, rows = self.groups, sg.sample_rows(len(self.groups.points), MOST_POINTS)
        scores = (groups.points.values[rows] - groups.within.mean) @ self.raw[:, :2]
        series = [
            sg.Series(name, *scores[groups.outcome[rows] == code].T.tolist())
            for code, name in enumerate(groups.classes)
        ]
        x, y = self.centroids[:, :2].T.tolist()
        series.append(sg.Series("Centroids", x, y, colour=-1, labels=groups.classes))
        return sg.Chart("scores", "Scores", "points", series, "Function 1", "Function 2", equal=True, rows=True)

    def _histogram(self) -> sg.Chart:
        groups, rows = self.groups, sg.sample_rows(len(self.groups.points), 20_000)
        scores = (groups.points.values[rows] - groups.within.mean) @ self.raw[:, 0]
        cases = groups.points.cases[rows]
        edges = np.histogram_bin_edges(scores, 20)
        middles, series = ((edges[1:] + edges[:-1]) / 2).tolist(), []
        for code, name in enumerate(groups.classes):
            counts = np.histogram(scores, edges, weights=cases * (groups.outcome[rows] == code))[0]
            series.append(sg.Series(name, middles, (counts / (counts.sum() or 1)).tolist()))
        return sg.Chart("scores", "Scores", "lines", series, "Function 1", "Share of the class", percent="y", rows=True)
