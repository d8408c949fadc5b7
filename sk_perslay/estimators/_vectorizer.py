"""Diagrams to a matrix."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.state import public
from ..containers import Diagrams
from ..containers._features import spelled_out
from ..containers._seen import seen_in
from ..training._input_map import InputMap, read_input
from ..training._runtime import fixed_threads
from ..training._snapshot import load_arrays, state_arrays
from ._embedding import EmbeddingEstimator, build_layer, check_finite, place_centers
from ._settings import LayerSettings, name_of


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayVectorizer(TransformerMixin, EmbeddingEstimator):
    """Turn persistence diagrams into a matrix for any other model.

    It is the untrained first layer of `PerslayClassifier`, and has that layer's arguments. Fit
    scales the channels and places the centres, without labels. Features pass through unscaled,
    as the last columns.

    Parameters
    ----------
    point_transform, n_components, tau, pooling, pooling_k, point_weight, weight_power
        The layer, as in `PerslayClassifier`.
    init, scale_diagrams, essential, random_state
        How it is fitted to the diagrams, as in `PerslayClassifier`.

    Attributes
    ----------
    layer_ : sk_perslay.nn.PersLay

    Examples
    --------
    >>> PerslayVectorizer(n_components=4).fit_transform([[[0, 1], [0, 2]], [[1, 3]]]).shape
    (2, 4)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Scale the channels and place the centres."""
        self._forget()
        settings, diagrams = LayerSettings(**self._checked_arguments()), read_input(X, self.essential)
        seed = int(check_random_state(self.random_state).randint(2**31))
        input_map = InputMap.fit(
            diagrams,
            essential=settings.essential,
            scale=settings.scale_diagrams,
            clip=False,
            truncate=False,
        )
        with fixed_threads(1):
            layer = build_layer(settings, len(diagrams.channels), torch.Generator().manual_seed(seed)).eval()
            place_centers(layer, settings, input_map, diagrams, np.random.default_rng(seed))
        self._seen_ = seen_in(diagrams)
        self._settings_, self._input_map_, self.layer_ = settings, input_map, layer
        return self

    def _samples(self, X: Any) -> Diagrams:
        return self._input_map_.read(X)

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per sample."""
        check_is_fitted(self)
        diagrams = self._input_map_.read(X)
        with fixed_threads(1):
            pooled = check_finite(self._input_map_.pooled(diagrams, self.layer_).numpy())
        return np.hstack([pooled, diagrams.features])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column, such as "Ext1_gaussian3"."""
        check_is_fitted(self)
        n_outputs, kind = self.layer_.pooling.n_outputs, name_of(self._settings_.point_transform)
        ranks = [f"_top{rank + 1}" for rank in range(n_outputs)] if n_outputs > 1 else [""]
        centers = range(self.layer_.transform.n_components)
        names = [
            f"{channel}_{kind}{i}{rank}"
            for channel in self._input_map_.channels
            for rank in ranks
            for i in centers
        ]
        return np.array([*names, *spelled_out(self._input_map_.feature_names)], dtype=object)

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        if "layer_" in state:
            state.update(layer_=state_arrays(self.layer_), _input_map_=asdict(self._input_map_))
            state.update(_settings_=dict(vars(self._settings_)))
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state(state)
        if "layer_" in state:
            self._input_map_ = InputMap(**state["_input_map_"])
            self._settings_ = LayerSettings(**state["_settings_"])
            with fixed_threads(1):
                self.layer_ = build_layer(self._settings_, len(self._input_map_.channels), torch.Generator())
                load_arrays(self.layer_.eval(), state["layer_"])
