"""Cross-validate on a PyTorch Geometric data set, with no training loop to write.

Without a name, it makes a list of Data: random trees, each with one ring of five or six nodes.
"""

import argparse

import networkx as nx
import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.utils import from_networkx

import sk_perslay as skp


def tree_with_ring(ring_size: int, rng: np.random.Generator) -> Data:
    n_others = 30 - ring_size
    tree = nx.barabasi_albert_graph(n_others, 1, seed=rng)
    graph = nx.disjoint_union(tree, nx.cycle_graph(ring_size))
    graph.add_edge(int(rng.integers(n_others)), n_others)
    return from_networkx(graph).update({"y": ring_size})


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", nargs="?", help="a TUDataset, such as MUTAG")
parser.add_argument("--root", default="results/pyg", help="where PyG keeps its downloads")
args = parser.parse_args()

if args.name:
    dataset = TUDataset(args.root, args.name, use_node_attr=True, use_edge_attr=True)
else:
    rng = np.random.default_rng(0)
    dataset = [tree_with_ring(size, rng) for size in [5, 6] * 75]

# Convert before you split: only the whole TUDataset knows which of its columns are one-hot labels.
X, y = skp.Graphs.from_pyg(dataset), [int(data.y) for data in dataset]
print(X)
folds = StratifiedKFold(3, shuffle=True, random_state=0)
scores = cross_val_score(skp.GraphClassifier(random_state=0), X, y, cv=folds)
print(f"Accuracy in each of three folds: {scores.round(2).tolist()}")
