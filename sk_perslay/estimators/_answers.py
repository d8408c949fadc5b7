"""The methods by which any of our estimators answers, from its task and its outputs."""

from collections.abc import Callable
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from .._core.arrays import Array


class ClassifierMethods(ClassifierMixin):
    """``_outputs`` gives the logits, and ``_task`` is a `Classification`."""

    _task: Any
    _outputs: Callable[..., Array]

    @available_if(lambda self: not isinstance(getattr(self, "classes_", None), list))
    def decision_function(self, X: Any) -> Array:
        """Return the logits of a single target; for two classes, the second minus the first."""
        logits = self._outputs(X)
        return self._task.decisions(logits)

    def predict_proba(self, X: Any) -> Any:
        """Return a column for each entry of ``classes_``; with several targets, a list of such arrays."""
        logits = self._outputs(X)
        return self._task.probabilities(logits)

    def predict(self, X: Any) -> Array:
        """Return the most probable class; with several targets, a column for each."""
        logits = self._outputs(X)
        return self._task.predictions(logits)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; with several targets, the share of samples whose known ones are all right."""
        predictions = self.predict(X)
        return self._task.score(predictions, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class RegressorMethods(RegressorMixin):
    """``_outputs`` gives the encoded values, and ``_task`` is a `Regression`."""

    _task: Any
    _outputs: Callable[..., Array]

    def predict(self, X: Any) -> Array:
        """Return the predictions, shaped as the targets were."""
        outputs = self._outputs(X)
        return self._task.predictions(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R²; with several targets, its mean, each on the samples where it is known."""
        predictions = self.predict(X)
        return self._task.score(predictions, y, sample_weight)
