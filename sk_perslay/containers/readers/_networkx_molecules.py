"""Carry what only molecules have through networkx: how they were read, and their stereochemistry.

Parities refer to the order of the atoms, and a user may reorder or rename the nodes. So each node of a
molecule that has some also keeps the number that it had, under "atom".
"""

from itertools import combinations
from typing import Any

import numpy as np

from .._fields import Fields

MOLECULE_KEYS = {"atom", "chirality", "cis_trans"}


def molecule_record(graphs: list[Any]) -> dict[str, Any] | None:
    """Return how the molecules were read, if all graphs were written from molecules that were read alike."""
    records = [graph.graph.get("molecule") for graph in graphs]
    alike = records and all(isinstance(record, dict) and record == records[0] for record in records)
    return dict(records[0]) if alike and "hydrogens" in records[0] else None


def write_molecule(graph: Any, graphs: Any, nodes: slice, edges: slice) -> None:
    """Add to a networkx graph what the given rows of `Graphs` hold."""
    graph.graph["molecule"] = dict(graphs._molecules)
    if graphs.chirality is None or not (graphs.chirality[nodes].any() or graphs.cis_trans[edges].any()):
        return
    ids = list(graph)
    for number, sign in enumerate(graphs.chirality[nodes].tolist()):
        graph.nodes[ids[number]].update({"atom": number} | ({"chirality": sign} if sign else {}))
    for (first, second), sign in zip(graphs.edges[edges].tolist(), graphs.cis_trans[edges].tolist()):
        if sign:
            graph[ids[first]][ids[second]]["cis_trans"] = sign


def read_parities(
    offsets: Any, node_data: list[Any], edge_graph: Any, pairs: Any, edge_data: list[Any]
) -> Fields:
    """Return the parities for the order that the nodes have now."""
    ends = (pairs + offsets[edge_graph, None]).astype(np.int64).tolist()
    around: list[set[int]] = [set() for _ in node_data]
    for first, second in ends:
        around[first].add(second)
        around[second].add(first)

    def turn(neighbours: set[int]) -> int:
        numbers = [node_data[node].get("atom") for node in sorted(neighbours)]
        return 0 if None in numbers else (-1) ** sum(a > b for a, b in combinations(numbers, 2))

    chirality = [
        data["chirality"] * turn(own) if "chirality" in data and len(own) in (3, 4) else 0
        for data, own in zip(node_data, around)
    ]
    cis_trans = [
        data["cis_trans"] * turn(around[u] - {v}) * turn(around[v] - {u}) if "cis_trans" in data else 0
        for data, (u, v) in zip(edge_data, ends)
    ]
    return {"chirality": np.array(chirality, np.int8), "cis_trans": np.array(cis_trans, np.int8)}
