"""PersLay with a multilayer perceptron on top."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ._batch import DiagramBatch
from ._dropout import INPUT, drop
from ._layer import PersLay


class PerslayNetwork(nn.Module):
    """``MLP(scale * (concat(perslay(diagrams), features) - shift))``, with ReLU between the layers.

    Parameters
    ----------
    perslay : PersLay
        The first layer.
    n_outputs : int
        The logits, or the targets of a regression.
    n_features : int
        Extra features of each sample.
    n_layers : int
        Weight matrices: the hidden layers plus one.
    width : int
        Units in each hidden layer.
    bias : bool
        Give each layer a bias.
    dropout, input_dropout : float
        The share of hidden units and of inputs that training drops.
    head : callable, optional
        Called with the numbers of inputs and outputs, it returns a module that takes the place of
        the perceptron, and so of ``n_layers``, ``width``, ``bias`` and ``dropout``.
    generator : torch.Generator, optional
        For the initial weights.

    Attributes
    ----------
    scale, shift : Tensor
        Fixed buffers, at first 1 and 0.
    custom_head : Module or None
        What ``head`` returned.
    dropout_generator : torch.Generator or None
        Set it to keep dropout off torch's global generator.
    """

    scale: Tensor
    shift: Tensor
    # The seed and the number of the training step. If set, they decide the masks on the CPU.
    _dropout_step: tuple[int, int] | None = None

    def __init__(
        self,
        perslay: PersLay,
        n_outputs: int,
        *,
        n_features: int = 0,
        n_layers: int = 3,
        width: int = 128,
        bias: bool = True,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        head: Callable[[int, int], nn.Module] | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.perslay = perslay
        self.dropout, self.input_dropout = dropout, input_dropout
        self.dropout_generator: torch.Generator | None = None
        sizes = [perslay.out_features + n_features, *[width] * (n_layers - 1), n_outputs]
        self.register_buffer("scale", torch.ones(sizes[0]))
        self.register_buffer("shift", torch.zeros(sizes[0]))
        self.custom_head = None if head is None else head(sizes[0], n_outputs)
        sizes = sizes if head is None else []
        self.weights = nn.ParameterList(
            (2 * torch.rand(n_out, n_in, generator=generator) - 1) / math.sqrt(n_in)
            for n_in, n_out in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(n_out) for n_out in sizes[1:] if bias)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.custom_head = getattr(self, "custom_head", None)  # Older pickles lack it.

    def _standardize(self, pooled: Tensor, features: Tensor) -> Tensor:
        joined = torch.cat([pooled, features.to(pooled.device)], dim=1) if features.shape[1] else pooled
        return (joined - self.shift) * self.scale

    def embed(self, batch: DiagramBatch) -> Tensor:
        """Return the input of the perceptron."""
        return self._standardize(self.perslay(batch), batch.features)

    def _drop(self, x: Tensor, rate: float, layer: Any) -> Tensor:
        if not self.training or not rate:
            return x
        if self._dropout_step is not None and x.is_cpu:
            drop(mask := np.ones(x.numel(), np.float32), float(rate), *self._dropout_step, layer)
            return x * torch.from_numpy(mask).view(x.shape)
        return x * torch.empty_like(x).bernoulli_(1 - rate, generator=self.dropout_generator).div_(1 - rate)

    def head(self, x: Tensor, n_layers: int | None = None) -> Tensor:
        """Apply the perceptron in the precision of ``x``, or only its first ``n_layers`` with their ReLU."""
        x = self._drop(x, self.input_dropout, INPUT)
        if self.custom_head is not None and n_layers != 0:
            return self.custom_head(x.to(self.scale.dtype)).to(x.dtype)
        for i in range(len(self.weights) if n_layers is None else n_layers):
            bias = self.biases[i].to(x.dtype) if len(self.biases) else None
            x = nn.functional.linear(x, self.weights[i].to(x.dtype), bias)
            if i + 1 < len(self.weights):
                x = self._drop(x.relu(), self.dropout, i)
        return x

    def forward(self, batch: DiagramBatch) -> Tensor:
        """Return the outputs, of shape (n_samples, n_outputs)."""
        return self.head(self.embed(batch))
