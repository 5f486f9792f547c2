"""Every kind of method, and the hook that registers it. No hook is called while a model is fitted."""

from types import SimpleNamespace

import pluggy

from segment.registry.contracts import Discretizer, Exporter, Grower, Merger, Method, Outcome, Splitter
from segment.registry.point_contracts import Analysis, Clusterer, Measure

PROJECT = "segment"  # the entry-point group
KINDS: dict[str, type[Method]] = {
    kind.kind: kind for kind in (Splitter, Merger, Grower, Outcome, Discretizer, Measure, Clusterer, Analysis, Exporter)
}
HOOKS = {kind: "segment_analyses" if kind == "analysis" else f"segment_{kind}s" for kind in KINDS}
SPECS = SimpleNamespace(**{hook: pluggy.HookspecMarker(PROJECT)(lambda: ()) for hook in HOOKS.values()})
hookimpl = pluggy.HookimplMarker(PROJECT)
