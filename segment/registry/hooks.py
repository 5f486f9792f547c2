"""The hooks of the `segment` entry-point group. They only register; no hook is called while a model is fitted."""

from collections.abc import Iterable

import pluggy

from segment.registry.contracts import Discretizer, Exporter, Grower, Merger, Outcome, Splitter
from segment.registry.point_contracts import Analysis, Clusterer, Measure

PROJECT = "segment"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def segment_splitters() -> Iterable[Splitter]:
    """Ways to grow a tree, chosen by `method=`."""
    return ()


@hookspec
def segment_mergers() -> Iterable[Merger]:
    """Ways to group categories, chosen by `merger=`."""
    return ()


@hookspec
def segment_discretizers() -> Iterable[Discretizer]:
    """Ways to bin a column, chosen by `method=`."""
    return ()


@hookspec
def segment_measures() -> Iterable[Measure]:
    """Distances and similarities, chosen by `measure=`."""
    return ()


@hookspec
def segment_clusterers() -> Iterable[Clusterer]:
    """Ways to cluster, chosen by `method=`."""
    return ()


@hookspec
def segment_analyses() -> Iterable[Analysis]:
    """The methods of `classify`, `regress`, `reduce` and `correlate`."""
    return ()


@hookspec
def segment_outcomes() -> Iterable[Outcome]:
    """Kinds of thing that a tree or bins can explain, chosen by the roles given and the target's level."""
    return ()


@hookspec
def segment_growers() -> Iterable[Grower]:
    """Ways to find a whole tree, chosen by `grower=` or `method=`."""
    return ()


@hookspec
def segment_exporters() -> Iterable[Exporter]:
    """Formats to write a model in, chosen by the file's suffix."""
    return ()
