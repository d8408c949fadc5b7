"""Counts of the nodes whose surroundings are equal, or close."""

from collections.abc import Iterator
from typing import Any

from ...containers import Graphs
from ...features import NodeCellCounts, WeisfeilerLemanCounts


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    # In a cloud of points nothing lies around a node, and only what it holds itself is counted.
    is_cloud = graphs.positions is not None and not len(graphs.edges)
    depths = (1, 4) if not is_cloud else (1,) if graphs.node_labels is not None else ()
    for depth in depths:
        yield f"wl{depth}", WeisfeilerLemanCounts(depth, n_features=None, log=False, sparse_output=True)
    if graphs.node_attributes is not None or graphs.fixed_frame:
        yield "cells0", NodeCellCounts(0, sparse_output=True, random_state=0)
    if not is_cloud:
        yield "cells2", NodeCellCounts(2, sparse_output=True, random_state=2)
