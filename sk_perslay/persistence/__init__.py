"""Steps that compute persistence diagrams."""

from ._alpha import AlphaPersistence
from ._clique import CliquePersistence
from ._fwl import FWLPersistence
from ._graph import GraphPersistence

__all__ = ["AlphaPersistence", "CliquePersistence", "FWLPersistence", "GraphPersistence"]
