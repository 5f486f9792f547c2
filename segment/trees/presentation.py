"""What a tree has to say: findings, tables and charts."""

from collections import defaultdict

import msgspec
import numpy as np
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet
from segment.base.wording import count, counted, figure, listed, percent
from segment.outcomes.classification import classification_sheet
from segment.outcomes.ranking import Ranking, curve_charts, stability_verdict
from segment.trees.diagram import diagram_of, outcome_name, shown_level
from segment.trees.rules import rule
from segment.trees.tables import TreeTables

_LEFT_OUT = {"left_out": "What", "reason": "Why"}
_MOST_BARS = 25
_MOST_CATEGORIES = 12


def page_of(view: TreeTables) -> Page:
    record, tree, recipe = view.record, view.tree, view.record.recipe
    cases = "" if view.mask.size[0] else f"{counted(tree.n[0], 'case')}, "
    settings = {"method": recipe.method, "target": record.target.name}
    settings |= {role: name for role in ("frequency", "weight") if (name := getattr(recipe.roles, role))}
    settings |= msgspec.to_builtins(recipe.options) | recipe.settings | msgspec.to_builtins(recipe.reading)
    return Page(
        f"{recipe.title} tree for {outcome_name(view)}",
        f"{cases}{counted(len(record.predictors), 'predictor')}, {counted(len(tree.leaves), 'segment')}",
        findings(view),
        _figures(view),
        diagram_of(view),
        [*_segment_sheets(view), *charts(view), *_other_sheets(view)],
        _notes(view),
        record.omissions.reading,
        {name: value for name, value in settings.items() if value is not None},
        record.omissions.cautions,
    )


def findings(view: TreeTables) -> list[str]:
    tree, outcome, overall = view.tree, outcome_name(view), view.level[0]
    found = []
    if not np.isnan(overall):
        level = shown_level(view, overall, 0)
        found.append(
            f"Overall, the mean of {outcome} is {level}." if view.event is None else f"Overall, {level} have {outcome}."
        )
    if len(tree.nodes) == 1:
        stop = tree.nodes[0].stop
        return [*found, f"No segments were found: {stop.reason if stop else ''}."]
    shown = [leaf for leaf in view.ranked if not view.mask.outcome[leaf]]
    if view.event is not None and shown and not np.isnan(overall):
        gains = view.gains().drop_nulls("cum_gain")
        # The most telling point with at most about a third of the cases in it.
        few = gains.head(max(1, int((gains["cum_share"] <= 0.35).sum())))
        point = few.row(int((few["cum_gain"] - few["cum_share"]).arg_max() or 0), named=True)
        segments = int((gains["cum_share"] <= point["cum_share"]).sum())
        found.insert(
            0,
            f"{percent(point['cum_share'], 0)} of cases, in {counted(segments, 'segment')}, hold "
            f"{percent(point['cum_gain'], 0)} of those with {outcome}.",
        )
    among = " shown" if len(shown) < len(view.ranked) else ""
    for word, leaf in zip(("highest", "lowest"), shown[:1] + shown[1:][-1:], strict=False):
        found.append(
            f"The {word} {view.measure}{among} is {shown_level(view, view.level[leaf], 0)}, in the "
            f"{count(tree.n[leaf])} cases where {rule(view.paths[leaf], 4)} (node {leaf})."
        )
    if leading := view.importance()["column"].to_list()[:3]:
        found.append(f"{leading[0]} tells the most" + (f", then {listed(leading[1:])}." if leading[1:] else "."))
    return found + _held_out_finding(view)


def _held_out_finding(view: TreeTables) -> list[str]:
    held_out = view.record.held_out
    if held_out is None:
        return []
    if held_out.auc is not None:
        return [
            f"On held-out rows, the fifth of cases ranked highest holds {percent(held_out.gains[20], 0)} of those with "
            f"{outcome_name(view)}; chance would give 20%."
        ]
    if view.event is None and held_out.baseline_risk:
        explained = max(0.0, 1 - held_out.risk / held_out.baseline_risk)
        return [
            f"On held-out rows, the tree explains {percent(explained, 0)} of the variation in {outcome_name(view)}."
        ]
    return []


def _figures(view: TreeTables) -> dict[str, str]:
    record, held_out = view.record, view.record.held_out
    plain = record.loss is not None and np.array_equal(record.loss, 1 - np.eye(len(record.loss)))
    name = "Mean squared error" if view.event is None else "Misclassified" if plain else "Mean cost"

    def risk(value: float, error: float) -> str:
        if view.min_cell:  # coarse, or it would give the masked counts away
            return percent(value, 0) if plain else f"{value:.2g}"
        return f"{percent(value)} (SE {percent(error)})" if plain else f"{figure(value)} (SE {figure(error)})"

    figures = {f"{name} (risk), training": risk(*view.risk())}
    if held_out:
        figures[f"{name} (risk), held out"] = risk(held_out.risk, held_out.risk_se)
    digits = 2 if view.has_masks else 3
    if view.ranking:
        figures["AUC, training"] = f"{view.ranking.auc:.{digits}f}"
    if held_out and held_out.auc is not None:
        figures["AUC, held out"] = f"{held_out.auc:.{digits}f}"
    return figures


def _hidden_rows(view: TreeTables) -> list[int]:
    unshown = np.isnan(view.level) | (np.isnan(view.held_out_level) & bool(view.record.held_out and view.min_cell))
    return list(np.flatnonzero(unshown[view.ranked]))


def _segment_sheets(view: TreeTables) -> list[Sheet]:
    held_out, measure = view.record.held_out, view.measure
    about = f"From the highest {measure} of {outcome_name(view)} to the lowest."
    headings = {"node": "Node", "rule": "Who", "n": "Cases", measure: measure.title(), "low": "95% from", "high": "to"}
    if held_out:
        about += f" The held-out {measure}, from {held_out.method}, is the one to expect in new cases."
        headings[f"held_out_{measure}"] = "Held out"
    shares = [] if view.event is None else [measure, "low", "high", "held_out_rate"]
    segments = view.segments(_MOST_CATEGORIES)
    if "prediction" in segments:
        headings, shares = headings | {"prediction": "Predicts", "correct": "Correct"}, [*shares, "correct"]
    return [Sheet("segments", "Segments", segments, about, shares, headings, printed=True, hidden=_hidden_rows(view))]


def _other_sheets(view: TreeTables) -> list[Sheet]:
    record, held_out, hidden = view.record, view.record.held_out, _hidden_rows(view)
    sheets = []
    if view.event is not None:
        table = np.array(held_out.table) if held_out else view.confusion
        about = f"On held-out rows, from {held_out.method}." if held_out else "On the training rows."
        about += " Each segment predicts its class of least expected cost."
        sheets.append(classification_sheet(table, record.target.categories, about, view.min_cell))
    gains = view.gains()
    about = "On the training rows. Cumulative columns add up the segments from the top."
    if view.event is not None:
        about += " Gain is the share of all events; an index of 200% is twice the overall rate."
    shares = [name for name in gains.columns if name.removeprefix("cum_") in ("share", "gain", "rate", "index")]
    headings = {n: n.replace("cum_", "Cum. ") for n in gains.columns if n not in ("rule", "cum_n", "cum_events")}
    headings = {name: {"n": "Cases", "sd": "SD"}.get(name, text.capitalize()) for name, text in headings.items()}
    sheets.append(Sheet("gains", "Gains and index", gains, about, shares, headings, printed=True, hidden=hidden))

    splits = view.splits()
    headings = {"node": "Node", "split_by": "Split by", "branches": "Branches", "statistic": "Statistic", "df": "df"}
    headings |= {"p_adjusted": "Adjusted p", "recurrence": "Found again"}
    headings = {name: text for name, text in headings.items() if splits[name].count()}
    about = "'Found again' is the share of regrown trees that split much the same cases by the same column."
    sheets.append(Sheet("splits", "Splits", splits, about * ("recurrence" in headings), ["recurrence"], headings))
    nodes = view.nodes()
    shares = [f"p_{name}" for name in record.target.categories]
    masked = np.flatnonzero(view.mask.outcome).tolist()
    sheets += [
        Sheet("left_out", "Rows and columns left out", record.omissions.table(), headings=_LEFT_OUT),
        Sheet("predictors", "Predictors and their levels", view.predictors(), appendix=True),
        Sheet("importance", "Importance", view.importance(), appendix=True),
        Sheet("nodes", "All nodes", nodes, percent=shares, appendix=True, hidden=masked),
    ]
    if not view.min_cell:  # their exact figures and categories could unmask a count
        sheets.append(Sheet("surrogates", "Surrogates", view.surrogates(), percent=["agreement"], appendix=True))
        sheets += [Sheet("pruning", "Pruning", view.pruning(), appendix=True)] if record.pruning else []
    return [sheet for sheet in sheets if sheet.frame.height]


def charts(view: TreeTables) -> list[Chart]:
    held_out, outcome = view.record.held_out, outcome_name(view)
    rankings = {"Training": view.ranking} if view.ranking else {}
    if held_out and held_out.auc is not None:
        rankings = {"Held out": Ranking(np.array(held_out.gains), np.array(held_out.roc), held_out.auc)} | rankings
    found = curve_charts({name: r.coarse() if view.has_masks else r for name, r in rankings.items()}, outcome)
    importance = view.importance().head(_MOST_BARS)
    if importance.height:
        bars = [Series("", importance["column"].to_list(), importance["importance"].to_list())]
        about = "How much each column's splits sharpen the segments. It shows association, not cause."
        found.append(Chart("importance", "Importance", "bars", bars, "", "Strongest = 100", about))
    shown = [leaf for leaf in view.ranked if not view.mask.outcome[leaf]][:_MOST_BARS]
    if shown and not np.isnan(view.level[0]):
        low, high = (end[shown].tolist() for end in view.interval)
        bars = [Series("", [f"Node {leaf}" for leaf in shown], view.level[shown].tolist(), low, high)]
        label, about = f"{view.measure.title()} of {outcome}", "On the training rows, with 95% intervals."
        title = "Segments" if len(shown) == len(view.ranked) else f"Segments ({len(shown)} of {len(view.ranked)})"
        scale, overall = "" if view.event is None else "y", ("Overall", float(view.level[0]))
        found.append(Chart("segments", title, "bars", bars, "", label, about, scale, overall))  # type: ignore[arg-type]
    return found


def _notes(view: TreeTables) -> list[str]:
    record = view.record
    notes = []
    for level in ("nominal", "ordinal", "continuous"):
        if names := [column.name for column in record.predictors if column.level == level]:
            notes.append(f"{level.title()} predictors: {listed(names, most=60)}.")
    notes += [f"The target {record.target.name} is {record.target.level}.", *record.omissions.notes(), *record.notes]
    remarks: dict[str, list[str]] = defaultdict(list)
    for number, node in enumerate(view.tree.nodes):
        if node.stop and node.stop.note:
            remarks[node.stop.note].append(str(number))
    notes += [f"Node{'s' * (len(at) > 1)} {listed(at, most=12)}: {note}" for note, at in remarks.items()]
    if record.edits:
        notes.append(f"Changed by hand: {'; '.join(record.edits)}.")
    if record.held_out is None:
        notes.append("All figures are training figures, which flatter a tree; validate it for held-out ones.")
    else:
        notes += [f"Held-out figures come from {record.held_out.method}.", *record.held_out.notes]
    if view.min_cell:
        notes.append(f"Counts below {figure(view.min_cell)} are masked, with others that would give them away.")
    return notes


def drift_page(view: TreeTables, scores: pl.DataFrame) -> Page:
    frame = view.drift(scores["node"])
    index, fallbacks = float(frame["psi"].sum()), int(scores["fallback"].sum())
    found = [f"Drift from training: {stability_verdict(index)} in segment shares (stability index {index:.3f})."]
    # Chance alone gives about (segments - 1) / rows, so a few rows can show nothing.
    if scores.height < 10 * (frame.height - 1):
        found = ["There are too few rows to judge drift from training."]
    if fallbacks:
        found.append(
            f"{counted(fallbacks, 'row')} had an unseen, newly missing or doubtful value, "
            "and are flagged in `fallback`."
        )
    headings = {"node": "Node", "n": "Rows", "training_share": "In training", "share": "Now", "change": "Change"}
    moved = frame.sort(pl.col("change").abs(), descending=True, maintain_order=True).head(5)
    shares = ["training_share", "share", "change"]
    sheet = Sheet("drift", "Segments that moved most", moved, "", shares, headings | {"rule": "Who"}, printed=True)
    return Page(f"Scored {counted(scores.height, 'row')}", findings=found, parts=[sheet] if scores.height else [])
