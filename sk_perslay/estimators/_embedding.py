"""The arguments that describe a PersLay layer, and how they become one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.cluster.vq import vq
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator
from sklearn.cluster import kmeans_plusplus

from .. import nn
from .._core.arrays import Array, gather
from .._core.checks import check_essential, check_flag, check_int, check_option, check_real
from .._core.state import Stored
from ..containers import Diagrams
from ..nn._transforms import TRANSFORMS, even_grid
from ._input_map import InputMap

POOLINGS: dict[str, Callable[[int], nn.Pooling]] = {
    "mean": lambda k: nn.MeanPooling(),
    "sum": lambda k: nn.SumPooling(),
    "logsum": lambda k: nn.LogSumPooling(),
    "max": lambda k: nn.MaxPooling(),
    "kmax": nn.KMaxPooling,
    "topk": nn.TopKPooling,
}
_WEIGHTS: dict[str, Callable[[float, int], nn.PointWeight]] = {
    "constant": lambda power, n: nn.ConstantWeight(),
    "power": lambda power, n: nn.PowerWeight(power),
    "sigmoid": lambda power, n: nn.SigmoidWeight(n_channels=n),
    "grid": lambda power, n: nn.GridWeight(n_channels=n),
    "gaussian_mixture": lambda power, n: nn.GaussianMixtureWeight(n_channels=n),
}
_KMEANS_POINTS = 4000


@dataclass(kw_only=True, eq=False, repr=False)
class EmbeddingEstimator(Stored, BaseEstimator):
    """The base of the estimators that embed diagrams."""

    point_transform: str = "gaussian"
    n_components: int = 32
    tau: float | str = "auto"
    pooling: str = "logsum"
    pooling_k: int = 2
    point_weight: str = "constant"
    weight_power: float = 1.0
    init: str = "kmeans"
    scale_diagrams: bool = True
    essential: str | float = "raise"
    random_state: Any = None

    def _check_params(self) -> dict[str, Any]:
        """Return the checked arguments as builtins. A fitted model keeps these, whatever set_params does."""
        auto = isinstance(self.tau, str)
        return {
            "point_transform": check_option("point_transform", self.point_transform, TRANSFORMS),
            "n_components": check_int("n_components", self.n_components),
            "tau": check_option("tau", self.tau, ("auto",))
            if auto
            else check_real("tau", self.tau, 1e-9, 1e15),
            "pooling": check_option("pooling", self.pooling, POOLINGS),
            "pooling_k": check_int("pooling_k", self.pooling_k),
            "point_weight": check_option("point_weight", self.point_weight, _WEIGHTS),
            "weight_power": check_real("weight_power", self.weight_power),
            "init": check_option("init", self.init, ("kmeans", "uniform", "grid")),
            "scale_diagrams": check_flag("scale_diagrams", self.scale_diagrams),
            "essential": check_essential(self.essential, ("raise", "drop", "max")),
        }

    def _forget(self) -> None:
        """Drop an earlier fit, so that a fit that fails leaves no model behind."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def build_layer(settings: dict[str, Any], n_channels: int, generator: torch.Generator) -> nn.PersLay:
    transform = TRANSFORMS[settings["point_transform"]](
        settings["n_components"],
        n_channels=n_channels,
        tau=1.0 if settings["tau"] == "auto" else settings["tau"],
        generator=generator,
    )
    weight = _WEIGHTS[settings["point_weight"]](settings["weight_power"], n_channels)
    return nn.PersLay(transform, POOLINGS[settings["pooling"]](settings["pooling_k"]), weight)


def _kmeans(positions: Array, fallback: Array, rng: np.random.Generator) -> Array:
    """Return cluster centres. With too few distinct points, the rest come from ``fallback``."""
    distinct = np.unique(positions.round(6).view([("", positions.dtype)] * positions.shape[1]))
    if len(distinct) <= len(fallback):
        return np.vstack(
            [distinct.view(positions.dtype).reshape(-1, positions.shape[1]), fallback[len(distinct) :]]
        )
    centers = kmeans_plusplus(
        positions, len(fallback), random_state=int(rng.integers(2**31)), n_local_trials=1
    )[0]
    for _ in range(4):
        nearest = vq(positions, centers, check_finite=False)[0]
        counts = np.bincount(nearest, minlength=len(centers))[:, None]
        sums = np.column_stack([np.bincount(nearest, column, len(centers)) for column in positions.T])
        centers = np.where(counts > 0, sums / np.maximum(counts, 1), centers)
    return centers


def has_placed_centers(transform: nn.PointTransform) -> bool:
    return transform._positions(np.empty((0, 2))) is not None


def place_centers(
    layer: nn.PersLay, settings: dict[str, Any], batch: nn.DiagramBatch, rng: np.random.Generator
) -> None:
    """Apply ``init``, and set ``tau="auto"`` to twice the median distance from a centre to the next."""
    transform, q = layer.transform, layer.transform.n_components
    points, offsets = batch.points.numpy(), batch.offsets.numpy()
    for c, centers in enumerate(transform.centers.detach().numpy()):
        if has_placed_centers(transform) and settings["init"] == "grid":
            centers[:] = even_grid(q, centers.shape[1]).numpy()
        elif has_placed_centers(transform) and settings["init"] == "kmeans":
            rows = gather(offsets, np.arange(len(batch)) * batch.n_channels + c)[0]
            rows = rng.choice(rows, _KMEANS_POINTS, replace=False) if len(rows) > _KMEANS_POINTS else rows
            positions = np.ascontiguousarray(transform._positions(points[rows].astype(np.float64)))
            centers[:] = _kmeans(positions, centers, rng)
        if settings["tau"] == "auto":
            gaps = KDTree(centers).query(centers, k=[2])[0]
            gaps = gaps[np.isfinite(gaps) & (gaps > 1e-5)]
            transform.tau[c] = 2 * (float(np.median(gaps)) if len(gaps) else 1 / (1 + math.sqrt(q)))


def chunks(
    layer: nn.PersLay, input_map: InputMap, diagrams: Diagrams, width: int = 0
) -> Iterator[nn.DiagramBatch]:
    """Yield the diagrams on the layer's device, in batches that it can process in bounded memory."""
    per_point = 4 if layer._recipe() is not None else layer.transform.n_components
    return input_map.batches(
        diagrams, per_point, 4 * layer.out_features + width, layer.transform.centers.device
    )


def raw_embedding(layer: nn.PersLay, input_map: InputMap, diagrams: Diagrams) -> Array:
    """Return the pooled channels beside the features, in float32."""
    with torch.no_grad():
        parts = [
            torch.cat([layer(batch), batch.features], 1).cpu() for batch in chunks(layer, input_map, diagrams)
        ]
    return check_finite(torch.cat(parts).numpy())


def check_finite(rows: Array) -> Array:
    if not np.isfinite(rows).all():
        row = int(np.argwhere(~np.isfinite(rows))[0, 0])
        raise ValueError(f"X[{row}] overflows the network. Scale its values down, or lower weight_power.")
    return rows
