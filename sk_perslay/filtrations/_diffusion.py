"""Diffusion of node values, which several filtrations share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import as_list, check_int
from ..containers import Filtrations, Graphs
from ._measures import smooth


def check_steps(steps: Any) -> list[int]:
    return sorted(check_int("steps", count, 0) for count in as_list("steps", steps))


def degrees(graphs: Graphs) -> Array:
    return np.bincount(graphs._global_edges().ravel(), minlength=graphs.node_offsets[-1])


def diffused(
    graphs: Graphs, values: Array, names: Sequence[str], steps: Any, superlevel: bool
) -> Filtrations:
    """Return a filtration for each column of ``values`` after each number of lazy random walk steps."""
    wanted = check_steps(steps)
    values = np.array(values, dtype=np.float64, order="C")
    edges, degree = graphs._global_edges(), degrees(graphs)
    columns, labels = [], []
    for count in range(wanted[-1] + 1):
        if count:
            values, before = np.empty_like(values), values
            smooth(edges, degree, before, values)
        if count in wanted:
            columns.append(values)
            labels += [f"{name}(steps={count})" if count else name for name in names]
    return Filtrations._of(graphs, np.hstack(columns), labels, False, superlevel)
