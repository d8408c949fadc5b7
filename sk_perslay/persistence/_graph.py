"""Ordinary and extended persistence of graphs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, split_by_cost, to_offsets
from .._core.checks import check_essential, check_flag, check_option, check_real
from .._core.parallel import run_tasks
from .._core.state import public
from .._core.step import Step
from ..containers import Diagrams, Filtrations, as_filtrations
from . import _sweeps
from ._gudhi import Pairs, extended_pairs, ordinary_pairs, through_gudhi

_CHANNELS = {"ordinary": _sweeps.CHANNELS[:2], "extended": _sweeps.CHANNELS[2:], "both": _sweeps.CHANNELS}
_TASK_SIZE = 1e5


class PersistenceStep(Step):
    """What the steps from filtrations to diagrams share."""

    essential: str | float
    min_persistence: float
    orientation: str

    def _starts_from_graphs(self) -> bool:
        return False

    def _rules(self) -> tuple[float, str | float, bool]:
        return (
            check_real("min_persistence", self.min_persistence),
            check_essential(self.essential, ("max", "drop")),
            check_option("orientation", self.orientation, ("sorted", "signed")) == "sorted",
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
        The default removes rounding noise. It never removes a point whose death was infinite.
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
        min_persistence: float = 1e-9,
        backend: str = "native",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kind = kind
        self.merge = merge
        self.orientation = orientation
        self.essential = essential
        self.min_persistence = min_persistence
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> tuple[float, str | float, bool]:
        check_option("kind", self.kind, _CHANNELS)
        check_option("backend", self.backend, ("native", "gudhi"))
        check_flag("merge", self.merge)
        return self._rules()

    def _pair_up(self, new_tree: Callable[[], Any]) -> Pairs:
        ordinary = ordinary_pairs(new_tree(), 2) if self.kind != "extended" else []
        return ordinary + (extended_pairs(new_tree()) if self.kind != "ordinary" else [])

    def _native(
        self, filtrations: Filtrations, rules: tuple[float, str | float, bool], progress: str | None
    ) -> tuple[Array, Array, Array]:
        graphs, kinds, n_filtrations = filtrations.graphs, _CHANNELS[self.kind], len(filtrations.names)
        lists = [(_sweeps.CHANNELS.index(kind), channel) for channel, kind in enumerate(kinds)]
        if "H0" in kinds:
            lists.insert(0, (_sweeps.ORD0, 0))
        columns = [
            (filtrations.on_edges[f], filtrations._position(f), filtrations.superlevel[f])
            for f in range(n_filtrations)
        ]
        threshold, essential, ascending = rules
        code = {"drop": _sweeps.ESSENTIAL_DROP, "max": _sweeps.ESSENTIAL_MAX}.get(
            str(essential), _sweeps.ESSENTIAL_NUMBER
        )
        arguments = (
            (graphs.node_offsets, graphs.edge_offsets, graphs.edges),
            (filtrations.values, filtrations.edge_values),
            np.array(columns, dtype=np.int64).reshape(-1, 3),
            np.array(lists, dtype=np.int64),
            (threshold, code, 0.0 if isinstance(essential, str) else essential, ascending),
        )
        counts = np.zeros((len(graphs), n_filtrations, len(kinds)), np.int64)
        # Each kind of persistence has at most one point for each node and each edge.
        room = (graphs.n_nodes + graphs.n_edges) * (n_filtrations * (2 if self.kind == "both" else 1))

        def run(first: int, last: int) -> tuple[Array, Array]:
            size = room[first:last].sum()
            points, nodes = np.empty((size, 2)), np.empty((size, 2), np.int32)
            total = _sweeps.sweep(*arguments, first, last, (points, nodes, counts))
            return points[:total].copy(), nodes[:total].copy()

        parts = run_tasks(
            run, split_by_cost(room, _TASK_SIZE) or [(0, 0)], n_jobs=self.n_jobs, progress=progress
        )
        points, nodes = parts[0] if len(parts) == 1 else (np.concatenate(arrays) for arrays in zip(*parts))
        return points, nodes, to_offsets(counts)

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
        kinds = _CHANNELS[self.kind]
        if self.merge:
            return self._diagrams(filtrations, ["all"], points, nodes, offsets[:: len(kinds)])
        return self._diagrams(filtrations, kinds, points, nodes, offsets)
