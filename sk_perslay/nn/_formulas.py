"""The codes by which the fused kernels know their point transforms and poolings."""

from typing import NamedTuple

GAUSSIAN, TENT, TRIANGLE, LINE = range(4)
SUM, MEAN, LOGSUM, KMAX = range(4)


class Recipe(NamedTuple):
    """A PersLay that a fused kernel can compute. Its weight is ``|p2 - p1|**power``."""

    transform: int
    pooling: int
    k: int
    power: float
