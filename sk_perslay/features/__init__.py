"""Steps that turn each graph into a vector of fixed length."""

from ._cells import NodeCellCounts
from ._label_distances import LabelDistances
from ._label_pairs import LabelPairWeights
from ._layers import LayerCounts
from ._pooled import PooledAttributes
from ._shape_quantiles import ShapeQuantiles
from ._spectral import HeatKernelQuantiles, LaplacianSpectrum, WeightSpectrum
from ._stereo import CisTransCounts, Handedness, StereoCounts
from ._surroundings import SurroundingSums
from ._weisfeiler_leman import WeisfeilerLemanCounts

__all__ = [
    "CisTransCounts",
    "Handedness",
    "HeatKernelQuantiles",
    "LabelDistances",
    "LabelPairWeights",
    "LaplacianSpectrum",
    "LayerCounts",
    "NodeCellCounts",
    "PooledAttributes",
    "ShapeQuantiles",
    "StereoCounts",
    "SurroundingSums",
    "WeightSpectrum",
    "WeisfeilerLemanCounts",
]
