"""Ordinary and extended persistence of graphs."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_flag, check_option
from .._core.state import public
from .._core.step import Step
from .._graph_tools.credit import Shape
from ..containers import Diagrams, Filtrations, as_filtrations
from ._gudhi import Pairs, extended_pairs, ordinary_pairs, through_gudhi
from ._native import CHANNELS, Rules, check_rules, through_sweeps
from ._shapes import search_shapes


class PersistenceStep(Step):
    """What the steps from filtrations to diagrams share."""

    essential: str | float
    min_persistence: float
    min_relative_persistence: float | str
    orientation: str

    _FORMER_DEFAULTS: ClassVar = {"min_persistence": 1e-9, "min_relative_persistence": 0.0}

    def _starts_from_graphs(self) -> bool:
        return False

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the {graph}'s {cycle}s and branches"

    def _rules(self) -> Rules:
        return check_rules(
            self.min_persistence, self.essential, self.orientation, self.min_relative_persistence
        )

    @staticmethod
    def _diagrams(
        filtrations: Filtrations, kinds: Sequence[str], points: Array, nodes: Array, offsets: Array
    ) -> Diagrams:
        names = filtrations.names
        channels = kinds if len(names) == 1 else [f"{name}/{kind}" for name in names for kind in kinds]
        features = np.empty((len(filtrations), 0))
        return Diagrams._trusted(
            points=points,
            nodes=nodes,
            offsets=offsets,
            channels=channels,
            features=features,
            ids=filtrations.graphs.ids,
        )


@public
class GraphPersistence(PersistenceStep):
    """Compute the persistence diagrams of filtered graphs, in O(m log n) expected time.

    An edge enters with the later of its ends. Extended persistence gives the channels Ord0
    (branches that point down), Rel1 (branches that point up), Ext0 (the range of each component)
    and Ext1 (the range of each cycle). Ordinary persistence gives H0 and H1. With several
    filtrations the channels are called "filtration/Ord0" and so on.

    Parameters
    ----------
    kind : {"extended", "ordinary", "both"}
        "both" gives H0, H1, Ord0, Rel1, Ext0, Ext1. Filtrations on edges need "ordinary".
    merge : bool
        Put all points of a filtration into one channel, "all".
    orientation : {"sorted", "signed"}
        "sorted" writes the smaller coordinate first. "signed" keeps (birth, death) as gudhi does,
        with Rel1 and Ext1 below the diagonal.
    essential : {"max", "drop"} or float
        An infinite death becomes the graph's last value (its largest, or its smallest in a
        superlevel sweep), is dropped with its point, or becomes this number.
    min_persistence : float
        Keep only points whose coordinates differ by more than this, in the units of the values.
        It never removes a point whose death was infinite.
    min_relative_persistence : "auto" or float
        They must also differ by more than this times the largest absolute value of that graph's
        filtration. "auto" removes rounding noise, whatever the units: it is 1e-9, and up to 1e-6
        for values that come from attributes or weights, which may have passed through float32.
    backend : {"native", "gudhi"}
        Both give the same points, in different order.
    n_jobs : int, optional
        Threads. The result does not depend on their number.
    verbose : bool
        Show progress.

    Examples
    --------
    >>> import networkx as nx
    >>> from sk_perslay import Filtrations
    >>> square = Filtrations.from_values([nx.cycle_graph(4)], [[0, 2, 1, 4]])
    >>> [points.tolist() for points in GraphPersistence().transform(square)[0]]
    [[[1.0, 2.0]], [[1.0, 2.0]], [[0.0, 4.0]], [[0.0, 4.0]]]
    """

    def __init__(
        self,
        kind: str = "extended",
        *,
        merge: bool = False,
        orientation: str = "sorted",
        essential: str | float = "max",
        min_persistence: float = 0.0,
        min_relative_persistence: float | str = "auto",
        backend: str = "native",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kind = kind
        self.merge = merge
        self.orientation = orientation
        self.essential = essential
        self.min_persistence = min_persistence
        self.min_relative_persistence = min_relative_persistence
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> Rules:
        check_option("kind", self.kind, CHANNELS)
        check_option("backend", self.backend, ("native", "gudhi"))
        check_flag("merge", self.merge)
        return self._rules()

    def _pair_up(self, new_tree: Callable[[], Any]) -> Pairs:
        ordinary = ordinary_pairs(new_tree(), 2) if self.kind != "extended" else []
        return ordinary + (extended_pairs(new_tree()) if self.kind != "ordinary" else [])

    def _native(
        self, filtrations: Filtrations, rules: Rules, progress: str | None
    ) -> tuple[Array, Array, Array]:
        graphs = filtrations.graphs
        columns = [
            (
                filtrations.on_edges[f],
                filtrations._position(f),
                filtrations.superlevel[f],
                filtrations.measured[f],
            )
            for f in range(len(filtrations.names))
        ]
        structure = (graphs.node_offsets, graphs.edge_offsets, graphs.edges)
        values = (filtrations.values, filtrations.edge_values)
        return through_sweeps(structure, values, columns, self.kind, rules, self.n_jobs, progress)

    def transform(self, X: Any) -> Diagrams:
        """Return the diagrams of `Filtrations`."""
        rules, filtrations = self._check_params(), as_filtrations(X)
        if self.kind != "ordinary" and any(filtrations.on_edges):
            name = filtrations.names[filtrations.on_edges.index(True)]
            raise ValueError(
                f"The filtration {name!r} lies on edges, and has no extended persistence. "
                "Use kind='ordinary'."
            )
        progress = "persistence" if self.verbose else None
        if self.backend == "native":
            points, nodes, offsets = self._native(filtrations, rules, progress)
        else:
            points, nodes, offsets = through_gudhi(filtrations, self._pair_up, rules, self.n_jobs, progress)
        kinds = CHANNELS[self.kind]
        if self.merge:
            return self._diagrams(filtrations, ["all"], points, nodes, offsets[:: len(kinds)])
        return self._diagrams(filtrations, kinds, points, nodes, offsets)

    def find_shapes(self, X: Any, credit: Array) -> Iterator[tuple[list[int], Shape]]:
        """Yield the rows of one graph's points with what they stand for, those with most ``credit`` first."""
        unmerged = copy.copy(self).set_params(merge=False)  # The same points in the same order.
        return search_shapes(as_filtrations(X), unmerged.transform(X), CHANNELS[self.kind], credit)
