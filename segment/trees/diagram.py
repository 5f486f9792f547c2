"""A tree as boxes, for the printed outline and the picture."""

import math

import numpy as np

from segment.base.page import Box, Diagram
from segment.base.wording import count, figure, percent
from segment.trees.rules import rule
from segment.trees.tables import TreeTables

_MOST_CLASSES = 4
_MOST_CATEGORIES = 8


def outcome_name(view: TreeTables) -> str:
    target = view.record.target
    return target.name if view.event is None else f"{target.name} = {target.categories[view.event]}"


def shown_level(view: TreeTables, value: float, digits: int = 1) -> str:
    return "masked" if math.isnan(value) else figure(value) if view.event is None else percent(value, digits)


def diagram_of(view: TreeTables) -> Diagram:
    level = view.level
    known = level[~np.isnan(level)] if not np.isnan(level[0]) else np.array([np.nan])
    low, centre, high = known.min(), level[0], known.max()
    if view.event is not None:  # a slight difference must not get a strong colour
        low, high = min(low, centre / 2), max(high, min(2 * centre, (1 + centre) / 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        tones = np.where(level == centre, 0, (level - centre) / np.where(level > centre, high - centre, centre - low))
    boxes = [_box(view, number, float(tones[number]), low, high) for number in range(len(level))]
    key = shown_level(view, low, 0), shown_level(view, centre, 0), shown_level(view, high, 0)
    measure = f"Mean {outcome_name(view)}" if view.event is None else f"Share with {outcome_name(view)}"
    return Diagram(f"{view.record.recipe.title} tree for {view.record.target.name}", boxes, key, measure)


def _box(view: TreeTables, number: int, tone: float, low: float, high: float) -> Box:
    tree, node, path = view.tree, view.tree.nodes[number], view.paths[number]
    branch = short = "all rows"
    if node.parent is not None:
        split = tree.nodes[node.parent].split
        assert split is not None
        branch, short = path[split.test.column].text(_MOST_CATEGORIES), path[split.test.column].values(_MOST_CATEGORIES)
    rows, shares = _contents(view, number, low, high)
    size = "masked" if view.mask.size[number] else count(node.outcome.n)
    details = {"Who": rule(path), "Cases": size}
    if not view.mask.size[number]:
        details["Cases"] += f" ({percent(node.outcome.n / tree.n[0])} of all)"
    details[outcome_name(view)] = shown_level(view, view.level[number])
    if not math.isnan(view.interval[0][number]):
        details["95% interval"] = " to ".join(shown_level(view, end[number]) for end in view.interval)
    if not math.isnan(view.held_out_level[number]):
        details["On held-out rows"] = shown_level(view, view.held_out_level[number])
    evidence = _evidence(view, number)
    split_by = node.split.test.column if node.split else ""
    if split_by:
        details["Split by"] = f"{split_by} ({', '.join(evidence)})" if evidence else split_by
        held_out = view.record.held_out
        if held_out and held_out.recurrence:
            details["Found again"] = f"in {percent(held_out.recurrence[number] or 0, 0)} of regrown trees"
    stop = node.stop.reason if node.stop else ""
    details |= {"Not split": stop} if stop else {}
    known = None if math.isnan(tone) else tone
    return Box(
        number, node.parent, node.depth, branch, short, size, rows, shares, known, split_by, evidence, details, stop
    )


def _contents(view: TreeTables, number: int, low: float, high: float) -> tuple[list[tuple[str, str]], list[float]]:
    if view.mask.outcome[number]:
        return [("", "masked")], []
    if view.event is None:
        rows = [("mean", figure(view.level[number])), ("SD", figure(view.sd[number]))]
        start, end = min(low, 0), max(high, 0)
        filled = float((view.level[number] - start) / (end - start)) if end > start else 0.0
        return [row for row in rows if row[1]], [filled, 1 - filled]
    names, shares = view.record.target.categories, view.tree.shares[number]
    others = [j for j in range(len(names)) if j != view.event]
    if len(names) > _MOST_CLASSES:  # the same few in every box, so that the bars can be compared
        others = sorted(sorted(others, key=lambda j: -view.tree.shares[0, j])[: _MOST_CLASSES - 2])
    parts = [(names[j], float(shares[j])) for j in (view.event, *others)]
    if len(parts) < len(names):
        parts.append((f"{len(names) - len(parts)} others", float(np.delete(shares, [view.event, *others]).sum())))
    return [(name, percent(share)) for name, share in parts], [share for _, share in parts]


def _evidence(view: TreeTables, number: int) -> list[str]:
    node, figures = view.tree.nodes[number], view.figures(number)
    if node.evidence is None:
        return ["chosen by hand"] if node.split else []
    parts = []
    if (statistic := figures.get("statistic")) is not None:
        parts.append(f"{node.evidence.name} {figure(statistic)}")
    if degrees := [count(df) for name in ("df", "df2") if (df := figures.get(name)) is not None]:
        parts.append(f"df {' and '.join(degrees)}")
    if (p := figures.get("p_adjusted")) is not None:
        parts.append("adj. p < 0.001" if p < 0.001 else f"adj. p = {p:.3f}")
    return parts
