"""Filtrations from a user's function."""

from collections.abc import Callable
from typing import Any

from joblib import Parallel, delayed
from tqdm.auto import tqdm

from .._core.checks import check_option
from .._core.state import public
from ..containers import Filtrations, GraphStep


def _apply(function: Callable[[Any], Any], index: int, graph: Any, on: str) -> Any:
    try:
        values = function(graph)
    except Exception as error:
        error.add_note(f"The filtration function raised this on X[{index}].")
        raise
    if hasattr(values, "items"):
        return dict(values.items())
    if type(values).__name__.endswith("DegreeView"):
        return dict(values)
    if on == "nodes":
        return values
    if len(values) != graph.number_of_edges():
        raise ValueError(f"X[{index}] has {graph.number_of_edges()} edges but got {len(values)} values.")
    return dict(zip(graph.edges(), values))


@public
class FunctionFiltration(GraphStep):
    """Compute the filtration with a function of a networkx graph.

    Parameters
    ----------
    function : callable
        Takes a networkx graph, your own if that is what you passed, and returns a dict keyed by
        node or by edge, or an array in the order of ``graph.nodes`` or ``graph.edges``. An edge
        with two arcs gets the mean of their values.
    on : {"nodes", "edges"}
        Where the function's values lie.
    superlevel : bool or "both"
        Sweep from high values to low ones. "both" gives one filtration for each direction.
    n_jobs : int, optional
        joblib workers.
    verbose : bool
        Show progress.

    Examples
    --------
    >>> import networkx as nx
    >>> FunctionFiltration(nx.eccentricity).transform([nx.path_graph(3)])[0]["f"].tolist()
    [2.0, 1.0, 2.0]
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        *,
        on: str = "nodes",
        superlevel: bool | str = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.function = function
        self.on = on
        self.superlevel = superlevel
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> None:
        check_option("on", self.on, ("nodes", "edges"))
        if not callable(self.function):
            raise ValueError(f"function must be callable; got {self.function!r}.")

    def reads_direction(self) -> bool:
        """The function gets a ``DiGraph``."""
        return True

    def _dependence(self) -> str:
        return "runs a function that cannot be inspected"

    def _takes_converted(self) -> bool:
        return False

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the function's values."""
        import networkx as nx

        self._check_params()
        graphs = self._graphs(X)
        originals = list(X) if isinstance(next(iter(X), None), nx.Graph) else graphs.to_networkx()
        calls = (
            delayed(_apply)(self.function, index, graph, self.on) for index, graph in enumerate(originals)
        )
        shown = tqdm(calls, total=len(graphs), desc="filtration", disable=not self.verbose)
        # Progress follows the dispatch, since joblib's multiprocessing backend cannot stream its results.
        values = Parallel(n_jobs=self.n_jobs)(shown)
        return Filtrations.from_values(graphs, values, on=self.on, superlevel=self.superlevel)
