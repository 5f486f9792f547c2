"""What the author of a plugin may use, beside the names in `segment` itself."""

from segment.analysis.model import decide
from segment.base.arrays import Flags, Floats, Ints
from segment.base.notes import Note
from segment.base.tails import log_chi_square, log_f
from segment.base.wording import counted, figure, format_p, listed, percent
from segment.binning.record import ColumnBins
from segment.clustering.record import NearestCentre
from segment.columns.column import Column
from segment.columns.divisions import Test
from segment.columns.splits import Split
from segment.io.writing import free_names
from segment.outcomes.classification import classification_measures, classification_sheet, cost_matrix
from segment.outcomes.ranking import Ranking, curve_charts, mean_interval, wilson
from segment.outcomes.response import Account, HeldOut, Response, Segments, Setup
from segment.outcomes.totals import Terms, Totals
from segment.proximity.space import Term
from segment.proximity.widths import silhouette_widths
from segment.registry.association import Significance
from segment.registry.configured import Configured, configure
from segment.registry.contracts import Role
from segment.registry.points import Metric
from segment.registry.proposals import SurrogateProposal
from segment.registry.rows import Predictor, Stack
from segment.trees.growth import Branch, Growth
from segment.trees.nodes import GrownTree, Node, Structure

__all__ = [
    "Account",
    "Branch",
    "Column",
    "ColumnBins",
    "Configured",
    "Flags",
    "Floats",
    "GrownTree",
    "Growth",
    "HeldOut",
    "Ints",
    "Metric",
    "NearestCentre",
    "Node",
    "Note",
    "Predictor",
    "Ranking",
    "Response",
    "Role",
    "Segments",
    "Setup",
    "Significance",
    "Split",
    "Stack",
    "Structure",
    "SurrogateProposal",
    "Term",
    "Terms",
    "Test",
    "Totals",
    "classification_measures",
    "classification_sheet",
    "configure",
    "cost_matrix",
    "counted",
    "curve_charts",
    "decide",
    "figure",
    "format_p",
    "free_names",
    "listed",
    "log_chi_square",
    "log_f",
    "mean_interval",
    "percent",
    "silhouette_widths",
    "wilson",
]
