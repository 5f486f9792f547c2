"""A path through the tree in plain words, and what a segment is called."""

from collections.abc import Mapping

from segment.base.wording import both_ends
from segment.columns.divisions import Condition, branch
from segment.trees.nodes import Structure

Path = dict[str, Condition]
_LABEL_LETTERS = 120


def paths(tree: Structure, min_cell: float = 0) -> list[Path]:
    """For each node, one condition for each column on the way to it."""
    found: list[Path] = [{} for _ in tree.nodes]
    for above, node in zip(found, tree.nodes, strict=True):
        for position, child in enumerate(node.children):
            assert node.split is not None
            name = node.split.test.column
            condition = branch(node.split.test, position, tree.columns[name], min_cell, brief=True)
            found[child].update(above | {name: above[name] & condition if name in above else condition})
    return found


def rule(path: Path, most: int | None = None) -> str:
    """Brackets keep an "or" from being read across an "and"."""
    parts = [(condition.text(most), len(path) > 1 and condition.has_alternatives) for condition in path.values()]
    return " and ".join(f"({text})" if bracketed else text for text, bracketed in parts) or "all rows"


def short_rule(path: Path) -> str:
    """For a chart: as many of the last conditions as fit, since those tell it from its neighbours."""
    parts = [f"{condition.column.title} {condition.values(2)}" for condition in path.values()]
    kept = next((parts[i:] for i in range(len(parts)) if len("; ".join(parts[i:])) <= _LABEL_LETTERS), parts[-1:])
    return "… " * (len(kept) < len(parts)) + both_ends("; ".join(kept), _LABEL_LETTERS) or "all rows"


def inherited(tree: Structure, names: Mapping[int, str]) -> list[str | None]:
    """Each node's own name, or else that of the nearest named node above it."""
    found: list[str | None] = []
    for number, node in enumerate(tree.nodes):
        found.append(names.get(number) or (None if node.parent is None else found[node.parent]))
    return found


def carried_over(names: Mapping[int, str], old: Structure, new: Structure) -> dict[int, str]:
    """A name stays with the node that has the same conditions, whatever its number is now."""
    if not names:
        return {}
    before, after = ([frozenset(c.text() for c in path.values()) for path in paths(tree)] for tree in (old, new))
    return {after.index(before[number]): name for number, name in names.items() if before[number] in after}
