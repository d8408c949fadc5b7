"""The regressor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, validate_data

from .._core.arrays import Array
from .._core.state import public
from ..training._runtime import fixed_threads
from ._base import PerslayEstimator


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayRegressor(RegressorMixin, PerslayEstimator):
    """Predict real targets from persistence diagrams, by least squares.

    The network and its arguments are those of `PerslayClassifier`, without the ones that concern
    classes and bounds. Targets are standardised for training, and callbacks see them so.

    Attributes
    ----------
    net_ : skorch.NeuralNetRegressor
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network on targets of shape (n_samples,) or (n_samples, n_targets)."""
        self._forget()
        settings = self._check_params()
        y = validate_data(self, y=y, multi_output=True, y_numeric=True)
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        diagrams, weight = self._read_training_data(X, y, sample_weight)
        counted = y[weight > 0] if weight.any() else y
        mean, deviation = counted.mean(0), counted.std(0)
        targets = ((y - mean) / np.where(deviation > 0, deviation, 1)).reshape(len(y), -1)
        with fixed_threads(settings["n_threads"]):
            net, _, _ = self._train(diagrams, targets, weight, settings, None)
        self._mean_, self._deviation_, self.net_ = np.asarray(mean), np.asarray(deviation), net
        return self

    def predict(self, X: Any) -> Array:
        """Return the predictions, shaped as the targets were."""
        outputs = self._outputs(X)
        return outputs.reshape(len(outputs), *self._mean_.shape) * self._deviation_ + self._mean_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
