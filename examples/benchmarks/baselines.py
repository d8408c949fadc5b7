"""What a competent user writes without sk_perslay. The speed benchmark is measured against these."""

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
