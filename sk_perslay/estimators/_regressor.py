"""The regressor."""

from dataclasses import dataclass
from typing import Any, Self

from .._core.arrays import Array
from .._core.state import public
from ._answers import RegressorMethods
from ._base import PerslayEstimator
from ._task import Regression


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayRegressor(RegressorMethods, PerslayEstimator):
    """Predict real targets from persistence diagrams, by least squares.

    The network and its arguments are those of `PerslayClassifier`, without the ones that concern
    classes and bounds. Targets are standardised for training, and callbacks see them so.

    Parameters
    ----------
    point_transform, n_components, tau, pooling, pooling_k, point_weight, weight_power
        The PersLay layer, as in `PerslayClassifier`.
    init, learn_transform, scale_diagrams, essential, standardize
        How it is fitted to the diagrams, as in `PerslayClassifier`.
    n_layers, width, bias, dropout, input_dropout, head
        The perceptron, as in `PerslayClassifier`.
    criterion : torch loss class, optional
        ``MSELoss`` by default. It gets the outputs and the standardised targets.
    optimizer, reg_lambda, weight_decay, lr, lr_schedule, max_epochs, batch_size
        Training, as in `PerslayClassifier`.
    validation_fraction, callbacks, warm_start, checkpoint_dir, checkpoint_every
        Watching, continuing and resuming it, as in `PerslayClassifier`.
    device, n_threads, random_state, verbose
        As in `PerslayClassifier`.

    Attributes
    ----------
    net_ : skorch.NeuralNetRegressor
    target_names_ : ndarray
        The columns of y, if it was a table of several targets.
    """

    def _read_targets(self, y: Any, sample_weight: Any, classes: Any) -> tuple[Regression, Array]:
        return Regression.read(self, y, sample_weight)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on targets of shape (n_samples,) or (n_samples, n_targets). Of several, NaN is unknown."""
        return self._fit(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these samples. The first call settles the scaling, that of y too."""
        return self._fit(X, y, sample_weight, partial=True)
