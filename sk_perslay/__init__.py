"""Graph classification with persistent homology, as scikit-learn estimators with error bounds."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .bounds import Bound, InvalidBoundWarning, VacuousBoundWarning
    from .compose import ChannelUnion, make_graph_classifier, make_paper_classifier
    from .containers import Diagram, Diagrams, Filtration, Filtrations, Graph, Graphs
    from .estimators import PerslayClassifier, PerslayRegressor, PerslayVectorizer
    from .features import HeatKernelQuantiles, LaplacianSpectrum, PooledAttributes, WeisfeilerLemanCounts
    from .filtrations import (
        AttributeFiltration,
        EdgeFiltration,
        FunctionFiltration,
        HeatKernelSignature,
        LabelFiltration,
        NodeFiltration,
    )
    from .inspection import Explanation, explain_prediction
    from .model_selection import (
        BoundTracker,
        CertifiedClassifier,
        GeneralizationBoundScorer,
        TightestBound,
        TrainOnAll,
        certified_search,
        generalization_bound,
        on_dask,
    )
    from .persistence import CliquePersistence, FWLPersistence, GraphPersistence

# Names load on first use, so that the graph steps never import torch.
_HOMES = {
    "bounds": "Bound InvalidBoundWarning VacuousBoundWarning",
    "compose": "ChannelUnion make_graph_classifier make_paper_classifier",
    "containers": "Diagram Diagrams Filtration Filtrations Graph Graphs",
    "estimators": "PerslayClassifier PerslayRegressor PerslayVectorizer",
    "features": "HeatKernelQuantiles LaplacianSpectrum PooledAttributes WeisfeilerLemanCounts",
    "filtrations": "AttributeFiltration EdgeFiltration FunctionFiltration HeatKernelSignature "
    "LabelFiltration NodeFiltration",
    "inspection": "Explanation explain_prediction",
    "model_selection": "BoundTracker CertifiedClassifier GeneralizationBoundScorer TightestBound TrainOnAll "
    "certified_search generalization_bound on_dask",
    "persistence": "CliquePersistence FWLPersistence GraphPersistence",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name in ("datasets", "nn", "bounds", "plotting"):
            return _import_module(f".{name}", __name__)
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f".{_HOME_OF[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
