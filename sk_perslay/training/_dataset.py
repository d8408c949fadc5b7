"""Diagrams as skorch's data set, and the iterator that cuts it into batches."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import skorch.dataset
import torch
from torch import Tensor
from torch.utils.data import Subset

from .._core.arrays import Array, gather, segments_of
from .._core.state import public
from ..containers import as_diagrams
from ..containers._features import Matrix
from ..nn import DiagramBatch
from ._input_map import InputMap

_GATHERED_BATCHES = 128


def upload(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


@public
class DiagramDataset(skorch.dataset.Dataset):
    """Diagrams and their targets, as the ``dataset`` of a skorch net. Use `DiagramIterator` with it.

    Parameters
    ----------
    X : Diagrams, or a list of diagrams as `Diagrams.from_arrays` takes them
        They are not scaled.
    y : array with one row per sample, optional
        Class numbers from 0, or real targets.
    """

    def __init__(self, X: Any, y: Any = None) -> None:
        self.X, self.y = as_diagrams(X), None if y is None else np.asarray(y)
        targets = np.zeros(len(self.X), np.int64) if self.y is None else self.y
        if len(targets) != len(self.X):
            raise ValueError(f"X has {len(self.X)} samples and y has {len(targets)}. Give one for each.")
        if targets.dtype.kind not in "biuf":
            raise ValueError("A skorch net needs numbers in y. Encode the classes with LabelEncoder.")
        self.host_features, device = self._features(), self._device()
        dtype = torch.float32 if targets.dtype.kind == "f" else torch.int64
        self.targets = torch.tensor(targets, dtype=dtype, device=device)
        self.weight: Tensor | None = None
        # On the CPU sparse features stay sparse until a batch needs them.
        self.features: Tensor | None = None
        if isinstance(self.host_features, np.ndarray):
            self.features = torch.from_numpy(self.host_features).to(device)
        elif not self.targets.is_cpu:
            self.features = torch.from_numpy(self.host_features.toarray()).to(device)

    def _points(self) -> tuple[Array, Array]:
        return self.X.points.astype(np.float32), self.X.offsets.copy()

    def _features(self) -> Matrix:
        return self.X._feature_matrix.astype(np.float32)

    @cached_property
    def _resident(self) -> tuple[Tensor, Array]:
        """Made on first use, since a compiled epoch with fixed centres reads no point."""
        points, offsets = self._points()
        return torch.from_numpy(points).to(self._device()), offsets

    @property
    def points(self) -> Tensor:
        return self._resident[0]

    @property
    def host_offsets(self) -> Array:
        return self._resident[1]

    def _device(self) -> Any:
        return "cpu"

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self.X[index], None if self.y is None else self.y[index]

    def _batches(self, order: Array, batch_size: int) -> Iterator[tuple[DiagramBatch, Tensor]]:
        """Gather the samples once, and yield slices. The offsets are known on the host, so nothing waits."""
        n_channels = len(self.X.channels)
        index, offsets = gather(self.host_offsets, segments_of(order, n_channels))
        rows, index_on, offsets_on = (upload(array, self.points.device) for array in (order, index, offsets))
        points, targets = self.points.index_select(0, index_on), self.targets.index_select(0, rows)
        weight = None if self.weight is None else self.weight.index_select(0, rows)
        features: Any = self.host_features[order] if self.features is None else self.features[rows]
        for start in range(0, len(order), batch_size):
            stop = min(start + batch_size, len(order))
            first, last = int(offsets[start * n_channels]), int(offsets[stop * n_channels])
            own = features[start:stop]
            batch = DiagramBatch(
                points[first:last],
                offsets_on[start * n_channels : stop * n_channels + 1] - first,
                own if torch.is_tensor(own) else torch.from_numpy(own.toarray()),
                n_channels,
                None if weight is None else weight[start:stop],
            )
            yield batch, targets[start:stop]


class ScaledDataset(DiagramDataset):
    """The data of our own net: scaled, weighted, and resident on the device.

    ``weight`` has a column for each target, or one for all. ``in_bound`` marks the samples that
    the bounds may count.
    """

    def __init__(self, X: Any, y: Any, input_map: InputMap, device: Any, weight: Array | None = None) -> None:
        self.input_map, self.device = input_map, device
        super().__init__(X, y)
        self.in_bound = np.ones(len(self), dtype=bool)
        known = np.ones((len(self), 1), bool)
        if self.y is not None and self.y.ndim == 2:
            known = ~np.isnan(self.y) if self.y.dtype.kind == "f" else self.y >= 0
        weight = known if weight is None else weight * known
        self.counted = weight.any(1)  # Samples of weight 0 take no place in a batch.
        if (weight != 1).any():
            plain = weight.shape[1] == 1 or (known.all() and (weight == weight[:, :1]).all())
            self.weight = torch.tensor(weight[:, 0] if plain else weight, dtype=torch.float32, device=device)

    def _points(self) -> tuple[Array, Array]:
        return self.input_map.points(self.X)

    def _features(self) -> Matrix:
        return self.input_map.features(self.X)

    def _device(self) -> Any:
        return self.device


@public
class DiagramIterator:
    """Cut a `DiagramDataset` into pairs of a `sk_perslay.nn.DiagramBatch` and its targets, without padding.

    Pass the class as ``iterator_train`` and ``iterator_valid`` of a skorch net.

    Parameters
    ----------
    dataset : DiagramDataset, or a ``Subset`` of one
        The samples.
    batch_size : int
        The samples in each batch. The last may have fewer.
    shuffle : bool
        Draw a new order for each epoch, from torch's global generator.
    """

    def __init__(self, dataset: Any, batch_size: int, shuffle: bool = False) -> None:
        self.rows = np.arange(len(dataset))
        while isinstance(dataset, Subset):
            self.rows, dataset = np.asarray(dataset.indices)[self.rows], dataset.dataset
        if not isinstance(dataset, DiagramDataset):
            raise TypeError(f"Got a {type(dataset).__name__}. Give the net dataset=DiagramDataset as well.")
        self.dataset: Any = dataset
        self.batch_size, self.shuffle = batch_size, shuffle

    def __len__(self) -> int:
        return -(-len(self.rows) // self.batch_size)

    def __iter__(self) -> Iterator[tuple[DiagramBatch, Tensor]]:
        order = self.rows[torch.randperm(len(self.rows)).numpy()] if self.shuffle else self.rows
        stride = _GATHERED_BATCHES * self.batch_size
        for start in range(0, len(order), stride):
            yield from self.dataset._batches(order[start : start + stride], self.batch_size)
