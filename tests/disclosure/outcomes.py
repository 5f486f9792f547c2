"""The unknowns behind groups of rows (nodes or bins), and what each column of an outcome says about them.

A new outcome is a subclass of `Outcome`, with a `_read_<column>` method for each column that it prints.
"""

import math
import re

import numpy as np
import polars as pl
from scipy.stats import norm

from disclosure.figures import UnreadError, is_blank, span_of, value_of
from disclosure.solving import total

# The widest band is 2N cases, so a stand-in is at most that far from the truth in each leaf, bin or cluster.
ABOUT_CASES = 2


class Outcome:
    """Rows with no target. `groups` gives each entry's parts: a node's leaves, say. `None` stands for all of them."""

    def __init__(self, system, name, groups, part, data, weight=None, strata=None):
        self.system, self.part = system, np.asarray(part)
        self.groups = groups | {None: sorted({each for parts in groups.values() for each in parts})}
        self.weights = data[weight].to_numpy() if weight else np.ones(len(part))
        self.weighted, self.strata = bool(weight), strata or {"": np.ones(len(part), bool)}
        self.cases, self.masses = {}, {}
        for key in ((part, stratum) for part in self.groups[None] for stratum in self.strata):
            rows = (self.part == key[0]) & self.strata[key[1]]
            self.cases[key] = self.masses[key] = system.unknown(rows.sum())
            if weight:  # a reader may know how light and how heavy a row can be
                self.masses[key] = system.unknown(self.weights[rows].sum(), whole=False)
                system.ratio_between(self.masses[key], self.cases[key], self.weights.min(), self.weights.max())
        for entry in self.groups:
            for stratum in {None, *(strata or ())}:
                system.protect(
                    f"{name} {'all' if entry is None else entry}, {stratum or 'size'}", self.n(entry, stratum)
                )

    def parts(self, entry):
        """A list of entries stands for their sum."""
        return [part for each in (entry if isinstance(entry, list) else [entry]) for part in self.groups[each]]

    def _sum(self, cells, entry, stratum):
        return total(cells[part, each] for part in self.parts(entry) for each in self.strata if stratum in (None, each))

    def n(self, entry, stratum=None):
        return self._sum(self.cases, entry, stratum)

    def mass(self, entry, stratum=None):
        return self._sum(self.masses, entry, stratum)

    def cells(self, entries=None):
        return [self.n(entry, stratum) for entry in entries or self.groups for stratum in self.strata]

    def slack(self, entry):
        return ABOUT_CASES * self.system.min_cell * len(self.parts(entry)) * self.weights.max()

    def read(self, entry, column, text, row=None):
        if not (method := getattr(self, f"_read_{column}", None)):
            raise UnreadError(f"the column {column!r}")
        if not is_blank(text):
            method(entry, text, row)

    def _read_n(self, entry, text, row):
        self.system.count(self.n(entry), text)

    def _read_share(self, entry, text, row):
        self.system.ratio(self.mass(entry), self.mass(None), text, self.slack(entry), "share")

    def _read_estimate(self, entry, text, row):
        self.system.ratio(self.score(entry), self.mass(entry), text, self.slack(entry), "estimate")

    def _read_low(self, entry, text, row):
        self.system.ratio_between(self.score(entry), self.mass(entry), span_of(text).low - 1e-9, math.inf)

    def _read_high(self, entry, text, row):
        self.system.ratio_between(self.score(entry), self.mass(entry), -math.inf, span_of(text).high + 1e-9)

    def _read_bar(self, entry, text, row):
        """Its length is the estimate's place between the lowest and the highest, which the key gives only roughly."""

    def mixed(self, entry):
        self.system.between(self.n(entry), low=2)

    def pure(self, entry):
        """Equal amounts say nothing of how many there are."""


class Amounts(Outcome):
    """Each part's sum is unknown too. Means then tie sizes together, the more so if the amounts are whole."""

    def __init__(self, system, name, groups, part, data, target, weight=None):
        super().__init__(system, name, groups, part, data, weight)
        values = data[target].to_numpy() * self.weights
        self.sd = data[target].std()
        whole = data[target].dtype.is_integer() and not weight
        self.sums = {p: system.unknown(values[self.part == p].sum(), whole, -np.inf) for p in self.groups[None]}

    def score(self, entry):
        return total(self.sums[part] for part in self.parts(entry))

    def _read_estimate(self, entry, text, row):
        """A mean that is "about" so much is out by no more than as many typical cases would move it."""
        self.system.ratio(self.score(entry), self.mass(entry), text, self.slack(entry) * max(self.sd, 1), "estimate")

    _read_mean = _read_prediction = _read_estimate

    def _read_sd(self, entry, text, row):
        """It brings an unknown of its own, the sum of squares."""


class Classes(Outcome):
    def __init__(self, system, name, groups, part, data, target, weight=None, classes=(), event=None):
        """Without an `event` the classes are ordered, and scored from 1."""
        strata = {each: (data[target] == each).to_numpy() for each in classes}
        super().__init__(system, name, groups, part, data, weight, strata)
        self.event, self.scores = event, {each: each == event if event else i + 1 for i, each in enumerate(classes)}

    def score(self, entry):
        return total(self.mass(entry, each) * score for each, score in self.scores.items())

    def read(self, entry, column, text, row=None):
        prefix, _, name = column.rpartition("_")
        if name not in self.strata:
            super().read(entry, column, text, row)
        elif prefix == "n":
            self.system.count(self.n(entry, name), text)
        elif prefix in ("", "p"):
            self.system.ratio(self.mass(entry, name), self.mass(entry), text)
        else:
            raise UnreadError(f"the column {column!r}")

    _read_rate = _read_mean_score = Outcome._read_estimate

    def _read_events(self, entry, text, row):
        self.system.count(self.n(entry, self.event), text)

    def _read_gain(self, entry, text, row):
        self.system.ratio(self.score(entry), self.score(None), text, self.slack(entry), "gain")

    def _read_bar(self, entry, text, row):
        first = self.event or next(iter(self.strata))
        self.system.ratio(self.mass(entry, first), self.mass(entry), f"about {text}", self.slack(entry), "bar")

    def _read_prediction(self, entry, text, row):
        for other in self.strata:
            self.system.between(self.mass(entry, text) - self.mass(entry, other), low=0)

    def _read_correct(self, entry, text, row):
        """The share of the commonest class: no class has more, and the predicted one has just that."""
        for each in self.strata:
            self.system.ratio_between(self.mass(entry, each), self.mass(entry), -math.inf, span_of(text).high)
        if not is_blank(row["prediction"]):
            self.system.ratio(self.mass(entry, row["prediction"]), self.mass(entry), text)

    def _by_trial(self, entry, row, figure, low, high):
        """Where the size is printed, a reader can try every number of events in a formula."""
        if self.event and not self.weighted and not is_blank(row["n"]) and span_of(row["n"]).kind == "exact":
            n = round(self.system.value(self.n(entry)))
            with np.errstate(all="ignore"):
                values = figure(np.arange(n + 1.0), n)
            fits = np.flatnonzero((low - 1e-9 <= values) & (values <= high + 1e-9))
            if self.system.check(len(fits)):
                self.system.between(self.n(entry, self.event), fits[0], fits[-1])

    def _end(self, entry, text, row, sign):
        def wilson(events, n, z=norm.ppf(0.975)):  # noqa: B008
            return (events + z * z / 2 + sign * z * np.sqrt(events * (n - events) / n + z * z / 4)) / (n + z * z)

        ends = span_of(text)[:2]
        if isinstance(text, str) and "." not in text:  # whole percents: the widest interval of any, rounded outwards
            ends = (value_of(text), 1) if sign < 0 else (0, value_of(text))
        self._by_trial(entry, row, wilson, *ends)

    def _read_low(self, entry, text, row):
        super()._read_low(entry, text, row)
        self._end(entry, text, row, -1)

    def _read_high(self, entry, text, row):
        super()._read_high(entry, text, row)
        self._end(entry, text, row, 1)

    def _evidence(self, entry, text, row, formula):
        cases, events = (self.system.value(self.n(None, each)) for each in (None, self.event))

        def figure(own, n):
            sides = ((n - own, cases - events), (own, events))
            shares = (np.where(k > 0, k, np.minimum(n * total / cases, 1) / 2) / total for k, total in sides)
            return formula(*shares) * np.minimum(n / 30, 1)

        if min(events, cases - events) >= max(self.system.min_cell, 3):  # or else the totals are masked too
            self._by_trial(entry, row, figure, *span_of(text)[:2])

    def _read_woe(self, entry, text, row):
        self._evidence(entry, text, row, lambda others, events: np.log(others / events))

    def _read_iv(self, entry, text, row):
        self._evidence(entry, text, row, lambda others, events: (others - events) * np.log(others / events))

    def mixed(self, entry):
        for each in self.strata:
            self.system.between(self.n(entry) - self.n(entry, each), low=1)

    def pure(self, entry):
        """Which class it is, the same box says."""
        only = max(self.strata, key=lambda each: self.system.value(self.n(entry, each)))
        self.system.between(self.n(entry) - self.n(entry, only), high=0)


class Times(Classes):
    """Nobody is censored before the horizon, which is the worst case: the rate is then a plain share of the cases."""

    def __init__(self, system, name, groups, part, data, target, weight=None, horizon=0):
        ending = pl.when(pl.col(target) == "no").then(pl.lit("stayed")).when(pl.col("months") <= horizon)
        data = data.with_columns(ending.then(pl.lit("early")).otherwise(pl.lit("late")).alias(target))
        super().__init__(system, name, groups, part, data, target, weight, ["early", "late", "stayed"], "early")

    def _read_events(self, entry, text, row):
        self.system.count(self.n(entry) - self.n(entry, "stayed"), text)

    _read_events_ever = _read_events

    def _read_median(self, entry, text, row):
        """It is a time, and there is one only if half have left."""
        if span_of(text).kind == "exact":
            self.system.between(self.mass(entry) - self.mass(entry, "stayed") * 2, low=0)

    _read_median_time = _read_median

    def mixed(self, entry):
        self.system.between(self.n(entry) - self.n(entry, "stayed"), low=1)

    def pure(self, entry):
        self.system.between(self.n(entry) - self.n(entry, "stayed"), high=0)


class Effects(Outcome):
    def __init__(self, system, name, groups, part, data, target, weight=None):
        arms = {"treated": data["called"] == "yes", "control": data["called"] == "no"}
        strata = {
            (arm, y): (rows & (data[target] == y)).to_numpy() for arm, rows in arms.items() for y in ("no", "yes")
        }
        super().__init__(system, name, groups, part, data, weight, strata)

    def _arm(self, entry, arm):
        return self.n(entry, (arm, "no")) + self.n(entry, (arm, "yes"))

    def read(self, entry, column, text, row=None):
        """In a table, "Treated" is a count; in a box, it is a rate."""
        arm, _, figure = column.replace("controls", "control").partition("_")
        if arm not in ("treated", "control") or is_blank(text):
            super().read(entry, "n" if is_blank(text) else column, text, row)
        elif figure == "rate" or str(text).endswith("%"):
            self.system.ratio(self.n(entry, (arm, "yes")), self._arm(entry, arm), text)
        else:
            self.system.count(self._arm(entry, arm), text)

    def _read_estimate(self, entry, text, row):
        """A difference of two shares is not linear. A range must hold it, and an exact one gives every cell away."""
        text = re.sub(r"\+?(.*) points", r"\1%", text) if isinstance(text, str) else text
        treated, control = (
            self.system.value(self.n(entry, (arm, "yes"))) / self.system.value(self._arm(entry, arm))
            for arm in ("treated", "control")
        )
        low, high, kind = span_of(text)
        self.system.check(low - 1e-3 <= treated - control <= high + 1e-3)
        if kind == "exact":
            self.system.derived(self.cells([entry]), text)

    _read_effect = _read_estimate

    def _read_low(self, entry, text, row):
        if not isinstance(text, str) or "." in text:  # whole percents are the widest interval of any
            self.system.derived(self.cells([entry]), text)

    _read_high = _read_low
