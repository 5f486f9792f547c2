"""Whether columns suit factor analysis: Kaiser, Meyer and Olkin's measure, and Bartlett's tests."""

from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, format_p, listed
from segment_ordination.extraction import degrees_of_freedom, squared_multiple_correlations

SIGNIFICANT = 0.05
_LEAST_KMO = 0.5
_VERDICTS = (
    (0.8, "suit factor analysis well"),
    (0.7, "suit factor analysis fairly well"),
    (0.6, "suit factor analysis only moderately"),
    (_LEAST_KMO, "barely suit factor analysis"),
    (0, "do not suit factor analysis"),
)


class ChiSquare(NamedTuple):
    chi_square: float
    df: int
    p: float

    def __str__(self) -> str:
        return f"{self.chi_square:,.1f} on {self.df:,} df, {format_p(self.p)}"


def likelihood_ratio(discrepancy: float, cases: float, columns: int, factors: int) -> ChiSquare:
    """Bartlett's (1950) test that these factors are enough. With no factors, it is his test of sphericity."""
    from scipy.special import chdtrc

    statistic = max(0.0, discrepancy) * (cases - 1 - (2 * columns + 5) / 6 - 2 * factors / 3)
    df = degrees_of_freedom(columns, factors)
    return ChiSquare(statistic, df, float(chdtrc(df, statistic)) if df else np.nan)


class Adequacy:
    """KMO is the sum of squared correlations, over that sum plus the sum of squared partial correlations."""

    def __init__(self, correlations: Floats, cases: float, names: tuple[str, ...]) -> None:
        inverse, apart = np.linalg.inv(correlations), ~np.eye(len(names), dtype=bool)
        plain = np.square(correlations).sum(0, where=apart)
        partial = (np.square(inverse) / np.outer(np.diag(inverse), np.diag(inverse))).sum(0, where=apart)
        both = np.maximum(plain + partial, 1e-20)  # a column that correlates with nothing gets 0
        self.names, self.initial = names, squared_multiple_correlations(correlations)
        self.kmo, self.by_column = float(plain.sum() / both.sum()), plain / both
        self.sphericity = likelihood_ratio(-float(np.linalg.slogdet(correlations)[1]), cases, len(names), 0)

    def stats(self) -> dict[str, object]:
        bartlett = {f"bartlett_{name}": value for name, value in self.sphericity._asdict().items()}
        by_column = dict(zip(self.names, self.by_column.tolist(), strict=True))
        return {"kmo": self.kmo, "kmo_by_column": by_column, **bartlett}

    def figures(self) -> dict[str, str]:
        return {"KMO": f"{self.kmo:.3f}", "Bartlett's chi-square": str(self.sphericity)}

    def finding(self) -> str:
        evidence = f"(KMO {self.kmo:.2f}; Bartlett's test, {format_p(self.sphericity.p)})"
        if self.sphericity.p >= SIGNIFICANT:
            return f"The columns do not suit factor analysis: they are not clearly correlated {evidence}."
        verdict = next(words for least, words in _VERDICTS if self.kmo >= least)
        finding = f"The columns {verdict} {evidence}."
        weak = [self.names[j] for j in np.argsort(self.by_column, kind="stable") if self.by_column[j] < _LEAST_KMO]
        if weak and self.kmo >= _LEAST_KMO:
            finding += f" Consider leaving out those with a KMO under {_LEAST_KMO}: {listed(weak, most=6)}."
        return finding

    def sheet(self) -> sg.Sheet:
        frame = sg.frame_of(column=self.names, kmo=self.by_column, initial_communality=self.initial)
        about = (
            f"A column with a KMO under {_LEAST_KMO} has little in common with the rest. The initial communality is "
            "the share of its variance that the other columns explain."
        )
        headings = {"column": "Column", "kmo": "KMO", "initial_communality": "Initial communality"}
        return sg.Sheet("adequacy", "Sampling adequacy", frame, about, headings=headings, appendix=True)
