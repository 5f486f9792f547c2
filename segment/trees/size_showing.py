"""What a validated tree says of its size."""

import polars as pl

from segment.base.page import Chart, Series, Sheet
from segment.trees.tables import TreeTables

_AS_WELL = 0.99  # of what the whole tree gains over chance
_LEAST_GAIN = 0.01  # over chance, below which there is nothing to keep


def size_table(view: TreeTables) -> pl.DataFrame:
    sizes, column = view.held_out.sizes if view.held_out else [], view.response.quality.figure or "explained"
    return pl.DataFrame(sizes, {"segments": pl.Int64, column: pl.Float64}, orient="row")


def size_findings(view: TreeTables) -> list[str]:
    """A mask withholds them, as it does the steps of pruning."""
    if view.min_cell or not view.held_out or not view.held_out.sizes:
        return []
    (leaves, whole), quality, found = view.held_out.sizes[-1], view.response.quality, []
    gain = whole - quality.chance
    enough = [(n, own) for n, own in view.held_out.sizes if 2 * n <= leaves and own - quality.chance >= _AS_WELL * gain]
    if enough and gain > _LEAST_GAIN:
        size, own = enough[0]
        found.append(
            f"A tree of {size} segments does {'better' if own > whole + 0.005 else 'about as well'}: a "
            f"held-out {quality.name} of {own:.3f}, "
            f"against {whole:.3f} with these {leaves:,}. Try max_leaves={size} (--max-leaves)."
        )
    if (ceiling := view.held_out.ceiling) is not None:
        found.append(
            f"Boosting, which gives no segments, has a held-out {quality.name} of {ceiling:z.3f}; this tree has "
            f"{whole:z.3f}."
        )
    return found


def size_parts(view: TreeTables, printed: bool = False) -> list[Sheet | Chart]:
    frame, name = size_table(view), view.response.quality.name
    if view.min_cell or not view.held_out or frame.height < 2:
        return []
    title, label, ceiling = "Quality by number of segments (held out)", f"Held-out {name}", view.held_out.ceiling
    about = "The last point is this tree. The others are trees of two-way splits, cut back to each size."
    sizes, qualities = (column.to_list() for column in frame)
    top = [] if ceiling is None else [Series("Boosting", [sizes[0], sizes[-1]], [ceiling, ceiling])]
    return [
        Chart("sizes", title, "lines", [Series("Trees", sizes, qualities), *top], "Segments", label, about),
        Sheet(
            "sizes",
            title,
            frame,
            about,
            headings={"segments": "Segments", frame.columns[1]: label},
            printed=printed,
            appendix=not printed,
        ),
    ]
