"""Numbers on the edges, and the edges between aligned nodes."""

from collections.abc import Iterator
from typing import Any

from ..._graph_tools.columns import has_weights
from ...compose import ChannelUnion, persistence_of
from ...containers import Graphs
from ...features import LabelPairWeights, WeightSpectrum
from ...filtrations import AttributeFiltration, EdgeFiltration, NodeFiltration


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    parts = []
    if has_weights(graphs):
        yield "spectrum", WeightSpectrum(max_nodes=1024, too_large="skip", n_jobs=n_jobs)
        parts.append(
            ("weight", persistence_of(EdgeFiltration("weight", superlevel="both"), "ordinary", n_jobs))
        )
        parts.append(("strength", persistence_of(NodeFiltration("strength"), "extended", n_jobs)))
    if graphs.edge_attributes is not None:
        attributes = AttributeFiltration(on="edges", max_columns=5, superlevel="both")
        parts.append(("attributes", persistence_of(attributes, "ordinary", n_jobs)))
    if parts:
        yield "edge_diagrams", ChannelUnion(parts)
    if graphs.aligned or (parts and graphs.node_labels is not None):
        yield "label_pairs", LabelPairWeights(use_node_attributes=graphs.aligned, sparse_output=True)
