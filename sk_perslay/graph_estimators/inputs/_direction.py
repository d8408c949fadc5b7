"""Where directed graphs gather, spread, start and end, and what lies at each stage."""

from collections.abc import Iterator
from typing import Any

from ...compose import directed_diagrams
from ...containers import Graphs
from ...features import LayerCounts


def groups(graphs: Graphs, n_jobs: int | None) -> Iterator[tuple[str, Any]]:
    if graphs.directed:
        yield "direction", directed_diagrams(n_jobs)
        yield "layer_arcs", LayerCounts("arcs", sparse_output=True)
        if graphs.node_labels is not None:
            yield "layer_labels", LayerCounts("labels", sparse_output=True)
