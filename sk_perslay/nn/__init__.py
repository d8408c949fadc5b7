"""PersLay as plain torch modules, for networks of your own.

Diagrams travel as a `DiagramBatch`: one flat tensor of points, without padding. Every module
treats all channels in one pass, with separate parameters for each, and passes gradients to the
points if they require them.
"""

from ._batch import DiagramBatch
from ._layer import PersLay
from ._network import PerslayNetwork
from ._penalty import SpectralPenalty
from ._persistence import PersistenceLayer
from ._pooling import KMaxPooling, LogSumPooling, MaxPooling, MeanPooling, Pooling, SumPooling, TopKPooling
from ._transforms import (
    BettiTransform,
    EntropyTransform,
    GaussianTransform,
    ImageTransform,
    LandscapeTransform,
    LineTransform,
    MLPTransform,
    PointTransform,
    RationalHatTransform,
    TentTransform,
    TriangleTransform,
)
from ._weights import (
    ConstantWeight,
    GaussianMixtureWeight,
    GridWeight,
    PointWeight,
    PowerWeight,
    SigmoidWeight,
)

__all__ = [
    "BettiTransform",
    "ConstantWeight",
    "DiagramBatch",
    "EntropyTransform",
    "GaussianMixtureWeight",
    "GaussianTransform",
    "GridWeight",
    "ImageTransform",
    "KMaxPooling",
    "LandscapeTransform",
    "LineTransform",
    "LogSumPooling",
    "MLPTransform",
    "MaxPooling",
    "MeanPooling",
    "PersLay",
    "PersistenceLayer",
    "PerslayNetwork",
    "PointTransform",
    "PointWeight",
    "Pooling",
    "PowerWeight",
    "RationalHatTransform",
    "SigmoidWeight",
    "SpectralPenalty",
    "SumPooling",
    "TentTransform",
    "TopKPooling",
    "TriangleTransform",
]
