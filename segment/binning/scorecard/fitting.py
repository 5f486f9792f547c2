"""From weights of evidence to points (Siddiqi 2006), and how well the scores rank."""

from collections.abc import Sequence

import numpy as np

from segment.base.arrays import Flags, Floats, Ints
from segment.base.errors import SegmentError
from segment.base.work import require_memory, with_progress
from segment.binning.record import BinningRecord, ColumnBins
from segment.binning.rows import counter_of, places_in, rebinned
from segment.binning.scorecard.record import Characteristic, Performance, ScorecardSettings
from segment.binning.validation import has_evidence
from segment.columns.sample import Sample
from segment.outcomes.choosing import rooted
from segment.outcomes.ranking import Ranking
from segment.registry.configured import configure
from segment.registry.inputs import Level
from segment.registry.point_contracts import Analysis
from segment.registry.points import Design, Points
from segment.sources.folds import folds_of
from segment.sources.memory_counting import MemoryCounter

_BANDS = 10
_WRONG_SIGN = "wrong sign: beside the others, its safer bins would lose points"
_CONTINUOUS: Level = "continuous"


def event_of(record: BinningRecord) -> int:
    if record.outcome is None or not has_evidence(record.outcome.response()) or record.outcome.setup.event is None:
        raise SegmentError(
            "A scorecard needs bins for an event. Give discretize a target= with classes, and its event=."
        )
    return record.outcome.setup.event


def _cases(sample: Sample) -> tuple[Floats, Floats]:
    """Each row's cases; and its weight, on the same scale."""
    return sample.frequencies, sample.weights * (sample.frequencies.sum() / sample.weights.sum())


def characteristics_of(
    record: BinningRecord, columns: Sequence[ColumnBins], counter: MemoryCounter, settings: ScorecardSettings
) -> tuple[list[Characteristic], dict[str, str]]:
    """With the reason for each column that was dropped."""
    assert counter.response is not None
    response, sample = rooted(counter.response, columns[0].totals.pooled()), counter.sample
    happened, (_, weight) = sample.outcome == event_of(record), _cases(sample)
    if happened.all() or not happened.any():
        raise SegmentError(f"A scorecard needs rows with and without {response.subject}. Check the data.")
    ivs, dropped = [response.strength(bins.totals)["iv"] for bins in columns], {}
    for bins, iv in zip(columns, ivs, strict=True):
        if iv < max(settings.min_iv, 1e-12):
            dropped[bins.column.name] = (
                f"weak: its information value is below {settings.min_iv:g}"
                if iv > 1e-12
                else "weak: its bins do not differ"
            )
    strong = sorted((at for at, bins in enumerate(columns) if bins.column.name not in dropped), key=lambda at: -ivs[at])
    require_memory(32 * len(sample) * len(strong), "This scorecard", "Fit it on a sample.")
    woe = {at: np.append(response.weights_of_evidence(columns[at].totals), [0, 0]) for at in strong}
    values = np.array([woe[at][places_in(columns[at], counter)] for at in strong]).reshape(len(strong), len(sample))
    kept, twins = _independent(values, weight, settings.max_correlation)
    for at, twin in twins.items():
        dropped[columns[strong[at]].column.name] = (
            "weak: it does not vary here"
            if twin is None
            else f"redundant: it says much the same as {columns[strong[twin]].column.title}"
        )
    while kept and (slopes := _logistic(values[kept], happened, weight))[1:].min() <= 0:
        wrong = [at for at, coefficient in zip(kept, slopes[1:], strict=True) if coefficient <= 0]
        dropped |= {columns[strong[at]].column.name: _WRONG_SIGN for at in wrong}
        kept = [at for at in kept if at not in wrong]
    if not kept:
        return [], dropped
    level, slope = settings.log_odds
    share = (slopes[0] - level) / slope / len(kept)
    found, carried = [], 0.0
    for at, coefficient in zip(kept, slopes[1:].tolist(), strict=True):
        exact = share + carried + coefficient * woe[strong[at]] / slope
        # What rounding adds to the average score here is taken off the next column, so that it does not pile up.
        carried = float(np.average(exact - exact.round(), weights=[*columns[strong[at]].totals.n, 0, 0]))
        found.append(Characteristic(strong[at], coefficient, exact.round().astype(int).tolist()))
    return found, dropped


def _independent(values: Floats, weight: Floats, most: float) -> tuple[list[int], dict[int, int | None]]:
    """Rows of `values`, strongest first: those to keep; and for each other, the one that it repeats."""
    centred = values - values @ weight[:, None] / weight.sum()
    products = (centred * weight) @ centred.T
    spread, kept, twins = np.sqrt(np.diag(products)), list[int](), dict[int, int | None]()
    for at in range(len(values)):
        if not np.ptp(values[at]):
            twins[at] = None
        elif kept and (alike := products[at, kept] / spread[at] / spread[kept]).max() > min(most, 1 - 1e-9):
            twins[at] = kept[int(alike.argmax())]
        else:
            kept.append(at)
    return kept, twins


def _logistic(values: Floats, happened: Flags, weight: Floats) -> Floats:
    """The log-odds against the event where every weight of evidence is 0, and then each one's coefficient."""
    size = len(values)
    names, ones = tuple(map(str, range(size))), np.ones(size)

    def points(rows: Floats, frequency: Floats | None = None) -> Points:
        return Points(rows, names, names, (_CONTINUOUS,) * size, ((),) * size, 0 * ones, ones, ones, frequency)

    method = configure(Analysis, "logistic", {})
    assert method.method.predict is not None
    design = Design(
        points(np.ascontiguousarray(values.T), None if (weight == 1).all() else weight),
        happened.astype(np.intp),
        "event",
        ("no", "yes"),
        1,
    )
    chances = method.guarded(method.method.predict, Design(points(np.eye(size + 1, size, -1))), method(design).state)
    logits = np.log(np.maximum(chances, 1e-300)) @ [1, -1]
    return np.append(logits[0], np.round(logits[1:] - logits[0], 10))


def scores_of(characteristics: Sequence[Characteristic], columns: Sequence[ColumnBins], counter: MemoryCounter) -> Ints:
    parts = (np.array(each.points)[places_in(columns[each.place], counter)] for each in characteristics)
    return sum(parts, np.zeros(len(counter.sample), np.int64))


def cross_validated(
    record: BinningRecord, settings: ScorecardSettings, sample: Sample, folds: int, seed: int
) -> list[tuple[Ints, Sample]]:
    """Each fold's scores, from bins and points that were made without it."""
    trials = []
    for training, held_out in with_progress(folds_of(sample, folds, seed), "Validating: fold", folds):
        columns = rebinned(record, counter := counter_of(record, training))
        found, _ = characteristics_of(record, columns, counter, settings)
        scores = scores_of(found, columns, counter_of(record, held_out))
        if not found:  # everyone gets the score of the overall odds
            rate, (level, slope) = (
                np.average(training.outcome == event_of(record), weights=_cases(training)[1]),
                settings.log_odds,
            )
            scores += round((np.log(1 / rate - 1) - level) / slope)
        trials.append((scores, held_out))
    return trials


def performance(
    trials: Sequence[tuple[Ints, Sample]], event: int, settings: ScorecardSettings, method: str
) -> Performance:
    parts = [(scores, sample.outcome == event, *_cases(sample)) for scores, sample in trials]
    rankings = [ranking for s, happened, _, w in parts if (ranking := Ranking.of(-s.astype(float), w * happened, w))]
    if not rankings:
        raise SegmentError("These rows need some with the event and some without. Use more rows, or fewer folds.")
    gains, roc, auc = Ranking.mean(rankings)
    scores, happened, cases, weight = (np.concatenate(each) for each in zip(*parts, strict=True))
    distinct, place = np.unique(scores, return_inverse=True)
    mass, events = np.bincount(place, weight), np.bincount(place, weight * happened)
    ks = np.abs(events.cumsum() / events.sum() - (mass - events).cumsum() / (mass - events).sum()).max()
    firsts = np.flatnonzero(np.diff(_BANDS * (mass.cumsum() - mass / 2) // mass.sum(), prepend=-1))
    n, hits, size, weighed, expected = (
        np.add.reduceat(each, firsts)
        for each in (
            np.bincount(place, cases),
            np.bincount(place, cases * happened),
            mass,
            events,
            mass * settings.chance(distinct),
        )
    )
    lists = (
        distinct[firsts],
        distinct[np.append(firsts[1:], 0) - 1],
        n,
        hits,
        weighed / size,
        expected / size,
        gains,
        roc,
    )
    return Performance(method, float(cases.sum()), auc, float(ks), *(each.tolist() for each in lists))
