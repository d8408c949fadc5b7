"""Graphs in which a known set of nodes decides the target. Each function returns a graph and that set."""

import networkx as nx
import numpy as np


def _tree(rng: np.random.Generator) -> nx.Graph:
    return nx.random_labeled_tree(int(rng.integers(16, 31)), seed=int(rng.integers(2**31)))


def _attach(graph: nx.Graph, part: nx.Graph, rng: np.random.Generator, among: int) -> list[int]:
    """Join a copy of ``part``, by one edge, to one of the first ``among`` nodes."""
    part = nx.convert_node_labels_to_integers(part, len(graph))
    graph.update(part)
    graph.add_edge(int(rng.integers(among)), int(rng.choice(list(part))))
    return list(part)


def cycle(rng: np.random.Generator, present: bool) -> tuple[nx.Graph, list[int]]:
    """A random tree with a cycle of 6 to 9 nodes, or else with a path of as many."""
    graph, size = _tree(rng), int(rng.integers(6, 10))
    return graph, _attach(graph, (nx.cycle_graph if present else nx.path_graph)(size), rng, len(graph))


def long_cycle(rng: np.random.Generator, present: bool) -> tuple[nx.Graph, list[int]]:
    """As `cycle`, among one to three cycles of 3 or 4 nodes that say nothing."""
    graph, planted = cycle(rng, present)
    for _ in range(rng.integers(1, 4)):
        _attach(graph, nx.cycle_graph(int(rng.integers(3, 5))), rng, planted[0])
    return graph, planted


def motif(rng: np.random.Generator, present: bool) -> tuple[nx.Graph, list[int]]:
    """A tree with random labels A to D, and the path A-B-C-D; or else with a path A-C-B-D, and none such."""
    while True:
        graph = _tree(rng)
        planted = _attach(graph, nx.path_graph(4), rng, len(graph))
        labels = [*rng.choice(list("ABCD"), planted[0]), *("ABCD" if present else "ACBD")]
        nx.set_node_attributes(graph, dict(enumerate(map(str, labels))), "label")
        paths = [[node] for node in graph if labels[node] == "A"]
        for label in "BCD":
            paths = [[*path, node] for path in paths for node in graph[path[-1]] if labels[node] == label]
        if len(paths) == present:
            return graph, planted
