"""A Gaussian process on groups of columns: matrices in, and no graphs."""

from ._calibration import Deviations, Probabilities
from ._fit import Findings, Fit
from ._outliers import are_hits, missing_codes
from ._process import Process, Solution
from ._samples import even_order
from ._selection import telling_columns
from .similarities import SIMILARITIES, Similarity, secant

__all__ = [
    "SIMILARITIES",
    "Deviations",
    "Findings",
    "Fit",
    "Probabilities",
    "Process",
    "Similarity",
    "Solution",
    "are_hits",
    "even_order",
    "missing_codes",
    "secant",
    "telling_columns",
]
