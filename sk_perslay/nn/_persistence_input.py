"""Check a batch in PyTorch Geometric's conventions, and lay it out as the sweeps read it."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array, first_nonfinite, frozen, to_offsets
from .._core.checks import check_int
from .._core.jit import kernel


class NodeBatch(NamedTuple):
    """Simple graphs with values on their nodes. The nodes of each graph lie together."""

    values: Tensor  # (n_nodes, n_filtrations), with its device, type and gradient
    levels: Array  # the same numbers, in float64
    node_offsets: Array
    edge_offsets: Array
    edges: Array  # numbered within each graph


def _described(value: Any) -> str:
    if not isinstance(value, Tensor):
        return type(value).__name__
    layout = "" if value.layout == torch.strided else "sparse "
    return f"a {layout}{value.dtype} tensor of shape {tuple(value.shape)}"


def _indices(name: str, value: Any) -> Array:
    if (
        not isinstance(value, Tensor)
        or value.layout != torch.strided
        or (value.dtype not in (torch.int64, torch.int32) and value.numel())
    ):
        raise TypeError(f"{name} must be a dense tensor of int64 or int32; got {_described(value)}.")
    return value.numpy(force=True).astype(np.int64, copy=False)


def _graph_of_nodes(batch: Tensor | None, batch_size: int | None, n_nodes: int) -> tuple[Array, int]:
    """Return the graph of each node, and the number of graphs."""
    graph = np.zeros(n_nodes, np.int64) if batch is None else _indices("batch", batch)
    if graph.shape != (n_nodes,):
        raise ValueError(
            f"batch has shape {graph.shape}, and values has {n_nodes} rows. Give each node's graph."
        )
    if graph.min(initial=0) < 0:
        raise ValueError(f"batch puts node {graph.argmin()} in graph {graph.min()}. Graphs count from 0.")
    needed = 1 if batch is None else int(graph.max(initial=-1)) + 1
    if batch_size is None:
        return graph, needed
    if check_int("batch_size", batch_size, 0) < needed:
        raise ValueError(f"batch_size={batch_size} is too small, since the batch holds graph {needed - 1}.")
    if batch is None and batch_size > 1:
        raise ValueError(f"batch_size={batch_size} needs batch, which gives each node's graph.")
    return graph, int(batch_size)


def _checked_ends(edge_index: Tensor, graph: Array) -> Array:
    """Return the two rows of ``edge_index``, without self-loops."""
    ends = _indices("edge_index", edge_index)
    if not ends.size:  # An empty list of edges becomes a tensor of floats, of shape (0,).
        return ends.reshape(2, 0)
    if ends.ndim != 2 or len(ends) != 2:
        raise ValueError(f"edge_index must have shape (2, n_edges), one column per edge; got {ends.shape}.")
    if ends.min() < 0 or ends.max() >= len(graph):
        edge = ((ends < 0) | (ends >= len(graph))).any(0).argmax()
        raise ValueError(
            f"edge_index[:, {edge}] joins the nodes {ends[0, edge]} and {ends[1, edge]}, but values has "
            f"{len(graph)} rows. Number the nodes from 0 through the whole batch."
        )
    if (crossing := graph[ends[0]] != graph[ends[1]]).any():
        u, v = ends[:, crossing.argmax()]
        raise ValueError(
            f"edge_index[:, {crossing.argmax()}] joins node {u} of graph {graph[u]} to node {v} of graph "
            f"{graph[v]}. An edge must stay in one graph: number the nodes through the whole batch."
        )
    if (loops := ends[0] == ends[1]).any():
        # The text is the same for every batch, so that Python shows it once.
        warnings.warn("PersistenceLayer drops the self-loops of edge_index.", stacklevel=2)
        return ends[:, ~loops]
    return ends


@kernel
def _simple_edges(ends: Array, node_offsets: Array, edge_offsets: Array, edges: Array) -> None:
    """Write each edge once, in the sorted form of `Graphs`, whatever its place and direction in ``ends``."""
    n_nodes, n_edges = node_offsets[-1], ends.shape[1]
    pairs, spare = np.empty((n_edges, 2), np.int64), np.empty((n_edges, 2), np.int64)
    for e in range(n_edges):
        pairs[e, 0], pairs[e, 1] = min(ends[0, e], ends[1, e]), max(ends[0, e], ends[1, e])
    for end in (1, 0):  # Stable counting sorts, by the higher end and then by the lower.
        start = np.zeros(n_nodes + 1, np.int64)
        for e in range(n_edges):
            start[pairs[e, end] + 1] += 1
        for node in range(n_nodes):
            start[node + 1] += start[node]
        for e in range(n_edges):
            place = start[pairs[e, end]]
            spare[place, 0], spare[place, 1] = pairs[e, 0], pairs[e, 1]
            start[pairs[e, end]] = place + 1
        pairs, spare = spare, pairs
    e = total = edge_offsets[0] = 0
    for graph in range(len(node_offsets) - 1):
        first = node_offsets[graph]
        while e < n_edges and pairs[e, 0] < node_offsets[graph + 1]:
            if e == 0 or pairs[e, 0] != pairs[e - 1, 0] or pairs[e, 1] != pairs[e - 1, 1]:
                edges[total, 0], edges[total, 1] = pairs[e, 0] - first, pairs[e, 1] - first
                total += 1
            e += 1
        edge_offsets[graph + 1] = total


def read_batch(values: Tensor, edge_index: Tensor, batch: Tensor | None, batch_size: int | None) -> NodeBatch:
    """Read the arguments of `PersistenceLayer.forward`. The kernels check no index, so this does."""
    if not isinstance(values, Tensor) or values.layout != torch.strided or not values.is_floating_point():
        raise TypeError(f"values must be a dense tensor of floats; got {_described(values)}.")
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise ValueError(
            f"values must have one row per node and one column per filtration; got {_described(values)}."
        )
    values = values[:, None] if values.ndim == 1 else values
    graph, n_graphs = _graph_of_nodes(batch, batch_size, len(values))
    levels = values.detach().cpu().double().numpy()  # Not every device has float64.
    if (node := first_nonfinite(levels)) is not None:
        column = np.isfinite(levels[node]).argmin()
        raise ValueError(
            f"values[{node}, {column}], in graph {graph[node]}, is {levels[node, column]}. A filtration "
            "must be finite. If a network computed it, check its input and lower its learning rate."
        )
    ends = _checked_ends(edge_index, graph)
    if (graph[1:] < graph[:-1]).any():
        order = np.argsort(graph, kind="stable")
        values = values.index_select(0, torch.as_tensor(order, device=values.device))
        levels, ends = levels[order], np.argsort(order)[ends]
    node_offsets = frozen(to_offsets(np.bincount(graph, minlength=n_graphs)))
    edge_offsets, edges = np.empty(n_graphs + 1, np.int64), np.empty((ends.shape[1], 2), np.int32)
    _simple_edges(frozen(ends), node_offsets, edge_offsets, edges)
    return NodeBatch(
        values, frozen(levels), node_offsets, frozen(edge_offsets), frozen(edges[: edge_offsets[-1]])
    )
