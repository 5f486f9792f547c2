"""A tree as boxes, for the printed outline and the picture."""

import math

import numpy as np

from segment.base.coarsening import roughly
from segment.base.page import Box, Diagram
from segment.base.wording import count, figure, format_p, percent
from segment.trees.rules import rule
from segment.trees.tables import TreeTables

_MOST_CATEGORIES = 8


def diagram_of(view: TreeTables) -> Diagram:
    response, estimate = view.response, np.where(view.mask.hidden, np.nan, view.estimate)
    known, centre = np.append(estimate[~np.isnan(estimate)], estimate[0]), estimate[0]
    low, high = known.min(), known.max()
    if response.is_rate:  # a slight difference must not get a strong colour
        low, high = min(low, centre / 2), max(high, min(2 * centre, (1 + centre) / 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        reach = np.where(estimate > centre, high - centre, centre - low)
        tones = np.where(estimate == centre, 0, (estimate - centre) / reach)
    faces, texts = response.boxes(view.tree.totals, low, high), view.mask.estimates(1)
    ends = zip(*response.interval(view.tree.totals), strict=True)
    boxes = [_box(view, i, float(tones[i]), texts[i], interval, *faces[i]) for i, interval in enumerate(ends)]
    lowest, overall, highest = ("about " * view.mask.coarse + response.show(end, 0) for end in (low, centre, high))
    weight = view.record.recipe.roles.weight
    about = response.topic if view.record.recipe.roles.others else response.target.title
    title = f"{view.record.recipe.title} tree for {about}" + (f", weighted by {weight}" if weight else "")
    rows, shares = faces[0]
    of_classes = response.target.is_categorical and response.sketch != "curve" and len(rows) >= len(shares)
    legend = [name for name, _ in rows[len(rows) - len(shares) :]] if of_classes else []
    return Diagram(title, boxes, (lowest, overall, highest), response.caption, response.sketch, legend)


def _box(
    view: TreeTables,
    number: int,
    tone: float,
    estimate: str,
    interval: tuple[float, float],
    rows: list[tuple[str, str]],
    shares: list[float],
) -> Box:
    tree, node, path, response = view.tree, view.tree.nodes[number], view.paths[number], view.response
    branch = short = "all rows"
    if node.parent is not None and (split := tree.nodes[node.parent].split):
        condition = path[split.test.column]
        branch, short = condition.text(_MOST_CATEGORIES), condition.values(_MOST_CATEGORIES, "\n")
    size, exact, hidden = view.mask.size(number), view.mask.exact[number], view.mask.hidden[number]
    if not exact:
        rows, shares = ([("", estimate)], []) if hidden else ([(rows[0][0], estimate)], shares)
    if view.min_cell and response.sketch == "curve":  # each of its steps is a count
        shares = []
    details = {"Who": rule(path), "Cases": size, response.subject: estimate}
    if exact:
        share = response.size(tree.totals[[number]])[0] / response.size(tree.totals[:1])[0]
        details["Cases"] += f" ({percent(share)} of {response.whole if response.setup.weighted else 'all'})"
    if exact and not math.isnan(interval[0]):
        details["95% interval"] = " to ".join(map(response.show, interval))
    if not math.isnan(held_out := view.held_out_estimate[number]):
        shown = roughly(held_out, 0, response.is_share, False) if view.min_cell else response.show(held_out)
        details["On held-out rows"] = shown + (f" ({view.remarks[number]})" if view.remarks[number] else "")
    elif view.own_remarks[number]:
        details["Remark"] = view.own_remarks[number]
    evidence, split_by = _evidence(view, number), tree.columns[node.split.test.column].title if node.split else ""
    if split_by:
        details["Split by"] = f"{split_by} ({', '.join(evidence)})" if evidence else split_by
        if view.held_out and view.held_out.recurrence:
            details["Found again"] = f"in {percent(view.held_out.recurrence[number] or 0, 0)} of regrown trees"
    stop = node.stop.reason if node.stop else ""
    details |= {"Not split": stop} if stop else {}
    known = None if math.isnan(tone) else tone
    return Box(
        number,
        node.parent,
        node.depth,
        branch,
        short,
        size,
        rows,
        shares,
        known,
        split_by,
        evidence,
        details,
        stop,
        view.record.names.get(number, ""),
    )


def _evidence(view: TreeTables, number: int) -> list[str]:
    node, figures = view.record.nodes[number], view.figures(number)
    if node.evidence is None:
        record = view.record
        stated = not record.recipe.is_own_search or all(record.nodes[child].fixed for child in node.children)
        return ["chosen by hand"] * bool(
            node.split and record.edits and stated and not (record.refreshed or view.mask.coarse)
        )
    parts = []
    if (statistic := figures.get("statistic")) is not None:
        parts.append(f"{node.evidence.name} {figure(statistic)}")
    if degrees := [count(round(df, 1)) for name in ("df", "df2") if (df := figures.get(name)) is not None]:
        parts.append(f"df {' and '.join(degrees)}")
    if (p := figures.get("p_adjusted")) is not None:
        parts.append("adj. " * view.record.recipe.adjusts_p + format_p(p))
    return parts
