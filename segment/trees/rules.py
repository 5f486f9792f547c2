"""A path through the tree in plain words."""

from segment.columns.divisions import Condition, branch
from segment.trees.nodes import Structure


def paths(tree: Structure, min_cell: float = 0) -> list[dict[str, Condition]]:
    """For each node, one condition for each column on the way to it."""
    found: list[dict[str, Condition]] = [{} for _ in tree.nodes]
    for above, node in zip(found, tree.nodes, strict=True):
        for position, child in enumerate(node.children):
            assert node.split is not None
            name = node.split.test.column
            condition = branch(node.split.test, position, tree.columns[name], min_cell)
            found[child].update(above | {name: above[name] & condition if name in above else condition})
    return found


def rule(path: dict[str, Condition], most: int | None = None) -> str:
    parts = [condition.text(most) for condition in path.values()]
    # Brackets keep an "or" from being read across an "and".
    return (
        " and ".join(
            f"({part})" if " or " in part.replace(" or earlier", "") and len(parts) > 1 else part for part in parts
        )
        or "all rows"
    )
