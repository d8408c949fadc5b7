"""Diagrams that tell apart whatever the k-FWL test tells apart."""

from itertools import combinations, permutations
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, to_offsets
from .._core.checks import check_flag, check_int, check_real
from .._core.hashing import hash_rows
from .._core.parallel import run_tasks
from .._core.state import public
from .._graph_tools.colours import NO_EDGE_COLOURS, refine_nodes
from .._graph_tools.columns import NO_COLUMNS, as_seen, columns_wanted
from .._graph_tools.waiting import interruptibly
from ..containers import Diagrams, Graphs, GraphStep, SeenColumns, read_columns
from ._gudhi import ordinary_pairs, simplex_tree
from ._refinement import initial_colours, refine_tuples


def _subsets(n: int, size: int) -> Array:
    return np.array(list(combinations(range(n), size)), dtype=np.int64).reshape(-1, size)


def _count_distinct(colours: list[Array]) -> int:
    return len(np.unique(np.concatenate([np.unique(part) for part in colours])))


@public
class FWLPersistence(GraphStep):
    """Turn graphs into diagrams that differ whenever the k-FWL test tells the graphs apart.

    The k-tuples of nodes are coloured by k-FWL refinement (for ``k=1``, ordinary colour
    refinement), and each set of k nodes by the colours of its orderings. The complex holds all
    sets of up to k nodes; those of size k enter at their colour's number and the rest at 0. A
    graph with fewer than k nodes is coloured as one set. The channels are H0 to H(k-1).

    The guarantee holds among the graphs seen in fit. Colours unseen there share one reserved
    number, so new graphs may collide. Isomorphic graphs always get equal diagrams. Colours are
    64-bit hashes, and their numbers have no metric meaning: this shows expressivity, not stability.

    Parameters
    ----------
    k : int
        The length of the tuples. A larger one tells more graphs apart, at a steep cost.
    use_labels : bool
        Start from the node labels, if the training graphs have them.
    max_tuples : float
        Refuse graphs with more k-tuples than this, all together. A tuple takes 16 bytes.
    max_work : float
        Refuse graphs for which a round takes more steps than this, at ``k * n**(k + 1)`` each.
    n_jobs : int, optional
        Threads.
    verbose : bool
        Show progress.

    Attributes
    ----------
    n_rounds_ : int
        The rounds after which the number of colours, over all training graphs, stopped growing.
    colours_ : ndarray
        The sorted hashes of the sets' colours. Entry ``i`` has the number ``i + 1``. The next
        number is the reserved one, and the one after it stands for an infinite death.
    """

    _labels: SeenColumns | None

    def __init__(
        self,
        k: int = 2,
        *,
        use_labels: bool = True,
        max_tuples: float = 5e7,
        max_work: float = 2e10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.k = k
        self.use_labels = use_labels
        self.max_tuples = max_tuples
        self.max_work = max_work
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _dependence(self) -> str:
        return "numbers the colours that it finds in the sample"

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        if "_labelled" in state:  # Format 1 did not record the number of label columns.
            state["_labels"] = None if state.pop("_labelled") else NO_COLUMNS
        if state.get("_labels") is not None:
            state["_labels"] = as_seen(state["_labels"])
        return super()._migrated(state, version)

    def _check_size(self, graphs: Graphs, k: int) -> None:
        with np.errstate(over="ignore"):
            tuples = graphs.n_nodes.astype(np.float64) ** k
            sizes = {"max_tuples": tuples.sum(), "max_work": k * (tuples * graphs.n_nodes).sum() * (k > 1)}
        for name, size in sizes.items():
            if size > check_real(name, getattr(self, name), ends="(]"):
                largest = int(graphs.n_nodes.argmax())
                raise ValueError(
                    f"{k}-FWL on these graphs comes to {size:.1e}, above {name}={getattr(self, name):.1e}. "
                    f"The largest is {graphs._name(largest)}, with {graphs.n_nodes[largest]} nodes. "
                    f"Lower k, use smaller graphs, or raise {name}."
                )

    def _tuple_colours(
        self, graphs: Graphs, k: int, seen: SeenColumns, n_rounds: int | None
    ) -> tuple[list[Array], int]:
        """Refine for ``n_rounds``, or else until the joint number of colours is stable."""
        self._check_size(graphs, k)
        labels = hash_rows(read_columns(graphs, "node_labels", seen))
        edges = np.split(graphs.edges, graphs.edge_offsets[1:-1])
        colours = np.split(labels, graphs.node_offsets[1:-1])[: len(graphs)]
        n_nodes = graphs.n_nodes.tolist()

        def advance(g: int, first: bool) -> Array:
            out = np.empty(n_nodes[g] ** k, np.uint64)
            if first:
                initial_colours(edges[g], colours[g], k, out)
            elif k == 1:
                refine_nodes(edges[g], NO_EDGE_COLOURS, False, colours[g], out)
            else:
                interruptibly(len(out) * n_nodes[g] > 1e8, refine_tuples, n_nodes[g], k, colours[g], out)
            return out

        def advance_all(first: bool) -> list[Array]:
            tasks = [(g, first) for g in range(len(graphs))]
            return run_tasks(
                advance, tasks, n_jobs=self.n_jobs, progress="refinement" if self.verbose else None
            )

        colours = advance_all(True) if k > 1 else colours
        rounds, count = 0, _count_distinct(colours) if n_rounds is None else 0
        while rounds != n_rounds:
            refined = advance_all(False)
            if n_rounds is None:
                previous, count = count, _count_distinct(refined)
                if count == previous:
                    break
            colours, rounds = refined, rounds + 1
        return colours, rounds

    @staticmethod
    def _set_colours(n: int, k: int, colours: Array) -> Array:
        size = min(n, k)
        if not size:
            return colours
        subsets = _subsets(n, size)
        total = np.full(len(subsets), size, np.uint64)
        for ordering in permutations(range(size)):
            # With fewer than k nodes, the last one fills the remaining positions.
            positions = [*ordering, *ordering[-1:] * (k - size)]
            total += colours[subsets[:, positions] @ n ** np.arange(k)]
        return total

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the number of rounds and the colours."""
        k, graphs = check_int("k", self.k), self._fit_graphs(X)
        simplex_tree()  # Without gudhi, fail before the long refinement.
        if not len(graphs):
            raise ValueError("FWLPersistence needs at least one graph to fit.")
        wanted = "auto" if check_flag("use_labels", self.use_labels) else False
        seen = columns_wanted(graphs, "node_labels", "use_labels", wanted)
        colours, self.n_rounds_ = self._tuple_colours(graphs, k, seen, None)
        sets = [self._set_colours(n, k, part) for n, part in zip(graphs.n_nodes.tolist(), colours)]
        self.colours_, self._k, self._labels = np.unique(np.concatenate(sets)), k, seen
        return self

    def _channels(self, n: int, colours: Array) -> list[Array]:
        sets, known = self._set_colours(n, self._k, colours), len(self.colours_)
        place = np.searchsorted(self.colours_, sets)
        seen = (place < known) & (np.append(self.colours_, np.uint64(0))[place] == sets)
        tree = simplex_tree()
        if size := min(n, self._k):
            if size > 1:
                faces = _subsets(n, size - 1)
                tree.insert_batch(faces.T, np.zeros(len(faces)))
            tree.insert_batch(_subsets(n, size).T, np.where(seen, place, known) + 1.0)
        channels = [np.array(sorted(pairs)).reshape(-1, 2) for pairs in ordinary_pairs(tree, self._k)]
        return [np.minimum(points, known + 2.0) for points in channels]

    def transform(self, X: Any) -> Diagrams:
        """Return the diagrams, each channel sorted."""
        check_is_fitted(self)
        graphs = self._graphs(X)
        seen = self._labels
        if seen is None:
            seen = as_seen(1 if graphs.node_labels is None else graphs.node_labels.shape[1])
        colours, _ = self._tuple_colours(graphs, self._k, seen, self.n_rounds_)
        tasks = list(zip(graphs.n_nodes.tolist(), colours))
        results = run_tasks(
            self._channels, tasks, n_jobs=self.n_jobs, progress="persistence" if self.verbose else None
        )
        channels = [points for result in results for points in result]
        return Diagrams._trusted(
            points=np.concatenate([np.empty((0, 2)), *channels]),
            offsets=to_offsets([len(points) for points in channels]),
            channels=[f"H{dimension}" for dimension in range(self._k)],
            features=np.empty((len(graphs), 0)),
            ids=graphs.ids,
        )
