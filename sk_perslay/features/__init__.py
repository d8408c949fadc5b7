"""Steps that turn each graph into a vector of fixed length."""

from ._cells import NodeCellCounts
from ._label_pairs import LabelPairWeights
from ._pooled import PooledAttributes
from ._spectral import HeatKernelQuantiles, LaplacianSpectrum, WeightSpectrum
from ._weisfeiler_leman import WeisfeilerLemanCounts

__all__ = [
    "HeatKernelQuantiles",
    "LabelPairWeights",
    "LaplacianSpectrum",
    "NodeCellCounts",
    "PooledAttributes",
    "WeightSpectrum",
    "WeisfeilerLemanCounts",
]
