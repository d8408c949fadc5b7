"""The arguments that describe a PersLay layer, and how they become one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.cluster.vq import vq
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator
from sklearn.cluster import kmeans_plusplus

from .. import nn
from .._core.arrays import Array, gather, some_rows
from .._core.checks import check_essential, check_flag, check_int, check_option, check_real
from ..containers import Diagrams, Remembering
from ..nn._pooling import POOLINGS
from ..nn._transforms import TRANSFORMS, even_grid
from ..nn._weights import WEIGHTS
from ..training import InputMap, given_keywords, seeded_globally
from ._settings import LayerSettings, check_class, construct

_KMEANS_POINTS = 4000
_POINTS_PER_CENTRE = 100


@dataclass(kw_only=True, eq=False, repr=False)
class EmbeddingEstimator(Remembering, BaseEstimator):
    """The base of the estimators that embed diagrams."""

    point_transform: Any = "gaussian"
    n_components: int = 32
    tau: float | str = "auto"
    pooling: Any = "logsum"
    pooling_k: int = 2
    point_weight: Any = "constant"
    weight_power: float = 1.0
    init: str = "kmeans"
    scale_diagrams: bool = True
    essential: str | float = "raise"
    random_state: Any = None

    def _checked_arguments(self) -> dict[str, Any]:
        """Return the fields of this estimator's settings."""
        auto = isinstance(self.tau, str)
        return {
            "point_transform": check_class(
                "point_transform", self.point_transform, nn.PointTransform, TRANSFORMS
            ),
            "n_components": check_int("n_components", self.n_components),
            "tau": check_option("tau", self.tau, ("auto",))
            if auto
            else check_real("tau", self.tau, 1e-9, 1e15),
            "pooling": check_class("pooling", self.pooling, nn.Pooling, POOLINGS),
            "pooling_k": check_int("pooling_k", self.pooling_k),
            "point_weight": check_class("point_weight", self.point_weight, nn.PointWeight, WEIGHTS),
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


def build_layer(settings: LayerSettings, n_channels: int, generator: torch.Generator) -> nn.PersLay:
    offered = {"n_channels": n_channels, "generator": generator}
    tau = 1.0 if settings.tau == "auto" else settings.tau
    with seeded_globally(generator.initial_seed()):
        return nn.PersLay(
            construct(settings.point_transform, TRANSFORMS, settings.n_components, tau=tau, **offered),
            construct(settings.pooling, POOLINGS, k=settings.pooling_k, **offered),
            construct(settings.point_weight, WEIGHTS, power=settings.weight_power, **offered),
        )


def _slant(points: Array) -> Array:
    """Return each point's place along a line on which only equal points tie."""
    return points @ math.pi ** np.arange(points.shape[1])


def _kmeans(positions: Array, fallback: Array, rng: np.random.Generator) -> Array:
    """Return cluster centres. With too few distinct points, the rest come from ``fallback``."""
    distinct = np.unique(_slant(positions.round(6)), return_index=True)[1]
    if len(distinct) <= len(fallback):
        return np.vstack([positions[distinct].round(6), fallback[len(distinct) :]])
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


def _drawn(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw the points for k-means. Their order follows the nodes' numbers, and so must play no part."""
    ranks = rng.choice(len(points), min(len(points), count), replace=False)
    return points[_slant(points).argsort()[ranks]].astype(np.float64)


def place_centers(
    layer: nn.PersLay,
    settings: LayerSettings,
    input_map: InputMap,
    diagrams: Diagrams,
    rng: np.random.Generator,
) -> None:
    """Apply ``init``, and set ``tau="auto"`` to twice the median distance from a centre to the next."""
    transform, q = layer.transform, layer.transform.n_components
    points, offsets = input_map.points(diagrams)
    count = min(_KMEANS_POINTS, _POINTS_PER_CENTRE * q)
    samples = some_rows(len(diagrams), 4 * count)
    for c, centers in enumerate(transform.centers.detach().numpy()):
        if has_placed_centers(transform) and settings.init == "grid":
            centers[:] = even_grid(q, centers.shape[1]).numpy()
        elif has_placed_centers(transform) and settings.init == "kmeans":
            rows = gather(offsets, samples * len(diagrams.channels) + c)[0]
            positions = np.ascontiguousarray(transform._positions(_drawn(points[rows], count, rng)))
            centers[:] = _kmeans(positions, centers, rng)
        if settings.tau == "auto" and "tau" not in given_keywords(settings.point_transform):
            gaps = KDTree(centers).query(centers, k=[2])[0]
            gaps = gaps[np.isfinite(gaps) & (gaps > 1e-5)]
            transform.tau[c] = 2 * (float(np.median(gaps)) if len(gaps) else 1 / (1 + math.sqrt(q)))


def check_finite(rows: Array) -> Array:
    if not np.isfinite(rows).all():
        row = int(np.argwhere(~np.isfinite(rows))[0, 0])
        raise ValueError(f"X[{row}] overflows the network. Scale its values down, or lower weight_power.")
    return rows
