"""The scikit-learn estimators, and the skorch net behind them."""

from ._answers import ClassifierMethods
from ._classifier import PerslayClassifier
from ._kernel import KernelEstimator, PerslayKernelClassifier, PerslayKernelRegressor
from ._process_answers import IntervalMethods, ProcessEstimator
from ._regressor import PerslayRegressor
from ._task import read_groups
from ._vectorizer import PerslayVectorizer

__all__ = [
    "ClassifierMethods",
    "IntervalMethods",
    "KernelEstimator",
    "PerslayClassifier",
    "PerslayKernelClassifier",
    "PerslayKernelRegressor",
    "PerslayRegressor",
    "PerslayVectorizer",
    "ProcessEstimator",
    "read_groups",
]
