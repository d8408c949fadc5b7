"""Counts of the nodes whose surroundings are equal, or close."""

from collections.abc import Iterator
from typing import Any

from ...containers import Graphs
from ...features import NodeCellCounts, WeisfeilerLemanCounts


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    for depth in (1, 4):
        yield f"wl{depth}", WeisfeilerLemanCounts(depth, n_features=None, log=False, sparse_output=True)
    for hops in (2,) if graphs.node_attributes is None else (0, 2):
        yield f"cells{hops}", NodeCellCounts(hops, sparse_output=True, random_state=hops)
