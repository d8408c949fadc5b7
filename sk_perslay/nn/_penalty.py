"""The weight-dependent factor of Theorem 1, as a penalty."""

import math

import torch
from torch import Tensor, nn

from ._network import PerslayNetwork

LOG_CAP = math.log(1e12)
TINY = 1e-30


class SpectralPenalty(nn.Module):
    """``reg_lambda * l * |w| * beta**(l + 1)``, over the trainable parameters of a `PerslayNetwork`.

    l is the number of weight matrices, |w| the norm of all parameters, and beta the largest of
    the matrices' spectral norms and ``|W_phi| + 1``. Each call takes one step of a power
    iteration that goes on from the last call, so the norms follow slowly changing weights.
    Beyond 1e12 the penalty grows with its logarithm, in the same direction, so float32 holds it.

    Parameters
    ----------
    network : PerslayNetwork
        Its present weights start the power iteration.
    reg_lambda : float
        The strength.
    """

    vectors: Tensor

    def __init__(self, network: PerslayNetwork, reg_lambda: float) -> None:
        super().__init__()
        if network.custom_head is not None:
            raise ValueError(
                f"The spectral penalty does not cover the head {type(network.custom_head).__name__}. "
                "Set reg_lambda=0 and use weight_decay, or leave head out."
            )
        self.reg_lambda = float(reg_lambda)
        weights = [weight.detach() for weight in network.weights]
        self._sizes = [len(weight) for weight in weights]
        self.register_buffer("vectors", torch.cat([torch.linalg.eigh(w @ w.T)[1][:, -1] for w in weights]))

    def forward(self, network: PerslayNetwork) -> Tensor:
        """Return the penalty, differentiable by the parameters of ``network``."""

        def joined(module: nn.Module) -> Tensor:
            trainable = [p.flatten() for p in module.parameters() if p.requires_grad]
            return (torch.cat([self.vectors[:0], *trainable]).square().sum() + TINY).sqrt()

        norms = [joined(network.perslay.transform) + 1]
        for weight, left in zip(network.weights, self.vectors.split(self._sizes)):
            right = nn.functional.normalize(left @ weight.detach(), dim=0, eps=TINY)
            image = weight @ right
            norms.append(torch.linalg.vector_norm(image))
            # A matrix that was crushed to zero keeps its old vector.
            left.copy_(torch.where(norms[-1] > 1e-15, image / norms[-1], left).detach())
        n_layers = len(self._sizes)
        growth = joined(network).log() + (n_layers + 1) * torch.stack(norms).amax().log()
        log_penalty = growth + (
            math.log(self.reg_lambda) + math.log(n_layers) if self.reg_lambda else -math.inf
        )
        capped = log_penalty.clamp(max=LOG_CAP)
        return capped.exp() * (1 + (log_penalty - LOG_CAP).relu())
