"""What the author of a plugin may use, beside the names in `segment` itself."""

from segment.analysis.model import decide
from segment.base.arrays import Flags, Floats, Ints
from segment.base.tails import log_chi_square, log_f
from segment.base.wording import counted, figure, format_p, listed, percent
from segment.proximity.widths import silhouette_widths
from segment.registry.configured import Configured, configure
from segment.registry.contracts import SurrogateProposal
from segment.registry.points import Metric
from segment.registry.rows import Predictor, Stack

__all__ = [
    "Configured",
    "Flags",
    "Floats",
    "Ints",
    "Metric",
    "Predictor",
    "Stack",
    "SurrogateProposal",
    "configure",
    "counted",
    "decide",
    "figure",
    "format_p",
    "listed",
    "log_chi_square",
    "log_f",
    "percent",
    "silhouette_widths",
]
