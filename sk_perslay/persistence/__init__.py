"""Steps that compute persistence diagrams."""

from ._clique import CliquePersistence
from ._fwl import FWLPersistence
from ._graph import GraphPersistence

__all__ = ["CliquePersistence", "FWLPersistence", "GraphPersistence"]
