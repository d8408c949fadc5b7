"""Poolings: from the vectors of a channel's points to one vector. An empty channel gives zeros."""

import torch
from torch import Tensor, nn

from ..bounds import PoolingConstants
from ._batch import DiagramBatch


class Pooling(nn.Module):
    """The base of the poolings.

    Calling one on ``values`` (n_points, q) and their batch gives (n_samples * n_channels, q * n_outputs).
    """

    k = 1
    n_outputs = 1

    def constants(self, card: float) -> PoolingConstants | None:
        """Return what the bounds need for at most ``card`` points, or None if they do not cover this."""
        return None


class SumPooling(Pooling):
    """The sum."""

    def forward(self, values: Tensor, batch: DiagramBatch) -> Tensor:
        return batch.add_up(values)

    def constants(self, card: float) -> PoolingConstants:
        return PoolingConstants(A1=card, A2=card)


class LogSumPooling(SumPooling):
    """``sign(s) ln(1 + |s|)`` of the sum s. It is 1-Lipschitz and fixes 0, so the sum's constants hold."""

    constants = SumPooling.constants

    def forward(self, values: Tensor, batch: DiagramBatch) -> Tensor:
        total = batch.add_up(values)
        sign = torch.where(total < 0, -1.0, 1.0)  # Unlike torch.sign, this leaves the slope 1 at 0.
        return sign * torch.log1p(sign * total)


class MeanPooling(Pooling):
    """The mean."""

    def forward(self, values: Tensor, batch: DiagramBatch) -> Tensor:
        return batch.add_up(values) / batch.counts.clamp(min=1)[:, None]

    def constants(self, card: float) -> PoolingConstants:
        return PoolingConstants(A1=1, A2=3)


def _largest(values: Tensor, batch: DiagramBatch, k: int) -> list[Tensor]:
    """Return the k largest values of each coordinate, and 0 where the points run out."""
    n_points, q = values.shape
    shape, target = (len(batch.counts), q), batch.segments[:, None].expand(n_points, q)
    number = torch.arange(n_points, device=values.device)[:, None]
    taken = torch.zeros(n_points, q, dtype=torch.bool, device=values.device)
    padded, results = torch.cat([values, values.new_zeros(1, q)]), []
    for _ in range(k):
        left = values.detach().masked_fill(taken, -torch.inf)
        best = left.new_full(shape, -torch.inf).scatter_reduce(0, target, left, "amax")
        tied = torch.where((left == best.gather(0, target)) & ~taken, number, n_points)
        winner = tied.new_full(shape, n_points).scatter_reduce(0, target, tied, "amin")
        taken = taken | (winner.gather(0, target) == number)
        results.append(padded.gather(0, winner))
    return results


class KMaxPooling(Pooling):
    """The k-th largest value alone; 0 with fewer than k points.

    Parameters
    ----------
    k : int
        The rank, where 1 is the largest.
    """

    def __init__(self, k: int = 2) -> None:
        super().__init__()
        self.k = k

    def forward(self, values: Tensor, batch: DiagramBatch) -> Tensor:
        return _largest(values, batch, self.k)[-1]

    def constants(self, card: float) -> PoolingConstants:
        return PoolingConstants(A1=1, A2=3)


class MaxPooling(KMaxPooling):
    """The largest value."""

    constants = KMaxPooling.constants

    def __init__(self) -> None:
        super().__init__(1)


class TopKPooling(Pooling):
    """All the k largest values: first every coordinate's largest, then every second largest, and so on.

    Parameters
    ----------
    k : int
        How many are kept. The output is k times as wide.
    """

    def __init__(self, k: int = 2) -> None:
        super().__init__()
        self.k = self.n_outputs = k

    def forward(self, values: Tensor, batch: DiagramBatch) -> Tensor:
        return torch.cat(_largest(values, batch, self.k), dim=1)


POOLINGS: dict[str, type[Pooling]] = {
    "mean": MeanPooling,
    "sum": SumPooling,
    "logsum": LogSumPooling,
    "max": MaxPooling,
    "kmax": KMaxPooling,
    "topk": TopKPooling,
}
