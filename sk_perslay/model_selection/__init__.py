"""Bounds for fitted models, and the tools that choose a model by them."""

from ._bound import generalization_bound
from ._certified import CertifiedClassifier, certified_search
from ._dask import on_dask
from ._scorer import GeneralizationBoundScorer
from ._search import TightestBound, TrainOnAll
from ._tracker import BoundTracker

__all__ = [
    "BoundTracker",
    "CertifiedClassifier",
    "GeneralizationBoundScorer",
    "TightestBound",
    "TrainOnAll",
    "certified_search",
    "generalization_bound",
    "on_dask",
]
