"""Point transforms: maps from a point of a diagram to a vector.

To add one, subclass any of these here and list it in TRANSFORMS. It inherits no fused kernel, and
the bounds cover it only if its own body defines ``constants``.
"""

import math
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from .._core.arrays import Array
from ..bounds import TransformConstants
from ._batch import DiagramBatch


def even_grid(n: int, n_dimensions: int) -> Tensor:
    """Return the midpoints of ``n`` cells of the unit interval or square, row by row."""
    if n_dimensions == 1:
        return (torch.arange(n)[:, None] + 0.5) / n
    rows = torch.arange(n).tensor_split(round(math.sqrt(n)))
    cells = [
        ((i + 0.5) / len(row), (j + 0.5) / len(rows)) for j, row in enumerate(rows) for i in range(len(row))
    ]
    return torch.tensor(cells)


class PointTransform(nn.Module):
    """The base of the point transforms. Calling one on a batch gives (n_points, n_components).

    Parameters
    ----------
    n_components : int
        The outputs for each point, and so the centres of each channel.
    n_channels : int
        The channels of the diagrams. Each has its own centres.
    tau : float
        The length scale, for the transforms that have one. It is not learned.
    generator : torch.Generator, optional
        For the initial parameters, which suit diagrams in the unit square.

    Attributes
    ----------
    centers : Parameter of shape (n_channels, n_components, n_coordinates)
    """

    _n_coordinates: ClassVar[int] = 1
    _on_grid: ClassVar[bool] = False
    tau: Tensor

    def __init__(
        self,
        n_components: int,
        *,
        n_channels: int = 1,
        tau: float = 0.1,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.n_components, self.n_channels = n_components, n_channels
        self.register_buffer("tau", torch.full((n_channels,), float(tau)))
        if self._on_grid:
            centers = even_grid(n_components, self._n_coordinates).repeat(n_channels, 1, 1)
        else:
            centers = torch.rand(n_channels, n_components, self._n_coordinates, generator=generator)
        self.centers = nn.Parameter(centers, requires_grad=not self._on_grid)
        self._add_parameters(generator)

    def _add_parameters(self, generator: torch.Generator | None) -> None:
        """Finish the initialisation."""

    def _positions(self, points: Array) -> Array | None:
        """Map points to the space of the centres, or give None if the centres are not to be placed."""
        if self._on_grid:
            return None
        return points if self._n_coordinates == 2 else points.mean(axis=1, keepdims=True)

    def _in_plane(self, channel: int) -> Array | None:
        """Return the centres as points of a diagram, for pictures, or None if they are no places."""
        centers = self.centers[channel].detach().cpu().numpy()
        return np.broadcast_to(centers, (len(centers), 2)) if self._n_coordinates <= 2 else None

    def constants(self, channel: int, b: float) -> TransformConstants | None:
        """Return what the bounds need of ``channel`` for coordinates up to ``b`` in size, or else None."""
        return None

    def extra_repr(self) -> str:
        return f"{self.n_components}, n_channels={self.n_channels}"


def _squared_distance(points: Tensor, centers: Tensor) -> Tensor:
    return (points[:, :1] - centers[..., 0]) ** 2 + (points[:, 1:] - centers[..., 1]) ** 2


def _bell(squared_distance: Tensor, tau: Tensor) -> Tensor:
    # Beyond the clamp the result is nothing in any sum, and denormal floats are slow.
    return torch.exp((squared_distance / (-2 * tau[:, None] ** 2)).clamp(min=-60))


def _depth(batch: DiagramBatch, centers: Tensor) -> Tensor:
    """Return how far each sample lies inside each point's interval; negative outside."""
    first, second = batch.points[:, :1], batch.points[:, 1:]
    return (second - first).abs() / 2 - (batch.per_point(centers)[..., 0] - (first + second) / 2).abs()


class GaussianTransform(PointTransform):
    """``exp(-|p - t|**2 / (2 tau**2))``, for each learned centre t."""

    _n_coordinates = 2

    def forward(self, batch: DiagramBatch) -> Tensor:
        return _bell(
            _squared_distance(batch.points, batch.per_point(self.centers)), batch.per_point(self.tau)
        )

    def constants(self, channel: int, b: float) -> TransformConstants:
        slope = 1 / (float(self.tau[channel]) * math.sqrt(math.e))
        return TransformConstants(0.0, math.sqrt(self.n_components), slope, np.ones(self.n_components), slope)


class TentTransform(PointTransform):
    """``max(0, |p2 - p1| / 2 - |t - (p1 + p2) / 2|)``, for each learned sample t."""

    def forward(self, batch: DiagramBatch) -> Tensor:
        return _depth(batch, self.centers).relu()

    def constants(self, channel: int, b: float) -> TransformConstants:
        q = self.n_components
        return TransformConstants(math.sqrt(2), math.sqrt(8 * q) * b, 1.0, np.full(q, b), 1.0)


class TriangleTransform(TentTransform):
    """``max(0, p2 - |t - p1|)``, as in the paper. A point on the diagonal counts; prefer the tent."""

    constants = TentTransform.constants

    def forward(self, batch: DiagramBatch) -> Tensor:
        return (
            batch.points[:, 1:] - (batch.per_point(self.centers)[..., 0] - batch.points[:, :1]).abs()
        ).relu()

    def _positions(self, points: Array) -> Array:
        return points[:, :1]


class LandscapeTransform(TentTransform):
    """The tent on a fixed, even grid. With `TopKPooling` it gives the first k persistence landscapes."""

    _on_grid = True
    constants = TentTransform.constants


class LineTransform(PointTransform):
    """``t1 p1 + t2 p2 + t3``, for each learned t."""

    _n_coordinates = 3

    def _add_parameters(self, generator: torch.Generator | None) -> None:
        self.centers.data.mul_(2).sub_(1).div_(math.sqrt(2))

    def forward(self, batch: DiagramBatch) -> Tensor:
        t = batch.per_point(self.centers)
        return t[..., 0] * batch.points[:, :1] + t[..., 1] * batch.points[:, 1:] + t[..., 2]

    def _positions(self, points: Array) -> None:
        return None

    def constants(self, channel: int, b: float) -> TransformConstants:
        t, slope = np.abs(self.centers[channel].detach().cpu().double().numpy()), math.sqrt(3) * (b + 1)
        return TransformConstants(
            slope, 0.0, slope, b * (t[:, 0] + t[:, 1]) + t[:, 2], math.sqrt(2 * b * b + 1)
        )


class ImageTransform(PointTransform):
    """The persistence image: Gaussians on a fixed grid over (lower coordinate, persistence).

    Their width starts at ``tau`` and is learned. A square ``n_components`` gives a square image.
    """

    _n_coordinates, _on_grid = 2, True

    def _add_parameters(self, generator: torch.Generator | None) -> None:
        self.log_stretch = nn.Parameter(torch.zeros(self.n_channels))

    def forward(self, batch: DiagramBatch) -> Tensor:
        turned = torch.stack([batch.points.amin(1), (batch.points[:, 1] - batch.points[:, 0]).abs()], 1)
        width = batch.per_point(self.tau * self.log_stretch.exp())
        return _bell(_squared_distance(turned, batch.per_point(self.centers)), width)

    def _in_plane(self, channel: int) -> Array:
        return self.centers[channel].detach().cpu().numpy().cumsum(axis=1)


class BettiTransform(PointTransform):
    """A smooth indicator that the sample t lies between p1 and p2. Its sum is the Betti curve.

    It is ``sigmoid(4 (|p2 - p1| / 2 - |t - (p1 + p2) / 2|) / tau)``, which rises over about ``tau``.
    """

    def forward(self, batch: DiagramBatch) -> Tensor:
        return torch.sigmoid(4 * _depth(batch, self.centers) / batch.per_point(self.tau)[:, None])


class EntropyTransform(BettiTransform):
    """`BettiTransform` times ``-s ln s``, s the point's share of its channel's total persistence.

    Its sum is the entropy summary function.
    """

    def forward(self, batch: DiagramBatch) -> Tensor:
        persistence = (batch.points[:, 1] - batch.points[:, 0]).abs()
        share = persistence / batch.add_up(persistence).index_select(0, batch.segments).clamp(min=1e-12)
        return super().forward(batch) * (-share * share.clamp(min=1e-12).log())[:, None]


class RationalHatTransform(PointTransform):
    """``1 / (1 + d) - 1 / (1 + | |r| - d |)`` with ``d = |p - t|_1 / tau``, for learned t and r."""

    _n_coordinates = 2

    def _add_parameters(self, generator: torch.Generator | None) -> None:
        self.radius = nn.Parameter(torch.full((self.n_channels, self.n_components), 3.0))

    def forward(self, batch: DiagramBatch) -> Tensor:
        distance = (batch.points[:, None] - batch.per_point(self.centers)).abs().sum(2)
        distance = distance / batch.per_point(self.tau)[:, None]
        return 1 / (1 + distance) - 1 / (1 + (batch.per_point(self.radius).abs() - distance).abs())


class MLPTransform(LineTransform):
    """A learned network on each point: ``relu(A relu(lines(p)) + c)``.

    Each channel has its own lines and its own c. They share the matrix A.
    """

    def _add_parameters(self, generator: torch.Generator | None) -> None:
        super()._add_parameters(generator)
        q = self.n_components
        self.mixing = nn.Parameter(torch.randn(q, q, generator=generator) * math.sqrt(2 / q))
        self.offset = nn.Parameter(torch.full((self.n_channels, q), 0.1))

    def forward(self, batch: DiagramBatch) -> Tensor:
        return (super().forward(batch).relu() @ self.mixing.T + batch.per_point(self.offset)).relu()

    def constants(self, channel: int, b: float) -> None:  # type: ignore[override]
        return None


TRANSFORMS: dict[str, type[PointTransform]] = {
    "gaussian": GaussianTransform,
    "tent": TentTransform,
    "triangle": TriangleTransform,
    "line": LineTransform,
    "image": ImageTransform,
    "landscape": LandscapeTransform,
    "betti": BettiTransform,
    "entropy": EntropyTransform,
    "rational_hat": RationalHatTransform,
    "mlp": MLPTransform,
}
