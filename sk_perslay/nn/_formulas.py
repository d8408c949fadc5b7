"""What the fused kernels can compute, by exact type, and the codes by which they know it."""

from typing import NamedTuple

from . import _pooling, _transforms
from ._stock import is_altered
from ._weights import ConstantWeight, PointWeight, PowerWeight

GAUSSIAN, TENT, TRIANGLE, LINE = range(4)
SUM, MEAN, LOGSUM, KMAX = range(4)

_TRANSFORMS = {
    _transforms.GaussianTransform: GAUSSIAN,
    _transforms.TentTransform: TENT,
    _transforms.LandscapeTransform: TENT,
    _transforms.TriangleTransform: TRIANGLE,
    _transforms.LineTransform: LINE,
}
_POOLINGS = {
    _pooling.SumPooling: SUM,
    _pooling.MeanPooling: MEAN,
    _pooling.LogSumPooling: LOGSUM,
    _pooling.KMaxPooling: KMAX,
    _pooling.MaxPooling: KMAX,
}


class Recipe(NamedTuple):
    """A PersLay that a fused kernel can compute. Its weight is ``|p2 - p1|**power``."""

    transform: int
    pooling: int
    k: int
    power: float


def recipe_of(
    transform: _transforms.PointTransform, pooling: _pooling.Pooling, weight: PointWeight
) -> Recipe | None:
    if (
        type(transform) in _TRANSFORMS
        and type(pooling) in _POOLINGS
        and (type(weight) is PowerWeight or type(weight) is ConstantWeight)
        and not any(map(is_altered, (transform, pooling, weight)))
    ):
        return Recipe(_TRANSFORMS[type(transform)], _POOLINGS[type(pooling)], int(pooling.k), weight.power)
    return None
