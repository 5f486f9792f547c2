"""Totals rows: those whose numbers are the sum, mean or count of the rows they cover. A word alone proves nothing."""

import re
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.io.numbers import parse_numbers
from segment.io.values import numbers_of

_WORDS = (
    r"(?i)\b(\w*tota+l(e|es|s|summa)?|totaux|(gesamt|zwischen)?(summe|ergebnis)|sums?|summa|suma|somme|gesamt|overall"
    r"|all|averages?|avg|means?|moyenne|promedio|mittelwert|count|median|min(imum)?|max(imum)?|sd|std ?dev)\b"
)
_MOST_ROWS_TO_SEARCH = 500_000  # for subtotals, which belong to tables made by hand
_MOST_CANDIDATES = 20_000
_END_ROWS = 20
_MOST_STARTS = 200  # earlier totals after which a nested one may begin
_BEYOND_CHANCE = 10  # a sum of this many values, larger than any, is no row's own value
_MOST_FAILURES = 20

Proof = Literal["", "weak", "sum"]  # a mean or a count can match by chance


class Totals(NamedTuple):
    rows: list[int]
    unproved: list[str]  # the labels of rows that look like totals, and are not shown to be


class _Candidate(NamedTuple):
    label: str  # "" for a row that only leaves the gaps of a total
    has_gaps: bool  # it is blank where the other rows are full
    plain: bool  # it says no more than what it totals


def find_totals(frame: pl.DataFrame) -> Totals:
    labels = _labels(frame) if frame.height > 2 and frame.width > 1 else {}
    if not labels:
        return Totals([], [])
    candidates, ledger = _candidates(frame, labels), _Ledger(frame, list(labels))
    rows = ledger.proved(candidates, from_below=False) or ledger.proved(candidates, from_below=True)
    uses, proved = Counter(labels.values()), set(rows)
    left = [(row, each) for row, each in candidates.items() if row not in proved and each.label]
    odd = [each.label for row, each in left if uses[each.label] == 1 and (each.has_gaps or row == frame.height - 1)]
    return Totals(sorted(rows), odd)


def _labels(frame: pl.DataFrame) -> dict[int, str]:
    """Rows with a word for a total; and, labelled "", those that leave the same gaps as the last row."""
    text = [series for series in frame if series.dtype == pl.String]
    ends = pl.concat([frame.head(2), frame.tail(_END_ROWS)])
    at_an_end = any(ends.select(pl.col(pl.String).str.contains(_WORDS).any()).row(0)) if text else False
    start = 0 if frame.height <= _MOST_ROWS_TO_SEARCH else frame.height - _END_ROWS
    most, labels = max(2, min(frame.height / 2, _MOST_CANDIDATES)), dict[int, str]()
    for series in text if at_an_end else text[:3]:
        if len(rows := series.slice(start).str.contains(_WORDS).arg_true() + start) <= most:
            labels |= zip(rows.to_list(), series.gather(rows).to_list(), strict=True)
    if gaps := [series for series in frame if series[-1] is None and series.null_count() <= max(1, most / 5)]:
        alike = np.flatnonzero(np.all([series.is_null().to_numpy() for series in gaps], axis=0))
        labels = dict.fromkeys(alike.tolist(), "") | labels
    return dict(sorted(labels.items()))


def _candidates(frame: pl.DataFrame, labels: dict[int, str]) -> dict[int, _Candidate]:
    rows = np.array(list(labels))
    own = frame[rows]
    full = [series.name for series in frame if series.null_count() == own[series.name].null_count()]
    has_gaps = np.any([np.zeros(len(rows), bool), *(own[name].is_null().to_numpy() for name in full)], axis=0)
    keys = pl.Series(list(labels.values())).str.replace_all(_WORDS + r"|(?i)\b(grand|sub)\b", "").str.strip_chars(" :-")
    neighbours = frame[abs(rows - 1)].rows(), frame[np.where(rows + 1 < frame.height, rows + 1, rows - 1)].rows()
    found = {}
    for (row, label), cells, gaps, key, above, below in zip(
        labels.items(), own.rows(), has_gaps.tolist(), keys, *neighbours, strict=True
    ):
        group = {str(cell).strip() for cell in (*above, *below)} - {label}
        words = [
            cell.strip() for cell in cells if isinstance(cell, str) and cell != label and not re.search(r"\d", cell)
        ]
        found[row] = _Candidate(label, gaps, set(words) <= group | {"", "-"} and (gaps or not key or key in group))
    return found


class _Ledger:
    """For each candidate row: its numbers, and every column's running figures down to it."""

    def __init__(self, frame: pl.DataFrame, rows: list[int]) -> None:
        self.height, self.place = frame.height, {row: i for i, row in enumerate(rows)}
        columns = [series for series in frame if series.dtype == pl.String or series.dtype.is_numeric()]
        columns = [series for series in columns if series.gather(rows).cast(pl.String).str.contains(r"\d").any()]
        self.own, self.before = np.zeros((2, len(rows), 5, len(columns)))
        self.whole, self.largest = np.zeros((5, len(columns))), np.zeros(len(columns))
        for j, series in enumerate(columns):
            values = numbers_of(parse_numbers(series).values if series.dtype == pl.String else series)
            known = np.isfinite(values)
            values = np.where(known, values, 0)
            figures = np.array([values, known, values != 0, series.is_not_null().to_numpy(), np.ones(len(values))])
            running, self.largest[j] = figures.cumsum(1), np.abs(np.delete(values, rows)).max(initial=0)
            self.own[:, :, j], self.whole[:, j] = figures[:, rows].T, running[:, -1]
            self.before[:, :, j] = running[:, rows].T - figures[:, rows].T

    def proved(self, candidates: dict[int, _Candidate], from_below: bool) -> list[int]:
        """A weak proof counts only if such rows close the table, and no row of the same label is an ordinary one."""
        while True:
            proofs = self._proofs(candidates, from_below)
            ordinary = {each.label for row, each in candidates.items() if row not in proofs}
            end = 0 if from_below else self.height - 1
            closed = end in proofs or (end in candidates and candidates[end].has_gaps and candidates[end].label)
            weak = [candidates[row].label for row, proof in proofs.items() if proof == "weak"]
            if not (doubted := {label for label in weak if label in ordinary or not closed}):
                return list(proofs)
            candidates = {row: each for row, each in candidates.items() if each.label not in doubted}

    def _proofs(self, candidates: dict[int, _Candidate], from_below: bool) -> dict[int, Proof]:
        """A total covers the rows back to the start of the table, or to an earlier row that is, or looks like, one."""
        proofs: dict[int, Proof] = {}
        failures, of_totals = Counter[str](), np.zeros_like(self.whole)
        starts = [of_totals]
        for row, (label, has_gaps, plain) in sorted(candidates.items(), reverse=from_below):
            if failures[label] > _MOST_FAILURES:
                continue
            own, before = self.own[self.place[row]], self.before[self.place[row]]
            passed = (self.whole - before - own if from_below else before) - of_totals
            covered = passed - np.array([starts[0], *starts[1:][-_MOST_STARTS:]])
            if proof := _proof(own[0], own[1] > 0, self.largest, covered, bool(label) and plain):
                proofs[row], of_totals = proof, of_totals + own
                starts.append(passed)
            else:
                failures[label] += 1
                starts += [passed + own] * has_gaps
        return proofs


def _proof(values: Floats, has_number: Flags, largest: Floats, covered: Floats, may_be_weak: bool) -> Proof:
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
    explained = (is_sum | is_mean | is_count).mean(1)
    beyond_chance = is_sum & (nonzero >= _BEYOND_CHANCE) & (np.abs(values) > largest[has_number])
    if (beyond_chance.any(1) & (explained >= 0.5)).any():
        return "sum"  # its other numbers may be ratios or weighted means
    return "weak" if may_be_weak and (explained == 1).any() else ""
