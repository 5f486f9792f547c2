"""A target of classes, ordered or not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import polars as pl

import segment as sg
from segment.plugin import (
    Account,
    Flags,
    Floats,
    HeldOut,
    Ints,
    Quality,
    Ranking,
    Response,
    Segments,
    Setup,
    Terms,
    Totals,
    as_code,
    cost_matrix,
    listed,
    wilson,
)
from segment_outcomes import accounts
from segment_outcomes.association import chi_square_for
from segment_outcomes.survey import WithDesignEffect, effective_classes

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e100)]
_MOST_IN_A_BOX = 4
_CASES_TO_TRUST = 30


class ClassesSettings(sg.Settings, frozen=True):
    costs: Annotated[
        dict[str, dict[str, Amount]] | None, sg.about("The cost of each error, as {actual: {predicted: cost}}.")
    ] = None
    priors: Annotated[
        Literal["data", "equal"] | dict[str, Amount], sg.about("Class priors: data, equal, or {class: share}.")
    ] = "data"
    scores: Annotated[dict[str, float] | None, sg.about("An ordinal target's scores, as {class: score}.")] = None


class Classes(Response):
    """The cells are each class's count and then, if there are case weights, its weight; and if those are survey
    weights, its sum of their squares. Only survey weights count in the loss.
    """

    measure = "rate"
    is_share = True
    quality = Quality("AUC", "auc", 0.5)

    def __init__(self, setup: Setup, settings: ClassesSettings) -> None:
        super().__init__(setup, settings)
        assert setup.event is not None
        self.event, self.classes, self.strata = setup.event, self.target.categories, len(self.target.categories)
        self.costs, self.priors, self.scores = cost_matrix(self.target, settings.costs), self._priors(), self._scores()
        self.loss_is_share = self.priors is None and (
            self.costs is None or (self.costs == 1 - np.eye(self.strata)).all()
        )
        self.headings = {f"p_{name}": word for name, word in self.target.labels.items()}
        self.loss_name = "Misclassified" if self.loss_is_share else "Mean cost"

    def _by_class(self, given: Mapping[str, float], what: str) -> Floats:
        values = {self.target.code_of(name, "class"): value for name, value in given.items()}
        if lacking := [repr(name) for code, name in enumerate(self.classes) if code not in values]:
            raise sg.SegmentError(f"There is no {what} for {listed(lacking, most=5)}. Give one for every class.")
        return np.array([values[code] for code in range(self.strata)], float)

    def _priors(self) -> Floats | None:
        if (stated := self.settings.priors) == "data":
            return None
        priors = np.ones(self.strata) if stated == "equal" else self._by_class(stated, "prior")
        if not priors.all():
            raise sg.SegmentError("Every prior must be above 0. To leave a class out, filter its rows.")
        return np.asarray(priors / priors.sum())

    def _scores(self) -> Floats | None:
        target, stated = self.target, self.settings.scores
        if stated and target.level != "ordinal":
            raise sg.SegmentError(f"Scores apply to an ordinal target, but {target.name!r} is nominal. Declare it so.")
        scores = self._by_class(stated, "score") if stated else np.arange(1.0, self.strata + 1)
        if self.strata > 1 and not (np.isfinite(scores).all() and np.ptp(scores) > 0):
            raise sg.SegmentError("The scores must be finite, and not all the same.")
        return scores if target.level == "ordinal" else None

    def task(self) -> sg.Task:
        return replace(super().task(), classes=self.strata, scores=self.scores, costs=self.costs, priors=self.priors)

    def terms(self, rows: Mapping[str, Any]) -> Terms:
        weight = rows["weight"]
        sums = [weight, weight * weight] if self.setup.survey else [weight] if self.setup.weighted else []
        return Terms(sums, stratum=rows["target"])

    def association(self, variant: str) -> sg.Association:
        if not self.setup.survey:
            return chi_square_for(self.task(), variant == "likelihood_ratio")
        plain = chi_square_for(replace(self.task(), weighted=False), variant == "likelihood_ratio")
        return WithDesignEffect(plain, effective_classes)

    def counts(self, totals: Totals) -> Floats:
        return totals.cells[:, : self.strata]

    def mass(self, totals: Totals) -> Floats:
        return totals.cells[:, self.strata : 2 * self.strata] if self.setup.weighted else self.counts(totals)

    def _at_stake(self, totals: Totals) -> Floats:
        return self.mass(totals) if self.setup.survey else self.counts(totals)

    def size(self, totals: Totals) -> Floats:
        return np.asarray(self.mass(totals).sum(1))

    def effective_n(self, totals: Totals) -> Floats:
        return self.size(totals) ** 2 / totals.cells[:, -self.strata :].sum(1) if self.setup.survey else totals.n

    def risk(self, losses: Floats, whole: Totals) -> tuple[float, float]:
        return super().risk(losses * self.size(whole)[0] / self._at_stake(whole).sum(), whole)

    def effective_for(self, totals: Totals, values: Floats) -> Floats:
        """The effective size for the mean of a value that each class has. A node has too few cases of a class to
        show how heavy they are, so that is taken from the root.
        """
        if not self.setup.survey:
            return totals.n
        shares, squares = self.distribution(totals), self.root.cells[0, -self.strata :]
        heavy = np.nan_to_num(squares / self.mass(self.root)[0])
        spread = shares * (values - (shares @ values)[:, None]) ** 2
        factor = spread @ heavy / spread.sum(1) / (shares @ heavy)
        return self.effective_n(totals) / np.where(factor > 0, factor, 1)

    def distribution(self, totals: Totals) -> Floats:
        return np.asarray(self.mass(totals) / self.mass(totals).sum(1, keepdims=True))

    def estimate(self, totals: Totals) -> Floats:
        return self.distribution(totals)[:, self.event]

    def interval(self, totals: Totals) -> tuple[Floats, Floats]:
        n = self.effective_for(totals, np.eye(self.strata)[self.event])
        low, high = np.where(totals.n > 0, wilson(self.estimate(totals), n), np.nan)
        return low, high

    def _losses(self) -> Floats:
        """[actual, predicted]: the costs, with each actual class scaled from its share in the data to its prior."""
        losses = 1 - np.eye(self.strata) if self.costs is None else self.costs
        if self.priors is None:
            return losses
        cases = self._at_stake(self.root)[0]
        return np.asarray(losses * np.where(cases > 0, self.priors * cases.sum() / cases, 0)[:, None])

    def _predicted(self, totals: Totals) -> Ints:
        """The class of least expected loss; of equals, the first."""
        expected = self.mass(totals) @ self._losses()
        return np.asarray((expected <= expected.min(1, keepdims=True) * (1 + 1e-12)).argmax(1))

    def loss(self, fitted: Totals, actual: Totals) -> Floats:
        counts, each = self._at_stake(actual), self._losses()[:, self._predicted(fitted)].T
        return np.stack([(counts * each).sum(1), (counts * each**2).sum(1)], axis=1)

    def log_loss(self, fitted: Totals, actual: Totals) -> Floats:
        """Each case's is set against the root's, so that the standard error is that of what the splits gain."""
        overall, n = self.distribution(self.root)[0], fitted.n[:, None]
        shares = (self.distribution(fitted) * n + overall) / (n + 1)  # one more case, so that no share is 0
        each = np.nan_to_num(np.log(overall / shares)) - np.nansum(overall * np.log(overall))
        return np.stack([(self._at_stake(actual) * each**power).sum(1) for power in (1, 2)], axis=1)

    def deviance(self, totals: Totals) -> Floats:
        """Unlike the loss, it rewards segments that differ only in their rates. Costs and priors weigh the classes."""
        mass = self.mass(totals) * self._losses().sum(1)
        return np.asarray(-(mass * np.log(np.where(mass > 0, mass / mass.sum(1, keepdims=True), 1))).sum(1))

    def impurity(self, totals: Totals) -> Floats:
        return np.asarray(
            self.mass(totals).sum(1) * (1 - (self.distribution(totals) ** 2).sum(1)) / self.mass(self.root).sum()
        )

    def is_pure(self, totals: Totals) -> Flags:
        return np.asarray(np.count_nonzero(self.counts(totals), axis=1) == 1)

    def probabilities(self, totals: Totals) -> dict[str, Floats]:
        return {f"p_{name}": shares for name, shares in zip(self.classes, self.distribution(totals).T, strict=True)}

    def predictions(self, totals: Totals) -> pl.DataFrame:
        predicted = self.target.typed_categories().gather(self._predicted(totals))
        return sg.frame_of(prediction=predicted, **self.probabilities(totals))

    def weighted_rows(self, cells: Floats) -> tuple[Ints, Ints, Floats, Floats | None]:
        row, outcome = np.nonzero(cells[:, : self.strata])
        frequency = cells[row, outcome]
        weight = cells[row, self.strata + outcome] / frequency if self.setup.weighted else None
        return row, outcome.astype(np.uint8), frequency, weight

    def confusion(self, fitted: Totals, actual: Totals) -> Floats:
        """Actual by predicted class. Survey weights are scaled to the number of cases."""
        table = np.zeros((self.strata, self.strata))
        np.add.at(table.T, self._predicted(fitted), self._at_stake(actual))
        return table * (actual.n.sum() / table.sum()) if self.setup.survey else table

    def ranking(self, fitted: Totals, actual: Totals) -> Ranking | None:
        return Ranking.of(
            self.distribution(fitted)[:, self.event], self.mass(actual)[:, self.event], self.mass(actual).sum(1)
        )

    def assess(self, trials: Sequence[tuple[Totals, Totals]]) -> dict[str, Any]:
        figures = {"table": np.sum([self.confusion(*trial) for trial in trials], axis=0).tolist()}
        if rankings := [ranking for trial in trials if (ranking := self.ranking(*trial))]:
            gains, roc, auc = Ranking.mean(rankings)
            figures |= {"auc": auc, "gains": gains.tolist(), "roc": roc.tolist()}
        return figures

    @property
    def predicted_as(self) -> str:
        return f"p_{self.classes[self.event]}" if self.is_share else self.measure

    @property
    def subject(self) -> str:
        return f"{self.target.title} = {self.target.words[self.event]}"

    @property
    def heading(self) -> str:
        """As "Dropout rate"; or "Churn rate", where the class is just yes."""
        word = self.target.words[self.event]
        name = self.target.title if word.lower() in ("yes", "true", "1", "y") else word
        if not self.is_share or word.lower() in ("no", "false", "n") or len(name) < 3 or as_code(name):
            return f"Rate of {self.subject}" if self.is_share else super().heading
        return f"{name[0].upper()}{name[1:]} rate"

    @property
    def caption(self) -> str:
        return f"Share with {self.subject}"

    @property
    def shares(self) -> list[str]:
        return [*super().shares, "correct", *(f"p_{name}" for name in self.classes)]

    def overall(self, estimate: str) -> str:
        return f"Overall, {estimate}{', weighted,' * self.setup.weighted} have {self.subject}."

    def columns(self, totals: Totals, table: Literal["nodes", "segments", "bins"]) -> pl.DataFrame:
        counts, several = self.counts(totals), self.strata > 2  # the rate of one class then says nothing of the others
        if table == "nodes":
            by_class = (sg.whole_counts(f"n_{name}", n) for name, n in zip(self.classes, counts.T, strict=True))
            return self.predictions(totals).with_columns(by_class)
        frame = super().columns(totals, table)
        if table == "bins":
            woe, iv = self._evidence(totals)
            frame = frame.insert_column(0, sg.whole_counts("events", counts[:, self.event]))
            return frame.hstack(sg.frame_of(woe=woe, iv=iv, **self.probabilities(totals) if several else {}))
        predicted = self._predicted(totals)
        correct = self.distribution(totals)[np.arange(len(totals)), predicted]
        return (
            frame.hstack(sg.frame_of(prediction=[self.target.words[j] for j in predicted], correct=correct))
            if several
            else frame
        )

    def boxes(self, totals: Totals, low: float, high: float) -> list[tuple[list[tuple[str, str]], list[float]]]:
        others = [j for j in range(self.strata) if j != self.event]
        if self.strata > _MOST_IN_A_BOX:  # the same few in every box, so that the bars can be compared
            others = sorted(sorted(others, key=lambda j: -self.mass(self.root)[0, j])[: _MOST_IN_A_BOX - 2])
        shown, shares = [self.event, *others], self.distribution(totals)
        names, bars = [self.target.words[j] for j in shown], shares[:, shown]
        if len(shown) < self.strata:
            names.append(f"{self.strata - len(shown)} others")
            bars = np.column_stack([bars, np.delete(shares, shown, axis=1).sum(1)])
        return [(list(zip(names, map(sg.percent, bar), strict=True)), bar) for bar in bars.tolist()]

    def describe(self, segments: Segments) -> Account:
        return accounts.of_training(self, segments)

    def describe_held_out(self, segments: Segments, held_out: HeldOut) -> Account:
        return accounts.of_held_out(self, segments, held_out)

    def _evidence(self, bins: Totals) -> tuple[Floats, Floats]:
        """Each bin's weight of evidence, ln(share of the others / share of the events), and its information value.

        An empty cell counts half a case, or half of what chance would put there if that is less, so that the weight is
        finite and on the right side. A bin of a few cases has its weight shrunk towards 0.
        """
        scale = self.root.n[0] / self.size(self.root)[0]
        sides, whole = (
            scale * np.array([self.size(each) - self.mass(each)[:, self.event], self.mass(each)[:, self.event]])
            for each in (bins, self.root)
        )
        if not whole.all():
            return np.zeros(len(bins)), np.zeros(len(bins))
        empty, trust = np.minimum(sides.sum(0) * whole / whole.sum(), 1) / 2, np.minimum(bins.n / _CASES_TO_TRUST, 1)
        if self.setup.raw_evidence:
            empty, trust = np.array(0.5), np.array(1)
        others, events = np.where(sides > 1e-9, sides, empty) / whole
        with np.errstate(invalid="ignore"):
            woe = np.where(bins.n > 0, trust * np.log(others / events), 0)
        return woe, (others - events) * woe

    def weights_of_evidence(self, bins: Totals) -> Floats:
        return self._evidence(bins)[0]

    @property
    def strength_name(self) -> str:
        return "Information value" if self.strata <= 2 else "Entropy explained"

    def strength(self, bins: Totals) -> dict[str, float]:
        iv = float(self._evidence(bins)[1].sum())
        return (super().strength(bins) if self.strata > 2 else {"strength": iv}) | {"iv": iv}
