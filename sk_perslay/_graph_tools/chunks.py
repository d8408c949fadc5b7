"""Work on a few graphs at a time, so that temporary arrays stay small and Ctrl-C is answered."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._core.arrays import Array, split_by_cost
from ..containers import Graphs

_CHUNK_SIZE = 2**17


class Chunk(NamedTuple):
    """A run of graphs. The slices give their rows among all graphs, and the offsets start at 0."""

    graphs: slice
    nodes: slice
    edges: slice
    node_offsets: Array
    edge_offsets: Array
    local_edges: Array

    @classmethod
    def of(cls, graphs: Graphs, first: int, last: int) -> "Chunk":
        nodes, edges = graphs.node_offsets[first : last + 1], graphs.edge_offsets[first : last + 1]
        rows = (slice(first, last), slice(nodes[0], nodes[-1]), slice(edges[0], edges[-1]))
        return cls(*rows, nodes - nodes[0], edges - edges[0], graphs.edges[rows[2]])

    def ends(self) -> Array:
        """Return the edges as if the graphs were one, whose nodes are numbered from 0."""
        return self.local_edges + np.repeat(self.node_offsets[:-1], np.diff(self.edge_offsets))[:, None]

    def degrees(self) -> Array:
        return np.bincount(self.ends().ravel(), minlength=self.node_offsets[-1])


def chunks(graphs: Graphs, progress: str | None = None, *, shrink: int = 1) -> Iterator[Chunk]:
    """Yield runs of graphs. A step that holds many values for each node can ``shrink`` them by a factor."""
    runs = split_by_cost(graphs.n_nodes + graphs.n_edges + 1, _CHUNK_SIZE / shrink)
    return (Chunk.of(graphs, *run) for run in (tqdm(runs, desc=progress, unit="part") if progress else runs))
