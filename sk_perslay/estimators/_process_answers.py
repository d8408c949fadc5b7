"""What the estimators on a Gaussian process can say beside a prediction: how sure it is, and why."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.checks import check_flag, check_int, check_real
from ..containers import Remembering
from ._answers import RegressorMethods
from ._head import FittedHead
from ._parts import Parts


class ProcessEstimator(Remembering, BaseEstimator):
    """An estimator with a `FittedHead`. It is fitted wholly or not at all."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    device: Any
    _head_: FittedHead

    def _parts(self, X: Any) -> Parts:
        """Return the samples as the head's input."""
        raise NotImplementedError

    @property
    def _head(self) -> FittedHead:
        check_is_fitted(self)
        return self._head_

    @property
    def _task(self) -> Any:
        return self._head.task

    def _outputs(self, X: Any) -> Array:
        return self._head.outputs(self._parts(X))

    def familiarity(self, X: Any) -> Array:
        """Say, from 0 to 1, how much each sample is like those of the training set.

        It is the share of the training samples that lie at least as far from their nearest other
        one as this sample lies from its nearest. A sample like the training samples gets about
        0.5, and one of them gets 1. Near 0, the model knows nothing like it. Copies count once, and
        with ``groups`` the other one is from another group. Several targets give their mean.
        """
        return self._head.assessed(self._parts(X))[1]

    def kneighbors(self, X: Any, n_neighbors: int = 5) -> tuple[Array, Array]:
        """Find the most similar training samples, under the fitted weights of the similarities.

        Only the rows in ``support_`` can be neighbours. Up to ``n_landmarks`` samples, those are all.

        Parameters
        ----------
        n_neighbors : int
            How many to find for each sample.

        Returns
        -------
        distances, rows : ndarray of shape (n_samples, n_neighbors)
            The nearest first. The rows count from 0 in the X of `fit`.
        """
        if check_int("n_neighbors", n_neighbors) > (most := len(self._head.support)):
            raise ValueError(f"n_neighbors={n_neighbors}, but the model holds only {most} training samples.")
        return self._head.neighbours(self._parts(X), n_neighbors)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _to_state(self) -> dict[str, Any]:
        return {**vars(self), "device": str(self.device)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")  # MAPIE looks for this name.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.multi_output = True
        return tags


class IntervalMethods(RegressorMethods):
    """The answers of a `ProcessEstimator` for real targets."""

    _head: Any
    _parts: Any

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the predictions, shaped as the targets were.

        Parameters
        ----------
        return_std : bool
            Also return the standard deviation of a new measurement around each prediction.
        """
        if not check_flag("return_std", return_std):
            return super().predict(X)
        outputs, _, deviations = self._head.assessed(self._parts(X), spread=True)
        return self._task.predictions(outputs), deviations[:, 0] if self._task.flat else deviations

    def predict_interval(self, X: Any, confidence_level: float = 0.9) -> Array:
        """Return intervals that are calibrated to hold a new measurement, and wider for unfamiliar samples.

        They carry no proof. `certify` with ``metric="coverage"`` gives one.

        Parameters
        ----------
        confidence_level : float
            The share of the measurements that the intervals should hold.

        Returns
        -------
        ndarray of shape (n_samples, 2), or (n_samples, 2, n_targets)
            The lower and the upper ends.
        """
        level = check_real("confidence_level", confidence_level, 0, 1, ends="()")
        return assess(self, X, level).intervals


class Assessment(NamedTuple):
    """What ``predict``, ``predict_proba``, ``predict_interval`` and ``familiarity`` return, or None."""

    predictions: Any
    probabilities: Any = None
    intervals: Any = None
    familiarity: Any = None


def can_assess(estimator: Any) -> bool:
    """Whether `assess` speaks for it. A user's subclass may answer in its own way."""
    is_ours = isinstance(estimator, ProcessEstimator) and type(estimator).__module__ == "sk_perslay"
    return is_ours and estimator._head.knows_distances


def assess(estimator: Any, X: Any, confidence_level: float | None = None) -> Assessment:
    """Give all answers of a `ProcessEstimator` from one pass. A regressor's intervals need a level."""
    head, classifies = estimator._head, is_classifier(estimator)
    spread = confidence_level is not None and not classifies
    outputs, familiarity, *deviations = head.assessed(estimator._parts(X), spread=spread)
    predictions, intervals = head.task.predictions(outputs), None
    if spread:
        multiples = [calibration.multiple(confidence_level) for calibration in head.calibrations]
        widths = (deviations[0] * multiples).reshape(predictions.shape)
        intervals = np.stack([predictions - widths, predictions + widths], axis=1)
    probabilities = head.task.probabilities(outputs) if classifies else None
    return Assessment(predictions, probabilities, intervals, familiarity)
