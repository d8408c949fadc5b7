"""What a point of a diagram stands for in its graph: a cycle, a branch, or the ends of a component.

The sweeps break ties by the nodes' numbers. Here only the values count, so the answer is the same
under any numbering. Where several shapes could have made a point, it stands for them all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from .._graph_tools.credit import Edge, Shape
from .._graph_tools.noise import DOUBLE_NOISE
from ..containers import Diagrams, Filtrations

# The searches of one step look at this many edges, and those for one point at half of them.
_ALLOWANCE = 2e6


class TooCostly(Exception):
    """A search has looked at more edges than it was allowed."""


class Landscape:
    """One filtration of one graph, with its values as levels 0, 1, ... in the order of the sweep.

    ``allowance`` is the number of edges at which the searches may still look.
    """

    def __init__(self, filtrations: Filtrations, index: int) -> None:
        self.sign, self.allowance = -1 if filtrations.superlevel[index] else 1, np.inf
        values, self.edges = self.sign * filtrations._column(index), filtrations.graphs.edges
        ranked = np.sort(values)
        self.tolerance = DOUBLE_NOISE * np.abs(values).max(initial=0)
        self.starts = ranked[np.diff(ranked, prepend=-np.inf) > self.tolerance]
        levels = self.levels_of(self.sign * values)
        if filtrations.on_edges[index]:
            self.edge_levels, node_levels = levels, np.full(filtrations.graphs.n_nodes[0], len(self.starts))
            np.minimum.at(node_levels, self.edges, levels[:, None])
        else:
            self.edge_levels, node_levels = levels[self.edges].max(1, initial=0), levels
        self.level: list[int] = node_levels.tolist()
        self.at: list[list[int]] = [[] for _ in self.starts]
        for place, level in enumerate(levels.tolist()):
            self.at[level] += self.edges[place].tolist() if filtrations.on_edges[index] else [place]
        self.at = [sorted(set(nodes)) for nodes in self.at]

    def levels_of(self, values: Array) -> Array:
        return np.searchsorted(self.starts, self.sign * values, "right") - 1

    @cached_property
    def _links(self) -> list[list[tuple[int, int]]]:
        """For each node, its neighbours with the levels of the edges to them."""
        links: list[list[tuple[int, int]]] = [[] for _ in self.level]
        for (u, v), level in zip(self.edges.tolist(), self.edge_levels.tolist()):
            links[u].append((v, level))
            links[v].append((u, level))
        return links

    def _around(self, node: int) -> list[tuple[int, int]]:
        self.allowance -= len(self._links[node])
        if self.allowance < 0:
            raise TooCostly
        return self._links[node]

    def _search(
        self, source: int, allowed: Callable[[int, int, int], bool], goal: int | None = None
    ) -> dict[int, list[int]]:
        """Map each node in reach to those before it on the shortest paths. Stop at the goal's distance."""
        before: dict[int, list[int]] = {source: []}
        front = [source]
        while front and goal not in before:
            reached: dict[int, list[int]] = {}
            for u in front:
                for v, level in self._around(u):
                    if v not in before and allowed(u, v, level):
                        reached.setdefault(v, []).append(u)
            before |= reached
            front = list(reached)
        return before

    def _components(
        self, seeds: Iterable[int], allowed: Callable[[int, int, int], bool]
    ) -> Iterator[set[int]]:
        seen: set[int] = set()
        for seed in seeds:
            if seed not in seen:
                component = set(self._search(seed, allowed))
                seen |= component
                yield component

    def _cycle(self, u: int, v: int, allowed: Callable[[int, int, int], bool]) -> tuple[int, frozenset[Edge]]:
        """Return the length and the edges of the shortest cycles through the edge (u, v), if any."""
        before = self._search(u, lambda a, b, level: (a, b) != (u, v) and allowed(a, b, level), v)
        edges, front, length = {(u, v)}, {v} & before.keys(), 0
        while front:
            steps = {(a, b) for b in front for a in before[b]}
            edges, front, length = edges | steps, {a for a, _ in steps}, length + 1
        return length, frozenset((min(edge), max(edge)) for edge in edges if length)

    def _born_cycles(self, birth: int, least: int) -> Iterator[frozenset[Edge]]:
        for u in self.at[birth]:
            for v, level in self._around(u):
                if level == birth:
                    length, edges = self._cycle(u, v, lambda a, b, level: level <= birth)
                    if length >= least:
                        yield edges

    def _spanning_cycles(self, low: int, high: int) -> Iterator[frozenset[Edge]]:
        """Yield the shortest cycles whose range is (low, high), and that no cycles of smaller range sum to.

        Call a component of the nodes strictly between the levels a strand. Such a cycle crosses once
        between some strand and the level ``high``; a cycle of smaller range does so an even number of times.
        """
        level = self.level
        entries = [(v, u) for u in self.at[high] for v, _ in self._around(u) if low <= level[v] < high]
        strands = self._components(
            (v for v, _ in entries if level[v] > low), lambda a, b, _: low < level[b] < high
        )
        for strand in strands:

            def allowed(a: int, b: int, _: int, strand: set[int] = strand) -> bool:
                crosses = (a in strand and level[b] == high) or (b in strand and level[a] == high)
                return low <= level[b] <= high and not crosses

            found = [self._cycle(v, u, allowed) for v, u in entries if v in strand]
            shortest = min((length for length, _ in found if length), default=None)
            yield from (edges for length, edges in found if length == shortest)
        for v, u in entries:
            if level[v] == low:
                yield self._cycle(v, u, lambda a, b, _: low <= level[b] <= high)[1]

    def _branches(self, birth: int, death: int) -> Iterator[list[int]]:
        """Yield each branch that starts at ``birth``, with the nodes that join it to another at ``death``."""
        sign, level = (1 if birth < death else -1), self.level

        def step(b: int, edge_level: int) -> int:  # Only filtrations on nodes are swept downwards.
            return edge_level if sign > 0 else -level[b]

        def first(nodes: set[int]) -> int:
            return sign * min(sign * level[node] for node in nodes)

        for joined in self._components(self.at[birth], lambda a, b, e: step(b, e) <= sign * death):
            seeds = [node for node in joined if level[node] == birth]
            parts = self._components(seeds, lambda a, b, e: step(b, e) < sign * death)
            branches = [part for part in parts if first(part) == birth]
            for branch in branches if len(branches) > 1 or first(joined) != birth else ():
                yield [
                    *branch,
                    *(b for a in branch for b, e in self._around(a) if step(b, e) == sign * death),
                ]

    def _extremes(self, low: int, high: int | None) -> Iterator[list[int]]:
        """Yield the lowest nodes, and the highest if ``high`` is given, of each component with that range."""
        for component in self._components(self.at[low], lambda *_: True):
            levels = [self.level[node] for node in component]
            if min(levels) == low and high in (None, max(levels)):
                for end in {low, high} - {None}:
                    yield [node for node in component if self.level[node] == end]

    def shape(self, kind: str, low: int, high: int | None) -> Shape | None:
        """Return the shape of a point between two levels, or from ``low`` on if it never dies."""
        if kind in ("H1", "Ext1", "clique H1") and low != high:
            if kind == "Ext1" and high is not None:
                cycles = set(self._spanning_cycles(low, high))
            else:
                cycles = set(self._born_cycles(low, 3 if kind == "H1" else 4))
            parts = [[node for edge in cycle for node in edge] for cycle in cycles if cycle]
            return Shape.of("cycle", parts, frozenset().union(*cycles)) if parts else None
        if kind == "Ext0" or (kind == "H0" and high is None):
            name, parts = "component", list(self._extremes(low, high))
        elif kind in ("H0", "Ord0", "Rel1") and high is not None and low != high:
            name, parts = "branch", list(self._branches(*((high, low) if kind == "Rel1" else (low, high))))
        else:
            return None
        return Shape.of(name, parts) if parts else None

    def ties(self, low: int, high: int | None) -> Shape:
        """Return all nodes at the point's levels. This needs no search."""
        return Shape.of("other", (self.at[level] for level in (low, high) if level is not None))


class _Bundle(NamedTuple):
    """The points of one kind between the same two levels. Nothing tells them apart."""

    rows: list[int]
    landscape: Landscape
    kind: str
    low: int
    high: int | None


def _bundles(filtrations: Filtrations, diagrams: Diagrams, kinds: Sequence[str]) -> Iterator[_Bundle]:
    assert diagrams.nodes is not None
    for index in range(len(filtrations.names)):
        landscape = Landscape(filtrations, index)
        endless = len(landscape.starts)
        for channel, kind in enumerate(kinds, index * len(kinds)):
            rows = np.arange(*diagrams.offsets[channel : channel + 2])
            levels = np.where(diagrams.nodes[rows] < 0, endless, landscape.levels_of(diagrams.points[rows]))
            members = defaultdict(list)
            for row, (low, high) in zip(rows.tolist(), np.sort(levels).tolist()):
                members[low, high].append(row)
            for (low, high), found in sorted(members.items()):
                yield _Bundle(found, landscape, kind, low, None if high == endless else high)


def search_shapes(
    filtrations: Filtrations, diagrams: Diagrams, kinds: Sequence[str], credit: Array
) -> Iterator[tuple[list[int], Shape]]:
    """Search for the strongest points' shapes first. In a large graph the weakest get the tied nodes.

    ``diagrams`` are those of one graph, with a channel of each of the ``kinds`` for each filtration.
    """
    left, bundles = _ALLOWANCE, _bundles(filtrations, diagrams, kinds)
    for rows, landscape, kind, low, high in sorted(
        bundles, key=lambda bundle: -abs(credit[bundle.rows].sum())
    ):
        landscape.allowance = allowed = min(left, _ALLOWANCE / 2)
        try:
            shape = landscape.shape(kind, low, high) if left else None
        except TooCostly:
            shape = None
        left -= allowed - max(landscape.allowance, 0)
        yield rows, shape or landscape.ties(low, high)
