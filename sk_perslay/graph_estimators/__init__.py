"""The estimators that go from graphs to predictions, with nothing to choose."""

from ._covariates import CovariateUnion, read_table
from ._estimators import GraphClassifier, GraphRegressor

__all__ = ["CovariateUnion", "GraphClassifier", "GraphRegressor", "read_table"]
