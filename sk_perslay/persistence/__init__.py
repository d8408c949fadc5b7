"""Steps that compute persistence diagrams."""

from ._alpha import AlphaPersistence
from ._clique import CliquePersistence
from ._fwl import FWLPersistence
from ._graph import GraphPersistence
from ._native import CHANNELS, Rules, check_rules, through_sweeps

__all__ = [
    "CHANNELS",
    "AlphaPersistence",
    "CliquePersistence",
    "FWLPersistence",
    "GraphPersistence",
    "Rules",
    "check_rules",
    "through_sweeps",
]
