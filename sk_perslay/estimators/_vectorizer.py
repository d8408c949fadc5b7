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
from ..training._runtime import fixed_threads
from ._base import load_arrays, state_arrays
from ._embedding import EmbeddingEstimator, build_layer, place_centers, raw_embedding
from ._input_map import InputMap, read_input


@public
@dataclass(kw_only=True, eq=False, repr=False)
class PerslayVectorizer(TransformerMixin, EmbeddingEstimator):
    """Turn persistence diagrams into a matrix for any other model.

    It is the untrained first layer of `PerslayClassifier`, and has that layer's arguments. Fit
    scales the channels and places the centres, without labels. Features pass through unscaled,
    as the last columns.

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
        settings, diagrams = self._check_params(), read_input(X, self.essential)
        seed = int(check_random_state(self.random_state).randint(2**31))
        input_map = InputMap.fit(
            diagrams,
            essential=settings["essential"],
            scale=settings["scale_diagrams"],
            clip=False,
            truncate=False,
        )
        layer = build_layer(settings, len(diagrams.channels), torch.Generator().manual_seed(seed))
        with fixed_threads(1):
            place_centers(layer, settings, input_map.to_batch(diagrams), np.random.default_rng(seed))
        self._settings_, self._input_map_, self.layer_ = settings, input_map, layer
        return self

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per sample."""
        check_is_fitted(self)
        diagrams = self._input_map_.read(X)
        with fixed_threads(1):
            matrix = raw_embedding(self.layer_, self._input_map_, diagrams).astype(np.float64)
        matrix[:, self.layer_.out_features :] = diagrams.features
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column, such as "Ext1_gaussian3"."""
        check_is_fitted(self)
        n_outputs, kind = self.layer_.pooling.n_outputs, self._settings_["point_transform"]
        ranks = [f"_top{rank + 1}" for rank in range(n_outputs)] if n_outputs > 1 else [""]
        centers = range(self._settings_["n_components"])
        names = [
            f"{channel}_{kind}{i}{rank}"
            for channel in self._input_map_.channels
            for rank in ranks
            for i in centers
        ]
        return np.array([*names, *self._input_map_.feature_names], dtype=object)

    def _to_state(self) -> dict[str, Any]:
        state = super()._to_state()
        if "layer_" in state:
            state.update(layer_=state_arrays(self.layer_), _input_map_=asdict(self._input_map_))
        return state

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state(state)
        if "layer_" in state:
            self._input_map_ = InputMap(**state["_input_map_"])
            self.layer_ = build_layer(self._settings_, len(self._input_map_.channels), torch.Generator())
            load_arrays(self.layer_, state["layer_"])
