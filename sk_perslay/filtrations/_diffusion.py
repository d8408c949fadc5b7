"""Diffusion of node values, which several filtrations share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import as_list, check_int
from .._graph_tools.chunks import chunks
from ..containers import Filtrations, Graphs
from ._measures import smooth


def check_steps(steps: Any) -> list[int]:
    return sorted(check_int("steps", count, 0) for count in as_list("steps", steps))


def diffused(
    graphs: Graphs,
    on_nodes: Array,
    names: Sequence[str],
    steps: Any,
    superlevel: bool | str,
    *,
    measured: bool | Sequence[bool] = False,
) -> Filtrations:
    """Return a filtration for each column of the values after each number of lazy random walk steps."""
    wanted = check_steps(steps)
    out = np.empty((graphs.node_offsets[-1], len(wanted), len(names)))
    for chunk in chunks(graphs) if names else ():
        values = np.array(on_nodes[chunk.nodes], dtype=np.float64, order="C")
        if wanted[-1]:
            edges = chunk.ends()
            degree = np.bincount(edges.ravel(), minlength=len(values))
        for count in range(wanted[-1] + 1):
            if count:
                values, before = np.empty_like(values), values
                smooth(edges, degree, before, values)
            if count in wanted:
                out[chunk.nodes, wanted.index(count)] = values
    labels = [f"{name}(steps={count})" if count else name for count in wanted for name in names]
    flags = np.tile(np.broadcast_to(measured, len(names)), len(wanted))
    return Filtrations._of(
        graphs, out.reshape(len(out), len(labels)), labels, False, superlevel, measured=flags
    )
