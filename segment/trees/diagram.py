"""A tree as boxes, for the printed outline and the picture."""

import math

import numpy as np

from segment.base.page import Box, Diagram
from segment.base.wording import count, figure, percent
from segment.trees.rules import rule
from segment.trees.tables import TreeTables

_MOST_CATEGORIES = 8


def diagram_of(view: TreeTables) -> Diagram:
    response, estimate, centre = view.response, view.estimate, view.estimate[0]
    known = estimate[~np.isnan(estimate)] if not np.isnan(centre) else np.array([np.nan])
    low, high = known.min(), known.max()
    if response.is_share and low >= 0:  # a slight difference must not get a strong colour
        low, high = min(low, centre / 2), max(high, min(2 * centre, (1 + centre) / 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        tones = np.where(
            estimate == centre, 0, (estimate - centre) / np.where(estimate > centre, high - centre, centre - low)
        )
    contents = response.boxes(view.tree.totals, low, high)
    boxes = [_box(view, number, float(tones[number]), *contents[number]) for number in range(len(estimate))]
    key = response.show(low, 0), response.show(centre, 0), response.show(high, 0)
    return Diagram(f"{view.record.recipe.title} tree for {response.target.name}", boxes, key, response.caption)


def _box(view: TreeTables, number: int, tone: float, rows: list[tuple[str, str]], shares: list[float]) -> Box:
    tree, node, path = view.tree, view.tree.nodes[number], view.paths[number]
    branch = short = "all rows"
    if node.parent is not None:
        split = tree.nodes[node.parent].split
        assert split is not None
        branch = path[split.test.column].text(_MOST_CATEGORIES)
        short = path[split.test.column].values(_MOST_CATEGORIES, "\n")
    rows, shares = ([("", "masked")], []) if view.mask.outcome[number] else (rows, shares)
    size = "masked" if view.mask.size[number] else count(node.outcome.n)
    details = {"Who": rule(path), "Cases": size}
    if not view.mask.size[number]:
        details["Cases"] += f" ({percent(node.outcome.n / tree.n[0])} of all)"
    details[view.response.subject] = view.response.show(view.estimate[number])
    if not math.isnan(view.interval[0][number]):
        details["95% interval"] = " to ".join(view.response.show(end[number]) for end in view.interval)
    if not math.isnan(view.held_out_estimate[number]):
        details["On held-out rows"] = view.response.show(view.held_out_estimate[number])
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


def _evidence(view: TreeTables, number: int) -> list[str]:
    node, figures = view.tree.nodes[number], view.figures(number)
    if node.evidence is None:
        return ["chosen by hand"] if node.split and view.record.edits else []
    parts = []
    if (statistic := figures.get("statistic")) is not None:
        parts.append(f"{node.evidence.name} {figure(statistic)}")
    if degrees := [count(df) for name in ("df", "df2") if (df := figures.get(name)) is not None]:
        parts.append(f"df {' and '.join(degrees)}")
    if (p := figures.get("p_adjusted")) is not None:
        parts.append("adj. p < 0.001" if p < 0.001 else f"adj. p = {p:.3f}")
    return parts
