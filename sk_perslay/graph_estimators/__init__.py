"""The estimators that go from graphs to predictions, with nothing to choose."""

from ._covariates import CovariateUnion
from ._estimators import GraphClassifier, GraphRegressor

__all__ = ["CovariateUnion", "GraphClassifier", "GraphRegressor"]
