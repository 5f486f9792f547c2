"""Where to cut: quadratic discriminant analysis of two super-classes, on values scaled to run from 0 to 1."""

import numpy as np

from segment.plugin import Flags, Floats
from segment_quest.cells import Moments, ratio
from segment_quest.selection import NO_VARIANCE, residuals

HAIR = 1e-12  # differences below this are rounding error


def coordinates(counts: Floats) -> Floats:
    """Nodes by categories: the leading discriminant coordinate, from tables of classes by categories.

    For indicator variables it is the first axis of the table's correspondence analysis.
    """
    deviations = residuals(counts)
    strength, axes = np.linalg.eigh(deviations @ deviations.transpose(0, 2, 1))
    scores = ratio(np.einsum("nk,nkc->nc", axes[:, :, -1], deviations), np.sqrt(counts.sum(1)))
    return np.where(strength[:, -1:] > HAIR, scores, np.arange(counts.shape[2]))  # unrelated: any order will do


def super_class(moments: Moments) -> Flags:
    """One of two groups of classes, by 2-means on the class means, starting from the extremes."""
    present, means = moments.n > 0, moments.mean
    low, high = means.min(1, where=present, initial=1), means.max(1, where=present, initial=0)
    alike, lower = high - low <= HAIR, np.zeros_like(present)
    for _ in range(means.shape[1]):
        before, lower = lower, present & (means <= (low + high)[:, None] / 2 + HAIR)
        if (before == lower).all():
            break
        low, high = (ratio((means * group).sum(1), group.sum(1)) for group in (lower, present & ~lower))
    largest = np.arange(means.shape[1]) == moments.n.argmax(1)[:, None]
    return np.where(alike[:, None], largest, lower)


def boundary(moments: Moments, class_weights: Floats) -> Floats:
    """The point where the two super-classes' normal densities, times their shares, are equal.

    Of two such points it is the one nearer the mean of the narrower super-class. If none lies among the values, it is
    midway between the means. NaN where there is only one class.
    """
    first = super_class(moments)
    sides = []
    for group in (first, ~first):
        n, mean, squares = moments.pooled(group)
        variance = ratio(squares, n - 1)
        sides.append(np.stack([(moments.n * group) @ class_weights, mean, variance * (variance > NO_VARIANCE)]))
    swap = sides[0][2] > sides[1][2] * (1 + HAIR)
    (share, mean, variance), (wide_share, wide_mean, wide_variance) = np.where(swap, sides[::-1], sides)
    apart = wide_mean - mean
    towards = np.where(apart < -HAIR, -1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        # With x measured from the narrower mean, (1 - r) x^2 + 2 r apart x = constant. This form of the smaller root
        # keeps its digits when the variances are nearly equal.
        r = variance / wide_variance
        constant = r * apart**2 + variance * (2 * np.log(share / wide_share) - np.log(r))
        root = mean + constant / (r * apart + towards * np.sqrt((r * apart) ** 2 + (1 - r) * constant))
    root = np.where((variance == 0) & (wide_variance > 0), mean + 2 * HAIR * towards, root)
    found = np.where((root >= -HAIR) & (root < 1 - HAIR), root, mean + apart / 2)
    return np.where((moments.n > 0).sum(1) > 1, found, np.nan)
