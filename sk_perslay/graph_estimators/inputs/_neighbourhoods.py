"""Counts of the nodes whose surroundings are equal, or close."""

from collections.abc import Iterator
from typing import Any

from ...containers import Graphs
from ...features import NodeCellCounts, WeisfeilerLemanCounts


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    exact: dict[str, Any] = {"n_features": None, "use_edge_labels": "auto", "log": False}
    for depth in (1, 4):
        yield f"wl{depth}", WeisfeilerLemanCounts(depth, sparse_output=True, **exact)
    for hops in (2,) if graphs.node_attributes is None else (0, 2):
        yield f"cells{hops}", NodeCellCounts(hops, sparse_output=True, random_state=hops)
