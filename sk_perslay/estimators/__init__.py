"""The scikit-learn estimators, and the skorch net behind them."""

from ._classifier import PerslayClassifier
from ._kernel import PerslayKernelClassifier, PerslayKernelRegressor
from ._regressor import PerslayRegressor
from ._vectorizer import PerslayVectorizer

__all__ = [
    "PerslayClassifier",
    "PerslayKernelClassifier",
    "PerslayKernelRegressor",
    "PerslayRegressor",
    "PerslayVectorizer",
]
