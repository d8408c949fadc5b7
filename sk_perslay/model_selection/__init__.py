"""The tools that choose a model by its bound."""

from ._certified_search import CertifiedSearchCV, certified_search
from ._dask import on_dask
from ._scorer import GeneralizationBoundScorer
from ._search import TightestBound, TrainOnAll
from ._tracker import BoundTracker

__all__ = [
    "BoundTracker",
    "CertifiedSearchCV",
    "GeneralizationBoundScorer",
    "TightestBound",
    "TrainOnAll",
    "certified_search",
    "on_dask",
]
