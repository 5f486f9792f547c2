"""Every kind of method, and the hook that registers it."""

from segment.registry.contracts import Discretizer, Exporter, Grower, Merger, Method, Outcome, Splitter
from segment.registry.point_contracts import Analysis, Clusterer, Measure

KINDS: dict[str, type[Method]] = {
    kind.kind: kind for kind in (Splitter, Merger, Grower, Outcome, Discretizer, Measure, Clusterer, Analysis, Exporter)
}


def hook_of(kind: str) -> str:
    return "segment_analyses" if kind == "analysis" else f"segment_{kind}s"
