"""Training data that stays on the device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import skorch.dataset
import torch
from torch import Tensor

from .._core.arrays import Array, gather, segments_of
from ..containers import Diagrams
from ..nn import DiagramBatch
from ._input_map import InputMap


class DiagramDataset(skorch.dataset.Dataset):
    """All samples as one batch on the device. skorch's scoring callbacks read ``X`` and ``y``."""

    def __init__(
        self, X: Diagrams, y: Array | None, input_map: InputMap, device: Any, weight: Array | None = None
    ) -> None:
        self.X, self.y = X, y
        self.host_weight = np.ones(len(X)) if weight is None else weight
        self.in_bound = np.ones(len(X), dtype=bool)
        host = input_map.to_batch(X)
        self.host_offsets = host.offsets.numpy()
        self.weight = torch.tensor(self.host_weight, dtype=torch.float32, device=device)
        self.batch = DiagramBatch(
            host.points.to(device), host.offsets.to(device), host.features.to(device), host.n_channels
        )
        targets = np.zeros(len(X), dtype=np.int64) if y is None else np.asarray(y)
        self.targets = torch.tensor(
            targets, dtype=torch.float32 if targets.dtype.kind == "f" else torch.int64, device=device
        )

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self.X[index], None if self.y is None else self.y[index]

    def batches(self, order: Array, batch_size: int) -> Iterator[tuple[DiagramBatch, Tensor]]:
        """Gather the samples once, and yield slices. The offsets are known on the host, so nothing waits."""
        whole, n_channels = self.batch, self.batch.n_channels
        index, offsets = gather(self.host_offsets, segments_of(order, n_channels))
        rows, index_on, offsets_on = (upload(array, whole.points.device) for array in (order, index, offsets))
        points, features = whole.points.index_select(0, index_on), whole.features.index_select(0, rows)
        weight, targets = self.weight.index_select(0, rows), self.targets.index_select(0, rows)
        for start in range(0, len(order), batch_size):
            stop = min(start + batch_size, len(order))
            first, last = int(offsets[start * n_channels]), int(offsets[stop * n_channels])
            local = offsets_on[start * n_channels : stop * n_channels + 1] - first
            batch = DiagramBatch(
                points[first:last], local, features[start:stop], n_channels, weight[start:stop]
            )
            yield batch, targets[start:stop]


def upload(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


class BatchIterator:
    """skorch's iterator. One is built for each fit, and the net sets ``order`` before each training epoch."""

    def __init__(self, dataset: DiagramDataset, batch_size: int) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        self.order = np.arange(len(dataset))
        self.runner: Any = None

    def __iter__(self) -> Iterator[tuple[DiagramBatch, Tensor]]:
        return self.dataset.batches(self.order, self.batch_size)
