"""Print the speed table of docs/learned-filtrations.md. Run it on an idle machine.

Every ratio compares runs in this process, on one thread, after compilation.
"""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
import shared
import torch
from baselines import extended_persistence
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GIN, global_add_pool

import sk_perslay as skp
from sk_perslay.datasets import fetch_tudataset
from sk_perslay.nn import DiagramBatch, PersistenceLayer

BATCH_SIZE, N_FILTRATIONS, WIDTH = 64, 8, 64


def to_pyg(graphs: skp.Graphs, n_labels: int) -> Batch:
    """Return one-hot node labels, and each edge in both directions."""
    items = []
    for graph in graphs:
        edges = torch.tensor(graph.edges.T, dtype=torch.int64)
        labels = [0] * graph.n_nodes if graph.node_labels is None else graph.node_labels[:, 0].tolist()
        items.append(Data(torch.eye(n_labels)[labels], torch.cat([edges, edges.flip(0)], 1)))
    return Batch.from_data_list(items)


def gudhi_diagrams(values: Tensor, edges: list[np.ndarray], starts: np.ndarray) -> Iterator[tuple]:
    """Yield each graph's first row, a column's number, its values in that graph, and their diagrams."""
    parts = np.split(values.detach().double().numpy(), starts[1:])
    for own, start, part in zip(edges, starts, parts):
        for number, column in enumerate(part.T):
            yield start, number, column, extended_persistence(own, column)


def gudhi_layer(values: Tensor, edges: list[np.ndarray], starts: np.ndarray) -> Tensor:
    """Return the points with gradients. gudhi names no nodes and rounds, so the nearest value finds each."""
    positions = []
    for start, number, column, diagrams in gudhi_diagrams(values, edges, starts):
        points = np.array([pair for diagram in diagrams for _, pair in diagram])
        nodes = np.abs(points.reshape(-1, 1) - column).argmin(1)
        positions.append((start + nodes) * values.shape[1] + number)
    return values.flatten().index_select(0, torch.from_numpy(np.concatenate(positions))).view(-1, 2)


def check_equal(theirs: Tensor, ours: DiagramBatch) -> None:
    """Compare each channel's points, in any order."""
    keys = [points.detach().double().numpy() @ [1, np.pi] for points in (theirs, ours.points)]
    np.testing.assert_array_equal(*(key[np.lexsort([key, ours.segments])] for key in keys))


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure(graphs: skp.Graphs, n_labels: int, repeats: int) -> np.ndarray:
    """Return the shortest times of the layer, the two gudhi loops and the GIN, which take turns."""
    data, edges, starts = (
        to_pyg(graphs, n_labels),
        [graph.edges for graph in graphs],
        graphs.node_offsets[:-1],
    )
    values = torch.rand(data.num_nodes, N_FILTRATIONS, requires_grad=True)
    layer = PersistenceLayer(orientation="signed")
    gin, head = GIN(n_labels, WIDTH, num_layers=3), torch.nn.Linear(WIDTH, 2)
    optimizer = torch.optim.Adam([*gin.parameters(), *head.parameters()])
    y = torch.randint(2, (len(graphs),))

    def gin_step() -> None:
        optimizer.zero_grad()
        logits = head(global_add_pool(gin(data.x, data.edge_index), data.batch))
        torch.nn.functional.cross_entropy(logits, y).backward()
        optimizer.step()

    check_equal(gudhi_layer(values, edges, starts), layer(values, data.edge_index, data.batch))
    runs = (
        lambda: layer(values, data.edge_index, data.batch).points.sum().backward(),
        lambda: gudhi_layer(values, edges, starts).sum().backward(),
        lambda: list(gudhi_diagrams(values, edges, starts)),
        gin_step,
    )
    return np.min([[seconds(run) for run in runs] for _ in range(repeats)], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["NCI1"], help="names for fetch_tudataset")
    parser.add_argument("--batches", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, rows = np.random.default_rng(0), []
    for name in args.datasets:
        X = fetch_tudataset(name).data
        n_labels = 1 if X.node_labels is None else int(X.node_labels[:, 0].max()) + 1
        batches = [X[rng.choice(len(X), BATCH_SIZE, replace=False)] for _ in range(args.batches)]
        times = 1e3 * np.mean([measure(part, n_labels, args.repeats) for part in batches], axis=0)
        ours, loop, diagrams, gin = times
        ratios = [f"{loop / ours:.1f}x ({loop:.1f} ms)", f"{diagrams / ours:.1f}x ({diagrams:.1f} ms)"]
        rows.append([name, f"{ours:.2f} ms", *ratios, f"{ours / gin:.2f} ({gin:.1f} ms)"])
    header = ["", "layer", "against a gudhi loop", "against its diagrams alone", "share of a GIN step"]
    shared.print_table(header, rows)


if __name__ == "__main__":
    main()
