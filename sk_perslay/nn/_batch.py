"""Diagrams as tensors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import to_offsets


class DiagramBatch:
    """The diagrams of several samples as flat tensors. Its length is the number of samples.

    Parameters
    ----------
    points : Tensor of shape (n_points, 2)
        The (birth, death) pairs, sample by sample and within it channel by channel.
    offsets : int64 Tensor of shape (n_samples * n_channels + 1,)
        Channel ``c`` of sample ``i`` starts at ``offsets[i * n_channels + c]``.
    features : Tensor of shape (n_samples, n_features)
        It may have no columns.
    n_channels : int
        The channels of each sample.
    sample_weight : Tensor of shape (n_samples,) or (n_samples, n_targets), optional
        Weights of the loss, which travel with the batch.
    """

    def __init__(
        self,
        points: Tensor,
        offsets: Tensor,
        features: Tensor,
        n_channels: int,
        sample_weight: Tensor | None = None,
    ) -> None:
        if points.shape[1:] != (2,) or offsets.shape != (len(features) * n_channels + 1,):
            raise ValueError("A batch needs points of shape (n, 2), and n_samples * n_channels + 1 offsets.")
        self.points = points
        self.offsets = offsets
        self.features = features
        self.n_channels = n_channels
        self.sample_weight = sample_weight

    @classmethod
    def from_diagrams(
        cls, diagrams: Any, *, device: Any = None, dtype: torch.dtype = torch.float32
    ) -> "DiagramBatch":
        """Copy `sk_perslay.Diagrams` to a device, unscaled.

        Parameters
        ----------
        diagrams : Diagrams
            The samples, with their features.
        device, dtype
            Those of the points and the features.
        """
        return cls(
            torch.tensor(diagrams.points, dtype=dtype, device=device),
            torch.tensor(diagrams.offsets, device=device),
            torch.tensor(diagrams.features, dtype=dtype, device=device),
            len(diagrams.channels),
        )

    @classmethod
    def from_tensors(
        cls, diagrams: Sequence[Sequence[Tensor]], features: Tensor | None = None
    ) -> "DiagramBatch":
        """Join tensors into a batch. Gradients flow back to them.

        Parameters
        ----------
        diagrams : list of lists of Tensor
            For each sample, a ``(k, 2)`` tensor for each channel.
        features : Tensor of shape (n_samples, n_features), optional
            Further inputs of each sample.
        """
        if len({len(sample) for sample in diagrams}) != 1:
            raise ValueError("Give at least one sample, and every sample the same number of channels.")
        parts = [part for sample in diagrams for part in sample]
        points = torch.cat(parts)
        offsets = torch.tensor(to_offsets(np.array([len(part) for part in parts])), device=points.device)
        features = points.new_zeros(len(diagrams), 0) if features is None else features
        return cls(points, offsets, features, len(diagrams[0]))

    def __len__(self) -> int:
        return len(self.features)

    def to(self, device: Any) -> "DiagramBatch":
        """Return the batch on ``device``."""
        if (points := self.points.to(device)) is self.points:
            return self
        weight = None if self.sample_weight is None else self.sample_weight.to(device)
        return DiagramBatch(
            points, self.offsets.to(device), self.features.to(device), self.n_channels, weight
        )

    def convert_to_tensors(self, framework: str = "pt") -> "DiagramBatch":
        """Return the batch itself, for any ``framework``. skorch passes on what has this method."""
        return self

    @cached_property
    def counts(self) -> Tensor:
        """The number of points in each (sample, channel)."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def segments(self) -> Tensor:
        """For each point, ``sample * n_channels + channel``."""
        slots = torch.arange(len(self.counts), device=self.offsets.device)
        return slots.repeat_interleave(self.counts, output_size=len(self.points))

    @cached_property
    def channels(self) -> Tensor:
        """For each point, its channel."""
        return self.segments % max(self.n_channels, 1)

    def per_point(self, values: Tensor) -> Tensor:
        """Spread ``values``, with one row per channel, to a tensor that broadcasts over the points."""
        return values if len(values) == 1 else values.index_select(0, self.channels)

    def add_up(self, values: Tensor) -> Tensor:
        """Sum ``values``, with one row per point, within each (sample, channel)."""
        return values.new_zeros(len(self.counts), *values.shape[1:]).index_add(0, self.segments, values)
