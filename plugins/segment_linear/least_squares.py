"""One least-squares fit, from the scatter of its terms and its outcome."""

from collections.abc import Sequence

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats
from segment_linear.scatter import Scatter, inflation, triangle
from segment_linear.showing import INTERCEPT, two_sided_p


class Line:
    """The scatter's last column is the outcome."""

    def __init__(self, scatter: Scatter) -> None:
        self.scatter, self.kept = scatter, scatter.independent(range(len(scatter.mean) - 1))
        whitener, outcome = scatter.whitener(self.kept), scatter.root[:, -1]
        basis = scatter.root @ whitener
        effects = outcome @ basis
        self.whitener, self.centre, self.level = whitener[:-1], scatter.mean[:-1], float(scatter.mean[-1])
        self.slopes = self.whitener @ effects
        self.df = scatter.n - len(self.kept) - 1
        self.explained = float(effects @ effects)
        self.residual = float(np.square(outcome - basis @ effects).sum())

    @property
    def variance(self) -> float:
        return self.residual / self.df

    @property
    def r2(self) -> float:
        total = self.explained + self.residual
        return self.explained / total if total else np.nan

    @property
    def margin(self) -> float:
        """The half width of a 95% interval, in standard errors."""
        from scipy.special import stdtrit

        return float(stdtrit(self.df, 0.975))

    def f_test(self, squares: float, df: float) -> tuple[float, float]:
        """F and p for a sum of squares, against this line's residuals."""
        return f_test(squares, df, self.residual, self.df)

    def overall_test(self) -> tuple[float, float]:
        """F and p for all the terms together."""
        return self.f_test(self.explained, len(self.kept))

    def squares_of(self, terms: Sequence[int]) -> float:
        """What the residual sum of squares would gain without these terms."""
        if len(terms) == 1:
            return float(self.slopes[terms[0]] ** 2 / np.square(self.whitener[terms[0]]).sum())
        root = triangle(self.whitener[terms].T)  # root' root is their slopes' covariance, over the residual variance
        return float(np.square(np.linalg.solve(root.T, self.slopes[terms])).sum())

    def leverage(self, values: Floats) -> Floats:
        return np.asarray(1 / self.scatter.n + np.square((values - self.centre) @ self.whitener).sum(1))

    def coefficients(self, names: Sequence[str]) -> pl.DataFrame:
        kept, squares = self.kept, self.scatter.squares
        estimate = np.append(self.level - self.centre @ self.slopes, self.slopes[kept])
        unscaled = np.append(self.leverage(np.zeros((1, len(names)))), np.square(self.whitener[kept]).sum(1))
        se = np.sqrt(self.variance * unscaled)
        with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit, or a constant outcome
            t, beta = estimate / se, self.slopes[kept] * np.sqrt(squares[kept] / squares[-1])
        return sg.frame_of(
            term=[INTERCEPT, *(names[j] for j in kept)],
            estimate=estimate,
            se=se,
            beta=np.append(np.nan, beta),
            t=t,
            p=two_sided_p(t, self.df),
            low=estimate - self.margin * se,
            high=estimate + self.margin * se,
            vif=np.append(np.nan, inflation(self.scatter, kept)),
        )


def f_test(squares: float, df: float, residual: float, residual_df: float) -> tuple[float, float]:
    from scipy.special import fdtrc

    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.float64(squares) * residual_df / (df * residual) if df > 0 else np.nan
    return float(f), float(fdtrc(df, residual_df, f))
