"""What training minimises."""

import torch
from torch import Tensor, nn

from ..nn import PerslayNetwork, SpectralPenalty

LOSSES = ("cross_entropy", "margin", "squared_error")


class Objective(nn.Module):
    """The weighted mean loss of a batch. The penalty, if any, is added for training only."""

    def __init__(
        self, network: PerslayNetwork, loss: str, gamma: float, label_smoothing: float, reg_lambda: float
    ) -> None:
        super().__init__()
        self.loss, self.gamma, self.label_smoothing = loss, gamma, label_smoothing
        self.penalty = SpectralPenalty(network, reg_lambda) if reg_lambda else None

    def forward(self, outputs: Tensor, targets: Tensor, weight: Tensor | None = None) -> Tensor:
        if self.loss == "cross_entropy":
            losses = nn.functional.cross_entropy(
                outputs, targets, reduction="none", label_smoothing=self.label_smoothing
            )
        elif self.loss == "margin":
            rival = outputs.scatter(1, targets[:, None], -torch.inf).max(1).values
            losses = (self.gamma + rival - outputs.gather(1, targets[:, None])[:, 0]).relu()
        else:
            losses = (outputs - targets.view_as(outputs)).square().mean(1)
        return (losses if weight is None else losses * weight).mean()

    def penalised(self, loss: Tensor, network: PerslayNetwork) -> Tensor:
        return loss if self.penalty is None else loss + self.penalty(network)
