"""From a sample to a finished tree. Validation repeats all of this inside each fold."""

import math

from segment.columns.sample import Sample
from segment.registry.configured import Configured
from segment.registry.contracts import Splitter
from segment.trees.growing import Grower, SearchMaker, in_memory
from segment.trees.nodes import Grown
from segment.trees.options import TreeOptions
from segment.trees.pruning import FOLDS, Step, best_subtree, misfit, prune_at, prune_by_risk

_SPARE_LEVELS = 4  # beyond those of a balanced two-way tree


def depth_limit(splitter: Splitter, options: TreeOptions) -> int:
    if options.max_depth is not None:
        return options.max_depth
    if options.max_leaves is None:
        return splitter.max_depth
    return max(1, min(options.max_leaves - 1, math.ceil(math.log2(options.max_leaves)) + _SPARE_LEVELS))


def grow(
    sample: Sample, splitter: Configured[Splitter], options: TreeOptions, search_for: SearchMaker = in_memory
) -> Grown:
    depth = depth_limit(splitter.method, options)
    tree = Grower(sample, splitter, options, None, search_for).grow(depth)
    if options.max_leaves is None:
        return tree
    rivals = [tree]
    if any(len(node.children) > 2 for node in tree.nodes):  # wide splits spend leaves fast; narrow ones may do better
        rivals.append(Grower(sample, splitter, options, 2, search_for).grow(depth))
    pruned = [best_subtree(rival, options.max_leaves) for rival in rivals]
    return min(pruned, key=lambda rival: float(misfit(rival)[rival.leaves].sum()))


def fit(
    sample: Sample, splitter: Configured[Splitter], options: TreeOptions, search_for: SearchMaker = in_memory
) -> tuple[Grown, list[Step]]:
    tree = grow(sample, splitter, options, search_for)
    if options.cp is not None:
        tree = prune_at(tree, options.cp)
    if options.prune is None:
        return tree, []
    folds = int(min(FOLDS, max(2, sample.cases)))
    return prune_by_risk(tree, sample, lambda part: grow(part, splitter, options), options.prune, folds, options.seed)
