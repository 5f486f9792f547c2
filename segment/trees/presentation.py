"""What a tree has to say: findings, tables and charts."""

import math
from collections import defaultdict

import msgspec
import numpy as np
import polars as pl

from segment.base.coarsening import approximate, roughly
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.wording import counted, figure, listed, percent
from segment.columns.column import levels_in_words
from segment.outcomes.choosing import installed, roles_of, weight_notes
from segment.outcomes.ranking import stability_verdict
from segment.trees.decisions.fairness import group_findings, group_sheets
from segment.trees.diagram import diagram_of
from segment.trees.grafting import kept_nodes
from segment.trees.size_showing import size_findings, size_parts
from segment.trees.tables import TreeTables

_LEFT_OUT = {"left_out": "What", "reason": "Why"}
_MOST_BARS = 25
_HOW_WELL = ((0.6, "well"), (0.4, "fairly well"), (0.15, "only weakly"), (-math.inf, "little better than chance"))
_OWN_ROWS = (
    "The test sample is the tree's own data, so nothing here is held out. Cross-validate, or test on other rows."
)


def page_of(view: TreeTables) -> Page:
    record, tree, recipe = view.record, view.tree, view.record.recipe
    size, weighted = view.mask.size(0), f" weighted by {recipe.roles.weight}" if recipe.roles.weight else ""
    cases = f"{size} case{'s' * (size != '1')}{weighted}, "
    settings: dict[str, object] = {"method": recipe.splitter.name, "grower": recipe.grower.name, **recipe.roles.outcome}
    settings |= {role: name for role in ("frequency", "weight") if (name := getattr(recipe.roles, role))}
    settings |= msgspec.to_builtins(recipe.options) | record.outcome.settings | recipe.grower.settings
    settings |= {"max_depth": recipe.depth_limit} if recipe.depth_limit else {}
    by_splitter = not recipe.is_own_search or any(node.evidence for node in tree.nodes)
    settings |= (
        recipe.splitter.settings if by_splitter else {"method": recipe.grower.name, "grower": None, "intervals": None}
    )
    settings |= msgspec.to_builtins(recipe.reading) | {
        "labels": None,
        "versus": "rest" if recipe.roles.versus_rest else None,
    }
    own_charts = [part for part in view.account.shown if isinstance(part, Chart)]
    own_sheets = [part for part in view.account.shown if isinstance(part, Sheet)]
    return Page(
        f"{recipe.title} tree for {view.response.topic}",
        f"{cases}{counted(len(record.predictors), 'predictor')}, {counted(len(tree.leaves), 'segment')}",
        findings(view),
        _figures(view),
        diagram_of(view),
        [
            segment_sheet(view),
            *group_sheets(view),
            *own_charts,
            *_charts(view),
            *size_parts(view),
            *own_sheets,
            *_other_sheets(view),
        ],
        _notes(view),
        record.omissions.reading,
        settings,
        record.omissions.cautions + [_OWN_ROWS] * bool(view.held_out and view.held_out.own_rows),
    )


def findings(view: TreeTables) -> list[str]:
    tree, response, estimates = view.tree, view.response, view.mask.estimates(0)
    found = [
        *view.record.findings,
        *view.account.findings,
        *([] if view.mask.hidden[0] else [response.overall(estimates[0])]),
    ]
    if len(tree.nodes) == 1:
        stop = tree.nodes[0].stop
        return [*found, f"No segments were found: {stop.reason if stop else ''}."]
    shown = [leaf for leaf in view.ranked if not view.mask.hidden[leaf] and not np.isnan(view.estimate[leaf])]
    low, high = view.mask.ends(response.estimate)
    ends = [] if response.quotes_held_out else shown[:1] + shown[1:][-1:]
    for word, leaf in zip(("highest", "lowest"), ends, strict=False):
        others = [other for other in shown if other != leaf]
        certain = (low[leaf] >= high[others] if word == "highest" else high[leaf] <= low[others]).all()
        among = " shown" if len(shown) < len(view.ranked) else ""
        which = f"The {word} {response.label}{among}" if certain else f"One of the {word} {response.label}s{among}"
        remark = (view.own_remarks if view.tested else view.remarks)[leaf]
        found.append(
            f"{which} is {estimates[leaf]}, in the {view.mask.size(leaf)} cases {view.described(leaf)} "
            f"(node {leaf}{'; ' * bool(remark)}{remark})."
        )
    return [
        *found,
        *_most_telling(view),
        *view.held_out_account.findings,
        *size_findings(view),
        *group_findings(view),
        *_hints(view),
    ]


def _hints(view: TreeTables) -> list[str]:
    """Where a split suggests that another outcome would answer the question better."""
    if view.record.recipe.roles.others or not view.response.target.is_categorical:
        return []
    split_by = dict.fromkeys(node.split.test.column for node in view.tree.nodes if node.split)
    numbers = [name for name in split_by if view.tree.columns[name].level == "continuous"]
    hints = (next(filter(None, map(role.hint, numbers)), None) for role in roles_of(installed()).values() if role.hint)
    return list(filter(None, hints))


def _most_telling(view: TreeTables) -> list[str]:
    leading = view.importance().head(3).select("column", "surrogate_only").rows()
    only_surrogate = " (only as a surrogate; no split uses it)"
    names = [view.tree.columns[name].title + only_surrogate * only for name, only in leading]
    verb = "seems to tell" if view.mask.coarse else "tells"
    return [f"{names[0]} {verb} the most" + (f", then {listed(names[1:])}." if names[1:] else ".")] if names else []


def _figures(view: TreeTables) -> dict[str, str]:
    name, plain, held_out = view.response.loss_name, view.response.loss_is_share, view.held_out

    def risk(value: float, error: float) -> str:
        if view.about:
            return roughly(max(value, 0), 0, plain, False)
        return f"{percent(value)} (SE {percent(error)})" if plain else f"{figure(value)} (SE {figure(error)})"

    figures = {f"{name} (risk), training": risk(*view.risk())}
    if held_out:
        figures[f"{name} (risk), held out"] = risk(held_out.risk, held_out.risk_se)
    return {**figures, **view.account.figures, **view.held_out_account.figures}


def segment_sheet(view: TreeTables) -> Sheet:
    held_out, measure, label = view.held_out, view.measure, view.response.label
    segments, title = view.segments(), "Segments (training rows)"
    about = f"From the highest {label} of {view.response.subject} to the lowest."
    own = {f"held_out_{measure}": "Held out", "share": "Share of weight"}
    unshown = ["held_out_n", *(["remark"] if not any(view.remarks[leaf] for leaf in view.ranked) else [])]
    if view.tested:
        title, unshown = "Segments (test rows, beside training)", [*unshown[1:], "share", "low", "high"]
        about += f" A remark marks a {label} that differs by more than chance; one in 20 will by luck alone."
        own = {"n": "Training cases", measure: f"Training {label}", "held_out_n": "Test cases"}
        own |= {f"held_out_{measure}": f"Test {label}", "held_out_low": "95% from", "held_out_high": "to"}
        unshown += segments.columns[segments.columns.index("held_out_n") : -1]
        unshown = [name for name in unshown if name not in own]
    elif held_out:
        title = f"Segments (training rows, beside the held-out {label})"
        about += f" The held-out {label}, from {held_out.method}, is the one to expect in new cases."
    else:
        unshown.append(f"held_out_{measure}")
    headings = headings_for(segments.drop(unshown, strict=False).columns, **{**view.response.headings, **own})
    headings |= {measure: view.response.heading} if not view.tested and measure not in view.response.headings else {}
    lead = ("node", "segment", "rule", "n", measure, "low", "high", f"held_out_{measure}", "held_out_n", "remark")
    return Sheet(
        "segments",
        title,
        segments,
        about,
        view.response.shares,
        headings,
        printed=True,
        lead=lead * (len(segments) > 1),
        verdict=_verdict(view),
    )


def _verdict(view: TreeTables) -> str:
    """In words alone, so that a mask need not touch it."""
    held_out, quality = view.held_out, view.response.quality
    if held_out is None or held_out.own_rows:
        return "These figures have not been checked on other cases, so the extreme ones are likely to be too extreme."
    if not quality.chance and quality.figure:  # which has no common scale
        return "Go by the held-out figures: the others were picked out for being extreme, and flatter."
    explained = math.sqrt(max(1 - held_out.risk / held_out.baseline_risk, 0)) if held_out.baseline_risk else 0
    strength = 2 * held_out.figures.get(quality.figure, 0.5) - 1 if quality.figure else explained
    how = next(words for least, words in _HOW_WELL if strength >= least)
    shaky = "; a segment marked unstable may not recur" * any(
        "unstable" in view.remarks[leaf] for leaf in view.ranked[:5]
    )
    return f"Tried on cases that it had not seen, the tree ranks them {how}{shaky}. It shows who differs, and not why."


def splits_sheet(view: TreeTables) -> Sheet:
    splits = view.splits()
    headings = {"node": "Node", "split_by": "Split by", "branches": "Branches", "statistic": "Statistic", "df": "df"}
    headings |= {"p_adjusted": "Adjusted p" if view.record.recipe.adjusts_p else "p", "recurrence": "Found again"}
    headings = {name: text for name, text in headings.items() if splits[name].count()}
    about = "'Found again' is the share of regrown trees that split much the same cases by the same column."
    return Sheet(
        "splits", "Splits (training rows)", splits, about * ("recurrence" in headings), ["recurrence"], headings
    )


def _other_sheets(view: TreeTables) -> list[Sheet]:
    record, importance = (
        view.record,
        Sheet("importance", "Importance (training rows)", view.importance(), appendix=True),
    )
    sheets = [
        splits_sheet(view),
        Sheet("left_out", "Rows and columns left out", record.omissions.table(view.min_cell), headings=_LEFT_OUT),
        Sheet("predictors", "Predictors and their levels", view.predictors(), appendix=True),
        approximate(importance, view.min_cell) if view.mask.coarse else importance,
        Sheet("nodes", "All nodes (training rows)", view.nodes(), percent=view.response.shares, appendix=True),
    ]
    if not view.min_cell:  # their exact figures and categories could unmask a count
        surrogates = view.surrogates()
        sheets.append(
            Sheet("surrogates", "Surrogates (training rows)", surrogates, percent=["agreement"], appendix=True)
        )
        sheets += [Sheet("pruning", "Pruning (training and held out)", view.pruning(), appendix=True)] * bool(
            record.pruning
        )
    return [sheet for sheet in sheets if sheet.frame.height]


def _charts(view: TreeTables) -> list[Chart]:
    found, response, importance = [], view.response, view.importance().head(_MOST_BARS)
    if importance.height:
        names = [
            view.tree.columns[name].title + " (surrogate)" * only
            for name, only in importance["column", "surrogate_only"].rows()
        ]
        bars = [Series("", names, importance["importance"].to_list())]
        about = "How much each column's splits sharpen the segments. It shows association, not cause."
        found.append(Chart("importance", "Importance", "bars", bars, "", "Strongest = 100", about))
    shown = [leaf for leaf in view.ranked if not view.mask.hidden[leaf]][:_MOST_BARS]
    if shown and not view.mask.hidden[0]:
        low, high = (end[shown].tolist() for end in response.interval(view.tree.totals))
        bars = [Series("", list(map(view.label, shown)), view.estimate[shown].tolist(), low, high)]
        label, about = (
            f"{response.label.capitalize()} of {response.subject}",
            "On the training rows, with 95% intervals.",
        )
        title = "Segments" if len(shown) == len(view.ranked) else f"Segments ({len(shown)} of {len(view.ranked)})"
        overall = ("Overall", float(view.estimate[0]))
        found.append(
            Chart("segments", title, "bars", bars, "", label, about, "y" if response.is_share else "", overall)
        )
    return found


def _notes(view: TreeTables) -> list[str]:
    record, target = view.record, view.record.outcome.target
    notes = [*levels_in_words(record.predictors, "predictors"), f"The target {target.name} is {target.level}."]
    labelled = [view.tree.columns[name] for name in view.tree.used() if view.tree.columns[name].label]
    notes += [f"In the data, {listed(f'{column.title} is {column.name}' for column in labelled)}."] * bool(labelled)
    notes += [*record.omissions.notes(view.min_cell), *record.notes, *weight_notes(view.response.setup)]
    remarks: dict[str, list[str]] = defaultdict(list)
    for number, node in enumerate(view.tree.nodes):
        if node.stop and node.stop.note:
            remarks[node.stop.note].append(str(number))
    notes += [f"Node{'s' * (len(at) > 1)} {listed(at, most=12)}: {note}" for note, at in remarks.items()]
    if any(step.by_deviance for step in record.pruning):
        notes.append("It was pruned by deviance, since by misclassification no split is worth keeping.")
    if record.edits:
        notes.append(f"Changed by hand: {'; '.join(record.edits)}.")
        notes += ["Each change gives its node's number at the time."] * (len(record.edits) > 1)
    if view.held_out is None:
        return [*notes, "All figures are training figures, which flatter a tree; validate it for held-out ones."]
    return [
        *notes,
        f"Held-out figures come from {view.held_out.method}.",
        *validation_notes(view),
    ]


def validation_notes(view: TreeTables) -> list[str]:
    record, held_out = view.record, view.held_out
    notes = [] if view.min_cell or not held_out else list(held_out.notes)
    if held_out and held_out.folds and record.edits and not record.refreshed:
        kept = sum(bool(record.nodes[number].children) for number in kept_nodes(record))
        notes.append(
            f"Each fold kept the changes by hand and the splits above them ({counted(kept, 'split')}), and regrew the "
            "rest. Those were chosen with every row in view, so the held-out figures flatter; test= is stricter."
        )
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
    headings |= {"segment": "Segment"} if "segment" in frame else {}
    moved = frame.sort(pl.col("change").abs(), descending=True, maintain_order=True).head(5)
    shares = ["training_share", "share", "change"]
    sheet = Sheet("drift", "Segments that moved most", moved, "", shares, headings | {"rule": "Who"}, printed=True)
    return Page(f"Scored {counted(scores.height, 'row')}", findings=found, parts=[sheet] if scores.height else [])
