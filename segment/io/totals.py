"""Totals rows: those whose numbers are the sum, mean or count of the rows they cover. A word alone proves nothing."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.io.numbers import parse_numbers
from segment.io.values import numbers_of

_WORDS = (
    r"(?i)\b((sub ?-?)?totals?|sums?|averages?|avg|means?|count|overall"
    r"|tota(le|al|ux|les)|(gesamt|zwischen)?(summe|ergebnis)|gesamt|suma|somme|moyenne|promedio|mittelwert)\b"
)
_MOST_ROWS_TO_SEARCH = 500_000  # for subtotals, which belong to tables made by hand
_MOST_CANDIDATES = 20_000
_END_ROWS = 20
_MOST_STARTS = 200  # earlier totals after which a nested one may begin
_BEYOND_CHANCE = 10  # a sum of this many values is no row's own value
_MOST_FAILURES = 20

Proof = Literal["", "weak", "sum"]  # a mean or a count can match by chance


class Totals(NamedTuple):
    rows: list[int]
    unproved: str | None = None  # the label of a last row that reads like a total, and is none


def find_totals(frame: pl.DataFrame) -> Totals:
    labels = _candidates(frame) if frame.height > 2 and frame.width > 1 else {}
    if not labels:
        return Totals([])
    ledger, last = _Ledger(frame, list(labels)), frame.height - 1
    rows = ledger.proved(labels, from_below=False) or ledger.proved(labels, from_below=True)
    suspect = last not in rows and list(labels.values()).count(labels.get(last, "")) == 1
    return Totals(sorted(rows), labels.get(last) if suspect else None)


def _candidates(frame: pl.DataFrame) -> dict[int, str]:
    """Rows with a word for a total, and their labels. The label is "" for a last row that only leaves a gap."""
    text = [series for series in frame if series.dtype == pl.String]
    ends = pl.concat([frame.head(2), frame.tail(_END_ROWS)]).select(series.name for series in text)
    at_an_end = {name for name, found in ends.select(pl.all().str.contains(_WORDS).any()).to_dict().items() if found[0]}
    start = 0 if frame.height <= _MOST_ROWS_TO_SEARCH else frame.height - _END_ROWS
    labels: dict[int, str] = {}
    for series in text if at_an_end else text[:3]:
        rows = series.slice(start).str.contains(_WORDS).arg_true() + start
        if len(rows) <= max(2, min(frame.height / 2, _MOST_CANDIDATES)):
            labels |= zip(rows.to_list(), series.gather(rows).to_list(), strict=True)
    *above, last = frame.tail(_END_ROWS).rows()
    if any(cell is None and all(row[j] is not None for row in above) for j, cell in enumerate(last)):
        labels.setdefault(frame.height - 1, "")
    return dict(sorted(labels.items()))


class _Ledger:
    """For each candidate row: its numbers, and every column's running figures down to it."""

    def __init__(self, frame: pl.DataFrame, rows: list[int]) -> None:
        self.height, self.place = frame.height, {row: i for i, row in enumerate(rows)}
        columns = [series for series in frame if series.dtype == pl.String or series.dtype.is_numeric()]
        columns = [series for series in columns if series.gather(rows).cast(pl.String).str.contains(r"\d").any()]
        self.own, self.before = np.zeros((2, len(rows), 5, len(columns)))
        self.whole = np.zeros((5, len(columns)))
        for j, series in enumerate(columns):
            values = numbers_of(parse_numbers(series).values if series.dtype == pl.String else series)
            known = np.isfinite(values)
            values = np.where(known, values, 0)
            figures = np.array([values, known, values != 0, series.is_not_null().to_numpy(), np.ones(len(values))])
            running = figures.cumsum(1)
            self.own[:, :, j], self.whole[:, j] = figures[:, rows].T, running[:, -1]
            self.before[:, :, j] = running[:, rows].T - figures[:, rows].T

    def proved(self, labels: dict[int, str], from_below: bool) -> list[int]:
        """A weak proof counts only if totals close the table, and no row of the same label is an ordinary one."""
        while True:
            proofs = self._proofs(labels, from_below)
            ordinary = {label for row, label in labels.items() if row not in proofs}
            closed = (0 if from_below else self.height - 1) in proofs
            weak = [row for row, proof in proofs.items() if proof == "weak"]
            doubted = {labels[row] for row in weak if labels[row] in ordinary or not closed}
            if not doubted:
                return list(proofs)
            labels = {row: label for row, label in labels.items() if label not in doubted}

    def _proofs(self, labels: dict[int, str], from_below: bool) -> dict[int, Proof]:
        """A total covers the rows back to the start of the table, or to an earlier total."""
        proofs: dict[int, Proof] = {}
        failures, of_totals = Counter[str](), np.zeros_like(self.whole)
        starts = [of_totals]
        for row in sorted(labels, reverse=from_below):
            if failures[labels[row]] > _MOST_FAILURES:
                continue
            own, before = self.own[self.place[row]], self.before[self.place[row]]
            passed = (self.whole - before - own if from_below else before) - of_totals
            covered = passed - np.array([starts[0], *starts[1:][-_MOST_STARTS:]])
            if proof := _proof(own[0], own[1] > 0, covered, bool(labels[row])):
                proofs[row], of_totals = proof, of_totals + own
                starts.append(passed)
            else:
                failures[labels[row]] += 1
        return proofs


def _proof(values: Floats, has_number: Flags, covered: Floats, labelled: bool) -> Proof:
    """`covered` is blocks x figures x columns, for each block of rows that this one might be the total of."""
    if not has_number.any():
        return ""
    values = values[has_number]
    sums, numbers, nonzero, filled, rows = covered[:, :, has_number].transpose(1, 0, 2)
    step = np.array([10.0 ** -len(f"{value:.10f}".rstrip("0").partition(".")[2]) for value in values])
    slack = 1e-9 * np.abs(values) + np.where(np.abs(values) >= 10 * step, step / 2, 0)  # as rounded for display
    is_sum = (np.abs(values - sums) <= np.where(nonzero >= _BEYOND_CHANCE, slack, 1e-9 * np.abs(values))) & (rows > 0)
    is_mean = (np.abs(values - sums / np.maximum(numbers, 1)) <= slack) & (numbers > 0)
    is_count = ((values == rows) | (values == filled)) & (rows > 0)
    if (is_sum & (nonzero >= _BEYOND_CHANCE) & (values != 0)).any():
        return "sum"  # its other numbers may be ratios or weighted means
    return "weak" if labelled and (is_sum | is_mean | is_count).all(1).any() else ""
