"""The scikit-learn estimators, and the skorch net behind them."""

from ._classifier import PerslayClassifier
from ._regressor import PerslayRegressor
from ._vectorizer import PerslayVectorizer

__all__ = ["PerslayClassifier", "PerslayRegressor", "PerslayVectorizer"]
