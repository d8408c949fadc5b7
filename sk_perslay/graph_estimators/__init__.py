"""The estimators that go from graphs to predictions, with nothing to choose."""

from ._covariates import CovariateUnion, read_table
from ._estimators import GraphClassifier, GraphEstimator, GraphRegressor

__all__ = ["CovariateUnion", "GraphClassifier", "GraphEstimator", "GraphRegressor", "read_table"]
