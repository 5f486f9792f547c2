"""Decision trees and segmentation on polars frames, with every algorithm a plugin."""

from pkgutil import extend_path

from segment.analysis.comparison import compare
from segment.analysis.model import Fitted, decide
from segment.analysis.supervised import classify, regress
from segment.analysis.unsupervised import correlate, reduce
from segment.arrays import Flags, Floats, Ints, sample_rows
from segment.binning.model import Binning
from segment.clustering.comparing import agreement
from segment.clustering.model import Clustering
from segment.clustering.verb import cluster
from segment.compiling import compiled
from segment.data.examples import example
from segment.data.inspection import inspect
from segment.data.reading import read
from segment.engines.verbs import discretize, tree
from segment.errors import SegmentError, SegmentWarning
from segment.evaluation.classification import Confusion, confusion
from segment.export.saved import load
from segment.kit.checks import check_plugin
from segment.model import Model
from segment.page import Chart, Series, Sheet
from segment.proximity.peer_search import Peers, peers
from segment.proximity.verbs import Distances, distances, silhouette
from segment.proximity.widths import silhouette_widths
from segment.registry.catalog import Registry, find, methods, register, using
from segment.registry.configured import Configured, configure, merge_categories
from segment.registry.contracts import (
    Association,
    Discretizer,
    LevelProposals,
    Merger,
    Proposal,
    Proposals,
    Splitter,
    StandIn,
    Stop,
)
from segment.registry.hooks import hookimpl
from segment.registry.inputs import CountTable, CountTables, Distribution, Task
from segment.registry.point_contracts import Analysis, Centres, Clusterer, Clusters, Fit, Measure
from segment.registry.points import Design, Metric, Points, Request
from segment.registry.rows import LevelRows, Predictor, Rows, Stack
from segment.registry.settings import Settings, about
from segment.result import Result
from segment.tabulating import frame_of, whole_counts
from segment.tails import log_chi_square, log_f
from segment.trees.assessment import Validation
from segment.trees.model import Tree
from segment.wording import counted, figure, listed, p_value, percent
from segment.work import cancellable, in_parallel, one_blas_thread, require_memory, with_progress

__path__ = extend_path(__path__, __name__)  # Twilio's client lives at segment.analytics
__version__ = "0.1.0"

__all__ = [
    "Analysis",
    "Association",
    "Binning",
    "Centres",
    "Chart",
    "Clusterer",
    "Clustering",
    "Clusters",
    "Configured",
    "Confusion",
    "CountTable",
    "CountTables",
    "Design",
    "Discretizer",
    "Distances",
    "Distribution",
    "Fit",
    "Fitted",
    "Flags",
    "Floats",
    "Ints",
    "LevelProposals",
    "LevelRows",
    "Measure",
    "Merger",
    "Metric",
    "Model",
    "Peers",
    "Points",
    "Predictor",
    "Proposal",
    "Proposals",
    "Registry",
    "Request",
    "Result",
    "Rows",
    "SegmentError",
    "SegmentWarning",
    "Series",
    "Settings",
    "Sheet",
    "Splitter",
    "Stack",
    "StandIn",
    "Stop",
    "Task",
    "Tree",
    "Validation",
    "about",
    "agreement",
    "cancellable",
    "check_plugin",
    "classify",
    "cluster",
    "compare",
    "compiled",
    "configure",
    "confusion",
    "correlate",
    "counted",
    "decide",
    "discretize",
    "distances",
    "example",
    "figure",
    "find",
    "frame_of",
    "hookimpl",
    "in_parallel",
    "inspect",
    "listed",
    "load",
    "log_chi_square",
    "log_f",
    "merge_categories",
    "methods",
    "one_blas_thread",
    "p_value",
    "peers",
    "percent",
    "read",
    "reduce",
    "register",
    "regress",
    "require_memory",
    "sample_rows",
    "silhouette",
    "silhouette_widths",
    "tree",
    "using",
    "whole_counts",
    "with_progress",
]
