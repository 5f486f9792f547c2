"""What a tree has to say: findings, tables and charts."""

from collections import defaultdict

import msgspec
import numpy as np
import polars as pl

from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.wording import count, counted, figure, listed, percent
from segment.outcomes.ranking import stability_verdict
from segment.trees.diagram import diagram_of
from segment.trees.rules import rule
from segment.trees.tables import TreeTables

_LEFT_OUT = {"left_out": "What", "reason": "Why"}
_MOST_BARS = 25
_MOST_CATEGORIES = 12


def page_of(view: TreeTables) -> Page:
    record, tree, recipe = view.record, view.tree, view.record.recipe
    cases = "" if view.mask.size[0] else f"{counted(tree.n[0], 'case')}, "
    settings: dict[str, object] = {"method": recipe.splitter.name, "grower": recipe.grower.name, **recipe.roles.outcome}
    settings |= {role: name for role in ("frequency", "weight") if (name := getattr(recipe.roles, role))}
    settings |= msgspec.to_builtins(recipe.options) | record.outcome.settings | recipe.grower.settings
    settings |= {"max_depth": recipe.depth_limit} if recipe.depth_limit else {}
    settings |= recipe.splitter.settings | msgspec.to_builtins(recipe.reading)
    own_charts = [part for part in view.account.parts if isinstance(part, Chart)]
    own_sheets = [part for part in view.account.parts if isinstance(part, Sheet)]
    return Page(
        f"{recipe.title} tree for {view.response.subject}",
        f"{cases}{counted(len(record.predictors), 'predictor')}, {counted(len(tree.leaves), 'segment')}",
        findings(view),
        _figures(view),
        diagram_of(view),
        [_segment_sheet(view), *own_charts, *_charts(view), *own_sheets, *_other_sheets(view)],
        _notes(view),
        record.omissions.reading,
        settings,
        record.omissions.cautions,
    )


def findings(view: TreeTables) -> list[str]:
    tree, overall = view.tree, view.estimate[0]
    found = [*view.account.findings, *([] if np.isnan(overall) else [view.response.overall(overall)])]
    if len(tree.nodes) == 1:
        stop = tree.nodes[0].stop
        return [*found, f"No segments were found: {stop.reason if stop else ''}."]
    shown = [leaf for leaf in view.ranked if not view.mask.outcome[leaf]]
    among = " shown" if len(shown) < len(view.ranked) else ""
    for word, leaf in zip(("highest", "lowest"), shown[:1] + shown[1:][-1:], strict=False):
        found.append(
            f"The {word} {view.measure}{among} is {view.response.show(view.estimate[leaf], 0)}, in the "
            f"{count(tree.n[leaf])} cases where {rule(view.paths[leaf], 4)} (node {leaf})."
        )
    if leading := view.importance()["column"].to_list()[:3]:
        found.append(f"{leading[0]} tells the most" + (f", then {listed(leading[1:])}." if leading[1:] else "."))
    return [*found, *view.held_out_account.findings]


def _figures(view: TreeTables) -> dict[str, str]:
    name, plain, held_out = view.response.loss_name, view.response.loss_is_share, view.record.held_out

    def risk(value: float, error: float) -> str:
        if view.min_cell:  # coarse, or it would give the masked counts away
            return percent(value, 0) if plain else f"{value:.2g}"
        return f"{percent(value)} (SE {percent(error)})" if plain else f"{figure(value)} (SE {figure(error)})"

    figures = {f"{name} (risk), training": risk(*view.risk())}
    if held_out:
        figures[f"{name} (risk), held out"] = risk(held_out.risk, held_out.risk_se)
    return {**figures, **view.account.figures, **view.held_out_account.figures}


def _segment_sheet(view: TreeTables) -> Sheet:
    held_out, measure, segments = view.record.held_out, view.measure, view.segments(_MOST_CATEGORIES)
    about = f"From the highest {measure} of {view.response.subject} to the lowest."
    if held_out:
        about += f" The held-out {measure}, from {held_out.method}, is the one to expect in new cases."
    headings = headings_for(segments.drop("held_out_n", strict=False).columns, **{f"held_out_{measure}": "Held out"})
    unshown = np.isnan(view.estimate) | (np.isnan(view.held_out_estimate) & bool(held_out and view.min_cell))
    hidden = np.flatnonzero(unshown[view.ranked]).tolist()
    return Sheet("segments", "Segments", segments, about, view.response.shares, headings, printed=True, hidden=hidden)


def _other_sheets(view: TreeTables) -> list[Sheet]:
    record = view.record
    splits = view.splits()
    headings = {"node": "Node", "split_by": "Split by", "branches": "Branches", "statistic": "Statistic", "df": "df"}
    headings |= {"p_adjusted": "Adjusted p", "recurrence": "Found again"}
    headings = {name: text for name, text in headings.items() if splits[name].count()}
    about = "'Found again' is the share of regrown trees that split much the same cases by the same column."
    masked = np.flatnonzero(view.mask.outcome).tolist()
    sheets = [
        Sheet("splits", "Splits", splits, about * ("recurrence" in headings), ["recurrence"], headings),
        Sheet("left_out", "Rows and columns left out", record.omissions.table(), headings=_LEFT_OUT),
        Sheet("predictors", "Predictors and their levels", view.predictors(), appendix=True),
        Sheet("importance", "Importance", view.importance(), appendix=True),
        Sheet("nodes", "All nodes", view.nodes(), percent=view.response.shares, appendix=True, hidden=masked),
    ]
    if not view.min_cell:  # their exact figures and categories could unmask a count
        sheets.append(Sheet("surrogates", "Surrogates", view.surrogates(), percent=["agreement"], appendix=True))
        sheets += [Sheet("pruning", "Pruning", view.pruning(), appendix=True)] if record.pruning else []
    return [sheet for sheet in sheets if sheet.frame.height]


def _charts(view: TreeTables) -> list[Chart]:
    found, outcome = [], view.response.subject
    importance = view.importance().head(_MOST_BARS)
    if importance.height:
        bars = [Series("", importance["column"].to_list(), importance["importance"].to_list())]
        about = "How much each column's splits sharpen the segments. It shows association, not cause."
        found.append(Chart("importance", "Importance", "bars", bars, "", "Strongest = 100", about))
    shown = [leaf for leaf in view.ranked if not view.mask.outcome[leaf]][:_MOST_BARS]
    if shown and not np.isnan(view.estimate[0]):
        low, high = (end[shown].tolist() for end in view.interval)
        bars = [Series("", [f"Node {leaf}" for leaf in shown], view.estimate[shown].tolist(), low, high)]
        label, about = f"{view.measure.title()} of {outcome}", "On the training rows, with 95% intervals."
        title = "Segments" if len(shown) == len(view.ranked) else f"Segments ({len(shown)} of {len(view.ranked)})"
        scale, overall = "y" if view.response.is_share else "", ("Overall", float(view.estimate[0]))
        found.append(Chart("segments", title, "bars", bars, "", label, about, scale, overall))  # type: ignore[arg-type]
    return found


def _notes(view: TreeTables) -> list[str]:
    record = view.record
    notes = []
    for level in ("nominal", "ordinal", "continuous"):
        if names := [column.name for column in record.predictors if column.level == level]:
            notes.append(f"{level.title()} predictors: {listed(names, most=60)}.")
    notes += [
        f"The target {record.outcome.target.name} is {record.outcome.target.level}.",
        *record.omissions.notes(),
        *record.notes,
    ]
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
