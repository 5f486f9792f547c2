"""The two default ways to find a whole tree."""

import segment as sg
from segment_growers import subtrees


@sg.hookimpl
def segment_growers() -> list[sg.Grower]:
    return [
        sg.Grower("greedy", lambda growth, settings: growth.greedy(), "Each node's best split, from the root down"),
        sg.Grower("best_subtree", subtrees.grow, "The best tree of at most max_leaves segments"),
    ]
