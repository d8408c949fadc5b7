"""The losses that have a name, and how any criterion is applied to a batch.

To add a loss, write a torch module with a ``reduction`` and list it in LOSSES. It runs in plain torch.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class MarginLoss(nn.Module):
    """``max(0, gamma - margin)``, the margin being the true class's logit minus the largest other one."""

    def __init__(self, gamma: float = 1.0, reduction: str = "mean") -> None:
        super().__init__()
        self.gamma, self.reduction = gamma, reduction

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        rival = outputs.scatter(1, targets[:, None], -torch.inf).max(1).values
        losses = (self.gamma + rival - outputs.gather(1, targets[:, None])[:, 0]).relu()
        return losses if self.reduction == "none" else getattr(losses, self.reduction)()


# The classifier's ``loss``. A class gets those of gamma and label_smoothing that it names.
LOSSES: dict[str, Callable[..., nn.Module]] = {"cross_entropy": nn.CrossEntropyLoss, "margin": MarginLoss}


def _call(criterion: nn.Module, outputs: Tensor, targets: Tensor) -> Tensor:
    """The outputs of a classifier are logits. Hand torch's other losses what they expect."""
    if targets.is_floating_point():
        return criterion(outputs, targets.view_as(outputs))
    if isinstance(criterion, nn.NLLLoss):
        return criterion(outputs.log_softmax(1), targets)
    if isinstance(criterion, nn.BCEWithLogitsLoss | nn.BCELoss):
        if outputs.shape[1] != 2:
            raise ValueError(
                f"criterion={type(criterion).__name__} suits two classes, not {outputs.shape[1]}. "
                "Use CrossEntropyLoss."
            )
        logit = outputs[:, 1] - outputs[:, 0]
        return criterion(logit.sigmoid() if isinstance(criterion, nn.BCELoss) else logit, targets.to(logit))
    return criterion(outputs, targets)


def _weighted(criterion: Any, outputs: Tensor, targets: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return _call(criterion, outputs, targets).mean()
    if (reduction := getattr(criterion, "reduction", None)) is not None:
        criterion.reduction = "none"
    try:
        losses = _call(criterion, outputs, targets)
    finally:
        if reduction is not None:
            criterion.reduction = reduction
    if losses.shape[:1] != outputs.shape[:1]:
        raise ValueError(
            f"The criterion {type(criterion).__name__} gives one loss for a whole batch, so it cannot take "
            "sample_weight, class_weight or unknown targets. Let it return one loss per sample."
        )
    losses = losses.reshape(len(outputs), -1) * weight.reshape(len(outputs), -1)
    return losses.sum() if reduction == "sum" else losses.mean()


def batch_loss(
    criterion: nn.Module, outputs: Tensor, targets: Tensor, weight: Tensor | None, blocks: Sequence[int]
) -> Tensor:
    """Return the criterion's loss, averaged over the targets.

    Target t has ``blocks[t]`` of the outputs. ``weight`` has one entry for each sample, or one for
    each sample and target. An unknown target (-1 or NaN) must have the weight 0.
    """
    if weight is not None and weight.ndim == 2:
        targets = torch.where(weight > 0, targets, 0)
    if targets.is_floating_point() or len(blocks) == 1:
        return _weighted(criterion, outputs, targets, weight)
    weights = weight.unbind(1) if weight is not None and weight.ndim == 2 else [weight] * len(blocks)
    parts = zip(outputs.split(list(blocks), 1), targets.unbind(1), weights)
    return torch.stack([_weighted(criterion, *part) for part in parts]).mean()
