"""Accuracy on directed graphs: network architectures (ENAS) and dependency trees (UD English EWT).

Both are gzipped files with one JSON object a line: "y", the nodes' "labels", and "edges" as
(from, to). The trees also have "edge_labels", and their document as "group".
"""

import copy
import gzip
import json
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from shared import mean_and_error, parser, print_table, run_all, timed
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedGroupKFold

import sk_perslay as skp

OURS = ["ours", "without diagrams", "undirected"]
PEERS = ["two-way GIN", "forest"]
TASKS = {"enas-1500": OURS + PEERS, "enas": OURS + PEERS, "trees": OURS}


def read(path: Path) -> tuple[list[nx.DiGraph], np.ndarray, list]:
    with gzip.open(path, "rt") as lines:
        records = [json.loads(line) for line in lines]
    graphs = [nx.DiGraph() for _ in records]
    for graph, record in zip(graphs, records):
        graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(record["labels"]))
        graph.add_edges_from(record["edges"])
        labels = zip(map(tuple, record["edges"]), record.get("edge_labels", ()))
        nx.set_edge_attributes(graph, dict(labels), "label")
    return graphs, np.array([record["y"] for record in records]), [record.get("group") for record in records]


def problem(task: str, folder: Path, seed: int) -> tuple[list[nx.DiGraph], np.ndarray, list]:
    """Return the graphs, the targets and the folds."""
    graphs, y, groups = read(folder / ("ud_ewt.jsonl.gz" if task == "trees" else "enas.jsonl.gz"))
    if task == "trees":
        return graphs, y, list(StratifiedGroupKFold(3, shuffle=True, random_state=seed).split(y, y, groups))
    if task == "enas":
        return graphs, y, list(ShuffleSplit(1, test_size=0.1, random_state=seed).split(y))
    rows = np.random.default_rng(seed).choice(len(y), 1500, replace=False)
    return [graphs[row] for row in rows], y[rows], list(KFold(3, shuffle=True, random_state=seed).split(rows))


def ours(name: str, graphs: list, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    X = skp.Graphs.from_networkx(graphs, directed=name != "undirected")
    model = (skp.GraphRegressor if y.dtype.kind == "f" else skp.GraphClassifier)(random_state=0)
    if name == "without diagrams":
        model = clone(model.fit(X[train[::20]], y[train[::20]]).pipeline_)
        model.set_params(inputs__diagrams="drop", inputs__direction="drop")
    return model.fit(X[train], y[train]).predict(X[test])


def matrices(graphs: list) -> tuple[np.ndarray, np.ndarray]:
    """Return the adjacency matrices and the one-hot labels of graphs of one size."""
    labels = np.array([[label for _, label in graph.nodes(data="label")] for graph in graphs])
    return np.array([nx.to_numpy_array(graph) for graph in graphs]), np.eye(labels.max() + 1)[labels]


def forest(graphs: list, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    X = np.hstack([part.reshape(len(y), -1) for part in matrices(graphs)])
    return (
        RandomForestRegressor(300, max_features=1 / 3, random_state=0)
        .fit(X[train], y[train])
        .predict(X[test])
    )


def two_way_gin(graphs: list, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Train three layers of 64, each with one of PyG's GINConv along the arcs and another against them.

    The layers' outputs are summed over the nodes. Adam runs a cosine schedule of 60 epochs, and the
    epoch with the least error on a tenth of the training graphs is kept.
    """
    from torch_geometric.nn import MLP, DirGNNConv, GINConv

    torch.manual_seed(0)
    adjacency, x = (torch.tensor(part, dtype=torch.float32) for part in matrices(graphs))
    targets, size = torch.tensor((y - y[train].mean()) / y[train].std(), dtype=torch.float32), x.shape[1]
    layers = [DirGNNConv(GINConv(MLP([width, 64, 64])), root_weight=False) for width in (x.shape[2], 64, 64)]
    head = MLP([3 * 64, 64, 1], norm=None)
    net = torch.nn.ModuleList([*layers, head])

    def predict(rows: np.ndarray) -> torch.Tensor:
        graph, source, target = adjacency[rows].nonzero().T
        arcs, hidden = torch.stack([source, target]) + size * graph, [x[rows].flatten(0, 1)]
        for layer in layers:
            hidden.append(layer(hidden[-1], arcs).relu())
        return head(torch.cat(hidden[1:], 1).view(len(rows), size, -1).sum(1))[:, 0]

    rng, n_epochs, best = np.random.default_rng(0), 60, (np.inf, {})
    held, fit = np.split(rng.permutation(train), [len(train) // 10])
    optimizer = torch.optim.Adam(net.parameters(), lr=0.003, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, n_epochs)
    for _ in range(n_epochs):
        net.train()
        for rows in np.array_split(rng.permutation(fit), len(fit) // 64):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(predict(rows), targets[rows]).backward()
            optimizer.step()
        schedule.step()
        net.eval()
        with torch.no_grad():
            error = torch.nn.functional.mse_loss(predict(held), targets[held]).item()
        if error < best[0]:
            best = (error, copy.deepcopy(net.state_dict()))
    net.load_state_dict(best[1])
    with torch.no_grad():
        return predict(test).numpy() * y[train].std() + y[train].mean()


def run(task: str, name: str, folder: Path, seed: int) -> str:
    graphs, y, folds = problem(task, folder, seed)
    method = {"two-way GIN": two_way_gin, "forest": forest}.get(name, lambda *data: ours(name, *data))
    times, predictions = zip(*(timed(method, graphs, y, *fold, repeats=1) for fold in folds))
    metric = accuracy_score if task == "trees" else r2_score
    scores = [metric(y[test], predicted) for (_, test), predicted in zip(folds, predictions)]
    score = mean_and_error(scores) if len(scores) > 1 else f"{100 * scores[0]:.1f}"
    return f"{score} ({np.mean(times):.0f} s)"


if __name__ == "__main__":
    arguments = parser(__doc__, None)
    arguments.add_argument("folder", type=Path, help="holds enas.jsonl.gz and ud_ewt.jsonl.gz")
    arguments.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS)
    arguments.add_argument("--models", nargs="+", default=OURS + PEERS, choices=OURS + PEERS)
    arguments.add_argument("--seed", type=int, default=0)
    args = arguments.parse_args()
    pairs = [(task, name) for task in args.tasks for name in args.models if name in TASKS[task]]
    results = run_all(run, [(*pair, args.folder, args.seed) for pair in pairs], args)
    cells = {call[:2]: text for call, text in results.items()}
    print("R² on ENAS and accuracy on the trees, in percent, with the seconds of a fold.\n")
    print_table(
        ["", *args.tasks],
        [[name, *(cells.get((task, name), "") for task in args.tasks)] for name in args.models],
    )
