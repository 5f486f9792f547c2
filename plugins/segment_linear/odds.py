"""A logistic model's coefficients, as tables and in words."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, figure, listed, percent
from segment_linear.likelihood import Estimate, Logit, softmax
from segment_linear.scatter import INFLATED, inflation
from segment_linear.showing import INTERCEPT, SIGNIFICANT, chi_square_p, contrast, effects_chart

_Z = 1.959963984540054  # standard errors in half of a 95% interval
_RUNAWAY = 1e-3  # a coefficient that still drifts by more has no finite estimate
_LARGE_UNITS = 100  # from this standard deviation on, the odds ratio for one unit prints as 1
_EFFECTS = ("odds_ratio", "low", "high", "delta_p")
_HEADINGS = {
    "term": "Term",
    "estimate": "B",
    "se": "SE",
    "wald": "Wald",
    "p": "p",
    "odds_ratio": "Odds ratio",
    "low": "95% from",
    "high": "to",
    "delta_p": "Delta-P",
}


class Effects:
    """Arrays have a row for each class but the baseline, and a column for the intercept and each kept term."""

    def __init__(self, model: Logit, found: Estimate, classes: list[str], target: str) -> None:
        self.model, self.found, self.classes, self.target = model, found, classes, target
        points, kept, scatter = model.points, found.kept, model.scatter
        self.terms = [INTERCEPT, *(points.names[j] for j in kept)]
        self.columns = ["", *(points.columns[j] for j in kept)]
        self.nominal = np.append(False, ~points.continuous[kept])
        mean, squares = scatter.mean[kept], scatter.squares[kept]
        binary = np.isclose(squares, scatter.n * mean * (1 - mean), rtol=1e-9, atol=0)  # as 0s and 1s spread
        self.change = np.append(1, np.where(binary, 1, np.sqrt(squares / (scatter.n - 1))))  # a typical one

        uncentre = np.eye(len(self.terms))
        uncentre[0, 1:] = -mean
        whole = np.kron(np.eye(len(classes) - 1), uncentre)
        self.estimate = found.coefficients @ uncentre.T
        self.drift = np.abs(found.drift @ uncentre.T) * self.change
        self.unbounded = self.drift > _RUNAWAY
        variance = ((whole @ found.covariance) * whole).sum(1).reshape(self.estimate.shape)
        self.se = np.sqrt(np.where(self.unbounded, np.nan, variance))
        self.wald = np.square(self.estimate / self.se)

    def parts(self) -> list[sg.Sheet | sg.Chart]:
        several = len(self.classes) > 2
        about = (
            f"The odds of {'each outcome' if several else self.classes[1]} against {self.classes[0]}. Delta-P is the "
            "change in probability for one more unit, starting from the overall rate."
        )
        headings = ({"outcome": "Outcome"} if several else {}) | _HEADINGS
        frame, shares = self._coefficients(np.ones(len(self.terms))), ["delta_p"]
        if (large := self.change >= _LARGE_UNITS).any():
            per = np.where(large, 10 ** np.floor(np.log10(self.change)), 1)
            scaled = self._coefficients(per).select(pl.col(_EFFECTS).name.suffix("_per"))
            units = [f"{size:,.0f}" if j else "" for j, size in enumerate(per)] * (len(self.classes) - 1)
            frame = frame.with_columns(pl.Series("per", units), *scaled)
            headings = {name: text for name, text in headings.items() if name not in _EFFECTS} | {"per": "Per"}
            headings |= {f"{name}_per": _HEADINGS[name] for name in _EFFECTS}
            shares.append("delta_p_per")
            about = about.replace("one more unit", "a rise of Per units") + " The odds ratio is for that rise too."
        names = [f"{name}: {term}" if several else term for name in self.classes[1:] for term in self.terms[1:]]
        sizes, margins = ((values * self.change)[:, 1:].ravel() for values in (self.estimate, _Z * self.se))
        return [
            sg.Sheet("coefficients", "Coefficients", frame, about, shares, headings, printed=True),
            sg.Sheet(
                "columns",
                "Tests of whole columns",
                self._column_tests,
                "Whether a column matters, over all its categories and outcomes.",
                headings={"column": "Column", "wald": "Wald", "df": "df", "p": "p"},
                printed=bool((self._column_tests["df"] > 1).any()),
            ),
            effects_chart("Largest effects", "Log odds, for a category or one SD", names, sizes, margins),
        ]

    def _coefficients(self, per: Floats) -> pl.DataFrame:
        """Odds ratios and Petersen's (1985) Delta-P are for a rise of `per` units in each term."""
        slopes = np.where(self.unbounded | (np.arange(len(self.terms)) == 0), np.nan, self.estimate)
        shares = self.model.totals[:, None] / self.model.scatter.n
        delta = (softmax(np.log(shares) + np.pad(self.estimate * per, ((1, 0), (0, 0)))) - shares)[1:]
        with np.errstate(over="ignore"):
            ratio, low, high = (np.exp((slopes + side * _Z * self.se) * per).ravel() for side in (0, -1, 1))
        return sg.frame_of(
            term=self.terms * len(slopes),
            outcome=np.repeat(self.classes[1:], len(self.terms)),
            estimate=self.estimate.ravel(),
            se=self.se.ravel(),
            wald=self.wald.ravel(),
            p=chi_square_p(self.wald.ravel(), 1),
            odds_ratio=ratio,
            low=low,
            high=high,
            delta_p=np.where(np.isnan(slopes), np.nan, delta).ravel(),
        )

    @cached_property
    def _column_tests(self) -> pl.DataFrame:
        names = list(dict.fromkeys(self.columns[1:]))
        tested = [(np.array(self.columns) == name) & ~self.unbounded for name in names]
        wald = np.array([self.found.wald(flags) if flags.any() else np.nan for flags in tested])
        df = np.array([flags.sum() for flags in tested], int)
        return sg.frame_of(column=pl.Series(names, dtype=pl.String), wald=wald, df=df, p=chi_square_p(wald, df))

    def findings(self, references: Mapping[str, str]) -> list[str]:
        """The three clearest effects, each from a different column. Collinear terms would mislead on their own."""
        distinct = np.append(False, inflation(self.model.scatter, self.found.kept) <= INFLATED)
        clearest: dict[str, str] = {}
        for place in np.argsort(-self.wald.ravel(), kind="stable"):
            row, j = divmod(int(place), len(self.terms))
            if distinct[j] and len(clearest) < 3 and chi_square_p(self.wald[row, j], 1) < SIGNIFICANT:
                clearest.setdefault(self.columns[j], self._sentence(row, j, references))
        findings = list(clearest.values())
        if separating := self._separating():
            which = listed(separating, most=4)
            findings.append(f"Some outcomes are told apart without error by {which}; see the notes.")
        return findings

    def _sentence(self, row: int, j: int, references: Mapping[str, str]) -> str:
        column = self.columns[j]
        ratio = float(np.exp(min(self.estimate[row, j] * self.change[j], 700)))  # beyond that, exp overflows
        if ratio >= 2:
            size = f"{ratio:.1f} times as high"
        else:
            size = f"{percent(abs(ratio - 1), 0)} {'higher' if ratio > 1 else 'lower'}"
        unit = "" if self.change[j] == 1 else " (one standard deviation)"
        when = f"when {column} is higher by {figure(self.change[j])}{unit}"
        if self.nominal[j]:
            when = contrast(column, self.terms[j], references)
        outcome = self.classes[row + 1] + (f" rather than {self.classes[0]}" if len(self.classes) > 2 else "")
        return f"Other things equal, the odds of {self.target} = {outcome} are {size} {when}."

    def _separating(self) -> list[str]:
        """The columns that run away fastest. Under complete separation, the others are only dragged along."""
        drift = self.drift[:, 1:].max(0)
        least = 0.2 * drift.max(initial=0) if self._is_complete else _RUNAWAY
        return list(dict.fromkeys(self.columns[j + 1] for j in np.argsort(-drift, kind="stable") if drift[j] > least))

    @property
    def _is_complete(self) -> bool:
        return self.found.log_likelihood > -1e-6 * float(self.model.cases.mean())

    def separation_notes(self) -> list[str]:
        if not (columns := self._separating()):
            return []
        if self._is_complete:
            return [
                f"Complete separation: every row's {self.target} follows from {listed(columns, most=6)}, so no "
                "coefficient has a finite estimate. Leave out what gives the outcome away, or use fewer columns."
            ]
        terms = [self.terms[j + 1] for j in np.flatnonzero(self.unbounded[:, 1:].any(0))]
        return [
            f"Separation in {listed(columns, most=6)}: an outcome never occurs at some values, so there is no "
            f"finite estimate for {listed(terms, most=8)}. Their B shows only a direction, and their tests are "
            "blank; any other coefficients hold. Merge rare categories, or leave those columns out."
        ]
