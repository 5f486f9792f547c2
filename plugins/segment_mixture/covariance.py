"""The 14 covariance models of Celeux and Govaert (1995), by mclust's names.

A class's covariance is volume * axes @ diag(shape) @ axes.T. The letters say whether volume, shape and axes are Equal
across the classes, Variable, or the Identity. Arrays lead with runs x classes. Where the maximum has no closed form,
a few rounds improve on the current covariances, which is all that EM needs.
"""

import numpy as np

from segment.plugin import Floats
from segment_mixture.normal_kernels import rotate_axes

MODELS = ("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV")
ALIASES = {"spherical": "VII", "diag": "VVI", "tied": "EEE", "full": "VVV"}
_ROUNDS = 2


def has_correlations(model: str) -> bool:
    return model[2] != "I"


def in_words(model: str) -> str:
    volume, shape, axes = ({"E": "equal", "V": "varying", "I": ""}[letter] for letter in model)
    if not shape:
        return f"spheres of {volume} volume"
    turned = f"{axes} orientation" if axes else "no correlation"
    return f"{volume} volume, {shape} shape and {turned}"


def free_parameters(model: str, k: int, d: int) -> int:
    volumes, shapes, orientations = ({"I": 0, "E": 1, "V": k}[letter] for letter in model)
    return volumes + shapes * (d - 1) + orientations * d * (d - 1) // 2


def least_cases(model: str, d: int) -> float:
    """With fewer, a class can fit its own covariance to a chance alignment of points."""
    if model[2] == "V":
        return d + 5
    return 5 if "V" in model else 0.5


def best_variances(model: str, squares: Floats, sizes: Floats, volumes: Floats) -> Floats:
    """Along given axes, from the sums of `squares` along them. `volumes` are the current ones, up to a factor."""
    n = sizes.sum(1, keepdims=True)
    match model[:2]:
        case "EI":
            found = squares.mean(2, keepdims=True).sum(1, keepdims=True) / n
        case "VI":
            found = squares.mean(2, keepdims=True) / sizes
        case "EE":
            found = squares.sum(1, keepdims=True) / n
        case "EV":
            own = np.exp(np.log(squares).mean(2, keepdims=True))
            found = squares / own * own.sum(1, keepdims=True) / n
        case "VE":
            for _ in range(_ROUNDS):
                shape = (squares / volumes).sum(1, keepdims=True)
                volumes = (squares / shape).mean(2, keepdims=True) / sizes
            found = volumes * shape
        case _:
            found = squares / sizes
    return np.asarray(found + np.zeros(squares.shape))


def best_covariances(model: str, scatter: Floats, sizes: Floats, current: Floats) -> Floats:
    """For the models with correlations, from each class's sums of products about its mean."""
    n, d = sizes.sum(1, keepdims=True)[..., None], scatter.shape[-1]
    volumes = _diagonal(current).sum(2, keepdims=True)  # in proportion, wherever the shapes are equal
    match model:
        case "VVV":
            return scatter / sizes[..., None]
        case "EEE":
            return np.broadcast_to(scatter.sum(1, keepdims=True) / n, scatter.shape)
        case "EVV":
            own = np.exp(np.linalg.slogdet(scatter)[1] / d)[..., None, None]
            return np.asarray(scatter / own * own.sum(1, keepdims=True) / n)
        case "EEV" | "VEV":
            squares, axes = np.linalg.eigh(scatter)
        case "VEE":
            axes = np.linalg.eigh((scatter / volumes[..., None]).sum(1, keepdims=True))[1]
            squares = _diagonal(axes.mT @ scatter @ axes)
        case _:
            squares, axes = _common_axes(model, scatter, sizes, current)
    return np.asarray(axes * best_variances(model, squares, sizes, volumes)[:, :, None] @ axes.mT)


def _common_axes(model: str, scatter: Floats, sizes: Floats, current: Floats) -> tuple[Floats, Floats]:
    # The current covariances share their axes with any sum of them. A start, where all are alike, has none yet.
    is_start = (current == current[:, :1]).all((1, 2, 3), keepdims=True)
    uneven = np.sqrt(np.arange(1.0, 1 + scatter.shape[1]))[:, None, None]  # lest mirror images sum to a sphere
    axes = np.linalg.eigh(np.where(is_start, scatter, current * uneven).sum(1, keepdims=True))[1]
    turned = axes.mT @ scatter @ axes
    for _ in range(_ROUNDS):
        rotate_axes(turned, best_variances(model, _diagonal(turned), sizes, sizes), axes[:, 0])
    return _diagonal(turned), axes


def _diagonal(matrices: Floats) -> Floats:
    return matrices.diagonal(0, -2, -1)
