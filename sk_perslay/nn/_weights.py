"""Point weights: how much each point of a diagram counts."""

import math

import torch
from torch import Tensor, nn

from ..bounds import WeightConstants
from ._batch import DiagramBatch
from ._transforms import even_grid


class PointWeight(nn.Module):
    """The base of the point weights. Calling one on a batch gives (n_points,)."""

    def constants(self, b: float) -> WeightConstants | None:
        """Return what the bounds need for coordinates up to ``b`` in size, or None if it is not covered."""
        return None


class PowerWeight(PointWeight):
    """``|p2 - p1|**power``.

    Parameters
    ----------
    power : float
        The larger it is, the less the points near the diagonal count.
    """

    def __init__(self, power: float = 1.0) -> None:
        super().__init__()
        self.power = float(power)

    def forward(self, batch: DiagramBatch) -> Tensor:
        persistence = (batch.points[:, 1] - batch.points[:, 0]).abs()
        # On the diagonal a power below 1 has no derivative; take 0.
        positive = persistence > 0
        return torch.where(
            positive, torch.where(positive, persistence, 1.0) ** self.power, float(self.power == 0)
        )

    def constants(self, b: float) -> WeightConstants:
        return WeightConstants(sup=(2 * b) ** self.power)


class ConstantWeight(PowerWeight):
    """1 for every point."""

    constants = PowerWeight.constants

    def __init__(self) -> None:
        super().__init__(0.0)


class SigmoidWeight(PointWeight):
    """``sigmoid(v1 p1 + v2 p2 + v3)``, with a learned v for each channel that starts at 0.

    Parameters
    ----------
    n_channels : int
        The channels of the diagrams. Each has its own parameters.
    """

    def __init__(self, *, n_channels: int = 1) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(torch.zeros(n_channels, 3))

    def forward(self, batch: DiagramBatch) -> Tensor:
        v = batch.per_point(self.coefficients)
        return torch.sigmoid((v[:, :2] * batch.points).sum(1) + v[:, 2])

    def constants(self, b: float) -> WeightConstants:
        return WeightConstants(sup=1.0, lipschitz=math.sqrt(2 * b * b + 1) / 4)


class GridWeight(PointWeight):
    """Learned values on a ``size`` by ``size`` grid over the unit square, which start at 1.

    Between the grid's nodes the weight is bilinear, so that gradients reach the points. Outside
    the square it is that of the nearest point inside.

    Parameters
    ----------
    size : int
        The nodes along each side, at least 2.
    n_channels : int
        The channels of the diagrams. Each has its own parameters.
    """

    def __init__(self, size: int = 10, *, n_channels: int = 1) -> None:
        super().__init__()
        if size < 2:
            raise ValueError(f"A grid needs a size of at least 2; got {size}.")
        self.values = nn.Parameter(torch.ones(n_channels, size, size))

    def forward(self, batch: DiagramBatch) -> Tensor:
        size = self.values.shape[1]
        position = batch.points.clamp(0, 1) * (size - 1)
        cell = position.detach().long().clamp(max=size - 2)
        x, y = (position - cell).unbind(1)
        corner = (batch.channels % len(self.values) * size + cell[:, 0]) * size + cell[:, 1]
        a, b, c, d = (self.values.flatten().index_select(0, corner + step) for step in (0, 1, size, size + 1))
        return (1 - x) * ((1 - y) * a + y * b) + x * ((1 - y) * c + y * d)


class GaussianMixtureWeight(PointWeight):
    """A sum of ``n_components`` axis-parallel Gaussian bumps of height 1, with learned means and widths.

    Parameters
    ----------
    n_components : int
        The bumps of each channel. They start on an even grid.
    n_channels : int
        The channels of the diagrams. Each has its own parameters.
    """

    def __init__(self, n_components: int = 4, *, n_channels: int = 1) -> None:
        super().__init__()
        self.means = nn.Parameter(even_grid(n_components, 2).repeat(n_channels, 1, 1))
        self.log_widths = nn.Parameter(torch.full_like(self.means, math.log(0.6 / math.sqrt(n_components))))

    def forward(self, batch: DiagramBatch) -> Tensor:
        standard = (batch.points[:, None] - batch.per_point(self.means)) * batch.per_point(
            (-self.log_widths).exp()
        )
        return torch.exp((-(standard**2).sum(2) / 2).clamp(min=-60)).sum(1)


WEIGHTS: dict[str, type[PointWeight]] = {
    "constant": ConstantWeight,
    "power": PowerWeight,
    "sigmoid": SigmoidWeight,
    "grid": GridWeight,
    "gaussian_mixture": GaussianMixtureWeight,
}
