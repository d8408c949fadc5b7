"""skorch's own steps, with the loss read once an epoch."""

from typing import Any

import torch

from .._dataset import DiagramIterator, ScaledDataset
from ._base import Accelerator, is_stock_training


class QueuedEpoch(Accelerator):
    """Spares a card the wait after each step. On the CPU it takes the fits that are too small to compile."""

    @staticmethod
    def supports(net: Any, dataset: ScaledDataset) -> bool:
        return dataset.targets.is_cuda or is_stock_training(net, dataset)

    def is_current(self) -> bool:
        return True

    def run_epoch(self, iterator: DiagramIterator, steps_done: int) -> float:
        losses = [self.net.train_step(batch)["loss"].detach() * len(batch[0]) for batch in iterator]
        return torch.stack(losses).sum().item() / len(iterator.rows)
