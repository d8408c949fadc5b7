"""Find the one sample in what a user passes."""

from typing import Any

import numpy as np

from ..containers import Graphs, as_graphs, is_graph, reading_in
from ..graph_estimators import read_table


def read_sample(estimator: Any, graph: Any) -> tuple[Any, Graphs]:
    """Return one graph, or one row of a table, as the input of ``predict`` and as the model reads it."""
    like = reading_in(estimator)
    if hasattr(graph, "to_frame") and hasattr(graph, "iloc"):  # A row of pandas.
        graph = graph.to_frame().T
    elif isinstance(graph, np.ndarray) and graph.dtype == object:
        graph = np.atleast_2d(graph)
    if getattr(graph, "ndim", 2) == 2 and (hasattr(graph, "columns") or getattr(graph, "dtype", 0) == "O"):
        cells = graph.row(0) if hasattr(graph, "row") and len(graph) else np.asarray(graph)[:1].ravel()
        if any(map(is_graph, cells)):
            if len(graph) != 1:
                raise TypeError(f"Pass one graph, or one row such as X[:1]; got {len(graph)} rows.")
            table = read_table(graph, like)
            return graph if table.columns else table.graphs, table.graphs
    is_smiles = isinstance(graph, str) and like and like.get("molecules")
    if not (is_smiles or is_graph(graph)):
        raise TypeError(f"Pass one graph, such as X[0]; got {type(graph).__name__}.")
    return [graph], as_graphs([graph], like=like)
