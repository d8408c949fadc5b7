"""What a competent user writes without sk_perslay. The speed benchmark is measured against these."""

from collections.abc import Callable

import gudhi
import numpy as np
import scipy.linalg
import torch
from torch import Tensor


def heat_kernel(n_nodes: int, edges: np.ndarray, t: float) -> np.ndarray:
    adjacency = np.zeros((n_nodes, n_nodes))
    adjacency[edges[:, 0], edges[:, 1]] = adjacency[edges[:, 1], edges[:, 0]] = 1
    degree = adjacency.sum(1)
    scale = np.where(degree > 0, degree, np.inf) ** -0.5
    values, vectors = scipy.linalg.eigh(
        np.diag(1.0 * (degree > 0)) - scale[:, None] * adjacency * scale, driver="evd"
    )
    return vectors**2 @ np.exp(-t * values)


def extended_persistence(edges: np.ndarray, values: np.ndarray) -> list:
    tree = gudhi.SimplexTree()
    tree.insert_batch(np.arange(len(values))[None], values)
    tree.insert_batch(edges.T, values[edges].max(1))
    tree.extend_filtration()
    return tree.extended_persistence(min_persistence=1e-9)


class PaddedPerslay:
    """The paper's model in plain torch: padded and masked batches, exact norms in the penalty, Adam."""

    def __init__(self, centers: Tensor, weights: list[Tensor], reg_lambda: float, device: str) -> None:
        self.centers, *self.weights = (
            p.detach().clone().to(device).requires_grad_() for p in (centers, *weights)
        )
        self.optimizer = torch.optim.Adam([self.centers, *self.weights], lr=1e-3)
        self.reg_lambda = reg_lambda

    def logits(self, diagrams: list[Tensor]) -> Tensor:
        points = torch.nn.utils.rnn.pad_sequence(diagrams, batch_first=True)
        counts = torch.tensor([len(diagram) for diagram in diagrams], device=points.device)
        mask = torch.arange(points.shape[1], device=points.device) < counts[:, None]
        distance = (points[..., :1] - self.centers[:, 0]) ** 2 + (points[..., 1:] - self.centers[:, 1]) ** 2
        x = (torch.exp(distance / (-2 * 0.1**2)) * mask[..., None]).sum(1) / counts.clamp(min=1)[:, None]
        for weight in self.weights[:-1]:
            x = (x @ weight.T).relu()
        return x @ self.weights[-1].T

    def loss(self, diagrams: list[Tensor], y: Tensor) -> Tensor:
        norms = [self.centers.norm() + 1, *(torch.linalg.matrix_norm(weight, 2) for weight in self.weights)]
        size = torch.cat([p.flatten() for p in (self.centers, *self.weights)]).norm()
        penalty = (
            self.reg_lambda * len(self.weights) * size * torch.stack(norms).max() ** (len(self.weights) + 1)
        )
        # torch divides this loss by the number of classes.
        return 2 * torch.nn.functional.multi_margin_loss(self.logits(diagrams), y) + penalty

    def epoch(self, diagrams: list[Tensor], y: Tensor) -> float:
        losses = []
        for rows in torch.randperm(len(diagrams)).split(64):
            self.optimizer.zero_grad()
            loss = self.loss([diagrams[row] for row in rows.tolist()], y[rows])
            loss.backward()
            self.optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()


def torchperslay_epoch(diagrams: list[Tensor], y: Tensor, weights: list[Tensor]) -> Callable[[], None]:
    """Return an epoch of torchperslay's layer, and a perceptron, of the same sizes as these weights."""
    from perslay import ConstantPerslayWeight, GaussianPerslayPhi, Perslay

    n_gaussians = weights[0].shape[1]
    side = max(n for n in range(1, int(n_gaussians**0.5) + 1) if n_gaussians % n == 0)
    phi = GaussianPerslayPhi([side, n_gaussians // side], [[0.0, 1.0], [-1.0, 1.0]], sigma_x=0.1)
    layer = Perslay(ConstantPerslayWeight(), phi, torch.sum, torch.nn.Flatten())
    linear = [torch.nn.Linear(*weight.T.shape, bias=False) for weight in weights]
    head = torch.nn.Sequential(*[module for each in linear for module in (each, torch.nn.ReLU())][:-1])
    optimizer = torch.optim.Adam(torch.nn.ModuleList([layer, head]).to(y.device).parameters(), lr=1e-3)
    counts = torch.tensor([len(diagram) for diagram in diagrams], device=y.device)

    def epoch() -> None:
        for rows in torch.randperm(len(diagrams)).split(64):
            points = torch.nn.utils.rnn.pad_sequence([diagrams[i] for i in rows.tolist()], batch_first=True)
            mask = torch.arange(points.shape[1], device=y.device) < counts[rows, None]
            optimizer.zero_grad()
            pooled = layer(points, mask) / counts[rows, None].clamp(min=1)
            (loss := torch.nn.functional.multi_margin_loss(head(pooled), y[rows])).backward()
            optimizer.step()
        loss.item()

    return epoch
