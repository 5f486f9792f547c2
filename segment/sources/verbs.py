"""The verbs that take lazy data, as users call them."""

from segment.binning.verb import discretize as _discretize
from segment.sources.tables import also_on_engines
from segment.trees.verb import tree as _tree

tree = also_on_engines(_tree)
discretize = also_on_engines(_discretize)
