"""`segment.compare`: classifiers of any kind, cross-validated on the same folds."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from segment.analysis import running
from segment.analysis.disclosure import curve_steps
from segment.analysis.supervised import design_of
from segment.base.arrays import Flags, Floats, are_counts
from segment.base.errors import SegmentError, unknown
from segment.base.keywords import ColumnKeywords, Names, stated, verb
from segment.base.page import Page, Sheet
from segment.base.wording import counted, listed
from segment.base.work import in_parallel
from segment.columns.leakage import leak_notes
from segment.columns.roles import Roles, advice, declare, level_keywords
from segment.columns.sample import Omissions, Sample, choose_event
from segment.columns.splits import values_of
from segment.io.reading import Data, load_table, read_options, refuse_others
from segment.io.values import as_list
from segment.models.result import Result
from segment.outcomes.ranking import GRID, Ranking, curve_charts
from segment.registry.catalog import current
from segment.registry.points import Design
from segment.registry.settings import checked
from segment.sources.drawing import draw_sample
from segment.sources.folds import Fold, deal
from segment.sources.memory_counting import MemoryCounter
from segment.trees.fitting import Plan
from segment.trees.options import TreeOptions

METHODS = ("chaid", "cart", "distilled", "logistic", "discriminant")


class Guess(NamedTuple):
    probabilities: Floats  # held-out rows x classes
    blanks: Mapping[str, Flags]  # by column, the rows that the method could not use


Classifier = Callable[[Sample, Sample], Guess]  # from the training rows and the held-out ones


@verb
def compare(
    data: Data,
    target: str,
    predictors: Names = None,
    *,
    methods: Iterable[str] | Mapping[str, Mapping[str, Any]] = METHODS,
    event: object = None,
    folds: int = 10,
    seed: int = 0,
    **settings: Unpack[ColumnKeywords],
) -> Result:
    """Cross-validate trees and other classifiers on the same folds.

    Parameters
    ----------
    data : path or data frame
        The rows, in any form that `read` takes.
    target : str
        The column to explain.
    predictors : str or list of str, optional
        By default, every other usable column.
    methods : list of str, or dict
        Methods of `tree` and `classify`. A dict maps each name to its settings.
    event : optional
        The class of interest.
    folds : int
        How many folds.
    seed : int
        Fixes which rows fall in each fold.
    exclude : str or list of str, optional
        Columns to leave out.
    nominal, ordinal, continuous : str or list of str, optional
        Columns to take at that level. `ordinal` may map each column to its categories in order.
    frequency : str, optional
        The column that says how many cases each row stands for.
    labels, title, unit : optional
        A codebook, as a file or frame of column, value and label; the report's title; and a word such as "students"
        for the cases.
    sheet, missing, decimal, date_order, separator, encoding, header_row, sample, unweighted : optional
        How to read the data, as in `read`.
    **settings
        Refused. A method's settings go in `methods`.

    Examples
    --------
    >>> result = sg.compare(students, "retained", ["age", "load"], methods=["chaid", "logistic"], folds=3)
    >>> result.tables["comparison"].height
    2
    """
    keywords = stated(locals(), "target", "predictors", "methods", "event", "folds", "seed")
    reading, levels = read_options(keywords), level_keywords(keywords)
    refuse_others(keywords, levels)
    named = (
        methods if isinstance(methods, Mapping) else {name: {} for each in as_list(methods) for name in each.split(",")}
    )
    classifiers = {name: _classifier(name, dict(settings)) for name, settings in named.items()}
    table = load_table(data, reading)
    roles = declare(table, target=target, columns=predictors, event=event, **levels)
    drawn, omissions = draw_sample(table, roles, classes_only=True)
    chosen, notes = choose_event(drawn, roles)
    omissions.remarks.extend(leak_notes(drawn))
    if chosen is None or drawn.classes < 2 or not drawn.features:
        raise SegmentError(f"A comparison needs predictors, and two or more classes in {target!r}. Check the columns.")

    trials: dict[str, list[tuple[Ranking | None, float, float, float]]] = {name: [] for name in classifiers}
    unusable = dict.fromkeys(classifiers, 0)
    lacking = {name: Counter[str]() for name in classifiers}

    def guesses(fold: Fold) -> tuple[Sample, dict[str, Guess | SegmentError]]:
        (training, held_out), found = fold.of(drawn), dict[str, Guess | SegmentError]()
        for name, classifier in classifiers.items():
            try:
                found[name] = classifier(training, held_out)
            except SegmentError as error:
                found[name] = error
        return held_out, found

    dealt = deal(drawn, folds, checked(TreeOptions, {"seed": seed}).seed)
    for held_out, found in in_parallel(guesses, dealt, len(drawn) * len(drawn.features), "Comparing: fold"):
        cases, happened = held_out.frequencies, held_out.outcome == chosen
        for name in list(trials):
            if isinstance(guess := found[name], SegmentError):
                notes.append(f"{name} could not be fitted, and is left out: {guess}")
                del trials[name]
                continue
            probabilities, blanks = guess
            unusable[name] += int(np.any(list(blanks.values()), axis=0).sum())
            lacking[name].update({column: int(rows.sum()) for column, rows in blanks.items()})
            wrong = cases @ (probabilities.argmax(1) != held_out.outcome)
            squares = cases @ (probabilities[:, chosen] - happened) ** 2
            trials[name].append(
                (Ranking.of(probabilities[:, chosen], cases * happened, cases), wrong, squares, cases.sum())
            )
    outcome = f"{drawn.target.name} = {drawn.target.categories[chosen]}"
    if drawn.classes > 2:
        notes.append(f"The AUC, the Brier score, the lift and the curves are for {outcome} against the rest.")
    page, stats, curves = _page(trials, outcome, [*notes, *omissions.notes(), *advice(drawn.features)])
    handicaps: dict[tuple[int, str], list[str]] = {}
    for name in trials:
        if unusable[name]:
            columns = listed((column for column, _ in lacking[name].most_common()), "or", most=6)
            handicaps.setdefault((unusable[name], columns), []).append(name)
    warnings = [
        f"{listed(names)} could not use {rows:,} of {counted(len(drawn), 'row')}, for a blank or an unseen category "
        f"in {columns}. Those rows are given the overall rates and the largest class."
        for (rows, columns), names in handicaps.items()
    ]
    stats["rows_unusable"] = {name: unusable[name] for name in trials}
    events = np.bincount(drawn.outcome, drawn.frequency, drawn.classes)[chosen]
    steps = [step for curve in curves for step in curve_steps(curve, events, drawn.cases)]
    subtitle = f"{counted(drawn.cases, 'case')}, by {folds}-fold cross-validation"
    page = replace(
        page,
        title=f"Classifiers compared for {drawn.target.name if drawn.classes > 2 else outcome}",
        subtitle=subtitle,
        findings=[*page.findings, *warnings],
        cautions=omissions.cautions,
        parts=[*page.sheets, *(chart.resting_on(steps) for chart in page.charts.values())],
        reading=omissions.reading,
        settings={"folds": folds, "seed": seed} | {k: dict(v) for k, v in named.items() if v},
    )
    return Result.of(page, stats, table.path)


def _classifier(name: str, settings: dict[str, Any]) -> Classifier:
    entries = current().entries()
    known = {
        e.method.name: e.method.kind
        for e in entries
        if e.method.kind in ("splitter", "grower") or getattr(e.method, "verb", "") == "classify"
    }
    if name not in known:
        raise unknown("classifier", name, known)
    if known[name] != "analysis":
        plan, outcome = Plan.of({"method": name, **settings})
        for role in outcome.columns:
            raise SegmentError(f"compare is for classifiers, so it takes no {role}=. Validate each tree instead.")

        def by_tree(training: Sample, held_out: Sample) -> Guess:
            if survey := training.frequency is not None and not are_counts(training.frequency):
                training = replace(training, frequency=None, weight=training.frequency)
            chosen, _ = outcome.choose(training, 0, Roles(survey=survey))
            plan.check(chosen)
            tree, _ = plan.fit(MemoryCounter(training, chosen.response()))
            shares = tree.predictions().select(f"p_{name}" for name in training.target.categories).to_numpy()
            return Guess(shares[tree.assign(values_of(held_out.features), len(held_out))[0]], {})

        return by_tree
    method = running.method_of("classify", name, settings, ())

    def by_analysis(training: Sample, held_out: Sample) -> Guess:
        assert method.method.predict is not None
        used, space, design = design_of(training, method.method, Omissions({}, [], []), {})
        found = running.fit(method, replace(design, event=used.classes - 1))
        state, points = found.state, space.only(found.columns).points(held_out.features)
        missing = np.isnan(points.values) & (not method.method.takes_missing)
        usable = np.flatnonzero(~missing.any(1))
        totals = np.bincount(training.outcome, training.frequency, training.classes)
        probabilities = np.tile(totals / totals.sum(), (len(held_out), 1))
        if len(usable):
            codes = np.array([held_out.target.categories.index(c) for c in design.classes])
            probabilities[usable] = 0
            probabilities[np.ix_(usable, codes)] = method.guarded(
                method.method.predict, Design(points.take(usable)), state
            )
        owners = np.array(points.columns)
        lacking = dict.fromkeys(owners[missing.any(0)].tolist())
        return Guess(probabilities, {column: np.asarray(missing[:, owners == column].any(1)) for column in lacking})

    return by_analysis


def _page(
    trials: Mapping[str, list[tuple[Ranking | None, float, float, float]]], outcome: str, notes: list[str]
) -> tuple[Page, dict[str, Any], list[Ranking]]:
    rows, curves, by_fold = [], {}, {}
    for name, folds in trials.items():
        if rankings := [ranking for ranking, *_ in folds if ranking]:
            wrong, squares, n = np.sum([figures for _, *figures in folds], axis=0)
            by_fold[name] = aucs = np.array([ranking.auc for ranking in rankings])
            curves[name] = mean = Ranking.mean(rankings)
            error = aucs.std(ddof=1) / np.sqrt(len(aucs)) if len(aucs) > 1 else None
            rows.append((name, mean.auc, error, wrong / n, squares / n, mean.gains[10] / GRID[10]))
    if not rows:
        raise SegmentError(f"No method could be compared. {' '.join(notes[:4])} Use more rows or fewer folds.")
    frame = pl.DataFrame(rows, ["method", "auc", "auc_se", "risk", "brier", "lift"], orient="row").sort(
        "auc", descending=True, maintain_order=True
    )
    best, *rest = frame["method"]
    findings = [f"{best} ranks the cases best, with a held-out AUC of {frame['auc'][0]:.3f}."]
    for name in rest:
        gaps = by_fold[best] - by_fold[name]
        findings.append(f"{name} is {gaps.mean():.3f} behind, and ahead in {(gaps < 0).sum()} of {len(gaps)} folds.")
    headings = {
        "method": "Method",
        "auc": "AUC",
        "auc_se": "Its SE",
        "risk": "Misclassified",
        "brier": "Brier score",
        "lift": "Lift, top tenth",
    }
    sheet = Sheet(
        "comparison",
        "On held-out rows",
        frame,
        "A lower Brier score means truer probabilities.",
        ["risk"],
        headings,
        printed=True,
    )
    page = Page("", "", findings, parts=[sheet, *curve_charts(curves, outcome)], notes=notes)
    return page, {"best": best, "auc": frame["auc"][0]}, list(curves.values())
