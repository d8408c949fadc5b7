"""The base of the pipeline steps that come before the network."""

from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, TransformerMixin

from .recipe import stamped
from .state import Stored


class Step(Stored, TransformerMixin, BaseEstimator):
    """A transformer of ragged samples. Unless it overrides ``fit``, it learns nothing."""

    # The defaults of formats 1 and 2, where they were others.
    _FORMER_DEFAULTS: ClassVar[dict[str, Any]] = {}
    # A model of those formats learnt from the rounding noise in its inputs, and goes on getting it.
    _keeps_noise = False

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        former = self._FORMER_DEFAULTS
        return former | state | {"_former_defaults": dict(former), "_keeps_noise": True}

    def _check_params(self) -> Any:
        """Raise if an argument is wrong."""

    def _dependence(self) -> str | None:
        """Say how the map from a graph to this step's output may depend on the training sample.

        A step with a ``fit`` of its own is distrusted until it overrides this too.
        """
        return None if type(self).fit is Step.fit else "may have learned from the sample"

    def similarity(self) -> str | None:
        """Name the similarity by which a kernel head compares the output, or None for its default."""
        return None

    def _starts_from_graphs(self) -> bool:
        return True

    def _takes_converted(self) -> bool:
        """Whether ``as_graphs(X)`` holds all that this step reads of ``X``."""
        return self._starts_from_graphs()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the arguments. This step learns nothing from the data."""
        self._check_params()
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Fit to ``X``, and transform it."""
        return stamped(super().fit_transform(X, y, **fit_params), X, self)

    def set_output(self, *, transform: Any = None) -> Self:
        """Choose the container of a matrix. A step without one ignores this, so a pipeline can take it."""
        return super().set_output(transform=transform) if hasattr(self, "get_feature_names_out") else self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.requires_fit = type(self).fit is not Step.fit
        tags.transformer_tags.preserves_dtype = []
        return tags
