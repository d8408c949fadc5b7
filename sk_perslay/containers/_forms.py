"""Recognise the form in which a user passes graphs."""

import math
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from ._ragged import Sample, as_samples


def _is_a(item: Any, module: str, name: str) -> bool:
    # Whoever holds such an object has imported its library; the others need not wait for that.
    return isinstance(item, getattr(sys.modules.get(module), name, ()))


def form(item: Any) -> str:
    """Name the form of one graph. Whatever is unknown is left for the reader of matrices to refuse."""
    if isinstance(item, Sample):
        return "item of Graphs" if hasattr(type(item), "edges") else "matrix"
    if _is_a(item, "networkx", "Graph"):
        return "networkx graph"
    if _is_a(item, "rdkit.Chem", "Mol"):
        return "RDKit molecule"
    if _is_a(item, "torch_geometric.data", "HeteroData"):
        return "PyTorch Geometric graph"
    # A data set of PyTorch Geometric forwards edge_index too, but only it has indices().
    if hasattr(type(item), "edge_index") and hasattr(item, "num_nodes") and not hasattr(item, "indices"):
        return "PyTorch Geometric graph"
    # A data set of the Open Graph Benchmark gives pairs of a graph and its target.
    graph = item[0] if isinstance(item, tuple) and len(item) == 2 else item
    return "graph dict" if isinstance(graph, Mapping) and "edge_index" in graph else "matrix"


def _is_column(X: Any) -> bool:
    """Whether ``X`` is a table or an array with one column of objects or SMILES."""
    return getattr(X, "shape", ())[1:] == (1,) and not sp.issparse(X) and np.asarray(X).dtype.kind in "OU"


def is_graph(X: Any) -> bool:
    """Whether ``X`` is one graph, as opposed to a collection."""
    if form(X) != "matrix":
        return not isinstance(X, tuple) and len(_unbatched(X)) == 1
    return sp.issparse(X) or (getattr(X, "ndim", None) == 2 and not _is_column(X))


def _unbatched(item: Any) -> list[Any]:
    """Return the graphs in a batch of PyTorch Geometric, or else the item alone."""
    if not _is_a(item, "torch_geometric.data", "Data"):
        return [item]
    if hasattr(item, "_slice_dict"):
        return item.to_data_list()
    if np.shape(item.batch) != (item.num_nodes,) or not item.batch.any():
        return [item]
    parts = [item.subgraph(item.batch == index) for index in range(int(item.batch.max()) + 1)]
    for part in parts:
        part.batch = None
    return parts


def without_loader(X: Any) -> Any:
    """Return the data set of a torch ``DataLoader`` that visits all of it, since y follows its order."""
    if not _is_a(X, "torch.utils.data", "DataLoader"):
        return X
    sampler = type(getattr(X.batch_sampler, "sampler", X.batch_sampler or X.sampler)).__name__
    if sampler in ("SequentialSampler", "RandomSampler"):
        return X.dataset
    warnings.warn(
        f"X is a DataLoader whose {sampler} decides the order of the graphs, which y must follow. "
        "Pass dataset[indices] to be sure of it.",
        stacklevel=2,
    )
    return list(X)


def shape_advice(shape: tuple[int, ...]) -> str:
    """Say what an array may be that came in the place of a graph, or of the graphs."""
    if len(shape) not in (1, 2) or shape[:-1] == shape[-1:]:
        return ""
    if len(shape) == 2 and shape[1] in (2, 3):
        return " If the rows are the points of a cloud, read the clouds with Graphs.from_points."
    size = (1 + math.isqrt(1 + 8 * shape[-1])) // 2
    if size < 4 or size * (size - 1) != 2 * shape[-1]:
        return ""
    return (
        f" {shape[-1]} values may be the vectorised triangle of a matrix of {size} regions, or of {size - 1} "
        "with its diagonal. Make each row square, as scipy.spatial.distance.squareform does for the first, "
        "and use Graphs.from_adjacency(matrices, aligned=True)."
    )


def graph_items(X: Any) -> list[Any]:
    """Return the graphs of a collection, one item each."""
    if _is_column(X):
        X = np.asarray(X)[:, 0]
    if hasattr(X, "columns"):
        raise TypeError(
            "X is a table. Pass its column of graphs, or read edges with Graphs.from_edge_table."
            + shape_advice(getattr(X, "shape", ()))
        )
    if hasattr(type(X), "to_data_list"):
        X = [X]
    elif is_graph(X):
        raise TypeError(
            f"X is a single {form(X)}, not a collection of graphs. Wrap one graph in a list: [X]."
            + (shape_advice(X.shape) if form(X) == "matrix" else "")
        )
    items = [X] if _is_a(X, "torch_geometric.data", "Data") else as_samples(without_loader(X), "graph")
    return [graph for item in items for graph in _unbatched(item)]
