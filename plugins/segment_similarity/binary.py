"""Coefficients over a (present in both rows), b and c (in one only) and d (in neither)."""

from collections.abc import Callable

import numpy as np

import segment as sg
from segment.plugin import Floats

_FORMULAS: dict[str, tuple[str, Callable[..., Floats]]] = {
    "simple_matching": ("(a + d) / (a + b + c + d)", lambda a, b, c, d: (a + d) / (a + b + c + d)),
    "russell_rao": ("a / (a + b + c + d)", lambda a, b, c, d: a / (a + b + c + d)),
    "jaccard": ("a / (a + b + c)", lambda a, b, c, d: a / (a + b + c)),
    "dice": ("2a / (2a + b + c)", lambda a, b, c, d: 2 * a / (2 * a + b + c)),
    "rogers_tanimoto": ("(a + d) / (a + d + 2(b + c))", lambda a, b, c, d: (a + d) / (a + d + 2 * (b + c))),
    "sokal_sneath": ("a / (a + 2(b + c))", lambda a, b, c, d: a / (a + 2 * (b + c))),
    "hamann": ("(a + d - b - c) / (a + b + c + d)", lambda a, b, c, d: (a + d - b - c) / (a + b + c + d)),
    "ochiai": ("a / sqrt((a + b)(a + c))", lambda a, b, c, d: a / np.sqrt((a + b) * (a + c))),
    "kulczynski2": ("(a / (a + b) + a / (a + c)) / 2", lambda a, b, c, d: (a / (a + b) + a / (a + c)) / 2),
    "phi": (
        "(ad - bc) / sqrt((a + b)(c + d)(a + c)(b + d))",
        lambda a, b, c, d: (a * d - b * c) / np.sqrt((a + b) * (c + d) * (a + c) * (b + d)),
    ),
    "yule_q": ("(ad - bc) / (ad + bc)", lambda a, b, c, d: (a * d - b * c) / (a * d + b * c)),
}

MEASURES = [
    sg.Measure(name, formula, f"Binary similarity: {text}", takes="indicators", similarity=True)
    for name, (text, formula) in _FORMULAS.items()
]
