"""Logarithms of p-values, exact far beyond where the p-values themselves underflow."""

import numpy as np

from segment.base.arrays import Floats

_TINY = 1e-280
_TERMS = 20  # this far out in a tail, the continued fractions have converged long before


def log_chi_square(statistic: Floats, df: Floats) -> Floats:
    """log P(X > statistic); 0 where there are no degrees of freedom.

    Parameters
    ----------
    statistic, df : array
        Of one shape.

    Examples
    --------
    >>> plugin.log_chi_square(np.array([4000.0]), np.array([2.0])).tolist()
    [-2000.0]
    """
    from scipy import special

    found = np.zeros(statistic.shape)
    one, two, more = df == 1, df == 2, df > 2
    found[one] = np.log(2) + special.log_ndtr(-np.sqrt(statistic[one]))  # many times faster than chdtrc
    found[two] = -statistic[two] / 2
    if more.any():
        a, z = df[more] / 2, statistic[more] / 2
        p = special.gammaincc(a, z)
        logs, far = np.log(np.maximum(p, _TINY)), p < _TINY
        if far.any():  # Legendre's continued fraction for the upper incomplete gamma function
            a, z, rest = a[far], z[far], np.zeros(far.sum())
            for k in range(_TERMS, 0, -1):
                rest = k * (k - a) / (z + 2 * k + 1 - a - rest)
            logs[far] = a * np.log(z) - z - special.gammaln(a) - np.log(z + 1 - a - rest)
        found[more] = logs
    return np.minimum(found, 0)


def log_f(statistic: Floats, df1: Floats, df2: Floats) -> Floats:
    """log P(F > statistic); minus infinity for an infinite statistic, and 0 where it cannot be tested.

    Parameters
    ----------
    statistic, df1, df2 : array
        Of one shape. `df1` is the numerator's.

    Examples
    --------
    >>> np.exp(plugin.log_f(np.array([1.0]), np.array([5.0]), np.array([5.0]))).round(3).tolist()
    [0.5]
    """
    from scipy import special

    found = np.where(np.isinf(statistic), -np.inf, 0)
    usual = (statistic > 0) & np.isfinite(statistic) & (df1 > 0) & (df2 > 0)
    f, df1, df2 = statistic[usual], df1[usual], df2[usual]
    p = special.fdtrc(df1, df2, f)
    logs, far = np.log(np.maximum(p, _TINY)), p < _TINY
    if far.any():  # the continued fraction for the incomplete beta function (DLMF 8.17.22)
        a, b, odds = df2[far] / 2, df1[far] / 2, df1[far] * f[far] / df2[far]
        x, rest = 1 / (1 + odds), np.ones(far.sum())
        for m in range(_TERMS, -1, -1):
            rest = 1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / rest
            rest = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / rest
        logs[far] = b * np.log(odds) - (a + b) * np.log1p(odds) - np.log(a * rest) - special.betaln(a, b)
    found[usual] = logs
    return found
