"""Train a GIN alone, with PersLay on the heat kernel, and with PersLay on filtrations that it learns.

Each is a skorch net, and each is certified on graphs that it never saw. Without --datasets the
graphs are generated, and their classes differ only in the length of their cycles.
"""

import argparse
import math
from dataclasses import dataclass

import numpy as np
import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import LRScheduler
from torch import Tensor, nn

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset, make_graph_classification
from sk_perslay.nn import (
    DiagramBatch,
    GaussianTransform,
    LogSumPooling,
    PersistenceLayer,
    PersLay,
    PowerWeight,
)

MODELS = {"GIN": None, "GIN + heat kernel": "heat", "GIN + learned filtrations": "learned"}
TIMES = (0.1, 10.0)
N_CODES = 128  # Fixed in advance, so that the held-out graphs have no say in the model.


@dataclass
class Batch:
    """Graphs in PyTorch Geometric's conventions, and their heat kernel diagrams."""

    labels: Tensor
    edge_index: Tensor
    batch: Tensor
    heat: DiagramBatch

    def __len__(self) -> int:
        return len(self.heat)


class GraphDataset(torch.utils.data.Dataset):
    """Cuts whole batches out of `Graphs`."""

    def __init__(self, X: skp.Graphs, y: np.ndarray | None = None) -> None:
        self.graphs, self.y = X, torch.zeros(len(X)) if y is None else torch.tensor(y)
        self.heat = skp.GraphPersistence().transform(skp.HeatKernelSignature(TIMES).transform(X))

    def __len__(self) -> int:
        return len(self.graphs)

    def __getitems__(self, rows: list[int]) -> tuple[Batch, Tensor]:
        graphs = self.graphs[rows]
        edges = torch.tensor(graphs.edges.T + graphs.node_offsets[:-1].repeat(graphs.n_edges))
        batch = torch.repeat_interleave(torch.tensor(graphs.n_nodes))
        labels = 0 * batch if graphs.node_labels is None else torch.tensor(graphs.node_labels[:, 0])
        heat = DiagramBatch.from_diagrams(self.heat[rows])
        return Batch(labels, torch.cat([edges, edges.flip(0)], 1), batch, heat), self.y[rows]


def mlp(n_inputs: int, width: int, n_outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, n_outputs)
    )


class GIN(nn.Module):
    """Three GIN layers on the nodes' labels and degrees. PersLay's vector joins the mean of the nodes."""

    def __init__(self, n_classes: int, topology: str | None, width: int = 64, n_filtrations: int = 8) -> None:
        super().__init__()
        self.topology = topology
        self.label, self.degree = nn.Embedding(N_CODES, width), nn.Embedding(N_CODES, width)
        self.layers = nn.ModuleList(mlp(width, width, width) for _ in range(3))
        if topology == "learned":
            # The sigmoid keeps the points in the unit square, where PersLay's centres start.
            self.filtrations = nn.Sequential(mlp(width, width, n_filtrations), nn.Sigmoid())
            self.persistence = PersistenceLayer()
        if topology:
            n_channels = 4 * (n_filtrations if topology == "learned" else len(TIMES))
            # With this weight a point fades as it nears the diagonal, so the output is continuous.
            transform = GaussianTransform(16, n_channels=n_channels, tau=0.2)
            self.perslay = PersLay(transform, LogSumPooling(), PowerWeight())
        n_inputs = 2 * width + (self.perslay.out_features if topology else 0)
        self.head = nn.Sequential(nn.BatchNorm1d(n_inputs), nn.Dropout(0.3), mlp(n_inputs, width, n_classes))

    def forward(self, graphs: Batch) -> Tensor:
        source, target = graphs.edge_index
        degree = torch.bincount(target, minlength=len(graphs.batch)).clamp(max=N_CODES - 1)
        x = self.label(graphs.labels % N_CODES) + self.degree(degree)
        for layer in self.layers:
            x = layer(x.index_add(0, target, x.index_select(0, source))).relu()
        total = x.new_zeros(len(graphs), x.shape[1]).index_add(0, graphs.batch, x)
        parts = [total, total / torch.bincount(graphs.batch, minlength=len(graphs)).clamp(min=1)[:, None]]
        if self.topology == "heat":
            parts.append(self.perslay(graphs.heat))
        if self.topology == "learned":
            diagrams = self.persistence(self.filtrations(x), graphs.edge_index, graphs.batch, len(graphs))
            parts.append(self.perslay(diagrams))
        return self.head(torch.cat(parts, 1))


class GraphNet(NeuralNetClassifier):
    def infer(self, x: Batch) -> Tensor:
        """Hand the batch over as it is. skorch would try to make one tensor of it."""
        return self.module_(x)


def certify(X: skp.Graphs, y: np.ndarray, topology: str | None, epochs: int, seed: int) -> skp.Bound:
    net = GraphNet(
        GIN,  # The class: an instance might have been trained on the held-out graphs.
        module__n_classes=int(y.max()) + 1,
        module__topology=topology,
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        lr=3e-3,
        callbacks=[LRScheduler("CosineAnnealingLR", T_max=epochs)],
        max_epochs=epochs,
        batch_size=64,
        dataset=GraphDataset,
        iterator_train__collate_fn=tuple,
        iterator_train__shuffle=True,
        iterator_train__drop_last=True,  # Batch normalisation needs more than one graph.
        iterator_valid__collate_fn=tuple,
        train_split=None,
        verbose=0,
    )
    torch.manual_seed(seed)
    model = skp.CertifiedClassifier(net, prior_fraction=0.7, n_candidates=len(MODELS), random_state=seed)
    return model.fit(X, y).certificate_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=[None], help="names for fetch_tudataset")
    parser.add_argument("--graphs", type=int, default=1000, help="how many to generate")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--splits", type=int, default=1)
    args = parser.parse_args()

    print("| data | model | held-out accuracy, % | in each split | certified in the first split |")
    print("|---|---|---|---|---|")
    for name in args.datasets:
        X, y = (
            fetch_tudataset(name, return_X_y=True)
            if name
            else make_graph_classification(args.graphs, random_state=0)
        )
        y = np.unique(y, return_inverse=True)[1]
        for model, topology in MODELS.items():
            bounds = [certify(X, y, topology, args.epochs, seed) for seed in range(args.splits)]
            accuracies = [100 * (1 - bound.margin_loss) for bound in bounds]
            first = bounds[0]
            certified = (
                f"{math.floor(1000 * (1 - first.value)) / 10}" if first.valid else " ".join(first.reasons)
            )
            each = ", ".join(f"{accuracy:.1f}" for accuracy in accuracies)
            print(
                f"| {name or 'generated'} | {model} | {np.mean(accuracies):.1f} | {each} | {certified} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
