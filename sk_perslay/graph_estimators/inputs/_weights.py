"""Numbers on the edges, and the edges between aligned nodes."""

from collections.abc import Iterator
from typing import Any

from ..._graph_tools.columns import has_weights
from ...compose import edge_diagrams
from ...containers import Graphs
from ...features import LabelPairWeights, WeightSpectrum


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    weighted = has_weights(graphs)
    has_numbers = weighted or graphs.edge_attributes is not None
    if weighted:
        yield "spectrum", WeightSpectrum(max_nodes=1024, too_large="skip", n_jobs=n_jobs)
    if has_numbers:
        yield "edge_diagrams", edge_diagrams(n_jobs)
    if graphs.aligned or (has_numbers and graphs.node_labels is not None):
        yield "label_pairs", LabelPairWeights(use_node_attributes=graphs.aligned, sparse_output=True)
