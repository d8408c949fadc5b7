"""What a step needs in order to credit its output to the nodes of one graph.

An explanation calls these methods on each last step that has them:

- ``credit_nodes(graph, columns)`` returns a number for each node, given the `Columns` of the step's
  matrix. All nodes share equally what it leaves over.
- ``find_shapes(X, credit)`` yields rows of the step's points with their `Shape`, given the step's
  input and the credit of each point.
- ``describe()`` names the output in plain words. "{node}", "{edge}", their plurals, "{cycle}" and
  "{graph}" stand for words that suit the sample, such as "atom", "bond", "ring" and "molecule". In a
  pipeline, the first step that has words gives them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from ..containers import Graphs

Edge = tuple[int, int]


class Shape(NamedTuple):
    """Nodes with weights that sum to 1, and the edges of a cycle as sorted pairs of nodes."""

    kind: str
    nodes: Array
    weights: Array
    edges: Array

    @classmethod
    def of(cls, kind: str, parts: Iterable[Iterable[int]], edges: Iterable[Edge] = ()) -> "Shape":
        """Weigh the parts equally, and the nodes within each."""
        total: dict[int, float] = {}
        for part in map(set, parts):
            for node in part:
                total[node] = total.get(node, 0) + 1 / len(part)
        nodes = sorted(total)
        weights = np.array([total[node] for node in nodes])
        pairs = np.array(sorted(edges), int).reshape(-1, 2)
        return cls(kind, np.array(nodes, int), weights / weights.sum(), pairs)


class Columns(NamedTuple):
    """Some inputs of a model: the sample's values, the typical ones, and the credit for the difference."""

    values: Array
    typical: Array
    credit: Array

    def part(self, columns: slice) -> "Columns":
        return Columns(*(array[columns] for array in self))

    @property
    def slopes(self) -> Array:
        """The credit for each unit of the difference; 0 where that is only float32's rounding."""
        difference = self.values - self.typical
        apart = np.abs(difference) > 1e-5 * np.abs(self.typical) + 1e-30
        return np.where(apart, self.credit / np.where(apart, difference, 1), 0.0)


def shared(amounts: Array, nodes: Array, columns: Array, n_nodes: int, weights: Array | None = None) -> Array:
    """Divide each column's amount among the nodes that are listed with it."""
    weights = np.ones(len(nodes)) if weights is None else weights
    totals = np.bincount(columns, weights, len(amounts)).clip(1e-300)
    return np.bincount(nodes, amounts[columns] * (weights / totals[columns]), n_nodes)


def to_ends(graph: Graphs, on_edges: Array) -> Array:
    return np.bincount(graph.edges.ravel(), on_edges.repeat(2) / 2, graph.n_nodes[0])


def per_node(columns: Columns, found: Array) -> Array:
    """Divide the worth of each count among the nodes that it counts. ``found`` holds their columns."""
    return (columns.slopes * columns.values)[found] / np.bincount(found.ravel())[found]


def spread(graph: Graphs, shares: Array) -> Array:
    """Add up the nodes' shares, after row i has spread i steps, evenly over a node and its neighbours."""
    ends, others, n_nodes = graph.edges.ravel(), graph.edges[:, ::-1].ravel(), graph.n_nodes[0]
    out, size = np.zeros(n_nodes), 1 + np.bincount(ends, minlength=n_nodes)
    for share in shares[:0:-1]:
        out = (out + share) / size
        out = out + np.bincount(ends, out[others], n_nodes)
    return out + shares[0]
