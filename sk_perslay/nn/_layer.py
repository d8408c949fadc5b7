"""The PersLay layer, and its choice between plain torch and a fused kernel."""

import functools
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from . import _fused_cpu
from ._batch import DiagramBatch
from ._formulas import GAUSSIAN, LOGSUM, SUM, Recipe, recipe_of
from ._pooling import MeanPooling, Pooling
from ._stock import is_altered
from ._transforms import PointTransform
from ._weights import ConstantWeight, PointWeight


@functools.cache
def _triton_works(device: torch.device) -> bool:
    try:
        from ._fused_cuda import pool
    except ImportError:
        return False
    ones, index = torch.ones(1, 1, 2, device=device), torch.arange(2, device=device)
    try:
        pool(ones[0], index, index[:1], ones, ones[0, 0], Recipe(GAUSSIAN, SUM, 1, 0.0))
    except Exception as error:  # Triton needs a C compiler and a recent card, and fails in many ways.
        warnings.warn(
            f"Triton cannot run here ({error}), so the slower plain torch code is used.", stacklevel=2
        )
        return False
    return True


class _FusedPool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, centers: Tensor, tau: Tensor, batch: DiagramBatch, rows: Tensor, recipe: Recipe
    ) -> Tensor:
        inputs = [
            tensor.detach().contiguous() for tensor in (batch.points, batch.offsets, rows, centers, tau)
        ]
        _, q, n_coordinates = centers.shape
        if centers.is_cuda:
            from ._fused_cuda import pool

            out = pool(*inputs, recipe)  # type: ignore[call-arg, arg-type]
        else:
            arrays = [tensor.numpy() for tensor in inputs]
            room = _fused_cpu.new_room(len(rows), arrays[3], arrays[1], recipe)
            _fused_cpu.pool(*arrays, recipe, room)
            out = torch.from_numpy(room[0])
        ctx.save_for_backward(out[:, :, 1 : 1 + n_coordinates, :q])
        return out[:, :, 0, :q].contiguous()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return (gradient[:, :, None] * ctx.saved_tensors[0]).sum(0).transpose(1, 2), None, None, None, None


class PersLay(nn.Module):
    """Map each channel of a diagram to ``pooling({weight(p) * transform(p)})``, and join the results.

    A sample's output does not depend on the rest of its batch.

    Parameters
    ----------
    transform : PointTransform
        Maps each point to a vector.
    pooling : Pooling, optional
        The mean by default.
    weight : PointWeight, optional
        1 by default.
    fused : bool
        Use one compiled pass where there is one: for the Gaussian, tent, triangle and line
        with a fixed weight, in float32, if the points need no gradient and no part has a hook.
        It gives first derivatives only. Everything else runs as plain torch, also without padding.

    Attributes
    ----------
    out_features : int

    Examples
    --------
    >>> import torch
    >>> from sk_perslay.nn import DiagramBatch, GaussianTransform, SumPooling
    >>> layer = PersLay(GaussianTransform(8), SumPooling())
    >>> layer(DiagramBatch.from_tensors([[torch.rand(3, 2)], [torch.rand(5, 2)]])).shape
    torch.Size([2, 8])
    """

    def __init__(
        self,
        transform: PointTransform,
        pooling: Pooling | None = None,
        weight: PointWeight | None = None,
        *,
        fused: bool = True,
    ) -> None:
        super().__init__()
        self.transform = transform
        self.pooling = MeanPooling() if pooling is None else pooling
        self.weight = ConstantWeight() if weight is None else weight
        self.fused = fused
        self.out_features = transform.n_channels * transform.n_components * self.pooling.n_outputs

    def _recipe(self) -> Recipe | None:
        """Describe this layer to the fused kernel of its device, if that can compute it."""
        recipe, centers = recipe_of(self.transform, self.pooling, self.weight), self.transform.centers
        if (
            not self.fused
            or recipe is None
            or type(centers) is not nn.Parameter
            or centers.dtype != torch.float32
        ):
            return None
        if centers.is_cpu or (centers.is_cuda and recipe.k == 1 and _triton_works(centers.device)):
            return recipe
        return None

    def _pool_rows(self, batch: DiagramBatch, rows: Tensor, recipe: Recipe) -> Tensor:
        centers, tau = self.transform.centers, self.transform.tau
        if centers.is_cpu and not torch.is_grad_enabled() and recipe == (GAUSSIAN, LOGSUM, 1, 0):
            tensors = (batch.points, batch.offsets, rows, centers, tau)
            arrays = (tensor.detach().contiguous().numpy() for tensor in tensors)
            return torch.from_numpy(_fused_cpu.gaussian_log_sums(*arrays)).flatten(1)
        return _FusedPool.apply(centers, tau, batch, rows, recipe).flatten(1)

    def _point_values(self, batch: DiagramBatch) -> Tensor:
        values = self.transform(batch)
        if type(self.weight) is ConstantWeight and not is_altered(self.weight):
            return values
        return values * self.weight(batch)[:, None]

    def forward(self, batch: DiagramBatch) -> Tensor:
        """Return a tensor of shape (n_samples, out_features), channel by channel."""
        if batch.n_channels != self.transform.n_channels:
            raise ValueError(
                f"The batch has {batch.n_channels} channels, and the transform {self.transform.n_channels}."
            )
        batch = batch.to(self.transform.centers.device)
        recipe, points = self._recipe(), batch.points
        if recipe is not None and points.dtype == torch.float32 and not points.requires_grad:
            return self._pool_rows(batch, torch.arange(len(batch), device=points.device), recipe)
        return self.pooling(self._point_values(batch), batch).reshape(len(batch), self.out_features)
