"""Linear constraints on unknown counts, and the search for the small counts that they pin down."""

import math
from collections import defaultdict

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from disclosure.figures import has_figures, is_blank, span_of

_SCALE = 1000  # lifts "strictly under" clear of the solver's tolerance
_INFEASIBLE = 2


class Form(dict):
    """A sum of unknowns, as each one's coefficient."""

    def __add__(self, other):
        return Form({at: self.get(at, 0) + other.get(at, 0) for at in self | other})

    def __mul__(self, factor):
        return Form({at: factor * value for at, value in self.items()})

    def __sub__(self, other):
        return self + other * -1


def total(forms):
    return sum(forms, Form())


class System:
    """All that a reader knows. The truth serves to check each statement, and to say which counts are small."""

    def __init__(self, min_cell):
        self.min_cell, self.source = min_cell, "known beforehand"
        self.truth, self.whole, self.floors = [], [], []
        self.limits, self.counts = {}, {}
        self.false = []
        self.about = defaultdict(list)  # for each sort of "about" figure, whether it was the true one, rounded

    def unknown(self, truth, whole=True, floor=0):
        self.truth.append(float(truth))
        self.whole.append(whole)
        self.floors.append(floor)
        return Form({len(self.truth) - 1: 1})

    def value(self, form):
        return sum(self.truth[at] * factor for at, factor in form.items())

    def protect(self, name, form):
        if 0 < self.value(form) < self.min_cell:
            self.counts[name] = form

    def check(self, holds):
        if not holds:
            self.false.append(self.source)
        return holds

    def between(self, form, low=-math.inf, high=math.inf):
        if self.check(low - 1e-7 <= self.value(form) <= high + 1e-7):
            key = tuple(sorted(form.items()))
            before = self.limits.get(key, (low, high))
            self.limits[key] = max(low, before[0]), min(high, before[1])

    def count(self, form, text):
        if not is_blank(text):
            self.between(form, *span_of(text)[:2])

    def ratio(self, above, below, text, slack=0, sort=""):
        """An "about" figure may be out by `slack` in its numerator, besides its rounding."""
        if is_blank(text):
            return
        low, high, kind = span_of(text)
        if kind == "about" and self.value(below):
            self.about[sort].append(low <= self.value(above) / self.value(below) <= high)
        self.ratio_between(above, below, low, high, slack * (kind == "about"))

    def ratio_between(self, above, below, low, high, slack=0):
        if low > -math.inf:
            self.between(above - below * low, low=-slack)
        if high < math.inf:
            self.between(above - below * high, high=slack)

    def derived(self, forms, text):
        """A figure that is not linear in the counts. Unless it is marked "about", take it to give them all away."""
        if has_figures(text) and not str(text).lower().startswith("about"):
            for form in forms:
                self.between(form, self.value(form), self.value(form))

    def pinned(self):
        """The small counts whose least and greatest whole values are the same."""
        if not self.counts:
            return []
        rows, (low, high) = self._dense(self.limits), np.array(list(self.limits.values())).T
        known = LinearConstraint(rows * _SCALE, low * _SCALE, high * _SCALE)
        names, forms = list(self.counts), self._dense(self.counts.values())
        truths, free = forms @ self.truth, np.zeros(len(names), bool)
        for i, (form, truth) in enumerate(zip(forms, truths)):
            for ends in (-np.inf, truth - 1), (truth + 1, np.inf):
                if not free[i] and (other := self._solve([known, LinearConstraint(form, *ends)])) is not None:
                    free |= np.abs(forms @ other - truths) > 0.5  # one other table can clear many counts
        return [f"{name} = {truth:g}" for name, truth, moves in zip(names, truths, free) if not moves]

    def _dense(self, forms):
        rows = np.zeros((len(forms), len(self.truth)))
        for row, form in zip(rows, map(dict, forms)):
            row[list(form)] = list(form.values())
        return rows

    def _solve(self, constraints):
        found = milp(
            np.zeros(len(self.truth)), constraints=constraints, integrality=self.whole, bounds=Bounds(self.floors)
        )
        assert found.success or found.status == _INFEASIBLE, found.message
        return found.x
