"""The shape of any graph, as persistence diagrams."""

from collections.abc import Iterator
from typing import Any

from ...compose import ChannelUnion, node_filtrations, persistence_of
from ...containers import Graphs
from ...filtrations import EdgeFiltration, NodeFiltration


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.positions is not None and not len(graphs.edges):  # A cloud of points has other diagrams.
        return
    overlap = EdgeFiltration(["jaccard", "forman"], n_jobs=n_jobs)
    parts = [
        ("nodes", persistence_of(node_filtrations(n_jobs), "extended", n_jobs)),
        ("degree", persistence_of(NodeFiltration("log_degree"), "ordinary", n_jobs)),
        ("edges", persistence_of(overlap, "ordinary", n_jobs)),
    ]
    yield "diagrams", ChannelUnion(parts)
